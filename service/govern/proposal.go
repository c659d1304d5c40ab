package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/fault"
)

// ProposalState is how far a [Proposal] has got.
type ProposalState string

// The states.
const (
	Pending  ProposalState = "pending"
	Approved ProposalState = "approved"
	Rejected ProposalState = "rejected"
	// Withdrawn means that its author took it back, and Replaced that they proposed something else.
	Withdrawn ProposalState = "withdrawn"
	Replaced  ProposalState = "replaced"
	// OutOfDate means that other code came into force first.
	OutOfDate ProposalState = "out_of_date"
)

// Proposal is a change to a scheduled model's [Code] that needs an admin's approval.
type Proposal struct {
	Code
	ID int64 `json:"id"`
	// Saved is the ID of the model, and Model its full name.
	Saved  int64     `json:"saved"`
	Model  string    `json:"model"`
	Author string    `json:"author"`
	At     time.Time `json:"at"`
	// Base is the version that it changes, and Diff a unified diff from that.
	Base int    `json:"base"`
	Diff string `json:"diff"`
	// Replaces is the ID of its author's earlier proposal, if that was still pending.
	Replaces int64 `json:"replaces,omitempty"`
	// Restores is the number of the version that it brings back, if it does.
	Restores  int           `json:"restores,omitempty"`
	State     ProposalState `json:"state"`
	DecidedBy string        `json:"decidedBy,omitempty"`
	DecidedAt time.Time     `json:"decidedAt,omitzero"`
	Note      string        `json:"note,omitempty"`
}

func (p *Proposal) copy() Proposal {
	c := *p
	c.Checks = copyChecks(p.Checks)
	return c
}

func (c *change) propose(s *Saved, code Code, restores int) *Proposal {
	var replaces int64
	for _, earlier := range c.proposals.All() {
		if earlier.Saved != s.ID || earlier.Author != c.user {
			continue
		}
		if earlier.equal(code) {
			return new(earlier.copy())
		}
		replaces = earlier.ID
		c.decide(s, *earlier, Replaced, ActionWithdraw, "a later proposal replaces it")
	}
	id := c.tx.Next()
	p := c.proposals.Edit(key(id))
	*p = Proposal{
		Code: code, ID: id, Saved: s.ID, Model: s.Model, Author: c.user, At: c.now,
		Base: s.Version, Diff: diff(s.code(), s.Version, code, "proposed"), Restores: restores, Replaces: replaces, State: Pending,
	}
	c.log(ActionPropose, s, id, strings.Join(s.code().changes(code), "; "))
	return new(p.copy())
}

func (c *change) decide(s *Saved, p Proposal, state ProposalState, action Action, note string) {
	p.State, p.DecidedBy, p.DecidedAt, p.Note = state, c.user, c.now, note
	c.proposals.Delete(key(p.ID))
	c.keep(c.decided.Append(c.tx, store.Heading{Subject: key(s.ID), ID: p.ID, At: c.now}, p))
	c.log(action, s, p.ID, note)
}

func (c *change) outdate(s *Saved) {
	for _, p := range c.proposals.All() {
		if p.Saved == s.ID {
			c.decide(s, *p, OutOfDate, ActionOutdate, "")
		}
	}
}

// recentDecisions is how many closed proposals are listed.
const recentDecisions = 100

// Proposals returns those that the user can see: the pending ones, and then the
// last 100 that were closed, each newest first.
func (g *Governor) Proposals(ctx context.Context, user string) ([]Proposal, error) {
	a, err := g.actor(ctx, user, Member)
	if err != nil {
		return nil, err
	}
	pending, err := g.pending.Read(ctx)
	if err != nil {
		return nil, err
	}
	closed, err := g.decided.List(ctx, store.Filter{}, recentDecisions)
	if err != nil {
		return nil, err
	}
	list := []Proposal{}
	for _, p := range pending {
		if !slices.ContainsFunc(closed, func(c Proposal) bool { return c.ID == p.ID }) {
			list = append(list, p.copy())
		}
	}
	slices.SortFunc(list, func(a, b Proposal) int { return cmp.Compare(b.ID, a.ID) })
	all, err := g.saved.Read(ctx)
	return slices.DeleteFunc(append(list, closed...), func(p Proposal) bool { return !a.sees(all[key(p.Saved)]) }), err
}

// Approve puts a proposal in force from the next run. It needs an admin, or an
// owner if the statement does. If the model's run-as user may not run the new
// code, the approver becomes that user.
func (g *Governor) Approve(ctx context.Context, user string, proposal int64, note string) error {
	return g.review(ctx, user, proposal, note, func(c *change, s *Saved, p Proposal) error {
		d := s.with(p.Code)
		if err := cmp.Or(c.need(Admin, "approving"), d.validate(c.current().Layers)); err != nil {
			return err
		}
		if err := g.mayRun(ctx, c.actor, s, d); err != nil {
			return err
		}
		if err := g.bind(ctx, d); err != nil { // its inputs may have changed since it was proposed
			return err
		}
		if err := c.keepRunnable(ctx, s, d); err != nil {
			return err
		}
		c.decide(s, p, Approved, ActionApprove, note)
		c.install(s, d, Version{Author: p.Author, Approver: user, Restores: p.Restores})
		return nil
	})
}

// keepRunnable makes the user the run-as user of s, unless the present one may run d.
func (c *change) keepRunnable(ctx context.Context, s *Saved, d Definition) error {
	role, err := c.Role(ctx, s.RunAs)
	if err != nil {
		return err
	}
	if err = c.mayRun(ctx, actor{s.RunAs, role}, s, d); !errors.Is(err, ErrForbidden) {
		return err
	}
	s.RunAs = c.user
	c.log(ActionSchedule, s, 0, "runs as "+c.user)
	return nil
}

// Reject closes a proposal, for an admin. Its author can call it too, which withdraws it.
func (g *Governor) Reject(ctx context.Context, user string, proposal int64, note string) error {
	return g.review(ctx, user, proposal, note, func(c *change, s *Saved, p Proposal) error {
		if p.Author == user {
			c.decide(s, p, Withdrawn, ActionWithdraw, note)
			return nil
		}
		if err := c.need(Admin, "rejecting someone else's proposal"); err != nil {
			return err
		}
		c.decide(s, p, Rejected, ActionReject, note)
		return nil
	})
}

// review calls f on a pending proposal. If f forbids, that is logged too.
func (g *Governor) review(ctx context.Context, user string, id int64, note string, f func(*change, *Saved, Proposal) error) error {
	if err := checkText("the note", note, maxDescription); err != nil {
		return err
	}
	var refusal error
	err := g.update(ctx, user, Member, func(c *change) error {
		p := c.proposals.Get(key(id))
		if p == nil || !c.sees(c.items.Get(key(p.Saved))) {
			return c.notPending(ctx, id)
		}
		s := c.items.Edit(key(p.Saved))
		if refusal = f(c, s, *p); errors.Is(refusal, ErrForbidden) {
			c.log(ActionRefuse, s, id, refusal.Error())
			return nil
		}
		return refusal
	})
	return cmp.Or(err, refusal)
}

func (c *change) notPending(ctx context.Context, id int64) error {
	closed, err := c.decided.List(ctx, store.Filter{ID: id}, 1)
	switch {
	case err != nil:
		return err
	case len(closed) == 0 || closed[0].ID != id || !c.sees(c.items.Get(key(closed[0].Saved))):
		return fmt.Errorf("proposal %d: %w", id, interlace.ErrNotFound)
	case closed[0].State == OutOfDate:
		return fault.New(ErrOutOfDate, "the model has changed since proposal %d was made: propose it again", id)
	}
	return invalid("proposal %d has been %s already", id, closed[0].State)
}
