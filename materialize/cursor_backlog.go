package materialize

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// What a [Cursor] remembers is work that the table's greatest value does not
// show. It lets a build skip rows only if they would otherwise be added twice.
const (
	statePrefix = "cursor_"
	// stateResume holds where an unfinished window goes on.
	stateResume = statePrefix + "resume"
	// stateRedo is set if the rest of that window may hold old rows, which an Append must replace.
	stateRedo = statePrefix + "redo"
	// stateStaleStart and stateStaleEnd bound what upstreams have rewritten and no window has covered yet.
	stateStaleStart = statePrefix + "stale_start"
	stateStaleEnd   = statePrefix + "stale_end"
	// stateBehind is set if an end that was asked for has left newer rows in the inputs.
	stateBehind = statePrefix + "behind"
)

// recall reads where an earlier build stopped.
func (w *cursorWrite) recall() (err error) {
	s := w.b.State
	if was := s[stateWindowColumn]; was != "" && !sameName(was, w.Column) {
		maps.DeleteFunc(s, func(key, _ string) bool { return strings.HasPrefix(key, statePrefix) })
	}
	w.resume, w.resumes, err = s.integer(w.resumeKey())
	w.redo = w.resumes && w.resumeKey() == stateResume && s[stateRedo] != ""
	return err
}

// resumeKey is where this build notes its progress, or "" if it does not. What
// was asked for is written whole each time, since its inputs may have changed,
// and is never left for a plain build to finish.
func (w *cursorWrite) resumeKey() string {
	switch {
	case w.appends() && w.b.Restate:
		return ""
	case w.asked.start == everything.start:
		return stateResume
	case w.appends() && !w.replays():
		return stateResume + "_from_" + strconv.FormatInt(w.asked.start, 10)
	}
	return ""
}

// remember notes that done is written, and that what is left of the window starts at next.
func (w *cursorWrite) remember(done reach, next int64, finished bool) error {
	if w.rememberStale(done); done.empty() {
		return nil
	}
	s, key := w.b.State, w.resumeKey()
	// An earlier build's window may go on beyond an end that was asked for.
	open := !finished || w.resumes && key == stateResume && w.asked.end != everything.end
	if delete(s, key); open && key != "" {
		s[key] = strconv.FormatInt(next, 10)
	}
	if key == stateResume {
		if delete(s, stateRedo); open && !w.onlyAdds() {
			s[stateRedo] = "true"
		}
		return nil
	}
	// A plain Append would double what this build has written beyond its place.
	resume, ok, err := s.integer(stateResume)
	if ok && w.appends() && s[stateRedo] == "" && resume < done.end {
		delete(s, stateResume)
	}
	return err
}

// rememberBehind keeps the table due, since the next refresh finds its inputs unchanged.
func (w *cursorWrite) rememberBehind(ctx context.Context) error {
	delete(w.b.State, stateBehind)
	column, ok := find(w.b.Existing, w.Column)
	if !ok || w.asked.end == everything.end {
		return nil
	}
	_, last, filled, err := w.extent(ctx, column, w.b.target())
	if err != nil {
		return err
	}
	inputs, err := w.inputsOrSource(ctx)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		_, newest, ok, err := w.extent(ctx, in.column, in.from)
		if err != nil {
			return err
		}
		if ok && newest >= w.asked.end && (!filled || newest > last) {
			w.b.State[stateBehind] = "true"
		}
	}
	return nil
}

// findStale returns the grains that upstreams have rewritten, up to the one
// that holds the table's greatest value. The cursor has yet to come to the rest.
func (w *cursorWrite) findStale(last int64) ([]reach, error) {
	if w.appends() {
		return nil, nil
	}
	start, owed, startErr := w.b.State.integer(stateStaleStart)
	end, _, endErr := w.b.State.integer(stateStaleEnd)
	stale, g := w.rewritten(), w.Grain
	if owed {
		stale = append(stale, reach{start, end})
	}
	for i, r := range stale {
		stale[i] = reach{max(g.floor(r.start), w.earliest()), g.ceil(min(r.end, g.next(last)))}
	}
	return slices.DeleteFunc(stale, reach.empty), errors.Join(startErr, endErr)
}

// spareHistory keeps stale grains from taking a window's start back to before the
// inputs' first row, if the table holds rows there that no upstream has rewritten.
// The inputs have then rolled past them, and the window would only delete them.
func (w *cursorWrite) spareHistory(ctx context.Context, column engine.Column, start int64) error {
	if len(w.stale) == 0 || hull(w.stale...).start >= start || w.keyed() {
		return nil
	}
	available, err := w.available(ctx)
	if !available.empty() {
		start = min(start, available.start)
	}
	if err != nil || hull(w.stale...).start >= start {
		return err
	}
	kept := w.within(column, reach{w.earliest(), start})
	for _, r := range w.stale {
		kept += " AND NOT (" + w.within(column, r) + ")"
	}
	if n, err := w.b.count(ctx, w.b.target()+" WHERE "+kept); err != nil || n == 0 {
		return err
	}
	for i, r := range w.stale {
		w.stale[i].start = max(r.start, start)
	}
	w.stale = slices.DeleteFunc(w.stale, reach.empty)
	return nil
}

// rewritten returns what upstreams have written since the last build.
func (w *cursorWrite) rewritten() (out []reach) {
	if w.Grain == GrainInteger {
		// Times share one scale, but the numbers of another column say nothing of these.
		columns := slices.Collect(maps.Values(w.Inputs))
		if len(columns) == 0 {
			columns = []string{w.Column}
		}
		for _, r := range w.b.StaleRanges {
			if slices.ContainsFunc(columns, func(c string) bool { return sameName(c, r.Column) }) {
				out = append(out, reach{r.Start, r.End})
			}
		}
		return out
	}
	for _, s := range w.b.Stale {
		r := reach{s.Start.UnixMicro(), s.End.UnixMicro()}
		if s.End.IsZero() {
			r.end = everything.end
		}
		out = append(out, r)
	}
	return out
}

// rememberStale keeps what done leaves of the stale grains, of which a build is told only once.
func (w *cursorWrite) rememberStale(done reach) {
	var left reach
	for _, r := range w.stale {
		if !done.empty() && done.start <= r.start {
			r.start = max(r.start, done.end)
		}
		left = hull(left, r)
	}
	s := w.b.State
	delete(s, stateStaleStart)
	delete(s, stateStaleEnd)
	if !left.empty() {
		s[stateStaleStart], s[stateStaleEnd] = strconv.FormatInt(left.start, 10), strconv.FormatInt(left.end, 10)
	}
}
