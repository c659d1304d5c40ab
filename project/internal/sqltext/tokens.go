// Package sqltext works on SQL that a parser would refuse or hide: text with
// variables and typed references in it, and the restricted forms that
// directive models have. Its edits keep every line at its number.
package sqltext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Source is SQL with its place.
type Source struct {
	Text string
	At   node.Pos
}

// Errorf returns a fault at a byte of the text.
func (s Source) Errorf(offset int, format string, args ...any) error {
	return s.At.After(s.Text[:offset]).Errorf(format, args...)
}

// tokens is a run of tokens with no comments.
type tokens []sqltree.Token

// lex stops quietly at an unclosed quote, which the planner reports.
func lex(text string) tokens {
	all, _ := sqltree.Lex(sqltree.DuckDB, text)
	return slices.DeleteFunc(all, func(t sqltree.Token) bool { return t.Kind == sqltree.TokenComment })
}

// at returns the zero Token outside the run.
func (ts tokens) at(i int) sqltree.Token {
	if i < 0 || i >= len(ts) {
		return sqltree.Token{}
	}
	return ts[i]
}

func (ts tokens) text(source string) string {
	if len(ts) == 0 {
		return ""
	}
	return source[ts[0].Start:ts[len(ts)-1].End]
}

func (ts tokens) trimSemicolons() tokens {
	for ts.at(len(ts) - 1).Is(";") {
		ts = ts[:len(ts)-1]
	}
	return ts
}

func nesting(t sqltree.Token) int {
	switch {
	case t.Is("("), t.Is("["), t.Is("{"):
		return 1
	case t.Is(")"), t.Is("]"), t.Is("}"):
		return -1
	}
	return 0
}

// find returns the first token outside brackets that is one of the words, or len(ts).
func (ts tokens) find(words ...string) int {
	depth := 0
	for i, t := range ts {
		if depth == 0 && slices.ContainsFunc(words, t.Is) && !ts.at(i-1).Is(".") && !ts.at(i-1).Is("as") {
			return i
		}
		depth += nesting(t)
	}
	return len(ts)
}

// closing returns the bracket that closes the one at open, or len(ts).
func (ts tokens) closing(open int) int {
	depth := 0
	for i := open; i < len(ts); i++ {
		if depth += nesting(ts[i]); depth <= 0 {
			return i
		}
	}
	return len(ts)
}

// split cuts at each separator outside brackets, and leaves out empty parts.
func (ts tokens) split(separator string) []tokens {
	var parts []tokens
	for len(ts) > 0 {
		i := ts.find(separator)
		if i > 0 {
			parts = append(parts, ts[:i])
		}
		ts = ts[min(i+1, len(ts)):]
	}
	return parts
}

func isName(t sqltree.Token) bool {
	return t.Kind == sqltree.TokenWord || t.Kind == sqltree.TokenQuoted
}

// Split cuts text at each separator that is outside brackets, quotes and comments.
func Split(text, separator string) []string {
	if _, err := sqltree.Lex(sqltree.DuckDB, text); err != nil {
		return []string{text} // whole, so that whoever reads it finds the fault
	}
	var parts []string
	for _, part := range lex(text).split(separator) {
		parts = append(parts, part.text(text))
	}
	return parts
}

// Trim drops trailing comments and semicolons, so that text can go in parentheses.
func Trim(text string) string {
	ts := lex(text).trimSemicolons()
	if _, err := sqltree.Lex(sqltree.DuckDB, text); err != nil || len(ts) == 0 {
		return text
	}
	return text[:ts[len(ts)-1].End]
}

// StartsWith reports whether the first token is one of the words.
func StartsWith(text string, words ...string) bool {
	return slices.ContainsFunc(words, lex(text).at(0).Is)
}

// Name reads text as one name, quoted or not.
func Name(text string) (string, bool) {
	ts, err := sqltree.Lex(sqltree.DuckDB, text)
	if err != nil || len(ts) != 1 || !isName(ts[0]) {
		return "", false
	}
	return ts[0].Value(), true
}

// Dotted reads text as names joined by dots.
func Dotted(text string) []string {
	parts := Split(text, ".")
	for i, part := range parts {
		if name, ok := Name(part); ok {
			parts[i] = name
		}
	}
	return parts
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Bare returns a name as it is, or quoted if it has more than letters, digits and _.
func Bare(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return sqltree.DuckDB.Quote(name)
}

// IsType reports whether text has the form of a type's name and of nothing more.
func IsType(text string) bool {
	ts, err := sqltree.Lex(sqltree.DuckDB, text)
	depth := 0
	for _, t := range ts {
		depth += nesting(t)
		stray := t.Kind == sqltree.TokenSymbol && nesting(t) == 0 && !t.Is(".") && (depth == 0 || !t.Is(","))
		if depth < 0 || stray || t.Kind == sqltree.TokenComment {
			return false
		}
	}
	return err == nil && depth == 0 && isName(tokens(ts).at(0))
}

// oneLine returns text without comments, and without line breaks outside quotes.
func oneLine(text string) string {
	if _, err := sqltree.Lex(sqltree.DuckDB, text); err != nil {
		return text
	}
	var b strings.Builder
	end := 0
	for _, t := range lex(text) {
		if t.Start > end {
			b.WriteByte(' ')
		}
		b.WriteString(t.Text)
		end = t.End
	}
	if end < len(text) {
		b.WriteByte(' ')
	}
	return b.String()
}

// editor builds a text from replacements made from left to right.
type editor struct {
	source string
	out    strings.Builder
	done   int
}

func (e *editor) replace(start, end int, with string) {
	e.out.WriteString(e.source[e.done:start])
	e.out.WriteString(with)
	e.out.WriteString(strings.Repeat("\n", max(0, strings.Count(e.source[start:end], "\n")-strings.Count(with, "\n"))))
	e.done = end
}

func (e *editor) String() string { return e.out.String() + e.source[e.done:] }

// Calls replaces each call of one of the functions on a single quoted
// argument, such as __ref("orders"). It leaves those for which with returns "".
// A call with other arguments reaches with as "".
func Calls(s Source, functions []string, with func(function, argument string, at node.Pos) string) string {
	folded := sqltree.Fold(s.Text)
	if !slices.ContainsFunc(functions, func(f string) bool { return strings.Contains(folded, f) }) {
		return s.Text
	}
	e, ts := editor{source: s.Text}, lex(s.Text)
	at, offset := s.At, 0
	for i, t := range ts {
		if !slices.ContainsFunc(functions, t.Is) || !ts.at(i+1).Is("(") {
			continue
		}
		at, offset = at.After(s.Text[offset:t.Start]), t.Start
		arg := ts.at(i + 2)
		if arg.Kind != sqltree.TokenQuoted && arg.Kind != sqltree.TokenString || !ts.at(i+3).Is(")") {
			with(sqltree.Fold(t.Text), "", at)
		} else if text := with(sqltree.Fold(t.Text), arg.Value(), at); text != "" {
			e.replace(t.Start, ts[i+3].End, text)
		}
	}
	return e.String()
}

// Called returns the folded name of each function that text calls.
func Called(text string) (names []string) {
	ts := lex(text)
	for i, t := range ts {
		if isName(t) && ts.at(i+1).Is("(") {
			names = append(names, sqltree.Fold(t.Value()))
		}
	}
	return names
}

// Limit returns the offset of the first LIMIT, OFFSET or FETCH FIRST, or -1.
func Limit(text string) int {
	ts := lex(text)
	for i, t := range ts {
		before, after := ts.at(i-1), ts.at(i+1)
		keyword := t.Is("limit") || t.Is("offset") || t.Is("fetch") && (after.Is("first") || after.Is("next"))
		if keyword && !before.Is(".") && !before.Is("as") && !after.Is(":") && !after.Is(":=") {
			return t.Start
		}
	}
	return -1
}

// TableCall returns the first of the functions that is called after FROM or
// JOIN, with its offset, or -1.
func TableCall(text string, functions []string) (string, int) {
	if len(functions) == 0 {
		return "", -1
	}
	ts := lex(text)
	for i, t := range ts {
		if before := ts.at(i - 1); (before.Is("from") || before.Is("join")) && ts.at(i+1).Is("(") && slices.ContainsFunc(functions, t.Is) {
			return t.Text, t.Start
		}
	}
	return "", -1
}

// CheckType allows no type, and refuses text that is more than a type's name.
func CheckType(typ string) error {
	if typ != "" && !IsType(typ) {
		return fmt.Errorf("%q is not the name of a type", typ)
	}
	return nil
}
