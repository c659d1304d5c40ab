package clickhouse

import (
	"fmt"

	"github.com/interlace-go/interlace/engine"
)

// translation has what checks and probes need. Models are written in ClickHouse's own SQL.
var translation = &engine.Translation{
	ChecksOnly:  true,
	TypeName:    typeName,
	String:      quoteString,
	Regex:       engine.RegexRE2,
	Dates:       engine.DatesAddDays,
	LikeEscapes: true,
	Forms:       forms,
	Lacks:       lacks(),
}

var forms = map[string]string{
	"decimal literal":     "CAST('{1}' AS Decimal(38, 18))", // a number with a point would be a float
	"timestamp literal":   "toDateTime64('{0}', 6)",
	"timestamptz literal": "toDateTime64('{0}', 6, 'UTC')",
	"date literal":        "toDate32('{0}')",
	"boolean to integer":  "toInt32({0})",

	"as text":              "toString({0})",
	"date as text":         "toString({0})",
	"is distinct from":     "(NOT coalesce({0} = {1}, isNull({0}) AND isNull({1})))",
	"is not distinct from": "coalesce({0} = {1}, isNull({0}) AND isNull({1}))",

	"in": "CASE WHEN {0} IN ({1}) THEN TRUE WHEN NOT EXISTS ({1}) OR {0} IS NOT NULL AND (SELECT count(*) - count(v) FROM ({1}) AS _in (v)) = 0 THEN FALSE END",

	"//":             "intDiv({0}, {1})",
	"isfinite":       "isFinite({0})",
	"decimal factor": "CAST({0} AS Nullable(Decimal(38, {1})))", // a product keeps its factors' width
	"isinf":          "isInfinite({0})",
	"isnan":          "isNaN({0})",
	"after variance": "ifNotFinite({0}, NULL)",

	"length":         "lengthUTF8({0})",
	"lower":          "lowerUTF8({0})",
	"upper":          "upperUTF8({0})",
	"contains":       "(position({0}, {1}) > 0)",
	"starts_with":    "startsWith({0}, {1})",
	"ends_with":      "endsWith({0}, {1})",
	"regexp_matches": "match({0}, concat('(?-s)', {1}))",

	"add interval":      "({0} + INTERVAL {1} {3})",
	"add microseconds":  "({0} + INTERVAL {1} {3})",
	"current_timestamp": "now64(6, 'UTC')",
	"current_date":      "toDate32(now())",

	"aggregate": "{0}OrNull({1})", // over no rows it would give zero
	"union":     "UNION DISTINCT",
	"except":    "EXCEPT DISTINCT",
	"intersect": "INTERSECT DISTINCT",
}

// standard are the standard forms that mean the same here.
var standard = []string{
	"double literal", "timestamptz to timestamp", "after cast to timestamptz", "after integer sum", "after rank", "strict boolean",
	"default order", "bytewise order", "bigint count", "limited in", "/", "||", "union all", "like", "limit", "limit and offset", "full join", "replace",
	"lag with default", "log2", "ln", "sqrt", "exp", "power",
}

// lacks refuses every form that has not been compared with DuckDB's answers.
func lacks() map[string]string {
	all := engine.StandardForms()
	for name := range all {
		all[name] = ""
	}
	for name := range forms {
		delete(all, name)
	}
	for _, name := range standard {
		delete(all, name)
	}
	return all
}

func typeName(t engine.Type) string {
	name := map[engine.Kind]string{
		engine.KindBoolean: "Bool", engine.KindText: "String", engine.KindUUID: "UUID", engine.KindDate: "Date32", engine.KindTimestamp: "DateTime64(6)",
		engine.KindInteger: fmt.Sprint("Int", t.Bits), engine.KindFloat: fmt.Sprint("Float", t.Bits),
		engine.KindDecimal: fmt.Sprintf("Decimal(%d, %d)", t.Precision, t.Scale),
	}[t.Kind]
	switch {
	case name == "":
		return ""
	case t.Zoned:
		return nullable("DateTime64(6, 'UTC')")
	}
	return nullable(name)
}
