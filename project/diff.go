package project

import (
	"slices"

	"github.com/interlace-go/interlace/project/internal/node"
)

// DiffSettings is what a header says about comparing a model's rows between
// two environments.
type DiffSettings struct {
	// Key pairs the rows. Exclude lists columns whose values are not compared.
	Key, Exclude []string
	// Cursor is the column by which a comparison can be bounded.
	Cursor string
	// ByColumn wins over ByType, whose keys are integer, decimal and float.
	ByColumn, ByType map[string]Tolerance
}

// Tolerance lets two numbers match if they differ by at most Absolute, or by
// at most Relative times the larger.
type Tolerance struct {
	Absolute, Relative float64
}

func (u *unit) setDiff(d DiffSettings) {
	if len(d.Key)+len(d.Exclude)+len(d.Cursor)+len(d.ByColumn)+len(d.ByType) > 0 {
		u.diff = &d
	}
}

func (u *unit) blockDiff() {
	excluded, tolerances := u.options.Get("row_diff_exclude_columns"), u.options.Get("row_diff_tolerances")
	u.Only(tolerances, "by_column", "by_type")
	u.Only(tolerances.Get("by_type"), "integer", "decimal", "float")
	d := DiffSettings{
		Key: u.Strings(u.options.Get("unique_key")), Exclude: unique(u.Strings(excluded)), Cursor: u.Text(u.options.Get("cursor")),
		ByColumn: u.tolerances(tolerances.Get("by_column")), ByType: u.tolerances(tolerances.Get("by_type")),
	}
	if i := slices.IndexFunc(d.Exclude, func(c string) bool { return containsFold(d.Key, c) }); i >= 0 {
		u.Fail(excluded.Pos, "%s is in unique_key, so it cannot be in row_diff_exclude_columns", d.Exclude[i])
	}
	u.setDiff(d)
}

func (u *unit) tolerances(n *node.Node) map[string]Tolerance {
	if n == nil {
		return nil
	}
	out := map[string]Tolerance{}
	for _, f := range n.Fields {
		u.Only(f, "absolute", "relative")
		out[f.Key] = Tolerance{Absolute: u.Float(f.Get("absolute")), Relative: u.Float(f.Get("relative"))}
	}
	return out
}
