package schedule

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/service/internal/names"
)

// wrote reports whether the running job's write was committed. Running it again
// would then repeat an append.
func (c *change) wrote(key string, r *record) (bool, error) {
	times, err := c.built()
	// Which time is the later says nothing, since a clock can be set back.
	return !times[key].IsZero() && !times[key].Equal(r.Running.Built), err
}

// batch is the runs of one attempt that are still to be concluded, parents first, with what is known of them.
type batch struct {
	runs    []Run
	ends    map[string]ending
	started time.Time
	// shared is true if the attempt had several runs, final once it is over, and interrupted if it was stopped.
	shared, final, interrupted bool
}

// concludeAll records the endings that are known, and returns the runs that are left.
func (c *change) concludeAll(b batch) (left []Run, err error) {
	for _, name := range slices.Sorted(maps.Keys(b.ends)) {
		if end := b.ends[name]; end.reader != "" && (end.err == nil || !b.interrupted) {
			c.concludeInput(end, b.started)
		}
	}
	c.together = map[int64]bool{}
	for _, run := range b.runs {
		c.together[run.ID] = true
	}
	for _, run := range b.runs {
		key := names.Key(run.Model)
		j := orEmpty(c.draft.Get(key)).Running
		if j == nil || j.ID != run.ID {
			continue // it was forgotten, or the lock was lost and another has taken over
		}
		end, known := b.ends[run.Model]
		if !b.final && (!known || j.Early) {
			left = append(left, run)
			continue
		}
		r := c.draft.Edit(key)
		if b.shared { // the time of the whole apply is no one model's
			r.Running.Duration = max(end.Duration, 1)
		}
		switch {
		case j.Early, end.err != nil && b.interrupted:
			err = c.interrupt(key, r)
		case end.err == nil:
			c.conclude(key, r, end)
		default:
			end.wrote, err = c.wrote(key, r)
			c.conclude(key, r, end)
		}
		if err != nil {
			return nil, err
		}
	}
	return left, nil
}

// note copies an ending into a run, and into the record what outlasts the run.
func (r *record) note(run *Run, end ending) {
	run.Checks = end.Checks
	run.Inserted = end.Inserted
	run.Updated = end.Updated
	run.Deleted = end.Deleted
	run.Message = end.Reason
	run.Kept = time.Time{}
	if end.Published && end.Status == interlace.Built || len(end.Checks) > 0 {
		r.Checks = end.Checks
		r.Checked = end.checked
	}
}

func (c *change) succeed(r *record, run Run, end ending) {
	run.Unchanged = end.Status != interlace.Built
	run.Delta = end.Delta
	run.NotRefreshed = end.notRefreshed
	r.NotRefreshed = end.notRefreshed
	r.Last = new(c.archive(run, Succeeded))
	r.LastSuccess = c.now
	if !run.Unchanged {
		r.Written = r.Last
	}
	c.warn(run)
}

// concludeInput adds to the history of a model that another's run has refreshed.
// It starts no models below it, and leaves the alert to that run.
func (c *change) concludeInput(end ending, started time.Time) {
	r := c.draft.Edit(names.Key(end.Model))
	run := Run{ID: c.tx.Next(), Model: end.Model, Cause: CauseReader, By: end.reader, Attempts: 1, QueuedAt: started, StartedAt: started, Duration: end.Duration}
	if r.note(&run, end); end.err == nil {
		c.succeed(r, run, end)
		return
	}
	run.Message = end.err.Error()
	r.Last = new(c.archive(run, Failed))
}

// conclude records the end of an attempt.
func (c *change) conclude(key string, r *record, end ending) {
	j := r.Running
	r.Running = nil
	r.note(&j.Run, end)
	// A hook's skip, unlike a table found up to date, is not published.
	if end.err == nil && end.Published {
		end.Delta = end.Delta && !j.Built.IsZero()
		c.succeed(r, j.Run, end)
		c.propagate(key, j.Model, true)
		return
	}
	r.arrive(j.Took...)
	if end.err == nil {
		r.Last = new(c.archive(j.Run, Skipped))
		return
	}
	j.Message = end.err.Error()
	if !end.wrote {
		j.Kept = j.Built
	}
	// A run that waits already is as good as a retry.
	if j.Attempts < c.opts.Attempts && transient(end.err) && !end.wrote && r.Queued == nil && !j.Cancel && (!r.Paused || j.Cause == CauseManual) {
		j.Outcome = Queued
		j.Due = c.now.Add(c.backoff(j.Attempts))
		r.Queued = j
		return
	}
	r.Last = new(c.archive(j.Run, Failed))
	c.raise(AlertFailed, j.Model, j.ID, j.Message)
	c.propagate(key, j.Model, false)
}

func (c *change) warn(run Run) {
	for _, res := range run.Checks {
		if res.Severity == check.Warn && res.Status != check.Passed {
			c.raise(AlertCheck, run.Model, run.ID, "check "+res.Name+": "+cmp.Or(res.Message, string(res.Status)))
		}
	}
}

func (s *Scheduler) backoff(attempts int) time.Duration {
	wait := s.opts.Backoff
	for ; attempts > 1 && wait < time.Hour; attempts-- {
		wait = min(2*wait, time.Hour)
	}
	return wait
}

// transient reports whether another attempt might end differently.
func transient(err error) bool {
	if failed, ok := errors.AsType[*check.FailedError](err); ok {
		return len(failed.Unwrap()) > 0 // a check that could not be made
	}
	for _, lasting := range []error{errTimeLimit, interlace.ErrInvalid, interlace.ErrContract, interlace.ErrHistory, interlace.ErrCycle, interlace.ErrNameTaken} {
		if errors.Is(err, lasting) {
			return false
		}
	}
	return true
}

// maxCrashes keeps a model that kills its process from doing so for ever.
const maxCrashes = 3

// interrupt settles a run that was cancelled, or whose process stopped.
func (c *change) interrupt(key string, r *record) error {
	j := r.Running
	if j.Early { // its trigger has not fired after all, so there was no run
		r.Running = nil
		r.arrive(j.Took...)
		return nil
	}
	wrote, err := c.wrote(key, r)
	if err != nil {
		return err
	}
	if wrote {
		c.conclude(key, r, ending{ModelResult: interlace.ModelResult{
			Status: interlace.Built, Published: true, Reason: "it was interrupted after its table had been written",
		}})
		return nil
	}
	if j.Crashes >= maxCrashes {
		c.conclude(key, r, ending{err: invalid("its process stopped during the run, %d times", j.Crashes)})
		return nil
	}
	r.Running = nil
	r.arrive(j.Took...)
	if j.Cancel {
		r.Last = new(c.archive(j.Run, Cancelled))
		return nil
	}
	j.Outcome = Queued
	j.Attempts--
	j.Message = "it was interrupted"
	c.drop(r, "an interrupted run was resumed in its place")
	r.Queued = j
	return nil
}
