package engine

import "github.com/interlace-go/interlace/sqlast"

// Interpreter is an engine whose models are written in a language that is not
// SQL. Its [Dialect] is then that of checks, probes and Interlace's own statements.
type Interpreter interface {
	// Language is the Dialect that its models must have.
	Language() sqlast.Dialect
	// Uses reads a model's text, and fails if that would do anything but read.
	Uses(text string) (Uses, error)
	// Select returns a query that stands for a model. [Session.Describe] checks
	// it, but may give no columns if only running it would tell them.
	Select(p Program) (string, error)
}

// Uses is what a model's text depends on.
type Uses struct {
	// Tables are dotted names, as written.
	Tables []string
	// Params are names in lower case.
	Params []string
	// Volatile names a construct whose result can change while the tables do not, if there is one.
	Volatile string
}

// Program is a model for an [Interpreter], with what its names stand for.
type Program struct {
	Text string
	// Tables has a quoted name for each of [Uses.Tables] that is a model. A plan gives [Dialect.NoRows] instead.
	Tables map[string]string
	Params map[string]any
	// Columns are those that the model declares. A type is DuckDB's, or empty.
	Columns []Column
}
