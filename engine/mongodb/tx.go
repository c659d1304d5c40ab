package mongodb

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
)

// tx only remembers a failed write: MongoDB's transactions take neither $out nor views.
type tx struct {
	engine.Session
	ctx   context.Context
	ended error
}

// Begin implements [engine.Engine]. Each statement takes effect at once.
func (e *Engine) Begin(ctx context.Context, _ engine.TxOptions) (engine.Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &tx{Session: e, ctx: ctx}, nil
}

func (t *tx) fail(err error) error {
	t.ended = cmp.Or(t.ended, err)
	return err
}

func (t *tx) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	n, err := t.Session.Exec(ctx, statement, args...)
	return n, t.fail(err)
}

func (t *tx) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	n, err := t.Session.Load(ctx, table, rows)
	return n, t.fail(err)
}

func (t *tx) Commit() error {
	err := cmp.Or(t.ended, t.ctx.Err())
	t.ended = cmp.Or(err, sql.ErrTxDone)
	return err
}

func (t *tx) Rollback() error {
	t.ended = cmp.Or(t.ended, sql.ErrTxDone)
	return nil
}
