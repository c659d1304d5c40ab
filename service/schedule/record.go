package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

// record is what is stored about a model. Its JSON is part of the stored format.
type record struct {
	// Trigger, if set, overrides Model.Schedule. Model is the full name that it was set for.
	Trigger *Trigger `json:"trigger,omitempty"`
	Model   string   `json:"model,omitempty"`
	Paused  bool     `json:"paused,omitempty"`
	// Next is when Clock fires. It is zero if Clock is, or cannot be used.
	Clock interlace.Schedule `json:"clock,omitzero"`
	Next  time.Time          `json:"next,omitzero"`
	// Arrived holds the upstreams that have succeeded since the last run began.
	Arrived []string `json:"arrived,omitempty"`

	Deadline    time.Duration `json:"deadline,omitempty"`
	DeadlineSet time.Time     `json:"deadlineSet,omitzero"`
	// Alerted is the last missed deadline that was reported.
	Alerted time.Time `json:"alerted,omitzero"`

	// At most one run is under way, and at most one waits.
	Running     *job           `json:"running,omitempty"`
	Queued      *job           `json:"queued,omitempty"`
	Last        *Run           `json:"last,omitempty"`
	LastSuccess time.Time      `json:"lastSuccess,omitzero"`
	Checks      []check.Result `json:"checks,omitempty"`
	// Written is the last run that wrote the table.
	Written *Run `json:"written,omitempty"`
	// Checked holds the checkIDs of the definition that gave Checks.
	Checked []string `json:"checked,omitempty"`
	// NotRefreshed is that of the last success.
	NotRefreshed []string `json:"notRefreshed,omitempty"`
}

// job is a run that has not ended.
type job struct {
	Run
	Due time.Time `json:"due"`
	// Built is when the table had last been written as the attempt began.
	Built time.Time `json:"built,omitzero"`
	// Took holds the arrivals that it has used up, unless it fails.
	Took    []string `json:"took,omitempty"`
	Cancel  bool     `json:"cancel,omitempty"`
	Crashes int      `json:"crashes,omitempty"`
	// Early marks a run that shares the apply of the upstreams that trigger it, until they have succeeded.
	Early bool `json:"early,omitempty"`
}

func orEmpty(r *record) *record {
	if r == nil {
		return &record{}
	}
	return r
}

func (r *record) trigger(m *interlace.Model) Trigger {
	if r.Trigger != nil {
		return *r.Trigger
	}
	return Trigger{Cron: m.Schedule.Cron, TimeZone: m.Schedule.TimeZone, Every: m.Schedule.Every}
}

// awaited names the upstreams that have yet to succeed, given the keys of those that have.
func (r *record) awaited(arrived []string) (upstreams []string) {
	if r.Trigger == nil || !r.Trigger.All {
		return nil
	}
	keys := r.Trigger.upstreams()
	for i, name := range slices.Concat(r.Trigger.Models, r.Trigger.Pipelines) {
		if !slices.Contains(arrived, keys[i]) {
			upstreams = append(upstreams, name)
		}
	}
	return upstreams
}

func (r *record) arrive(keys ...string) {
	r.Arrived = slices.Compact(slices.Sorted(slices.Values(append(r.Arrived, keys...))))
}

// change is one transaction on the records.
type change struct {
	*Scheduler
	tx    *store.Tx
	draft *store.Draft[record]
	now   time.Time
	built builtTimes
	// together holds the IDs of the runs, made in one apply, that are being concluded.
	together map[int64]bool
	// waiters maps an upstream's key to those of the models that it triggers. It is made on first use.
	waiters map[string][]string
	raised  bool
	err     error
}

// update makes a change, and then sends its alerts.
func (s *Scheduler) update(ctx context.Context, f func(*change) error) error {
	c := &change{Scheduler: s, built: s.builtAt(ctx)}
	err := s.store.Update(ctx, func(tx *store.Tx) (err error) {
		c.tx, c.now = tx, s.wh.Now()
		if c.draft, err = s.records.Open(ctx, tx); err != nil {
			return err
		}
		if err := f(c); err != nil {
			return err
		}
		return c.err
	})
	if err != nil || !c.raised {
		return err
	}
	return s.sendAlerts(ctx)
}

// enqueue queues a run, unless one waits already.
func (c *change) enqueue(r *record, model string, cause Cause, by string) {
	if r.Queued == nil {
		r.Queued = &job{Run: Run{ID: c.tx.Next(), Model: model, Outcome: Queued, Cause: cause, By: by, QueuedAt: c.now}, Due: c.now}
	}
}

// archive ends a run and adds it to the history.
func (c *change) archive(run Run, outcome Outcome) Run {
	run.Outcome, run.FinishedAt = outcome, c.now
	if !run.StartedAt.IsZero() && run.Duration == 0 {
		run.Duration = max(c.now.Sub(run.StartedAt), 0)
	}
	h := store.Heading{Subject: names.Key(run.Model), ID: run.ID, At: c.now, Label: string(outcome), Amount: run.Duration.Microseconds()}
	if run.Pipeline != "" {
		h.Subject, h.Label = pipelineKey(run.Pipeline), "pipeline"
	}
	c.err = errors.Join(c.err, c.history.Append(c.tx, h, run))
	return run
}

// drop cancels the run that waits, if there is one.
func (c *change) drop(r *record, why string) {
	if r.Queued != nil {
		run := r.Queued.Run
		run.Message = why
		run.StartedAt = time.Time{}
		run.Duration = 0
		r.Queued, r.Last = nil, new(c.archive(run, Cancelled))
	}
}

// propagate tells the models that wait for an upstream how its run ended. It does
// not ask the registry, since a model that this process lacks may be another's.
func (c *change) propagate(key, name string, succeeded bool) {
	for _, k := range c.waitingFor(key) {
		r := c.draft.Edit(k)
		if j := r.Running; j != nil && c.together[j.ID] && (succeeded || !j.Early) { // it has run on this very result
			if succeeded && r.Trigger.All {
				j.Took = append(j.Took, key)
			}
			j.Early = j.Early && len(r.awaited(j.Took)) > 0
			continue
		}
		if succeeded && r.Trigger.All {
			r.arrive(key)
		}
		if r.Paused {
			continue
		}
		skip := Run{Model: r.Model, Cause: CauseUpstream, By: name, QueuedAt: c.now}
		switch awaited := r.awaited(r.Arrived); {
		case !succeeded:
			skip.Message = "upstream " + name + " failed"
		case len(awaited) > 0:
			skip.Awaiting = len(awaited)
			skip.Message = "waiting for " + words.Join(awaited, "and")
		default:
			c.enqueue(r, r.Model, CauseUpstream, name)
			continue
		}
		skip.ID = c.tx.Next()
		r.Last = new(c.archive(skip, Skipped))
	}
}

func (c *change) waitingFor(upstream string) []string {
	if c.waiters == nil {
		c.waiters = map[string][]string{}
		for key, r := range c.draft.All() {
			for _, up := range cmp.Or(r.Trigger, &Trigger{}).upstreams() {
				c.waiters[up] = append(c.waiters[up], key)
			}
		}
	}
	slices.Sort(c.waiters[upstream])
	return c.waiters[upstream]
}
