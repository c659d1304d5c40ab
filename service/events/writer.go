package events

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/eventlog"
)

const (
	// maxGroupBytes bounds the memory of the events that wait for a commit.
	maxGroupBytes = 64 << 20
	// commitTimeout keeps a database that hangs from holding callers for good.
	commitTimeout = time.Minute
	// recountEvery is how soon the events of another process count against the limit.
	recountEvery = time.Second
)

// writer commits in groups: whatever arrives during one commit shares the next.
type writer struct {
	home  engine.Home
	limit int64

	mu      sync.Mutex
	queue   []*request
	queued  int64
	running bool
	closed  bool
	stopped sync.WaitGroup

	// waiting is an upper bound on each model's buffer. Only run touches it.
	waiting   map[string]int64
	countedAt time.Time
}

type request struct {
	// model is a key, and size the total of the chunks.
	model  string
	chunks []eventlog.Chunk
	size   int64
	done   chan error
}

func newWriter(home engine.Home, limit int64) *writer {
	return &writer{home: home, limit: limit, waiting: map[string]int64{}}
}

func (w *writer) write(ctx context.Context, model string, chunks []eventlog.Chunk) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{model: model, chunks: chunks, done: make(chan error, 1)}
	for _, chunk := range chunks {
		r.size += int64(chunk.Size)
	}
	if err := w.enqueue(r); err != nil {
		return err
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer) enqueue(r *request) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return fmt.Errorf("%w: it is closed", ErrUnavailable)
	case w.queued >= maxGroupBytes:
		return fmt.Errorf("%w: storage is not keeping up; try again", ErrUnavailable)
	}
	w.queue = append(w.queue, r)
	w.queued += r.size
	if !w.running {
		w.running = true
		w.stopped.Go(w.run)
	}
	return nil
}

func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.stopped.Wait()
}

// run commits until the queue is empty.
func (w *writer) run() {
	for {
		w.mu.Lock()
		group := w.queue
		w.queue, w.queued, w.running = nil, 0, len(group) > 0
		w.mu.Unlock()
		if len(group) == 0 {
			return
		}
		w.commit(group)
	}
}

func (w *writer) commit(group []*request) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if time.Since(w.countedAt) > recountEvery {
		clear(w.waiting)
		w.countedAt = time.Now()
	}
	var admitted []*request
	var batches eventlog.Batches
	unsaved, counted := map[string]int64{}, map[string]bool{}
	for _, r := range group {
		if err := w.admit(ctx, r, unsaved[r.model], counted); err != nil {
			r.done <- err
			continue
		}
		admitted = append(admitted, r)
		unsaved[r.model] += r.size
		batches.Add(r.model, r.chunks)
	}
	if len(admitted) == 0 {
		return
	}
	err := batches.Commit(ctx, w.home)
	if err != nil {
		err = fmt.Errorf("store the events: %w", err)
	}
	for _, r := range admitted {
		r.done <- err
	}
}

// admit makes room for a request. It asks the warehouse, once a group, before it refuses.
func (w *writer) admit(ctx context.Context, r *request, unsaved int64, counted map[string]bool) error {
	waiting, known := w.waiting[r.model]
	if !known || waiting+r.size > w.limit && !counted[r.model] {
		stored, err := eventlog.Waiting(ctx, w.home, r.model)
		if err != nil {
			return fmt.Errorf("measure the buffer: %w", err)
		}
		waiting = stored + unsaved
		counted[r.model] = true
		w.waiting[r.model] = waiting
	}
	// An empty buffer takes anything, or a large batch could never be stored.
	if waiting > 0 && waiting+r.size > w.limit {
		return fmt.Errorf("%w: try again after the next run of %s", ErrFull, r.model)
	}
	w.waiting[r.model] = waiting + r.size
	return nil
}
