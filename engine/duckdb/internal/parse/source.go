package parse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// source is a statement's text and tokens, with the patches that DuckDB gets to see.
type source struct {
	text    string
	tokens  []sqltree.Token // no comments or semicolons
	closer  map[int]int     // the index of an opening bracket's partner
	patches []patch
}

type patch struct {
	start, end int
	text       string
}

// insert adds text at an offset, ahead of any that is already there.
func (s *source) insert(at int, text string) {
	s.patches = slices.Insert(s.patches, 0, patch{at, at, text})
}

// replace patches the tokens from i up to j.
func (s *source) replace(i, j int, text string) {
	s.patches = append(s.patches, patch{s.tokens[i].Start, s.tokens[j-1].End, text})
}

func (s *source) patched() string {
	// DuckDB shortens wide spaces before it parses, which would shift its offsets.
	text, end := []byte(s.text), 0
	blank := func(gap []byte) {
		for i, c := range gap {
			if c >= utf8.RuneSelf {
				gap[i] = ' '
			}
		}
	}
	for _, t := range s.tokens {
		blank(text[end:t.Start])
		end = t.End
	}
	blank(text[end:])

	slices.SortStableFunc(s.patches, func(a, b patch) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	var b strings.Builder
	end = 0
	for _, p := range s.patches {
		b.Write(text[end:max(end, p.start)])
		b.WriteString(p.text)
		end = max(end, p.end)
	}
	b.Write(text[end:])
	return b.String()
}

// origin maps an offset in the patched text back to the author's.
func (s *source) origin(offset int) int {
	for _, p := range s.patches {
		if offset <= p.start {
			break
		}
		if offset < p.start+len(p.text) {
			return p.start
		}
		offset -= len(p.text) - (p.end - p.start)
	}
	return min(offset, len(s.text))
}

func (s *source) matchBrackets() error {
	s.closer = map[int]int{}
	var open []int
	for i, t := range s.tokens {
		switch {
		case s.is(i, "(", "[", "{"):
			if open = append(open, i); len(open) > sqltree.MaxNesting {
				return &sqltree.Error{Offset: t.Start, Message: fmt.Sprintf("brackets nest more than %d deep: split the query", sqltree.MaxNesting)}
			}
		case s.is(i, ")", "]", "}") && len(open) > 0:
			s.closer[open[len(open)-1]] = i
			open = open[:len(open)-1]
		}
	}
	return nil
}

// is reports whether token i is one of the given keywords or symbols.
func (s *source) is(i int, texts ...string) bool {
	if i < 0 || i >= len(s.tokens) {
		return false
	}
	t := s.tokens[i]
	if t.Kind == sqltree.TokenWord && i > 0 && s.tokens[i-1].Text == "." {
		return false
	}
	return slices.ContainsFunc(texts, t.Is)
}

// next steps over token i and, if it opens a bracket, over all that the bracket holds.
func (s *source) next(i int) int {
	if j, ok := s.closer[i]; ok {
		return j + 1
	}
	return i + 1
}

// find returns the first of the given tokens from i on, outside brackets and CASE expressions.
// Failing that, it returns the end of the enclosing bracket.
func (s *source) find(i int, texts ...string) int {
	for cases := 0; i < len(s.tokens) && !s.is(i, ")"); i = s.next(i) {
		switch {
		case s.is(i, "case") && !s.is(i-1, "as"):
			cases++
		case cases > 0 && s.is(i, "end"):
			cases--
		case cases == 0 && s.is(i, texts...):
			return i
		}
	}
	return i
}

// indexAt returns the first token that starts at or after an offset.
func (s *source) indexAt(offset int) int {
	i, _ := slices.BinarySearchFunc(s.tokens, offset, func(t sqltree.Token, at int) int { return t.Start - at })
	return i
}

// verb returns the index of the word that says what the statement does.
func (s *source) verb() int {
	if !s.is(0, "with") {
		return 0
	}
	for i := 1; i < len(s.tokens); i = s.next(i) {
		if s.is(i-1, ")") && !s.is(i, ",", "as", "using") {
			return i
		}
	}
	return 0
}

func (s *source) startsQuery(i int) bool {
	return s.is(i, "select", "from", "with", "values", "table", "pivot", "unpivot", "pivot_wider", "pivot_longer")
}

func (s *source) kind() sqltree.StatementKind {
	switch i := s.verb(); {
	case s.is(i, "insert"):
		return sqltree.KindInsert
	case s.is(i, "update") && !s.is(i+1, "extensions"):
		return sqltree.KindUpdate
	case s.is(i, "delete"):
		return sqltree.KindDelete
	case s.is(i, "merge"):
		return sqltree.KindMerge
	case s.startsQuery(i), s.is(i, "(", "describe", "desc", "summarize", "show"):
		return sqltree.KindSelect
	}
	return sqltree.KindOther
}

// within moves a fault in the text of query('…') to that literal.
func within(err error, offset int) error {
	if e, ok := errors.AsType[*sqltree.Error](err); ok {
		return &sqltree.Error{Offset: offset, Message: "in query(): " + e.Message}
	}
	return err
}
