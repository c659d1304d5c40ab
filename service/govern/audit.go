package govern

import (
	"context"
	"errors"
	"time"

	"github.com/interlace-go/interlace/internal/store"
)

// Action is what an [AuditEntry] records.
type Action string

// The actions.
const (
	ActionCreate   Action = "create"
	ActionEdit     Action = "edit"
	ActionDelete   Action = "delete"
	ActionPropose  Action = "propose"
	ActionApprove  Action = "approve"
	ActionReject   Action = "reject"
	ActionWithdraw Action = "withdraw"
	ActionOutdate  Action = "outdate"
	ActionSchedule Action = "schedule"
	ActionRun      Action = "run"
	ActionPause    Action = "pause"
	ActionResume   Action = "resume"
	ActionCancel   Action = "cancel"
	ActionSettings Action = "settings"
	// ActionRefuse is a run, approval or rejection that was not allowed.
	ActionRefuse Action = "refuse"
)

// AuditEntry is one line of the audit log. It commits with what it records.
type AuditEntry struct {
	ID     int64     `json:"id"`
	At     time.Time `json:"at"`
	User   string    `json:"user"`
	Action Action    `json:"action"`
	// Model is the full name of the model that it is about, if any.
	Model string `json:"model,omitempty"`
	// Saved and Name are those of the query that it is about, if any.
	Saved    int64  `json:"saved,omitempty"`
	Name     string `json:"name,omitempty"`
	Proposal int64  `json:"proposal,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

func (c *change) keep(err error) { c.err = errors.Join(c.err, err) }

func (c *change) log(action Action, s *Saved, proposal int64, detail string) {
	e := AuditEntry{ID: c.tx.Next(), At: c.now, User: c.user, Action: action, Proposal: proposal, Detail: detail}
	if s != nil {
		if s.Mode == ModeNone && !s.Shared { // a private bookmark is nobody else's business
			return
		}
		e.Saved = s.ID
		e.Name = s.Name
		e.Model = s.Model
	}
	c.keep(c.audit.Append(c.tx, store.Heading{Subject: key(e.Saved), ID: e.ID, At: c.now, Label: string(action)}, e))
}

// LogOperation records what a user did to one of the host's own models, about
// which the Governor decides nothing. The user needs no role.
func (g *Governor) LogOperation(ctx context.Context, user string, action Action, model, detail string) error {
	return g.transact(ctx, actor{user: user}, func(c *change) error {
		c.log(action, &Saved{Definition: Definition{Name: model, Shared: true}, Model: model}, 0, detail)
		return nil
	})
}

// Audit returns up to 100 entries, newest first, for an admin. If before is not
// zero, they have lower IDs than that.
func (g *Governor) Audit(ctx context.Context, user string, before int64) ([]AuditEntry, error) {
	if _, err := g.actor(ctx, user, Admin); err != nil {
		return nil, err
	}
	return g.audit.List(ctx, store.Filter{BelowID: before}, 100)
}
