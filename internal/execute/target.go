package execute

import (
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

// chooseTarget sets the record of the table to write.
func (b *build) chooseTarget(ctx context.Context) error {
	switch {
	case b.n.Delivery():
		return b.chooseDestination(ctx)
	case b.inPlace:
		b.record, b.stored = b.start.Clone(), true
		return nil
	}
	// An earlier attempt may have added tables that r.st lacks.
	if b.t.attempted {
		st, err := b.r.Store.Load(ctx)
		if err != nil {
			return err
		}
		b.t.tables = st.Scope(b.n.Unit.Key).ByModel[b.n.Key]
	} else {
		b.t.tables, b.t.attempted = b.r.st.Scope(b.n.Unit.Key).ByModel[b.n.Key], true
	}
	for _, t := range b.t.tables {
		if b.resumes(t) {
			b.record, b.stored, b.inPlace = t.Clone(), true, true
			return nil
		}
	}
	b.record = b.fork()
	if b.n.Engine == "" {
		return nil
	}
	b.record.Pending, b.stored = true, true
	return b.r.Store.PutTable(ctx, b.record)
}

// resumes reports whether t is the first part of this very build. Inputs with
// no version are trusted, as between two batches, unless all is to be built anew.
func (b *build) resumes(t *state.Table) bool {
	return t.Partial && !t.Pending && t.Fingerprint == b.n.Fingerprint && t.Origin == b.origin && t.Env == b.r.Env &&
		t.Checks == b.n.ChecksHash && maps.Equal(t.Began, b.inputs) && (b.inputs.Known() || !b.t.Scratch)
}

// fork returns the record of a new table that goes on from start.
func (b *build) fork() *state.Table {
	n, d := b.n, b.n.DB.Dialect()
	t := b.r.newRecord(n, state.KindTable)
	if n.Is(materialize.OutputView) {
		t.Kind = state.KindView
	}
	t.Name.Schema = model.SnapshotSchema(d, n.View)
	tables := slices.Concat(b.t.tables, b.r.st.Scope(n.Unit.Key).ByModel[n.Key])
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
		t.Rewrites, t.Appended = slices.Clone(b.start.Rewrites), b.start.Appended
		if b.start.Strategy == n.Settings.Kind {
			t.State = maps.Clone(b.start.State)
		}
	}
	return t
}

// openTarget fills a new table from start, and tells the strategy what is there.
func (b *build) openTarget(ctx context.Context) (err error) {
	m := b.m
	m.Target, m.State, m.Existing = b.record.Name, stateOf(b.record), nil
	switch {
	case b.n.Is(materialize.OutputExternal):
		return b.describeDestination(ctx)
	case b.n.Delivery():
		return nil
	case b.inPlace:
		m.Existing = b.record.Columns
		return nil
	case b.start == nil:
		return nil
	}
	for label, name := range b.start.Companions {
		if err := copyIfExists(ctx, m.Tx, name, b.companion(label)); err != nil {
			return err
		}
	}
	if b.n.Traits.Overwrites {
		return nil
	}
	if err := copyTable(ctx, m.Tx, b.start.Name, m.Target); err != nil {
		return err
	}
	m.Existing, err = describe(ctx, m.Tx, m.Target)
	return err
}

func copyTable(ctx context.Context, s engine.Session, from, to engine.Name) error {
	d := s.Dialect()
	if _, err := s.Exec(ctx, "CREATE TABLE "+d.Table(to)+" AS SELECT * FROM "+d.Table(from)); err != nil {
		return fmt.Errorf("fork %s: %w", from, err)
	}
	return nil
}
