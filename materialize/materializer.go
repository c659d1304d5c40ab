// Package materialize holds the ways to keep a table up, and the interface for
// writing another. The built-in strategies use nothing that yours cannot.
package materialize

import (
	"context"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// Materializer writes a model's rows into its table. One value may serve many
// models at once, so it keeps what it must remember in [Build.State].
//
// The interface never grows. Further abilities are the optional interfaces
// [Describer], [Shaper] and [Scheduler].
type Materializer interface {
	// Settings returns everything that can change what Write does. It enters
	// the model's fingerprint. An error refuses the model.
	Settings() (Settings, error)
	// Write brings b.Target up to date from b.Source, creating it if need be.
	Write(ctx context.Context, b *Build) (Outcome, error)
}

// Settings identifies a strategy and its options.
type Settings struct {
	// Kind names the strategy, such as "merge". It is required.
	Kind string `json:"kind"`
	// Values holds the options. Leave out those at their default, so that a
	// new option changes no fingerprint.
	Values map[string]string `json:"values,omitempty"`
}

// Outcome reports what a write did.
type Outcome struct {
	Inserted, Updated, Deleted int64
	// Unchanged promises that the table holds what it held before, so that a
	// refresh can skip its readers. Counts of zero promise nothing.
	Unchanged bool
	// Windows are the spans of time that were written. Windowed models
	// downstream find them in [Build.Stale]. A zero Start or End is no bound.
	Windows []Window
	// Ranges are the same for integer columns. See [Build.StaleRanges].
	Ranges []Range
}

// Range is the values of an integer column from Start up to, but not including, End.
type Range struct {
	Column string `json:"column"`
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
}

// Window is the span of time from Start up to, but not including, End.
type Window struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

// Describer is a Materializer that tells the planner about itself. One that
// does not is taken to keep history in a table, and to report no changes.
type Describer interface {
	Traits() Traits
}

// TraitsOf returns m's traits, which are the zero value if it is no
// [Describer]. A nil m stands for [Replace].
func TraitsOf(m Materializer) Traits {
	if d, ok := orReplace(m).(Describer); ok {
		return d.Traits()
	}
	return Traits{}
}

func orReplace(m Materializer) Materializer {
	if m == nil {
		return Replace{}
	}
	return m
}

// Output is what a strategy produces.
type Output int

// The outputs. The last three are deliveries: they write outside the
// warehouse's own tables, only in some environments, and publish no view.
const (
	// OutputTable is a table that Interlace owns, behind a published view.
	OutputTable Output = iota
	// OutputView is a view behind a published view.
	OutputView
	// OutputNone stores nothing: the query is inlined into its readers.
	OutputNone
	// OutputExternal is someone else's table, named by [Traits.Destination].
	OutputExternal
	// OutputFile is a file, named by [Traits.Path].
	OutputFile
	// OutputStatement is whatever the model's own statement writes to.
	OutputStatement
)

// Traits describes a strategy. The zero value is the cautious one.
type Traits struct {
	Output Output
	// Destination is the table of an OutputExternal, and Path the file of an OutputFile.
	Destination engine.Name
	Path        string
	// Overwrites is true if Write has no use for the rows already there, so
	// that a fork need not copy them.
	Overwrites bool
	// History says what the table holds that its inputs may not give again.
	History History
	// Columns must be among the source's; the planner checks.
	Columns []string
	// Inputs names the upstreams that Write restricts through [Build.Render],
	// with the column that it needs in each; the planner checks.
	Inputs map[string]string
	// Placeholders are the @@@name tokens that the model's SQL may use, with
	// the SQL that each stands for until [Build.Render] is given another.
	Placeholders map[string]string
	// SQLOnly, if set, refuses Go models. It says what to do instead.
	SQLOnly string
	// Captures is true if Write changes rows only through the methods of
	// Build, so that [Build.ChangeLog] is complete.
	Captures bool
	// AcceptsDelta is true if rows that the source gave before may be left out
	// of it: Write removes nothing because it is absent.
	AcceptsDelta bool
}

// History describes the rows that a rebuild from the inputs might lose.
type History struct {
	// None is true if the table can always be built again from its inputs.
	None bool `json:"none,omitempty"`
	// Key, if set, lets the data answer: a rebuilt table that has every key of
	// the old one has lost nothing.
	Key []string `json:"key,omitempty"`
	// Time does the same for a rebuilt table that reaches as far back in this column.
	Time string `json:"time,omitempty"`
	// Forward carries the table across a change of definition unless the model
	// or the plan says otherwise.
	Forward bool `json:"forward,omitempty"`
	// Guard limits discarding the history.
	Guard Guard `json:"guard,omitempty"`
}

// Guard says what it takes to discard a table's history.
type Guard int

// The guards.
const (
	// GuardConsent needs consent, given for the plan or on the model.
	GuardConsent Guard = iota
	// GuardAllow lets a full refresh discard it with no further consent.
	GuardAllow
	// GuardDeny refuses, whatever consent is given.
	GuardDeny
)

// Shaper is a Materializer that knows its table's columns in advance. Without
// it, the models downstream are neither bound at plan time nor proved clean.
type Shaper interface {
	// Shape returns the columns after a write of source into a table with the
	// existing columns, which are nil on a first build. It returns nil if it
	// cannot tell. An error refuses the plan.
	Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error)
}

// Scheduler is a Materializer that can have work to do although its inputs
// have not changed, such as a window that has ended since the last build.
type Scheduler interface {
	// Due reports whether a refresh must call Write regardless.
	Due(run Run, state State) (bool, error)
}
