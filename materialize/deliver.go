package materialize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// External delivers rows to a table that Interlace does not own. It creates the
// table if need be, and never drops it.
type External struct {
	Table engine.Name
	// Strategy writes the rows. Nil means [Replace], which empties the table first.
	Strategy Materializer
}

// Settings implements [Materializer].
func (e External) Settings() (Settings, error) {
	return newSettings("external").refuse(e.Table.Table == "", "needs a table to deliver to").
		text("catalog", e.Table.Catalog).text("schema", e.Table.Schema).text("table", e.Table.Table).
		wrap(orReplace(e.Strategy)).done()
}

// Traits implements [Describer].
func (e External) Traits() Traits {
	t := TraitsOf(e.Strategy)
	t.Output, t.Destination, t.SQLOnly = OutputExternal, e.Table, deliverIt
	// A transaction may not be able to reach both the table and a change log.
	t.Overwrites = false
	t.Captures = false
	t.refuseParts()
	return t
}

const deliverIt = "store its rows with Replace, and deliver them from a SQL model that selects them"

// Shape implements [Shaper].
func (e External) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if _, ok := orReplace(e.Strategy).(Replace); ok {
		return SchemaEvolve.shape(d, source, existing)
	}
	return Wrapper{e.Strategy}.Shape(d, source, existing)
}

// Due implements [Scheduler].
func (e External) Due(run Run, state State) (bool, error) { return Wrapper{e.Strategy}.Due(run, state) }

// Write implements [Materializer].
func (e External) Write(ctx context.Context, b *Build) (Outcome, error) {
	b.Foreign = true
	return orReplace(e.Strategy).Write(ctx, b)
}

// Format is a file's format.
type Format string

// The formats. CSV has a header row, and JSON one object a line.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
	JSON    Format = "json"
)

// File delivers rows to a local file. Readers see the old file or the new one,
// never part of either.
type File struct {
	// Path starts from [Build.Dir] if it is relative. Its folders are created.
	Path string
	// Format, if empty, follows from the extension of Path.
	Format Format
}

func (f File) format() Format {
	if f.Format != "" {
		return f.Format
	}
	switch ext := strings.TrimPrefix(strings.ToLower(filepath.Ext(f.Path)), "."); ext {
	case "jsonl", "ndjson":
		return JSON
	default:
		return Format(ext)
	}
}

// Settings implements [Materializer].
func (f File) Settings() (Settings, error) {
	format := f.format()
	return newSettings("file").
		refuse(f.Path == "", "needs a path").
		refuse(strings.Contains(f.Path, "://"), "needs a local path, not a URL").
		refuse(format != Parquet && format != CSV && format != JSON, "needs a format of parquet, csv or json, not %q", format).
		text("path", f.Path).text("format", string(format)).done()
}

// Traits implements [Describer].
func (f File) Traits() Traits {
	return Traits{Output: OutputFile, Path: f.Path, Overwrites: true, History: History{None: true}, SQLOnly: deliverIt, Contained: true}
}

// Shape implements [Shaper].
func (File) Shape(d *engine.Dialect, source, _ []engine.Column) ([]engine.Column, error) {
	return source, canExport(d)
}

func canExport(d *engine.Dialect) error {
	if d.Spelling.Export == nil {
		return fmt.Errorf("%s cannot write a local file: put this model on a DuckDB engine", d.SQL)
	}
	return nil
}

// Write implements [Materializer].
func (f File) Write(ctx context.Context, b *Build) (o Outcome, err error) {
	if err := canExport(b.dialect()); err != nil {
		return o, err
	}
	path := f.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.Dir, path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return o, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return o, err
	}
	// A folder of its own lets the draft keep the extension, which selects
	// compression, without matching a reader's glob.
	aside, err := os.MkdirTemp(filepath.Dir(path), ".interlace-")
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(aside)) }()
	draft := filepath.Join(aside, filepath.Base(path))
	literal, err := b.dialect().SQL.Literal(draft)
	if err != nil {
		return o, err
	}
	if err := b.scan(ctx, b.dialect().Spelling.Export(b.Source, literal, string(f.format())), &o.Inserted); err != nil {
		return o, err
	}
	if err := flush(draft); err != nil {
		return o, err
	}
	return o, os.Rename(draft, path)
}

// flush keeps a crash from leaving the new name on a file that is still empty.
func flush(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Statement runs the model's SQL as written: an INSERT, UPDATE, DELETE or MERGE
// of a table that Interlace does not own.
type Statement struct{}

// Settings implements [Materializer].
func (Statement) Settings() (Settings, error) { return Settings{Kind: "statement"}, nil }

// Traits implements [Describer].
func (Statement) Traits() Traits {
	return Traits{Output: OutputStatement, History: History{None: true}, Contained: true, SQLOnly: "return rows from it, and write them from a SQL statement model"}
}

// Shape implements [Shaper]. A statement has no columns.
func (Statement) Shape(*engine.Dialect, []engine.Column, []engine.Column) ([]engine.Column, error) {
	return nil, nil
}

// Write implements [Materializer]. Engines give one count for a MERGE, which is
// reported as Updated.
func (Statement) Write(ctx context.Context, b *Build) (Outcome, error) {
	tokens, err := sqltree.Lex(b.dialect().SQL, b.Source)
	if err != nil {
		return Outcome{}, err
	}
	n, err := b.Tx.Exec(ctx, b.Source)
	if err != nil {
		return Outcome{}, err
	}
	switch verb(tokens) {
	case "insert":
		return Outcome{Inserted: n}, nil
	case "delete":
		return Outcome{Deleted: n}, nil
	}
	return Outcome{Updated: n}, nil
}

// verb returns the keyword that says what a statement does, past any WITH clause.
func verb(tokens []sqltree.Token) string {
	depth := 0
	for _, t := range tokens {
		switch word := sqltree.Fold(t.Text); word {
		case "(":
			depth++
		case ")":
			depth--
		case "insert", "update", "delete", "merge":
			if depth == 0 {
				return word
			}
		}
	}
	return ""
}
