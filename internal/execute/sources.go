package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// binding renders SQL against this run's tables, for a reader's engine. It
// notes in uses, if that is not nil, the tables that the SQL names.
func (r *run) binding(reader *compile.Node, uses map[string]string) compile.Binding {
	return compile.Binding{Now: r.info.Now, Source: func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		d := reader.DB.Dialect()
		table := r.tableOf(up)
		switch {
		case up.Engine != reader.Engine:
			var err error
			if table, err = r.copyOf(ctx, up, reader); err != nil {
				return compile.Source{}, fmt.Errorf("copy %s to its engine: %w", up.Name, err)
			}
		case up.Is(materialize.OutputNone):
			if d.SQL == sqltree.DuckDB { // only translation needs them
				return compile.Source{}, nil
			}
			return compile.Source{Columns: r.Shape(ctx, up).Columns}, nil
		case up.Is(materialize.OutputExternal):
			return compile.Source{SQL: d.Table(up.Traits.Destination)}, nil
		case table == nil:
			return compile.Source{}, fmt.Errorf("the table of %s was %w", up.Name, model.ErrNotFound)
		}
		if uses != nil {
			uses[up.Key] = table.ID
		}
		return compile.Source{SQL: d.Table(table.Name), Columns: table.Columns}, nil
	}}
}

// selectFrom returns a query, for reader's engine, of some or all columns of a model.
func (r *run) selectFrom(ctx context.Context, reader, up *compile.Node, columns []string) (string, error) {
	bind := r.binding(reader, nil)
	src, err := bind.Source(ctx, up)
	if err != nil {
		return "", err
	}
	d := reader.DB.Dialect()
	if src.SQL == "" {
		rendered, err := r.Compiler.Render(ctx, up.Query, bind)
		if err != nil {
			return "", err
		}
		src.SQL = "(\n" + rendered.SQL + "\n) AS " + d.Quote("_model")
	}
	return selectSQL(d, src, columns), nil
}

func selectSQL(d *engine.Dialect, src compile.Source, columns []string) string {
	list := []string{"*"}
	if columns != nil {
		list = make([]string, len(columns))
	}
	for i, name := range columns {
		for _, c := range src.Columns { // the table's own spelling
			if sqltree.Fold(c.Name) == sqltree.Fold(name) {
				name = c.Name
			}
		}
		list[i] = d.Quote(name)
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + src.SQL
}

// copyOf returns a copy of a model's rows on a reader's engine, made once for each version.
func (r *run) copyOf(ctx context.Context, up, reader *compile.Node) (*state.Table, error) {
	return do(&r.copies, [2]string{up.Key, reader.Engine}, func() (*state.Table, error) {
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
		d := reader.DB.Dialect()
		t := r.newRecord(up, state.KindCopy)
		t.Engine, t.Reads, t.Version, t.Pending = reader.Engine, versions, versionOf(r.tableOf(up)), true
		t.Name = engine.Name{Schema: model.SnapshotSchema(d, up.View), Table: d.Fit(sqltree.Fold(up.View.Table), "__copy_"+t.ID)}
		if err := r.ensureSchema(ctx, reader, t.Name.Schema); err != nil {
			return nil, err
		}
		if err := r.Store.PutTable(ctx, t); err != nil {
			return nil, err
		}
		if err := r.transfer(ctx, up, reader.DB, t.Name); err != nil {
			return nil, err
		}
		if t.Columns, err = describe(ctx, reader.DB, t.Name); err != nil {
			return nil, err
		}
		t.Pending = false
		return t, r.Store.PutTable(ctx, t)
	})
}

func (r *run) transfer(ctx context.Context, up *compile.Node, to engine.Engine, name engine.Name) error {
	sql, err := r.selectFrom(ctx, up, up, nil)
	if err != nil {
		return err
	}
	rows, err := up.DB.Read(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Release()
	_, err = to.Load(ctx, name, rows)
	return errors.Join(err, rows.Err())
}

func describe(ctx context.Context, s engine.Session, name engine.Name) ([]engine.Column, error) {
	return s.Describe(ctx, "SELECT * FROM "+s.Dialect().Table(name))
}

// probe returns the rows of a model's probe, as text.
func (r *run) probe(ctx context.Context, n *compile.Node) (result string, err error) {
	rendered, err := r.Compiler.Render(ctx, n.ProbeQuery, r.binding(n, nil))
	if err != nil {
		return "", err
	}
	rows, err := n.DB.Query(ctx, rendered.SQL)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	names, err := rows.Columns()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for rows.Next() {
		values := make([]any, len(names))
		for i := range values {
			values[i] = new(any)
		}
		if err := rows.Scan(values...); err != nil {
			return "", err
		}
		for _, v := range values {
			fmt.Fprintf(&text, "%T %q,", *v.(*any), fmt.Sprint(*v.(*any)))
		}
	}
	return text.String(), rows.Err()
}

type schemaKey struct{ engine, schema string }

// createSchemas makes the schemas that the steps will need, at one commit an engine.
func (r *run) createSchemas(ctx context.Context) error {
	wanted := map[engine.Engine][]string{}
	for _, t := range r.tasks {
		if t.n.Broken || !t.n.HasView() || r.ChecksOnly {
			continue
		}
		at := schemaKey{t.n.Engine, model.SnapshotSchema(t.n.DB.Dialect(), t.n.View)}
		exists := t.old != nil && t.old.Kind != state.KindDelivery && at == schemaKey{t.old.Engine, t.old.Name.Schema}
		if _, known := r.schemas.cells.LoadOrStore(at, &cell{done: true, value: true}); !known && !exists {
			wanted[t.n.DB] = append(wanted[t.n.DB], at.schema)
		}
	}
	for db, schemas := range wanted {
		if err := r.makeSchemas(ctx, db, schemas...); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) ensureSchema(ctx context.Context, n *compile.Node, schema string) error {
	_, err := do(&r.schemas, schemaKey{n.Engine, schema}, func() (bool, error) { return true, r.makeSchemas(ctx, n.DB, schema) })
	return err
}

func (r *run) makeSchemas(ctx context.Context, db engine.Engine, schemas ...string) error {
	return r.Store.WithCatalog(ctx, func() error {
		return state.InTx(ctx, db, engine.TxOptions{}, func(tx engine.Tx) error {
			for _, schema := range schemas {
				if err := publish.CreateSchema(ctx, tx, schema); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
