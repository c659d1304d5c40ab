// Package diff compares two tables on one engine. The engine does the work:
// only counts and a few sample rows come back.
package diff

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// Table is one side of a comparison.
type Table struct {
	Name    engine.Name
	Columns []engine.Column
}

// Tolerance is how far apart two numbers may be.
type Tolerance struct{ Absolute, Relative float64 }

// The kinds of number, which are the keys of Comparison.ByType.
const (
	integer = "integer"
	decimal = "decimal"
	float   = "float"
)

// Comparison says how to compare two tables' rows.
type Comparison struct {
	DB          engine.Session
	Left, Right Table
	// Shared is true if both sides are known to read one table.
	Shared bool

	Key, Exclude     []string
	ByColumn, ByType map[string]Tolerance
	// Bound, if there is a Cursor, keeps the rows within that distance of its largest value.
	Cursor string
	Bound  materialize.Span
	// Samples is the most rows to show of each kind of difference.
	Samples int
}

// Change is a column whose type differs. The type is empty on a side that lacks it.
type Change struct{ Column, Left, Right string }

// Schema lists the columns that differ, whatever their order.
func Schema(left, right []engine.Column) []Change {
	var changes []Change
	for _, l := range left {
		if r, _ := contract.Find(right, l.Name); r.Type != l.Type {
			changes = append(changes, Change{l.Name, l.Type, r.Type})
		}
	}
	for _, r := range right {
		if _, ok := contract.Find(left, r.Name); !ok {
			changes = append(changes, Change{r.Name, "", r.Type})
		}
	}
	return changes
}

// Result is how the rows differ.
type Result struct {
	// Key is what paired the rows; it is empty if a side lacks part of the key.
	Key []string
	// Since is the smallest cursor value that was compared, if there was a bound.
	Since                               string
	Equal, Unequal, LeftOnly, RightOnly int64
	// ByColumn counts the unequal pairs that differ in each column.
	ByColumn map[string]int64
	// Columns names the cells of Samples.
	Columns []string
	Samples []Sample
}

// Sample is a pair of rows as text. A missing row, and a NULL, are nil.
type Sample struct {
	Left, Right []*string
	Differs     []string
}

// column is one that both sides have, and that is not excluded.
type column struct {
	left, right engine.Column
	// number is its kind of number, if it is one on both sides. Other columns are compared as text.
	number    string
	tolerance Tolerance
	// pairs is true if rows pair on it.
	pairs bool
}

// Rows compares the rows.
func (c Comparison) Rows(ctx context.Context) (*Result, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	res := &Result{ByColumn: map[string]int64{}}
	if !slices.ContainsFunc(c.Key, func(name string) bool { return !c.inBoth(name) }) {
		res.Key = slices.Clone(c.Key)
	}
	q := &query{Comparison: c, d: c.DB.Dialect(), columns: c.columns(res.Key)}
	var err error
	if res.Since, err = q.bound(ctx); err != nil {
		return nil, err
	}
	if err := q.count(ctx, res); err != nil {
		return nil, err
	}
	if res.Unequal+res.LeftOnly+res.RightOnly == 0 || c.Samples <= 0 {
		return res, nil
	}
	return res, q.sample(ctx, res)
}

func (c Comparison) validate() error {
	var errs []error
	for _, name := range c.Key {
		if has(c.Exclude, name) {
			errs = append(errs, model.Invalid("%s is in the key, so it cannot be excluded", name))
		}
		if _, ok := contract.Find(slices.Concat(c.Left.Columns, c.Right.Columns), name); !ok {
			errs = append(errs, model.Invalid("the key names %s, which is not among the columns: %s", name, strings.Join(contract.Names(c.Right.Columns), ", ")))
		}
	}
	for kind := range c.ByType {
		if !has([]string{integer, decimal, float}, kind) {
			errs = append(errs, model.Invalid("a tolerance by type is for integer, decimal or float, not %q", kind))
		}
	}
	for _, tolerances := range []map[string]Tolerance{c.ByColumn, c.ByType} {
		for name, t := range tolerances {
			if !(t.Absolute >= 0 && t.Relative >= 0) {
				errs = append(errs, model.Invalid("the tolerance of %s must be zero or more", name))
			}
		}
	}
	return errors.Join(errs...)
}

func (c Comparison) inBoth(name string) bool {
	_, left := contract.Find(c.Left.Columns, name)
	_, right := contract.Find(c.Right.Columns, name)
	return left && right
}

func (c Comparison) columns(key []string) []column {
	var columns []column
	for _, left := range c.Left.Columns {
		right, ok := contract.Find(c.Right.Columns, left.Name)
		if !ok || has(c.Exclude, left.Name) {
			continue
		}
		col := column{left: left, right: right, number: commonNumber(left.Type, right.Type), pairs: has(key, left.Name)}
		if col.number != "" && !col.pairs {
			if col.tolerance, ok = lookup(c.ByColumn, left.Name); !ok {
				col.tolerance, _ = lookup(c.ByType, col.number)
			}
		}
		col.pairs = col.pairs || len(key) == 0 && col.tolerance == Tolerance{}
		columns = append(columns, col)
	}
	return columns
}

// commonNumber returns the kind of number that holds both types, if any does.
func commonNumber(a, b string) string {
	kinds := []string{integer, decimal, float}
	i, j := slices.Index(kinds, number(a)), slices.Index(kinds, number(b))
	if i < 0 || j < 0 {
		return ""
	}
	return kinds[max(i, j)]
}

func number(typ string) string {
	if strings.HasSuffix(typ, "]") {
		return ""
	}
	switch sqltree.Fold(typ[:strings.IndexAny(typ+" ", "( ")]) {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "hugeint",
		"utinyint", "usmallint", "uinteger", "ubigint", "uhugeint":
		return integer
	case "decimal", "numeric":
		return decimal
	case "float", "real", "double":
		return float
	}
	return ""
}

func has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return sqltree.Fold(n) == sqltree.Fold(name) })
}

func lookup(tolerances map[string]Tolerance, name string) (Tolerance, bool) {
	for key, t := range tolerances {
		if sqltree.Fold(key) == sqltree.Fold(name) {
			return t, true
		}
	}
	return Tolerance{}, false
}
