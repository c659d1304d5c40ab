package project

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (l *loader) assemble() *Project {
	drafts := l.distinct()
	kit.RefuseExposure(drafts)
	l.validate(drafts)
	p := &Project{Config: l.config, Diffs: map[string]interlace.DiffRules{}, sharing: l.blocks.Sharing(l.oneDatabase)}
	p.missing = l.missingInputs(drafts)
	if !slices.ContainsFunc(drafts, (*kit.Draft).Failed) { // a broken file may read any of them
		p.UnknownVars = l.unknownVars()
	}
	p.Macros, p.macros = l.Macros.Script()
	for _, d := range drafts {
		p.Models = append(p.Models, d.Finish())
		if !reflect.ValueOf(d.Diff).IsZero() {
			p.Diffs[d.Model.Name] = d.Diff
		}
		l.Warnings = append(l.Warnings, d.Warnings...)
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

// distinct returns the enabled drafts. Of two with one name it keeps one, as broken.
func (l *loader) distinct() []*kit.Draft {
	var drafts []*kit.Draft
	seen := map[string]*kit.Draft{}
	for _, d := range l.blocks.Drafts() {
		if d.Disabled && len(d.Errors) == 0 {
			continue
		}
		key := kit.Key(d.Model.Name)
		if first := seen[key]; first != nil {
			first.Fail(node.Pos{File: first.Model.File}, "%w: %s defines %s too: rename one of them", interlace.ErrDuplicate, d.Model.File, d.Model.Name)
			first.Errors = append(first.Errors, d.Errors...)
			continue
		}
		seen[key] = d
		drafts = append(drafts, d)
	}
	return drafts
}

// validate finds the settings that a registry refuses, so that Register need not fail for them.
func (l *loader) validate(drafts []*kit.Draft) {
	scope := interlace.NewRegistry().Scope
	refusal := func(d *kit.Draft) error {
		if errs := interlace.ModelErrors(scope.Replace(d.Finish())); len(errs) > 0 {
			return errs[0].Err
		}
		return nil
	}
	for _, d := range drafts {
		at := d.Pos()
		if d.Header != nil {
			at = d.Header.Pos
		}
		// Not even a placeholder can hold the place of a model with an impossible name.
		if !d.OK(at, refusal(d)) && !l.OK(at, refusal(d)) {
			d.Errors = nil
		}
	}
}

func (l *loader) unknownVars() []string {
	known := l.Vars.Known()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.opts.Vars)), func(name string) bool { return slices.Contains(known, name) })
}
