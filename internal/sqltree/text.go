package sqltree

import (
	"slices"
	"sort"
	"strings"
)

// Text is SQL that was made from another text, and can tell where each byte came from.
type Text struct {
	SQL string `json:"sql"`
	// Map is ordered by At. Without one, SQL is its own origin.
	Map []Segment `json:"map,omitempty"`
	// Fenced is set by Expand if a macro's body has a subquery. It mentions the same tables as SQL, in
	// the same order, and is not meant to run. If SQL binds and Fenced does not, such a subquery names
	// a column that its own tables lack, and would take it from the caller.
	Fenced string `json:"fenced,omitempty"`
}

// Segment says where the bytes of a Text come from, from At up to the next segment.
type Segment struct {
	At   int `json:"at"`
	From int `json:"from"`
	// Made marks bytes that stand in for what was at From, rather than a copy of it.
	Made bool `json:"made,omitempty"`
}

// Origin returns the offset in the original text of an offset in SQL. A negative offset stays as it is.
func (t Text) Origin(offset int) int {
	i := sort.Search(len(t.Map), func(i int) bool { return t.Map[i].At > offset })
	if i == 0 {
		return offset
	}
	s := t.Map[i-1]
	if s.Made {
		return s.From
	}
	return s.From + offset - s.At
}

type textBuilder struct {
	sql      strings.Builder
	segments []Segment
}

func (b *textBuilder) add(text string, from int, made bool) {
	if text == "" {
		return
	}
	next := Segment{At: b.sql.Len(), From: from, Made: made}
	b.sql.WriteString(text)
	if n := len(b.segments); n > 0 {
		last := b.segments[n-1]
		if last.Made == made && (made && last.From == from || !made && last.From-last.At == from-next.At) {
			return
		}
	}
	b.segments = append(b.segments, next)
}

func (b *textBuilder) append(t Text) {
	for i, s := range t.Map {
		end := len(t.SQL)
		if i+1 < len(t.Map) {
			end = t.Map[i+1].At
		}
		b.add(t.SQL[s.At:end], s.From, s.Made)
	}
}

func (b *textBuilder) text() Text { return Text{SQL: b.sql.String(), Map: slices.Clip(b.segments)} }
