package console

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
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
	return r.sched.RunNow(r.ctx, o.Model, r.User)
}

func cancel(r *request, o order) (any, error) { return nil, r.sched.Cancel(r.ctx, o.Model) }
func pause(r *request, o order) (any, error)  { return nil, r.sched.Pause(r.ctx, o.Model) }
func resume(r *request, o order) (any, error) { return nil, r.sched.Resume(r.ctx, o.Model) }

// setTrigger takes no trigger to mean the one in the model's definition.
func setTrigger(r *request, o order) (any, error) {
	if o.Trigger == nil && o.saved == nil {
		return nil, r.sched.ResetTrigger(r.ctx, o.Model)
	}
	if o.Trigger == nil {
		o.Trigger = &schedule.Trigger{}
	}
	if o.saved != nil {
		return nil, r.opts.Governor.Schedule(r.ctx, r.User, o.saved.ID, o.Version, *o.Trigger)
	}
	for _, upstream := range o.Trigger.Models {
		if _, err := r.find(upstream); err != nil {
			return nil, err
		}
	}
	return nil, r.sched.SetTrigger(r.ctx, o.Model, *o.Trigger)
}

func setDeadline(r *request, o order) (any, error) {
	if o.saved != nil {
		return nil, r.opts.Governor.SetDeadline(r.ctx, r.User, o.saved.ID, o.Deadline)
	}
	return nil, r.sched.SetDeadline(r.ctx, o.Model, o.Deadline)
}

// governed marks an endpoint whose permissions are the governor's to decide.
func governed(f endpoint) endpoint {
	return func(r *request) (any, error) {
		if r.opts.Governor == nil {
			return nil, notFound("this console has no governor")
		}
		return f(r)
	}
}

func listSaved(r *request) (any, error) {
	list, err := r.opts.Governor.List(r.ctx, r.User)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(s govern.Saved) bool { return s.Model != "" && !r.visible(s.Model) })
	shown, err := page(r, list)
	return struct {
		Saved []govern.Saved `json:"saved"`
		Total int            `json:"total"`
	}{shown, len(list)}, err
}

func draft(r *request) (any, error) {
	return r.opts.Governor.DraftSilver(r.ctx, r.User, r.query.Get("table"))
}

func (r *request) proposals() ([]govern.Proposal, error) {
	list, err := r.opts.Governor.Proposals(r.ctx, r.User)
	return slices.DeleteFunc(list, func(p govern.Proposal) bool { return !r.visible(p.Model) }), err
}

func listProposals(r *request) (any, error) {
	list, err := r.proposals()
	return map[string][]govern.Proposal{"proposals": list}, err
}

func audit(r *request) (any, error) {
	before, err := r.number("before", 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	entries, err := r.opts.Governor.Audit(r.ctx, r.User, int64(before))
	return map[string][]govern.AuditEntry{"entries": entries}, err
}

func create(r *request, d govern.Definition) (any, error) {
	return r.opts.Governor.Create(r.ctx, r.User, d)
}

// target names a saved query, or a version of one.
type target struct {
	ID      int64 `json:"id"`
	Version int   `json:"version"`
}

type revision struct {
	target
	Definition govern.Definition `json:"definition"`
}

// reach refuses the ID of a model that Access.Visible hides.
func (r *request) reach(id int64) error {
	for _, s := range r.saved {
		if s.ID == id && !r.visible(s.Model) {
			return notFound("saved query %d: %w", id, interlace.ErrNotFound)
		}
	}
	return nil
}

// addressed is a body that names something by its ID.
type addressed interface{ check(*request) error }

func (t target) check(r *request) error { return r.reach(t.ID) }

// byID makes an endpoint for a body that must not name what is hidden.
func byID[T addressed](f func(*request, T) (any, error)) endpoint {
	return governed(posted(func(r *request, body T) (any, error) {
		if err := body.check(r); err != nil {
			return nil, err
		}
		return f(r, body)
	}))
}

func proposed(p *govern.Proposal, err error) (any, error) {
	return map[string]*govern.Proposal{"proposal": p}, err
}

func edit(r *request, body revision) (any, error) {
	return proposed(r.opts.Governor.Edit(r.ctx, r.User, body.ID, body.Version, body.Definition))
}

func restore(r *request, body target) (any, error) {
	return proposed(r.opts.Governor.Restore(r.ctx, r.User, body.ID, body.Version))
}

func remove(r *request, body target) (any, error) {
	return nil, r.opts.Governor.Delete(r.ctx, r.User, body.ID)
}

type decision struct {
	ID   int64  `json:"id"`
	Note string `json:"note"`
}

func (d decision) check(r *request) error {
	list, err := r.opts.Governor.Proposals(r.ctx, r.User)
	if slices.ContainsFunc(list, func(p govern.Proposal) bool { return p.ID == d.ID && !r.visible(p.Model) }) {
		return notFound("proposal %d: %w", d.ID, interlace.ErrNotFound)
	}
	return err
}

func approve(r *request, d decision) (any, error) {
	return nil, r.opts.Governor.Approve(r.ctx, r.User, d.ID, d.Note)
}

func reject(r *request, d decision) (any, error) {
	return nil, r.opts.Governor.Reject(r.ctx, r.User, d.ID, d.Note)
}

// layering is either a whole list, or one new name.
type layering struct {
	Layers []string `json:"layers"`
	From   string   `json:"from"`
	To     string   `json:"to"`
}

func setLayers(r *request, l layering) (any, error) {
	switch {
	case l.From != "":
		return nil, r.opts.Governor.RenameLayer(r.ctx, r.User, l.From, l.To)
	case l.Layers == nil:
		return nil, invalid("give layers, or from and to")
	}
	return nil, r.opts.Governor.SetLayers(r.ctx, r.User, l.Layers...)
}

type retention struct {
	Keep time.Duration `json:"keep"`
}

func setRetention(r *request, body retention) (any, error) {
	return nil, r.opts.Governor.SetRetention(r.ctx, r.User, body.Keep)
}
