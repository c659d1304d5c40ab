package execute

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// settle learns from its marker whether a delivery that was cut short committed.
func (r *run) settle(ctx context.Context, t *task) error {
	if t.table == nil || t.table.Intent == nil {
		return nil
	}
	db, err := r.Engines.Get(t.table.Intent.Engine)
	if err != nil {
		return err
	}
	record, err := state.Marked(ctx, db, t.table.Intent)
	if err != nil {
		return err
	}
	if record == nil {
		record = t.table.Clone()
		record.Intent = nil
	}
	if err := r.Store.PutTable(ctx, record); err != nil {
		return err
	}
	t.table = record
	return nil
}

func (b *build) chooseDestination(ctx context.Context) error {
	n := b.n
	b.record = b.r.newRecord(n, state.KindDelivery)
	b.record.ID, b.record.Name, b.record.Fingerprint, b.stored = state.DeliveryID(b.r.Env, n.Key), n.Traits.Destination, "", true
	if was := b.t.table; was != nil && was.Name == n.Traits.Destination && was.Engine == n.Engine {
		b.record, b.start = was.Clone(), was
		b.m.QueryChanged = was.Fingerprint != n.Fingerprint && was.Fingerprint != ""
		if was.Strategy != n.Settings.Kind || b.t.Scratch {
			b.record.State = nil
		}
	} else {
		b.start, b.m.QueryChanged = nil, false
	}
	if d := n.DB.Dialect(); !d.TempTables {
		if err := b.r.ensureSchema(ctx, n, model.SnapshotSchema(d, n.View)); err != nil {
			return err
		}
	}
	return b.prepareDestination(ctx)
}

// prepareDestination refuses a table of our own, and creates the schema of any other.
func (b *build) prepareDestination(ctx context.Context) error {
	n, to := b.n, b.n.Traits.Destination
	if !n.Is(materialize.OutputExternal) || to.Schema == "" {
		return nil
	}
	if schema := sqltree.Fold(to.Schema); schema == model.StateSchema || b.catalog() == "" && model.IsSnapshotSchema(schema) {
		return model.Invalid("it delivers to %s, in a schema that Interlace keeps for itself", to)
	}
	found, err := n.DB.Relations(ctx, to.Catalog, to.Schema, to.Table)
	if err != nil || len(found) > 0 {
		return err
	}
	return b.r.Store.WithCatalog(ctx, func() error {
		_, err := n.DB.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+n.DB.Dialect().SQL.Quote(to.Catalog, to.Schema))
		return err
	})
}

func (b *build) describeDestination(ctx context.Context) error {
	to := b.m.Target
	found, err := b.m.Tx.Relations(ctx, to.Catalog, to.Schema, to.Table)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		b.m.State = materialize.State{} // what it remembers is of a table that has gone
		return nil
	case found[0].IsView:
		return model.Invalid("it delivers to %s, which is a view", to)
	}
	b.m.Existing, err = describe(ctx, b.m.Tx, to)
	return err
}

// catalog returns the attached database that a delivery writes to, or "" for the engine's own.
func (b *build) catalog() string {
	n := b.n
	name := []string{n.Traits.Destination.Catalog, n.Traits.Destination.Schema}
	if name[0] == "" {
		name = []string{n.Traits.Destination.Schema, n.Traits.Destination.Table}
	}
	if n.Is(materialize.OutputStatement) && n.Query.Summary != nil {
		name = n.Query.Summary.Writes[0].Name
	}
	if n.Engine == "" && len(name) > 1 && slices.Index(b.r.Engines.Catalogs, sqltree.Fold(name[0])) > 0 {
		return name[0]
	}
	if n.Engine != "" && n.DB.Dialect().SQL == sqltree.DuckDB {
		return n.Traits.Destination.Catalog
	}
	return ""
}

// declareIntent records, before a delivery whose transaction cannot hold its
// record, where to look for its marker.
func (b *build) declareIntent(ctx context.Context) error {
	n := b.n
	if !n.Delivery() || n.Is(materialize.OutputFile) || !n.DB.Dialect().Transactional || n.Engine == "" && b.catalog() == "" {
		return nil
	}
	b.intent = &state.Intent{Token: state.NewID(), Engine: n.Engine, Catalog: b.catalog()}
	type markers struct{ engine, catalog string }
	_, err := do(&b.r.schemas, markers{n.Engine, b.intent.Catalog}, func() (bool, error) {
		return true, b.r.Store.WithCatalog(ctx, func() error {
			return state.InTx(ctx, n.DB, engine.TxOptions{}, func(tx engine.Tx) error { return state.CreateMarkers(ctx, tx, b.intent.Catalog) })
		})
	})
	if err != nil {
		return err
	}
	declared := b.record.Clone()
	declared.Intent = b.intent
	if err := b.r.Store.PutTable(ctx, declared); err != nil {
		return err
	}
	b.t.table = declared
	return nil
}
