package blockmodel

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// ReadAudits keeps the templates, and returns the standalone audits.
func (p *Project) ReadAudits() []*Resource {
	var standalone []*Resource
	for _, file := range p.kit.Files.Find("audits", ".sql") {
		r := p.ReadFile(file, "AUDIT")
		r.Only(r.Header, sharedArguments...)
		name := sqltree.Fold(r.Label)
		switch first, taken := p.templates[name]; {
		case len(r.Errors) > 0:
		case !strings.HasPrefix(file, "audits/generic/"):
			standalone = append(standalone, r)
			continue
		case taken:
			r.Fail(r.Pos(), "duplicate audit %s: %s defines it too", r.Label, first.Body.At.File)
		default:
			p.templates[name] = r
			if slices.Contains(builtInRules, name) {
				r.Warn(r.Pos(), "this audit hides the built-in %s (P003)", name)
			}
		}
		p.kit.Absorb(r.Draft)
	}
	return standalone
}

// Attach gives a standalone audit to the furthest downstream of the models
// that it reads. With none, it becomes a model of its own that stores nothing.
func Attach(r *Resource) {
	var owner *Resource
	query := r.interpolate(r.Body, false)
	sql, inputs := r.references(query, sqltree.DuckDB)
	for _, input := range inputs {
		if input.inFiles() && (owner == nil || !owner.reads(input, map[*Resource]bool{}) && input.kind <= owner.kind) {
			owner = input
		}
	}
	if owner == nil {
		r.Model.Name, r.Model.SQL, r.Model.Materialize = "audits."+r.Label, sql, materialize.Ephemeral{}
		r.project.resources = append(r.project.resources, r)
		r.BindModel()
		auditReader{r}.add(r, "sql", check.Args{"query": "SELECT * FROM " + rules.This, "name": r.Label}, r.Header)
		return
	}
	r.Session = owner.Session
	sql = sqltext.Rename(sql, owner.sqlName(sqltree.DuckDB), rules.This)
	auditReader{r}.add(owner, "sql", check.Args{"query": sql, "name": r.Label}, r.Header)
	owner.Secrets = append(owner.Secrets, r.Secrets...)
	r.Project.Absorb(r.Draft)
}
