package model

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/interlace-go/interlace/def"
)

// The root package exports and documents these.
var (
	ErrInvalid    = errors.New("invalid")
	ErrDuplicate  = errors.New("duplicate name")
	ErrNotFound   = errors.New("not found")
	ErrCycle      = errors.New("dependency cycle")
	ErrNameTaken  = errors.New("name is taken")
	ErrContract   = errors.New("contract broken")
	ErrHistory    = errors.New("history would be lost")
	ErrStalePlan  = errors.New("the plan is out of date")
	ErrPanic      = errors.New("panic")
	ErrNewerState = errors.New("the warehouse was written by a newer version of Interlace")
)

// Invalid returns an error that is ErrInvalid without saying so.
func Invalid(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }

type invalid struct{ error }

func (e invalid) Is(target error) bool { return target == ErrInvalid }
func (e invalid) Unwrap() error        { return e.error }

// Fail returns err as this model's error.
func (d *Def) Fail(err error) *def.ModelError { return d.FailAt(-1, err) }

// FailAt is Fail for a fault at a byte of d.SQL, or at no known place if offset is negative.
func (d *Def) FailAt(offset int, err error) *def.ModelError {
	if e, ok := err.(*def.ModelError); ok && e.Model == d.Name { //nolint:errorlint // only a bare one is located already
		return e
	}
	line := d.Line
	if offset >= 0 {
		line = max(line, 1) + strings.Count(d.SQL[:min(offset, len(d.SQL))], "\n")
	}
	if len(d.Secrets) > 0 {
		err = redacted{d.Redact(err.Error()), err}
	}
	return &def.ModelError{Model: d.Name, File: d.File, Line: line, Err: err}
}

// Redact hides the model's secrets in text.
func (d *Def) Redact(text string) string {
	for _, s := range d.Secrets {
		if s != "" {
			text = strings.ReplaceAll(strings.ReplaceAll(text, s, "***"), strings.ReplaceAll(s, "'", "''"), "***")
		}
	}
	return text
}

type redacted struct {
	text  string
	cause error
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.cause }

// Skip is returned by a hook or function that wants its model left alone.
type Skip struct {
	Reason string
	Hard   bool
}

func (s *Skip) Error() string { return "skipped: " + s.Reason }

// Safely calls the host's code, turning a panic into an error.
func Safely(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, r, debug.Stack())
		}
	}()
	return f()
}
