package govern

import (
	"context"
	"fmt"
	"slices"
	"time"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/words"
)

// Version is a saved query's [Code] after one change to its definition.
type Version struct {
	Code
	Number int       `json:"number"`
	Author string    `json:"author"`
	At     time.Time `json:"at"`
	// Approver is set if it came from a proposal.
	Approver string `json:"approver,omitempty"`
	// Restores is the number of the version that it brought back, if it did.
	Restores int `json:"restores,omitempty"`
	// Diff is a unified diff from the version before it, and Changed names the
	// other fields that differ: name, description, visibility, layer and mode.
	Diff    string   `json:"diff,omitempty"`
	Changed []string `json:"changed,omitempty"`
}

func diff(from Code, version int, to Code, label string) string {
	return udiff.Unified(fmt.Sprint("version ", version), label, from.text(), to.text())
}

// install puts d in force as a new version. If its code is new, the open proposals are out of date.
func (c *change) install(s *Saved, d Definition, v Version) {
	v.Code = d.code()
	v.Number = s.Version + 1
	v.At = c.now
	if s.Version > 0 {
		v.Diff = diff(s.code(), s.Version, v.Code, fmt.Sprint("version ", v.Number))
		v.Changed = s.settingsChanged(d)
	}
	if !v.equal(s.code()) {
		c.outdate(s)
	}
	s.Definition = d.with(v.Code) // which copies the checks
	s.Version = v.Number
	s.UpdatedAt = c.now
	c.keep(c.versions.Append(c.tx, store.Heading{Subject: key(s.ID), ID: int64(v.Number), At: c.now}, v))
	c.prune(s)
}

// prune removes the versions that are past the retention, but never the one in force.
func (c *change) prune(s *Saved) {
	if keep := c.current().Retention; keep > 0 {
		c.versions.Delete(c.tx, store.Filter{Subjects: []string{key(s.ID)}, BelowID: int64(s.Version), Before: c.now.Add(-keep)})
	}
}

// Versions returns those that are kept, newest first.
func (g *Governor) Versions(ctx context.Context, user string, id int64) ([]Version, error) {
	s, err := g.Get(ctx, user, id)
	if err != nil {
		return nil, err
	}
	workspace, err := g.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	list, err := g.versions.List(ctx, store.Filter{Subjects: []string{key(id)}}, 0)
	oldest := g.wh.Now().Add(-workspace.Retention)
	return slices.DeleteFunc(list, func(v Version) bool {
		return workspace.Retention > 0 && v.Number < s.Version && v.At.Before(oldest)
	}), err
}

// Restore brings an old version back. It is an edit like any other, so it may
// return a Proposal.
func (g *Governor) Restore(ctx context.Context, user string, id int64, version int) (*Proposal, error) {
	list, err := g.Versions(ctx, user, id)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(list, func(v Version) bool { return v.Number == version })
	if i < 0 {
		return nil, fmt.Errorf("version %d: %w", version, interlace.ErrNotFound)
	}
	return g.revise(ctx, user, id, version, func(s *Saved) (Definition, error) { return s.with(list[i].Code), nil })
}

// Retention returns how long old versions are kept, or zero if they all are.
func (g *Governor) Retention(ctx context.Context) (time.Duration, error) {
	workspace, err := g.readSettings(ctx)
	return workspace.Retention, err
}

// SetRetention has versions removed once they are that old, for an admin. Zero,
// as at first, keeps them all. The audit log is always kept.
func (g *Governor) SetRetention(ctx context.Context, user string, keep time.Duration) error {
	if keep < 0 {
		return invalid("the retention cannot be negative")
	}
	return g.update(ctx, user, Admin, func(c *change) error {
		// Before the change too, so that a longer retention brings nothing back.
		for _, s := range c.items.All() {
			c.prune(s)
		}
		c.workspace.Edit(settingsKey).Retention = keep
		for _, s := range c.items.All() {
			c.prune(s)
		}
		c.log(ActionSettings, nil, 0, "retention: "+words.Duration(keep))
		return nil
	})
}
