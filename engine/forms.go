package engine

// standardForms is what translation prints unless a dialect says otherwise. A
// form with the name of a DuckDB function has that function's arguments, and
// must give its answers. The comments give the arguments of the others.
var standardForms = map[string]string{
	// Literals.
	"blob literal":        "X'{0}'", // hexadecimal digits
	"date literal":        "DATE '{0}'",
	"decimal literal":     "{0}", // the number, its digits, its type's name without a size
	"hugeint literal":     "{0}", // likewise, for an integer too large for a BIGINT
	"double literal":      "{0}",
	"nonfinite literal":   "CAST({0} AS {1})", // 'NaN' or 'Infinity', the type
	"timestamp literal":   "TIMESTAMP '{0}'",
	"timestamptz literal": "TIMESTAMP '{0} UTC'",

	// What a value needs before the engine's own CAST, for that to give DuckDB's answer.
	"boolean to integer":       "CASE {0} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END",
	"float to decimal":         "{0}",
	"float to integer":         "{0}", // halves go to the even neighbour
	"text to boolean":          "",
	"text to date":             "{0}", // any time and offset are ignored
	"text to integer":          "CAST(TRIM({0}) AS DECIMAL(38, 18))",
	"text to time":             "{0}",
	"text to timestamp":        "{0}", // any offset is ignored
	"text to timestamptz":      "{0}",
	"timestamptz to timestamp": "{0}", // in UTC; also before a cast to a date
	"cut to microseconds":      "REGEXP_REPLACE({0}, '(?<=[.][0-9]{{6})[0-9]+', '')",

	// What a result needs afterwards, to have DuckDB's type and value.
	"after cast to decimal":     "{0}", // the value, the scale
	"after cast to timestamptz": "{0}", // the value, what was cast as a timestamp in UTC
	"after integer sum":         "{0}",
	"after variance":            "{0}", // a sample of one gives NULL
	"after rank":                "{0}",
	"after real arithmetic":     "{0}",
	"after rounding a decimal":  "{0}", // the value, its type
	"after rounding a float":    "{0}", // likewise

	// Values as text.
	"as text":           "CAST({0} AS VARCHAR)",
	"date as text":      "CAST({0} AS VARCHAR)",
	"decimal as text":   "CAST({0} AS VARCHAR)", // the value, its scale
	"timestamp as text": "RTRIM(RTRIM(CAST(CAST({0} AS TIMESTAMP(6)) AS VARCHAR), '0'), '.')",
	"other as text":     "", // of a type that the adapter reads as text, such as an enum

	// Comparing.
	"strict boolean":       "{0}", // TRUE, FALSE or NULL, from a column that can hold more
	"bytewise column":      "{0}", // a column whose type is Collated
	"bytewise order":       "{0}", // text that is about to be sorted
	"default order":        "{0}", // undoes that in a result
	"unpadded":             "RTRIM(CAST({0} AS VARCHAR))",
	"is distinct from":     "({0} IS DISTINCT FROM {1})",
	"is not distinct from": "({0} IS NOT DISTINCT FROM {1})",
	"any":                  "({0} {2} ANY ({1}))",                       // the value, the query, the operator
	"in":                   "({0} IN ({1}))",                            // the value, the query
	"row in":               "(({0}) IN ({1}))",                          // the values, the query; without it, EXISTS
	"limited in":           "{0}",                                       // a query with a LIMIT, under IN or ANY
	"fail":                 "CAST('cannot convert ' || {0} AS INTEGER)", // raises an error about a text

	// Numbers.
	"/":              "({0} / {1})", // of doubles; zero gives infinity or NaN
	"//":             "({0} / {1})", // of integers, truncating
	"float %":        "MOD({0}, {1})",
	"decimal factor": "{0}",                // the first factor of a decimal product, its scale
	"fine factor":    "{0}",                // the first factor of a product with more than nine places, the product's type
	"round float":    "ROUND({0})",         // halves go away from zero; the value, the greatest double below a half
	"at least":       "GREATEST({0}, {1})", // NULL for NULL
	"bigint count":   "{0}",                // a BIGINT as a length or position
	"acos":           "ACOS({0})",
	"asin":           "ASIN({0})",
	"atan":           "ATAN({0})",
	"atan2":          "ATAN2({0}, {1})",
	"ceil":           "CEIL({0})",
	"cos":            "COS({0})",
	"degrees":        "DEGREES({0})",
	"exp":            "EXP({0})",
	"floor":          "FLOOR({0})",
	"isfinite":       "",
	"isinf":          "",
	"isnan":          "IS_NAN({0})",
	"ln":             "LN({0})",
	"log10":          "LOG10({0})",
	"log2":           "LOG2({0})",
	"power":          "POWER({0}, {1})",
	"radians":        "RADIANS({0})",
	"random":         "RAND()",
	"sin":            "SIN({0})",
	"sqrt":           "SQRT({0})",
	"tan":            "TAN({0})",
	"trunc":          "TRUNC({0})",

	// Text.
	"||":           "({0} || {1})",
	"concat_ws":    "CONCAT_WS({0}, {1})", // the separator, the texts
	"contains":     "(STRPOS({0}, {1}) > 0)",
	"ends_with":    "(RIGHT({0}, CHAR_LENGTH({1})) = {1})",
	"from_hex":     "FROM_HEX({0})",
	"left":         "LEFT({0}, {1})", // the count is not negative
	"right":        "RIGHT({0}, {1})",
	"signed left":  "", // the count may be negative
	"signed right": "",
	"length":       "LENGTH({0})",
	"like":         "{0} LIKE {1}",
	"lower":        "LOWER({0})",
	"md5":          "MD5({0})",
	"repeat":       "REPEAT({0}, {1})",
	"replace":      "REPLACE({0}, {1}, {2})",
	"reverse":      "REVERSE({0})",
	"sha256":       "",
	"split_part":   "", // also the position less one, and where a part starts after those before it
	"starts_with":  "STARTS_WITH({0}, {1})",
	"strlen":       "OCTET_LENGTH({0})",
	"strpos":       "STRPOS({0}, {1})",
	"trim":         "TRIM({0}, {1})", // without these three, a regular expression trims
	"ltrim":        "LTRIM({0}, {1})",
	"rtrim":        "RTRIM({0}, {1})",
	"upper":        "UPPER({0})",

	// Regular expressions.
	"regex end":      `\z`,
	"regex rune":     `\x{{{0}}`, // its code in hexadecimal, and the same in eight digits
	"regexp_matches": "",
	// The text, a pattern with one group, and the same made to match the whole text.
	"regexp_extract": "COALESCE(REGEXP_EXTRACT({0}, {1}, 1), SUBSTR({0}, 1, 0))",
	// The text, the pattern, and the replacement with groups as \1 and as $1.
	"regexp_replace all":   "REGEXP_REPLACE({0}, {1}, {2})",
	"regexp_replace first": "",

	// JSON.
	"json":         "", // from text or a JSON column
	"json member":  "", // the JSON, the key, the path $."key"
	"json element": "", // the JSON, the index from zero; NULL unless it is an array
	"json source":  "", // the JSON as text
	"json string":  "", // a JSON string's value

	// Parts of a timestamp, as integers. Weeks are ISO weeks.
	"year":            "EXTRACT(YEAR FROM {0})",
	"quarter":         "EXTRACT(QUARTER FROM {0})",
	"month":           "EXTRACT(MONTH FROM {0})",
	"week":            "EXTRACT(WEEK FROM {0})",
	"day":             "EXTRACT(DAY FROM {0})",
	"hour":            "EXTRACT(HOUR FROM {0})",
	"minute":          "EXTRACT(MINUTE FROM {0})",
	"second":          "EXTRACT(SECOND FROM {0})",
	"isoyear":         "EXTRACT(ISOYEAR FROM {0})",
	"doy":             "EXTRACT(DOY FROM {0})",
	"dow":             "",
	"isodow":          "",
	"after date part": "{0}",

	"date_trunc year":    "DATE_TRUNC('year', {0})",
	"date_trunc quarter": "DATE_TRUNC('quarter', {0})",
	"date_trunc month":   "DATE_TRUNC('month', {0})",
	"date_trunc week":    "DATE_TRUNC('week', {0})",
	"date_trunc day":     "DATE_TRUNC('day', {0})",
	"date_trunc hour":    "DATE_TRUNC('hour', {0})",
	"date_trunc minute":  "DATE_TRUNC('minute', {0})",
	"date_trunc second":  "DATE_TRUNC('second', {0})",

	// Dates and times. An engine that has the type INTERVAL adds intervals by itself.
	"add days":          "", // a date, the count
	"add interval":      "", // a timestamp, the count, the unit in lower case and in upper case
	"add microseconds":  "", // likewise; without it, whole milliseconds are added
	"days between":      "", // two dates
	"time between":      "", // two timestamps, the unit in lower case and in upper case, its seconds
	"interval seconds":  "",
	"local time":        "", // a TIMESTAMPTZ, a zone's name
	"from local time":   "", // a TIMESTAMP, a zone's name; of two readings, the later
	"current_date":      "CURRENT_DATE",
	"current_timestamp": "CURRENT_TIMESTAMP(6)",
	"localtimestamp":    "LOCALTIMESTAMP(6)",
	"last_day":          "LAST_DAY({0})",
	"make_date":         "",

	// strftime, and each of its specifiers in the engine's own format language.
	"strftime": "DATE_FORMAT({0}, {1})",

	"%Y": "%Y", "%y": "%y", "%m": "%m", "%d": "%d", "%j": "%j", "%H": "%H", "%I": "%I", "%p": "%p",
	"%M": "%i", "%S": "%S", "%f": "", "%b": "%b", "%B": "%M", "%a": "%a", "%A": "%W", "%%": "%%",

	"aggregate": "{0}({1})", // SUM, MIN, MAX or a variance, which is NULL over no rows; its name, its argument

	// Aggregates. These take the value, DISTINCT or nothing, and OVER or nothing.
	"min boolean": "MIN({1}{0}){2}",
	"max boolean": "MAX({1}{0}){2}",
	"min uuid":    "MIN({1}{0}){2}",
	"max uuid":    "MAX({1}{0}){2}",
	"any_value":   "MIN({0})", // of a type that may have no order; it skips NULLs

	"array_agg":       "", // the value, DISTINCT, ORDER BY, FILTER, OVER
	"arg_max":         "", // the value, the key, ASC or DESC, MIN or MAX; it skips a NULL in either
	"arg_max as text": "", // likewise, if the value can only be carried as text
	"grouping":        "GROUPING({0})",
	"quantile_cont":   "",
	"quantile_disc":   "",
	"string_agg":      "STRING_AGG({3}{0}, {1}{2})", // the value, the separator, ORDER BY, DISTINCT

	// Windows. These take the function's name, its arguments and OVER.
	"framed value":         "{0}({1}){2}", // first_value, last_value and nth_value, which do not skip NULLs
	"distribution":         "{0}({1}){2}", // percent_rank and cume_dist; without it, they are counted out
	"lag with default":     "{0}({1}){2}",
	"lag ignoring nulls":   "",
	"value ignoring nulls": "",

	"distinct sort":  "",      // a partition key that is always true and differs for each number, if windows must not share a sort
	"frame exclude":  "",      // what is excluded
	"frame range":    "RANGE", // with an offset
	"frame groups":   "",
	"interval bound": "", // the count, the unit

	// Clauses.
	"full join":        "FULL JOIN",
	"lateral":          "", // the subquery
	"grouping sets":    "GROUPING SETS ({0})",
	"recursive name":   "{0} ({1})", // a recursive CTE's name, its columns
	"union":            "UNION",
	"intersect":        "INTERSECT",
	"except":           "EXCEPT",
	"union all":        "UNION ALL",
	"intersect all":    "INTERSECT ALL",
	"except all":       "EXCEPT ALL",
	"limit":            "LIMIT {0}",
	"offset":           "OFFSET {0}",
	"limit and offset": "LIMIT {0} OFFSET {1}",
	"values":           "", // a query from the rows and the columns' names; without it, UNION ALL
	"generate_series":  "", // a subquery from the start, the end, the step and the column's name
	"range":            "", // likewise; without these, a series is counted from "numbers"
	"numbers":          "", // a source whose column n goes from zero to a number under 10,000; that number, its alias
}
