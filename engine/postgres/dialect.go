package postgres

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Dialect returns a copy of the dialect, from which an adapter for a product like PostgreSQL can start.
func Dialect() engine.Dialect { return *dialect }

var dialect = &engine.Dialect{
	SQL:           sqltree.Postgres,
	Transactional: true,
	Translation:   translation,
	MaxName:       63,
	TempTables:    true,
	Update:        engine.UpdateFrom,
	Atomic:        engine.AtomicTransaction,
	Types: engine.Types{
		Text: "text", Timestamp: "timestamp without time zone", BigInt: "bigint", Double: "double precision", Boolean: "boolean",
	},
	Spelling: engine.Spelling{
		// IS NOT DISTINCT FROM alone makes a nested loop. Arrays can be hashed,
		// and take their NULL elements for equal.
		SameKey: func(a, b, _ string) string {
			return "(ARRAY[" + a + "] = ARRAY[" + b + "] AND " + a + " IS NOT DISTINCT FROM " + b + ")"
		},
		Text:      func(expr, _ string) string { return "CAST(" + expr + " AS text)" },
		Bytewise:  func(text string) string { return "(" + text + ` COLLATE "C")` },
		HexNumber: func(text string) string { return "CAST(CAST('x' || " + text + " AS bit(60)) AS bigint)" },
		AlterType: func(table, column, typ string) string {
			return "ALTER TABLE " + table + " ALTER COLUMN " + column + " TYPE " + typ + " USING CAST(" + column + " AS " + typ + ")"
		},
		Analyze: func(table string) string { return "ANALYZE " + table },
	},
}
