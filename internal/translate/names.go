package translate

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// defaultName returns the name that DuckDB gives an expression with no alias,
// or "" if it is not known or the target could not keep it.
func (p *printer) defaultName(e sqltree.Expr) string {
	name, ok := spelling(e)
	if !ok || len(name) > maxName-3 || p.PlainColumnNames {
		return ""
	}
	return name
}

// spelling covers names, numbers, arithmetic, comparisons and plain calls.
func spelling(e sqltree.Expr) (string, bool) {
	switch e := e.(type) {
	case *sqltree.ColumnName:
		return strings.Join(e.Name, "."), plainName.MatchString(strings.Join(e.Name, "_"))
	case *sqltree.Const:
		if e.Kind == sqltree.StringConst {
			return "'" + strings.ReplaceAll(e.Value, "'", "''") + "'", true
		}
		return e.Value, e.Kind == sqltree.IntegerConst || e.Kind == sqltree.NumberConst
	case *sqltree.Operation:
		text, ok := spellings(e.Args, " "+strings.Replace(string(e.Op), "<>", "!=", 1)+" ")
		return "(" + text + ")", ok && len(e.Args) == 2 && strings.Trim(string(e.Op), "+-*/%|<=>") == ""
	case *sqltree.Call:
		args := make([]sqltree.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = arg.Expr
		}
		text, ok := spellings(args, ", ")
		if e.Distinct {
			text = "DISTINCT " + text
		}
		name := e.Name
		if name == "coalesce" {
			name = "COALESCE"
		}
		return name + "(" + text + ")", ok && e.Over == nil && e.Filter == nil && e.OrderBy == nil
	}
	return "", false
}

func spellings(list []sqltree.Expr, separator string) (string, bool) {
	texts := make([]string, len(list))
	for i, e := range list {
		var ok bool
		if texts[i], ok = spelling(e); !ok {
			return "", false
		}
	}
	return strings.Join(texts, separator), true
}
