package server

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	internal "github.com/interlace-go/interlace/internal/model"
)

var errDead = errors.New("the process has died")

// tap sees a warehouse's writes to all its engines, and can play the death of its process.
type tap struct {
	mu sync.Mutex
	// left counts the writes until death, from the first that starts with from.
	left int
	from string
	dead bool
	// loaded counts the rows that have come from elsewhere.
	loaded atomic.Int64
}

// dieAt lets n writes through, but loses the answer to the last. Dying before a write is the same as after the one before.
func (p *tap) dieAt(n int, from string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left, p.from = n, from
}

// revive reports whether it was dead.
func (p *tap) revive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.dead
	p.left, p.dead = 0, false
	return was
}

func (p *tap) write(statement string, f func() error) error {
	p.mu.Lock()
	dead, last := p.dead, false
	if p.left > 0 && strings.HasPrefix(statement, p.from) {
		p.from = ""
		p.left--
		last = p.left == 0
		p.dead = last
	}
	p.mu.Unlock()
	if dead {
		return errDead
	}
	if err := f(); err != nil || !last {
		return err
	}
	return errDead
}

func (p *tap) exec(ctx context.Context, s engine.Session, statement string, args []any) (n int64, err error) {
	err = p.write(statement, func() error { n, err = s.Exec(ctx, statement, args...); return err })
	return n, err
}

func (p *tap) load(ctx context.Context, s engine.Session, table engine.Name, rows array.RecordReader) (n int64, err error) {
	err = p.write("load", func() error { n, err = s.Load(ctx, table, countedRows{rows, &p.loaded}); return err })
	return n, err
}

type countedRows struct {
	array.RecordReader
	n *atomic.Int64
}

func (r countedRows) Next() bool {
	more := r.RecordReader.Next()
	if more {
		r.n.Add(r.RecordBatch().NumRows())
	}
	return more
}

type tapped struct {
	engine.Engine
	tap *tap
}

type tappedHome struct {
	tapped
	engine.Locker
	pool interface{ DB() *sql.DB }
}

func (h tappedHome) DB() *sql.DB { return h.pool.DB() }

func (e tapped) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return e.tap.exec(ctx, e.Engine, statement, args)
}

func (e tapped) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	return e.tap.load(ctx, e.Engine, table, rows)
}

func (e tapped) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	tx, err := e.Engine.Begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	return tappedTx{tx, e.tap}, nil
}

func (e tapped) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return e.tap.write("publish", func() error { return e.Engine.Publish(ctx, tx.(tappedTx).Tx, views) })
}

type tappedTx struct {
	engine.Tx
	tap *tap
}

func (tx tappedTx) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	return tx.tap.exec(ctx, tx.Tx, statement, args)
}

func (tx tappedTx) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	return tx.tap.load(ctx, tx.Tx, table, rows)
}

func (tx tappedTx) Commit() error { return tx.tap.write("commit", tx.Tx.Commit) }

// sortedText returns a result as "a b; c d", alike on every engine, in an order that needs no ORDER BY.
func sortedText(t *testing.T, s engine.Session, query string) string {
	t.Helper()
	rows, err := s.Query(t.Context(), query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	values, dest := make([]any, len(columns)), make([]any, len(columns))
	for i := range dest {
		dest[i] = &values[i]
	}
	var lines []string
	for rows.Next() {
		must(t, rows.Scan(dest...))
		cells := make([]string, len(values))
		for i, v := range values {
			if bytes, ok := v.([]byte); ok {
				v = string(bytes)
			}
			cells[i] = fmt.Sprint(v)
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	must(t, rows.Err())
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func (w *pinned) sorted(query string) string { return sortedText(w.t, w.server, w.fill(query)) }

func (w *pinned) atHome(query string) string {
	return sortedText(w.t, internal.EnginesOf(w.wh).Home, w.fill(query))
}

func (w *pinned) wantAtHome(query, expected string) {
	w.t.Helper()
	if got := w.atHome(query); got != expected {
		w.t.Errorf("%s\n got %s\nwant %s", query, got, expected)
	}
}

// wantNoDrafts is for models whose strategies have no tables of their own.
func (w *pinned) wantNoDrafts() {
	w.t.Helper()
	all, err := w.server.Relations(w.t.Context(), "", "interlace__"+w.schema)
	must(w.t, err)
	for _, r := range all {
		if !strings.Contains(r.Name.Table, "__") {
			w.t.Errorf("%s was left", r.Name)
		}
	}
}

func (w *pinned) execAtHome(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		exec(w.t, internal.EnginesOf(w.wh).Home, w.fill(statement))
	}
}
