package execute

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// This file has a unit read its drafts as if they had been applied, and sees them through its commit.

// isRead reports whether another model of the unit may read a model's rows before they commit.
func (r *run) isRead(n *compile.Node) bool {
	reaches := func(up *compile.Node) bool { return up == n || up.Virtual() && slices.Contains(up.Inputs(), n) }
	return slices.ContainsFunc(r.tasks, func(t *task) bool {
		onlyNames := t.n.Is(materialize.OutputView) && t.n.Engine == n.Engine && len(t.n.Checks)+len(t.n.Hooks) == 0
		return t.n != n && !onlyNames && slices.ContainsFunc(slices.Concat(t.n.Parents, t.n.AllCheckParents()), reaches)
	})
}

// draftOf returns the changes of a model that wait for the unit's commit, or nil.
func (r *run) draftOf(n *compile.Node) *draft {
	if t := r.byNode[n]; t != nil && t.Unit == r.unit && t.draft != nil && t.draft.changes && t.table != t.old {
		return t.draft
	}
	return nil
}

// overDraft reports whether a model is a view that does not yet show the unit's
// writes. Until it does, its readers get its query in its place.
func (r *run) overDraft(n *compile.Node) bool {
	return n.Is(materialize.OutputView) && slices.ContainsFunc(n.Inputs(), func(up *compile.Node) bool { return up.Engine == n.Engine && r.draftOf(up) != nil })
}

// asItWillBe returns what a model's checks must read in place of a relation.
func (r *run) asItWillBe(t *task, this compile.Source) compile.Source {
	d := t.n.DB.Dialect()
	switch dr := t.draft; {
	case r.overDraft(t.n):
		this.SQL = ""
	case dr != nil && dr.Begun && (this.SQL == d.Table(dr.Table) || dr.to != nil && this.SQL == d.Table(t.table.Name)):
		this.SQL = "(" + dr.Result(d) + ")"
	}
	return this
}

// claimTables readies the unit's tables outside the home engine. It finishes the
// writes that an earlier apply left, and keeps other applies from reading the
// tables that this one will change, since no snapshot hides that from them.
// A table that one is reading already is built aside. The caller defers release.
func (r *run) claimTables(ctx context.Context) (release func() error, err error) {
	r.unclaim = func() error { return nil }
	release = func() error {
		defer r.compact(ctx)
		return errors.Join(r.unclaim(), r.dropDrafts(ctx))
	}
	if len(r.Engines.Others) == 0 {
		return release, nil
	}
	nodes := slices.Clone(r.unit.Inputs)
	var locks []engine.Lock
	for _, t := range r.tasks {
		nodes = append(nodes, t.n)
		if t.Refresh && t.old != nil && stages(t.n) && !r.ChecksOnly {
			locks = append(locks, state.UseLock(t.n.Key, false))
		}
	}
	var left []*state.Table
	for i, n := range nodes {
		for _, t := range r.st.Scope(n.Unit.Key).ByModel[n.Key] {
			own := i >= len(r.unit.Inputs)
			if t.Kind == state.KindDraft && r.Engines.Others[t.Engine] != nil && (own || t.Patch != nil) {
				left = append(left, t)
			}
		}
	}
	if err := r.publisher.Settle(ctx, left); err != nil {
		return nil, err
	}
	if len(locks) == 0 {
		return release, nil
	}
	unlock, err := r.Engines.Home.TryLock(ctx, locks)
	if errors.Is(err, engine.ErrLocked) {
		return release, nil
	} else if err != nil {
		return nil, err
	}
	r.claimed = true
	r.unclaim = sync.OnceValue(unlock)
	return release, nil
}

// endDrafts follows an attempt to commit. If that failed, it may still have been
// recorded, so its drafts are left for the next apply to judge.
func (r *run) endDrafts(c *commit, committed bool) error {
	for _, t := range c.drafted {
		t.drafts = slices.DeleteFunc(t.drafts, func(own *state.Table) bool { return own.ID == state.BegunID(t.draft.own.ID) })
		if committed {
			t.table = t.draft.to
			t.uncompacted = t.draft.changes && state.Seq(t.table.Version)%compactEvery == 0
			t.draft = nil
		}
	}
	if !c.last {
		return nil
	}
	return r.unclaim()
}

// compactEvery is how many writes may leave their small files in a table.
const compactEvery = 32

// compact cannot fail the refresh, which has committed.
func (r *run) compact(ctx context.Context) {
	for _, t := range r.tasks {
		if !t.uncompacted || t.n.DB.Dialect().Spelling.Compact == nil {
			continue
		}
		d := t.n.DB.Dialect()
		for _, statement := range d.Spelling.Compact(d.Table(t.table.Name)) {
			if _, err := t.n.DB.Exec(ctx, statement); err != nil && ctx.Err() == nil {
				t.log.WarnContext(ctx, "could not compact its table", "error", err)
			}
		}
	}
}

// dropDrafts drops those that no commit has taken. The next apply, or gc, has what a cancelled one leaves.
func (r *run) dropDrafts(ctx context.Context) error {
	var left []*state.Table
	for _, t := range r.tasks {
		if ctx.Err() == nil {
			left = append(left, t.drafts...)
		}
	}
	return r.publisher.Settle(ctx, left)
}
