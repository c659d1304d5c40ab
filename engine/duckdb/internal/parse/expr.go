package parse

import (
	"strings"

	"github.com/interlace-go/interlace/sqlast"
)

var operators = map[string]sqlast.Operator{
	"COMPARE_EQUAL": sqlast.OpEq, "COMPARE_NOTEQUAL": sqlast.OpNe,
	"COMPARE_LESSTHAN": sqlast.OpLt, "COMPARE_LESSTHANOREQUALTO": sqlast.OpLe,
	"COMPARE_GREATERTHAN": sqlast.OpGt, "COMPARE_GREATERTHANOREQUALTO": sqlast.OpGe,
	"COMPARE_DISTINCT_FROM": sqlast.OpDistinct, "COMPARE_NOT_DISTINCT_FROM": sqlast.OpNotDistinct,
	"COMPARE_BETWEEN": sqlast.OpBetween, "COMPARE_IN": sqlast.OpIn,
	"CONJUNCTION_AND": sqlast.OpAnd, "CONJUNCTION_OR": sqlast.OpOr, "OPERATOR_NOT": sqlast.OpNot,
	"OPERATOR_IS_NULL": sqlast.OpIsNull, "OPERATOR_IS_NOT_NULL": sqlast.OpIsNotNull,
	"ARRAY_EXTRACT": sqlast.OpIndex, "ARRAY_SLICE": sqlast.OpSlice, "STRUCT_EXTRACT": sqlast.OpField,
	"OPERATOR_UNPACK": sqlast.OpUnpack,
}

// operatorCalls are operators in DuckDB's tree, and functions to everyone else.
var operatorCalls = map[string]string{
	"OPERATOR_COALESCE": "coalesce", "OPERATOR_NULLIF": "nullif", "OPERATOR_TRY": "try",
	"GROUPING_FUNCTION": "grouping", "ARRAY_CONSTRUCTOR": "list_value",
}

var constKinds = map[string]sqlast.ConstKind{
	"NULL_LITERAL": sqlast.NullConst, "BOOLEAN": sqlast.BoolConst, "INTEGER": sqlast.IntegerConst,
	"NUMERIC": sqlast.NumberConst, "STRING": sqlast.StringConst, "HEX": sqlast.HexConst, "BIT": sqlast.BitConst,
}

// field converts the expression under a key, if there is one.
func (c *converter) field(o object, key string) sqlast.Expr {
	if child := o.child(key); child != nil {
		return c.expr(child)
	}
	return nil
}

func (c *converter) exprs(o object, key string) []sqlast.Expr {
	var out []sqlast.Expr
	for _, e := range o.list(key) {
		out = append(out, c.expr(e))
	}
	return out
}

func (c *converter) items(o object, key string) []sqlast.Item {
	var out []sqlast.Item
	for _, e := range o.list(key) {
		out = append(out, sqlast.Item{Name: object(e).str("alias"), Expr: c.expr(e)})
	}
	return out
}

func (c *converter) expr(o object) sqlast.Expr {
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

func (c *converter) knownExpr(class, kind string, o object) sqlast.Expr {
	span := c.span(o)
	switch class {
	case "COLUMN_REF":
		return c.column(span, o.strings("column_names"))
	case "CONSTANT":
		return constant(span, o.child("literal"))
	case "PARAMETER":
		return &sqlast.Param{Span: span, Name: o.str("identifier")}
	case "POSITIONAL_REFERENCE":
		return &sqlast.Positional{Span: span, Index: int(take[float64](o, "index"))}
	case "COMPARISON", "CONJUNCTION", "BETWEEN", "OPERATOR":
		return c.operation(kind, o)
	case "COLLATE":
		name := &sqlast.Const{Kind: sqlast.StringConst, Value: o.str("collation")}
		return &sqlast.Operation{Span: span, Op: sqlast.OpCollate, Args: []sqlast.Expr{c.field(o, "child"), name}}
	case "FUNCTION":
		return c.function(o)
	case "WINDOW":
		return c.window(o)
	case "CAST":
		if typ, ok := typeText(o.child("type_expr")); ok {
			return &sqlast.Cast{Span: span, Expr: c.field(o, "child"), Type: typ, Try: o.flag("try_cast")}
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
func (c *converter) column(span sqlast.Span, name []string) *sqlast.ColumnName {
	for i := c.indexAt(span.Start); i < len(c.tokens) && c.tokens[i].Start < span.End; i++ {
		if end := c.spells(i, name); end > 0 && (c.tokens[end-1].End >= span.End || !c.is(end, ":")) {
			return &sqlast.ColumnName{Span: sqlast.Span{Start: c.tokens[i].Start, End: c.tokens[end-1].End}, Name: name}
		}
	}
	return &sqlast.ColumnName{Name: name}
}

func constant(span sqlast.Span, literal object) sqlast.Expr {
	kind, ok := constKinds[literal.str("kind")]
	if !ok {
		return nil
	}
	value := literal.str("text")
	if kind == sqlast.IntegerConst || kind == sqlast.NumberConst {
		value = strings.ReplaceAll(value, "_", "")
	}
	return &sqlast.Const{Span: span, Kind: kind, Value: value}
}

func (c *converter) operation(kind string, o object) sqlast.Expr {
	span := c.span(o)
	if name, ok := operatorCalls[kind]; ok {
		return &sqlast.Call{Span: span, Name: name, Args: c.items(o, "children")}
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
		if call, ok := arg.(*sqlast.Call); ok && op == sqlast.OpSlice && i > 0 && call.Name == "list_value" && len(call.Args) == 0 {
			args[i] = nil
		}
	}
	return &sqlast.Operation{Span: span, Op: op, Args: args}
}

func (c *converter) caseExpr(o object) *sqlast.Case {
	e := &sqlast.Case{Span: c.span(o), Else: c.field(o, "else_expr")}
	for _, w := range o.list("case_checks") {
		e.Whens = append(e.Whens, sqlast.When{If: c.field(w, "when_expr"), Then: c.field(w, "then_expr")})
	}
	if k, ok := e.Else.(*sqlast.Const); ok && k.Kind == sqlast.NullConst && k.Offset() < 0 {
		e.Else = nil
	}
	return e
}

func (c *converter) subqueryExpr(o object) sqlast.Expr {
	kind, op := sqlast.SubqueryKind(o.str("subquery_type")), operators[o.str("comparison_type")]
	if kind != sqlast.ScalarSubquery && kind != sqlast.ExistsSubquery && (kind != sqlast.AnySubquery || op == "") {
		return nil
	}
	return &sqlast.Subquery{Span: c.span(o), Kind: kind, Op: op, Left: c.field(o, "child"), Query: c.subquery(o, "subquery")}
}

func (c *converter) star(o object) *sqlast.Star {
	s := &sqlast.Star{Span: c.span(o), Table: o.str("relation_name"), Columns: o.flag("columns"), Pattern: c.field(o, "expr")}
	column := func(o object) []string { return o.name("catalog", "schema", "table", "column") }
	for _, name := range o.strings("exclude_list") {
		s.Exclude = append(s.Exclude, []string{name})
	}
	for _, name := range o.list("qualified_exclude_list") {
		s.Exclude = append(s.Exclude, column(name))
	}
	for _, r := range o.list("replace_list") {
		s.Replace = append(s.Replace, sqlast.Item{Name: object(r).str("key"), Expr: c.field(r, "value")})
	}
	for _, r := range o.list("rename_list") {
		s.Rename = append(s.Rename, sqlast.Rename{From: column(object(r).child("key")), To: object(r).str("value")})
	}
	return s
}

func (c *converter) lambda(o object, isLambda bool) sqlast.Expr {
	left, body := c.field(o, "lhs"), c.field(o, "expr")
	arrow := &sqlast.Operation{Span: c.span(o), Op: "->", Args: []sqlast.Expr{left, body}}
	if !isLambda {
		return arrow
	}
	params := []sqlast.Item{{Expr: left}}
	if row, ok := left.(*sqlast.Call); ok && row.Name == "row" {
		params = row.Args
	}
	l := &sqlast.Lambda{Span: arrow.Span, Body: body}
	for _, p := range params {
		name, ok := p.Expr.(*sqlast.ColumnName)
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
		k, ok := constant(sqlast.Span{}, o.child("literal")).(*sqlast.Const)
		if !ok {
			return "", false
		}
		if k.Kind == sqlast.StringConst {
			text, err := sqlast.DuckDB.Literal(k.Value)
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
			text = sqlast.DuckDB.Quote(field) + " " + text
		}
		args = append(args, text)
	}
	name := strings.ToUpper(path[0])
	if len(path) > 1 || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ") != "" {
		name = sqlast.DuckDB.Quote(path...)
	}
	switch {
	case len(args) == 0:
		return name, true
	case name == "LIST" || name == "ARRAY":
		return args[0] + "[" + strings.Join(args[1:], ", ") + "]", true
	}
	return name + "(" + strings.Join(args, ", ") + ")", true
}
