package interlacetest

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/rowdiff"
)

// Independent checks the claim of a Go model's IndependentBy. It runs the
// function on all of given, and on each key's rows alone, and fails the test
// unless those add up to the same rows. Give it several keys, with several rows each.
func Independent[Out any](t testing.TB, m interlace.Model, given Given) {
	t.Helper()
	keys := map[string]bool{}
	for name, table := range given.Inputs {
		reader, err := withKeys(table, m.IndependentBy, func(key string) bool {
			keys[key] = true
			return false
		}).read(t.Context(), nil)
		if err != nil {
			t.Fatalf("read %s: %v", name, err)
		}
		reader.Release()
	}
	if len(m.IndependentBy) == 0 || len(keys) < 2 {
		t.Fatalf("the inputs have %d values of the key %q, which shows nothing: give at least two", len(keys), m.IndependentBy)
	}
	var parts []Out
	for _, only := range slices.Sorted(maps.Keys(keys)) {
		part := given
		part.Inputs = map[string]Table{}
		for name, table := range given.Inputs {
			part.Inputs[name] = withKeys(table, m.IndependentBy, func(key string) bool { return key == only })
		}
		parts = append(parts, Call[Out](t, m.Func, part)...)
	}
	if diff := rowdiff.Lines(header(reflect.TypeFor[Out]()), lines(parts), lines(Call[Out](t, m.Func, given))); diff != "" {
		t.Errorf("the rows are not independent by %s: key by key, the function gives other rows than for all at once:\n%s", strings.Join(m.IndependentBy, ", "), diff)
	}
}

// withKeys returns the rows of a table whose key is kept, or all if it lacks the columns.
func withKeys(table Table, columns []string, keep func(key string) bool) Table {
	return Table{func(ctx context.Context, wh *interlace.Warehouse) (array.RecordReader, error) {
		source, err := table.read(ctx, wh)
		if err != nil {
			return nil, err
		}
		indexes := make([]int, len(columns))
		for i, name := range columns {
			indexes[i] = slices.IndexFunc(source.Schema().Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if slices.Contains(indexes, -1) {
			return source, nil
		}
		defer source.Release()
		var rows []arrow.RecordBatch
		for source.Next() {
			batch := source.RecordBatch()
			for row := range int(batch.NumRows()) {
				var key strings.Builder
				for _, i := range indexes {
					fmt.Fprintf(&key, "%t %q", batch.Column(i).IsNull(row), batch.Column(i).ValueStr(row))
				}
				if keep(key.String()) {
					one := batch.NewSlice(int64(row), int64(row)+1)
					defer one.Release()
					rows = append(rows, one)
				}
			}
		}
		if err := source.Err(); err != nil {
			return nil, err
		}
		return array.NewRecordReader(source.Schema(), rows)
	}}
}
