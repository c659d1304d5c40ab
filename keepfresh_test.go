package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

// kept is a warehouse under KeepFresh, whose clock the test moves. Its table till starts with one row.
type kept struct {
	*testing.T
	wh       *interlace.Warehouse
	reg      *interlace.Registry
	minutes  atomic.Int64
	wake     chan struct{}
	statuses atomic.Pointer[[]interlace.UnitStatus]
}

func newKept(t *testing.T) *kept {
	t.Parallel()
	k := &kept{T: t, reg: interlace.NewRegistry(), wake: make(chan struct{})}
	var err error
	k.wh, err = interlace.Open(t.Context(), interlace.Config{Logger: slog.New(slog.DiscardHandler), Now: func() time.Time {
		return time.Date(2026, 1, 1, 0, int(k.minutes.Load()), 0, 0, time.UTC)
	}})
	k.ok(err)
	t.Cleanup(func() { k.ok(k.wh.Close()) })
	k.exec(`CREATE TABLE till AS SELECT 1 AS n`)
	return k
}

func (k *kept) ok(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

func (k *kept) exec(sql string) {
	k.Helper()
	_, err := k.wh.DB().Exec(sql)
	k.ok(err)
}

func (k *kept) start() {
	stopped := make(chan error)
	go func() {
		stopped <- k.wh.KeepFresh(k.Context(), k.reg, interlace.KeepFreshOptions{
			Interval: time.Hour, Wake: k.wake, Backoff: 10 * time.Minute, Executor: interlace.ExecutorOptions{Workers: 2},
			OnStatus: func(list []interlace.UnitStatus) { k.statuses.Store(&list) },
		})
	}()
	k.Cleanup(func() { k.ok(<-stopped) })
}

func (k *kept) until(what string, done func() bool) {
	k.Helper()
	for limit := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			k.Fatalf("it never came about that %s: %+v", what, k.statuses.Load())
		}
	}
}

// rows is -1 while the view is not there.
func (k *kept) rows(view string) (n int) {
	if k.wh.DB().QueryRow(`SELECT count(*) FROM `+view).Scan(&n) != nil {
		return -1
	}
	return n
}

// sell adds a row a minute later, and waits until the model is reported fresh with it.
func (k *kept) sell(model string) {
	k.Helper()
	k.exec(`INSERT INTO till SELECT count(*) + 1 FROM till`)
	k.minutes.Add(1)
	k.wake <- struct{}{}
	k.until(model+" is fresh", func() bool { return k.status(model).FreshAt.Equal(k.wh.Now()) && k.rows(model) == k.rows("till") })
}

func (k *kept) status(model string) interlace.UnitStatus {
	if list := k.statuses.Load(); list != nil {
		if i := slices.IndexFunc(*list, func(s interlace.UnitStatus) bool { return slices.Contains(s.Models, model) }); i >= 0 {
			return (*list)[i]
		}
	}
	return interlace.UnitStatus{}
}

func tillWith(hook func(context.Context) error) interlace.Model {
	return interlace.Model{Name: "sales", SQL: `FROM till`, Hooks: []interlace.Hook{{Func: func(ctx context.Context, _ *interlace.HookContext) error { return hook(ctx) }}}}
}

func TestKeepFreshBacksOffOnAFailingModel(t *testing.T) {
	k := newKept(t)
	down := errors.New("down")
	var tries atomic.Int64
	k.ok(k.reg.Namespace("good", nil).Register(interlace.Model{Name: "sales", SQL: `FROM till`}))
	k.ok(k.reg.Namespace("bad", nil).Register(tillWith(func(context.Context) error { tries.Add(1); return down })))
	k.start()
	k.until("the failure is reported", func() bool { return errors.Is(k.status("bad.sales").Err, down) })
	k.sell("good.sales")
	k.sell("good.sales")
	if s := k.status("bad.sales"); tries.Load() != 1 || s.Behind != 2*time.Minute || !s.FreshAt.IsZero() {
		t.Fatalf("after %d tries: %+v", tries.Load(), s)
	}
	k.minutes.Store(10)
	k.until("the wait has doubled", func() bool { return k.status("bad.sales").RetryAt.Sub(k.wh.Now()) == 20*time.Minute })

	k.ok(k.reg.Namespace("bad", nil).Replace(interlace.Model{Name: "sales", SQL: `FROM till`}))
	k.until("the edit is built at once", func() bool { return k.rows("bad.sales") == 3 && k.status("bad.sales").Err == nil })
}

func TestKeepFreshBacksOffOnEachRootUnitByItself(t *testing.T) {
	k := newKept(t)
	k.exec(`CREATE TABLE shelf AS SELECT 1 AS n`)
	k.ok(k.reg.Register(interlace.Model{Name: "sales", SQL: `FROM till`}, interlace.Model{Name: "stock", SQL: `FROM shelf`}))
	_, err := k.wh.Build(t.Context(), k.reg)
	k.ok(err)
	retriesAt := func(model string, minute int) {
		t.Helper()
		k.until(fmt.Sprint(model, " waits for minute ", minute), func() bool { s := k.status(model); return s.Err != nil && s.RetryAt.Minute() == minute })
	}
	k.exec(`DROP TABLE shelf`)
	k.start()
	retriesAt("stock", 10)
	k.minutes.Store(10)
	retriesAt("stock", 30)

	k.exec(`ALTER TABLE till RENAME TO away`)
	k.wake <- struct{}{}
	retriesAt("sales", 20)
	k.exec(`ALTER TABLE away RENAME TO till`)
	k.minutes.Store(20)
	k.until("sales is fresh again", func() bool { return k.status("sales").FreshAt.Minute() == 20 })
	retriesAt("stock", 30)
}

func TestKeepFreshNeverPublishesAroundAFailedCheck(t *testing.T) {
	// The check first fails on new rows, or on those that are published already.
	for _, least := range []string{"2", "1"} {
		t.Run(least, func(t *testing.T) {
			k := newKept(t)
			k.ok(k.reg.Register(interlace.Model{Name: "sales", SQL: `FROM till`}))
			k.ok(k.reg.Namespace("other", nil).Register(interlace.Model{Name: "sales", SQL: `FROM till`}))
			_, err := k.wh.Build(t.Context(), k.reg)
			k.ok(err)
			k.ok(k.reg.Register(interlace.Model{Name: "total", SQL: `SELECT sum(n) AS n FROM sales`, Checks: []check.Check{check.SQL("few", `FROM sales WHERE n >= `+least)}}))
			k.start()
			k.until("it has been tried", func() bool { return k.status("total").Models != nil })
			for range 3 {
				k.sell("other.sales")
			}
			k.until("the check has failed", func() bool { return errors.As(k.status("sales").Err, new(*check.FailedError)) })
			if rows := k.rows("main.sales"); rows != 1 {
				t.Fatalf("%d rows are published", rows)
			}
		})
	}
}

func TestKeepFreshDoesNotWaitForASlowTenant(t *testing.T) {
	k := newKept(t)
	release := make(chan struct{})
	k.ok(k.reg.Namespace("quick", nil).Register(interlace.Model{Name: "sales", SQL: `FROM till`}))
	k.ok(k.reg.Namespace("slow", nil).Register(tillWith(func(ctx context.Context) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return nil
	})))
	k.start()
	k.sell("quick.sales")
	k.sell("quick.sales")
	if behind := k.status("slow.sales").Behind; behind < time.Minute {
		t.Errorf("the slow tenant is %s behind", behind)
	}
	close(release)
	k.until("it has caught up unasked", func() bool { return k.status("slow.sales").Behind == 0 && k.rows("slow.sales") == 3 })
}

func TestKeepFreshCollectsGarbage(t *testing.T) {
	k := newKept(t)
	for _, sql := range []string{`SELECT 1 AS n`, `SELECT 2 AS n`} {
		k.ok(k.reg.Set(interlace.Model{Name: "m", SQL: sql}))
		_, err := k.wh.Build(t.Context(), k.reg)
		k.ok(err)
	}
	const tables = `duckdb_tables() WHERE schema_name = 'interlace__main'`
	if k.rows(tables) != 2 || !errors.Is(k.wh.KeepFresh(t.Context(), k.reg, interlace.KeepFreshOptions{Grace: -1}), interlace.ErrInvalid) {
		t.Fatal("there is no garbage, or a negative grace was taken")
	}
	k.minutes.Store(8 * 24 * 60)
	k.start()
	k.until("the old table is gone", func() bool { return k.rows(tables) == 1 })
}
