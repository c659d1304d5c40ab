package execute

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// A Delta append adds the rows of its query that its table lacks, counting
// repeats. appendMissing does so by definition, and appendChanges from changes alone.

// appendChanges gives the strategy the rows that came and did not also go. That
// is right unless the table kept such a row from before the query lost it.
func (b *build) appendChanges(ctx context.Context, came, gone *materialize.Rows) (why string, err error) {
	m, known := b.m, b.record.Appended
	on := pairs(came.Columns, m.Existing, func(name string) bool { return !hasName(known.Unfilled, name) })
	if !b.n.Appends() { // a custom strategy, whose table may be of any shape
		on = pairs(came.Columns, came.Columns, func(string) bool { return true })
	} else if len(on) == 0 || !sameTypes(on, m.Existing) {
		return "its types differ from its table's", nil
	}
	fresh, err := b.minus(ctx, came, gone, on)
	if err != nil {
		return "", err
	}
	if b.n.Appends() && !known.Exact && fresh.Count > 0 {
		if found, err := b.exists(ctx, "SELECT 1 FROM ("+changes.Alike(m.Tx.Dialect(), rowsOf(fresh), b.targetRows(), on)+") AS _alike LIMIT 1"); found || err != nil {
			return "a new row may be one that its table holds already", err
		}
	}
	b.delta.exact = known.Exact && came.Count-fresh.Count == gone.Count
	b.readFrom(fresh)
	return "", nil
}

// appendMissing runs the full query, and gives the strategy what the table lacks.
func (b *build) appendMissing(ctx context.Context) error {
	m := b.m
	if b.delta.exact = m.Existing == nil; b.delta.exact {
		return nil
	}
	volatile, err := b.r.Compiler.VolatileColumns(ctx, b.n, b.output)
	if err != nil {
		return err
	}
	all, err := m.Stage(ctx, m.Source)
	if err != nil {
		return err
	}
	ignored := slices.Concat(volatile, b.record.Appended.Unfilled)
	on := pairs(all.Columns, m.Existing, func(name string) bool { return !hasName(ignored, name) })
	if len(on) == 0 { // the later columns at least know the rows that came with them
		on = pairs(all.Columns, m.Existing, func(name string) bool { return !hasName(volatile, name) })
	}
	if len(on) == 0 { // nothing says that any row has been seen before
		b.readFrom(all)
		return nil
	}
	for i, p := range on {
		on[i].Type = b.commonType(ctx, p.Type, m.Existing[p.Right].Type)
	}
	held, err := b.count(ctx, m.Tx.Dialect().Table(m.Target))
	if err != nil {
		return err
	}
	fresh, err := b.lacking(ctx, all, held, on)
	if err != nil {
		return err
	}
	b.delta.exact = held+fresh.Count == all.Count
	b.readFrom(fresh)
	return nil
}

// lacking returns those of rows that the target, which holds so many, does not have.
func (b *build) lacking(ctx context.Context, rows *materialize.Rows, held int64, on []changes.Pair) (*materialize.Rows, error) {
	d, target := b.m.Tx.Dialect(), b.targetRows()
	if rows.Count == 0 || held == 0 {
		return rows, nil
	}
	if 2*rows.Count < held && sameTypes(on, target.Columns) { // a join is far cheaper than sorting a long table
		alike, err := b.m.Stage(ctx, changes.Alike(d, rowsOf(rows), target, on))
		if err != nil || alike.Count == 0 {
			return rows, err
		}
		target.Table = alike.Table
	}
	return b.m.Stage(ctx, changes.Minus(d, rowsOf(rows), target, on))
}

func (b *build) targetRows() changes.Rows {
	return changes.Rows{Table: b.m.Target, Columns: b.m.Existing}
}

// commonType returns the type to which the engine would bring two others, or else text.
func (b *build) commonType(ctx context.Context, x, y string) string {
	if x == y {
		return x
	}
	d := b.n.DB.Dialect()
	// Outside the transaction, which a refusal would end. A refusal is an answer.
	columns, err := b.n.DB.Describe(ctx, "SELECT CAST(NULL AS "+x+") AS c UNION ALL SELECT CAST(NULL AS "+y+")")
	if err != nil {
		return d.Types.OrStandard().Text
	}
	return columns[0].Type
}

// noteAppended brings the record's Appended up to date, while the working tables last.
func (b *build) noteAppended(ctx context.Context, record *state.Table) error {
	record.Appended.Exact = b.n.Appends() && b.delta.exact
	if !b.n.Appends() || b.delta.fresh == nil {
		return nil
	}
	for _, c := range record.Columns {
		if slices.Contains(b.delta.before, c) || hasName(record.Appended.Unfilled, c.Name) {
			continue
		}
		unfilled, err := b.unfilled(ctx, c)
		if err != nil {
			return err
		}
		if unfilled {
			record.Appended.Unfilled = append(slices.Clip(record.Appended.Unfilled), c.Name)
		}
	}
	return nil
}

// unfilled reports whether the table had rows, and none has a value in a new or retyped column.
func (b *build) unfilled(ctx context.Context, c engine.Column) (bool, error) {
	d, fresh := b.m.Tx.Dialect(), b.delta.fresh
	source, ok := contract.Find(fresh.Columns, c.Name)
	if !ok {
		return false, nil
	}
	var rows, values int64
	if err := store.QueryRow(ctx, b.m.Tx, "SELECT count(*), count("+d.Quote(c.Name)+") FROM "+d.Table(b.m.Target), nil, &rows, &values); err != nil {
		return false, err
	}
	added, err := b.count(ctx, d.Table(fresh.Table)+" WHERE "+d.Quote(source.Name)+" IS NOT NULL")
	return rows > fresh.Count && values == added, err
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sqltree.Fold(other) == sqltree.Fold(name) })
}
