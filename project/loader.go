package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/dotenv"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// loader is one call of Load. The faults in its Reader fail that call.
type loader struct {
	node.Reader
	fsys     fs.FS
	opts     Options
	config   Config
	settings blockSettings
	dotenv   *dotenv.File

	// units are the models, seeds and sources; names finds them.
	units  []*unit
	names  map[reference][]*unit
	macros macroSet
	// audits are the templates of audits/generic, by folded name.
	audits map[string]*unit
	// libs are the names of the Starlark files.
	libs []string
}

func newLoader(fsys fs.FS, opts Options) *loader {
	return &loader{fsys: fsys, opts: opts, names: map[reference][]*unit{}, audits: map[string]*unit{}}
}

// unit is one definition while it is read. The faults in its Reader are its own.
type unit struct {
	node.Reader
	*loader
	kind resource
	// label is the name by which typed references know it.
	label string
	model interlace.Model
	// own is the file's header, and options the same with defaults and variables applied.
	own, options *node.Node
	body         sqltext.Source
	// build completes the model, once every unit has its name.
	build    func()
	disabled bool
	// inputs are what its query's typed references name.
	inputs  []*unit
	secrets []string
	session session
	// masks are the supplied masking macros that it calls.
	masks []string
	// replay is what its replay_on_change says, if it has one.
	replay *replay
	diff   *interlace.DiffRules
}

func (l *loader) newUnit(file string) *unit {
	return &unit{loader: l, label: stem(file), model: interlace.Model{File: file}}
}

// absorb makes a unit's faults the project's.
func (l *loader) absorb(u *unit) {
	l.Errors, l.Warnings = append(l.Errors, u.Errors...), append(l.Warnings, u.Warnings...)
}

func (u *unit) pos() node.Pos { return node.Pos{File: u.model.File, Line: u.model.Line} }

func keyOf(name string) string { return model.Key("", name) }

// load names everything first, so that any file can refer to any other.
func (l *loader) load() *Project {
	l.declareModels()
	l.declareSeeds()
	l.declareSources()
	l.requireProject()
	l.index()
	l.readMacros()
	audits := l.readAudits()
	for _, file := range l.find("lib", ".star") {
		l.libs = append(l.libs, stem(file))
	}
	for _, u := range l.units {
		if u.build != nil && !u.disabled && len(u.Errors) == 0 {
			if u.build(); len(u.Errors) == 0 {
				u.bindModel()
			}
		}
	}
	l.inheritReplay()
	for _, audit := range audits {
		audit.attach()
	}
	return l.assemble()
}

// requireProject keeps the wrong folder from passing for a project with no
// models, whose plan would remove them all.
func (l *loader) requireProject() {
	exists := func(name string) bool { _, err := fs.Stat(l.fsys, name); return err == nil }
	signs := slices.Concat(l.config.ModelPaths, l.config.MacroPaths, []string{"interlace.yaml", "interlace.yml", projectTOML})
	if len(l.units) == 0 && !slices.ContainsFunc(signs, exists) {
		l.Fail(node.Pos{File: modelFolder}, "there is no such folder, and no interlace.yaml: is this the project's root? (In an embed.FS, reach it with fs.Sub.)")
	}
}

func (l *loader) declareModels() {
	for _, root := range l.config.ModelPaths {
		for _, file := range l.find(root, ".sql", ".py") {
			if extension(file) == ".py" {
				l.Warn(node.Pos{File: file}, "Python models are not run: register a Go model in its place")
				continue
			}
			l.units = append(l.units, l.declareModel(root, file))
		}
	}
}

func (l *loader) declareModel(root, file string) *unit {
	u := l.newUnit(file)
	u.model.Name = dottedName(root, file)
	text, err := l.readText(file)
	if !u.OK(u.pos(), err) {
		return u
	}
	f, err := header.Split(text, file)
	u.OK(u.pos(), err)
	u.own, u.options, u.body = f.Options, f.Options, sqltext.Source{Text: f.Body, At: f.At}
	u.model.SQL, u.model.Line = f.Body, f.At.Line
	u.model.Engine, u.model.Dialect = l.config.place("")
	switch f.Spelling {
	case header.YAML:
		u.model.Name = cmp.Or(u.Text(u.own.Get("name")), u.model.Name)
		u.label, u.build = u.model.Name, u.buildYAML
	case header.Directives:
		u.label, u.build = u.model.Name, u.buildDirectives
	case header.Block:
		u.declareBlock()
	}
	return u
}

func (l *loader) assemble() *Project {
	units := l.distinct()
	l.vet(units)
	p := &Project{Config: l.config, Diffs: map[string]interlace.DiffRules{}, spared: l.settings.otherSchemas}
	p.Macros, p.macros = l.macros.script(units)
	for _, u := range units {
		p.Models = append(p.Models, u.finish())
		if u.diff != nil {
			p.Diffs[u.model.Name] = *u.diff
		}
		l.Warnings = append(l.Warnings, u.Warnings...)
	}
	slices.SortFunc(p.Models, func(a, b interlace.Model) int { return strings.Compare(a.Name, b.Name) })
	for _, w := range l.Warnings {
		p.Warnings = append(p.Warnings, Warning{File: w.File, Line: w.Line, Message: w.Err.Error()})
	}
	slices.SortFunc(p.Warnings, func(a, b Warning) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	p.Warnings = slices.Compact(p.Warnings)
	return p
}

// distinct returns the enabled units. Of two with one name it keeps one, as broken.
func (l *loader) distinct() []*unit {
	var units []*unit
	seen := map[string]*unit{}
	for _, u := range l.units {
		if u.disabled && len(u.Errors) == 0 {
			continue
		}
		key := keyOf(u.model.Name)
		if first := seen[key]; first != nil {
			first.Fail(node.Pos{File: first.model.File}, "%w: %s defines %s too: rename one of them", interlace.ErrDuplicate, u.model.File, u.model.Name)
			first.Errors = append(first.Errors, u.Errors...)
			continue
		}
		seen[key] = u
		units = append(units, u)
	}
	return units
}

// vet finds the settings that a registry refuses, so that Register need not fail for them.
func (l *loader) vet(units []*unit) {
	scope := interlace.NewRegistry().Scope
	refusal := func(u *unit) error {
		if errs := interlace.ModelErrors(scope.Replace(u.finish())); len(errs) > 0 {
			return errs[0].Err
		}
		return nil
	}
	for _, u := range units {
		at := u.pos()
		if u.own != nil {
			at = u.own.Pos
		}
		// Not even a placeholder can hold the place of a model with an impossible name.
		if !u.OK(at, refusal(u)) && !l.OK(at, refusal(u)) {
			u.Errors = nil
		}
	}
}

// finish returns the model, or a placeholder that carries its faults.
func (u *unit) finish() interlace.Model {
	secrets := slices.DeleteFunc(slices.Concat(u.secrets, u.macros.secrets), func(s string) bool { return s == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	m := u.model
	m.Secrets = append(slices.Compact(secrets), m.Secrets...)
	if len(u.Errors) == 0 {
		return m
	}
	slices.SortStableFunc(u.Errors, func(a, b *node.Error) int { return a.Line - b.Line })
	first := u.Errors[0]
	errs := []error{first.Err}
	for _, e := range u.Errors[1:] {
		errs = append(errs, e)
	}
	hider := model.Def{Model: m}
	return interlace.Model{Name: m.Name, File: first.File, Line: first.Line, Err: invalid{hider.Fail(errors.Join(errs...)).Err}}
}

// safely calls the host's code.
func safely(what string, f func() error) error {
	if err := model.Safely(f); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
