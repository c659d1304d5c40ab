package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
)

// tableTarget is a table of our own, behind a published view.
type tableTarget struct{}

func (tableTarget) decide(ctx context.Context, r *run, t *task) (plan.Decision, error) {
	aside := t.aside
	if r.Env != model.Prod && t.Refresh && t.table != nil && !r.peeking {
		elsewhere, err := r.elsewhere()
		if err != nil {
			return plan.Decision{}, err
		}
		aside = aside || elsewhere[t.table.ID]
	}
	return r.decide(ctx, t, plan.Facts{Aside: aside})
}

// decide completes the facts, and tests a proof on the data before it accepts one.
func (r *run) decide(ctx context.Context, t *task, facts plan.Facts) (d plan.Decision, err error) {
	facts.Step, facts.Run, facts.Scope, facts.Current = t.Step, r.info, r.st.Scope(t.n.Unit.Key), t.table
	if t.ReadsInputs() {
		if facts.Inputs, err = r.tracker.Inputs(ctx, t.n); err != nil {
			return d, err
		}
	}
	if d, err = plan.Decide(facts); err == nil && d.Verb == plan.Write && t.Action == plan.Keep && !t.BelowRebuild {
		if facts.Untouched, err = r.untouched(ctx, t.n, t.table, t.Old, facts.Inputs); facts.Untouched {
			return plan.Decide(facts)
		}
	}
	if err != nil || d.Verb != plan.Confirm {
		return d, err
	}
	if facts.Disproved, err = r.disprove(ctx, t, d.Compare); err != nil || facts.Disproved == "" {
		return d, err
	}
	return plan.Decide(facts)
}

func (tableTarget) prepare(ctx context.Context, r *run, t *task, d plan.Decision) error {
	if d.Verb == plan.Write && d.InPlace && r.tx == nil {
		return cmp.Or(r.fetch(ctx, t, d.Table), errPending)
	}
	if err := r.mayReplace(ctx, t); err != nil {
		return err
	}
	err := r.followInDraft(ctx, t, d)
	if errors.Is(err, patch.ErrNeedsCopy) {
		err = r.follow(ctx, t, d, &ownStorage{})
	}
	if err != nil {
		return err
	}
	return r.verifyHistory(ctx, t)
}

// followInDraft returns patch.ErrNeedsCopy, having changed nothing, unless the decision is a write that can be staged.
func (r *run) followInDraft(ctx context.Context, t *task, d plan.Decision) error {
	t.draft = nil
	if !d.Staged || !r.claimed || !t.Refresh || !stages(t.n) {
		return patch.ErrNeedsCopy
	}
	key, ok := patchKey(t.n, d.Table)
	if !ok {
		return patch.ErrNeedsCopy
	}
	if t.collects() && len(t.n.Parents) == 0 { // a failure drops the draft, and the rows must outlast it
		if err := r.fetch(ctx, t, d.Table); err != nil {
			return err
		}
	}
	err := r.follow(ctx, t, d, &draftStorage{key: key})
	if err != nil {
		t.draft = nil
	}
	return err
}

// follow carries out a decision about a table or a delivery.
func (r *run) follow(ctx context.Context, t *task, d plan.Decision, s storage) (err error) {
	var inputs state.Versions
	if t.ReadsInputs() {
		if inputs, err = r.tracker.Inputs(ctx, t.n); err != nil {
			return err
		}
	}
	if d.Verb == plan.Write {
		b := &build{r: r, t: t, n: t.n, storage: s, start: d.Table, inPlace: d.InPlace, inputs: inputs, origin: d.Origin}
		if err := b.run(ctx); err != nil {
			return err
		}
		if t.collects() && b.shared == nil && t.draft == nil {
			t.collected = t.table
		}
		t.settle(def.Built, d.Reason+b.note)
		return nil
	}
	another := d.Table != t.table
	t.table, t.moved = d.Table, another && versionOf(t.old) != d.Table.Version
	if inputs != nil && !d.Untouched && !maps.Equal(d.Table.LastRead(t.Old), inputs) {
		t.confirmed = inputs
	}
	if t.keep(d.Reason); d.Verb == plan.Adopt {
		t.Status = def.Reused
	}
	return r.recheck(ctx, t, another)
}

func (tableTarget) commit(r *run, t *task, e *state.Entry) {
	e.Table, e.Shape, e.Supersedes = t.table.ID, state.ShapeOf(t.table.Columns), r.superseded(t)
	switch {
	case t.confirmed != nil:
		e.Confirmed, e.ConfirmedAt = t.confirmed, t.table.Version
	case t.Old != nil && t.Old.Table == t.table.ID && t.Old.ConfirmedAt == t.table.Version && t.Status != def.Built:
		e.Confirmed, e.ConfirmedAt = t.Old.Confirmed, t.Old.ConfirmedAt
	default:
		e.Confirmed, e.ConfirmedAt = nil, ""
	}
}

// maxSuperseded bounds an entry. Beyond it, the data or the user must vouch for an old table.
const maxSuperseded = 16

// superseded returns the earlier tables whose history the task's new entry covers.
func (r *run) superseded(t *task) map[string]string {
	covered := slices.Concat(t.Replaced, t.SetAside)
	if t.old != nil && t.table != nil && t.table.ID != t.old.ID {
		covered = append(covered, t.old)
	}
	versions := map[string]string{}
	if t.Old != nil {
		if len(covered) == 0 {
			return t.Old.Supersedes
		}
		maps.Copy(versions, t.Old.Supersedes)
	}
	for _, old := range covered {
		if old.LastEntry != nil {
			maps.Copy(versions, old.LastEntry.Supersedes)
		}
	}
	for _, old := range covered {
		versions[old.ID] = old.Version
	}
	tables := slices.DeleteFunc(slices.Clone(r.st.Scope(r.unit.Scope).ByModel[t.n.Key]), func(old *state.Table) bool {
		return !old.HasHistory() || versions[old.ID] != old.Version || t.table != nil && t.table.ID == old.ID && t.n.HasView()
	})
	if len(tables) == 0 {
		return nil
	}
	slices.SortFunc(tables, func(a, b *state.Table) int { return b.BuiltAt.Compare(a.BuiltAt) })
	kept := map[string]string{}
	for _, old := range tables[:min(len(tables), maxSuperseded)] {
		kept[old.ID] = old.Version
	}
	return kept
}
