// Package hidden lets public types carry values that the library's own
// packages can reach and a host cannot.
package hidden

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/relation"
)

// Box holds a value. A public type embeds it under an unexported alias.
type Box[T any] struct{ value T }

func (b *Box[T]) unbox() *T { return &b.value }

// Holder is a type that embeds a Box.
type Holder[T any] interface{ unbox() *T }

// In returns the value of the Box that holder embeds.
func In[T any](holder Holder[T]) *T { return holder.unbox() }

// Call is what a Go model's Inputs holds.
type Call struct {
	// Relations holds a handle for each name in Model.DependsOn.
	Relations map[string]*relation.Relation
	Params    map[string]any
	// This and Cursor are nil on a first build, and BuiltAt is zero.
	This    *relation.Relation
	Cursor  any
	BuiltAt time.Time
	// Run is the ID of the apply.
	Run   string
	Model string
	Env   string
	Now   time.Time
	// Log defaults to slog.Default.
	Log *slog.Logger

	// UsedThis and UsedEnv record that the model has asked for those.
	UsedThis, UsedEnv atomic.Bool
}

// Relation finds an input by name, ignoring ASCII case.
func (c *Call) Relation(name string) (*relation.Relation, bool) { return lookup(c.Relations, name) }

// Param finds a param by name, ignoring ASCII case.
func (c *Call) Param(name string) (any, bool) { return lookup(c.Params, name) }

func lookup[V any](m map[string]V, name string) (V, bool) {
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
