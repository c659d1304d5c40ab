// Package patch describes changes that wait beside a table: how to read the
// table as it will be, and how to apply them exactly once.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Op is the column of [Patch.Rows] that says what a row stands for.
const Op = "__il_op"

// The values of Op.
const (
	// Removed only names a key.
	Removed = "0"
	// Kept is a row that the table will have.
	Kept = "1"
	// Added is Kept, for a key that the table is known to lack.
	Added = "2"
)

// Patch gives some keys of a table new rows, or none. A key need not be unique:
// Rows has all the rows that each of its keys will have. Its JSON is stored.
type Patch struct {
	Table   engine.Name     `json:"table"`
	Columns []engine.Column `json:"columns"`
	// Rows has Columns and Op.
	Rows engine.Name `json:"rows"`
	// Key is empty if the patch only adds rows.
	Key []engine.Column `json:"key,omitempty"`
	// NullKeys is true if a key in Rows may have a NULL.
	NullKeys bool `json:"nullKeys,omitempty"`
	// Unique is true if a key has one row at most in Table and in Rows, and is Kept only if Table has it.
	Unique bool `json:"unique,omitempty"`

	// Token is a table of one row, which the transaction that applies the patch deletes.
	Token engine.Name `json:"token,omitzero"`
	// After is how many rows Table has with the patch, if nothing else tells whether it was applied.
	After int64 `json:"after,omitempty"`
}

// Draft is a patch while a strategy writes it.
type Draft struct {
	Patch
	// Begun is true once Rows exists.
	Begun bool
	// Mixed is true once a write has made Unique false for good.
	Mixed bool
}

// ErrNeedsCopy means that a write is more than a patch can describe.
var ErrNeedsCopy = errors.New("the write cannot be staged")

// Fits reports whether a table with these columns can be patched by this key.
// Equality must be exact for the key's types, and the same in a join as in DISTINCT.
func Fits(d *engine.Dialect, columns, key []engine.Column) bool {
	return !slices.ContainsFunc(columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, Op) }) &&
		!slices.ContainsFunc(key, func(c engine.Column) bool { return !Matches(d, c) })
}

// Matches reports whether a column can be part of a key.
func Matches(d *engine.Dialect, c engine.Column) bool {
	switch d.ParseType(c.Type).Kind {
	case engine.KindBoolean, engine.KindInteger, engine.KindDecimal, engine.KindText, engine.KindEnum, engine.KindBlob, engine.KindUUID, engine.KindDate, engine.KindTimestamp:
		return true
	}
	return false
}

// Result returns a query of the table as it will be. It is right until the patch is applied.
func (p *Patch) Result(d *engine.Dialect) string {
	stays := "SELECT " + list(d, "_old.", p.Columns) + " FROM " + d.Table(p.Table) + " AS _old"
	if len(p.Key) > 0 {
		stays += " WHERE NOT " + p.Has(d, "_old")
	}
	return stays + " UNION ALL " + p.kept(d)
}

// Has returns a condition that holds if the patch has the key of a relation's row.
func (p *Patch) Has(d *engine.Dialect, alias string) string {
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s AS __il_patch WHERE %s)", d.Table(p.Rows), p.sameKey(d, alias, "__il_patch"))
}

func (p *Patch) kept(d *engine.Dialect) string {
	return "SELECT " + list(d, "", p.Columns) + " FROM " + d.Table(p.Rows) + " WHERE " + Op + " <> " + Removed
}

func (p *Patch) sameKey(d *engine.Dialect, left, right string) string {
	same := make([]string, len(p.Key))
	for i, c := range p.Key {
		l, r := left+"."+d.Quote(c.Name), right+"."+d.Quote(c.Name)
		same[i] = l + " = " + r
		if p.NullKeys {
			same[i] = d.SameKey(l, r, c.Type)
		}
	}
	return strings.Join(same, " AND ")
}

func list(d *engine.Dialect, qualifier string, columns []engine.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = qualifier + d.Quote(c.Name)
	}
	return strings.Join(names, ", ")
}
