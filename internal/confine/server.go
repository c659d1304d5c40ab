package confine

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// refuseOnServer refuses what a server could read differently than DuckDB's
// parser has: PostgreSQL minds the case of a quoted name, and takes x.f for the call f(x).
func refuseOnServer(stmt *sqltree.Statement) error {
	var what string
	mixedCase := func(names ...string) {
		if slices.ContainsFunc(names, func(name string) bool { return name != sqltree.Fold(name) }) {
			what = "a table or CTE name that is not in lower case"
		}
	}
	sqltree.Walk(stmt.Query, func(n sqltree.Node) bool {
		switch n := n.(type) {
		case *sqltree.CTE:
			mixedCase(n.Name)
		case *sqltree.TableName:
			mixedCase(n.Name...)
		case *sqltree.TableFunc:
			what = "a function in FROM"
		case *sqltree.Operation:
			if n.Op == sqltree.OpField {
				what = "a field of an expression"
			}
		}
		return what == ""
	})
	tokens, err := sqltree.Lex(sqltree.DuckDB, stmt.SQL)
	if err != nil {
		return err
	}
	end := 0
	for _, t := range tokens {
		bare := stmt.SQL[end:t.Start]
		if end = t.End; t.Kind != sqltree.TokenString && t.Kind != sqltree.TokenQuoted && t.Kind != sqltree.TokenComment {
			bare += t.Text
		}
		if strings.ContainsFunc(bare, func(r rune) bool { return r > unicode.MaxASCII }) {
			what = "a character beyond ASCII outside quotes"
		}
	}
	if what != "" {
		return fmt.Errorf("%s is allowed only on DuckDB", what)
	}
	return nil
}
