// Package plan compares a compiled graph with what an environment publishes,
// and says what must be done about each model. It changes nothing.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Warehouse is what planning and executing work with.
type Warehouse struct {
	Engines  *model.Engines
	Store    *state.Store
	Compiler *compile.Compiler
	Types    *contract.Types
	Project  string
	Revision int64
	// Seen is what this process knows of the definitions in the warehouse.
	Seen *Seen
	Dir  string
}

// Options are the caller's, with what only the library asks for.
type Options struct {
	def.PlanOptions
	// ChecksOnly tests what is published, and builds nothing.
	ChecksOnly bool
	// Unattended keeps a tenant's fault from failing the plan: it fails that tenant in the apply.
	Unattended bool
	// Done holds the keys of the models that an earlier plan of the same call has
	// dealt with, and whether they were published. None is refreshed again, and no failure is repeated.
	Done map[string]bool
}

// normalize checks the options, and returns a copy with what they imply filled in.
func (o Options) normalize() (_ Options, err error) {
	if o.Env, err = model.Env(o.Env); err != nil {
		return o, err
	}
	o.Window = materialize.Window{Start: o.Window.Start.UTC(), End: o.Window.End.UTC()}
	o.CursorStart, o.CursorEnd = copyOf(o.CursorStart), copyOf(o.CursorEnd)
	w := o.Window
	if !w.Start.IsZero() && !w.End.IsZero() && !w.Start.Before(w.End) || o.CursorStart != nil && o.CursorEnd != nil && *o.CursorStart >= *o.CursorEnd {
		return o, model.Invalid("the window must start before it ends")
	}
	o.Refresh = o.Refresh || Bounded(o.Run())
	return o, nil
}

// Run returns what strategies are told of the options. It has no ID or time yet.
func (o Options) Run() materialize.Run {
	return materialize.Run{
		Env: o.Env, Window: o.Window, CursorStart: o.CursorStart, CursorEnd: o.CursorEnd,
		Restate: o.Restate, AllowSchemaChange: o.AllowSchemaChange,
	}
}

func copyOf(p *int64) *int64 {
	if p == nil {
		return nil
	}
	return new(*p)
}

// Plan is the work for one environment.
type Plan struct {
	Options
	Warehouse
	Graph *compile.Graph
	// State is what the plan was made against.
	State *state.State
	// Steps has parents before their children.
	Steps   []*Step
	Removed []*state.Entry
	// Units divides the steps and removals by commit. Those of the root come first.
	Units []*Unit
	// Superseded has an error for each scope that the plan leaves alone.
	Superseded []error
	// Pushers and DeltaReaders are the selected models that consume changes.
	Pushers, DeltaReaders []*compile.Node

	consent, selected *Selection
	// opensToQueries reports whether any root model has a TenantKey or is Shared.
	opensToQueries func() bool
	// remembered is Seen from before State was read, and moved has each scope's entries after the plan's own commits.
	remembered map[seenKey]seenScope
	moved      map[string]map[string]*state.Entry
	// leftAlone holds the scopes that are superseded, or read what is.
	leftAlone map[*compile.Unit]bool
	steps     map[*compile.Node]*Step
	foreseen  map[*compile.Node]state.Upkeep
	shapes    sync.Map // *compile.Node → func() Shape
	binds     sync.Map // bindKey → func() ([]engine.Column, error)
}

// Action is what a step does about a model's definition.
type Action int

// The actions.
const (
	// Keep is for a definition that has not changed.
	Keep Action = iota
	// Reuse is for a new definition that is proved to give the same rows.
	Reuse
	// Rebuild is for any other.
	Rebuild
)

// Shape is a model's columns. Each is nil if it is not known.
type Shape struct {
	// Output is what its query or function gives, and Columns what its readers see.
	Output, Columns []engine.Column
}

// Step is the work for one model.
type Step struct {
	Node *compile.Node
	// Old and Table are what the environment has now. Either may be nil.
	Old   *state.Entry
	Table *state.Table

	Action Action
	// Changed is true if the step is one of the plan's changes.
	Changed bool
	Class   def.Class
	Reason  string
	// Builds predicts whether the model's query will run.
	Builds bool
	// Accepted is true if the caller's options already accept a breaking change.
	Accepted bool
	// Selected is false for a view that only follows its inputs.
	Selected bool
	// Refresh asks for new data, and Scratch for a build from nothing.
	Refresh, Scratch bool
	// Recheck runs the checks even if nothing is written.
	Recheck bool
	History def.HistoryAction
	// Replaced are the tables whose history the step deals with, Verify those of
	// them that the new table must be shown to cover, and SetAside those that
	// stay unpublished with consent.
	Replaced, Verify, SetAside []*state.Table
	// BelowRebuild is true for an unchanged model that must catch up with a rebuilt one.
	BelowRebuild bool
	// After are the steps that must finish first, and Unit the one that it commits with.
	After []*Step
	Unit  *Unit
	// Stage counts the deliveries of its unit that lie above it, one below another.
	Stage int
	// Shape is known only for a changed definition.
	Shape Shape
	// Priors are for its entry.
	Priors map[string]state.Prior

	// Fault is set, in a plan that keeps going, if the model cannot be built.
	Fault *def.ModelError

	// orphan is the table whose history it continues, if that is not Table.
	orphan *state.Table
	// settled is set if an earlier plan has looked its records up.
	settled *settledModel
	once    sync.Once
	// restarted is true if the change comes from a model that discards its history.
	restarted bool
	delta     delta
}

// Step returns a model's step, or nil if there is nothing to do for it.
func (p *Plan) Step(n *compile.Node) *Step { return p.steps[n] }

// Entry returns what the environment published for a model when it was planned.
func (p *Plan) Entry(n *compile.Node) *state.Entry { return p.State.Entry(p.Env, n.Unit.Key, n.Key) }

// Open returns a plan with no steps, which can answer questions about the graph.
func Open(ctx context.Context, w Warehouse, snapshot func() model.Snapshot, opts Options) (*Plan, error) {
	opts, err := opts.normalize()
	if err != nil {
		return nil, err
	}
	seen := w.Seen.now()
	var st *state.State
	var load errgroup.Group
	load.Go(func() (err error) { st, err = w.Store.Load(ctx); return err })
	snap := snapshot()
	graph, err := w.Compiler.Compile(ctx, snap)
	if err := cmp.Or(load.Wait(), err); err != nil {
		return nil, err
	}
	// A registry older than the state would undo what another goroutine has just applied from it.
	if now := snapshot(); now.Root != snap.Root || !slices.Equal(now.Namespaces, snap.Namespaces) {
		if graph, err = w.Compiler.Compile(ctx, now); err != nil {
			return nil, err
		}
	}
	return &Plan{
		Options: opts, Warehouse: w, Graph: graph, State: st,
		remembered: seen, moved: map[string]map[string]*state.Entry{}, steps: map[*compile.Node]*Step{},
	}, nil
}

// Make plans.
func Make(ctx context.Context, w Warehouse, snapshot func() model.Snapshot, opts Options) (*Plan, error) {
	p, err := Open(ctx, w, snapshot, opts)
	if err != nil {
		return nil, err
	}
	selected, err := p.Selection(opts.Select, opts.Exclude)
	if err != nil {
		return nil, err
	}
	for n := range p.Graph.Nodes() {
		if n.OnDemand && !selected.named[n] || p.hasFailed(n.Key) || p.beyond(n) && !p.Outdated(n) {
			selected.except[n] = true
		}
	}
	for _, n := range p.Graph.Units[0].Nodes {
		for _, up := range n.Above() {
			if up.Gathers != "" && selected.Has(n) { // it is a part of its readers
				selected.nodes[up] = true
				delete(selected.except, up)
			}
		}
	}
	p.consent = &Selection{}
	if len(opts.DiscardHistory) > 0 {
		if p.consent, err = p.Selection(opts.DiscardHistory, nil); err != nil {
			return nil, fmt.Errorf("consent to discard history: %w", err)
		}
	}
	p.selected = selected
	p.opensToQueries = sync.OnceValue(func() bool {
		return slices.ContainsFunc(p.Graph.Units[0].Nodes, func(n *compile.Node) bool { return n.TenantKey != "" || n.Shared })
	})
	if p.refreshesAll() {
		count := 0
		for _, u := range p.Graph.Units {
			count += len(u.Nodes)
		}
		p.Steps, p.steps = make([]*Step, 0, count), make(map[*compile.Node]*Step, count)
	}
	p.findSuperseded(selected)
	p.addRemovals(selected)
	p.addSteps(selected)
	p.each(ctx, func(s *Step) { p.decide(ctx, s) })
	p.each(ctx, func(s *Step) { p.bindChecks(ctx, s) })
	for _, s := range p.Steps {
		p.confine(s)
	}
	p.keepPriors()
	p.guardTenants(ctx)
	p.addConsumers(ctx, selected)
	if err := p.guardNames(ctx); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.faults(); err != nil {
		return nil, err
	}
	p.addUnits(selected)
	p.keepSettled()
	return p, p.predict(ctx)
}

func (p *Plan) hasFailed(key string) bool {
	published, done := p.Done[key]
	return done && !published
}

// faults returns those of all steps, if any of them is to fail the plan.
func (p *Plan) faults() error {
	var faults []error
	fatal := false
	for _, s := range p.Steps {
		if s.Fault != nil {
			faults = append(faults, s.Fault)
			fatal = fatal || !p.KeepGoing && (!p.Unattended || s.Node.Namespace == "")
		}
	}
	if !fatal {
		return nil
	}
	return errors.Join(faults...)
}
