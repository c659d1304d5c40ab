package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/seed"
	"github.com/interlace-go/interlace/project/internal/sqltext"
	"github.com/interlace-go/interlace/project/internal/textfile"
)

// Seed is a small table kept as CSV, as in seeds/.
type Seed struct {
	Name string
	// CSV is the file's content. Its encoding, delimiter and types are
	// detected, and what is ambiguous is refused.
	CSV []byte
	// Columns gives types and descriptions to some or all of the columns.
	Columns []interlace.Column
	// Settings has the keys of csv_settings, such as delimiter and date_order.
	Settings    map[string]any
	Description string
}

// Model returns the seed as a model, which is rebuilt when its rows change. A
// fault is in its Err, with the line of the CSV in Line.
func (s Seed) Model() interlace.Model { return s.model(s.parse()) }

func (s Seed) model(table *seed.Table, err error) interlace.Model {
	if placed, ok := errors.AsType[*seed.Error](err); ok {
		return interlace.Model{Name: s.Name, Line: placed.Line, Err: kit.Invalid(errors.New(placed.Message))}
	} else if err != nil {
		return interlace.Model{Name: s.Name, Err: kit.Invalid(err)}
	}
	m := interlace.Model{
		Name: s.Name, Description: s.Description, Version: table.Hash(), Pure: true, Contract: interlace.ContractExact,
		Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) { return table.Reader() },
	}
	casts := map[string]string{} // of the types that only the database can read from text
	for _, c := range table.Columns() {
		column := interlace.Column{Name: c.Name, Type: c.Type}
		if i := slices.IndexFunc(s.Columns, func(d interlace.Column) bool { return sqltree.Fold(d.Name) == sqltree.Fold(c.Name) }); i >= 0 {
			column.Description = s.Columns[i].Description
		}
		if c.Cast {
			casts[sqltree.Fold(c.Name)] = "CAST(" + sqltree.DuckDB.Quote(c.Name) + " AS " + c.Type + ")"
		}
		m.Columns = append(m.Columns, column)
	}
	if len(casts) > 0 {
		// An exact contract would see the text, not the table.
		m.Materialize, m.Contract = kit.Decorate(materialize.Replace{}, kit.Digest(casts), nil, casts), interlace.ContractFloor
	}
	return m
}

func (s Seed) parse() (*seed.Table, error) {
	settings, err := seed.ParseSettings(s.Settings)
	if err != nil {
		return nil, err
	}
	opts := seed.Options{Settings: settings}
	for _, c := range s.Columns {
		if err := sqltext.CheckType(c.Type); err != nil {
			return nil, err
		}
		opts.Columns = append(opts.Columns, seed.Column{Name: c.Name, Type: c.Type})
	}
	return seed.Parse(s.CSV, opts)
}

// readSeed makes the model of a seed's file. A fault is in the model's Err.
func readSeed(fsys fs.FS, file string, s Seed, encoding, cacheDir string) (interlace.Model, []Warning) {
	info, err := fs.Stat(fsys, file)
	if err == nil && info.Size() > textfile.MaxSize {
		err = fmt.Errorf("the file is larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	if err == nil {
		s.CSV, err = fs.ReadFile(fsys, file)
	}
	if err != nil {
		return s.model(nil, err), nil
	}
	table, err := s.parse()
	if err != nil {
		return s.model(nil, err), nil
	}
	var warnings []Warning
	if strings.EqualFold(path.Ext(file), ".tsv") && s.Settings["delimiter"] == nil && len(table.Columns()) > 1 && !bytes.Contains(s.CSV, []byte("\t")) {
		warnings = append(warnings, Warning{Message: fmt.Sprintf("the .tsv file has no tab, so another delimiter splits it into %d columns: set csv_settings.delimiter", len(table.Columns()))})
	}
	for _, w := range table.Warnings {
		warnings = append(warnings, Warning{Line: w.Line, Message: w.Message})
	}
	return s.model(table, nil), warnings
}
