package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/interlace-go/interlace/engine"
)

// Lock takes all the locks, waiting for as long as ctx allows. They exclude
// other Engines on the same file; DuckDB itself keeps other processes out.
func (e *Engine) Lock(ctx context.Context, locks []engine.Lock) (unlock func() error, err error) {
	return e.shared.locks.take(ctx, locks, true)
}

// TryLock is like Lock, but returns [engine.ErrLocked] instead of waiting.
func (e *Engine) TryLock(ctx context.Context, locks []engine.Lock) (unlock func() error, err error) {
	return e.shared.locks.take(ctx, locks, false)
}

// lockTable holds an entry for each key that someone holds or waits for.
type lockTable struct {
	mu      sync.Mutex
	entries map[lockKey]*lockEntry
}

type lockKey struct {
	space int32
	key   string
}

// lockEntry serves its waiters in order, so shared holders cannot starve an
// exclusive one, which needs the whole semaphore.
type lockEntry struct {
	*semaphore.Weighted
	refs int
}

func weight(l engine.Lock) int64 {
	if l.Shared {
		return 1
	}
	return math.MaxInt32
}

func (t *lockTable) take(ctx context.Context, locks []engine.Lock, wait bool) (func() error, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	locks = lockOrder(locks)
	entries := t.ref(locks)
	held := 0
	release := sync.OnceValue(func() error {
		for i, entry := range entries[:held] {
			entry.Release(weight(locks[i]))
		}
		t.unref(locks)
		return nil
	})
	for i, l := range locks {
		var err error
		if wait {
			err = entries[i].Acquire(ctx, weight(l))
		} else if !entries[i].TryAcquire(weight(l)) {
			err = engine.ErrLocked
		}
		if err != nil {
			return nil, join(fmt.Errorf("lock %s: %w", l.Key, err), release())
		}
		held++
	}
	return release, nil
}

// lockOrder sorts the locks and keeps each key once, in its strongest mode.
func lockOrder(locks []engine.Lock) []engine.Lock {
	sorted := slices.SortedFunc(slices.Values(locks), func(a, b engine.Lock) int {
		return cmp.Or(cmp.Compare(a.Space, b.Space), strings.Compare(a.Key, b.Key), cmp.Compare(weight(b), weight(a)))
	})
	return slices.CompactFunc(sorted, func(a, b engine.Lock) bool { return a.Space == b.Space && a.Key == b.Key })
}

func (t *lockTable) ref(locks []engine.Lock) []*lockEntry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = make(map[lockKey]*lockEntry, len(locks))
	}
	entries := make([]*lockEntry, len(locks))
	for i, l := range locks {
		key := lockKey{l.Space, l.Key}
		if entries[i] = t.entries[key]; entries[i] == nil {
			entries[i] = &lockEntry{Weighted: semaphore.NewWeighted(math.MaxInt32)}
			t.entries[key] = entries[i]
		}
		entries[i].refs++
	}
	return entries
}

func (t *lockTable) unref(locks []engine.Lock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range locks {
		key := lockKey{l.Space, l.Key}
		entry := t.entries[key]
		if entry.refs--; entry.refs == 0 {
			delete(t.entries, key)
		}
	}
}
