package project

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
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
	// FreshnessColumn is a column that is set to the present whenever a row is
	// written, or FreshnessQuery a query whose result changes when the data does.
	// With neither, a refresh takes a table to have changed.
	FreshnessColumn, FreshnessQuery string
	Description                     string
}

// Model returns the source as a model that stores nothing. A fault is in its Err.
func (s Source) Model() interlace.Model {
	if err := s.validate(); err != nil {
		return interlace.Model{Name: s.Name, Err: kit.Invalid(err)}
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
		m.SQL, m.Contract = kit.ReplaceColumns(m.SQL, kit.Casts(s.Columns)), interlace.ContractNone
	}
	if s.FreshnessColumn != "" {
		m.Probe = columnProbe("(SELECT * FROM "+from+")", sqltree.DuckDB.Quote(s.FreshnessColumn))
	}
	return m
}

// columnProbe returns the number of rows, and the newest of them. The greatest
// value alone would miss a deletion, and a row written with that same value.
func columnProbe(rows, column string) string {
	return fmt.Sprintf("SELECT (SELECT count(*) FROM %[1]s AS _count) AS _rows, _new.* FROM %[1]s AS _new "+
		"WHERE %[2]s IS NOT DISTINCT FROM (SELECT max(%[2]s) FROM %[1]s AS _max)", rows, column)
}

func (s Source) validate() error {
	switch {
	case s.Expression != "" && s.Table != engine.Name{}:
		return errors.New("a source has a table or an expression, not both")
	case s.FreshnessColumn != "" && s.FreshnessQuery != "":
		return errors.New("a source's freshness is a column or a query, not both")
	}
	for _, c := range s.Columns {
		if err := sqltext.CheckType(c.Type); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}
