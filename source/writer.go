package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/store"
)

// batchBytes is the size at which a table's changes move from memory to the warehouse.
const batchBytes = 1 << 20

// Unchanged stands, in [Writer.Update], for a value that stays as it is.
var Unchanged = unchanged{}

type unchanged struct{}

// Writer takes a source's changes during one call of Read, on one goroutine.
// No reader sees them until Commit. After a fault it takes nothing more, and
// Commit and Err return that fault.
//
// A value is nil, a bool, a number, a string, a []byte or a time.Time. A string
// can stand for any type, as in a cast. A value that its column would round is a fault.
type Writer struct {
	ctx       context.Context
	buffer    buffer
	log       *slog.Logger
	following bool
	changed   func()
	// alive is called at each Commit, even of nothing.
	alive func()
	// restart is true until the commit that answers a request for every row.
	restart bool

	// head includes the batches that are stored but not committed.
	head    head
	pending map[string]*pending
	dirty   bool
	err     error
}

// pending is a table's changes since its last stored batch.
type pending struct {
	types []engine.Type
	lines bytes.Buffer
	json  *json.Encoder
	// due is true if a batch must be stored, although it may be empty.
	due bool
}

// Following reports whether the caller would rather have Read wait for changes than return.
func (w *Writer) Following() bool { return w.following }

// Log returns the host's logger, with the source's name attached.
func (w *Writer) Log() *slog.Logger { return w.log }

// Err returns the first fault, so that a long copy can stop early.
func (w *Writer) Err() error { return w.err }

// Reset empties a table, and says what it holds from here on. Each column needs
// a DuckDB type that is not nested, and key names those that identify a row.
func (w *Writer) Reset(table string, columns []interlace.Column, key ...string) {
	w.try(table, func() error {
		s, err := newSeries(columns, key)
		if err != nil {
			return err
		}
		s.Last = w.head.Tables[table].Last
		s.Reset = s.Last + 1
		w.head.Tables[table] = s
		delete(w.pending, table)
		w.table(table).due = true
		w.dirty = true
		return nil
	})
}

func newSeries(columns []interlace.Column, key []string) (series, error) {
	s := series{Columns: slices.Clone(columns)}
	index := map[string]int{}
	for i, c := range columns {
		if _, repeated := index[sqltree.Fold(c.Name)]; repeated || c.Name == "" {
			return s, fmt.Errorf("column %q needs a name of its own", c.Name)
		}
		if err := checkType(c.Type); err != nil {
			return s, fmt.Errorf("column %s: %w", c.Name, err)
		}
		index[sqltree.Fold(c.Name)] = i
	}
	for _, name := range key {
		i, ok := index[sqltree.Fold(name)]
		if !ok {
			return s, fmt.Errorf("the key names %q, which is no column", name)
		}
		s.Key = append(s.Key, i)
	}
	if len(key) == 0 {
		return s, errors.New("it needs a key")
	}
	return s, nil
}

// Insert adds a row, in place of any with the same key.
func (w *Writer) Insert(table string, row ...any) { w.add(table, opInsert, row, nil) }

// Update replaces the row that had the given key. The new row may have another
// key, and [Unchanged] for any value outside it.
func (w *Writer) Update(table string, key []any, row ...any) { w.add(table, opUpdate, row, key) }

// Delete removes the row with the given key, if there is one.
func (w *Writer) Delete(table string, key ...any) { w.add(table, opDelete, nil, key) }

func (w *Writer) try(table string, f func() error) {
	if w.err != nil {
		return
	}
	if err := f(); err != nil {
		w.err = fmt.Errorf("table %s: %w", table, err)
	}
}

func (w *Writer) table(name string) *pending {
	p := w.pending[name]
	if p == nil {
		p = &pending{}
		p.json = json.NewEncoder(&p.lines)
		p.json.SetEscapeHTML(false)
		for _, c := range w.head.Tables[name].Columns {
			p.types = append(p.types, engine.ParseType(c.Type))
		}
		w.pending[name] = p
	}
	return p
}

func (w *Writer) add(table string, op operation, row, key []any) {
	w.try(table, func() error {
		s, ok := w.head.Tables[table]
		switch {
		case !ok:
			return errors.New("it has not been started with Reset")
		case op != opDelete && len(row) != len(s.Columns):
			return fmt.Errorf("a row has %d values for %d columns", len(row), len(s.Columns))
		case op != opInsert && len(key) != len(s.Key):
			return fmt.Errorf("a key has %d values for %d columns", len(key), len(s.Key))
		}
		p := w.table(table)
		items := append(append(append(make([]any, 0, 1+len(row)+len(key)), op), row...), key...)
		for i, v := range items[1:] {
			column := i
			if i >= len(row) {
				column = s.Key[i-len(row)]
			}
			var err error
			if items[1+i], err = encode(v, p.types[column], slices.Contains(s.Key, column), op); err != nil {
				return fmt.Errorf("column %s: %w", s.Columns[column].Name, err)
			}
		}
		if err := p.json.Encode(items); err != nil {
			return err
		}
		p.due = true
		w.dirty = true
		if p.lines.Len() < batchBytes {
			return nil
		}
		return w.store(w.buffer.home, table)
	})
}

func (w *Writer) store(s engine.Session, table string) error {
	p, t := w.pending[table], w.head.Tables[table]
	if !p.due {
		return nil
	}
	t.Last++
	w.head.Tables[table] = t
	p.due = false
	defer p.lines.Reset()
	return w.buffer.add(w.ctx, s, table, t.Last, p.lines.Bytes())
}

// Commit makes the changes so far durable, together with the position to go on
// from. Once it returns nil, the source may forget them. Call it only where the
// source's tables agree with each other, as between transactions.
func (w *Writer) Commit(position string) error {
	defer w.alive()
	if w.err != nil || !w.dirty && !w.restart && position == string(w.head.Position) {
		return w.err
	}
	w.head.Position = []byte(position)
	w.head.stamp++
	w.err = store.InTx(w.ctx, w.buffer.home, engine.TxOptions{}, func(tx engine.Tx) error {
		for _, table := range slices.Sorted(maps.Keys(w.pending)) {
			if err := w.store(tx, table); err != nil {
				return err
			}
		}
		if w.restart {
			if err := w.buffer.restarted(w.ctx, tx); err != nil {
				return err
			}
		}
		return w.buffer.commit(w.ctx, tx, w.head)
	})
	if w.err == nil && w.dirty && w.changed != nil {
		w.changed()
	}
	w.dirty = false
	w.restart = false
	return w.err
}
