package sqltree

import (
	"cmp"
	"time"
)

// CutQuery is what ProveCuts works from.
type CutQuery struct {
	Statement *Statement
	// Inputs should give types, without which little is proved across a join. The type of a column
	// with a collation must name it, as in VARCHAR COLLATE NOCASE.
	Inputs Resolver
	// Params maps each name to its literal.
	Params map[string]string
	// Scalar, if set, reports whether a function that is not built in gives one value a row.
	Scalar func(function string) bool
}

// Cut says which rows of an input decide the output rows that have given values in one column.
//
// For any set of values, those output rows are the same whether the input is whole or has only the
// rows for which SQL gives one of the values, and any others besides. The rest of the output may be
// wrong then, so the caller filters it too. Cuts hold together, for any number of inputs and columns.
//
// It follows that a change to an input row touches only the output rows that have its value.
type Cut struct {
	// Obstacle names the construct that prevents a proof. The rest means nothing unless it is empty.
	Obstacle string
	// Nulls says that the set may hold NULL. Otherwise any row may decide the output rows with NULL,
	// as below the optional side of an outer join.
	Nulls bool
	// Column is set if the expression is a column, or rounds or shifts a column of times.
	// An expression in [lo, hi) then means a column in [lo-Before, hi+After).
	Column        string
	Before, After time.Duration

	sql    string
	paths  *[]Path // for a Route
	equals Const   // for a Filter
}

// SQL returns the expression in DuckDB's dialect, over the input's columns. It fails on no row,
// not even on one that the query would have filtered out.
func (c Cut) SQL() string { return c.sql }

// Cuts answers which inputs of one query may be cut. It is not safe for concurrent use.
type Cuts struct {
	failure string
	output  relation
	terms   terms

	withNulls, withoutNulls, withRoutes *prover
}

// ProveCuts resolves a query's names. Its proofs work from a list of constructs that are known to be safe.
func ProveCuts(q CutQuery) *Cuts {
	b := newBinder(q.Statement, q.Inputs, q.Params)
	b.scalar = q.Scalar
	c := &Cuts{output: b.statement(), terms: terms{made: map[*value]*term{}, types: map[*value]valueType{}}}
	c.failure = b.failure
	if q.Statement == nil {
		c.failure = "SQL that is not analysed"
	}
	c.withNulls = newProver(&c.terms, true)
	c.withoutNulls = newProver(&c.terms, false)
	c.withRoutes = newProver(&c.terms, true)
	c.withRoutes.routes = true
	return c
}

// Cut proves how one mention of a table may be cut, to keep the rows with given values in an output column.
func (c *Cuts) Cut(column string, table TableRef) Cut { return c.CutAll(column, table) }

// CutAll is Cut for mentions that are all cut in the same way.
func (c *Cuts) CutAll(column string, tables ...TableRef) Cut {
	forms, obstacle := c.formsOf(column)
	if obstacle != "" {
		return Cut{Obstacle: obstacle}
	}
	cut := c.withNulls.query(c.output.step, forms).all(tables)
	if cut.Obstacle != "" {
		return c.withoutNulls.query(c.output.step, forms).all(tables)
	}
	cut.Nulls = true
	return cut
}

func (c *Cuts) formsOf(column string) (forms []*term, obstacle string) {
	if c.failure != "" {
		return nil, c.failure
	}
	candidates, _ := c.output.cols.numbered().find(column)
	if len(candidates) == 0 {
		return nil, "an output without the column " + column
	}
	return usable(c.terms.of(oneOf(candidates))), ""
}

// Groups reports whether GROUP BY or an aggregate may make one output row of several. Window
// functions and subqueries in expressions do not count.
func Groups(s *Statement) (found bool) {
	var visit func(Node) bool
	visit = func(n Node) bool {
		switch n := n.(type) {
		case *Subquery:
			Walk(n.Left, visit)
			return false
		case *Select:
			found = found || len(n.GroupBy) > 0 || n.GroupingSets != nil || n.GroupByAll || n.Having != nil
		case *Pivot:
			found = found || !n.Unpivot
		case *TableFunc:
			found = found || n.Query != nil && Groups(n.Query)
		case *Call:
			found = found || n.Over == nil && s.Dialect.IsAggregate(n.Name)
		}
		return !found
	}
	Walk(s.Query, visit)
	return found
}

// cutBy returns the Cut for the best of some terms over an input's columns.
func cutBy(forms []*term) Cut {
	for _, t := range forms {
		if column, s := t.timeColumn(); column != nil {
			return Cut{Column: column.column.ref.Column, Before: s.before, After: s.after, sql: t.sql()}
		}
	}
	return Cut{sql: "try(" + forms[0].sql() + ")"}
}

// findings holds the Cut of each table below a step, by its offset. It is not changed once returned.
type findings map[int]Cut

func (f findings) all(tables []TableRef) Cut {
	all := Cut{Obstacle: "a query that does not read it"}
	for i, table := range tables {
		cut, ok := f[table.Offset]
		if !ok {
			cut.Obstacle = "an unused CTE, query() or query_table()"
		}
		if i > 0 {
			cut = both(all, cut)
		}
		all = cut
	}
	return all
}

// both returns the cut for a table that is read twice.
func both(a, b Cut) Cut {
	if a == b {
		return a
	}
	if a.paths != nil && b.paths != nil {
		return a.withPathsOf(b)
	}
	return Cut{Obstacle: cmp.Or(a.Obstacle, b.Obstacle, "two uses of it that need different rows")}
}

// either returns the better of two proofs about the same tables.
func either(a, b findings) findings {
	out := make(findings, len(a))
	for offset, cut := range a {
		if cut.Obstacle != "" && b[offset].Obstacle == "" {
			cut = b[offset]
		}
		out[offset] = cut
	}
	return out
}
