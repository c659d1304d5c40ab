package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// spec is one entry of the table of rules. It has either build or inspect.
type spec struct {
	params []param
	// warns makes a failure a warning by default.
	warns bool
	// unique marks the rules that forbid repeats of their columns.
	unique bool
	// unfiltered marks a rule that cannot be limited to some rows.
	unfiltered bool
	// validate, if set, judges the arguments together.
	validate func(arguments) error
	// order, if set, gives the parameters that positional values fill.
	order func(values []any) []param
	// build returns what to ask the database.
	build func(site) probe
	// alone keeps the rule out of the shared query.
	alone bool
	// inspect returns what is wrong with the table's columns, or "".
	inspect func(context.Context, site) (string, error)
}

func optional(p param) param { p.optional = true; return p }

func (r spec) param(name string) (param, bool) {
	synonym := map[string]string{"column": "columns", "columns": "column"}[name]
	for _, p := range append([]param{where}, r.params...) {
		if p.name == name || p.name == synonym {
			return p, true
		}
	}
	return param{}, false
}

// ordered returns the parameters that can be given by position: not the flags,
// nor columns that only label a check.
func (r spec) ordered(values []any) []param {
	if r.order != nil {
		return r.order(values)
	}
	return slices.DeleteFunc(slices.Clone(r.params), func(p param) bool {
		return p.kind == kindFlag || p == optional(columns)
	})
}

func (r spec) complete(a arguments) error {
	for _, p := range r.params {
		if !p.optional && !a.has(p.name) {
			return fmt.Errorf("the argument %s is missing", p.name)
		}
	}
	if a.has(where.name) && (r.unfiltered || r.inspect != nil) {
		return errors.New("the rule does not look at rows, so it takes no where")
	}
	lo, loErr := bindNumber(kindNumber, a["min"].sql)
	hi, hiErr := bindNumber(kindNumber, a["max"].sql)
	if loErr == nil && hiErr == nil && lo.number > hi.number {
		return fmt.Errorf("min (%s) is above max (%s)", lo.text, hi.text)
	}
	if r.validate != nil {
		return r.validate(a)
	}
	return nil
}

func either(x, y string) func(arguments) error {
	return func(a arguments) error {
		if !a.has(x) && !a.has(y) {
			return fmt.Errorf("give %s, %s or both", x, y)
		}
		return nil
	}
}

// site is a check's arguments, with what is known of the table under test.
type site struct {
	arguments
	Target
}

// sql fills a template in one pass, so that no argument is read as a template.
func (s site) sql(template string) string {
	pairs := []string{"{text}", "CAST(" + s.arguments["column"].sql + " AS VARCHAR)"}
	for name, a := range s.arguments {
		pairs = append(pairs, "{"+name+"}", a.sql)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// say fills a message's template.
func (s site) say(template string, pairs ...string) string {
	for name, a := range s.arguments {
		pairs = append(pairs, "{"+name+"}", shorten(a.text, maxArgument))
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// quoted returns each of the "columns" argument's names, followed by suffix.
func (s site) quoted(suffix string) []string {
	var out []string
	for _, name := range s.arguments["columns"].items {
		out = append(out, sqltree.DuckDB.Quote(name)+suffix)
	}
	return out
}

// columnType returns the type of the "column" argument, which may be unknown.
func (s site) columnType() engine.Type {
	col, _ := findColumn(s.Columns, s.arguments["column"].text)
	return engine.ParseType(col.Type)
}

func (s site) textual() bool {
	kind := s.columnType().Kind
	return kind == engine.KindText || kind == engine.KindEnum
}

func findColumn(cols []engine.Column, name string) (engine.Column, bool) {
	for _, c := range cols {
		if sqltree.Fold(c.Name) == sqltree.Fold(name) {
			return c, true
		}
	}
	return engine.Column{}, false
}

func columnExists(_ context.Context, s site) (string, error) {
	if _, ok := findColumn(s.Columns, s.arguments["column"].text); !ok {
		return s.say("there is no column {column}"), nil
	}
	return "", nil
}

func columnType(ctx context.Context, s site) (string, error) {
	col, ok := findColumn(s.Columns, s.arguments["column"].text)
	if !ok {
		return columnExists(ctx, s)
	}
	want := s.arguments["type"].sql
	if s.NormalizeType != nil && !strings.EqualFold(col.Type, want) {
		var err error
		if want, err = s.NormalizeType(ctx, want); err != nil {
			return "", err
		}
	}
	if strings.EqualFold(col.Type, want) {
		return "", nil
	}
	return s.say("{column} is {0}; want {type}", "{0}", col.Type), nil
}
