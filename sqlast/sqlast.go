// Package sqlast analyses SQL without running it.
//
// It holds no grammar and needs no cgo: the DuckDB engine and package sqlast/mysql implement [Parser].
package sqlast

import "github.com/interlace-go/interlace/internal/sqltree"

// Dialect names a flavour of SQL.
type Dialect = sqltree.Dialect

// The dialects. DuckDB is the default wherever a Dialect is left empty.
const (
	DuckDB   = sqltree.DuckDB
	Postgres = sqltree.Postgres
	MySQL    = sqltree.MySQL
	Trino    = sqltree.Trino
	BigQuery = sqltree.BigQuery
)

// Parser turns text into a [Statement].
type Parser = sqltree.Parser

// Statement is one parsed statement.
type Statement = sqltree.Statement

// Summary lists what a statement uses.
type Summary = sqltree.Summary

// Macro is a named scalar expression with parameters.
type Macro = sqltree.Macro

// MacroParam is a parameter of a [Macro].
type MacroParam = sqltree.MacroParam

// Summarize lists the tables, files and parameters that a statement uses.
func Summarize(s *Statement) (*Summary, error) { return sqltree.Summarize(s) }

// ParseMacros reads CREATE MACRO statements.
func ParseMacros(src string) ([]Macro, error) { return sqltree.ParseMacros(src) }

// Canonical returns a query's text in a form that ignores layout, comments and the case of keywords.
func Canonical(d Dialect, sql string) (string, error) { return sqltree.Canonical(d, sql) }
