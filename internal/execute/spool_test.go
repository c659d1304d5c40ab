package execute

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// wantSpooled gives batches under a reader's schema, and expects their values back.
func wantSpooled(t *testing.T, schema *arrow.Schema, batches ...arrow.RecordBatch) {
	t.Helper()
	rows := array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range batches {
			if batch.Retain(); !yield(batch, nil) {
				return
			}
		}
	})
	defer rows.Release()
	s, err := newSpool(t.Context(), rows)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := s.remove(); err != nil {
			t.Error(err)
		}
	}()
	err = s.read(func(got array.RecordReader) error {
		for i, want := range batches {
			if !got.Next() {
				return errors.Join(fmt.Errorf("no batch %d", i), got.Err())
			}
			if column := got.RecordBatch().Column(0); !array.Equal(column, want.Column(0)) {
				return fmt.Errorf("batch %d is %v, want %v", i, column, want.Column(0))
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestASpoolTakesSlicedUnionsAndListViews(t *testing.T) {
	number, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	members, codes := []arrow.Field{{Name: "n", Type: number, Nullable: true}, {Name: "s", Type: text, Nullable: true}}, []arrow.UnionTypeCode{5, 2}
	unions, lists := []any{`[5,1]`, `[2,"a"]`, `[5,null]`, `[2,"bb"]`, `[5,7]`}, []any{`[1,2]`, `null`, `[]`, `[3,null]`, `[4]`}
	const plain, listed = `%s,%s,%s,%s,%s`, `[%s,%s],null,[],[%s],[%s,%s]`
	for inner, values := range map[arrow.DataType][]any{
		arrow.SparseUnionOf(members, codes): unions, arrow.DenseUnionOf(members, codes): unions,
		arrow.ListViewOf(number): lists, arrow.LargeListViewOf(number): lists,
	} {
		for typ, format := range map[arrow.DataType]string{
			inner: plain, arrow.ListOf(inner): listed, arrow.LargeListOf(inner): listed, arrow.ListViewOf(inner): listed,
			arrow.FixedSizeListOf(2, inner):                                     `[%s,%s],[%s,%s],[%s,%[1]s]`,
			arrow.StructOf(arrow.Field{Name: "f", Type: inner, Nullable: true}): strings.ReplaceAll(plain, "%s", `{"f":%s}`),
			arrow.MapOf(text, inner):                                            strings.ReplaceAll(plain, "%s", `[{"key":"k","value":%s}]`),
		} {
			t.Run(typ.String(), func(t *testing.T) {
				some := fmt.Sprintf(format, values...)
				column, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader("["+strings.Repeat(some+",", 15)+some+"]"))
				if err != nil {
					t.Fatal(err)
				}
				schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ, Nullable: true}}, nil)
				whole := array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
				var parts []arrow.RecordBatch
				for from := range whole.NumRows() {
					for _, n := range []int64{0, 1, 2, 11, whole.NumRows()} {
						parts = append(parts, whole.NewSlice(from, min(from+n, whole.NumRows())))
					}
				}
				wantSpooled(t, schema, parts...)
			})
		}
	}
}

func TestASpoolIgnoresABatchsNullabilityAndMetadata(t *testing.T) {
	column, _, err := array.FromJSON(memory.DefaultAllocator, arrow.PrimitiveTypes.Int32, strings.NewReader(`[1, null]`))
	if err != nil {
		t.Fatal(err)
	}
	own := arrow.Field{Name: "x", Type: column.DataType(), Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"k": "v"})}
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{own}, nil), []arrow.Array{column}, 2)
	wantSpooled(t, arrow.NewSchema([]arrow.Field{{Name: "x", Type: column.DataType()}}, nil), batch)
}
