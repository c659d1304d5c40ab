// Package check tests the data in a model's table.
//
// A [Check] is a rule with its arguments. The common rules have constructors,
// such as [NotNull] and [Range]; [Rule] and [New] reach all of them by name,
// and [SQL] and [Func] take rules of your own:
//
//	Checks: []check.Check{
//		check.NotNull("id"),
//		check.Range("amount", 0, nil).Warn(),
//		check.Rule("null_percent", "email", 5).Named("emails are known"),
//	}
//
// Constructors return no error. A mistake stays in the Check, and
// [Check.Validate] reports it when the model is planned.
package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/relation"
)

// This is how a check's SQL names the table under test.
const This = "__this"

// Check is a requirement on a table. It is a value: its methods return changed
// copies, and one Check can serve many models.
type Check struct {
	// Name labels the check's results. Empty means the rule and its columns.
	Name string
	// Severity says what a failure does. The zero value blocks the build.
	Severity Severity
	// Scope says which rows are tested. The zero value is the finished table.
	Scope Scope

	rule    string
	args    arguments
	fn      func(context.Context, *relation.Relation) (Finding, error)
	version string
	err     error
}

// NotNull fails on rows in which any of the columns is NULL.
func NotNull(cols ...string) Check { return Rule("not_null", cols) }

// Unique fails on repeated combinations of the columns. As in SQL's UNIQUE, a
// row with a NULL among them repeats nothing; With("nulls_repeat", true) changes that.
func Unique(cols ...string) Check { return Rule("unique", cols) }

// PrimaryKey fails unless the columns are unique together and never NULL.
func PrimaryKey(cols ...string) Check { return Rule("primary_key", cols) }

// AcceptedValues fails on values that are neither listed nor NULL.
func AcceptedValues[T any](col string, values ...T) Check {
	return Rule("accepted_values", col, values)
}

// Range fails on values outside the inclusive bounds. A bound is a number,
// string, time or duration, or nil to leave that end open. NULL passes.
func Range(col string, lo, hi any) Check { return Rule("range", col, lo, hi) }

// Pattern fails on values that hold no match of the regular expression. Anchor
// it with ^ and $ to match whole values. NULL passes.
func Pattern(col, regex string) Check { return Rule("pattern", col, regex) }

// Freshness fails if the column's latest time is older than maxAge, or if it has none.
func Freshness(col string, maxAge time.Duration) Check { return Rule("freshness", col, maxAge) }

// RowCount fails if the number of rows is outside the inclusive bounds. A bound
// is an integer, or nil to leave that end open.
func RowCount(lo, hi any) Check { return Rule("row_count", lo, hi) }

// Expression fails on rows for which the SQL condition is false. NULL passes.
func Expression(condition string) Check { return Rule("expression", condition) }

// References fails on values that are missing from field of the given model or
// table. NULL passes.
func References(col, table, field string) Check { return Rule("relationships", col, table, field) }

// SQL fails on every row that the query returns. The query names the table
// under test as {{this}}, {table} or [This].
func SQL(name, query string) Check { return Rule("sql", query).Named(name) }

// Finding is what a Go check found. The zero value passes.
type Finding struct {
	// Failures counts what is wrong. Anything but zero fails the check.
	Failures int64
	// Sample describes offending rows. Only the first few are kept.
	Sample []string
	// Message says what is wrong. Empty means a plain count.
	Message string
}

// Func runs a Go function on the table. Change version whenever the function
// changes, so that tables that passed the old one are tested again. An error
// means that the check could not be made, and counts as not passing.
func Func(name, version string, fn func(ctx context.Context, table *relation.Relation) (Finding, error)) Check {
	c := Check{Name: name, rule: funcRule, version: version, fn: fn}
	if name == "" || version == "" || fn == nil {
		c.err = errors.New("a Go check needs a name, a version and a function")
	}
	return c
}

const funcRule = "func"

// Warn returns a check whose failure is reported without blocking the build.
func (c Check) Warn() Check { c.Severity = Warn; return c }

// Info returns a check whose failure is only recorded.
func (c Check) Info() Check { c.Severity = Info; return c }

// Block returns a check whose failure blocks the build.
func (c Check) Block() Check { c.Severity = Error; return c }

// Named returns the check under another name.
func (c Check) Named(name string) Check { c.Name = name; return c }

// On returns the check with another scope.
func (c Check) On(scope Scope) Check { c.Scope = scope; return c }

// Rule returns the name of the check's rule, which is "func" for a Go check.
func (c Check) Rule() string { return c.rule }

// Validate reports what is wrong with the check, as far as can be told without a table.
func (c Check) Validate() error {
	if c.rule == "" && c.err == nil {
		return errors.New("a check has no rule: make it with a constructor such as check.NotNull")
	}
	if err := c.problem(); err != nil {
		return fmt.Errorf("check %s: %w", c.Label(), err)
	}
	return nil
}

func (c Check) problem() error {
	if c.err != nil {
		return c.err
	}
	if _, err := c.Severity.MarshalText(); err != nil {
		return err
	}
	if _, err := c.Scope.MarshalText(); err != nil {
		return err
	}
	if c.fn != nil {
		return nil
	}
	return rules[c.rule].complete(c.args)
}

// Label returns the check's name or, if it has none, its rule and columns joined by _.
func (c Check) Label() string {
	if c.Name != "" {
		return c.Name
	}
	return strings.Join(append([]string{c.rule}, c.named()...), "_")
}

// Identity returns text that is the same from run to run and changes whenever the check does.
func (c Check) Identity() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %q %s %s", c.rule, c.Name, c.Severity, c.Scope)
	if c.fn != nil {
		fmt.Fprintf(&b, " version=%q", c.version)
	}
	for _, name := range slices.Sorted(maps.Keys(c.args)) {
		fmt.Fprintf(&b, " %s=%q", name, c.args[name].sql)
	}
	return b.String()
}

// Columns returns the columns that the table must have for the check to run.
// It leaves out those inside SQL, and those whose presence is what is tested.
func (c Check) Columns() []string {
	if rules[c.rule].inspect != nil {
		return nil
	}
	return c.named()
}

func (c Check) named() []string {
	var cols []string
	for _, p := range rules[c.rule].params {
		if p.kind == kindColumn || p.kind == kindColumns {
			cols = append(cols, c.args[p.name].items...)
		}
	}
	return cols
}

// Query returns a DuckDB-dialect SELECT over [This] that holds every SQL
// fragment and other table that the check reads, or "" if there are none.
func (c Check) Query() string {
	r := rules[c.rule]
	if c.Validate() != nil || r.build == nil || !slices.ContainsFunc(r.params, param.foreign) {
		return ""
	}
	p := r.build(site{arguments: c.args})
	if r.alone {
		return p.offenders
	}
	query, _ := combine([]*probe{&p})
	return query
}
