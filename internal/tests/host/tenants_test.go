package host

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func TestAReferenceDoesNotFallThroughToTheRoot(t *testing.T) {
	w := onDuckDB(t)
	w.set(table("orders", `FROM (VALUES ('a'), ('b')) t(tenant)`))
	own, reader := table("orders", `FROM orders WHERE tenant = $tenant`), table("report", `FROM orders`)
	w.tenant("a", own, reader, passing("copied", "orders", nil))
	w.build(refresh)
	for _, left := range []model{reader, table("report", `FROM orders LIMIT 5`), passing("copied", "orders", nil)} {
		w.tenant("a", left)
		w.fails(refresh, interlace.ErrInvalid, "would now mean the root's")
		w.rows(`FROM a.report`, "a")
	}
	w.tenant("a", table("report", `FROM main.orders`))
	w.build(refresh)
	w.rows(`FROM a.report`, "a b")
}

func TestRegistrationCopiesWhatALoopReuses(t *testing.T) {
	w := onDuckDB(t)
	ids, key := make([]int, 1), []string{"id"}
	for i, name := range []string{"a", "b"} {
		ids[0] = i
		m := model{Name: "m", SQL: `SELECT unnest($ids) AS id, unnest($own) AS own`, Params: interlace.Params{"own": ids}, Materialize: &materialize.Merge{Key: key}}
		w.must(w.reg.Namespace(name, interlace.Params{"ids": ids}).Set(m))
	}
	key[0] = "gone"
	w.isError(w.reg.Namespace("a", interlace.Params{"ids": []int{7}}).Set(model{Name: "bad"}), interlace.ErrInvalid, "")
	w.build(refresh)
	w.rows(`FROM a.m, b.m`, "0|0|1|1")
}

func TestARollbackNeitherRevivesNorDropsATenant(t *testing.T) {
	onEachHome(t, func(w *world) {
		deploy := func(n int, tenants ...string) {
			w.set(table("base", fmt.Sprintf(`SELECT %d AS n`, n)))
			for _, name := range tenants {
				w.tenant(name, table("m", `FROM base`))
			}
			w.build(refresh)
		}
		deploy(1, "gone", "stays")
		deploy(2)
		w.reg.RemoveNamespace("gone")
		w.must(w.wh.DropNamespace(w.Context(), "gone"))
		deploy(2, "new")
		w.rollback(interlace.RollbackOptions{})
		w.models("base new.m stays.m")
		w.rows(`SELECT b.n, s.n FROM base b, stays.m s`, "1|1")
		w.must(w.wh.DropEnvironment(w.Context(), "prod"))
		w.rollback(interlace.RollbackOptions{})
		w.models("base new.m stays.m")
	})
}

func TestANewTenantOfAnOldNameStartsEmpty(t *testing.T) {
	w := onDuckDB(t)
	w.tenant("a", merged("m", `FROM src`), merged("removed", `FROM src`))
	w.build(refresh)
	w.tenant("a", merged("m", `FROM src`))
	w.build(refresh)
	w.must(w.wh.DropNamespace(w.Context(), "a"))
	w.source(`(2, 20)`)
	w.tenant("a", merged("m", `FROM src`), merged("removed", `FROM src`))
	w.build(refresh)
	w.rows(`SELECT m.id, r.id FROM a.m m, a.removed r`, "2|2")
	if _, err := w.wh.Rollback(w.Context(), interlace.RollbackOptions{To: 1}); err != nil {
		t.Fatal(err)
	}
	w.rows(`SELECT id FROM a.m`, "2")
}

func TestReplicasDoNotUndoEachOther(t *testing.T) {
	onEachHome(t, func(old *world) {
		deploy := func(w *world, n int) {
			w.set(table("price", fmt.Sprintf(`SELECT %d AS n`, n)))
			w.tenant("reader", table("m", `FROM price`))
			w.tenant("apart", table("m", `FROM src`))
		}
		deploy(old, 10)
		old.tenant("dropped", table("m", `SELECT 1`))
		old.build(refresh)
		next := old.replica(interlace.Config{})
		deploy(next, 20)
		next.set(table("added", `SELECT 1`))
		next.build(refresh)
		next.must(next.wh.DropNamespace(next.Context(), "dropped"))

		old.source(`(1, 11)`)
		for range 2 {
			_, err := old.try(refresh)
			if superseded, ok := errors.AsType[*interlace.SupersededError](err); !ok || superseded.Env != "prod" {
				old.Fatalf("got %v", err)
			}
			old.models("added apart.m price reader.m")
			old.rows(`SELECT r.n, a.v FROM reader.m r, apart.m a`, "20|11")
			next.build(refresh)
		}

		old.build(options{TakeOver: true})
		old.build(refresh)
		next.fails(refresh, interlace.ErrSuperseded, "root")
		old.rows(`SELECT n FROM reader.m`, "10")
		deploy(next, 30)
		next.build(refresh)
		old.rows(`SELECT n FROM reader.m`, "30")
	})
}

func TestARevisionOutlastsARestart(t *testing.T) {
	w := onDuckDB(t)
	start := func(revision int64, tenants ...string) *world {
		replica := w.replica(interlace.Config{Revision: revision})
		replica.set(table("price", fmt.Sprintf(`SELECT %d AS n`, revision)))
		for _, name := range tenants {
			replica.tenant(name, table("m", `SELECT 1`))
		}
		return replica
	}
	start(1, "dropped").build(refresh)
	second := start(2)
	second.build(refresh)
	w.must(second.wh.DropNamespace(w.Context(), "dropped"))
	start(1, "dropped").fails(refresh, interlace.ErrSuperseded, "dropped")
	w.models("price")
	w.rows(`FROM price`, "2")
	start(1).build(options{TakeOver: true})
	start(1).build(refresh)
	second.fails(refresh, interlace.ErrSuperseded, "root")
	w.rows(`FROM price`, "1")
}

func TestAReplicaThatCaughtUpIsSupersededAgain(t *testing.T) {
	a := onDuckDB(t)
	b := a.replica(interlace.Config{})
	deploy := func(w *world, n int) {
		w.tenant("t", table("price", fmt.Sprintf(`SELECT %d AS n`, n)))
		w.build(refresh)
	}
	deploy(a, 1)
	deploy(b, 1)
	deploy(a, 2)
	deploy(b, 2)
	b.build(refresh)
	deploy(a, 3)
	b.fails(refresh, interlace.ErrSuperseded, "")
	a.rows(`FROM t.price`, "3")
	a.build(refresh)
	a.rows(`FROM t.price`, "3")
}

func TestAnOldReplicaBuildsNoTenantWithoutTheKey(t *testing.T) {
	old := onDuckDB(t)
	old.source(`(1, 10), (2, 20)`)
	old.set(table("orders", `FROM src`))
	old.build(refresh)
	next := old.replica(interlace.Config{})
	next.set(model{Name: "orders", SQL: `FROM src`, TenantKey: "id"})
	next.build(refresh)
	old.must(old.reg.Namespace("a", interlace.Params{"tenant": 1}).Set(table("m", `SELECT v FROM orders`)))
	old.fails(refresh, interlace.ErrSuperseded, "namespace a")
	old.models("orders")
}

func TestANewTenantAdoptsNothingOfTheOldOne(t *testing.T) {
	w := onDuckDB(t)
	app := model{Name: "app", SQL: `FROM up`, Materialize: materialize.Append{}}
	secret := int32(1)
	fetch := model{Name: "f", Version: "1", Probe: `SELECT 1`, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		return relation.FromSlice([]row{{ID: secret}})
	}}
	w.set(table("up", `FROM src`))
	w.tenant("a", merged("m", `FROM up`), app, fetch, table("t", `FROM m`))
	w.build(refresh)
	w.source(`(2, 20)`)
	w.build(refresh)
	w.build(options{Env: "dev"})
	w.must(w.wh.DropNamespace(w.Context(), "a"))
	secret = 2
	w.build(options{})
	for _, n := range []string{"m", "app", "f", "t"} {
		w.rows(`SELECT id FROM a.`+n, "2")
	}
}
