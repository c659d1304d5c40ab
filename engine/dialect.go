package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/sqlast"
)

// Dialect holds an engine's abilities and spellings. A spelling left empty
// means standard SQL.
type Dialect struct {
	// SQL is the language that the engine speaks.
	SQL sqlast.Dialect
	// Transactional is true if a rollback undoes both writes and DDL.
	Transactional bool
	// MaxName is the most bytes in an identifier. Zero means no limit.
	MaxName int
	// TempTables is true if working tables are made with CREATE TEMPORARY
	// TABLE, under names that have no schema.
	TempTables bool
	// LateViews is true if a view finds its table by name whenever it is read,
	// so that the table can be dropped and made again beneath it.
	LateViews bool
	// DeclareColumns is true if CREATE TABLE AS may not give just the columns
	// that Describe does: it refuses some types, say, or adds NOT NULL. Tables
	// are then declared first and filled afterwards.
	DeclareColumns bool
	// RetypeByCopy is true if ALTER TABLE can make few changes of type, but
	// CREATE OR REPLACE TABLE can read the table that it replaces.
	RetypeByCopy bool
	// NoViewComments is true if a view and its columns cannot have comments.
	NoViewComments bool
	// SchemasCascade is true if DROP SCHEMA drops what is in it, and takes no CASCADE.
	SchemasCascade bool
	// RebuildsOnly is true if the engine builds whole tables and views, and runs
	// statements. Strategies that keep or compare rows are refused at plan time.
	RebuildsOnly bool
	// OneSchema is true if all tables lie in one schema, under the names that [Name.Flat] gives.
	OneSchema bool
	// Update is how one table is updated from another.
	Update UpdateForm
	// Atomic is how a table's rows are changed all at once.
	Atomic AtomicForm
	// Types are the names that Describe gives to common types.
	Types Types
	// Spelling holds the expressions and statements that are not standard.
	Spelling Spelling
	// Translation prints SQL of the default dialect for this engine. Without one,
	// models must be written in its own language, and cannot have checks.
	Translation *Translation
}

// Syntax is how a dialect writes names, comments and values.
type Syntax = sqltree.Syntax

// Literals says how a dialect writes values.
type Literals = sqltree.Literals

// DefineSQL names a language that package sqlast does not list, for
// [Dialect.SQL] and for the models that are written in it. Call it once, while
// the adapter's package is initialised. It panics if the name is taken.
func DefineSQL(name string, s Syntax) sqlast.Dialect { return sqltree.Define(name, s) }

// Quote returns a quoted identifier.
func (d *Dialect) Quote(ident string) string { return d.SQL.Quote(ident) }

// Table returns a quoted table name.
func (d *Dialect) Table(n Name) string {
	if d.OneSchema {
		return d.Quote(n.Flat())
	}
	return d.SQL.Quote(n.Catalog, n.Schema, n.Table)
}

// Fit returns stem+suffix. If that is too long for an identifier, the end of
// stem gives way to a hash of it, so that different stems stay different.
func (d *Dialect) Fit(stem, suffix string) string {
	if d.MaxName == 0 || len(stem)+len(suffix) <= d.MaxName {
		return stem + suffix
	}
	sum := sha256.Sum256([]byte(sqltree.Fold(stem)))
	tail := "_" + hex.EncodeToString(sum[:6]) + suffix
	keep := max(d.MaxName-len(tail), 0)
	for keep > 0 && !utf8.RuneStart(stem[keep]) {
		keep--
	}
	return strings.TrimRight(stem[:keep], " ") + tail
}
