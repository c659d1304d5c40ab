package materialize

import "time"

// Lineage says how a model's inputs bear on one column of its output.
type Lineage struct {
	// Inputs are all the models, files and external tables that it reads.
	Inputs []Input
	// Grouped is true if an output row may sum up several input rows.
	Grouped bool
	// Volatile is true if the output may change although no input does.
	Volatile bool
}

// Input is something that a model reads.
type Input struct {
	// Name is a model's key in [Build.Inputs], or else the input as the SQL spells it.
	Name string
	Kind InputKind
	// Query is a SELECT of all its rows.
	Query string
	// Version changes with its rows, and is empty if that cannot be told.
	// Definition changes with its fingerprint.
	Version, Definition string
	// Uses names the columns that the model reads. Nil means all.
	Uses []string
	// Feeds is true if the output's column may come from this input, which is
	// otherwise a look-up. Column is where it comes from, if that is one column.
	Feeds  bool
	Column string
	// Cut is set if each of its rows is proved to bear on one value of the output's column.
	Cut *Cut
}

// InputKind says what it means that an input no longer has a row.
type InputKind int

// The kinds.
const (
	// InputExternal is a table or a URL outside the warehouse, of any size.
	InputExternal InputKind = iota
	// InputReplaced is a local file, or a model that is built anew each time. It may have forgotten the row.
	InputReplaced
	// InputKept is a model whose table is kept up. Its strategy has deleted the row.
	InputKept
)

// Cut is the proof that the output's rows with some values of a column depend
// only on the input's rows that give those values.
type Cut struct {
	// Query is [Input.Query], and Value its column for the value that each row
	// gives. That is added if need be, under a name that changes with its meaning.
	Query, Value string
	// Column, if set, is a column of the input that Value rounds or shifts: for
	// values from lo up to hi, it lies from lo-Before up to hi+After.
	Column        string
	Before, After time.Duration
	// Renders is true if [Build.Render] may restrict the input by Column. It
	// must keep the rows in which that is NULL.
	Renders bool
}
