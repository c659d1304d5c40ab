// Package relation hands a table to Go code, as Arrow batches or as structs.
//
// A [Relation] is read once. [Rows] and [Collect] read it into structs, and
// [FromSlice] and [FromSeq] make a stream of structs, so that a simple model
// needs no Arrow builder.
package relation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

var (
	// ErrConsumed means that a relation was read a second time.
	ErrConsumed = errors.New("already read: a relation can be read once, so keep the result of Table or Collect to go over it again")
	// ErrClosed means that a relation was used after the call that it was given to had ended.
	ErrClosed = errors.New("used after it was closed")
)

// Relation is a handle on rows that can be read once. Nothing runs until it is
// first used. It is safe for concurrent use; the reader that it gives is not.
type Relation struct {
	name string
	open func(context.Context) (array.RecordReader, error)
	// stop cancels the stream. Close needs it without waiting for mu.
	stop   atomic.Pointer[context.CancelCauseFunc]
	closed atomic.Bool

	mu       sync.Mutex
	source   array.RecordReader // nil before it is opened and after it is freed
	schema   *arrow.Schema
	consumed bool
	unwatch  func() bool
	failure  error
}

// New returns a handle that calls open, at most once, when it is first used.
// The name is for messages. The caller must Close it.
func New(name string, open func(ctx context.Context) (array.RecordReader, error)) *Relation {
	return &Relation{name: name, open: open}
}

// Failed returns a handle whose every read returns err.
func Failed(err error) *Relation {
	return New("", func(context.Context) (array.RecordReader, error) { return nil, err })
}

// Name returns the name given to [New].
func (r *Relation) Name() string { return r.name }

// Schema returns the columns, and leaves the rows to be read.
func (r *Relation) Schema(ctx context.Context) (*arrow.Schema, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	return r.schema, nil
}

// Reader streams the rows for as long as ctx lasts. A batch is valid until the
// next call of Next, unless it is retained. Release the reader when done.
func (r *Relation) Reader(ctx context.Context) (array.RecordReader, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if r.consumed {
		return nil, r.named(ErrConsumed)
	}
	r.consumed = true
	r.unwatch = r.stopWith(ctx)
	return &reader{relation: r, ctx: ctx, refs: 1}, nil
}

// Table reads every row into memory. Release the table when done.
func (r *Relation) Table(ctx context.Context) (arrow.Table, error) {
	rows, err := r.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	var batches []arrow.RecordBatch
	for rows.Next() {
		batch := rows.RecordBatch()
		batch.Retain()
		defer batch.Release()
		batches = append(batches, batch)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return array.NewTableFromRecords(rows.Schema(), batches), nil
}

// Close is for the handle's maker. It frees the stream, whether or not the
// user released it, and returns any failure met while it was opened or read.
func (r *Relation) Close() error {
	r.closed.Store(true)
	if stop := r.stop.Load(); stop != nil {
		(*stop)(ErrClosed)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free()
	return r.failure
}

// start opens the stream. The stream outlives ctx, which may be only Schema's.
func (r *Relation) start(ctx context.Context) error {
	switch {
	case r.schema == nil && r.failure != nil:
		return r.failure
	case r.closed.Load():
		return r.named(ErrClosed)
	case r.schema != nil:
		return nil
	case ctx.Err() != nil:
		return r.fail(ctx.Err())
	}
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	r.stop.Store(&stop)
	defer r.stopWith(ctx)()
	source, err := r.open(life)
	if err != nil {
		return r.fail(because(ctx, err))
	}
	r.source, r.schema = source, source.Schema()
	return nil
}

func (r *Relation) stopWith(ctx context.Context) (unwatch func() bool) {
	return context.AfterFunc(ctx, func() { (*r.stop.Load())(context.Cause(ctx)) })
}

// because prefers ctx's own error to the cancellation that it led to.
func because(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return ctx.Err()
	}
	return err
}

// fail returns err with the relation's name, and keeps it for Close unless
// closing was its cause.
func (r *Relation) fail(err error) error {
	if r.closed.Load() {
		return r.named(ErrClosed)
	}
	r.failure = r.named(err)
	return r.failure
}

func (r *Relation) named(err error) error {
	if r.name == "" {
		return err
	}
	return fmt.Errorf("read %s: %w", r.name, err)
}

func (r *Relation) free() {
	if r.source != nil {
		r.source.Release()
		r.source = nil
	}
	if r.unwatch != nil {
		r.unwatch()
	}
	if stop := r.stop.Load(); stop != nil {
		(*stop)(ErrClosed)
	}
}

// reader is the user's view of the stream. The relation's mutex guards it.
type reader struct {
	relation *Relation
	ctx      context.Context
	refs     int
	batch    arrow.RecordBatch
	done     bool
	err      error
}

func (s *reader) Schema() *arrow.Schema { return s.relation.schema }

func (s *reader) Next() bool {
	r := s.relation
	r.mu.Lock()
	defer r.mu.Unlock()
	s.batch = nil
	switch {
	case s.done:
		return false
	case r.source == nil:
		s.err = r.fail(errors.New("its reader was released before the last row: do not release a reader that you return"))
	case s.ctx.Err() != nil:
		s.err = r.fail(s.ctx.Err())
	case r.source.Next():
		s.batch = r.source.RecordBatch()
		return true
	case r.source.Err() != nil:
		s.err = r.fail(because(s.ctx, r.source.Err()))
	}
	s.done = true
	r.free()
	return false
}

func (s *reader) RecordBatch() arrow.RecordBatch { return s.batch }

// Record is the former name of RecordBatch.
func (s *reader) Record() arrow.RecordBatch { return s.batch }

func (s *reader) Err() error { return s.err }

func (s *reader) Retain() {
	s.relation.mu.Lock()
	defer s.relation.mu.Unlock()
	s.refs++
}

func (s *reader) Release() {
	s.relation.mu.Lock()
	defer s.relation.mu.Unlock()
	if s.refs--; s.refs == 0 {
		s.relation.free()
	}
}
