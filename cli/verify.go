package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
)

func (a *app) verifyCommand() *cobra.Command {
	var selectors []string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare the tables that are kept up from changes with their queries; exit 1 if one differs",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{models: true}, func(w *workspace) error { return a.verify(ctx, w, selectors) })
		}),
	}
	addSelect(cmd, &selectors)
	return cmd
}

func (a *app) verify(ctx context.Context, w *workspace, selectors []string) error {
	if err := cmp.Or(w.project.Err(), w.requirePublished(ctx, a.env)); err != nil {
		return err
	}
	verified, err := w.Verify(ctx, w.registry, interlace.VerifyOptions{Env: a.env, Select: selectors})
	if err != nil && len(verified) == 0 {
		return err
	}
	var t table
	for _, v := range verified {
		switch {
		case v.Pending:
			t.add(v.Model, "pending", "not compared: run first")
		case v.Differing > 0:
			t.add(v.Model, "differs", "in "+count(v.Differing, "row"))
		default:
			t.add(v.Model, "equal")
		}
	}
	return errors.Join(err, a.print(map[string]any{"models": list(verified)}, func() {
		a.printf("%s in %s can be kept up from changes\n", count(len(verified), "table"), a.env)
		a.printTable("  ", t)
	}))
}
