package govern

import (
	"context"
	"database/sql"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/sample"
)

// Rows is the start of a query's result, as text: its Columns, up to 100 rows of
// Values in which NULL is nil, and whether there are More.
type Rows = sample.Rows

// Preview runs a definition's SELECT for any member, under the same rules as a
// model's SQL and within Options.QueryTimeout. It reads models as they are
// published. Only SQL is required.
func (g *Governor) Preview(ctx context.Context, user string, d Definition) (Rows, error) {
	return sample.Read(ctx, g.opts.QueryTimeout, func(ctx context.Context) (*relation.Relation, error) {
		query, err := g.resolve(ctx, user, d.Table, d.SQL)
		if err != nil {
			return nil, err
		}
		return relation.New("the query", func(ctx context.Context) (array.RecordReader, error) { return g.db.Read(ctx, query) }), nil
	})
}

// Query is like [Governor.Preview], but gives every row, for as long as ctx lasts.
// The workspace must be on the home engine.
func (g *Governor) Query(ctx context.Context, user, query string) (*sql.Rows, error) {
	if g.opts.Engine != "" {
		return nil, invalid("Query needs a workspace on the home engine: use Preview")
	}
	query, err := g.resolve(ctx, user, "", query)
	if err != nil {
		return nil, err
	}
	return g.wh.DB().QueryContext(ctx, query)
}

// MayRead returns an error unless the user's SQL could read the model with that full name.
func (g *Governor) MayRead(ctx context.Context, user, model string) error {
	a, err := g.accessFor(ctx, user, "")
	if err != nil {
		return err
	}
	if a.lookup([]string{names.Key(model)}) != model { // one of the workspace's own has taken the name
		return unreadable(model)
	}
	return a.readModel(ctx, model, model)
}

func (g *Governor) accessFor(ctx context.Context, user, self string) (*access, error) {
	viewer, err := g.actor(ctx, user, Member)
	if err != nil {
		return nil, err
	}
	if err := g.load(ctx); err != nil {
		return nil, err
	}
	return g.access(ctx, self, viewer)
}

// resolve examines a user's SELECT, and returns it as the workspace's engine takes
// it. table is the model whose SQL it would be, if any.
func (g *Governor) resolve(ctx context.Context, user, table, query string) (string, error) {
	if !tablePattern.MatchString(table) { // an editor previews before the form is complete
		table = ""
	}
	a, err := g.accessFor(ctx, user, table)
	if err != nil {
		return "", err
	}
	if err := checkText("the SQL", query, maxSQL); err != nil {
		return "", err
	}
	u, err := g.classifySelect(ctx, query)
	if err != nil {
		return "", err
	}
	if err := a.permit(ctx, u, false); err != nil {
		return "", err
	}
	t, err := g.newTrial(Definition{Mode: ModeTable, Table: table, SQL: query})
	if err != nil {
		return "", err
	}
	return t.sql(ctx)
}
