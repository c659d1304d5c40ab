package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
)

// MaxRows bounds the rows of one statement, and so the number of its arguments.
const MaxRows = 500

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
		b.Exec(`INSERT INTO `+table+` VALUES `+Repeat("("+Repeat("?", len(chunk[0]))+")", len(chunk)), slices.Concat(chunk...)...)
	}
}

// Delete removes the records that have one of the IDs and meet the condition, which takes args.
func (b *Batch) Delete(table string, ids []any, condition string, args ...any) {
	for chunk := range slices.Chunk(ids, MaxRows) {
		b.Exec(`DELETE FROM `+table+` WHERE `+condition+` AND id IN (`+Repeat("?", len(chunk))+`)`, slices.Concat(args, chunk)...)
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
