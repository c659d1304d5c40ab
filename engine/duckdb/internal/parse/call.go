package parse

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

var patternOperators = map[string]sqltree.Operator{
	"~~": sqltree.OpLike, "like_escape": sqltree.OpLike,
	"~~*": sqltree.OpILike, "ilike_escape": sqltree.OpILike,
	"~~~": sqltree.OpGlob,
}

var takesLambda = map[string]bool{
	"list_transform": true, "array_transform": true, "list_apply": true, "array_apply": true, "apply": true,
	"list_filter": true, "array_filter": true, "filter": true,
	"list_reduce": true, "array_reduce": true, "reduce": true,
}

// call reads what plain and window functions share.
func (c *converter) call(o object) *sqltree.Call {
	path := o.name("catalog", "schema", "function_name")
	call := &sqltree.Call{Span: c.span(o), Distinct: o.flag("distinct")}
	if n := len(path) - 1; n >= 0 {
		call.Name = sqltree.Fold(path[n])
		call.Qualifier = append(call.Qualifier, path[:n]...)
	}
	args := o.list("arguments")
	for i, entry := range args {
		arg := object(entry)
		e := arg.child("expression")
		item := sqltree.Item{Name: arg.str("name")}
		if item.Name == "" {
			item.Name = e.str("alias")
		}
		if isList := i == 0 && len(call.Qualifier) == 0; e["class"] == "LAMBDA" && takesLambda[call.Name] && !isList {
			item.Expr = c.lambda(e, true)
		} else {
			item.Expr = c.expr(e)
		}
		call.Args = append(call.Args, item)
	}
	return call
}

func (c *converter) function(o object) sqltree.Expr {
	call := c.call(o)
	call.Filter = c.field(o, "filter")
	call.OrderBy = c.orders(o.child("order_bys"), "orders")
	if o.flag("is_operator") {
		return operator(call)
	}
	if call.Offset() >= 0 && c.is(c.indexAt(call.Start), "interval") && strings.HasPrefix(call.Name, "to_") && len(call.Args) == 1 {
		return interval(call)
	}
	return call
}

func operator(call *sqltree.Call) sqltree.Expr {
	e := &sqltree.Operation{Span: call.Span, Op: sqltree.Operator(call.Name)}
	for _, arg := range call.Args {
		e.Args = append(e.Args, arg.Expr)
	}
	plain := strings.TrimPrefix(strings.TrimPrefix(call.Name, "!"), "not_")
	op, ok := patternOperators[plain]
	if !ok {
		return e
	}
	if e.Op = op; plain != call.Name {
		return &sqltree.Operation{Span: e.Span, Op: sqltree.OpNot, Args: []sqltree.Expr{e}}
	}
	return e
}

// interval recovers INTERVAL n unit from the calls and casts that DuckDB makes of it.
func interval(call *sqltree.Call) *sqltree.Interval {
	unit := strings.TrimSuffix(strings.TrimPrefix(call.Name, "to_"), "s")
	unit = strings.NewReplacer("centurie", "century", "millennia", "millennium").Replace(unit)
	value := call.Args[0].Expr
	for value.Pos().Offset() < 0 {
		if cast, ok := value.(*sqltree.Cast); ok {
			if value = cast.Expr; cast.Type == "DOUBLE" {
				break
			}
		} else if trunc, ok := value.(*sqltree.Call); ok && trunc.Name == "trunc" && len(trunc.Args) == 1 {
			value = trunc.Args[0].Expr
		} else {
			break
		}
	}
	return &sqltree.Interval{Span: call.Span, Value: value, Unit: strings.ToUpper(unit)}
}

func (c *converter) window(o object) *sqltree.Call {
	call := c.call(o)
	if call.Name == "count" && len(call.Args) == 0 {
		call.Name = "count_star"
	}
	call.Filter = c.field(o, "filter_expr")
	call.OrderBy = c.orders(o, "arg_orders")
	call.IgnoreNulls = o.flag("ignore_nulls")
	delete(o, "has_ignore_nulls")
	call.Over = &sqltree.Window{PartitionBy: c.exprs(o, "partitions"), OrderBy: c.orders(o, "orders")}

	// With no bound to give the unit, every unit means the whole partition.
	f := sqltree.Frame{Unit: sqltree.FrameRows}
	f.Start, f.End = c.bound(o, "start", &f), c.bound(o, "end", &f)
	if exclude := o.str("exclude_clause"); exclude != "NO_OTHER" {
		f.Exclude = sqltree.FrameExclusion(strings.ReplaceAll(exclude, "_", " "))
	}
	standard := sqltree.Frame{
		Unit:  sqltree.FrameRange,
		Start: sqltree.Bound{Kind: sqltree.UnboundedPreceding},
		End:   sqltree.Bound{Kind: sqltree.CurrentRow},
	}
	if f != standard {
		call.Over.Frame = &f
	}
	return call
}

func (c *converter) bound(o object, key string, f *sqltree.Frame) sqltree.Bound {
	kind := strings.TrimPrefix(o.str(key), "EXPR_")
	for _, unit := range []sqltree.FrameUnit{sqltree.FrameRows, sqltree.FrameRange, sqltree.FrameGroups} {
		if rest, ok := strings.CutSuffix(kind, "_"+string(unit)); ok {
			kind, f.Unit = rest, unit
		}
	}
	return sqltree.Bound{Kind: sqltree.BoundKind(strings.ReplaceAll(kind, "_", " ")), Offset: c.field(o, key+"_expr")}
}
