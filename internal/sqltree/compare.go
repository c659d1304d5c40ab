package sqltree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Version is one side of a comparison.
type Version struct {
	Statement *Statement
	Inputs    Resolver
	// Output is the engine's own description of the result, or nil. It counts only if both sides have one.
	Output []Column
	// Params maps each name to its literal.
	Params map[string]string
}

// Diff is what may differ between two versions of a query. The zero Diff proves them identical.
type Diff struct {
	// Rows says that there is no proof that the same rows exist. Nothing else is known then.
	Rows bool
	// Changed lists the output columns whose values or type may differ.
	Changed        []string
	Added, Removed []string
	// Reordered says that the columns common to both are in another order, or differ in the case of their names.
	Reordered bool
	// Reason is one short line for a person. It is empty when the versions are identical.
	Reason string
}

// Compare proves what an edit of a query, or a change in its inputs, leaves alone. It resolves every
// name on both sides and compares what each column and the rows are computed from. A construct that
// it does not know fails the proof.
//
// The proof is about definitions. A column of now() or random(), or one that depends on an order
// that the query leaves open, counts as unchanged although a second run may give other values.
func Compare(old, new Version) Diff {
	ob, was := bind(old.Statement, old.Inputs, old.Params)
	nb, is := bind(new.Statement, new.Inputs, new.Params)
	switch failure := cmp.Or(nb.failure, ob.failure); {
	case failure != "":
		return Diff{Rows: true, Reason: "nothing can be proved about " + failure}
	case cmp.Or(old.Statement.Dialect, DuckDB) != cmp.Or(new.Statement.Dialect, DuckDB):
		return Diff{Rows: true, Reason: "the dialect changed"}
	case was.rows.sig != is.rows.sig:
		return Diff{Rows: true, Reason: "the rows may differ"}
	case old.Output != nil && new.Output != nil:
		return diffColumns(described(was.cols, old.Output), described(is.cols, new.Output))
	}
	// With no description, names can be paired only after the last run of unknown columns.
	wasHead, wasTail := splitAtLastRun(was.cols.numbered())
	isHead, isTail := splitAtLastRun(is.cols.numbered())
	if wasHead.whole().sig != isHead.whole().sig {
		return Diff{Rows: true, Reason: "the columns may differ, and cannot be listed"}
	}
	return diffColumns(wasTail, isTail)
}

func splitAtLastRun(cols columns) (head, tail columns) {
	n := len(cols)
	for n > 0 && cols[n-1].get == nil {
		n--
	}
	return cols[:n], cols[n:]
}

// described gives a result's columns the names and types that the engine reports.
func described(cols columns, output []Column) columns {
	out := make(columns, len(output))
	for i, c := range output {
		out[i].name = c.Name
	}
	out, cols = out.numbered(), cols.numbered()
	aligned := len(cols) == len(out) && !cols.open()
	for i, c := range cols {
		aligned = aligned && (c.unnamed || sameName(c.name, out[i].name))
	}
	for i, c := range out {
		var v *value
		if aligned {
			v = cols[i].val
		} else if candidates, _ := cols.find(c.name); len(candidates) > 0 {
			v = oneOf(candidates)
		} else {
			v = derive(tag("position", i), cols.whole())
		}
		out[i].val = derive("type "+output[i].Type, v)
	}
	return out
}

func diffColumns(was, is columns) Diff {
	var d Diff
	index := make(map[string]int, len(was))
	for i, c := range was {
		index[Fold(c.name)] = i
	}
	last := -1
	for _, c := range is {
		i, ok := index[Fold(c.name)]
		if !ok {
			d.Added = append(d.Added, c.name)
			continue
		}
		delete(index, Fold(c.name))
		if was[i].val.sig != c.val.sig {
			d.Changed = append(d.Changed, c.name)
		}
		d.Reordered = d.Reordered || i < last || was[i].name != c.name
		last = i
	}
	for _, c := range was {
		if _, left := index[Fold(c.name)]; left {
			d.Removed = append(d.Removed, c.name)
		}
	}
	reasons := []string{listed(d.Changed, "changed"), listed(d.Removed, "removed"), listed(d.Added, "added"), ""}
	if d.Reordered {
		reasons[3] = "columns reordered or respelled"
	}
	d.Reason = strings.Join(slices.DeleteFunc(reasons, func(r string) bool { return r == "" }), "; ")
	return d
}

func listed(names []string, verb string) string {
	const shown = 3
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return "column " + names[0] + " " + verb
	case len(names) > shown:
		return fmt.Sprintf("columns %s and %d more %s", strings.Join(names[:shown], ", "), len(names)-shown, verb)
	}
	return "columns " + strings.Join(names, ", ") + " " + verb
}
