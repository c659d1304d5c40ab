package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"sync"
)

// Table holds JSON documents by key. It keeps them all in memory, and reads
// only those that have changed since it last looked.
type Table[T any] struct {
	s    *Store
	kind string

	mu    sync.Mutex
	stamp int64
	docs  map[string]*T
}

// NewTable returns the table of that kind.
func NewTable[T any](s *Store, kind string) *Table[T] {
	return &Table[T]{s: s, kind: kind, docs: map[string]*T{}}
}

// Read returns every document. They are shared, so the caller must not change
// them; one that has not been rewritten keeps its address.
func (t *Table[T]) Read(ctx context.Context) (map[string]*T, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var id, body string
	var stamp int64
	docs, newest := t.docs, t.stamp
	sql := `SELECT id, stamp, body FROM ` + t.s.records + ` WHERE scope = ? AND kind = ? AND stamp > ?`
	err := t.s.each(ctx, sql, []any{t.s.cfg.Scope, t.kind, t.stamp}, []any{&id, &stamp, &body}, func() error {
		if newest == t.stamp {
			docs = maps.Clone(docs)
		}
		if newest = max(newest, stamp); body == "" { // left so that other processes see the deletion
			delete(docs, id)
			return nil
		}
		docs[id] = new(T)
		if err := json.Unmarshal([]byte(body), docs[id]); err != nil {
			return fmt.Errorf("read the stored %s %q: %w", t.kind, id, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.docs, t.stamp = docs, newest
	return docs, nil
}

// Draft is a table as a transaction sees it.
type Draft[T any] struct {
	stored, edited map[string]*T
	err            error
}

// Open returns the table for changing within tx. Call it once a transaction.
func (t *Table[T]) Open(ctx context.Context, tx *Tx) (*Draft[T], error) {
	stored, err := t.Read(ctx)
	if err != nil {
		return nil, err
	}
	d := &Draft[T]{stored: stored, edited: map[string]*T{}}
	tx.drafts = append(tx.drafts, func(stamp int64) error { return t.flush(&tx.batch, d, stamp) })
	return d, nil
}

func (t *Table[T]) flush(b *Batch, d *Draft[T], stamp int64) error {
	var ids []any
	var rows [][]any
	for id, doc := range d.edited {
		var body []byte
		if doc != nil && d.err == nil {
			body, d.err = json.Marshal(doc)
		}
		ids = append(ids, id)
		rows = append(rows, []any{t.s.cfg.Scope, t.kind, id, stamp, string(body)})
	}
	b.Delete(t.s.records, ids, `scope = ? AND kind = ?`, t.s.cfg.Scope, t.kind)
	b.Insert(t.s.records, rows)
	return d.err
}

// Get returns a document for reading, or nil.
func (d *Draft[T]) Get(id string) *T {
	if doc, ok := d.edited[id]; ok {
		return doc
	}
	return d.stored[id]
}

// Edit returns a document for changing, a zero one if there is none.
func (d *Draft[T]) Edit(id string) *T {
	if doc := d.edited[id]; doc != nil {
		return doc
	}
	doc := new(T)
	if old := d.Get(id); old != nil && d.err == nil {
		var body []byte
		if body, d.err = json.Marshal(old); d.err == nil {
			d.err = json.Unmarshal(body, doc)
		}
	}
	d.edited[id] = doc
	return doc
}

// Delete removes a document.
func (d *Draft[T]) Delete(id string) { d.edited[id] = nil }

// All yields, for reading and in no order, the documents that were there when
// the transaction began, as they are now.
func (d *Draft[T]) All() iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for id := range d.stored {
			if doc := d.Get(id); doc != nil && !yield(id, doc) {
				return
			}
		}
	}
}
