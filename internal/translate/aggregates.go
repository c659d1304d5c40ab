package translate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// aggregation is a call of an aggregate. Nearly all skip NULLs, so a
// FILTER is folded into the first argument.
type aggregation struct {
	*printer
	args     []value
	distinct string
	order    []key
	// over is the OVER clause with a space before it, or empty.
	over string
	// first is the first argument before filter, if there is one, was folded into it.
	first, filter value
}

// of prints the target's aggregate of that name.
func (a aggregation) of(name string, t typ, v value) value {
	v = a.fill(a.distinct+"{0}", t, v)
	if name == "COUNT" {
		return a.fill("COUNT({0}){1}", t, v, raw(a.over))
	}
	return a.fill("{0}{1}", t, a.form("aggregate", t, raw(name), v), raw(a.over))
}

type aggregateFunction struct {
	least, most int
	rule        func(aggregation) value
}

var aggregates = byName(map[string]aggregateFunction{
	"count count_star":                {0, 1, count},
	"count_if countif":                {1, 1, countIf},
	"sum":                             {1, 1, sum},
	"avg mean":                        {1, 1, average},
	"min":                             {1, 1, extremeOf("MIN")},
	"max":                             {1, 1, extremeOf("MAX")},
	"bool_and":                        {1, 1, extremeOf("MIN")},
	"any_value":                       {1, 1, anyValue},
	"arg_max argmax max_by":           {2, 2, argExtreme("MAX", "DESC")},
	"arg_min argmin min_by":           {2, 2, argExtreme("MIN", "ASC")},
	"array_agg list":                  {1, 1, arrayAgg},
	"bool_or":                         {1, 1, extremeOf("MAX")},
	"stddev stddev_samp":              {1, 1, spread("STDDEV_SAMP")},
	"stddev_pop":                      {1, 1, spread("STDDEV_POP")},
	"variance var_samp":               {1, 1, spread("VAR_SAMP")},
	"var_pop":                         {1, 1, spread("VAR_POP")},
	"median":                          {1, 1, median},
	"quantile_cont":                   {1, 2, quantile(true)},
	"quantile_disc quantile":          {1, 2, quantile(false)},
	"string_agg group_concat listagg": {1, 2, stringAgg},
})

func (p *printer) aggregate(c *sqltree.Call, exprs []sqltree.Expr) value {
	f := aggregates[c.Name]
	if len(exprs) < f.least || len(exprs) > f.most {
		return p.refuse(fmt.Sprintf("%s with %d arguments", p.construct, len(exprs)))
	}
	a := aggregation{printer: p}
	if c.Distinct {
		a.distinct = "DISTINCT "
	}
	if c.Over != nil {
		a.over = p.over(c.Over, true)
		if c.Distinct || c.OrderBy != nil {
			return p.refuse(p.construct + " over a window, with DISTINCT or ORDER BY inside,")
		}
	} else {
		// Inside an aggregate, a column outranks an alias again.
		s, groups := p.scope, p.scope.groups
		s.groups = nil
		s.uses.aggregates++
		defer func() { s.groups = groups }()
	}
	a.args, a.order = p.exprs(exprs), p.keys(c.OrderBy)
	if c.Name == "any_value" && (c.OrderBy != nil || c.Over != nil) {
		return p.refuse("any_value in an order")
	}
	if strings.HasPrefix(c.Name, "quantile") && len(a.args) == 1 {
		a.withinGroup(c.Name == "quantile_cont")
	}
	a.first = append(a.args, integer(1))[0]
	if c.Filter != nil {
		a.filter = p.condition(c.Filter)
		a.args = append([]value{p.fill("CASE WHEN {0} THEN {1} END", a.first.typ, a.filter, a.first)}, a.args[min(1, len(a.args)):]...)
	}
	return f.rule(a)
}

// withinGroup reads percentile_cont(0.5) WITHIN GROUP (ORDER BY x), which arrives with x as its order.
func (a *aggregation) withinGroup(interpolate bool) {
	if len(a.order) != 1 || a.order[0].desc && !interpolate {
		a.args = []value{a.refuse(a.construct + " in this order"), null}
		return
	}
	at := a.args[0]
	if fraction, err := strconv.ParseFloat(at.text, 64); err == nil && a.order[0].desc {
		at = a.double(1 - fraction)
	}
	a.args = []value{a.order[0].value, at}
	a.order = nil
}

func count(a aggregation) value { return a.of("COUNT", bigintType, append(a.args, raw("*"))[0]) }

func countIf(a aggregation) value {
	a.args = []value{a.toNumber(a.adjust("strict boolean", a.toBool(a.args[0])), intType)}
	return sum(a)
}

// total is the sum, in whatever type the target gives it.
func (a aggregation) total() value {
	v := a.args[0]
	switch v.kind {
	case boolKind:
		v = a.toNumber(v, intType)
	case floatKind:
		v = a.toNumber(v, doubleType)
	}
	args, t := a.numbers(v)
	t.narrow, t.precision = false, 38
	if t.kind != decimalKind {
		t.precision = 0
	}
	return a.of("SUM", t, args[0])
}

// sum keeps a sum of integers an integer, so that // still divides it as one downstream.
func sum(a aggregation) value {
	v := a.total()
	if a.differs("after integer sum") {
		a.hint(v)
	}
	if v.kind == intKind {
		return a.adjust("after integer sum", v)
	}
	return v
}

// average divides in floating point, where the targets would round to a few places.
func average(a aggregation) value {
	n := a.fill("NULLIF({0}, 0)", bigintType, count(a))
	return a.fill("({0} / {1})", doubleType, a.plainCast(a.total(), doubleType), n)
}

func extremeOf(name string) func(aggregation) value {
	return func(a aggregation) value {
		v := a.args[0]
		if v.kind == boolKind || v.kind == uuidKind {
			return a.form(strings.ToLower(name+" "+v.kind.String()), v.typ, v, raw(a.distinct), raw(a.over))
		}
		return a.unordered(a.of(name, v.typ, a.ordered(v)))
	}
}

// anyValue takes the least, if the type has an order, so that builds agree.
func anyValue(a aggregation) value {
	if v := a.args[0]; v.kind == blobKind || v.kind == otherKind && !v.nested {
		return a.form("any_value", v.typ, v)
	}
	return extremeOf("MIN")(a)
}

// argExtreme skips the rows in which either argument is NULL.
func argExtreme(name, direction string) func(aggregation) value {
	return func(a aggregation) value {
		v := a.args[0]
		a.require(v)
		args := []value{v, a.ordered(a.args[1]), raw(direction), raw(name)}
		switch {
		case a.over != "" || len(a.order) > 0:
			return a.refuse(a.construct + " with OVER or ORDER BY")
		case v.nested:
			return a.refuse(a.construct + " of a list or struct")
		case a.has("arg_max"):
			return a.form("arg_max", v.typ, args...)
		case v.kind == textKind, !v.kind.known():
			return a.form("arg_max as text", v.typ, args...)
		case v.kind > timeKind:
			return a.refuse(a.construct + " of " + v.kind.String())
		case v.kind == floatKind:
			args[0] = a.toNumber(v, doubleType) // which prints with all its digits
		}
		return a.plainCast(a.form("arg_max as text", textType, args...), v.typ)
	}
}

// arrayAgg keeps NULLs, so it needs a real FILTER.
func arrayAgg(a aggregation) value {
	v, filter := a.first, raw("")
	if v.nested {
		return a.refuse(a.construct + " of a list or struct")
	}
	if a.filter.sql != "" {
		filter = a.fill(" FILTER (WHERE {0})", typ{}, a.filter)
	}
	if a.distinct != "" {
		v = a.ordered(v)
	}
	return a.form("array_agg", typ{kind: otherKind, nested: true}, v, raw(a.distinct), raw(a.orderBy(a.order)), filter, raw(a.over))
}

func spread(name string) func(aggregation) value {
	return func(a aggregation) value {
		return a.adjust("after variance", a.of(name, doubleType, a.toNumber(a.args[0], doubleType)))
	}
}

func median(a aggregation) value {
	a.args = append(a.args, a.numeral("0.5"))
	return quantile(true)(a)
}

func quantile(interpolate bool) func(aggregation) value {
	return func(a aggregation) value {
		v, at := a.args[0], a.args[1]
		fraction, err := strconv.ParseFloat(at.text, 64)
		a.hint(v)
		switch {
		case a.over != "" || a.distinct != "" || len(a.order) > 0:
			return a.refuse(a.construct + " with OVER, DISTINCT or ORDER BY")
		case !at.literal || err != nil || fraction < 0 || fraction > 1:
			return a.refuse(a.construct + " at anything but a literal from 0 to 1")
		case interpolate && v.kind.known() && v.kind != intKind && v.kind != floatKind:
			return a.refuse(a.construct+" of "+v.kind.String(), "cast it to DOUBLE")
		}
		if !interpolate {
			return a.unordered(a.form("quantile_disc", v.typ, a.ordered(v), at))
		}
		return a.form("quantile_cont", doubleType, a.toNumber(v, doubleType), a.double(fraction))
	}
}

func stringAgg(a aggregation) value {
	v, separator := a.toText(a.args[0]), append(a.args, a.str(","))[1]
	a.constant(separator, "separator")
	if a.over != "" {
		return a.refuse(a.construct + " over a window")
	}
	order := raw(a.orderBy(a.order))
	if a.distinct != "" {
		v = a.ordered(v) // PostgreSQL wants the sort key and the argument to be the same
	}
	return a.unordered(a.form("string_agg", textType, v, separator, order, raw(a.distinct)))
}
