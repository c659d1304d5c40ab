// Package fault makes errors that match a sentinel without repeating its text.
package fault

import "fmt"

// New formats an error for which errors.Is finds kind.
func New(kind error, format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), kind}
}

type marked struct {
	error
	kind error
}

func (m marked) Unwrap() []error { return []error{m.error, m.kind} }
