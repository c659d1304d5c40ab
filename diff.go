package interlace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/diff"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// DiffOptions says what [Warehouse.Diff] compares.
type DiffOptions struct {
	// From and To are environments. Each defaults to prod.
	From, To string
	// Models are full names. Empty means every model that has a view in either.
	Models []string
	// Rules says how to compare each model's rows, by its name.
	Rules map[string]DiffRules
	// SchemaOnly reads no rows.
	SchemaOnly bool
	// Bound keeps the rows whose cursor is within that distance of its largest
	// value on either side. Zero keeps all, as does a model without a cursor.
	Bound materialize.Span
	// Samples is the most rows to give of each kind of difference. Zero gives none.
	Samples int
}

// DiffRules says how to compare one model's rows. The zero value compares whole rows exactly.
type DiffRules struct {
	// Key pairs the rows, and need not be unique. Without one, rows pair on all
	// the columns that have no tolerance.
	Key []string
	// Exclude lists columns whose values are not compared. Their types still are.
	Exclude []string
	// Cursor is the time or integer column for [DiffOptions.Bound].
	Cursor string
	// ByColumn wins over ByType, whose keys are integer, decimal and float.
	ByColumn, ByType map[string]Tolerance
}

// Tolerance lets two numbers match if they differ by at most Absolute, or by at
// most Relative times the larger.
type Tolerance struct {
	Absolute, Relative float64
}

// Diff is how two environments differ.
type Diff struct {
	From   string      `json:"from"`
	To     string      `json:"to"`
	Models []ModelDiff `json:"models"`
}

// Equal is true if no model differs.
func (d *Diff) Equal() bool {
	return !slices.ContainsFunc(d.Models, func(m ModelDiff) bool { return !m.Equal })
}

// ModelDiff is how one model differs.
type ModelDiff struct {
	Model string `json:"model"`
	Equal bool   `json:"equal"`
	// OnlyIn names the environment that has the model, if the other lacks it.
	OnlyIn string `json:"onlyIn,omitempty"`
	// Columns are those that differ. Their order does not count.
	Columns []ColumnDiff `json:"columns,omitempty"`
	// Rows compares the columns that both sides have. It is nil if no rows were read.
	Rows *RowDiff `json:"rows,omitempty"`
}

// ColumnDiff is a column's type on each side, or empty on a side that lacks it.
type ColumnDiff struct {
	Column string `json:"column"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// RowDiff counts a model's rows by how they compare.
type RowDiff struct {
	// Key is what paired the rows. It is empty if a side lacks part of the rules' key.
	Key []string `json:"key,omitempty"`
	// Since is the smallest cursor value that was compared, if there was a bound.
	Since    string `json:"since,omitempty"`
	Equal    int64  `json:"equal"`
	Unequal  int64  `json:"unequal"`
	OnlyFrom int64  `json:"onlyFrom"`
	OnlyTo   int64  `json:"onlyTo"`
	// ByColumn counts the unequal pairs that differ in each column.
	ByColumn map[string]int64 `json:"byColumn,omitempty"`
	// Columns names the values in Samples.
	Columns []string    `json:"columns,omitempty"`
	Samples []RowSample `json:"samples,omitempty"`
}

// RowSample is a pair of rows that differ, as text. A missing row, and a NULL, are nil.
type RowSample struct {
	From []*string `json:"from"`
	To   []*string `json:"to"`
	// Differs names the columns in which the two rows do.
	Differs []string `json:"differs,omitempty"`
}

// Diff compares the columns and rows that two environments publish. The work is
// done by each model's engine, which must be the same on both sides.
func (w *Warehouse) Diff(ctx context.Context, opts DiffOptions) (*Diff, error) {
	if b := opts.Bound; b.Months < 0 || b.Duration < 0 || b.Count < 0 {
		return nil, model.Invalid("the bound cannot be negative")
	}
	from, err := w.diffSide(ctx, opts.From)
	if err != nil {
		return nil, err
	}
	to, err := w.diffSide(ctx, opts.To)
	if err != nil {
		return nil, err
	}
	keys, err := diffKeys(from, to, opts.Models)
	if err != nil {
		return nil, err
	}
	rules := map[string]DiffRules{}
	for name, r := range opts.Rules {
		rules[model.Key("", name)] = r
	}
	d := &Diff{From: from.env, To: to.env, Models: make([]ModelDiff, len(keys))}
	for i, key := range keys {
		if d.Models[i], err = w.diffModel(ctx, from, to, key, rules[key], opts); err != nil {
			return nil, &ModelError{Model: d.Models[i].Model, Err: err}
		}
	}
	return d, nil
}

// diffSide is an environment's models that have views, by key.
type diffSide struct {
	env     string
	entries map[string]*state.Entry
	state   *state.State
}

func (w *Warehouse) diffSide(ctx context.Context, env string) (diffSide, error) {
	env, st, err := w.load(ctx, env)
	if err != nil {
		return diffSide{}, err
	}
	side, found := diffSide{env: env, entries: map[string]*state.Entry{}, state: st}, false
	for e := range st.Entries() {
		if found = found || e.Env == env; e.Env == env && e.View != (engine.Name{}) {
			side.entries[model.Key("", e.Model)] = e
		}
	}
	if !found {
		return side, fmt.Errorf("the environment %s was %w", env, ErrNotFound)
	}
	return side, nil
}

func diffKeys(from, to diffSide, names []string) ([]string, error) {
	either := maps.Clone(from.entries)
	maps.Copy(either, to.entries)
	if len(names) == 0 {
		return slices.Sorted(maps.Keys(either)), nil
	}
	keys := make([]string, len(names))
	for i, name := range names {
		if keys[i] = model.Key("", name); either[keys[i]] == nil {
			return nil, fmt.Errorf("a view of the model %s was %w in %s or %s", name, ErrNotFound, from.env, to.env)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func (w *Warehouse) diffModel(ctx context.Context, from, to diffSide, key string, rules DiffRules, opts DiffOptions) (ModelDiff, error) {
	left, right := from.entries[key], to.entries[key]
	if left == nil || right == nil {
		only := cmp.Or(left, right)
		return ModelDiff{Model: only.Model, OnlyIn: only.Env}, nil
	}
	m := ModelDiff{Model: right.Model}
	c, err := w.comparison(ctx, left, right)
	if err != nil {
		return m, err
	}
	for _, change := range diff.Schema(c.Left.Columns, c.Right.Columns) {
		m.Columns = append(m.Columns, ColumnDiff{Column: change.Column, From: change.Left, To: change.Right})
	}
	if m.Equal = len(m.Columns) == 0; opts.SchemaOnly {
		return m, nil
	}
	l, r := from.state.TableOf(left), to.state.TableOf(right)
	c.Shared = m.Equal && l != nil && r != nil && l.Name == r.Name
	c.Key, c.Exclude, c.Cursor, c.Bound, c.Samples = rules.Key, rules.Exclude, rules.Cursor, opts.Bound, opts.Samples
	c.ByColumn, c.ByType = tolerances(rules.ByColumn), tolerances(rules.ByType)
	rows, err := c.Rows(ctx)
	if err != nil {
		return m, err
	}
	m.Rows, m.Equal = newRowDiff(rows), m.Equal && rows.Unequal+rows.LeftOnly+rows.RightOnly == 0
	return m, nil
}

func (w *Warehouse) comparison(ctx context.Context, left, right *state.Entry) (c diff.Comparison, err error) {
	if left.Engine != right.Engine {
		return c, model.Invalid("it is on one engine in %s and on another in %s: leave it out of the diff", left.Env, right.Env)
	}
	if c.DB, err = w.engine(left.Engine); err != nil {
		return c, err
	}
	c.Left.Name, c.Right.Name = left.View, right.View
	for _, t := range []*diff.Table{&c.Left, &c.Right} {
		if t.Columns, err = c.DB.Describe(ctx, "SELECT * FROM "+c.DB.Dialect().Table(t.Name)); err != nil {
			return c, err
		}
	}
	return c, nil
}

func tolerances(in map[string]Tolerance) map[string]diff.Tolerance {
	out := map[string]diff.Tolerance{}
	for name, t := range in {
		out[name] = diff.Tolerance(t)
	}
	return out
}

func newRowDiff(r *diff.Result) *RowDiff {
	rows := &RowDiff{
		Key: r.Key, Since: r.Since, Equal: r.Equal, Unequal: r.Unequal, OnlyFrom: r.LeftOnly, OnlyTo: r.RightOnly,
		ByColumn: r.ByColumn, Columns: r.Columns,
	}
	for _, s := range r.Samples {
		rows.Samples = append(rows.Samples, RowSample{From: s.Left, To: s.Right, Differs: s.Differs})
	}
	return rows
}
