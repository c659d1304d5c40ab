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

// view gives a view model a view over this run's tables. A view holds no rows,
// so any will do that has the same text over the same tables.
func (r *run) view(ctx context.Context, t *task) (def.Status, string, error) {
	n := t.n
	if err := r.mayReplace(ctx, t); err != nil {
		return "", "", err
	}
	inputs, err := r.tracker.Inputs(ctx, n)
	if err != nil {
		return "", "", err
	}
	b := &build{r: r, t: t, n: n, inputs: inputs, uses: map[string]string{}}
	if b.origin, err = r.viewOrigin(ctx, n, b.uses); err != nil {
		return "", "", err
	}
	fits := func(v *state.Table) bool {
		return v != nil && v.Kind == state.KindView && v.Complete() && v.Engine == n.Engine && v.Origin == b.origin && maps.Equal(v.Uses, b.uses)
	}
	candidates := append([]*state.Table{t.old}, r.st.Scope(n.Unit.Key).ByModel[n.Key]...)
	i := slices.IndexFunc(candidates, fits)
	if i >= 0 && !t.Scratch {
		if i, err = r.stillBinds(ctx, t, candidates[i], inputs, i); err != nil {
			return "", "", err
		}
	}
	fresh := t.old != nil && maps.Equal(t.old.Reads, inputs) && (inputs.Known() || !t.Refresh)
	if i < 0 || t.Scratch {
		if err = r.vetInputs(ctx, n); err == nil {
			err = b.run(ctx)
		}
	} else {
		t.table = candidates[i]
		err = r.revisit(ctx, t, inputs, i > 0 || !fresh)
	}
	if err == nil {
		err = r.verifyHistory(ctx, t)
	}
	t.moved = t.Action == plan.Rebuild || !fresh
	switch {
	case t.Action == plan.Rebuild && i < 0:
		return def.Built, t.Step.Reason, err
	case t.Refresh && t.Action == plan.Keep && (!fresh || i < 0):
		return def.Built, "the data behind it has changed", err
	case t.Changed:
		return def.Reused, t.Step.Reason, err
	}
	return def.Skipped, "nothing that it reads has changed", err
}

func (r *run) viewOrigin(ctx context.Context, n *compile.Node, uses map[string]string) (string, error) {
	rendered, err := r.Compiler.Render(ctx, n.Query, r.binding(n, uses))
	return fingerprint.Strings(rendered.SQL, n.SettingsHash), err
}

// stillBinds returns i, or -1 if the view's query has other columns now than
// when the view was made, as one over a file may.
func (r *run) stillBinds(ctx context.Context, t *task, view *state.Table, inputs state.Versions, i int) (int, error) {
	if inputs.Known() && maps.Equal(view.Reads, inputs) {
		return i, nil
	}
	rendered, err := r.Compiler.Render(ctx, t.n.Query, r.binding(t.n, nil))
	if err != nil {
		return -1, err
	}
	columns, err := t.n.DB.Describe(ctx, rendered.SQL)
	if err != nil {
		return -1, rendered.Fail(err)
	}
	if !slices.Equal(columns, view.Output()) {
		return -1, nil
	}
	return i, nil
}

// revisit checks a view whose rows may be new, and records what they came from.
func (r *run) revisit(ctx context.Context, t *task, inputs state.Versions, unchecked bool) error {
	if err := r.recheck(ctx, t, unchecked); err != nil || maps.Equal(t.table.Reads, inputs) {
		return err
	}
	record := t.table.Clone()
	record.Reads, record.Version = inputs, state.NextVersion(record.Version)
	t.table = record
	return r.Store.PutTable(ctx, record)
}
