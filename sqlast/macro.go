package sqlast

import (
	"context"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Macro is a named scalar expression with parameters. It has the fields:
//
//	Name    string
//	Params  []MacroParam
//	Body    string // one expression, which may hold subqueries, $params and calls of other macros
//	Returns string // if set, the type that the result is cast to
//	Offset  int    // where ParseMacros found the definition
type Macro = sqltree.Macro

// MacroParam is a parameter of a [Macro]. It has the fields:
//
//	Name    string
//	Type    string // if set, the type that the argument is cast to
//	Default string // if set, the expression used when a call leaves the argument out
type MacroParam = sqltree.MacroParam

// ParseMacros reads any number of statements of the form
//
//	CREATE [OR REPLACE] MACRO|FUNCTION name(param [type] [:= default], …) [RETURNS type] AS expression;
//
// An expression is parsed only when it is used. A fault is an [*Error].
func ParseMacros(src string) ([]Macro, error) { return sqltree.ParseMacros(src) }

// Expand returns a statement of the default dialect with the macros' bodies in the place of their
// calls, as a model's SQL is run. Of two macros with one name, the later counts. A fault is an
// [*Error] at the outermost call.
func Expand(ctx context.Context, p Parser, sql string, macros ...Macro) (string, error) {
	byName := make(map[string]Macro, len(macros))
	for _, m := range macros {
		byName[sqltree.Fold(m.Name)] = m
	}
	text, err := sqltree.Expand(ctx, p, DuckDB, sql, func(name string) (Macro, bool) {
		m, ok := byName[name]
		return m, ok
	})
	if err != nil {
		return "", err
	}
	return text.SQL, nil
}
