package generic

import (
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

// BigQuery builds in the connection's project. Its schemas are datasets, and region, such as "us" or
// "europe-west2", is where they lie and the connection's jobs run. A model lists its inputs in DependsOn.
func BigQuery(region string) Product {
	return Product{
		Dialect: engine.Dialect{
			SQL: sqlast.BigQuery, MaxName: 300, Translation: bigQueryTranslation,
			Types:    meaning(map[string]string{"timestamp": "timestamptz", "bignumeric": "number", "integer": "bigint", "float": "double", "record": "null"}),
			Spelling: engine.Spelling{Bytewise: around("CAST(", " AS BYTES)"), Micros: around("UNIX_MICROS(TIMESTAMP(", "))")},
		},
		ColumnType: func(t engine.Type) string {
			if t.Kind == engine.KindDecimal { // a column's type takes a size, and a CAST does not
				return fmt.Sprintf("%s(%d, %d)", bigQueryType(t), t.Precision, t.Scale)
			}
			return bigQueryType(t)
		},
		Relations: "SELECT table_name, table_type FROM " + sqlast.BigQuery.Quote("region-"+region) + ".INFORMATION_SCHEMA.TABLES WHERE table_schema = ?",
	}
}

var bigQueryTypes = map[engine.Kind]string{
	engine.KindBoolean: "BOOL", engine.KindInteger: "INT64", engine.KindDecimal: "NUMERIC", engine.KindFloat: "FLOAT64", engine.KindText: "STRING",
	engine.KindBlob: "BYTES", engine.KindDate: "DATE", engine.KindTime: "TIME", engine.KindTimestamp: "DATETIME",
}

func bigQueryType(t engine.Type) string {
	switch {
	case t.Kind == engine.KindDecimal && (t.Scale > 9 || t.Precision-t.Scale > 29):
		return "BIGNUMERIC"
	case t.Kind == engine.KindFloat && t.Bits == 32:
		return ""
	case t.Zoned:
		return "TIMESTAMP"
	}
	return bigQueryTypes[t.Kind]
}

var bigQueryTranslation = &engine.Translation{
	TypeName: bigQueryType,
	String: func(s string) string {
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`).Replace(s) + "'"
	},

	Regex:            engine.RegexRE2,
	StrictTimes:      true,
	LikeEscapes:      true,
	WhereNeedsFrom:   true,
	PlainColumnNames: true,

	Lacks: map[string]string{"any": "", "row in": "", "float %": "", "intersect all": "", "except all": ""},
	Forms: map[string]string{
		"blob literal":      "FROM_HEX('{0}')",
		"decimal literal":   "{2} '{1}'",
		"hugeint literal":   "{2} '{1}'",
		"timestamp literal": "DATETIME '{0}'",

		"float to integer":      "CASE WHEN ABS({0} - TRUNC({0})) = 0.5 THEN 2 * ROUND({0} / 2) ELSE ROUND({0}) END",
		"text to integer":       "CAST({0} AS BIGNUMERIC)",
		"cut to microseconds":   "{0}",
		"after cast to decimal": "ROUND({0}, {1})",

		"as text":           "CAST({0} AS STRING)",
		"date as text":      "CAST({0} AS STRING)",
		"decimal as text":   "FORMAT('%.{1}f', {0})",
		"timestamp as text": "FORMAT_DATETIME('%F %H:%M:%E*S', {0})",

		"/":           "IEEE_DIVIDE({0}, {1})",
		"//":          "DIV({0}, {1})",
		"fine factor": "CAST({0} AS {1})", // NUMERIC would round the product
		"degrees":     "({0} * 180 / ACOS(-1))",
		"isfinite":    "(NOT (IS_INF({0}) OR IS_NAN({0})))",
		"isinf":       "IS_INF({0})",
		"log2":        "LOG({0}, 2)",
		"radians":     "({0} * ACOS(-1) / 180)",

		"concat_ws":      "ARRAY_TO_STRING([{1}], {0})",
		"ends_with":      "ENDS_WITH({0}, {1})",
		"md5":            "TO_HEX(MD5({0}))",
		"sha256":         "TO_HEX(SHA256({0}))",
		"split_part":     "COALESCE(SPLIT({0}, {1})[SAFE_ORDINAL({2})], SUBSTR({0}, 1, 0))",
		"regexp_matches": "REGEXP_CONTAINS({0}, {1})",
		"regexp_extract": "COALESCE(REGEXP_EXTRACT({0}, {1}), SUBSTR({0}, 1, 0))",

		"week":   "EXTRACT(ISOWEEK FROM {0})",
		"doy":    "EXTRACT(DAYOFYEAR FROM {0})",
		"dow":    "(EXTRACT(DAYOFWEEK FROM {0}) - 1)",
		"isodow": "(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",

		"date_trunc year":    "DATETIME_TRUNC({0}, YEAR)",
		"date_trunc quarter": "DATETIME_TRUNC({0}, QUARTER)",
		"date_trunc month":   "DATETIME_TRUNC({0}, MONTH)",
		"date_trunc week":    "DATETIME_TRUNC({0}, ISOWEEK)",
		"date_trunc day":     "DATETIME_TRUNC({0}, DAY)",
		"date_trunc hour":    "DATETIME_TRUNC({0}, HOUR)",
		"date_trunc minute":  "DATETIME_TRUNC({0}, MINUTE)",
		"date_trunc second":  "DATETIME_TRUNC({0}, SECOND)",

		"add days":          "DATE_ADD({0}, INTERVAL {1} DAY)",
		"add interval":      "DATETIME_ADD({0}, INTERVAL {1} {3})",
		"add microseconds":  "DATETIME_ADD({0}, INTERVAL {1} {3})",
		"days between":      "DATE_DIFF({1}, {0}, DAY)",
		"time between":      "DATETIME_DIFF({1}, {0}, {3})",
		"current_timestamp": "CURRENT_TIMESTAMP()",
		"localtimestamp":    "CURRENT_DATETIME()",
		"make_date":         "DATE({0}, {1}, {2})",
		"strftime":          "FORMAT_DATETIME({1}, {0})",

		"%M": "%M", "%B": "%B", "%A": "%A",

		"value ignoring nulls": "{0}({1} IGNORE NULLS){2}",
		"recursive name":       "{0}",
		"union":                "UNION DISTINCT",
		"intersect":            "INTERSECT DISTINCT",
		"except":               "EXCEPT DISTINCT",
		"offset":               "LIMIT 4611686018427387903 OFFSET {0}",
		"numbers":              "(SELECT n FROM UNNEST(GENERATE_ARRAY(0, {0})) AS n) AS {1}",
	},
}
