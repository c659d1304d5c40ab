// Package sqlast tells what SQL reads and computes, without running it.
//
// A [Parser] turns text into a [Statement]. [Summarize] lists the tables, files and parameters
// that it uses, and [Trace] follows its output columns back to those of the tables. [ParseMacros]
// reads macros, and [Expand] puts them in the place of their calls.
//
// The package holds no grammar and needs no cgo. Warehouse.Parser, in package interlace, gives
// the parser of the default dialect, and package sqlast/mysql has one for MySQL.
package sqlast

import "github.com/interlace-go/interlace/internal/sqltree"

// Dialect is a string that names a flavour of SQL. Two of its methods help to write SQL safely:
//
//	Quote(parts ...string) string      // one quoted, dotted name
//	Literal(value any) (string, error) // a typed literal
type Dialect = sqltree.Dialect

// The built-in dialects. DuckDB is the default wherever a Dialect is left empty.
const (
	DuckDB   = sqltree.DuckDB
	Postgres = sqltree.Postgres
	MySQL    = sqltree.MySQL
	Trino    = sqltree.Trino
	BigQuery = sqltree.BigQuery
)

// Parser is an interface with one method:
//
//	Parse(ctx context.Context, sql string) (*Statement, error)
//
// It reads exactly one statement of any kind, and never runs it. A fault in the text is an [*Error].
type Parser = sqltree.Parser

// Statement is a parsed statement, for [Summarize] and [Trace]. Its fields SQL and Dialect say
// what was parsed. The tree in its other fields may change with any release.
type Statement = sqltree.Statement

// Error is a fault in a SQL text. It has the fields:
//
//	Offset  int // a byte in the text, or -1
//	Message string
type Error = sqltree.Error
