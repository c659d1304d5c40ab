package duckdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var errReaderPanicked = errors.New("the reader panicked")

// Load creates a table from a stream, in a transaction of its own, and returns
// the number of rows. Only the calling goroutine touches the reader.
//
// Types are those of [Engine.Read], or the nearest. Dictionary and run-end arrays load
// as their values, large and view forms as the plain ones, durations as INTERVAL, and
// a timestamp with any zone as TIMESTAMPTZ. Those last two keep microseconds.
//
// These are errors that name the column: a decimal type of more than 38 digits, or
// a value beyond its precision; text that is not UTF-8; a map with a NULL or repeated key;
// a struct with no fields; a repeated name; a batch that differs from the reader's schema.
func (e *Engine) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (n int64, err error) {
	t, err := e.Begin(ctx, engine.TxOptions{})
	if err != nil {
		return 0, err
	}
	defer func() { err = join(err, t.Rollback()) }()
	if n, err = t.Load(ctx, table, rows); err == nil {
		err = t.Commit()
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (t tx) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (n int64, err error) {
	err = errReaderPanicked // unless load returns
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		err = t.fail(err)
	}()
	return t.load(ctx, table, rows)
}

// loader writes a stream a window at a time. While DuckDB inserts one window, on
// all its threads, the caller's goroutine fills the other. An INSERT starts only when
// its rows are ready, so a slow reader holds neither a thread nor the connection.
type loader struct {
	conn    *conn
	encoder *chunk.Encoder
	// table, function and numbers are quoted names. numbers is empty until it is needed.
	table, function, numbers string
	// inserted, unless it is nil, gets the outcome of the INSERT that is running.
	inserted chan error
	// ballast is never touched. Go collects whenever its heap has doubled, which for a
	// small one is every few batches, and a model over structs then takes a sixth longer.
	ballast []byte
}

const ballastBytes = 16 << 20

func (c *conn) load(ctx context.Context, table engine.Name, rows array.RecordReader) (n int64, err error) {
	if rows == nil {
		return 0, errors.New("the reader is nil")
	}
	l := &loader{conn: c, table: dialect.Table(table)}
	if l.encoder, err = chunk.NewEncoder(rows.Schema()); err != nil {
		return 0, join(rows.Err(), err)
	}
	create := "CREATE TABLE "
	if sqltree.Fold(table.Catalog) == "temp" {
		create = "CREATE TEMP TABLE "
	}
	if _, err := c.exec(ctx, create+l.table+" "+l.encoder.Definition()); err != nil {
		return 0, within(err, 0, -1)
	}
	if l.function, err = c.rowFunction(ctx, l.encoder); err != nil {
		return 0, err
	}
	if n, err = l.copy(ctx, rows); err == nil && l.numbers != "" {
		_, err = c.exec(ctx, "DROP TABLE "+l.numbers)
	}
	return n, err
}

func (l *loader) copy(ctx context.Context, rows array.RecordReader) (total int64, err error) {
	filling, spare := l.encoder.NewWindow(), l.encoder.NewWindow()
	defer filling.Free()
	defer spare.Free()
	// Whatever ends the load, a panic included, DuckDB must have let go of the windows.
	defer func() {
		if failed := l.wait(); err == nil {
			err = failed
		}
	}()
	for rows.Next() {
		if err := ended(ctx, l.conn.life); err != nil {
			return 0, err
		}
		batch := rows.RecordBatch()
		if err := l.encoder.Check(batch); err != nil {
			return 0, err
		}
		for from := 0; from < int(batch.NumRows()); {
			if from, err = filling.Put(batch, from); err == nil && filling.Full() {
				err = l.start(ctx, filling)
				filling, spare = spare, filling
				filling.Reset()
			}
			if err != nil {
				return 0, err
			}
		}
		total += batch.NumRows()
	}
	if err := rows.Err(); err != nil {
		return 0, err
	}
	return total, l.start(ctx, filling)
}

// start waits for the last INSERT, and begins that of w.
func (l *loader) start(ctx context.Context, w *chunk.Window) error {
	if err := l.wait(); err != nil || w.Rows() == 0 {
		return err
	}
	inserted := make(chan error, 1)
	go func() { inserted <- l.insert(ctx, w) }()
	l.inserted = inserted
	return nil
}

func (l *loader) wait() error {
	if l.inserted == nil {
		return nil
	}
	defer func() { l.inserted = nil }()
	return <-l.inserted
}

func (l *loader) insert(ctx context.Context, w *chunk.Window) error {
	numbers, err := l.rowNumbers(ctx, w.Rows())
	if err != nil {
		return err
	}
	ticket, stop := w.Serve()
	defer stop()
	insert := fmt.Sprintf("INSERT INTO %s SELECT r.* FROM (SELECT %s(%d, n) AS r FROM %s)", l.table, l.function, ticket, numbers)
	err = within(l.conn.use(ctx, func() error { return rawExecYielding(l.conn.raw, insert) }), 0, -1)
	suspects := l.encoder.Unchecked()
	if cause, ok := errors.AsType[*duck.Error](err); ok && cause.Type == duck.ErrorTypeConversion && len(suspects) > 0 {
		return fmt.Errorf("column %s: %w", strings.Join(suspects, " or "), err)
	}
	return err
}

// rowNumbers returns what follows FROM in a query whose column n counts the rows of a window. DuckDB
// runs range on one thread, and shares out a table by row groups.
func (l *loader) rowNumbers(ctx context.Context, rows int) (string, error) {
	if rows <= chunk.RowGroup {
		return fmt.Sprintf("system.main.range(%d) AS numbers(n)", rows), nil
	}
	if l.numbers == "" {
		l.ballast = make([]byte, ballastBytes)
		l.numbers = dialect.Table(engine.Name{Catalog: "temp", Schema: "main", Table: "numbers_" + rand.Text()})
		_, err := l.conn.exec(ctx, fmt.Sprintf("CREATE TEMP TABLE %s AS FROM system.main.range(%d) AS numbers(n)", l.numbers, chunk.WindowRows))
		if err != nil {
			return "", within(err, 0, -1)
		}
	}
	return fmt.Sprintf("%s WHERE n < %d", l.numbers, rows), nil
}
