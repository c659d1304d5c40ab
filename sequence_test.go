package interlace_test

import (
	"context"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

func delivery(name, text string, strategy materialize.Materializer) model {
	return model{Name: name, SQL: text, Materialize: materialize.External{Table: engine.Name{Schema: "sent", Table: name}, Strategy: strategy}}
}

func TestReaderOfADeliveryFollowsIt(t *testing.T) {
	f := newFixture(t, delivery("d", `SELECT 1 AS n`, nil), sql("reader", `SELECT n FROM d`))
	f.apply(options{})
	f.set(delivery("d", `SELECT 2 AS n`, nil))
	f.apply(options{Env: "dev"}) // it reads what prod delivered before
	f.apply(options{}, "reader built")
	f.rows(`FROM reader`, "2")
}

func TestRollbackRepeatsNoDelivery(t *testing.T) {
	narrow, wide := sql("up", `SELECT 1 AS a`), sql("up", `SELECT 1 AS a, 2 AS b`)
	f := newFixture(t, narrow, delivery("d", `SELECT a FROM up`, materialize.Append{}))
	f.apply(options{})
	f.set(wide)
	f.apply(options{}, "d reused")
	_, err := f.wh.Rollback(t.Context(), interlace.RollbackOptions{})
	f.must(err)
	f.set(narrow)
	f.changes(options{})
	f.set(wide)
	f.apply(options{}, "d reused")
	f.rows(`FROM sent.d`, "1")
}

func TestProofsAfterAFileChangedItsColumns(t *testing.T) {
	const all = `SELECT * FROM 's.csv'`
	for name, c := range map[string]struct {
		up   model
		from string
	}{"table": {sql("up", all), "up"}, "ephemeral": {ephemeral("up", all), "up"}, "file": {sql("up", all), "'s.csv'"}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.up, ephemeral("e", `SELECT * FROM `+c.from), sql("down", `SELECT * FROM e`))
			f.file("s.csv", "a", "1")
			f.apply(options{})
			f.file("s.csv", "a,b", "1,2")
			f.apply(refresh)
			f.rows(`FROM down`, "1|2")
			f.set(ephemeral("e", `SELECT a FROM `+c.from))
			f.apply(options{})
			f.rows(`FROM down`, "1")
		})
	}
	t.Run("reader left behind", func(t *testing.T) {
		f := newFixture(t, sql("up", all), view("v", `SELECT * FROM up`), sql("down", `SELECT * FROM v`))
		f.file("s.csv", "a,b", "1,2")
		f.apply(options{})
		f.file("s.csv", "a", "1")
		f.apply(options{Refresh: true, Select: []string{"up"}})
		f.set(view("v", `SELECT a FROM up`))
		f.apply(refresh)
		f.rows(`FROM down`, "1")
	})
}

func TestOnlyATableCanReadItsOwnView(t *testing.T) {
	f := newFixture(t, sql("m", `SELECT 1 AS n`))
	f.apply(options{})
	for _, strategy := range []materialize.Materializer{materialize.View{}, materialize.Ephemeral{}} {
		f.set(model{Name: "m", SQL: `SELECT n + 1 AS n FROM m`, Materialize: strategy})
		f.fails(options{}, interlace.ErrInvalid, "reads itself")
	}

	// In a namespace the same text names a table of the host's.
	f.set(sql("m", `SELECT 1 AS n`))
	f.exec(`CREATE TABLE orders AS SELECT 7 AS n`)
	acme := f.reg.Namespace("acme", nil)
	f.must(acme.Set(sql("orders", `FROM orders`), sql("total", `FROM orders`)))
	f.apply(options{})
	f.must(acme.Replace(ephemeral("orders", `FROM orders`)))
	f.apply(options{})
	f.rows(`FROM acme.total`, "7")
}

func TestChecksThatReadOtherModels(t *testing.T) {
	parent := sql("parent", `FROM 's.csv'`)
	child := model{Name: "child", SQL: `SELECT 1 AS id`, Checks: []check.Check{check.References("id", "parent", "id")}}
	f := newFixture(t, parent, child)
	f.file("s.csv", "id", "1")
	f.apply(options{})

	f.file("s.csv", "id", "2")
	f.fails(refresh, nil, "relationships")
	f.fails(refresh, nil, "relationships")

	f.must(f.reg.Remove("parent"))
	f.fails(options{}, interlace.ErrInvalid, "removed")
}

func TestRejectedRowsReachNoReader(t *testing.T) {
	up := model{Name: "up", SQL: `FROM 's.csv'`, Checks: []check.Check{check.References("id", "down", "id")}}
	f := newFixture(t, up, sql("down", `FROM up WHERE id > 0`))
	f.file("s.csv", "id", "1")
	f.apply(options{})
	f.file("s.csv", "id", "2", "-1")
	f.fails(refresh, nil, "relationships")
	f.rows(`FROM up, down`, "1|1")
}

func TestSandboxGivesNoConsentForProdsHistory(t *testing.T) {
	m := model{Name: "m", SQL: `SELECT 1 AS id`, Materialize: materialize.Merge{Key: []string{"id"}}}
	f := newFixture(t, m)
	f.apply(options{})
	f.must(f.reg.Remove("m"))
	f.apply(options{})
	f.set(m)
	f.apply(options{Env: "dev"}, "m reused")
	f.must(f.wh.DropEnvironment(t.Context(), "dev"))
	if res := f.gc(interlace.GCOptions{}); len(res.Dropped) > 0 {
		t.Errorf("dropped %v", res.Dropped)
	}
}

func TestReaderOfAHeldViewCatchesUp(t *testing.T) {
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
