package interlace

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/execute"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/push"
)

// Result is what an apply did.
type Result struct {
	RunID string `json:"runId"`
	Env   string `json:"env"`
	// Generation is the one that the apply recorded, or zero if no definition or table changed.
	Generation int `json:"generation,omitempty"`
	// Models has each changed or refreshed model, parents first.
	Models []ModelResult `json:"models"`
}

// Status is what became of a model in an apply.
type Status string

// The statuses.
const (
	// Built means that its query or function ran.
	Built Status = "built"
	// Reused means that its definition changed, and a table that existed serves.
	Reused Status = "reused"
	// Skipped means that there was nothing to do, or that a hook said so.
	Skipped Status = "skipped"
	// Failed means that it has an error.
	Failed Status = "failed"
	// Blocked means that it did not run, because of another model or a cancellation.
	Blocked Status = "blocked"
)

// ModelResult is one model's part in an apply.
type ModelResult struct {
	Model     string `json:"model"`
	Namespace string `json:"namespace,omitempty"`
	Status    Status `json:"status"`
	Reason    string `json:"reason,omitempty"`
	// Published is true if the apply got as far as publishing the model.
	Published bool           `json:"published"`
	Inserted  int64          `json:"inserted"`
	Updated   int64          `json:"updated"`
	Deleted   int64          `json:"deleted"`
	Checks    []check.Result `json:"checks,omitempty"`
	// Delta is true if it read only the changed rows of an input. For a model
	// that has set Model.Delta, Reason says which, or why not.
	Delta bool `json:"delta,omitempty"`
	// Push is nil if there was nothing to push. A failed push sets Err, and leaves Status alone.
	Push *push.Summary `json:"push,omitempty"`
	// Duration is in nanoseconds in JSON.
	Duration time.Duration `json:"duration"`
	// Err is a *ModelError. JSON has its text, as "error".
	Err error `json:"-"`
}

func newModelResult(o execute.Outcome) ModelResult {
	m := ModelResult{
		Model: o.Node.Name, Namespace: o.Node.Namespace, Status: Status(o.Status), Reason: o.Reason, Checks: slices.Clone(o.Checks),
		Published: o.Published && o.Status != execute.Failed && o.Status != execute.Blocked, Duration: o.Duration, Push: o.Push,
	}
	if m.Status == Built {
		m.Inserted, m.Updated, m.Deleted = o.Counts.Inserted, o.Counts.Updated, o.Counts.Deleted
		m.Delta = o.Delta
	}
	if o.Err != nil {
		m.Err = public(o.Err)
	}
	return m
}

// MarshalJSON adds the text of Err.
func (m ModelResult) MarshalJSON() ([]byte, error) {
	type fields ModelResult
	out := struct {
		fields
		Error string `json:"error,omitempty"`
	}{fields: fields(m)}
	if m.Err != nil {
		out.Error = m.Err.Error()
	}
	return json.Marshal(out)
}

// Model returns the result of the model with that full name, if it has one.
func (r *Result) Model(name string) (ModelResult, bool) {
	key := model.Key("", name)
	for _, m := range r.Models {
		if model.Key("", m.Model) == key {
			return m, true
		}
	}
	return ModelResult{}, false
}

// String returns the result as a table, one model a line, with any checks that did not pass.
func (r *Result) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	counts := map[Status]int{}
	for _, m := range r.Models {
		counts[m.Status]++
		notes := m.Reason
		if m.Status == Built {
			notes = fmt.Sprintf("+%d ~%d -%d", m.Inserted, m.Updated, m.Deleted)
		}
		if m.Delta {
			notes += " [delta]"
		}
		if p := m.Push; p != nil {
			notes += fmt.Sprintf(" [push: %d delivered, %d rejected, %d queued]", p.Delivered, p.Rejected, p.Queued)
		}
		for _, c := range m.Checks {
			if c.Status != check.Passed {
				notes = strings.TrimSpace(fmt.Sprintf("%s [%s: %s %s]", notes, c.Severity, c.Name, c.Status))
			}
		}
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\n", m.Model, m.Status, notes) // a Builder cannot fail
	}
	_ = table.Flush()
	var parts []string
	for _, s := range []Status{Built, Reused, Skipped, Failed, Blocked} {
		if counts[s] > 0 {
			parts = append(parts, fmt.Sprint(counts[s], " ", s))
		}
	}
	if len(parts) == 0 {
		parts = []string{"nothing to build"}
	}
	return fmt.Sprintf("Result for %s: %s\n%s", r.Env, strings.Join(parts, ", "), b.String())
}
