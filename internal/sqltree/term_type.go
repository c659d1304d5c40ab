package sqltree

import (
	"regexp"
	"slices"
	"strings"
)

// valueType is as much of a type as a proof needs.
type valueType struct {
	// name is the same for the same type and collation. It is empty if that is not known. For a
	// computed value of no known family it is the formula, with types in the place of columns.
	name   string
	family family
}

type family int

const (
	otherFamily   family = iota
	nullFamily           // the literal NULL
	textFamily           // whose name has the collation, if any
	integerFamily        // from here on, equal values are identical
	localFamily          // DATE and TIMESTAMP
	instantFamily        // TIMESTAMPTZ
	clockFamily          // timestamps of another precision
	exactFamily
)

var (
	dateType      = valueType{"DATE", localFamily}
	timestampType = valueType{"TIMESTAMP", localFamily}
	instantType   = valueType{"TIMESTAMPTZ", instantFamily}
	textType      = valueType{"VARCHAR", textFamily}
	integerType   = valueType{"INTEGER", integerFamily}
	bigintType    = valueType{"BIGINT", integerFamily}
	booleanType   = valueType{"BOOLEAN", exactFamily}

	namedTypes = map[string]valueType{
		"DATE": dateType, "TIMESTAMP": timestampType, "DATETIME": timestampType, "TIMESTAMP WITHOUT TIME ZONE": timestampType,
		"TIMESTAMPTZ": instantType, "TIMESTAMP WITH TIME ZONE": instantType,
		"TIMESTAMP_S": {"TIMESTAMP_S", clockFamily}, "TIMESTAMP_MS": {"TIMESTAMP_MS", clockFamily}, "TIMESTAMP_NS": {"TIMESTAMP_NS", clockFamily},
		"VARCHAR": textType, "TEXT": textType, "STRING": textType, "CHARACTER VARYING": textType,
		"TINYINT": {"TINYINT", integerFamily}, "SMALLINT": {"SMALLINT", integerFamily}, "INT": integerType, "INT4": integerType,
		"INTEGER": integerType, "BIGINT": bigintType, "INT8": bigintType, "HUGEINT": {"HUGEINT", integerFamily},
		"UTINYINT": {"UTINYINT", integerFamily}, "USMALLINT": {"USMALLINT", integerFamily},
		"UINTEGER": {"UINTEGER", integerFamily}, "UBIGINT": {"UBIGINT", integerFamily},
		"BOOL": booleanType, "BOOLEAN": booleanType, "UUID": {"UUID", exactFamily},
	}

	// needlessSize matches the sizes that change nothing about how values compare.
	needlessSize = regexp.MustCompile(`^(VARCHAR|CHARACTER VARYING)\(\d+\)|^(TIMESTAMP|DATETIME)\(6\)`)
)

func typeNamed(name string) valueType {
	name = needlessSize.ReplaceAllString(strings.ToUpper(name), "$1$2")
	if t, ok := namedTypes[name]; ok {
		return t
	}
	return valueType{name: name}
}

// exact reports whether values that compare equal are identical. That is not so of text under a
// collation, of intervals, or of 0.0 and -0.0.
func (t valueType) exact() bool { return t.family >= integerFamily }

func (t valueType) isTime() bool { return localFamily <= t.family && t.family <= clockFamily }

// comparesLike reports whether equal values of two types compare alike with any third.
func (t valueType) comparesLike(u valueType) bool {
	return t == u && t.name != "" || t.family == u.family && (t.family == integerFamily || t.family == localFamily)
}

// commonType is the type of a column that takes values of all the types, if they compare alike.
func commonType(types []valueType) valueType {
	types = slices.DeleteFunc(types, func(t valueType) bool { return t.family == nullFamily })
	if len(types) == 0 {
		return valueType{family: nullFamily}
	}
	common := types[0]
	for _, t := range types[1:] {
		switch {
		case !t.comparesLike(common):
			return valueType{}
		case t == common:
		case t.family == localFamily:
			common = timestampType
		default:
			common.name = ""
		}
	}
	return common
}

func (m *terms) typeOf(v *value) valueType {
	if v == nil {
		return valueType{family: nullFamily}
	}
	typ, known := m.types[v]
	switch {
	case known:
	case v.ref != nil:
		typ = typeNamed(v.declared)
	case v.source != nil:
		typ = m.typeOf(v.parts[0])
		if typ.family == nullFamily { // a subquery's column has a type
			typ = valueType{}
		}
	case v.aligned:
		types := make([]valueType, len(v.parts))
		for i, part := range v.parts {
			types[i] = m.typeOf(part)
		}
		typ = commonType(types)
	case m.of(v) != nil:
		typ = m.of(v).typ
	}
	m.types[v] = typ
	return typ
}

var (
	integerParts     = wordSet(`day dayofweek hour isodow isoyear month quarter week year yearweek`)
	integerOperators = wordSet(`+ - * // %`)
)

const maxFormula = 2000

// resultType is the type of a term that is not a column.
func (t *term) resultType() valueType {
	types := make([]valueType, len(t.args))
	for i, arg := range t.args {
		types[i] = arg.typ
	}
	switch n := t.node.(type) {
	case *Const:
		return constType(n)
	case *Cast:
		// A cast to text may keep a collation.
		if typ := typeNamed(n.Type); typ.family != textFamily || types[0].exact() || types[0] == textType {
			return typ
		}
	}
	if of, _, ok := t.rounding(); ok && of.typ.isTime() {
		return t.roundedType(of.typ)
	}
	switch {
	case t.name() == "coalesce":
		if common := commonType(slices.Clone(types)); common != (valueType{}) {
			return common
		}
	case integerParts[t.name()] && len(types) == 1 && types[0].isTime():
		return bigintType
	case integerOperators[t.name()] && !slices.ContainsFunc(types, func(typ valueType) bool { return typ.family != integerFamily }):
		return valueType{family: integerFamily}
	}
	return t.formulaType()
}

func (t *term) formulaType() valueType {
	known := true
	formula := t.print(func(arg *term) string {
		if _, isConst := arg.node.(*Const); isConst { // its value may decide the type
			return arg.key
		}
		known = known && arg.typ.name != ""
		return "<" + arg.typ.name + ">"
	})
	if !known || len(formula) > maxFormula {
		return valueType{}
	}
	return valueType{name: formula}
}

func constType(c *Const) valueType {
	switch {
	case c.Kind == NullConst:
		return valueType{"NULL", nullFamily}
	case c.Kind == StringConst:
		return textType
	case c.Kind == BoolConst:
		return booleanType
	case c.Kind == IntegerConst && len(c.Value) <= 18:
		return valueType{family: integerFamily}
	}
	return valueType{}
}

func (t *term) roundedType(of valueType) valueType {
	switch {
	case of.family == clockFamily:
		return valueType{family: clockFamily}
	case t.name() == "timezone" && of == instantType:
		return timestampType
	case t.name() == "timezone":
		return instantType
	case t.name() == "time_bucket", of == instantType:
		return of
	}
	return timestampType
}
