package sqlast

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Lineage says which columns of its tables a query depends on. It may list too many, never too few.
type Lineage struct {
	// Columns is in the order of the output. If the output's columns cannot be listed, it has one, named "*".
	Columns []Column
	// Rows decide which rows exist, and their order: the columns of filters, joins, groups and so on.
	Rows []Source
}

// Column is a column of a query's output.
type Column struct {
	// Name is the text of its expression if it has no other name.
	Name string
	// Sources are the columns that its values are computed from, sorted.
	Sources []Source
}

// Source is a column of a table or a file.
type Source struct {
	// Table is the dotted name, in lower case, or the file's path.
	Table string
	// Column is "*" for all of the table's columns.
	Column string
}

// String returns table.column.
func (s Source) String() string { return s.Table + "." + s.Column }

// Trace follows a query's columns and rows back to its tables.
//
// columns lists the columns of a table, given its name as in [Source]. Where it is nil or returns
// nil, a name counts as a column of each table that may have it. In a statement that Trace does not
// understand, everything depends on every column of every table.
func Trace(s *Statement, columns func(table string) []string) Lineage {
	traced := sqltree.Trace(s, func(name []string) sqltree.Input {
		in := sqltree.Input{ID: strings.Join(name, ".")}
		if len(name) > 1 || !sqltree.IsPath(in.ID) {
			in.ID = sqltree.Fold(in.ID)
		}
		if columns != nil {
			for _, column := range columns(in.ID) {
				in.Columns = append(in.Columns, sqltree.Column{Name: column})
			}
		}
		return in
	})
	l := Lineage{Rows: sources(traced.Rows)}
	for _, c := range traced.Columns {
		l.Columns = append(l.Columns, Column{Name: c.Name, Sources: sources(c.Sources)})
	}
	if l.Columns == nil {
		l.Columns = []Column{{Name: "*", Sources: sources(traced.Needs(nil))}}
	}
	return l
}

func sources(refs []sqltree.ColumnRef) []Source {
	var out []Source
	for _, ref := range refs {
		out = append(out, Source{Table: ref.Input, Column: ref.Column})
	}
	return out
}
