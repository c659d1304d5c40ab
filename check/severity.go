package check

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says what happens when a check does not pass.
type Severity int

// The severities.
const (
	// Error blocks the build and leaves the live table as it was.
	Error Severity = iota
	// Warn reports the failure and lets the build go on.
	Warn
	// Info only records the failure.
	Info
)

// Scope says which rows a check tests.
type Scope int

// The scopes.
const (
	// Final tests the whole table after the write.
	Final Scope = iota
	// Delta tests the rows that are about to be written.
	Delta
	// DeltaAndFinal tests both.
	DeltaAndFinal
)

var (
	severities = enum[Severity]{"severity", []string{"error", "warn", "info"}}
	scopes     = enum[Scope]{"scope", []string{"final", "delta", "delta_and_final"}}
)

// String returns "error", "warn" or "info".
func (s Severity) String() string { return severities.name(s) }

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return severities.marshal(s) }

// UnmarshalText reads a severity's name, in any case.
func (s *Severity) UnmarshalText(text []byte) error { return severities.parse(s, string(text)) }

// String returns "final", "delta" or "delta_and_final".
func (s Scope) String() string { return scopes.name(s) }

// MarshalText returns the scope's name.
func (s Scope) MarshalText() ([]byte, error) { return scopes.marshal(s) }

// UnmarshalText reads a scope's name, in any case.
func (s *Scope) UnmarshalText(text []byte) error { return scopes.parse(s, string(text)) }

type enum[T ~int] struct {
	what  string
	names []string
}

func (e enum[T]) name(v T) string {
	if v < 0 || int(v) >= len(e.names) {
		return fmt.Sprintf("%s(%d)", e.what, int(v))
	}
	return e.names[v]
}

func (e enum[T]) marshal(v T) ([]byte, error) {
	name := e.name(v)
	return []byte(name), e.parse(&v, name)
}

func (e enum[T]) parse(into *T, text string) error {
	i := slices.Index(e.names, strings.ToLower(text))
	if i < 0 {
		return fmt.Errorf("unknown %s %q: use one of %s", e.what, text, strings.Join(e.names, ", "))
	}
	*into = T(i)
	return nil
}
