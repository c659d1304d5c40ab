package sqltree

import (
	"slices"
	"strings"
)

// selectItems returns the items of every select list, the outer lists first.
func (s *Stream) selectItems() []Run {
	var items []Run
	for i := range s.Tokens {
		if !s.Keyword(i, "select") {
			continue
		}
		lo := i + 1
		if s.Is(lo, "distinct", "all") {
			if lo++; s.Is(lo, "on") {
				lo = s.Next(lo + 1)
			}
		}
		hi := lo
		for hi < len(s.Tokens) && !s.endsSelectList(hi) {
			hi = s.Next(hi)
		}
		items = append(items, s.Split(Run{lo, hi}, ",")...)
	}
	return items
}

func (s *Stream) endsSelectList(i int) bool {
	return s.Is(i, ")") || s.Keyword(i, "from") && !s.Is(i-1, "distinct") || s.Keyword(i, "group") && !s.Is(i-1, "within") ||
		s.Keyword(i, "select", "where", "having", "qualify", "window", "order", "limit", "offset", "fetch",
			"union", "except", "intersect", "using", "into", "on", "returning")
}

// itemName makes a column name of a run. It depends only on what Canonical keeps.
func (s *Stream) itemName(r Run) string {
	var b strings.Builder
	for i := r.Lo; i < r.Hi; i++ {
		glued := i == r.Lo || s.Is(i-1, "(", "[", "{", ".", "::") || s.Is(i, ")", "]", "}", ",", ".", "::", ":") ||
			s.Is(i, "(", "[") && s.At(i-1).IsName() && !reserved[Fold(s.At(i-1).Text)]
		if !glued {
			b.WriteByte(' ')
		}
		b.WriteString(s.folded(i, false))
	}
	return b.String()
}

// unnamedItems finds the text of each select item that takes its name from an expression with a
// node that matches. Replacing that node would rename the column, so the item needs an alias.
func (s *Stream) unnamedItems(q *Query, matches func(Node) bool) []Run {
	var all, found []Run
	Walk(q, func(n Node) bool {
		sel, ok := n.(*Select)
		if !ok {
			return true
		}
		for _, it := range sel.Items {
			if _, plain := it.Expr.(*ColumnName); plain || it.Name != "" || spreads(it.Expr) {
				continue
			}
			hull, ok := hullOf(it.Expr, matches)
			if !ok {
				continue
			}
			if all == nil {
				all = s.selectItems()
			}
			if r, ok := s.around(all, hull); ok && !s.aliased(r) && !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
		return true
	})
	return found
}

// around returns the innermost of the select items that holds a hull.
func (s *Stream) around(items []Run, hull Span) (Run, bool) {
	for _, r := range slices.Backward(items) {
		if at := s.Span(r); at.Start <= hull.Start && hull.End < at.End {
			return r, true
		}
	}
	return Run{}, false
}

// hullOf returns the first and last offsets at which a node of e starts, and whether one matches.
func hullOf(e Expr, matches func(Node) bool) (hull Span, ok bool) {
	hull.Start = -1
	var visit func(Node) bool
	visit = func(n Node) bool {
		ok = ok || matches(n)
		if at := n.Pos().Offset(); at >= 0 {
			if hull.End = max(hull.End, at); hull.Start < 0 || at < hull.Start {
				hull.Start = at
			}
		}
		if c, isCall := n.(*Call); isCall && c.Over != nil {
			// A named window is written outside the item.
			for _, arg := range c.Args {
				Walk(arg.Expr, visit)
			}
			return false
		}
		return true
	}
	Walk(e, visit)
	return hull, ok
}

// spreads reports whether a star may make several columns of an expression.
func spreads(e Expr) (found bool) {
	Walk(e, func(n Node) bool {
		_, star := n.(*Star)
		_, query := n.(*Query)
		found = found || star
		return !query
	})
	return found
}

// aliased reports that a select item surely has an alias.
func (s *Stream) aliased(r Run) bool {
	return r.Hi-r.Lo > 2 && (s.Is(r.Hi-2, "as") || s.Is(r.Lo+1, ":"))
}
