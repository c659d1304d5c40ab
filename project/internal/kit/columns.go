package kit

import (
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Casts returns, for ReplaceColumns, a cast of each column that has a type.
func Casts(columns []interlace.Column) []string {
	var casts []string
	for _, c := range columns {
		if name := sqltree.DuckDB.Quote(c.Name); c.Type != "" {
			casts = append(casts, "CAST("+name+" AS "+c.Type+") AS "+name)
		}
	}
	return casts
}

// ReplaceColumns wraps a query in SELECT * REPLACE. It leaves each line of the query at its number.
func ReplaceColumns(query string, replacements []string) string {
	if len(replacements) == 0 {
		return query
	}
	return "SELECT * REPLACE (" + strings.Join(replacements, ", ") + ") FROM (" + sqltext.Trim(query) + ") AS q"
}
