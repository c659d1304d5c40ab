package materialize

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// Windowed writes the source's rows one span of time after another, and keeps a
// ledger of the spans that are done. A build writes those that have ended since
// the last one, those that [Run.Window] asks for, and those in which an input
// has changed.
type Windowed struct {
	// Column places a row in time. It is required. A row where it is NULL fails the build.
	Column string
	// Interval is a window's length. Zero means a day. Days start at midnight
	// UTC, and weeks on Monday.
	Interval time.Duration
	// Key, if set, merges each window's rows. Otherwise they replace the window's old ones.
	Key      []string
	NullKeys NullKeys
	// Start is where the first build begins. Zero means at the earliest row.
	Start time.Time
	// NoBackfill makes the first build write only the last window that has ended.
	NoBackfill     bool
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer]. Start and NoBackfill are not among them:
// they concern the first build only, so changing them rebuilds nothing.
func (w Windowed) Settings() (Settings, error) {
	s := newSettings("windowed").
		refuse(w.Column == "", "needs a time column").
		refuse(w.Interval < 0 || w.Interval%time.Second != 0, "needs an interval of whole seconds, not %s", w.Interval).
		refuse(w.NoBackfill && !w.Start.IsZero(), "cannot both start at a date and skip the backfill").
		column("column", w.Column).policy(w.OnSchemaChange)
	if w.length() != day {
		s.text("interval", w.Interval.String())
	}
	if len(w.Key) > 0 {
		s.key(w.Key, w.NullKeys)
	}
	return s.done()
}

// Traits implements [Describer].
func (w Windowed) Traits() Traits {
	store := StoreOther
	if len(w.Key) > 0 {
		store = StoreUpsert
	}
	return windowTraits(tableTraits(store, w.Key, w.OnSchemaChange), w.Column, Span{Duration: w.length()})
}

// Shape implements [Shaper].
func (w Windowed) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if err := needTime(source, w.Column); err != nil {
		return nil, err
	}
	return w.OnSchemaChange.shape(d, source, existing)
}

// Due implements [Scheduler].
func (w Windowed) Due(run Run, state State) (bool, error) {
	l, err := state.ledger()
	if err != nil {
		return false, err
	}
	r, err := w.request(run, l)
	if err != nil {
		return false, err
	}
	pending, err := state.hasPending()
	return pending || len(r.due) > 0, err
}

func (w Windowed) length() time.Duration { return cmp.Or(w.Interval, day) }
func (w Windowed) grid() interval.Grid   { return interval.Grid{Length: w.length()} }

// request returns what a run asks for and the ledger lacks, short of a backfill.
func (w Windowed) request(run Run, l ledger) (request, error) {
	finished := w.grid().Floor(run.Now.UnixMicro())
	last := w.grid().Window(finished - 1)
	r := request{allowed: interval.Of(interval.All), earliest: interval.Between(w.Start, time.Time{}).Start}
	if w.NoBackfill && !l.Origin.IsZero() {
		r.earliest = l.done().Union(interval.From(l.Origin.UnixMicro()))[0].Start
	}
	switch {
	case run.Window != Window{}:
		asked, err := w.asked(run)
		if err != nil {
			return r, err
		}
		r.bounded = true
		r.allowed = interval.Of(asked)
		r.due = r.allowed.Minus(l.done()...)
		last = asked
	case !l.Origin.IsZero():
		r.due = interval.Of(interval.Interval{Start: l.Origin.UnixMicro(), End: finished}).Minus(l.done()...)
	case w.NoBackfill:
		r.due = interval.Of(last)
	default:
		return r, nil
	}
	if run.Restate {
		r.restated = interval.Of(last)
		r.due = r.due.Union(last)
	}
	return r, nil
}

func (w Windowed) asked(run Run) (interval.Interval, error) {
	end := cmp.Or(run.Window.End, run.Now).UTC()
	start := cmp.Or(run.Window.Start, end.Add(-w.length())).UTC()
	if !start.Before(end) {
		return interval.Interval{}, fmt.Errorf("the window starts at %s, which is not before its end, %s", start.Format(time.RFC3339), end.Format(time.RFC3339))
	}
	return interval.Between(start, end), nil
}

// Write implements [Materializer].
func (w Windowed) Write(ctx context.Context, b *Build) (Outcome, error) {
	if !b.exists() {
		delete(b.State, stateLedger)
	}
	l, err := b.State.ledger()
	if err != nil {
		return Outcome{}, err
	}
	r, err := w.request(b.Run, l)
	if err != nil {
		return Outcome{}, err
	}
	opts := sweepOptions{name: w.Column, traits: w.Traits()}
	if len(w.Key) > 0 {
		opts.strategy = Merge{Key: w.Key, NullKeys: w.NullKeys, OnSchemaChange: w.OnSchemaChange}
	}
	s, err := b.newSweep(ctx, w.grid(), opts)
	if err != nil {
		return Outcome{}, err
	}
	done, backfill := r.due, l.Origin.IsZero() && len(r.due) == 0
	switch {
	case backfill:
		r.due = interval.Of(interval.From(r.earliest))
	case s.proved && !s.allCompared():
		if r.due, err = s.reach(ctx, r.due...); err != nil {
			return Outcome{}, err
		}
	}
	o, err := s.run(ctx, r)
	if err == nil && backfill {
		done, err = w.backfilled(ctx, s, &l)
	}
	if err != nil {
		return Outcome{}, err
	}
	return o, l.record(b.State, done, w.grid().Floor(b.Now.UnixMicro()))
}

// backfilled returns the windows that a first build has done. Those after its
// last row are not, whatever it holds that is dated in the future.
func (w Windowed) backfilled(ctx context.Context, s *sweep, l *ledger) (interval.Set, error) {
	held, err := s.stored(ctx, w.Column, s.past(s.b.Now))
	if !w.Start.IsZero() {
		l.Origin = interval.Time(min(w.Start.UnixMicro(), s.grid.Floor(s.b.Now.UnixMicro())))
	}
	if held.Empty() {
		return nil, err
	}
	done := s.grid.Cover(held)
	if !w.Start.IsZero() {
		done.Start = w.Start.UnixMicro()
	}
	return interval.Of(done), nil
}
