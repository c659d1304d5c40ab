package interlace_test

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func TestHalfBuiltTableIsResumedOnlyOnTheSameInputs(t *testing.T) {
	batches := 0
	f := newFixture(t, sql("src", `FROM 's.csv'`), model{
		Name: "m", SQL: `FROM src`,
		Materialize: materialize.Cursor{Column: "id", Grain: materialize.GrainInteger, Inputs: map[string]string{"src": "id"}, Batch: materialize.Span{Count: 1}},
		Checks: []check.Check{check.Range("v", 0, nil).On(check.Delta), check.Func("counts", "1", func(context.Context, *relation.Relation) (check.Finding, error) {
			batches++
			return check.Finding{}, nil
		}).On(check.Delta)},
	})
	f.file("s.csv", "id,v", "1,1", "2,1", "3,1", "4,-1")
	f.fails(options{}, nil, "range_v")
	batches = 0
	f.fails(options{}, nil, "range_v")
	if batches != 2 {
		t.Errorf("%d batches ran; want the newest that is stored, and the one that failed", batches)
	}
	f.file("s.csv", "id,v", "1,9", "3,1")
	f.apply(options{})
	f.rows(`FROM m`, "1|9", "3|1")
}

func TestProdAdoptsNothingThatKnewItWasInASandbox(t *testing.T) {
	f := newFixture(t,
		model{Name: "plain", Version: "1", Pure: true, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
			return relation.FromSlice([]struct{ Env string }{{"any"}})
		}},
		model{Name: "asks", Version: "1", Pure: true, Func: func(_ context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			return relation.FromSlice([]struct{ Env string }{{in.Env()}})
		}},
		model{Name: "hooked", SQL: `SELECT '' AS env`, Hooks: []interlace.Hook{{Name: "stamp", Version: "1", Func: func(ctx context.Context, hc *interlace.HookContext) error {
			_, err := hc.Tx.Exec(ctx, "UPDATE "+hc.Tx.Dialect().Table(hc.Target)+" SET env = ?", hc.Env)
			return err
		}}}})
	f.apply(options{Env: "dev"})
	f.apply(options{}, "plain reused", "asks built", "hooked built")
	f.rows(`FROM asks UNION ALL FROM hooked`, "prod", "prod")
	f.apply(options{Env: "qa"}, "asks reused", "hooked reused")
}

func TestReaderOfASkippedViewCatchesUp(t *testing.T) {
	f := newFixture(t, view("v", `SELECT 1 AS n`), sql("reader", `FROM v`))
	f.apply(options{})
	hold := interlace.Skip("not yet")
	v := view("v", `SELECT 2 AS n`)
	v.Hooks = []interlace.Hook{{Phase: interlace.BeforeWrite, Func: func(context.Context, *interlace.HookContext) error { return hold }}}
	f.set(v)
	f.apply(options{}, "v skipped")
	f.rows(`FROM reader`, "1")
	hold = nil
	f.apply(options{})
	f.rows(`FROM reader`, "2")
}
