package sqltext

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var (
	setOperators = []string{"union", "intersect", "except"}
	clauses      = append([]string{"from", "where", "group", "having", "window", "qualify", "order"}, setOperators...)
)

// ParseCall reads lib or lib('a', 'b').
func ParseCall(s Source) (libcall.LibCall, error) {
	if _, err := sqltree.Lex(sqltree.DuckDB, s.Text); err != nil {
		return libcall.LibCall{}, s.Errorf(0, "%w", err)
	}
	call, rest, err := s.call(lex(s.Text))
	if err == nil && len(rest) > 0 {
		err = s.Errorf(rest[0].Start, "expected lib or lib('argument', ...), found %s", rest[0].Text)
	}
	return call, err
}

func (s Source) call(ts tokens) (call libcall.LibCall, rest tokens, err error) {
	if !isName(ts.at(0)) {
		return call, nil, s.Errorf(ts.at(0).Start, "expected the name of a lib")
	}
	call.Lib = ts[0].Value()
	if !ts.at(1).Is("(") {
		return call, ts[1:], nil
	}
	end := ts.closing(1)
	if end == len(ts) {
		return call, nil, s.Errorf(ts[1].Start, "the ( after %s is not closed", call.Lib)
	}
	for _, arg := range ts[2:end].split(",") {
		if len(arg) != 1 || arg[0].Kind != sqltree.TokenString && arg[0].Kind != sqltree.TokenNumber {
			return call, nil, s.Errorf(arg[0].Start, "the arguments of %s must be quoted text, not %s", call.Lib, arg.text(s.Text))
		}
		call.Args = append(call.Args, arg[0].Value())
	}
	return call, ts[end+1:], nil
}

// ParseFetch reads SELECT column::TYPE AS alias, ... FROM lib(arguments).
func ParseFetch(s Source) (libcall.LibCall, []libcall.Field, error) {
	const advice = "a @fetch model only casts the columns of one lib call; do the rest in a model that reads it"
	ts, err := s.statement()
	if err != nil {
		return libcall.LibCall{}, nil, err
	}
	from := ts.find("from")
	switch {
	case !ts[0].Is("select"):
		return libcall.LibCall{}, nil, s.Errorf(0, "%s is not allowed: %s", ts[0].Text, advice)
	case ts.at(1).Is("distinct"):
		return libcall.LibCall{}, nil, s.Errorf(ts[1].Start, "DISTINCT is not allowed: %s", advice)
	case !isName(ts.at(from+1)) || !ts.at(from+2).Is("("):
		return libcall.LibCall{}, nil, s.Errorf(ts.at(from).Start, "FROM must be a lib call, such as shop('items'): %s", advice)
	}
	call, rest, err := s.call(ts[from+1:])
	if err != nil {
		return call, nil, err
	}
	if rest.at(0).Is("as") {
		rest = rest[1:]
	}
	if len(rest) == 1 && isName(rest[0]) {
		rest = nil
	}
	if len(rest) > 0 {
		culprit := rest[rest.find(append(clauses, "join")...)%len(rest)]
		return call, nil, s.Errorf(culprit.Start, "%s is not allowed: %s", strings.ToUpper(culprit.Text), advice)
	}
	fields, err := s.fields(ts[1:from], true)
	return call, fields, err
}

// ParsePush reads the outermost projections, each <expression>::TYPE AS alias.
// In a set operation every branch must have that form, and the first one counts.
func ParsePush(s Source) ([]libcall.Field, error) {
	ts, err := s.statement()
	if err != nil {
		return nil, err
	}
	return s.projections(ts, 0)
}

func (s Source) projections(ts tokens, depth int) ([]libcall.Field, error) {
	var first []libcall.Field
	for len(ts) > 0 {
		end := ts.find(setOperators...)
		fields, err := s.branch(ts[:end], depth)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = fields
		}
		ts = ts[min(end+1, len(ts)):]
	}
	return first, nil
}

func (s Source) branch(ts tokens, depth int) ([]libcall.Field, error) {
	start := ts.find("select")
	if open := ts.find("("); start == len(ts) && depth < MaxNesting && ts.at(open+1).Is("select") && ts.find("from", "with") > open {
		return s.projections(ts[open+1:ts.closing(open)], depth+1)
	}
	if start == len(ts) {
		return nil, s.Errorf(ts.at(0).Start, "a @push model must SELECT each column as <expression>::TYPE AS alias")
	}
	ts = ts[start+1:]
	if ts.at(0).Is("distinct") && ts.at(1).Is("on") {
		ts = ts[min(ts.closing(2)+1, len(ts)):]
	} else if ts.at(0).Is("distinct") || ts.at(0).Is("all") {
		ts = ts[1:]
	}
	return s.fields(ts[:ts.find(clauses...)], false)
}

func (s Source) statement() (tokens, error) {
	if _, err := sqltree.Lex(sqltree.DuckDB, s.Text); err != nil {
		return nil, s.Errorf(0, "%w", err)
	}
	ts := lex(s.Text).trimSemicolons()
	if i := ts.find(";"); len(ts) == 0 || i < len(ts) {
		return nil, s.Errorf(ts.at(i).Start, "a model is exactly one statement")
	}
	return ts, nil
}

func (s Source) fields(list tokens, bare bool) ([]libcall.Field, error) {
	form := "<expression>::TYPE AS alias, with the cast around the whole expression"
	if bare {
		form = "column::TYPE AS alias, with no expression"
	}
	var fields []libcall.Field
	seen := map[string]bool{}
	for _, item := range list.split(",") {
		n := len(item)
		var operand, typ tokens
		if item.at(n-2).Is("as") && isName(item[n-1]) {
			operand, typ = cast(item[:n-2])
		}
		if !IsType(typ.text(s.Text)) || len(operand) == 0 || bare && !isColumn(operand) {
			return nil, s.Errorf(item[0].Start, "%s must have the form %s", item.text(s.Text), form)
		}
		f := libcall.Field{Name: item[n-1].Value(), Type: typ.text(s.Text)}
		if bare {
			f.Source = operand[len(operand)-1].Value()
		}
		if seen[sqltree.Fold(f.Name)] {
			return nil, s.Errorf(item[0].Start, "the alias %s is used twice", f.Name)
		}
		seen[sqltree.Fold(f.Name)] = true
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, s.Errorf(0, "the SELECT has no columns")
	}
	return fields, nil
}

func isColumn(ts tokens) bool {
	return isName(ts[0]) && !ts[0].Is("null") && (len(ts) == 1 || len(ts) == 3 && ts[1].Is(".") && isName(ts[2]))
}

var operatorWords = []string{"and", "or", "not", "is", "in", "like", "ilike", "between", "collate", "at", "else"}

// cast takes apart an expression whose outermost operation is a cast.
func cast(ts tokens) (operand, typ tokens) {
	if (ts.at(0).Is("cast") || ts.at(0).Is("try_cast")) && ts.at(1).Is("(") && ts.closing(1) == len(ts)-1 {
		inner := ts[2 : len(ts)-1]
		as := inner.find("as")
		return inner[:as], inner[min(as+1, len(inner)):]
	}
	last, depth := -1, 0
	for i, t := range ts {
		switch {
		case t.Is("case"):
			depth++
		case t.Is("end") && depth > 0:
			depth--
		case nesting(t) != 0:
			depth += nesting(t)
		case depth > 0 || t.Is("."):
		case t.Is("::"):
			last = i
		case t.Kind == sqltree.TokenSymbol || slices.ContainsFunc(operatorWords, t.Is):
			return nil, nil // in a + b::INT the cast holds only b
		}
	}
	if last < 0 {
		return nil, nil
	}
	return ts[:last], ts[last+1:]
}

var constraintWords = []string{"not", "null", "primary", "unique", "default", "check", "references", "constraint", "generated", "collate"}

// ParseEvents reads columns, each "name TYPE [NOT NULL]", parted by commas or line breaks.
func ParseEvents(s Source) ([]libcall.Field, error) {
	ts, err := s.statement()
	if err != nil {
		return nil, err
	}
	if ts[0].Is("select") || ts[0].Is("with") || ts[0].Is("from") {
		return nil, s.Errorf(0, "an events model lists columns, as `name TYPE [NOT NULL]`, and has no query")
	}
	var fields []libcall.Field
	seen := map[string]bool{}
	for _, item := range s.lines(ts) {
		n := len(item)
		f := libcall.Field{Name: item[0].Value(), NotNull: n > 2 && item[n-2].Is("not") && item[n-1].Is("null")}
		typ := item[1:]
		if f.NotNull {
			typ = typ[:len(typ)-2]
		}
		f.Type = typ.text(s.Text)
		switch {
		case !isName(item[0]) || !IsType(f.Type) || typ.find(constraintWords...) < len(typ):
			return nil, s.Errorf(item[0].Start, "%s must have the form `name TYPE [NOT NULL]`, with no other constraint", item.text(s.Text))
		case seen[sqltree.Fold(f.Name)]:
			return nil, s.Errorf(item[0].Start, "the column %s is declared twice", f.Name)
		}
		seen[sqltree.Fold(f.Name)] = true
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, s.Errorf(0, "an events model needs at least one column")
	}
	return fields, nil
}

// lines cuts at commas and line breaks outside brackets.
func (s Source) lines(ts tokens) []tokens {
	var lines []tokens
	for _, part := range ts.split(",") {
		start, depth := 0, 0
		for i, t := range part {
			if i > 0 && depth == 0 && strings.Contains(s.Text[part[i-1].End:t.Start], "\n") {
				lines, start = append(lines, part[start:i]), i
			}
			depth += nesting(t)
		}
		lines = append(lines, part[start:])
	}
	return lines
}
