package interlace

import (
	"database/sql"
	"fmt"

	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
)

// Param returns the named param as a T.
func Param[T any](in *Inputs, name string) (T, error) {
	v, ok := (*hidden.In(in)).Param(name)
	if !ok {
		var zero T
		return zero, fmt.Errorf("no param %q: set it on the model or its namespace", name)
	}
	return convert[T]("param "+name, v)
}

// Cursor returns the largest value of Model.Cursor in the previous build, as a
// T. It returns false if there is no such build, or the build has no such value.
func Cursor[T any](in *Inputs) (value T, ok bool, err error) {
	cursor := (*hidden.In(in)).Cursor
	if cursor == nil {
		return value, false, nil
	}
	value, err = convert[T]("cursor", cursor)
	return value, err == nil, err
}

func convert[T any](what string, v any) (T, error) {
	if t, ok := v.(T); ok {
		return t, nil
	}
	var n sql.Null[T]
	if err := n.Scan(v); err != nil {
		return n.V, fmt.Errorf("%s is a %T, not a %T: %w", what, v, n.V, err)
	}
	return n.V, nil
}

// Skip, returned by a BeforeWrite hook or a Go model, leaves the model's table
// as it is. The models below it go on, reading that table if there is one.
func Skip(reason string) error { return &model.Skip{Reason: reason} }

// SkipHard is like [Skip], but blocks the models below as well.
func SkipHard(reason string) error { return &model.Skip{Reason: reason, Hard: true} }
