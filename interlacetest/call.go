package interlacetest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/relation"
)

// Given is what [Call] hands a Go model.
type Given struct {
	// Inputs has a table for each name in the model's DependsOn.
	Inputs map[string]Table
	Params interlace.Params
	// This, Cursor and BuiltAt stand for the previous build. Leave them out for a first one.
	This    Table
	Cursor  any
	BuiltAt time.Time
	// Env defaults to prod, and Now to the start of 2025.
	Env string
	Now time.Time
}

// defaultNow keeps a test that sets no time from depending on when it runs.
func defaultNow(t time.Time) time.Time {
	if t.IsZero() {
		return time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return t.UTC()
}

// Call runs a Go model and returns its output as structs. It fails the test if
// the model does, or if it keeps hold of a batch of its inputs.
func Call[Out any](t testing.TB, f interlace.Func, given Given) []Out {
	t.Helper()
	rows, err := TryCall[Out](t, f, given)
	if err != nil {
		t.Fatalf("the model failed: %v", err)
	}
	return rows
}

// TryCall is like [Call], but returns the model's error.
func TryCall[Out any](t testing.TB, f interlace.Func, given Given) ([]Out, error) {
	t.Helper()
	// In a warehouse the inputs are not Go's memory, so the collector would not free them.
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	var handles []*relation.Relation
	handle := func(name string, table Table) *relation.Relation {
		r := relation.New(name, func(ctx context.Context) (array.RecordReader, error) { return copyOf(ctx, table, mem) })
		handles = append(handles, r)
		return r
	}
	values := &hidden.Call{
		Relations: map[string]*relation.Relation{}, Params: given.Params, Cursor: given.Cursor, BuiltAt: given.BuiltAt,
		Model: t.Name(), Env: cmp.Or(given.Env, interlace.Prod), Now: defaultNow(given.Now), Log: logger(t),
	}
	for name, table := range given.Inputs {
		values.Relations[name] = handle(name, table)
	}
	if given.This.open != nil {
		values.This = handle("this", given.This)
	}
	output := relation.New("the output", func(ctx context.Context) (array.RecordReader, error) {
		reader, err := f(ctx, model.NewInputs(values))
		if err == nil && reader == nil {
			err = errors.New("the function returned neither rows nor an error")
		}
		return reader, err
	})
	rows, err := relation.Collect[Out](t.Context(), output)
	for _, r := range append([]*relation.Relation{output}, handles...) {
		err = cmp.Or(err, r.Close())
	}
	if n := mem.CurrentAlloc(); n != 0 {
		t.Errorf("the model left %d bytes of its inputs unreleased: release each table that it takes and each batch that it retains", n)
	}
	return rows, err
}

// copyOf returns a table's batches in memory from mem.
func copyOf(ctx context.Context, table Table, mem memory.Allocator) (array.RecordReader, error) {
	source, err := table.read(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer source.Release()
	var batches []arrow.RecordBatch
	for source.Next() {
		batch := source.RecordBatch()
		columns := make([]arrow.Array, batch.NumCols())
		for i, column := range batch.Columns() {
			if columns[i], err = array.Concatenate([]arrow.Array{column}, mem); err != nil {
				return nil, err
			}
			defer columns[i].Release()
		}
		batch = array.NewRecordBatch(source.Schema(), columns, batch.NumRows())
		defer batch.Release()
		batches = append(batches, batch)
	}
	if err := source.Err(); err != nil {
		return nil, err
	}
	return array.NewRecordReader(source.Schema(), batches)
}

// Allocator returns an Arrow allocator for the code under test. The test fails
// at its end if any of the memory has not been released.
func Allocator(t testing.TB) memory.Allocator {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

func logger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}
