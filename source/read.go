package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

const (
	// pollInterval is how often a watcher asks a source that returns, and looks for a request to restart.
	pollInterval = time.Second
	// trimBatches is how many applied batches are worth a write to remove.
	trimBatches = 32
	// maxSilence is how long a source that is followed may go without a commit, before its rows count as stale.
	maxSilence = time.Minute
)

// cut is how far one run takes a source's changes in, or why it cannot.
type cut struct {
	head head
	err  error
}

func (f *feed) readLock() []engine.Lock { return []engine.Lock{state.SourceLock("read", f.name)} }

func (f *feed) followLock() engine.Lock { return state.SourceLock("follow", f.name) }

// read calls the source once. The caller holds the read lock.
func (f *feed) read(ctx context.Context, b buffer, log *slog.Logger, changed func()) error {
	w := &Writer{ctx: ctx, buffer: b, log: log.With("source", f.name), following: changed != nil, changed: changed, pending: map[string]*pending{}}
	w.alive = func() {
		if w.following {
			f.heard.Store(b.home, time.Now())
		}
	}
	defer w.alive()
	var err error
	if w.head, err = b.head(ctx); err != nil {
		return err
	}
	asked, err := b.restartAsked(ctx)
	if err != nil {
		return err
	}
	w.restart = asked > 0
	if err := b.dropUncommitted(ctx, w.head); err != nil {
		return err
	}
	position := string(w.head.Position)
	if w.restart {
		w.log.InfoContext(ctx, "copying the source again, for a table that is new or starts from older rows")
		position = ""
	}
	if err := cmp.Or(model.Safely(func() error { return f.source.Read(ctx, position, w) }), w.err); err != nil {
		return err
	}
	if w.dirty {
		return errors.New("its Read returned with changes that it had not committed")
	}
	return nil
}

// Pull implements [model.Feed].
func (f *feed) Pull(ctx context.Context, req model.PullRequest) (release func()) {
	h, err := f.pull(ctx, req)
	if err != nil {
		err = fmt.Errorf("source %s: %w", f.name, err)
	}
	f.cuts.Store(req.Run, &cut{h, err})
	return func() { f.cuts.Delete(req.Run) }
}

func (f *feed) pull(ctx context.Context, req model.PullRequest) (head, error) {
	b := buffer{req.Home, f.name}
	if err := b.ensure(ctx); err != nil {
		return head{}, err
	}
	for asked := false; ; asked = true {
		h, err := f.catchUp(ctx, b, req.Log)
		if err != nil {
			return h, err
		}
		complete, err := b.tidy(ctx, h, req.Tables)
		if complete || err != nil {
			return h, err
		}
		if asked {
			return h, errors.New("asked for every row again, its Read did not reset every table")
		}
		if err := b.askRestart(ctx, h); err != nil {
			return h, err
		}
	}
}

// catchUp reads the source, unless a watcher follows it. Then it waits only for a first or a requested copy.
func (f *feed) catchUp(ctx context.Context, b buffer, log *slog.Logger) (head, error) {
	for {
		unlock, err := b.home.TryLock(ctx, f.readLock())
		if err == nil {
			if err := errors.Join(f.read(ctx, b, log, nil), unlock()); err != nil {
				return head{}, err
			}
			return b.head(ctx)
		}
		if !errors.Is(err, engine.ErrLocked) {
			return head{}, err
		}
		if h, ready, err := f.followed(ctx, b); ready || err != nil {
			return h, err
		}
		if err := sleep(ctx, pollInterval/10); err != nil {
			return head{}, err
		}
	}
}

// followed returns the head, if a watcher keeps it up.
func (f *feed) followed(ctx context.Context, b buffer) (h head, ready bool, err error) {
	probe := f.followLock()
	probe.Shared = true
	unlock, err := b.home.TryLock(ctx, []engine.Lock{probe})
	if err == nil { // the reader is another refresh, which began before this one
		return h, false, unlock()
	}
	if !errors.Is(err, engine.ErrLocked) {
		return h, false, err
	}
	if asked, err := b.restartAsked(ctx); err != nil || asked > 0 {
		return h, false, err
	}
	if h, err = b.head(ctx); err != nil || h.stamp == 0 {
		return h, false, err
	}
	if at, ok := f.heard.Load(b.home); ok && time.Since(at.(time.Time)) > maxSilence {
		return h, false, fmt.Errorf("it has committed nothing for %s, so it is stuck or busy with a long copy", time.Since(at.(time.Time)).Round(time.Second))
	}
	return h, true, nil
}

// tidy removes the batches that the tables have, and reports whether the buffer has all that they lack.
func (b buffer) tidy(ctx context.Context, h head, tables []model.FedTable) (complete bool, err error) {
	stored, err := b.extents(ctx)
	if err != nil {
		return false, err
	}
	needed := map[string]int64{}
	for table, s := range h.Tables {
		needed[table] = s.Last + 1 // no model takes it in, unless one below does
	}
	for _, t := range tables {
		table := t.Strategy.(mirror).table
		needed[table] = min(needed[table], h.firstNeeded(table, t.State))
	}
	complete = true
	for table, first := range needed {
		s, e := h.Tables[table], stored[table]
		if s.Last > 0 && first <= s.Last && (e.first == 0 || e.first > first) {
			complete = false
		}
		if e.first > 0 && (first-e.first >= trimBatches || e.first < first && e.first <= s.Reset) {
			if err := b.trim(ctx, table, first-1); err != nil {
				return false, err
			}
		}
	}
	return complete, nil
}

var errRestart = errors.New("every row is asked for again")

// Watch implements [model.Feed].
func (f *feed) Watch(ctx context.Context, home engine.Home, log *slog.Logger, changed func()) error {
	b := buffer{home, f.name}
	err := b.ensure(ctx)
	if err == nil {
		err = store.WithLocks(ctx, home, append(f.readLock(), f.followLock()), func() error {
			f.heard.Store(home, time.Now())
			defer f.heard.Delete(home)
			for {
				if err := f.follow(ctx, b, log, changed); !errors.Is(err, errRestart) {
					return err
				}
			}
		})
	}
	return fmt.Errorf("source %s: %w", f.name, cmp.Or(ctx.Err(), err))
}

// follow reads until there is a fault, or a new request to restart.
func (f *feed) follow(ctx context.Context, b buffer, log *slog.Logger, changed func()) error {
	answering, err := b.restartAsked(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for {
			if err := f.read(ctx, b, log, changed); err != nil {
				return err
			}
			if err := sleep(ctx, pollInterval); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		for {
			if err := sleep(ctx, pollInterval); err != nil {
				return err
			}
			if asked, err := b.restartAsked(ctx); err != nil || asked > answering {
				return cmp.Or(err, errRestart)
			}
		}
	})
	return group.Wait()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
