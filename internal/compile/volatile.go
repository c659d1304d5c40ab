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
	volatile := func(schema, function string) bool {
		if stable, ours := n.Unit.macros.stable[function]; ours {
			return !stable
		}
		return defined.volatile(schema, function)
	}
	if len(n.Traits.Varying) == 0 && !slices.ContainsFunc(nodes, func(m *Node) bool {
		s := m.Query.Summary
		return s != nil && (s.Volatile != "" || defined != nil || slices.ContainsFunc(s.Functions, func(f string) bool { return volatile("", f) }))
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

// functionBodies lists the functions that a database has beside those that we know: the schema, the name,
// whether a call needs no schema, whether it is volatile whatever its body, and its body.
var functionBodies = map[sqltree.Dialect]string{
	sqltree.DuckDB: `SELECT schema_name, function_name, in_search_path(database_name, schema_name), false, macro_definition
		FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL`,
	// VOLATILE is only the default there, so it counts just for a function whose body cannot be read.
	sqltree.Postgres: `SELECT nspname, proname, pg_function_is_visible(p.oid), provolatile = 'v' AND lanname IN ('c', 'internal'),
		CASE WHEN provolatile = 'i' THEN '' WHEN prosrc = '' THEN pg_get_functiondef(p.oid) ELSE prosrc END
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang JOIN pg_namespace n ON n.oid = pronamespace
		WHERE prokind = 'f' AND (nspname <> 'pg_catalog' OR provolatile = 'v')`,
}

// functionName has no schema where a call needs none.
type functionName struct{ schema, name string }

// definedFunctions says of each of a database's own functions whether it is volatile.
type definedFunctions map[functionName]bool

func (d definedFunctions) volatile(schema, function string) bool {
	if volatile, found := d[functionName{schema, function}]; found {
		return volatile
	}
	return d[functionName{name: function}] // in DuckDB's x.f(), x is an argument
}

// definedVolatile returns nil unless some models call a function that only the database knows.
func definedVolatile(ctx context.Context, s engine.Session, nodes []*Node) (definedFunctions, error) {
	dialect := s.Dialect().SQL
	if functionBodies[dialect] == "" || !slices.ContainsFunc(nodes, func(m *Node) bool {
		return m.Query.Summary != nil && slices.ContainsFunc(m.Query.Summary.Functions, func(f string) bool {
			_, ours := m.Unit.macros.stable[f]
			return !ours && !m.Query.Dialect.IsBuiltin(f)
		})
	}) {
		return nil, nil
	}
	defined, bodies := definedFunctions{}, map[functionName][]string{}
	var schema, name, body string
	var visible, volatile bool
	err := store.Each(ctx, s, functionBodies[dialect], nil, []any{&schema, &name, &visible, &volatile, &body}, func() error {
		keys := []functionName{{sqltree.Fold(schema), sqltree.Fold(name)}}
		if visible {
			keys = append(keys, functionName{name: sqltree.Fold(name)})
		}
		for _, key := range keys {
			defined[key] = defined[key] || volatile
			bodies[key] = append(bodies[key], body)
		}
		return nil
	})
	calls := func(body string) bool { return sqltree.CallsVolatile(dialect, body, defined.volatile) }
	for spread := true; spread; {
		spread = false
		for key, overloads := range bodies {
			if !defined[key] && slices.ContainsFunc(overloads, calls) {
				defined[key], spread = true, true
			}
		}
	}
	return defined, err
}
