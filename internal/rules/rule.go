// Package rules holds the rules of package check: their arguments, their SQL,
// and how they are run.
package rules

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/relation"
)

// This is how a check's SQL names the table under test.
const This = "__this"

// Rule is a rule with its arguments, or a Go function. It is a value.
type Rule struct {
	name    string
	args    arguments
	fn      Func
	version string
	err     error
}

// Func is a rule written in Go. It sets the Failures, Sample and Message of its result.
type Func func(ctx context.Context, table *relation.Relation) (Outcome, error)

// Go returns the rule that calls fn.
func Go(version string, fn Func) Rule { return Rule{name: "func", version: version, fn: fn} }

// Holder is embedded in check.Check. It has no exported member, so the rule is
// out of a host's reach, and within that of [Of].
type Holder struct{ rule Rule }

func (h Holder) unwrap() Rule { return h.rule }

// Hold wraps a rule.
func Hold(r Rule) Holder { return Holder{r} }

// Of returns the rule of a check.Check.
func Of(c interface{ unwrap() Rule }) Rule { return c.unwrap() }

// Name returns the rule's name, which is "func" for a Go function.
func (r Rule) Name() string { return r.name }

// Warns reports whether a failure only warns, unless the check says otherwise.
func (r Rule) Warns() bool { return specs[r.name].warns }

// Fail returns the rule with a mistake for Validate to report. The first one stays.
func (r Rule) Fail(err error) Rule {
	if r.err == nil {
		r.err = err
	}
	return r
}

// Validate reports what is wrong with the rule, as far as can be told without a table.
func (r Rule) Validate() error {
	if r.err != nil {
		return r.err
	}
	return specs[r.name].complete(r.args)
}

// Label returns the rule's name and columns, joined by _.
func (r Rule) Label() string { return strings.Join(append([]string{r.name}, r.named()...), "_") }

// Arguments returns text that is the same from run to run, and changes whenever
// an argument or the function's version does. Its hash is stored.
func (r Rule) Arguments() string {
	var b strings.Builder
	if r.fn != nil {
		fmt.Fprintf(&b, " version=%q", r.version)
	}
	for _, name := range slices.Sorted(maps.Keys(r.args)) {
		fmt.Fprintf(&b, " %s=%q", name, r.args[name].sql)
	}
	return b.String()
}

// Columns returns the columns that the table must have for the rule to run.
// It leaves out those inside SQL, and those whose presence is what is tested.
func (r Rule) Columns() []string {
	if specs[r.name].inspect != nil {
		return nil
	}
	return r.named()
}

// UniqueKey returns the columns that the rule requires to be unique in the whole table, if any.
func (r Rule) UniqueKey() []string {
	if !specs[r.name].unique || r.args.has(where.name) {
		return nil
	}
	return r.named()
}

func (r Rule) named() []string {
	var cols []string
	for _, p := range specs[r.name].params {
		if p.kind == kindColumn || p.kind == kindColumns {
			cols = append(cols, r.args[p.name].items...)
		}
	}
	return cols
}

// Query returns a DuckDB-dialect SELECT over [This] that holds every SQL
// fragment and other table that the rule reads, or "" if there are none.
func (r Rule) Query() string {
	s := specs[r.name]
	filtered := r.args.has(where.name)
	switch {
	case r.Validate() != nil, !filtered && !slices.ContainsFunc(s.params, param.foreign):
		return ""
	case s.build == nil:
		return r.filter() + "SELECT * FROM " + This
	}
	p := s.build(r.site(Target{}))
	if s.alone && !filtered {
		return p.offenders
	}
	query, _ := combine([]*probe{&p})
	return r.filter() + query
}

// allRows names the whole table in a query whose [This] is filtered.
const allRows = "__all_rows"

// filter returns the WITH clause that narrows [This] to the rows of the argument where, or "".
func (r Rule) filter() string {
	if !r.args.has(where.name) {
		return ""
	}
	return fmt.Sprintf("WITH %s AS (SELECT * FROM %s), %[2]s AS (SELECT * FROM %[2]s WHERE (%s)) ", allRows, This, r.args[where.name].sql)
}

// site returns the arguments as they apply to t. Where the other table of a
// rule is the table itself, as for a parent's id, it is not filtered.
func (r Rule) site(t Target) site {
	s := site{r.args, t}.unrounded(specs[r.name].params)
	for _, p := range specs[r.name].params {
		if a := s.arguments[p.name]; p.kind == kindTable && a.sql == This && s.has(where.name) {
			a.sql = allRows
			s.arguments[p.name] = a
		}
	}
	return s
}
