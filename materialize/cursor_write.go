package materialize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// cursorWrite is one Write of a [Cursor].
type cursorWrite struct {
	Cursor
	b      *Build
	asked  reach
	inputs []cursorInput
	// stale are the table's grains that upstreams have rewritten.
	stale []reach
	// resume is where an earlier build stopped, if resumes. See stateRedo for redo.
	resume        int64
	resumes, redo bool
}

type cursorInput struct {
	name, from string
	column     engine.Column
}

func (w *cursorWrite) outcome() Outcome {
	o := w.b.Written()
	o.Windows = union(o.Windows...)
	return o
}

func (w *cursorWrite) replays() bool { return w.b.QueryChanged && !w.Replay.zero() }

// replaces is true if a window's old rows make way. An Append that goes over
// old ground on request must not double it.
func (w *cursorWrite) replaces() bool {
	return w.Strategy == nil || w.appends() && (w.replays() || w.b.Restate || w.redo)
}

func (w *cursorWrite) onlyAdds() bool { return w.appends() && !w.replaces() }

func (w *cursorWrite) run(ctx context.Context) error {
	if w.asked.empty() {
		return errors.New("the window's start is not before its end")
	}
	if err := w.recall(); err != nil {
		return err
	}
	if err := w.b.checkCarriedColumn(ctx, stateWindowColumn, w.Column, w.keyed()); err != nil {
		return err
	}
	if err := w.findInputs(ctx); err != nil {
		return err
	}
	window, err := w.window(ctx)
	if err != nil {
		return err
	}
	switch {
	case len(w.inputs) == 0:
		err = w.writeOutput(ctx, window)
	case !w.Batch.zero() && !window.empty():
		err = w.writeBatches(ctx, window)
	case !w.b.exists():
		// A first build is the whole query, rows that have no cursor included.
		err = w.writeInputs(ctx, reach{max(w.asked.start, w.earliest()), w.asked.end})
	case !window.empty() || w.b.QueryChanged:
		err = w.writeInputs(ctx, window)
	}
	next := window.end
	if err == nil && w.resumes {
		next, err = w.resumeAfter(ctx, window)
	}
	if err == nil {
		err = w.rememberBehind(ctx)
	}
	if err != nil {
		return err
	}
	return w.remember(window, next, true)
}

func (w *cursorWrite) findInputs(ctx context.Context) error {
	known := slices.Sorted(maps.Keys(w.b.Inputs))
	for _, name := range slices.Sorted(maps.Keys(w.Inputs)) {
		i := slices.IndexFunc(known, func(k string) bool { return sameName(k, name) })
		if i < 0 {
			return fmt.Errorf("cursor input %q is not among the models that this one reads (%s)", name, commas(known))
		}
		query := w.b.Inputs[known[i]]
		column, err := w.b.sourceColumn(ctx, query, w.Inputs[name])
		if err == nil {
			err = w.fits([]engine.Column{column}, column.Name)
		}
		if err != nil {
			return fmt.Errorf("cursor input %s: %w", name, err)
		}
		w.inputs = append(w.inputs, cursorInput{name: known[i], from: subquery(query, "_input"), column: column})
	}
	return nil
}

// writeOutput writes the source's rows within a window, which reaches no further than they do.
func (w *cursorWrite) writeOutput(ctx context.Context, window reach) error {
	column, err := w.b.sourceColumn(ctx, w.b.Source, w.Column)
	if err != nil {
		return err
	}
	rows, err := w.b.Stage(ctx, filter(w.b.Source, w.within(column, window)))
	if err != nil {
		return err
	}
	if window, err = w.closeBounds(ctx, rows, window); err != nil {
		return err
	}
	return w.apply(ctx, rows, window)
}

// closeBounds sets a window's open bounds to those of rows, and of the stale grains.
func (w *cursorWrite) closeBounds(ctx context.Context, rows *Rows, window reach) (reach, error) {
	if window.start != everything.start && window.end != everything.end {
		return window, nil
	}
	column, err := pick(rows.Columns, w.Column)
	if err != nil {
		return reach{}, err
	}
	first, last, ok, err := w.extent(ctx, column[0], w.b.table(rows.Table))
	all := hull(w.stale...)
	if ok {
		all = hull(all, reach{w.Grain.floor(first), w.Grain.next(last)})
	}
	if err != nil || all.empty() {
		return reach{}, err
	}
	if window.start == everything.start {
		window.start = all.start
	}
	if window.end == everything.end {
		window.end = all.end
	}
	return window, nil
}

// writeInputs writes what the source gives when its inputs are restricted to a window.
func (w *cursorWrite) writeInputs(ctx context.Context, window reach) error {
	query, err := w.restricted(ctx, window)
	if err != nil {
		return err
	}
	rows, err := w.b.Stage(ctx, query)
	if err != nil {
		return err
	}
	if w.replaces() {
		if window.start, err = w.replacedFrom(ctx, rows, window); err != nil {
			return err
		}
	}
	if (w.replaces() || w.Exclusive) && window != everything {
		// A row outside the window would be added again by every build.
		if rows, err = w.confine(ctx, rows, window); err != nil {
			return err
		}
	}
	if window, err = w.closeBounds(ctx, rows, window); err != nil {
		return err
	}
	return w.apply(ctx, rows, window)
}

// replacedFrom returns where rows start to take the place of old ones. Of a grain
// that is read in part, the earlier rows stay, but a total bears the grain's start.
func (w *cursorWrite) replacedFrom(ctx context.Context, rows *Rows, window reach) (int64, error) {
	if window.start == everything.start || window.empty() || w.Grain.floor(window.start) == window.start {
		return window.start, nil
	}
	column, err := pick(rows.Columns, w.Column)
	if err != nil {
		return 0, err
	}
	unread := reach{w.Grain.floor(window.start), window.start}
	first, _, ok, err := w.extent(ctx, column[0], w.b.table(rows.Table)+" WHERE "+w.within(column[0], unread))
	if !ok {
		return window.start, err
	}
	return first, nil
}

func (w *cursorWrite) restricted(ctx context.Context, window reach) (string, error) {
	where := map[string]string{}
	for _, in := range w.inputs {
		if condition := w.within(in.column, window); condition != "" {
			where[in.name] = condition
		}
	}
	return w.b.Render(ctx, RenderOptions{Where: where})
}

// confine returns the rows that lie within a window.
func (w *cursorWrite) confine(ctx context.Context, rows *Rows, window reach) (*Rows, error) {
	column, err := pick(rows.Columns, w.Column)
	if err != nil {
		return nil, err
	}
	inside := w.within(column[0], window)
	n, err := w.b.count(ctx, w.b.table(rows.Table)+" WHERE "+inside)
	if err != nil || n == rows.Count {
		return rows, err
	}
	if err := w.refuseStrays(ctx, rows, column[0], window); err != nil {
		return nil, err
	}
	return w.b.Stage(ctx, filter(w.b.selectAll(rows), inside))
}

// refuseStrays fails if a window's inputs give rows outside its grains, since
// no other window would write them. Rows that come with no input at all, as
// from a calendar, are in every window's output, and wait for their own.
func (w *cursorWrite) refuseStrays(ctx context.Context, rows *Rows, column engine.Column, window reach) error {
	if window.empty() {
		return nil
	}
	if window.start != everything.start {
		window.start = w.Grain.floor(window.start)
	}
	b := w.b
	outside := " WHERE CASE WHEN " + w.within(column, window) + " THEN 0 ELSE 1 END = 1"
	found, err := b.count(ctx, b.table(rows.Table)+outside)
	if err != nil || found == 0 {
		return err
	}
	idle, err := w.restricted(ctx, reach{})
	if err != nil {
		return err
	}
	always, err := b.count(ctx, subquery(idle, "_idle")+outside)
	if err != nil || found <= always {
		return err
	}
	return fmt.Errorf("the inputs' rows in the window (%s) give %d outside it, which would be lost: "+
		"make %q follow the inputs' cursor to within a grain, merge on a key, or list no cursor inputs so that the output is filtered instead",
		w.within(column, window), found-always, w.Column)
}

func (w *cursorWrite) writeBatches(ctx context.Context, window reach) error {
	for done, start := 0, window.start; ; done++ {
		end, err := w.batchEnd(ctx, window)
		if err != nil {
			return err
		}
		if err := w.writeInputs(ctx, reach{window.start, end}); err != nil {
			return err
		}
		left := int(math.Ceil((float64(window.end) - float64(end)) / (float64(end) - float64(window.start))))
		w.b.Progress(done+1, done+1+left, fmt.Sprintf("batch %d", done+1))
		if end >= window.end {
			return nil
		}
		next, err := w.resumeAfter(ctx, reach{window.start, end})
		if err != nil {
			return err
		}
		if err := w.remember(reach{start, end}, next, false); err != nil {
			return err
		}
		if err := w.b.Checkpoint(ctx, w.outcome()); err != nil {
			return err
		}
		window.start = end
	}
}

// resumeAfter returns where to go on if the build stops after done. An Append
// goes on from the last row that it took or wrote, since a later one may yet arrive.
func (w *cursorWrite) resumeAfter(ctx context.Context, done reach) (int64, error) {
	if !w.onlyAdds() {
		return done.end, nil
	}
	next, seen := done.start, slices.Clone(w.inputs)
	if column, ok := find(w.b.Existing, w.Column); ok {
		seen = append(seen, cursorInput{from: w.b.target(), column: column})
	}
	for _, in := range seen {
		_, last, ok, err := w.extent(ctx, in.column, in.from+" WHERE "+w.within(in.column, done))
		if err != nil {
			return 0, err
		}
		if ok {
			next = max(next, last+1)
		}
	}
	return next, nil
}

// batchEnd returns the end of a window's first batch, which takes in any
// stretch before it where the inputs have no rows.
func (w *cursorWrite) batchEnd(ctx context.Context, window reach) (int64, error) {
	end, g := window.end, w.Grain
	for _, in := range w.inputs {
		first, _, ok, err := w.extent(ctx, in.column, in.from+" WHERE "+w.within(in.column, window))
		if err != nil {
			return 0, err
		}
		if ok {
			end = min(end, max(g.next(first), g.ceil(g.move(g.floor(first), w.Batch, 1))))
		}
	}
	return end, nil
}

func (w *cursorWrite) apply(ctx context.Context, rows *Rows, window reach) (err error) {
	before, policy := w.b.Written(), w.OnSchemaChange
	if a, ok := w.Strategy.(Append); ok {
		policy = a.OnSchemaChange
	}
	inside, touched := func(c engine.Column) string { return w.within(c, window) }, []reach{window}
	if a, ok := w.Strategy.(applier); ok && !w.replaces() {
		err = w.b.applyBeyond(ctx, a, rows, w.Column, inside, func(c engine.Column, from string) error {
			first, last, ok, err := w.extent(ctx, c, from)
			if ok {
				touched = append(touched, reach{w.Grain.floor(first), w.Grain.next(last)})
			}
			return err
		})
	} else {
		err = w.b.overwriteBy(ctx, rows, policy, w.Column, inside)
	}
	if w.b.Written().changes() > before.changes() {
		w.report(touched)
	}
	return err
}

// report tells the models downstream where rows have changed.
func (w *cursorWrite) report(touched []reach) {
	o := &w.b.written
	for _, r := range slices.DeleteFunc(touched, reach.empty) {
		if w.Grain == GrainInteger {
			o.Ranges = append(o.Ranges, Range{w.Column, r.start, r.end})
		} else {
			o.Windows = append(o.Windows, Window{time.UnixMicro(r.start).UTC(), time.UnixMicro(r.end).UTC()})
		}
	}
}
