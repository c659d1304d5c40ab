package execute

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

func (r *run) newRecord(n *compile.Node, kind state.Kind) *state.Table {
	return &state.Table{
		ID: state.NewID(), Scope: n.Unit.Key, Key: n.Key, Model: n.Name, Project: r.Project, Kind: kind, Engine: n.Engine,
		Env: r.Env, Fingerprint: n.Fingerprint, BuiltAt: r.info.Now, History: materialize.History{None: true},
	}
}

// storage is where a build writes, and how its record commits with that.
type storage interface {
	// reserve sets the build's record, before its transaction begins.
	reserve(ctx context.Context, b *build) error
	// begin gives the build a transaction, at first and after each checkpoint.
	begin(ctx context.Context, b *build) error
	// open tells the strategy what is there.
	open(ctx context.Context, b *build) error
	// fit makes room for the output's columns, once they are known.
	fit(ctx context.Context, b *build) error
	// store commits the transaction and the record, in an order that no crash makes wrong.
	store(ctx context.Context, b *build, record *state.Table) error
	// scratch names a working table on an engine that has no temporary ones.
	scratch(b *build, unique string) engine.Name
	companion(b *build, label string) engine.Name
}

// ownStorage is a table or view in a schema of ours.
type ownStorage struct {
	// tables are the model's, with those of earlier attempts.
	tables []*state.Table
	// half is the unfinished table that the build goes on from in a copy, where a failed write may not be undone.
	half *state.Table
}

func (s *ownStorage) reserve(ctx context.Context, b *build) (err error) {
	r, st := b.r, b.r.st
	if b.inPlace {
		b.record, b.stored = b.start.Clone(), true
		return nil
	}
	if b.t.attempted {
		if st, err = r.load(ctx, r.Engines.Home); err != nil {
			return err
		}
	}
	s.tables, b.t.attempted = st.Scope(b.n.Unit.Key).ByModel[b.n.Key], true
	// The unit's snapshot may not have the rows of a table that was begun since.
	if i := slices.IndexFunc(s.tables, b.resumes); i >= 0 && r.tx == nil {
		if b.n.Engine == "" {
			b.record, b.stored, b.inPlace = s.tables[i].Clone(), true, true
			return nil
		}
		s.half = s.tables[i]
		b.start = s.half
	}
	b.record = s.fork(b)
	if b.n.Engine == "" {
		return nil
	}
	b.record.Pending, b.stored = true, true
	return r.Store.PutTable(ctx, b.record)
}

func (*ownStorage) begin(ctx context.Context, b *build) error {
	if b.n.Engine == "" {
		b.shared = cmp.Or(b.t.group, b.r.tx)
	}
	if b.shared == nil {
		return b.beginOwn(ctx, engine.TxOptions{})
	}
	b.m.Tx = b.shared.Tx
	return nil
}

// fit forks a table whose columns change, since the views over it were made for the old ones.
func (s *ownStorage) fit(ctx context.Context, b *build) error {
	if !b.inPlace || b.record.Partial || slices.Equal(b.output, b.start.Output()) {
		return nil
	}
	b.inPlace, b.stored, b.record = false, false, s.fork(b)
	return b.openTarget(ctx)
}

func (s *ownStorage) store(ctx context.Context, b *build, record *state.Table) error {
	if s.half != nil && record.Complete() {
		record.Orphan = s.half.Orphan // until it is published, it alone has those rows
		if err := b.commitWith(ctx, record, false); err != nil {
			return err
		}
		b.stored = false // or a failure here would drop it too
		return b.r.publisher.Drop(ctx, []*state.Table{s.half}, func(*state.Table) {})
	}
	if b.shared == nil {
		return b.commitWith(ctx, record, b.n.Engine == "")
	}
	b.shared.records[record.ID] = record
	if record.Reads != nil && b.t.mayAlterSession() {
		return resetSession(ctx, b.m.Tx)
	}
	return nil
}

// commitWith commits the build's own transaction and its record: together if
// they are in one database, and otherwise the record second.
func (b *build) commitWith(ctx context.Context, record *state.Table, together bool) error {
	var batch state.Batch
	if b.stored {
		batch.DeleteTable(record)
	}
	batch.AddTable(record)
	if together {
		if err := batch.Write(ctx, b.m.Tx); err != nil {
			return err
		}
	}
	if err := b.m.Tx.Commit(); err != nil || together {
		return err
	}
	return b.r.Store.Commit(context.WithoutCancel(ctx), &batch)
}

func (*ownStorage) scratch(b *build, _ string) engine.Name {
	return b.record.Private(b.n.DB.Dialect(), "t"+strconv.Itoa(b.serial))
}

func (*ownStorage) companion(b *build, label string) engine.Name {
	return b.record.Private(b.n.DB.Dialect(), "c_"+label)
}

// resumes reports whether t is the first part of this very build. Inputs with
// no version are trusted, as between two batches, unless all is to be built anew.
func (b *build) resumes(t *state.Table) bool {
	return t.Partial && !t.Pending && t.Fingerprint == b.n.Fingerprint && t.Origin == b.origin && t.Env == b.r.Env &&
		t.Checks == b.n.ChecksHash && maps.Equal(t.Began, b.inputs) && (b.inputs.Known() || !b.t.Scratch)
}

// fork returns the record of a new table that goes on from start.
func (s *ownStorage) fork(b *build) *state.Table {
	n, d := b.n, b.n.DB.Dialect()
	t := b.r.newRecord(n, state.KindTable)
	if n.Is(materialize.OutputView) {
		t.Kind = state.KindView
	}
	t.Name.Schema = model.SnapshotSchema(d, n.View)
	tables := slices.Concat(s.tables, b.r.st.Scope(n.Unit.Key).ByModel[n.Key])
	for i := 1; t.Name.Table == "" || slices.ContainsFunc(tables, func(other *state.Table) bool { return other.Name == t.Name }); i++ {
		suffix := "__" + n.Fingerprint
		if i > 1 {
			suffix += "_" + strconv.Itoa(i)
		}
		t.Name.Table = d.Fit(sqltree.Fold(n.View.Table), suffix)
	}
	// Versions keep counting, so that readers can tell which writes they have seen.
	t.Version = versionOf(b.t.old)
	if b.start != nil {
		if b.t.old == nil || b.start.ID != b.t.old.ID {
			t.Version = b.start.Version
		}
		t.Rewrites, t.Appended = slices.Clone(b.start.Rewrites), b.start.Appended
		if b.start.Strategy == n.Settings.Kind {
			t.State = maps.Clone(b.start.State)
		}
	}
	return t
}

// open fills a new table from start.
func (*ownStorage) open(ctx context.Context, b *build) (err error) {
	m := b.m
	switch {
	case b.inPlace:
		m.Existing = b.record.Columns
		return nil
	case b.start == nil:
		return nil
	}
	if err := copyCompanions(ctx, b); err != nil || b.n.Traits.Overwrites {
		return err
	}
	if err := copyTable(ctx, m.Tx, b.start.Name, m.Target); err != nil {
		return err
	}
	m.Existing, err = describe(ctx, m.Tx, m.Target)
	return err
}

func copyCompanions(ctx context.Context, b *build) error {
	for label, name := range b.start.Companions {
		if err := copyIfExists(ctx, b.m.Tx, name, b.companion(label)); err != nil {
			return err
		}
	}
	return nil
}

func copyTable(ctx context.Context, s engine.Session, from, to engine.Name) error {
	d := s.Dialect()
	if _, err := s.Exec(ctx, "CREATE TABLE "+d.Table(to)+" AS SELECT * FROM "+d.Table(from)); err != nil {
		return fmt.Errorf("fork %s: %w", from, err)
	}
	return nil
}
