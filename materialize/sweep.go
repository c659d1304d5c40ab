package materialize

import (
	"context"
	"fmt"
	"math"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// sweep is one Write of a strategy that reads windows. The strategy says which
// are due. The sweep adds those in which the inputs have changed, and reads and
// stores them batch by batch.
type sweep struct {
	axis
	sweepOptions
	memory
	// column is the output's, as the source gives it.
	column engine.Column
	inputs
	// stale are the windows that upstreams say they have written.
	stale interval.Set
	// todo are all the windows of this build, and written those in which it has changed rows.
	todo, written interval.Set
	// unsaved are the statements that store the feeds' new digests.
	unsaved []string
	// movable are the windows from which a key may have moved back in time.
	movable interval.Set
	// thinned are those in which a feed has fewer rows, though it has not said that it deleted them.
	thinned interval.Set
	late    int64
}

// sweepOptions are a strategy's own.
type sweepOptions struct {
	name string
	// declared maps inputs to their own cursor columns.
	declared map[string]string
	// strategy stores rows. If it is nil, they take the place of their windows' old ones.
	strategy Materializer
	traits   Traits
	// replaces is true if rows that a window no longer has are deleted, although strategy would keep them.
	replaces bool
	// nullTimes is true if a row needs no value in the column.
	nullTimes bool
	lookback  Span
	batch     Span
}

// request is what a strategy wants of one build.
type request struct {
	// due are written whether or not the inputs have changed there.
	due interval.Set
	// allowed are all that this build may write. Other changes stay pending.
	allowed interval.Set
	// bounded is true if the caller chose them.
	bounded bool
	// restated are replaced by whatever the source gives now, even nothing.
	restated interval.Set
	// earliest is where changes begin to matter.
	earliest int64
	// recent, unless nil, are the windows within the look-back, and since is where that starts.
	recent interval.Set
	since  int64
}

func (b *Build) newSweep(ctx context.Context, grid interval.Grid, opts sweepOptions) (s *sweep, err error) {
	s = &sweep{axis: axis{b: b, grid: grid}, sweepOptions: opts}
	if was := b.State[stateWindowColumn]; !b.exists() || was != "" && !sameName(was, opts.name) {
		b.State.forgetWindows()
	}
	if s.memory, err = b.State.memory(); err != nil {
		return nil, err
	}
	s.Edited = s.Edited || b.QueryChanged
	if err := b.checkCarriedColumn(ctx, stateWindowColumn, opts.name, s.keyed()); err != nil {
		return nil, err
	}
	if err := s.findInputs(ctx); err != nil {
		return nil, err
	}
	s.stale = s.findStale()
	return s, nil
}

func (s *sweep) keyed() bool   { return len(s.traits.Key) > 0 }
func (s *sweep) appends() bool { return s.traits.Store == StoreAppend }

func (s *sweep) findStale() interval.Set {
	var stale []interval.Interval
	if !s.grid.Integer() {
		for _, w := range s.b.Stale {
			stale = append(stale, s.grid.Cover(w.interval()))
		}
		return interval.Of(stale...)
	}
	// Times share one scale, but the numbers of another column say nothing of these.
	for _, r := range s.b.StaleRanges {
		ours := len(s.declared) == 0 && sameName(r.Column, s.name)
		for _, column := range s.declared {
			ours = ours || sameName(r.Column, column)
		}
		if ours {
			stale = append(stale, interval.Interval{Start: r.Start, End: r.End})
		}
	}
	return interval.Of(stale...)
}

func (s *sweep) run(ctx context.Context, r request) (Outcome, error) {
	first := !s.b.exists()
	backfill := first || r.bounded || s.b.QueryChanged || len(s.Pending) > 0
	nulls, err := s.findChanges(ctx, r)
	if err != nil {
		return Outcome{}, err
	}
	s.Pending = s.Pending.Union(s.stale...).Intersect(interval.From(r.earliest))
	s.Emptied = s.Emptied.Union(s.stale...)
	s.todo = s.Pending.Union(r.due...).Intersect(r.allowed...)
	if err := s.checkUncompared(ctx); err != nil {
		return Outcome{}, err
	}
	s.Forgotten = s.Forgotten.Minus(r.restated...)
	s.movable = interval.Of(interval.All).Minus(s.Forgotten...)
	if r.bounded || s.b.Restate { // old windows that are asked for leave newer ones alone
		s.movable = s.movable.Minus(interval.Of(s.past(s.b.Now)).Minus(s.todo...)...)
	}
	if !r.bounded { // what was asked for is not left for a plain build to finish
		s.Pending = s.Pending.Union(s.todo...)
	}
	s.LastRun = s.b.Now
	// A new definition brings its columns, though no window is due.
	if len(s.todo) > 0 || nulls || first || s.b.QueryChanged {
		if err := s.writeBatches(ctx, r.restated, backfill); err != nil {
			return Outcome{}, err
		}
	}
	if s.late > 0 {
		s.b.Log.WarnContext(ctx, "some changes were not applied: rows older than the look-back, rows late for a window that the input has forgotten, or a window for which it no longer has any; restating those windows applies them, but drops the rows that were forgotten",
			"rows", s.late)
	}
	s.Emptied = s.Emptied.Intersect(s.Pending...)
	return s.outcome(), s.save(ctx)
}

// save comes after the rows. Where a write cannot be rolled back, one that fails has then not seen its changes.
func (s *sweep) save(ctx context.Context) error {
	if err := s.b.exec(ctx, s.unsaved...); err != nil {
		return err
	}
	s.unsaved = nil
	return s.b.State.remember(s.memory)
}

// routineBatches is the most that a refresh writes in one commit, unless it is a backfill.
const routineBatches = 16

func (s *sweep) writeBatches(ctx context.Context, restated interval.Set, backfill bool) error {
	left := s.todo
	for done := 1; ; done++ {
		batch, more, err := s.nextBatch(ctx, left)
		if err != nil {
			return err
		}
		if err := s.write(ctx, batch, restated); err != nil {
			return err
		}
		left = left.Minus(batch...)
		s.finish(batch)
		if !s.batch.zero() {
			s.b.Progress(done, done+more, fmt.Sprintf("batch %d", done))
		}
		if more == 0 {
			return nil
		}
		// A checkpoint would drop the staged output, and the whole query would run for each batch.
		if backfill = backfill || done == 1 && more > routineBatches; !backfill || s.staged != nil {
			continue
		}
		if err := s.save(ctx); err != nil {
			return err
		}
		if err := s.b.Checkpoint(ctx, s.outcome()); err != nil {
			return err
		}
	}
}

// nextBatch returns the first batch of some windows, which takes in any stretch
// where the inputs have no rows, and an estimate of how many more there are.
func (s *sweep) nextBatch(ctx context.Context, left interval.Set) (batch interval.Set, more int, err error) {
	if s.batch.zero() {
		return left, 0, nil
	}
	rows, err := s.available(ctx, left...)
	if err != nil || rows.Empty() {
		return left, 0, err
	}
	window := s.grid.Window(rows.Start)
	end := max(window.End, s.grid.Ceil(s.move(window.Start, s.batch, 1)))
	if end >= rows.End {
		return left, 0, nil
	}
	more = int(math.Ceil(max(1, min((float64(rows.End)-float64(end))/(float64(end)-float64(window.Start)), math.MaxInt32))))
	return left.Intersect(interval.Before(end)), more, nil
}

// maxReported bounds what a write tells the models downstream, and so the record that holds it.
const maxReported = 64

func (s *sweep) outcome() Outcome {
	o := s.b.Written()
	o.Late = s.late
	for _, i := range s.written.Coarsen(maxReported) {
		if s.grid.Integer() {
			o.Ranges = append(o.Ranges, Range{s.name, i.Start, i.End})
		} else {
			o.Windows = append(o.Windows, windowOf(i))
		}
	}
	return o
}

func (w Window) interval() interval.Interval { return interval.Between(w.Start, w.End) }

func windowOf(i interval.Interval) Window {
	return Window{Start: interval.Time(i.Start), End: interval.Time(i.End)}
}
