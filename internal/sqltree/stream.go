package sqltree

import "slices"

// Stream is a text's tokens without comments or trailing semicolons, for the jobs that need the
// text's exact shape. Its methods take any index, so a caller can look ahead and behind freely.
type Stream struct {
	Tokens  []Token
	dialect Dialect
	sql     string
	partner []int // for a bracket, the index of the other one; otherwise the token's own index
}

// Run is the tokens of a Stream from Lo up to Hi.
type Run struct{ Lo, Hi int }

// NewStream splits a text. If a quote or comment is never closed, it returns an *Error and the tokens before it.
func NewStream(d Dialect, sql string) (*Stream, error) {
	tokens, err := code(d, sql)
	s := &Stream{Tokens: tokens, dialect: d, sql: sql, partner: make([]int, len(tokens))}
	var open []int
	for i, t := range tokens {
		s.partner[i] = i
		switch t.Text {
		case "(", "[", "{":
			open = append(open, i)
		case ")", "]", "}":
			if n := len(open) - 1; n >= 0 {
				s.partner[i] = open[n]
				s.partner[open[n]] = i
				open = open[:n]
			}
		}
	}
	return s, err
}

// All returns the run of every token.
func (s *Stream) All() Run { return Run{0, len(s.Tokens)} }

// At returns token i, or a zero Token beyond either end.
func (s *Stream) At(i int) Token {
	if i < 0 || i >= len(s.Tokens) {
		return Token{}
	}
	return s.Tokens[i]
}

// Is reports whether token i is one of the keywords or symbols. A word after a dot is no keyword.
func (s *Stream) Is(i int, texts ...string) bool {
	t := s.At(i)
	return slices.ContainsFunc(texts, t.Is) && (t.Kind != TokenWord || s.At(i-1).Text != ".")
}

// Keyword is like Is, but also rules out an alias, a struct's key and an argument's name.
func (s *Stream) Keyword(i int, texts ...string) bool {
	return s.Is(i, texts...) && (s.At(i).Kind != TokenWord || !s.label(i))
}

func (s *Stream) label(i int) bool { return s.Is(i-1, ".", "as") || s.Is(i+1, ":", ":=", "=>") }

// Next steps over token i and, if it opens a bracket that is closed, over all that the bracket holds.
func (s *Stream) Next(i int) int {
	if i < 0 || i >= len(s.Tokens) {
		return i + 1
	}
	return max(i, s.partner[i]) + 1
}

// Inside returns what the bracket at i holds.
func (s *Stream) Inside(i int) Run { return Run{i + 1, s.Next(i) - 1} }

// Index returns the first token that starts at or after an offset.
func (s *Stream) Index(offset int) int {
	i, _ := slices.BinarySearchFunc(s.Tokens, offset, func(t Token, at int) int { return t.Start - at })
	return i
}

// Span returns the bytes that a run covers.
func (s *Stream) Span(r Run) Span { return Span{s.At(r.Lo).Start, s.At(r.Hi - 1).End} }

// Text returns a run as it was written, with the comments inside it.
func (s *Stream) Text(r Run) string {
	if r.Hi = min(r.Hi, len(s.Tokens)); r.Lo >= r.Hi {
		return ""
	}
	at := s.Span(r)
	return s.sql[at.Start:at.End]
}

// Find returns the first token of a run, outside brackets, for which Keyword holds. Failing that, it returns r.Hi.
func (s *Stream) Find(r Run, texts ...string) int {
	for i := r.Lo; i < r.Hi; i = s.Next(i) {
		if s.Keyword(i, texts...) {
			return i
		}
	}
	return r.Hi
}

// Split cuts a run at each separator outside brackets. A trailing one adds no part.
func (s *Stream) Split(r Run, separator string) []Run {
	var parts []Run
	for r.Lo < r.Hi {
		end := s.Find(r, separator)
		parts = append(parts, Run{r.Lo, end})
		r.Lo = end + 1
	}
	return parts
}

// Unbalanced returns a bracket in the run that has no partner in it, or a semicolon, or else -1.
func (s *Stream) Unbalanced(r Run) int {
	for i := r.Lo; i < r.Hi; i++ {
		if j := s.partner[i]; s.Is(i, ";") || s.Is(i, "(", ")", "[", "]", "{", "}") && (j == i || j < r.Lo || j >= r.Hi) {
			return i
		}
	}
	return -1
}

// Dotted returns the parts of the dotted name that starts at token i, and the token after it.
func (s *Stream) Dotted(i int) (name []string, end int) {
	for end = i; s.At(i).IsName(); i += 2 {
		name = append(name, s.At(i).Value())
		if end = i + 1; !s.Is(end, ".") {
			break
		}
	}
	return name, end
}

// Cursor reads a Stream from left to right.
type Cursor struct {
	*Stream
	// Pos is the next token.
	Pos int
}

// Done reports whether every token has been taken.
func (c *Cursor) Done() bool { return c.Pos >= len(c.Tokens) }

// Accept takes the keywords or symbols, if all of them come next and in that order.
func (c *Cursor) Accept(texts ...string) bool {
	for i, text := range texts {
		if !c.Is(c.Pos+i, text) {
			return false
		}
	}
	c.Pos += len(texts)
	return true
}

// Name takes a dotted name. It returns nil if none comes next.
func (c *Cursor) Name() []string {
	name, end := c.Dotted(c.Pos)
	c.Pos = end
	return name
}

// Until takes the tokens before the first stop outside brackets, a semicolon or the end.
func (c *Cursor) Until(stops ...string) Run {
	start := c.Pos
	for !c.Done() && !c.Is(c.Pos, ";") && !c.Is(c.Pos, stops...) {
		c.Pos = c.Next(c.Pos)
	}
	return Run{start, c.Pos}
}
