package postgres

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// A view is computed with its reader's settings, so these forms depend on neither DateStyle nor TimeZone.
var translation = &engine.Translation{
	TypeName: typeName,
	String:   quoteString,
	// Even when empty, the quotes keep two specifiers from reading as one.
	FormatText: func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` },

	Dates:              engine.DatesAddDays,
	Regex:              engine.RegexPOSIX,
	LooseDecimals:      true,
	UntypedLiterals:    true,
	LikeEscapes:        true,
	GreatestSkipsNulls: true,

	Lacks: map[string]string{"float %": ""},
	Forms: map[string]string{
		"blob literal":        "DECODE('{0}', 'hex')",
		"double literal":      "CAST({0} AS DOUBLE PRECISION)",
		"timestamptz literal": "TIMESTAMPTZ '{0}+00'",

		"float to decimal":          "CAST({0} AS TEXT)", // a direct cast keeps only 15 digits
		"text to boolean":           "{0}",
		"timestamptz to timestamp":  "({0} AT TIME ZONE 'UTC')",
		"after cast to timestamptz": "({1} AT TIME ZONE 'UTC')",
		"after integer sum":         "CAST({0} AS BIGINT)",
		"after date part":           "CAST({0} AS BIGINT)",

		"as text":           "CAST({0} AS TEXT)",
		"date as text":      "(TO_JSON({0}) #>> '{{}')",
		"decimal as text":   "CAST(ROUND({0}, {1}) AS TEXT)",
		"timestamp as text": "REPLACE(TO_JSON({0}) #>> '{{}', 'T', ' ')",
		"other as text":     "CASE WHEN {0} IS NOT NULL THEN CONCAT({0}) END", // a cast would add /32 to an inet

		"bytewise order": `({0} COLLATE "C")`,
		"default order":  `({0} COLLATE "default")`,
		"unpadded":       "CAST({0} AS TEXT)",

		"/":            "CASE WHEN {1} = 0 THEN {0} * 'Infinity' ELSE {0} / {1} END",
		"round float":  "TRUNC({0} + SIGN({0}) * {1})",
		"at least":     "CAST(CASE WHEN {0} < {1} THEN {1} ELSE {0} END AS INTEGER)",
		"bigint count": "CAST({0} AS INTEGER)",
		"isfinite":     "(ABS({0}) < 'Infinity')",
		"isinf":        "(ABS({0}) = 'Infinity')",
		"isnan":        "({0} = 'NaN')",
		"log2":         "(LN({0}) / LN(CAST(2 AS DOUBLE PRECISION)))",
		"random":       "RANDOM()",

		"from_hex":     "DECODE({0}, 'hex')",
		"signed left":  "LEFT({0}, {1})",
		"signed right": "RIGHT({0}, {1})",
		"sha256":       "ENCODE(SHA256(CONVERT_TO({0}, 'UTF8')), 'hex')",
		"split_part":   "SPLIT_PART({0}, {1}, {2})",

		"regex end":            `\Z`,
		"regex rune":           `\U{1}`,
		"regexp_matches":       "({0} ~ {1})",
		"regexp_extract":       "COALESCE(SUBSTRING({0} FROM {1}), SUBSTR({0}, 1, 0))",
		"regexp_replace all":   "REGEXP_REPLACE({0}, {1}, {2}, 'g')",
		"regexp_replace first": "REGEXP_REPLACE({0}, {1}, {2})",

		"json":         "CAST({0} AS JSON)",
		"json member":  "({0} -> {1})",
		"json element": "({0} -> {1})",
		"json source":  "CAST({0} AS TEXT)",
		"json string":  "({0} #>> '{{}')",

		"second": "FLOOR(EXTRACT(SECOND FROM {0}))",
		"dow":    "EXTRACT(DOW FROM {0})",
		"isodow": "EXTRACT(ISODOW FROM {0})",

		"add days":         "({0} + CAST({1} AS INTEGER))",
		"days between":     "CAST({1} - {0} AS BIGINT)",
		"time between":     "CAST(EXTRACT(EPOCH FROM {1} - {0}) / {4} AS BIGINT)",
		"interval seconds": "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION)",
		"local time":       "({0} AT TIME ZONE {1})",
		"from local time":  "({0} AT TIME ZONE {1})",
		"last_day":         "CAST(DATE_TRUNC('month', {0}) + INTERVAL '1 month -1 day' AS DATE)",
		"make_date":        "MAKE_DATE({0}, {1}, {2})",
		"strftime":         "TO_CHAR({0}, {1})",

		"%Y": "YYYY", "%y": "YY", "%m": "MM", "%d": "DD", "%j": "DDD", "%H": "HH24", "%I": "HH12", "%p": "AM",
		"%M": "MI", "%S": "SS", "%f": "US", "%b": "Mon", "%B": "FMMonth", "%a": "Dy", "%A": "FMDay", "%%": "%",

		"min boolean":   "BOOL_AND({1}{0}){2}",
		"max boolean":   "BOOL_OR({1}{0}){2}",
		"min uuid":      `CAST(MIN(CAST({0} AS TEXT) COLLATE "C"){2} AS UUID)`,
		"max uuid":      `CAST(MAX(CAST({0} AS TEXT) COLLATE "C"){2} AS UUID)`,
		"any_value":     "(ARRAY_AGG({0}) FILTER (WHERE {0} IS NOT NULL))[1]",
		"array_agg":     "ARRAY_AGG({1}{0}{2}){3}{4}",
		"arg_max":       "(ARRAY_AGG({0} ORDER BY {1} {2}) FILTER (WHERE {0} IS NOT NULL AND {1} IS NOT NULL))[1]",
		"quantile_cont": "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})",
		"quantile_disc": "PERCENTILE_DISC({1}) WITHIN GROUP (ORDER BY {0})",

		"frame exclude":   "EXCLUDE {0}",
		"frame groups":    "GROUPS",
		"lateral":         "LATERAL {0}",
		"values":          `SELECT * FROM (VALUES {0}) AS "_v" ({1})`,
		"generate_series": `(SELECT "n" AS {3} FROM GENERATE_SERIES({0}, {1}, {2}) AS "_s" ("n"))`,
		"range":           `(SELECT "n" AS {3} FROM GENERATE_SERIES({0}, {1}, {2}) AS "_s" ("n") WHERE "n" <> {1})`,
	},
}

var typeNames = map[engine.Kind]string{
	engine.KindText: "TEXT", engine.KindJSON: "JSON", engine.KindBlob: "BYTEA", engine.KindUUID: "UUID",
	engine.KindTimestamp: "TIMESTAMP", engine.KindInterval: "INTERVAL",
}

func typeName(t engine.Type) string {
	switch {
	case t.Kind == engine.KindList && typeName(t.Fields[0].Type) != "":
		return typeName(t.Fields[0].Type) + "[]"
	case t.Kind == engine.KindInteger && t.Bits <= 16:
		return "SMALLINT"
	case t.Zoned:
		return "TIMESTAMPTZ"
	case typeNames[t.Kind] != "":
		return typeNames[t.Kind]
	}
	return engine.StandardTypeName(t)
}

func quoteString(s string) string {
	literal, err := sqltree.Postgres.Literal(s)
	if err != nil {
		return ""
	}
	return literal
}
