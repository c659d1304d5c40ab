package duckdb

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
)

// tx is a transaction. DuckDB answers the COMMIT of a failed transaction with
// success, so the connection's own record of failures decides.
type tx struct{ *conn }

// Begin starts a transaction, which always reads one snapshot, and is rolled back if ctx ends first.
func (e *Engine) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	leave, err := e.shared.space.gate.enter(ctx)
	if err != nil {
		return nil, err
	}
	c, err := e.borrow(ctx)
	if err != nil {
		leave()
		return nil, err
	}
	c.mu.Lock()
	c.discard = opts.Discard
	c.leave = leave
	if c.sql == nil { // the engine has closed
		leave()
	}
	c.mu.Unlock()
	if err := c.begin(ctx); err != nil {
		return nil, join(err, c.close())
	}
	c.closeWithLife()
	return tx{c}, nil
}

func (c *conn) begin(ctx context.Context) error {
	return c.use(ctx, func() error {
		c.inTx = true
		c.rowFunctions = c.engine.shared.rowFunctions.get()
		_, err := rawExec(c.raw, "BEGIN")
		return err
	})
}

// closeWithLife returns the connection as soon as its context ends.
func (c *conn) closeWithLife() {
	context.AfterFunc(c.life, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.failure = join(c.failure, c.closeLocked())
	})
}

func (t tx) Dialect() *engine.Dialect { return dialect }

func (t tx) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return t.exec(ctx, sql, args...)
}

func (t tx) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	return t.query(ctx, sql, args...)
}

func (t tx) Describe(ctx context.Context, query string) ([]engine.Column, error) {
	return t.describe(ctx, query)
}

func (t tx) Relations(ctx context.Context, catalog, schema string, tables ...string) ([]engine.Relation, error) {
	return t.relations(ctx, catalog, schema, tables)
}

// Commit is never interrupted, so that its answer is always the truth.
func (t tx) Commit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stream != nil {
		t.stream.stop(errConnDone)
	}
	err := t.failure
	if err == nil {
		err = ended(t.life)
	}
	if err == nil {
		_, err = rawExec(t.raw, "COMMIT")
		t.inTx = err != nil // so that closing rolls back only a failure
	}
	if err == nil {
		t.engine.shared.rowFunctions.add(t.rowFunctions)
	}
	return join(err, t.closeLocked())
}

func (t tx) Rollback() error { return t.close() }

// Publish points views at tables within t, which came from [Engine.Begin].
func (e *Engine) Publish(ctx context.Context, t engine.Tx, views []engine.View) error {
	for _, v := range views {
		sql := "DROP VIEW IF EXISTS " + dialect.Table(v.Name)
		if v.Target != (engine.Name{}) {
			sql = "CREATE OR REPLACE VIEW " + dialect.Table(v.Name) + " AS FROM " + dialect.Table(v.Target)
		}
		if _, err := t.Exec(ctx, sql); err != nil {
			return fmt.Errorf("publish %s: %w", v.Name, err)
		}
	}
	return nil
}
