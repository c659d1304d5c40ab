package sqltree

import "cmp"

// RowWise reports whether a query has nothing that groups, ranks or limits rows. Functions
// for which IsBuiltin is false are taken to be scalar; the caller decides about those.
func RowWise(s *Statement) bool {
	if s.Kind != KindSelect || s.Query == nil {
		return false
	}
	found := ""
	Walk(s.Query, func(n Node) bool {
		found = cmp.Or(found, obstacle(n))
		return found == ""
	})
	return found == ""
}

// obstacle counts wherever it stands: even in a lookup, most of these may
// answer differently over the same rows.
func obstacle(n Node) string {
	switch n := n.(type) {
	case *Query:
		if n.Limit != nil || n.Offset != nil {
			return "LIMIT or OFFSET"
		}
	case *Select:
		return n.obstacle()
	case *Call:
		return n.obstacle()
	case *SetOp:
		return string(n.Op)
	case *Pivot:
		return "PIVOT or UNPIVOT"
	case *Opaque:
		return cmp.Or(n.What, "an unknown construct")
	case *Join:
		if n.AsOf || n.Kind == PositionalJoin {
			return "an ASOF or POSITIONAL join"
		}
	case *TableName:
		if n.At != nil || n.Sample != nil {
			return "AT or a sample"
		}
	case *TableFunc:
		if n.Query != nil || n.Call.Name == "query_table" {
			return n.Call.Name + "()"
		}
	case *ColumnName:
		if hasName([]string{"rowid", "ctid"}, n.Name[len(n.Name)-1]) {
			return "a row's address"
		}
	}
	return ""
}

func (s *Select) obstacle() string {
	switch {
	case s.Distinct || len(s.DistinctOn) > 0:
		return "DISTINCT"
	case len(s.GroupBy) > 0 || s.GroupingSets != nil || s.GroupByAll || s.Having != nil:
		return "an aggregate"
	case s.Qualify != nil:
		return "a window function"
	case s.Sample != nil:
		return "a sample"
	}
	return ""
}

func (c *Call) obstacle() string {
	switch {
	case c.Over != nil:
		return "a window function"
	case aggregates[c.Name] || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return "an aggregate"
	}
	return ""
}
