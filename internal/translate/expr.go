package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// expr prints an expression whose value the target must be able to hold.
func (p *printer) expr(e sqltree.Expr) value {
	v := p.operand(e)
	if v.steps != nil && !p.hasIntervals() {
		defer p.at(e)()
		return p.refuse("an interval that is not added to a date or a timestamp")
	}
	return v
}

func (p *printer) exprs(list []sqltree.Expr) []value {
	out := make([]value, len(list))
	for i, e := range list {
		out[i] = p.expr(e)
	}
	return out
}

func (p *printer) condition(e sqltree.Expr) value {
	defer p.at(e)()
	v := p.expr(e)
	if !v.kind.known() {
		v.typ = boolType // anything else works alike or is refused by the target
	}
	return p.toBool(v)
}

// operand prints an expression that may be an interval.
func (p *printer) operand(e sqltree.Expr) value {
	defer p.at(e)()
	switch e := e.(type) {
	case *sqltree.ColumnName:
		return p.resolve(e.Name).value
	case *sqltree.Const:
		return p.literal(e)
	case *sqltree.Param:
		return value{sql: "$" + e.Name, typ: typ{kind: untypedKind}}
	case *sqltree.Operation:
		return p.operation(e)
	case *sqltree.Call:
		return p.call(e)
	case *sqltree.Cast:
		return p.explicitCast(e)
	case *sqltree.Interval:
		return p.writtenInterval(e)
	case *sqltree.Case:
		return p.caseExpr(e)
	case *sqltree.Subquery:
		return p.subquery(e)
	}
	return p.unknown(e)
}

// unknown refuses a kind of node that is never translated.
func (p *printer) unknown(n sqltree.Node) value {
	switch n := n.(type) {
	case *sqltree.Opaque:
		return p.refuse(n.What)
	case *sqltree.Pivot:
		return p.refuse("PIVOT or UNPIVOT", "use aggregates with FILTER, or UNION ALL")
	case *sqltree.Star:
		return p.refuse("* or COLUMNS(…) inside an expression", "list the columns")
	case *sqltree.Lambda:
		return p.refuse("a lambda")
	case *sqltree.Positional:
		return p.refuse(fmt.Sprintf("#%d", n.Index), "name the column")
	}
	return p.refuse("this construct")
}

func (p *printer) literal(c *sqltree.Const) value {
	switch c.Kind {
	case sqltree.NullConst:
		return null
	case sqltree.BoolConst:
		return value{sql: strings.ToUpper(c.Value), typ: boolType, literal: true}
	case sqltree.IntegerConst, sqltree.NumberConst:
		return p.numeral(c.Value)
	case sqltree.StringConst:
		return p.str(c.Value)
	}
	return p.refuse("a " + string(c.Kind) + " literal")
}

func (p *printer) explicitCast(c *sqltree.Cast) value {
	t := writtenType(c.Type)
	if t.json && !c.Try {
		return p.toJSON(p.expr(c.Expr))
	}
	if t.kind == otherKind {
		return p.refuse("the type " + c.Type)
	}
	v := p.operand(c.Expr)
	if c.Try {
		return p.tryCast(v, t, engine.ParseType(c.Type))
	}
	if v = p.cast(v, t); v.isString() {
		v.literal = false // it no longer adapts to its neighbours
	}
	return v
}

func (p *printer) writtenInterval(e *sqltree.Interval) value {
	unit := unitName(e.Unit)
	defer p.naming("INTERVAL … " + e.Unit)()
	if _, ok := units[unit]; !ok {
		return p.refuse(p.construct)
	}
	v := p.expr(e.Value)
	if v.isString() {
		v = p.numeral(strings.TrimSpace(v.text))
	}
	return intervalOf(unit)(p, []value{v})
}

func (p *printer) operation(e *sqltree.Operation) value {
	op := string(e.Op)
	defer p.naming("the operator " + op)()
	switch e.Op {
	case sqltree.OpAnd, sqltree.OpOr, sqltree.OpNot:
		args := make([]value, len(e.Args))
		for i, arg := range e.Args {
			args[i] = p.condition(arg)
		}
		if e.Op == sqltree.OpNot {
			return p.fill("(NOT {0})", boolType, args...)
		}
		return p.fill("({0})", boolType, list(args, " "+op+" "))
	case sqltree.OpEq, sqltree.OpNe, sqltree.OpLt, sqltree.OpLe, sqltree.OpGt, sqltree.OpGe, sqltree.OpDistinct, sqltree.OpNotDistinct:
		return p.compare(op, p.expr(e.Args[0]), p.expr(e.Args[1]))
	case sqltree.OpIsNull, sqltree.OpIsNotNull:
		return p.fill("({0} "+op+")", boolType, p.expr(e.Args[0]))
	case sqltree.OpBetween:
		args, _ := p.unify(p.exprs(e.Args)...)
		return p.fill("({0} BETWEEN {1} AND {2})", boolType, each(args, p.ordered)...)
	case sqltree.OpIn:
		if _, ok := rowItems(e.Args[0]); ok {
			return p.rowIn(e.Args[0], e.Args[1:])
		}
		return p.in(p.exprs(e.Args))
	case "->", "->>":
		return p.arrows(e)
	}
	return p.apply(op, e.Args)
}

func (p *printer) in(args []value) value {
	args, _ = p.unify(each(args, p.unpadded)...)
	members := slices.DeleteFunc(slices.Clone(args[1:]), func(v value) bool { return v.kind == nullKind })
	if 0 < len(members) && len(members) < len(args)-1 { // not every target minds a NULL in the list
		return p.fill("({0} IN ({1}) OR NULL)", boolType, args[0], list(members, ", "))
	}
	return p.fill("({0} IN ({1}))", boolType, args[0], list(args[1:], ", "))
}

// apply prints a scalar function or an operator from the table.
func (p *printer) apply(name string, exprs []sqltree.Expr) value {
	f, ok := functions[name]
	if !ok {
		return p.refuse(p.construct)
	}
	if len(exprs) < f.least || len(exprs) > f.most {
		return p.refuse(fmt.Sprintf("%s with %d arguments", p.construct, len(exprs)))
	}
	print := p.expr
	if name == "+" || name == "-" || name == "*" || name == "date_add" || name == "time_bucket" {
		print = p.operand
	}
	args := make([]value, len(exprs))
	for i, e := range exprs {
		args[i] = print(e)
	}
	return f.rule(p, args)
}

func (p *printer) call(c *sqltree.Call) value {
	defer p.naming("the function " + c.Name)()
	var args []sqltree.Expr
	if len(c.Qualifier) > 0 && !slices.Contains([]string{"main", "system.main", "pg_catalog"}, sqltree.Fold(strings.Join(c.Qualifier, "."))) {
		return p.refuse("the qualified call " + strings.Join(c.Qualifier, ".") + "." + c.Name)
	}
	for _, arg := range c.Args {
		if arg.Name != "" {
			return p.refuse(p.construct + " with named arguments")
		}
		args = append(args, arg.Expr)
	}
	if _, ok := aggregates[c.Name]; ok {
		return p.aggregate(c, args)
	}
	switch {
	case c.Over != nil:
		return p.windowFunction(c, args)
	case c.Distinct || c.Filter != nil || c.OrderBy != nil:
		return p.refuse(p.construct)
	case c.Name == "grouping":
		p.scope.uses.aggregates++
		return p.form("grouping", bigintType, list(p.exprs(args), ", "))
	case len(args) == 2 && (c.Name == "contains" || c.Name == "list_contains"):
		if members, ok := args[0].(*sqltree.Call); ok && members.Name == "list_value" {
			return p.member(args[1], members)
		}
	}
	return p.apply(c.Name, args)
}

// member is x IN […], which is how a list parameter is used.
func (p *printer) member(x sqltree.Expr, members *sqltree.Call) value {
	args := []value{p.expr(x)}
	for _, item := range members.Args {
		v := p.expr(item.Expr)
		if !v.literal {
			return p.refuse("a list of anything but literals", "use IN (…)")
		}
		args = append(args, v)
	}
	if len(args) == 1 {
		return p.fill("CASE WHEN {0} IS NOT NULL THEN FALSE END", boolType, args...)
	}
	return p.in(args)
}

func (p *printer) caseExpr(c *sqltree.Case) value {
	defer p.naming("CASE")()
	var conditions, results []value
	for _, w := range c.Whens {
		conditions, results = append(conditions, p.condition(w.If)), append(results, p.expr(w.Then))
	}
	if c.Else != nil {
		results = append(results, p.expr(c.Else))
	}
	results, t := p.unify(results...)
	for i, v := range results {
		if i < len(conditions) {
			results[i] = p.fill("WHEN {0} THEN {1}", t, conditions[i], v)
		} else {
			results[i] = p.fill("ELSE {0}", t, v)
		}
	}
	return p.fill("CASE {0} END", t, list(results, " "))
}

func (p *printer) subquery(s *sqltree.Subquery) value {
	defer p.naming("a subquery")()
	b := p.query(s.Query)
	if s.Kind == sqltree.ExistsSubquery {
		return value{sql: "(EXISTS (" + p.render(b) + "))", typ: boolType}
	}
	if items, ok := rowItems(s.Left); ok && s.Op == sqltree.OpEq {
		return p.rowInQuery(p.exprs(items), b)
	}
	if len(b.items) != 1 {
		return p.fail("a subquery that is used as a value must have one column")
	}
	if s.Kind == sqltree.ScalarSubquery {
		return value{sql: "(" + p.render(b) + ")", typ: b.items[0].typ}
	}
	left, query := p.alignWith([]value{p.expr(s.Left)}, b)
	if s.Op == sqltree.OpEq {
		return p.form("in", boolType, left[0], query)
	}
	defer p.naming(string(s.Op) + " ANY or ALL")()
	return p.form("any", boolType, p.ordered(left[0]), query, raw(string(s.Op)))
}

// alignWith gives the values, and the columns of the query that they are looked for in, the same types.
func (p *printer) alignWith(values []value, b *block) (left []value, query value) {
	for i, v := range values {
		right := b.items[i].value
		right.literal = false
		sides, _ := p.unify(v, right)
		left = append(left, sides[0])
		b.set(i, sides[1])
	}
	if query = raw(p.render(b)); b.tail != "" {
		query = p.adjust("limited in", query)
	}
	return left, query
}

// rowItems returns the expressions of (a, b).
func rowItems(e sqltree.Expr) (items []sqltree.Expr, ok bool) {
	row, ok := e.(*sqltree.Call)
	if !ok || row.Name != "row" {
		return nil, false
	}
	for _, arg := range row.Args {
		items = append(items, arg.Expr)
	}
	return items, len(items) > 0
}

// rowIn is (a, b) IN (…). DuckDB compares such rows as structs, in which NULL equals NULL.
func (p *printer) rowIn(row sqltree.Expr, candidates []sqltree.Expr) value {
	items, _ := rowItems(row)
	left := p.exprs(items)
	var matches []value
	for _, candidate := range candidates {
		right, _ := rowItems(candidate)
		if len(right) != len(left) {
			return p.refuse("IN with anything but rows of one length")
		}
		equal := make([]value, len(left))
		for i := range left {
			equal[i] = p.compare("IS NOT DISTINCT FROM", left[i], p.expr(right[i]))
		}
		matches = append(matches, p.fill("({0})", boolType, list(equal, " AND ")))
	}
	if list(left, "").volatile {
		return p.refuse("IN on a row with a random value", "compute the value in a model of its own")
	}
	return p.fill("({0})", boolType, list(matches, " OR "))
}

// rowInQuery is (a, b) IN (SELECT …), which unlike rowIn treats NULL as standard SQL does.
func (p *printer) rowInQuery(row []value, b *block) value {
	defer p.naming("IN on a row")()
	if len(opened(b.items)) > 0 {
		p.need(p.construct)
		return null
	}
	if len(b.items) != len(row) {
		return p.fail("the row and the subquery of IN have different numbers of columns")
	}
	row, query := p.alignWith(row, b)
	if p.has("row in") {
		return p.form("row in", boolType, list(row, ", "), query)
	}
	p.nest(b)
	for i, v := range row {
		row[i] = p.fill("{0} = {1}", boolType, v, b.items[i].value)
	}
	return p.fill("CASE WHEN EXISTS (SELECT 1{0} WHERE {1}) THEN TRUE WHEN NOT EXISTS (SELECT 1{0} WHERE ({1}) IS NULL) THEN FALSE END",
		boolType, raw(b.from), list(row, " AND "))
}
