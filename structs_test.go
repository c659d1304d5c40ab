package interlace_test

import (
	"context"
	dbsql "database/sql"
	"errors"
	"iter"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
)

type mapRig struct {
	*testing.T
	wh *interlace.Warehouse
}

func newMapRig(t *testing.T) mapRig {
	wh, err := interlace.Open(t.Context(), interlace.Config{})
	r := mapRig{t, wh}
	r.ok(err)
	t.Cleanup(func() { r.ok(wh.Close()) })
	return r
}

func (r mapRig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r mapRig) registry(models ...interlace.Model) *interlace.Registry {
	r.Helper()
	reg := interlace.NewRegistry()
	r.ok(reg.Register(models...))
	return reg
}

func (r mapRig) plan(models ...interlace.Model) (*interlace.Plan, error) {
	return interlace.NewPlanner(r.wh, r.registry(models...)).Plan(r.Context(), interlace.PlanOptions{})
}

func (r mapRig) want(query, want string) {
	r.Helper()
	var got string
	if r.ok(r.wh.DB().QueryRowContext(r.Context(), query).Scan(&got)); got != want {
		r.Errorf("%s: got %s, want %s", query, got, want)
	}
}

type counted struct{ N int }

var overNumbers = interlace.Model{Name: "mapped", DependsOn: []string{"numbers"}, Version: "1", Pure: true}

func TestMapKnowsItsColumns(t *testing.T) {
	type UUID [16]byte
	type wide struct {
		counted
		Text   *string
		When   dbsql.NullTime
		Day    time.Time `arrow:",date"`
		Price  float64   `arrow:",decimal(9,2)"`
		Big    *big.Int
		Took   time.Duration
		ID     UUID
		Raw    []byte
		Counts map[string][]uint16
		Nested struct{ Order bool }
	}
	r, calls := newMapRig(t), 0
	numbers := interlace.Model{Name: "numbers", SQL: "SELECT range AS n, 1 AS unread FROM range(3)"}
	mapped := interlace.Map(overNumbers, func(_ context.Context, row counted) (wide, error) {
		calls++
		return wide{counted: counted{2 * row.N}}, nil
	})
	if _, err := r.plan(numbers, mapped, interlace.Model{Name: "reader", SQL: "SELECT prize FROM mapped"}); err == nil || !strings.Contains(err.Error(), "prize") {
		t.Errorf("a mistyped column below it: got %v", err)
	}
	if _, err := r.plan(interlace.Model{Name: "numbers", SQL: "SELECT 1 AS m"}, mapped); err == nil || !strings.Contains(err.Error(), `"n"`) {
		t.Errorf("a missing column above it: got %v", err)
	}
	for _, unread := range []string{"1", "2"} {
		numbers.SQL = "SELECT range AS n, " + unread + " AS unread FROM range(3)"
		p, err := r.plan(numbers, mapped)
		r.ok(err)
		_, err = interlace.NewExecutor(r.wh, interlace.ExecutorOptions{}).Apply(t.Context(), p)
		r.ok(err)
	}
	if r.want("SELECT list(n)::text FROM mapped", "[0, 2, 4]"); calls != 3 {
		t.Errorf("it was called for %d rows, want the 3 of one build", calls)
	}

	_, err := r.wh.Build(t.Context(), r.registry(numbers, interlace.Map(overNumbers, func(_ context.Context, row counted) (counted, error) { return row, nil })))
	r.ok(err)
	r.want("SELECT list(mapped)::text FROM mapped", "[{'n': 0}, {'n': 1}, {'n': 2}]")
}

func TestMapSeqFailsWithItsInput(t *testing.T) {
	r, errOdd := newMapRig(t), errors.New("odd total")
	total := interlace.MapSeq(overNumbers, func(_ context.Context, _ *interlace.Inputs, rows iter.Seq[counted]) iter.Seq2[counted, error] {
		return func(yield func(counted, error) bool) {
			var sum counted
			for row := range rows {
				sum.N += row.N
			}
			yield(sum, map[int]error{1: errOdd}[sum.N%2])
		}
	})
	for values, want := range map[string]string{"(1), (3)": "", "(1), (2)": errOdd.Error(), "(1), (NULL), (1)": "NULL"} {
		_, err := r.wh.Build(t.Context(), r.registry(interlace.Model{Name: "numbers", SQL: "FROM (VALUES " + values + ") AS v (n)"}, total))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
	r.want("FROM mapped", "4")

	_, err := r.plan(interlace.Map(interlace.Model{Name: "alone", Version: "1"}, func(_ context.Context, row counted) (counted, error) { return row, nil }))
	if err == nil || !strings.Contains(err.Error(), "DependsOn") {
		t.Errorf("with no input: got %v", err)
	}
}

func TestPlanSaysWhereBindingWaits(t *testing.T) {
	r := newMapRig(t)
	typed := interlace.Map(overNumbers, func(_ context.Context, row counted) (counted, error) { return row, nil })
	untyped := overNumbers
	untyped.Func = typed.Func
	for want, mapped := range []interlace.Model{typed, untyped} {
		p, err := r.plan(interlace.Model{Name: "numbers", SQL: "SELECT 1 AS n"}, mapped,
			interlace.Model{Name: "a", SQL: "FROM mapped"}, interlace.Model{Name: "b", SQL: "FROM a, mapped"})
		r.ok(err)
		if len(p.Notes) != want || strings.Count(p.String(), "the columns of mapped are not known") != want {
			t.Errorf("want %d notes in:\n%s", want, p)
		}
	}
}

func TestInfinityStaysInfiniteThroughStructs(t *testing.T) {
	type in struct{ Day, At time.Time }
	type out struct {
		DayAsTime, At time.Time
		Day           time.Time `arrow:",date"`
		AtAsDay       time.Time `arrow:",date"`
	}
	r := newMapRig(t)
	_, err := r.wh.Build(t.Context(), r.registry(
		interlace.Model{Name: "numbers", SQL: `SELECT v::DATE AS day, v::TIMESTAMP_NS AS "at" FROM (VALUES ('infinity'), ('-infinity')) t(v)`},
		interlace.Map(overNumbers, func(_ context.Context, row in) (out, error) { return out{row.Day, row.At, row.Day, row.At}, nil })))
	r.ok(err)
	r.want(`SELECT string_agg(concat_ws(' ', *COLUMNS(*)), '; ') FROM mapped`, "infinity infinity infinity infinity; -infinity -infinity -infinity -infinity")
}

func TestATimeThatDoesNotFitItsColumnIsRefused(t *testing.T) {
	type row struct{ Day time.Time }
	r := newMapRig(t)
	_, err := r.wh.Build(t.Context(), r.registry(
		interlace.Model{Name: "numbers", SQL: `SELECT DATE '300000-01-01' AS day`},
		interlace.Map(overNumbers, func(_ context.Context, r row) (row, error) { return r, nil })))
	if err == nil || !strings.Contains(err.Error(), "field Day: the year 300000 does not fit a timestamp") {
		t.Errorf("got %v", err)
	}
}
