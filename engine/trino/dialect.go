package trino

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Dialect returns a copy of the dialect, from which an adapter for a product like Trino can start.
func Dialect() engine.Dialect { return *dialect }

var dialect = &engine.Dialect{
	SQL:            sqltree.Trino,
	Translation:    translation,
	MaxName:        128,
	LateViews:      true,
	DeclareColumns: true,
	RetypeByCopy:   true,
	Atomic:         engine.AtomicMerge,
	Types:          engine.Types{Text: "varchar", Timestamp: "timestamp(6)", BigInt: "bigint", Double: "double", Boolean: "boolean"},
	Spelling: engine.Spelling{
		Same: same,
		// Only an equality lets the cluster hash the join.
		SameKey: func(a, b, typ string) string {
			return "(coalesce(" + asText(a, typ) + ", '') = coalesce(" + asText(b, typ) + ", '') AND " + same(a, b) + ")"
		},
		Micros:    micros,
		Text:      asText,
		TryCast:   func(expr, typ string) string { return "TRY_CAST(" + expr + " AS " + typ + ")" },
		MD5:       func(text string) string { return "lower(to_hex(md5(to_utf8(" + text + "))))" },
		HexNumber: func(text string) string { return "CAST(from_base(" + text + ", 16) AS decimal(38, 0))" },
		Compact: func(table string) []string {
			return []string{"ALTER TABLE " + table + " EXECUTE optimize", "ALTER TABLE " + table + " EXECUTE expire_snapshots"}
		},
		Rename: func(from, to engine.Name) string {
			quote := sqltree.Trino.Quote
			return "ALTER TABLE " + quote(from.Catalog, from.Schema, from.Table) + " RENAME TO " + quote(to.Catalog, to.Schema, to.Table)
		},
	},
}

// same hides the comparison from Trino 434's dynamic filters, which can drop
// the rows that match a column of only NULLs.
func same(a, b string) string { return "coalesce(" + a + " IS NOT DISTINCT FROM " + b + ", false)" }

// micros reads the fraction from text, since no function gives it as a number.
func micros(timestamp string) string {
	return "(DATE_DIFF('second', TIMESTAMP '1970-01-01 00:00:00', DATE_TRUNC('second', " + timestamp + ")) * 1000000 + " +
		"CAST(SUBSTR(CAST(CAST(" + timestamp + " AS TIMESTAMP(6)) AS VARCHAR), -6) AS BIGINT))"
}

func asText(expr, typ string) string {
	switch engine.ParseType(typ).Name {
	case "varbinary":
		return "to_hex(" + expr + ")"
	case "array", "map", "row", "json":
		return "json_format(CAST(" + expr + " AS json))"
	}
	return "CAST(" + expr + " AS varchar)"
}
