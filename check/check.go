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
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/relation"
)

// Check is a requirement on a table. It is a value: its methods return changed
// copies, and one Check can serve many models.
type Check struct {
	// Name labels the check's results. Empty means the rule and its columns.
	Name string
	// Severity says what a failure does. The zero value blocks the build.
	Severity Severity
	// Scope says which rows are tested. The zero value is the finished table.
	Scope Scope

	holder
}

type holder = rules.Holder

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
// under test as {{this}} or {table}.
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
	r := rules.Go(version, func(ctx context.Context, table *relation.Relation) (rules.Outcome, error) {
		found, err := fn(ctx, table)
		return rules.Outcome{Failures: found.Failures, Sample: found.Sample, Message: found.Message}, err
	})
	if name == "" || version == "" || fn == nil {
		r = r.Fail(errors.New("a Go check needs a name, a version and a function"))
	}
	return Check{Name: name, holder: rules.Hold(r)}
}

// Warn returns a check whose failure is reported without blocking the build.
func (c Check) Warn() Check { c.Severity = Warn; return c }

// Info returns a check whose failure is only recorded.
func (c Check) Info() Check { c.Severity = Info; return c }

// Block returns a check whose failure blocks the build.
func (c Check) Block() Check { c.Severity = Error; return c }

// Named returns the check under another name.
func (c Check) Named(name string) Check { c.Name = name; return c }

// Where returns a check of only the rows for which the SQL condition is true.
func (c Check) Where(condition string) Check { return c.With("where", condition) }

// On returns the check with another scope.
func (c Check) On(scope Scope) Check { c.Scope = scope; return c }

// Rule returns the name of the check's rule, which is "func" for a Go check.
func (c Check) Rule() string { return rules.Of(c).Name() }

// Label returns the check's name or, if it has none, its rule and columns joined by _.
func (c Check) Label() string { return cmp.Or(c.Name, rules.Of(c).Label()) }

// Validate reports what is wrong with the check, as far as can be told without a table.
func (c Check) Validate() error {
	mistake := rules.Of(c).Validate()
	if c.Rule() == "" && mistake == nil {
		return errors.New("a check has no rule: make it with a constructor such as check.NotNull")
	}
	_, badSeverity := c.Severity.MarshalText()
	_, badScope := c.Scope.MarshalText()
	if err := cmp.Or(mistake, badSeverity, badScope); err != nil {
		return fmt.Errorf("check %s: %w", c.Label(), err)
	}
	return nil
}
