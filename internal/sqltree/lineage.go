package sqltree

import "slices"

// Input is what a table reference resolves to.
type Input struct {
	// ID is the same for the same relation, however it was spelled.
	ID string
	// Columns is nil if they are unknown.
	Columns []Column

	// RowsChanged and Changed are for the new side of Compare. The first says that other rows may
	// exist; the second lists the columns whose values may differ. If Columns is nil, Changed must
	// also list those that were added or removed.
	RowsChanged bool
	Changed     []string
}

// Resolver describes the relation with a name. It is also called for files, with the path as the one part.
type Resolver func(name []string) Input

// ColumnRef is a column of an Input, by its ID. The Column "*" is every column, present and future.
type ColumnRef struct {
	Input  string `json:"input"`
	Column string `json:"column"`
}

// Lineage says which input columns a query depends on. Every list of references is sorted.
type Lineage struct {
	// Columns is in the order of the output. It is nil if the columns cannot be listed.
	Columns []OutputColumn `json:"columns,omitempty"`
	// Unlisted holds the sources of all the output columns when Columns is nil.
	Unlisted []ColumnRef `json:"unlisted,omitempty"`
	// Rows decide which rows exist, and their order.
	Rows []ColumnRef `json:"rows,omitempty"`
	// Whole holds the IDs of inputs that are consumed wholesale, so that even a new column matters: by
	// a star that reaches the output, a whole-row reference, a natural join, or anything not understood.
	Whole []string `json:"whole,omitempty"`
}

// OutputColumn is a column of a result. One without an alias or a name of its own is named by its text.
type OutputColumn struct {
	Name    string      `json:"name"`
	Sources []ColumnRef `json:"sources,omitempty"`
}

// Trace follows a query's columns and rows back to its inputs. It never reports too little: where
// it does not understand a statement, everything depends on every column of every input.
func Trace(s *Statement, r Resolver) *Lineage {
	b, rel := bind(s, r, nil)
	if b.failure != "" {
		return b.wholesale()
	}
	l := &Lineage{Rows: sources(rel.rows), Whole: slices.Concat(b.whole, rel.wide)}
	if rel.cols.open() {
		l.Unlisted = sources(rel.cols.values()...)
	} else {
		for _, c := range rel.cols.numbered() {
			l.Columns = append(l.Columns, OutputColumn{Name: c.name, Sources: sources(c.val)})
		}
	}
	for _, ref := range l.Needs(nil) {
		if ref.Column == "*" {
			l.Whole = append(l.Whole, ref.Input)
		}
	}
	slices.Sort(l.Whole)
	l.Whole = slices.Compact(l.Whole)
	return l
}

func (b *binder) wholesale() *Lineage {
	l := &Lineage{}
	add := func(name []string) { l.Rows = append(l.Rows, ColumnRef{Input: b.input(name).ID, Column: "*"}) }
	if b.stmt != nil {
		// A statement that hides a table still has its other ones listed.
		sum, _ := summarize(b.stmt)
		for _, t := range sum.Tables {
			add(t.Name)
		}
		for _, path := range sum.Files {
			add([]string{path})
		}
	}
	l.Rows = sortRefs(l.Rows)
	for _, ref := range l.Rows {
		l.Whole = append(l.Whole, ref.Input)
	}
	return l
}

// Needs returns the input columns on which the rows and the named outputs depend. Nil means all the
// outputs, and so does a name that is not in Columns. A star counts as the columns that it gives today.
func (l *Lineage) Needs(outputs []string) []ColumnRef {
	all := outputs == nil || slices.ContainsFunc(outputs, func(name string) bool {
		return !slices.ContainsFunc(l.Columns, func(c OutputColumn) bool { return sameName(c.Name, name) })
	})
	refs := slices.Concat(l.Rows, l.Unlisted)
	for _, c := range l.Columns {
		if all || hasName(outputs, c.Name) {
			refs = append(refs, c.Sources...)
		}
	}
	return sortRefs(refs)
}
