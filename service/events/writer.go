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
	queued  int
	running bool
	closed  bool
	stopped sync.WaitGroup

	// waiting is an upper bound on each model's buffer. Only run touches it.
	waiting   map[string]int64
	countedAt time.Time
}

type request struct {
	eventlog.Batch
	done chan error
}

func newWriter(home engine.Home, limit int64) *writer {
	return &writer{home: home, limit: limit, waiting: map[string]int64{}}
}

func (w *writer) write(ctx context.Context, b eventlog.Batch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &request{Batch: b, done: make(chan error, 1)}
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
	w.queue, w.queued = append(w.queue, r), w.queued+len(r.Lines)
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
	var batches []eventlog.Batch
	index, counted := map[string]int{}, map[string]bool{}
	for _, r := range group {
		i, seen := index[r.Model]
		unsaved := 0
		if seen {
			unsaved = len(batches[i].Lines)
		}
		if err := w.admit(ctx, r, unsaved, counted); err != nil {
			r.done <- err
			continue
		}
		if admitted = append(admitted, r); seen {
			batches[i].Lines = append(batches[i].Lines, r.Lines...)
		} else {
			index[r.Model], batches = len(batches), append(batches, r.Batch)
		}
	}
	if len(batches) == 0 {
		return
	}
	err := eventlog.Append(ctx, w.home, batches)
	if err != nil {
		err = fmt.Errorf("store the events: %w", err)
	}
	for _, r := range admitted {
		r.done <- err
	}
}

// admit makes room for a request. It asks the warehouse, once a group, before it refuses.
func (w *writer) admit(ctx context.Context, r *request, unsaved int, counted map[string]bool) error {
	size := int64(len(r.Lines))
	waiting, known := w.waiting[r.Model]
	if !known || waiting+size > w.limit && !counted[r.Model] {
		stored, err := eventlog.Waiting(ctx, w.home, r.Model)
		if err != nil {
			return fmt.Errorf("measure the buffer: %w", err)
		}
		waiting, counted[r.Model] = stored+int64(unsaved), true
		w.waiting[r.Model] = waiting
	}
	// An empty buffer takes anything, or a large batch could never be stored.
	if waiting > 0 && waiting+size > w.limit {
		return fmt.Errorf("%w: try again after the next run of %s", ErrFull, r.Model)
	}
	w.waiting[r.Model] = waiting + size
	return nil
}
