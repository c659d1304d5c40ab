package schedule

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

func notFound(model string) error { return fmt.Errorf("model %q: %w", model, interlace.ErrNotFound) }

// edit changes the record of a registered model.
func (s *Scheduler) edit(ctx context.Context, model string, f func(*change, *record, *interlace.Model) error) error {
	if err := s.load(ctx); err != nil {
		return err
	}
	key := names.Key(model)
	m := names.Models(s.reg)[key]
	if m == nil {
		return notFound(model)
	}
	defer s.nudge()
	return s.update(ctx, func(c *change) error { return f(c, c.draft.Edit(key), m) })
}

// SetTrigger gives a model a trigger, in place of its Model.Schedule and any earlier one.
func (s *Scheduler) SetTrigger(ctx context.Context, model string, t Trigger) error {
	return s.edit(ctx, model, func(c *change, r *record, m *interlace.Model) error {
		if err := t.validate(c.now); err != nil {
			return err
		}
		models := names.Models(s.reg)
		t.Models = slices.Clone(t.Models)
		for i, name := range t.Models {
			up := models[names.Key(name)]
			if up == nil {
				return fmt.Errorf("upstream %w", notFound(name))
			}
			t.Models[i] = up.Name
		}
		if c.reaches(t, names.Key(model), map[string]bool{}) {
			return fmt.Errorf("%w: %s would start itself", interlace.ErrCycle, m.Name)
		}
		r.Trigger, r.Model = &t, m.Name
		r.Arrived = slices.DeleteFunc(r.Arrived, func(key string) bool { return !slices.Contains(t.upstreams(), key) })
		if t.clock() == r.Clock {
			return nil
		}
		return r.arm(t, c.now)
	})
}

// reaches reports whether t waits for the target, however indirectly.
func (c *change) reaches(t Trigger, target string, seen map[string]bool) bool {
	return slices.ContainsFunc(t.upstreams(), func(key string) bool {
		if key == target || seen[key] {
			return key == target
		}
		seen[key] = true
		up := orEmpty(c.draft.Get(key)).Trigger
		return up != nil && c.reaches(*up, target, seen)
	})
}

// ResetTrigger undoes [Scheduler.SetTrigger], so that Model.Schedule counts again.
func (s *Scheduler) ResetTrigger(ctx context.Context, model string) error {
	return s.edit(ctx, model, func(_ *change, r *record, _ *interlace.Model) error {
		r.Trigger, r.Arrived = nil, nil
		return nil
	})
}

// SetDeadline makes a model overdue once that long has passed since its last
// success. It is from a minute to a year, or zero for none. It never starts a run.
func (s *Scheduler) SetDeadline(ctx context.Context, model string, deadline time.Duration) error {
	if deadline != 0 && (deadline < time.Minute || deadline > 366*day) {
		return invalid("a freshness deadline is from 1 minute to 1 year, not %s", words.Duration(deadline))
	}
	return s.edit(ctx, model, func(c *change, r *record, _ *interlace.Model) error {
		if r.Deadline == 0 {
			r.DeadlineSet = c.now
		}
		r.Deadline = deadline
		return nil
	})
}

// Pause keeps a model's trigger from starting runs. One that is under way goes
// on, and [Scheduler.RunNow] still works.
func (s *Scheduler) Pause(ctx context.Context, model string) error {
	return s.edit(ctx, model, func(c *change, r *record, _ *interlace.Model) error {
		if r.Paused = true; r.Queued != nil && r.Queued.Cause != CauseManual {
			c.drop(r, "the model was paused")
		}
		return nil
	})
}

// Resume undoes [Scheduler.Pause]. The times that passed meanwhile are not made up.
func (s *Scheduler) Resume(ctx context.Context, model string) error {
	return s.edit(ctx, model, func(c *change, r *record, m *interlace.Model) (err error) {
		if t := r.trigger(m); r.Paused && t.clock() == r.Clock && !r.Next.IsZero() && r.Next.Before(c.now) {
			r.Next, err = t.after(r.Next, c.now)
		}
		r.Paused = false
		return err
	})
}

// RunNow queues a run and returns it. If one waits already, that one is made due
// instead. by names who asked, for the history.
func (s *Scheduler) RunNow(ctx context.Context, model, by string) (Run, error) {
	var run Run
	err := s.edit(ctx, model, func(c *change, r *record, m *interlace.Model) error {
		c.enqueue(r, m.Name, CauseManual, by)
		r.Queued.Due, r.Queued.Cause, r.Queued.By = c.now, CauseManual, by
		run = r.Queued.Run
		return nil
	})
	return run, err
}

// Cancel drops a model's waiting run, and asks the one under way to stop. It
// does nothing if there is neither.
func (s *Scheduler) Cancel(ctx context.Context, model string) error {
	err := s.edit(ctx, model, func(c *change, r *record, _ *interlace.Model) error {
		if c.drop(r, ""); r.Running != nil {
			r.Running.Cancel = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	records, err := s.records.Read(ctx)
	s.stopCancelled(records)
	return err
}

// Forget removes a model's trigger, deadline and runs, and stops any that is under
// way, so that a later model of its name inherits nothing. Merely taking a model
// out of the registry keeps all that, in case it comes back.
func (s *Scheduler) Forget(ctx context.Context, model string) error {
	key := names.Key(model)
	err := s.update(ctx, func(c *change) error {
		if c.draft.Get(key) == nil {
			return nil
		}
		c.history.Delete(c.tx, store.Filter{Subjects: []string{key}})
		c.draft.Delete(key)
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if run, ok := s.active[key]; ok && err == nil {
		run.cancel()
	}
	return err
}
