package interlace

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/relation"
)

// Func is a Go model. It reads its inputs as Arrow and returns a stream of
// Arrow, which the executor reads to the end and releases; the inputs live
// until then. Package relation converts both to and from Go structs.
//
// An input that fails part of the way fails the model, whatever Func returns.
type Func func(ctx context.Context, in *Inputs) (array.RecordReader, error)

// InputValues is what a Go model is given. The executor fills it in; a test can too.
type InputValues struct {
	// Relations holds a handle for each name in Model.DependsOn.
	Relations map[string]*relation.Relation
	Params    Params
	// This and Cursor are nil on a first build.
	This   *relation.Relation
	Cursor any
	// BuiltAt is zero on a first build.
	BuiltAt time.Time
	Model   string
	Env     string
	Now     time.Time
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Inputs gives a Go model its upstreams, its params and its previous build.
type Inputs struct {
	v                 InputValues
	usedThis, usedEnv atomic.Bool
}

// NewInputs returns Inputs for calling a [Func] outside a warehouse.
func NewInputs(v InputValues) *Inputs {
	if v.Log == nil {
		v.Log = slog.Default()
	}
	return &Inputs{v: v}
}

// Relation returns the single-use handle on an upstream. For a name that is
// not in Model.DependsOn, reading the handle fails.
func (in *Inputs) Relation(name string) *relation.Relation {
	if r, ok := lookupFold(in.v.Relations, name); ok {
		return r
	}
	known := strings.Join(slices.Sorted(maps.Keys(in.v.Relations)), ", ")
	return relation.Failed(fmt.Errorf("%q is not among the inputs (%s): add it to DependsOn", name, known))
}

// This returns a handle on the model's previous build, or false on a first
// build. A model that calls it is taken to keep history.
func (in *Inputs) This() (*relation.Relation, bool) {
	in.usedThis.Store(true)
	return in.v.This, in.v.This != nil
}

// BuiltAt returns the time of the run that made the model's previous build, or
// false on a first build.
func (in *Inputs) BuiltAt() (time.Time, bool) { return in.v.BuiltAt, !in.v.BuiltAt.IsZero() }

// Params returns a copy of the model's params. [Param] returns one, typed.
func (in *Inputs) Params() Params { return maps.Clone(in.v.Params) }

// Model returns the model's full name.
func (in *Inputs) Model() string { return in.v.Model }

// Env returns the environment that is being built. What a model that calls it
// builds in a sandbox is adopted by no other environment.
func (in *Inputs) Env() string {
	in.usedEnv.Store(true)
	return in.v.Env
}

// Now returns the clock, read once for the whole run.
func (in *Inputs) Now() time.Time { return in.v.Now }

// Log returns the host's logger, with the model's name attached.
func (in *Inputs) Log() *slog.Logger { return in.v.Log }

// Param returns the named param as a T.
func Param[T any](in *Inputs, name string) (T, error) {
	v, ok := lookupFold(in.v.Params, name)
	if !ok {
		var zero T
		return zero, fmt.Errorf("no param %q: set it on the model or its namespace", name)
	}
	return convert[T]("param "+name, v)
}

// Cursor returns the largest value of Model.Cursor in the previous build, as a
// T. It returns false if there is no such build, or the build has no such value.
func Cursor[T any](in *Inputs) (value T, ok bool, err error) {
	if in.v.Cursor == nil {
		return value, false, nil
	}
	value, err = convert[T]("cursor", in.v.Cursor)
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

func lookupFold[V any](m map[string]V, name string) (V, bool) {
	if v, ok := m[name]; ok {
		return v, true
	}
	for k, v := range m {
		if sqltree.Fold(k) == sqltree.Fold(name) {
			return v, true
		}
	}
	var zero V
	return zero, false
}

func (f Func) internal() model.Func {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, c *model.FuncCall) (array.RecordReader, error) {
		in := NewInputs(InputValues{
			Relations: c.Relations, Params: c.Params, This: c.This, Cursor: c.Cursor, BuiltAt: c.BuiltAt,
			Model: c.Model, Env: c.Run.Env, Now: c.Run.Now, Log: c.Log,
		})
		c.UsedThis, c.UsedEnv = in.usedThis.Load, in.usedEnv.Load
		return f(ctx, in)
	}
}
