package interlace

import (
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
)

// The conditions that errors of this package wrap. Test for them with errors.Is.
var (
	// ErrInvalid means that a definition, name or option is wrong.
	ErrInvalid = model.ErrInvalid
	// ErrDuplicate means that a model or macro of that name is registered already.
	ErrDuplicate = model.ErrDuplicate
	// ErrNotFound means that there is no such model, column, environment or generation.
	ErrNotFound = model.ErrNotFound
	// ErrCycle means that models depend on each other.
	ErrCycle = model.ErrCycle
	// ErrNameTaken means that a view's name belongs to a table that this project did not make.
	ErrNameTaken = model.ErrNameTaken
	// ErrContract means that a model's output is not what its Columns declare.
	ErrContract = model.ErrContract
	// ErrHistory means that going on would lose rows that the inputs may not give again.
	ErrHistory = model.ErrHistory
	// ErrStalePlan means that another apply has changed what the plan was made for. Plan again.
	ErrStalePlan = model.ErrStalePlan
	// ErrSuperseded means that another process has newer definitions. See [SupersededError].
	ErrSuperseded = def.ErrSuperseded
	// ErrPanic means that a model, hook, check or materializer panicked.
	ErrPanic = model.ErrPanic
	// ErrNewerState means that the warehouse was written by a later version of Interlace.
	ErrNewerState = model.ErrNewerState
)

// ModelError is one model's failure. When several models fail, their errors
// are joined; [ModelErrors] lists them.
type ModelError = def.ModelError

// SupersededError names a scope that was left alone, because another process has
// replaced its definitions. PlanOptions.TakeOver overrides it.
type SupersededError = def.SupersededError

// ModelErrors returns every ModelError that err holds.
func ModelErrors(err error) []*ModelError {
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case *ModelError:
		return []*ModelError{e}
	case interface{ Unwrap() []error }:
		var all []*ModelError
		for _, inner := range e.Unwrap() {
			all = append(all, ModelErrors(inner)...)
		}
		return all
	case interface{ Unwrap() error }:
		return ModelErrors(e.Unwrap())
	}
	return nil
}
