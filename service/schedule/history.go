package schedule

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
)

// Outcome is how far a run has got.
type Outcome string

// The outcomes.
const (
	Queued  Outcome = "queued"
	Running Outcome = "running"
	// Succeeded means that the table is up to date with its inputs.
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Skipped means that upstreams were missing or failed, or that a hook said so.
	Skipped   Outcome = "skipped"
	Cancelled Outcome = "cancelled"
)

// Cause is what started a run.
type Cause string

// The causes.
const (
	CauseSchedule Cause = "schedule"
	CauseUpstream Cause = "upstream"
	CauseManual   Cause = "manual"
	// CauseReader marks a model with no trigger that was refreshed in the run of one below it.
	CauseReader Cause = "reader"
	// CauseReport marks a pipeline's run, which the host reported.
	CauseReport Cause = "report"
)

// Run is one refresh of a model, with all its attempts, or one run of a pipeline.
type Run struct {
	// ID rises in the order in which runs are queued.
	ID int64 `json:"id"`
	// One of Model and Pipeline is set.
	Model    string  `json:"model,omitempty"`
	Pipeline string  `json:"pipeline,omitempty"`
	Outcome  Outcome `json:"outcome"`
	Cause    Cause   `json:"cause"`
	// By is the upstream, the reader or the person that started it.
	By string `json:"by,omitempty"`
	// Message is its error, or why it was built or skipped.
	Message string `json:"message,omitempty"`
	// Unchanged marks a success that found the table up to date, and wrote nothing.
	Unchanged bool `json:"unchanged,omitempty"`
	// Delta marks a success that read only the new or changed rows of its inputs.
	Delta bool `json:"delta,omitempty"`
	// Kept is set on a failure that left the model's table as it was: it is when that was written.
	Kept time.Time `json:"kept,omitzero"`
	// NotRefreshed names the models above it that have no trigger and that a run leaves
	// alone: those set to manual or paused, users' models, plain appends, pushes and deliveries.
	NotRefreshed []string `json:"notRefreshed,omitempty"`
	// Awaiting is how many upstreams a skipped run lacked.
	Awaiting int       `json:"awaiting,omitempty"`
	Attempts int       `json:"attempts,omitempty"`
	QueuedAt time.Time `json:"queuedAt"`
	// StartedAt and Duration are the last attempt's. Duration is in nanoseconds in JSON.
	StartedAt  time.Time      `json:"startedAt,omitzero"`
	FinishedAt time.Time      `json:"finishedAt,omitzero"`
	Duration   time.Duration  `json:"duration"`
	Inserted   int64          `json:"inserted,omitempty"`
	Updated    int64          `json:"updated,omitempty"`
	Deleted    int64          `json:"deleted,omitempty"`
	Checks     []check.Result `json:"checks,omitempty"`
}

// RunFilter picks runs.
type RunFilter struct {
	// Models and Pipelines limit them to these. With neither, all are listed.
	Models, Pipelines []string
	// Before limits them to lower IDs, for the next page.
	Before int64
	// Limit defaults to 50.
	Limit int
}

// Runs lists runs, those that have not ended included, newest first.
func (s *Scheduler) Runs(ctx context.Context, f RunFilter) ([]Run, error) {
	if f.Limit <= 0 {
		f.Limit = 50
	}
	keys := Trigger{Models: f.Models, Pipelines: f.Pipelines}.upstreams()
	// Read in this order, a run that ends meanwhile is seen twice rather than never.
	records, err := s.records.Read(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := s.history.List(ctx, store.Filter{Subjects: keys, BelowID: f.Before}, f.Limit)
	if err != nil {
		return nil, err
	}
	for key, r := range records {
		for _, j := range []*job{r.Running, r.Queued} {
			if j != nil && (len(keys) == 0 || slices.Contains(keys, key)) && (f.Before == 0 || j.ID < f.Before) {
				runs = append(runs, j.Run)
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(b.ID, a.ID) })
	runs = slices.CompactFunc(runs, func(a, b Run) bool { return a.ID == b.ID })
	return runs[:min(len(runs), f.Limit)], nil
}

// Stats sums up a model's last runs that succeeded or failed.
type Stats struct {
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// SuccessRate is from 0 to 1, and 0 without any runs.
	SuccessRate float64 `json:"successRate"`
	// Median leaves out the runs that were Unchanged. It is in nanoseconds in JSON.
	Median time.Duration `json:"median"`
}

// Stats looks at a model's last runs, 50 of them if last is zero. Skipped and
// cancelled runs are left out.
func (s *Scheduler) Stats(ctx context.Context, model string, last int) (Stats, error) {
	filter := store.Filter{Subjects: []string{names.Key(model)}, Labels: []string{string(Succeeded), string(Failed)}}
	runs, err := s.history.List(ctx, filter, cmp.Or(max(last, 0), 50))
	if err != nil || len(runs) == 0 {
		return Stats{}, err
	}
	var stats Stats
	var times []time.Duration
	for _, run := range runs {
		if run.Outcome == Succeeded {
			stats.Succeeded++
		}
		if !run.Unchanged {
			times = append(times, run.Duration)
		}
	}
	stats.Failed, stats.SuccessRate = len(runs)-stats.Succeeded, float64(stats.Succeeded)/float64(len(runs))
	if slices.Sort(times); len(times) > 0 {
		stats.Median = (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	}
	return stats, nil
}

// Day counts the runs of models that ended on one day in UTC.
type Day struct {
	Date      time.Time `json:"date"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Skipped   int       `json:"skipped"`
	Cancelled int       `json:"cancelled"`
	// Duration is their total, in nanoseconds in JSON.
	Duration time.Duration `json:"duration"`
}

// Daily returns that many days, up to 366 and ending today, for the named models or for all.
func (s *Scheduler) Daily(ctx context.Context, days int, models ...string) ([]Day, error) {
	if days < 1 || days > 366 {
		return nil, invalid("ask for 1 to 366 days, not %d", days)
	}
	first := s.wh.Now().Truncate(day).AddDate(0, 0, 1-days)
	list := make([]Day, days)
	for i := range list {
		list[i].Date = first.AddDate(0, 0, i)
	}
	totals, err := s.history.Daily(ctx, store.Filter{Subjects: Trigger{Models: models}.upstreams(), Since: first, Before: first.AddDate(0, 0, days)})
	if err != nil {
		return nil, err
	}
	for _, t := range totals {
		d := &list[t.Day.Sub(first)/day]
		counts := map[Outcome]*int{Succeeded: &d.Succeeded, Failed: &d.Failed, Skipped: &d.Skipped, Cancelled: &d.Cancelled}
		if count := counts[Outcome(t.Label)]; count != nil {
			*count = int(t.Count)
			d.Duration += time.Duration(t.Amount) * time.Microsecond
		}
	}
	return list, nil
}
