// Package sqldb is what the adapters for database servers share: connections,
// transactions, errors and streams on top of database/sql.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
)

// Driver is what differs from one database to the next.
type Driver interface {
	Dialect() *engine.Dialect
	// Setup gives a connection from the pool the settings that we rely on.
	Setup(ctx context.Context, conn *sql.Conn) (Session, error)
	// Bind turns a statement with question marks into what the driver takes.
	Bind(text string, args []any) (Statement, error)
	// Explain returns the message and the byte offset (or -1) of a failure of text.
	Explain(text string, err error) (message string, offset int)

	Describe(ctx context.Context, c *Conn, query string) ([]engine.Column, error)
	Read(ctx context.Context, c *Conn, query string) (*Source, error)
	// Load calls created once the table exists, so that a failure can drop it.
	Load(ctx context.Context, c *Conn, table engine.Name, rows array.RecordReader, created func()) (int64, error)
	Relations(ctx context.Context, c *Conn, catalog, schema string, tables []string) ([]engine.Relation, error)
}

// Session holds what, each part optional, goes with one use of a connection.
type Session struct {
	// Restore undoes Setup.
	Restore string
	// Kill, run on another connection, stops what this one is doing. It is for
	// servers that keep working for a client that has left.
	Kill string
	// Sever closes the connection, for drivers whose own Close would give it
	// back to a second pool.
	Sever func(ctx context.Context)
}

// Options configures an Engine.
type Options struct {
	Driver Driver
	DB     *sql.DB
	// Borrowed is true if the connections are the host's: they are given back
	// as they were found.
	Borrowed bool
	// MayNotCount is true if the driver may fail to count a statement's rows, as some do after DDL. They then count as none.
	MayNotCount bool
	// Overflow, if set, is used when DB has no connection to spare.
	Overflow *sql.DB
	// Begin starts a transaction. Where the dialect is transactional, every
	// statement runs in one, so that no setting has to outlive it.
	Begin func(engine.TxOptions) string
	// BeforeCommit, if set, can refuse the commit of a transaction from Begin.
	BeforeCommit func(ctx context.Context, c *Conn) error
	// FollowUp, if set, returns a statement to run after one that has succeeded, or "".
	FollowUp func(statement string) (string, error)
	// Yielder, if set, keeps statements that wait for a lock from blocking others.
	Yielder Yielder
	// Close releases what the adapter opened.
	Close func() error
}

const (
	// overflowAfter is how long to wait for a full pool.
	overflowAfter = 250 * time.Millisecond
	// cleanupTimeout bounds the statements that run after the caller's context has ended.
	cleanupTimeout = 30 * time.Second
)

// ErrClosed is the error of a call on an engine that has been closed.
var ErrClosed = errors.New("the engine is closed")

// Engine is all of engine.Engine but Publish. Adapters embed it.
type Engine struct {
	opts   Options
	held   atomic.Int64
	closed atomic.Bool
}

// New returns an engine.
func New(opts Options) *Engine { return &Engine{opts: opts} }

// Dialect implements [engine.Session].
func (e *Engine) Dialect() *engine.Dialect { return e.opts.Driver.Dialect() }

// Close implements [engine.Engine].
func (e *Engine) Close() error {
	if e.closed.Swap(true) || e.opts.Close == nil {
		return nil
	}
	return e.opts.Close()
}

// Begin implements [engine.Engine].
func (e *Engine) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	c, err := e.open(ctx, &opts)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.discard = opts.Discard
	c.fenced = true
	return c, nil
}

// Exec implements [engine.Session].
func (e *Engine) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return once(ctx, e, &engine.TxOptions{}, func(c *Conn) (int64, error) { return c.Exec(ctx, sql, args...) })
}

// ExecAlone runs a statement that the server does not allow in a transaction.
func ExecAlone(ctx context.Context, e *Engine, sql string, args ...any) (int64, error) {
	return once(ctx, e, nil, func(c *Conn) (int64, error) { return c.Exec(ctx, sql, args...) })
}

// Describe implements [engine.Session].
func (e *Engine) Describe(ctx context.Context, query string) ([]engine.Column, error) {
	return once(ctx, e, &engine.TxOptions{}, func(c *Conn) ([]engine.Column, error) { return c.Describe(ctx, query) })
}

// Load implements [engine.Session]. A load that fails leaves no table.
func (e *Engine) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	return once(ctx, e, &engine.TxOptions{}, func(c *Conn) (int64, error) { return c.Load(ctx, table, rows) })
}

// Relations implements [engine.Session].
func (e *Engine) Relations(ctx context.Context, catalog, schema string, tables ...string) ([]engine.Relation, error) {
	return once(ctx, e, &engine.TxOptions{}, func(c *Conn) ([]engine.Relation, error) { return c.Relations(ctx, catalog, schema, tables...) })
}

// Query implements [engine.Session].
func (e *Engine) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	c, err := e.open(ctx, &engine.TxOptions{})
	if err != nil {
		return nil, err
	}
	rows, err := c.Rows(ctx, sql, args...)
	if err != nil {
		c.end(false)
		return nil, err
	}
	rows.owner = true
	return rows, nil
}

// Read implements [engine.Session].
func (e *Engine) Read(ctx context.Context, query string) (array.RecordReader, error) {
	c, err := e.open(ctx, &engine.TxOptions{})
	if err != nil {
		return nil, err
	}
	source, err := e.opts.Driver.Read(ctx, c, query)
	if err != nil {
		c.end(false)
		return nil, err
	}
	return newReader(source, func() error { defer c.end(false); return source.Close() }, c.fail), nil
}

// once runs f on a connection of its own.
func once[T any](ctx context.Context, e *Engine, tx *engine.TxOptions, f func(*Conn) (T, error)) (result T, err error) {
	c, err := e.open(ctx, tx)
	if err != nil {
		return result, err
	}
	defer c.end(false) // a panic in the caller's reader must not keep the connection
	if result, err = f(c); err != nil || !c.transaction {
		return result, err
	}
	return result, c.Commit()
}

// open takes a connection. It starts a transaction if there are options for one, and the engine has them.
func (e *Engine) open(ctx context.Context, tx *engine.TxOptions) (*Conn, error) {
	if e.closed.Load() {
		return nil, ErrClosed
	}
	conn, err := e.acquire(ctx)
	if err != nil {
		return nil, e.explain(ctx, Statement{}, err)
	}
	e.held.Add(1)
	c := &Conn{engine: e, conn: conn, transaction: tx != nil && e.Dialect().Transactional}
	c.ctx, c.cancel = context.WithCancel(ctx)
	if c.session, err = e.opts.Driver.Setup(ctx, conn); err == nil && c.transaction {
		_, err = conn.ExecContext(ctx, e.opts.Begin(*tx))
	}
	if err != nil {
		c.discard = true
		c.end(false)
		return nil, e.explain(ctx, Statement{}, err)
	}
	context.AfterFunc(c.ctx, func() { c.end(false) })
	return c, nil
}

// acquire takes a connection. One build can need several at once, so builds
// that have filled a pool would wait for each other for ever.
func (e *Engine) acquire(ctx context.Context) (*sql.Conn, error) {
	if e.opts.Overflow == nil || e.held.Load() == 0 {
		return e.opts.DB.Conn(ctx)
	}
	brief, cancel := context.WithTimeout(ctx, overflowAfter)
	defer cancel()
	conn, err := e.opts.DB.Conn(brief)
	if err != nil && brief.Err() != nil {
		return e.opts.Overflow.Conn(ctx)
	}
	return conn, err
}

func cleanupContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), cleanupTimeout)
}
