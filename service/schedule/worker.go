package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/interlace-go/interlace/service/internal/names"
)

// start takes a worker's place, and returns the work, which gives it and the locks back.
func (s *Scheduler) start(ctx context.Context, members []member, unlock func() error) func() error {
	runCtx, cancel := context.WithCancel(ctx)
	w := &worker{Scheduler: s, cancel: cancel, keys: map[string]bool{}, finished: map[string]ending{}}
	for _, key := range keysOf(members) {
		w.note(key, 0)
	}
	s.mu.Lock()
	s.busy++
	s.mu.Unlock()
	return func() (err error) {
		defer func() {
			cancel()
			err = errors.Join(err, unlock())
			w.keepOnly(nil)
			s.mu.Lock()
			s.busy--
			s.mu.Unlock()
			if err == nil { // after a failure, the next poll is soon enough
				s.nudge()
			}
		}()
		runs, err := s.claim(ctx, members, w.note)
		if err != nil || len(runs) == 0 {
			return err
		}
		return w.run(runCtx, runs)
	}
}

// worker sees one batch of runs through.
type worker struct {
	*Scheduler
	cancel context.CancelFunc
	// keys are those of the models that it has marked as active.
	keys map[string]bool

	finishing sync.Mutex
	// finished holds the endings that are known while the apply goes on.
	finished map[string]ending
}

func (w *worker) note(key string, id int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keys[key] = true
	w.active[key] = activeRun{id: id, cancel: w.cancel}
}

// keepOnly lets all its models but these be run again.
func (w *worker) keepOnly(runs []Run) {
	kept := map[string]bool{}
	for _, run := range runs {
		kept[names.Key(run.Model)] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for key := range w.keys {
		if !kept[key] {
			delete(w.active, key)
		}
	}
	w.keys = kept
}

// run makes the attempt. At each poll it concludes the runs whose units have
// finished, so that a slow tenant keeps no other from its next run.
func (w *worker) run(ctx context.Context, runs []Run) (failures error) {
	done := make(chan map[string]ending)
	go func(runs []Run) { done <- w.attempt(ctx, w.finish, runs...) }(runs)
	poll := time.NewTicker(w.opts.Poll)
	defer poll.Stop()
	b := batch{runs: runs, shared: len(runs) > 1, started: runs[0].StartedAt}
	for !b.final {
		select {
		case b.ends = <-done:
			b.final = true
			b.interrupted = ctx.Err() != nil
		case <-poll.C:
			w.finishing.Lock()
			b.ends = maps.Clone(w.finished)
			w.finishing.Unlock()
			if ctx.Err() != nil || !slices.ContainsFunc(b.runs, func(run Run) bool { return b.ends[run.Model].Model != "" }) {
				continue
			}
		}
		failures = errors.Join(failures, w.save(ctx, &b))
	}
	return failures
}

func (w *worker) finish(end ending) {
	w.finishing.Lock()
	defer w.finishing.Unlock()
	w.finished[end.Model] = end
}

func (w *worker) save(ctx context.Context, b *batch) error {
	// The outcome is worth a short wait even when the host is stopping.
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer done()
	var left []Run
	err := w.update(ctx, func(c *change) (err error) {
		left, err = c.concludeAll(*b)
		return err
	})
	if err == nil && !b.final {
		b.runs = left
		w.keepOnly(left)
		w.nudge()
	}
	return err
}

// claim marks the members' runs as running, and returns those that are still due.
// The caller holds the models' locks.
func (s *Scheduler) claim(ctx context.Context, members []member, note func(key string, id int64)) (claimed []Run, err error) {
	err = s.update(ctx, func(c *change) error {
		times, err := c.built()
		if err != nil {
			return err
		}
		taken := map[string]bool{}
		for _, m := range members {
			key := names.Key(m.name)
			r := orEmpty(c.draft.Get(key))
			early := r.Queued == nil && taken[m.follows] && !r.Paused && r.Trigger != nil
			if r.Running != nil || !early && (r.Queued == nil || r.Queued.Due.After(c.now)) {
				continue
			}
			r = c.draft.Edit(key)
			c.enqueue(r, m.name, CauseUpstream, m.follows)
			j := r.Queued
			r.Running = j
			r.Queued = nil
			j.Run = Run{ID: j.ID, Model: j.Model, Outcome: Running, Cause: j.Cause, By: j.By, Attempts: j.Attempts + 1, QueuedAt: j.QueuedAt, StartedAt: c.now}
			j.Early = early
			j.Built = times[key]
			j.Took = r.Arrived
			r.Arrived = nil
			note(key, j.ID)
			taken[m.name] = true
			claimed = append(claimed, j.Run)
		}
		return nil
	})
	return claimed, err
}
