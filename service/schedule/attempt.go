package schedule

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

// ending is how an attempt ended for one model.
type ending struct {
	interlace.ModelResult
	err error
	// wrote is true if it failed after its write was committed.
	wrote bool
	// checked and notRefreshed are for the record's fields of those names.
	checked, notRefreshed []string
	// reader is set for a model that has no run of its own: it is the model whose run refreshed it.
	reader string
}

// errTimeLimit is not retried: the next attempt would hold a worker for as long.
var errTimeLimit = errors.New("past the time limit")

// replans bounds how often an attempt plans again after another apply gets in first.
const replans = 10

// attempt refreshes some runs' models in one apply, with the tables above them
// that nothing else refreshes. It returns the endings of all those, by full name.
// It also passes a run's ending to early, if that is known before the apply is over.
func (s *Scheduler) attempt(ctx context.Context, early func(ending), runs ...Run) map[string]ending {
	ends := map[string]ending{}
	for i := 0; i < replans && len(runs) > 0; i++ {
		if err := s.apply(ctx, early, runs, ends); err != nil {
			for _, run := range runs {
				ends[run.Model] = ending{err: err}
			}
		}
		runs = slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return !errors.Is(ends[run.Model].err, interlace.ErrStalePlan) })
	}
	return ends
}

// apply adds to ends, or returns an error that is every run's.
func (s *Scheduler) apply(ctx context.Context, early func(ending), runs []Run, ends map[string]ending) error {
	if err := s.load(ctx); err != nil {
		return err
	}
	g, err := s.graph(ctx)
	if err != nil {
		return err
	}
	built, err := s.builtAt(ctx)()
	if err != nil {
		return err
	}
	readers := g.selection(runs, built)
	opts := interlace.PlanOptions{Env: s.opts.Env, Refresh: true, KeepGoing: true}
	for _, name := range slices.Sorted(maps.Keys(readers)) {
		opts.Select = append(opts.Select, dag.Selector{Value: name}.String())
	}
	plan, err := interlace.NewPlanner(s.wh, s.reg).Plan(ctx, opts)
	if err != nil {
		return err
	}
	if breaking := plan.Breaking(); s.opts.HoldBreaking && len(breaking) > 0 {
		return s.applyUnbroken(ctx, early, g, runs, breaking, ends)
	}
	executor := s.opts.Executor
	executor.OnUnit = func(unit interlace.UnitResult) {
		for _, result := range unit.Models {
			if reader, selected := readers[result.Model]; selected && reader == "" && unit.Err == nil && g.isFinal(result) {
				early(g.ending(result, nil, ""))
			}
		}
		if s.opts.Executor.OnUnit != nil {
			s.opts.Executor.OnUnit(unit)
		}
	}
	res, err := interlace.NewExecutor(s.wh, executor).Apply(ctx, plan)
	if res == nil {
		return err
	}
	results := make(map[string]interlace.ModelResult, len(res.Models))
	for _, result := range res.Models {
		results[result.Model] = result
		if reader := readers[result.Model]; reader != "" && (result.Err != nil || result.Status == interlace.Built && result.Published) {
			ends[result.Model] = g.ending(result, err, reader)
		}
	}
	for _, run := range runs {
		result := results[run.Model]
		result.Model = run.Model
		ends[run.Model] = g.ending(result, err, "")
	}
	return nil
}

// isFinal reports whether nothing in the rest of an apply can change a model's ending.
func (g *graph) isFinal(result interlace.ModelResult) bool {
	return g.models[result.Model].Model.Push == nil && (result.Published || result.Err != nil && !errors.Is(result.Err, interlace.ErrStalePlan))
}

// applyUnbroken fails the runs that would publish a breaking change, and applies the others.
func (s *Scheduler) applyUnbroken(ctx context.Context, early func(ending), g *graph, runs []Run, breaking []string, ends map[string]ending) error {
	refusal := func(models []string) error {
		return invalid("the run would publish a breaking change to %s: apply that change first", strings.Join(models, ", "))
	}
	var others []Run
	for _, run := range runs {
		needed := g.needs(run.Model)
		if own := slices.DeleteFunc(slices.Clone(breaking), func(name string) bool { return !needed[name] }); len(own) > 0 {
			ends[run.Model] = ending{err: refusal(own)}
		} else {
			others = append(others, run)
		}
	}
	switch len(others) {
	case 0:
		return nil
	case len(runs):
		return refusal(breaking)
	}
	maps.Copy(ends, s.attempt(ctx, early, others...))
	return nil
}

// selection maps each model that the runs refresh to the run's model that needs it, or to "" if it is one itself.
func (g *graph) selection(runs []Run, built map[string]time.Time) map[string]string {
	readers := map[string]string{}
	for _, run := range runs {
		refreshed, _ := g.inputs(run.Model, g.justRan(run))
		for _, name := range refreshed {
			// Many runs may share an input, such as a fetch, and one refresh serves all that were waiting.
			if at := built[names.Key(name)]; !at.After(run.QueuedAt) || at.After(run.StartedAt) {
				readers[name] = run.Model
			}
		}
	}
	for _, run := range runs {
		readers[run.Model] = ""
	}
	return readers
}

// justRan returns the models whose success started a run, which need no other refresh for it.
func (g *graph) justRan(run Run) []string {
	if run.Cause != CauseUpstream {
		return nil
	}
	if t := orEmpty(g.records[names.Key(run.Model)]).Trigger; t != nil && t.All {
		return t.Models
	}
	return []string{run.By}
}

// ending works out what an apply, which returned applyErr, means for one model.
func (g *graph) ending(result interlace.ModelResult, applyErr error, reader string) ending {
	info := g.models[result.Model]
	end := ending{ModelResult: result, err: result.Err, checked: checkIDs(info.Model.Checks), reader: reader}
	end.Delta = result.Delta || info.Model.Cursor != "" || slices.Contains([]string{"cursor", "watermark", "windowed"}, info.Strategy)
	_, end.notRefreshed = g.inputs(result.Model, nil)
	switch faults := interlace.ModelErrors(applyErr); {
	case info.Model.Timeout > 0 && errors.Is(result.Err, context.DeadlineExceeded):
		end.err = fault.New(errTimeLimit, "%s was stopped at its time limit of %s", result.Model, words.Duration(info.Model.Timeout))
	case result.Err != nil:
	case len(faults) == 0:
		end.err = applyErr
	case !result.Published && result.Status != interlace.Skipped:
		end.err = cmp.Or(g.faultsAbove(result.Model, faults), applyErr)
	}
	return end
}

func (g *graph) faultsAbove(model string, faults []*interlace.ModelError) error {
	needed := g.needs(model)
	var errs []error
	for _, f := range faults {
		if needed[f.Model] {
			errs = append(errs, f)
		}
	}
	return errors.Join(errs...)
}
