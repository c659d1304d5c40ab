package materialize

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// findChanges adds to Pending the windows that the feeds' changes reach. It
// reports whether rows that have no position may have changed too.
func (s *sweep) findChanges(ctx context.Context, r request) (nulls bool, err error) {
	before := s.Seen
	s.Seen = map[string]seen{}
	for _, in := range s.lineage.Inputs {
		s.Seen[shortHash(in.Name)] = seen{Version: in.Version}
	}
	var skip interval.Set
	if s.proved && !r.bounded {
		skip = r.due.Intersect(r.allowed...)
	}
	var found causes
	for _, f := range s.feeds {
		id := shortHash(f.Name)
		if !f.compared || !f.placed() {
			found.unplaced = found.unplaced || f.Version == "" || f.Version != before[id].Version
			continue
		}
		c, is, err := s.compare(ctx, f, before[id], skip)
		if err != nil {
			return false, fmt.Errorf("compare %s with its last version: %w", f.Name, err)
		}
		s.Seen[id] = is
		if err := s.weigh(ctx, r, f, c, &found); err != nil {
			return false, err
		}
	}
	if s.output.compared {
		found.others = found.others || s.lineage.Volatile || slices.ContainsFunc(s.lookups, func(in Input) bool {
			return in.Version == "" || in.Version != before[shortHash(in.Name)].Version
		})
		if err := s.compareOutput(ctx, r, before[shortHash("")], &found); err != nil {
			return false, err
		}
	}
	if found.unknown && s.b.exists() {
		err = s.adopt(ctx)
	}
	return found.nulls, err
}

// causes sums up the changes of the feeds.
type causes struct {
	// changed are the feeds' own windows whose changes are to be applied, and earliest the start of the first that changed at all.
	changed  []interval.Interval
	earliest *int64
	// unplaced is true if a feed has changed, but nothing says where.
	unplaced bool
	// others is true if something has changed that must not reach old windows.
	others bool
	// missing is true if a feed that may forget rows has fewer of them somewhere.
	missing        bool
	unknown, nulls bool
}

// weigh decides which of a feed's changes are to be applied.
func (s *sweep) weigh(ctx context.Context, r request, f *feed, c comparison, found *causes) error {
	found.nulls = found.nulls || c.nulls
	found.unknown = found.unknown || c.unknown && s.proved
	found.unplaced = found.unplaced || c.nulls
	var lost interval.Set
	if f.Kind != InputKept {
		lost = c.lost()
	}
	if err := s.forgetInput(ctx, f, lost, c.newest); err != nil {
		return err
	}
	var pending, emptied, thinned []interval.Interval
	for _, change := range c.changes {
		was, is := change.was, change.is
		if found.earliest == nil || change.window.Start < *found.earliest {
			found.earliest = &change.window.Start
		}
		found.missing = found.missing || f.Kind != InputKept && is.rows < was.rows
		dropped := lost.Overlaps(change.window)
		switch onlyDropped := dropped && is.rows < was.rows && is.last <= was.last; {
		case is.rows == 0 && dropped, onlyDropped && (!s.proved || lost.Overlaps(interval.Interval{Start: is.end, End: is.end + 1})):
			found.others = true
			continue
		case !s.takes(r, f, change):
			found.others = true
			continue
		}
		found.others = found.others || dropped
		pending = append(pending, change.window)
		if s.mayEmpty(f.Kind == InputKept, change) {
			emptied = append(emptied, change.window)
		} else if s.proved && !dropped && is.rows < was.rows {
			thinned = append(thinned, change.window)
		}
	}
	found.changed = append(found.changed, pending...)
	s.thinned = s.thinned.Union(thinned...)
	if s.proved {
		s.Pending = s.Pending.Union(pending...)
		s.Emptied = s.Emptied.Union(emptied...)
	}
	return nil
}

// takes reports whether a change lies within the look-back, or is a stated delete, and counts it as late if not.
func (s *sweep) takes(r request, f *feed, c windowChange) bool {
	if r.recent == nil || r.recent.Overlaps(c.window) || s.stale.Overlaps(c.window) || c.was.rows > 0 && c.was.last >= r.since {
		return true
	}
	if c.is.rows < c.was.rows {
		if f.Kind == InputKept {
			return true
		}
		if s.keyed() && !s.lineage.Grouped { // the row has moved on, or is kept anyway
			return false
		}
	}
	if c.window.End > r.earliest {
		s.late += max(c.is.rows-c.was.rows, c.was.rows-c.is.rows, 1)
	}
	return false
}

// mayEmpty reports whether a window is to lose its rows if the query now gives
// none for it. Mere absence is no reason, nor is a query that reads the clock.
// But no input forgets the future, so a row that has left it was corrected.
func (s *sweep) mayEmpty(deletes bool, c windowChange) bool {
	if c.is.rows < c.was.rows {
		return deletes || c.window.Start >= s.past(s.b.Now).End
	}
	return !s.lineage.Volatile
}

// forgetInput notes which of the table's rows rest on those that a feed has lost.
func (s *sweep) forgetInput(ctx context.Context, f *feed, lost interval.Set, newest int64) error {
	switch {
	case len(lost) == 0:
		return nil
	case s.proved:
		return s.forget(ctx, lost, newest)
	case s.lineage.Grouped && sameName(f.raw.Name, f.Column): // a total bears a time from before its rows
		return s.forget(ctx, interval.Of(interval.Before(min(lost.Hull().End, newest))), newest)
	}
	return nil
}

// forget keeps the table's rows in a set from being written again, unless an upstream has deleted them all.
func (s *sweep) forget(ctx context.Context, lost interval.Set, newest int64) error {
	lost = lost.Intersect(s.past(s.b.Now))
	held, err := s.stored(ctx, s.name, lost.Minus(s.stale...).Coarsen(maxReported)...)
	if err != nil || held.Empty() {
		return err
	}
	s.Forgotten = s.Forgotten.Union(lost.Union(lost.Intersect(interval.Before(newest)).Hull())...).Coarsen(maxReported)
	return nil
}

// compareOutput runs the whole query, and finds the windows in which it gives
// other rows than last time because a feed has changed.
func (s *sweep) compareOutput(ctx context.Context, r request, was seen, found *causes) error {
	if err := s.stageOutput(ctx); err != nil {
		return err
	}
	c, is, err := s.compare(ctx, s.output, was, nil)
	if err != nil {
		return fmt.Errorf("compare the query's rows with its last ones: %w", err)
	}
	s.Seen[shortHash("")] = is
	found.nulls = found.nulls || c.nulls
	found.unknown = c.unknown
	found.unplaced = found.unplaced || len(s.feeds) == 0
	if c.unknown {
		reached, err := s.reach(ctx, found.changed...)
		s.Pending = s.Pending.Union(reached...)
		return err
	}
	reached, err := s.attribute(ctx, &r, found)
	if err != nil {
		return err
	}
	deletes := !s.lineage.Volatile && (s.allKept() || !found.unplaced && !found.missing)
	lost := c.lost()
	// The query itself may keep only the newest rows, so the feeds must have changed down there.
	if deletes && (found.unplaced || found.earliest != nil && *found.earliest < s.nextAfter(c, lost)) {
		lost = nil
	}
	if err := s.forget(ctx, lost, c.newest); err != nil {
		return err
	}
	var pending, emptied, thinned []interval.Interval
	for _, change := range c.changes {
		dropped := lost.Overlaps(change.window)
		if !reached.Overlaps(change.window) || dropped && change.is.rows == 0 || found.unplaced && !s.takes(r, s.output, change) {
			continue
		}
		pending = append(pending, change.window)
		switch {
		case dropped:
		case s.mayEmpty(deletes, change):
			emptied = append(emptied, change.window)
		case change.is.rows == 0:
			thinned = append(thinned, change.window)
		}
	}
	s.Pending = s.Pending.Union(pending...)
	s.Emptied = s.Emptied.Union(emptied...)
	s.thinned = s.thinned.Union(thinned...)
	return nil
}

// nextAfter returns the first position that the output still has, after those that it has lost.
func (s *sweep) nextAfter(c comparison, lost interval.Set) int64 {
	next := c.oldestSame
	for _, change := range c.changes {
		if change.is.rows > 0 && change.is.at >= lost.Hull().End {
			return min(next, change.is.at)
		}
	}
	return next
}

func (s *sweep) stageOutput(ctx context.Context) (err error) {
	if s.staged, err = s.b.StageSource(ctx); err != nil {
		return err
	}
	volatile, err := s.b.volatile(ctx)
	s.output.from = s.b.table(s.staged.Table)
	s.output.Uses = append([]string{s.name}, names(without(s.staged.Columns, volatile...))...)
	if s.allKept() {
		s.output.Kind = InputKept
	}
	return err
}

// attribute returns the windows in which a change of the output is put down to
// the feeds. If something else has changed as well, those are the windows that
// the changed rows give, and all later ones, since a total may run on.
func (s *sweep) attribute(ctx context.Context, r *request, found *causes) (reached interval.Set, err error) {
	switch changed := interval.Of(found.changed...); {
	case found.unplaced && r.recent != nil:
		start, err := s.totalOf(ctx, r.since)
		r.recent = r.recent.Union(interval.From(start))
		return interval.Of(interval.All), err
	case found.unplaced, len(changed) > 0 && !found.others:
		return interval.Of(interval.All), nil
	case len(changed) == 0:
		return nil, nil
	default:
		if reached, err = s.reach(ctx, changed...); err != nil {
			return nil, err
		}
		start, err := s.totalOf(ctx, changed[0].Start)
		return reached.Union(interval.From(start)), err
	}
}

// totalOf returns the position of the stored total that a row at p may be part of.
func (s *sweep) totalOf(ctx context.Context, p int64) (int64, error) {
	if !s.lineage.Grouped {
		return p, nil
	}
	earlier, err := s.stored(ctx, s.name, interval.Before(interval.Add(p, 1)))
	if earlier.Empty() {
		return p, err
	}
	return earlier.End - 1, nil
}

// adopt starts to compare the feeds of a table that was written without their
// digests. The table itself shows what they have forgotten, and where it lacks rows.
func (s *sweep) adopt(ctx context.Context) error {
	if err := s.checkOldEnd(ctx, interval.Min); err != nil || s.b.QueryChanged || s.b.Foreign {
		return err
	}
	held, err := s.stored(ctx, s.name, interval.All)
	if err != nil || held.Empty() {
		return err
	}
	stored, _ := find(s.b.Existing, s.name)
	count := func(c engine.Column, sign, from string) string {
		return fmt.Sprintf("SELECT %s AS _window, %s AS _at, %scount(*) AS _rows FROM %s GROUP BY 1", s.label(c), s.bound("min", c), sign, from)
	}
	both := count(s.column, "", s.output.from) + " UNION ALL " + count(stored, "-", s.b.target())
	short, err := s.readWindows(ctx, "SELECT min(_at) FROM "+subquery(both, "_both")+" GROUP BY _window HAVING sum(_rows) > 0")
	s.Pending = s.Pending.Union(short.Intersect(interval.From(s.grid.Floor(held.Start)))...)
	return err
}

// checkUncompared finds what the feeds that have no digests have forgotten of the windows to be written.
func (s *sweep) checkUncompared(ctx context.Context) error {
	if s.allCompared() || len(s.todo) == 0 {
		return nil
	}
	return s.checkOldEnd(ctx, s.todo[0].Start)
}

// checkOldEnd asks where the feeds start, unless that is before a position.
func (s *sweep) checkOldEnd(ctx context.Context, before int64) error {
	at, first := interval.Max, interval.Max
	for _, f := range s.placing() {
		if older, err := s.b.any(ctx, f.from+" WHERE "+f.within(f.at, interval.Of(interval.Before(before))...)); older || err != nil {
			return err
		}
		if !s.b.exists() && f.at == f.raw { // the table will show it
			continue
		}
		var least [2]int64
		query := fmt.Sprintf("SELECT coalesce(%s, %[3]d), coalesce(%[2]s, %[3]d) FROM %s", f.bound("min", f.at), f.bound("min", f.raw), interval.Max, f.from)
		if err := s.b.scan(ctx, query, &least[0], &least[1]); err != nil {
			return err
		}
		at = min(at, least[0])
		first = min(first, least[1])
	}
	if at == interval.Max {
		return nil
	}
	advanced := s.Oldest != nil && first > *s.Oldest
	s.Oldest = &first
	older, err := s.stored(ctx, s.name, interval.Before(at))
	if err != nil || older.Empty() && !advanced {
		return err
	}
	return s.forget(ctx, interval.Of(interval.Before(wholeFrom(at, first))), interval.Max)
}
