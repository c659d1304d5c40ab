package interlace

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/execute"
	"github.com/interlace-go/interlace/internal/model"
)

// ExecutorOptions configures an [Executor].
type ExecutorOptions struct {
	// Workers caps the models that one apply builds at once. Zero means GOMAXPROCS.
	Workers int
	// OnEvent, if set, reports progress. Calls never overlap, and builds wait for them.
	OnEvent func(Event)
	// Providers are the services that hooks and materializers can ask for by name.
	Providers map[string]Provider
}

// Executor applies plans.
type Executor struct {
	wh   *Warehouse
	opts execute.Options
}

// NewExecutor returns an Executor.
func NewExecutor(wh *Warehouse, opts ExecutorOptions) *Executor {
	e := &Executor{wh: wh, opts: execute.Options{Workers: opts.Workers, Log: wh.log, Providers: maps.Clone(opts.Providers)}}
	if opts.Workers <= 0 {
		e.opts.Workers = runtime.GOMAXPROCS(0)
	}
	if opts.OnEvent != nil {
		var mu sync.Mutex
		e.opts.OnEvent = func(event Event) {
			mu.Lock()
			defer mu.Unlock()
			// This may be a worker's goroutine, where the host could not recover.
			if err := model.Safely(func() error { opts.OnEvent(event); return nil }); err != nil {
				wh.log.Error("OnEvent failed", "error", err)
			}
		}
	}
	return e
}

// Apply builds and checks a plan's models, and then moves their views in one
// transaction. If a model fails, no view moves; data that a refresh had already
// committed to other models stays.
//
// Once it has started on the models it returns a Result, even with an error. It
// returns [ErrStalePlan], having done nothing, if another apply has overtaken the plan.
func (e *Executor) Apply(ctx context.Context, p *Plan) (*Result, error) {
	if p == nil || p.plan == nil || p.wh != e.wh {
		return nil, errNotPlanned
	}
	if e.wh.readOnly && !p.plan.ChecksOnly {
		return nil, errReadOnly
	}
	opts := e.opts
	opts.Now = e.wh.Now()
	done, err := execute.Apply(ctx, p.plan, opts)
	if done == nil {
		return nil, err
	}
	return &Result{RunID: done.RunID, Env: p.plan.Env, Generation: done.Generation, Models: done.Models}, err
}

// Build plans and applies, and plans again if another apply gets in between. It
// is for a caller that has no need to see the plan. If planning fails, the Result is nil.
func (e *Executor) Build(ctx context.Context, reg *Registry, opts PlanOptions) (*Result, error) {
	return e.planAndApply(ctx, func() (*Plan, error) { return NewPlanner(e.wh, reg).Plan(ctx, opts) })
}

func (e *Executor) planAndApply(ctx context.Context, makePlan func() (*Plan, error)) (*Result, error) {
	for {
		p, err := makePlan()
		if err != nil {
			return nil, err
		}
		// Each stale plan means that another apply has got through, so this ends.
		if res, err := e.Apply(ctx, p); res != nil || !errors.Is(err, ErrStalePlan) {
			return res, err
		}
	}
}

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
