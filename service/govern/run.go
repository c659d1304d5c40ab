package govern

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/schedule"
)

// model returns what the registry holds for s.
func (g *Governor) model(s *Saved) interlace.Model {
	m := interlace.Model{
		Name: s.Table, SQL: s.SQL, Description: s.Description, Owner: s.Author, Tags: []string{Tag},
		Meta: map[string]string{"layer": s.Layer}, Environments: []string{g.sched.Env()},
		// A refresh that skipped the write would skip the hook.
		RebuildEvery: interlace.Always,
		Hooks: []interlace.Hook{{Name: "govern", Version: "1", Phase: interlace.BeforeWrite, Func: func(ctx context.Context, _ *interlace.HookContext) error {
			return g.admit(ctx, s.ID, s.Version)
		}}},
	}
	if s.Mode == ModeStatement {
		m.Materialize = materialize.Statement{}
		if d, err := parseDDL(s.SQL); err == nil {
			m.SQL, m.Materialize = cmp.Or(d.query, "SELECT 1 AS one"), d
		} else {
			m.Dialect = g.home.Dialect().SQL // writes are not translated
		}
	}
	for _, c := range s.Checks {
		built, err := c.build()
		m.Checks, m.Err = append(m.Checks, built), cmp.Or(m.Err, err)
	}
	return m
}

// admit decides afresh whether a version of a model may run.
func (g *Governor) admit(ctx context.Context, id int64, version int) error {
	// Under the lock, since a new trigger can fire before its run-as user is committed.
	var s *Saved
	err := g.transact(ctx, actor{}, func(c *change) error {
		s = c.items.Get(key(id))
		return nil
	})
	switch {
	case err != nil:
		return err
	case s == nil || s.Version != version:
		return fmt.Errorf("%w: the model has been edited or deleted since", interlace.ErrStalePlan)
	case s.RunAs == "":
		return interlace.Skip("it has no run-as user: an admin must run it or schedule it")
	}
	role, err := g.Role(ctx, s.RunAs)
	if err != nil {
		return err
	}
	runAs := actor{s.RunAs, role}
	err = g.mayRun(ctx, runAs, s, s.Definition)
	if !errors.Is(err, ErrForbidden) && !errors.Is(err, interlace.ErrInvalid) {
		return err
	}
	// ErrInvalid keeps the refusal from being retried.
	return errors.Join(fault.New(interlace.ErrInvalid, "run refused: %w", err), g.transact(ctx, runAs, func(c *change) error {
		c.log(ActionRefuse, s, 0, "run: "+err.Error())
		return nil
	}))
}

// mayRun reports why a may not run d as the definition of s.
func (g *Governor) mayRun(ctx context.Context, a actor, s *Saved, d Definition) error {
	if err := a.need(Admin, "running a model"); err != nil {
		return err
	}
	role, err := g.examineFor(ctx, a, s, d)
	if err != nil {
		return err
	}
	return a.need(role, "this statement")
}

// examineFor keeps a model from reading what its author cannot see, whoever edits or runs it.
func (g *Governor) examineFor(ctx context.Context, a actor, s *Saved, d Definition) (Role, error) {
	role, err := g.Role(ctx, s.Author)
	if err != nil {
		return 0, err
	}
	return g.examine(ctx, d, a, actor{s.Author, role})
}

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
		c.log(ActionSchedule, s, 0, "deadline "+deadline.String())
		return g.sched.SetDeadline(ctx, s.Model, deadline)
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
		if err := a.readModel(model, name); err != nil {
			return nil, err
		}
		full = append(full, model)
	}
	return full, nil
}

// Query runs a SELECT for any member, under the same rules as a model's SQL. It
// reads models as they are published, and needs a DuckDB warehouse.
func (g *Governor) Query(ctx context.Context, user, query string) (*sql.Rows, error) {
	viewer, err := g.actor(ctx, user, Member)
	if err != nil {
		return nil, err
	}
	if err := checkText("the SQL", query, maxSQL); err != nil {
		return nil, err
	}
	if d := g.home.Dialect().SQL; d != sqltree.DuckDB {
		// Another engine might split the text differently than the parser did.
		return nil, invalid("ad hoc queries need a DuckDB warehouse, not %s", d)
	}
	if err := g.load(ctx); err != nil {
		return nil, err
	}
	u, err := g.classifySelect(ctx, query)
	if err != nil {
		return nil, err
	}
	a, err := g.access(ctx, "", viewer)
	if err != nil {
		return nil, err
	}
	views := make([]string, len(u.reads))
	for i, ref := range u.reads {
		if views[i], err = a.source(ctx, ref.Name); err != nil {
			return nil, err
		}
	}
	return g.wh.Query(ctx, u.summary.Rewrite(query, sqltree.Rewrites{Table: func(i int) string { return views[i] }}).SQL)
}

// source returns the quoted name of the view or table that a reference may read.
func (a *access) source(ctx context.Context, ref []string) (string, error) {
	model, err := a.read(ctx, ref)
	if err != nil {
		return "", err
	}
	if model != "" {
		return a.wh.Name(ctx, a.sched.Env(), model)
	}
	name, _ := qualify(a.local(ref)) // read has accepted it
	return a.home.Dialect().Table(name), nil
}
