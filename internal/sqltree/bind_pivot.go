package sqltree

import "slices"

func (b *binder) pivot(p *Pivot, sight *block) relation {
	k := newBlock(sight.inner())
	k.from = b.source(p.Source, k, k.outer)
	b.whole = append(b.whole, k.from.wide...)
	if p.Unpivot {
		return b.unpivot(p, k)
	}
	var on, using []*value
	var consumed []Expr
	for _, c := range p.On {
		parts := append(b.exprs(c.Exprs, k), b.pivotValues(c, k))
		on, consumed = append(on, derive(tag("on", c.Enum), parts...)), append(consumed, c.Exprs...)
	}
	for _, it := range p.Using {
		using, consumed = append(using, b.labelled(it, k)), append(consumed, it.Expr)
	}
	groups := b.without(consumed, k)
	if len(p.GroupBy) > 0 {
		groups = nil
		for _, name := range p.GroupBy {
			groups = append(groups, column{name: k.spelling(name, nil), val: b.expr(&ColumnName{Name: []string{name}}, k)})
		}
	}
	spread := derive("spread", on...)
	return relation{
		rows: derive("pivot", k.from.rows, spread, setOf("groups", groups.values())),
		cols: append(groups, unknownRun(settled(derive("cells", append(using, spread)...)))),
	}
}

// pivotValues binds an IN list, in which a bare word is a string.
func (b *binder) pivotValues(c PivotColumn, k *block) *value {
	var parts []*value
	for _, it := range c.In {
		parts = append(parts, b.labelled(it, k))
	}
	if c.Query != nil {
		parts = append(parts, b.expr(&Subquery{Kind: ScalarSubquery, Query: c.Query}, k))
	}
	return derive("in", parts...)
}

// labelled binds an item from whose alias or column names a pivot makes names or values.
func (b *binder) labelled(it Item, k *block) *value {
	names := []string{it.Name}
	Walk(it.Expr, func(n Node) bool {
		if c, ok := n.(*ColumnName); ok {
			names = append(append(names, c.Name...), k.spelling(c.Name[len(c.Name)-1], nil))
		}
		return true
	})
	return derive(tag("labelled", names), b.expr(it.Expr, k))
}

// without returns the source's columns that the expressions do not name.
func (b *binder) without(exprs []Expr, k *block) columns {
	cols := slices.Clone(k.from.cols)
	drop := func(name string) {
		if found, _ := cols.find(name); len(found) > 0 {
			cols = b.edit(cols, []string{name}, k, nil)
		}
	}
	unsure := false
	for _, e := range exprs {
		Walk(e, func(n Node) bool {
			switch n := n.(type) {
			case *ColumnName:
				unsure = unsure || len(n.Name) > 1
				drop(n.Name[0])
			case *Star:
				vague := b.vague
				picked, _ := b.star(n, k)
				unsure = unsure || b.vague > vague || picked.open() || n.Rename != nil || n.Replace != nil
				for _, c := range picked {
					drop(c.name)
				}
				return false
			case *Call:
				unsure = unsure || len(n.Qualifier) > 0 || n.Filter != nil || n.OrderBy != nil
			case *Lambda, *Subquery, *Positional:
				unsure = true
			}
			return true
		})
	}
	if unsure {
		return columns{unknownRun(settled(derive("left over", append(b.exprs(exprs, k), k.from.cols.whole())...)))}
	}
	return cols
}

func (b *binder) unpivot(p *Pivot, k *block) relation {
	var parts []*value
	var consumed []Expr
	var names []string
	for _, c := range p.On {
		names = append(names, c.Names...)
		for _, it := range c.In {
			e := it.Expr
			// Here a string names a column.
			if text, ok := e.(*Const); ok && text.Kind == StringConst {
				e = &ColumnName{Name: []string{text.Value}}
			}
			parts, consumed = append(parts, b.labelled(Item{Expr: e, Name: it.Name}, k)), append(consumed, e)
		}
	}
	folded := derive(tag("unpivot", p.IncludeNulls), parts...)
	rel := relation{rows: derive("unpivoted", k.from.rows, folded), cols: b.without(consumed, k), wide: k.from.wide}
	for i, name := range append(names, p.ValueNames...) {
		rel.cols = append(rel.cols, column{name: name, val: derive(tag("part", i), folded)})
	}
	return rel
}
