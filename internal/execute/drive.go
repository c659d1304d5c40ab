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

// before returns the tasks that must finish before t starts.
func (r *run) before(t *task) []*task {
	var tasks []*task
	above := slices.Concat(t.n.Parents, t.n.AllCheckParents())
	for i := 0; i < len(above); i++ {
		up := above[i]
		switch parent := r.byNode[up]; {
		case !up.Before(t.n):
		case parent != nil:
			tasks = append(tasks, parent)
		case up.Virtual(): // t reads through it
			for _, next := range up.Parents {
				if !slices.Contains(above, next) {
					above = append(above, next)
				}
			}
		}
	}
	return tasks
}

// drive performs the chosen tasks on a bounded pool, each after those before it.
func (r *run) drive(ctx context.Context, chosen func(*task) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting, children := map[*task]int{}, map[*task][]*task{}
	var ready []*task
	for _, t := range r.tasks {
		if !chosen(t) || t.Status != "" {
			continue
		}
		for _, parent := range r.before(t) {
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
		for ; running < r.opts.Workers && len(ready) > 0; running++ {
			n := r.take(ready)
			go r.work(ctx, slices.Clone(ready[:n]), finished)
			ready = ready[n:]
		}
		for _, t := range <-finished {
			if t.Status == "" {
				ready = append(ready, t)
				continue
			}
			if t.Status == def.Failed && !r.KeepGoing {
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

func (r *run) work(ctx context.Context, tasks []*task, finished chan<- []*task) {
	returned := false
	defer func() {
		for _, t := range tasks {
			if !returned && t.Status == "" { // runtime.Goexit, as t.Fatal in a hook calls
				r.fail(t, errAbandoned)
			}
		}
		finished <- tasks
	}()
	if t := tasks[0]; len(tasks) > 1 {
		r.workGroup(ctx, tasks)
	} else if r.start(ctx, t) {
		status, reason, err := r.attempts(ctx, t)
		r.conclude(ctx, t, status, reason, err)
	}
	returned = true
}

// start reports whether a task can run, and finishes it if not.
func (r *run) start(ctx context.Context, t *task) bool {
	if t.Fault != nil {
		r.fail(t, t.Fault)
		return false
	}
	if why := r.blocker(ctx, t); why != "" {
		r.finish(t, def.Blocked, why)
		return false
	}
	if t.listed() && !t.started {
		r.emit(def.Event{Kind: def.EventStarted, Model: t.n.Name})
	}
	t.started = true
	return true
}

func (r *run) conclude(ctx context.Context, t *task, status def.Status, reason string, err error) {
	var skip *model.Skip
	switch {
	case errors.As(err, &skip):
		t.table, t.held, t.Published = t.old, true, false // a delivery runs after the publish
		t.halts = skip.Hard || t.old == nil && t.n.HasView() || t.old != nil && t.old.Engine != t.n.Engine
		r.finish(t, def.Skipped, skip.Reason)
	case err != nil && ctx.Err() != nil:
		r.finish(t, def.Blocked, "the apply stopped first")
	case err != nil:
		r.fail(t, err)
	default:
		r.finish(t, status, reason)
	}
}

func (r *run) blocker(ctx context.Context, t *task) string {
	for _, parent := range r.before(t) {
		if parent.Status == def.Failed || parent.Status == def.Blocked || parent.halts {
			return fmt.Sprintf("upstream %s is %s", parent.n.Name, parent.Status)
		}
		if slices.Contains(t.n.Parents, parent.n) && (parent.provisional || parent.held && parent.Action != plan.Keep) {
			t.provisional = true
		}
	}
	switch {
	case ctx.Err() != nil:
		return "the apply stopped first"
	case t.n.Broken || slices.ContainsFunc(t.n.AllCheckParents(), func(up *compile.Node) bool { return up.Broken }):
		return "a model that it reads cannot be compiled"
	}
	return ""
}

// The pause before a retry starts at firstPause, and doubles up to lastPause.
const firstPause, lastPause = 100 * time.Millisecond, 30 * time.Second

func (r *run) attempts(ctx context.Context, t *task) (status def.Status, reason string, err error) {
	defer func(began time.Time) { t.Duration = time.Since(began) }(time.Now())
	for try, pause := 0, firstPause; ; try, pause = try+1, min(2*pause, lastPause) {
		status, reason, err = r.attempt(ctx, t)
		if err == nil || try >= t.n.Retries || !transient(err) || ctx.Err() != nil {
			return status, reason, err
		}
		t.log.WarnContext(ctx, "retrying", "attempt", try+1, "error", t.n.Redact(err.Error()))
		select {
		case <-ctx.Done():
			return "", "", ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (r *run) attempt(ctx context.Context, t *task) (status def.Status, reason string, err error) {
	limited := ctx
	if t.n.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, t.n.Timeout)
		defer cancel()
	}
	t.Checks = nil
	err = model.Safely(func() (err error) {
		status, reason, err = r.perform(limited, t)
		return err
	})
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fmt.Errorf("it ran past its time-out of %s (%w): %w", t.n.Timeout, context.DeadlineExceeded, err)
	}
	return status, reason, err
}

// transient reports whether another attempt might end differently.
func transient(err error) bool {
	var skip *model.Skip
	var failed *check.FailedError
	return !errors.As(err, &skip) && !errors.As(err, &failed) &&
		!errors.Is(err, model.ErrContract) && !errors.Is(err, model.ErrHistory) && !errors.Is(err, model.ErrInvalid)
}

func (r *run) fail(t *task, err error) {
	t.Err = t.n.Fail(err)
	r.finish(t, def.Failed, "")
}

func (r *run) finish(t *task, status def.Status, reason string) {
	t.Status, t.why = status, t.n.Redact(reason)
	if t.listed() || status == def.Built || status == def.Failed {
		r.emit(def.Event{Kind: def.EventFinished, Model: t.n.Name, Result: new(t.result())})
	}
}
