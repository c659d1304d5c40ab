package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/materialize"
)

type diffFlags struct {
	interlace.DiffOptions
	selectors, excluded []string
	key, ignored        []string
}

func (a *app) diffCommand() *cobra.Command {
	f := diffFlags{DiffOptions: interlace.DiffOptions{Samples: 3}}
	cmd := &cobra.Command{
		Use:   "diff FROM:TO",
		Short: "Compare two environments' columns and rows; exit 1 if they differ",
		Args:  exactly("two environments, as in prod:dev"),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if f.From, f.To, _ = strings.Cut(args[0], ":"); f.From == "" || f.To == "" || strings.Contains(f.To, ":") {
				return usagef("want two environments, as in prod:dev, not %q", args[0])
			}
			return a.with(ctx, needs{models: true}, func(w *workspace) error { return a.diff(ctx, w, f) })
		}),
	}
	addSelect(cmd, &f.selectors)
	flags := cmd.Flags()
	flags.Var(selectorFlag(&f.excluded), "exclude", "leave out these models (repeatable)")
	flags.Bool("full", false, "compare every row, which is the default")
	flags.BoolVar(&f.SchemaOnly, "schema-only", false, "compare only the columns")
	flags.Var(&parsed{kind: "span", set: func(text string) (err error) {
		if f.Bound, err = materialize.ParseSpan(text); err == nil && f.Bound == (materialize.Span{}) {
			return errors.New("want more than zero")
		}
		return err
	}}, "bounded", "compare the rows within this span of the latest cursor value, such as 7d")
	flags.StringSliceVar(&f.key, "key", nil, "pair rows on these `columns`, in place of each model's own key")
	flags.StringSliceVar(&f.ignored, "exclude-columns", nil, "do not compare the values of these `columns`")
	flags.Var(countFlag(&f.Samples, 0), "samples", "the most rows to show of each kind of difference (default 3)")
	cmd.MarkFlagsMutuallyExclusive("full", "schema-only", "bounded")
	return cmd
}

func (a *app) diff(ctx context.Context, w *workspace, f diffFlags) (err error) {
	if err := w.project.Err(); err != nil { // a broken header may hold a key or a tolerance
		return err
	}
	views, err := w.viewsIn(ctx, f.From, f.To)
	if err != nil {
		return err
	}
	if f.Models, err = f.choose(ctx, w, views); err != nil {
		return err
	}
	declared := w.diffRules()
	f.Rules = map[string]interlace.DiffRules{}
	for _, name := range views {
		r := declared[modelKey(name)]
		if r.Exclude = slices.Concat(r.Exclude, f.ignored); len(f.key) > 0 {
			r.Key = f.key
		}
		f.Rules[name] = r
	}
	d, err := w.Diff(ctx, f.DiffOptions)
	if err != nil {
		return err
	}
	if err := a.print(d, func() { a.printDiff(d) }); err != nil || d.Equal() {
		return err
	}
	return fmt.Errorf("%s and %s differ", d.From, d.To)
}

// diffRules returns, by key, how to compare each model. One that has no key in a
// header is paired on its strategy's key, or on columns that a check holds unique.
func (w *workspace) diffRules() map[string]interlace.DiffRules {
	all := map[string]interlace.DiffRules{}
	add := func(name string, m interlace.Model) {
		r := w.project.Diffs[name]
		var keys [][]string
		if m.File == "" {
			keys = append(keys, materialize.TraitsOf(m.Materialize).History.Key)
		}
		for _, c := range m.Checks {
			keys = append(keys, rules.Of(c).UniqueKey())
		}
		for _, key := range keys {
			if len(r.Key) == 0 && !slices.ContainsFunc(key, func(column string) bool { return slices.Contains(r.Exclude, column) }) {
				r.Key = key
			}
		}
		all[modelKey(name)] = r
	}
	for _, m := range w.registry.Models() {
		add(m.Name, m)
	}
	for _, namespace := range w.registry.Namespaces() {
		for _, m := range w.registry.Namespace(namespace, nil).Models() {
			add(namespace+"."+m.Name, m)
		}
	}
	return all
}

// viewsIn maps the key of each model that has a view in any of the environments to its name.
func (w *workspace) viewsIn(ctx context.Context, envs ...string) (map[string]string, error) {
	views := map[string]string{}
	for _, env := range envs {
		published, err := w.Published(ctx, env)
		if err != nil {
			return nil, err
		}
		for _, p := range published {
			if p.View.Table != "" {
				views[modelKey(p.Model)] = p.Model
			}
		}
	}
	return views, nil
}

// choose returns the selected models that have views, or nil for all.
func (f diffFlags) choose(ctx context.Context, w *workspace, views map[string]string) ([]string, error) {
	selectors := slices.Clone(f.selectors)
	for _, text := range f.excluded {
		excluded, err := dag.ParseSelectors(text)
		if err != nil {
			return nil, err
		}
		for _, s := range excluded {
			s.Exclude = true
			selectors = append(selectors, s.String())
		}
	}
	if len(selectors) == 0 {
		return nil, nil
	}
	models, err := w.planner().Models(ctx, selectors...)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range models {
		if views[modelKey(m.Name)] != "" {
			names = append(names, m.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no selected model has a view in %s or %s", f.From, f.To)
	}
	return names, nil
}

func (a *app) printDiff(d *interlace.Diff) {
	differ := slices.DeleteFunc(slices.Clone(d.Models), func(m interlace.ModelDiff) bool { return m.Equal })
	a.printf("Diff of %s and %s: %s compared, %d different\n", d.From, d.To, count(len(d.Models), "model"), len(differ))
	for _, m := range differ {
		if m.OnlyIn != "" {
			a.printf("\n%s: only in %s\n", m.Model, m.OnlyIn)
			continue
		}
		a.printf("\n%s:\n", m.Model)
		for _, c := range m.Columns {
			a.printf("  column %s: %s in %s, %s in %s\n", c.Column, cmp.Or(c.From, "missing"), d.From, cmp.Or(c.To, "missing"), d.To)
		}
		if m.Rows != nil {
			a.printRowDiff(d, m.Rows)
		}
	}
}

func (a *app) printRowDiff(d *interlace.Diff, r *interlace.RowDiff) {
	how := "paired on " + cmp.Or(strings.Join(r.Key, ", "), "all columns")
	if r.Since != "" {
		how += ", since " + r.Since
	}
	a.printf("  rows, %s: %d equal, %d unequal, %d only in %s, %d only in %s\n", how, r.Equal, r.Unequal, r.OnlyFrom, d.From, r.OnlyTo, d.To)
	for _, name := range slices.Sorted(maps.Keys(r.ByColumn)) {
		a.printf("  %s differs in %s\n", name, count(r.ByColumn[name], "row"))
	}
	if len(r.Samples) == 0 {
		return
	}
	t := table{append([]string{""}, r.Columns...)}
	for _, s := range r.Samples {
		t = append(t, sampleRow(r.Columns, s))
	}
	a.printTable("    ", t)
}

func sampleRow(columns []string, s interlace.RowSample) []string {
	text := func(value *string) string { return *cmp.Or(value, new("NULL")) }
	row, values := []string{"~"}, s.To
	if s.From == nil {
		row[0] = "+"
	} else if s.To == nil {
		row[0], values = "-", s.From
	}
	for i, name := range columns {
		if row = append(row, text(values[i])); slices.Contains(s.Differs, name) {
			row[i+1] = text(s.From[i]) + " -> " + row[i+1]
		}
	}
	return row
}
