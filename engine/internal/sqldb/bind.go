package sqldb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Statement is what goes to the driver.
type Statement struct {
	SQL   string
	Args  []any
	edits []edit
}

// edit is a question mark at an offset of the caller's text, and its replacement's length.
type edit struct{ at, length int }

// origin maps an offset in SQL to the caller's text.
func (s Statement) origin(offset int) int {
	for _, e := range s.edits {
		if offset > e.at {
			offset = max(offset-e.length+1, e.at)
		}
	}
	return offset
}

// Replace puts with(i) in the place of the ith of n question marks. Without
// arguments the text stays as it is, so a question mark can be an operator.
func Replace(d sqltree.Dialect, text string, n int, with func(i int) (string, error)) (Statement, error) {
	if n == 0 {
		return Statement{SQL: text}, nil
	}
	tokens, err := sqltree.Lex(d, text)
	if err != nil {
		return Statement{}, err
	}
	marks := slices.DeleteFunc(tokens, func(t sqltree.Token) bool { return !t.Is("?") })
	if len(marks) != n {
		return Statement{}, fmt.Errorf("the statement has %d question marks, but %d arguments", len(marks), n)
	}
	var (
		s    Statement
		out  strings.Builder
		from int
	)
	for i, mark := range marks {
		value, err := with(i)
		if err != nil {
			return Statement{}, fmt.Errorf("argument %d: %w", i+1, err)
		}
		value = " " + value + " " // a mark may touch a word
		out.WriteString(text[from:mark.Start] + value)
		s.edits = append(s.edits, edit{at: mark.Start, length: len(value)})
		from = mark.End
	}
	s.SQL = out.String() + text[from:]
	return s, nil
}

// Bare returns a statement without the semicolons and comments that end it.
// Text that cannot be split into tokens is left for the database to refuse.
func Bare(d sqltree.Dialect, text string) string {
	tokens, err := sqltree.Lex(d, text)
	if err != nil {
		return text
	}
	for _, t := range slices.Backward(tokens) {
		if t.Kind != sqltree.TokenComment && !t.Is(";") {
			return text[:t.End]
		}
	}
	return text
}

// Marks returns n question marks, separated by commas.
func Marks(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// CreatedTable reads the start of CREATE [TEMPORARY] TABLE [IF NOT EXISTS] name,
// and returns the name as written and the offset that follows it.
func CreatedTable(d sqltree.Dialect, statement string) (name string, end int, ok bool) {
	s, err := sqltree.NewStream(d, statement)
	c := sqltree.Cursor{Stream: s}
	if err != nil || !c.Accept("CREATE", "TABLE") && !c.Accept("CREATE", "TEMPORARY", "TABLE") {
		return "", 0, false
	}
	c.Accept("IF", "NOT", "EXISTS")
	start := s.At(c.Pos).Start
	for s.Is(c.Pos+1, ".") {
		c.Pos += 2
	}
	if !s.At(c.Pos).IsName() {
		return "", 0, false
	}
	end = s.At(c.Pos).End
	return statement[start:end], end, true
}
