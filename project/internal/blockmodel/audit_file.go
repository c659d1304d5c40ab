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
func (p *Project) ReadAudits() (standalone []*Resource) {
	for _, file := range p.files("audits") {
		r := p.ReadFile(file, "AUDIT")
		r.Only(r.Header, append([]string{"sql_analysis"}, sharedArguments...)...)
		switch {
		case r.Failed():
			p.kit.Absorb(r.Draft)
		case !strings.Contains(file, "audits/generic/"):
			standalone = append(standalone, r)
		default:
			if name := sqltree.Fold(r.Label); slices.Contains(builtInRules, name) {
				r.Warn(r.Pos(), "this audit hides the built-in %s (P003)", name)
			}
			p.define(p.templates, r.Label, r)
		}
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
