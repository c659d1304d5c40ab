package materialize

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// reach is the positions from start up to, but not including, end.
type reach struct{ start, end int64 }

// everything has no bounds.
var everything = reach{math.MinInt64, math.MaxInt64}

func (r reach) empty() bool { return r.start >= r.end }

// hull returns the least reach that holds all of these.
func hull(all ...reach) (out reach) {
	for _, r := range all {
		switch {
		case r.empty():
		case out.empty():
			out = r
		default:
			out = reach{min(out.start, r.start), max(out.end, r.end)}
		}
	}
	return out
}

// asked returns the bounds that the caller gave.
func (c Cursor) asked(run Run) reach {
	r := everything
	if c.Grain == GrainInteger {
		if run.CursorStart != nil {
			r.start = *run.CursorStart
		}
		if run.CursorEnd != nil {
			r.end = *run.CursorEnd
		}
		return r
	}
	// Part of a grain would give part of an aggregate.
	if t := run.Window.Start; !t.IsZero() {
		r.start = c.Grain.floor(t.UnixMicro())
	}
	if t := run.Window.End; !t.IsZero() {
		r.end = c.Grain.ceil(t.UnixMicro())
	}
	return r
}

func (c Cursor) earliest() int64 {
	switch {
	case c.StartInt != nil:
		return *c.StartInt
	case !c.Start.IsZero():
		return c.Start.UnixMicro()
	}
	return everything.start
}

func (c Cursor) fits(columns []engine.Column, name string) error {
	if c.Grain != GrainInteger {
		return needTime(columns, name)
	}
	picked, err := pick(columns, name)
	if err == nil && parseType(picked[0].Type).family == familyTime {
		return fmt.Errorf("column %q is %s, but the cursor is an integer: give it a grain of time", name, picked[0].Type)
	}
	return err
}

// window returns what to write. Without inputs, its bounds may be left open.
func (w *cursorWrite) window(ctx context.Context) (reach, error) {
	available, err := everything, error(nil)
	if len(w.inputs) > 0 || w.replays() {
		if available, err = w.available(ctx); err != nil {
			return reach{}, err
		}
	}
	start, err := w.standing(ctx, available)
	if err != nil {
		return reach{}, err
	}
	// An upstream may have removed its newest rows.
	window := hull(available, hull(w.stale...))
	if window.empty() && w.asked == everything {
		return reach{}, nil
	}
	if w.asked.end != everything.end {
		window.end = w.asked.end
	}
	if window.start = w.asked.start; window.start == everything.start {
		window.start = start
	}
	switch {
	case w.resumes && w.onlyAdds():
		window.start = w.resume
	case w.resumes:
		window.start = min(window.start, w.Grain.floor(w.resume))
	}
	window.start = max(window.start, w.earliest())
	return window, nil
}

// inputsOrSource returns the inputs, or the source if none is listed.
func (w *cursorWrite) inputsOrSource(ctx context.Context) ([]cursorInput, error) {
	if len(w.inputs) > 0 {
		return w.inputs, nil
	}
	column, err := w.b.sourceColumn(ctx, w.b.Source, w.Column)
	return []cursorInput{{from: subquery(w.b.Source, "_input"), column: column}}, err
}

// available returns the grains that the inputs have rows in.
func (w *cursorWrite) available(ctx context.Context) (reach, error) {
	inputs, err := w.inputsOrSource(ctx)
	if err != nil {
		return reach{}, err
	}
	var starts, ends []int64
	for _, in := range inputs {
		first, last, ok, err := w.extent(ctx, in.column, in.from)
		if err != nil {
			return reach{}, err
		}
		if ok {
			starts, ends = append(starts, w.Grain.floor(first)), append(ends, w.Grain.next(last))
		}
	}
	switch {
	case len(starts) == 0:
		return reach{}, nil
	case w.WaitForAll:
		return reach{slices.Min(starts), slices.Min(ends)}, nil
	}
	return reach{slices.Min(starts), slices.Max(ends)}, nil
}

// standing returns where a window starts if the caller does not say. It sets w.stale.
func (w *cursorWrite) standing(ctx context.Context, available reach) (int64, error) {
	column, ok := find(w.b.Existing, w.Column)
	if !ok {
		return available.start, nil
	}
	_, last, ok, err := w.extent(ctx, column, w.b.target())
	if !ok {
		return available.start, err
	}
	g := w.Grain
	if w.onlyAdds() {
		if last = g.move(last, w.Lookback, -1); w.Exclusive {
			last++
		}
		return last, nil
	}
	start := g.floor(g.move(g.floor(last), w.Lookback, -1))
	if w.replays() && !available.empty() {
		start = min(start, g.floor(g.move(available.end, w.Replay, -1)))
	}
	if w.stale, err = w.findStale(last); err == nil {
		err = w.spareHistory(ctx, column, start)
	}
	for _, r := range w.stale {
		start = min(start, r.start)
	}
	return start, err
}

func (w *cursorWrite) extent(ctx context.Context, column engine.Column, from string) (first, last int64, ok bool, err error) {
	if w.Grain != GrainInteger {
		first, last, ok, err := w.b.timeExtent(ctx, column, from)
		return first.UnixMicro(), last.UnixMicro(), ok, err
	}
	d, at := w.b.dialect(), w.position(column)
	bound := func(aggregate string) string {
		return d.Cast("floor("+aggregate+"("+at+"))", d.Types.OrStandard().BigInt)
	}
	if parseType(column.Type).family == familyInteger {
		bound = func(aggregate string) string { return d.Cast(aggregate+"("+at+")", d.Types.OrStandard().BigInt) }
	}
	var least, greatest sql.NullInt64
	err = w.b.scan(ctx, "SELECT "+bound("min")+", "+bound("max")+" FROM "+from, &least, &greatest)
	return least.Int64, greatest.Int64, least.Valid && err == nil, err
}

// position returns a column as something that compares with a bound.
func (w *cursorWrite) position(column engine.Column) string {
	d := w.b.dialect()
	switch {
	case w.Grain != GrainInteger:
		return w.b.instant("", column)
	case parseType(column.Type).numeric():
		return d.Quote(column.Name)
	}
	return d.Cast(d.Quote(column.Name), d.Types.OrStandard().BigInt)
}

// within returns a condition on a column, or "" for everything.
func (w *cursorWrite) within(column engine.Column, r reach) string {
	if r.empty() {
		return "FALSE"
	}
	literal := func(p int64) string {
		if w.Grain == GrainInteger {
			return strconv.FormatInt(p, 10)
		}
		return w.b.timeLiteral(time.UnixMicro(p))
	}
	var conditions []string
	if r.start != everything.start {
		conditions = append(conditions, w.position(column)+" >= "+literal(r.start))
	}
	if r.end != everything.end {
		conditions = append(conditions, w.position(column)+" < "+literal(r.end))
	}
	return strings.Join(conditions, " AND ")
}
