// Package model holds definitions as plain values, with the rules for their
// names and errors. The root package fills them in; the others read them.
package model

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/relation"
)

// Def is a model. Its fields mean what they do in the root package's Model.
// It does not change after Prepare.
type Def struct {
	Namespace string
	// Local is the name within the namespace.
	Local        string
	SQL          string
	Dialect      sqltree.Dialect
	SkipBinding  bool
	Engine       string
	Func         Func
	Version      string
	Pure         bool
	Reads        map[string][]string
	Cursor       string
	DependsOn    []string
	Params       map[string]any
	Materializer materialize.Materializer
	Environments []string
	Delta        bool
	Push         *push.Config
	Forward      bool
	Discard      bool
	// FollowsDiscard overrides Forward when a model above discards its history.
	FollowsDiscard bool
	Probe          string
	RebuildEvery   time.Duration
	Columns        []engine.Column
	// Comments describes Columns, one for one.
	Comments    []string
	Contract    Contract
	Checks      []check.Check
	Hooks       []Hook
	Timeout     time.Duration
	Retries     int
	Tags        []string
	Description string
	// Notes stands for the metadata that nothing here acts on.
	Notes   string
	Secrets []string
	File    string
	Line    int
	Err     error
	// Public is the root package's Model, which this package cannot name.
	Public any

	// Prepare sets the rest.

	// Name is the full name, and Key its form for look-up.
	Name, Key string
	// View is the published view in prod.
	View     engine.Name
	Settings materialize.Settings
	Traits   materialize.Traits
}

// Contract mirrors the root package's.
type Contract int

// The contracts.
const (
	ContractFloor Contract = iota
	ContractExact
	ContractNone
)

// Phase mirrors the root package's.
type Phase int

// The phases.
const (
	AfterWrite Phase = iota
	BeforeWrite
	OnPublish
)

// Hook is SQL or Go that runs around a write.
type Hook struct {
	Name    string
	Phase   Phase
	SQL     string
	Func    func(context.Context, *HookCall) error
	Version string
}

// Call is what the host's code is told of the model and the run.
type Call struct {
	Model  string
	Run    materialize.Run
	Params map[string]any
	Log    *slog.Logger
}

// HookCall is one call of a Go hook.
type HookCall struct {
	Call
	Target   engine.Name
	Tx       engine.Session
	Provider func(ctx context.Context, name string) (any, error)
}

// Func is a Go model.
type Func func(context.Context, *FuncCall) (array.RecordReader, error)

// FuncCall is one call of a Go model.
type FuncCall struct {
	Call
	Relations map[string]*relation.Relation
	This      *relation.Relation
	Cursor    any
	BuiltAt   time.Time
	// UsedThis and UsedEnv are set by the callee. They report whether the model has asked for those.
	UsedThis, UsedEnv func() bool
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
func (d *Def) HasHooks(phases ...Phase) bool {
	return slices.ContainsFunc(d.Hooks, func(h Hook) bool { return slices.Contains(phases, h.Phase) })
}

// History says what the model's table holds that its inputs may not give again.
func (d *Def) History() materialize.History {
	h := d.Traits.History
	switch {
	case !d.Is(materialize.OutputTable):
		return materialize.History{None: true}
	case d.Cursor != "" && h.None:
		return materialize.History{Time: d.Cursor}
	}
	return h
}

// Builtin reports whether the strategy is one of package materialize's.
func (d *Def) Builtin() bool { return builtin(d.Materializer) }

func builtin(m materialize.Materializer) bool {
	switch m := m.(type) {
	case nil:
		return true
	case materialize.External:
		return builtin(m.Strategy)
	case materialize.Cursor:
		return builtin(m.Strategy)
	case materialize.Watermark:
		return builtin(m.Strategy)
	}
	return reflect.TypeOf(m).PkgPath() == reflect.TypeFor[materialize.Replace]().PkgPath()
}

// Readable reports whether the model has rows that another can read.
func (d *Def) Readable() bool { return !d.Is(materialize.OutputFile, materialize.OutputStatement) }

// Statement returns a SQL hook's text, for a target whose quoted name is this.
func (h Hook) Statement(this string) string { return strings.ReplaceAll(h.SQL, "{{this}}", this) }

// Label names the hook, which is the model's i-th, in a message.
func (h Hook) Label(i int) string { return cmp.Or(h.Name, strconv.Itoa(i+1)) }
