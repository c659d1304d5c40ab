package blockmodel

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Kind is what a typed reference can name.
type Kind int

// The kinds.
const (
	Model Kind = iota
	Seed
	Source
)

// referenceCalls and kindNames are indexed by Kind.
var (
	referenceCalls = []string{"__ref", "__seed", "__source"}
	kindNames      = []string{"model", "seed", "source"}
)

// reference is a folded name by which a resource can be found. A whole name is
// tried before a last segment.
type reference struct {
	kind    Kind
	name    string
	segment bool
}

// Index makes the added drafts findable. They must have their names.
func (p *Project) Index() {
	for _, r := range p.resources {
		name := r.Model.Name
		whole := reference{r.kind, kit.Key(name), false}
		p.names[whole] = append(p.names[whole], r)
		for _, segment := range slices.Compact([]string{lastSegment(r.Label), lastSegment(name)}) {
			ref := reference{r.kind, segment, true}
			p.names[ref] = append(p.names[ref], r)
		}
	}
}

func lastSegment(name string) string { return sqltree.Fold(name[strings.LastIndexByte(name, '.')+1:]) }

// candidates returns the resources that a name may mean, apart from r itself.
func (r *Resource) candidates(kind Kind, name string) []*Resource {
	var disabled []*Resource
	for _, ref := range []reference{{kind, kit.Key(name), false}, {kind, sqltree.Fold(name), true}} {
		var found []*Resource
		for _, other := range r.project.names[ref] {
			if other.Disabled {
				disabled = append(disabled, other)
			} else if other != r {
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
func (r *Resource) named(name string) *Resource {
	for _, kind := range []Kind{Model, Seed, Source} {
		if found := r.candidates(kind, name); len(found) == 1 {
			return found[0]
		}
	}
	return nil
}

// resolve finds what a typed reference names, or records why it cannot. A
// model that no file defines may be one from code: the planner settles that.
func (r *Resource) resolve(kind Kind, name string, at node.Pos) *Resource {
	call, found := referenceCalls[kind], r.candidates(kind, name)
	switch other := r.named(name); {
	case len(found) > 1:
		r.Fail(at, "%s(%q) could mean %s or %s: write the whole name", call, name, found[0].Model.Name, found[1].Model.Name)
	case len(found) == 1 && found[0].Disabled:
		r.Fail(at, "%s(%q) names a model that is disabled in %s", call, name, found[0].Model.File)
	case len(found) == 1:
		return found[0]
	case other != nil:
		r.Fail(at, "%s is a %s, not a %s: use %s(%q)", name, kindNames[other.kind], kindNames[kind], referenceCalls[other.kind], name)
	case kind == r.kind && r.isCalled(name):
		return r
	case kind != Model:
		r.Fail(at, "there is no %s %q%s", kindNames[kind], name, r.suggest(kind, name))
	default:
		if hint := r.suggest(kind, name); hint != "" {
			r.Warn(at, "no file defines the model %q%s", name, hint)
		}
		outside := r.project.NewResource("")
		outside.Label, outside.Model.Name = name, name
		return outside
	}
	return nil
}

func (r *Resource) isCalled(name string) bool {
	return r.Model.Name != "" && (sqltree.Fold(name) == sqltree.Fold(r.Label) || kit.Key(name) == kit.Key(r.Model.Name))
}

func (r *Resource) suggest(kind Kind, name string) string {
	var labels []string
	for _, other := range r.project.resources {
		if other.kind == kind && other != r {
			labels = append(labels, other.Label)
		}
	}
	return node.Suggest(name, labels)
}

// inFiles is false for a model that is taken to come from code.
func (r *Resource) inFiles() bool { return r.Model.File != "" }

// sqlName always has a schema, so that no CTE can capture it.
func (r *Resource) sqlName(d sqltree.Dialect) string {
	view := kit.View(r.Model.Name)
	return d.Quote(view.Schema, view.Table)
}

// references replaces the typed references in s, and returns what they name.
func (r *Resource) references(s sqltext.Source, d sqltree.Dialect) (string, []*Resource) {
	var inputs []*Resource
	sql := sqltext.Calls(s, kit.TypedCalls, func(call, name string, at node.Pos) string {
		if name == "" {
			r.Fail(at, `%s takes one quoted name, as in %[1]s("orders")`, call)
			return ""
		}
		if call == "__udf" {
			return r.function(name, at)
		}
		input := r.resolve(Kind(slices.Index(referenceCalls, call)), name, at)
		if input == nil {
			return ""
		}
		if !slices.ContainsFunc(inputs, func(seen *Resource) bool { return kit.Key(seen.Model.Name) == kit.Key(input.Model.Name) }) {
			inputs = append(inputs, input)
		}
		return input.sqlName(d)
	})
	return sql, inputs
}

// function returns the name to call. One that no file defines may be a Go function.
func (r *Resource) function(name string, at node.Pos) string {
	if r.project.tableFunctions[sqltree.Fold(name)] {
		r.Fail(at, "%s is a table function, which a model cannot call: make it a model", name)
	} else if !r.Project.Macros.Has(name) {
		if file := "functions/python/" + name + ".py"; r.Project.Files.Exists(file) {
			r.Warn(at, "%s is Python (%s), which Interlace does not run: write it as functions/sql/%[1]s.sql", name, file)
		}
		if hint := r.Project.Macros.Suggest(name); hint != "" {
			r.Warn(at, "no file defines the function %q%s", name, hint)
		}
	}
	return sqltext.Bare(name)
}

// reads reports whether other is among r's inputs, however far up.
func (r *Resource) reads(other *Resource, seen map[*Resource]bool) bool {
	if seen[r] {
		return false
	}
	seen[r] = true
	return slices.ContainsFunc(r.inputs, func(input *Resource) bool { return input == other || input.reads(other, seen) })
}

// Lookup returns the whole name of what a typed reference of that kind would
// name, or records why there is none and returns "".
func (r *Resource) Lookup(kind Kind, name string, at node.Pos) string {
	if found := r.resolve(kind, name, at); found != nil {
		return found.Model.Name
	}
	return ""
}
