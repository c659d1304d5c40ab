package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (p *printer) selectBlock(s *sqltree.Select, order []sqltree.Order) *block {
	defer p.at(s)()
	defer p.enter()()
	if s.Sample != nil {
		p.refuse("USING SAMPLE")
	}
	var from joined
	if s.From != nil {
		from = p.source(s.From)
		p.scope.columns = from.columns
	}
	b := &block{items: p.selectList(s.Items)}
	if s.Where != nil {
		from.filters = append(from.filters, p.condition(s.Where))
	}
	b.from = p.fromWhere(from)
	groups := p.groups(s, b.items)
	b.from += p.groupBy(s, groups, b.items)

	// filters apply to the block's rows once its windows are computed.
	var filters []value
	if s.Qualify != nil {
		filters = append(filters, p.condition(s.Qualify))
	}
	if len(groups) > 0 || p.scope.uses.aggregates > 0 || s.Having != nil {
		p.scope.groups = append([]value{}, groups...)
	}
	keys := p.sortKeys(order, b.items)
	on := make([]key, len(s.DistinctOn))
	for i, e := range s.DistinctOn {
		on[i].value = p.outputOr(e, b.items)
	}
	if s.Having != nil {
		computed := func(v value) bool { return v.sql[0] != p.to.Quote("c")[0] }
		having := p.condition(s.Having)
		if p.HavingNeedsColumns && p.scope.uses.windows == 0 && slices.ContainsFunc(groups, computed) {
			filters = append(filters, having)
		} else {
			b.from += "\nHAVING " + having.sql
		}
	}
	p.finishBlock(b, filters, s.Distinct && len(on) == 0, on, keys)
	return b
}

// finishBlock applies QUALIFY, DISTINCT and ORDER BY, nesting the block where
// the target could not say them in one.
func (p *printer) finishBlock(b *block, filters []value, distinct bool, on, keys []key) {
	defer p.naming("QUALIFY, DISTINCT or ORDER BY")()
	carried := append(keyValues(keys), keyValues(on)...)
	if len(filters) > 0 {
		keep := p.fill("({0})", boolType, list(filters, " AND "))
		p.nest(b, append(carried, &keep)...)
		b.from += "\nWHERE " + keep.sql
	} else if len(on) > 0 || slices.ContainsFunc(keys, func(k key) bool { return k.volatile }) {
		p.nest(b, carried...)
	}
	if len(on) > 0 {
		partition := make([]value, len(on))
		for i, k := range on {
			partition[i] = k.value
		}
		rank := p.fill("ROW_NUMBER() OVER (PARTITION BY {0}{1})", bigintType, list(partition, ", "), raw(p.orderBy(keys)))
		p.nest(b, append(keyValues(keys), &rank)...)
		b.from += "\nWHERE " + rank.sql + " = 1"
	}
	if b.distinct = distinct; distinct && len(keys) > 0 {
		for _, k := range keys {
			if !slices.ContainsFunc(b.items, func(c column) bool { return c.sql == k.sql || c.open }) {
				p.refuse("SELECT DISTINCT with an ORDER BY of something that it does not select")
			}
		}
		p.nest(b, keyValues(keys)...)
	}
	b.tail = p.orderBy(keys)
}

func (p *printer) fromWhere(from joined) string {
	var sql string
	switch {
	case from.sql != "":
		sql = "\nFROM " + from.sql
	case len(from.filters) > 0 && p.WhereNeedsFrom:
		sql = "\nFROM (SELECT 1) AS " + p.to.Quote(p.freshAlias("_q"))
	}
	if len(from.filters) > 0 {
		sql += "\nWHERE " + list(from.filters, " AND ").sql
	}
	return sql
}

func (p *printer) selectList(items []sqltree.Item) []column {
	var out []column
	for _, item := range items {
		if star, ok := item.Expr.(*sqltree.Star); ok {
			columns := p.star(star)
			if open := opened(columns); len(open) > 0 { // an open * takes in its source's other columns
				columns = slices.DeleteFunc(columns, func(c column) bool {
					return !c.open && slices.ContainsFunc(open, func(o column) bool { return o.from == c.from })
				})
			}
			out = append(out, columns...)
			continue
		}
		c := p.item(item)
		out = append(out, c)
		if item.Name != "" && !isName(item.Expr, item.Name) {
			p.scope.items = append(p.scope.items, c)
		}
	}
	return out
}

func isName(e sqltree.Expr, name string) bool {
	c, ok := e.(*sqltree.ColumnName)
	return ok && len(c.Name) == 1 && same(c.Name[0], name)
}

func (p *printer) item(item sqltree.Item) column {
	defer p.at(item.Expr)()
	before := p.scope.uses
	var c column
	if name, ok := item.Expr.(*sqltree.ColumnName); ok {
		c = p.resolve(name.Name)
	} else {
		c = column{name: p.defaultName(item.Expr), value: p.expr(item.Expr)}
	}
	if item.Name != "" {
		c.name = item.Name
	}
	c.uses = p.scope.uses.plus(before, -1)
	return c
}

// ordinal returns the item that a number stands for.
func (p *printer) ordinal(e sqltree.Expr, items []column) (value, bool) {
	c, ok := e.(*sqltree.Const)
	if !ok || c.Kind != sqltree.IntegerConst {
		return value{}, false
	}
	defer p.at(e)()
	switch n, err := strconv.Atoi(c.Value); {
	case len(opened(items)) > 0:
		p.need("a column's number after *")
		return null, true
	case err != nil || n < 1 || n > len(items):
		return p.fail("the select list has no column number " + c.Value), true
	default:
		return items[n-1].value, true
	}
}

// outputOr prints an expression in which a number or a bare name is first
// looked for in the select list.
func (p *printer) outputOr(e sqltree.Expr, items []column) value {
	if v, ok := p.ordinal(e, items); ok {
		return v
	}
	if name, ok := e.(*sqltree.ColumnName); ok && len(name.Name) == 1 {
		if found := named(p.scope.items, name.Name[0]); len(found) > 0 {
			return found[len(found)-1].value
		}
		if found := named(items, name.Name[0]); len(found) == 1 {
			return found[0].value
		}
	}
	return p.expr(e)
}

func (p *printer) sortKeys(order []sqltree.Order, items []column) []key {
	var keys []key
	for _, o := range order {
		star, ok := o.Expr.(*sqltree.Star)
		if !ok || !star.Columns || star.Offset() >= 0 {
			keys = append(keys, newKey(o, p.outputOr(o.Expr, items)))
			continue
		}
		for _, c := range items {
			if c.open {
				p.need("ORDER BY ALL")
			}
			keys = append(keys, newKey(o, c.value))
		}
	}
	return keys
}

func (p *printer) groups(s *sqltree.Select, items []column) []value {
	var groups []value
	for _, e := range s.GroupBy {
		v, ok := p.ordinal(e, items)
		if !ok {
			v = p.expr(e)
		}
		groups = append(groups, v)
	}
	for _, c := range items {
		if s.GroupByAll && c.open {
			p.need("GROUP BY ALL")
		}
		if s.GroupByAll && c.uses.columns > 0 && c.uses.aggregates == 0 && c.uses.windows == 0 {
			groups = append(groups, c.value)
		}
	}
	return groups
}

func (p *printer) groupBy(s *sqltree.Select, groups []value, items []column) string {
	if s.GroupingSets != nil {
		return p.groupingSets(s.GroupingSets, groups)
	}
	var terms []string
	for _, v := range groups {
		i := slices.IndexFunc(items, func(c column) bool { return c.sql == v.sql })
		switch {
		case i >= 0 && len(opened(items)) == 0 && !p.NoGroupPositions:
			terms = append(terms, strconv.Itoa(i+1))
		case v.literal || v.kind == nullKind:
			terms = append(terms, "(1 = 1)") // a number would be taken for a position
		default:
			terms = append(terms, v.sql)
		}
	}
	if len(terms) == 0 {
		return ""
	}
	return "\nGROUP BY " + strings.Join(terms, ", ")
}

func (p *printer) groupingSets(sets [][]int, groups []value) string {
	defer p.naming("ROLLUP, CUBE or GROUPING SETS")()
	terms := make([]string, len(sets))
	for i, set := range sets {
		var members []value
		for _, index := range set {
			members = append(members, groups[index])
		}
		terms[i] = "(" + list(members, ", ").sql + ")"
	}
	return "\nGROUP BY " + p.form("grouping sets", typ{}, raw(strings.Join(terms, ", "))).sql
}
