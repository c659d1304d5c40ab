// Package libcall is what a project's files ask of the connector that runs
// their libs: the specifications of @fetch, @push and events models.
package libcall

import "github.com/interlace-go/interlace"

// Connector completes the models that exchange data with the outside. Each
// method gets a model whose header is valid and applied; its error becomes
// that file's.
type Connector interface {
	// Fetch sets m.Func and m.Version. m.SQL is empty.
	Fetch(m *interlace.Model, f Fetch) error
	// Push arranges for the changes of m, a SQL model, to be sent.
	Push(m *interlace.Model, p Push) error
	// Events sets whatever m needs to take in collected events. m.SQL is empty.
	Events(m *interlace.Model, e Events) error
}

// LibCall is a lib's name and its arguments, as in shop('items').
type LibCall struct {
	Lib  string
	Args []string
}

// Field is a typed column of a fetch, push or events model.
type Field struct {
	// Source is the field of a fetched row that fills the column.
	Source string
	Name   string
	// Type is a DuckDB type name, as the file writes it.
	Type string
	// NotNull marks a field that every event must have.
	NotNull bool
}

// Fetch describes a @fetch model.
type Fetch struct {
	LibCall
	// Kind is table, append, merge, scd2 or tracked.
	Kind   string
	Fields []Field
	// Cursor is the column of @incremental, and Initial its value before any
	// row has come. Both are empty without that directive.
	Cursor, Initial string
}

// Push describes a @push model.
type Push struct {
	LibCall
	// Kind is table, append, merge or tracked.
	Kind string
	// Keys is the unique key of a merge, or the group key of a tracked model.
	Keys   []string
	Fields []Field
}

// Events describes a model of kind events.
type Events struct {
	Fields []Field
}
