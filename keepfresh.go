package interlace

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
)

// KeepFreshOptions configures [Warehouse.KeepFresh]. The zero value refreshes prod every minute.
type KeepFreshOptions struct {
	// Env defaults to prod.
	Env string
	// Interval is the longest wait between two refreshes. Zero means a minute.
	Interval time.Duration
	// Wake starts a refresh each time that it receives. Calls that come during one share the next.
	Wake <-chan struct{}
	// Backoff is how long a model that has failed is left out. It doubles with each
	// further failure, up to 60 times as long. Zero means 10 seconds.
	Backoff time.Duration
	// Grace is that of the garbage collection, which is made every hour. Zero means 7 days.
	Grace time.Duration
	// Executor configures each apply.
	Executor ExecutorOptions
	// OnStatus, if set, gets every unit's status after each refresh, and at each
	// Interval however long a refresh takes. Calls never overlap.
	OnStatus func([]UnitStatus)
}

// UnitStatus says how far behind a unit is: a namespace, or a connected group of root models.
type UnitStatus struct {
	Namespace string `json:"namespace,omitempty"`
	// Models has their full names, sorted.
	Models []string `json:"models"`
	// FreshAt is when the last refresh began that brought all of them up to date:
	// they have every change from before then. It is zero until there has been one.
	FreshAt time.Time `json:"freshAt,omitzero"`
	// Behind is the time since FreshAt or, until then, since the unit was first seen.
	Behind time.Duration `json:"behind"`
	// Err is why some of them are not being refreshed, and RetryAt when they next will be.
	Err     error     `json:"-"`
	RetryAt time.Time `json:"retryAt,omitzero"`
}

const (
	// patience is how long a refresh may last before the next starts without its unfinished units.
	patience = time.Second
	// maxRefreshes bounds those that are under way at once.
	maxRefreshes = 8
	collectEvery = time.Hour
)

// KeepFresh refreshes a registry until ctx ends: at once, at each interval, and
// whenever it is woken, a source has changes or the registry changes. It also
// collects garbage.
//
// A model that fails is logged and left out for a while, with those that it holds
// back; everything else goes on. Nor does a slow unit hold up the others. It
// returns nil once its work has stopped, or at once an error for a wrong option.
func (w *Warehouse) KeepFresh(ctx context.Context, reg *Registry, opts KeepFreshOptions) error {
	k, err := w.newKeeper(reg, opts)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	k.loop(ctx, &running)
	return nil
}

// keeper is one call of KeepFresh. Only its loop touches the fields below ledger.
type keeper struct {
	wh       *Warehouse
	reg      *Registry
	opts     KeepFreshOptions
	executor *Executor
	ledger   *ledger

	// due is true if something calls for a refresh that has not started.
	due bool
	// edits is the registry's count at the last refresh.
	edits uint64
	// latest is the newest refresh, until it ends. underWay counts all that have not.
	latest   *refresh
	underWay int
}

// refresh is one plan and its apply.
type refresh struct {
	// began is by the process's clock.
	began time.Time
	// planned is closed once it has told the ledger its units.
	planned chan struct{}
}

func (w *Warehouse) newKeeper(reg *Registry, opts KeepFreshOptions) (*keeper, error) {
	if opts.Interval < 0 || opts.Backoff < 0 || opts.Grace < 0 {
		return nil, model.Invalid("Interval, Backoff and Grace cannot be negative")
	}
	if w.readOnly {
		return nil, errReadOnly
	}
	var err error
	if opts.Env, err = model.Env(opts.Env); err != nil {
		return nil, err
	}
	opts.Interval = cmp.Or(opts.Interval, time.Minute)
	opts.Grace = cmp.Or(opts.Grace, 7*24*time.Hour)
	opts.OnStatus = oneAtATime(w.log, "OnStatus", opts.OnStatus)
	return &keeper{wh: w, reg: reg, opts: opts, executor: NewExecutor(w, opts.Executor), ledger: newLedger(cmp.Or(opts.Backoff, 10*time.Second)), due: true}, nil
}

func (k *keeper) loop(ctx context.Context, running *sync.WaitGroup) {
	interval, look := time.NewTicker(k.opts.Interval), time.NewTicker(patience/10)
	defer interval.Stop()
	defer look.Stop()
	ended, wake := make(chan *refresh, maxRefreshes), k.opts.Wake
	collect := sync.OnceFunc(func() { running.Go(func() { k.collect(ctx) }) })
	sources := k.newWatchers()
	for ctx.Err() == nil {
		sources.update(ctx, running)
		if r := k.next(); r != nil {
			running.Go(func() {
				k.refresh(ctx, r)
				ended <- r
			})
		}
		select {
		case <-ctx.Done():
		case <-look.C:
		case <-sources.changed:
			k.due = true
		case _, open := <-wake:
			if k.due = true; !open {
				wake = nil
			}
		case <-interval.C:
			if k.due = true; k.underWay > 0 {
				k.report(ctx)
			}
		case r := <-ended:
			k.underWay--
			if r == k.latest {
				k.latest = nil
			}
			k.report(ctx)
			collect()
		}
	}
}

// next returns a refresh to start, or nil.
func (k *keeper) next() *refresh {
	if edits := k.reg.edits().Load(); edits != k.edits { // the edit may mend what has failed
		k.edits = edits
		k.due = true
		k.ledger.retryAll()
	}
	if !k.due && !k.ledger.hasWork(k.wh.Now()) || k.underWay == maxRefreshes || k.latest != nil && !k.latest.isSlow() {
		return nil
	}
	k.due = false
	k.latest = &refresh{began: time.Now(), planned: make(chan struct{})}
	k.underWay++
	return k.latest
}

func (r *refresh) isSlow() bool {
	select {
	case <-r.planned:
		return time.Since(r.began) >= patience
	default:
		return false
	}
}

func (k *keeper) refresh(ctx context.Context, r *refresh) {
	began := k.wh.Now()
	opts := plan.Options{PlanOptions: PlanOptions{Env: k.opts.Env, Refresh: true, KeepGoing: true}, Done: k.ledger.leaveOut(began)}
	p, err := plan.Make(ctx, k.wh.core, k.reg.snapshot, opts)
	if err != nil {
		if k.ledger.planFailed(err); ctx.Err() == nil {
			k.wh.log.ErrorContext(ctx, "could not plan a refresh", "env", k.opts.Env, "error", err)
		}
		return
	}
	k.ledger.begin(r, p, began)
	close(r.planned)
	e := *k.executor
	e.opts.OnUnit = func(unit UnitResult) {
		if k.ledger.finish(unit, began, k.wh.Now()); k.executor.opts.OnUnit != nil {
			k.executor.opts.OnUnit(unit)
		}
	}
	done, err := e.apply(ctx, p) // which logs its failures
	var results []ModelResult
	if done != nil {
		results = done.Models
	}
	k.ledger.end(r, results, err, k.wh.Now())
}

func (k *keeper) report(ctx context.Context) {
	if k.opts.OnStatus != nil && ctx.Err() == nil {
		k.opts.OnStatus(k.ledger.statuses(k.wh.Now()))
	}
}

func (k *keeper) collect(ctx context.Context) {
	hourly := time.NewTicker(collectEvery)
	defer hourly.Stop()
	for ctx.Err() == nil {
		if _, err := k.wh.GC(ctx, GCOptions{Grace: k.opts.Grace}); err != nil && ctx.Err() == nil {
			k.wh.log.ErrorContext(ctx, "could not collect garbage", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-hourly.C:
		}
	}
}
