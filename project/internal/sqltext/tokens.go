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

// lex stops quietly at an unclosed quote, which the planner reports.
func lex(text string) *sqltree.Stream {
	s, _ := sqltree.NewStream(sqltree.DuckDB, text)
	return s
}

// parts cuts a run at each separator outside brackets, and leaves out empty parts.
func parts(s *sqltree.Stream, r sqltree.Run, separator string) []sqltree.Run {
	return slices.DeleteFunc(s.Split(r, separator), func(part sqltree.Run) bool { return part.Lo == part.Hi })
}

func run(lo, hi int) sqltree.Run { return sqltree.Run{Lo: lo, Hi: hi} }

// Split cuts text at each separator that is outside brackets, quotes and comments.
func Split(text, separator string) []string {
	s, err := sqltree.NewStream(sqltree.DuckDB, text)
	if err != nil {
		return []string{text} // whole, so that whoever reads it finds the fault
	}
	var texts []string
	for _, part := range parts(s, s.All(), separator) {
		texts = append(texts, s.Text(part))
	}
	return texts
}

// Trim drops trailing comments and semicolons, so that text can go in parentheses.
func Trim(text string) string {
	s, err := sqltree.NewStream(sqltree.DuckDB, text)
	if err != nil || len(s.Tokens) == 0 {
		return text
	}
	return text[:s.Span(s.All()).End]
}

// StartsWith reports whether the first token is one of the words.
func StartsWith(text string, words ...string) bool { return lex(text).Is(0, words...) }

// Name reads text as one name, quoted or not.
func Name(text string) (string, bool) {
	ts, err := sqltree.Lex(sqltree.DuckDB, text)
	if err != nil || len(ts) != 1 || !ts[0].IsName() {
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
	all, err := sqltree.Lex(sqltree.DuckDB, text)
	s := lex(text)
	if err != nil || len(all) != len(s.Tokens) || !s.At(0).IsName() || s.Unbalanced(s.All()) >= 0 || s.Find(s.All(), ",") < len(all) {
		return false
	}
	for i, t := range s.Tokens {
		if t.Kind == sqltree.TokenSymbol && !s.Is(i, ".", ",", "(", ")", "[", "]") {
			return false
		}
	}
	return true
}

// oneLine returns text without comments, and without line breaks outside quotes.
func oneLine(text string) string {
	all, err := sqltree.Lex(sqltree.DuckDB, text)
	if err != nil {
		return text
	}
	var b strings.Builder
	end := 0
	for _, t := range all {
		if t.Kind == sqltree.TokenComment {
			continue
		}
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

// CheckType allows no type, and refuses text that is more than a type's name.
func CheckType(typ string) error {
	if typ != "" && !IsType(typ) {
		return fmt.Errorf("%q is not the name of a type", typ)
	}
	return nil
}
