// Package checks is what the planner and the executor do with a check.Check.
package checks

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
)

// This is how a check's SQL names the table under test.
const This = rules.This

// Target is a table to be tested.
type Target = rules.Target

// Run tests the target and returns one result for each check, in order.
func Run(ctx context.Context, t Target, list []check.Check) []check.Result {
	bound := make([]rules.Rule, len(list))
	for i, c := range list {
		bound[i] = rules.Of(c).Fail(c.Validate())
	}
	results := make([]check.Result, len(list))
	for i, o := range rules.Run(ctx, t, bound) {
		r := check.Result{Name: list[i].Label(), Severity: list[i].Severity, Status: check.Passed,
			Failures: o.Failures, Sample: o.Sample, Message: o.Message, Measures: o.Measures, Err: o.Err}
		if o.Err != nil {
			r.Status = check.Errored
		} else if o.Failures != 0 {
			r.Status = check.Failed
		}
		results[i] = r
	}
	return results
}

// Blocking returns a *check.FailedError if a check of severity Error did not pass.
func Blocking(results []check.Result) error {
	var blocking []check.Result
	for _, r := range results {
		if r.Severity == check.Error && r.Status != check.Passed {
			blocking = append(blocking, r)
		}
	}
	if blocking == nil {
		return nil
	}
	return &check.FailedError{Results: blocking}
}

// Identity returns text that is the same from run to run and changes whenever
// the check does. Its hash is stored.
func Identity(c check.Check) string {
	return fmt.Sprintf("%s %q %s %s%s", c.Rule(), c.Name, c.Severity, c.Scope, rules.Of(c).Arguments())
}

// Columns returns the columns that the table must have for the check to run.
func Columns(c check.Check) []string { return rules.Of(c).Columns() }

// Query returns a SELECT over [This] that holds all the SQL and other tables
// that the check reads, or "" if there are none.
func Query(c check.Check) string { return rules.Of(c).Query() }
