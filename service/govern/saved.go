package govern

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
	"github.com/interlace-go/interlace/service/schedule"
)

// List returns what the user can see, by name.
func (g *Governor) List(ctx context.Context, user string) ([]Saved, error) {
	a, err := g.actor(ctx, user, Member)
	if err != nil {
		return nil, err
	}
	if err := g.load(ctx); err != nil { // so that the registry has the models that are listed
		return nil, err
	}
	all, err := g.saved.Read(ctx)
	list := []Saved{}
	for _, s := range all {
		if a.sees(s) {
			list = append(list, s.copy())
		}
	}
	slices.SortFunc(list, func(a, b Saved) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return list, err
}

// Get returns one saved query. One that the user cannot see is not found.
func (g *Governor) Get(ctx context.Context, user string, id int64) (Saved, error) {
	a, err := g.actor(ctx, user, Member)
	if err != nil {
		return Saved{}, err
	}
	all, err := g.saved.Read(ctx)
	if err != nil {
		return Saved{}, err
	}
	s, err := a.find(all[key(id)], id)
	if err != nil {
		return Saved{}, err
	}
	return s.copy(), nil
}

// Create saves a query or a model, for any member. A model first runs when an
// admin runs or schedules it.
func (g *Governor) Create(ctx context.Context, user string, d Definition) (Saved, error) {
	var created Saved
	err := g.update(ctx, user, Member, func(c *change) error {
		id := c.tx.Next()
		s := c.items.Edit(key(id))
		s.ID, s.Author = id, user
		if _, err := c.accept(ctx, s, d); err != nil {
			return err
		}
		c.install(s, d, Version{Author: user})
		c.log(ActionCreate, s, 0, "")
		created = s.copy()
		return nil
	})
	return created, err
}

// accept tests d as the next definition of s, and returns the role that it needs.
func (c *change) accept(ctx context.Context, s *Saved, d Definition) (Role, error) {
	if err := d.validate(c.current().Layers); err != nil {
		return 0, err
	}
	if s.Mode != ModeNone && (d.Mode != s.Mode || d.Table != s.Table) {
		return 0, invalid("a model's mode and table cannot change: make a new model")
	}
	if s.Mode == ModeNone && d.Mode != ModeNone {
		if err := c.claimName(ctx, d.Table); err != nil {
			return 0, err
		}
		s.Model = c.fullName(d.Table)
	} else if s.Version > 0 && d.code().equal(s.code()) {
		return 0, nil // a lost grant should not stand in the way of a new name
	}
	role, err := c.examineFor(ctx, c.actor, s, d)
	if err != nil {
		return 0, err
	}
	return role, c.bind(ctx, d)
}

// claimName refuses a name that means something already. A new model of that
// name would be read in its place, with nobody's approval.
func (c *change) claimName(ctx context.Context, table string) error {
	a, err := c.access(ctx, "")
	if err != nil {
		return err
	}
	taken := a.lookup([]string{table}) != ""
	for _, schema := range []string{"main", cmp.Or(c.opts.Namespace, "main")} {
		found, err := c.db.Relations(ctx, "", schema, table)
		if err != nil {
			return err
		}
		taken = taken || len(found) > 0
	}
	infos, err := c.models(ctx)
	if err != nil {
		return err
	}
	for _, info := range infos {
		taken = taken || (c.opts.Namespace == "" || info.Namespace == c.opts.Namespace) &&
			slices.ContainsFunc(info.External, func(name string) bool { return names.Key(name) == names.Key(table) })
	}
	if taken {
		return fault.New(interlace.ErrDuplicate, "the name %s is in use: choose another table name", table)
	}
	return nil
}

// models lists the registered models, broken or not.
func (g *Governor) models(ctx context.Context) ([]interlace.ModelInfo, error) {
	infos, err := interlace.NewPlanner(g.wh, g.reg).Models(ctx)
	if err != nil && len(interlace.ModelErrors(err)) == 0 {
		return nil, err
	}
	return infos, nil
}

// below returns a model with all that read it, however indirectly, be it only in a check.
func (g *Governor) below(ctx context.Context, model string) ([]string, error) {
	infos, err := g.models(ctx)
	parents := map[string][]string{model: nil}
	for _, info := range infos {
		parents[info.Name] = slices.Concat(info.DependsOn, info.CheckReads)
	}
	return dag.New(parents).Descendants(model), err
}

// triggers reports whether any model waits for this one's runs.
func (g *Governor) triggers(ctx context.Context, model string) (bool, error) {
	statuses, err := g.sched.Statuses(ctx)
	return slices.ContainsFunc(statuses, func(st schedule.Status) bool {
		return slices.ContainsFunc(st.Trigger.Models, func(up string) bool { return names.Key(up) == names.Key(model) })
	}), err
}

// scheduled reports whether a change to s would run unattended. A run builds the
// changed models above its own, so the triggers below s count too.
func (g *Governor) scheduled(ctx context.Context, s *Saved) (bool, error) {
	if s.Mode == ModeNone {
		return false, nil
	}
	below, err := g.below(ctx, s.Model)
	if err != nil {
		return false, err
	}
	statuses, err := g.sched.Statuses(ctx, below...)
	return slices.ContainsFunc(statuses, func(st schedule.Status) bool { return !st.Trigger.Manual() }), err
}

// Edit changes a saved query that the user can see. version is the one that the
// user was looking at; if there is a later one, the error is [ErrOutOfDate].
//
// If the model is scheduled, or a scheduled model reads it, a change to its [Code]
// waits as the Proposal that is returned, in place of any that the user has pending
// for it. Everything else changes at once.
func (g *Governor) Edit(ctx context.Context, user string, id int64, version int, d Definition) (*Proposal, error) {
	return g.revise(ctx, user, id, 0, func(s *Saved) (Definition, error) { return d, s.stillAt(version) })
}

func (s *Saved) stillAt(version int) error {
	if s.Version != version {
		return fault.New(ErrOutOfDate, "someone has changed %s since you read it: it is at version %d, not %d", s.Name, s.Version, version)
	}
	return nil
}

func (g *Governor) revise(ctx context.Context, user string, id int64, restores int, next func(*Saved) (Definition, error)) (*Proposal, error) {
	var proposal *Proposal
	err := g.update(ctx, user, Member, func(c *change) error {
		s, err := c.edit(id)
		if err != nil {
			return err
		}
		d, err := next(s)
		if err != nil {
			return err
		}
		if (d.Shared != s.Shared || d.Mode != s.Mode) && s.Author != user {
			if err := c.need(Admin, "changing the visibility or mode of someone else's query"); err != nil {
				return err
			}
		}
		proposal, err = c.revise(ctx, s, d, restores)
		return err
	})
	return proposal, err
}

func (c *change) revise(ctx context.Context, s *Saved, d Definition, restores int) (*Proposal, error) {
	role, err := c.accept(ctx, s, d)
	if err != nil {
		return nil, err
	}
	if s.Shared && !d.Shared && s.Mode != ModeNone {
		if err := c.mayHide(ctx, s); err != nil {
			return nil, err
		}
	}
	old, next := s.code(), d.code()
	waits := false
	if !next.equal(old) {
		if waits, err = c.scheduled(ctx, s); err != nil {
			return nil, err
		}
	}
	if !waits {
		c.apply(s, d, role, restores)
		return nil, nil
	}
	c.apply(s, d.with(old), role, 0)
	return c.propose(s, next, restores), nil
}

// mayHide refuses to make a model private while another author's reads it, whose runs would then be refused.
func (c *change) mayHide(ctx context.Context, s *Saved) error {
	infos, err := c.models(ctx)
	for _, info := range infos {
		if slices.Contains(info.Model.Tags, Tag) && info.Model.Owner != s.Author && slices.Contains(slices.Concat(info.DependsOn, info.CheckReads), s.Model) {
			return invalid("other people's models read %s, so it must stay shared: change them first", s.Name)
		}
	}
	return err
}

// apply puts an edit in force, if it changes anything. role is what its code needs.
func (c *change) apply(s *Saved, d Definition, role Role, restores int) {
	changes := s.code().changes(d.code())
	if changed := s.settingsChanged(d); len(changed) > 0 {
		changes = append(changes, "changes the "+words.Join(changed, "and"))
	} else if d.code().equal(s.code()) {
		return
	}
	switch {
	case d.code().equal(s.code()):
	case s.RunAs != "" && c.role >= max(role, Admin):
		s.RunAs = c.user
	default: // whoever agreed to the old code has not agreed to this
		s.RunAs = ""
	}
	c.install(s, d, Version{Author: c.user, Restores: restores})
	c.log(ActionEdit, s, 0, strings.Join(changes, "; "))
}

// Delete removes a saved query, for its author or an admin. A scheduled model
// needs an admin, and one that others read or wait for cannot go.
func (g *Governor) Delete(ctx context.Context, user string, id int64) error {
	var model string
	err := g.update(ctx, user, Member, func(c *change) error {
		s, err := c.edit(id)
		if err != nil {
			return err
		}
		if err := c.mayDelete(ctx, s); err != nil {
			return err
		}
		c.outdate(s)
		c.versions.Delete(c.tx, store.Filter{Subjects: []string{key(id)}})
		c.items.Delete(key(id))
		c.log(ActionDelete, s, 0, "")
		if model = s.Model; model == "" {
			return nil
		}
		return g.sched.Forget(ctx, model)
	})
	if err != nil || model == "" {
		return err
	}
	return g.unpublish(ctx, model)
}

func (c *change) mayDelete(ctx context.Context, s *Saved) error {
	scheduled, err := c.scheduled(ctx, s)
	if err == nil && (scheduled || s.Author != c.user) {
		err = c.need(Admin, "deleting a scheduled model, or someone else's,")
	}
	if err != nil || s.Mode == ModeNone {
		return err
	}
	below, err := c.below(ctx, s.Model)
	if err == nil && len(below) > 1 {
		return invalid("other models read %s: change them first", s.Name)
	}
	if err != nil {
		return err
	}
	triggers, err := c.triggers(ctx, s.Model)
	if triggers {
		return invalid("other models run after %s: an admin must change their triggers first", s.Name)
	}
	return err
}

// unpublish drops a deleted model's view. If the host has removed models of its
// own meanwhile, that is all left to its next apply.
func (g *Governor) unpublish(ctx context.Context, model string) error {
	whole := "*"
	if g.opts.Namespace != "" {
		whole = dag.Selector{Method: dag.ByNamespace, Value: g.opts.Namespace}.String()
	}
	plan, err := interlace.NewPlanner(g.wh, g.reg).Plan(ctx, interlace.PlanOptions{Env: g.sched.Env(), Select: []string{whole}, Exclude: []string{"*"}})
	if err != nil || len(plan.Changes) != 1 || plan.Changes[0].Model != model {
		return err
	}
	_, err = interlace.NewExecutor(g.wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
	return err
}
