package govern

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/sample"
)

// unnamed is the model that stands for a query with no table. No user can choose this name.
const unnamed = "ad__hoc"

// trial is a copy of the registry that holds a definition which is not saved.
type trial struct {
	*Governor
	planner *interlace.Planner
	// model is the definition's full name.
	model string
}

// newTrial puts d in a copy of the registry, and the others in place of the models of their names.
func (g *Governor) newTrial(d Definition, others ...interlace.Model) (trial, error) {
	d.Table = cmp.Or(d.Table, unnamed)
	reg := g.reg.Clone()
	scope := reg.Scope
	if g.opts.Namespace != "" {
		scope = reg.Namespace(g.opts.Namespace, nil)
	}
	t := trial{Governor: g, planner: interlace.NewPlanner(g.wh, reg), model: g.fullName(d.Table)}
	if err := scope.Replace(others...); err != nil {
		return t, err
	}
	return t, t.ownFault(scope.Replace(g.unguarded(d)))
}

// ownFault returns what err says of the definition. It leaves out the faults of
// other models, which the user may not see and need not mend.
func (t trial) ownFault(err error) error {
	faults := interlace.ModelErrors(err)
	if len(faults) == 0 {
		return err
	}
	i := slices.IndexFunc(faults, func(f *interlace.ModelError) bool { return names.Key(f.Model) == names.Key(t.model) })
	switch {
	case errors.Is(err, interlace.ErrCycle): // only one of the cycle's models has that fault
		return fault.New(interlace.ErrCycle, "the models that this one reads would depend on themselves: take out a reference that closes the cycle")
	case i < 0:
		return nil
	case faults[i].Line > 0:
		return invalid("line %d: %w", faults[i].Line, faults[i].Err)
	}
	return invalid("%w", faults[i].Err)
}

func (t trial) selector() []string { return []string{dag.Selector{Value: t.model}.String()} }

// sql returns the definition's SQL as its engine takes it, reading models as they are published.
func (t trial) sql(ctx context.Context) (string, error) {
	infos, err := t.planner.Models(ctx, t.selector()...)
	if err != nil {
		return "", cmp.Or(t.ownFault(err), unready("a model that it reads is broken"))
	}
	inputs, err := t.published(ctx, infos[0].DependsOn...)
	if err != nil {
		return "", err
	}
	for _, input := range inputs {
		if input.Engine != t.opts.Engine {
			return "", unready("%s is on another engine, from which only a model's run copies it", input.Model)
		}
	}
	// The first plan refuses what a namespace may not read. The second has no steps, so it changes none of the inputs.
	opts := interlace.PlanOptions{Env: t.sched.Env(), Select: t.selector(), SkipBinding: true}
	if _, err := t.planner.Plan(ctx, opts); err != nil {
		return "", cmp.Or(t.ownFault(err), unready("a model that it reads is broken"))
	}
	opts.Exclude = opts.Select
	plan, err := t.planner.Plan(ctx, opts)
	if err != nil {
		return "", err
	}
	sql, err := plan.SQL(ctx, t.model)
	return sql, cmp.Or(t.ownFault(err), err)
}

// errUnready means that a query is fine, but that its inputs cannot be read now.
var errUnready = errors.New("not ready")

func unready(format string, args ...any) error {
	return fault.New(errUnready, "%w", invalid(format, args...))
}

// published describes the named models, which must all have been built.
func (g *Governor) published(ctx context.Context, models ...string) ([]interlace.Published, error) {
	all, err := g.wh.Published(ctx, g.sched.Env())
	if err != nil && !errors.Is(err, interlace.ErrNotFound) {
		return nil, err
	}
	var found []interlace.Published
	for _, name := range models {
		i := slices.IndexFunc(all, func(p interlace.Published) bool { return p.Model == name })
		if i < 0 {
			return nil, unready("%s has no rows yet: it must be run first", name)
		}
		found = append(found, all[i])
	}
	return found, nil
}

// bind tries a definition's SQL and checks against the database, and runs neither.
// The definition has been examined.
func (g *Governor) bind(ctx context.Context, d Definition) error {
	u, err := g.classify(ctx, d.SQL)
	if err != nil {
		return err
	}
	if d.Mode == ModeNone && len(u.writes) > 0 {
		d.Mode = ModeStatement
	}
	all, err := g.saved.Read(ctx)
	if err != nil {
		return err
	}
	// The planner binds no model that has a hook before its write, nor any below one that is not built.
	var others []interlace.Model
	for _, s := range all {
		if s.Mode == ModeTable {
			others = append(others, g.unguarded(s.Definition))
		}
	}
	return sample.Within(ctx, g.opts.QueryTimeout, func(ctx context.Context) error {
		t, err := g.newTrial(d, others...)
		if err != nil {
			return err
		}
		_, err = t.planner.Plan(ctx, interlace.PlanOptions{Env: g.sched.Env(), Select: t.selector()})
		if err = t.ownFault(err); err != nil || len(u.writes) == 0 || u.ddl != nil {
			return err
		}
		return t.explain(ctx)
	})
}

// explain binds a statement that writes, which the planner leaves to its run. A
// server gets no untranslated text that an admin has not agreed to.
func (t trial) explain(ctx context.Context) error {
	if t.dialect() != sqltree.DuckDB {
		return nil
	}
	sql, err := t.sql(ctx)
	if errors.Is(err, errUnready) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = t.db.Exec(ctx, "EXPLAIN "+sql)
	return err
}
