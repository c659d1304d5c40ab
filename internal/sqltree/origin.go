package sqltree

import (
	"slices"
	"strings"
)

// origin says how a value comes about, where that is plain enough to be followed back to an input.
type origin struct {
	// node and args are set for an expression and its operands.
	node Expr
	args []*value
	// format prints it in DuckDB's dialect, with a %s for each of args. It is empty unless
	// the result depends on args alone.
	format string

	source   *step  // for a column of that source; parts[0] is the column as the source sees it
	outer    bool   // for a value of an outer SELECT, which is parts[0]
	aligned  bool   // for a column of a set operation
	declared string // the type of an input's column
	member   *membership
}

func computed(format string, node Expr, args ...*value) origin {
	if n := len(args); n > 0 && args[n-1] == nil { // a CASE with no ELSE
		args = args[:n-1]
	}
	return origin{node: node, args: args, format: format}
}

func escapeFormat(text string) string { return strings.ReplaceAll(text, "%", "%%") }

func slots(n int, separator string) string {
	return strings.Join(slices.Repeat([]string{"%s"}, n), separator)
}

var infixOperators = wordSet(`+ - * / // % || -> ->> = <> < <= > >= AND OR LIKE ILIKE`)

// format returns origin.format for anything but a call.
func (b *binder) format(e Expr) string {
	if !b.stmt.Dialect.isDuckDB() {
		return ""
	}
	switch e := e.(type) {
	case *Const:
		return constFormat(e)
	case *Param:
		if literal, ok := b.params[Fold(e.Name)]; ok {
			return "(" + escapeFormat(literal) + ")"
		}
	case *Cast:
		if e.Try {
			return "TRY_CAST(%s AS " + escapeFormat(e.Type) + ")"
		}
		return "CAST(%s AS " + escapeFormat(e.Type) + ")"
	case *Interval:
		return "INTERVAL (%s) " + e.Unit
	case *Case:
		whens := strings.Repeat(" WHEN %s THEN %s", len(e.Whens))
		if e.Else != nil {
			whens += " ELSE %s"
		}
		return "CASE" + whens + " END"
	case *Operation:
		return operationFormat(e)
	}
	return ""
}

func constFormat(c *Const) string {
	switch c.Kind {
	case NullConst:
		return "NULL"
	case StringConst:
		return escapeFormat(quoteString(c.Value))
	case BoolConst, IntegerConst, NumberConst:
		if strings.HasPrefix(c.Value, "-") {
			return "(" + c.Value + ")"
		}
		return c.Value
	}
	return ""
}

func operationFormat(e *Operation) string {
	op, n := string(e.Op), len(e.Args)
	switch {
	case n == 1 && (e.Op == OpNot || op == "-"):
		return "(" + op + " %s)"
	case e.Op == OpIsNull, e.Op == OpIsNotNull:
		return "(%s " + op + ")"
	case e.Op == OpBetween:
		return "(%s BETWEEN %s AND %s)"
	case e.Op == OpIn:
		return "(%s IN (" + slots(n-1, ", ") + "))"
	case e.Op == OpIndex && n == 2:
		return "(%s)[%s]"
	case infixOperators[op] && (n == 2 || e.Op == OpAnd || e.Op == OpOr):
		return "(" + slots(n, " "+escapeFormat(op)+" ") + ")"
	}
	return ""
}

// unmovable scalars look at more than the values of their arguments, or exist to fail.
var unmovable = wordSet(`alias assert_true error`)

// called returns the origin of a call of a built-in function.
func (b *binder) called(c *Call, receiver *value, args []*value) origin {
	plain := c.Over == nil && !slices.ContainsFunc(c.Args, func(arg Item) bool { return arg.Name != "" })
	if !b.stmt.Dialect.isDuckDB() || !plain || !scalars[c.Name] || c.volatile() || unmovable[c.Name] || nameTakers[c.Name] {
		return origin{}
	}
	if receiver != nil {
		args = append([]*value{receiver}, args...)
	}
	name := c.Name
	if reserved[name] || name == "position" || name == "overlay" || name == "trim" { // these have a syntax of their own
		name = DuckDB.Quote(name)
	}
	return computed(name+"("+slots(len(args), ", ")+")", c, args...)
}
