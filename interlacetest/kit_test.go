package interlacetest

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

type item struct {
	ID   int64
	Name string
}

func TestCallGivesEverything(t *testing.T) {
	f := func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		rows, err1 := relation.Collect[item](ctx, in.Relation("items"))
		this, _ := in.This()
		old, err2 := relation.Collect[item](ctx, this)
		cursor, _, err3 := interlace.Cursor[int64](in)
		name, err4 := interlace.Param[string](in, "name")
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return nil, err
		}
		return relation.FromSlice(append(rows, old[0], item{cursor, name + in.Env() + in.Now().Format("2006")}))
	}
	given := Given{Inputs: map[string]Table{"items": Rows(item{1, "a"})}, This: Rows(item{2, "b"}), Cursor: 3, Params: interlace.Params{"name": "c"}}
	Equal(t, Call[item](t, f, given), []item{{1, "a"}, {2, "b"}, {3, "cprod2025"}})

	given.Inputs["items"] = Query("SELECT 1")
	wantFailure(t, "needs the warehouse", func(t testing.TB) { Call[item](t, f, given) })
}

func TestLeaksAreFound(t *testing.T) {
	wantFailure(t, "unreleased", func(t testing.TB) {
		Call[item](t, func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			if _, err := in.Relation("items").Table(ctx); err != nil {
				return nil, err
			}
			return relation.FromSlice([]item{})
		}, Given{Inputs: map[string]Table{"items": Rows(item{1, "a"})}})
	})
	wantFailure(t, "invalid memory size", func(t testing.TB) { Allocator(t).Allocate(64) })
	mem := Allocator(t)
	mem.Free(mem.Allocate(64))
}

func TestDiff(t *testing.T) {
	type row struct {
		Text  *string
		At    time.Time
		Maybe sql.Null[int64]
		List  []int
		Map   map[string]int
	}
	noon := time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)
	if diff := Diff([]row{{Text: new("a"), At: noon}, {}}, []row{{}, {Text: new("a"), At: noon.In(time.FixedZone("", 3600))}}); diff != "" {
		t.Error(diff)
	}
	for _, other := range []row{
		{Text: new("NULL")}, {Text: new("")}, {At: time.Time{}.Add(1)}, {Maybe: sql.Null[int64]{Valid: true}}, {List: []int{}}, {Map: map[string]int{"a": 1}},
	} {
		if Diff([]row{{}}, []row{other}) == "" {
			t.Errorf("%+v passes for the zero row", other)
		}
	}
	wantFailure(t, "0 missing (-), 1 unexpected (+), 1 as wanted", func(t testing.TB) { Equal(t, []int{1, 1}, []int{1}) })
}

func TestHarnessKeepsHistoryAcrossInputs(t *testing.T) {
	h := New(t, interlace.Model{Name: "latest", SQL: "SELECT id, name FROM raw.items", Materialize: materialize.Merge{Key: []string{"id"}}}, Options{})
	h.Given("raw.items", Query("SELECT 1::BIGINT AS id, 'a' AS name"))
	h.Run()
	h.Given("raw.items", Rows(item{2, "b"}))
	if result := h.Run(); result.Inserted != 1 {
		t.Errorf("got %+v", result)
	}
	h.Given("raw.items", Rows(item{3, "c"}, item{3, "d"}))
	if _, err := h.Try(interlace.PlanOptions{}); !errors.As(err, new(*materialize.DuplicateKeyError)) {
		t.Errorf("got %v", err)
	}
	Want(h, item{1, "a"}, item{2, "b"})
}

func TestGivenNeverReplacesTheModel(t *testing.T) {
	for _, names := range [][2]string{{"items", "items"}, {"items", "main.Items"}, {"shop.items", "shop.items"}} {
		model := interlace.Model{Name: names[0], SQL: "SELECT id * 10 AS id, name FROM " + names[0]}
		h := New(t, model, Options{})
		h.Given(names[1], Rows(item{1, "a"}))
		h.Run()
		Want(h, item{10, "a"})

		model.SQL += " WHERE false"
		h.Define(model)
		h.Run()
		Want[item](h)
	}
}

func TestWantNeedsEveryField(t *testing.T) {
	wantFailure(t, "Name", func(t testing.TB) {
		h := New(t, interlace.Model{Name: "m", SQL: "SELECT 1::BIGINT AS id"}, Options{})
		h.Run()
		Want(h, item{ID: 1})
	})
}
