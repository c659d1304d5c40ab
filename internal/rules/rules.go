package rules

var (
	column  = param{name: "column", kind: kindColumn}
	columns = param{name: "columns", kind: kindColumns}
	field   = param{name: "field", kind: kindField}
	table   = param{name: "table", kind: kindTable}
	op      = param{name: "op", kind: kindOperator}
	value   = param{name: "value", kind: kindValue}
	number  = param{name: "value", kind: kindNumber}
	lowest  = param{name: "min", kind: kindValue}
	highest = param{name: "max", kind: kindValue}
	least   = param{name: "min", kind: kindAmount}
	most    = param{name: "max", kind: kindAmount}
	limit   = param{name: "limit", kind: kindNumber}
	percent = param{name: "percent", kind: kindAmount}
	texts   = param{name: "values", kind: kindTexts}
	like    = param{name: "pattern", kind: kindText}
	regex   = param{name: "regex", kind: kindRegex}
	sqlType = param{name: "type", kind: kindType}
	expr    = param{name: "expression", kind: kindCondition}

	where     = param{name: "where", kind: kindCondition}
	allowNull = optional(param{name: "allow_null", kind: kindFlag})
)

const (
	emailShape = `'^[^@\s]+@[^@\s.]+(\.[^@\s.]+)+$'`
	uuidDigits = `[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}`
	uuidShape  = `'^(` + uuidDigits + `|[{]` + uuidDigits + `[}])$'`
)

// specs is the one table behind every spelling and every constructor. In its
// SQL and messages, {name} stands for an argument and {text} for the column as
// text; messages also have {n} for the failures and {0}, {1} for values found.
var specs = map[string]spec{
	// Rules on each row. The SQL is true of a row that breaks the rule.
	"not_null":           {params: []param{columns}, build: notNull},
	"not_empty":          eachRow(`{column} IS NULL OR NOT regexp_matches({text}, '\S')`, "{column} is NULL or blank", column),
	"compare":            eachRow("NOT ({column} {op} {value})", "{column} is not {op} {value}", column, op, value),
	"range":              inRange(optional(lowest), optional(highest)),
	"between":            inRange(lowest, highest),
	"accepted_values":    {params: []param{column, {name: "values", kind: kindValues}}, build: acceptedValues},
	"in_list":            eachRow("{text} NOT IN ({values})", "{column} is not one of {values}", column, texts),
	"not_in":             eachRow("{text} IN ({values})", "{column} is one of {values}", column, texts),
	"like":               eachRow("{text} NOT LIKE {pattern}", "{column} is not like {pattern}", column, like),
	"not_like":           eachRow("{text} LIKE {pattern}", "{column} is like {pattern}", column, like),
	"pattern":            matching(false),
	"matches":            matching(true),
	"email":              eachRow("NOT regexp_matches({text}, "+emailShape+")", "{column} is not an email address", column),
	"uuid":               eachRow("NOT regexp_matches({text}, "+uuidShape+")", "{column} is not a UUID", column),
	"valid_type":         eachRow("{column} IS NOT NULL AND TRY_CAST({column} AS {type}) IS NULL", "{column} is not a valid {type}", column, sqlType),
	"length_between":     eachRow("length({text}) NOT BETWEEN {min} AND {max}", "{column} is not {min} to {max} characters long", column, least, most),
	"length_eq":          eachRow("length({text}) <> {value}", "{column} is not {value} characters long", column, number),
	"no_nan":             eachRow("isnan(CAST({column} AS DOUBLE))", "{column} is NaN", column),
	"finite":             eachRow("NOT isfinite(CAST({column} AS DOUBLE))", "{column} is NaN or infinite", column),
	"expression":         eachRow("NOT ({expression})", "{expression} is false", expr, optional(columns)),
	"expression_is_true": eachRow("NOT ({expression})", "{expression} is false", expr, optional(columns)),
	"check":              eachRow("NOT ({expression})", "{expression} is false", column, expr),
	"required_if":        eachRow("({condition}) AND {column} IS NULL", "{column} is NULL although {condition}", column, param{name: "condition", kind: kindCondition}),

	// Rules on rows taken together.
	"unique":           uniqueness(false),
	"composite_unique": uniqueness(true),
	"primary_key":      {params: []param{columns}, build: primaryKey, unique: true},
	"relationships":    orphans("to"),
	"references":       orphans("table"),
	"sequential":       {params: []param{column}, build: gaps},
	"sequential_step":  {params: []param{column, {name: "step", kind: kindValue}}, build: gaps},
	"no_overlap":       {params: []param{{name: "start", kind: kindColumn}, {name: "end", kind: kindColumn}}, build: overlaps},
	"golden":           {params: []param{{name: "path", kind: kindPath}}, build: golden},
	"sql":              {params: []param{{name: "query", kind: kindQuery}, optional(columns)}, build: custom, alone: true},

	// Rules on one figure. The SQL is the figure, then what must be true of it.
	"row_count":         rowCount(),
	"freshness":         {params: []param{column, {name: "max_age", kind: kindDuration}}, build: freshness},
	"at_least_one":      figure("count({column})", "> 0", "{column} has no value but NULL", column),
	"not_constant":      figure("count(DISTINCT {column})", "> 1", "{column} has {0} distinct values; want at least 2", column),
	"distinct_count":    distinct(),
	"approx_distinct":   distinct(),
	"cardinality":       distinct(),
	"null_percent":      share("count(*) - count({column})", "NULL"),
	"duplicate_percent": share("count(*) - count(DISTINCT {column})", "a repeat"),
	"min":               compared("min({column})", "minimum"),
	"max":               compared("max({column})", "maximum"),
	"sum":               compared("sum({column})", "sum"),
	"mean":              compared("avg({column})", "mean"),
	"median":            {params: []param{column, op, value, allowNull}, build: median},
	"mean_between":      figure("avg({column})", "BETWEEN {min} AND {max}", "the mean of {column} is {0}; want {min} to {max}", column, lowest, highest, allowNull),
	"stddev":            figure("stddev_samp({column})", "< {limit}", "the standard deviation of {column} is {0}; want below {limit}", column, limit, allowNull),
	"zscore":            figure(largestZScore, "< {limit}", "the largest z-score of {column} is {0}; want below {limit}", column, limit, allowNull),
	"percentile":        spec{params: []param{column, {name: "fraction", kind: kindFraction}, op, value}, build: percentile}.passingNull(),
	"entropy":           entropy("{op} {value}", column, op, number),
	"low_entropy":       entropy(">= {limit}", column, limit),
	"approaching_limit": {params: []param{column, optional(limit)}, build: approachingLimit},
	"reconcile_count":   {params: []param{table}, build: reconcileCount},
	"reconcile_sum":     {params: []param{column, table, field}, build: reconcileSum},

	// Rules that compare with the last good run.
	"row_count_change": rowCountChange(),
	"row_count_delta":  {params: []param{percent}, build: rowCountDelta, unfiltered: true},
	"sum_delta":        drift("sum", "coalesce(sum({column}), 0)"),
	"mean_delta":       drift("mean", "avg({column})"),

	// Rules on the table's shape, which need no query.
	"column_exists": {params: []param{column}, inspect: columnExists},
	"column_type":   {params: []param{column, sqlType}, inspect: columnType},
}

const largestZScore = "CASE WHEN stddev_samp({column}) = 0 THEN 0 ELSE " +
	"greatest(max({column}) - avg({column}), avg({column}) - min({column})) / stddev_samp({column}) END"
