package project

import (
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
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
		return kit.Invalid(fmt.Errorf("function %s: %w", f.Name, err))
	}
	return scope.DefineMacros(statement)
}

func (f Function) statement() (string, error) {
	params := make([]string, len(f.Arguments))
	for i, a := range f.Arguments {
		if err := sqltext.CheckType(a.Type); err != nil {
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
	return fmt.Sprintf("CREATE MACRO %s(%s) AS %s", sqltext.Bare(f.Name), strings.Join(params, ", "), body), sqltext.CheckType(f.Returns)
}

// buildFunction completes a function of functions/, once all have their names.
func buildFunction(r *blockmodel.Resource) {
	r.Body = r.FillVariables(sqltext.Source{Text: r.SQL(r.Body), At: r.Body.At})
	f := Function{Name: r.Label, Returns: r.TypeName(r.Header.Get("returns")), Body: r.Body.Text}
	for _, a := range r.Fields(r.Header.Get("arguments")) {
		f.Arguments = append(f.Arguments, Argument{Name: a.Key, Type: r.TypeName(a)})
	}
	statement, err := f.statement()
	if err == nil {
		_, err = sqltree.ParseMacros(statement)
	}
	if r.OK(r.Body.At, err) {
		r.Project.Macros.AddFunction(r.Draft, statement)
	}
}
