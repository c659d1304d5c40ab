package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// planFlags are the options that plan, apply, run and restate share.
type planFlags struct {
	interlace.PlanOptions
	resetSnapshots bool
}

func (f *planFlags) add(cmd *cobra.Command) {
	addSelect(cmd, &f.Select)
	flags := cmd.Flags()
	flags.Var(selectorFlag(&f.Exclude), "exclude", "leave out these models (repeatable)")
	flags.BoolVar(&f.FullRefresh, "full-refresh", false, "build the selected models again from nothing")
	flags.BoolVar(&f.ForwardOnly, "forward-only", false, "keep changed models' history, and use their new definitions from now on")
	flags.Var(selectorFlag(&f.DiscardHistory), "discard-history", "consent to losing these models' history (repeatable)")
	flags.BoolVar(&f.TakeOver, "take-over", false, "apply these definitions although another process has published newer ones")
	flags.BoolVar(&f.KeepGoing, "keep-going", false, "after a failure, go on with the models that do not depend on it")
	flags.Var(timeFlag(&f.Window.Start), "start", "the start of the span of time to fill, included")
	flags.Var(timeFlag(&f.Window.End), "end", "the end of the span of time to fill, not included")
	flags.Var(timeFlag(&f.Window.Start), "start-cursor-ts", "the same as --start")
	flags.Var(timeFlag(&f.Window.End), "end-cursor-ts", "the same as --end")
	flags.Var(integerFlag(&f.CursorStart), "start-cursor-int", "like --start, for integer cursors")
	flags.Var(integerFlag(&f.CursorEnd), "end-cursor-int", "like --end, for integer cursors")
	flags.BoolVar(&f.resetSnapshots, "allow-snapshot-full-refresh", false, "let --full-refresh discard snapshots' history")
	flags.BoolVar(&f.AllowSchemaChange, "allow-snapshot-schema-change", false, "the same as --allow-schema-change")
	flags.BoolVar(&f.AllowSchemaChange, "allow-schema-change", false, "confirm a change of columns that a model holds back")
	cmd.MarkFlagsMutuallyExclusive("start", "start-cursor-ts")
	cmd.MarkFlagsMutuallyExclusive("end", "end-cursor-ts")
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.validate() }
}

func (f *planFlags) validate() error {
	if w := f.Window; !w.Start.IsZero() && !w.End.IsZero() && !w.Start.Before(w.End) {
		return errors.New("--start must be before --end")
	}
	if f.CursorStart != nil && f.CursorEnd != nil && *f.CursorStart >= *f.CursorEnd {
		return errors.New("--start-cursor-int must be less than --end-cursor-int")
	}
	return nil
}

func (f *planFlags) plan(ctx context.Context, w *workspace, env string) (*interlace.Plan, error) {
	opts := f.PlanOptions
	opts.Env = env
	for _, m := range w.registry.Models() {
		if materialize.TraitsOf(m.Materialize).Store == materialize.StoreVersions && f.resetSnapshots && f.FullRefresh {
			opts.DiscardHistory = append(opts.DiscardHistory, named(m.Name))
		}
	}
	return w.planner().Plan(ctx, opts)
}

func (a *app) planCommand() *cobra.Command {
	var flags planFlags
	var diff, sql bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would change, and why",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{models: true}, func(w *workspace) error {
				plan, err := flags.plan(ctx, w, a.env)
				if err != nil {
					return err
				}
				return a.printPlan(ctx, plan, diff, sql)
			})
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&diff, "diff", false, "show how each changed model's SQL differs")
	cmd.Flags().BoolVar(&sql, "sql", false, "show each changed model's SQL as it will run")
	return cmd
}

// shownChange is a change with the texts that were asked for.
type shownChange struct {
	interlace.Change
	Diff string `json:"diff,omitempty"`
	SQL  string `json:"sql,omitempty"`
}

func (a *app) printPlan(ctx context.Context, plan *interlace.Plan, diff, sql bool) (err error) {
	changes := make([]shownChange, len(plan.Changes))
	for i, c := range plan.Changes {
		if changes[i].Change = c; diff {
			changes[i].Diff = plan.Diff(c.Model)
		}
		if sql && c.Kind != interlace.Removed {
			if changes[i].SQL, err = plan.SQL(ctx, c.Model); err != nil {
				return err
			}
		}
	}
	return a.print(map[string]any{"env": plan.Env, "changes": changes}, func() {
		a.printf("%s", plan)
		for _, c := range changes {
			if c.Diff != "" {
				a.printf("\n%s", c.Diff)
			}
			if c.SQL != "" {
				a.printf("\n-- %s\n%s\n", c.Model, strings.TrimSpace(c.SQL))
			}
		}
	})
}
