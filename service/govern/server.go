package govern

import (
	"slices"
	"strings"
	"unicode"

	"github.com/interlace-go/interlace/sqlast"
)

// refuseOnServer refuses what PostgreSQL could read differently than DuckDB's
// parser has: it minds the case of a quoted name, and takes x.f for the call f(x).
func refuseOnServer(stmt *sqlast.Statement) error {
	var what string
	mixedCase := func(names ...string) {
		if !slices.Equal(names, folded(names)) {
			what = "a table or CTE name that is not in lower case"
		}
	}
	sqlast.Walk(stmt.Query, func(n sqlast.Node) bool {
		switch n := n.(type) {
		case *sqlast.CTE:
			mixedCase(n.Name)
		case *sqlast.TableName:
			mixedCase(n.Name...)
		case *sqlast.TableFunc:
			what = "a function in FROM"
		case *sqlast.Operation:
			if n.Op == sqlast.OpField {
				what = "a field of an expression"
			}
		}
		return what == ""
	})
	tokens, err := sqlast.Lex(sqlast.DuckDB, stmt.SQL)
	if err != nil {
		return invalid("%w", err)
	}
	end := 0
	for _, t := range tokens {
		bare := stmt.SQL[end:t.Start]
		if end = t.End; t.Kind != sqlast.TokenString && t.Kind != sqlast.TokenQuoted && t.Kind != sqlast.TokenComment {
			bare += t.Text
		}
		if strings.ContainsFunc(bare, func(r rune) bool { return r > unicode.MaxASCII }) {
			what = "a character beyond ASCII outside quotes"
		}
	}
	if what != "" {
		return forbidden("%s is not allowed on PostgreSQL", what)
	}
	return nil
}
