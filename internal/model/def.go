// Package model prepares registered models for compiling, and holds the rules
// for their names and errors.
package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// Always, as Model.RebuildEvery, builds the model on every refresh.
const Always = time.Nanosecond

// Def is a registered model. It never changes.
type Def struct {
	// Model has its defaults filled in, and its full name.
	def.Model
	// Registered is the model as the host gave it.
	Registered def.Model
	Namespace  string
	// Key is the full name's form for look-up.
	Key string
	// View is the published view in prod.
	View     engine.Name
	Settings materialize.Settings
	Traits   materialize.Traits
	// Gathers is the name of the namespaces' model whose rows it holds, if it is a gatherer.
	Gathers string
}

// NewInputs returns the Inputs through which a Go model sees a call.
func NewInputs(call *hidden.Call) *def.Inputs {
	in := new(def.Inputs)
	*hidden.In(in) = call
	return in
}

// Discards reports whether the model consents to losing its history.
func (d *Def) Discards() bool { return d.History == def.HistoryDiscard }

// DeclaredColumns returns the names and types of Columns.
func (d *Def) DeclaredColumns() []engine.Column {
	var columns []engine.Column
	for _, c := range d.Columns {
		columns = append(columns, engine.Column{Name: c.Name, Type: c.Type})
	}
	return columns
}

// Is reports whether the model's output is one of these.
func (d *Def) Is(outputs ...materialize.Output) bool {
	return slices.Contains(outputs, d.Traits.Output)
}

// Virtual reports whether readers see through the model to its inputs.
func (d *Def) Virtual() bool { return d.Is(materialize.OutputView, materialize.OutputNone) }

// HasView reports whether the model is published as a view.
func (d *Def) HasView() bool { return d.Is(materialize.OutputTable, materialize.OutputView) }

// Delivery reports whether the model writes outside the warehouse's own tables.
func (d *Def) Delivery() bool {
	return d.Is(materialize.OutputExternal, materialize.OutputFile, materialize.OutputStatement)
}

// Gated reports whether the model is a delivery that does not run in env.
func (d *Def) Gated(env string) bool { return d.Delivery() && !slices.Contains(d.Environments, env) }

// HasHooks reports whether any hook runs in one of the phases.
func (d *Def) HasHooks(phases ...def.Phase) bool {
	return slices.ContainsFunc(d.Hooks, func(h def.Hook) bool { return slices.Contains(phases, h.Phase) })
}

// Retains says what the model's table holds that its inputs may not give again.
func (d *Def) Retains() materialize.History {
	h := d.Traits.History
	switch {
	case !d.Is(materialize.OutputTable):
		return materialize.History{None: true}
	case d.Cursor != "" && h.None:
		return materialize.History{Time: d.Cursor}
	}
	return h
}

// Readable reports whether the model has rows that another can read.
func (d *Def) Readable() bool { return !d.Is(materialize.OutputFile, materialize.OutputStatement) }

// HookSQL returns a SQL hook's text, for a target whose quoted name is this.
func HookSQL(h def.Hook, this string) string { return strings.ReplaceAll(h.SQL, "{{this}}", this) }

// HookLabel names a model's i-th hook in a message.
func HookLabel(h def.Hook, i int) string { return cmp.Or(h.Name, strconv.Itoa(i+1)) }

// HookRuns reports whether a hook runs in env.
func HookRuns(h def.Hook, env string) bool {
	return len(h.Environments) == 0 || slices.ContainsFunc(h.Environments, func(name string) bool { return cmp.Or(sqltree.Fold(name), Prod) == env })
}
