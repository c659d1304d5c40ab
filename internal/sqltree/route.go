package sqltree

import (
	"maps"
	"reflect"
	"slices"
)

// Route says which values of an output column a changed row of an input can touch. NULL counts as a value.
type Route struct {
	// Obstacle names the construct that prevents a proof. If it is empty, there is a path for each use of the input.
	Obstacle string
	Paths    []Path
}

// Path starts from the value of First for a row, and each hop turns values into others.
//
// With no hops it is a Cut. With some, it covers a table that is only joined to the one that
// gives the column, as the lines of an order are to its date.
type Path struct {
	// First is an expression over the input's columns, like Cut.SQL.
	First string
	Hops  []Hop
}

// maxPaths bounds the uses of one mention, which each CTE that is read twice doubles.
const maxPaths = 8

// Hop gives To of the rows of a table in which From has one of the values so far. If that table
// has changed too, both its old and its new rows count.
type Hop struct {
	Table    []string
	From, To string
}

// Route proves how the changes of one mention of a table reach an output column.
func (c *Cuts) Route(column string, table TableRef) Route {
	forms, obstacle := c.formsOf(column)
	if obstacle != "" {
		return Route{Obstacle: obstacle}
	}
	cut := c.withRoutes.query(c.output.step, forms).all([]TableRef{table})
	if cut.Obstacle != "" {
		return Route{Obstacle: cut.Obstacle}
	}
	return Route{Paths: *cut.paths}
}

// withPathsOf returns a finding with the paths of another as well.
func (c Cut) withPathsOf(other Cut) Cut {
	paths := slices.Clone(*c.paths)
	for _, path := range *other.paths {
		if !slices.ContainsFunc(paths, func(known Path) bool { return reflect.DeepEqual(known, path) }) {
			paths = append(paths, path)
		}
	}
	if len(paths) > maxPaths {
		return Cut{Obstacle: "many uses of one CTE"}
	}
	return Cut{paths: &paths}
}

// routed calls prove for a SELECT. For the tables that are left, it tries again from each key
// that shares a table's row with one of the forms, the nearest first.
func (p *prover) routed(s *step, forms []*term, prove func(*step, []*term) findings) findings {
	found := prove(s, forms)
	if !p.routes || s.from == nil || found.complete() {
		return found
	}
	type start struct {
		forms []*term
		hops  []Hop
	}
	keys := p.joinKeys(s)
	tried := map[string]bool{}
	for queue := []start{{forms: forms}}; len(queue) > 0 && !found.complete(); queue = queue[1:] {
		known := p.within(s, queue[0].forms)
		for _, form := range known {
			tried[form.key] = true
		}
		for _, key := range keys {
			h, ok := p.hopTo(s.from, known, key)
			if !ok || tried[key.key] {
				continue
			}
			tried[key.key] = true
			next := start{[]*term{key}, append([]Hop{h}, queue[0].hops...)}
			found = either(found, prove(s, next.forms).through(next.hops))
			queue = append(queue, next)
		}
	}
	return found
}

func (f findings) complete() bool {
	for _, cut := range f {
		if cut.Obstacle != "" {
			return false
		}
	}
	return true
}

// through returns the findings with more hops at the end of each path.
func (f findings) through(hops []Hop) findings {
	out := maps.Clone(f)
	for offset, cut := range f {
		if cut.paths == nil {
			continue
		}
		paths := slices.Clone(*cut.paths)
		for i := range paths {
			paths[i].Hops = slices.Concat(paths[i].Hops, hops)
		}
		out[offset] = Cut{paths: &paths}
	}
	return out
}

// joinKeys returns the terms over a SELECT's sources that its joins and subqueries compare.
func (p *prover) joinKeys(s *step) []*term {
	var keys []*term
	seen := map[*step]bool{}
	for stack := []*step{s}; len(stack) > 0; stack = stack[1:] {
		at := stack[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		stack = append(stack, at.below...)
		for _, eq := range at.equalities() {
			keys = append(keys, p.terms.of(eq.left), p.terms.of(eq.right))
		}
		for _, c := range conjuncts(at.where) {
			if c.member != nil {
				keys = append(keys, p.terms.of(c.member.left))
			}
		}
	}
	return formsOver(usable(keys...), s.from)
}

// hopTo finds a table with one row that gives both the key and one of the forms.
func (p *prover) hopTo(from *step, forms []*term, key *term) (Hop, bool) {
	for _, form := range forms {
		if h, ok := p.sharedRow(from, key, form); ok {
			return h, true
		}
	}
	return Hop{}, false
}

// sharedRow follows two terms down to one row of a table, which every row of the FROM clause has.
func (p *prover) sharedRow(from *step, a, b *term) (Hop, bool) {
	sources := from.required()
	i := slices.IndexFunc(sources, func(s *step) bool { return a.over(s) && b.over(s) })
	if i < 0 || sources[i].barrier != "" {
		return Hop{}, false
	}
	s, inner := sources[i], usable(p.inside(a), p.inside(b))
	switch {
	case len(inner) < 2:
		return Hop{}, false
	case s.table != nil:
		return Hop{Table: s.table.Name, From: cutBy(inner[:1]).sql, To: cutBy(inner[1:]).sql}, true
	case s.inner == nil || s.inner.from == nil || s.inner.padsKeys || s.inner.barrier != "":
		return Hop{}, false
	}
	return p.sharedRow(s.inner.from, inner[0], inner[1])
}

// required returns the sources of a FROM clause that no outer join pads.
func (s *step) required() []*step {
	if s.join == nil {
		return []*step{s}
	}
	switch s.join.Kind {
	case InnerJoin, CrossJoin:
		return append(s.operands[0].required(), s.operands[1].required()...)
	case LeftJoin, SemiJoin, AntiJoin:
		return s.operands[0].required()
	case RightJoin:
		return s.operands[1].required()
	}
	return nil
}
