package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
	"github.com/interlace-go/interlace/service/schedule"
)

// order is the body of an operation on a model.
type order struct {
	Model    string            `json:"model"`
	Trigger  *schedule.Trigger `json:"trigger"`
	Deadline time.Duration     `json:"deadline"`
	// Version is the one of a governed model that the user saw. Zero means the one in force.
	Version int `json:"version"`
	// saved is set for a governed model.
	saved *govern.Saved
}

func operation(f func(*request, order) (any, error)) endpoint {
	return posted(func(r *request, o order) (any, error) {
		if !r.Operate {
			return nil, fault.New(govern.ErrForbidden, "%s may not operate models", r.User)
		}
		m, err := r.find(o.Model)
		if err != nil {
			return nil, err
		}
		o.Model, o.saved = m.Name, r.saved[names.Key(m.Name)]
		if o.saved != nil {
			o.Version = cmp.Or(o.Version, o.saved.Version)
			role, err := r.opts.Governor.Role(r.ctx, r.User)
			if err != nil {
				return nil, err
			}
			if role < govern.Admin {
				return nil, fault.New(govern.ErrForbidden, "operating %s needs the role admin", m.Name)
			}
		}
		return f(r, o)
	})
}

func runNow(r *request, o order) (any, error) {
	if o.saved != nil {
		return r.opts.Governor.RunNow(r.ctx, r.User, o.saved.ID, o.Version)
	}
	run, err := r.sched.RunNow(r.ctx, o.Model, r.User)
	return run, r.logged(err, govern.ActionRun, o, "")
}

// logged records an operation on one of the host's models, unless err says that it failed.
func (r *request) logged(err error, action govern.Action, o order, detail string) error {
	if err != nil {
		return err
	}
	r.opts.Logger.InfoContext(r.ctx, "console: "+string(action), "user", r.User, "model", o.Model, "detail", detail)
	if r.opts.Governor == nil {
		return nil
	}
	return r.opts.Governor.LogOperation(r.ctx, r.User, action, o.Model, detail)
}

func cancel(r *request, o order) (any, error) {
	if o.saved != nil {
		return nil, r.opts.Governor.Cancel(r.ctx, r.User, o.saved.ID)
	}
	return nil, r.logged(r.sched.Cancel(r.ctx, o.Model), govern.ActionCancel, o, "")
}

func pause(r *request, o order) (any, error) {
	if o.saved != nil {
		return nil, r.opts.Governor.Pause(r.ctx, r.User, o.saved.ID)
	}
	return nil, r.logged(r.sched.Pause(r.ctx, o.Model), govern.ActionPause, o, "")
}

func resume(r *request, o order) (any, error) {
	if o.saved != nil {
		return nil, r.opts.Governor.Resume(r.ctx, r.User, o.saved.ID)
	}
	return nil, r.logged(r.sched.Resume(r.ctx, o.Model), govern.ActionResume, o, "")
}

// setTrigger takes no trigger to mean the one in the model's definition.
func setTrigger(r *request, o order) (any, error) {
	if o.Trigger == nil && o.saved == nil {
		return nil, r.logged(r.sched.ResetTrigger(r.ctx, o.Model), govern.ActionSchedule, o, "As defined")
	}
	t := *cmp.Or(o.Trigger, &schedule.Trigger{})
	if slices.Contains(t.Models, hiddenName) || slices.Contains(t.Pipelines, hiddenPipeline) {
		return nil, invalid("the trigger has an upstream that you cannot see: take it out, or ask someone who can see it")
	}
	if o.saved != nil {
		return nil, r.opts.Governor.Schedule(r.ctx, r.User, o.saved.ID, o.Version, t)
	}
	for _, upstream := range t.Models {
		if _, err := r.find(upstream); err != nil {
			return nil, err
		}
	}
	return nil, r.logged(r.sched.SetTrigger(r.ctx, o.Model, t), govern.ActionSchedule, o, t.String())
}

func setDeadline(r *request, o order) (any, error) {
	if o.saved != nil {
		return nil, r.opts.Governor.SetDeadline(r.ctx, r.User, o.saved.ID, o.Deadline)
	}
	return nil, r.logged(r.sched.SetDeadline(r.ctx, o.Model, o.Deadline), govern.ActionSchedule, o, "deadline: "+words.Duration(o.Deadline))
}
