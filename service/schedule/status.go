package schedule

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/service/internal/names"
)

// State is what a model is doing now.
type State string

// The states.
const (
	Idle State = "idle"
	// Waiting means that a run is queued, or that some but not all upstreams have succeeded.
	Waiting    State = "waiting"
	Rebuilding State = "rebuilding"
)

// Status is a model as the scheduler sees it.
type Status struct {
	Model   string  `json:"model"`
	Trigger Trigger `json:"trigger"`
	// Problem says why the trigger cannot fire, if it cannot.
	Problem string `json:"problem,omitempty"`
	State   State  `json:"state"`
	Paused  bool   `json:"paused"`
	// Awaiting counts the upstreams that a trigger with All still needs.
	Awaiting int `json:"awaiting,omitempty"`
	// NextRun is zero if no time is set for one.
	NextRun time.Time `json:"nextRun,omitzero"`
	// LastRun is the last that has ended, or nil.
	LastRun *Run `json:"lastRun,omitempty"`
	// BuiltAt is when the table was last written. LastWrite is the run that did
	// that, or nil if it was done without the scheduler.
	BuiltAt   time.Time `json:"builtAt,omitzero"`
	LastWrite *Run      `json:"lastWrite,omitempty"`
	// LastSuccess also counts builds that were made without the scheduler.
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// The model is Overdue after FreshUntil. Without a Deadline it never is.
	Deadline   time.Duration `json:"deadline,omitempty"`
	FreshUntil time.Time     `json:"freshUntil,omitzero"`
	Overdue    bool          `json:"overdue"`
	// NotRefreshed is that of the last run that succeeded. However fresh the model
	// is, its rows are only as new as theirs.
	NotRefreshed []string `json:"notRefreshed,omitempty"`
	// Checks come from the last run that made any. ChecksTotal also counts those
	// that have no result.
	Checks       []check.Result `json:"checks,omitempty"`
	ChecksPassed int            `json:"checksPassed"`
	ChecksTotal  int            `json:"checksTotal"`
}

// Status returns one model's.
func (s *Scheduler) Status(ctx context.Context, model string) (Status, error) {
	list, err := s.Statuses(ctx, model)
	if err != nil {
		return Status{}, err
	}
	return list[0], nil
}

// Statuses returns those of the named models, or of all by name.
func (s *Scheduler) Statuses(ctx context.Context, models ...string) ([]Status, error) {
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	records, err := s.records.Read(ctx)
	if err != nil {
		return nil, err
	}
	built, err := s.builtAt(ctx)()
	if err != nil {
		return nil, err
	}
	all, now := names.Models(s.reg), s.wh.Now()
	if len(models) == 0 {
		for m := range maps.Values(all) {
			models = append(models, m.Name)
		}
		slices.Sort(models)
	}
	list := make([]Status, len(models))
	for i, name := range models {
		key := names.Key(name)
		if all[key] == nil {
			return nil, notFound(name)
		}
		list[i] = orEmpty(records[key]).status(all[key], built[key], now)
		for _, up := range list[i].Trigger.Models {
			if all[names.Key(up)] == nil {
				list[i].Problem = "its upstream " + up + " is no longer registered"
			}
		}
	}
	return list, nil
}

func (r *record) status(m *interlace.Model, built, now time.Time) Status {
	st := Status{Model: m.Name, Trigger: r.trigger(m), State: Idle, Paused: r.Paused, Awaiting: len(r.awaited(r.Arrived)), Deadline: r.Deadline, BuiltAt: built}
	st.Trigger.Models, st.Trigger.Pipelines = slices.Clone(st.Trigger.Models), slices.Clone(st.Trigger.Pipelines)
	st.LastSuccess, st.FreshUntil = r.freshness(built)
	st.Overdue = r.Deadline > 0 && now.After(st.FreshUntil)
	if r.Last != nil {
		st.LastRun = new(*r.Last)
		st.LastRun.Checks = slices.Clone(r.Last.Checks)
	}
	if r.Written != nil && !built.After(r.Written.FinishedAt) {
		st.LastWrite = new(*r.Written)
		st.LastWrite.Checks = slices.Clone(r.Written.Checks)
	}
	next := r.Next
	if st.Trigger.clock() != r.Clock || next.IsZero() { // no tick has seen it, or it is wrong
		fresh := record{Next: next}
		if err := fresh.follow(st.Trigger, now); err != nil {
			st.Problem = err.Error()
		}
		next = fresh.Next
	}
	if !r.Paused {
		st.NextRun = next
	}
	if r.Queued != nil {
		st.NextRun = r.Queued.Due
	}
	switch {
	case r.Running != nil:
		st.State = Rebuilding
	case r.Queued != nil, len(r.Arrived) > 0 && st.Awaiting > 0:
		st.State = Waiting
	}
	st.Checks = r.resultsOf(m.Checks)
	st.ChecksTotal = len(m.Checks)
	st.NotRefreshed = slices.Clone(r.NotRefreshed)
	for _, res := range st.Checks {
		if res.Status == check.Passed {
			st.ChecksPassed++
		}
	}
	return st
}

// resultsOf keeps the results of the checks that are still declared as they were,
// so that one that was removed or changed cannot pass for another.
func (r *record) resultsOf(declared []check.Check) (kept []check.Result) {
	left := slices.Clone(r.Checks)
	ids := checkIDs(declared)
	for n, c := range declared {
		// Records of earlier releases have only the names.
		if r.Checked != nil && !slices.Contains(r.Checked, ids[n]) {
			continue
		}
		if i := slices.IndexFunc(left, func(res check.Result) bool { return res.Name == c.Label() }); i >= 0 {
			kept = append(kept, left[i])
			left = slices.Delete(left, i, i+1)
		}
	}
	return kept
}

// checkIDs identifies a model's checks. Results are told apart only by name and
// order, so each ID covers the earlier checks of the same name too.
func checkIDs(list []check.Check) []string {
	ids, last := make([]string, len(list)), map[string]string{}
	for i, c := range list {
		ids[i] = fingerprint.Strings(last[c.Label()], checks.Identity(c))
		last[c.Label()] = ids[i]
	}
	return ids
}
