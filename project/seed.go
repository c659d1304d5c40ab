package project

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/seed"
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
		return interlace.Model{Name: s.Name, Line: placed.Line, Err: invalid{errors.New(placed.Message)}}
	} else if err != nil {
		return interlace.Model{Name: s.Name, Err: invalid{err}}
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
		m.Materialize, m.Contract = decorated{inner: materialize.Replace{}, digest: digest(casts), columns: casts}, interlace.ContractFloor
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
		if err := checkType(c.Type); err != nil {
			return nil, err
		}
		opts.Columns = append(opts.Columns, seed.Column{Name: c.Name, Type: c.Type})
	}
	return seed.Parse(s.CSV, opts)
}

func (l *loader) declareSeeds() {
	declared := map[string]*node.Node{}
	for _, n := range l.entries("seeds") {
		name := sqltree.Fold(n.Get("name").Text)
		if first := declared[name]; first != nil {
			l.Fail(n.Pos, "duplicate seed %s: it is declared at %s too", name, first.Pos)
		}
		declared[name] = n
	}
	unused, files := maps.Clone(declared), []string{}
	for _, file := range l.find("seeds", ".csv", ".tsv") {
		u := l.newUnit(file)
		u.kind, u.build, u.options = seedResource, u.buildSeed, &node.Node{Kind: node.Map}
		for _, key := range []string{"schema", "database"} {
			if f := l.settings.defaults.Get(key); f != nil {
				u.options.Set(f)
			}
		}
		u.own = declared[sqltree.Fold(u.label)]
		u.options = u.expandTyped(layer(u.options, u.own))
		u.model.Name = u.qualify(u.label)
		l.units, files = append(l.units, u), append(files, u.label)
		delete(unused, sqltree.Fold(u.label))
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		l.Fail(unused[name].Pos, "the seed %s has no file %[1]s.csv below seeds/%s", name, node.Suggest(name, files))
	}
}

func (u *unit) buildSeed() {
	o := u.options
	u.Only(u.own, "name", "description", "columns", "audits", "tags", "database", "schema", "csv_settings")
	if n := u.otherDatabase(); n != nil {
		u.Fail(n.Pos, "a seed is stored in the home database: deliver it to %s with a model that reads it", n.Text)
	}
	u.listedColumns()
	u.audit(o.Get("audits"), "")
	s := Seed{Name: u.model.Name, Columns: u.model.Columns, Description: u.Text(o.Get("description")), Settings: map[string]any{}}
	if n := o.Get("csv_settings"); n != nil {
		for _, f := range u.Fields(n) {
			if s.Settings[f.Key] = f.Value(); f.Key == "na_values" {
				s.Settings[f.Key] = asWritten(f).Value()
			}
		}
		_, err := seed.ParseSettings(s.Settings)
		u.OK(n.Pos, err)
	}
	var err error
	if s.CSV, err = u.readBytes(u.model.File, textfile.MaxSize); u.OK(u.pos(), err) && len(u.Errors) == 0 {
		table, err := s.parse()
		m := s.model(table, err)
		if err == nil {
			if strings.EqualFold(path.Ext(u.model.File), ".tsv") && s.Settings["delimiter"] == nil && len(table.Columns()) > 1 && !bytes.Contains(s.CSV, []byte("\t")) {
				u.Warn(u.pos(), "the .tsv file has no tab, so another delimiter splits it into %d columns: set csv_settings.delimiter", len(table.Columns()))
			}
			for _, w := range table.Warnings {
				u.Warn(node.Pos{File: u.model.File, Line: w.Line}, "%s", w.Message)
			}
		}
		u.model.Line = m.Line
		u.adopt(m)
	}
}

// asWritten returns a copy of n whose scalars are text, so that 1.50 and True
// keep the spelling that a file is compared with.
func asWritten(n *node.Node) *node.Node {
	out := *n
	if n.Text != "" {
		out.Kind = node.String
	}
	out.Items, out.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for _, children := range [][]*node.Node{out.Items, out.Fields} {
		for i, child := range children {
			children[i] = asWritten(child)
		}
	}
	return &out
}
