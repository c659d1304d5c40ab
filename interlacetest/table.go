package interlacetest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/relation"
)

// Table is rows to give a model. It can be read any number of times.
type Table struct {
	open func(ctx context.Context, wh *interlace.Warehouse) (array.RecordReader, error)
}

// Rows returns a table of structs, whose fields become columns as in package relation.
func Rows[T any](rows ...T) Table {
	rows = slices.Clone(rows)
	return Table{func(context.Context, *interlace.Warehouse) (array.RecordReader, error) {
		return relation.FromSlice(rows)
	}}
}

// Batches returns a table of Arrow batches, which must outlive its use.
func Batches(schema *arrow.Schema, batches ...arrow.RecordBatch) Table {
	return Table{func(context.Context, *interlace.Warehouse) (array.RecordReader, error) {
		return array.NewRecordReader(schema, batches)
	}}
}

// Query returns the result of a SELECT, for a [Harness]: [Call] has no database to run it.
func Query(sql string) Table {
	return Table{func(ctx context.Context, wh *interlace.Warehouse) (array.RecordReader, error) {
		if wh == nil {
			return nil, errors.New("a Query needs the warehouse of a Harness: use Rows")
		}
		return model.EnginesOf(wh).Home.Read(ctx, sql)
	}}
}

func (t Table) read(ctx context.Context, wh *interlace.Warehouse) (array.RecordReader, error) {
	if t.open == nil {
		return nil, errors.New("the Table is zero: make one with Rows, Batches or Query")
	}
	return t.open(ctx, wh)
}
