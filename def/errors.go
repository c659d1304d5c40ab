package def

import (
	"errors"
	"fmt"
	"strconv"
)

// ModelError is one model's failure. When several models fail, their errors
// are joined; interlace.ModelErrors lists them.
type ModelError struct {
	Model string
	// File is empty for a model from code, whose Line counts within its SQL.
	// Line is zero if it is not known.
	File string
	Line int
	Err  error
}

func (e *ModelError) Error() string {
	switch {
	case e.File != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: model %s: %v", e.File, e.Line, e.Model, e.Err)
	case e.File != "":
		return fmt.Sprintf("%s: model %s: %v", e.File, e.Model, e.Err)
	case e.Line > 0:
		return "model " + e.Model + ", line " + strconv.Itoa(e.Line) + ": " + e.Err.Error()
	}
	return "model " + e.Model + ": " + e.Err.Error()
}

func (e *ModelError) Unwrap() error { return e.Err }

// ErrSuperseded is what a [SupersededError] is, for errors.Is.
var ErrSuperseded = errors.New("another process has replaced these definitions")

// SupersededError means that a scope was left alone, because its definitions in
// the warehouse, or those of the root models that it reads, are newer than the registry's.
type SupersededError struct {
	Env string
	// Namespace is empty for the root.
	Namespace string
}

func (e *SupersededError) Error() string {
	scope := "the root models"
	if e.Namespace != "" {
		scope = "the namespace " + e.Namespace
	}
	return fmt.Sprintf("left %s alone in %s: %v; run the newer code, or take over to undo that", scope, e.Env, ErrSuperseded)
}

func (e *SupersededError) Unwrap() error { return ErrSuperseded }
