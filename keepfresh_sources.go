package interlace

import (
	"context"
	"sync"
	"time"

	"github.com/interlace-go/interlace/internal/model"
)

// watchers follow the sources of a registry's models for KeepFresh.
type watchers struct {
	*keeper
	// changed holds a value once a source has buffered changes.
	changed chan struct{}
	stops   map[model.Feed]context.CancelFunc
	// seen is one more than the registry's count of edits at the last update, or 0 before any.
	seen uint64
}

func (k *keeper) newWatchers() *watchers {
	return &watchers{keeper: k, changed: make(chan struct{}, 1), stops: map[model.Feed]context.CancelFunc{}}
}

// update starts following the sources that the registry has gained, and stops following those that it has lost.
func (w *watchers) update(ctx context.Context, running *sync.WaitGroup) {
	edits := w.reg.edits().Load() + 1
	if edits == w.seen || w.opts.Env != Prod {
		return
	}
	w.seen = edits
	feeds := map[model.Feed]bool{}
	snapshot := w.reg.snapshot()
	for _, scope := range append([]*model.Scope{snapshot.Root}, snapshot.Namespaces...) {
		for _, m := range scope.Defs {
			if feed := model.FeedOf(m.Materialize); feed != nil {
				feeds[feed] = true
			}
		}
	}
	for feed, stop := range w.stops {
		if !feeds[feed] {
			stop()
			delete(w.stops, feed)
		}
	}
	for feed := range feeds {
		if w.stops[feed] == nil {
			ctx, stop := context.WithCancel(ctx)
			w.stops[feed] = stop
			running.Go(func() { w.watch(ctx, feed) })
		}
	}
}

func (w *watchers) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watchers) watch(ctx context.Context, feed model.Feed) {
	const firstPause, longestPause = time.Second, 30 * time.Second
	var pause time.Duration
	for {
		err := feed.Watch(ctx, model.EnginesOf(w.wh).Home, w.wh.log, func() {
			if pause > 0 { // the source is back, so its models need not wait out their backoff
				w.ledger.retryAll()
			}
			pause = 0
			w.wake()
		})
		if ctx.Err() != nil {
			return
		}
		pause = min(max(2*pause, firstPause), longestPause)
		w.wh.log.ErrorContext(ctx, "could not follow a source", "error", err, "retry_in", pause)
		w.wake() // a refresh meets the fault too, and shows it in the unit's status
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
