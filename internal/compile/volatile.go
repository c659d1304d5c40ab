package compile

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// VolatileColumns names the columns of a SQL model's output that may differ
// between two runs over the same rows.
func (c *Compiler) VolatileColumns(ctx context.Context, n *Node, output []engine.Column) ([]string, error) {
	nodes := append(n.seenThrough(), n)
	volatile := func(function string) bool {
		stable, known := n.Unit.macros.stable[function]
		return known && !stable
	}
	if len(n.Traits.Varying) == 0 && !slices.ContainsFunc(nodes, func(m *Node) bool {
		s := m.Query.Summary
		return s != nil && (s.Volatile != "" || slices.ContainsFunc(s.Functions, volatile))
	}) {
		return nil, nil
	}
	var trees []*sqltree.Statement
	for _, m := range nodes {
		parser, _, err := c.parserFor(ctx, m.Dialect)
		if err != nil {
			return nil, err
		}
		if m.Query.Summary == nil || parser == nil {
			continue
		}
		q := m.Query
		if len(m.Traits.Varying) > 0 {
			marks := map[string]string{}
			for _, name := range m.Traits.Varying {
				marks[name] = "'" + sqltree.Varying + "'"
			}
			if q, err = c.Body(ctx, m, marks); err != nil {
				return nil, err
			}
		}
		tree, err := parser.Parse(ctx, q.Text.SQL)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return sqltree.VolatileColumns(output, volatile, trees...), nil
}
