package execute

import (
	"context"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

type schemaKey struct{ engine, schema string }

// createSchemas makes the schemas that the steps will need, at one commit an
// engine. Two transactions could not both make one.
func (a *apply) createSchemas(ctx context.Context) error {
	wanted := map[string][]string{}
	want := func(n *compile.Node, schema string, exists bool) {
		if _, known := a.schemas.cells.LoadOrStore(schemaKey{n.Engine, schema}, &cell{done: true, value: true}); !known && !exists {
			wanted[n.Engine] = append(wanted[n.Engine], schema)
		}
	}
	for _, s := range a.Steps {
		n := s.Node
		if n.Broken || s.Fault != nil || !n.HasView() || a.ChecksOnly {
			continue
		}
		exists := s.Table != nil && s.Table.Kind != state.KindDelivery && s.Table.Engine == n.Engine
		if s.Action != plan.Keep || !exists {
			snapshots := model.SnapshotSchema(n.DB.Dialect(), n.View)
			want(n, snapshots, exists && s.Table.Name.Schema == snapshots)
			want(n, a.View(n).Schema, exists)
		}
	}
	for name, schemas := range wanted {
		db, err := a.Engines.Get(name)
		if err == nil {
			err = a.makeSchemas(ctx, db, schemas...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) ensureSchema(ctx context.Context, n *compile.Node, schema string) error {
	if r.tx != nil && n.Engine == "" {
		return publish.CreateSchema(ctx, r.tx.Tx, schema)
	}
	_, err := do(&r.schemas, schemaKey{n.Engine, schema}, func() (bool, error) { return true, r.makeSchemas(ctx, n.DB, schema) })
	return err
}

func (a *apply) makeSchemas(ctx context.Context, db engine.Engine, schemas ...string) error {
	return a.Store.WithCatalog(ctx, func() error {
		return store.InTx(ctx, db, engine.TxOptions{}, func(tx engine.Tx) error {
			for _, schema := range schemas {
				if err := publish.CreateSchema(ctx, tx, schema); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
