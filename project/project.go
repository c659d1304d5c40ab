// Package project fills a registry from files: a folder, or an embed.FS.
//
// Each .sql file below models/ is one model. Its settings are in one of three
// kinds of header, and a project may mix them:
//
//	/* interlace: {strategy: merge, key: id} */
//
//	MODEL (materialized incremental, incremental_strategy merge, unique_key [id]);
//
//	-- @kind: merge
//	-- @unique_key: id
//
// [Load] turns all of them, with the project's seeds, sources, functions and
// macros, into plain [interlace.Model] values. Whatever a file calls by name,
// such as a Go hook, is given in [Options]. [Seed], [Source] and [Function]
// make the same things from code.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/unittest"
)

// Project is a loaded set of files. Its methods only read it, so one Project
// can be registered in many namespaces at once.
type Project struct {
	Config Config
	// Models has the models, seeds and sources, by name. One whose file is
	// broken has only its name, place and Err.
	Models []interlace.Model
	// Macros has the macros and SQL functions, as CREATE MACRO statements.
	Macros   string
	Warnings []Warning
	// Diffs says how to compare each model's rows, by its name. Models that
	// declare nothing of use for that are left out.
	Diffs map[string]interlace.DiffRules

	// UnknownVars are the names in Options.Vars that no file defines or reads.
	// Unless the host's own Go values read them, they are mistyped.
	UnknownVars []string

	tests []unittest.Test
	// macros are the folded names of Macros.
	macros  []string
	sharing blockmodel.Sharing
	// missing maps the key of a model to what it may miss because Load could not read it.
	missing map[string]error
}

// Warning is something in a file that is ignored or has no effect.
type Warning struct {
	File string
	// Line is zero if the warning is about the whole file.
	Line    int
	Message string
}

func (w Warning) String() string {
	return node.Pos{File: w.File, Line: w.Line}.String() + ": " + w.Message
}

// Load reads the project at the root of fsys. It does not touch the warehouse.
//
// A fault in one model or seed is that model's Err, which a plan reports along
// with the faults in the others' SQL. Load itself fails, with
// [interlace.ErrInvalid], for a fault in what the models share: configuration,
// macros, functions, audit files, and the YAML files of sources and seeds.
func Load(fsys fs.FS, opts Options) (*Project, error) {
	l := newLoader(fsys, opts)
	if l.readConfig(); len(l.Errors) > 0 {
		return nil, kit.Invalid(l.Err())
	}
	p := l.load()
	if err := l.Close(); err != nil {
		return nil, err
	}
	if len(l.Errors) > 0 {
		return nil, kit.Invalid(errors.Join(l.Err(), p.Err()))
	}
	return p, nil
}

// LoadConfig reads only the configuration files.
func LoadConfig(fsys fs.FS, opts Options) (Config, error) {
	l := newLoader(fsys, opts)
	if l.readConfig(); len(l.Errors) > 0 {
		return Config{}, kit.Invalid(l.Err())
	}
	return l.config, nil
}

// Register puts the project's macros and models in a scope, in place of any of
// the same names. The scope's other models stay.
func (p *Project) Register(scope *interlace.Scope) error {
	if p.Macros != "" {
		if err := scope.DefineMacros(p.Macros); err != nil {
			return err
		}
	}
	if err := scope.Replace(p.Models...); err != nil || len(p.sharing.OtherSchemas) == 0 && p.sharing.Confined == "" {
		return err
	}
	return p.share(scope)
}

// share keeps the active target away from the others in its database.
func (p *Project) share(scope *interlace.Scope) error {
	return errors.Join(scope.Spare(p.sharing.OtherSchemas...), scope.Confine(p.sharing.Confined, p.sharing.Schema))
}

// Reload is Register for a scope that holds an earlier load of the same
// project: it also removes the models and macros that have gone since.
func (p *Project) Reload(scope *interlace.Scope, previous *Project) error {
	if err := p.Register(scope); err != nil || previous == nil {
		return err
	}
	gone := map[string]bool{}
	for _, m := range previous.Models {
		gone[kit.Key(m.Name)] = true
	}
	for _, m := range p.Models {
		delete(gone, kit.Key(m.Name))
	}
	var names []string
	for _, m := range scope.Models() {
		if gone[kit.Key(m.Name)] {
			names = append(names, m.Name)
		}
	}
	macros := slices.DeleteFunc(slices.Clone(previous.macros), func(name string) bool { return slices.Contains(p.macros, name) })
	return errors.Join(scope.Remove(names...), scope.RemoveMacros(macros...), p.share(scope))
}

// Err returns the faults of the broken models, as [interlace.ModelError]s
// joined, for a host that wants them before it plans.
func (p *Project) Err() error {
	var errs []error
	for _, m := range p.Models {
		if m.Err != nil {
			errs = append(errs, &interlace.ModelError{Model: m.Name, File: m.File, Line: m.Line, Err: m.Err})
		}
	}
	return errors.Join(errs...)
}

// Explain adds, to a plan's error, what the files tell of its cause: that a
// missing table is one that a Python model would make. It returns err.
func (p *Project) Explain(err error) error {
	for _, e := range interlace.ModelErrors(err) {
		if cause := p.missing[kit.Key(e.Model)]; cause != nil && errors.Is(e.Err, interlace.ErrNotFound) {
			e.Err = fmt.Errorf("%w: %w", cause, e.Err)
		}
	}
	return err
}
