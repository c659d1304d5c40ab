package sqltree

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
)

// Dialect names a flavour of SQL. Its [Syntax] says how it is written.
type Dialect string

// The dialects that are always defined. DuckDB is the default wherever a Dialect is left empty.
const (
	DuckDB   Dialect = "duckdb"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	Trino    Dialect = "trino"
	BigQuery Dialect = "bigquery"
)

// Syntax is how a dialect writes names, comments and values. The zero value is standard SQL.
type Syntax struct {
	// Backticks is true if names are quoted in backticks. Strings are then in
	// either kind of quote, with backslash escapes, and # starts a comment.
	Backticks bool
	// EscapedNames is true if a quoted name has backslash escapes too.
	EscapedNames bool
	// Brackets is true if a name can also be quoted as [name].
	Brackets bool
	// DottedNames is true if one pair of quotes can hold a schema and a table.
	DottedNames bool
	// NestedComments is true if one /* comment */ can hold another.
	NestedComments bool
	// SpacedComments is true if -- starts a comment only before white space,
	// and only a line feed ends it.
	SpacedComments bool
	// ExecutableComments is true if the server runs what is inside /*! … */ and /*M! … */.
	ExecutableComments bool
	// FoldsNames is true if a name without quotes stands for its lower case.
	FoldsNames bool
	// UpperNames is true if the server keeps such a name in upper case. Quote
	// then does the same to any name that has no capital.
	UpperNames bool
	// EscapedStrings is true if strings have backslash escapes even without Backticks.
	EscapedStrings bool
	// Literals holds the forms of values that are not standard.
	Literals Literals
}

var (
	// syntaxes is replaced whole, so that reading it takes no lock.
	syntaxes atomic.Pointer[map[Dialect]*Syntax]
	defining sync.Mutex
	standard Syntax
)

// Define gives a new dialect its syntax, for the whole process. Call it while
// the adapter's package is initialised. It panics if the name is taken.
func Define(name string, s Syntax) Dialect {
	defining.Lock()
	defer defining.Unlock()
	all := maps.Clone(defined())
	if all[Dialect(name)] != nil {
		panic(fmt.Sprintf("the SQL dialect %q is already defined", name))
	}
	all[Dialect(name)] = &s
	syntaxes.Store(&all)
	return Dialect(name)
}

func defined() map[Dialect]*Syntax {
	if all := syntaxes.Load(); all != nil {
		return *all
	}
	return builtinSyntaxes
}

// Syntax returns how the dialect is written: as standard SQL, if it was never
// defined. The caller must not change it.
func (d Dialect) Syntax() *Syntax {
	if s := defined()[d]; s != nil {
		return s
	}
	return &standard
}

// Quote returns the parts as one quoted, dotted name. Empty parts are left out.
func (d Dialect) Quote(parts ...string) string {
	s := d.Syntax()
	mark, escaped := `"`, `""`
	if s.Backticks {
		mark, escaped = "`", "``"
	}
	if s.EscapedNames {
		escaped = `\` + mark
	}
	var b strings.Builder
	for _, p := range parts {
		if p == "" {
			continue
		}
		if b.Len() > 0 {
			b.WriteByte('.')
		}
		if s.UpperNames && p == Fold(p) {
			p = strings.Map(upperASCII, p)
		}
		if s.EscapedNames {
			p = strings.ReplaceAll(p, `\`, `\\`)
		}
		b.WriteString(mark + strings.ReplaceAll(p, mark, escaped) + mark)
	}
	return b.String()
}

func upperASCII(r rune) rune {
	if 'a' <= r && r <= 'z' {
		return r - 'a' + 'A'
	}
	return r
}

// Fold returns the form in which names are compared: only ASCII case is ignored.
func Fold(name string) string {
	for i := range len(name) {
		if c := name[i]; 'A' <= c && c <= 'Z' {
			b := []byte(name)
			for j, c := range b[i:] {
				if 'A' <= c && c <= 'Z' {
					b[i+j] = c + 'a' - 'A'
				}
			}
			return string(b)
		}
	}
	return name
}

// Column is a column's name and its type as the engine spells it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}
