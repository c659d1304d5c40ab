package blockmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var scopedRole = regexp.MustCompile(`/_sqlbuild/_?(audits|hooks|schemas)/`)

// Scoped reports whether a file is in a _sqlbuild folder, which holds what the models beside it use.
func Scoped(file string) bool { return strings.Contains(file, "/_sqlbuild/") }

// AddScoped takes a SQL file of a _sqlbuild folder, and returns false for any
// other file. What it defines can be used from everywhere.
func (p *Project) AddScoped(file string) bool {
	if !Scoped(file) || kit.Extension(file) != ".sql" {
		return false
	}
	if role := scopedRole.FindStringSubmatch(file); role != nil {
		p.scoped[role[1]] = append(p.scoped[role[1]], file)
	} else {
		p.kit.Warn(node.Pos{File: file}, "this file is not read: of a _sqlbuild folder, only audits, hooks and schemas are")
	}
	return true
}

// files returns the SQL files of a role, from the project's folder of that name and the scoped ones.
func (p *Project) files(role string) []string {
	return append(p.kit.Files.Find(role, ".sql"), p.scoped[role]...)
}

// ReadDefinitions reads the named hooks and the shared schemas. Other programs
// use folders of these names too, so a file counts only if it has the header.
func (p *Project) ReadDefinitions() {
	for _, r := range p.readHeaded("hooks", "HOOK") {
		r.Only(r.Header, "description")
		p.define(p.hooks, r.Label, r)
	}
	for _, r := range p.readHeaded("schemas", "SCHEMA") {
		r.Only(r.Header, "name", "description", "extends", "columns")
		p.define(p.schemas, cmp.Or(r.Text(r.Header.Get("name")), r.Label), r)
	}
}

func (p *Project) readHeaded(role, keyword string) (found []*Resource) {
	for _, file := range p.files(role) {
		if text, err := p.kit.Files.Text(file); err == nil && sqltext.StartsWith(text, keyword) {
			found = append(found, p.ReadFile(file, keyword))
		}
	}
	return found
}

// define puts a file's definition under its name, and makes its faults the project's.
func (p *Project) define(into map[string]*Resource, name string, r *Resource) {
	if first, taken := into[sqltree.Fold(name)]; taken {
		r.Fail(r.Pos(), "duplicate name %s: %s defines it too", name, first.Model.File)
	}
	into[sqltree.Fold(name)] = r
	p.kit.Absorb(r.Draft)
}

// inherit returns a header's columns with those of the schema that its key names beneath them.
func (r *Resource) inherit(options *node.Node, key string, depth int) *node.Node {
	own, name := options.Get("columns"), options.Get(key)
	if name == nil {
		return own
	}
	schema := r.project.schemas[sqltree.Fold(r.Text(name))]
	switch {
	case schema == nil:
		r.Fail(name.Pos, "there is no schema %q under schemas/%s", name.Text, kit.SuggestKey(name.Text, r.project.schemas))
		return own
	case depth > len(r.project.schemas):
		r.Fail(name.Pos, "the schema %s extends itself", name.Text)
		return own
	}
	base := r.inherit(schema.Header, "extends", depth+1)
	merged := &node.Node{Pos: name.Pos, Kind: node.Map, Key: "columns", Fields: slices.Clone(r.Fields(base))}
	for _, column := range r.Fields(own) {
		if inherited := base.Get(column.Key); inherited != nil { // its audits add up
			audits := slices.Concat(r.Items(inherited.Get("audits")), r.Items(column.Get("audits")))
			column = node.Merge(inherited, column)
			column.Set(&node.Node{Pos: column.Pos, Kind: node.List, Key: "audits", Items: audits})
		}
		merged.Set(column)
	}
	return merged
}

// pythonFile returns the file that defines a Python function of that name, or "".
func (p *Project) pythonFile(function string) string {
	if p.python == nil {
		p.python = map[string]string{}
		for _, dir := range []string{"macros", "hooks", "python", "models"} {
			for _, file := range p.kit.Files.Find(dir, ".py") {
				text, _ := p.kit.Files.Text(file) // it is only for a hint
				for _, found := range pythonFunction.FindAllStringSubmatch(text, -1) {
					p.python[found[1]] = file
				}
			}
		}
	}
	return p.python[function]
}

var pythonFunction = regexp.MustCompile(`(?m)^def (\w+)\(`)

// inPython says where a name that the host does not supply is defined, as the start of some advice.
func (p *Project) inPython(name string) string {
	if file := p.pythonFile(name); file != "" {
		return "it is Python (" + file + "), which Interlace does not run; "
	}
	return ""
}
