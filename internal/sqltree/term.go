package sqltree

import (
	"fmt"
	"slices"
	"strconv"
)

// term is an expression of one row's columns that gives the same result wherever it is computed.
// A nil term stands for any other expression.
type term struct {
	// key is the same for the same expression.
	key  string
	size int
	typ  valueType
	// column is set for a column of a source, a set operation or an input. Otherwise the rest is.
	column *value
	node   Expr
	format string
	args   []*term
}

// maxTermSize keeps a chain of CTEs that each use a column twice from growing without end.
const maxTermSize = 200

// terms makes terms of the values of one statement.
type terms struct {
	made  map[*value]*term
	types map[*value]valueType
}

func (m *terms) of(v *value) *term {
	if v == nil {
		return nil
	}
	t, ok := m.made[v]
	if !ok {
		t = m.make(v)
		m.made[v] = t
	}
	return t
}

func (m *terms) make(v *value) *term {
	switch {
	case v.outer:
		return m.of(v.parts[0])
	case v.source != nil, v.aligned, v.ref != nil:
		key := fmt.Sprintf("%x", v.sig)
		if v.source != nil {
			key += "@" + strconv.Itoa(v.source.id)
		}
		return &term{key: key, size: 1, typ: m.typeOf(v), column: v}
	case v.format != "":
		args := make([]*term, len(v.args))
		for i, arg := range v.args {
			args[i] = m.of(arg)
		}
		return newTerm(v.format, v.node, args)
	}
	return nil
}

func newTerm(format string, node Expr, args []*term) *term {
	if slices.Contains(args, nil) {
		return nil
	}
	t := &term{size: 1, node: node, format: format, args: args}
	for _, arg := range args {
		t.size += arg.size
	}
	if t.size > maxTermSize {
		return nil
	}
	t.key = t.print(func(arg *term) string { return arg.key })
	t.typ = t.resultType()
	return t
}

func (t *term) print(arg func(*term) string) string {
	texts := make([]any, len(t.args))
	for i, a := range t.args {
		texts[i] = arg(a)
	}
	return fmt.Sprintf(t.format, texts...)
}

// sql prints a term whose columns are those of an input.
func (t *term) sql() string {
	if t.column != nil {
		return DuckDB.Quote(t.column.ref.Column)
	}
	return t.print((*term).sql)
}

// name returns the function or operator at the top of a term, if there is one.
func (t *term) name() string {
	switch n := t.node.(type) {
	case *Call:
		return n.Name
	case *Operation:
		return string(n.Op)
	}
	return ""
}

// contains reports whether the test holds for the term or a part of it.
func (t *term) contains(test func(*term) bool) bool {
	return test(t) || slices.ContainsFunc(t.args, func(arg *term) bool { return arg.contains(test) })
}

// only reports whether the term has a column, and the test holds for each.
func (t *term) only(test func(column *value) bool) bool {
	return t.contains(func(part *term) bool { return part.column != nil }) &&
		!t.contains(func(part *term) bool { return part.column != nil && !test(part.column) })
}

// over reports whether the term is computed from the sources of a FROM clause.
func (t *term) over(from *step) bool {
	return t.only(func(column *value) bool { return from.has(column.source) })
}

// replaced returns the term with the outermost parts that match replaced. If with gives nil, so does it.
func (t *term) replaced(matches func(*term) bool, with func(*term) *term) *term {
	switch {
	case matches(t):
		return with(t)
	case !t.contains(matches):
		return t
	}
	args := make([]*term, len(t.args))
	for i, arg := range t.args {
		args[i] = arg.replaced(matches, with)
	}
	return newTerm(t.format, t.node, args)
}

// swapped returns the term with a part replaced by another that compares equal to it. It is nil if
// the term has no such part, or might tell the two apart.
func (t *term) swapped(part, equal *term) *term {
	if part == nil || equal == nil {
		return nil
	}
	matches := func(p *term) bool { return p.key == part.key }
	switch {
	case !t.contains(matches) || !part.typ.comparesLike(equal.typ):
		return nil
	case matches(t):
		return equal
	}
	return t.replaced(matches, func(*term) *term { return equal.identicalAs(part.typ) })
}

// identicalAs returns the very value of a type that the term compares equal to, or nil if there may be several.
func (t *term) identicalAs(typ valueType) *term {
	switch {
	case t == nil || !typ.exact() || typ.name == "":
		return nil
	case t.typ == typ:
		return t
	}
	return newTerm("CAST(%s AS "+typ.name+")", &Cast{Type: typ.name}, []*term{t})
}

// follows reports whether rows with equal keys have an equal value of the term.
func (t *term) follows(keys []*term) bool {
	isKey := func(t *term) bool {
		return slices.ContainsFunc(keys, func(key *term) bool { return key != nil && key.key == t.key })
	}
	// Below a function, keys must be identical: 'A' may equal 'a', but their lengths in bytes need not.
	var identical func(*term) bool
	identical = func(t *term) bool {
		if isKey(t) && t.typ.exact() {
			return true
		}
		return t.column == nil && !slices.ContainsFunc(t.args, func(arg *term) bool { return !identical(arg) })
	}
	return isKey(t) || identical(t)
}

// strictNames give NULL if any argument is NULL.
var strictNames = wordSet(`+ - * / // % date_part date_trunc datetrunc day lower month quarter time_bucket timezone upper year`)

// nullWith reports whether the term is NULL in a row that an outer join has padded for a side.
func (t *term) nullWith(side *step) bool {
	null := func(arg *term) bool { return arg.nullWith(side) }
	_, isCast := t.node.(*Cast)
	switch {
	case t.column != nil:
		return side.has(t.column.source)
	case t.name() == "coalesce":
		return !slices.ContainsFunc(t.args, func(arg *term) bool { return !null(arg) })
	}
	return (isCast || strictNames[t.name()]) && slices.ContainsFunc(t.args, null)
}
