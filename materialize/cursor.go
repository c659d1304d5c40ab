package materialize

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Cursor writes what lies between the table's greatest value of a column and
// the greatest in the inputs. It keeps no ledger: the data says where it stands.
type Cursor struct {
	// Column is the cursor in the model's output. It is required.
	Column string
	// Grain says whether the cursor is a time or an integer, and what a window's
	// bounds are rounded to. It is required.
	Grain Grain
	// Inputs maps upstream models to their own cursor columns, and each is
	// restricted to the window. If it is empty, the model's output is.
	Inputs map[string]string
	// WaitForAll ends the window at the input that is furthest behind, rather
	// than at the one furthest ahead.
	WaitForAll bool

	// Strategy writes a window's rows: an [Append], [Merge], [HashMerge] or
	// [DeleteInsert]. Nil puts them in place of the window's old rows.
	Strategy Materializer
	// OnSchemaChange applies if Strategy is nil.
	OnSchemaChange SchemaPolicy
	// Exclusive keeps an Append from taking again the rows at the table's greatest value.
	Exclusive bool

	// Start, for a time, or StartInt is the earliest that a window begins.
	Start    time.Time
	StartInt *int64
	// Lookback moves a window's start back, to take in rows that came late.
	Lookback Span
	// Batch cuts a window over Inputs into pieces that commit one by one, so
	// that a failed build resumes where it stopped.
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
	switch c.Strategy.(type) {
	case nil:
		return s.done()
	case Append, Merge, HashMerge, DeleteInsert:
		s.refuse(c.OnSchemaChange != SchemaEvolve, "has a Strategy, so set OnSchemaChange there")
	default:
		s.refuse(true, "cannot write with a %T: use Append, Merge, HashMerge, DeleteInsert or nil", c.Strategy)
	}
	return s.wrap(c.Strategy).done()
}

func (c Cursor) appends() bool {
	_, ok := c.Strategy.(Append)
	return ok
}

func (c Cursor) keyed() bool { return c.Strategy != nil && !c.appends() }

// Traits implements [Describer].
func (c Cursor) Traits() Traits {
	inner := TraitsOf(c.Strategy)
	t := Traits{
		Columns: append([]string{c.Column}, inner.Columns...), Inputs: c.Inputs, Captures: true,
		History: History{Key: inner.History.Key, Forward: !c.Replay.zero()},
	}
	if len(t.History.Key) == 0 {
		t.History.Time, t.SQLOnly = c.Column, needsKey
	}
	if len(c.Inputs) > 0 {
		t.SQLOnly = "only SQL has its inputs restricted; leave Inputs empty, and read Model.Cursor in the function"
	}
	return t
}

// Shape implements [Shaper].
func (c Cursor) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if err := c.fits(source, c.Column); err != nil {
		return nil, err
	}
	if c.Strategy == nil {
		return c.OnSchemaChange.shape(d, source, existing)
	}
	return shapeOf(c.Strategy, d, source, existing)
}

// Due implements [Scheduler].
func (c Cursor) Due(run Run, state State) (bool, error) {
	_, unfinished := state[stateResume]
	_, stale := state[stateStaleStart]
	_, behind := state[stateBehind]
	return unfinished || stale || behind || run.Restate || c.asked(run) != everything, nil
}

// Write implements [Materializer].
func (c Cursor) Write(ctx context.Context, b *Build) (Outcome, error) {
	w := &cursorWrite{Cursor: c, b: b, asked: c.asked(b.Run)}
	if err := w.run(ctx); err != nil {
		return Outcome{}, err
	}
	return w.outcome(), nil
}
