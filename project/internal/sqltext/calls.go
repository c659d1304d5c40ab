package sqltext

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Calls replaces each call of one of the functions on a single quoted
// argument, such as __ref("orders"). It leaves those for which with returns "".
// A call with other arguments reaches with as "".
func Calls(src Source, functions []string, with func(function, argument string, at node.Pos) string) string {
	folded := sqltree.Fold(src.Text)
	if !slices.ContainsFunc(functions, func(f string) bool { return strings.Contains(folded, f) }) {
		return src.Text
	}
	e, s := editor{source: src.Text}, lex(src.Text)
	at, offset := src.At, 0
	for i, t := range s.Tokens {
		if !slices.ContainsFunc(functions, t.Is) || !s.Is(i+1, "(") {
			continue
		}
		at, offset = at.After(src.Text[offset:t.Start]), t.Start
		arg := s.At(i + 2)
		if arg.Kind != sqltree.TokenQuoted && arg.Kind != sqltree.TokenString || !s.Is(i+3, ")") {
			with(sqltree.Fold(t.Text), "", at)
		} else if text := with(sqltree.Fold(t.Text), arg.Value(), at); text != "" {
			e.replace(t.Start, s.At(i+3).End, text)
		}
	}
	return e.String()
}

// Called returns the folded name of each function that text calls.
func Called(text string) (names []string) {
	s := lex(text)
	for i, t := range s.Tokens {
		if t.IsName() && s.Is(i+1, "(") {
			names = append(names, sqltree.Fold(t.Value()))
		}
	}
	return names
}

// TableCall returns the first of the functions that is called after FROM or
// JOIN, with its offset, or -1.
func TableCall(text string, functions []string) (string, int) {
	if len(functions) == 0 {
		return "", -1
	}
	s := lex(text)
	for i, t := range s.Tokens {
		if s.Is(i-1, "from", "join") && s.Is(i, functions...) && s.Is(i+1, "(") {
			return t.Text, t.Start
		}
	}
	return "", -1
}

// InlineQueries replaces each query(expression) by the text that evaluate gives
// for the expression. A table macro has no other way to name a column that it
// is given, and the planner must see which tables are read.
func InlineQueries(text string, evaluate func(expression string) (string, error)) (string, error) {
	e, s := editor{source: text}, lex(text)
	for i := 0; i < len(s.Tokens); i++ {
		if !s.Is(i, "query") || !s.Is(i+1, "(") || s.Next(i+1) == i+2 {
			continue
		}
		sql, err := evaluate(s.Text(s.Inside(i + 1)))
		if err != nil {
			return "", err
		}
		last := s.Next(i+1) - 1
		e.replace(s.At(i).Start, s.At(last).End, "("+Trim(sql)+")")
		i = last
	}
	return e.String(), nil
}

// OptionalVariables returns the folded names that SQL tests with IS NULL, or
// gives a default with coalesce or ifnull.
func OptionalVariables(sql string) map[string]bool {
	s, optional := lex(sql), map[string]bool{}
	for i := range s.Tokens {
		switch {
		case s.Is(i, "getvariable") && s.Is(i+4, "is") && s.Is(i+5, "null", "not"):
			optional[variableAt(s, i)] = true
		case s.Is(i, "coalesce", "ifnull") && s.Is(i+1, "("):
			args := s.Split(s.Inside(i+1), ",")
			for _, arg := range args[:max(len(args)-1, 0)] {
				for s.Is(arg.Lo, "cast", "try_cast", "nullif") && s.Is(arg.Lo+1, "(") {
					arg.Lo += 2
				}
				if s.Is(arg.Lo+4, ",", "::", "as") {
					optional[variableAt(s, arg.Lo)] = true
				}
			}
		}
	}
	delete(optional, "")
	return optional
}

// variableAt returns the folded name in a call of getvariable at token i, or "".
func variableAt(s *sqltree.Stream, i int) string {
	if !s.Is(i, "getvariable") || !s.Is(i+1, "(") || !s.Is(i+3, ")") {
		return ""
	}
	return sqltree.Fold(s.At(i + 2).Value())
}

// OpenBounds replaces __cursor_start() by low where it is a condition's lower
// bound, and __cursor_end() by high where it is an upper one. It leaves other uses.
func OpenBounds(text, low, high string) string {
	if !strings.Contains(sqltree.Fold(text), "__cursor_") {
		return text
	}
	e, s := editor{source: text}, lex(text)
	between := false
	for i, t := range s.Tokens {
		switch {
		case !s.Is(i+1, "(") || !s.Is(i+2, ")"):
		case s.Is(i, "__cursor_start") && s.Is(i-1, ">=", ">", "between"):
			e.replace(t.Start, s.At(i+2).End, low)
			between = s.Is(i-1, "between")
		case s.Is(i, "__cursor_end") && (s.Is(i-1, "<", "<=") || between && s.Is(i-1, "and")):
			e.replace(t.Start, s.At(i+2).End, high)
		}
	}
	return e.String()
}
