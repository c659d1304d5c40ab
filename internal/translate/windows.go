package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// windowFunctions holds the functions that exist only over a window.
var windowFunctions = byName(map[string]struct {
	least, most int
	// result is the zero type for a function that gives its first argument's.
	result typ
	framed bool
}{
	"row_number rank dense_rank": {0, 0, bigintType, false},
	"percent_rank cume_dist":     {0, 0, doubleType, false},
	"ntile":                      {1, 1, bigintType, false},
	"lag lead":                   {1, 3, typ{}, false},
	"first_value last_value":     {1, 1, typ{}, true},
	"nth_value":                  {2, 2, typ{}, true},
})

func (p *printer) windowFunction(c *sqltree.Call, exprs []sqltree.Expr) value {
	name := c.Name
	if name == "first" || name == "last" {
		name += "_value"
	}
	f, ok := windowFunctions[name]
	if !ok || len(exprs) < f.least || len(exprs) > f.most || c.Distinct || c.Filter != nil || c.OrderBy != nil {
		return p.refuse("this use of " + p.construct + " over a window")
	}
	if f.result == doubleType && p.to == sqltree.MySQL {
		return p.fraction(name, c.Over)
	}
	args, over := p.exprs(exprs), p.over(c.Over, f.framed)
	t, name := f.result, strings.ToUpper(name)
	if !t.kind.known() {
		t = args[0].typ
	} else if len(args) > 0 {
		args[0] = integer(p.whole(args[0], 1, "count"))
	}
	if len(args) > 1 {
		args[1] = integer(p.whole(args[1], 0, "distance"))
	}
	if len(args) == 3 {
		args[2] = p.cast(args[2], t)
	}
	switch {
	case c.IgnoreNulls && p.to == sqltree.BigQuery && !f.framed:
		return p.refuse("IGNORE NULLS")
	case c.IgnoreNulls:
		defer p.naming("IGNORE NULLS")()
		return p.form(forms{trino: name + "({0}) IGNORE NULLS{1}", bq: name + "({0} IGNORE NULLS){1}"}, t, list(args, ", "), raw(over))
	case len(args) == 3 && p.to == sqltree.MySQL: // MariaDB takes no default
		return p.fill(fmt.Sprintf("CASE WHEN %s(1, {1}){3} IS NULL THEN {2} ELSE %[1]s({0}, {1}){3} END", name), t, append(args, raw(over))...)
	}
	v := p.fill(name+"({0}){1}", t, list(args, ", "), raw(over))
	if p.to == sqltree.MySQL && f.result.kind.known() {
		return p.plainCast(v, t) // MySQL's ranks are unsigned
	}
	return v
}

// anyOrder satisfies the functions that insist on an order.
const anyOrder = " ORDER BY (1 = 1)"

// over prints an OVER clause, with a space before it.
func (p *printer) over(w *sqltree.Window, framed bool) string {
	p.scope.uses.windows++
	var partition []value
	for _, v := range p.exprs(w.PartitionBy) {
		if !v.literal {
			partition = append(partition, v)
		}
	}
	keys := p.keys(w.OrderBy)
	order := p.orderBy(keys)
	switch {
	case framed && w.Frame != nil && w.Frame.Unit == sqltree.FrameRange && (w.Frame.Start.Offset != nil || w.Frame.End.Offset != nil):
		order = p.rangeOrder(keys, order)
	case order == "" && !framed && p.to != sqltree.Postgres:
		order = anyOrder
	}
	var sql string
	if partition = p.separateSort(partition, order); len(partition) > 0 {
		sql = "PARTITION BY " + list(partition, ", ").sql
	}
	sql += order
	if framed && w.Frame != nil {
		sql += p.frame(w.Frame)
	}
	return " OVER (" + strings.TrimSpace(sql) + ")"
}

// separateSort works around MariaDB, which shares one sort among windows whose
// keys start alike and, given three such windows, can compute one over the wrong
// order. So each gets a first key of its own that is always true. The block's
// first window needs none, unless it has no key at all and so suits every sort.
func (p *printer) separateSort(partition []value, order string) []value {
	if p.to != sqltree.MySQL {
		return partition
	}
	sort := list(partition, ", ").sql + order
	i := slices.Index(p.scope.sorts, sort)
	if i < 0 {
		i, p.scope.sorts = len(p.scope.sorts), append(p.scope.sorts, sort)
	}
	if i == 0 && sort != "" && sort != anyOrder {
		return partition
	}
	return append([]value{raw(fmt.Sprintf("RAND() < %d", i+2))}, partition...)
}

// fraction counts out percent_rank or cume_dist, which MariaDB gives to ten places.
func (p *printer) fraction(name string, w *sqltree.Window) value {
	ordered := raw(p.over(&sqltree.Window{PartitionBy: w.PartitionBy, OrderBy: w.OrderBy}, false))
	whole := raw(p.over(&sqltree.Window{PartitionBy: w.PartitionBy}, true))
	if name == "cume_dist" {
		return p.fill("(CAST(COUNT(*){0} AS DOUBLE) / COUNT(*){1})", doubleType, ordered, whole)
	}
	return p.fill("(CAST(RANK(){0} - 1 AS DOUBLE) / GREATEST(COUNT(*){1} - 1, 1))", doubleType, ordered, whole)
}

// rangeOrder orders a RANGE frame, which takes one key, so that MySQL has no
// room for a second one that places the NULLs.
func (p *printer) rangeOrder(keys []key, order string) string {
	if p.to != sqltree.MySQL || len(keys) != 1 {
		return order
	}
	k := keys[0]
	if p.hint(k.value); k.kind.known() && !k.kind.numeric() {
		p.refuse("a RANGE frame over " + k.kind.String())
	}
	if k.desc == k.nullsFirst {
		k.value, k.desc = p.negate(k.value), !k.desc
	}
	return p.orderBy([]key{k})
}

func (p *printer) frame(f *sqltree.Frame) string {
	defer p.naming("a window frame")()
	if f.Exclude != "" && p.to != sqltree.Postgres {
		p.refuse("EXCLUDE in a window frame")
	}
	if f.Unit == sqltree.FrameGroups && p.to != sqltree.Postgres && p.to != sqltree.Trino {
		p.refuse("a GROUPS frame")
	}
	sql := fmt.Sprintf(" %s BETWEEN %s AND %s", f.Unit, p.bound(f.Start), p.bound(f.End))
	if f.Exclude != "" {
		sql += " EXCLUDE " + string(f.Exclude)
	}
	return sql
}

func (p *printer) bound(b sqltree.Bound) string {
	if b.Offset == nil {
		return string(b.Kind)
	}
	v := p.operand(b.Offset)
	switch {
	case v.literal && v.kind.numeric():
		v.sql = v.text
	case v.steps != nil && p.to == sqltree.Postgres:
	case len(v.steps) == 1 && v.steps[0].count.literal && v.steps[0].unit != "microsecond" && p.to == sqltree.Trino:
		v.sql = "INTERVAL '" + v.steps[0].count.text + "' " + strings.ToUpper(v.steps[0].unit)
	default:
		p.refuse("this bound of a window frame")
	}
	return v.sql + " " + string(b.Kind)
}
