package sqlast

import "github.com/interlace-go/interlace/internal/sqltree"

// Summary lists what a statement uses.
type Summary struct {
	// ReadOnly says that the statement is a query with no write anywhere in it.
	ReadOnly bool
	// Tables holds each mention of a table or view that is read, in the order of the text. CTEs are left out.
	Tables []Table
	// Writes holds the targets of INSERT, UPDATE, DELETE and MERGE, at any depth.
	Writes []Table
	// Files holds the paths, patterns and URLs that are read and written out as literals, sorted.
	Files []string
	// Params and Functions hold the names in use, in lower case and sorted.
	Params, Functions []string
}

// Table is one mention of a table.
type Table struct {
	// Name has the parts as written, unquoted.
	Name []string
	// Offset is the byte of the text at which it starts.
	Offset int
}

// Summarize lists what a SELECT, INSERT, UPDATE, DELETE or MERGE uses. It fails on any other
// statement, and on a read that hides its table, such as query_table of an expression.
func Summarize(s *Statement) (Summary, error) {
	if s.Query == nil {
		return Summary{}, &Error{Offset: -1, Message: "only SELECT, INSERT, UPDATE, DELETE and MERGE can be analysed"}
	}
	sum, err := sqltree.Summarize(s)
	if err != nil {
		return Summary{}, err
	}
	return Summary{
		ReadOnly:  sum.Kind == sqltree.KindSelect,
		Tables:    tables(sum.Tables),
		Writes:    tables(sum.Writes),
		Files:     sum.Files,
		Params:    sum.Params,
		Functions: sum.Functions,
	}, nil
}

func tables(refs []sqltree.TableRef) []Table {
	var out []Table
	for _, ref := range refs {
		out = append(out, Table{Name: ref.Name, Offset: ref.Offset})
	}
	return out
}
