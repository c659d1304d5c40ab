package relation_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/relation"
)

func Example() {
	type order struct {
		OrderID int64
		Amount  float64 `arrow:"total,decimal(10,2)"`
		Coupon  *string
	}
	orders := relation.New("orders", func(context.Context) (array.RecordReader, error) {
		return relation.FromSlice([]order{{OrderID: 1, Amount: 10.5}, {OrderID: 2, Amount: 0.1, Coupon: new("SPRING")}})
	})
	defer orders.Close()

	type line struct {
		ID     int `arrow:"order_id"`
		Total  string
		Coupon sql.Null[string]
	}
	for l, err := range relation.Rows[line](context.Background(), orders) {
		fmt.Println(l.ID, l.Total, l.Coupon.Valid, err)
	}
	// Output:
	// 1 10.50 false <nil>
	// 2 0.10 true <nil>
}

func of[T any](rows ...T) *relation.Relation {
	return relation.New("input", func(context.Context) (array.RecordReader, error) { return relation.FromSlice(rows) })
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

type UUID [16]byte

type audit struct{ CreatedAt time.Time }

type item struct {
	SKU string
	Qty *uint16
}

type everything struct {
	audit
	UserIDs    []int32
	HTTPStatus sql.NullInt32
	Day        time.Time `db:"on,date"`
	Key        UUID
	Blob       []byte
	Wait       time.Duration
	Big        *big.Int
	Share      *big.Rat `arrow:",decimal(9,4)"`
	Items      []item
	Best       *item
	Counts     map[string][2]float32
	Top        uint64
	Skipped    func() `arrow:"-"`
}

func TestStructsRoundTrip(t *testing.T) {
	when := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	sparse := everything{audit: audit{when}, Day: when.Truncate(24 * time.Hour)}
	full := everything{
		sparse.audit, []int32{}, sql.NullInt32{Int32: 404, Valid: true}, sparse.Day, UUID{1, 15: 2}, []byte{}, time.Minute,
		new(big.Int).Lsh(big.NewInt(-1), 100), big.NewRat(-1, 8), []item{{"a", new(uint16(2))}, {"b", nil}}, &item{SKU: "c"},
		map[string][2]float32{"x": {0.1, 2}, "a": {}}, math.MaxUint64, nil,
	}
	var want []everything
	for range 1500 { // more than a batch
		want = append(want, full, sparse)
	}
	r := of(want...)
	schema, err := r.Schema(t.Context())
	noError(t, err)
	var names []string
	for _, f := range schema.Fields() {
		names = append(names, f.Name)
	}
	if got := strings.Join(names, " "); got != "created_at user_ids http_status on key blob wait big share items best counts top" {
		t.Errorf("columns: %s", got)
	}
	got, err := relation.Collect[everything](t.Context(), r)
	noError(t, errors.Join(err, r.Close()))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %d rows, starting %+v", len(got), got[:2])
	}
}

type one[T any] struct{ V T }

type money[T any] struct {
	V T `arrow:",decimal(20,2)"`
}

func convert[To, Row any](row Row) string {
	got, err := relation.Collect[one[To]](context.Background(), of(row))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint("=", got[0].V, ";")
}

func TestConversionsLoseNothing(t *testing.T) {
	type loop struct{ Next *loop }
	for i, c := range [][2]string{
		{convert[int8](one[int64]{127}), "=127;"},
		{convert[int8](one[int64]{128}), `column "v" into field V: the int64 value 128 does not fit int8`},
		{convert[uint](one[int]{-1}), "does not fit"},
		{convert[float64](one[int]{1<<53 + 1}), "does not fit"},
		{convert[int](one[float64]{3}), "=3;"},
		{convert[int](one[float64]{3.5}), "does not fit"},
		{convert[int](one[float64]{math.NaN()}), "does not fit"},
		{convert[float32](one[float64]{0.1}), "does not fit"},
		{convert[string](one[int]{65}), "does not fit"},
		{convert[int](one[[]byte]{[]byte{1}}), "does not fit"},
		{convert[string](one[UUID]{UUID{15: 1}}), "=00000000-0000-0000-0000-000000000001;"},
		{convert[float64](money[string]{"-0.10"}), "=-0.1;"},
		{convert[int](money[int]{100}), "=100;"},
		{convert[float64](money[string]{"123456789012345678.91"}), "does not fit"},
		{convert[string](money[float64]{1.005}), "=1.01;"},
		{convert[string](money[string]{"1.005"}), "field V: 1.005 does not fit decimal(20,2)"},
		{convert[string](money[bool]{}), "does not suit bool"},
		{convert[int](one[*int]{}), `column "v" into field V: the value is NULL`},
		{convert[int](item{}), `no column "v" for field V among sku, qty`},
		{convert[int](one[chan int]{}), "has no column type"},
		{convert[int](loop{}), "holds itself"},
		{convert[int](7), "must be a struct"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestReadOnce(t *testing.T) {
	r := of(one[int]{1}, one[int]{2})
	short, cancel := context.WithCancel(t.Context())
	_, err := r.Schema(short)
	noError(t, err)
	cancel()
	table, err := r.Table(t.Context())
	noError(t, err)
	defer table.Release()
	if table.NumRows() != 2 {
		t.Errorf("got %d rows", table.NumRows())
	}
	_, err = r.Reader(t.Context())
	wantIs(t, err, relation.ErrConsumed)
	noError(t, r.Close())
}

func TestCloseReportsAnIgnoredFailure(t *testing.T) {
	broken := errors.New("broken")
	r := relation.New("input", func(context.Context) (array.RecordReader, error) {
		return relation.FromSeq(func(yield func(one[int], error) bool) {
			for i := 0; i < 5000 && yield(one[int]{i}, nil); i++ {
				if i == 3000 && !yield(one[int]{}, broken) {
					return
				}
			}
		})
	})
	rows, err := r.Reader(t.Context())
	noError(t, err)
	for rows.Next() {
		continue
	}
	rows.Release()
	wantIs(t, r.Close(), broken)

	_, err = relation.Failed(broken).Table(t.Context())
	wantIs(t, err, broken)
}

func TestCloseFreesAnAbandonedReader(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	r := relation.New("input", func(context.Context) (array.RecordReader, error) {
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int64}}, nil)
		return array.NewJSONReader(strings.NewReader(`{"v": 1} {"v": 2}`), schema, array.WithAllocator(mem)), nil
	})
	rows, err := r.Reader(t.Context())
	noError(t, err)
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	noError(t, r.Close())
	if rows.Next() {
		t.Error("read after Close")
	}
	wantIs(t, rows.Err(), relation.ErrClosed)
}
