package materialize

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Cursor writes the windows of a column from the one that holds the table's
// greatest value onwards, and the earlier ones in which an input has changed.
type Cursor struct {
	// Column is the cursor in the model's output. It is required. Only a row
	// that has a key may be NULL there.
	Column string
	// Grain says whether the cursor is a time or an integer, and how long a window is. It is required.
	Grain Grain
	// Inputs maps upstream models to their own cursor columns, which Lookback and
	// WaitForAll go by. Their changes reach old windows, like those of the input
	// that Column comes from. Any other input is a look-up.
	Inputs map[string]string
	// WaitForAll writes no window that one of Inputs has yet to come to.
	WaitForAll bool

	// Strategy writes a window's rows: an [Append], [Merge], [HashMerge] or
	// [DeleteInsert], or one of yours with the same [Traits]. Nil puts them in
	// place of the window's old rows.
	Strategy Materializer
	// Key and OnSchemaChange apply if Strategy is nil. With a Key, a row also takes
	// the place of its old self in another window. Setting one rebuilds nothing.
	Key            []string
	OnSchemaChange SchemaPolicy
	// Exclusive keeps an Append from looking for new rows at the table's greatest
	// value, in an input that is not compared with its last version.
	Exclusive bool

	// Start, for a time, or StartInt is the earliest that a window begins. Stored rows before it are kept.
	Start    time.Time
	StartInt *int64
	// Lookback bounds the input rows that count, back from the table's greatest
	// value. Every build rewrites all that those touch, and counts changes of
	// older ones in [Outcome.Late].
	Lookback Span
	// Batch cuts a build over Inputs into pieces. In a backfill they commit one
	// by one, so that a failed build resumes where it stopped.
	Batch Span
	// Replay, if set, carries the table across a change of definition, and
	// writes this much of its end again.
	Replay Span
}

// Settings implements [Materializer].
func (c Cursor) Settings() (Settings, error) {
	integer := c.Grain == GrainInteger
	s := newSettings("cursor").
		refuse(c.Column == "", "needs a column").
		refuse(!c.Grain.valid(), "needs a grain: one of %s", commas(grainNames)).
		refuse(integer && !c.Start.IsZero(), "is an integer, so it cannot start at a time").
		refuse(!integer && c.StartInt != nil, "is a time, so it cannot start at an integer").
		refuse(c.Exclusive && !c.appends(), "can be exclusive only if it appends").
		refuse(slices.Contains(slices.Collect(maps.Values(c.Inputs)), ""), "needs a column for each of its inputs").
		column("column", c.Column).text("grain", c.Grain.String()).time("start", c.Start).
		flag("wait_for_all", c.WaitForAll).flag("exclusive", c.Exclusive).policy(c.OnSchemaChange).
		span("lookback", c.Lookback, c.Grain).span("batch", c.Batch, c.Grain).span("replay", c.Replay, c.Grain)
	if len(c.Inputs) > 0 {
		inputs := map[string]string{}
		for name, column := range c.Inputs {
			inputs[sqltree.Fold(name)] = sqltree.Fold(column)
		}
		s.refuse(len(inputs) < len(c.Inputs), "has an input twice").json("inputs", inputs)
	}
	if c.StartInt != nil {
		s.text("start", strconv.FormatInt(*c.StartInt, 10))
	}
	if c.Strategy == nil {
		s.distinct("key", c.Key)
		return s.done()
	}
	t := TraitsOf(c.Strategy)
	keeps := t.Read == ReadAll && t.Captures && !t.RemovesMissing && slices.Contains([]Store{StoreAppend, StoreUpsert, StoreGroups}, t.Store)
	return s.refuse(!keeps, "cannot write with a %T: use Append, Merge, HashMerge, DeleteInsert or nil", c.Strategy).
		refuse(c.OnSchemaChange != SchemaEvolve || len(c.Key) > 0, "has a Strategy, so set Key and OnSchemaChange there").
		wrap(c.Strategy).done()
}

func (c Cursor) appends() bool { return TraitsOf(c.Strategy).Store == StoreAppend }

// Traits implements [Describer].
func (c Cursor) Traits() Traits {
	t := tableTraits(StoreOther, c.Key, c.OnSchemaChange)
	if c.Strategy != nil {
		t = TraitsOf(c.Strategy)
	}
	t = windowTraits(t, c.Column, c.Grain.span())
	t.History.Forward = !c.Replay.zero()
	t.Inputs = c.Inputs
	switch {
	case len(c.Inputs) > 0:
		t.SQLOnly = "only SQL has its inputs restricted; leave Inputs empty, and read Model.Cursor in the function"
	case c.Strategy == nil:
		t.SQLOnly = needsKey
	}
	return t
}

// Shape implements [Shaper].
func (c Cursor) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if err := needPosition(c.Grain.grid(), source, c.Column); err != nil {
		return nil, err
	}
	if c.Strategy == nil {
		return c.OnSchemaChange.shape(d, source, existing)
	}
	return Wrapper{c.Strategy}.Shape(d, source, existing)
}

// Due implements [Scheduler].
func (c Cursor) Due(run Run, state State) (bool, error) {
	pending, err := state.hasPending()
	return pending || run.Restate || c.asked(run) != interval.All, err
}

// Write implements [Materializer].
func (c Cursor) Write(ctx context.Context, b *Build) (Outcome, error) {
	if c.asked(b.Run).Empty() {
		return Outcome{}, errors.New("the window's start is not before its end")
	}
	opts := sweepOptions{name: c.Column, declared: c.Inputs, strategy: c.Strategy, traits: c.Traits(), lookback: c.Lookback}
	opts.nullTimes = len(opts.traits.Key) > 0
	if c.Strategy == nil && len(c.Key) > 0 {
		opts.strategy = Merge{Key: c.Key, OnSchemaChange: c.OnSchemaChange}
		opts.replaces = true
	}
	if len(c.Inputs) > 0 {
		opts.batch = c.Batch
	}
	s, err := b.newSweep(ctx, c.Grain.grid(), opts)
	if err != nil {
		return Outcome{}, err
	}
	r, err := c.request(ctx, s)
	if err != nil {
		return Outcome{}, err
	}
	return s.run(ctx, r)
}

// asked returns the whole windows that the caller asked for.
func (c Cursor) asked(run Run) interval.Interval {
	if c.Grain != GrainInteger {
		return c.Grain.grid().Cover(run.Window.interval())
	}
	asked := interval.All
	if run.CursorStart != nil {
		asked.Start = *run.CursorStart
	}
	if run.CursorEnd != nil {
		asked.End = *run.CursorEnd
	}
	return asked
}

func (c Cursor) request(ctx context.Context, s *sweep) (r request, err error) {
	if r.earliest, err = c.earliest(ctx, s); err != nil {
		return r, err
	}
	start, err := c.standing(ctx, s)
	if err != nil {
		return r, err
	}
	r.due = interval.Of(interval.From(start))
	if s.proved && !c.Lookback.zero() || !s.allCompared() {
		if r.due, err = s.reach(ctx, r.due...); err != nil {
			return r, err
		}
	}
	if !c.Lookback.zero() {
		r.recent = r.due
		r.since = start
	}
	if err := c.replay(ctx, s); err != nil {
		return r, err
	}
	if err := c.wait(ctx, s); err != nil {
		return r, err
	}
	r.allowed = interval.Of(interval.All)
	if asked := c.asked(s.b.Run); asked != interval.All {
		if r, err = c.bound(ctx, s, r, asked); err != nil {
			return r, err
		}
	} else {
		r.allowed = r.allowed.Minus(s.Waiting...)
		if s.b.Restate {
			r.restated = interval.Of(interval.From(start))
		}
	}
	r.allowed = r.allowed.Intersect(interval.From(r.earliest))
	r.restated = r.restated.Intersect(r.allowed...)
	return r, nil
}

// earliest returns Start, or the position of the total that its rows are part of.
func (c Cursor) earliest(ctx context.Context, s *sweep) (int64, error) {
	start := interval.Between(c.Start, time.Time{}).Start
	if c.StartInt != nil {
		start = *c.StartInt
	}
	if !s.lineage.Grouped {
		return start, nil
	}
	reached, err := s.reach(ctx, interval.From(start))
	return reached.Hull().Start, err
}

// standing returns where the table's end starts. A value that was in the future
// when it was loaded says nothing of how far the table has come.
func (c Cursor) standing(ctx context.Context, s *sweep) (int64, error) {
	held, err := s.stored(ctx, c.Column, s.past(cmp.Or(s.LastRun, s.b.Now)))
	if err != nil || held.Empty() {
		return interval.Min, err
	}
	greatest := held.End - 1
	if !c.appends() || s.b.Restate || s.lineage.Grouped {
		return s.grid.Floor(s.move(s.grid.Floor(greatest), c.Lookback, -1)), nil
	}
	if c.Exclusive {
		greatest++
	}
	return s.move(greatest, c.Lookback, -1), nil
}

// replay has a new definition write the end of the inputs again.
func (c Cursor) replay(ctx context.Context, s *sweep) error {
	if !s.b.QueryChanged || c.Replay.zero() {
		return nil
	}
	rows, err := s.available(ctx, s.past(s.b.Now))
	if err != nil || rows.Empty() {
		return err
	}
	again := interval.From(s.grid.Floor(s.move(s.grid.Ceil(rows.End), c.Replay, -1)))
	s.Pending = s.Pending.Union(again)
	s.Emptied = s.Emptied.Union(again)
	s.Redo = s.Redo.Union(again)
	return nil
}

// wait finds the windows that the slowest input has yet to come to. A first build in one piece takes everything.
func (c Cursor) wait(ctx context.Context, s *sweep) error {
	s.Waiting = nil
	if !c.WaitForAll || !s.b.exists() && c.Batch.zero() {
		return nil
	}
	for _, f := range s.feeds {
		if !f.declared {
			continue
		}
		rows, err := f.extent(ctx, f.cursor, f.from)
		if err != nil {
			return err
		}
		if !rows.Empty() {
			s.Waiting = s.Waiting.Union(interval.From(s.grid.Ceil(rows.End)))
		}
	}
	return nil
}

// bound restricts a request to what the caller asked for.
func (c Cursor) bound(ctx context.Context, s *sweep, r request, asked interval.Interval) (request, error) {
	reached, err := s.reach(ctx, asked)
	if err != nil {
		return r, err
	}
	switch {
	case !s.b.exists():
		later, err := s.available(ctx, interval.From(asked.End))
		if err != nil {
			return r, err
		}
		s.Pending = s.Pending.Union(s.grid.Cover(later))
	case !s.allCompared(): // the table's greatest value may be about to jump
		s.Pending = s.Pending.Union(r.due.Intersect(interval.Before(asked.Start))...)
	}
	r.bounded = true
	r.allowed = reached
	if asked.End == interval.Max {
		r.allowed = reached.Minus(s.Waiting...)
	}
	if asked.Start != interval.Min {
		r.due = reached
	}
	if r.recent != nil {
		r.recent = r.recent.Union(r.due...)
	}
	if s.b.Restate {
		r.restated = r.due.Intersect(asked)
	}
	return r, nil
}
