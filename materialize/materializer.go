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
	// Late counts the changes that a [Windowed] or [Cursor] model did not apply: rows older than its look-back or
	// for a window that its input has forgotten, and the kept rows of a window for which the input has none left.
	Late int64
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
