package materialize

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// inputs is how a sweep's source depends on what it reads.
type inputs struct {
	lineage Lineage
	// feeds are the inputs that the column comes from or that the strategy
	// declares. The others are look-ups, whose changes reach no old window.
	feeds   []*feed
	lookups []Input
	// proved is true if every feed has a Cut. If not, windows are found in the output itself.
	proved bool
	output *feed
	// staged holds the whole output, if it had to be computed.
	staged *Rows
}

// feed is an input, or the output, whose rows can be placed in windows.
type feed struct {
	Input
	axis
	from    string
	columns []engine.Column
	// at places a row: for a Cut, where its output lies. raw is the column that
	// at comes from, and cursor the one that a look-back bounds. All are zero if
	// the input has no such column.
	at, raw, cursor engine.Column
	declared        bool
	// compared is true if its changes are found by comparing it with its last version.
	compared bool
}

func (f *feed) placed() bool { return f.at.Name != "" }

func (s *sweep) findInputs(ctx context.Context) error {
	b := s.b
	columns, err := b.Tx.Describe(ctx, b.Source)
	if err != nil {
		return err
	}
	picked, err := pick(columns, s.name)
	if err != nil {
		return err
	}
	s.column = picked[0]
	s.output = &feed{axis: s.axis, from: subquery(b.Source, "_input"), columns: columns, at: s.column, raw: s.column, cursor: s.column}
	if err := s.trace(ctx); err != nil {
		return err
	}
	for _, in := range s.lineage.Inputs {
		if !in.Feeds && s.declaredColumn(in.Name) == "" {
			s.lookups = append(s.lookups, in)
			continue
		}
		// With no version it would be read whole on every build, which a look-back is there to prevent.
		compared := in.Kind != InputExternal && (in.Version != "" || s.lookback.zero())
		s.feeds = append(s.feeds, &feed{Input: in, axis: axis{b: b, grid: s.grid, lenient: true}, compared: compared})
	}
	s.proved = len(s.feeds) > 0 && !slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.Cut == nil })
	s.output.compared = !s.proved && (b.Staged != (engine.Name{}) || slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.compared }))
	for _, f := range s.feeds {
		if err := s.place(ctx, f); err != nil {
			return fmt.Errorf("cursor input %s: %w", f.Name, err)
		}
	}
	return nil
}

func (s *sweep) trace(ctx context.Context) (err error) {
	if s.b.Trace != nil {
		if s.lineage, err = s.b.Trace(ctx, s.name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.declared)) {
		if !slices.ContainsFunc(s.lineage.Inputs, func(in Input) bool { return sameName(in.Name, name) }) {
			return fmt.Errorf("cursor input %q is not among the models that this one reads (%s)", name, commas(slices.Sorted(maps.Keys(s.b.Inputs))))
		}
	}
	return nil
}

func (s *sweep) declaredColumn(input string) string {
	for name, column := range s.declared {
		if sameName(name, input) {
			return column
		}
	}
	return ""
}

// place finds the columns that put a feed's rows in windows.
func (s *sweep) place(ctx context.Context, f *feed) (err error) {
	declared, query, raw := s.declaredColumn(f.Name), f.Query, f.Column
	if s.proved {
		query, raw = f.Cut.Query, f.Cut.Column
	}
	if !s.proved && declared == "" && raw == "" {
		return nil
	}
	f.from = subquery(query, "_input")
	if f.columns, err = s.b.Tx.Describe(ctx, query); err != nil {
		return err
	}
	if c, ok := find(f.columns, raw); ok && s.fits(c) {
		f.at, f.raw = c, c
	}
	if s.proved {
		f.at, _ = find(f.columns, f.Cut.Value)
		if f.raw.Name == "" {
			f.raw = f.at
		}
	}
	f.cursor = f.raw
	if declared == "" {
		return nil
	}
	if err := needPosition(s.grid, f.columns, declared); err != nil {
		return err
	}
	f.cursor, _ = find(f.columns, declared)
	f.declared = true
	if !s.proved {
		f.at, f.raw = f.cursor, f.cursor
	}
	return nil
}

func needPosition(grid interval.Grid, columns []engine.Column, name string) error {
	if !grid.Integer() {
		return needTime(columns, name)
	}
	picked, err := pick(columns, name)
	if err == nil && isTime(engine.ParseType(picked[0].Type)) {
		return fmt.Errorf("column %q is %s, but the cursor is an integer: give it a grain of time", name, picked[0].Type)
	}
	return err
}

// placing returns the feeds whose positions are the output's.
func (s *sweep) placing() []*feed {
	if s.proved {
		return s.feeds
	}
	return []*feed{s.output}
}

// allCompared reports whether every change of the feeds is found, wherever it lies.
func (s *sweep) allCompared() bool {
	return !slices.ContainsFunc(s.placing(), func(f *feed) bool { return !f.compared })
}

// allKept reports whether a row that the feeds lack was deleted, and not forgotten.
func (s *sweep) allKept() bool {
	return len(s.feeds) > 0 && !slices.ContainsFunc(s.feeds, func(f *feed) bool { return f.Kind != InputKept })
}

// available returns the extent of the rows that the inputs give within a set.
func (s *sweep) available(ctx context.Context, set ...interval.Interval) (interval.Interval, error) {
	feeds := s.placing()
	if !s.proved && s.staged == nil && len(s.declared) > 0 { // they cost less than the query
		feeds = slices.DeleteFunc(slices.Clone(s.feeds), func(f *feed) bool { return !f.declared })
	}
	var all interval.Set
	for _, f := range feeds {
		extent, err := f.extent(ctx, f.at, f.from+" WHERE "+f.within(f.at, set...))
		if err != nil {
			return interval.Interval{}, err
		}
		all = all.Union(extent)
	}
	return all.Hull(), nil
}

// reach returns a set, with the windows of the output that the feeds' rows in it bear on.
func (s *sweep) reach(ctx context.Context, set ...interval.Interval) (interval.Set, error) {
	all := interval.Of(set...)
	if len(all) == 0 || all[0] == interval.All {
		return all, nil
	}
	set = all
	for _, f := range s.feeds {
		var found interval.Set
		var err error
		switch _, renders := s.b.Inputs[f.Name]; {
		case s.proved && f.at != f.cursor:
			found, err = f.windows(ctx, f.at, f.from+" WHERE "+f.within(f.cursor, set...)+" AND "+f.outside(f.at, set...))
		case !s.proved && f.placed() && renders:
			found, err = s.givenBy(ctx, f, set)
		}
		if err != nil {
			return nil, err
		}
		all = all.Union(found...)
	}
	return all, nil
}

// givenBy returns the windows in which the query gives other rows from a part of a feed than from none of it.
func (s *sweep) givenBy(ctx context.Context, f *feed, part interval.Set) (interval.Set, error) {
	var sides [2]string
	for i, set := range []interval.Set{part, nil} {
		query, err := s.b.Render(ctx, RenderOptions{Where: map[string]string{f.Name: f.within(f.cursor, set...)}})
		if err != nil {
			return nil, err
		}
		sides[i] = "SELECT " + s.b.ref("", s.column.Name) + ", " + s.b.dialect().RowHash(s.output.columns) + " AS __il_hash FROM " + subquery(query, "_part")
	}
	return s.windows(ctx, s.column, subquery(sides[0]+" EXCEPT "+sides[1], "_given"))
}

// read stages the source's rows in some windows, and those that are in none.
func (s *sweep) read(ctx context.Context, windows interval.Set) (*Rows, error) {
	query, whole := s.b.Source, len(windows) == 1 && windows[0] == interval.All
	switch {
	case s.staged != nil && whole:
		return s.staged, nil
	case whole:
		return s.b.Stage(ctx, query)
	case s.staged != nil:
		query = s.b.selectAll(s.staged)
	case s.proved:
		var err error
		if query, err = s.cut(ctx, windows); err != nil {
			return nil, err
		}
	}
	return s.b.Stage(ctx, filter(query, s.withinOrNull(s.column, windows)))
}

func (a axis) withinOrNull(c engine.Column, set interval.Set) string {
	return a.within(c, set...) + " OR " + a.b.ref("", c.Name) + " IS NULL"
}

// cut returns the source with its inputs restricted to what some windows need.
func (s *sweep) cut(ctx context.Context, windows interval.Set) (string, error) {
	where := map[string]string{}
	for _, f := range s.feeds {
		if !f.Cut.Renders || !sameName(f.raw.Name, f.Cut.Column) {
			continue
		}
		var needed []interval.Interval
		for _, w := range windows.Coarsen(maxReported) {
			needed = append(needed, interval.Interval{Start: interval.AddTime(w.Start, 0, -f.Cut.Before), End: interval.AddTime(w.End, 0, f.Cut.After)})
		}
		where[f.Name] = f.withinOrNull(f.raw, interval.Of(needed...))
	}
	if len(where) == 0 {
		return s.b.Source, nil
	}
	return s.b.Render(ctx, RenderOptions{Where: where})
}
