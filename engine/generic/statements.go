package generic

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// respell turns one of Interlace's statements into the product's. Text that
// cannot be split into tokens is left for the database to refuse.
func (p *Product) respell(text string) string {
	s, err := sqltree.NewStream(p.SQL, text)
	if err != nil {
		return text
	}
	text = p.statement(s, text)
	if p.BareAliases {
		text = p.withBareAliases(text)
	}
	if p.Semicolons && text != "" {
		text += "\n;"
	}
	return text
}

// statement returns "" if there is nothing to do.
func (p *Product) statement(s *sqltree.Stream, text string) string {
	c := sqltree.Cursor{Stream: s}
	end := len(s.Tokens)
	// nameAs reads a name and the word AS.
	nameAs := func() (string, bool) {
		start := c.Pos
		c.Name()
		return s.Text(sqltree.Run{Lo: start, Hi: c.Pos}), c.Pos > start && c.Accept("AS")
	}
	switch {
	case p.OneSchema && (c.Accept("CREATE", "SCHEMA", "IF") || c.Accept("DROP", "SCHEMA", "IF")):
		return ""
	case c.Accept("CREATE", "SCHEMA", "IF", "NOT", "EXISTS"):
		if p.CreateSchema != nil && c.Pos == end-1 {
			return p.CreateSchema(s.At(c.Pos).Value())
		}
	case c.Accept("CREATE", "TABLE"):
		if name, ok := nameAs(); ok {
			with, body := p.split(s, sqltree.Run{Lo: c.Pos, Hi: end})
			if p.CreateTable != nil {
				return p.CreateTable(name, with, body)
			}
			return "CREATE TABLE " + name + " AS " + with + body
		}
	case c.Accept("CREATE", "OR", "REPLACE", "VIEW"):
		if name, ok := nameAs(); ok {
			with, body := p.split(s, sqltree.Run{Lo: c.Pos, Hi: end})
			if p.ReplaceView != nil {
				return p.ReplaceView(name, with+body)
			}
			return "CREATE OR REPLACE VIEW " + name + " AS " + with + body
		}
	case s.Is(0, "with", "select"):
		with, body := p.split(s, s.All())
		return with + body
	}
	return text
}

// withBareAliases drops AS before the quoted aliases in FROM clauses, which are the ones that Interlace writes.
func (p *Product) withBareAliases(text string) string {
	s, err := sqltree.NewStream(p.SQL, text)
	if err != nil {
		return text
	}
	var out strings.Builder
	copied := 0
	inFrom := []bool{false} // at each depth
	for i, t := range s.Tokens {
		switch top := len(inFrom) - 1; {
		case t.Is("("):
			inFrom = append(inFrom, inFrom[top] && s.Is(i-1, "from", "join", ",", "(")) // it may hold a join
		case t.Is(")") && top > 0:
			inFrom = inFrom[:top]
		case s.Is(i, "from", "join", "using", "select"):
			inFrom[top] = !t.Is("select")
		case inFrom[top] && t.Is("as") && s.At(i+1).Kind == sqltree.TokenQuoted:
			out.WriteString(text[copied:t.Start])
			copied = t.End
		}
	}
	return out.String() + text[copied:]
}
