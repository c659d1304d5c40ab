package blockmodel

import (
	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (r *Resource) declareColumn(name string, n *node.Node) {
	c := interlace.Column{Name: name, Type: r.TypeName(n.Get("type")), Description: r.Text(n.Get("description"))}
	r.Model.Columns = append(r.Model.Columns, c)
	auditReader{r}.read(n.Get("audits"), name)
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
