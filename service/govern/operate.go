package govern

import (
	"cmp"
	"context"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/service/internal/words"
	"github.com/interlace-go/interlace/service/schedule"
)

// operate makes an admin's change to a model.
func (g *Governor) operate(ctx context.Context, user string, id int64, f func(*change, *Saved) error) error {
	return g.update(ctx, user, Admin, func(c *change) error {
		s, err := c.edit(id)
		if err != nil {
			return err
		}
		if s.Mode == ModeNone {
			return invalid("%s is a saved query, not a model: give it a mode first", s.Name)
		}
		return f(c, s)
	})
}

// RunNow makes the user, an admin, the model's run-as user, and queues a run.
// version is the one that the user was looking at; if there is a later one, the
// error is [ErrOutOfDate].
func (g *Governor) RunNow(ctx context.Context, user string, id int64, version int) (schedule.Run, error) {
	var model string
	err := g.operate(ctx, user, id, func(c *change, s *Saved) error {
		model, s.RunAs = s.Model, user
		c.log(ActionRun, s, 0, "")
		return cmp.Or(s.stillAt(version), g.mayRun(ctx, c.actor, s, s.Definition))
	})
	if err != nil {
		return schedule.Run{}, err
	}
	return g.sched.RunNow(ctx, model, user)
}

// Schedule sets a model's trigger. Unless that is manual, the user, an admin,
// becomes its run-as user. Upstream models are named as its SQL would name them.
// version is as in [Governor.RunNow].
func (g *Governor) Schedule(ctx context.Context, user string, id int64, version int, t schedule.Trigger) error {
	return g.operate(ctx, user, id, func(c *change, s *Saved) (err error) {
		if !t.Manual() {
			if err := cmp.Or(s.stillAt(version), g.mayRun(ctx, c.actor, s, s.Definition)); err != nil {
				return err
			}
			s.RunAs = user
		}
		if t.Models, err = g.upstreams(ctx, c.actor, t.Models); err != nil {
			return err
		}
		c.log(ActionSchedule, s, 0, t.String())
		// Under the workspace's lock, so that no edit slips in as unscheduled.
		return g.sched.SetTrigger(ctx, s.Model, t)
	})
}

// SetDeadline sets a model's freshness deadline, for an admin.
func (g *Governor) SetDeadline(ctx context.Context, user string, id int64, deadline time.Duration) error {
	return g.operate(ctx, user, id, func(c *change, s *Saved) error {
		c.log(ActionSchedule, s, 0, "deadline: "+words.Duration(deadline))
		return g.sched.SetDeadline(ctx, s.Model, deadline)
	})
}

// Pause holds a model's trigger, for an admin.
func (g *Governor) Pause(ctx context.Context, user string, id int64) error {
	return g.control(ctx, user, id, ActionPause, g.sched.Pause)
}

// Resume undoes [Governor.Pause].
func (g *Governor) Resume(ctx context.Context, user string, id int64) error {
	return g.control(ctx, user, id, ActionResume, g.sched.Resume)
}

// Cancel drops a model's waiting run and stops the one under way, for an admin.
func (g *Governor) Cancel(ctx context.Context, user string, id int64) error {
	return g.control(ctx, user, id, ActionCancel, g.sched.Cancel)
}

func (g *Governor) control(ctx context.Context, user string, id int64, action Action, do func(ctx context.Context, model string) error) error {
	return g.operate(ctx, user, id, func(c *change, s *Saved) error {
		c.log(action, s, 0, "")
		return do(ctx, s.Model)
	})
}

func (g *Governor) upstreams(ctx context.Context, viewer actor, models []string) ([]string, error) {
	a, err := g.access(ctx, "", viewer)
	if err != nil {
		return nil, err
	}
	var full []string
	for _, name := range models {
		model := a.lookup([]string{sqltree.Fold(name)})
		if err := a.readModel(ctx, model, name); err != nil {
			return nil, err
		}
		full = append(full, model)
	}
	return full, nil
}
