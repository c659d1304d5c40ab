package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/service/internal/fault"
)

// model returns what the registry holds for s.
func (g *Governor) model(s *Saved) interlace.Model {
	m := g.unguarded(s.Definition)
	m.Owner = s.Author
	m.RebuildEvery = interlace.Always // a refresh that skipped the write would skip the hook
	m.Hooks = []interlace.Hook{{Name: "govern", Version: "1", Phase: interlace.BeforeWrite, Func: func(ctx context.Context, _ *interlace.HookContext) error {
		return g.admit(ctx, s.ID, s.Version)
	}}}
	return m
}

// unguarded returns a definition's model without the hook that admits its runs.
func (g *Governor) unguarded(d Definition) interlace.Model {
	m := interlace.Model{
		Name: d.Table, SQL: d.SQL, Description: d.Description, Tags: []string{Tag}, OnDemand: true,
		Meta: map[string]string{"layer": d.Layer}, Environments: []string{g.sched.Env()},
		Engine: g.opts.Engine, Timeout: g.opts.RunTimeout,
	}
	if d.Mode == ModeStatement {
		m.Materialize = materialize.Statement{}
		if statement, err := parseDDL(d.SQL); err == nil {
			m.SQL = cmp.Or(statement.query, "SELECT 1 AS one")
			m.Materialize = statement
		} else {
			m.Dialect = g.dialect() // writes are not translated
		}
	}
	for _, c := range d.Checks {
		built, err := c.build()
		m.Checks = append(m.Checks, built)
		m.Err = cmp.Or(m.Err, err)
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
