package execute

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// deliveryTarget writes outside the warehouse. No commit of ours covers that, so
// its entry is published first, and its record says what has been delivered.
type deliveryTarget struct{}

func (deliveryTarget) decide(ctx context.Context, r *run, t *task) (plan.Decision, error) {
	if err := r.recoverDelivery(ctx, t); err != nil {
		return plan.Decision{}, err
	}
	var facts plan.Facts
	if t.n.Is(materialize.OutputFile) {
		_, err := os.Stat(r.Compiler.Path(t.n.Traits.Path))
		facts.FileMissing = errors.Is(err, fs.ErrNotExist)
	}
	return r.decide(ctx, t, facts)
}

func (deliveryTarget) prepare(ctx context.Context, r *run, t *task, d plan.Decision) error {
	if err := r.follow(ctx, t, d, &destination{}); err != nil || d.Verb == plan.Write {
		return err
	}
	if t.table.Fingerprint == t.n.Fingerprint && t.confirmed == nil {
		return nil
	}
	if r.peeking {
		return errPending
	}
	record := t.table.Clone()
	if record.Fingerprint != t.n.Fingerprint {
		record.StandFor(t.n.Fingerprint, record.Reads)
	}
	if t.confirmed != nil {
		record.Reads, t.confirmed = t.confirmed, nil
	}
	t.table = record
	return r.Store.PutTable(ctx, record)
}

func (deliveryTarget) commit(r *run, t *task, e *state.Entry) {
	e.Table = state.DeliveryID(r.Env, t.n.Key)
}

// recoverDelivery learns from its marker whether a delivery that was cut short committed.
func (r *run) recoverDelivery(ctx context.Context, t *task) error {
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

// destination is someone else's table or file.
type destination struct {
	// intent is set if the transaction is in another database than the state.
	intent *state.Intent
}

// errInputsMoved asks for another attempt, on the state that has been loaded since.
var errInputsMoved = errors.New("an input has changed")

func (s *destination) begin(ctx context.Context, b *build) (err error) {
	if s.intent, err = b.declareIntent(ctx); err != nil {
		return err
	}
	r, home := b.r, engine.Session(b.r.Engines.Home)
	if err := b.beginOwn(ctx, engine.TxOptions{Snapshot: b.n.Engine == "" && len(r.unit.Inputs) > 0}); err != nil {
		return err
	}
	if b.n.Engine == "" {
		home = b.m.Tx
	}
	st, err := r.inputsMoved(ctx, home)
	if st == nil || err != nil {
		return err
	}
	r.st = st
	r.forget()
	return errInputsMoved
}

func (*destination) fit(context.Context, *build) error { return nil }

func (s *destination) store(ctx context.Context, b *build, record *state.Table) error {
	if s.intent != nil {
		if err := state.Mark(ctx, b.m.Tx, s.intent, record); err != nil {
			return err
		}
	}
	return b.commitWith(ctx, record, b.n.Engine == "" && s.intent == nil)
}

func (*destination) scratch(b *build, unique string) engine.Name {
	return engine.Name{Schema: model.SnapshotSchema(b.n.DB.Dialect(), b.n.View), Table: unique}
}

// companion lies beside the destination, since a transaction stays in one database.
func (*destination) companion(b *build, label string) engine.Name {
	name := b.record.Name
	name.Table = b.n.DB.Dialect().Fit(name.Table, "__"+label)
	return name
}

func (*destination) reserve(ctx context.Context, b *build) error {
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

func (*destination) open(ctx context.Context, b *build) error {
	if !b.n.Is(materialize.OutputExternal) {
		return nil
	}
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
func (b *build) declareIntent(ctx context.Context) (*state.Intent, error) {
	n := b.n
	if !n.Delivery() || n.Is(materialize.OutputFile) || !n.DB.Dialect().Transactional || n.Engine == "" && b.catalog() == "" {
		return nil, nil
	}
	intent := &state.Intent{Token: state.NewID(), Engine: n.Engine, Catalog: b.catalog()}
	type markers struct{ engine, catalog string }
	_, err := do(&b.r.schemas, markers{n.Engine, intent.Catalog}, func() (bool, error) {
		return true, b.r.Store.WithCatalog(ctx, func() error {
			return store.InTx(ctx, n.DB, engine.TxOptions{}, func(tx engine.Tx) error { return state.CreateMarkers(ctx, tx, intent.Catalog) })
		})
	})
	if err != nil {
		return nil, err
	}
	declared := b.record.Clone()
	declared.Intent = intent
	if err := b.r.Store.PutTable(ctx, declared); err != nil {
		return nil, err
	}
	b.t.table = declared
	return intent, nil
}
