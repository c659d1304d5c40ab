package project

import (
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (u *unit) setDiff(d interlace.DiffRules) {
	if len(d.Key)+len(d.Exclude)+len(d.Cursor)+len(d.ByColumn)+len(d.ByType) > 0 {
		u.diff = &d
	}
}

func (u *unit) blockDiff() {
	excluded, tolerances := u.options.Get("row_diff_exclude_columns"), u.options.Get("row_diff_tolerances")
	u.Only(tolerances, "by_column", "by_type")
	u.Only(tolerances.Get("by_type"), "integer", "decimal", "float")
	d := interlace.DiffRules{
		Key: u.Strings(u.options.Get("unique_key")), Exclude: unique(u.Strings(excluded)), Cursor: u.Text(u.options.Get("cursor")),
		ByColumn: u.tolerances(tolerances.Get("by_column")), ByType: u.tolerances(tolerances.Get("by_type")),
	}
	if i := slices.IndexFunc(d.Exclude, func(c string) bool { return containsFold(d.Key, c) }); i >= 0 {
		u.Fail(excluded.Pos, "%s is in unique_key, so it cannot be in row_diff_exclude_columns", d.Exclude[i])
	}
	u.setDiff(d)
}

func (u *unit) tolerances(n *node.Node) map[string]interlace.Tolerance {
	if n == nil {
		return nil
	}
	out := map[string]interlace.Tolerance{}
	for _, f := range u.Fields(n) {
		u.Only(f, "absolute", "relative")
		out[f.Key] = interlace.Tolerance{Absolute: u.Float(f.Get("absolute")), Relative: u.Float(f.Get("relative"))}
	}
	return out
}
