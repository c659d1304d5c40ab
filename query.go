package interlace

import (
	"context"
	"database/sql"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/relation"
)

// Query runs one statement on the home engine, and refuses any but a SELECT that
// only reads. Arguments stand for ?, $1 or, from [sql.Named], $name. Relative
// paths start from Config.Dir.
//
// It guards against mistakes, not against a hostile user, who could still read
// any table or file: give those a [Namespace].
func (w *Warehouse) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	query, err := w.core.Compiler.ReadOnly(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return w.DB().QueryContext(ctx, query)
}

// QueryRelation is like [Warehouse.Query], for reading the result as Arrow, or
// as structs with [relation.Rows]. The caller closes it.
func (w *Warehouse) QueryRelation(ctx context.Context, query string, args ...any) (*relation.Relation, error) {
	return w.relation(w.core.Compiler.ReadOnly(ctx, query, args))
}

// Namespace is what one tenant can see of a warehouse: its own models, its rows
// of the models that have a TenantKey, and those that are Shared. It goes by
// what is published, and needs no registry.
type Namespace struct {
	wh        *Warehouse
	name, env string
}

// Namespace returns a tenant's view of prod.
func (w *Warehouse) Namespace(name string) Namespace { return Namespace{wh: w, name: name} }

// In returns the tenant's view of another environment.
func (n Namespace) In(env string) Namespace {
	n.env = env
	return n
}

// Query runs one SELECT in DuckDB's dialect, with arguments as for [Warehouse.Query].
// The text may come from the tenant: any other table, a file, or a function that
// reaches beyond its arguments is refused. Limit its time with ctx.
func (n Namespace) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	query, err := n.confine(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return n.wh.DB().QueryContext(ctx, query)
}

// QueryRelation is like [Namespace.Query], for reading the result as Arrow or
// as structs. The caller closes it.
func (n Namespace) QueryRelation(ctx context.Context, query string, args ...any) (*relation.Relation, error) {
	return n.wh.relation(n.confine(ctx, query, args))
}

func (n Namespace) confine(ctx context.Context, query string, args []any) (string, error) {
	if err := model.CheckNamespace(n.name); err != nil {
		return "", err
	}
	env, st, err := n.wh.load(ctx, n.env)
	if err != nil {
		return "", err
	}
	return n.wh.core.Compiler.Confined(ctx, st, env, n.name, query, args)
}

func (w *Warehouse) relation(query string, err error) (*relation.Relation, error) {
	if err != nil {
		return nil, err
	}
	return relation.New("the query", func(ctx context.Context) (array.RecordReader, error) { return w.core.Engines.Home.Read(ctx, query) }), nil
}
