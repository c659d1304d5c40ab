package sqltree

import (
	"slices"
	"strings"
)

// stream is a statement's tokens without comments, for the jobs that need the text's exact shape.
type stream struct {
	dialect Dialect
	tokens  []Token
	partner []int // for a bracket, the index of the other one; otherwise the token's own index
}

func newStream(d Dialect, sql string) (*stream, error) {
	tokens, err := code(d, sql)
	if err != nil {
		return nil, err
	}
	s := &stream{dialect: d, tokens: tokens, partner: make([]int, len(tokens))}
	var open []int
	for i, t := range tokens {
		s.partner[i] = i
		switch t.Text {
		case "(", "[", "{":
			open = append(open, i)
		case ")", "]", "}":
			if n := len(open) - 1; n >= 0 {
				s.partner[i], s.partner[open[n]] = open[n], i
				open = open[:n]
			}
		}
	}
	return s, nil
}

// at returns token i, or a zero Token beyond either end.
func (s *stream) at(i int) Token {
	if i < 0 || i >= len(s.tokens) {
		return Token{}
	}
	return s.tokens[i]
}

// is reports whether token i is one of the keywords or symbols. A word after a dot is no keyword.
func (s *stream) is(i int, texts ...string) bool {
	t := s.at(i)
	return slices.ContainsFunc(texts, t.Is) && (t.Kind != TokenWord || s.at(i-1).Text != ".")
}

// keyword is like is, but also rules out an alias, a struct's key and an argument's name.
func (s *stream) keyword(i int, texts ...string) bool { return s.is(i, texts...) && !s.label(i) }

func (s *stream) label(i int) bool { return s.is(i-1, ".", "as") || s.is(i+1, ":", ":=", "=>") }

// next steps over token i and, if it opens a bracket, over all that the bracket holds.
func (s *stream) next(i int) int {
	if i >= len(s.tokens) {
		return i + 1
	}
	return max(i, s.partner[i]) + 1
}

// index returns the first token that starts at or after an offset.
func (s *stream) index(offset int) int {
	i, _ := slices.BinarySearchFunc(s.tokens, offset, func(t Token, at int) int { return t.Start - at })
	return i
}

// run is the tokens from lo up to hi.
type run struct{ lo, hi int }

func (s *stream) span(r run) Span { return Span{s.at(r.lo).Start, s.at(r.hi - 1).End} }

// split cuts a run at the commas outside brackets. A trailing comma adds no part.
func (s *stream) split(r run) []run {
	var parts []run
	for i := r.lo; i < r.hi; i = s.next(i) {
		if s.is(i, ",") {
			parts = append(parts, run{r.lo, i})
			r.lo = i + 1
		}
	}
	if r.lo < r.hi {
		parts = append(parts, r)
	}
	return parts
}

// inside returns what the bracket at i holds.
func (s *stream) inside(i int) run { return run{i + 1, s.next(i) - 1} }

// selectItems returns the items of every select list, the outer lists first.
func (s *stream) selectItems() []run {
	var items []run
	for i := range s.tokens {
		if !s.keyword(i, "select") {
			continue
		}
		lo := i + 1
		if s.is(lo, "distinct", "all") {
			if lo++; s.is(lo, "on") {
				lo = s.next(lo + 1)
			}
		}
		hi := lo
		for hi < len(s.tokens) && !s.endsSelectList(hi) {
			hi = s.next(hi)
		}
		items = append(items, s.split(run{lo, hi})...)
	}
	return items
}

func (s *stream) endsSelectList(i int) bool {
	return s.is(i, ")") || s.keyword(i, "from") && !s.is(i-1, "distinct") || s.keyword(i, "group") && !s.is(i-1, "within") ||
		s.keyword(i, "select", "where", "having", "qualify", "window", "order", "limit", "offset", "fetch",
			"union", "except", "intersect", "using", "into", "on", "returning")
}

// itemName makes a column name of a run. It depends only on what Canonical keeps.
func (s *stream) itemName(r run) string {
	var b strings.Builder
	for i := r.lo; i < r.hi; i++ {
		glued := i == r.lo || s.is(i-1, "(", "[", "{", ".", "::") || s.is(i, ")", "]", "}", ",", ".", "::", ":") ||
			s.is(i, "(", "[") && s.at(i-1).isName() && !reserved[Fold(s.at(i-1).Text)]
		if !glued {
			b.WriteByte(' ')
		}
		b.WriteString(s.folded(i, false))
	}
	return b.String()
}

// unnamedItems finds the text of each select item that takes its name from an expression with a
// node that matches. Replacing that node would rename the column, so the item needs an alias.
func (s *stream) unnamedItems(q *Query, matches func(Node) bool) []run {
	var all, found []run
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
func (s *stream) around(items []run, hull Span) (run, bool) {
	for _, r := range slices.Backward(items) {
		if at := s.span(r); at.Start <= hull.Start && hull.End < at.End {
			return r, true
		}
	}
	return run{}, false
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
func (s *stream) aliased(r run) bool {
	return r.hi-r.lo > 2 && (s.is(r.hi-2, "as") || s.is(r.lo+1, ":"))
}
