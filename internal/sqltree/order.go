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
func OrderShows(s *Statement) (what string) {
	if Sorts(s) {
		return "ORDER BY"
	}
	Walk(s.Query, func(n Node) bool {
		switch n := n.(type) {
		case *Query:
			if len(n.OrderBy) == 0 && (n.Limit != nil || n.Offset != nil) {
				what = cmp.Or(what, "LIMIT or OFFSET")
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
	return orderedAggregates[c.Name] || c.Over != nil && orderedWindows[c.Name]
}
