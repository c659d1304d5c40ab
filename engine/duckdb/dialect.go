package duckdb

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var dialect = &engine.Dialect{
	SQL:           sqltree.DuckDB,
	Transactional: true,
	TempTables:    true,
	LateViews:     true,
	Types:         engine.Types{Double: "DOUBLE"},
	Spelling: engine.Spelling{
		Bytewise: func(text string) string { return "encode(" + text + ")" },
		TryCast:  func(expr, typ string) string { return "TRY_CAST(" + expr + " AS " + typ + ")" },
		Checksum: checksum,
		Export: func(query, path, format string) string {
			options := "FORMAT " + format
			if format == "csv" {
				options += ", HEADER"
			}
			return "COPY (" + query + "\n) TO " + path + " (" + options + ")"
		},
	},
}

// wordTypes fit in 64 bits, on which DuckDB's hash is one to one. For longer
// values it is made for speed, and collides on inputs that occur in practice.
var wordTypes = []string{
	"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT",
	"DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS",
}

func checksum(columns []engine.Column) string {
	cells := []string{"1"}
	for _, c := range columns {
		cell := sqltree.DuckDB.Quote(c.Name)
		switch {
		case c.Type == "FLOAT" || c.Type == "DOUBLE": // -0.0 hashes as 0.0
			cells = append(cells, cell, "signbit("+cell+")")
		case slices.Contains(wordTypes, c.Type):
			cells = append(cells, cell)
		default:
			cells = append(cells, "md5_number(CAST("+cell+" AS VARCHAR))")
		}
		if strings.Contains(c.Type, "UNION(") || strings.Contains(c.Type, "VARIANT") { // the text leaves out the tag
			cells = append(cells, cell)
		}
	}
	// The inner hash ends in an XOR, which a sum could undo; the outer one mixes it.
	return "(count(*) || ':' || coalesce(sum(hash(hash(" + strings.Join(cells, ", ") + "))), 0))"
}
