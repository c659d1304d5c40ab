// Package translate prints SQL in other dialects. For now it refuses to.
package translate

import (
	"context"
	"errors"

	"github.com/interlace-go/interlace/sqlast"
)

// ErrNeedsColumns means that a construct can be printed only if a table's columns are known.
var ErrNeedsColumns = errors.New("the table's columns are not known")

// Table is what a reference is printed as.
type Table struct {
	SQL     string
	Columns []sqlast.Column
}

// Options configure Print.
type Options struct {
	From, To sqlast.Dialect
	Table    func(name []string) Table
}

// Print prints a statement.
func Print(*sqlast.Statement, Options) (string, error) { return "", errors.ErrUnsupported }

// Macro translates a macro.
func Macro(_ context.Context, _ sqlast.Parser, m sqlast.Macro, _ sqlast.Dialect) (sqlast.Macro, error) {
	return m, errors.ErrUnsupported
}

// Type translates a type's name.
func Type(string, sqlast.Dialect) (string, error) { return "", errors.ErrUnsupported }
