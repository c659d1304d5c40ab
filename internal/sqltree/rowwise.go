package sqltree

import (
	"cmp"
	"slices"
	"strings"
)

// RowWise says over which of its tables a query can be run piece by piece: with
// the other tables held still, the results for the pieces add up to the result
// for the whole. It survives a JSON round trip.
type RowWise struct {
	// Offsets has the TableRef.Offset of each such mention. A table qualifies
	// only if the query has no other mention of it, and nothing volatile.
	Offsets []int `json:"offsets,omitempty"`
	// Obstacle names the construct that rules out every table, if there is one.
	Obstacle string `json:"obstacle,omitempty"`
}

// ProveRowWise finds the tables over which a query works row by row. Functions
// for which IsBuiltin is false are taken to be scalar; the caller decides about those.
func ProveRowWise(s *Statement) RowWise {
	if s.Kind != KindSelect || s.Query == nil {
		return RowWise{Obstacle: "a statement that is not a query"}
	}
	p := &rowProof{ctes: map[*TableName]*CTE{}, uses: map[*CTE]int{}}
	scopeWalker(func(n Node, sc *scope) bool {
		if t, ok := n.(*TableName); ok {
			p.ctes[t] = sc.findCTE(t.Name)
			p.uses[p.ctes[t]]++
		}
		p.Obstacle = cmp.Or(p.Obstacle, obstacle(n))
		return p.Obstacle == ""
	}).walk(s.Query, nil)
	if p.Obstacle == "" {
		p.query(s.Query)
	}
	return p.RowWise
}

// obstacle counts wherever it stands: even in a lookup, most of these may
// answer differently over the same rows.
func obstacle(n Node) string {
	switch n := n.(type) {
	case *Query:
		if n.Limit != nil || n.Offset != nil {
			return "LIMIT or OFFSET"
		}
	case *Select:
		return n.obstacle()
	case *Call:
		return n.obstacle()
	case *SetOp:
		return string(n.Op)
	case *Pivot:
		return "PIVOT or UNPIVOT"
	case *Opaque:
		return cmp.Or(n.What, "an unknown construct")
	case *Join:
		if n.AsOf || n.Kind == PositionalJoin {
			return "an ASOF or POSITIONAL join"
		}
	case *TableName:
		if n.At != nil || n.Sample != nil {
			return "AT or a sample"
		}
	case *TableFunc:
		if n.Query != nil || n.Call.Name == "query_table" {
			return n.Call.Name + "()"
		}
	case *ColumnName:
		if hasName([]string{"rowid", "ctid"}, n.Name[len(n.Name)-1]) {
			return "a row's address"
		}
	}
	return ""
}

func (s *Select) obstacle() string {
	switch {
	case s.Distinct || len(s.DistinctOn) > 0:
		return "DISTINCT"
	case len(s.GroupBy) > 0 || s.GroupingSets != nil || s.GroupByAll || s.Having != nil:
		return "an aggregate"
	case s.Qualify != nil:
		return "a window function"
	case s.Sample != nil:
		return "a sample"
	}
	return ""
}

func (c *Call) obstacle() string {
	switch {
	case c.Over != nil:
		return "a window function"
	case aggregates[c.Name] || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return "an aggregate"
	}
	return ""
}

type rowProof struct {
	RowWise
	ctes map[*TableName]*CTE
	uses map[*CTE]int
}

func (p *rowProof) query(q *Query) {
	if s, ok := q.Body.(*Select); ok {
		p.source(s.From)
	}
}

// source follows the sides of joins whose rows each decide their own results.
// The other side of an outer join does not: a new row there takes a result away.
func (p *rowProof) source(s Source) {
	switch s := s.(type) {
	case *TableName:
		if cte := p.ctes[s]; cte == nil {
			p.Offsets = append(p.Offsets, s.Offset())
		} else if p.uses[cte] == 1 {
			p.query(cte.Query)
		}
	case *Derived:
		p.query(s.Query)
	case *Join:
		if slices.Contains([]JoinKind{InnerJoin, CrossJoin, LeftJoin, SemiJoin, AntiJoin}, s.Kind) {
			p.source(s.Left)
		}
		if slices.Contains([]JoinKind{InnerJoin, CrossJoin, RightJoin}, s.Kind) {
			p.source(s.Right)
		}
	}
}

// Varying is the text of a literal that [VolatileColumns] takes for a volatile value.
// A call could not stand everywhere that a literal can, as in DATE '...'.
const Varying = "__il_varying"

// VolatileColumns returns the names among output that may take their values from
// a volatile built-in function, or one for which volatile is true. The statements
// are a query and those that it reads through. It follows names, not scopes, so
// a column that shares its name with a volatile one counts too.
func VolatileColumns(output []Column, volatile func(function string) bool, statements ...*Statement) []string {
	var items []Item
	for _, s := range statements {
		Walk(s.Query, func(n Node) bool {
			switch n := n.(type) {
			case *Select:
				items = append(items, n.Items...)
			case *Star:
				items = append(items, n.Replace...)
			}
			return true
		})
	}
	t := taint{volatile: volatile, names: map[string]bool{}, unnamed: map[string]bool{}}
	for before := -1; before != len(t.names); {
		before = len(t.names)
		for _, it := range items {
			t.spread(it)
		}
	}
	var found []string
	for _, c := range output {
		if t.covers(Fold(c.Name)) {
			found = append(found, c.Name)
		}
	}
	return found
}

type taint struct {
	volatile func(string) bool
	// names are aliases. unnamed are parts of the names that engines make up for other items.
	names, unnamed map[string]bool
}

func (t taint) spread(it Item) {
	if _, star := it.Expr.(*Star); star {
		return
	}
	Walk(it.Expr, func(n Node) bool {
		cause := ""
		switch n := n.(type) {
		case *Call:
			if n.volatile() || t.volatile(n.Name) {
				cause = n.Name + "("
			}
		case *Const:
			if n.Value == Varying {
				cause = Varying
			}
		case *ColumnName:
			if n.volatile() {
				cause = Fold(n.Name[0])
			} else if it.Name != "" && t.names[Fold(n.Name[len(n.Name)-1])] {
				cause = it.Name
			}
		}
		if cause != "" && it.Name != "" {
			t.names[Fold(it.Name)] = true
		} else if cause != "" {
			t.unnamed[cause] = true
		}
		return true
	})
}

func (t taint) covers(name string) bool {
	for part := range t.unnamed {
		if strings.Contains(name+"(", part) {
			return true
		}
	}
	return t.names[name]
}
