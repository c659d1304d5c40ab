package parse

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (c *converter) query(o object) *sqltree.Query {
	q := &sqltree.Query{}
	for _, entry := range o.child("cte_map").list("map") {
		q.With = append(q.With, c.cte(entry))
	}
	modifiers := o.list("modifiers")
	q.Body = c.body(o)
	if o.unread() {
		q.Body = c.opaque("a clause of this query", o, q.Body)
	}
	for _, m := range modifiers {
		c.modify(q, m)
	}
	return q
}

func (c *converter) subquery(o object, key string) *sqltree.Query {
	return c.query(o.child(key).child("node"))
}

func (c *converter) cte(entry object) *sqltree.CTE {
	o := entry.child("value")
	cte := &sqltree.CTE{Name: entry.str("key"), Columns: o.strings("aliases"), Key: c.exprs(o, "key_targets")}
	if m := o.str("materialized"); m != "CTE_MATERIALIZE_DEFAULT" {
		cte.Materialized = new(m == "CTE_MATERIALIZE_ALWAYS")
	}
	node := o.child("query_node")
	if node == nil {
		node = o.child("query").child("node")
	}
	cte.Recursive = node["type"] == "RECURSIVE_CTE_NODE"
	cte.Query = c.query(node)
	if o.unread() {
		cte.Key = append(cte.Key, c.opaque("an option of this CTE", o))
	}
	return cte
}

func (c *converter) modify(q *sqltree.Query, m object) {
	sel, isSelect := q.Body.(*sqltree.Select)
	limited := q.Limit != nil || q.Offset != nil
	switch kind := m.str("type"); {
	case kind == "DISTINCT_MODIFIER" && isSelect:
		sel.DistinctOn = c.exprs(m, "distinct_on_targets")
		sel.Distinct = true
	case kind == "ORDER_MODIFIER" && q.OrderBy == nil && !limited:
		q.OrderBy = c.orders(m, "orders")
	case kind == "LIMIT_MODIFIER" && !limited:
		q.Limit, q.Offset = c.field(m, "limit"), c.field(m, "offset")
		q.LimitPercent = m.str("limit_type") == "PERCENTAGE"
	default:
		q.Body = c.opaque("a second ORDER BY or LIMIT", m, q.Body)
	}
}

func (c *converter) body(o object) sqltree.Body {
	switch kind := o.str("type"); kind {
	case "SELECT_NODE":
		return c.selectBlock(o)
	case "SET_OPERATION_NODE":
		op, byName := strings.CutSuffix(o.str("setop_type"), "_BY_NAME")
		return &sqltree.SetOp{Op: sqltree.SetOperator(op), ByName: byName, All: o.flag("setop_all"), Operands: c.operands(o)}
	case "RECURSIVE_CTE_NODE":
		// The CTE has its own copy of these.
		delete(o, "aliases")
		delete(o, "key_targets")
		return &sqltree.SetOp{Op: sqltree.Union, All: o.flag("union_all"), Operands: c.operands(o)}
	case "INSERT_QUERY_NODE":
		delete(o, "table_ref")
		target := &sqltree.TableName{Name: o.name("catalog", "schema", "table")}
		c.place(target)
		return c.write(sqltree.KindInsert, target, o)
	case "UPDATE_QUERY_NODE":
		target, _ := c.from(o.child("table")).(*sqltree.TableName)
		return c.write(sqltree.KindUpdate, target, o)
	case "DELETE_QUERY_NODE":
		target, _ := c.from(o.child("table")).(*sqltree.TableName)
		return c.write(sqltree.KindDelete, target, o)
	default:
		// COPY, or a statement that we do not know to be a read.
		return c.write(sqltree.KindOther, nil, o)
	}
}

func (c *converter) write(kind sqltree.StatementKind, target *sqltree.TableName, o object) *sqltree.Write {
	c.writes = true
	w := &sqltree.Write{Kind: kind, Target: target, Reads: c.rest(o)}
	clear(o)
	return w
}

func (c *converter) operands(o object) []*sqltree.Query {
	nodes := o.list("children")
	if nodes == nil {
		nodes = append(nodes, o.child("left"), o.child("right"))
	}
	var out []*sqltree.Query
	for _, n := range nodes {
		out = append(out, c.query(n))
	}
	return out
}

func (c *converter) selectBlock(o object) *sqltree.Select {
	s := &sqltree.Select{
		Items:      c.items(o, "select_list"),
		From:       c.from(o.child("from_table")),
		Where:      c.field(o, "where_clause"),
		GroupBy:    c.exprs(o, "group_expressions"),
		GroupByAll: o.str("aggregate_handling") == "FORCE_AGGREGATES",
		Having:     c.field(o, "having"),
		Qualify:    c.field(o, "qualify"),
		Sample:     sample(o.child("sample")),
	}
	for _, list := range elements[[]any](take[[]any](o, "group_sets")) {
		set := []int{}
		for _, i := range elements[float64](list) {
			set = append(set, int(i))
		}
		slices.Sort(set)
		s.GroupingSets = append(s.GroupingSets, set)
	}
	if len(s.GroupingSets) == 1 && len(s.GroupBy) > 0 && len(s.GroupingSets[0]) == len(s.GroupBy) {
		s.GroupingSets = nil
	}
	return s
}

func (c *converter) orders(o object, key string) []sqltree.Order {
	var out []sqltree.Order
	for _, entry := range o.list(key) {
		e := object(entry)
		order := sqltree.Order{Expr: c.field(e, "expression"), Desc: e.str("type") == "DESCENDING"}
		if nulls := e.str("null_order"); nulls != "ORDER_DEFAULT" {
			order.Nulls = sqltree.NullOrder(strings.ReplaceAll(nulls, "_", " "))
		}
		out = append(out, order)
	}
	return out
}
