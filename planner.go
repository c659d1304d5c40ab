package interlace

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/materialize"
)

// Planner compares a registry with a warehouse. It changes neither.
type Planner struct {
	wh  *Warehouse
	reg *Registry
}

// NewPlanner returns a Planner. It is cheap: what is worth keeping between
// plans is kept by the warehouse.
func NewPlanner(wh *Warehouse, reg *Registry) *Planner { return &Planner{wh: wh, reg: reg} }

// PlanOptions says what to plan. The zero value brings prod's definitions up to
// date, and refreshes no data.
type PlanOptions struct {
	// Env defaults to prod. Any other is a sandbox, whose views are in schemas
	// named env__schema.
	Env string

	// Select limits the plan to the models that any selector matches, and those
	// above them whose definitions have changed. Exclude takes models out. A
	// selector is a full name, *, tag:x, namespace:x or state:modified; +
	// before it adds ancestors, + after it descendants, and ! before it excludes.
	// Models are removed only in namespaces that are selected whole.
	Select, Exclude []string

	// Refresh also builds the selected models whose inputs have new data.
	Refresh bool
	// FullRefresh builds them all again from nothing.
	FullRefresh bool
	// Window is the span of time that windowed and cursor models are to fill, and
	// CursorStart and CursorEnd the same for integer cursors. Restate redoes what
	// is recorded as done. Each of these implies Refresh.
	Window                 materialize.Window
	CursorStart, CursorEnd *int64
	Restate                bool

	// ForwardOnly keeps the history of changed models, and applies their new
	// definitions from now on.
	ForwardOnly bool
	// DiscardHistory takes selectors, and consents to losing those models' history.
	DiscardHistory []string
	// AllowSchemaChange confirms changes of columns that a strategy holds back.
	AllowSchemaChange bool

	// KeepGoing confines a failure, in planning or in applying, to the models
	// below it. Each namespace without a failure is published.
	KeepGoing bool
	// SkipBinding does for every model what Model.SkipBinding does for one.
	SkipBinding bool
}

// Plan says what must be done for an environment to match the registry. If
// models are broken, its error has a [ModelError] for each.
func (p *Planner) Plan(ctx context.Context, opts PlanOptions) (*Plan, error) {
	return p.plan(ctx, opts, false)
}

func (p *Planner) plan(ctx context.Context, opts PlanOptions, checksOnly bool) (*Plan, error) {
	internal, err := opts.internal()
	if err != nil {
		return nil, err
	}
	internal.ChecksOnly = checksOnly
	made, err := plan.Make(ctx, p.wh.core, p.reg.snapshot(), internal)
	if err != nil {
		return nil, public(err)
	}
	return newPlan(p.wh, made), nil
}

func (o PlanOptions) internal() (plan.Options, error) {
	env, err := model.Env(o.Env)
	if err != nil {
		return plan.Options{}, err
	}
	w := materialize.Window{Start: o.Window.Start.UTC(), End: o.Window.End.UTC()}
	if !w.Start.IsZero() && !w.End.IsZero() && !w.Start.Before(w.End) || o.CursorStart != nil && o.CursorEnd != nil && *o.CursorStart >= *o.CursorEnd {
		return plan.Options{}, model.Invalid("the window must start before it ends")
	}
	bounded := o.Restate || !w.Start.IsZero() || !w.End.IsZero() || o.CursorStart != nil || o.CursorEnd != nil
	return plan.Options{
		Run: materialize.Run{
			Env: env, Window: w, CursorStart: copyOf(o.CursorStart), CursorEnd: copyOf(o.CursorEnd),
			Restate: o.Restate, AllowSchemaChange: o.AllowSchemaChange,
		},
		Select: slices.Clone(o.Select), Exclude: slices.Clone(o.Exclude), DiscardHistory: slices.Clone(o.DiscardHistory),
		Refresh: o.Refresh || bounded, FullRefresh: o.FullRefresh, ForwardOnly: o.ForwardOnly,
		KeepGoing: o.KeepGoing, SkipBinding: o.SkipBinding,
	}, nil
}

func copyOf(p *int64) *int64 {
	if p == nil {
		return nil
	}
	return new(*p)
}
