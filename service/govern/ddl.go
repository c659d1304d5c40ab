package govern

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// ddl is a statement about a table's shape. The parser gives no tree for those,
// so a few forms are read token by token, and what runs is written afresh from
// the parts that were recognised.
type ddl struct {
	role  Role
	table []string
	// parts are the statement without its query.
	parts []part
	// query follows the AS of CREATE TABLE.
	query string
}

// part is SQL to be written as it is, or else a name to be quoted.
type part struct {
	sql  string
	name []string
}

type ddlReader struct {
	ddl
	sqltree.Cursor
}

func parseDDL(sql string) (*ddl, error) {
	stream, err := sqltree.NewStream(sqltree.DuckDB, sql)
	if err != nil {
		return nil, invalid("%w", err)
	}
	r := &ddlReader{ddl: ddl{role: Admin}, Cursor: sqltree.Cursor{Stream: stream}}
	if !r.statement(sql) || !r.Done() {
		return nil, forbidden("this statement is not allowed: use SELECT, INSERT, UPDATE, DELETE, MERGE, TRUNCATE, " +
			"or a plain CREATE, ALTER or DROP TABLE, with no write inside another statement")
	}
	return &r.ddl, nil
}

func (r *ddlReader) statement(sql string) bool {
	switch {
	case r.accept("DROP TABLE IF EXISTS"), r.accept("DROP TABLE"), r.accept("TRUNCATE TABLE"), r.accept("TRUNCATE"):
		r.role = Owner
		return r.target()
	case r.accept("CREATE OR REPLACE TABLE"), r.accept("CREATE TABLE IF NOT EXISTS"), r.accept("CREATE TABLE"):
		return r.target() && r.contents(sql)
	case r.accept("ALTER TABLE"):
		return r.target() && r.alteration()
	}
	return false
}

func (r *ddlReader) contents(sql string) bool {
	if r.accept("AS") && !r.Done() {
		r.query = sql[r.At(r.Pos).Start:]
		r.Pos = len(r.Tokens)
		return true
	}
	for more := r.accept("("); more; more = r.accept(",") {
		if !r.column() || !r.typeName() {
			return false
		}
		_ = r.accept("NOT NULL") || r.accept("PRIMARY KEY")
		if r.accept(")") {
			return true
		}
	}
	return false
}

func (r *ddlReader) alteration() bool {
	switch {
	case r.accept("ADD COLUMN IF NOT EXISTS"), r.accept("ADD COLUMN"), r.accept("ADD"):
		return r.column() && r.typeName()
	case r.accept("DROP COLUMN IF EXISTS"), r.accept("DROP COLUMN"):
		return r.column()
	case r.accept("RENAME COLUMN"):
		return r.column() && r.accept("TO") && r.column()
	}
	return false
}

// accept takes the words, if they come next.
func (r *ddlReader) accept(words string) bool {
	if !r.Accept(strings.Fields(words)...) {
		return false
	}
	r.parts = append(r.parts, part{sql: words})
	return true
}

// name takes a dotted name of up to that many parts.
func (r *ddlReader) name(parts int) []string {
	name := r.Name()
	if name == nil || len(name) > parts {
		return nil
	}
	r.parts = append(r.parts, part{name: name})
	return name
}

func (r *ddlReader) target() bool {
	r.table = r.name(3)
	return r.table != nil
}

func (r *ddlReader) column() bool { return r.name(1) != nil }

var (
	columnTypes = []string{"BOOLEAN", "SMALLINT", "INTEGER", "INT", "BIGINT", "REAL", "FLOAT", "DOUBLE PRECISION", "DOUBLE", "DECIMAL", "NUMERIC",
		"TEXT", "VARCHAR", "DATE", "TIME", "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", "TIMESTAMP", "INTERVAL", "UUID", "JSON", "BLOB", "BYTEA"}
	digits = regexp.MustCompile(`^[0-9]+$`)
)

func (r *ddlReader) typeName() bool {
	number := func() bool {
		text := r.At(r.Pos).Text
		if !digits.MatchString(text) {
			return false
		}
		r.Pos++
		r.parts = append(r.parts, part{sql: text})
		return true
	}
	return slices.ContainsFunc(columnTypes, r.accept) && (!r.accept("(") || number() && (!r.accept(",") || number()) && r.accept(")"))
}

func (d *ddl) render(dialect sqltree.Dialect) string {
	words := make([]string, len(d.parts))
	for i, p := range d.parts {
		switch {
		case p.name == nil:
			words[i] = p.sql
		case dialect == sqltree.DuckDB:
			words[i] = dialect.Quote(p.name...)
		default:
			words[i] = dialect.Quote(folded(p.name)...)
		}
	}
	return strings.Join(words, " ")
}

// Settings implements [materialize.Materializer].
func (d *ddl) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "statement", Values: map[string]string{"ddl": d.render(sqltree.DuckDB)}}, nil
}

// Traits implements [materialize.Describer]. Of the deliveries whose SQL is a
// query, a file is the one that need leave no table behind.
func (d *ddl) Traits() materialize.Traits {
	return materialize.Traits{Output: materialize.OutputFile, History: materialize.History{None: true}}
}

// Write implements [materialize.Materializer]. The model's SQL is the query, if there is one.
func (d *ddl) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	sql := d.render(b.Tx.Dialect().SQL)
	if d.query != "" {
		sql += " " + b.Source
	}
	_, err := b.Tx.Exec(ctx, sql)
	return materialize.Outcome{}, err
}
