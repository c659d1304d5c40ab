package console

import (
	"math"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
)

// governed marks an endpoint whose permissions are the governor's to decide.
func governed(f endpoint) endpoint {
	return func(r *request) (any, error) {
		if r.opts.Governor == nil {
			return nil, notFound("this console has no governor")
		}
		r.ctx = names.WithVisible(r.ctx, r.visible)
		return f(r)
	}
}

func listSaved(r *request) (any, error) {
	list, err := r.opts.Governor.List(r.ctx, r.User)
	if err != nil {
		return nil, err
	}
	id, err := r.number("id", 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(s govern.Saved) bool { return s.Model != "" && !r.visible(s.Model) || id != 0 && s.ID != int64(id) })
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
	for i, e := range entries { // a hidden model's entries keep their place, so that no page comes out short
		if e.Model != "" && !r.visible(e.Model) {
			entries[i] = govern.AuditEntry{ID: e.ID, At: e.At, User: e.User, Action: e.Action, Name: hiddenName}
		} else {
			entries[i].Detail = r.text(e.Model, e.Detail)
		}
	}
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

type restoration struct {
	target
	// Base is the version that was in force when the user chose. Zero means the present one.
	Base int `json:"base"`
}

func restore(r *request, body restoration) (any, error) {
	if s, err := r.opts.Governor.Get(r.ctx, r.User, body.ID); err != nil {
		return nil, err
	} else if body.Base != 0 && body.Base != s.Version {
		return nil, fault.New(govern.ErrOutOfDate, "someone has changed %s since you read it", s.Name)
	}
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
	// Base, if given, is the list that the user saw.
	Base []string `json:"base"`
	From string   `json:"from"`
	To   string   `json:"to"`
}

func setLayers(r *request, l layering) (any, error) {
	switch {
	case l.Base != nil && !slices.Equal(l.Base, r.layers):
		return nil, fault.New(govern.ErrOutOfDate, "someone has changed the layers since you read them")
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
