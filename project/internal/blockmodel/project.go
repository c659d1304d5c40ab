// Package blockmodel reads what SQLBuild's format has: MODEL (...); files with
// their audits, hooks and typed references, the settings of its TOML files, and
// the declarations of seeds, sources and functions.
package blockmodel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Project is what the resources of one project share.
type Project struct {
	kit      *kit.Project
	Settings Settings
	Host     Host
	// Catalog is the name of the home database.
	Catalog string
	// SkipBinding leaves every MODEL file unbound at plan time.
	SkipBinding bool

	// resources are the models of every spelling, the seeds and the sources; names finds them.
	resources []*Resource
	names     map[reference][]*Resource
	// scoped are the files of the _sqlbuild folders among the models, by role.
	scoped map[string][]string
	// templates are the generic audits, hooks the named SQL hooks, and schemas the
	// shared lists of columns. These and tableFunctions are keyed by folded name.
	templates, hooks, schemas map[string]*Resource
	tableFunctions            map[string]bool
	// python maps the functions of the Python files to those files, once it is needed.
	python map[string]string
}

// Host has the Go values that files call by name.
type Host struct {
	Macros        map[string]Macro
	Hooks         map[string]Hook
	Materializers map[string]Materializer
}

// Macro returns the SQL for a call of @name(...).
type Macro func(args []any, named map[string]any) (string, error)

// Hook checks a call's arguments. The phase of the result is OnPublish if the
// hook is meant for the published view.
type Hook func(faults *node.Reader, call *node.Node) interlace.Hook

// Materializer makes the strategy for a header that names it.
type Materializer func(config map[string]any, placeholders map[string]string, key []string) (materialize.Materializer, error)

// NewProject returns a Project that has read nothing yet.
func NewProject(k *kit.Project) *Project {
	return &Project{
		kit: k, names: map[reference][]*Resource{}, scoped: map[string][]string{}, tableFunctions: map[string]bool{},
		templates: map[string]*Resource{}, hooks: map[string]*Resource{}, schemas: map[string]*Resource{},
	}
}

// Resource is a draft whose SQL may hold variables, macros and typed references.
type Resource struct {
	*kit.Draft
	project *Project
	kind    Kind
	// inputs are what its query's typed references name.
	inputs []*Resource
	// replay is what its replay_on_change says, if it has one.
	replay *replay
}

// NewResource starts something in a file that no reference can name.
func (p *Project) NewResource(file string) *Resource {
	return &Resource{Draft: p.kit.NewDraft(file), project: p}
}

// Add lets typed references find a draft, once Index has run.
func (p *Project) Add(d *kit.Draft, kind Kind) *Resource {
	r := &Resource{Draft: d, project: p, kind: kind}
	p.resources = append(p.resources, r)
	return r
}

// Drafts returns what was added, in order.
func (p *Project) Drafts() []*kit.Draft {
	drafts := make([]*kit.Draft, len(p.resources))
	for i, r := range p.resources {
		drafts[i] = r.Draft
	}
	return drafts
}

// ReadFile reads a file that starts with keyword (...);, such as FUNCTION or AUDIT.
func (p *Project) ReadFile(file, keyword string) *Resource {
	r := p.NewResource(file)
	text, err := p.kit.Files.Text(file)
	if !r.OK(r.Pos(), err) {
		return r
	}
	if f, err := header.SplitBlock(text, file, keyword); r.OK(r.Pos(), err) {
		r.Header, r.Body, r.Model.Line = r.expandTyped(f.Options), sqltext.Source{Text: f.Body, At: f.At}, f.At.Line
	}
	return r
}

// materialized returns the name of the model's materialization.
func (r *Resource) materialized() string {
	name := cmp.Or(r.Text(r.Options.Get("materialized")), "table")
	if lower := strings.ToLower(name); slices.Contains(builtInMaterializations, lower) {
		return lower
	}
	return name
}

// qualify puts a name under the schema of r's options.
func (r *Resource) qualify(name string) string {
	if schema := r.Text(r.Options.Get("schema")); schema != "" && sqltree.Fold(schema) != "main" {
		return schema + "." + name
	}
	return name
}

// OtherDatabase returns the database of r's options, unless that is the home.
func (r *Resource) OtherDatabase() *node.Node {
	if n := r.Options.Get("database"); n != nil && !strings.EqualFold(r.Text(n), r.project.Catalog) {
		return n
	}
	return nil
}
