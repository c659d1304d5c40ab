package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
)

// viewTarget is a view over the unit's tables, behind a published view. It holds
// no rows, so any will do that has the same text over the same tables.
type viewTarget struct{}

func (viewTarget) decide(ctx context.Context, r *run, t *task) (plan.Decision, error) {
	n := t.n
	inputs, err := r.tracker.Inputs(ctx, n)
	if err != nil {
		return plan.Decision{}, err
	}
	uses := map[string]string{}
	rendered, err := r.Compiler.Render(ctx, n.Query, r.binding(n, uses))
	if err != nil {
		return plan.Decision{}, err
	}
	d := plan.Decision{Verb: plan.Write, Origin: fingerprint.Strings(rendered.SQL, n.SettingsHash)}
	candidates := append([]*state.Table{t.old}, r.st.Scope(n.Unit.Key).ByModel[n.Key]...)
	i := slices.IndexFunc(candidates, func(v *state.Table) bool {
		return v != nil && v.Kind == state.KindView && v.Complete() && v.Engine == n.Engine && v.Origin == d.Origin && maps.Equal(v.Uses, uses)
	})
	if i < 0 || t.Scratch {
		return d, nil
	}
	view := candidates[i]
	unchanged := maps.Equal(view.Reads, inputs)
	if !unchanged && view == t.old && t.Action == plan.Keep && !t.BelowRebuild && inputs.Known() {
		if untouched, err := r.untouched(ctx, n, view, nil, inputs); untouched || err != nil {
			return plan.Decision{Verb: plan.Skip, Table: view, Untouched: true}, err
		}
	}
	if !unchanged || !inputs.Known() { // over a file, say, it may have other columns now
		columns, err := r.session(n).Describe(ctx, rendered.SQL)
		if err != nil {
			return d, rendered.Fail(err)
		}
		if !slices.Equal(columns, view.Output()) {
			return d, nil
		}
	}
	switch d.Table = view; {
	case view != t.old:
		d.Verb = plan.Adopt
	case !unchanged:
		d.Verb = plan.Confirm
	default:
		d.Verb = plan.Skip
	}
	return d, nil
}

func (viewTarget) prepare(ctx context.Context, r *run, t *task, d plan.Decision) error {
	if err := r.mayReplace(ctx, t); err != nil {
		return err
	}
	if d.Untouched {
		t.keep(plan.RowsUnchanged)
		return r.recheck(ctx, t, false)
	}
	inputs, err := r.tracker.Inputs(ctx, t.n)
	if err != nil {
		return err
	}
	fresh := t.old != nil && t.old.Reads.Match(inputs) && (inputs.Known() || !t.Refresh)
	if d.Verb == plan.Write {
		b := &build{r: r, t: t, n: t.n, storage: &ownStorage{}, inputs: inputs, origin: d.Origin, uses: map[string]string{}}
		err = b.run(ctx)
	} else {
		t.table = d.Table
		err = r.revisit(ctx, t, inputs, d.Verb == plan.Adopt || !fresh)
	}
	if err != nil {
		return err
	}
	t.moved = t.Action == plan.Rebuild || !fresh
	switch {
	case t.Action == plan.Rebuild && d.Verb == plan.Write:
		t.settle(def.Built, t.Reason)
	case t.Refresh && t.Action == plan.Keep && (!fresh || d.Verb == plan.Write):
		t.settle(def.Built, "the data behind it has changed")
	case t.Changed && t.Old == nil:
		t.keep("a view of that definition exists already")
	case t.Changed:
		t.keep(t.Reason)
	default:
		t.keep("nothing that it reads has changed")
	}
	return r.verifyHistory(ctx, t)
}

func (viewTarget) commit(r *run, t *task, e *state.Entry) { tableTarget{}.commit(r, t, e) }

// revisit checks a view whose rows may be new, and records what they came from.
func (r *run) revisit(ctx context.Context, t *task, inputs state.Versions, unchecked bool) error {
	if err := r.recheck(ctx, t, unchecked); err != nil || maps.Equal(t.table.Reads, inputs) {
		return err
	}
	record := t.table.Clone()
	record.Reads, record.Version = inputs, state.NextVersion(record.Version)
	record.Upkeep = r.upkeepOfView(t.n)
	t.table = record
	return r.putTable(ctx, record)
}

// upkeepOfView lets a tenant's view be skipped, with its checks, when only other tenants' rows have changed.
func (r *run) upkeepOfView(n *compile.Node) state.Upkeep {
	if follows := r.tenantFilters(n, r.storedInputs(n)); len(follows) > 0 && r.opts.MaintainFrom >= 0 {
		return state.Upkeep{Follows: follows}
	}
	return state.Upkeep{}
}
