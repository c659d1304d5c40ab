package mysql

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (c *converter) statement(node ast.StmtNode, kind sqltree.StatementKind) *sqltree.Query {
	var with *ast.WithClause
	var targets *ast.TableRefsClause
	switch n := node.(type) {
	case *ast.InsertStmt:
		targets = n.Table
	case *ast.UpdateStmt:
		with, targets = n.With, n.TableRefs
	case *ast.DeleteStmt:
		with, targets = n.With, n.TableRefs
	default:
		q := c.query(node)
		if c.confusable(node) {
			c.doubt = "names that may differ only in case"
		}
		if c.doubt != "" {
			return doubted(c.doubt, q)
		}
		return q
	}
	write := &sqltree.Write{Kind: kind}
	skip := []ast.Node{with}
	if tables := find[*ast.TableName](targets); targets.TableRefs.Right == nil && len(tables) == 1 {
		write.Target = c.table(tables[0])
		skip = append(skip, targets)
	}
	write.Reads = c.children(node, skip...)
	if write.Target == nil {
		return &sqltree.Query{With: c.with(with), Body: &sqltree.Opaque{What: "a write to a join", Children: write.Reads}}
	}
	return &sqltree.Query{With: c.with(with), Body: write}
}

// doubted keeps a query's tables, and rules out proofs about it.
func doubted(what string, parts ...sqltree.Node) *sqltree.Query {
	return &sqltree.Query{Body: &sqltree.Opaque{What: what, Children: parts}}
}

// children converts the nearest queries, sources and expressions inside a node.
func (c *converter) children(parent ast.Node, skip ...ast.Node) (out []sqltree.Node) {
	parent.Accept(visitor(func(n ast.Node) bool {
		if n == parent || slices.Contains(skip, n) {
			return n == parent
		}
		switch n := n.(type) {
		case *ast.SelectStmt, *ast.SetOprStmt:
			out = append(out, c.query(n))
		case *ast.Join, *ast.TableSource:
			out = append(out, c.source(n))
		case *ast.TableName:
			out = append(out, c.table(n))
		case ast.ExprNode:
			out = append(out, c.expr(n))
		default:
			return true
		}
		return false
	}))
	return out
}

func (c *converter) query(node ast.Node) *sqltree.Query {
	switch n := node.(type) {
	case *ast.SubqueryExpr:
		return c.query(n.Query)
	case *ast.SelectStmt:
		outer := c.windows
		c.windows = n.WindowSpecs
		defer func() { c.windows = outer }()
		return c.clauses(&sqltree.Query{Body: c.selectBody(n)}, n.With, n.OrderBy, n.Limit)
	case *ast.SetOprStmt:
		return c.clauses(c.query(n.SelectList), n.With, n.OrderBy, n.Limit)
	case *ast.SetOprSelectList:
		return c.clauses(c.setOperation(n.Selects), n.With, n.OrderBy, n.Limit)
	}
	return doubted("this kind of statement", c.children(node)...)
}

func (c *converter) clauses(q *sqltree.Query, with *ast.WithClause, order *ast.OrderByClause, limit *ast.Limit) *sqltree.Query {
	if with == nil && order == nil && limit == nil {
		return q
	}
	if q.With != nil || q.OrderBy != nil || q.Limit != nil {
		q = &sqltree.Query{Body: &sqltree.Select{Items: []sqltree.Item{{Expr: &sqltree.Star{}}}, From: &sqltree.Derived{Query: q}}}
	}
	q.With, q.OrderBy = c.with(with), c.orders(order)
	if limit != nil {
		q.Limit, q.Offset = c.expr(limit.Count), c.expr(limit.Offset)
	}
	return q
}

func (c *converter) with(with *ast.WithClause) (ctes []*sqltree.CTE) {
	if with == nil {
		return nil
	}
	for _, n := range with.CTEs {
		cte := &sqltree.CTE{Name: n.Name.O, Columns: nameOf(n.ColNameList...), Query: c.query(n.Query)}
		if union, ok := cte.Query.Body.(*sqltree.SetOp); ok && with.IsRecursive && union.Op == sqltree.Union {
			cte.Recursive = true
			// Only the last operand sees the CTE in our tree, and any but the first may in MySQL.
			if _, many := union.Operands[0].Body.(*sqltree.SetOp); many {
				rest := doubted("a recursive CTE of more than two parts", union.Operands[0], union.Operands[1])
				union.Operands = []*sqltree.Query{doubted("a recursive CTE of more than two parts"), rest}
			}
		}
		ctes = append(ctes, cte)
	}
	return ctes
}

var setOperators = map[ast.SetOprType]sqltree.SetOp{
	ast.Union: {Op: sqltree.Union}, ast.UnionAll: {Op: sqltree.Union, All: true},
	ast.Except: {Op: sqltree.Except}, ast.ExceptAll: {Op: sqltree.Except, All: true},
	ast.Intersect: {Op: sqltree.Intersect}, ast.IntersectAll: {Op: sqltree.Intersect, All: true},
}

func operatorBefore(operand ast.Node) sqltree.SetOp {
	var op *ast.SetOprType
	switch n := operand.(type) {
	case *ast.SelectStmt:
		op = n.AfterSetOperator
	case *ast.SetOprSelectList:
		op = n.AfterSetOperator
	}
	if op == nil {
		return sqltree.SetOp{}
	}
	return setOperators[*op]
}

// setOperation splits TiDB's flat list at the operator that applies last. INTERSECT binds tightest.
func (c *converter) setOperation(operands []ast.Node) *sqltree.Query {
	if len(operands) == 1 {
		return c.query(operands[0])
	}
	split := len(operands) - 1
	for i := split; i > 0; i-- {
		if operatorBefore(operands[i]).Op != sqltree.Intersect {
			split = i
			break
		}
	}
	op := operatorBefore(operands[split])
	op.Operands = []*sqltree.Query{c.setOperation(operands[:split]), c.setOperation(operands[split:])}
	return &sqltree.Query{Body: &op}
}

func (c *converter) selectBody(n *ast.SelectStmt) sqltree.Body {
	if n.Kind == ast.SelectStmtKindValues {
		return &sqltree.Opaque{What: "VALUES", Children: c.children(n, n.With, n.OrderBy, n.Limit)}
	}
	s := &sqltree.Select{Distinct: n.Distinct, Where: c.expr(n.Where)}
	if n.From != nil {
		s.From = c.source(n.From.TableRefs)
	}
	if n.Kind == ast.SelectStmtKindTable {
		s.Items = []sqltree.Item{{Expr: &sqltree.Star{}}}
		if t, ok := s.From.(*sqltree.TableName); ok {
			t.Bare = true
		}
		return s
	}
	for _, f := range n.Fields.Fields {
		s.Items = append(s.Items, c.item(f))
		// MySQL lists the shared columns first.
		if f.WildCard != nil && f.WildCard.Table.O == "" && n.From != nil && slices.ContainsFunc(find[*ast.Join](n.From), joinsByName) {
			c.doubt = "* over a join by column names"
		}
	}
	if n.GroupBy != nil {
		c.groupBy(s, n.GroupBy)
	}
	if n.Having != nil {
		if s.Having = c.expr(n.Having.Expr); n.GroupBy == nil {
			c.doubt = "HAVING without GROUP BY" // it groups only if something else aggregates
		}
	}
	if n.LockInfo != nil && n.LockInfo.LockType != ast.SelectLockNone {
		c.doubt = "a locking read"
	}
	return s
}

func joinsByName(j *ast.Join) bool { return j.NaturalJoin || len(j.Using) > 0 }

func (c *converter) item(f *ast.SelectField) sqltree.Item {
	if f.WildCard == nil {
		return sqltree.Item{Name: f.AsName.O, Expr: c.expr(f.Expr)}
	}
	star, qualifier := &sqltree.Star{Table: f.WildCard.Table.O}, nameOf(f.WildCard.Schema, f.WildCard.Table)
	if first, ok := c.starts[f.Offset]; ok {
		star.Span = sqltree.Span{Start: f.Offset, End: c.token(first + 2*len(qualifier)).End}
	}
	if len(qualifier) < 2 {
		return sqltree.Item{Expr: star}
	}
	// The name lets a rewrite find the qualifier.
	name := &sqltree.ColumnName{Span: star.Span, Name: append(qualifier, "*")}
	return sqltree.Item{Expr: &sqltree.Opaque{Span: star.Span, What: "* qualified by a schema", Children: []sqltree.Node{name}}}
}

func (c *converter) groupBy(s *sqltree.Select, clause *ast.GroupByClause) {
	var indexes []int
	for i, item := range clause.Items {
		s.GroupBy, indexes = append(s.GroupBy, c.expr(item.Expr)), append(indexes, i)
		if item.Desc {
			c.doubt = "GROUP BY … DESC"
		}
	}
	for n := len(indexes); clause.Rollup && n >= 0; n-- {
		s.GroupingSets = append(s.GroupingSets, indexes[:n])
	}
}

func (c *converter) orders(clause *ast.OrderByClause) (orders []sqltree.Order) {
	if clause == nil {
		return nil
	}
	for _, item := range clause.Items {
		orders = append(orders, sqltree.Order{Expr: c.expr(item.Expr), Desc: item.Desc})
	}
	return orders
}

func (c *converter) table(n *ast.TableName) *sqltree.TableName {
	if len(n.PartitionNames) > 0 || n.TableSample != nil || n.AsOf != nil {
		c.doubt = "a read of part of a table"
	}
	return &sqltree.TableName{Span: c.tables[n], Name: nameOf(n.Schema, n.Name)}
}

func (c *converter) source(node ast.Node) sqltree.Source {
	switch n := node.(type) {
	case *ast.Join:
		return c.join(n)
	case *ast.TableName:
		return c.table(n)
	case *ast.TableSource:
		alias := sqltree.Alias{Name: n.AsName.O}
		switch inner := n.Source.(type) {
		case *ast.TableName:
			t := c.table(inner)
			t.Alias = alias
			return t
		case *ast.SelectStmt, *ast.SetOprStmt:
			return &sqltree.Derived{Query: c.query(inner), Alias: alias}
		}
	}
	return &sqltree.Opaque{What: "this kind of source", Children: c.children(node)}
}

func (c *converter) join(n *ast.Join) sqltree.Source {
	if n.Right == nil {
		return c.source(n.Left)
	}
	j := &sqltree.Join{Kind: sqltree.InnerJoin, Left: c.source(n.Left), Right: c.source(n.Right), Natural: n.NaturalJoin}
	if n.On != nil {
		j.On = c.expr(n.On.Expr)
	}
	for _, column := range n.Using {
		j.Using = append(j.Using, column.Name.O)
	}
	switch {
	case n.Tp == ast.LeftJoin:
		j.Kind = sqltree.LeftJoin
	case n.Tp == ast.RightJoin:
		j.Kind = sqltree.RightJoin
	case n.On == nil && !joinsByName(n):
		j.Kind = sqltree.CrossJoin
	}
	return j
}
