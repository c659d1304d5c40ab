package sqltree

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

func (b *binder) selectBlock(q *Query, s *Select, e env, own *step) relation {
	k := newBlock(e)
	k.from = b.source(s.From, k, k.outer)
	for _, it := range s.Items {
		k.out = append(k.out, b.item(it, k)...)
	}
	where := b.expr(s.Where, k)
	stages := []*value{k.from.rows, sampled(s.Sample, nil), where, b.groups(s, k)}
	k.eitherAlias = true
	stages = append(stages, b.expr(s.Having, k), b.expr(s.Qualify, k), b.distinctKeys(s, k))
	order := b.ordered(q, relation{}, k)
	// Any clause may have brought in an aggregate or an unnest.
	grouped := k.aggregates || s.Having != nil || len(s.GroupBy) > 0 || s.GroupingSets != nil || s.GroupByAll
	stages = append(stages, setOf("multipliers", k.multipliers), order.rows)

	own.from = k.from.step
	own.where = where
	own.barrier = k.barrier
	own.groupings = k.groupings
	own.sampled = s.Sample != nil
	own.padsKeys = s.GroupingSets != nil
	if grouped {
		own.groupings = append(own.groupings, grouping{"an aggregate that is not grouped by a key", k.groupKeys})
	}

	rel := relation{rows: derive(tag("select", grouped), stages...), wide: k.wide}
	for _, c := range k.out {
		rel.cols = append(rel.cols, c.mapped(settled))
	}
	return rel
}

// settled returns a value as it is seen outside its SELECT.
func settled(v *value) *value {
	if !v.aggregated {
		return v
	}
	c := *v
	c.aggregated = false
	return &c
}

func sampled(s *Sample, rows *value) *value {
	if s == nil {
		return rows
	}
	return derive(tag("sample", *s), rows)
}

func (b *binder) groups(s *Select, k *block) *value {
	var keys []*value
	if s.GroupByAll {
		b.whole = append(b.whole, k.wide...)
		for _, c := range k.out {
			if !c.val.aggregated || c.get != nil {
				keys = append(keys, c.val)
			}
		}
		k.groupKeys = keys
		return setOf("group by all", keys)
	}
	k.eitherAlias = !b.stmt.Dialect.isDuckDB()
	for _, e := range s.GroupBy {
		v := b.ordinal(e, k)
		if v == nil {
			v = b.expr(e, k)
		}
		keys = append(keys, v)
	}
	for i, key := range keys {
		if !slices.ContainsFunc(s.GroupingSets, func(set []int) bool { return !slices.Contains(set, i) }) {
			k.groupKeys = append(k.groupKeys, key)
		}
	}
	if s.GroupingSets == nil {
		return setOf("group by", keys)
	}
	return derive(tag("grouping sets", s.GroupingSets), keys...)
}

func (b *binder) distinctKeys(s *Select, k *block) *value {
	var keys []*value
	for _, e := range s.DistinctOn {
		keys = append(keys, b.sortKey(e, k))
	}
	switch {
	case keys != nil:
		k.groupings = append(k.groupings, grouping{"a DISTINCT ON without a key", keys})
		return setOf("distinct on", keys)
	case s.Distinct:
		b.whole = append(b.whole, k.wide...)
		k.groupings = append(k.groupings, grouping{"DISTINCT", k.out.values()})
		return setOf("distinct", k.out.values())
	}
	return nil
}

// ordinal returns the output column that a number in GROUP BY or ORDER BY stands for, or nil.
func (b *binder) ordinal(e Expr, k *block) *value {
	var n int
	switch e := e.(type) {
	case *Positional:
		// DuckDB counts the select list in ORDER BY, and the sources in GROUP BY.
		return derive("positional", k.out.nth(e.Index-1), k.from.flat().nth(e.Index-1))
	case *Operation:
		if e.Op == OpCollate {
			if v := b.ordinal(e.Args[0], k); v != nil {
				return derive("collate", v, b.expr(e.Args[1], k))
			}
		}
		return nil
	case *Const:
		var err error
		if n, err = strconv.Atoi(e.Value); err != nil || e.Kind != IntegerConst {
			return nil
		}
	default:
		return nil
	}
	if v := k.out.nth(n - 1); v != nil {
		return v
	}
	return b.fail("the ordinal %d", n)
}

// sortKey binds an entry of ORDER BY or DISTINCT ON, where a bare name means an output column first.
func (b *binder) sortKey(e Expr, k *block) *value {
	if v := b.ordinal(e, k); v != nil {
		return v
	}
	switch e := e.(type) {
	case *Star:
		b.whole = append(b.whole, k.wide...)
		all := derive("all", k.out.values()...)
		if e.Offset() < 0 {
			return all
		}
		return derive("star", all, k.out.whole(), b.expr(e, k))
	case *ColumnName:
		if len(e.Name) > 1 {
			break
		}
		var candidates []*value
		sure, aliased := 0, false
		for i, c := range k.out {
			found, n := k.out[i : i+1].find(e.Name[0])
			candidates, sure, aliased = append(candidates, found...), sure+n, aliased || n > 0 && c.aliased
		}
		if sure == 0 {
			if v := b.lookup(e.Name, k); v != nil {
				candidates = append(candidates, v)
			}
		} else if inputs, n := k.from.cols.find(e.Name[0]); !aliased && n == 1 {
			candidates = append(candidates, inputs...)
		}
		if len(candidates) > 0 {
			return oneOf(k.ranked(e.Name[0], candidates))
		}
	}
	return b.expr(e, k)
}

// item binds an entry of a select list.
func (b *binder) item(it Item, k *block) columns {
	if star, ok := it.Expr.(*Star); ok && it.Name == "" {
		cols, wide := b.star(star, k)
		k.wide = append(k.wide, wide...)
		return cols
	}
	c := column{name: it.Name, val: b.expr(it.Expr, k), aliased: it.Name != ""}
	if spreads(it.Expr) || b.mayBeStruct(it.Expr, k) {
		// The names come from the data, from the alias, or from the text.
		run := unknownRun(derive(tag("spread", cmp.Or(it.Name, b.text(it, c.val))), c.val))
		run.aliased = c.aliased
		return columns{run}
	}
	if name, ok := it.Expr.(*ColumnName); ok && c.name == "" {
		c.name = k.spelling(name.Name[len(name.Name)-1], c.val)
	}
	if p, ok := it.Expr.(*Positional); ok && c.name == "" && p.Index > 0 {
		if all := k.from.flat(); p.Index <= len(all) && !all[:p.Index].open() {
			c.name, c.unnamed = all[p.Index-1].name, all[p.Index-1].unnamed
		}
	}
	if c.name == "" {
		c.name, c.unnamed = b.text(it, c.val), true
	}
	return columns{c}
}

// mayBeStruct reports whether an item is an unnest that may give a column for each field of a struct.
func (b *binder) mayBeStruct(e Expr, k *block) bool {
	c, ok := e.(*Call)
	if !ok || c.Name != "unnest" && c.Name != "unlist" {
		return false
	}
	return len(c.Args) != 1 || len(c.Qualifier) > 0 || !k.unnestedList
}

// text returns the text of an item without an alias.
func (b *binder) text(it Item, v *value) string {
	if b.tokens == nil {
		var err error
		if b.tokens, err = NewStream(b.stmt.Dialect, b.stmt.SQL); err != nil {
			b.tokens = &Stream{}
		}
		b.items = b.tokens.selectItems()
	}
	hull, _ := hullOf(it.Expr, func(Node) bool { return true })
	if r, ok := b.tokens.around(b.items, hull); ok {
		return b.tokens.itemName(r)
	}
	return fmt.Sprintf("?%x", v.sig[:8])
}
