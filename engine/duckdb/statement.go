package duckdb

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// oneStatement returns sql up to its semicolon, and refuses a second
// statement, which DuckDB would run.
func oneStatement(sql string) (string, error) {
	if hasNUL(sql) {
		return "", &engine.Error{Offset: strings.IndexByte(sql, 0), Message: "the statement holds a NUL byte: write it as chr(0)"}
	}
	if !strings.Contains(sql, ";") {
		return sql, nil
	}
	tokens, err := sqltree.Lex(sqltree.DuckDB, sql)
	if err != nil {
		return sql, nil //nolint:nilerr // DuckDB parses all before it runs any, and explains the fault better.
	}
	end, started := len(sql), false
	for _, t := range tokens {
		switch {
		case t.Kind == sqltree.TokenComment:
		case t.Text == ";":
			if started {
				end = min(end, t.Start)
			}
		case t.Start > end:
			return "", &engine.Error{Offset: t.Start, Message: "a second statement starts here: run one statement a call"}
		default:
			started = true
		}
	}
	return sql[:end], nil
}
