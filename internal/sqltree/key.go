package sqltree

import "slices"

// key is a place in ORDER BY, GROUP BY or DISTINCT ON where some expressions do not stand for their
// value, even in parentheses.
type key struct {
	integers  bool     // are positions in the select list
	literals  bool     // of any other kind are refused
	positions bool     // #n counts the select list, not the sources
	rows      bool     // are taken apart into keys
	aliases   []string // win over the columns of the sources
}

// parts returns the expressions in e that the database looks at as keys.
func (k *key) parts(e Expr) []Expr {
	switch e := e.(type) {
	case *Operation:
		// A parser folds a minus sign into a number.
		if e.Op == OpCollate || e.Op == "-" && len(e.Args) == 1 {
			return k.parts(e.Args[0])
		}
	case *Call:
		if k.rows && e.Name == "row" {
			var all []Expr
			for _, arg := range e.Args {
				all = append(all, k.parts(arg.Expr)...)
			}
			return all
		}
	}
	return []Expr{e}
}

// misreads reports whether e would mean something else here.
func (k *key) misreads(e Expr) bool {
	return slices.ContainsFunc(k.parts(e), func(part Expr) bool {
		switch part := part.(type) {
		case *Const:
			return part.Kind == IntegerConst && k.integers || part.Kind != IntegerConst && k.literals
		case *Positional:
			return k.positions
		case *ColumnName:
			return part == e && len(part.Name) == 1 && hasName(k.aliases, part.Name[0])
		}
		return false
	})
}

// eachKey visits the keys of a query and of those inside it.
func eachKey(d Dialect, q *Query, visit func(Expr, *key)) {
	each := func(k *key, keys []Expr) {
		for _, e := range keys {
			for _, part := range k.parts(e) {
				visit(part, k)
			}
		}
	}
	sorting := func(body Body) *key {
		k := &key{integers: true, literals: true, positions: true}
		// Elsewhere an expression may not see the aliases at all.
		if sel, ok := body.(*Select); ok && d.isDuckDB() {
			for _, it := range sel.Items {
				k.aliases = append(k.aliases, it.Name)
			}
		}
		return k
	}
	grouping := &key{integers: true, literals: d == Postgres, rows: true}
	Walk(q, func(n Node) bool {
		switch n := n.(type) {
		case *Query:
			each(sorting(n.Body), sortKeys(n.OrderBy))
		case *Select:
			each(sorting(n), n.DistinctOn)
			each(grouping, n.GroupBy)
		case *Call:
			each(&key{integers: d == MySQL, literals: d.isDuckDB()}, sortKeys(n.OrderBy))
			if n.Name == "grouping" { // its arguments must be written as the keys are
				for _, arg := range n.Args {
					each(grouping, []Expr{arg.Expr})
				}
			}
		}
		return true
	})
}

func sortKeys(orders []Order) []Expr {
	keys := make([]Expr, len(orders))
	for i, o := range orders {
		keys[i] = o.Expr
	}
	return keys
}
