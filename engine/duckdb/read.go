package duckdb

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
)

// Read streams a query's result.
func (e *Engine) Read(context.Context, string) (array.RecordReader, error) { return nil, errNoArrow }

// Load creates a table from a stream.
func (e *Engine) Load(context.Context, engine.Name, array.RecordReader) (int64, error) {
	return 0, errNoArrow
}

func (t tx) Read(context.Context, string) (array.RecordReader, error) { return nil, errNoArrow }
func (t tx) Load(context.Context, engine.Name, array.RecordReader) (int64, error) {
	return 0, errNoArrow
}
