// Package sqltree analyses SQL without running it. Package sqlast is the part of it that hosts see.
//
// A [Parser] turns text into a [Statement]. [Summarize] lists the tables, files and parameters
// that it uses, and [Summary.Rewrite] replaces them in the author's own text. [Expand] inlines
// macros. [Stream] and [Canonical] work from tokens, and need no parser.
//
// Three analyses rest on one binder, which resolves names as DuckDB would. [Trace] follows each
// output column back to its inputs. [Compare] proves which columns and rows an edit leaves alone.
// [ProveCuts] proves which rows of an input decide given rows of the output.
//
// The package holds no grammar and needs no cgo: the DuckDB engine and package sqlast/mysql
// implement Parser.
package sqltree
