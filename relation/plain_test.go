package relation_test

import (
	"context"
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/relation"
)

// oneBatch hands rows over as a single batch that starts in the middle of its buffers.
func oneBatch[T any](t *testing.T, rows []T) *relation.Relation {
	return relation.New("rows", func(context.Context) (array.RecordReader, error) {
		nested, err := relation.FromSlice([]struct{ Rows []T }{{rows[:1]}, {rows}})
		if err != nil || !nested.Next() {
			t.Fatal(err, nested.Err())
		}
		all := nested.RecordBatch().Column(0).(*array.List).ListValues().(*array.Struct)
		batch := array.RecordFromStructArray(all, nil).NewSlice(1, int64(all.Len()))
		return array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	})
}

func TestPlainFieldsAcrossBatches(t *testing.T) {
	type label string
	type inner struct{ Ratio float32 }
	type row struct {
		ID int
		inner
		Small *int32
		Text  label
		Note  sql.NullString
		When  sql.Null[time.Time]
		Flag  *bool
		Twice **int64
	}
	rows := make([]row, 5000)
	for i := range rows {
		rows[i] = row{ID: i, inner: inner{float32(i) / 4}, Text: label(strings.Repeat("é", i%200))}
		if i%3 != 0 {
			rows[i].Small = new(int32(-i))
			rows[i].Note = sql.NullString{String: strings.Repeat("x", i%7), Valid: true}
			rows[i].When = sql.Null[time.Time]{V: time.UnixMicro(int64(i-100) * 999).UTC(), Valid: true}
			rows[i].Flag = new(i%2 == 0)
			rows[i].Twice = new(new(int64(i)))
		}
	}
	streamed := relation.New("rows", func(context.Context) (array.RecordReader, error) { return relation.FromSlice(rows) })
	for _, r := range []*relation.Relation{streamed, oneBatch(t, rows)} {
		if got, err := relation.Collect[row](t.Context(), r); err != nil || !reflect.DeepEqual(got, rows) {
			t.Errorf("%d rows came back, changed or with the error %v", len(got), err)
		}
	}
}

func TestRowsStopAtTheFirstBadRow(t *testing.T) {
	type nullable struct{ A, B *int64 }
	one := new(int64(1))
	count := 0
	for _, err := range relation.Rows[struct{ A, B int64 }](t.Context(), oneBatch(t, []nullable{{one, one}, {one, nil}, {nil, one}})) {
		if count++; (err != nil) != (count == 2) || err != nil && !strings.Contains(err.Error(), `column "b"`) {
			t.Errorf("row %d: %v", count, err)
		}
	}
	if count != 2 {
		t.Errorf("got %d rows and errors, want one of each", count)
	}
}

func TestAModelMayReuseWhatItYields(t *testing.T) {
	type row struct{ N *int64 }
	r := relation.New("rows", func(context.Context) (array.RecordReader, error) {
		return relation.FromSeq(func(yield func(row, error) bool) {
			for n := new(int64); *n < 2 && yield(row{n}, nil); {
				*n++
			}
		})
	})
	if got, err := relation.Collect[struct{ N int }](t.Context(), r); err != nil || len(got) != 2 || got[0].N != 0 || got[1].N != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLongValuesEndABatchEarly(t *testing.T) {
	type row struct{ Pages []string }
	rows := make([]row, 100)
	for i, page := 0, strings.Repeat("x", 1<<19); i < len(rows); i++ {
		rows[i].Pages = []string{page}
	}
	reader, err := relation.FromSlice(rows)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Release()
	var total, most int64
	for reader.Next() {
		total += reader.RecordBatch().NumRows()
		most = max(most, reader.RecordBatch().NumRows())
	}
	if total != 100 || most > 32 {
		t.Errorf("got %d rows, and up to %d in a batch", total, most)
	}
}

func outOfRange(yield func(struct{ N int }, error) bool) { panic("out of range") }

func TestAPanicKeepsTheSequencesStack(t *testing.T) {
	reader, err := relation.FromSeq(outOfRange)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if text, _ := recover().(string); !strings.HasPrefix(text, "out of range") || !strings.Contains(text, "relation_test.outOfRange") {
			t.Errorf("recovered %q", text)
		}
	}()
	reader.Next()
}
