package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// AllColumns, as a column's name, stands for every column of a model.
const AllColumns = "*"

// Trace returns a model's column lineage, given its inputs' columns. Inputs are
// identified by key, and what is not a model is left out.
func (p *Plan) Trace(ctx context.Context, n *compile.Node, columns func(*compile.Node) []engine.Column) (*sqltree.Lineage, error) {
	lineage := &sqltree.Lineage{}
	var traced []*compile.Node
	if q := n.Query; q != nil && q.Summary != nil && q.Summary.Kind == sqltree.KindSelect {
		tree, err := p.Compiler.Tree(ctx, n.Dialect, q.Text.SQL)
		if err != nil {
			return nil, n.Fail(err)
		}
		if tree != nil {
			traced = q.Refs
			lineage = sqltree.Trace(tree, func(name []string) sqltree.Input {
				if up := n.Lookup(name); up != nil {
					return sqltree.Input{ID: up.Key, Columns: columns(up)}
				}
				return external(name)
			})
		}
	}
	for _, up := range n.Parents {
		if key, ok := n.TenantFilter(up); ok {
			lineage.Rows = append(lineage.Rows, sqltree.ColumnRef{Input: up.Key, Column: keyIn(columns(up), key)})
		}
		if slices.Contains(traced, up) {
			continue
		}
		reads := n.ReadsOf(up)
		if reads == nil {
			reads, lineage.Whole = []string{AllColumns}, append(lineage.Whole, up.Key)
		}
		for _, name := range reads {
			lineage.Rows = append(lineage.Rows, sqltree.ColumnRef{Input: up.Key, Column: name})
		}
	}
	return lineage, nil
}

// IsModel reports whether an input of a lineage is a model's key.
func IsModel(input string) bool { return !strings.HasPrefix(input, externalPrefix) }

// Needs returns the columns that a model reads of each stored model, by key,
// looking through views and ephemerals. An empty list needs only the row count.
func (p *Plan) Needs(ctx context.Context, n *compile.Node, columns func(*compile.Node) []engine.Column) (map[string][]string, error) {
	wanted := map[*compile.Node][]string{n: {AllColumns}}
	needs := map[string][]string{}
	for len(wanted) > 0 {
		// The last in order has heard from all its readers.
		next := slices.MaxFunc(slices.Collect(maps.Keys(wanted)), func(a, b *compile.Node) int {
			if a.Before(b) {
				return -1
			}
			return 1
		})
		outputs := wanted[next]
		delete(wanted, next)
		if next != n && !next.Virtual() {
			slices.Sort(outputs)
			needs[next.Key] = slices.Compact(outputs)
			continue
		}
		lineage, err := p.Trace(ctx, next, columns)
		if err != nil {
			return nil, err
		}
		if slices.Contains(outputs, AllColumns) {
			outputs = nil
		}
		for _, up := range next.Parents {
			wanted[up] = append([]string{}, wanted[up]...)
		}
		for _, ref := range lineage.Needs(outputs) {
			if IsModel(ref.Input) {
				up := p.Graph.Node(ref.Input)
				wanted[up] = append(wanted[up], ref.Column)
			}
		}
	}
	return needs, nil
}

// keyIn returns a TenantKey as its table spells it.
func keyIn(columns []engine.Column, key string) string {
	c, _ := contract.Find(columns, key)
	return cmp.Or(c.Name, key)
}
