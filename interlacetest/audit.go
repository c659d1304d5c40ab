package interlacetest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/rowdiff"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// audit wraps a strategy, and checks that each write does what it reports.
type audit struct {
	materialize.Materializer
	t testing.TB
	// failAt, unless zero, is the statement of a write that fails. failed is true if one has.
	failAt int
	failed bool
}

func (a *audit) Traits() materialize.Traits { return materialize.TraitsOf(a.Materializer) }

func (a *audit) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if s, ok := a.Materializer.(materialize.Shaper); ok {
		return s.Shape(d, source, existing)
	}
	return nil, nil
}

func (a *audit) Due(run materialize.Run, state materialize.State) (bool, error) {
	if s, ok := a.Materializer.(materialize.Scheduler); ok {
		return s.Due(run, state)
	}
	return false, nil
}

// observation is the database as a write finds it or leaves it.
type observation struct {
	columns []engine.Column
	rows    contents
	tables  []string
}

func observe(ctx context.Context, b *materialize.Build) (o observation, err error) {
	relations, err := b.Tx.Relations(ctx, b.Target.Catalog, b.Target.Schema)
	for _, r := range relations {
		o.tables = append(o.tables, sqltree.Fold(r.Name.Table))
	}
	if err != nil || !o.has(b.Target) {
		return o, err
	}
	query := "SELECT * FROM " + b.Tx.Dialect().Table(b.Target)
	if o.columns, err = b.Tx.Describe(ctx, query); err != nil {
		return o, err
	}
	o.rows, err = queryContents(ctx, b.Tx, query)
	return o, err
}

func (o observation) has(table engine.Name) bool {
	return slices.Contains(o.tables, sqltree.Fold(table.Table))
}

func (a *audit) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	before, err := observe(ctx, b)
	if err != nil {
		return materialize.Outcome{}, err
	}
	source, err := b.Tx.Describe(ctx, b.Source)
	if err != nil {
		return materialize.Outcome{}, err
	}
	shape, err := a.Shape(b.Tx.Dialect(), source, before.columns)
	if err != nil {
		return materialize.Outcome{}, err
	}
	allowed := append(before.tables, sqltree.Fold(b.Target.Table))
	note := func(name engine.Name) engine.Name {
		allowed = append(allowed, sqltree.Fold(name.Table))
		return name
	}
	scratch, companion := b.Scratch, b.Companion
	b.Scratch = func() engine.Name { return note(scratch()) }
	b.Companion = func(label string) engine.Name { return note(companion(label)) }
	if a.Traits().Captures && a.failAt == 0 {
		b.ChangeLog = b.Companion("audit")
	}
	outcome, err := a.writeWithFault(ctx, b)
	if err != nil {
		return outcome, err
	}
	after, err := observe(ctx, b)
	if err != nil {
		return outcome, err
	}
	a.judge(outcome, shape, before, after)
	if stray := slices.DeleteFunc(slices.Clone(after.tables), func(name string) bool { return slices.Contains(allowed, name) }); len(stray) > 0 {
		a.t.Errorf("the write left %q, which nothing will drop: take names from Build.Scratch or Build.Companion", stray)
	}
	if b.ChangeLog != (engine.Name{}) {
		err = a.replay(ctx, b, before, after)
	}
	return outcome, err
}

func (a *audit) judge(o materialize.Outcome, shape []engine.Column, before, after observation) {
	if grew := len(after.rows) - len(before.rows); int(o.Inserted-o.Deleted) != grew {
		a.t.Errorf("the write reported %d rows inserted and %d deleted, but the table grew by %d", o.Inserted, o.Deleted, grew)
	}
	if diff := after.rows.diff(before.rows); o.Unchanged && diff != "" {
		a.t.Errorf("the write reported Unchanged, but changed the table:\n%s", diff)
	}
	if shape != nil && !slices.Equal(shape, after.columns) {
		a.t.Errorf("Shape promised the columns %v, but the table has %v", shape, after.columns)
	}
}

// replay applies the change log to the old rows, compares them with the new, and empties the log.
func (a *audit) replay(ctx context.Context, b *materialize.Build, before, after observation) error {
	// Adding the removed rows to the other side needs no order.
	got, want := slices.Clone(before.rows), slices.Clone(after.rows)
	if log := b.Tx.Dialect().Table(b.ChangeLog); after.has(b.ChangeLog) {
		var columns []string
		for _, c := range after.columns {
			columns = append(columns, b.Tx.Dialect().Quote(c.Name))
		}
		query := "SELECT " + strings.Join(columns, ", ") + " FROM " + log + " WHERE " + materialize.ChangeTypeColumn
		added, err1 := queryContents(ctx, b.Tx, query+" IN ('insert', 'update_postimage')")
		removed, err2 := queryContents(ctx, b.Tx, query+" IN ('delete', 'update_preimage')")
		_, err3 := b.Tx.Exec(ctx, "DELETE FROM "+log)
		if err := cmp.Or(err1, err2, err3); err != nil {
			return err
		}
		got, want = append(got, added...), append(want, removed...)
	}
	if diff := got.diff(want); diff != "" {
		a.t.Errorf("Traits.Captures is set, but the change log does not lead from the old rows to the new:\n%s", diff)
	}
	return nil
}

var errInjected = errors.New("a statement failed on purpose")

func (a *audit) writeWithFault(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	tx := &faultyTx{Tx: b.Tx, audit: a}
	checkpoint := b.Checkpoint
	b.Checkpoint = func(ctx context.Context, sofar materialize.Outcome) error {
		b.Tx = tx.Tx
		err := checkpoint(ctx, sofar)
		tx.Tx, b.Tx = b.Tx, tx
		return err
	}
	b.Tx = tx
	defer func() { b.Tx = tx.Tx }()
	return a.Materializer.Write(ctx, b)
}

type faultyTx struct {
	engine.Tx
	audit      *audit
	statements int
}

func (tx *faultyTx) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	if tx.statements++; tx.statements == tx.audit.failAt {
		tx.audit.failed = true
		return 0, errInjected
	}
	return tx.Tx.Exec(ctx, sql, args...)
}

// contents are a table's rows as text, with their cells in the order of the columns' names.
type contents []string

func (c contents) diff(want contents) string { return rowdiff.Lines("", c, want) }

func queryContents(ctx context.Context, s engine.Session, query string) (contents, error) {
	reader, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	return readContents(reader)
}

func readContents(reader array.RecordReader) (c contents, err error) {
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			cells := make([]string, batch.NumCols())
			for i, column := range batch.Columns() {
				if cells[i] = batch.ColumnName(i) + "=NULL"; column.IsValid(row) {
					cells[i] = batch.ColumnName(i) + "=" + strconv.Quote(column.ValueStr(row))
				}
			}
			slices.Sort(cells)
			c = append(c, strings.Join(cells, "\t"))
		}
	}
	return c, reader.Err()
}
