package blockmodel

import (
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (r modelReader) readDiff() {
	excluded, tolerances := r.Options.Get("row_diff_exclude_columns"), r.Options.Get("row_diff_tolerances")
	r.Only(tolerances, "by_column", "by_type")
	r.Only(tolerances.Get("by_type"), "integer", "decimal", "float")
	d := interlace.DiffRules{
		Key: r.Strings(r.Options.Get("unique_key")), Exclude: unique(r.Strings(excluded)), Cursor: r.Text(r.Options.Get("cursor")),
		ByColumn: r.tolerances(tolerances.Get("by_column")), ByType: r.tolerances(tolerances.Get("by_type")),
	}
	if i := slices.IndexFunc(d.Exclude, func(c string) bool { return kit.ContainsFold(d.Key, c) }); i >= 0 {
		r.Fail(excluded.Pos, "%s is in unique_key, so it cannot be in row_diff_exclude_columns", d.Exclude[i])
	}
	r.Diff = d
}

func (r modelReader) tolerances(n *node.Node) map[string]interlace.Tolerance {
	if n == nil {
		return nil
	}
	out := map[string]interlace.Tolerance{}
	for _, f := range r.Fields(n) {
		r.Only(f, "absolute", "relative")
		out[f.Key] = interlace.Tolerance{Absolute: r.Float(f.Get("absolute")), Relative: r.Float(f.Get("relative"))}
	}
	return out
}
