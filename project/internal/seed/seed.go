// Package seed makes a model of a CSV file, as people save them. A column gets
// a type only if that loses nothing, and where a file could be read in two ways
// the error names the setting that settles it.
package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
)

// MaxSize is the most bytes in a file.
const MaxSize = 256 << 20

// ErrTooLarge is the fault of a file of more than [MaxSize] bytes.
var ErrTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB: read it in a model, with read_csv", MaxSize>>20)

// File is a seed's file, with what is declared of it.
type File struct {
	// Path may be empty.
	Path    string
	CSV     []byte
	Columns []interlace.Column
	// Settings has the keys of csv_settings.
	Settings map[string]any
	// Encoding is the default of that setting.
	Encoding string
	// CacheDir, if set, is where to keep the summary of a large file.
	CacheDir string
}

// Warning is a doubt about a line of the file, or about all of it if Line is zero.
type Warning struct {
	Line    int
	Message string
}

// Model returns the file as a model that lacks only a name. A fault is in its
// Err, with the line of the CSV in Line.
func (f File) Model() (interlace.Model, []Warning) {
	m, warnings, err := f.model()
	if placed, ok := errors.AsType[*lineError](err); ok {
		return interlace.Model{Line: placed.line, Err: errors.New(placed.message)}, nil
	} else if err != nil {
		return interlace.Model{Err: err}, nil
	}
	return m, warnings
}

func (f File) model() (interlace.Model, []Warning, error) {
	if len(f.CSV) > MaxSize {
		return interlace.Model{}, nil, ErrTooLarge
	}
	set, err := parseSettings(f.Settings)
	if err != nil {
		return interlace.Model{}, nil, err
	}
	set.encoding = cmp.Or(set.encoding, f.Encoding)
	entry := f.cacheEntry()
	if s, ok := entry.load(); ok {
		return s.model(f.Columns, func() (*table, error) { return parse(f.CSV, f.Columns, set) }), s.Warnings, nil
	}
	t, err := parse(f.CSV, f.Columns, set)
	if err != nil {
		return interlace.Model{}, nil, err
	}
	s := summary{Version: t.version(), Warnings: t.warnings}
	for _, c := range t.columns {
		s.Columns = append(s.Columns, interlace.Column{Name: c.name, Type: c.typ})
	}
	if strings.EqualFold(path.Ext(f.Path), ".tsv") && set.delimiter == "" && len(t.columns) > 1 && t.body.comma != '\t' {
		s.Warnings = append(s.Warnings, Warning{Message: fmt.Sprintf("the .tsv file is split at %q, not at tabs: set csv_settings.delimiter", t.body.comma)})
	}
	if err := entry.store(s); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		s.Warnings = append(s.Warnings, Warning{Message: fmt.Sprintf("the seed will be parsed again at each load: %v", err)})
	}
	return s.model(f.Columns, func() (*table, error) { return t, nil }), s.Warnings, nil
}

// summary is all that a plan needs of a seed.
type summary struct {
	Version  string
	Columns  []interlace.Column
	Warnings []Warning
}

func (s summary) model(declared []interlace.Column, load func() (*table, error)) interlace.Model {
	m := interlace.Model{Version: s.Version, Pure: true, Columns: s.Columns, Contract: interlace.ContractExact}
	m.Func = func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		t, err := load()
		if err != nil {
			return nil, err
		}
		return t.reader(), nil
	}
	descriptions := map[string]string{}
	for _, c := range declared {
		descriptions[c.Name] = c.Description
	}
	for i, c := range m.Columns {
		m.Columns[i].Description = descriptions[c.Name]
	}
	if c := newCasting(m.Columns); len(c.casts) > 0 {
		m.Materialize = c
		m.Contract = interlace.ContractFloor // an exact one would see the text, not the table
	}
	return m
}
