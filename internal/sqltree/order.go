package sqltree

import "cmp"

// Without an ORDER BY of their own, these depend on the order in which rows come.
var (
	orderedAggregates = wordSet(`any_value arbitrary array_agg first group_concat json_group_array json_group_object
		last list listagg reservoir_quantile string_agg variant_group_array variant_group_object`)
	orderedWindows = wordSet(`fill first_value lag last_value lead nth_value ntile row_number`)
)

// Sorts reports whether an ORDER BY may decide the order of a query's rows.
func Sorts(s *Statement) (found bool) {
	Walk(s.Query, func(n Node) bool {
		switch n := n.(type) {
		case *Query:
			found = found || len(n.OrderBy) > 0
		case *TableFunc:
			found = found || n.Query != nil && Sorts(n.Query)
		case *Subquery:
			return false
		}
		return !found
	})
	return found
}

// OrderShows names a construct through which the order of rows shows in a query's result, or returns "".
func OrderShows(s *Statement) string {
	if Sorts(s) {
		return "ORDER BY"
	}
	return ReadsOrder(s)
}

// ReadsOrder names a construct whose values depend on the order in which its input's rows come, or returns "".
func ReadsOrder(s *Statement) (what string) {
	Walk(s.Query, func(n Node) bool {
		switch n := n.(type) {
		case *Query:
			if len(n.OrderBy) == 0 && (n.Limit != nil || n.Offset != nil) {
				what = cmp.Or(what, "LIMIT or OFFSET")
			}
			if body, ok := n.Body.(*Select); ok && len(n.OrderBy) == 0 && len(body.DistinctOn) > 0 {
				what = cmp.Or(what, "DISTINCT ON with no ORDER BY")
			}
		case *Join:
			if n.Kind == PositionalJoin {
				what = cmp.Or(what, "a POSITIONAL join")
			}
		case *TableFunc:
			if n.Query != nil {
				what = cmp.Or(what, ReadsOrder(n.Query))
			}
		case *Call:
			if n.takesRowsAsTheyCome() {
				what = cmp.Or(what, n.Name+"() with no ORDER BY")
			}
		}
		return what == ""
	})
	return what
}

func (c *Call) takesRowsAsTheyCome() bool {
	if len(c.OrderBy) > 0 || c.Over != nil && len(c.Over.OrderBy) > 0 {
		return false
	}
	return orderedAggregates[c.Name] || c.Over != nil && (orderedWindows[c.Name] || c.Over.Frame.countsRows())
}

// countsRows reports whether a frame takes a part of its partition by position.
func (f *Frame) countsRows() bool {
	return f != nil && f.Unit == FrameRows && (f.Start.Kind != UnboundedPreceding || f.End.Kind != UnboundedFollowing)
}
