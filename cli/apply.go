package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
)

func (a *app) applyCommand() *cobra.Command {
	return a.buildCommand("apply", "Build the models whose definitions have changed, and publish them", interlace.PlanOptions{})
}

func (a *app) runCommand() *cobra.Command {
	return a.buildCommand("run", "Apply, and refresh the models that have new data", interlace.PlanOptions{Refresh: true})
}

func (a *app) restateCommand() *cobra.Command {
	return a.buildCommand("restate", "Run, and redo windows that are recorded as done", interlace.PlanOptions{Restate: true})
}

type buildFlags struct {
	planFlags
	force   bool
	workers int
}

func (a *app) buildCommand(verb, short string, opts interlace.PlanOptions) *cobra.Command {
	flags := &buildFlags{planFlags: planFlags{PlanOptions: opts}}
	cmd := &cobra.Command{
		Use:   verb,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{models: true, write: true, create: true}, func(w *workspace) error {
				res, err := a.build(ctx, w, flags)
				for res == nil && errors.Is(err, interlace.ErrStalePlan) {
					fmt.Fprintln(a.stderr, "Another apply got in first; planning again.")
					res, err = a.build(ctx, w, flags)
				}
				if res == nil {
					return err
				}
				return errors.Join(err, a.print(res, func() { a.printResult(res, err != nil) }))
			})
		}),
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&flags.force, "force", false, "make breaking changes without asking")
	cmd.Flags().Var(countFlag(&flags.workers, 1), "parallelism", "the most models to build at once (default: the project's setting, or one for each core)")
	return cmd
}

func (a *app) build(ctx context.Context, w *workspace, flags *buildFlags) (*interlace.Result, error) {
	plan, err := flags.plan(ctx, w, a.env)
	if err != nil {
		return nil, err
	}
	if breaking := plan.Breaking(); len(breaking) > 0 && !flags.force {
		fmt.Fprint(a.stderr, plan)
		if !a.confirm(ctx, "Apply "+count(len(breaking), "breaking change")+"?") {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("nothing was applied: the plan has breaking changes to %s; pass --force to make them", some(described(plan, breaking))))
		}
	}
	progress := a.newProgress(w.log)
	defer progress.close()
	opts := interlace.ExecutorOptions{Workers: cmp.Or(flags.workers, w.project.Config.Parallelism), OnEvent: progress.report, Providers: a.opts.Providers}
	return interlace.NewExecutor(w.Warehouse, opts).Apply(printsResult(ctx), plan)
}

func (a *app) printResult(res *interlace.Result, failed bool) {
	a.printf("%s", res)
	if failed && !slices.ContainsFunc(res.Models, func(m interlace.ModelResult) bool { return m.Published }) {
		a.printf("No view has moved.\n")
	}
}

// confirm asks the person at the terminal. With nobody there, the answer is no.
func (a *app) confirm(ctx context.Context, question string) bool {
	if !a.interactive {
		return false
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() { // a read cannot be cancelled, but the process is about to end
		line := bufio.NewScanner(a.stdin)
		line.Scan()
		answer <- strings.ToLower(strings.TrimSpace(line.Text()))
	}()
	select {
	case <-ctx.Done():
		return false
	case text := <-answer:
		return text == "y" || text == "yes"
	}
}

// some names the first few of a list.
func some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// described adds the reason to the name of each model that the plan removes.
func described(plan *interlace.Plan, names []string) []string {
	reasons := map[string]string{}
	for _, c := range plan.Changes {
		if c.Kind == interlace.Removed {
			reasons[c.Model] = " (" + c.Reason + ")"
		}
	}
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = name + reasons[name]
	}
	return out
}
