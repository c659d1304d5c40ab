package materialize

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/multiset"
)

// Delta is what a build knows of a model whose table takes each row of its query once.
type Delta struct {
	// Unfilled names the columns that some rows were written without, and so
	// cannot tell whether a row is there already. [Append] keeps it up.
	Unfilled []string

	// With [Build.QueryChanged], Unedited names the columns that are known to keep
	// their values, and SameInputs is true if no input has changed since the last build.
	Unedited   []string
	SameInputs bool
}

// Append inserts the source's rows on every build. With [Build.Delta] it inserts
// those that its table lacks, counting repeats.
type Append struct {
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (a Append) Settings() (Settings, error) {
	return newSettings("append").policy(a.OnSchemaChange).done()
}

// Traits implements [Describer].
func (a Append) Traits() Traits {
	t := tableTraits(StoreAppend, nil, a.OnSchemaChange)
	t.AcceptsDelta = true
	return t
}

// Shape implements [Shaper].
func (a Append) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return a.OnSchemaChange.shape(d, source, existing)
}

// Write implements [Materializer].
func (a Append) Write(ctx context.Context, b *Build) (Outcome, error) {
	return createOrApply(ctx, b, a, nil, NullsMatch)
}

func (a Append) apply(ctx context.Context, b *Build, rows *Rows) (err error) {
	switch {
	case !b.exists() || rows.remainder:
	case b.Delta != nil:
		rows, err = b.lacking(ctx, rows)
	case b.Cursor != "": // the function may fetch the rows at its cursor again
		rows, err = b.unseen(ctx, rows, b.Cursor, func(c engine.Column) string {
			if !isTime(engine.ParseType(c.Type)) {
				return "FALSE"
			}
			return b.times().outside(c, b.times().past(b.Now))
		})
	}
	if err != nil {
		return err
	}
	if rows, err = b.admit(ctx, rows, a.OnSchemaChange); err != nil {
		return err
	}
	return b.Insert(ctx, rows)
}

// lacking returns the rows of the source that Target does not have.
func (b *Build) lacking(ctx context.Context, all *Rows) (*Rows, error) {
	table, err := b.partRows(ctx)
	if err != nil {
		return nil, err
	}
	volatile, err := b.volatile(ctx)
	if err != nil {
		return nil, err
	}
	common := names(without(shared(all.Columns, table.Columns), volatile...))
	compared := slices.DeleteFunc(slices.Clone(common), func(name string) bool { return hasName(b.Delta.Unfilled, name) })
	if len(compared) == 0 { // the later columns at least know the rows that came with them
		compared = common
	}
	fresh := all
	if len(compared) > 0 { // else nothing says that any row has been seen before
		if fresh, err = b.minus(ctx, all, table, compared); err != nil {
			return nil, err
		}
	}
	if b.QueryChanged {
		fresh, err = b.dropRedefined(ctx, all, fresh, table, compared)
	} else {
		fresh, err = b.dropKnown(ctx, fresh, compared)
	}
	if err != nil {
		return nil, err
	}
	fresh.remainder = true
	return fresh, b.noteUnfilled(ctx, fresh, table)
}

// noteUnfilled records the columns that some rows will lack after fresh is added.
func (b *Build) noteUnfilled(ctx context.Context, fresh, table *Rows) error {
	for _, c := range CompareColumns(table.Columns, fresh.Columns) {
		unfilled := c.added() && table.Count > 0 || c.removed() && fresh.Count > 0
		if c.retyped() && table.Count > 0 {
			filled, err := b.any(ctx, b.target()+" WHERE "+b.ref("", c.Column)+" IS NOT NULL")
			if err != nil {
				return err
			}
			unfilled = !filled
		}
		if unfilled && !hasName(b.Delta.Unfilled, c.Column) {
			b.Delta.Unfilled = append(slices.Clip(b.Delta.Unfilled), c.Column)
		}
	}
	return nil
}

// When an edit changes a column's values, the query gives the rows that were
// carried forward in another form. A companion keeps that form, so that no
// build takes them for new.
const (
	redefinedLabel = "_redefined"
	// stateRedefined lists the columns that edits have changed. It is set while the companion exists.
	stateRedefined = "append_redefined"
)

// dropRedefined takes out of fresh the rows that Target holds as an earlier definition gave them.
func (b *Build) dropRedefined(ctx context.Context, all, fresh, table *Rows, compared []string) (*Rows, error) {
	var edited []string
	if text := b.State[stateRedefined]; text != "" {
		if err := json.Unmarshal([]byte(text), &edited); err != nil {
			return nil, fmt.Errorf("stored %s is damaged; rebuild with a full refresh: %w", stateRedefined, err)
		}
	}
	if fresh.Count == 0 || len(compared) == 0 || table.Count+fresh.Count == all.Count { // every stored row is still given
		return fresh, nil
	}
	unmatched, err := b.minus(ctx, table, all, compared)
	if err != nil {
		return nil, err
	}
	unedited := slices.DeleteFunc(slices.Clone(compared), func(name string) bool { return !hasName(b.Delta.Unedited, name) || hasName(edited, name) })
	steady, err := b.steady(ctx, unmatched, fresh, unedited, compared)
	if err != nil || len(steady) == len(compared) {
		return fresh, err
	}
	if len(unedited) == 0 && !b.Delta.SameInputs { // the rows may just as well be the next batch
		if ok, err := b.identifies(ctx, unmatched, steady, compared); !ok {
			return fresh, err
		}
	}
	news, err := b.minus(ctx, fresh, unmatched, steady)
	if err != nil || news.Count == fresh.Count {
		return news, err
	}
	known, err := b.minus(ctx, fresh, news, names(fresh.Columns))
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(slices.DeleteFunc(slices.Clone(compared), func(name string) bool { return hasName(steady, name) }))
	if err != nil {
		return nil, err
	}
	b.State[stateRedefined] = string(text)
	companion := b.Companion(redefinedLabel)
	if err := b.exec(ctx, "DROP TABLE IF EXISTS "+b.table(companion)); err != nil {
		return nil, err
	}
	_, err = b.createAs(ctx, "CREATE TABLE ", companion, b.selectAll(known))
	return news, err
}

// dropKnown takes out of fresh the rows that dropRedefined found.
func (b *Build) dropKnown(ctx context.Context, fresh *Rows, compared []string) (*Rows, error) {
	if b.State[stateRedefined] == "" || fresh.Count == 0 {
		return fresh, nil
	}
	known, err := b.rowsOf(ctx, b.Companion(redefinedLabel))
	if err != nil {
		return nil, err
	}
	return b.minus(ctx, fresh, known, compared)
}

// identifies reports whether some columns tell as many rows apart as all do.
func (b *Build) identifies(ctx context.Context, rows *Rows, some, all []string) (bool, error) {
	var counts [2]int64
	for i, list := range [][]string{some, all} {
		columns, err := pick(rows.Columns, list...)
		if err != nil || len(columns) == 0 {
			return false, err
		}
		if err := b.scan(ctx, "SELECT count(DISTINCT "+b.dialect().RowHash(columns)+") FROM "+b.table(rows.Table), &counts[i]); err != nil {
			return false, err
		}
	}
	return counts[0] == counts[1], nil
}

// steady returns some columns, with those among the candidates that match no fewer of the stored rows with fresh ones.
func (b *Build) steady(ctx context.Context, stored, fresh *Rows, columns, candidates []string) ([]string, error) {
	base, err := b.minus(ctx, stored, fresh, columns)
	if err != nil || base.Count == stored.Count {
		return candidates, err
	}
	for _, name := range candidates {
		if hasName(columns, name) {
			continue
		}
		more := append(slices.Clip(columns), name)
		left, err := b.minus(ctx, stored, fresh, more)
		if err != nil {
			return nil, err
		}
		if left.Count == base.Count {
			columns = more
		}
	}
	return columns, nil
}

// unseen returns those of rows that Target lacks, among its rows with the same
// values of a cursor. Where the cursor meets a condition, a stored row that rows
// have with other values counts as seen too.
func (b *Build) unseen(ctx context.Context, rows *Rows, cursor string, loosely func(engine.Column) string) (*Rows, error) {
	if !b.hasColumns([]string{cursor}) || rows.Count == 0 {
		return rows, nil
	}
	beside, err := b.HasKey(ctx, rows, []string{cursor})
	if err != nil {
		return nil, err
	}
	stored, err := b.Stage(ctx, "SELECT * FROM "+b.target()+" WHERE "+beside)
	if err != nil || stored.Count == 0 {
		return rows, err
	}
	volatile, err := b.volatile(ctx)
	if err != nil {
		return nil, err
	}
	compared := append(names(without(shared(rows.Columns, stored.Columns), append(volatile, cursor)...)), cursor)
	if rows, stored, err = b.cancel(ctx, rows, stored, compared); err != nil || rows.Count == 0 || stored.Count == 0 {
		return rows, err
	}
	// A column that came after the stored rows did says nothing of them.
	filled := []string{cursor}
	for _, c := range without(shared(stored.Columns, rows.Columns), append(volatile, cursor)...) {
		switch ok, err := b.any(ctx, b.table(stored.Table)+" WHERE "+b.ref("", c.Name)+" IS NOT NULL"); {
		case err != nil:
			return nil, err
		case ok:
			filled = append(filled, c.Name)
		}
	}
	if rows, stored, err = b.cancel(ctx, rows, stored, filled); err != nil {
		return nil, err
	}
	column, _ := find(stored.Columns, cursor)
	if stored, err = b.Stage(ctx, filter(b.selectAll(stored), loosely(column))); err != nil {
		return nil, err
	}
	steady, err := b.steady(ctx, stored, rows, []string{cursor}, filled)
	if err != nil {
		return nil, err
	}
	return b.minus(ctx, rows, stored, steady)
}

// cancel returns what is left of two sets of rows, once those that agree in some columns are taken out of both.
func (b *Build) cancel(ctx context.Context, x, y *Rows, columns []string) (xLeft, yLeft *Rows, err error) {
	if xLeft, err = b.minus(ctx, x, y, columns); err != nil {
		return nil, nil, err
	}
	xLeft.remainder = true
	yLeft, err = b.minus(ctx, y, x, columns)
	return xLeft, yLeft, err
}

// minus stages, in order, the rows of left that have no counterpart in right.
// They are compared in those of the columns that both have.
func (b *Build) minus(ctx context.Context, left, right *Rows, columns []string) (*Rows, error) {
	if left.Count == 0 || right.Count == 0 {
		return left, nil
	}
	d := b.dialect()
	on, sameTypes := pairs(d, left, right, columns)
	if len(on) > 0 && sameTypes && 2*left.Count < right.Count { // a join is far cheaper than sorting a long table
		alike, err := b.Stage(ctx, multiset.Alike(d, left.multiset(), right.multiset(), on))
		if err != nil || alike.Count == 0 {
			return left, err
		}
		right = alike
	}
	return b.Stage(ctx, multiset.Minus(d, left.multiset(), right.multiset(), on))
}

func (r *Rows) multiset() multiset.Rows { return multiset.Rows{Table: r.Table, Columns: r.Columns} }

// pairs matches the wanted columns of two tables by name.
func pairs(d *engine.Dialect, left, right *Rows, wanted []string) (on []multiset.Pair, sameTypes bool) {
	sameTypes = true
	for i, c := range left.Columns {
		if other, ok := find(right.Columns, c.Name); ok && hasName(wanted, c.Name) {
			on = append(on, multiset.Pair{Left: i, Right: slices.Index(right.Columns, other), Type: commonType(d, c.Type, other.Type)})
			sameTypes = sameTypes && c.Type == other.Type
		}
	}
	return on, sameTypes
}

// commonType returns a type in which the values of two others can be compared.
func commonType(d *engine.Dialect, x, y string) string {
	typ, _ := widen(d, x, y)
	if holds(d, typ, x) && holds(d, typ, y) || engine.ParseType(x).Numeric() && engine.ParseType(y).Numeric() {
		return typ
	}
	return d.Types.OrStandard().Text
}
