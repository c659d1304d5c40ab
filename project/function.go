package project

import (
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Function is a scalar function written in SQL, as in functions/sql/. It is
// expanded like a macro, so an edit rebuilds its callers. For one written in
// Go, see [interlace.Function].
type Function struct {
	Name      string
	Arguments []Argument
	// Returns is the type to which the result is cast. Empty means no cast.
	Returns string
	// Body is one expression.
	Body string
}

// Argument is one argument of a [Function].
type Argument struct {
	Name string
	// Type is the type to which the value is cast. Empty means no cast.
	Type string
}

// Define makes the function callable from the scope's models.
func (f Function) Define(scope *interlace.Scope) error {
	statement, err := f.statement()
	if err != nil {
		return invalid{fmt.Errorf("function %s: %w", f.Name, err)}
	}
	return scope.DefineMacros(statement)
}

func (f Function) statement() (string, error) {
	params := make([]string, len(f.Arguments))
	for i, a := range f.Arguments {
		if err := checkType(a.Type); err != nil {
			return "", err
		}
		params[i] = strings.TrimSpace(sqltree.DuckDB.Quote(a.Name) + " " + a.Type)
	}
	if len(sqltext.Split(f.Body, ";")) != 1 {
		return "", errors.New("the body must be one expression")
	}
	body := "(" + sqltext.Trim(f.Body) + ")"
	if f.Returns != "" {
		body = "CAST(" + body + " AS " + f.Returns + ")"
	}
	return fmt.Sprintf("CREATE MACRO %s(%s) AS %s", sqltext.Bare(f.Name), strings.Join(params, ", "), body), checkType(f.Returns)
}

// checkType allows no type, and refuses text that is more than a type's name.
func checkType(typ string) error {
	if typ != "" && !sqltext.IsType(typ) {
		return fmt.Errorf("%q is not the name of a type", typ)
	}
	return nil
}

// readFunctions names them all first, since one may call another.
func (l *loader) readFunctions() {
	var scalar []*unit
	for _, file := range l.find("functions", ".sql") {
		u := l.readBlockFile(file, "FUNCTION")
		u.Only(u.own, "arguments", "returns", "description", "tags", "schema", "database")
		if returns := u.own.Get("returns"); returns.Is(node.Call) && returns.Text == "table" {
			l.macros.tableFunctions[sqltree.Fold(u.label)] = true
			u.Warn(returns.Pos, "table functions are not created in the warehouse: write it as a model")
		} else if len(u.Errors) == 0 {
			l.claim(u.label, u.pos())
			scalar = append(scalar, u)
			continue
		}
		l.absorb(u)
	}
	for _, u := range scalar {
		u.buildFunction()
		l.absorb(u)
	}
}

func (u *unit) buildFunction() {
	body := u.fillVariables(sqltext.Source{Text: u.sql(u.body), At: u.body.At})
	u.macros.keepBody(u.label, body)
	f := Function{Name: u.label, Returns: u.typeName(u.own.Get("returns")), Body: body.Text}
	for _, a := range u.Fields(u.own.Get("arguments")) {
		f.Arguments = append(f.Arguments, Argument{Name: a.Key, Type: u.typeName(a)})
	}
	statement, err := f.statement()
	if err == nil {
		_, err = sqltree.ParseMacros(statement)
	}
	if u.OK(u.body.At, err) {
		u.macros.statements = append(u.macros.statements, statement)
		u.macros.secrets = append(u.macros.secrets, u.secrets...)
	}
}

// readBlockFile reads a FUNCTION or AUDIT file.
func (l *loader) readBlockFile(file, keyword string) *unit {
	u := l.newUnit(file)
	text, err := l.readText(file)
	if !u.OK(u.pos(), err) {
		return u
	}
	if f, err := header.SplitBlock(text, file, keyword); u.OK(u.pos(), err) {
		u.own, u.body, u.model.Line = u.expandTyped(f.Options), sqltext.Source{Text: f.Body, At: f.At}, f.At.Line
	}
	return u
}

func (u *unit) typeName(n *node.Node) string {
	if n.Is(node.Call) {
		u.Fail(n.Pos, `quote a type that has brackets, as in "DECIMAL(9,2)"`)
		return ""
	}
	typ := u.Text(n)
	if n != nil && !u.OK(n.Pos, checkType(typ)) {
		return ""
	}
	return typ
}
