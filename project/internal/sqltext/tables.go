package sqltext

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Tables returns the dotted name after each FROM and JOIN, and after the commas that follow them.
func Tables(text string) (names []string) {
	s := lex(text)
	for i := range s.Tokens {
		for at := i; s.Keyword(i, "from", "join") && (at == i || s.Is(at, ",")); {
			if name, end := s.Dotted(at + 1); name != nil && !s.Is(end, "(") {
				names = append(names, strings.Join(name, "."))
			}
			for at++; at < len(s.Tokens) && !s.Keyword(at, afterTables...); {
				at = s.Next(at)
			}
		}
	}
	return names
}

// afterTables end an item of a FROM clause.
var afterTables = slices.Concat(clauses, []string{",", ")", "join", "select", "limit"})

// afterTable are the words that can follow a table and are not its alias.
var afterTable = slices.Concat(clauses, strings.Fields(
	"select limit offset fetch join inner left right full cross natural positional asof semi anti on using tablesample pivot unpivot"))

// Rename replaces a table's whole name. If columns are qualified by the old
// name, that stays as the alias.
func Rename(text, name, with string) string {
	e, s, old := editor{source: text}, lex(text), lex(name)
	last := old.At(len(old.Tokens) - 1)
	qualifies := false
	for i, t := range s.Tokens {
		qualifies = qualifies || t.IsName() && sqltree.Fold(t.Value()) == sqltree.Fold(last.Value()) && s.Is(i+1, ".") && !strings.HasPrefix(text[t.Start:], name)
	}
	for i := 0; i < len(s.Tokens); i++ {
		if !strings.HasPrefix(text[s.At(i).Start:], name) || s.At(i+len(old.Tokens)-1).Text != last.Text {
			continue
		}
		replacement := with
		switch next := s.At(i + len(old.Tokens)); {
		case next.Is("."):
			replacement = last.Text
		case qualifies && (!next.IsName() || slices.ContainsFunc(afterTable, next.Is)):
			replacement += " AS " + last.Text
		}
		e.replace(s.At(i).Start, s.At(i).Start+len(name), replacement)
		i += len(old.Tokens) - 1
	}
	return e.String()
}

// Limit returns the offset of the first LIMIT, OFFSET or FETCH FIRST, or -1.
func Limit(text string) int {
	s := lex(text)
	for i, t := range s.Tokens {
		if s.Keyword(i, "limit", "offset") || s.Keyword(i, "fetch") && s.Is(i+1, "first", "next") {
			return t.Start
		}
	}
	return -1
}

var (
	setOperators = []string{"union", "intersect", "except"}
	clauses      = append([]string{"from", "where", "group", "having", "window", "qualify", "order"}, setOperators...)
)
