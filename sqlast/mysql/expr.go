package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver" // TiDB's value types for use outside its server

	"github.com/interlace-go/interlace/internal/sqltree"
)

var operators = map[opcode.Op]sqltree.Operator{
	opcode.LogicAnd: sqltree.OpAnd, opcode.LogicOr: sqltree.OpOr, opcode.LogicXor: "XOR", opcode.Not: sqltree.OpNot, opcode.Not2: sqltree.OpNot,
	opcode.EQ: sqltree.OpEq, opcode.NE: sqltree.OpNe, opcode.NullEQ: sqltree.OpNotDistinct,
	opcode.LT: sqltree.OpLt, opcode.LE: sqltree.OpLe, opcode.GT: sqltree.OpGt, opcode.GE: sqltree.OpGe,
	opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.IntDiv: "//", opcode.Mod: "%",
	opcode.And: "&", opcode.Or: "|", opcode.Xor: "^", opcode.BitNeg: "~", opcode.LeftShift: "<<", opcode.RightShift: ">>",
}

var opposites = map[opcode.Op]opcode.Op{
	opcode.EQ: opcode.NE, opcode.NE: opcode.EQ, opcode.LT: opcode.GE, opcode.GE: opcode.LT, opcode.GT: opcode.LE, opcode.LE: opcode.GT,
}

func (c *converter) exprs(nodes ...ast.ExprNode) []sqltree.Expr {
	out := make([]sqltree.Expr, len(nodes))
	for i, n := range nodes {
		out[i] = c.expr(n)
	}
	return out
}

func (c *converter) expr(node ast.ExprNode) sqltree.Expr {
	if node == nil {
		return nil
	}
	if e := c.leaf(node); e != nil {
		return e
	}
	if e := c.operation(node); e != nil {
		return e
	}
	if e := c.call(node); e != nil {
		return e
	}
	return &sqltree.Opaque{Span: c.place(node), What: strings.TrimPrefix(fmt.Sprintf("%T", node), "*ast."), Children: c.children(node)}
}

func (c *converter) leaf(node ast.ExprNode) sqltree.Expr {
	switch n := node.(type) {
	case *ast.ColumnNameExpr:
		name := nameOf(n.Name.Schema, n.Name.Table, n.Name.Name)
		if len(name) == 0 {
			return nil
		}
		return &sqltree.ColumnName{Span: c.spelled(c.first(n), name), Name: name}
	case *driver.ParamMarkerExpr:
		if t := c.token(c.starts[n.Offset]); t.Kind == sqltree.TokenParam {
			return &sqltree.Param{Span: sqltree.Span{Start: t.Start, End: t.End}, Name: t.Value()}
		}
	case *driver.ValueExpr:
		return c.constant(n)
	case *ast.PositionExpr:
		if n.P != nil {
			return &sqltree.Opaque{What: "a parameter as a column's number", Children: []sqltree.Node{c.expr(n.P)}}
		}
		return &sqltree.Const{Kind: sqltree.IntegerConst, Value: strconv.Itoa(n.N)}
	case *ast.TimeUnitExpr, *ast.TrimDirectionExpr, *ast.GetFormatSelectorExpr:
		if word, ok := restored(n); ok { // a keyword among a function's arguments
			return &sqltree.Cast{Expr: &sqltree.Const{Kind: sqltree.StringConst, Value: word}, Type: "KEYWORD"}
		}
	}
	return nil
}

func restored(n interface {
	Restore(*format.RestoreCtx) error
}) (string, bool) {
	var b strings.Builder
	err := n.Restore(format.NewRestoreCtx(format.DefaultRestoreFlags, &b))
	return b.String(), err == nil
}

func (c *converter) constant(n *driver.ValueExpr) sqltree.Expr {
	out := &sqltree.Const{Span: c.place(n)}
	text, ok := restored(n)
	switch kind := n.Kind(); {
	case !ok:
		return nil
	case kind == driver.KindNull:
		out.Kind = sqltree.NullConst
	case text == "TRUE" || text == "FALSE":
		out.Kind, out.Value = sqltree.BoolConst, strings.ToLower(text)
	case kind == driver.KindInt64 || kind == driver.KindUint64:
		out.Kind, out.Value = sqltree.IntegerConst, text
	case kind == driver.KindMysqlDecimal || kind == driver.KindFloat64:
		out.Kind, out.Value = sqltree.NumberConst, text
	case kind == driver.KindString && !strings.HasPrefix(c.token(c.first(n)).Text, "_"):
		out.Kind, out.Value = sqltree.StringConst, n.GetString()
	default:
		return nil
	}
	return out
}

func negated(not bool, e sqltree.Expr) sqltree.Expr {
	if not {
		return &sqltree.Operation{Span: e.Pos(), Op: sqltree.OpNot, Args: []sqltree.Expr{e}}
	}
	return e
}

func (c *converter) operation(node ast.ExprNode) sqltree.Expr {
	span := c.place(node)
	apply := func(op sqltree.Operator, args ...ast.ExprNode) *sqltree.Operation {
		return &sqltree.Operation{Span: span, Op: op, Args: c.exprs(args...)}
	}
	anyOf := func(left ast.ExprNode, op sqltree.Operator, query ast.ExprNode) sqltree.Expr {
		return &sqltree.Subquery{Span: span, Kind: sqltree.AnySubquery, Left: c.expr(left), Op: op, Query: c.query(query)}
	}
	switch n := node.(type) {
	case *ast.ParenthesesExpr:
		return c.expr(n.Expr)
	case *ast.BinaryOperationExpr:
		if op, ok := operators[n.Op]; ok {
			return apply(op, n.L, n.R)
		}
	case *ast.UnaryOperationExpr:
		if op, ok := operators[n.Op]; ok {
			return apply(op, n.V)
		}
	case *ast.IsNullExpr:
		return negated(n.Not, apply(sqltree.OpIsNull, n.Expr))
	case *ast.IsTruthExpr:
		return negated(n.Not, apply(sqltree.Operator("IS "+strings.ToUpper(strconv.FormatBool(n.True != 0))), n.Expr))
	case *ast.BetweenExpr:
		return negated(n.Not, apply(sqltree.OpBetween, n.Expr, n.Left, n.Right))
	case *ast.PatternRegexpExpr:
		return negated(n.Not, apply("REGEXP", n.Expr, n.Pattern))
	case *ast.PatternLikeOrIlikeExpr:
		like := apply(map[bool]sqltree.Operator{true: sqltree.OpLike, false: sqltree.OpILike}[n.IsLike], n.Expr, n.Pattern)
		like.Args = append(like.Args, &sqltree.Const{Kind: sqltree.StringConst, Value: string(rune(n.Escape))})
		return negated(n.Not, like)
	case *ast.SetCollationExpr:
		collate := apply(sqltree.OpCollate, n.Expr)
		collate.Args = append(collate.Args, &sqltree.Const{Kind: sqltree.StringConst, Value: n.Collate})
		return collate
	case *ast.PatternInExpr:
		if n.Sel != nil {
			return negated(n.Not, anyOf(n.Expr, sqltree.OpEq, n.Sel))
		}
		return negated(n.Not, apply(sqltree.OpIn, append([]ast.ExprNode{n.Expr}, n.List...)...))
	case *ast.CompareSubqueryExpr:
		if opposite, ok := opposites[n.Op]; ok && n.All {
			return negated(true, anyOf(n.L, operators[opposite], n.R))
		} else if ok {
			return anyOf(n.L, operators[n.Op], n.R)
		}
	case *ast.ExistsSubqueryExpr:
		return negated(n.Not, &sqltree.Subquery{Span: span, Kind: sqltree.ExistsSubquery, Query: c.query(n.Sel)})
	case *ast.SubqueryExpr:
		return &sqltree.Subquery{Span: span, Kind: sqltree.ScalarSubquery, Query: c.query(n)}
	case *ast.CaseExpr:
		return c.caseExpr(n)
	}
	return nil
}

func (c *converter) caseExpr(n *ast.CaseExpr) sqltree.Expr {
	out, subject := &sqltree.Case{Span: c.place(n), Else: c.expr(n.ElseClause)}, c.expr(n.Value)
	for _, w := range n.WhenClauses {
		condition := c.expr(w.Expr)
		if subject != nil {
			condition = &sqltree.Operation{Op: sqltree.OpEq, Args: []sqltree.Expr{subject, condition}}
		}
		out.Whens = append(out.Whens, sqltree.When{If: condition, Then: c.expr(w.Result)})
	}
	return out
}

func (c *converter) call(node ast.ExprNode) sqltree.Expr {
	newCall := func(args []ast.ExprNode, name ...string) *sqltree.Call {
		last := len(name) - 1
		call := &sqltree.Call{Span: c.callSpan(node, name), Name: sqltree.Fold(name[last]), Qualifier: name[:last]}
		for _, arg := range c.exprs(args...) {
			call.Args = append(call.Args, sqltree.Item{Expr: arg})
		}
		return call
	}
	switch n := node.(type) {
	case *ast.FuncCallExpr:
		if literal, ok := map[string]string{ast.DateLiteral: "DATE", ast.TimeLiteral: "TIME", ast.TimestampLiteral: "TIMESTAMP"}[n.FnName.O]; ok {
			return &sqltree.Cast{Span: c.place(n), Expr: c.expr(n.Args[0]), Type: literal + " LITERAL"}
		}
		return newCall(n.Args, append(nameOf(n.Schema), n.FnName.O)...)
	case *ast.RowExpr:
		return newCall(n.Values, "row")
	case *ast.AggregateFuncExpr:
		call := newCall(n.Args, n.F)
		call.Distinct, call.OrderBy = n.Distinct, c.orders(n.Order)
		return call
	case *ast.WindowFuncExpr:
		call := newCall(n.Args, n.Name)
		call.Distinct, call.IgnoreNulls, call.Over = n.Distinct, n.IgnoreNull, c.window(n.Spec, len(c.windows))
		if n.FromLast {
			c.doubt = "FROM LAST"
		}
		return call
	case *ast.VariableExpr:
		// DuckDB's name for reading a variable, which a summary knows to be volatile.
		read := &sqltree.Call{Span: c.place(n), Name: "getvariable"}
		return &sqltree.Opaque{Span: read.Span, What: "a variable", Children: append(c.children(n), read)}
	case *ast.FuncCastExpr:
		var typ strings.Builder
		n.Tp.RestoreAsCastType(format.NewRestoreCtx(format.DefaultRestoreFlags, &typ), n.ExplicitCharSet)
		return &sqltree.Cast{Span: c.place(n), Expr: c.expr(n.Expr), Type: typ.String()}
	}
	return nil
}

// window resolves a window through at most depth named ones.
func (c *converter) window(spec ast.WindowSpec, depth int) *sqltree.Window {
	w, base := &sqltree.Window{}, spec.Ref
	if spec.OnlyAlias {
		base = spec.Name
	}
	if base.L != "" {
		i := slices.IndexFunc(c.windows, func(named ast.WindowSpec) bool { return named.Name.L == base.L })
		if i < 0 || depth == 0 {
			c.doubt = "a window that is not defined"
			return w
		}
		w = c.window(c.windows[i], depth-1)
	}
	if spec.PartitionBy != nil {
		for _, item := range spec.PartitionBy.Items {
			w.PartitionBy = append(w.PartitionBy, c.expr(item.Expr))
		}
	}
	w.OrderBy = append(w.OrderBy, c.orders(spec.OrderBy)...)
	if f := spec.Frame; f != nil {
		unit := map[ast.FrameType]sqltree.FrameUnit{ast.Rows: sqltree.FrameRows, ast.Ranges: sqltree.FrameRange, ast.Groups: sqltree.FrameGroups}[f.Type]
		w.Frame = &sqltree.Frame{Unit: unit, Start: c.bound(f.Extent.Start), End: c.bound(f.Extent.End)}
	}
	return w
}

func (c *converter) bound(b ast.FrameBound) sqltree.Bound {
	kind := map[ast.BoundType]sqltree.BoundKind{ast.Preceding: sqltree.Preceding, ast.Following: sqltree.Following, ast.CurrentRow: sqltree.CurrentRow}[b.Type]
	if b.UnBounded {
		return sqltree.Bound{Kind: "UNBOUNDED " + kind}
	}
	offset := c.expr(b.Expr)
	if b.Unit != ast.TimeUnitInvalid {
		offset = &sqltree.Interval{Value: offset, Unit: b.Unit.String()}
	}
	return sqltree.Bound{Kind: kind, Offset: offset}
}
