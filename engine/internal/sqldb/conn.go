package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
)

// Conn is one use of a connection, and the adapters' engine.Tx.
type Conn struct {
	engine      *Engine
	conn        *sql.Conn
	session     Session
	transaction bool
	ctx         context.Context
	cancel      context.CancelFunc

	// mu is held while the connection is in use, since the end of ctx and the
	// streams that were read from it arrive on other goroutines.
	mu      sync.Mutex
	rows    *sql.Rows // the latest result, which may be open
	failed  error     // the first failure
	fenced  bool      // Options.BeforeCommit applies
	discard bool
	kill    bool
	ended   bool
}

// Dialect implements [engine.Session].
func (c *Conn) Dialect() *engine.Dialect { return c.engine.Dialect() }

// within returns a context that also ends with the connection's.
func (c *Conn) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// use runs f alone on the connection, and records its failure as one of s.
func (c *Conn) use(ctx context.Context, s Statement, f func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return errors.Join(sql.ErrTxDone, c.failed, ctx.Err())
	}
	return c.record(ctx, s, f())
}

// record is called with mu held.
func (c *Conn) record(ctx context.Context, s Statement, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		c.kill = true
	}
	if c.ctx.Err() != nil {
		ctx = c.ctx
	}
	err = c.engine.explain(ctx, s, err)
	if c.failed == nil {
		c.failed = err
	}
	return err
}

// fail makes err, unless it is nil, prevent a commit.
func (c *Conn) fail(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed == nil {
		c.failed = err
	}
	return err
}

// Discard makes the connection close when the transaction ends.
func (c *Conn) Discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.discard = true
}

// Discarding reports whether the connection will close when the transaction ends.
func (c *Conn) Discarding() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.discard
}

// Raw runs f on the driver's own connection. Its error is taken for a failure of text.
func (c *Conn) Raw(ctx context.Context, text string, f func(ctx context.Context, conn any) error) error {
	ctx, cancel := c.within(ctx)
	defer cancel()
	return c.use(ctx, Statement{SQL: text}, func() error {
		return c.conn.Raw(func(conn any) error { return f(ctx, conn) })
	})
}

// Exec implements [engine.Session].
func (c *Conn) Exec(ctx context.Context, sql string, args ...any) (affected int64, err error) {
	s, err := c.engine.opts.Driver.Bind(sql, args)
	if err != nil {
		return 0, c.fail(err)
	}
	ctx, cancel := c.within(ctx)
	defer cancel()
	run := func() error {
		result, err := c.conn.ExecContext(ctx, s.SQL, s.Args...)
		if err != nil {
			return err
		}
		if affected, err = result.RowsAffected(); c.engine.opts.MayNotCount {
			return nil
		}
		return err
	}
	err = c.use(ctx, s, func() error { return c.yielding(ctx, sql, run) })
	if followUp := c.engine.opts.FollowUp; err == nil && followUp != nil {
		var next string
		if next, err = followUp(sql); next != "" {
			_, err = c.Exec(ctx, next)
		}
		err = c.fail(Unplaced(err))
	}
	return affected, err
}

// Query implements [engine.Session].
func (c *Conn) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	rows, err := c.Rows(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Rows is Query with a result that can tell its column types.
func (c *Conn) Rows(ctx context.Context, query string, args ...any) (*Rows, error) {
	s, err := c.engine.opts.Driver.Bind(query, args)
	if err != nil {
		return nil, c.fail(err)
	}
	return c.query(ctx, s, func(r *Rows) (*sql.Rows, error) { return c.conn.QueryContext(r.ctx, s.SQL, s.Args...) })
}

// PreparedRows is Rows through a prepared statement, whose values travel in binary.
func (c *Conn) PreparedRows(ctx context.Context, query string) (*Rows, error) {
	return c.query(ctx, Statement{SQL: query}, func(r *Rows) (rows *sql.Rows, err error) {
		if r.prepared, err = c.conn.PrepareContext(r.ctx, query); err != nil {
			return nil, err
		}
		if rows, err = r.prepared.QueryContext(r.ctx); err != nil {
			_ = r.prepared.Close() // the query's failure is the one to report
		}
		return rows, err
	})
}

func (c *Conn) query(ctx context.Context, s Statement, run func(*Rows) (*sql.Rows, error)) (*Rows, error) {
	r := &Rows{conn: c, statement: s}
	r.ctx, r.cancel = c.within(ctx)
	err := c.use(r.ctx, s, func() (err error) {
		if r.Rows, err = run(r); err == nil {
			c.rows = r.Rows
		}
		return err
	})
	if err != nil {
		r.cancel()
		return nil, err
	}
	return r, nil
}

// Describe implements [engine.Session].
func (c *Conn) Describe(ctx context.Context, query string) ([]engine.Column, error) {
	columns, err := c.engine.opts.Driver.Describe(ctx, c, query)
	return columns, c.fail(err)
}

// Relations implements [engine.Session].
func (c *Conn) Relations(ctx context.Context, catalog, schema string, tables ...string) ([]engine.Relation, error) {
	relations, err := c.engine.opts.Driver.Relations(ctx, c, catalog, schema, tables)
	return relations, c.fail(err)
}

// Read implements [engine.Session]. Other statements may run while the stream is open.
func (c *Conn) Read(ctx context.Context, query string) (array.RecordReader, error) {
	if !c.transaction {
		// Nothing is uncommitted, and another connection leaves this one free.
		if c.ctx.Err() != nil {
			return nil, sql.ErrTxDone
		}
		rows, err := c.engine.Read(ctx, query)
		return rows, c.fail(err)
	}
	source, err := c.engine.opts.Driver.Read(ctx, c, query)
	if err != nil {
		return nil, c.fail(err)
	}
	return newReader(source, source.Close, c.fail), nil
}

// Commit implements [engine.Tx].
func (c *Conn) Commit() error {
	c.mu.Lock()
	err := c.failed
	if err == nil && c.ended {
		err = sql.ErrTxDone
	}
	rows, fenced := c.rows, c.fenced
	c.mu.Unlock()
	if rows != nil && err == nil {
		err = rows.Close()
	}
	if check := c.engine.opts.BeforeCommit; err == nil && fenced && check != nil {
		err = check(c.ctx, c)
	}
	if err == nil {
		err = c.use(c.ctx, Statement{}, c.commit)
	}
	c.end(err == nil)
	return err
}

func (c *Conn) commit() error {
	if err := c.ctx.Err(); err != nil || !c.transaction {
		return err
	}
	// A commit that is under way is left to finish, so that its outcome is known.
	_, err := c.conn.ExecContext(context.WithoutCancel(c.ctx), "COMMIT")
	return err
}

// Rollback implements [engine.Tx]. It cannot fail: a connection that does not
// roll back is closed, which has the same effect.
func (c *Conn) Rollback() error {
	c.end(false)
	return nil
}

// end gives the connection back to the pool, or closes it if its state is in doubt.
func (c *Conn) end(committed bool) {
	if !c.mu.TryLock() {
		c.cancel() // stops the statement that holds mu
		c.mu.Lock()
	}
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	if c.failed == nil && !committed {
		c.failed = c.ctx.Err()
	}
	c.cancel()
	defer c.engine.held.Add(-1)

	ctx, cancel := cleanupContext()
	defer cancel()
	kill := c.kill && c.session.Kill != ""
	if !c.reset(ctx, committed) || c.discard || kill {
		_ = c.conn.Raw(func(any) error {
			if c.session.Sever != nil {
				c.session.Sever(ctx)
			}
			return driver.ErrBadConn // makes the pool close it
		})
	}
	_ = c.conn.Close() // fails only if it is closed already
	if kill {
		// It fails if the server has noticed by itself that the client is gone.
		_, _ = c.engine.opts.DB.ExecContext(ctx, c.session.Kill)
	}
}

// reset reports whether the connection is fit for its next user.
func (c *Conn) reset(ctx context.Context, committed bool) bool {
	if c.rows != nil && c.rows.Close() != nil {
		return false
	}
	if c.transaction && !committed {
		if _, err := c.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
			return false
		}
	}
	if c.engine.opts.Borrowed && c.session.Restore != "" {
		_, err := c.conn.ExecContext(ctx, c.session.Restore)
		return err == nil
	}
	return true
}

// Tidy runs a statement that frees something, unless the transaction's end or
// failure has made that needless.
func (c *Conn) Tidy(statement string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || c.failed != nil || c.ctx.Err() != nil {
		return nil
	}
	if c.rows != nil && isOpen(c.rows) {
		return nil // the connection is busy, and the transaction's end will do it
	}
	_, err := c.conn.ExecContext(c.ctx, statement)
	return c.record(c.ctx, Statement{SQL: statement}, err)
}

func isOpen(rows *sql.Rows) bool {
	_, err := rows.Columns()
	return err == nil
}
