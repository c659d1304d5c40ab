package project

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// resource is a kind of unit.
type resource int

const (
	modelResource resource = iota
	seedResource
	sourceResource
)

// referenceCalls and resourceNames are indexed by resource.
var (
	referenceCalls = []string{"__ref", "__seed", "__source"}
	resourceNames  = []string{"model", "seed", "source"}
)

// reference is a folded name by which a unit can be found. A whole name is
// tried before a last segment.
type reference struct {
	kind    resource
	name    string
	segment bool
}

func (l *loader) index() {
	for _, u := range l.units {
		name := u.model.Name
		whole := reference{u.kind, keyOf(name), false}
		l.names[whole] = append(l.names[whole], u)
		for _, segment := range slices.Compact([]string{lastSegment(u.label), lastSegment(name)}) {
			ref := reference{u.kind, segment, true}
			l.names[ref] = append(l.names[ref], u)
		}
	}
}

func lastSegment(name string) string { return sqltree.Fold(name[strings.LastIndexByte(name, '.')+1:]) }

// candidates returns the units that a name may mean, apart from u itself.
func (u *unit) candidates(kind resource, name string) []*unit {
	var disabled []*unit
	for _, ref := range []reference{{kind, keyOf(name), false}, {kind, sqltree.Fold(name), true}} {
		var found []*unit
		for _, other := range u.names[ref] {
			if other.disabled {
				disabled = append(disabled, other)
			} else if other != u {
				found = append(found, other)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return disabled[:min(1, len(disabled))]
}

// named returns the one model, seed or source that a name means, or nil.
func (u *unit) named(name string) *unit {
	for _, kind := range []resource{modelResource, seedResource, sourceResource} {
		if found := u.candidates(kind, name); len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// resolve finds what a typed reference names, or records why it cannot. A
// model that no file defines may be one from code: the planner settles that.
func (u *unit) resolve(kind resource, name string, at node.Pos) *unit {
	call, found := referenceCalls[kind], u.candidates(kind, name)
	switch other := u.named(name); {
	case len(found) > 1:
		u.Fail(at, "%s(%q) could mean %s or %s: write the whole name", call, name, found[0].model.Name, found[1].model.Name)
	case len(found) == 1 && found[0].disabled:
		u.Fail(at, "%s(%q) names a model that is disabled in %s", call, name, found[0].model.File)
	case len(found) == 1:
		return found[0]
	case other != nil:
		u.Fail(at, "%s is a %s, not a %s: use %s(%q)", name, resourceNames[other.kind], resourceNames[kind], referenceCalls[other.kind], name)
	case kind == u.kind && u.isCalled(name):
		return u
	case kind != modelResource:
		u.Fail(at, "there is no %s %q%s", resourceNames[kind], name, u.suggestUnit(kind, name))
	default:
		if hint := u.suggestUnit(kind, name); hint != "" {
			u.Warn(at, "no file defines the model %q%s", name, hint)
		}
		outside := u.newUnit("")
		outside.label, outside.model.Name = name, name
		return outside
	}
	return nil
}

func (u *unit) isCalled(name string) bool {
	return u.model.Name != "" && (sqltree.Fold(name) == sqltree.Fold(u.label) || keyOf(name) == keyOf(u.model.Name))
}

func (u *unit) suggestUnit(kind resource, name string) string {
	var labels []string
	for _, other := range u.units {
		if other.kind == kind && other != u {
			labels = append(labels, other.label)
		}
	}
	return node.Suggest(name, labels)
}

// inFiles is false for a model that is taken to come from code.
func (u *unit) inFiles() bool { return u.model.File != "" }

// sqlName always has a schema, so that no CTE can capture it.
func (u *unit) sqlName(d sqltree.Dialect) string {
	view := model.View("", strings.Split(u.model.Name, "."))
	return d.Quote(view.Schema, view.Table)
}

// references replaces the typed references in s, and returns what they name.
func (u *unit) references(s sqltext.Source, d sqltree.Dialect) (string, []*unit) {
	var inputs []*unit
	sql := sqltext.Calls(s, append([]string{"__udf"}, referenceCalls...), func(call, name string, at node.Pos) string {
		if name == "" {
			u.Fail(at, `%s takes one quoted name, as in %[1]s("orders")`, call)
			return ""
		}
		if call == "__udf" {
			return u.function(name, at)
		}
		input := u.resolve(resource(slices.Index(referenceCalls, call)), name, at)
		if input == nil {
			return ""
		}
		if !slices.ContainsFunc(inputs, func(seen *unit) bool { return keyOf(seen.model.Name) == keyOf(input.model.Name) }) {
			inputs = append(inputs, input)
		}
		return input.sqlName(d)
	})
	return sql, inputs
}

// function returns the name to call. One that no file defines may be a Go function.
func (u *unit) function(name string, at node.Pos) string {
	if u.macros.tableFunctions[sqltree.Fold(name)] {
		u.Fail(at, "%s is a table function, which a model cannot call: make it a model", name)
	} else if !u.macros.has(name) {
		if hint := suggestKey(name, u.macros.places); hint != "" {
			u.Warn(at, "no file defines the function %q%s", name, hint)
		}
	}
	return sqltext.Bare(name)
}

// reads reports whether other is among u's inputs, however far up.
func (u *unit) reads(other *unit, seen map[*unit]bool) bool {
	if seen[u] {
		return false
	}
	seen[u] = true
	return slices.ContainsFunc(u.inputs, func(input *unit) bool { return input == other || input.reads(other, seen) })
}
