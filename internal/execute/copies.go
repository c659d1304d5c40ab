package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// copyOf returns a copy of a model's rows on a reader's engine, made once for each version.
func (r *run) copyOf(ctx context.Context, up, reader *compile.Node) (*state.Table, error) {
	versions, err := r.tracker.Offers(ctx, up)
	if err != nil {
		return nil, err
	}
	for _, t := range r.st.Scope(up.Unit.Key).ByModel[up.Key] {
		sameRows := versions.Known() && maps.Equal(t.Reads, versions) && (!up.Virtual() || t.Fingerprint == up.Fingerprint)
		if t.Kind == state.KindCopy && t.Engine == reader.Engine && t.Complete() && sameRows {
			return t, nil
		}
	}
	if r.peeking {
		return nil, errPending
	}
	key := [3]string{up.Key, reader.Engine, fmt.Sprint(versions)}
	makeCopy := func() (*state.Table, error) { return r.makeCopy(ctx, up, reader, versions) }
	// A transaction sees only the copies that its own unit had before it began.
	if r.tx != nil {
		return do(&r.tx.copies, key, func() (*state.Table, error) {
			if t, ok := r.ownCopies.Load(key); ok {
				return t.(*state.Table), nil
			}
			return makeCopy()
		})
	}
	t, err := do(&r.copies, key, makeCopy)
	if err == nil {
		r.ownCopies.Store(key, t)
	}
	return t, err
}

func (r *run) makeCopy(ctx context.Context, up, reader *compile.Node, versions state.Versions) (*state.Table, error) {
	to, d := r.session(reader), reader.DB.Dialect()
	t := r.newRecord(up, state.KindCopy)
	t.Engine, t.Reads, t.Version, t.Pending = reader.Engine, versions, versionOf(r.tableOf(up)), true
	t.Name = engine.Name{Schema: model.SnapshotSchema(d, up.View), Table: d.Fit(sqltree.Fold(up.View.Table), "__copy_"+t.ID)}
	if err := r.ensureSchema(ctx, reader, t.Name.Schema); err != nil {
		return nil, err
	}
	if err := r.putTable(ctx, t); err != nil {
		return nil, err
	}
	done, err := r.copyChanges(ctx, up, reader, t)
	if err == nil && !done {
		var sql string
		if sql, err = r.selectFrom(ctx, up, up, nil); err == nil {
			t.Upkeep.Rows, err = moveRows(ctx, r.session(up), sql, to, t.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	if t.Columns, err = describe(ctx, to, t.Name); err != nil {
		return nil, err
	}
	if up.Engine == "" && up.Is(materialize.OutputTable) && d.Atomic != engine.AtomicNone { // it has a use for the table's log
		t.Upkeep.Read = copyCost * t.Upkeep.Rows
	}
	t.Pending = false
	return t, r.putTable(ctx, t)
}

// moveRows creates a table from the rows of a query on another engine.
func moveRows(ctx context.Context, from engine.Session, query string, to engine.Session, table engine.Name) (int64, error) {
	rows, err := from.Read(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Release()
	n, err := to.Load(ctx, table, rows)
	return n, errors.Join(err, rows.Err())
}
