package blockmodel

import (
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/project/internal/node"
)

var columnKeys = []string{"type", "description", "audits", "nullable", "meta"}

func (r *Resource) declareColumn(name string, n *node.Node) {
	c := interlace.Column{Name: name, Type: r.TypeName(n.Get("type")), Description: r.Text(n.Get("description"))}
	r.Model.Columns = append(r.Model.Columns, c)
	r.Ignore(n, " in Interlace", "meta")
	before := len(r.Model.Checks)
	auditReader{r}.read(n.Get("audits"), name)
	if nullable := n.Get("nullable"); !r.Bool(nullable, true) {
		required := check.Rule("not_null", name)
		if !slices.ContainsFunc(r.Model.Checks[before:], func(c check.Check) bool { return c.Label() == required.Label() }) {
			r.Model.Checks = append(r.Model.Checks, required)
		}
	}
}

func (r *Resource) enforceContract() {
	r.Model.Contract = interlace.ContractNone
	if n := r.Options.Get("contract"); r.Choice(n, "none", "none", "enforced") == "enforced" {
		r.Model.Contract = interlace.ContractExact
		if len(r.Model.Columns) == 0 {
			r.Fail(n.Pos, "an enforced contract needs columns (K006)")
		}
	}
}
