// Package sqltree analyses SQL without running it.
//
// A [Parser] turns text into a [Statement]. [Summarize] lists the tables, files and parameters
// that it uses, and [Summary.Rewrite] replaces them in the author's own text. [Expand] inlines
// macros. [Trace] follows each output column back to its inputs, and [Compare] proves which
// columns and rows an edit leaves alone. [Lex] and [Canonical] need no parser.
//
// The package holds no grammar and needs no cgo: the DuckDB engine and package sqlast/mysql
// implement Parser.
package sqltree
