package compile

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// SQL in an engine's own dialect that no parser reads is handled by its tokens.
// Its declared dependencies reach it as CTEs named after them.

func (q *Query) readUnparsed() error {
	s, err := sqltree.NewStream(q.Dialect, q.Text.SQL)
	if err != nil {
		return err
	}
	selects := s.Is(0, "select", "with", "values", "(")
	if len(s.Tokens) == 0 || !selects && !q.Owner.Is(materialize.OutputStatement) {
		return model.Invalid("the SQL must be one SELECT that only reads")
	}
	var params []string
	depth := 0
	for i, t := range s.Tokens {
		switch {
		case t.Is("("):
			depth++
		case t.Is(")") && depth > 0:
			depth--
		case t.Is(";"), t.Is(")"):
			return q.FailAt(t.Start, model.Invalid("unexpected %s: the SQL must be one statement", t.Text))
		case t.Kind == sqltree.TokenParam:
			params = append(params, sqltree.Fold(t.Value()))
		case s.Is(i, "from", "join") && s.At(i+1).IsName():
			name, _ := s.Dotted(i + 1)
			if n := q.Owner.Lookup(q.parts(name)); n != nil && !slices.Contains(q.Owner.Parents, n) {
				return q.FailAt(t.Start, model.Invalid("this %s SQL cannot be parsed, so declare that it depends on %s (depends_on)", q.Dialect, n.Name))
			}
		}
	}
	return q.bindParams(params)
}

// parts splits a name at the dots inside its quotes too, if the dialect does.
func (q *Query) parts(name []string) []string {
	if !q.Dialect.Syntax().DottedNames {
		return name
	}
	return strings.Split(strings.Join(name, "."), ".")
}

func (r *renderer) renderUnparsed(q *Query, sources map[*Node]Source) (Rendered, error) {
	if q.Dialect != r.dialect.SQL {
		return Rendered{}, q.Owner.Fail(r.wrongEngine(q))
	}
	s, err := sqltree.NewStream(q.Dialect, q.Text.SQL)
	if err != nil {
		return Rendered{}, err
	}
	var body strings.Builder
	copied := 0
	replace := func(start, end int, with string) {
		body.WriteString(q.Text.SQL[copied:start] + with)
		copied = end
	}
	for i, t := range s.Tokens {
		if t.Kind == sqltree.TokenParam {
			replace(t.Start, t.End, q.Literals[sqltree.Fold(t.Value())])
		}
		if t.Start < copied || s.Is(i-1, ".") {
			continue
		}
		// A statement cannot be wrapped, so it names its tables directly.
		direct := q.writes() && s.Is(i-1, "from", "join", "using")
		for name, _ := s.Dotted(i); len(q.parts(name)) > 1 || direct && len(name) > 0; name = name[:len(name)-1] {
			n := q.Owner.Lookup(q.parts(name))
			if src, ok := sources[n]; ok && direct {
				replace(t.Start, s.At(i+2*len(name)-2).End, src.SQL)
			} else if ok && !q.writes() {
				replace(t.Start, s.At(i+2*len(name)-2).End, r.cteName(q, n))
			} else {
				continue
			}
			break
		}
	}
	replace(s.Span(s.All()).End, 0, "")
	if len(sources) == 0 || q.writes() {
		return Rendered{SQL: body.String(), query: q}, nil
	}
	var ctes []string
	for _, n := range q.Reads() {
		ctes = append(ctes, r.cteName(q, n)+" AS (SELECT * FROM "+sources[n].SQL+" AS "+r.dialect.Quote("_input")+")")
	}
	return Rendered{SQL: "WITH " + strings.Join(ctes, ", ") + "\nSELECT * FROM (\n" + body.String() + "\n) AS " + r.dialect.Quote("_model"), query: q}, nil
}

// cteName is the last part of a parent's name, which the SQL may use as an
// alias, unless another parent has a claim to it.
func (r *renderer) cteName(q *Query, n *Node) string {
	last := func(n *Node) string {
		return sqltree.Fold(n.Registered.Name[strings.LastIndex(n.Registered.Name, ".")+1:])
	}
	name := last(n)
	if q.Owner.Lookup([]string{name}) != n && slices.ContainsFunc(q.Reads(), func(p *Node) bool { return p != n && last(p) == name }) {
		name = n.Key
	}
	return r.dialect.Quote(name)
}
