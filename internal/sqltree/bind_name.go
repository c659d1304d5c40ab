package sqltree

import (
	"slices"
	"strings"
)

// block is a SELECT while it is being bound.
type block struct {
	env
	depth   int
	from    fromClause
	out     columns  // the select list so far
	wide    []string // as in relation
	sources *int     // how many have been bound
	lambdas []*Lambda
	// eitherAlias is set in clauses where an alias may win over a column of the same name.
	eitherAlias bool
	// certain holds the names that can only be columns of a source whose columns are unknown.
	certain map[string]bool

	aggregates bool
	// multipliers are calls that change, or may change, how many rows there are.
	multipliers  []*value
	unnestedList bool // the last unnest was of a list
	// hits and guesses count the names that were, and that may have been, found here.
	hits, guesses int

	groupKeys []*value // those that every grouping set has
	groupings []grouping
	barrier   string
}

func newBlock(e env) *block {
	k := &block{env: e, sources: new(int), certain: map[string]bool{}}
	if e.outer != nil {
		k.depth = e.outer.depth + 1
	}
	return k
}

// inner is the environment of a subquery.
func (k *block) inner() env { return env{outer: k, ctes: k.ctes} }

// over returns a block of the same SELECT that sees part of its FROM clause, and then outer.
func (k *block) over(from fromClause, outer *block) *block {
	return &block{env: env{outer: outer, ctes: k.ctes}, depth: k.depth, from: from, sources: k.sources, certain: map[string]bool{}}
}

// spelling returns the name of the column with that value, in the case that its source has it.
func (k *block) spelling(name string, v *value) string {
	for _, t := range k.from.tables {
		for _, c := range t.cols {
			if c.val == v && sameName(c.name, name) {
				return c.name
			}
		}
	}
	for _, c := range k.from.cols {
		if sameName(c.name, name) {
			return c.name
		}
	}
	return name
}

func fields(values []*value, path []string) []*value {
	if len(path) == 0 {
		return values
	}
	out := make([]*value, len(values))
	for i, v := range values {
		out[i] = derive(tag("field", Fold(strings.Join(path, "\x00"))), v)
		out[i].origin = computed(`(%s).`+escapeFormat(DuckDB.Quote(path...)), nil, v)
	}
	return out
}

// lookup resolves a dotted name, from the innermost SELECT outwards. It returns nil if nothing has it.
func (b *binder) lookup(name []string, from *block) *value {
	var candidates []*value
	sure := false
	for k := from; k != nil && !sure; k = k.outer {
		var found []*value
		if found, sure = b.lookupIn(name, k); sure {
			k.hits++
		} else if len(found) > 0 {
			k.guesses++
		}
		for _, v := range found {
			if k.depth != from.depth {
				outer := derive(tag("outer", k.depth, from.depth-k.depth), settled(v))
				outer.name = v.name
				outer.outer = true
				v = outer
			}
			candidates = append(candidates, v)
		}
	}
	if word := Fold(name[0]); !sure && len(name) == 1 && niladic[word] {
		return derive(tag("niladic", word), candidates...)
	}
	if !sure && len(name) == 1 && from.outer == nil && len(candidates) > 0 && len(from.aliases(name[0])) == 0 {
		from.certain[Fold(name[0])] = true
	}
	return oneOf(candidates)
}

func (b *binder) lookupIn(name []string, k *block) (candidates []*value, sure bool) {
	qualified, sure := k.qualified(name)
	for depth, l := range slices.Backward(k.lambdas) {
		if i := slices.IndexFunc(l.Params, func(p string) bool { return sameName(p, name[0]) }); i >= 0 {
			param := derive(tag("parameter", depth, i))
			param.name = l.Params[i]
			return append(fields([]*value{param}, name[1:]), qualified...), true
		}
	}
	if len(qualified) > 0 {
		return qualified, sure
	}
	if len(name) > 1 && sameName(name[0], "alias") {
		candidates = fields(k.aliases(name[1]), name[2:])
	}
	found, n := k.from.cols.find(name[0])
	aliases := k.aliases(name[0])
	isAlias := slices.ContainsFunc(k.out, func(c column) bool { return c.aliased && sameName(c.name, name[0]) })
	if n > 1 && (!k.eitherAlias || len(aliases) == 0) {
		b.fail("the ambiguous name %s", name[0])
	}
	sure = n > 0 || k.certain[Fold(name[0])]
	if !sure && len(name) == 1 {
		for _, t := range k.from.tables {
			if sameName(t.alias, name[0]) {
				found, sure = append(found, b.wholeRow(t.cols, t.wide)), true
			}
		}
	}
	for _, t := range k.from.tables {
		if !sure && t.name != nil && qualifies(name, t.name) && b.stmt.Dialect.isDuckDB() {
			candidates = append(candidates, b.wholeRow(t.cols, t.wide))
		}
	}
	if !sure || k.eitherAlias {
		// In other dialects a subquery or a WHERE clause may not see the alias.
		found, sure = append(found, aliases...), sure || isAlias && b.stmt.Dialect.isDuckDB()
	}
	return append(candidates, fields(found, name[1:])...), sure
}

// aliases returns the entries of the select list, so far, that a name may stand for.
func (k *block) aliases(name string) []*value {
	var found []*value
	for _, c := range k.out {
		switch {
		case c.get == nil && !c.unnamed && sameName(c.name, name):
			found = append(found, c.val)
		case c.get != nil && c.aliased:
			if v := c.get(name); v != nil {
				found = append(found, v)
			}
		}
	}
	return k.ranked(name, found)
}

// ranked adds to rival output columns of one name which of them have it as an alias, since that decides among them.
func (k *block) ranked(name string, rivals []*value) []*value {
	if len(distinct(rivals)) < 2 {
		return rivals
	}
	var aliased []bool
	for _, c := range k.out {
		if sameName(c.name, name) {
			aliased = append(aliased, c.aliased)
		}
	}
	return append(rivals, derive(tag("aliased", aliased)))
}

// qualified resolves a name that starts with that of a source.
func (k *block) qualified(name []string) (candidates []*value, sure bool) {
	for n := len(name) - 1; n > 0 && len(candidates) == 0; n-- {
		for _, t := range k.from.tables {
			if n == 1 && sameName(t.alias, name[0]) || n > 1 && t.name != nil && qualifies(name[:n], t.name) {
				found, count := t.cols.find(name[n])
				candidates, sure = append(candidates, fields(found, name[n+1:])...), sure || count > 0
			}
		}
	}
	if len(candidates) == 0 || sure {
		return candidates, sure
	}
	// A source with unknown columns has this one, unless the qualifier has another meaning.
	found, n := k.from.cols.find(name[0])
	if n > 0 {
		return append(candidates, fields(found, name[1:])...), false
	}
	for outer := k.outer; outer != nil; outer = outer.outer {
		if slices.ContainsFunc(outer.from.tables, func(t table) bool { return sameName(t.alias, name[0]) }) {
			return candidates, false
		}
	}
	return candidates, true
}

// wholeRow is the value of all the columns, those that the inputs may gain included.
func (b *binder) wholeRow(cols columns, wide []string) *value {
	b.whole = append(b.whole, wide...)
	v := cols.whole()
	for _, id := range wide {
		v.parts = append(v.parts, &value{ref: &ColumnRef{Input: id, Column: "*"}})
	}
	return v
}
