package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Snapshot is a registry at one moment.
type Snapshot struct {
	Root *Scope
	// Namespaces are sorted by Key.
	Namespaces []*Scope
	Functions  map[string]Function
}

// Scope is the root or a namespace. It never changes, so its address stands
// for its contents.
type Scope struct {
	// Key is Name, folded.
	Name, Key string
	Params    map[string]any
	// Defs are sorted by key.
	Defs   []*Def
	Macros map[string]sqltree.Macro
	// Schemas are those that Defs publish in, folded.
	Schemas map[string]bool
	// Whole is true if Defs is the whole of the scope, so that others are removed.
	Whole bool
	// Partial are the folded schemas, as models name them, in which none is removed.
	Partial []string
	// Confinement is zero unless the scope may change only part of prod.
	Confinement Confinement
}

// NewScope takes ownership of defs and macros.
func NewScope(name string, params map[string]any, defs []*Def, macros map[string]sqltree.Macro) *Scope {
	slices.SortFunc(defs, func(a, b *Def) int { return strings.Compare(a.Key, b.Key) })
	s := &Scope{Name: name, Key: sqltree.Fold(name), Params: maps.Clone(params), Defs: defs, Macros: macros, Schemas: map[string]bool{}}
	for _, d := range defs {
		s.Schemas[sqltree.Fold(d.View.Schema)] = true
	}
	return s
}

// Function is a Go function that SQL can call. The engine knows it by a name
// that holds its version, and Macro leads there, so the version reaches the
// callers' fingerprints and two versions can run side by side.
type Function struct {
	engine.Function
	Macro sqltree.Macro
}

// NewFunction gives f its versioned name.
func NewFunction(f engine.Function, version string) (Function, error) {
	t := reflect.TypeOf(f.Func)
	switch {
	case nameFault(f.Name) != "":
		return Function{}, Invalid("function %q: %s", f.Name, nameFault(f.Name))
	case t == nil || t.Kind() != reflect.Func || t.IsVariadic():
		return Function{}, Invalid("function %s: Func must be a function with a fixed number of parameters, not %T", f.Name, f.Func)
	case version == "":
		return Function{}, Invalid("function %s needs a Version, because Go cannot hash a function", f.Name)
	}
	macro := sqltree.Macro{Name: f.Name}
	args := make([]string, t.NumIn())
	for i := range args {
		args[i] = fmt.Sprintf("arg%d", i+1)
		macro.Params = append(macro.Params, sqltree.MacroParam{Name: args[i]})
	}
	f.Name = sqltree.Fold(f.Name) + "_" + fingerprint.Strings(version, t.String(), fmt.Sprint(f.Volatile))
	macro.Body = sqltree.DuckDB.Quote(f.Name) + "(" + strings.Join(args, ", ") + ")"
	return Function{Function: f, Macro: macro}, nil
}

// Confinement limits a target that shares production's database to one folded
// schema of prod, or with an empty Schema to none.
type Confinement struct{ Target, Schema string }

// Retains reports whether the model with this full name stays in env although Defs lacks it.
func (s *Scope) Retains(env, name string) bool {
	return slices.Contains(s.Partial, s.schemaOf(name)) || s.Beyond(env, name)
}

// Beyond reports whether the scope's confinement keeps it from changing the model with this full name.
func (s *Scope) Beyond(env, name string) bool {
	return s.Sandbox(env) != env && s.schemaOf(name) != s.Confinement.Schema
}

// Sandbox returns the name under which the scope's hooks run in env: that of a confined target, in prod.
func (s *Scope) Sandbox(env string) string {
	if env == Prod && s.Confinement.Target != "" {
		return s.Confinement.Target
	}
	return env
}

func (s *Scope) schemaOf(name string) string {
	if s.Key != "" {
		name = name[len(s.Key)+1:]
	}
	return sqltree.Fold(View("", strings.Split(name, ".")).Schema)
}
