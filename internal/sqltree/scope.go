package sqltree

import (
	"path"
	"slices"
	"strings"
)

// scope is a chain of the names that a node can see. Each link adds one kind.
type scope struct {
	parent  *scope
	cte     *CTE
	sources []Source // no joins
	block   *Select  // whose sources they are, if its aliases are in sight too
	lambda  *Lambda
}

func sameName(a, b string) bool { return len(a) == len(b) && Fold(a) == Fold(b) }

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return sameName(n, name) })
}

// findCTE returns the CTE that a table name means, if any.
func (sc *scope) findCTE(name []string) *CTE {
	recurring := len(name) == 2 && sameName(name[0], "recurring")
	for ; sc != nil && (len(name) == 1 || recurring); sc = sc.parent {
		if c := sc.cte; c != nil && sameName(c.Name, name[len(name)-1]) && (!recurring || c.Recursive) {
			return c
		}
	}
	return nil
}

// visible lists the sources in sight, the nearest first.
func (sc *scope) visible() []Source {
	var all []Source
	for ; sc != nil; sc = sc.parent {
		all = append(all, sc.sources...)
	}
	return all
}

func (sc *scope) findSource(alias string) Source {
	for _, s := range sc.visible() {
		if sameName(aliasOf(s), alias) {
			return s
		}
	}
	return nil
}

func (sc *scope) isLambdaParam(name string) bool {
	for ; sc != nil; sc = sc.parent {
		if sc.lambda != nil && hasName(sc.lambda.Params, name) {
			return true
		}
	}
	return false
}

func (sc *scope) isItemAlias(name string) bool {
	for ; sc != nil; sc = sc.parent {
		if sc.block != nil && slices.ContainsFunc(sc.block.Items, func(it Item) bool { return sameName(it.Name, name) }) {
			return true
		}
	}
	return false
}

// aliasOf returns the name by which columns can be qualified with a source, or "".
func aliasOf(s Source) string {
	switch s := s.(type) {
	case *TableName:
		last := s.Name[len(s.Name)-1]
		if s.Alias.Name != "" {
			return s.Alias.Name
		}
		if len(s.Name) == 1 && IsPath(last) {
			last, _, _ = strings.Cut(path.Base(last), ".")
		}
		return last
	case *TableFunc:
		if s.Alias.Name == "" {
			return s.Call.Name
		}
		return s.Alias.Name
	case *Derived:
		return s.Alias.Name
	case *Values:
		return s.Alias.Name
	case *Pivot:
		return s.Alias.Name
	}
	return ""
}

// leaves flattens the joins among the nodes into their sources.
func leaves(nodes ...Node) []Source {
	var out []Source
	for _, n := range nodes {
		switch n := n.(type) {
		case *Join:
			out = append(out, leaves(n.Left, n.Right)...)
		case *Opaque:
			out = append(out, leaves(n.Children...)...)
		case Source:
			out = append(out, n)
		}
	}
	return out
}

// scopeWalker visits every node with what it can see. Returning false skips the node's children.
type scopeWalker func(Node, *scope) bool

func (visit scopeWalker) walk(n Node, sc *scope) {
	if n == nil || !visit(n, sc) {
		return
	}
	var own Node // a child that does not see the scope that n opens
	inner := sc
	switch n := n.(type) {
	case *Query:
		visit.query(n, sc, nil)
		return
	case *Select:
		own, inner = n.From, &scope{parent: sc, sources: leaves(n.From), block: n}
	case *Pivot:
		own, inner = n.Source, &scope{parent: sc, sources: leaves(n.Source)}
	case *Join:
		visit.walk(n.Left, sc)
		visit.walk(n.Right, &scope{parent: sc, sources: leaves(n.Left)})
		visit.walk(n.On, &scope{parent: sc, sources: leaves(n)})
		return
	case *Write, *Opaque:
		inner = &scope{parent: sc, sources: leaves(children(n)...)}
	case *Lambda:
		inner = &scope{parent: sc, lambda: n}
	}
	for _, c := range children(n) {
		if c == own {
			visit.walk(c, sc)
		} else {
			visit.walk(c, inner)
		}
	}
}

// query walks below q. If q is the body of a recursive CTE, self is that CTE.
func (visit scopeWalker) query(q *Query, sc *scope, self *CTE) {
	for _, c := range q.With {
		visit(c, sc)
		for _, key := range c.Key {
			visit.walk(key, sc)
		}
		if c.Recursive && visit(c.Query, sc) {
			visit.query(c.Query, sc, c)
		} else {
			visit.walk(c.Query, sc)
		}
		sc = &scope{parent: sc, cte: c}
	}
	if op, ok := q.Body.(*SetOp); ok && self != nil {
		visit(op, sc)
		last := len(op.Operands) - 1
		for _, operand := range op.Operands[:last] {
			visit.walk(operand, sc)
		}
		visit.walk(op.Operands[last], &scope{parent: sc, cte: self})
	} else {
		visit.walk(q.Body, sc)
	}
	if sel, ok := q.Body.(*Select); ok {
		sc = &scope{parent: sc, sources: leaves(sel.From), block: sel}
	}
	for _, o := range q.OrderBy {
		visit.walk(o.Expr, sc)
	}
	visit.walk(q.Limit, sc)
	visit.walk(q.Offset, sc)
}

func withSchema(table []string) []string {
	if len(table) == 1 {
		return []string{"main", table[0]}
	}
	return table
}

// qualifies reports whether a column's leading parts spell a table, given a schema.
func qualifies(qualifier, table []string) bool {
	table = withSchema(table)
	n := min(len(qualifier), len(table))
	return n >= 2 && slices.EqualFunc(qualifier[len(qualifier)-n:], table[len(table)-n:], sameName)
}
