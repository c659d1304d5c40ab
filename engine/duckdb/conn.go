package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/interlace-go/interlace/engine"
)

// interruptEvery is how often a cancelled call is interrupted again. DuckDB
// forgets an interrupt that arrives between the phases of a statement.
const interruptEvery = 5 * time.Millisecond

var errConnDone = errors.New("the transaction or stream has ended")

// conn is a connection on loan from the pool, for one call, stream or
// transaction. Streams, loads and cancellation reach it from several
// goroutines, so every use holds mu.
type conn struct {
	engine *Engine
	// life ends with the loan, and interrupts whatever is running.
	life   context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	sql     *sql.Conn // nil once closed
	raw     capi.Connection
	inTx    bool
	discard bool
	failure error // the first
	// leave, if set, tells the gate that the transaction has ended.
	leave   func()
	session sessionChanges
	rows    []*sql.Rows
	stream  *stream // a result that DuckDB is still producing
	// rowFunctions are those that the transaction can see.
	rowFunctions rowFunctions
}

// borrow takes a connection, which cannot be used once ctx has ended.
func (e *Engine) borrow(ctx context.Context) (*conn, error) {
	sc, err := e.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{engine: e, sql: sc}
	err = sc.Raw(func(dc any) (err error) {
		c.raw, err = nativeConn(dc.(driver.Conn))
		return err
	})
	if err != nil {
		return nil, closeAfter(err, sc)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conns == nil {
		return nil, closeAfter(errClosed, sc)
	}
	c.life, c.cancel = context.WithCancelCause(ctx)
	e.conns[c] = struct{}{}
	return c, nil
}

// with lends a connection to f.
func (e *Engine) with(ctx context.Context, f func(*conn) error) (err error) {
	c, err := e.borrow(ctx)
	if err != nil {
		return err
	}
	defer func() { err = join(err, c.close()) }()
	return f(c)
}

// close ends the loan, rolling back any transaction. It may be called again.
func (c *conn) close() error {
	c.cancel(errConnDone)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closeLocked()
}

func (c *conn) closeLocked() (err error) {
	if c.sql == nil {
		return nil
	}
	c.cancel(errConnDone)
	if c.stream != nil {
		c.stream.stop(ended(c.life))
	}
	for _, rows := range c.rows {
		err = closeAfter(err, rows)
	}
	if c.inTx {
		// Closing a connection rolls it back too, so this cannot fail.
		_, failed := rawExec(c.raw, "ROLLBACK")
		c.discard = c.discard || failed != nil
	}
	if c.discard {
		// This is how database/sql is told to close a connection, not pool it.
		if bad := c.sql.Raw(func(any) error { return driver.ErrBadConn }); !errors.Is(bad, driver.ErrBadConn) {
			err = join(err, bad)
		}
	} else {
		err = closeAfter(err, c.sql)
	}
	c.sql = nil
	if c.leave != nil {
		c.leave()
	}
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	delete(c.engine.conns, c)
	return err
}

// use runs f, which starts a statement, with the connection to itself.
func (c *conn) use(ctx context.Context, f func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stream != nil {
		c.stream.drain()
	}
	return c.run(ctx, f)
}

// run calls f, interrupts DuckDB if ctx or the loan ends meanwhile, and
// remembers a failure. The caller holds mu.
func (c *conn) run(ctx context.Context, f func() error) error {
	if err := ended(ctx, c.life); err != nil {
		return c.fail(err)
	}
	defer c.interruptOn(ctx)()
	defer c.interruptOn(c.life)()
	err := f()
	if err != nil {
		if why := ended(ctx, c.life); why != nil {
			err = why
		}
	}
	return c.fail(err)
}

// fail remembers err, unless it is nil or not the first. The caller holds mu.
func (c *conn) fail(err error) error {
	if c.failure == nil {
		c.failure = err
	}
	return err
}

// interruptOn interrupts the connection from when ctx ends until stop returns.
func (c *conn) interruptOn(ctx context.Context) (stop func()) {
	if ctx.Done() == nil {
		return func() {}
	}
	done := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		for {
			capi.Interrupt(c.raw)
			select {
			case <-done:
				return
			case <-time.After(interruptEvery):
			}
		}
	})
	return func() {
		if !unwatch() {
			done <- struct{}{}
		}
	}
}

// ended returns why the first finished context finished, or nil.
func ended(contexts ...context.Context) error {
	for _, ctx := range contexts {
		err := ctx.Err()
		if err == nil {
			continue
		}
		cause := context.Cause(ctx)
		if errors.Is(cause, err) || errors.Is(cause, errConnDone) || errors.Is(cause, errClosed) {
			return cause
		}
		return errors.Join(err, cause)
	}
	return nil
}

func (c *conn) exec(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = c.use(ctx, func() error {
		if _, err := oneStatement(query); err != nil {
			return err
		}
		if err := c.observe(query); err != nil {
			return err
		}
		if len(args) == 0 {
			n, err = rawExec(c.raw, query)
			return err
		}
		res, err := c.sql.ExecContext(context.WithoutCancel(ctx), query, args...)
		if err != nil {
			return driverError(err, query)
		}
		n, err = res.RowsAffected()
		return err
	})
	return n, err
}

// query keeps the rows, because database/sql would wait for them for ever
// when the connection closes.
func (c *conn) query(ctx context.Context, query string, args ...any) (engine.Rows, error) {
	var rows *sql.Rows
	err := c.use(ctx, func() (err error) {
		if _, err := oneStatement(query); err != nil {
			return err
		}
		if err := c.observe(query); err != nil {
			return err
		}
		if rows, err = c.sql.QueryContext(ctx, query, args...); err != nil {
			return driverError(err, query)
		}
		c.rows = append(slices.DeleteFunc(c.rows, rowsClosed), rows)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func rowsClosed(rows *sql.Rows) bool {
	_, err := rows.Columns()
	return err != nil
}

func (c *conn) texts(ctx context.Context, query string, columns int) (rows [][]string, err error) {
	err = c.use(ctx, func() error {
		rows, err = rawTexts(c.raw, query, columns)
		return err
	})
	return rows, err
}
