package def

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/relation"
)

// Func is a Go model. It reads its inputs as Arrow and returns a stream of
// Arrow, which the executor reads to the end and releases; the inputs live
// until then. Package relation converts both to and from Go structs.
//
// An input that fails part of the way fails the model, whatever Func returns.
type Func func(ctx context.Context, in *Inputs) (array.RecordReader, error)

// Inputs gives a Go model its upstreams, its params and its previous build.
// The executor makes it; in a test, package interlacetest does.
type Inputs struct{ call }

type call = hidden.Box[*hidden.Call]

func (in *Inputs) values() *hidden.Call { return *hidden.In(in) }

// Relation returns the single-use handle on an upstream. For a name that is
// not in Model.DependsOn, reading the handle fails.
func (in *Inputs) Relation(name string) *relation.Relation {
	if r, ok := in.values().Relation(name); ok {
		return r
	}
	known := strings.Join(slices.Sorted(maps.Keys(in.values().Relations)), ", ")
	return relation.Failed(fmt.Errorf("%q is not among the inputs (%s): add it to DependsOn", name, known))
}

// This returns a handle on the model's previous build, or false on a first
// build. A model that calls it is taken to keep history.
func (in *Inputs) This() (*relation.Relation, bool) {
	in.values().UsedThis.Store(true)
	return in.values().This, in.values().This != nil
}

// BuiltAt returns the time of the run that made the model's previous build, or
// false on a first build.
func (in *Inputs) BuiltAt() (time.Time, bool) {
	return in.values().BuiltAt, !in.values().BuiltAt.IsZero()
}

// Params returns a copy of the model's params. interlace.Param returns one, typed.
func (in *Inputs) Params() Params { return maps.Clone(in.values().Params) }

// Model returns the model's full name.
func (in *Inputs) Model() string { return in.values().Model }

// Env returns the environment that is being built. What a model that calls it
// builds in a sandbox is adopted by no other environment.
func (in *Inputs) Env() string {
	in.values().UsedEnv.Store(true)
	return in.values().Env
}

// Now returns the clock, read once for the whole run.
func (in *Inputs) Now() time.Time { return in.values().Now }

// Log returns the host's logger, with the model's name attached.
func (in *Inputs) Log() *slog.Logger { return cmp.Or(in.values().Log, slog.Default()) }
