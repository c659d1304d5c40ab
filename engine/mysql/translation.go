package mysql

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Where MariaDB and MySQL differ, each skips the other's comment.
const (
	binaryCollation = "COLLATE /*M! utf8mb4_nopad_bin */ /*!80017 utf8mb4_0900_bin */"
	firstGroup      = `/*M! '\\1' */ /*!80000 '$1' */`
)

// withoutOffset keeps MySQL from moving a time into the session's zone.
const withoutOffset = "REGEXP_REPLACE({0}, '(?<=[0-9:.]{{4}) ?(Z|[+-][0-9]{{2}(:?[0-9]{{2})?) *$', '')"

var translation = &engine.Translation{
	TypeName: typeName,
	Column: func(t engine.Type) engine.Type {
		t.Zoned = t.Name == "timestamp" // it is kept in UTC, and read as an instant
		return t
	},
	String: func(s string) string {
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`).Replace(s) + "'"
	},

	Dates:              engine.DatesBecomeNumbers,
	LikeEscapes:        true,
	NullsLeast:         true,
	HavingNeedsColumns: true,
	WhereNeedsFrom:     true,

	Lacks: map[string]string{
		"nonfinite literal":   "",
		"text to timestamptz": "MariaDB ignores an offset; if the text has none, cast it to TIMESTAMP first",
		"local time":          "CONVERT_TZ gives NULL unless the server has loaded its zone tables; convert in a model on DuckDB",
		"from local time":     "CONVERT_TZ gives NULL unless the server has loaded its zone tables; convert in a model on DuckDB",
		"recursive name":      "MariaDB stops a long recursion with only a warning",

		// TRIM removes a string, not a set of characters.
		"trim": "", "ltrim": "", "rtrim": "",
		// MariaDB gives a fraction to ten places, and takes no default.
		"distribution": "", "lag with default": "",
		"full join": "", "grouping": "", "grouping sets": "",
	},
	Forms: map[string]string{
		"timestamptz literal": "TIMESTAMP '{0}'",

		"boolean to integer": "{0}", // a tinyint(1) can hold 5
		"text to date":       withoutOffset,
		"text to timestamp":  withoutOffset,

		"after integer sum":      "CAST(({0} DIV 1) AS SIGNED)", // DIV fails on an overflow, which CAST would clamp
		"after rank":             "CAST({0} AS SIGNED)",
		"after real arithmetic":  "CAST({0} AS FLOAT)",
		"after rounding a float": "CAST({0} AS {1})", // MariaDB would store it in a column of 17 digits

		// In a MariaDB view, CAST AS CHAR falls back to a collation that ignores case.
		"as text":           "CONCAT({0})",
		"date as text":      "CONCAT({0})",
		"decimal as text":   "CONCAT(CAST({0} AS DECIMAL(65, {1})))",
		"timestamp as text": "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s.%f')))",

		"strict boolean":       "({0} <> 0)",
		"bytewise column":      "(CONVERT({0} USING utf8mb4) " + binaryCollation + ")",
		"is distinct from":     "(NOT ({0} <=> {1}))",
		"is not distinct from": "({0} <=> {1})",
		"limited in":           "SELECT * FROM ({0}) AS `_q`",
		"fail":                 "CAST(EXP(1000 + CHAR_LENGTH({0})) AS SIGNED)", // a bad cast would only warn

		"//":          "({0} DIV {1})",
		"round float": "TRUNCATE({0} + SIGN({0}) * {1}, 0)",
		"isfinite":    "({0} = {0})",
		"isinf":       "({0} <> {0})",
		"isnan":       "({0} <> {0})",
		"trunc":       "TRUNCATE({0}, 0)",

		"||":          "CONCAT({0}, {1})",
		"contains":    "(INSTR({0}, {1}) > 0)",
		"from_hex":    "UNHEX({0})",
		"length":      "CHAR_LENGTH({0})",
		"replace":     "CONCAT(REPLACE({0}, {1}, {2}), LEFT({2}, 0))", // MariaDB ignores a NULL that it has no use for
		"sha256":      "SHA2({0}, 256)",
		"split_part":  "SUBSTRING_INDEX(SUBSTR({0}, CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {3})) + {4}), {1}, 1)",
		"starts_with": "(LEFT({0}, CHAR_LENGTH({1})) = {1})",
		"strpos":      "INSTR({0}, {1})",

		"regexp_matches": "({0} REGEXP {1})",
		"regexp_extract": "CASE WHEN {0} REGEXP {1} THEN CONCAT(REGEXP_REPLACE({0}, {2}, " + firstGroup + ")) ELSE SUBSTR({0}, 1, 0) END",
		// Without CONCAT, MySQL 8.4 casts the result to a DECIMAL as if it ended at the point.
		"regexp_replace all": "CONCAT(REGEXP_REPLACE({0}, {1}, /*M! {2} */ /*!80000 {3} */))",

		"json":         "{0}",
		"json member":  "JSON_EXTRACT({0}, {2})",
		"json element": "CASE WHEN CAST(JSON_TYPE({0}) AS BINARY) = 'ARRAY' THEN JSON_EXTRACT({0}, '$[{1}]') END",
		"json source":  "(CONVERT({0} USING utf8mb4) " + binaryCollation + ")",
		"json string":  "(CONVERT(JSON_UNQUOTE({0}) USING utf8mb4) " + binaryCollation + ")",

		"week":    "WEEK({0}, 3)",
		"isoyear": "(YEARWEEK({0}, 3) DIV 100)",
		"doy":     "DAYOFYEAR({0})",
		"dow":     "(DAYOFWEEK({0}) - 1)",
		"isodow":  "(WEEKDAY({0}) + 1)",

		"date_trunc year":    "CAST(MAKEDATE(YEAR({0}), 1) AS DATETIME(6))",
		"date_trunc quarter": "CAST(MAKEDATE(YEAR({0}), 1) + INTERVAL (QUARTER({0}) - 1) QUARTER AS DATETIME(6))",
		"date_trunc month":   "CAST(DATE_FORMAT({0}, '%Y-%m-01') AS DATETIME(6))",
		"date_trunc week":    "CAST(DATE({0}) - INTERVAL WEEKDAY({0}) DAY AS DATETIME(6))",
		"date_trunc day":     "CAST(DATE({0}) AS DATETIME(6))",
		"date_trunc hour":    "CAST(DATE_FORMAT({0}, '%Y-%m-%d %H:00:00') AS DATETIME(6))",
		"date_trunc minute":  "CAST(DATE_FORMAT({0}, '%Y-%m-%d %H:%i:00') AS DATETIME(6))",
		"date_trunc second":  "CAST(DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s') AS DATETIME(6))",

		"add days":         "({0} + INTERVAL {1} DAY)",
		"add interval":     "({0} + INTERVAL {1} {3})",
		"add microseconds": "({0} + INTERVAL {1} {3})",
		"days between":     "DATEDIFF({1}, {0})",
		"time between":     "TIMESTAMPDIFF({3}, {0}, {1})",
		"make_date":        "CAST(CONCAT({0}, '-', {1}, '-', {2}) AS DATE)",
		"%f":               "%f",

		"arg_max as text": "(CONVERT(UNHEX(SUBSTRING_INDEX(GROUP_CONCAT(CASE WHEN {1} IS NOT NULL THEN HEX(CONCAT({0})) END " +
			"ORDER BY {1} {2}), ',', 1)) USING utf8mb4) " + binaryCollation + ")",
		"string_agg": "GROUP_CONCAT({3}{0}{2} SEPARATOR {1})",

		// Given three windows whose keys start alike, MariaDB can compute one over the wrong order.
		"distinct sort": "RAND() < {0}",
		"offset":        "LIMIT 4611686018427387903 OFFSET {0}",
	},
}

var castNames = map[engine.Kind]string{
	engine.KindBoolean: "SIGNED", engine.KindInteger: "SIGNED", engine.KindFloat: "DOUBLE",
	engine.KindText: "CHAR", engine.KindBlob: "BINARY", engine.KindTimestamp: "DATETIME(6)",
}

func typeName(t engine.Type) string {
	switch {
	case t.Kind == engine.KindFloat && t.Bits == 32:
		return "FLOAT"
	case castNames[t.Kind] != "":
		return castNames[t.Kind]
	}
	return engine.StandardTypeName(t)
}
