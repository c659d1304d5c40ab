package interlace

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/interlace-go/interlace/internal/compile"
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
	e := &Executor{wh: wh, opts: execute.Options{Workers: opts.Workers, Log: wh.log, Providers: map[string]execute.Provider{}}}
	e.opts.Observer = &observer{wh: wh, onEvent: opts.OnEvent}
	if opts.Workers <= 0 {
		e.opts.Workers = runtime.GOMAXPROCS(0)
	}
	for name, p := range opts.Providers {
		e.opts.Providers[name] = p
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
		return nil, public(err)
	}
	res := &Result{RunID: done.RunID, Env: p.plan.Env, Generation: done.Generation, Models: make([]ModelResult, len(done.Outcomes))}
	for i, o := range done.Outcomes {
		res.Models[i] = newModelResult(o)
	}
	return res, public(err)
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
type Event struct {
	Kind EventKind
	// Model is empty for events of the whole apply.
	Model string
	// Done and Total count the models of an EventPlanned, or a strategy's steps
	// in an EventProgress, which may have a Message.
	Done, Total int
	Message     string
	// Result is set for an EventFinished.
	Result *ModelResult
}

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event, in the order in which they come.
const (
	EventPlanned   EventKind = "planned"
	EventStarted   EventKind = "started"
	EventProgress  EventKind = "progress"
	EventFinished  EventKind = "finished"
	EventPublished EventKind = "published"
)

// observer turns the executor's reports into events.
type observer struct {
	wh      *Warehouse
	mu      sync.Mutex
	onEvent func(Event)
}

func (o *observer) send(e Event) {
	if o.onEvent == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// This may be a worker's goroutine, where the host could not recover.
	if err := model.Safely(func() error { o.onEvent(e); return nil }); err != nil {
		o.wh.log.Error("OnEvent failed", "error", err)
	}
}

func (o *observer) Planned(total int)       { o.send(Event{Kind: EventPlanned, Total: total}) }
func (o *observer) Started(n *compile.Node) { o.send(Event{Kind: EventStarted, Model: n.Name}) }

func (o *observer) Progress(n *compile.Node, done, total int, message string) {
	o.send(Event{Kind: EventProgress, Model: n.Name, Done: done, Total: total, Message: message})
}

func (o *observer) Finished(outcome execute.Outcome) {
	if o.onEvent != nil {
		res := newModelResult(outcome)
		o.send(Event{Kind: EventFinished, Model: res.Model, Result: &res})
	}
}

func (o *observer) Published(generation int) {
	e := Event{Kind: EventPublished}
	if generation > 0 {
		e.Message = fmt.Sprint("generation ", generation)
	}
	o.send(e)
}
