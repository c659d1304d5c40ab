package compile

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/store"
)

// VolatileColumns names the columns of a SQL model's output that may differ
// between two runs over the same rows.
func (c *Compiler) VolatileColumns(ctx context.Context, s engine.Session, n *Node, output []engine.Column) ([]string, error) {
	nodes := append(n.seenThrough(), n)
	defined, err := definedVolatile(ctx, s, nodes)
	if err != nil {
		return nil, err
	}
	volatile := func(function string) bool {
		stable, known := n.Unit.macros.stable[function]
		return known && !stable || defined[function]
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

// functionBodies lists the name and text of each function that someone has defined in the database.
var functionBodies = map[sqltree.Dialect]string{
	sqltree.DuckDB: "SELECT function_name, macro_definition FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL",
	// VOLATILE is only the default there, so it counts just for a function whose body cannot be read.
	sqltree.Postgres: `SELECT proname, CASE WHEN lanname NOT IN ('c', 'internal') THEN pg_get_functiondef(p.oid) WHEN provolatile = 'v' THEN 'random()' ELSE '' END
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE prokind = 'f' AND pronamespace <> 'pg_catalog'::regnamespace`,
}

// definedVolatile returns the volatile ones among the database's own functions, if some models call any.
func definedVolatile(ctx context.Context, s engine.Session, nodes []*Node) (map[string]bool, error) {
	query := functionBodies[s.Dialect().SQL]
	if query == "" || !slices.ContainsFunc(nodes, func(m *Node) bool {
		return m.Query.Summary != nil && slices.ContainsFunc(m.Query.Summary.Functions, func(f string) bool {
			_, ours := m.Unit.macros.stable[f]
			return !ours && !m.Query.Dialect.IsBuiltin(f)
		})
	}) {
		return nil, nil
	}
	bodies, volatile := map[string]string{}, map[string]bool{}
	var name, body string
	err := store.Each(ctx, s, query, nil, []any{&name, &body}, func() error {
		bodies[sqltree.Fold(name)] += body + "\n"
		return nil
	})
	for before := -1; before != len(volatile); {
		before = len(volatile)
		for name, body := range bodies {
			if sqltree.MentionsVolatile(body, func(called string) bool { return volatile[called] }) {
				volatile[name] = true
			}
		}
	}
	return volatile, err
}
