// Package execute applies a plan. An apply runs its units side by side, each
// after those that it reads. A unit builds aside what it can, in parallel, and
// then makes its writes in place and moves its views in one transaction.
package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Options configure one apply. Every field but OnEvent and OnUnit is set.
type Options struct {
	Workers   int
	OnEvent   func(def.Event)
	OnUnit    func(def.UnitResult)
	Providers map[string]def.Provider
	Log       *slog.Logger
	Now       time.Time
	// MaintainFrom is how many rows a model must read to follow changes. If it is negative, none does.
	MaintainFrom int64
}

// Result is what an apply did.
type Result struct {
	RunID      string
	Generation int
	Models     []def.ModelResult
	// Stale are the models of the units that another apply changed first, and
	// StaleErr says so. Done then has the others, as plan.Options does.
	Stale    []def.ModelResult
	StaleErr error
	Done     map[string]bool
}

// apply is what the units of one plan share.
type apply struct {
	*plan.Plan
	opts      Options
	info      materialize.Run
	publisher publish.Publisher
	providers providers
	byNode    map[*compile.Node]*task
	runs      map[*plan.Unit]*run

	// workers bounds the builds, active the units that hold locks, and waiting those that wait for theirs.
	workers, active, waiting slots
	generation               atomic.Int64
	// lagging is true if a table that had nothing to do is far behind in an input's log.
	lagging atomic.Bool
	// consumed returns the keys of the models whose changes are consumed.
	consumed func() map[string]bool
	// orderPassesOn and hasReaders are the graph's.
	orderPassesOn, hasReaders func() map[*compile.Node]bool
	// followed is readFollowed of the state that the apply began with.
	followed                         func() map[string]int64
	routes                           once
	schemas, copies, rootComparisons once

	mu sync.Mutex
	// known is a recent state, and outdated is true once a root unit has committed since.
	known    *state.State
	outdated bool
}

// slots is a semaphore.
type slots chan struct{}

// with runs f in a slot. Whoever holds one gives it up soon after ctx ends, so there is no need to watch ctx.
func (s slots) with(f func()) {
	s <- struct{}{}
	defer func() { <-s }()
	f()
}

// Apply carries out a plan. Once it has started on the models it returns a
// result, with or without an error.
func Apply(ctx context.Context, p *plan.Plan, opts Options) (res *Result, err error) {
	a := &apply{
		Plan: p, opts: opts, info: p.Run(), byNode: make(map[*compile.Node]*task, len(p.Steps)), runs: make(map[*plan.Unit]*run, len(p.Units)),
		workers: make(slots, opts.Workers), active: make(slots, opts.Workers), waiting: make(slots, 4*opts.Workers),
		publisher: publish.Publisher{Engines: p.Engines, Store: p.Store, Project: p.Project, Revision: p.Revision, Now: opts.Now},
	}
	a.info.ID, a.info.Now = state.NewID(), opts.Now
	a.providers.setups = opts.Providers
	defer func(began time.Time) { a.logApply(ctx, res, err, time.Since(began)) }(time.Now())
	var locks []engine.Lock
	if p.Env != model.Prod {
		locks = append(locks, state.SandboxLock(p.Env, true))
	}
	err = p.Store.WithLocks(ctx, locks, func() (err error) {
		if err = a.begin(ctx); err == nil {
			res, err = a.execute(ctx)
		}
		return err
	})
	if res != nil && !p.ChecksOnly && ctx.Err() == nil {
		a.tidy(ctx)
	}
	return res, err
}

func (a *apply) begin(ctx context.Context) error {
	st, err := a.publisher.Recover(ctx)
	if err != nil {
		return err
	}
	a.known = st
	a.consumed = sync.OnceValue(func() map[string]bool { return a.readConsumed(st) })
	a.hasReaders = sync.OnceValue(a.Graph.HasReaders)
	a.orderPassesOn = sync.OnceValue(a.Graph.OrderPassesOn)
	a.followed = sync.OnceValue(func() map[string]int64 { return readFollowed(st) })
	changing, namespaces := 0, 0
	for _, u := range a.Units {
		if u.Scope != "" {
			namespaces++
		}
		if slices.ContainsFunc(u.Steps, func(s *plan.Step) bool { return s.Builds }) {
			changing++
		}
	}
	for _, u := range a.Units {
		a.runs[u] = a.newRun(u)
		if a.runs[u].share = a.opts.Workers; u.Scope != "" && namespaces > 1 { // a slow tenant leaves one for the others
			a.runs[u].share = max(a.opts.Workers-1, 1)
		}
		a.runs[u].crowded = u.Scope != "" && changing > 2*a.opts.Workers
		if err := a.runs[u].checkCurrent(st); err != nil {
			return err
		}
	}
	if !a.ChecksOnly {
		a.Remember()
	}
	return a.createSchemas(ctx)
}

func (a *apply) execute(ctx context.Context) (*Result, error) {
	listed := 0
	runs := make([]*run, len(a.Units))
	for i, u := range a.Units {
		runs[i] = a.runs[u]
		for _, t := range runs[i].tasks {
			if t.listed() {
				listed++
			}
		}
	}
	a.emit(def.Event{Kind: def.EventPlanned, Total: listed})
	var running sync.WaitGroup
	a.launch(ctx, &running, runs)
	pushes := a.push(ctx)
	running.Wait()

	res, errs := a.result()
	started := slices.ContainsFunc(a.Units, func(u *plan.Unit) bool { return a.runs[u].started })
	published := len(a.Units) == 0 || slices.ContainsFunc(a.Units, func(u *plan.Unit) bool { return a.runs[u].published })
	errs = slices.Concat(errs, pushes.addTo(res), a.Superseded, []error{a.providers.teardown()})
	if res.StaleErr != nil && !started && errors.Join(errs...) == nil {
		return nil, res.StaleErr
	}
	if published && !a.ChecksOnly {
		event := def.Event{Kind: def.EventPublished}
		if res.Generation > 0 {
			event.Message = fmt.Sprint("generation ", res.Generation)
		}
		a.emit(event)
	}
	return res, errors.Join(errs...)
}

func (a *apply) result() (res *Result, errs []error) {
	res = &Result{RunID: a.info.ID, Generation: int(a.generation.Load()), Models: make([]def.ModelResult, 0, len(a.Steps)), Done: map[string]bool{}}
	replans := slices.ContainsFunc(a.Units, func(u *plan.Unit) bool { return a.runs[u].stale != nil })
	for _, s := range a.Steps {
		t, list := a.byNode[s.Node], &res.Models
		if a.runs[s.Unit].stale != nil {
			list = &res.Stale
		} else if replans {
			res.Done[s.Node.Key] = t.result().Published
		}
		if t.Err != nil {
			errs = append(errs, t.Err)
		}
		if t.reportable() || len(t.Checks) > 0 {
			*list = append(*list, t.result())
		}
	}
	for _, u := range a.Units {
		r := a.runs[u]
		if r.stale != nil {
			res.StaleErr = r.stale
			continue
		}
		for _, e := range u.Removed {
			res.Done[e.Key] = r.published && r.redefining
		}
		if r.err != nil && !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(r.err, err) }) {
			errs = append(errs, r.err)
		}
	}
	return res, errs
}

// state returns a state that has all that the root's units have committed so far, or the latest.
func (a *apply) state(ctx context.Context, latest bool) (*state.State, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.outdated || latest {
		st, err := a.Store.Load(ctx)
		if err != nil {
			return nil, err
		}
		a.known, a.outdated = st, false
	}
	return a.known, nil
}

// tidy cannot fail the apply: what it leaves is still right, and the next apply tries again.
func (a *apply) tidy(ctx context.Context) {
	warn := func(what string, err error) {
		if err != nil && ctx.Err() == nil {
			a.opts.Log.WarnContext(ctx, "could not "+what, "error", err)
		}
	}
	if a.lagging.Load() {
		warn("advance the tables that had no changes", a.advance(ctx))
	}
	if len(a.followed()) > 0 || len(a.consumed()) > 0 {
		warn("trim the change logs", changes.Trim(ctx, a.Store))
	}
	if len(a.Engines.Others) > 0 {
		warn("drop old copies", a.publisher.DropOldCopies(ctx))
	}
	warn("save the parse cache", a.Compiler.SaveCache(ctx))
	warn("free space", a.Engines.Compact(ctx))
}

func (a *apply) emit(e def.Event) {
	if a.opts.OnEvent != nil {
		a.opts.OnEvent(e)
	}
}
