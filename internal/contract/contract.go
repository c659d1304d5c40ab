// Package contract holds a model's output to its declared columns.
package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/translate"
)

// Types remembers how engines spell type names. The zero value is ready.
type Types struct {
	known      sync.Map
	collations collations
}

// Normalize returns an engine's own spelling of a DuckDB type name.
func (t *Types) Normalize(ctx context.Context, db engine.Engine, typ string) (string, error) {
	key := [2]string{string(db.Dialect().SQL), typ}
	if spelt, ok := t.known.Load(key); ok {
		return spelt.(string), nil
	}
	cast := typ
	if to := db.Dialect(); to.SQL != sqltree.DuckDB {
		var err error
		if cast, err = translate.Type(typ, to); err != nil {
			return "", model.Invalid("type %s: %w", typ, err)
		}
	}
	columns, err := db.Describe(ctx, "SELECT CAST(NULL AS "+cast+") AS c")
	if err != nil {
		return "", model.Invalid("type %s: %w", typ, err)
	}
	t.known.Store(key, columns[0].Type)
	return columns[0].Type, nil
}

// Verify checks a model's contract. An exact one binds what its query or
// function gives, and a floor binds its table, to which a strategy may have
// added. Either is nil if it is not known yet.
func (t *Types) Verify(ctx context.Context, db engine.Engine, d *model.Def, output, table []engine.Column) error {
	actual, missing := table, "K001"
	if d.Contract == def.ContractExact {
		actual, missing = output, "K010"
	}
	if d.Contract == def.ContractNone || len(d.Columns) == 0 || actual == nil {
		return nil
	}
	var faults []string
	for _, want := range d.Columns {
		got, ok := Find(actual, want.Name)
		if !ok {
			faults = append(faults, fmt.Sprintf("column %s is declared but missing (%s)", want.Name, missing))
			continue
		}
		if want.Type == "" || strings.EqualFold(want.Type, got.Type) {
			continue
		}
		spelt, err := t.Normalize(ctx, db, want.Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", want.Name, err)
		}
		if !strings.EqualFold(spelt, got.Type) {
			faults = append(faults, fmt.Sprintf("column %s is %s, not %s (K013)", want.Name, got.Type, spelt))
		}
	}
	for _, got := range actual {
		if _, ok := Find(d.DeclaredColumns(), got.Name); !ok && d.Contract == def.ContractExact {
			faults = append(faults, fmt.Sprintf("column %s is not declared (K011)", got.Name))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("%w: %s; change the query or the declared columns", model.ErrContract, strings.Join(faults, ", "))
	}
	return nil
}

// Find returns the column of that name, ignoring case.
func Find(columns []engine.Column, name string) (engine.Column, bool) {
	name = sqltree.Fold(name)
	if i := slices.IndexFunc(columns, func(c engine.Column) bool { return sqltree.Fold(c.Name) == name }); i >= 0 {
		return columns[i], true
	}
	return engine.Column{}, false
}

// Require returns an error for the first of names that is not among columns,
// unless columns is nil. The error says that user needs it of owner.
func Require(columns []engine.Column, names []string, user, owner string) error {
	for _, name := range names {
		if _, ok := Find(columns, name); !ok && columns != nil {
			return model.Invalid("%s names the column %q, but %s has only %s", user, name, owner, strings.Join(Names(columns), ", "))
		}
	}
	return nil
}

// Names returns the columns' names.
func Names(columns []engine.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
