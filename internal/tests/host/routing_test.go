package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
)

// shops has tenants named by the values of src.v, each with the sum of its ids. Some have a view too.
func (w *world) shops(n int) {
	orders := merged("orders", `FROM src`)
	orders.TenantKey = "v"
	w.set(orders)
	for i := range n {
		models := []model{table("total", `SELECT sum(id) AS n FROM orders`)}
		if i%10 == 3 {
			models = append(models, view("latest", `SELECT max(id) AS id FROM orders`, check.Unique("id")))
		}
		w.must(w.reg.Namespace(fmt.Sprint("s", i), interlace.Params{"tenant": i}).Set(models...))
	}
}

func (w *world) built(res *interlace.Result, want string) {
	w.Helper()
	var got []string
	for _, m := range res.Models {
		if m.Status == interlace.Built {
			got = append(got, m.Model)
		}
	}
	if strings.Join(got, " ") != want {
		w.Fatalf("want only %q built:\n%s", want, res)
	}
}

func (w *world) sellMany(from, to, shop int) {
	w.exec(`DELETE FROM src`, fmt.Sprintf(`INSERT INTO src SELECT i, %d FROM generate_series(%d, %d) AS t(i)`, shop, from, to))
}

// watched calls before ahead of each query outside a transaction, and counts those and the transactions.
type watched struct {
	engine.Home
	uses   atomic.Int64
	before func(sql string)
}

func (h *watched) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	if h.uses.Add(1); h.before != nil {
		h.before(sql)
	}
	return h.Home.Query(ctx, sql, args...)
}

func (h *watched) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	h.uses.Add(1)
	return h.Home.Exec(ctx, sql, args...)
}

func (h *watched) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	h.uses.Add(1)
	return h.Home.Begin(ctx, opts)
}

func (h *watched) TryLock(ctx context.Context, locks []engine.Lock) (func() error, error) {
	h.uses.Add(1)
	return h.Home.TryLock(ctx, locks)
}

// watch returns another process, with the same registry, whose home is watched.
func (w *world) watch() (*world, *watched) {
	home, err := openHome(w.Context(), w.home)
	w.must(err)
	h := &watched{Home: home}
	wh, err := interlace.Open(w.Context(), interlace.Config{Home: h, Logger: slog.New(slog.DiscardHandler)})
	w.must(err)
	w.Cleanup(func() { w.must(errors.Join(wh.Close(), home.Close())) })
	return &world{T: w.T, home: w.home, wh: wh, reg: w.reg}, h
}

func TestAnUntouchedTenantCostsNoStatement(t *testing.T) {
	cost := func(tenants int) int64 {
		w := onDuckDB(t)
		w.shops(tenants)
		w.build(refresh)
		other, home := w.watch()
		other.build(options{})
		w.source(`(2, 0)`)
		before := home.uses.Load()
		w.built(other.build(refresh), "orders s0.total")
		return home.uses.Load() - before
	}
	if few, many := cost(2), cost(6); many > few {
		t.Errorf("%d uses of the database with 2 tenants, and %d with 6", few, many)
	}
}

func TestAnIdleTenantNeitherKeepsTheLogNorFallsOffIt(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.shops(21) // enough that a log of these writes pays
		w.source(`(1, 1), (2, 2)`)
		w.build(refresh)
		for round := 1; round <= 4; round++ { // more rows than a log keeps for a reader
			w.sellMany(round*20_000, round*20_000+19_999, 0)
			w.built(w.build(refresh), "orders s0.total")
			w.rows(`SELECT count(*) FROM information_schema.tables WHERE table_name LIKE 'orders%changes%'`, "0")
		}
		w.source(`(2, 1)`)
		w.built(w.build(refresh), "orders s1.total s2.total")
		w.rows(`SELECT a.n, coalesce(b.n, 0) FROM s1.total a, s2.total b`, "3|0")
	})
}

func TestRoutingTrustsNoLogThatWasBegunAnew(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.shops(2)
		w.source(`(1, 1)`)
		w.build(refresh)
		onlyOrders := options{Refresh: true, Select: []string{"orders"}}
		w.source(`(2, 1)`)
		w.build(onlyOrders)

		other, home := w.watch()
		var raced atomic.Bool
		failed := make(chan error, 1)
		home.before = func(sql string) {
			if !strings.Contains(sql, "changes") || raced.Swap(true) {
				return
			}
			// Readers give the log up after a large write, and take a new one after a small.
			var err error
			for _, rows := range []string{"100, 60000", "3, 3", "4, 4"} {
				_, replaced := w.wh.DB().Exec(`DELETE FROM src; INSERT INTO src SELECT i, 0 FROM generate_series(` + rows + `) AS t(i)`)
				_, built := w.try(onlyOrders)
				err = errors.Join(err, replaced, built)
			}
			failed <- err
		}
		other.build(options{Refresh: true, Select: []string{"s1.total"}})
		if !raced.Load() {
			w.Fatal("the log was never read")
		}
		w.must(<-failed)
		w.rows(`SELECT n FROM s1.total`, "3")
	})
}

func TestIdleTenantsAlwaysCatchUp(t *testing.T) {
	onEachHome(t, func(w *world) {
		const shops = 4
		orders := model{Name: "orders", SQL: `FROM src`, TenantKey: "v", Materialize: byID, Checks: []check.Check{check.Range("id", 0, nil)}}
		w.set(orders)
		for i := range shops {
			models := []model{table("own", `SELECT id FROM orders`), table("total", `SELECT coalesce(sum(id), 0) AS n FROM own`)}
			if i%2 == 1 {
				models[0] = view("own", `SELECT id FROM orders`)
			}
			w.must(w.reg.Namespace(fmt.Sprint("s", i), interlace.Params{"tenant": i}).Set(models...))
		}
		w.build(refresh)
		other, _ := w.watch()
		random := rand.New(rand.NewPCG(3, 3))
		sell := func() { w.source(fmt.Sprintf("(%d, %d)", 1+random.IntN(8), random.IntN(shops))) }
		happenings := []func(){
			func() {},
			func() { other.build(refresh) },
			func() { other.build(options{Refresh: true, Select: []string{"orders"}}); sell() },
			func() { w.build(options{Refresh: true, Env: "dev"}); sell() },
			func() {
				w.source(`(-1, 0)`)
				if m, _ := w.fails(refresh, nil, "range").Model("s2.total"); m.Status != interlace.Blocked {
					w.Fatalf("below a failure: %+v", m)
				}
				sell()
			},
			func() {
				w.build(options{FullRefresh: true, Select: []string{"orders"}, DiscardHistory: []string{"orders"}})
				w.build(refresh)
				w.rollback(interlace.RollbackOptions{})
			},
		}
		for step := range 2 * len(happenings) {
			w.build(refresh) // after which every tenant is known to be idle
			sell()
			happenings[step%len(happenings)]()
			w.build(refresh)
			for i := range shops {
				want, err := w.query(fmt.Sprint(`SELECT coalesce(sum(id), 0) FROM orders WHERE v = `, i))
				w.must(err)
				w.rows(fmt.Sprintf(`SELECT n FROM s%d.total`, i), want)
			}
		}
	})
}
