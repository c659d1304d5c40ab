package interlace

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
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

// ModelResult is one model's part in an apply.
type ModelResult = def.ModelResult

// Status is what became of a model in an apply.
type Status = def.Status

// The statuses.
const (
	Built   = def.Built
	Reused  = def.Reused
	Skipped = def.Skipped
	Failed  = def.Failed
	Blocked = def.Blocked
)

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
			notes = rowCounts(m)
		}
		if m.Late > 0 {
			notes = strings.TrimSpace(fmt.Sprintf("%s [%d late, not applied]", notes, m.Late))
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
	text := fmt.Sprintf("Result for %s: %s\n", r.Env, strings.Join(parts, ", "))
	return text + trailingSpace.ReplaceAllString(b.String(), "")
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// rowCounts is empty if no row was written, as for a view.
func rowCounts(m ModelResult) string {
	if m.Inserted+m.Updated+m.Deleted == 0 {
		return ""
	}
	return fmt.Sprintf("+%d ~%d -%d", m.Inserted, m.Updated, m.Deleted)
}
