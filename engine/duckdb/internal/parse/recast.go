package parse

import "github.com/interlace-go/interlace/internal/sqltree"

// This file recasts valid statements that json_serialize_sql refuses, or serializes without
// offsets, as ones that hold the same tables and expressions.

// anyValue stands in for a PIVOT's list of values: as an enum where there is none, and as a
// function around a subquery.
const anyValue = "__interlace_any"

// patchTableKeyword turns TABLE t into FROM t.
func (s *source) patchTableKeyword() {
	for i := range len(s.tokens) - 1 {
		if s.is(i, "table") && !s.is(i-1, "as") && s.tokens[i+1].Kind != sqltree.TokenSymbol {
			s.replace(i, i+1, "FROM ")
		}
	}
}

// patchPivots gives a list to each PIVOT column that has none, and reports whether there was one.
func (s *source) patchPivots() bool {
	before := len(s.patches)
	for i := range s.tokens {
		// In t PIVOT (… FOR …) the list is not optional.
		if !s.is(i, "pivot", "pivot_wider") || s.is(i-1, "as") || s.is(i+1, "(") && s.is(s.find(i+2, "for"), "for") {
			continue
		}
		for at := s.pivotOn(i + 1); s.is(at, "on", ","); {
			start := at + 1
			at = s.find(start, ",", "using", "group", "order", "limit", "offset", "fetch", "union", "except", "intersect", "returning")
			switch list := s.list(start, at); {
			case at == start:
			case list > 0 && s.startsQuery(list+1):
				s.insert(s.tokens[list].Start, "("+anyValue+"(")
				s.insert(s.tokens[at-1].End, "))")
			case list < 0:
				s.insert(s.tokens[start].Start, "(")
				s.insert(s.tokens[at-1].End, ") IN "+anyValue+" ")
			}
		}
	}
	return len(s.patches) > before
}

// pivotOn finds a PIVOT's own ON, past those of the joins in its source.
func (s *source) pivotOn(i int) int {
	for joins := 0; ; i++ {
		switch i = s.find(i, "join", "cross", "natural", "positional", "on", "using"); {
		case s.is(i, "join"):
			joins++
		case s.is(i, "cross", "natural", "positional"):
			joins--
		case s.is(i, "on", "using") && joins > 0:
			joins--
		default:
			return i
		}
	}
}

// list returns the token after IN if those from i up to end are an operand, IN and a list, or else -1.
func (s *source) list(i, end int) int {
	for ; i < end && !s.is(i, "in"); i = s.next(i) {
		if s.is(i, "not") || s.tokens[i].Kind == sqltree.TokenSymbol && !s.is(i, "(", "[", ".", "::") {
			return -1
		}
	}
	if i == end || s.next(i+1) != end {
		return -1
	}
	return i + 1
}

// patchMerge turns MERGE INTO t USING s ON c WHEN … into FROM t JOIN s ON c SELECT its expressions.
func (s *source) patchMerge() {
	verb := s.verb()
	s.replace(verb, verb+2, "FROM ")
	using := s.find(verb, "using")
	s.replace(using, using+1, "JOIN ")
	at := s.find(using, "when")
	s.insert(s.tokens[at].Start, " SELECT 0")
	// keep blanks the tokens up to start, and keeps the expression from there to the next stop.
	kept := at
	keep := func(start int, stops ...string) int {
		end := s.find(start, stops...)
		if end > start && !s.is(start, "default") {
			s.replace(kept, start, ", ")
			kept = end
		}
		return end
	}
	for s.is(at, "when") {
		if at = s.find(at, "and", "then"); s.is(at, "and") {
			at = keep(at+1, "then")
		}
		at = s.find(at, "set", "values", "error", "where", "when", "returning")
		switch {
		case s.is(at, "set") && !s.is(at+1, "*"):
			for s.is(at, "set", ",") && !s.is(at+1, "when", "returning") && at+1 < len(s.tokens) {
				at = keep(s.find(at, "=")+1, ",", "where", "when", "returning")
			}
		case s.is(at, "values") && s.is(at+1, "("):
			for at++; s.is(at, "(", ","); {
				at = keep(at+1, ",")
			}
			at++
		case s.is(at, "error"):
			at = keep(at+1, "when", "returning")
		}
		if at = s.find(at, "where", "when", "returning"); s.is(at, "where") {
			at = keep(at+1, "when", "returning")
		}
	}
	if s.is(at, "returning") {
		keep(at + 1)
	}
	if kept < len(s.tokens) {
		s.replace(kept, len(s.tokens), "")
	}
}

func restoreMerge(q *sqltree.Query) error {
	if sel, ok := q.Body.(*sqltree.Select); ok {
		if join, ok := sel.From.(*sqltree.Join); ok {
			if target, ok := join.Left.(*sqltree.TableName); ok {
				w := &sqltree.Write{Kind: sqltree.KindMerge, Target: target, Reads: []sqltree.Node{join.Right}}
				if join.On != nil {
					w.Reads = append(w.Reads, join.On)
				}
				for _, it := range sel.Items[1:] {
					w.Reads = append(w.Reads, it.Expr)
				}
				q.Body = w
				return nil
			}
		}
	}
	return &sqltree.Error{Offset: -1, Message: "cannot find the source of this MERGE: write it as a table or a subquery"}
}
