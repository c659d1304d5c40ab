package interlace

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/execute"
	"github.com/interlace-go/interlace/internal/maintain"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
)

// ExecutorOptions configures an [Executor].
type ExecutorOptions struct {
	// Workers caps the models that one apply builds at once. Zero means GOMAXPROCS.
	Workers int
	// OnEvent, if set, reports progress. Calls never overlap, and builds wait for them.
	OnEvent func(Event)
	// OnUnit, if set, hears of each unit once it has committed or failed, while slower ones go on. Calls never overlap.
	OnUnit func(UnitResult)
	// Providers are the services that hooks and materializers can ask for by name.
	Providers map[string]Provider
	// MaintainFrom is how many rows a model must read before a refresh
	// follows its inputs' changes, in place of running its query in full. Zero means 100,000, below
	// which the full query is as quick. With a negative number, every query runs in full.
	MaintainFrom int64
}

// Executor applies plans.
type Executor struct {
	wh   *Warehouse
	opts execute.Options
}

// NewExecutor returns an Executor.
func NewExecutor(wh *Warehouse, opts ExecutorOptions) *Executor {
	e := &Executor{wh: wh, opts: execute.Options{Workers: opts.Workers, Log: wh.log, Providers: maps.Clone(opts.Providers)}}
	e.opts.MaintainFrom = cmp.Or(opts.MaintainFrom, maintain.DefaultFrom)
	if opts.Workers <= 0 {
		e.opts.Workers = runtime.GOMAXPROCS(0)
	}
	e.opts.OnEvent = oneAtATime(wh.log, "OnEvent", opts.OnEvent)
	e.opts.OnUnit = oneAtATime(wh.log, "OnUnit", opts.OnUnit)
	return e
}

// oneAtATime guards a host's callback, unless it is nil.
func oneAtATime[T any](log *slog.Logger, name string, callback func(T)) func(T) {
	if callback == nil {
		return nil
	}
	var mu sync.Mutex
	return func(value T) {
		mu.Lock()
		defer mu.Unlock()
		// This may be a worker's goroutine, where the host could not recover.
		if err := model.Safely(func() error { callback(value); return nil }); err != nil {
			log.Error(name+" failed", "error", err)
		}
	}
}

// Apply builds, checks and publishes a plan's models. Each unit, which is a
// namespace or a connected group of root models, becomes visible in one commit.
// A failure publishes nothing of its unit, and stops only the units that read it.
//
// Once it has started on the models it returns a Result, even with an error. If
// another apply has changed a unit since the plan was made, the error is
// [ErrStalePlan], and nothing of that unit has been done.
func (e *Executor) Apply(ctx context.Context, p *Plan) (*Result, error) {
	if p == nil || p.plan == nil || p.wh != e.wh {
		return nil, errNotPlanned
	}
	done, err := e.apply(ctx, p.plan)
	if done == nil {
		return nil, err
	}
	return &Result{RunID: done.RunID, Env: p.Env, Generation: done.Generation, Models: append(done.Models, done.Stale...)}, errors.Join(err, done.StaleErr)
}

func (e *Executor) apply(ctx context.Context, p *plan.Plan) (*execute.Result, error) {
	if e.wh.readOnly && !p.ChecksOnly {
		return nil, errReadOnly
	}
	opts := e.opts
	opts.Now = e.wh.Now()
	if e.wh.observer != nil {
		return observe(ctx, e.wh.observer, p, opts)
	}
	return execute.Apply(ctx, p, opts)
}

// Build plans and applies, and plans again for the units on which another apply
// gets in between. It is for a caller that has no need to see the plan, so a
// tenant's broken model fails only that tenant. If planning fails, the Result is nil.
func (e *Executor) Build(ctx context.Context, reg *Registry, opts PlanOptions) (*Result, error) {
	return e.build(ctx, reg, plan.Options{PlanOptions: opts, Unattended: true})
}

func (e *Executor) build(ctx context.Context, reg *Registry, opts plan.Options) (res *Result, failures error) {
	opts.Done = map[string]bool{}
	// Each stale plan means that another apply has got through, so this ends.
	for {
		p, err := plan.Make(ctx, e.wh.core, reg.snapshot, opts)
		if err != nil {
			return res, errors.Join(failures, err)
		}
		done, err := e.apply(ctx, p)
		if done == nil && errors.Is(err, ErrStalePlan) {
			continue
		}
		if failures = errors.Join(failures, err); done == nil {
			return res, failures
		}
		res = cmp.Or(res, &Result{RunID: done.RunID, Env: p.Env, Models: []ModelResult{}})
		res.Generation = max(res.Generation, done.Generation)
		if len(res.Models) > 0 { // a definition may have changed again meanwhile
			res.Models = slices.DeleteFunc(res.Models, func(m ModelResult) bool {
				return slices.ContainsFunc(done.Models, func(again ModelResult) bool { return again.Model == m.Model })
			})
		}
		if len(res.Models) == 0 {
			res.Models = done.Models
		} else {
			res.Models = append(res.Models, done.Models...)
		}
		if done.StaleErr == nil {
			return res, failures
		}
		maps.Copy(opts.Done, done.Done)
	}
}

// UnitResult is what became of one unit in an apply.
type UnitResult = def.UnitResult

// Event is a step in an apply's progress.
type Event = def.Event

// EventKind says what an [Event] reports.
type EventKind = def.EventKind

// The kinds of event, in the order in which they come.
const (
	EventPlanned   = def.EventPlanned
	EventStarted   = def.EventStarted
	EventProgress  = def.EventProgress
	EventFinished  = def.EventFinished
	EventPublished = def.EventPublished
)
