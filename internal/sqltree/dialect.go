package sqltree

import "strings"

// Dialect names a flavour of SQL.
type Dialect string

// The dialects. DuckDB is the default wherever a Dialect is left empty.
const (
	DuckDB   Dialect = "duckdb"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	Trino    Dialect = "trino"
	BigQuery Dialect = "bigquery"
)

// Quote returns the parts as one quoted, dotted name. Empty parts are left out.
func (d Dialect) Quote(parts ...string) string {
	mark, escaped := `"`, `""`
	switch d {
	case MySQL:
		mark, escaped = "`", "``"
	case BigQuery:
		mark, escaped = "`", "\\`"
	}
	var b strings.Builder
	for _, p := range parts {
		if p == "" {
			continue
		}
		if b.Len() > 0 {
			b.WriteByte('.')
		}
		if d == BigQuery {
			p = strings.ReplaceAll(p, `\`, `\\`)
		}
		b.WriteString(mark + strings.ReplaceAll(p, mark, escaped) + mark)
	}
	return b.String()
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
