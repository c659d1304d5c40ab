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

func only(names ...string) options { return options{Select: names} }

func TestChecksOfViewsAndEphemeralsGuardTheirReaders(t *testing.T) {
	for name, source := range map[string]model{
		"ephemeral": ephemeral("v", `FROM 's.csv'`), "view": view("v", `FROM 's.csv'`), "view of a table": view("v", `FROM raw`),
	} {
		t.Run(name, func(t *testing.T) {
			source.Checks = []check.Check{check.Range("id", nil, 5)}
			f := newFixture(t, sql("raw", `FROM 's.csv'`), source, ephemeral("inner_step", `FROM v`), sql("down", `FROM inner_step`))
			f.file("s.csv", "id", "1")
			f.apply(options{})
			f.file("s.csv", "id", "10")
			f.fails(options{Refresh: true, Select: []string{"raw", "v"}}, nil, "range_id")
			f.rows(`FROM raw, down`, "1|1")
			if name != "view of a table" { // nothing holds back a file
				f.fails(options{Refresh: true, Select: []string{"down"}}, nil, "its input v", "range_id")
			}
			f.set(sql("down", `SELECT id + 1 AS id FROM inner_step`))
			if name != "view of a table" {
				f.fails(options{}, nil, "its input v")
				f.rows(`FROM down`, "1")
			}
			f.file("s.csv", "id", "2")
			f.apply(options{Refresh: true, Select: []string{"raw", "down"}})
			f.rows(`FROM down`, "3")
		})
	}
}

func TestSandboxLeavesAloneWhatProdMayRollBackTo(t *testing.T) {
	first := model{Name: "a", SQL: `FROM 's.csv'`, Materialize: materialize.Merge{Key: []string{"id"}}}
	second := first
	second.SQL += ` WHERE id > 0`
	f := newFixture(t, first)
	f.file("s.csv", "id", "1")
	f.apply(options{Env: "dev"})
	f.apply(options{}, "a reused")
	f.set(second)
	f.apply(options{})
	f.set(first)
	f.file("s.csv", "id", "22")
	f.apply(options{Env: "dev", Refresh: true})
	f.rows(`FROM dev__main.a`, "1", "22")
	_, err := f.wh.Rollback(t.Context(), interlace.RollbackOptions{})
	f.must(err)
	f.rows(`FROM a`, "1")
}

func TestConfirmationSeesWhatEqualityMisses(t *testing.T) {
	const union = `::UNION(a INT, b INT)`
	for name, c := range map[string]struct{ column, rest, reader, want string }{
		"order":   {`i`, `, range(2) t(i) ORDER BY (i + k) % 2`, `SELECT x FROM up LIMIT 1`, "0"},
		"tag":     {`if(k = 1, union_value(a := 1)` + union + `, union_value(b := 1)` + union + `)`, ``, `SELECT union_tag(x)::TEXT FROM up`, "b"},
		"variant": {`if(k = 1, 1::VARIANT, '1'::VARIANT)`, ``, `SELECT variant_typeof(x) FROM up`, "VARCHAR"},
		"sign":    {`(1.5 - k)::DOUBLE * 0`, ``, `SELECT x::TEXT FROM up`, "-0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, sql("up", `SELECT `+c.column+` AS x FROM 's.csv'`+c.rest), sql("down", c.reader))
			f.file("s.csv", "k", "1")
			f.apply(options{})
			f.set(sql("up", `SELECT `+c.column+` AS x, 1 AS extra FROM 's.csv'`+c.rest))
			f.apply(options{}, "down reused")
			f.file("s.csv", "k", "2")
			f.set(sql("up", `SELECT `+c.column+` AS x, 2 AS extra FROM 's.csv'`+c.rest))
			f.apply(options{}, "down built")
			f.rows(`FROM down`, c.want)
		})
	}
}

func TestProofsKeepForReadersThatAreLeftBehind(t *testing.T) {
	f := newFixture(t, sql("up", `SELECT 1 AS a, 2 AS b, 3 AS c`), ephemeral("e", `FROM up`),
		sql("of_a", `SELECT a FROM e`), sql("of_b", `SELECT b FROM up`), sql("of_c", `SELECT c FROM up`), sql("of_all", `FROM up`))
	f.apply(options{})
	f.set(sql("up", `SELECT 1 AS a, 2 AS b, 3 AS c, 4 AS d`))
	f.apply(only("up"))
	f.changes(options{}, "e reuse additive", "of_a reuse clean", "of_b reuse clean", "of_c reuse clean", "of_all build additive")

	f.set(sql("up", `SELECT 1 AS a, 20 AS b`))
	f.apply(only("up"))
	f.reopen()
	f.set(sql("up", `SELECT 1 AS a, 20 AS b, 30 AS c`))
	f.changes(options{}, "up build additive", "e reuse breaking", "of_a reuse clean", "of_b build breaking", "of_c build breaking", "of_all build breaking")
	f.apply(options{}, "of_a reused")
	f.rows(`FROM of_a, of_b, of_c`, "1|20|30")

	f.set(sql("up", `SELECT 1 AS a, 20 AS b, 30 AS c WHERE false`))
	f.apply(only("up"))
	f.apply(options{}, "of_a built")
}

func TestRefreshRerunsChecksThatMayEndDifferently(t *testing.T) {
	t.Run("they read a file", func(t *testing.T) {
		f := newFixture(t, model{Name: "m", SQL: `SELECT 1 AS id`, Checks: []check.Check{check.SQL("listed", `FROM {{this}} EXCEPT FROM 's.csv'`)}})
		f.file("s.csv", "id", "1")
		f.apply(options{})
		f.file("s.csv", "id", "22")
		f.fails(refresh, nil, "listed")
	})
	t.Run("prod writes the table without them", func(t *testing.T) {
		plain := sql("m", `FROM 's.csv'`)
		checked := plain
		checked.Checks = []check.Check{check.Range("id", nil, 5)}
		f := newFixture(t, plain)
		f.file("s.csv", "id", "1")
		f.apply(options{})
		f.set(checked)
		f.apply(options{Env: "dev"}, "m reused")
		f.set(plain)
		f.file("s.csv", "id", "22")
		f.apply(refresh)
		f.set(checked)
		f.fails(options{Env: "dev", Refresh: true}, nil, "range_id")
	})
}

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

func TestAdoptionSkipsNoCheckOfTheDelta(t *testing.T) {
	m := model{Name: "m", SQL: `SELECT 1 AS id, -1 AS v`, Materialize: materialize.Merge{Key: []string{"id"}}}
	f := newFixture(t, m)
	f.apply(options{Env: "dev"})
	m.Checks = []check.Check{check.Range("v", 0, nil).On(check.Delta)}
	f.set(m)
	f.fails(options{}, nil, "range_v")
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

func TestRollbackOfASandboxLeavesProdsHistoryGuarded(t *testing.T) {
	f := newFixture(t, sql("other", `SELECT 1`), model{Name: "m", SQL: `SELECT 1 AS id`, Materialize: materialize.Append{}})
	f.apply(options{})
	f.apply(options{Env: "dev"})
	f.must(f.reg.Remove("m"))
	f.apply(options{Env: "dev"})
	f.apply(options{})
	_, err := f.wh.Rollback(t.Context(), interlace.RollbackOptions{Env: "dev"})
	f.must(err)
	f.must(f.wh.DropEnvironment(t.Context(), "dev"))
	if res := f.gc(interlace.GCOptions{}); len(res.Dropped) != 0 || len(res.Kept) != 1 {
		t.Errorf("got %+v; want m's table kept", res)
	}
}

func TestConsentFromAboveOutlastsAPartialApply(t *testing.T) {
	up := model{Name: "up", SQL: `SELECT 1 AS n`, Materialize: materialize.Append{}, History: interlace.HistoryDiscard}
	f := newFixture(t, up, sql("mid", `FROM up`), model{Name: "m", SQL: `FROM mid`, Materialize: materialize.Append{}, History: interlace.HistoryFollow})
	f.apply(options{})
	up.SQL = `SELECT 10 AS n`
	f.set(up)
	f.apply(only("mid"))
	f.apply(options{})
	f.rows(`FROM m`, "10")
}

func TestDeliveriesOfModelsThatAreNotPublished(t *testing.T) {
	t.Run("one that comes back delivers again", func(t *testing.T) {
		d := delivery("d", `SELECT 1 AS n`, nil)
		f := newFixture(t, sql("other", `SELECT 1`), d)
		f.apply(options{})
		f.must(f.reg.Remove("d"))
		f.apply(options{})
		f.exec(`UPDATE sent.d SET n = 2`)
		f.set(d)
		f.apply(options{})
		f.rows(`FROM sent.d`, "1")
	})
	t.Run("gc forgets none that a failed apply made", func(t *testing.T) {
		f := newFixture(t, delivery("d", `SELECT 1 AS n`, materialize.Append{}), sql("reader", `SELECT error('no') FROM d`))
		f.fails(options{}, nil, "reader")
		f.gc(interlace.GCOptions{})
		f.set(sql("reader", `FROM d`))
		f.apply(options{})
		f.rows(`FROM sent.d`, "1")
	})
}

func TestTwoModelsCannotReplaceOneDestination(t *testing.T) {
	for name, c := range map[string]struct {
		strategy materialize.Materializer
		refused  bool
	}{
		"file":   {materialize.File{Path: "out.csv", Format: materialize.CSV}, true},
		"table":  {delivery("t", "", nil).Materialize, true},
		"append": {delivery("t", "", materialize.Append{}).Materialize, false},
	} {
		t.Run(name, func(t *testing.T) {
			f, m := newFixture(t), model{Name: "export", SQL: `SELECT 1 AS n`, Materialize: c.strategy}
			f.must(f.reg.Namespace("acme", nil).Register(m))
			f.apply(options{})
			f.must(f.reg.Namespace("globex", nil).Register(m))
			if c.refused {
				f.fails(options{}, interlace.ErrNameTaken, "globex.export", "acme.export")
			} else {
				f.apply(options{}, "globex.export built")
			}
		})
	}
}

func TestReaderWaitsForChecksAboveAnUntouchedEphemeral(t *testing.T) {
	source := ephemeral("v", `SELECT 1 AS id`)
	source.Checks = []check.Check{check.References("id", "known", "id")}
	f := newFixture(t, sql("known", `SELECT 1 AS id`), source, ephemeral("inner_step", `FROM v`), sql("down", `FROM inner_step`))
	f.apply(options{})
	f.set(sql("known", `SELECT 2 AS id`), sql("down", `SELECT id + 1 AS id FROM inner_step`))
	f.statuses(f.fails(options{KeepGoing: true}, nil, "model v"), "down blocked")
}
