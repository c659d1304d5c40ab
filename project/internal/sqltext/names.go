package sqltext

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// ColumnNames returns the pieces of a query from which the names of its columns
// may come: each alias, each selected expression that has none, and what a PIVOT lists.
func ColumnNames(text string) []string {
	s := lex(text)
	return columnNames(s, s.All(), 0)
}

func columnNames(s *sqltree.Stream, r sqltree.Run, depth int) (names []string) {
	if depth > MaxNesting {
		return []string{s.Text(r)}
	}
	// Of a set operation, only the first branch gives names.
	if end := s.Find(r, setOperators...); !s.Is(end+1, "by") && !s.Is(end+2, "by") {
		r.Hi = end
	}
	pivot := s.Find(r, "pivot") < r.Hi || s.Is(r.Lo-2, "pivot")
	inFrom := true
	for i := r.Lo; i < r.Hi; i = s.Next(i) {
		switch {
		case s.Keyword(i, "select"):
			list, _ := selectList(s, run(i, r.Hi))
			for _, item := range parts(s, list, ",") {
				names = append(names, s.Text(nameOf(s, item)))
			}
			i = max(i, list.Hi-1)
		case s.Keyword(i, "from", "join"):
			inFrom = true
		case s.Keyword(i, "where", "on", "group", "having", "qualify", "order"):
			inFrom = false
		case s.Is(i, "(") && pivot && s.Is(i-1, "in"):
			names = append(names, s.Text(s.Inside(i)))
		case s.Is(i, "(") && inFrom:
			names = append(names, columnNames(s, s.Inside(i), depth+1)...)
		}
	}
	return names
}

var (
	// beforeOperand are the words that an operand follows, and notAlias those that end an expression.
	beforeOperand = append([]string{"then", "when", "case", "from", "zone", "to", "escape", "glob", "interval", "over"}, operatorWords...)
	notAlias      = strings.Fields("end null true false isnull notnull year years month months week weeks day days hour hours minute minutes second seconds")
)

// nameOf returns a selected item's alias, or the whole item if it has none.
func nameOf(s *sqltree.Stream, item sqltree.Run) sqltree.Run {
	last := item.Hi - 1
	before := s.At(last - 1)
	endsValue := before.Kind != sqltree.TokenSymbol && !s.Is(last-1, beforeOperand...) || s.Is(last-1, ")", "]", "}")
	switch as := s.Find(item, "as"); {
	case as < item.Hi:
		return run(as+1, item.Hi)
	case s.Is(item.Lo+1, ":") && s.At(item.Lo).IsName():
		return run(item.Lo, item.Lo+1)
	case s.Is(item.Lo, "*", "columns"), s.Is(item.Lo+1, ".") && s.Is(item.Lo+2, "*"):
		return run(item.Lo, item.Lo) // the names are those of its input
	case last > item.Lo && s.At(last).IsName() && !s.Is(last, notAlias...) && endsValue:
		return run(last, item.Hi)
	}
	return item
}
