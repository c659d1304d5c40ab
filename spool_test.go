package interlace_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace"
)

// The first build streams. A refresh spools the input if that is written in the
// unit's transaction, and otherwise the output.
func TestEveryTypeSurvivesASpool(t *testing.T) {
	const all = `SELECT * EXCLUDE (geometry, empty_struct) FROM test_all_types()`
	for name, input := range map[string]model{
		"input":  {Name: "up", SQL: `SELECT random() AS moved, * FROM everything`},
		"output": ephemeral("up", `FROM everything`),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, input, goModel("copy", passThrough("up"), "up"))
			_, err := f.wh.DB().ExecContext(t.Context(), `CREATE TABLE everything AS `+all)
			f.must(err)
			for range 2 {
				f.apply(interlace.PlanOptions{Refresh: true}, "copy built")
				for _, query := range []string{`SELECT column_name, column_type FROM (DESCRIBE %s) WHERE column_name <> 'moved'`, `SELECT COLUMNS(lambda c: c <> 'moved')::TEXT FROM %s`} {
					f.rows(fmt.Sprintf(query, "copy"), f.query(fmt.Sprintf(query, "everything"))...)
				}
			}
		})
	}
}

func TestSimilarDictionariesStayApartOnARefresh(t *testing.T) {
	typ := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.PrimitiveTypes.Float64}
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ}}, nil)
	f := newFixture(t, model{Name: "m", Version: "1", Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		var batches []arrow.RecordBatch
		for _, values := range []string{`[0.000001]`, `[]`, `[0.000002]`, `[0.000009]`} {
			column, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(values))
			if err != nil {
				return nil, err
			}
			batches = append(batches, array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len())))
		}
		return array.NewRecordReader(schema, batches)
	}})
	for range 2 {
		f.apply(refresh)
		f.rows(`SELECT (x * 1e6)::INTEGER FROM m`, "1", "2", "9")
	}
}
