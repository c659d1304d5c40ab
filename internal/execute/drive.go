package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
)

// drive prepares the chosen tasks outside the unit's transaction, in parallel,
// each after those above it. It leaves those that are pending, and all below them.
func (r *run) drive(ctx context.Context, workers int, chosen func(*task) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting, children := map[*task]int{}, map[*task][]*task{}
	var ready []*task
	for _, t := range r.tasks {
		if !chosen(t) || t.Status != "" {
			continue
		}
		for _, parent := range t.after {
			if parent.Status == "" {
				waiting[t]++
				children[parent] = append(children[parent], t)
			}
		}
		if waiting[t] == 0 {
			ready = append(ready, t)
		}
	}
	finished := make(chan []*task)
	for running := 0; running > 0 || len(ready) > 0; running-- {
		for ; running < workers && len(ready) > 0; running++ {
			batch := slices.Clone(ready[:r.take(ready)])
			ready = ready[len(batch):]
			go func() {
				r.workers.with(func() { r.prepare(ctx, batch) })
				finished <- batch
			}()
		}
		for _, t := range <-finished {
			if t.Status == "" {
				if !t.pending {
					ready = append(ready, t)
				}
				continue
			}
			if r.report(ctx, t); t.broken && !r.KeepGoing {
				cancel()
			}
			for _, child := range children[t] {
				if waiting[child]--; waiting[child] == 0 {
					ready = append(ready, child)
				}
			}
		}
	}
}

func (r *run) prepare(ctx context.Context, tasks []*task) {
	t := tasks[0]
	// With other units to keep the workers busy, one commit for this one costs least.
	if r.crowded && r.groupable(t) && !t.aside {
		t.pending = true
		return
	}
	if len(tasks) > 1 {
		r.prepareGroup(ctx, tasks)
		return
	}
	if !r.start(ctx, t) {
		return
	}
	err := r.attempt(ctx, t)
	for errors.Is(err, errInputsMoved) || r.retry(ctx, t, err) && sleep(ctx, t.pause()) == nil {
		err = r.attempt(ctx, t)
	}
	r.conclude(ctx, t, err)
}

// start reports whether a task can run, and settles it if not.
func (r *run) start(ctx context.Context, t *task) bool {
	if t.Fault != nil {
		t.fail(t.Fault)
		return false
	}
	if r.blocked(ctx, t) {
		return false
	}
	r.announce(t)
	return true
}

func (r *run) announce(t *task) {
	if t.listed() && !t.started {
		r.emit(def.Event{Kind: def.EventStarted, Model: t.n.Name})
	}
	t.started = true
}

// blocked reports whether something keeps a task from running, and then settles it.
func (r *run) blocked(ctx context.Context, t *task) bool {
	block := func(why string, broken bool) bool {
		t.settle(def.Blocked, why)
		t.broken = broken
		return true
	}
	for _, parent := range t.after {
		switch {
		case parent.Status == def.Failed || parent.Status == def.Blocked || parent.halts():
			return block(fmt.Sprintf("upstream %s is %s", parent.n.Name, parent.Status), parent.broken || parent.excluded)
		case parent.excluded:
			return block("upstream "+parent.n.Name+" was not published", true)
		case slices.Contains(t.n.Parents, parent.n) && (parent.provisional || parent.skip != nil && parent.Action != plan.Keep):
			t.provisional = true
		}
	}
	switch {
	case ctx.Err() != nil:
		return block("the apply stopped first", true)
	case t.n.Broken || slices.ContainsFunc(t.n.AllCheckParents(), func(up *compile.Node) bool { return up.Broken }):
		return block("a model that it reads cannot be compiled", true)
	}
	return false
}

// conclude settles a task whose last attempt has ended with err.
func (r *run) conclude(ctx context.Context, t *task, err error) {
	switch {
	case err == nil:
	case errors.Is(err, errPending):
		t.Status, t.pending = "", true
	case errors.As(err, &t.skip):
		t.settle(def.Skipped, t.skip.Reason)
		t.table, t.moved, t.Published = t.old, false, false // a delivery runs after the commit
	case ctx.Err() != nil:
		t.settle(def.Blocked, "the apply stopped first")
		t.broken = true
	default:
		t.fail(err)
	}
}

// retry reports whether a task is to be tried again after err, and counts that.
func (r *run) retry(ctx context.Context, t *task, err error) bool {
	if err == nil || t.retries >= t.n.Retries || !transient(err) || ctx.Err() != nil {
		return false
	}
	t.retries++
	t.log.WarnContext(ctx, "retrying", "attempt", t.retries, "error", t.n.Redact(err.Error()))
	return true
}

// The pause before a retry starts at firstPause, and doubles up to lastPause.
const firstPause, lastPause = 100 * time.Millisecond, 30 * time.Second

func (t *task) pause() time.Duration { return min(firstPause<<min(t.retries-1, 16), lastPause) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (r *run) attempt(ctx context.Context, t *task) error {
	defer func(began time.Time) { t.Duration += time.Since(began) }(time.Now())
	limited := ctx
	if t.n.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, t.n.Timeout)
		defer cancel()
	}
	t.Checks, t.warnings = nil, nil
	err := guarded(func() error { return r.perform(limited, t) })
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fmt.Errorf("it ran past its time-out of %s (%w): %w", t.n.Timeout, context.DeadlineExceeded, err)
	}
	return err
}

var errAbandoned = errors.New("its goroutine exited without returning")

// guarded calls the host's code, which may panic, or call runtime.Goexit as t.Fatal does.
func guarded(f func() error) error {
	done := make(chan error)
	go func() {
		err := errAbandoned
		defer func() { done <- err }()
		err = model.Safely(f)
	}()
	return <-done
}

// transient reports whether another attempt might end differently.
func transient(err error) bool {
	var skip *model.Skip
	var failed *check.FailedError
	return !errors.As(err, &skip) && !errors.As(err, &failed) && !errors.Is(err, errPending) && !errors.Is(err, model.ErrStalePlan) &&
		!errors.Is(err, model.ErrContract) && !errors.Is(err, model.ErrHistory) && !errors.Is(err, model.ErrInvalid)
}
