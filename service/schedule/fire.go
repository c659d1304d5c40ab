package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

// fire queues the runs that time has made due, and reports missed deadlines.
func (s *Scheduler) fire(ctx context.Context) error {
	// A loader's failure stops every run, which is just what deadlines are to report.
	unloaded := s.load(ctx)
	models := names.Models(s.reg)
	return errors.Join(unloaded, s.update(ctx, func(c *change) error {
		for _, key := range slices.Sorted(maps.Keys(models)) {
			if unloaded == nil {
				c.fireClock(key, models[key])
			}
			if err := c.watchDeadline(key, models[key].Name); err != nil {
				return err
			}
		}
		if c.now.Sub(s.pruned).Abs() >= time.Hour {
			s.history.Delete(c.tx, store.Filter{Before: c.now.Add(-s.opts.Retention)})
			s.pruned = c.now
		}
		return c.closeWindows(ctx)
	}))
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

func (c *change) watchDeadline(key, model string) error {
	r := c.draft.Get(key)
	if r == nil || r.Deadline == 0 || !r.LastSuccess.IsZero() && !c.now.After(r.LastSuccess.Add(r.Deadline)) {
		return nil
	}
	times, err := c.built()
	if err != nil {
		return err
	}
	success, due := r.freshness(times[key])
	if !c.now.After(due) || due.Equal(r.Alerted) {
		return nil
	}
	c.draft.Edit(key).Alerted = due
	last := "it has never succeeded"
	if !success.IsZero() {
		last = "it last succeeded at " + success.Format(time.RFC3339)
	}
	c.raise(AlertOverdue, model, 0, "overdue: its deadline is "+words.Duration(r.Deadline)+", and "+last)
	return nil
}
