package sqltree

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// prover carries an output column down the steps of a query.
//
// Each method gets a step and some forms: terms that all have the column's value in those rows of
// the step that matter. It finds the cuts that leave those rows as they are. With no form, all rows matter.
type prover struct {
	terms *terms
	// nulls says that the rows in which the column is NULL may matter.
	nulls bool
	// routes lets a proof go through the rows of other tables: see Route.
	routes bool
	known  map[string]findings
}

func newProver(t *terms, nulls bool) *prover {
	return &prover{terms: t, nulls: nulls, known: map[string]findings{}}
}

const (
	// NotRowWise is the obstacle for a column that is an aggregate, a constant or the like.
	NotRowWise = "a column that does not follow from single rows of it"
	notTied    = "a join or subquery that ties it to no key"

	// maxForms bounds the search through equalities.
	maxForms = 32
)

// usable drops the terms that are nil or constant.
func usable(forms ...*term) []*term {
	return keep(forms, func(t *term) bool { return t != nil && t.only(func(*value) bool { return true }) })
}

func keep(forms []*term, test func(*term) bool) []*term {
	return slices.DeleteFunc(slices.Clone(forms), func(t *term) bool { return !test(t) })
}

func formsOver(forms []*term, from *step) []*term {
	return keep(forms, func(t *term) bool { return t.over(from) })
}

// remembered keeps the work linear where CTEs are read many times.
func (p *prover) remembered(s *step, question string, find func() findings) findings {
	key := strconv.Itoa(s.id) + " " + question
	found, ok := p.known[key]
	if !ok {
		found = find()
		p.known[key] = found
	}
	return found
}

// blocked gives every table below a step the same obstacle.
func (p *prover) blocked(s *step, obstacle string) findings {
	return p.remembered(s, "blocked by "+obstacle, func() findings {
		found := p.descend(s, obstacle, nil)
		if s.table != nil {
			found[s.table.Offset()] = Cut{Obstacle: obstacle}
		}
		return found
	})
}

// descend joins the findings of the steps below one. Those that are not among the proved get the obstacle.
func (p *prover) descend(s *step, obstacle string, proved map[*step]findings) findings {
	all := findings{}
	for _, below := range s.below {
		found, ok := proved[below]
		if !ok {
			found = p.blocked(below, obstacle)
		}
		for offset, cut := range found {
			if earlier, twice := all[offset]; twice {
				cut = both(earlier, cut)
			}
			all[offset] = cut
		}
	}
	return all
}

// spread adds the forms that follow from equalities.
func (p *prover) spread(forms []*term, equalities []equality) []*term {
	forms = slices.Clone(forms)
	add := func(t *term) {
		isNew := t != nil && !slices.ContainsFunc(forms, func(known *term) bool { return known.key == t.key })
		if isNew && len(forms) < maxForms {
			forms = append(forms, usable(t)...)
		}
	}
	for i := 0; i < len(forms); i++ {
		for _, eq := range equalities {
			left, right := p.terms.of(eq.left), p.terms.of(eq.right)
			add(forms[i].swapped(left, right))
			add(forms[i].swapped(right, left))
			add(withoutCoalesce(forms[i], left, right, left))
		}
	}
	return forms
}

// withoutCoalesce returns a form with one side of an equality in the place of the coalesce of both, or nil.
func withoutCoalesce(form, a, b, with *term) *term {
	if a == nil || b == nil {
		return nil
	}
	coalesce := func(args ...*term) *term { return newTerm("coalesce(%s, %s)", &Call{Name: "coalesce"}, args) }
	return cmp.Or(form.swapped(coalesce(a, b), with), form.swapped(coalesce(b, a), with))
}

// query takes a SELECT or a set operation.
func (p *prover) query(s *step, forms []*term) findings {
	if len(forms) == 0 {
		return p.blocked(s, cmp.Or(s.barrier, NotRowWise))
	}
	keys := make([]string, len(forms))
	for i, t := range forms {
		keys[i] = t.key
	}
	return p.remembered(s, strings.Join(keys, "\x00"), func() findings {
		if s.barrier != "" {
			return p.blocked(s, s.barrier)
		}
		for _, g := range s.groupings {
			if forms = p.following(forms, g); len(forms) == 0 {
				return p.blocked(s, g.what)
			}
		}
		if s.operands != nil {
			return p.setOperation(s, forms)
		}
		return p.routed(s, forms, p.filter)
	})
}

// following returns the forms that have one value in each group of all the groupings.
func (p *prover) following(forms []*term, groupings ...grouping) []*term {
	for _, g := range groupings {
		keys := make([]*term, len(g.keys))
		for i, key := range g.keys {
			keys[i] = p.terms.of(key)
		}
		forms = keep(forms, func(t *term) bool { return t.follows(keys) })
	}
	return forms
}

func (p *prover) setOperation(s *step, forms []*term) findings {
	isColumn := func(t *term) bool { return t.column != nil && t.column.aligned }
	forms = keep(forms, func(form *term) bool {
		return !form.contains(func(t *term) bool { return isColumn(t) && t.typ == valueType{} })
	})
	if len(forms) == 0 {
		return p.blocked(s, "a set operation whose sides may differ in their types")
	}
	proved := map[*step]findings{}
	for i, operand := range s.operands {
		var own []*term
		for _, form := range forms {
			own = append(own, form.replaced(isColumn, func(column *term) *term {
				part := p.terms.of(column.column.parts[i])
				if column == form || part == nil || part.typ == column.typ {
					return part
				}
				return part.identicalAs(column.typ)
			}))
		}
		proved[operand] = p.query(operand, usable(own...))
	}
	return p.descend(s, notTied, proved)
}

// filter takes the FROM and WHERE of a SELECT, and its subqueries.
func (p *prover) filter(s *step, forms []*term) findings {
	if s.sampled {
		return p.blocked(s, "a sample")
	}
	all := p.within(s, forms)
	proved := map[*step]findings{}
	for _, below := range s.below {
		switch {
		case below == s.from:
			proved[below] = p.from(below, all)
		case s.padsKeys: // it may see NULL in the place of a column that some grouping set lacks
			proved[below] = p.correlated(below, p.following(forms, s.groupings...))
		default:
			proved[below] = p.correlated(below, all)
		}
	}
	for _, c := range conjuncts(s.where) {
		if m := c.member; m != nil && proved[m.query] != nil {
			var inner []*term
			for _, form := range all {
				inner = append(inner, form.swapped(p.terms.of(m.left), p.terms.of(m.right)))
			}
			proved[m.query] = either(proved[m.query], p.query(m.query, usable(inner...)))
		}
	}
	return p.descend(s, notTied, proved)
}

// correlated takes a subquery, with forms over the row that it is computed for. Whatever it does
// after its WHERE, only the rows that pass that matter.
func (p *prover) correlated(s *step, forms []*term) findings {
	if s.from == nil || s.sampled {
		return p.blocked(s, notTied)
	}
	if len(formsOver(p.within(s, forms), s.from)) == 0 {
		return p.blocked(s, notTied)
	}
	return p.routed(s, forms, func(s *step, forms []*term) findings {
		return p.descend(s, notTied, map[*step]findings{s.from: p.from(s.from, p.within(s, forms))})
	})
}

// within adds the forms that follow in the rows that pass a SELECT's FROM and WHERE.
func (p *prover) within(s *step, forms []*term) []*term {
	return p.spread(forms, append(s.equalities(), s.from.facts()...))
}

// from takes a source or a join.
func (p *prover) from(s *step, forms []*term) findings {
	if s.join != nil {
		return p.join(s, s.join.Kind, forms)
	}
	if s.barrier != "" {
		return p.blocked(s, s.barrier)
	}
	own := formsOver(forms, s)
	inner := make([]*term, len(own))
	for i, form := range own {
		inner[i] = p.inside(form)
	}
	inner = usable(inner...)
	switch {
	case s.table != nil && len(inner) > 0 && p.routes:
		return findings{s.table.Offset(): {paths: &[]Path{{First: cutBy(inner).sql}}}}
	case s.table != nil && len(inner) > 0:
		return findings{s.table.Offset(): cutBy(inner)}
	case s.inner == nil:
		return p.blocked(s, notTied)
	}
	// A lateral subquery sees the sources to its left.
	lateral := p.correlated(s.inner, keep(forms, func(t *term) bool {
		return t.only(func(column *value) bool { return column.source != nil && column.source.id < s.id })
	}))
	if len(own) == 0 {
		return lateral
	}
	return either(p.query(s.inner, inner), lateral)
}

// inside returns a term over one source as that source sees it.
func (p *prover) inside(t *term) *term {
	return t.replaced(
		func(t *term) bool { return t.column != nil },
		func(t *term) *term { return p.terms.of(t.column.parts[0]) })
}

func (p *prover) join(s *step, kind JoinKind, forms []*term) findings {
	left, right := s.operands[0], s.operands[1]
	// Where NULL does not matter, nor do the rows that are padded for a side.
	needs := func(side *step) bool {
		return !p.nulls && slices.ContainsFunc(forms, func(t *term) bool { return t.nullWith(side) })
	}
	switch {
	case s.join.AsOf && (kind == InnerJoin || kind == LeftJoin):
		return p.lookUp(s, left, right, forms)
	case s.join.AsOf, kind == PositionalJoin:
		return p.blocked(s, "a POSITIONAL or an outer ASOF join")
	case kind == InnerJoin, kind == CrossJoin, kind == LeftJoin && needs(right), kind == RightJoin && needs(left):
		forms = p.spread(forms, slices.Concat(s.equalities(), left.facts(), right.facts()))
		return p.descend(s, notTied, map[*step]findings{left: p.from(left, forms), right: p.from(right, forms)})
	case kind == LeftJoin, kind == SemiJoin, kind == AntiJoin:
		return p.lookUp(s, left, right, forms)
	case kind == RightJoin:
		return p.lookUp(s, right, left, forms)
	case kind == FullJoin && needs(left):
		return p.join(s, LeftJoin, forms)
	case kind == FullJoin && needs(right):
		return p.join(s, RightJoin, forms)
	case kind == FullJoin:
		return p.fullJoin(s, forms)
	}
	return p.blocked(s, "a "+string(kind)+" join")
}

// lookUp takes a join in which each row of the kept side looks up its matches in the other.
func (p *prover) lookUp(s, kept, other *step, forms []*term) findings {
	own := p.spread(formsOver(append(p.merged(s, kept, other, forms), forms...), kept), kept.facts())
	matches := p.spread(own, append(s.equalities(), other.facts()...))
	return p.descend(s, notTied, map[*step]findings{kept: p.from(kept, own), other: p.from(other, matches)})
}

// fullJoin takes forms that use the coalesce of two keys, as USING does.
func (p *prover) fullJoin(s *step, forms []*term) findings {
	left, right := s.operands[0], s.operands[1]
	for _, form := range forms {
		for _, eq := range p.crossing(s, left, right) {
			l, r := withoutCoalesce(form, eq[0], eq[1], eq[0]), withoutCoalesce(form, eq[0], eq[1], eq[1])
			if l != nil && r != nil && l.over(left) && r.over(right) {
				return p.descend(s, notTied, map[*step]findings{left: p.from(left, []*term{l}), right: p.from(right, []*term{r})})
			}
		}
	}
	return p.blocked(s, "a FULL join that is not on a key")
}

// merged returns the forms that use the coalesce of two keys, with the kept side's key in its place.
func (p *prover) merged(s, kept, other *step, forms []*term) []*term {
	var out []*term
	for _, eq := range p.crossing(s, kept, other) {
		for _, form := range forms {
			out = append(out, withoutCoalesce(form, eq[0], eq[1], eq[0]))
		}
	}
	return usable(out...)
}

// crossing returns the equalities of a join between a key of each side, in the order of the sides.
// Each key is NULL where its side is padded.
func (p *prover) crossing(s, first, second *step) [][2]*term {
	isKey := func(t *term, side *step) bool { return t != nil && t.over(side) && t.nullWith(side) }
	var out [][2]*term
	for _, eq := range s.equalities() {
		a, b := p.terms.of(eq.left), p.terms.of(eq.right)
		if isKey(b, first) {
			a, b = b, a
		}
		if isKey(a, first) && isKey(b, second) {
			out = append(out, [2]*term{a, b})
		}
	}
	return out
}
