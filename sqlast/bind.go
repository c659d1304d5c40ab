package sqlast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// binder resolves the names of a statement as DuckDB would. Where the outcome depends on something
// that it cannot know, a value takes in every candidate.
type binder struct {
	stmt    *Statement
	resolve Resolver
	params  map[string]string
	// failure names the first construct that is not understood. Nothing is proved then.
	failure string
	whole   []string // inputs whose every column, present or future, matters
	draws   int      // calls of volatile functions so far
	vague   int      // stars so far whose columns could not be told
	tokens  *stream
	items   []run
}

func bind(s *Statement, r Resolver, params map[string]string) (*binder, relation) {
	b := &binder{stmt: s, resolve: r, params: map[string]string{}}
	for name, literal := range params {
		b.params[Fold(name)] = literal
	}
	if s == nil || s.Kind != KindSelect || s.Query == nil {
		return b, blurred("", b.fail("a statement that is not a SELECT"))
	}
	return b, b.query(s.Query, env{})
}

func (b *binder) fail(format string, args ...any) *value {
	b.failure = cmp.Or(b.failure, fmt.Sprintf(format, args...))
	return derive("unknown")
}

// env is what a query can see from outside.
type env struct {
	outer *block
	ctes  *boundCTE
}

// boundCTE is a link in the chain of CTEs in scope. It is bound on first use.
type boundCTE struct {
	*CTE
	env  env
	next *boundCTE
	rel  *relation
	used bool
}

func (e env) findCTE(name []string) *boundCTE {
	for c := e.ctes; c != nil; c = c.next {
		if (&scope{cte: c.CTE}).findCTE(name) != nil {
			return c
		}
	}
	return nil
}

func (b *binder) cte(c *boundCTE) relation {
	c.used = true
	if c.rel == nil {
		var rel relation
		if op, ok := c.Query.Body.(*SetOp); ok && c.Recursive {
			rel = b.recursive(c, op)
		} else {
			rel = b.query(c.Query, c.env)
		}
		if len(c.Key) > 0 {
			b.fail("USING KEY")
		}
		rel.cols = rel.cols.renamed(c.Columns)
		c.rel = &rel
	}
	return *c.rel
}

// recursive binds a CTE that may read itself. If it does, any column may feed any other.
func (b *binder) recursive(c *boundCTE, op *SetOp) relation {
	e, last := with(c.Query, c.env), len(op.Operands)-1
	var operands []relation
	for _, q := range op.Operands[:last] {
		operands = append(operands, b.query(q, e))
	}
	shaped := func(all *value) *relation {
		rel := &relation{rows: all}
		for i, col := range operands[0].cols.renamed(c.Columns) {
			rel.cols = append(rel.cols, col.mapped(func(v *value) *value { return derive(tag("recursion", i), all, v) }))
		}
		return rel
	}
	self := &boundCTE{CTE: c.CTE, next: e.ctes, rel: shaped(derive(tag("self", Fold(c.Name))))}
	operands = append(operands, b.query(op.Operands[last], env{outer: e.outer, ctes: self}))
	rel := b.combine(op, operands)
	if self.used {
		b.whole = append(b.whole, rel.wide...)
		rel = *shaped(derive("recursive", rel.rows, rel.cols.whole()))
	}
	return b.ordered(c.Query, rel, b.outputBlock(rel, e))
}

func with(q *Query, e env) env {
	for _, c := range q.With {
		e.ctes = &boundCTE{CTE: c, env: e, next: e.ctes}
	}
	return e
}

func (b *binder) query(q *Query, e env) relation {
	e = with(q, e)
	switch body := q.Body.(type) {
	case *Select:
		return b.selectBlock(q, body, e)
	case *SetOp:
		var operands []relation
		for _, operand := range body.Operands {
			operands = append(operands, b.query(operand, e))
		}
		rel := b.combine(body, operands)
		return b.ordered(q, rel, b.outputBlock(rel, e))
	case *Opaque:
		return blurred("", b.fail("%s", body.What))
	}
	return blurred("", b.fail("a write"))
}

// outputBlock is where the ORDER BY of a set operation finds its names.
func (b *binder) outputBlock(rel relation, e env) *block {
	k := newBlock(e)
	k.from.cols, k.out = rel.cols, rel.cols
	return k
}

func (b *binder) combine(op *SetOp, operands []relation) relation {
	var rel relation
	var rows []*value
	for _, o := range operands {
		rows, rel.wide = append(rows, o.rows), append(rel.wide, o.wide...)
	}
	if op.ByName {
		rel.cols = alignByName(operands)
	} else {
		rel.cols = b.alignByPosition(operands)
	}
	if op.Op != Union || !op.All {
		b.whole = append(b.whole, rel.wide...)
		rows = append(rows, setOf("compared", rel.cols.values()))
	}
	rel.rows = derive(tag(op.Op, op.All), rows...)
	return rel
}

func wholes(operands []relation) *value {
	var all []*value
	for _, o := range operands {
		all = append(all, o.cols.whole())
	}
	return derive("operands", all...)
}

func (b *binder) alignByPosition(operands []relation) columns {
	first := operands[0].cols
	if first.open() {
		return columns{unknownRun(derive("by position", wholes(operands)))}
	}
	out := slices.Clone(first)
	for i := range out {
		var parts []*value
		for _, o := range operands {
			if !o.cols.open() && len(o.cols) != len(first) {
				b.fail("a set operation whose sides differ in width")
			}
			parts = append(parts, o.cols.nth(i))
		}
		out[i].val = derive("aligned", parts...)
	}
	return out
}

func alignByName(operands []relation) columns {
	get := func(name string) *value {
		var parts []*value
		for _, o := range operands {
			candidates, _ := o.cols.find(name)
			parts = append(parts, oneOf(candidates))
		}
		return derive("aligned", parts...)
	}
	var out columns
	seen := map[string]bool{}
	for _, o := range operands {
		for _, c := range o.cols {
			if c.get != nil || c.unnamed {
				return columns{{val: derive("by name", wholes(operands)), get: get}}
			}
			if !seen[Fold(c.name)] {
				seen[Fold(c.name)] = true
				out = append(out, column{name: c.name, val: get(c.name)})
			}
		}
	}
	return out
}

// ordered applies ORDER BY and LIMIT. Order counts as part of the rows, since a reader may rely on it.
func (b *binder) ordered(q *Query, rel relation, k *block) relation {
	for _, o := range q.OrderBy {
		rel.rows = derive(tag("order", o.Desc, o.Nulls), rel.rows, b.sortKey(o.Expr, k))
	}
	if q.Limit != nil || q.Offset != nil {
		bounds := newBlock(k.env)
		rel.rows = derive(tag("limit", q.LimitPercent), rel.rows, b.expr(q.Limit, bounds), b.expr(q.Offset, bounds))
	}
	return rel
}

func (b *binder) selectBlock(q *Query, s *Select, e env) relation {
	k := newBlock(e)
	k.from = b.source(s.From, k, k.outer)
	for _, it := range s.Items {
		k.out = append(k.out, b.item(it, k)...)
	}
	stages := []*value{k.from.rows, sampled(s.Sample, nil), b.expr(s.Where, k), b.groups(s, k)}
	k.eitherAlias = true
	stages = append(stages, b.expr(s.Having, k), b.expr(s.Qualify, k), b.distinctKeys(s, k))
	order := b.ordered(q, relation{}, k)
	// Any clause may have brought in an aggregate or an unnest.
	grouped := k.aggregates || s.Having != nil || len(s.GroupBy) > 0 || s.GroupingSets != nil || s.GroupByAll
	stages = append(stages, setOf("multipliers", k.multipliers), order.rows)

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
		return setOf("distinct on", keys)
	case s.Distinct:
		b.whole = append(b.whole, k.wide...)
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
		if _, err := fmt.Sscan(strings.TrimLeft(e.Value, "0"), &n); err != nil || e.Kind != IntegerConst {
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
			return oneOf(candidates)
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
		c.name = k.spelling(name.Name[len(name.Name)-1])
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
		if b.tokens, err = newStream(b.stmt.Dialect, b.stmt.SQL); err != nil {
			b.tokens = &stream{}
		}
		b.items = b.tokens.selectItems()
	}
	hull, _ := hullOf(it.Expr, func(Node) bool { return true })
	if r, ok := b.tokens.around(b.items, hull); ok {
		return b.tokens.itemName(r)
	}
	return fmt.Sprintf("?%x", v.sig[:8])
}
