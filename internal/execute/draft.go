package execute

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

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
