package duckdb

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb/internal/standin"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var dialect = &engine.Dialect{
	SQL:           sqltree.DuckDB,
	Transactional: true,
	TempTables:    true,
	LateViews:     true,
	Atomic:        engine.AtomicTransaction,
	Types:         engine.Types{Double: "DOUBLE", Refine: refine},
	Spelling: engine.Spelling{
		Bytewise: func(text string) string { return "encode(" + text + ")" },
		TryCast:  func(expr, typ string) string { return "TRY_CAST(" + expr + " AS " + typ + ")" },
		Micros:   func(timestamp string) string { return "epoch_us(" + timestamp + ")" },
		Checksum: checksum,
		NoRows:   noRows,
		Export: func(query, path, format string) string {
			options := "FORMAT " + format
			if format == "csv" {
				options += ", HEADER"
			}
			return "COPY (" + query + "\n) TO " + path + " (" + options + ")"
		},
	},
}

// noRows leaves a call bare: a subquery around it would cost most of what it saves.
func noRows(columns []engine.Column) string {
	if call, ok := standin.Call(columns); ok {
		return call
	}
	return (&engine.Dialect{SQL: sqltree.DuckDB}).NoRows(columns)
}

// refine gives a bare DECIMAL the size that DuckDB does, which also ignores the length of text.
func refine(t engine.Type) engine.Type {
	switch {
	case t.Kind == engine.KindDecimal && len(t.Args) == 0:
		t.Precision = 18
		t.Scale = 3
	case t.Kind == engine.KindText:
		t.Length = 0
		t.Padded = false
	}
	return t
}

// fitsWord reports whether values fit in 64 bits, on which DuckDB's hash is one to one.
// For longer values it is made for speed, and collides on inputs that occur in practice.
func fitsWord(t engine.Type) bool {
	switch t.Kind {
	case engine.KindBoolean, engine.KindDate, engine.KindTimestamp:
		return true
	case engine.KindInteger:
		return t.Bits <= 64
	}
	return t.Kind == engine.KindTime && !t.Zoned
}

func isTagged(t engine.Type) bool { return t.Kind == engine.KindUnion || t.Name == "variant" }

func checksum(columns []engine.Column) string {
	cells := []string{"1"}
	for _, c := range columns {
		cell := sqltree.DuckDB.Quote(c.Name)
		t := engine.ParseType(c.Type)
		switch {
		case t.Kind == engine.KindFloat: // -0.0 hashes as 0.0
			cells = append(cells, cell, "signbit("+cell+")")
		case fitsWord(t):
			cells = append(cells, cell)
		default:
			cells = append(cells, "md5_number(CAST("+cell+" AS VARCHAR))")
		}
		if t.Contains(isTagged) { // the text leaves out the tag
			cells = append(cells, cell)
		}
	}
	// The inner hash ends in an XOR, which a sum could undo; the outer one mixes it.
	return "(count(*) || ':' || coalesce(sum(hash(hash(" + strings.Join(cells, ", ") + "))), 0))"
}
