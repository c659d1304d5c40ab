package schedule

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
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
	// LastSuccess also counts builds that were made without the scheduler.
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// The model is Overdue after FreshUntil. Without a Deadline it never is.
	Deadline   time.Duration `json:"deadline,omitempty"`
	FreshUntil time.Time     `json:"freshUntil,omitzero"`
	Overdue    bool          `json:"overdue"`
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
	st := Status{Model: m.Name, Trigger: r.trigger(m), State: Idle, Paused: r.Paused, Awaiting: r.awaited(), Deadline: r.Deadline}
	st.Trigger.Models, st.Trigger.Pipelines = slices.Clone(st.Trigger.Models), slices.Clone(st.Trigger.Pipelines)
	st.LastSuccess, st.FreshUntil = r.freshness(built)
	st.Overdue = r.Deadline > 0 && now.After(st.FreshUntil)
	if r.Last != nil {
		st.LastRun = new(*r.Last)
		st.LastRun.Checks = slices.Clone(r.Last.Checks)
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
	st.Checks, st.ChecksTotal = resultsOf(m.Checks, r.Checks), len(m.Checks)
	for _, res := range st.Checks {
		if res.Status == check.Passed {
			st.ChecksPassed++
		}
	}
	return st
}

// resultsOf keeps the results of the checks that are still declared, so that one
// that was removed cannot pass for a new one.
func resultsOf(declared []check.Check, results []check.Result) (kept []check.Result) {
	left := make(map[string]int, len(declared))
	for _, c := range declared {
		left[c.Label()]++
	}
	for _, res := range results {
		if left[res.Name]--; left[res.Name] >= 0 {
			kept = append(kept, res)
		}
	}
	return kept
}

// models lists those that compile, parents first.
func (s *Scheduler) models(ctx context.Context) ([]interlace.ModelInfo, error) {
	infos, err := interlace.NewPlanner(s.wh, s.reg).Models(ctx)
	if err != nil && len(interlace.ModelErrors(err)) == 0 {
		return nil, err
	}
	return infos, nil
}

// LeftBehind finds the manual models that read one with a trigger, and so fall
// behind it. It maps each to the models of that kind that it reads. Views and
// ephemeral models hold no rows, so it looks through them.
func (s *Scheduler) LeftBehind(ctx context.Context) (map[string][]string, error) {
	records, err := s.records.Read(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := s.models(ctx)
	if err != nil {
		return nil, err
	}
	behind, moving := map[string][]string{}, map[string][]string{}
	for _, info := range infos {
		var read []string
		for _, parent := range info.DependsOn {
			read = append(read, moving[parent]...)
		}
		read = slices.Compact(slices.Sorted(slices.Values(read)))
		output := materialize.OutputTable
		if info.Model.Materialize != nil {
			output = materialize.TraitsOf(info.Model.Materialize).Output
		}
		switch {
		case !orEmpty(records[names.Key(info.Name)]).trigger(&info.Model).Manual():
			moving[info.Name] = []string{info.Name}
		case output == materialize.OutputView || output == materialize.OutputNone:
			moving[info.Name] = read
		case len(read) > 0:
			behind[info.Name] = read
		}
	}
	return behind, nil
}
