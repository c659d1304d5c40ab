// Package events collects events, over HTTP or from Go, for models that take
// them in on their next refresh. An event that is accepted is on disk, and lands
// in its table exactly once.
//
// Declare a model with [Model], or in a file with "-- @kind: events", and serve
// a [Collector].
package events

import (
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/eventlog"
)

// Field is a column of an events model.
type Field struct {
	Name string
	// Type is a DuckDB type name.
	Type string
	// NotNull refuses events in which the field is absent or null.
	NotNull bool
}

// Model returns a model whose rows are the events collected for it. A field
// named received_at gets the time of collection, unless the event has one.
//
// The caller may add tags, checks, a schedule and so on, but must leave SQL,
// Materialize and Engine alone. Faults in the fields are in the model's Err.
func Model(name string, fields ...Field) interlace.Model {
	declared := make([]eventlog.Declared, len(fields))
	for i, f := range fields {
		declared[i] = eventlog.Declared(f)
	}
	strategy, err := eventlog.NewStrategy(declared)
	if err != nil {
		return interlace.Model{Name: name, Err: fmt.Errorf("%w: %w", interlace.ErrInvalid, err)}
	}
	return interlace.Model{Name: name, SQL: strategy.Query(), Materialize: strategy}
}
