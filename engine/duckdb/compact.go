package duckdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	duck "github.com/duckdb/duckdb-go/v2"
)

// DuckDB reuses space only after a checkpoint, and large writes never bring on
// its automatic one, because they bypass the log.
const (
	// A checkpoint is due once the space in use has grown by half, and by at least minGrowth bytes.
	minGrowth = 2 << 20
	// An attempt lasts waitPerMultiple for each multiple of its last size that the file has reached, up to maxWait.
	waitPerMultiple = 500 * time.Millisecond
	maxWait         = 4 * time.Second
	// After a failed attempt, transactions run freely for this many times as long as they were kept waiting.
	restFactor = 4
	// A checkpoint takes time for each table in the file. So one for dropped tables alone, which
	// every refresh has, comes no sooner after the last than this many times as long as that took.
	dropFactor   = 100
	maxDropDelay = time.Minute
	pollEvery    = 5 * time.Millisecond
)

// space is what Compact knows of a file.
type space struct {
	gate gate
	// dropped is true if a stored table has been dropped since the last checkpoint.
	dropped atomic.Bool

	// mu is held for the length of an attempt.
	mu sync.Mutex
	// compacted is the bytes that were in use after the last checkpoint.
	compacted int64
	// next is when an attempt that was put off is due. None is made before notBefore, and none
	// for dropped tables alone before dropsFrom.
	next, notBefore, dropsFrom time.Time
}

// Compact implements [engine.Compactor].
func (e *Engine) Compact(ctx context.Context) error {
	s := &e.shared.space
	if e.shared.readOnly || !s.mu.TryLock() {
		return nil
	}
	defer s.mu.Unlock()
	err := e.retries.takeFailure()
	if time.Now().After(s.notBefore) {
		err = join(err, e.with(ctx, func(c *conn) error { return e.shared.compact(ctx, c) }))
	}
	if !s.next.IsZero() {
		e.retries.schedule(time.Until(s.next), e.Compact)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	return nil
}

// compact makes one attempt if it is due, and sets next if there must be another.
func (in *instance) compact(ctx context.Context, c *conn) error {
	s := &in.space
	s.next = time.Time{}
	used, err := in.bytesUsed(ctx, c)
	grown := used-s.compacted > max(s.compacted/2, minGrowth)
	if err != nil || !grown && !s.dropped.Load() {
		return err
	}
	if !grown && time.Now().Before(s.dropsFrom) {
		s.next = s.dropsFrom
		return nil
	}
	var wait time.Duration // dropped tables alone are not worth keeping anyone waiting
	if grown {
		multiple := float64(used) / float64(max(s.compacted, minGrowth))
		wait = time.Duration(min(multiple*float64(waitPerMultiple), float64(maxWait)))
	}
	start := time.Now()
	done, err := s.checkpoint(ctx, c, wait)
	if err != nil {
		return err
	}
	if !done {
		s.notBefore = time.Now().Add(restFactor * max(time.Since(start), 50*time.Millisecond))
		s.next = s.notBefore
		return nil
	}
	s.dropsFrom = time.Now().Add(min(dropFactor*time.Since(start), maxDropDelay))
	if used, err = in.bytesUsed(ctx, c); err == nil {
		s.compacted = used
	}
	return err
}

// checkpoint reports false if the database was busy for all of wait.
func (s *space) checkpoint(ctx context.Context, c *conn, wait time.Duration) (done bool, err error) {
	if age, open := s.gate.oldest(); open && age > wait {
		return false, nil // a slow transaction is likely to go on
	}
	defer s.gate.shut()()
	deadline := time.Now().Add(wait)
	for marked := false; ; time.Sleep(pollEvery) {
		if _, open := s.gate.oldest(); !open {
			if !marked {
				if err := outdateReaders(ctx, c); err != nil {
					return false, err
				}
				marked = true
			}
			if done, err = tryCheckpoint(ctx, c); done || err != nil {
				s.dropped.Store(false)
				return done, err
			}
		}
		if err := ended(ctx, c.life); err != nil || time.Now().After(deadline) {
			return false, err
		}
	}
}

// outdateReaders makes CHECKPOINT fail until every query that is running now has
// ended, as a dropped object does. Beside such a query it would succeed, but keep
// the deleted rows. Queries that start later are no obstacle.
func outdateReaders(ctx context.Context, c *conn) error {
	name := dialect.Quote("interlace_" + rand.Text())
	return c.use(ctx, func() error {
		_, err := rawExec(c.raw, "BEGIN; CREATE SCHEMA "+name+"; DROP SCHEMA "+name+"; COMMIT")
		c.discard = err != nil
		return err
	})
}

// tryCheckpoint is never interrupted once it has started to write.
func tryCheckpoint(ctx context.Context, c *conn) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ended(ctx, c.life); err != nil {
		return false, err
	}
	_, err := rawExec(c.raw, "CHECKPOINT")
	if cause, ok := errors.AsType[*duck.Error](err); ok && cause.Type == duck.ErrorTypeTransaction {
		return false, nil
	}
	return err == nil, err
}

// bytesUsed counts the file's blocks that are not free, and its log.
func (in *instance) bytesUsed(ctx context.Context, c *conn) (int64, error) {
	rows, err := c.texts(ctx, `SELECT (used_blocks * block_size)::VARCHAR FROM system.main.pragma_database_size()
		WHERE database_name = current_database()`, 1)
	if err != nil {
		return 0, err
	}
	used, err := strconv.ParseInt(rows[0][0], 10, 64)
	if err != nil {
		return 0, err
	}
	log, err := os.Stat(in.path + ".wal")
	if errors.Is(err, fs.ErrNotExist) {
		return used, nil
	}
	if err != nil {
		return 0, err
	}
	return used + log.Size(), nil
}

// retries runs the attempts that Compact has put off, until the engine closes.
type retries struct {
	running sync.WaitGroup

	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
	// failure waits for the next caller of Compact or Close.
	failure error
}

// schedule replaces any attempt that has yet to start.
func (r *retries) schedule(after time.Duration, attempt func(context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancel(); r.stopped {
		return
	}
	r.running.Add(1)
	r.timer = time.AfterFunc(after, func() {
		defer r.running.Done()
		if err := attempt(context.Background()); err != nil && !errors.Is(err, errClosed) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.failure = err
		}
	})
}

func (r *retries) cancel() {
	if r.timer != nil && r.timer.Stop() {
		r.running.Done()
	}
}

func (r *retries) takeFailure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.failure
	r.failure = nil
	return err
}

func (r *retries) stop() error {
	r.mu.Lock()
	r.stopped = true
	r.cancel()
	r.mu.Unlock()
	r.running.Wait()
	return r.takeFailure()
}
