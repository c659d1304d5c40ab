package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

// chunkBytes bounds the changes that are in memory at once.
const chunkBytes = 32 << 20

// applier writes one table's changes, a chunk at a time.
type applier struct {
	b       *materialize.Build
	columns []engine.Column
	key     []int
	// copying is true from a reset until the first change that is no insert. Those
	// rows are gathered in copied and replace the table's, so that equal ones are not written.
	copying bool
	copied  *materialize.Rows

	// rows has the last state of each key in the chunk.
	rows  []netRow
	index map[string]int
	bytes int
}

// netRow is what the changes so far make of one key.
type netRow struct {
	values  []any
	deleted bool
	// origin is the key of the stored row that has the unchanged values, if there are any.
	origin []any
}

func newApplier(ctx context.Context, b *materialize.Build, s series, reset bool) (*applier, error) {
	columns, err := b.Tx.Describe(ctx, b.Source)
	return &applier{b: b, columns: columns, key: s.Key, copying: reset, index: map[string]int{}}, err
}

func (a *applier) keyOf(row []any) []any {
	key := make([]any, len(a.key))
	for i, column := range a.key {
		key[i] = row[column]
	}
	return key
}

func (a *applier) keyNames() []string {
	var names []string
	for _, column := range a.key {
		names = append(names, a.columns[column].Name)
	}
	return names
}

func keyText(key []any) string {
	if len(key) == 1 {
		return key[0].(string)
	}
	return fmt.Sprintf("%q", key)
}

func isUnchanged(v any) bool { return v == true }

func (a *applier) add(ctx context.Context, c change) error {
	if a.copying && c.op != opInsert {
		if err := a.flush(ctx); err != nil {
			return err
		}
	}
	row := netRow{values: c.row}
	if slices.ContainsFunc(c.row, isUnchanged) {
		row = a.inherit(c)
	}
	if c.op != opInsert {
		gone := netRow{values: make([]any, len(a.columns)), deleted: true}
		for i, column := range a.key {
			gone.values[column] = c.key[i]
		}
		a.put(gone)
	}
	if c.op != opDelete {
		a.put(row)
	}
	if a.bytes < chunkBytes {
		return nil
	}
	return a.writeChunk(ctx)
}

// inherit takes an update's unchanged values from the chunk, or notes where the table has them.
func (a *applier) inherit(c change) netRow {
	at, ok := a.index[keyText(c.key)]
	if !ok {
		return netRow{values: c.row, origin: c.key}
	}
	before := a.rows[at]
	for i, v := range c.row {
		if isUnchanged(v) {
			c.row[i] = before.values[i]
		}
	}
	return netRow{values: c.row, origin: before.origin}
}

func (a *applier) put(row netRow) {
	const perValue = 64
	for _, v := range row.values {
		text, _ := v.(string)
		a.bytes += len(text) + perValue
	}
	key := keyText(a.keyOf(row.values))
	if at, ok := a.index[key]; ok {
		a.rows[at] = row
		return
	}
	a.index[key] = len(a.rows)
	a.rows = append(a.rows, row)
}

// flush writes all that has been added.
func (a *applier) flush(ctx context.Context) error {
	if err := a.writeChunk(ctx); err != nil || !a.copying {
		return err
	}
	a.copying = false
	return a.replace(ctx)
}

func (a *applier) writeChunk(ctx context.Context) error {
	if len(a.rows) == 0 && (!a.copying || a.copied != nil) {
		return nil
	}
	chunk, err := a.load(ctx)
	if err != nil {
		return err
	}
	if a.copying {
		err = a.gather(ctx, chunk)
	} else {
		err = a.merge(ctx, chunk)
	}
	if err != nil {
		return err
	}
	a.rows = a.rows[:0]
	a.bytes = 0
	clear(a.index)
	_, err = a.b.Tx.Exec(ctx, "DROP TABLE "+chunk.table)
	return err
}

// gather adds a chunk to the copy, in place of any earlier rows with its keys.
func (a *applier) gather(ctx context.Context, c chunk) (err error) {
	query := "SELECT " + a.list(c.value) + " FROM " + c.table + " AS _new"
	if a.copied == nil {
		a.copied, err = a.b.Stage(ctx, query)
		return err
	}
	table := a.b.Tx.Dialect().Table(a.copied.Table)
	repeats, err := a.b.Tx.Exec(ctx, "DELETE FROM "+table+" AS _old USING "+c.table+" AS _new WHERE "+a.sameKey(func(_, column int) string { return c.value(column) }))
	if err != nil {
		return err
	}
	n, err := a.b.Tx.Exec(ctx, "INSERT INTO "+table+" "+query)
	a.copied.Count += n - repeats
	return err
}

// replace makes the table equal to the copy.
func (a *applier) replace(ctx context.Context) error {
	b, rows := a.b, a.copied
	if err := b.CheckKey(ctx, rows, a.keyNames(), materialize.NullsRefused); err != nil {
		return err
	}
	if err := b.CheckDelta(ctx, rows.Table); err != nil {
		return err
	}
	key := strings.Join(a.keyNames(), "\n")
	if !slices.Equal(b.Existing, a.columns) || b.State[stateKey] != key {
		b.State[stateKey] = key
		return a.reshape(ctx, rows)
	}
	kept, err := b.HasKey(ctx, rows, a.keyNames())
	if err == nil {
		err = b.Delete(ctx, "NOT "+kept)
	}
	if err != nil {
		return err
	}
	return b.Upsert(ctx, rows, a.keyNames())
}

// reshape fills a table that is new, or has other columns or another key than the copy.
func (a *applier) reshape(ctx context.Context, rows *materialize.Rows) error {
	b := a.b
	if b.Existing != nil {
		if err := b.Delete(ctx, "true"); err != nil {
			return err
		}
	}
	// The old columns go first, since a change of type would cast even the deleted rows.
	if b.Existing != nil && !slices.Equal(b.Existing, rows.Columns) {
		placeholder, err := b.Stage(ctx, "SELECT 0 AS _interlace_placeholder WHERE false")
		if err == nil {
			_, err = a.takeColumns(ctx, placeholder)
		}
		if err != nil {
			return err
		}
	}
	rows, err := a.takeColumns(ctx, rows)
	if err != nil {
		return err
	}
	return b.Insert(ctx, rows)
}

// takeColumns gives the table just the columns of rows.
func (a *applier) takeColumns(ctx context.Context, rows *materialize.Rows) (*materialize.Rows, error) {
	a.b.Dropped = nil
	for _, c := range a.b.Existing {
		a.b.Dropped = append(a.b.Dropped, c.Name)
	}
	return a.b.Align(ctx, rows, materialize.SchemaSync)
}

// merge applies a chunk of changes to the table.
func (a *applier) merge(ctx context.Context, c chunk) error {
	b := a.b
	from := c.table + " AS _new"
	value := c.value
	if slices.ContainsFunc(a.rows, func(r netRow) bool { return r.origin != nil }) {
		from += " LEFT JOIN " + b.Tx.Dialect().Table(b.Target) + " AS _old ON " + a.sameKey(c.origin)
		value = c.valueOrStored
	}
	// They are staged first, since a deleted row may have their unchanged values.
	rows, err := b.Stage(ctx, "SELECT "+a.list(value)+" FROM "+from+" WHERE NOT _new.deleted")
	if err != nil {
		return err
	}
	if err := b.CheckDelta(ctx, rows.Table); err != nil {
		return err
	}
	if slices.ContainsFunc(a.rows, func(r netRow) bool { return r.deleted }) {
		if err := a.delete(ctx, c); err != nil {
			return err
		}
	}
	if rows.Count == 0 {
		return nil
	}
	if err := b.CheckKey(ctx, rows, a.keyNames(), materialize.NullsRefused); err != nil {
		return err
	}
	return b.Upsert(ctx, rows, a.keyNames())
}

func (a *applier) delete(ctx context.Context, c chunk) error {
	keys, err := a.b.Stage(ctx, "SELECT "+a.list(c.value)+" FROM "+c.table+" AS _new WHERE _new.deleted")
	if err != nil {
		return err
	}
	if err := a.b.CheckKey(ctx, keys, a.keyNames(), materialize.NullsRefused); err != nil { // which speeds the join up
		return err
	}
	where, err := a.b.HasKey(ctx, keys, a.keyNames())
	if err != nil {
		return err
	}
	return a.b.Delete(ctx, where)
}

// list selects an expression for each column, under that column's name.
func (a *applier) list(value func(column int) string) string {
	items := make([]string, len(a.columns))
	for i, c := range a.columns {
		items[i] = value(i) + " AS " + a.b.Tx.Dialect().Quote(c.Name)
	}
	return strings.Join(items, ", ")
}

// sameKey compares the key of _old with an expression for each of its parts.
func (a *applier) sameKey(other func(part, column int) string) string {
	var tests []string
	for part, column := range a.key {
		tests = append(tests, "_old."+a.b.Tx.Dialect().Quote(a.columns[column].Name)+" = "+other(part, column))
	}
	return strings.Join(tests, " AND ")
}
