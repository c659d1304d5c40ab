package execute

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// binding renders SQL against this run's tables, for a reader's engine. It
// notes in uses, if that is not nil, the tables that the SQL names.
func (r *run) binding(reader *compile.Node, uses map[string]string) compile.Binding {
	return compile.Binding{Now: r.info.Now, Session: r.session(reader), Source: func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		d := reader.DB.Dialect()
		table := r.tableOf(up)
		var original []engine.Column
		switch {
		case up.Engine != reader.Engine:
			if table != nil {
				original = table.Columns
			}
			var err error
			if table, err = r.copyOf(ctx, up, reader); err != nil {
				return compile.Source{}, fmt.Errorf("copy %s to its engine: %w", up.Name, err)
			}
		case uses != nil && r.draftOf(up) != nil: // a view outlasts the preview
			table = r.draftOf(up).to
		case up.Is(materialize.OutputNone), uses == nil && r.overDraft(up):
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
		return compile.Source{SQL: d.Table(table.Name), Columns: table.Columns, Original: original}, nil
	}}
}

// selectFrom returns a query, for reader's engine, of some or all columns of a model.
func (r *run) selectFrom(ctx context.Context, reader, up *compile.Node, columns []string) (string, error) {
	return r.selectFor(ctx, reader, reader, up, columns)
}

// selectFor is selectFrom for the engine of another model, at. It gives only the rows that reader may see.
func (r *run) selectFor(ctx context.Context, reader, at, up *compile.Node, columns []string) (string, error) {
	bind := r.binding(at, nil)
	src, err := bind.Source(ctx, up)
	if err != nil {
		return "", err
	}
	d := at.DB.Dialect()
	if src.SQL == "" {
		rendered, err := r.Compiler.Render(ctx, up.Query, bind)
		if err != nil {
			return "", err
		}
		src.SQL = "(\n" + rendered.SQL + "\n) AS " + d.Quote("_model")
	}
	own, err := reader.TenantCondition(d, up, src.Columns)
	if own != "" {
		src.SQL += " WHERE " + own
	}
	return selectSQL(d, src, columns), err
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

func describe(ctx context.Context, s engine.Session, name engine.Name) ([]engine.Column, error) {
	return s.Describe(ctx, "SELECT * FROM "+s.Dialect().Table(name))
}
