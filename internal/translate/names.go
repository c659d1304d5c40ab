package translate

import (
	"strings"

	"github.com/interlace-go/interlace/sqlast"
)

// defaultName returns the name that DuckDB gives an expression with no alias,
// or "" if it is not known or the target could not keep it.
func (p *printer) defaultName(e sqlast.Expr) string {
	name, ok := spelling(e)
	if !ok || len(name) > maxName-3 || p.to == sqlast.BigQuery {
		return ""
	}
	return name
}

// spelling covers names, numbers, arithmetic, comparisons and plain calls.
func spelling(e sqlast.Expr) (string, bool) {
	switch e := e.(type) {
	case *sqlast.ColumnName:
		return strings.Join(e.Name, "."), plainName.MatchString(strings.Join(e.Name, "_"))
	case *sqlast.Const:
		if e.Kind == sqlast.StringConst {
			return "'" + strings.ReplaceAll(e.Value, "'", "''") + "'", true
		}
		return e.Value, e.Kind == sqlast.IntegerConst || e.Kind == sqlast.NumberConst
	case *sqlast.Operation:
		text, ok := spellings(e.Args, " "+strings.Replace(string(e.Op), "<>", "!=", 1)+" ")
		return "(" + text + ")", ok && len(e.Args) == 2 && strings.Trim(string(e.Op), "+-*/%|<=>") == ""
	case *sqlast.Call:
		args := make([]sqlast.Expr, len(e.Args))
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

func spellings(list []sqlast.Expr, separator string) (string, bool) {
	texts := make([]string, len(list))
	for i, e := range list {
		var ok bool
		if texts[i], ok = spelling(e); !ok {
			return "", false
		}
	}
	return strings.Join(texts, separator), true
}
