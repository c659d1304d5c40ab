package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
)

const production = "prod"

func (a *app) envCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "env", Short: "List, drop and roll back environments", Args: cobra.NoArgs, RunE: a.action(a.listEnvironments)}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the environments", Args: cobra.NoArgs, RunE: a.action(a.listEnvironments)},
		a.dropCommand(), a.rollbackCommand(),
	)
	return cmd
}

type shownEnvironment struct {
	interlace.Environment
	// Drift counts the models that it publishes in another version than prod does.
	Drift int `json:"drift"`
}

func (a *app) listEnvironments(ctx context.Context, _ []string) error {
	return a.with(ctx, needs{homeOnly: true}, func(w *workspace) error {
		envs, err := w.Environments(ctx)
		if err != nil {
			return err
		}
		prod, err := w.fingerprints(ctx, production)
		if err != nil {
			return err
		}
		shown, t := make([]shownEnvironment, len(envs)), table{{"ENVIRONMENT", "MODELS", "GENERATION", "DRIFT FROM PROD"}}
		for i, e := range envs {
			own, err := w.fingerprints(ctx, e.Name)
			if err != nil {
				return err
			}
			shown[i].Environment = e
			for model, fingerprint := range own {
				if prod[model] != fingerprint {
					shown[i].Drift++
				}
			}
			t.add(e.Name, e.Models, e.Generation, shown[i].Drift)
		}
		return a.print(map[string]any{"environments": shown}, func() { a.printTable("", t) })
	})
}

func (w *workspace) fingerprints(ctx context.Context, env string) (map[string]string, error) {
	published, err := w.Published(ctx, env)
	byModel := map[string]string{}
	for _, p := range published {
		byModel[p.Model] = p.Fingerprint
	}
	return byModel, err
}

func (a *app) dropCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "drop NAME",
		Short: "Drop an environment's views; its tables stay until gc",
		Args:  exactly("the environment's name"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if strings.EqualFold(args[0], production) && !force {
				return errors.New("dropping prod removes every view that its readers use: pass --force if you mean it")
			}
			return a.with(ctx, needs{write: true}, func(w *workspace) error {
				if err := w.DropEnvironment(ctx, args[0]); err != nil {
					return err
				}
				return a.print(map[string]string{"dropped": args[0]}, func() { a.printf("Dropped %s. Its tables stay until gc.\n", args[0]) })
			})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "allow dropping prod")
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	var opts interlace.RollbackOptions
	var onlyList bool
	cmd := &cobra.Command{
		Use:   "rollback [NAME]",
		Short: "Point an environment's views at an earlier generation",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if opts.Env = cmp.Or(append(args, a.env)...); onlyList {
				return a.listGenerations(ctx, opts.Env)
			}
			return a.rollback(ctx, opts)
		}),
	}
	cmd.Flags().Var(countFlag(&opts.To, 1), "to", "the generation's number (default: undo the last change)")
	cmd.Flags().StringVar(&opts.Namespace, "namespace", "", "roll back only this `namespace`")
	cmd.Flags().BoolVar(&onlyList, "list", false, "list the generations, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("to", "list")
	return cmd
}

func (a *app) rollback(ctx context.Context, opts interlace.RollbackOptions) error {
	return a.with(ctx, needs{write: true}, func(w *workspace) error {
		g, err := w.Rollback(ctx, opts)
		if err != nil {
			return err
		}
		g.Models = list(g.Models)
		return a.print(g, func() {
			if g.Number == 0 {
				a.printf("Nothing had to move in %s.\n", opts.Env)
				return
			}
			a.printf("Rolled back %s in %s, as generation %d.\n", some(g.Models), opts.Env, g.Number)
		})
	})
}

func (a *app) listGenerations(ctx context.Context, env string) error {
	return a.with(ctx, needs{homeOnly: true}, func(w *workspace) error {
		generations, err := w.Generations(ctx, env)
		if err != nil {
			return err
		}
		if len(generations) == 0 {
			return fmt.Errorf("there is no environment %s: see 'env list'", env)
		}
		t := table{{"GENERATION", "AT", "CHANGED"}}
		for _, g := range generations {
			t.add(g.Number, g.At.UTC().Format(time.RFC3339), some(g.Models))
		}
		return a.print(map[string]any{"generations": generations}, func() { a.printTable("", t) })
	})
}

func (a *app) gcCommand() *cobra.Command {
	opts := interlace.GCOptions{Grace: 7 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Drop the tables that no environment has used for a while",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{write: !opts.DryRun}, func(w *workspace) error {
				res, err := w.GC(ctx, opts)
				if res == nil {
					return err
				}
				return errors.Join(err, a.print(res, func() { a.printCollected(res, opts.DryRun) }))
			})
		}),
	}
	cmd.Flags().Var(durationFlag(&opts.Grace, "7d"), "grace", "how long an unused table is kept for rollbacks, such as 0s, 12h, 7d or 2w")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "only say what would be dropped")
	cmd.Flags().StringSliceVar(&opts.DiscardHistory, "discard-history", nil, "removed `models` whose last table may go although it holds history, or *")
	return cmd
}

func (a *app) printCollected(res *interlace.GCResult, dryRun bool) {
	verb := "Dropped"
	if dryRun {
		verb = "Would drop"
	}
	a.printf("%s %s\n", verb, count(len(res.Dropped), "table"))
	var t table
	for _, c := range res.Dropped {
		t.add("drop", c.Model, c.Table)
	}
	for _, c := range res.Kept {
		t.add("keep", c.Model, c.Table, c.Reason)
	}
	a.printTable("  ", t)
}
