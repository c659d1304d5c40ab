package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Source names data that something else keeps up, as in sources/*.yml.
type Source struct {
	Name string
	// Table is where the data is. Its Table defaults to Name.
	Table engine.Name
	// Expression, in place of Table, is a query or anything that can follow FROM.
	Expression string
	// Columns that have a type are cast to it when read, unless Contract is
	// true: then they must be exactly the data's columns.
	Columns  []interlace.Column
	Contract bool
	// Checks run before the models that read the source.
	Checks []check.Check
	// FreshnessColumn is a column whose largest value changes whenever the data
	// does, or FreshnessQuery a query whose result does. With neither, a
	// refresh takes a table to have changed.
	FreshnessColumn, FreshnessQuery string
	Description                     string
}

// Model returns the source as a model that stores nothing. A fault is in its Err.
func (s Source) Model() interlace.Model {
	if err := s.validate(); err != nil {
		return interlace.Model{Name: s.Name, Err: invalid{err}}
	}
	from := sqltext.Trim(s.Expression)
	if from == "" {
		from = sqltree.DuckDB.Quote(s.Table.Catalog, s.Table.Schema, cmp.Or(s.Table.Table, s.Name))
	} else if sqltext.StartsWith(from, "select", "with", "from", "values", "pivot", "unpivot") {
		from = "(" + from + ") AS q"
	}
	m := interlace.Model{
		Name: s.Name, SQL: "SELECT * FROM " + from, Materialize: materialize.Ephemeral{}, Probe: s.FreshnessQuery,
		Columns: s.Columns, Contract: interlace.ContractExact, Checks: s.Checks, Description: s.Description,
	}
	if !s.Contract {
		m.SQL, m.Contract = replaceColumns(m.SQL, castsOf(s.Columns)), interlace.ContractNone
	}
	if s.FreshnessColumn != "" {
		m.Probe = "SELECT max(" + sqltree.DuckDB.Quote(s.FreshnessColumn) + ") FROM " + from
	}
	return m
}

func (s Source) validate() error {
	switch {
	case s.Expression != "" && s.Table != engine.Name{}:
		return errors.New("a source has a table or an expression, not both")
	case s.FreshnessColumn != "" && s.FreshnessQuery != "":
		return errors.New("a source's freshness is a column or a query, not both")
	}
	for _, c := range s.Columns {
		if err := checkType(c.Type); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}

// entries returns the named maps under a key in a folder's YAML files.
func (l *loader) entries(dir string) []*node.Node {
	var entries []*node.Node
	for _, file := range l.find(dir, ".yml", ".yaml") {
		tree := l.readTree(file)
		l.Only(tree, dir, "version")
		for _, n := range l.Items(tree.Get(dir)) {
			if l.Need(n, "name", "each entry under "+dir) != "" {
				entries = append(entries, n)
			}
		}
	}
	return entries
}

func (l *loader) declareSources() {
	taken := map[string]bool{}
	for _, u := range l.units {
		taken[keyOf(u.model.Name)] = true
	}
	for _, n := range l.entries("sources") {
		u := l.newUnit(n.File)
		u.kind, u.label, u.build = sourceResource, u.Text(n.Get("name")), u.buildSource
		u.own, u.model.Name, u.model.Line = n, u.label, n.Line
		if taken[keyOf(u.label)] { // a model is often named after the source that it reads
			u.model.Name = "sources." + u.label
		}
		u.options = u.expandTyped(n)
		l.units = append(l.units, u)
	}
}

func (u *unit) buildSource() {
	o := u.options
	u.Only(o, "name", "database", "schema", "table", "expression", "description", "columns", "audits", "contract", "type_enforcement", "freshness", "tags")
	u.listedColumns()
	u.audit(o.Get("audits"), "")
	u.enforceContract()
	s := Source{
		Name: u.model.Name, Expression: u.sql(u.source(o.Get("expression"))), Description: u.Text(o.Get("description")),
		Table:   engine.Name{Catalog: u.Text(u.otherDatabase()), Schema: u.Text(o.Get("schema")), Table: u.Text(o.Get("table"))},
		Columns: slices.Clone(u.model.Columns), Contract: u.model.Contract == interlace.ContractExact, Checks: u.model.Checks,
	}
	if s.Expression == "" {
		s.Table.Table = cmp.Or(s.Table.Table, u.label)
	}
	if !u.Bool(o.Get("type_enforcement"), true) && !s.Contract {
		for i := range s.Columns {
			s.Columns[i].Type = ""
		}
	}
	u.freshness(&s, o.Get("freshness"))
	u.adopt(s.Model())
}

// adopt takes a model that a public constructor made.
func (u *unit) adopt(m interlace.Model) {
	if u.OK(u.pos(), m.Err) {
		m.File, m.Line, m.Checks, m.Tags = u.model.File, u.model.Line, u.model.Checks, u.Strings(u.options.Get("tags"))
		m.Engine, _ = u.config.place("")
		u.model = m
	}
}

// listedColumns reads columns as YAML files give them: a list of maps with a name.
func (u *unit) listedColumns() {
	for _, n := range u.Items(u.options.Get("columns")) {
		u.Only(n, "name", "type", "description", "audits")
		u.declareColumn(u.Need(n, "name", "each column"), n)
	}
}

func (u *unit) freshness(s *Source, n *node.Node) {
	u.Only(n, "strategy", "column", "query", "type", "lag_tolerance")
	u.Choice(n.Get("type"), "", "timestamp", "integer", "string")
	switch u.Choice(n.Get("strategy"), "adapter", "adapter", "column", "sql") {
	case "column":
		s.FreshnessColumn = u.Need(n, "column", "the freshness strategy column")
	case "sql":
		u.Need(n, "query", "the freshness strategy sql")
		s.FreshnessQuery = u.sql(u.source(n.Get("query")))
	default:
		u.Refuse(n, "needs strategy: column or strategy: sql", "column", "query")
	}
	if f := n.Get("lag_tolerance"); u.Duration(f) > 0 {
		u.Warn(f.Pos, "lag_tolerance has no effect: any change in freshness refreshes the readers")
	}
}
