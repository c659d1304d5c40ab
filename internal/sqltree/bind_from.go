package sqltree

import (
	"fmt"
	"slices"
)

// fromClause is the meaning of a FROM clause. Its cols are what a star gives.
type fromClause struct {
	relation
	tables []table
	merges bool // a USING or NATURAL join made one column of two
}

// table is one source of a FROM clause.
type table struct {
	relation
	alias string
	name  []string // as written, if it is a table without an alias
}

// flat lists every source's columns, as #n counts them.
func (f fromClause) flat() columns {
	var all columns
	for _, t := range f.tables {
		all = append(all, t.cols...)
	}
	return all
}

// source binds part of the FROM clause of k. It can see the block left: the sources before it, then k.outer.
func (b *binder) source(s Source, k, left *block) fromClause {
	if s == nil {
		return fromClause{}
	}
	if j, ok := s.(*Join); ok {
		return b.join(j, k, left)
	}
	own := b.begin()
	// An empty block keeps the depth right for whatever is bound inside.
	sight := k.over(fromClause{}, left)
	var rel relation
	var alias Alias
	var name []string
	switch s := s.(type) {
	case *TableName:
		rel, alias = b.named(s.Name, k.env), s.Alias
		if k.findCTE(s.Name) == nil && b.stmt == b.root {
			own.table = s
		}
		if s.At != nil {
			rel.rows = derive(tag("at", s.At.Name), rel.rows, b.expr(s.At.Expr, sight))
		}
		if rel.rows = sampled(s.Sample, rel.rows); alias.Name == "" {
			name = s.Name
		}
	case *Derived:
		if !s.Lateral && !b.stmt.Dialect.isDuckDB() {
			sight.outer = k.outer
		}
		rel, alias = b.query(s.Query, sight.inner()), s.Alias
		rel.rows = sampled(s.Sample, rel.rows)
	case *TableFunc:
		rel, alias = b.tableFunc(s, sight), s.Alias
		rel.rows = sampled(s.Sample, rel.rows)
	case *Values:
		rel, alias = b.values(s, sight), s.Alias
	case *Pivot:
		rel, alias = b.pivot(s, sight), s.Alias
	case *Opaque:
		rel = blurred("", b.fail("%s", s.What))
	}
	own.inner = rel.step
	own.barrier = sourceBarrier(s)
	t := table{relation: relation{rows: settled(rel.rows), wide: rel.wide, step: b.end(own)}, alias: aliasOf(s), name: name}
	// The position tells the two sides of a self-join apart.
	*k.sources++
	position := tag("source", *k.sources)
	for _, c := range rel.cols.renamed(alias.Columns) {
		spelling := c.name
		if c.get != nil {
			spelling = string(c.val.sig[:])
		}
		c = c.mapped(func(v *value) *value {
			placed := derive(position, v)
			placed.list, placed.name = v.list, spelling
			placed.source = own
			return placed
		})
		c.table, c.aliased = t.alias, false
		t.cols = append(t.cols, c)
	}
	return fromClause{relation: t.relation, tables: []table{t}}
}

func (b *binder) named(name []string, e env) relation {
	if c := e.findCTE(name); c != nil {
		rel := b.cte(c)
		if len(name) > 1 {
			rel.rows = derive("recurring", rel.rows)
		}
		return rel
	}
	return input(b.input(name))
}

func (b *binder) input(name []string) Input {
	var in Input
	if b.resolve != nil {
		in = b.resolve(name)
	}
	if in.ID == "" {
		in.ID = DuckDB.Quote(name...)
	}
	return in
}

func input(in Input) relation {
	leaf := func(name, typ string, changed bool) *value {
		v := derive("input " + in.ID + "\x00" + Fold(name) + "\x00" + typ + "\x00" + fmt.Sprint(changed))
		v.ref, v.list = &ColumnRef{Input: in.ID, Column: name}, isListType(typ)
		v.declared = typ
		return v
	}
	changed := func(name string) bool { return hasName(in.Changed, name) || slices.Contains(in.Changed, "*") }
	rel := relation{rows: derive(tag("rows", in.ID, in.RowsChanged)), wide: []string{in.ID}}
	for _, c := range in.Columns {
		rel.cols = append(rel.cols, column{name: c.Name, val: leaf(c.Name, c.Type, changed(c.Name))})
	}
	if in.Columns == nil {
		get := func(name string) *value { return leaf(name, "", changed(name)) }
		rel.cols = columns{{val: leaf("*", "every column", len(in.Changed) > 0), get: get}}
	}
	return rel
}

func (b *binder) values(v *Values, k *block) relation {
	rel := relation{rows: derive(tag("values", len(v.Rows)))}
	var cells [][]*value
	for _, row := range v.Rows {
		if cells == nil {
			cells = make([][]*value, len(row))
		}
		for i, e := range row[:min(len(row), len(cells))] {
			cells[i] = append(cells[i], b.expr(e, k))
		}
	}
	for i, c := range cells {
		rel.cols = append(rel.cols, column{name: fmt.Sprint("col", i), val: derive("cells", c...)})
	}
	return rel
}

func (b *binder) tableFunc(f *TableFunc, k *block) relation {
	c := f.Call
	switch {
	case f.Ordinality && (f.Query != nil || c.Name == "query_table"):
		return blurred("", b.fail("WITH ORDINALITY on %s()", c.Name))
	case f.Query != nil && f.Query.Query != nil:
		stmt, tokens, items := b.stmt, b.tokens, b.items
		defer func() { b.stmt, b.tokens, b.items = stmt, tokens, items }()
		b.stmt, b.tokens = f.Query, nil
		return b.query(f.Query.Query, k.inner())
	case c.Name == "query_table":
		return b.queryTable(c, k)
	case c.Name == "query" || hidingTables[c.Name]:
		return blurred("", b.fail("%s()", c.Name))
	}
	call, _ := b.apply(c, k)
	parts := []*value{call}
	if paths, ok := stringList(c.firstArg()); ok && fileReaders[c.Name] {
		for _, p := range paths {
			// The options decide the columns, so those of the plain file do not count.
			in := b.input([]string{p.Value})
			in.Columns = nil
			file := input(in)
			parts = append(parts, file.rows, file.cols[0].val)
		}
	}
	rel := blurred(tag("function", f.Ordinality), parts...)
	if (c.Name == "range" || c.Name == "generate_series") && !f.Ordinality && (f.Alias.Name == "" || len(f.Alias.Columns) > 0) {
		rel.cols = columns{{name: c.Name, val: rel.rows}}
	}
	return rel
}

func (b *binder) queryTable(c *Call, k *block) relation {
	names, byName, ok := queryTableNames(c)
	if !ok {
		return blurred("", b.fail("query_table() of an expression"))
	}
	var operands []relation
	for _, name := range names {
		operands = append(operands, b.named(name, k.env))
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return b.combine(&SetOp{Op: Union, All: true, ByName: byName}, operands)
}

func (b *binder) join(j *Join, k, outer *block) fromClause {
	own := b.begin()
	left := b.source(j.Left, k, outer)
	right := b.source(j.Right, k, k.over(left, outer))
	both := fromClause{
		relation: relation{cols: slices.Concat(left.cols, right.cols), wide: slices.Concat(left.wide, right.wide)},
		tables:   slices.Concat(left.tables, right.tables),
		merges:   left.merges || right.merges || j.Natural || len(j.Using) > 0,
	}
	conditions := []*value{b.expr(j.On, k.over(both, outer))}
	own.join = j
	own.operands = []*step{left.step, right.step}
	own.where = conditions[0]
	using := j.Using
	if j.Natural {
		b.whole = append(b.whole, both.wide...)
		if slices.ContainsFunc(both.cols, func(c column) bool { return c.get != nil || c.unnamed }) {
			all := derive("natural", left.cols.whole(), right.cols.whole())
			both.cols, conditions = columns{unknownRun(all)}, append(conditions, all)
		} else {
			using = commonNames(left.cols, right.cols)
		}
	}
	if len(using) > 0 {
		l, r := left.cols, right.cols
		for _, name := range using {
			var equal *value
			l, r, equal = b.merge(j.Kind, name, l, r, k)
			conditions = append(conditions, equal)
			// The last column of an ASOF join is compared by >=.
			if last := name == using[len(using)-1]; len(equal.parts) == 2 && (!j.AsOf || !last && !j.Natural) {
				own.using = append(own.using, equality{equal.parts[0], equal.parts[1]})
			}
		}
		both.cols = slices.Concat(l, r)
	}
	if j.Kind == SemiJoin || j.Kind == AntiJoin {
		both = left
	}
	both.rows = derive(tag("join", j.Kind, j.AsOf), append(conditions, left.rows, right.rows)...)
	both.step = b.end(own)
	return both
}

func commonNames(left, right columns) []string {
	var names []string
	for _, c := range left {
		if _, n := right.find(c.name); n > 0 && !hasName(names, c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

// merge makes one column, on the left, of the two that USING names. It also returns their comparison.
func (b *binder) merge(kind JoinKind, name string, left, right columns, k *block) (l, r columns, equal *value) {
	ls, nl := left.find(name)
	rs, nr := right.find(name)
	if len(ls) == 0 || len(rs) == 0 || nl > 1 || nr > 1 {
		return left, right, b.fail("USING (%s)", name)
	}
	equal = derive("using", oneOf(ls), oneOf(rs))
	equal.origin = computed("coalesce(%s, %s)", &Call{Name: "coalesce"}, equal.parts...)
	if kind == RightJoin || kind == FullJoin {
		left = b.edit(left, []string{name}, k, func(c column) column { c.val = equal; return c })
	}
	return left, b.edit(right, []string{name}, k, nil), equal
}
