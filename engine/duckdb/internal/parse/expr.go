package parse

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

var operators = map[string]sqltree.Operator{
	"COMPARE_EQUAL": sqltree.OpEq, "COMPARE_NOTEQUAL": sqltree.OpNe,
	"COMPARE_LESSTHAN": sqltree.OpLt, "COMPARE_LESSTHANOREQUALTO": sqltree.OpLe,
	"COMPARE_GREATERTHAN": sqltree.OpGt, "COMPARE_GREATERTHANOREQUALTO": sqltree.OpGe,
	"COMPARE_DISTINCT_FROM": sqltree.OpDistinct, "COMPARE_NOT_DISTINCT_FROM": sqltree.OpNotDistinct,
	"COMPARE_BETWEEN": sqltree.OpBetween, "COMPARE_IN": sqltree.OpIn,
	"CONJUNCTION_AND": sqltree.OpAnd, "CONJUNCTION_OR": sqltree.OpOr, "OPERATOR_NOT": sqltree.OpNot,
	"OPERATOR_IS_NULL": sqltree.OpIsNull, "OPERATOR_IS_NOT_NULL": sqltree.OpIsNotNull,
	"ARRAY_EXTRACT": sqltree.OpIndex, "ARRAY_SLICE": sqltree.OpSlice, "STRUCT_EXTRACT": sqltree.OpField,
	"OPERATOR_UNPACK": sqltree.OpUnpack,
}

// operatorCalls are operators in DuckDB's tree, and functions to everyone else.
var operatorCalls = map[string]string{
	"OPERATOR_COALESCE": "coalesce", "OPERATOR_NULLIF": "nullif", "OPERATOR_TRY": "try",
	"GROUPING_FUNCTION": "grouping", "ARRAY_CONSTRUCTOR": "list_value",
}

var constKinds = map[string]sqltree.ConstKind{
	"NULL_LITERAL": sqltree.NullConst, "BOOLEAN": sqltree.BoolConst, "INTEGER": sqltree.IntegerConst,
	"NUMERIC": sqltree.NumberConst, "STRING": sqltree.StringConst, "HEX": sqltree.HexConst, "BIT": sqltree.BitConst,
}

// field converts the expression under a key, if there is one.
func (c *converter) field(o object, key string) sqltree.Expr {
	if child := o.child(key); child != nil {
		return c.expr(child)
	}
	return nil
}

func (c *converter) exprs(o object, key string) []sqltree.Expr {
	var out []sqltree.Expr
	for _, e := range o.list(key) {
		out = append(out, c.expr(e))
	}
	return out
}

func (c *converter) items(o object, key string) []sqltree.Item {
	var out []sqltree.Item
	for _, e := range o.list(key) {
		out = append(out, sqltree.Item{Name: object(e).str("alias"), Expr: c.expr(e)})
	}
	return out
}

func (c *converter) expr(o object) sqltree.Expr {
	class, kind := o.str("class"), o.str("type")
	e := c.knownExpr(class, kind, o)
	switch {
	case e == nil:
		return c.opaque(kind, o)
	case o.unread():
		return c.opaque("an option of "+kind, o, e)
	}
	return e
}

func (c *converter) knownExpr(class, kind string, o object) sqltree.Expr {
	span := c.span(o)
	switch class {
	case "COLUMN_REF":
		return c.column(span, o.strings("column_names"))
	case "CONSTANT":
		return constant(span, o.child("literal"))
	case "PARAMETER":
		return &sqltree.Param{Span: span, Name: o.str("identifier")}
	case "POSITIONAL_REFERENCE":
		return &sqltree.Positional{Span: span, Index: int(take[float64](o, "index"))}
	case "COMPARISON", "CONJUNCTION", "BETWEEN", "OPERATOR":
		return c.operation(kind, o)
	case "COLLATE":
		name := &sqltree.Const{Kind: sqltree.StringConst, Value: o.str("collation")}
		return &sqltree.Operation{Span: span, Op: sqltree.OpCollate, Args: []sqltree.Expr{c.field(o, "child"), name}}
	case "FUNCTION":
		return c.function(o)
	case "WINDOW":
		return c.window(o)
	case "CAST":
		if typ, ok := typeText(o.child("type_expr")); ok {
			return &sqltree.Cast{Span: span, Expr: c.field(o, "child"), Type: typ, Try: o.flag("try_cast")}
		}
	case "CASE":
		return c.caseExpr(o)
	case "SUBQUERY":
		return c.subqueryExpr(o)
	case "STAR":
		return c.star(o)
	case "LAMBDA":
		return c.lambda(o, o["syntax_type"] == "LAMBDA_KEYWORD")
	}
	return nil
}

// column trims the span to the name: DuckDB's may take in parentheses or a prefix alias.
func (c *converter) column(span sqltree.Span, name []string) *sqltree.ColumnName {
	for i := c.indexAt(span.Start); i < len(c.tokens) && c.tokens[i].Start < span.End; i++ {
		if end := c.spells(i, name); end > 0 && (c.tokens[end-1].End >= span.End || !c.is(end, ":")) {
			return &sqltree.ColumnName{Span: sqltree.Span{Start: c.tokens[i].Start, End: c.tokens[end-1].End}, Name: name}
		}
	}
	return &sqltree.ColumnName{Name: name}
}

func constant(span sqltree.Span, literal object) sqltree.Expr {
	kind, ok := constKinds[literal.str("kind")]
	if !ok {
		return nil
	}
	value := literal.str("text")
	if kind == sqltree.IntegerConst || kind == sqltree.NumberConst {
		value = strings.ReplaceAll(value, "_", "")
	}
	return &sqltree.Const{Span: span, Kind: kind, Value: value}
}

func (c *converter) operation(kind string, o object) sqltree.Expr {
	span := c.span(o)
	if name, ok := operatorCalls[kind]; ok {
		return &sqltree.Call{Span: span, Name: name, Args: c.items(o, "children")}
	}
	op, ok := operators[kind]
	if !ok {
		return nil
	}
	args := c.exprs(o, "children")
	for _, key := range []string{"left", "right", "input", "lower", "upper"} {
		if e := c.field(o, key); e != nil {
			args = append(args, e)
		}
	}
	for i, arg := range args {
		// An empty list stands for a missing bound.
		if call, ok := arg.(*sqltree.Call); ok && op == sqltree.OpSlice && i > 0 && call.Name == "list_value" && len(call.Args) == 0 {
			args[i] = nil
		}
	}
	return &sqltree.Operation{Span: span, Op: op, Args: args}
}

func (c *converter) caseExpr(o object) *sqltree.Case {
	e := &sqltree.Case{Span: c.span(o), Else: c.field(o, "else_expr")}
	for _, w := range o.list("case_checks") {
		e.Whens = append(e.Whens, sqltree.When{If: c.field(w, "when_expr"), Then: c.field(w, "then_expr")})
	}
	if k, ok := e.Else.(*sqltree.Const); ok && k.Kind == sqltree.NullConst && k.Offset() < 0 {
		e.Else = nil
	}
	return e
}

func (c *converter) subqueryExpr(o object) sqltree.Expr {
	kind, op := sqltree.SubqueryKind(o.str("subquery_type")), operators[o.str("comparison_type")]
	if kind != sqltree.ScalarSubquery && kind != sqltree.ExistsSubquery && (kind != sqltree.AnySubquery || op == "") {
		return nil
	}
	return &sqltree.Subquery{Span: c.span(o), Kind: kind, Op: op, Left: c.field(o, "child"), Query: c.subquery(o, "subquery")}
}

func (c *converter) star(o object) *sqltree.Star {
	s := &sqltree.Star{Span: c.span(o), Table: o.str("relation_name"), Columns: o.flag("columns"), Pattern: c.field(o, "expr")}
	column := func(o object) []string { return o.name("catalog", "schema", "table", "column") }
	for _, name := range o.strings("exclude_list") {
		s.Exclude = append(s.Exclude, []string{name})
	}
	for _, name := range o.list("qualified_exclude_list") {
		s.Exclude = append(s.Exclude, column(name))
	}
	for _, r := range o.list("replace_list") {
		s.Replace = append(s.Replace, sqltree.Item{Name: object(r).str("key"), Expr: c.field(r, "value")})
	}
	for _, r := range o.list("rename_list") {
		s.Rename = append(s.Rename, sqltree.Rename{From: column(object(r).child("key")), To: object(r).str("value")})
	}
	return s
}

func (c *converter) lambda(o object, isLambda bool) sqltree.Expr {
	left, body := c.field(o, "lhs"), c.field(o, "expr")
	arrow := &sqltree.Operation{Span: c.span(o), Op: "->", Args: []sqltree.Expr{left, body}}
	if !isLambda {
		return arrow
	}
	params := []sqltree.Item{{Expr: left}}
	if row, ok := left.(*sqltree.Call); ok && row.Name == "row" {
		params = row.Args
	}
	l := &sqltree.Lambda{Span: arrow.Span, Body: body}
	for _, p := range params {
		name, ok := p.Expr.(*sqltree.ColumnName)
		if !ok || len(name.Name) != 1 {
			return arrow
		}
		l.Params = append(l.Params, name.Name[0])
	}
	return l
}

// typeText prints a type. It fails on a parameter that is neither a type nor a constant.
func typeText(o object) (string, bool) {
	if o["class"] == "CONSTANT" {
		k, ok := constant(sqltree.Span{}, o.child("literal")).(*sqltree.Const)
		if !ok {
			return "", false
		}
		if k.Kind == sqltree.StringConst {
			text, err := sqltree.DuckDB.Literal(k.Value)
			return text, err == nil
		}
		return k.Value, true
	}
	path := o.name("catalog", "schema", "type_name")
	if o["class"] != "TYPE" || len(path) == 0 {
		return "", false
	}
	var args []string
	for _, child := range o.list("children") {
		text, ok := typeText(child)
		if !ok {
			return "", false
		}
		if field := object(child).str("alias"); field != "" {
			text = sqltree.DuckDB.Quote(field) + " " + text
		}
		args = append(args, text)
	}
	name := strings.ToUpper(path[0])
	if len(path) > 1 || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ") != "" {
		name = sqltree.DuckDB.Quote(path...)
	}
	switch {
	case len(args) == 0:
		return name, true
	case name == "LIST" || name == "ARRAY":
		return args[0] + "[" + strings.Join(args[1:], ", ") + "]", true
	}
	return name + "(" + strings.Join(args, ", ") + ")", true
}
