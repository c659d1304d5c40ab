package sqltext

import (
	"strings"

	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// shape reads the restricted forms that @fetch, @push and events models have.
type shape struct {
	*sqltree.Stream
	source Source
}

func newShape(src Source) (shape, error) {
	stream, err := sqltree.NewStream(sqltree.DuckDB, src.Text)
	if err != nil {
		return shape{}, src.Errorf(0, "%w", err)
	}
	s := shape{stream, src}
	if i := s.Find(s.All(), ";"); len(s.Tokens) == 0 || i < len(s.Tokens) {
		return s, s.errorf(i, "a model is exactly one statement")
	}
	return s, nil
}

// errorf returns a fault at token i.
func (s shape) errorf(i int, format string, args ...any) error {
	return s.source.Errorf(s.At(i).Start, format, args...)
}

// ParseCall reads lib or lib('a', 'b').
func ParseCall(src Source) (libcall.LibCall, error) {
	s, err := newShape(src)
	if err != nil {
		return libcall.LibCall{}, err
	}
	call, end, err := s.call(0)
	if err == nil && end < len(s.Tokens) {
		err = s.errorf(end, "expected lib or lib('argument', ...), found %s", s.At(end).Text)
	}
	return call, err
}

// call reads the call at token i, and returns the token after it.
func (s shape) call(i int) (call libcall.LibCall, end int, err error) {
	if !s.At(i).IsName() {
		return call, 0, s.errorf(i, "expected the name of a lib")
	}
	call.Lib = s.At(i).Value()
	if !s.Is(i+1, "(") {
		return call, i + 1, nil
	}
	if end = s.Next(i + 1); end == i+2 {
		return call, 0, s.errorf(i+1, "the ( after %s is not closed", call.Lib)
	}
	for _, arg := range parts(s.Stream, s.Inside(i+1), ",") {
		t := s.At(arg.Lo)
		if arg.Hi != arg.Lo+1 || t.Kind != sqltree.TokenString && t.Kind != sqltree.TokenNumber {
			return call, 0, s.errorf(arg.Lo, "the arguments of %s must be quoted text, not %s", call.Lib, s.Text(arg))
		}
		call.Args = append(call.Args, t.Value())
	}
	return call, end, nil
}

// ParseFetch reads SELECT column::TYPE AS alias, ... FROM lib(arguments).
func ParseFetch(src Source) (call libcall.LibCall, fields []libcall.Field, err error) {
	const advice = "a @fetch model only casts the columns of one lib call; do the rest in a model that reads it"
	s, err := newShape(src)
	if err != nil {
		return call, nil, err
	}
	from := s.Find(s.All(), "from")
	switch {
	case !s.Is(0, "select"):
		return call, nil, s.errorf(0, "%s is not allowed: %s", s.At(0).Text, advice)
	case s.Is(1, "distinct"):
		return call, nil, s.errorf(1, "DISTINCT is not allowed: %s", advice)
	case !s.At(from+1).IsName() || !s.Is(from+2, "("):
		return call, nil, s.errorf(from, "FROM must be a lib call, such as shop('items'): %s", advice)
	}
	call, end, err := s.call(from + 1)
	if err != nil {
		return call, nil, err
	}
	if s.Is(end, "as") {
		end++
	}
	if rest := run(end, len(s.Tokens)); rest.Lo < rest.Hi && (rest.Hi > rest.Lo+1 || !s.At(end).IsName()) {
		if clause := s.Find(rest, append([]string{"join"}, clauses...)...); clause < rest.Hi {
			end = clause
		}
		return call, nil, s.errorf(end, "%s is not allowed: %s", strings.ToUpper(s.At(end).Text), advice)
	}
	fields, err = s.fields(run(1, from), true)
	return call, fields, err
}

// ParsePush reads the outermost projections, each <expression>::TYPE AS alias.
// In a set operation every branch must have that form, and the first one counts.
func ParsePush(src Source) ([]libcall.Field, error) {
	s, err := newShape(src)
	if err != nil {
		return nil, err
	}
	return s.projections(s.All(), 0)
}

func (s shape) projections(r sqltree.Run, depth int) (first []libcall.Field, err error) {
	for r.Lo < r.Hi {
		end := s.Find(r, setOperators...)
		fields, err := s.branch(run(r.Lo, end), depth)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = fields
		}
		r.Lo = end + 1
	}
	return first, nil
}

func (s shape) branch(r sqltree.Run, depth int) ([]libcall.Field, error) {
	if list, ok := selectList(s.Stream, r); ok {
		return s.fields(list, false)
	}
	if open := s.Find(r, "("); depth < MaxNesting && s.Is(open+1, "select") && s.Find(r, "from", "with") > open {
		return s.projections(s.Inside(open), depth+1)
	}
	return nil, s.errorf(r.Lo, "a @push model must SELECT each column as <expression>::TYPE AS alias")
}

// selectList returns the items of the first SELECT in a run that is outside brackets.
func selectList(s *sqltree.Stream, r sqltree.Run) (sqltree.Run, bool) {
	r.Lo = s.Find(r, "select") + 1
	if r.Lo > r.Hi {
		return r, false
	}
	if s.Is(r.Lo, "distinct") && s.Is(r.Lo+1, "on") {
		r.Lo = s.Next(r.Lo + 2)
	} else if s.Is(r.Lo, "distinct", "all") {
		r.Lo++
	}
	return run(r.Lo, s.Find(r, clauses...)), true
}

func (s shape) fields(list sqltree.Run, bare bool) ([]libcall.Field, error) {
	form := "<expression>::TYPE AS alias, with the cast around the whole expression"
	if bare {
		form = "column::TYPE AS alias, with no expression"
	}
	var fields []libcall.Field
	seen := map[string]bool{}
	for _, item := range parts(s.Stream, list, ",") {
		alias := item.Hi - 1
		var operand, typ sqltree.Run
		if s.Is(alias-1, "as") && s.At(alias).IsName() {
			operand, typ = s.cast(run(item.Lo, alias-1))
		}
		if !IsType(s.Text(typ)) || operand.Lo >= operand.Hi || bare && !s.isColumn(operand) {
			return nil, s.errorf(item.Lo, "%s must have the form %s", s.Text(item), form)
		}
		f := libcall.Field{Name: s.At(alias).Value(), Type: s.Text(typ)}
		if bare {
			f.Source = s.At(operand.Hi - 1).Value()
		}
		if seen[sqltree.Fold(f.Name)] {
			return nil, s.errorf(item.Lo, "the alias %s is used twice", f.Name)
		}
		seen[sqltree.Fold(f.Name)] = true
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, s.errorf(0, "the SELECT has no columns")
	}
	return fields, nil
}

func (s shape) isColumn(r sqltree.Run) bool {
	name, end := s.Dotted(r.Lo)
	return end == r.Hi && len(name) <= 2 && !s.Is(r.Lo, "null")
}

var operatorWords = []string{"and", "or", "not", "is", "in", "like", "ilike", "between", "collate", "at", "else"}

// cast takes apart an expression whose outermost operation is a cast.
func (s shape) cast(r sqltree.Run) (operand, typ sqltree.Run) {
	if s.Is(r.Lo, "cast", "try_cast") && s.Is(r.Lo+1, "(") && s.Next(r.Lo+1) == r.Hi {
		inner := s.Inside(r.Lo + 1)
		as := s.Find(inner, "as")
		return run(inner.Lo, as), run(as+1, inner.Hi)
	}
	cases := 0
	for i := r.Lo; i < r.Hi; i = s.Next(i) {
		switch {
		case s.Is(i, "case"):
			cases++
		case s.Is(i, "end") && cases > 0:
			cases--
		case cases > 0 || s.Is(i, ".", "(", "[", "{"):
		case s.Is(i, "::"):
			operand, typ = run(r.Lo, i), run(i+1, r.Hi)
		case s.At(i).Kind == sqltree.TokenSymbol || s.Is(i, operatorWords...):
			return sqltree.Run{}, sqltree.Run{} // in a + b::INT the cast holds only b
		}
	}
	return operand, typ
}

var constraintWords = []string{"not", "null", "primary", "unique", "default", "check", "references", "constraint", "generated", "collate"}

// ParseEvents reads columns, each "name TYPE [NOT NULL]", parted by commas or line breaks.
func ParseEvents(src Source) ([]libcall.Field, error) {
	s, err := newShape(src)
	if err != nil {
		return nil, err
	}
	if s.Is(0, "select", "with", "from") {
		return nil, s.errorf(0, "an events model lists columns, as `name TYPE [NOT NULL]`, and has no query")
	}
	var fields []libcall.Field
	seen := map[string]bool{}
	for _, item := range s.lines() {
		typ := run(item.Lo+1, item.Hi)
		f := libcall.Field{Name: s.At(item.Lo).Value(), NotNull: typ.Hi-2 >= typ.Lo && s.Is(typ.Hi-2, "not") && s.Is(typ.Hi-1, "null")}
		if f.NotNull {
			typ.Hi -= 2
		}
		f.Type = s.Text(typ)
		switch {
		case !s.At(item.Lo).IsName() || !IsType(f.Type) || s.Find(typ, constraintWords...) < typ.Hi:
			return nil, s.errorf(item.Lo, "%s must have the form `name TYPE [NOT NULL]`, with no other constraint", s.Text(item))
		case seen[sqltree.Fold(f.Name)]:
			return nil, s.errorf(item.Lo, "the column %s is declared twice", f.Name)
		}
		seen[sqltree.Fold(f.Name)] = true
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, s.errorf(0, "an events model needs at least one column")
	}
	return fields, nil
}

// lines cuts at commas and line breaks outside brackets.
func (s shape) lines() []sqltree.Run {
	var lines []sqltree.Run
	for _, part := range parts(s.Stream, s.All(), ",") {
		for i := s.Next(part.Lo); i < part.Hi; i = s.Next(i) {
			if strings.Contains(s.source.Text[s.At(i-1).End:s.At(i).Start], "\n") {
				lines = append(lines, run(part.Lo, i))
				part.Lo = i
			}
		}
		lines = append(lines, part)
	}
	return lines
}
