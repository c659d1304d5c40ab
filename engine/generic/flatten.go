package generic

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Interlace nests a model's query in SELECT * FROM (…) AS "_model", below a CTE for each
// input, and an inlined model's in a CTE. With FlatWith, all the CTEs join one WITH clause.

type cte struct {
	name, text string
	// input is true if Interlace wrote it. Two such with one text mean the same.
	input bool
}

// split returns a query's WITH clause, and the rest. What cannot be flattened is left for the database to refuse.
func (p *Product) split(s *sqltree.Stream, query sqltree.Run) (with, body string) {
	if !p.FlatWith {
		return "", s.Text(query)
	}
	ctes, rest := hoist(s, query)
	var texts []string
	for _, c := range ctes {
		if !c.input || !slices.Contains(texts, c.text) {
			texts = append(texts, c.text)
		}
	}
	if len(texts) == 0 {
		return "", s.Text(query)
	}
	return "WITH " + strings.Join(texts, ",\n") + "\n", s.Text(rest)
}

func hoist(s *sqltree.Stream, query sqltree.Run) (ctes []cte, rest sqltree.Run) {
	rest = query
	for s.Is(rest.Lo, "with") && rest.Lo == query.Lo || s.Is(rest.Lo, ",") {
		as := s.Find(rest, "as")
		if !s.Is(as+1, "(") || s.Is(rest.Lo+1, "recursive", "xmlnamespaces") {
			return nil, query
		}
		body := s.Inside(as + 1)
		inner, own := hoist(s, body)
		// A name that left its scope would hide a table from the rest of the query.
		if slices.ContainsFunc(inner, func(c cte) bool { return !c.input && mentions(s.Tokens[body.Hi:], c.name) }) {
			return nil, query
		}
		ctes = append(append(ctes, inner...), cte{
			name:  s.At(rest.Lo + 1).Value(),
			text:  s.Text(sqltree.Run{Lo: rest.Lo + 1, Hi: as}) + " AS (" + s.Text(own) + ")",
			input: endsInAlias(s, body, "_input"),
		})
		rest.Lo = s.Next(as + 1)
	}
	c := sqltree.Cursor{Stream: s, Pos: rest.Lo}
	if c.Accept("SELECT", "*", "FROM") && s.Is(c.Pos, "(") && s.Next(c.Pos) == rest.Hi-2 && endsInAlias(s, rest, "_model") {
		inner, own := hoist(s, s.Inside(c.Pos))
		return append(ctes, inner...), own
	}
	return ctes, rest
}

func mentions(tokens []sqltree.Token, name string) bool {
	return slices.ContainsFunc(tokens, func(t sqltree.Token) bool { return t.IsName() && strings.EqualFold(t.Value(), name) })
}

func endsInAlias(s *sqltree.Stream, r sqltree.Run, alias string) bool {
	last := s.At(r.Hi - 1)
	return s.Is(r.Hi-2, "as") && last.Kind == sqltree.TokenQuoted && sqltree.Fold(last.Value()) == alias
}
