package relation

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Values streams a relation whose columns are not known in advance. After an
// error it stops.
//
// A value is nil, a bool, an int64, a float64, a string, a []byte, a time.Time
// (dates too), a time.Duration (times of day), an arrow.MonthDayNanoInterval, a
// []any for a list, or a map[string]any for a struct or a map. Decimals, UUIDs
// and integer types wider than int64 come as strings, so that nothing is rounded.
func Values(ctx context.Context, r *Relation) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		rows, err := r.Reader(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Release()
		for rows.Next() {
			batch := rows.RecordBatch()
			for i := range int(batch.NumRows()) {
				row := make([]any, batch.NumCols())
				for c := range row {
					row[c] = untyped(batch.Column(c), i)
				}
				if !yield(row, nil) {
					return
				}
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func untyped(arr arrow.Array, i int) any {
	if arr.DataType().ID() == arrow.NULL || arr.IsNull(i) {
		return nil
	}
	switch a := arr.(type) {
	case *array.Dictionary:
		return untyped(a.Dictionary(), a.GetValueIndex(i))
	case array.Union:
		return untypedUnion(a, i)
	case *array.Struct:
		fields := map[string]any{}
		for n, f := range a.DataType().(*arrow.StructType).Fields() {
			fields[f.Name] = untyped(a.Field(n), i)
		}
		return fields
	case *array.Map:
		entries, items := a.ListValues().(*array.Struct), map[string]any{}
		for j, end := a.ValueOffsets(i); j < end; j++ {
			items[fmt.Sprint(untyped(entries.Field(0), int(j)))] = untyped(entries.Field(1), int(j))
		}
		return items
	case array.ListLike:
		items := []any{}
		for j, end := a.ValueOffsets(i); j < end; j++ {
			items = append(items, untyped(a.ListValues(), int(j)))
		}
		return items
	}
	if v := valueAt(arr, i); v != nil {
		return exported(v)
	}
	return arr.ValueStr(i)
}

func untypedUnion(a array.Union, i int) any {
	member := a.Field(a.ChildID(i))
	if dense, ok := a.(*array.DenseUnion); ok {
		i = int(dense.ValueOffset(i))
	}
	return untyped(member, i)
}
