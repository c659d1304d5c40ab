package duckdb

import (
	"context"

	"github.com/interlace-go/interlace/engine/duckdb/internal/parse"
	"github.com/interlace-go/interlace/sqlast"
)

var _ sqlast.Parser = (*Engine)(nil)

// Parse reads one statement with DuckDB's own parser, and never runs it. Calls run in parallel.
func (e *Engine) Parse(ctx context.Context, sql string) (*sqlast.Statement, error) {
	return parse.Statement(ctx, &e.serializer, sql)
}
