package interlace

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
	"github.com/interlace-go/interlace/relation"
)

// Map completes m as a Go model that gives one row for each row of its input,
// which is the first of m.DependsOn. It still needs a Name and a Version.
//
// The fields of In are the columns that it reads, so it is not rebuilt when
// others change. The fields of Out are its columns, so the models that read it
// are checked when they are planned. Package relation says how fields are named and typed.
//
// If m is Pure, a refresh of a large table calls f only for the rows that have changed: see [Model.RowByRow].
func Map[In, Out any](m Model, f func(ctx context.Context, row In) (Out, error)) Model {
	m.RowByRow = true
	return MapSeq(m, func(ctx context.Context, _ *Inputs, rows iter.Seq[In]) iter.Seq2[Out, error] {
		return func(yield func(Out, error) bool) {
			for row := range rows {
				if !yield(f(ctx, row)) {
					return
				}
			}
		}
	})
}

// MapSeq is like [Map], for a function that filters, expands or combines rows, or
// that needs params or further inputs. It can range over rows once. If
// the input fails, rows ends early and the model fails.
func MapSeq[In, Out any](m Model, f func(ctx context.Context, in *Inputs, rows iter.Seq[In]) iter.Seq2[Out, error]) Model {
	if m.Err = describeStructs[In, Out](&m); m.Err != nil {
		return m
	}
	input := m.DependsOn[0]
	m.Func = func(ctx context.Context, in *Inputs) (array.RecordReader, error) {
		var failure error
		out := f(ctx, in, func(yield func(In) bool) {
			for row, err := range relation.Rows[In](ctx, in.Relation(input)) {
				if failure = err; err != nil || !yield(row) {
					return
				}
			}
		})
		return relation.FromSeq(func(yield func(Out, error) bool) {
			for row, err := range out {
				if failure != nil {
					break
				}
				if !yield(row, err) {
					return
				}
			}
			if failure != nil {
				yield(*new(Out), failure)
			}
		})
	}
	return m
}

// describeStructs sets what a model reads and gives.
func describeStructs[In, Out any](m *Model) error {
	switch {
	case m.SQL != "" || m.Func != nil:
		return model.Invalid("a model made from a function over structs has no SQL or Func of its own")
	case len(m.DependsOn) == 0:
		return model.Invalid("a model made from a function over structs needs its input in DependsOn")
	}
	reads, err := relation.Columns[In]()
	if err != nil {
		return model.Invalid("its input: %w", err)
	}
	empty, err := relation.FromSlice[Out](nil)
	if err != nil {
		return model.Invalid("its output: %w", err)
	}
	defer empty.Release()

	all := map[string][]string{m.DependsOn[0]: reads}
	for name, columns := range m.Reads {
		if model.Key("", name) != model.Key("", m.DependsOn[0]) {
			all[name] = columns
		}
	}
	m.Reads = all
	if m.Version != "" { // so that a new field rebuilds the model, even if the version was forgotten
		m.Version += " " + fingerprint.Strings(typed.Definition(empty.Schema().Fields()))
	}
	m.Contract = ContractExact
	m.Columns, err = outputColumns(m, empty.Schema())
	return err
}

// outputColumns keeps the descriptions that m has.
func outputColumns(m *Model, schema *arrow.Schema) ([]Column, error) {
	columns := make([]Column, schema.NumFields())
	for i, f := range schema.Fields() {
		columns[i].Name = f.Name
		// On a server, a loaded column does not always have the type of a cast. Nor has a byte on a PostgreSQL home.
		if m.Engine == "" && f.Type.ID() != arrow.UINT8 {
			columns[i].Type = typed.Name(f.Type)
		}
	}
	for _, declared := range m.Columns {
		i := slices.IndexFunc(columns, func(c Column) bool { return sqltree.Fold(c.Name) == sqltree.Fold(declared.Name) })
		if i < 0 {
			return nil, model.Invalid("the column %s is declared, but its output has no such field", declared.Name)
		}
		columns[i].Description = declared.Description
		columns[i].Type = cmp.Or(declared.Type, columns[i].Type)
	}
	return columns, nil
}
