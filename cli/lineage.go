package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
)

func (a *app) lineageCommand() *cobra.Command {
	var selectors []string
	var columns bool
	cmd := &cobra.Command{
		Use:   "lineage [MODEL]",
		Short: "Show what lies above and below a model, or the whole graph",
		Args:  cobra.MaximumNArgs(1),
	}
	chosen := a.addFormat(cmd, formatText, formatJSON, formatDOT)
	addSelect(cmd, &selectors)
	cmd.Flags().BoolVar(&columns, "columns", false, "also show where each column comes from")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		for _, model := range args {
			selectors = append(selectors, dag.Selector{Value: model, Ancestors: true, Descendants: true}.String())
		}
		return a.with(ctx, needs{models: true}, func(w *workspace) error {
			models, err := w.planner().Lineage(ctx, selectors...)
			if err != nil {
				return err
			}
			switch chosen() {
			case formatJSON:
				return a.printJSON(map[string]any{"models": models})
			case formatDOT:
				return a.printDOT(models, columns)
			}
			a.printLineage(models, columns)
			return nil
		})
	})
	return cmd
}

func (a *app) printLineage(models []interlace.ModelLineage, columns bool) {
	for _, m := range models {
		a.printf("%s\n", strings.TrimSpace(m.Model+" "+from(m.DependsOn)))
		if !columns {
			continue
		}
		var t table
		for _, c := range m.Columns {
			t.add(c.Name, c.Type, from(dotted(c.Sources)))
		}
		if len(m.Rows) > 0 {
			t.add("(which rows)", "", from(dotted(m.Rows)))
		}
		if len(m.Whole) > 0 {
			t.add("(every column)", "", from(m.Whole))
		}
		a.printTable("  ", t)
	}
}

// printDOT draws the graph of the models, or of their columns.
func (a *app) printDOT(models []interlace.ModelLineage, columns bool) error {
	parents := map[string][]string{}
	for _, m := range models {
		if !columns {
			parents[m.Model] = m.DependsOn
			continue
		}
		for _, c := range m.Columns {
			sources := dotted(c.Sources)
			parents[m.Model+"."+c.Name] = sources
			for _, source := range sources {
				parents[source] = list(parents[source]) // such as m.*, which is no column of m
			}
		}
	}
	text, err := dag.New(parents).DOT()
	a.printf("%s\n", strings.TrimSpace(text))
	return err
}

func from(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "<- " + strings.Join(names, ", ")
}

func dotted(refs []interlace.ColumnRef) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Model + "." + ref.Column
	}
	return names
}

func (a *app) impactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "impact MODEL.COLUMN",
		Short: "Show what a change to one column can reach",
		Args:  exactly("MODEL.COLUMN"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			dot := strings.LastIndex(args[0], ".")
			if dot <= 0 || dot == len(args[0])-1 {
				return usagef("want MODEL.COLUMN, not %q", args[0])
			}
			return a.with(ctx, needs{models: true}, func(w *workspace) error {
				impact, err := w.planner().Impact(ctx, args[0][:dot], args[0][dot+1:])
				if err != nil {
					return err
				}
				return a.print(impact, func() { a.printImpact(args[0], impact) })
			})
		}),
	}
}

func (a *app) printImpact(column string, impact *interlace.Impact) {
	section := func(title string, names []string) {
		if len(names) > 0 {
			a.printf("%s:\n  %s\n", title, strings.Join(names, "\n  "))
		}
	}
	section("Columns derived from "+column, dotted(impact.Columns))
	section("Models whose rows depend on "+column, impact.Rows)
	section("Models that take in whole rows", impact.Whole)
	if len(impact.Columns)+len(slices.Concat(impact.Rows, impact.Whole)) == 0 {
		a.printf("No model reads %s.\n", column)
	}
}
