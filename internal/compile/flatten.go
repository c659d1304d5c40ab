package compile

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/translate"
)

// maxFlattened bounds the views that Flatten writes out, which each that is read twice doubles.
const maxFlattened = 200

// Flattens reports whether Flatten can take the model.
func (n *Node) Flattens() bool {
	for queue, seen := []*Node{n}, 0; len(queue) > 0; queue, seen = queue[1:], seen+1 {
		m := queue[0]
		if seen > maxFlattened || m.Query == nil || m.Dialect != sqltree.DuckDB || slices.ContainsFunc(m.Parents, func(up *Node) bool { return up.Engine != "" }) {
			return false
		}
		for _, up := range m.Query.Refs {
			if up != nil && up.Virtual() {
				queue = append(queue, up)
			}
		}
	}
	return true
}

// Flatten parses a model's query in DuckDB's dialect, with each view that it reads written out in
// its place. It then names only stored tables.
func (c *Compiler) Flatten(ctx context.Context, n *Node, b Binding) (*sqltree.Statement, error) {
	r := &renderer{c: c, bind: b, dialect: n.DB.Dialect(), probing: true}
	if r.dialect.SQL != sqltree.DuckDB {
		r.dialect = &engine.Dialect{SQL: sqltree.DuckDB}
	}
	r.bind.Source = func(ctx context.Context, up *Node) (Source, error) {
		src, err := b.Source(ctx, up)
		if err != nil || !up.Virtual() {
			return src, err
		}
		body, err := r.render(ctx, up.Query, nil)
		return Source{SQL: "(\n" + body.SQL + "\n)", Columns: src.Columns}, err
	}
	out, err := r.render(ctx, n.Query, nil)
	if err != nil {
		return nil, err
	}
	return c.Tree(ctx, sqltree.DuckDB, out.SQL)
}

// ForEngine returns a query in DuckDB's dialect, over stored tables, as an engine can run it.
// columns describes those tables, by their quoted names.
func (c *Compiler) ForEngine(ctx context.Context, d *engine.Dialect, sql string, columns map[string][]engine.Column) (string, error) {
	if d.SQL == sqltree.DuckDB {
		return sql, nil
	}
	tree, err := c.Tree(ctx, sqltree.DuckDB, sql)
	if err != nil {
		return "", err
	}
	return translate.Print(tree, translate.Options{To: d, Table: func(name []string) translate.Table {
		return translate.Table{SQL: d.SQL.Quote(name...), Columns: columns[sqltree.DuckDB.Quote(name...)]}
	}})
}

// IsScalar reports whether a function is one of the host's, which give one value a row.
func (n *Node) IsScalar(function string) bool {
	_, known := n.Unit.macros.stable[function]
	return known
}

// ReadsOnlyOwnRows reports whether all that a namespace's model sees of a table are its tenant's rows.
func (n *Node) ReadsOnlyOwnRows(up *Node) bool {
	if _, filtered := n.TenantFilter(up); !filtered || len(n.Hooks) > 0 {
		return false
	}
	return !slices.ContainsFunc(append(n.seenThrough(), n), func(m *Node) bool {
		_, filtered := m.TenantFilter(up)
		return slices.Contains(m.Parents, up) && (!filtered || m.Query != nil && !slices.Contains(m.Query.Refs, up))
	})
}

// seenThrough returns the views and ephemerals between the model and stored tables.
func (n *Node) seenThrough() []*Node {
	var views []*Node
	for queue := slices.Clone(n.Parents); len(queue) > 0; queue = queue[1:] {
		if up := queue[0]; up.Virtual() && !slices.Contains(views, up) {
			views, queue = append(views, up), append(queue, up.Parents...)
		}
	}
	return views
}
