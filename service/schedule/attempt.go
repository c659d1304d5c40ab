package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

// ending is how an attempt ended.
type ending struct {
	interlace.ModelResult
	err error
	// wrote is true if it failed after its write was committed.
	wrote bool
	// checked and notRefreshed are for the record's fields of those names.
	checked, notRefreshed []string
}

// errTimeLimit is not retried: the next attempt would hold a worker for as long.
var errTimeLimit = errors.New("past the time limit")

// readsPart reports whether a model's strategy reads only the part of its inputs that is new.
func readsPart(info interlace.ModelInfo) bool {
	return info.Model.Cursor != "" || slices.Contains([]string{"cursor", "watermark", "windowed"}, info.Strategy)
}

// replans bounds how often an attempt plans again after another apply gets in first.
const replans = 10

// attempt refreshes one model, with the tables above it that nothing else refreshes.
func (s *Scheduler) attempt(ctx context.Context, run Run) (end ending) {
	for range replans {
		if end = s.apply(ctx, run); !errors.Is(end.err, interlace.ErrStalePlan) {
			break
		}
	}
	return end
}

func (s *Scheduler) apply(ctx context.Context, run Run) ending {
	if err := s.load(ctx); err != nil {
		return ending{err: err}
	}
	g, err := s.graph(ctx)
	if err != nil {
		return ending{err: err}
	}
	built, err := s.builtAt(ctx)()
	if err != nil {
		return ending{err: err}
	}
	opts := interlace.PlanOptions{Env: s.opts.Env, Select: []string{dag.Selector{Value: run.Model}.String()}, Refresh: true}
	refreshed, left := g.inputs(run.Model)
	for _, name := range refreshed {
		// Many runs may share an input, such as a fetch, and one refresh serves all that were waiting.
		if at := built[names.Key(name)]; !at.After(run.QueuedAt) || at.After(run.StartedAt) {
			opts.Select = append(opts.Select, dag.Selector{Value: name}.String())
		}
	}
	plan, err := interlace.NewPlanner(s.wh, s.reg).Plan(ctx, opts)
	if err != nil {
		return ending{err: err}
	}
	if breaking := plan.Breaking(); s.opts.HoldBreaking && len(breaking) > 0 {
		return ending{err: invalid("the run would publish a breaking change to %s: apply that change first", strings.Join(breaking, ", "))}
	}
	res, err := interlace.NewExecutor(s.wh, s.opts.Executor).Apply(ctx, plan)
	end := ending{err: err, checked: checkIDs(g.models[run.Model].Model.Checks), notRefreshed: left}
	if res != nil {
		end.ModelResult, _ = res.Model(run.Model)
	}
	if limit := g.models[run.Model].Model.Timeout; limit > 0 && errors.Is(end.Err, context.DeadlineExceeded) {
		end.err = fault.New(errTimeLimit, "%s was stopped at its time limit of %s", run.Model, words.Duration(limit))
	}
	end.Delta = end.Delta || readsPart(g.models[run.Model])
	return end
}

// wrote reports whether the running job's write was committed. Running it again
// would then repeat an append.
func (c *change) wrote(ctx context.Context, key string, r *record) (bool, error) {
	times, err := c.builtAt(ctx)()
	// Which time is the later says nothing, since a clock can be set back.
	return !times[key].IsZero() && !times[key].Equal(r.Running.Built), err
}

// conclude records the end of an attempt.
func (c *change) conclude(key string, r *record, end ending) {
	j := r.Running
	r.Running = nil
	j.Checks, j.Inserted, j.Updated, j.Deleted, j.Message = end.Checks, end.Inserted, end.Updated, end.Deleted, end.Reason
	if len(end.Checks) > 0 || end.Status == interlace.Built {
		r.Checks = end.Checks
		r.Checked = end.checked
	}
	// A hook's skip, unlike a table found up to date, is not published.
	if end.err == nil && end.Published {
		j.Unchanged = end.Status != interlace.Built
		j.Kept = time.Time{}
		j.Delta = end.Delta && !j.Built.IsZero()
		j.NotRefreshed = end.notRefreshed
		r.NotRefreshed = end.notRefreshed
		r.Last, r.LastSuccess = new(c.archive(j.Run, Succeeded)), c.now
		if !j.Unchanged {
			r.Written = r.Last
		}
		c.warn(j.Run)
		c.propagate(key, j.Model, true)
		return
	}
	r.arrive(j.Took...)
	if end.err == nil {
		r.Last = new(c.archive(j.Run, Skipped))
		return
	}
	j.Message = end.err.Error()
	if j.Kept = j.Built; end.wrote {
		j.Kept = time.Time{}
	}
	// A run that waits already is as good as a retry.
	if j.Attempts < c.opts.Attempts && transient(end.err) && !end.wrote && r.Queued == nil && !j.Cancel && (!r.Paused || j.Cause == CauseManual) {
		j.Outcome, j.Due, r.Queued = Queued, c.now.Add(c.backoff(j.Attempts)), j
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
func (c *change) interrupt(ctx context.Context, key string, r *record) error {
	j := r.Running
	wrote, err := c.wrote(ctx, key, r)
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
	j.Outcome, j.Attempts, j.Message = Queued, j.Attempts-1, "it was interrupted"
	c.drop(r, "an interrupted run was resumed in its place")
	r.Queued = j
	return nil
}
