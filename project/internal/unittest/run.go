package unittest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Isolate returns a registry in which the root's models compute their rows on
// the home engine, and touch nothing outside it.
func Isolate(reg *interlace.Registry) (*interlace.Registry, error) {
	reg = reg.Clone()
	for _, name := range reg.Namespaces() {
		reg.RemoveNamespace(name)
	}
	models := reg.Models()
	for i, m := range models {
		if m.Err == nil {
			models[i] = isolated(m)
		}
	}
	return reg, reg.Set(models...)
}

// isolated lists what a test keeps of a model, so that a new setting is off until it is added here.
func isolated(m interlace.Model) interlace.Model {
	out := interlace.Model{
		Name: m.Name, File: m.File, Line: m.Line, Secrets: m.Secrets, Params: m.Params, DependsOn: m.DependsOn,
		SQL: m.SQL, SkipBinding: m.SkipBinding, Func: m.Func, Version: m.Version, Reads: m.Reads, Cursor: m.Cursor,
		Materialize: m.Materialize, Columns: m.Columns, Contract: interlace.ContractNone, Timeout: m.Timeout,
	}
	for _, h := range m.Hooks {
		if h.Phase == interlace.BeforeWrite && preparesSession(h.SQL) {
			out.Hooks = append(out.Hooks, h)
		}
	}
	output := materialize.OutputTable
	if m.Materialize != nil {
		output = materialize.TraitsOf(m.Materialize).Output
	}
	_, windowed := m.Materialize.(materialize.Windowed) // which would leave out rows by the clock
	switch {
	case output == materialize.OutputStatement:
		return unavailable(m, "it is a statement, which gives no rows")
	case m.Dialect != "" && m.Dialect != sqltree.DuckDB:
		return unavailable(m, "it is in the dialect "+string(m.Dialect)+", and tests run on DuckDB")
	case m.Func != nil && !m.Pure && len(m.DependsOn) == 0, model.FeedOf(m.Materialize) != nil:
		return unavailable(m, "it fetches its rows from outside")
	case windowed, output == materialize.OutputExternal, output == materialize.OutputFile:
		out.Materialize = nil
	}
	return out
}

// preparesSession is true of a hook that the query may rely on, and that leaves nothing behind.
func preparesSession(sql string) bool {
	s, err := sqltree.NewStream(sqltree.DuckDB, sql)
	c := sqltree.Cursor{Stream: s}
	if c.Accept("create") {
		c.Accept("or", "replace")
		return err == nil && s.Is(c.Pos, "temp", "temporary")
	}
	return err == nil && c.Accept("set")
}

// unavailable returns a model that fails if a test needs its rows.
func unavailable(m interlace.Model, why string) interlace.Model {
	err := fmt.Errorf("%s: give its rows in a CTE named __ref__%s", why, strings.ReplaceAll(m.Name, ".", "__"))
	return interlace.Model{Name: m.Name, File: m.File, Columns: m.Columns, Contract: interlace.ContractNone, Version: "unavailable",
		Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) { return nil, err }}
}

// Run builds the test in an empty warehouse, from a registry that [Isolate] has
// made. Its error says how the test failed.
func (t Test) Run(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry) error {
	if t.Err != nil {
		return t.Err
	}
	reg = reg.Clone()
	// A misspelt name would leave the real input in place.
	unknown := slices.DeleteFunc(slices.Clone(t.inputs), func(in input) bool { return registered(reg, in.names) != "" })
	given, err := t.standIn(reg)
	if err != nil {
		return err
	}
	var outputs []string
	for i, c := range t.comparisons {
		models, err := c.models(reg, i, given)
		if err == nil {
			err = reg.Register(models...)
		}
		if err != nil {
			return err
		}
		for _, m := range models {
			outputs = append(outputs, m.Name)
		}
	}
	if err := build(ctx, wh, reg, outputs, unknown); err != nil {
		return err
	}
	var errs []error
	for i, c := range t.comparisons {
		errs = append(errs, c.compare(ctx, wh, i))
	}
	return errors.Join(errs...)
}

// standIn puts the inputs in place of the models, and returns their keys.
func (t Test) standIn(reg *interlace.Registry) (map[string]bool, error) {
	given := map[string]bool{}
	for _, in := range t.inputs {
		for _, name := range in.names {
			if given[kit.Key(name)] {
				return nil, fmt.Errorf("two CTEs stand in for %s", name)
			}
			given[kit.Key(name)] = true
			original, _ := reg.Model(name)
			m := in.query
			m.Name = name
			m.SQL = asDeclared(m.SQL, original.Columns)
			if err := reg.Replace(m); err != nil {
				return nil, err
			}
		}
	}
	return given, nil
}

// asDeclared gives a stand-in the declared types of the real thing, and NULL in the declared columns that it leaves out.
func asDeclared(sql string, columns []interlace.Column) string {
	var nulls, casts []string
	for _, c := range columns {
		if name := sqltree.DuckDB.Quote(c.Name); c.Type != "" {
			nulls = append(nulls, "NULL AS "+name)
			casts = append(casts, "CAST("+name+" AS "+c.Type+") AS "+name)
		}
	}
	if casts == nil {
		return sql
	}
	return fmt.Sprintf("SELECT * REPLACE (%s) FROM ((%s) UNION ALL BY NAME SELECT %s WHERE false)", strings.Join(casts, ", "), sql, strings.Join(nulls, ", "))
}

// registered returns the first of the names that is a model's, or "".
func registered(reg *interlace.Registry, names []string) string {
	for _, name := range names {
		if _, ok := reg.Model(name); ok {
			return name
		}
	}
	return ""
}

func gotName(i int) string  { return fmt.Sprintf("test_%d_actual", i+1) }
func wantName(i int) string { return fmt.Sprintf("test_%d_expected", i+1) }

// models returns the two sides as tables, since the model under test may be ephemeral.
func (c comparison) models(reg *interlace.Registry, i int, given map[string]bool) ([]interlace.Model, error) {
	got := c.got
	if c.model != nil {
		name := registered(reg, c.model)
		if name == "" {
			var names []string
			for _, m := range reg.Models() {
				names = append(names, m.Name)
			}
			return nil, fmt.Errorf("there is no model %s%s", c.label, node.Suggest(c.model[0], names))
		}
		if given[kit.Key(name)] {
			return nil, fmt.Errorf("a CTE stands in for %s, so its SQL would not be tested: give its inputs instead", c.label)
		}
		view := kit.View(name)
		got = interlace.Model{SQL: "SELECT * FROM " + sqltree.DuckDB.Quote(view.Schema, view.Table)}
	}
	got.Name = gotName(i)
	if c.want == nil {
		return []interlace.Model{got}, nil
	}
	want := *c.want
	want.Name = wantName(i)
	return []interlace.Model{got, want}, nil
}

// build makes the outputs and all that they read, which must include the unknown inputs.
func build(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry, outputs []string, unknown []input) error {
	planner := interlace.NewPlanner(wh, reg)
	selectors := []string{"+" + strings.Join(outputs, " +")}
	needed, err := planner.Models(ctx, selectors...)
	if err != nil {
		return err
	}
	for _, in := range unknown {
		if !slices.ContainsFunc(needed, func(m interlace.ModelInfo) bool { return slices.Contains(in.names, m.Name) }) {
			return fmt.Errorf("%s names no model, and no table that the models under test read", in.cte)
		}
	}
	plan, err := planner.Plan(ctx, interlace.PlanOptions{Select: selectors})
	if err == nil {
		_, err = interlace.NewExecutor(wh, interlace.ExecutorOptions{Workers: 1}).Apply(ctx, plan)
	}
	if err != nil {
		return withAdvice(err, needed)
	}
	return nil
}

// withAdvice names the tables of the failed models that no CTE stands in for.
func withAdvice(err error, needed []interlace.ModelInfo) error {
	for _, m := range needed {
		failed := slices.ContainsFunc(interlace.ModelErrors(err), func(e *interlace.ModelError) bool { return e.Model == m.Name })
		if !failed || len(m.External) == 0 {
			continue
		}
		name := m.External[0]
		if ext := kit.Extension(m.Model.File); ext == ".yml" || ext == ".yaml" {
			name = m.Name // a source
		}
		err = fmt.Errorf("%w\na test has no warehouse to read: give the rows of %s in a CTE named __source__%s", err, name, strings.ReplaceAll(name, ".", "__"))
	}
	return err
}
