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
	if f.result == doubleType && !p.has("distribution") {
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
	call := []value{raw(name), list(args, ", "), raw(over)}
	switch {
	case c.IgnoreNulls && f.framed:
		defer p.naming("IGNORE NULLS")()
		return p.form("value ignoring nulls", t, call...)
	case c.IgnoreNulls:
		defer p.naming("IGNORE NULLS")()
		return p.form("lag ignoring nulls", t, call...)
	case len(args) == 3 && p.has("lag with default"):
		return p.form("lag with default", t, call...)
	case len(args) == 3:
		return p.fill("CASE WHEN {4}(1, {1}){3} IS NULL THEN {2} ELSE {4}({0}, {1}){3} END", t, append(args, raw(over), raw(name))...)
	case f.framed:
		return p.form("framed value", t, call...)
	case f.result == doubleType:
		return p.form("distribution", t, call...)
	case f.result == bigintType:
		return p.adjust("after rank", p.fill("{0}({1}){2}", t, call...))
	}
	return p.fill("{0}({1}){2}", t, call...)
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
	case order == "" && !framed:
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

// separateSort keeps windows from sharing a sort, where that can go wrong: each
// gets a first key of its own that is always true. The block's first window
// needs none, unless it has no key at all and so suits every sort.
func (p *printer) separateSort(partition []value, order string) []value {
	if !p.has("distinct sort") {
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
	return append([]value{p.form("distinct sort", typ{}, integer(i+2))}, partition...)
}

// fraction counts out percent_rank or cume_dist.
func (p *printer) fraction(name string, w *sqltree.Window) value {
	ordered := raw(p.over(&sqltree.Window{PartitionBy: w.PartitionBy, OrderBy: w.OrderBy}, false))
	whole := raw(p.over(&sqltree.Window{PartitionBy: w.PartitionBy}, true))
	double := raw(p.spell(doubleType))
	if name == "cume_dist" {
		return p.fill("(CAST(COUNT(*){0} AS {2}) / COUNT(*){1})", doubleType, ordered, whole, double)
	}
	return p.fill("(CAST(RANK(){0} - 1 AS {2}) / GREATEST(COUNT(*){1} - 1, 1))", doubleType, ordered, whole, double)
}

// rangeOrder orders a RANGE frame, which takes one key, so that there is no
// room for a second one that places the NULLs.
func (p *printer) rangeOrder(keys []key, order string) string {
	if !p.NullsLeast || len(keys) != 1 {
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
	unit := string(f.Unit)
	if f.Unit == sqltree.FrameRange && (f.Start.Offset != nil || f.End.Offset != nil) {
		unit = p.form("frame range", typ{}).sql
	}
	if f.Unit == sqltree.FrameGroups {
		defer p.naming("a GROUPS frame")()
		unit = p.form("frame groups", typ{}).sql
	}
	sql := fmt.Sprintf(" %s BETWEEN %s AND %s", unit, p.bound(f.Start), p.bound(f.End))
	if f.Exclude != "" {
		defer p.naming("EXCLUDE in a window frame")()
		sql += " " + p.form("frame exclude", typ{}, raw(string(f.Exclude))).sql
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
	case v.steps != nil && p.hasIntervals():
	case len(v.steps) == 1 && v.steps[0].count.literal && v.steps[0].unit != "microsecond" && p.has("interval bound"):
		v = p.form("interval bound", v.typ, raw(v.steps[0].count.text), raw(strings.ToUpper(v.steps[0].unit)))
	default:
		p.refuse("this bound of a window frame")
	}
	return v.sql + " " + string(b.Kind)
}
