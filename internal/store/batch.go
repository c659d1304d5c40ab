package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// MaxRows bounds the rows of one statement, and so the number of its arguments.
const MaxRows = 500

// manyRows are passed as one list for each column: parsing a mark for each value would cost more than storing it.
const manyRows = 16

// Batch is statements that are run in order. The zero value is empty.
type Batch struct{ list []statement }

type statement struct {
	sql  string
	args []any
}

// Exec adds a statement.
func (b *Batch) Exec(sql string, args ...any) { b.list = append(b.list, statement{sql, args}) }

// Insert adds rows to a table.
func (b *Batch) Insert(table string, rows [][]any) {
	for chunk := range slices.Chunk(rows, MaxRows) {
		if items, lists, ok := byColumn(chunk); ok {
			b.Exec(`INSERT INTO `+table+` SELECT `+strings.Join(items, ", "), lists...)
		} else {
			b.Exec(`INSERT INTO `+table+` VALUES `+Repeat("("+Repeat("?", len(chunk[0]))+")", len(chunk)), slices.Concat(chunk...)...)
		}
	}
}

// byColumn returns, for each column of many rows, an expression that gives its values and the list that it takes.
func byColumn(rows [][]any) (items []string, lists []any, ok bool) {
	if len(rows) < manyRows {
		return nil, nil, false
	}
	for i := range rows[0] {
		if texts, ok := column[string](rows, i); ok {
			items = append(items, `unnest(CAST(? AS TEXT[]))`)
			lists = append(lists, texts)
		} else if numbers, ok := column[int64](rows, i); ok {
			items = append(items, `unnest(CAST(? AS BIGINT[]))`)
			lists = append(lists, numbers)
		} else {
			return nil, nil, false
		}
	}
	return items, lists, true
}

func column[T string | int64](rows [][]any, i int) (values []T, ok bool) {
	for _, row := range rows {
		value, ok := row[i].(T)
		if !ok {
			return nil, false
		}
		values = append(values, value)
	}
	return values, true
}

// Delete removes the records that have one of the IDs and meet the condition, which takes args.
func (b *Batch) Delete(table string, ids []any, condition string, args ...any) {
	for chunk := range slices.Chunk(ids, MaxRows) {
		among := Repeat("?", len(chunk))
		if items, lists, ok := byColumn(slices.Collect(slices.Chunk(chunk, 1))); ok {
			among = `SELECT ` + items[0]
			chunk = lists
		}
		b.Exec(`DELETE FROM `+table+` WHERE `+condition+` AND id IN (`+among+`)`, slices.Concat(args, chunk)...)
	}
}

// Write runs the statements within the caller's transaction.
func (b *Batch) Write(ctx context.Context, tx engine.Session) error {
	for _, st := range b.list {
		if _, err := tx.Exec(ctx, st.sql, st.args...); err != nil {
			return fmt.Errorf("write state: %w", err)
		}
	}
	return nil
}

// Commit runs them in a transaction of their own.
func (b *Batch) Commit(ctx context.Context, e engine.Engine) error {
	return InTx(ctx, e, engine.TxOptions{}, func(tx engine.Tx) error { return b.Write(ctx, tx) })
}
