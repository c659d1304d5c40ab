package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// block is a printed query whose select list can still be changed.
type block struct {
	with     string
	distinct bool
	items    []column
	// from runs from FROM to HAVING, and tail from ORDER BY to the end.
	from, tail string
	// compound is a set operation that items and from select all of.
	compound string
}

// set replaces the value of an item.
func (b *block) set(i int, v value) {
	if v.sql != b.items[i].sql {
		b.compound = ""
	}
	b.items[i].value = v
}

// outputs returns the items under the names that they are printed with.
func (p *printer) outputs(b *block) []column {
	out, taken := slices.Clone(b.items), map[string]bool{}
	for i, c := range out {
		if c.name == "" {
			c.name = fmt.Sprintf("_col%d", i+1)
		}
		out[i].name = unique(c.name, taken)
	}
	return out
}

func (p *printer) render(b *block) string {
	if b.compound != "" && b.tail == "" {
		return b.with + b.compound
	}
	var items []string
	for _, c := range p.outputs(b) {
		if c.open {
			items = append(items, c.sql)
		} else {
			items = append(items, c.sql+" AS "+p.to.Quote(c.name))
		}
	}
	if len(items) == 0 {
		p.fail("the select list is empty")
	}
	keyword := "SELECT "
	if b.distinct {
		keyword = "SELECT DISTINCT "
	}
	return b.with + keyword + strings.Join(items, ", ") + b.from + b.tail
}

// through returns the columns as they are read from a source of that alias.
func (p *printer) through(alias string, columns []column) []column {
	var out []column
	for _, c := range columns {
		v := value{sql: p.to.Quote(alias, c.name), typ: c.typ}
		switch {
		case c.open && len(opened(out)) > 0:
			continue
		case c.open:
			v.sql = p.to.Quote(alias) + ".*"
		case c.kind == nullKind:
			v.sql = "NULL" // PostgreSQL would have made it text
		}
		out = append(out, column{name: c.name, value: v, open: c.open})
	}
	return out
}

// nest makes the block a subquery of a new one with the same items. The extra
// values are computed inside, and changed to read the result.
func (p *printer) nest(b *block, extra ...*value) {
	if len(opened(b.items)) > 0 {
		p.need(p.construct + " with *")
	}
	shown := len(b.items)
	inner := *b
	inner.items = slices.Clone(b.items)
	positions := make([]int, len(extra))
	for i, v := range extra {
		positions[i] = slices.IndexFunc(inner.items, func(c column) bool { return c.sql == v.sql })
		if positions[i] < 0 {
			positions[i], inner.compound = len(inner.items), ""
			inner.items = append(inner.items, column{name: "_hidden", value: *v})
		}
	}
	for i := range inner.items {
		inner.items[i].open = false
	}
	alias := p.freshAlias("_q")
	columns := p.through(alias, p.outputs(&inner))
	for i, v := range extra {
		*v = columns[positions[i]].value
	}
	*b = block{items: columns[:shown], from: "\nFROM (" + p.render(&inner) + ") AS " + p.to.Quote(alias)}
}

// key is one term of an ORDER BY.
type key struct {
	value
	desc, nullsFirst bool
}

func newKey(o sqltree.Order, v value) key { return key{v, o.Desc, o.Nulls == sqltree.NullsFirst} }

func (p *printer) keys(orders []sqltree.Order) []key {
	keys := make([]key, len(orders))
	for i, o := range orders {
		keys[i] = newKey(o, p.expr(o.Expr))
	}
	return keys
}

func keyValues(keys []key) []*value {
	values := make([]*value, len(keys))
	for i := range keys {
		values[i] = &keys[i].value
	}
	return values
}

// orderBy prints the clause with a space before it, or nothing. DuckDB puts
// NULLs last in both directions.
func (p *printer) orderBy(keys []key) string {
	defer p.naming("ORDER BY")()
	var terms []string
	for _, k := range keys {
		if k.literal || k.kind == nullKind {
			continue
		}
		term := p.ordered(k.value).sql
		if k.desc {
			term += " DESC"
		}
		switch {
		case !p.NullsLeast && k.nullsFirst:
			term += " NULLS FIRST"
		case !p.NullsLeast:
			term += " NULLS LAST"
		case k.desc && k.nullsFirst:
			term = k.sql + " IS NOT NULL, " + term
		case !k.desc && !k.nullsFirst:
			term = k.sql + " IS NULL, " + term
		}
		terms = append(terms, term)
	}
	if len(terms) == 0 {
		return ""
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

func (p *printer) limit(q *sqltree.Query) string {
	defer p.naming("LIMIT or OFFSET")()
	if q.LimitPercent {
		p.refuse("LIMIT with a percentage")
	}
	count := func(e sqltree.Expr) value {
		if e == nil {
			return null
		}
		v := p.expr(e)
		if v.kind == nullKind || v.kind == untypedKind {
			return v
		}
		return integer(p.whole(v, 0, "count"))
	}
	switch limit, offset := count(q.Limit), count(q.Offset); {
	case limit.kind == nullKind && offset.kind == nullKind:
		return ""
	case offset.kind == nullKind:
		return " " + p.form("limit", typ{}, limit).sql
	case limit.kind == nullKind:
		return " " + p.form("offset", typ{}, offset).sql
	default:
		return " " + p.form("limit and offset", typ{}, limit, offset).sql
	}
}
