package blockmodel

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (r modelReader) requireDeclared(keys ...string) {
	var declared []string
	for _, c := range r.Model.Columns {
		declared = append(declared, c.Name)
	}
	for _, key := range keys {
		n := r.Options.Get(key)
		for _, column := range r.Strings(n) {
			if column != "*" && len(declared) > 0 && !kit.ContainsFold(declared, column) {
				r.Fail(n.Pos, "%s names %s, which the enforced contract does not declare%s", key, column, node.Suggest(column, declared))
			}
		}
	}
}

func (r modelReader) castColumns() {
	casts := kit.Casts(r.Model.Columns)
	if len(casts) > 0 && r.CanWrap(r.Options.Get("columns").Pos, "casting typed columns") {
		r.Model.SQL = kit.ReplaceColumns(r.Model.SQL, casts)
	}
}

// requireColumns has the planner find a declared column that the query lacks
// (K001). A cast finds a typed one already.
func (r modelReader) requireColumns() {
	m := &r.Model
	untyped := slices.ContainsFunc(m.Columns, func(c interlace.Column) bool { return c.Type == "" })
	// A floor binds the table, whose columns these may make differ from the query's.
	selective := r.Options.Get("post_hooks") != nil || !slices.Contains(builtInMaterializations, r.materialized()) ||
		r.materialized() == "incremental" && strings.EqualFold(r.Text(r.Options.Get("on_schema_change")), "ignore")
	if !untyped || selective || !r.project.Settings.analysis || !r.project.Settings.implicitContracts || r.Options.Get("contract") != nil {
		return
	}
	m.Contract = interlace.ContractFloor
	for i := range m.Columns {
		m.Columns[i].Type = "" // the casts hold the types, and an older table may have wider ones
	}
}
