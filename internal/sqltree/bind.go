package sqltree

import (
	"cmp"
	"fmt"
	"slices"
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
	tokens  *Stream
	items   []Run

	root   *Statement // stmt differs from it inside query('…')
	scalar func(function string) bool
	steps  []*step // bound, and not yet below another
	nextID int
}

func bind(s *Statement, r Resolver, params map[string]string) (*binder, relation) {
	b := newBinder(s, r, params)
	return b, b.statement()
}

func newBinder(s *Statement, r Resolver, params map[string]string) *binder {
	b := &binder{stmt: s, root: s, resolve: r, params: map[string]string{}}
	for name, literal := range params {
		b.params[Fold(name)] = literal
	}
	return b
}

func (b *binder) statement() relation {
	if b.stmt == nil || b.stmt.Kind != KindSelect || b.stmt.Query == nil {
		return blurred("", b.fail("a statement that is not a SELECT"))
	}
	return b.query(b.stmt.Query, env{})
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
	if c.rel != nil && c.rel.step != nil {
		b.steps = append(b.steps, c.rel.step)
	}
	if c.rel == nil {
		var rel relation
		if op, ok := c.Query.Body.(*SetOp); ok && c.Recursive {
			s := b.begin()
			s.barrier = "a recursive CTE"
			rel = b.recursive(c, op)
			rel.step = b.end(s)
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
	s := b.begin()
	rel := b.body(q, with(q, e), s)
	if q.Limit != nil || q.Offset != nil {
		s.barrier = "LIMIT or OFFSET"
	}
	rel.step = b.end(s)
	return rel
}

func (b *binder) body(q *Query, e env, s *step) relation {
	switch body := q.Body.(type) {
	case *Select:
		return b.selectBlock(q, body, e, s)
	case *SetOp:
		var operands []relation
		for _, operand := range body.Operands {
			rel := b.query(operand, e)
			operands = append(operands, rel)
			s.operands = append(s.operands, rel.step)
		}
		rel := b.combine(body, operands)
		if body.Op != Union || !body.All {
			s.groupings = []grouping{{string(body.Op), rel.cols.values()}}
		}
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

// aligned is a column of a set operation. It has a part for each operand, which is nil for one that lacks it.
func aligned(parts []*value) *value {
	v := derive("aligned", parts...)
	v.aligned = true
	return v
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
		out[i].val = aligned(parts)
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
		return aligned(parts)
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
