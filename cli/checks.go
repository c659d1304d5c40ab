package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

func (a *app) checksCommand() *cobra.Command {
	var selectors []string
	verb := func(use, short string, run func(context.Context, *workspace, []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{models: true}, func(w *workspace) error { return run(ctx, w, selectors) })
		})}
		addSelect(cmd, &selectors)
		return cmd
	}
	cmd := verb("checks", "Run or list the models' checks", a.runChecks)
	cmd.AddCommand(
		verb("run", "Run the checks on the published tables, building nothing", a.runChecks),
		verb("list", "List the checks that the models declare", a.listChecks),
	)
	return cmd
}

func (a *app) runChecks(ctx context.Context, w *workspace, selectors []string) error {
	if err := w.requirePublished(ctx, a.env); err != nil {
		return err
	}
	res, err := w.Check(printsResult(ctx), w.registry, interlace.CheckOptions{Env: a.env, Select: selectors})
	if res == nil {
		return err
	}
	var t table
	passed := 0
	for _, m := range res.Models {
		for _, c := range m.Checks {
			if t.add(m.Model, c.Name, c.Severity, c.Status, c.Message, strings.Join(c.Sample, "; ")); c.Status == check.Passed {
				passed++
			}
		}
	}
	return errors.Join(err, a.print(res, func() {
		a.printf("Checks in %s: %d of %d passed\n", res.Env, passed, len(t))
		a.printTable("  ", t)
	}))
}

type shownCheck struct {
	Model    string         `json:"model"`
	Name     string         `json:"name"`
	Rule     string         `json:"rule"`
	Severity check.Severity `json:"severity"`
}

func (a *app) listChecks(ctx context.Context, w *workspace, selectors []string) error {
	models, err := w.planner().Models(ctx, selectors...)
	if err != nil {
		return err
	}
	shown, t := []shownCheck{}, table{{"MODEL", "CHECK", "SEVERITY"}}
	for _, m := range models {
		for _, c := range m.Model.Checks {
			shown = append(shown, shownCheck{Model: m.Name, Name: c.Label(), Rule: c.Rule(), Severity: c.Severity})
			t.add(m.Name, c.Label(), c.Severity)
		}
	}
	return a.print(map[string]any{"checks": shown}, func() { a.printTable("", t) })
}

// requirePublished keeps a mistyped environment from passing every test.
func (w *workspace) requirePublished(ctx context.Context, env string) error {
	published, err := w.Published(ctx, env)
	if err == nil && len(published) == 0 {
		return fmt.Errorf("nothing is published in %s: apply first, or see 'env list'", env)
	}
	return err
}
