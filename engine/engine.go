// Package engine defines what Interlace needs from a database. The adapters
// are in the packages below this one.
//
// [Engine] and [Tx] never gain methods: further abilities are optional
// interfaces, such as [Locker].
//
// # Writing an adapter
//
// Implement [Engine], and pass the suite in package enginetest. To be a home, also implement [Home].
// The adapter's [Dialect] says only where the database departs from standard SQL. With a [Translation],
// models and checks in the default dialect run on it; [StandardForms] lists what can be respelt.
//
//	var dialect = &engine.Dialect{
//		SQL:     engine.DefineSQL("teal", engine.Syntax{Backticks: true}),
//		MaxName: 128,
//		Translation: &engine.Translation{
//			Forms: map[string]string{"strpos": "LOCATE({1}, {0})"},
//			Lacks: map[string]string{"full join": "use two LEFT JOINs"},
//		},
//	}
//
// For a product that speaks another's language, start from postgres.Dialect(), mysql.Dialect(),
// trino.Dialect() or generic.BigQuery(region).Dialect. [Dialect.ParseType] reads the name of any type.
//
// # Loading and reading
//
// Loading never rounds or cuts: a type or value that an engine cannot hold is an error that names the
// column. A dictionary loads as its values, text must be valid UTF-8, and times may have no digits
// beyond microseconds. Of the servers, only PostgreSQL takes infinite dates, or years outside 1 to 9999.
// Reading reverses each adapter's table of types, up to 38 digits for a decimal. Other types, such as
// jsonb and inet, arrive as text.
package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Name identifies a table or view. Empty parts take the engine's defaults.
type Name struct {
	Catalog string `json:"catalog,omitempty"`
	Schema  string `json:"schema,omitempty"`
	Table   string `json:"table,omitempty"`
}

// String returns the dotted name for messages. SQL needs [Dialect.Table].
func (n Name) String() string {
	s := n.Table
	for _, part := range []string{n.Schema, n.Catalog} {
		if part != "" {
			s = part + "." + s
		}
	}
	return s
}

// Flat returns the name on an engine that has no schemas: orders for
// main.orders, and otherwise the dotted name.
func (n Name) Flat() string {
	if n.Schema == "main" {
		return n.Table
	}
	return n.String()
}

// Column is a column's name and its type as the engine spells it. The type is
// valid in a CAST on DuckDB, PostgreSQL and Trino, and in CREATE TABLE everywhere.
type Column = sqltree.Column

// Rows is a query's result. A *sql.Rows satisfies it.
type Rows interface {
	Columns() ([]string, error)
	Next() bool
	Scan(dest ...any) error
	Err() error
	Close() error
}

// Session runs SQL in the engine's own dialect, one statement a call. When
// arguments are given, each is marked in the text with a question mark.
type Session interface {
	// Dialect returns the engine's spellings. The caller must not change them.
	Dialect() *Dialect
	// Exec runs a statement and returns the number of rows that it affected.
	Exec(ctx context.Context, sql string, args ...any) (int64, error)
	// Query runs a query. In a transaction, close the rows before the next call.
	Query(ctx context.Context, sql string, args ...any) (Rows, error)
	// Describe returns the columns that a table made from the query would
	// have, without reading its rows.
	Describe(ctx context.Context, query string) ([]Column, error)
	// Read streams a query's result. The caller releases the reader; a failure
	// part of the way through is in its Err. In a transaction, a further
	// statement may first move the rest of the rows into memory.
	Read(ctx context.Context, query string) (array.RecordReader, error)
	// Load creates a table from a stream and returns the number of rows. It
	// fails if the reader does, and leaves releasing it to the caller.
	Load(ctx context.Context, table Name, rows array.RecordReader) (int64, error)
	// Relations lists a schema's tables and views; a missing schema has none.
	// If tables are named, only those are listed, ignoring ASCII case.
	Relations(ctx context.Context, catalog, schema string, tables ...string) ([]Relation, error)
}

// Relation is a table or view that exists.
type Relation struct {
	Name   Name
	IsView bool
}

// Engine is a database. It is safe for concurrent use, and its connections
// run in UTC.
type Engine interface {
	Session
	// Begin starts a transaction on a connection of its own. The transaction
	// is rolled back if ctx ends first.
	Begin(ctx context.Context, opts TxOptions) (Tx, error)
	// Publish points views at tables within tx, which came from this engine.
	// Their schemas exist. It never drops objects that depend on a view.
	Publish(ctx context.Context, tx Tx, views []View) error
	// Close releases what the adapter opened, but not a pool that it was given.
	Close() error
}

// TxOptions configures a transaction.
type TxOptions struct {
	// Discard closes the connection afterwards, so that settings and temporary
	// tables made on it reach nobody else.
	Discard bool
	// Snapshot makes every statement read the data as it was when the first one
	// ran, with the transaction's own writes. A table that others make later is
	// missing or empty. It has no effect unless [Dialect.Transactional] is true.
	Snapshot bool

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Tx is a transaction, for one goroutine at a time. Once a statement has
// failed, Commit rolls back and returns that failure. Where
// [Dialect.Transactional] is false, each statement takes effect at once.
type Tx interface {
	Session
	Commit() error
	// Rollback does nothing once the transaction has ended.
	Rollback() error
}

// View asks for a view that selects every column of Target, in place of any
// view of that name. A zero Target drops the view, if it exists.
type View struct {
	Name   Name `json:"name"`
	Target Name `json:"target"`
}
