package duckdb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"
	capi "github.com/duckdb/duckdb-go-bindings"
	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const (
	// loadAhead is how many chunks may wait while DuckDB writes earlier ones, and
	// bytesAhead their size. With fewer, the reader idles through each INSERT.
	loadAhead  = 256
	bytesAhead = 24 << 20
	// flushText limits the rows that the appender, which counts only rows, has yet to write.
	flushText = 32 << 20
	// spoolChunks is eight row groups. An appender would compress them on one
	// thread, so they gather in a temporary table, and an INSERT moves them on all.
	spoolChunks = 8 * 60
)

var errReaderPanicked = errors.New("the reader panicked")

// Load creates a table from a stream, in a transaction of its own, and returns
// the number of rows. Only the calling goroutine touches the reader.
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

// loader converts batches on the caller's goroutine, while another hands the
// chunks to DuckDB. The connection is held for one chunk at a time, so the
// reader is free to use it.
type loader struct {
	conn     *conn
	encoder  *chunk.Encoder
	appender capi.Appender
	// table and spool are quoted names.
	table, spool string

	buffers       []*chunk.Buffer
	full, written chan *chunk.Buffer
	waiting       int // bytes
}

func (c *conn) load(ctx context.Context, table engine.Name, rows array.RecordReader) (n int64, err error) {
	if rows == nil {
		return 0, errors.New("the reader is nil")
	}
	l := &loader{conn: c, full: make(chan *chunk.Buffer, loadAhead), written: make(chan *chunk.Buffer, loadAhead)}
	if l.encoder, err = chunk.NewEncoder(rows.Schema()); err != nil {
		return 0, join(rows.Err(), err)
	}
	defer l.free()
	if err := l.create(ctx, table); err != nil {
		return 0, err
	}

	writing, stop := context.WithCancel(ctx)
	var writer sync.WaitGroup
	var readErr, writeErr error
	writer.Go(func() {
		defer stop()
		writeErr = l.write(writing)
	})
	defer writer.Wait()
	defer stop()
	err = errReaderPanicked // unless fill returns
	func() {
		// Fail first, so that the writer's cancellation is not taken for the cause.
		defer func() {
			if err != nil && writing.Err() == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				readErr = c.fail(err)
			}
		}()
		n, err = l.fill(writing, rows)
	}()
	if readErr != nil {
		return 0, readErr
	}
	if err == nil {
		close(l.full)
	}
	writer.Wait()
	return n, writeErr
}

func (l *loader) create(ctx context.Context, table engine.Name) error {
	create := "CREATE TABLE "
	if sqltree.Fold(table.Catalog) == "temp" {
		create = "CREATE TEMP TABLE "
	}
	if _, err := l.conn.exec(ctx, create+dialect.Table(table)+" "+l.encoder.Definition()); err != nil {
		return within(err, 0, -1)
	}
	l.table, l.spool = dialect.Table(table), dialect.Table(engine.Name{Catalog: "temp", Schema: "main", Table: "spool_" + rand.Text()})
	if err := l.newSpool(ctx); err != nil {
		return err
	}
	return l.conn.use(ctx, func() error {
		const source = "__interlace_rows"
		types, free := l.encoder.Types()
		defer free()
		insert := "INSERT INTO " + l.spool + " FROM " + source
		return l.check(capi.AppenderCreateQuery(l.conn.raw, insert, types, source, l.encoder.Names(), &l.appender))
	})
}

func (l *loader) newSpool(ctx context.Context) error {
	_, err := l.conn.exec(ctx, "CREATE TEMP TABLE "+l.spool+" "+l.encoder.Definition())
	return err
}

// unspool moves the rows so far into the table, and drops the spool.
func (l *loader) unspool(ctx context.Context) error {
	err := l.conn.use(ctx, func() error { return l.check(capi.AppenderFlush(l.appender)) })
	for _, sql := range []string{"INSERT INTO " + l.table + " FROM " + l.spool, "DROP TABLE " + l.spool} {
		if err == nil {
			_, err = l.conn.exec(ctx, sql)
		}
	}
	return within(err, 0, -1)
}

func (l *loader) check(state capi.State) error {
	if state == capi.StateSuccess {
		return nil
	}
	err := statementError(cmp.Or(capi.AppenderError(l.appender), "DuckDB refused the columns' types"), "")
	suspects := l.encoder.Unchecked()
	if cause, ok := errors.AsType[*duck.Error](err); ok && cause.Type == duck.ErrorTypeConversion && len(suspects) > 0 {
		return fmt.Errorf("column %s: %w", strings.Join(suspects, " or "), err)
	}
	return err
}

// fill reads to the end, and sends the rows to the writer.
func (l *loader) fill(ctx context.Context, rows array.RecordReader) (total int64, err error) {
	var b *chunk.Buffer
	for ctx.Err() == nil && rows.Next() {
		batch := rows.RecordBatch()
		if err := l.encoder.Check(batch); err != nil {
			return 0, err
		}
		for from := 0; from < int(batch.NumRows()); {
			if b == nil {
				if b, err = l.emptyBuffer(ctx); err != nil {
					return 0, err
				}
			}
			n, err := l.encoder.Put(b, batch, from)
			if err != nil {
				return 0, err
			}
			if from += n; b.Full() {
				l.waiting += b.Size()
				l.full <- b
				b = nil
			}
		}
		total += batch.NumRows()
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if b != nil {
		l.full <- b
	}
	return total, rows.Err()
}

// emptyBuffer reuses a buffer if it can. There are never more of them than the
// channels hold, so no send blocks.
func (l *loader) emptyBuffer(ctx context.Context) (*chunk.Buffer, error) {
	if len(l.written) == 0 && len(l.buffers) < loadAhead && l.waiting < bytesAhead {
		b := l.encoder.NewBuffer()
		l.buffers = append(l.buffers, b)
		return b, nil
	}
	select {
	case b := <-l.written:
		l.waiting -= b.Size()
		b.Reset()
		return b, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *loader) write(ctx context.Context) error {
	for chunks, text := 0, 0; ; {
		select {
		case <-ctx.Done():
			return ended(ctx)
		case <-l.conn.life.Done():
			return ended(l.conn.life)
		case b, more := <-l.full:
			if !more {
				return l.unspool(ctx)
			}
			chunks, text = chunks+1, text+b.TextBytes()
			err := l.conn.use(ctx, func() error { return l.check(capi.AppendDataChunk(l.appender, b.Chunk())) })
			l.written <- b
			if err == nil && (chunks == spoolChunks || text >= flushText) {
				if chunks, text, err = 0, 0, l.unspool(ctx); err == nil {
					err = l.newSpool(ctx)
				}
			}
			if err != nil {
				return err
			}
		}
	}
}

// free clears the appender first, because destroying it writes what it holds.
func (l *loader) free() {
	if l.appender.Ptr != nil {
		capi.AppenderClear(l.appender)
		capi.AppenderDestroy(&l.appender)
	}
	for _, b := range l.buffers {
		b.Free()
	}
}
