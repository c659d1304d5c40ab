package translate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// aggregation is a call of an aggregate. All of those here skip NULLs, so a
// FILTER is folded into the first argument.
type aggregation struct {
	*printer
	args     []value
	distinct string
	order    []key
	// over is the OVER clause with a space before it, or empty.
	over string
}

// of prints the target's aggregate of that name.
func (a aggregation) of(name string, t typ, v value) value {
	return a.fill(name+"("+a.distinct+"{0}){1}", t, v, raw(a.over))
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
	"any_value bool_and":              {1, 1, extremeOf("MIN")},
	"bool_or":                         {1, 1, extremeOf("MAX")},
	"stddev stddev_samp":              {1, 1, spread("STDDEV_SAMP")},
	"stddev_pop":                      {1, 1, spread("STDDEV_POP")},
	"variance var_samp":               {1, 1, spread("VAR_SAMP")},
	"var_pop":                         {1, 1, spread("VAR_POP")},
	"median":                          {1, 1, median},
	"quantile_cont":                   {2, 2, quantile(true)},
	"quantile_disc quantile":          {2, 2, quantile(false)},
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
	if c.Filter != nil {
		v := append(a.args, integer(1))[0]
		a.args = append([]value{p.fill("CASE WHEN {0} THEN {1} END", v.typ, p.condition(c.Filter), v)}, a.args[min(1, len(a.args)):]...)
	}
	return f.rule(a)
}

func count(a aggregation) value { return a.of("COUNT", bigintType, append(a.args, raw("*"))[0]) }

func countIf(a aggregation) value {
	a.args = []value{a.toNumber(a.toBool(a.args[0]), intType)}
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
	if a.to != sqltree.Postgres && a.to != sqltree.MySQL {
		return v
	}
	a.hint(v)
	if v.kind == intKind {
		// DIV fails on an overflow, which MySQL's CAST would clamp.
		return a.plainCast(a.form(forms{std: "{0}", my: "({0} DIV 1)"}, v.typ, v), bigintType)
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
		if v.kind == boolKind && a.to == sqltree.Postgres {
			return a.of(map[string]string{"MIN": "BOOL_AND", "MAX": "BOOL_OR"}[name], boolType, v)
		}
		return a.unordered(a.of(name, v.typ, a.ordered(v)))
	}
}

func spread(name string) func(aggregation) value {
	return func(a aggregation) value {
		return a.of(name, doubleType, a.toNumber(a.args[0], doubleType))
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
		// Trino has only approximate quantiles, so the values are sorted in an array.
		const sorted = "TRANSFORM(ARRAY[ARRAY_SORT(ARRAY_AGG({0}) FILTER (WHERE {0} IS NOT NULL))], _a -> %s)[1]"
		if !interpolate {
			return a.unordered(a.form(forms{
				pg:    "PERCENTILE_DISC({1}) WITHIN GROUP (ORDER BY {0})",
				trino: fmt.Sprintf(sorted, "_a[GREATEST(CAST(CEIL(CARDINALITY(_a) * {1}) AS BIGINT), 1)]"),
			}, v.typ, a.ordered(v), at))
		}
		between := strings.NewReplacer("lo", "_a[CAST(FLOOR(@) AS BIGINT) + 1]", "hi", "_a[CAST(CEIL(@) AS BIGINT) + 1]").Replace("lo + (hi - lo) * (@ - FLOOR(@))")
		return a.form(forms{
			pg:    "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})",
			trino: fmt.Sprintf(sorted, strings.ReplaceAll(between, "@", "(CARDINALITY(_a) - 1) * {1}")),
		}, doubleType, a.toNumber(v, doubleType), a.double(fraction))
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
	return a.unordered(a.form(forms{
		std:   "STRING_AGG({3}{0}, {1}{2})",
		my:    "GROUP_CONCAT({3}{0}{2} SEPARATOR {1})",
		trino: "ARRAY_JOIN(ARRAY_AGG({3}{0}{2}) FILTER (WHERE {0} IS NOT NULL), {1})",
	}, textType, v, separator, order, raw(a.distinct)))
}
