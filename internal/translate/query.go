package translate

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (p *printer) query(q *sqltree.Query) *block {
	defer p.at(q)()
	defer p.enter()()
	with := p.with(q.With)
	var b *block
	switch body := q.Body.(type) {
	case *sqltree.Select:
		b = p.selectBlock(body, q.OrderBy)
	case *sqltree.SetOp:
		b = p.setOperation(body)
		leave := p.enter()
		p.scope.columns = b.items
		b.tail = p.orderBy(p.sortKeys(q.OrderBy, b.items))
		leave()
	default:
		return &block{items: []column{{value: p.unknown(body)}}}
	}
	b.with, b.tail = with, b.tail+p.limit(q)
	return b
}

func (p *printer) with(ctes []*sqltree.CTE) string {
	if len(ctes) == 0 {
		return ""
	}
	p.scope.ctes = map[string][]column{}
	keyword, entries := "WITH ", make([]string, len(ctes))
	for i, cte := range ctes {
		if union, ok := cte.Query.Body.(*sqltree.SetOp); ok && cte.Recursive && reads(union.Operands[len(union.Operands)-1], cte.Name) {
			keyword, entries[i] = "WITH RECURSIVE ", p.recursive(cte, union)
			continue
		}
		b := p.query(cte.Query)
		p.rename(b.items, cte.Columns)
		if len(cte.Columns) > 0 {
			b.compound = ""
		}
		p.scope.ctes[sqltree.Fold(cte.Name)] = p.outputs(b)
		entries[i] = p.to.Quote(sqltree.Fold(cte.Name)) + " AS (" + p.render(b) + ")"
	}
	return keyword + strings.Join(entries, ",\n") + "\n"
}

func reads(q *sqltree.Query, name string) (found bool) {
	sqltree.Walk(q, func(n sqltree.Node) bool {
		t, ok := n.(*sqltree.TableName)
		found = found || ok && len(t.Name) == 1 && same(t.Name[0], name)
		return !found
	})
	return found
}

// recursive prints a CTE whose first operand decides the types, as in DuckDB.
func (p *printer) recursive(cte *sqltree.CTE, union *sqltree.SetOp) string {
	defer p.at(cte)()
	defer p.naming("WITH RECURSIVE")()
	q := cte.Query
	if len(cte.Key) > 0 || len(union.Operands) != 2 || union.ByName || q.With != nil || q.OrderBy != nil || q.Limit != nil {
		p.refuse("this form of WITH RECURSIVE")
	}
	first := p.query(union.Operands[0])
	p.rename(first.items, cte.Columns)
	first.compound = ""
	columns := p.outputs(first)
	p.scope.ctes[sqltree.Fold(cte.Name)] = columns
	next := p.query(union.Operands[len(union.Operands)-1])
	var names []string
	for i, c := range columns {
		p.hint(c.value)
		if c.kind.known() && c.kind != otherKind && i < len(next.items) {
			first.set(i, p.plainCast(c.value, c.typ))
			next.set(i, p.plainCast(p.cast(next.items[i].value, c.typ), c.typ))
		}
		names = append(names, p.to.Quote(c.name))
	}
	name := p.form("recursive name", typ{}, raw(p.to.Quote(sqltree.Fold(cte.Name))), raw(strings.Join(names, ", "))).sql
	return name + " AS (" + p.render(first) + p.setOperator(union) + p.render(next) + ")"
}

// rename applies a list of column aliases.
func (p *printer) rename(columns []column, names []string) {
	for i, name := range names[:min(len(names), len(columns))] {
		if columns[i].open {
			p.need("a list of column aliases")
			return
		}
		columns[i].name = name
	}
}

func (p *printer) setOperator(s *sqltree.SetOp) string {
	name := string(s.Op)
	if s.All {
		name += " ALL"
	}
	defer p.naming(name)()
	return "\n" + p.form(strings.ToLower(name), typ{}).sql + "\n"
}

func (p *printer) setOperation(s *sqltree.SetOp) *block {
	defer p.at(s)()
	defer p.naming(string(s.Op))()
	operands := make([]*block, len(s.Operands))
	for i, q := range s.Operands {
		b := p.query(q)
		if b.with != "" || b.tail != "" || s.ByName {
			p.nest(b)
		}
		b.compound, operands[i] = "", b
	}
	if s.ByName {
		alignByName(operands)
	}
	columns := p.outputs(operands[0])
	if !slices.ContainsFunc(operands, func(b *block) bool { return len(opened(b.items)) > 0 }) {
		p.alignTypes(operands, columns)
	} else {
		for i := range columns {
			columns[i].typ = typ{}
		}
	}
	texts := make([]string, len(operands))
	for i, b := range operands {
		texts[i] = p.render(b)
	}
	compound, alias := strings.Join(texts, p.setOperator(s)), p.freshAlias("_q")
	return &block{items: p.through(alias, columns), from: "\nFROM (" + compound + ") AS " + p.to.Quote(alias), compound: compound}
}

// alignTypes gives each column one type in every operand.
func (p *printer) alignTypes(operands []*block, columns []column) {
	if slices.ContainsFunc(operands, func(b *block) bool { return len(b.items) != len(columns) }) {
		p.fail("the sides of " + p.construct + " have different numbers of columns")
		return
	}
	for i := range columns {
		t := typ{kind: nullKind}
		for _, b := range operands {
			// Text wins here, unlike in a comparison.
			if v := b.items[i]; v.kind == textKind || t.kind == textKind {
				t = typ{kind: textKind, padded: t.padded || v.padded}
			} else {
				t = wider(t, v.typ)
			}
		}
		columns[i].typ = t
		for _, b := range operands {
			v := p.coerce(b.items[i].value, t)
			if v.kind == nullKind && t.scale != anyScale && p.spell(t) != "" && p.UntypedLiterals {
				v = p.plainCast(v, t)
			}
			b.set(i, v)
		}
	}
}

// alignByName gives every operand the same columns, with NULL for those it lacks.
func alignByName(operands []*block) {
	var all []column
	for _, b := range operands {
		for _, c := range b.items {
			if len(named(all, c.name)) == 0 {
				all = append(all, column{name: c.name, value: null})
			}
		}
	}
	for _, b := range operands {
		items := slices.Clone(all)
		for i, c := range items {
			if own := named(b.items, c.name); len(own) > 0 {
				items[i].value = own[0].value
			}
		}
		b.items = items
	}
}
