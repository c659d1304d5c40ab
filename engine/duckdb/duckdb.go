// Package duckdb is the engine that runs inside the host's process. It keeps
// a warehouse in one DuckDB file, and streams Arrow in and out of it with no
// build tag.
package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb/internal/parse"
)

// Config says which database to open, and how.
type Config struct {
	// Path is the database file, made with its folder if it is missing. Empty,
	// or ":memory:", means a temporary file that Close removes.
	Path string
	// Dir is searched for the files that SQL reads by a relative path, after
	// the working directory. Relative paths in Attach start from it.
	Dir string
	// Attach maps catalog names to further database files.
	Attach map[string]string
	// Settings are DuckDB's own, such as memory_limit and threads. Three defaults
	// differ from DuckDB's: autoinstall_known_extensions is false, async_threads is 0
	// (with them, a file delivery that fails can hang), and the default_block_size
	// of a new file is 131072. TimeZone is always UTC.
	Settings map[string]string
	// ReadOnly refuses writes, and lets other read-only processes share the file.
	ReadOnly bool
}

// Engine is an open DuckDB database. Engines on one file, in one process,
// share their locks, attached databases and Go functions.
type Engine struct {
	shared *instance
	// The host has a pool of its own, so that what it sets on a connection
	// never reaches a model.
	pool, host *sql.DB
	// setup gives a connection of pool its settings.
	setup          string
	resultSettings string
	tempDir        string
	serializer     parse.Serializer
	retries        retries

	mu    sync.Mutex
	conns map[*conn]struct{} // nil once closed
}

var (
	_ engine.Home         = (*Engine)(nil)
	_ engine.Configured   = (*Engine)(nil)
	_ engine.Backuper     = (*Engine)(nil)
	_ engine.Compactor    = (*Engine)(nil)
	_ engine.Resetter     = tx{}
	_ engine.Cataloger    = (*Engine)(nil)
	_ engine.FunctionHost = (*Engine)(nil)
)

var errClosed = errors.New("the DuckDB engine is closed")

// Open opens or creates a database. The error wraps [engine.ErrLocked] if
// another process holds the file.
func Open(ctx context.Context, cfg Config) (_ *Engine, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e := &Engine{conns: map[*conn]struct{}{}}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("open %s: %w", cfg.Path, err), e.Close())
		}
	}()
	if cfg.Path == "" || cfg.Path == ":memory:" {
		if e.tempDir, err = os.MkdirTemp("", "interlace-"); err != nil {
			return nil, err
		}
		cfg.Path = filepath.Join(e.tempDir, "warehouse.duckdb")
	}
	setup := `SET SESSION TimeZone = 'UTC'`
	if cfg.Dir != "" {
		if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
			return nil, err
		}
		setup += `; SET SESSION file_search_path = ` + quoteString(cfg.Dir)
	}
	if e.shared, err = acquire(cfg, e.tempDir != ""); err != nil {
		return nil, err
	}
	e.resultSettings = describeResultSettings(e.shared.settings)
	e.host = newPool(e.shared.connector, setup)
	e.host.SetMaxIdleConns(0) // a new connection is cheap, and has nobody's USE or SET
	// Only DuckDB's JSON errors give a position in bytes.
	e.setup = setup + `; SET SESSION errors_as_json = true`
	// Rows that DuckDB makes far ahead of their reader have left the processor's cache when they are read.
	if e.shared.settings["streaming_buffer_size"]+e.shared.settings["max_streaming_buffer_size"] == "" {
		e.setup += `; SET SESSION max_streaming_buffer_size = '1KB'`
	}
	e.pool = newPool(e.shared.connector, e.setup)
	e.serializer.DB = e.pool
	return e, e.with(ctx, func(c *conn) error { return e.shared.prepare(ctx, c, cfg) })
}

// DB returns a pool for the host's own queries. The engine closes it. Settings
// and temporary tables last for one statement, or one [sql.Conn] or [sql.Tx].
func (e *Engine) DB() *sql.DB { return e.host }

// Close rolls back open transactions, ends open streams and closes the
// database. Calling it again does nothing.
func (e *Engine) Close() error {
	e.mu.Lock()
	conns := e.conns
	e.conns = nil
	e.mu.Unlock()
	if conns == nil {
		return nil
	}
	for c := range conns {
		c.cancel(errClosed)
	}
	errs := []error{e.retries.stop()}
	for c := range conns {
		errs = append(errs, c.close())
	}
	if e.shared != nil {
		errs = append(errs, e.pool.Close(), e.host.Close(), e.shared.release())
	}
	if e.tempDir != "" {
		errs = append(errs, os.RemoveAll(e.tempDir))
	}
	return errors.Join(errs...)
}

func newPool(shared *duck.Connector, setup string) *sql.DB {
	db := sql.OpenDB(connector{shared, setup})
	db.SetMaxIdleConns(max(16, 4*runtime.GOMAXPROCS(0)))
	return db
}

// connector prepares each new connection. It has no Close, so closing a pool
// leaves the shared database open.
type connector struct {
	driver.Connector
	setup string
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	dc, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	raw, err := nativeConn(dc)
	if err == nil {
		_, err = rawExec(raw, c.setup)
	}
	if err != nil {
		return nil, closeAfter(err, dc)
	}
	return dc, nil
}

// closeAfter closes c and returns err, joined with any failure to close.
func closeAfter(err error, c io.Closer) error { return join(err, c.Close()) }

// join is errors.Join, except that a lone error keeps its type.
func join(a, b error) error {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return errors.Join(a, b)
}
