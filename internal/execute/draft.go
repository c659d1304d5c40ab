package execute

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// draft is a write to a published table outside the home engine, where the unit's
// transaction does not reach. It waits beside the table until the unit has committed.
type draft struct {
	patch.Draft
	// own is its record, as the commit is to store it.
	own *state.Table
	// from is the table's record before the write. to is the one after, and nil until that has finished.
	from, to *state.Table
	// changes is true if the finished write has changed any row.
	changes bool
}

// stages reports whether a model's writes can be described by a patch.
func stages(n *compile.Node) bool {
	return n.Engine != "" && !n.Broken && n.Is(materialize.OutputTable) && n.DB.Dialect().Atomic != engine.AtomicNone &&
		!n.HasHooks(def.BeforeWrite, def.AfterWrite) && incremental(n.Materialize)
}

// incremental reports whether a strategy is one of ours that keeps its table. Traits
// cannot tell: a strategy that embeds one has them too, and may run any statement.
func incremental(m materialize.Materializer) bool {
	switch m := reflect.Indirect(reflect.ValueOf(m)).Interface().(type) {
	case materialize.Merge, materialize.HashMerge, materialize.FullMerge, materialize.DeleteInsert, materialize.Tracked,
		materialize.Append, materialize.SCD, materialize.Windowed:
		return true
	case materialize.Cursor:
		return m.Strategy == nil || incremental(m.Strategy)
	case materialize.Watermark:
		return m.Strategy != nil && incremental(m.Strategy)
	}
	return false
}

// patchKey returns the columns by which a strategy finds the rows that it changes.
func patchKey(n *compile.Node, t *state.Table) (key []engine.Column, ok bool) {
	names := n.Traits.Key
	if len(names) == 0 && n.Traits.History.Time != "" {
		names = []string{n.Traits.History.Time}
	}
	key, ok = columnsNamed(t.Columns, names)
	return key, ok && patch.Fits(n.DB.Dialect(), t.Columns, key)
}

// draftStorage is a draft of the table that the build continues.
type draftStorage struct {
	ownStorage
	key   []engine.Column
	draft *draft
}

func (s *draftStorage) reserve(ctx context.Context, b *build) error {
	d, own := b.n.DB.Dialect(), b.r.newRecord(b.n, state.KindDraft)
	own.Name.Schema = b.start.Name.Schema
	own.Name = own.Private(d, "view")
	own.Pending = true
	s.draft = &draft{own: own, from: b.start}
	s.draft.Patch = patch.Patch{Table: b.start.Name, Columns: b.start.Columns, Rows: own.Private(d, "rows"), Key: s.key}
	// Under the draft's ID, whatever the build makes is dropped with the draft.
	b.record = b.start.Clone()
	b.record.ID = own.ID
	b.record.Companions = nil
	b.t.drafts = append(b.t.drafts, own)
	b.t.draft = s.draft
	return b.r.Store.PutTable(ctx, own)
}

// open copies the companions, which are small, so that the commit can switch to the copies.
func (s *draftStorage) open(ctx context.Context, b *build) error {
	*hidden.In(b.m) = &s.draft.Draft
	b.m.Existing = b.start.Columns
	b.m.Checkpoint = func(context.Context, materialize.Outcome) error { return patch.ErrNeedsCopy }
	return copyCompanions(ctx, b)
}

// fit goes on with a copy of the table if the columns have changed, without running a Go model again.
func (s *draftStorage) fit(ctx context.Context, b *build) error {
	if slices.Equal(b.output, b.start.Output()) {
		return nil
	}
	*hidden.In(b.m) = nil
	b.m.Checkpoint = b.checkpoint
	b.t.draft = nil
	b.storage = &s.ownStorage
	if err := b.storage.reserve(ctx, b); err != nil {
		return err
	}
	return b.openTarget(ctx)
}

func (s *draftStorage) store(ctx context.Context, b *build, record *state.Table) error {
	dr, d := s.draft, b.m.Tx.Dialect()
	if !slices.Equal(record.Columns, dr.Columns) { // someone else has altered the table
		return patch.ErrNeedsCopy
	}
	own := dr.own.Clone()
	own.Pending = false
	own.Uses = map[string]string{b.n.Key: dr.from.ID, "draft": own.ID}
	own.Companions = map[string]engine.Name{}
	maps.Copy(own.Companions, dr.from.Companions)
	if dr.Begun {
		own.Companions["rows"] = dr.Rows
	}
	preview := engine.Name{}
	if dr.changes = !b.m.Written().Unchanged; dr.changes {
		if err := dr.Seal(ctx, b.m.Tx, own.Private(d, "token")); err != nil {
			return err
		}
		if own.Patch = &dr.Patch; dr.Token != (engine.Name{}) {
			own.Companions["token"] = dr.Token
		}
		preview = own.Name
	}
	var err error
	if !dr.changes || !b.r.isRead(b.n) {
		own.Name = engine.Name{}
	} else if preview, err = dr.preview(ctx, b.m.Tx, own); err != nil {
		return err
	}
	if err := b.m.Tx.Commit(); err != nil {
		return err
	}
	record.ID = dr.from.ID
	own.ID = state.CommittedID(own.ID)
	dr.own = own
	dr.to = record.Clone()
	if dr.changes { // even if there is no preview, so that nothing can read the old rows for the new
		record.Name = preview
	}
	return nil
}

// preview makes the relation that the unit's other models read in the table's place. It is a
// view, unless that would give them other types: UNION does so to some of MySQL's.
func (dr *draft) preview(ctx context.Context, s engine.Session, own *state.Table) (engine.Name, error) {
	d := s.Dialect()
	if _, err := s.Exec(ctx, "CREATE VIEW "+d.Table(own.Name)+" AS "+dr.Result(d)); err != nil {
		return engine.Name{}, err
	}
	columns, err := describe(ctx, s, own.Name)
	if err != nil || slices.Equal(columns, dr.Columns) {
		return own.Name, err
	}
	table := own.Private(d, "whole")
	own.Companions["whole"] = table
	_, err = fill(ctx, s, table, dr.Columns, dr.Result(d))
	return table, err
}

// fill creates a table of just these columns from a query.
func fill(ctx context.Context, s engine.Session, table engine.Name, columns []engine.Column, query string) (int64, error) {
	d := s.Dialect()
	declared := make([]string, len(columns))
	for i, c := range columns {
		declared[i] = d.Quote(c.Name) + " " + c.Type
	}
	if _, err := s.Exec(ctx, "CREATE TABLE "+d.Table(table)+" ("+strings.Join(declared, ", ")+")"); err != nil {
		return 0, err
	}
	return s.Exec(ctx, "INSERT INTO "+d.Table(table)+" "+query)
}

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
	for t := range c.entries {
		if t.draft == nil {
			continue
		}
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
