package materialize

import (
	"fmt"
	"strings"
)

// DuplicateKeyError means that a keyed write was given two rows for one key.
type DuplicateKeyError struct {
	Key []string
	// Values are one repeated key's, as text, and Count is how many rows have it.
	Values []string
	Count  int64
}

func (e *DuplicateKeyError) Error() string {
	return fmt.Sprintf("duplicate key: %d rows have (%s) = (%s); keep one row for each key, or add a column to the key",
		e.Count, strings.Join(e.Key, ", "), strings.Join(e.Values, ", "))
}

// NullKeyError means that a row has NULL in a column that must identify it or
// place it in time.
type NullKeyError struct {
	Column string
}

func (e *NullKeyError) Error() string {
	return fmt.Sprintf("column %q is NULL in some rows, and the strategy needs it as a key or a time: filter them out or give them a value", e.Column)
}

// SchemaError means that a column of the source cannot be written to the table.
type SchemaError struct {
	Column string
	// From is the column's type in the table, and To in the source. Either is
	// empty if the column is not there.
	From, To string
	// Reason says why the change is refused, and what to do.
	Reason string
}

func (e *SchemaError) Error() string {
	change := "changed from " + e.From + " to " + e.To
	switch {
	case e.From == "":
		change = "was added"
	case e.To == "":
		change = "was removed"
	}
	return fmt.Sprintf("schema change: column %q %s, but %s", e.Column, change, e.Reason)
}
