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
	sql, err := r.selectFrom(ctx, up, up, nil)
	if err != nil {
		return nil, err
	}
	rows, err := r.session(up).Read(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	if _, err = to.Load(ctx, t.Name, rows); errors.Join(err, rows.Err()) != nil {
		return nil, errors.Join(err, rows.Err())
	}
	if t.Columns, err = describe(ctx, to, t.Name); err != nil {
		return nil, err
	}
	t.Pending = false
	return t, r.putTable(ctx, t)
}
