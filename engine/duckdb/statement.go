package duckdb

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// oneStatement returns sql without a trailing semicolon.
func oneStatement(sql string) (string, error) {
	if hasNUL(sql) {
		return "", &engine.Error{Offset: strings.IndexByte(sql, 0), Message: "the statement holds a NUL byte: write it as chr(0)"}
	}
	return strings.TrimRight(sql, "; \t\r\n"), nil
}
