package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

// quiet is what the last full look at the models found: while these stay as they
// are, nothing is due from since until until.
type quiet struct {
	stamp        int64
	edits        uint64
	since, until time.Time
}

// maxQuiet is the shortest deadline. It also bounds how long the alerts of a replica that died can wait.
const maxQuiet = time.Minute

// fire queues the runs that time has made due, and reports missed deadlines.
func (s *Scheduler) fire(ctx context.Context) error {
	// A loader's failure stops every run, which is just what deadlines are to report.
	unloaded := s.load(ctx)
	stamp, err := s.store.Stamp(ctx)
	if err != nil {
		return errors.Join(unloaded, err)
	}
	now, edits := s.wh.Now(), hidden.In[atomic.Uint64](s.reg).Load()
	if q := s.quiet; stamp != q.stamp || edits != q.edits || now.Before(q.since) || !now.Before(q.until) {
		next := quiet{stamp: stamp, edits: edits, since: now, until: now.Add(maxQuiet)}
		err = s.update(ctx, func(c *change) error { return c.fireAll(ctx, unloaded == nil, &next.until) })
		if s.quiet = next; err != nil || unloaded != nil {
			s.quiet = quiet{}
		}
		s.unsent.Store(true)
	}
	if s.unsent.Load() {
		err = errors.Join(err, s.sendAlerts(ctx))
	}
	return errors.Join(unloaded, err)
}

// fireAll looks at every model, and brings until forward to the next time at which something is due.
func (c *change) fireAll(ctx context.Context, loaded bool, until *time.Time) error {
	soonest := func(at time.Time) {
		if !at.Before(c.now) {
			*until = earlier(*until, at)
		}
	}
	models := names.Models(c.reg)
	for _, key := range slices.Sorted(maps.Keys(models)) {
		if loaded {
			c.fireClock(key, models[key])
		}
		due, err := c.watchDeadline(key, models[key].Name)
		if err != nil {
			return err
		}
		soonest(due)
		soonest(orEmpty(c.draft.Get(key)).Next)
	}
	if c.now.Sub(c.pruned).Abs() >= time.Hour {
		c.history.Delete(c.tx, store.Filter{Before: c.now.Add(-c.opts.Retention)})
		c.pruned = c.now
	}
	closes, err := c.closeWindows(ctx)
	soonest(closes)
	return err
}

func (c *change) fireClock(key string, m *interlace.Model) {
	r := orEmpty(c.draft.Get(key))
	if m.Err != nil && r.Trigger == nil { // its schedule is unknown, not gone
		return
	}
	t := r.trigger(m)
	if t.clock() != r.Clock {
		r = c.draft.Edit(key)
		if err := r.follow(t, c.now); err != nil {
			c.raise(AlertTrigger, m.Name, 0, err.Error())
		}
	}
	if r.Paused || r.Next.IsZero() || r.Next.After(c.now) {
		return
	}
	r = c.draft.Edit(key)
	c.enqueue(r, m.Name, CauseSchedule, "")
	var err error
	if r.Next, err = t.after(r.Next, c.now); err != nil {
		c.raise(AlertTrigger, m.Name, 0, err.Error())
	}
}

// arm starts the record's clock afresh.
func (r *record) arm(t Trigger, now time.Time) (err error) {
	r.Clock, r.Next = t.clock(), time.Time{}
	if t.timed() {
		r.Next, err = t.first(now)
	}
	return err
}

// follow takes up a changed Model.Schedule. During a deploy, replicas change it to
// and fro at every poll, so a change must neither fire nor put off what is due.
func (r *record) follow(t Trigger, now time.Time) error {
	pending := r.Next
	if err := r.arm(t, now); err != nil || pending.IsZero() || !t.timed() {
		return err
	}
	if t.Every != 0 {
		r.Next = earlier(pending, now.Add(t.Every))
	} else if !pending.After(now) {
		r.Next = pending
	}
	return nil
}

// builtTimes gives when each published model's last write ended, whoever made it.
// A write that stopped between its batches is left out.
type builtTimes func() (map[string]time.Time, error)

func (s *Scheduler) builtAt(ctx context.Context) builtTimes {
	return sync.OnceValues(func() (map[string]time.Time, error) {
		published, err := s.wh.Published(ctx, s.opts.Env)
		if err != nil && !errors.Is(err, interlace.ErrNotFound) {
			return nil, err
		}
		times := make(map[string]time.Time, len(published))
		for _, p := range published {
			if !p.Unfinished {
				times[names.Key(p.Model)] = p.BuiltAt
			}
		}
		return times, nil
	})
}

// freshness returns the last success, and when the model is or was due to have
// another. A model that has never succeeded counts from when it got its deadline.
func (r *record) freshness(built time.Time) (success, due time.Time) {
	if success = r.LastSuccess; built.After(success) {
		success = built
	}
	switch {
	case r.Deadline == 0:
		return success, time.Time{}
	case success.IsZero():
		return success, r.DeadlineSet.Add(r.Deadline)
	}
	return success, success.Add(r.Deadline)
}

// watchDeadline returns when the model is due at the soonest, or zero if it has no deadline.
func (c *change) watchDeadline(key, model string) (time.Time, error) {
	r := orEmpty(c.draft.Get(key))
	if _, due := r.freshness(time.Time{}); r.Deadline == 0 || !r.LastSuccess.IsZero() && !c.now.After(due) {
		return due, nil
	}
	times, err := c.built()
	if err != nil {
		return time.Time{}, err
	}
	success, due := r.freshness(times[key])
	if !c.now.After(due) || due.Equal(r.Alerted) {
		return due, nil
	}
	c.draft.Edit(key).Alerted = due
	last := "it has never succeeded"
	if !success.IsZero() {
		last = "it last succeeded at " + success.Format(time.RFC3339)
	}
	c.raise(AlertOverdue, model, 0, "overdue: its deadline is "+words.Duration(r.Deadline)+", and "+last)
	return due, nil
}
