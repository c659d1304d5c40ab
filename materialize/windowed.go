package materialize

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// Windowed writes the source's rows one span of time after another, and keeps a
// ledger of the spans that are done. A build writes those that have ended since
// the last one, those that [Run.Window] asks for, and those that an upstream
// has written again.
type Windowed struct {
	// Column places a row in time. It is required. Rows where it is NULL are left out.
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
	if w.interval() != day {
		s.text("interval", w.Interval.String())
	}
	if len(w.Key) > 0 {
		s.key(w.Key, w.NullKeys)
	}
	return s.done()
}

// Traits implements [Describer].
func (w Windowed) Traits() Traits {
	t := Traits{Columns: append([]string{w.Column}, w.Key...), History: History{Key: w.Key}, Captures: true}
	if len(w.Key) == 0 {
		t.History.Time, t.SQLOnly = w.Column, needsKey
	}
	return t
}

const needsKey = "without a key it would delete rows that the function does not return again; " +
	"give it a key to merge on, or use Append with Model.Cursor"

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
	todo, err := w.wanted(run, l)
	return len(todo) > 0, err
}

func (w Windowed) interval() time.Duration     { return cmp.Or(w.Interval, day) }
func (w Windowed) floor(t time.Time) time.Time { return t.UTC().Truncate(w.interval()) }

// wanted returns what a run asks for and the ledger lacks, short of a backfill.
func (w Windowed) wanted(run Run, l ledger) (ranges, error) {
	finished := w.floor(run.Now)
	last := Window{finished.Add(-w.interval()), finished}
	if run.Window == (Window{}) {
		switch {
		case l.Origin.IsZero() && !w.NoBackfill:
			return nil, nil
		case l.Origin.IsZero():
			return ranges{last}, nil
		case run.Restate:
			return union(append(l.Done.gaps(Window{l.Origin, finished}), last)...), nil
		}
		return l.Done.gaps(Window{l.Origin, finished}), nil
	}
	asked := Window{run.Window.Start.UTC(), run.Window.End.UTC()}
	if asked.End.IsZero() {
		asked.End = run.Now
	}
	if asked.Start.IsZero() {
		asked.Start = asked.End.Add(-w.interval())
	}
	switch {
	case asked.empty():
		return nil, fmt.Errorf("the window starts at %s, which is not before its end, %s", asked.Start.Format(time.RFC3339), asked.End.Format(time.RFC3339))
	case run.Restate:
		return ranges{asked}, nil
	}
	return l.Done.gaps(asked), nil
}

// stale returns the whole windows that hold what upstreams have written.
func (w Windowed) stale(b *Build, l ledger) ranges {
	first := w.Start.UTC()
	if w.NoBackfill {
		first = l.Origin
		if len(l.Done) > 0 {
			first = earlier(first, l.Done[0].Start)
		}
	}
	var out ranges
	for _, s := range b.Stale {
		if s.End.IsZero() {
			s.End = b.Now
		}
		out = append(out, Window{later(w.floor(s.Start), first), w.floor(s.End.Add(w.interval() - 1))})
	}
	return out
}

// Write implements [Materializer].
func (w Windowed) Write(ctx context.Context, b *Build) (Outcome, error) {
	if !b.exists() {
		delete(b.State, stateLedger)
	}
	if err := b.checkCarriedColumn(ctx, stateWindowColumn, w.Column, len(w.Key) > 0); err != nil {
		return Outcome{}, err
	}
	l, err := b.State.ledger()
	if err != nil {
		return Outcome{}, err
	}
	todo, err := w.wanted(b.Run, l)
	if err != nil {
		return Outcome{}, err
	}
	if !l.Origin.IsZero() {
		todo = union(append(todo, w.stale(b, l)...)...)
	}
	switch {
	case l.Origin.IsZero() && len(todo) == 0:
		l.Origin = earlier(w.Start.UTC(), w.floor(b.Now))
		todo, err = w.backfill(ctx, b)
	case len(todo) > 0 || b.QueryChanged:
		// A new definition brings its columns, though no window is due.
		err = w.fill(ctx, b, todo)
	}
	if err != nil {
		return Outcome{}, err
	}
	o := b.Written()
	if o.Windows = union(append(o.Windows, todo...)...); o.Unchanged {
		o.Windows = nil
	}
	return o, l.record(b.State, todo, w.floor(b.Now))
}

func (b *Build) sourceColumn(ctx context.Context, query, name string) (engine.Column, error) {
	columns, err := b.Tx.Describe(ctx, query)
	if err != nil {
		return engine.Column{}, err
	}
	picked, err := pick(columns, name)
	if err != nil {
		return engine.Column{}, err
	}
	return picked[0], nil
}

// backfill writes all of the source as one window, which it returns.
func (w Windowed) backfill(ctx context.Context, b *Build) (ranges, error) {
	column, err := b.sourceColumn(ctx, b.Source, w.Column)
	if err != nil {
		return nil, err
	}
	where := b.ref("", column.Name) + " IS NOT NULL"
	if !w.Start.IsZero() {
		where = b.instant("", column) + " >= " + b.timeLiteral(w.Start)
	}
	rows, err := b.Stage(ctx, filter(b.Source, where))
	if err != nil {
		return nil, err
	}
	first, last, ok, err := b.timeExtent(ctx, column, b.table(rows.Table))
	if err != nil {
		return nil, err
	}
	var all ranges
	if ok {
		all = ranges{{cmp.Or(w.Start.UTC(), w.floor(first)), w.floor(last).Add(w.interval())}}
	}
	return all, w.apply(ctx, b, rows, all)
}

// fill runs the source once for all the windows.
func (w Windowed) fill(ctx context.Context, b *Build, todo ranges) error {
	column, err := b.sourceColumn(ctx, b.Source, w.Column)
	if err != nil {
		return err
	}
	rows, err := b.Stage(ctx, filter(b.Source, b.within(column, todo)))
	if err != nil {
		return err
	}
	err = w.apply(ctx, b, rows, todo)
	if _, repeats := errors.AsType[*DuplicateKeyError](err); !repeats {
		return err
	}
	// A key may come once in each window, and the last one wins.
	for _, span := range todo {
		if err := w.mergeInTurn(ctx, b, rows, column, span); err != nil {
			return err
		}
	}
	return nil
}

func (w Windowed) mergeInTurn(ctx context.Context, b *Build, rows *Rows, column engine.Column, span Window) error {
	for !span.empty() {
		first, _, ok, err := b.timeExtent(ctx, column, b.table(rows.Table)+" WHERE "+b.within(column, ranges{span}))
		if !ok {
			return err
		}
		one := ranges{{span.Start, earlier(w.floor(first).Add(w.interval()), span.End)}}
		part, err := b.Stage(ctx, filter(b.selectAll(rows), b.within(column, one)))
		if err != nil {
			return err
		}
		if err := w.apply(ctx, b, part, one); err != nil {
			return err
		}
		span.Start = one[0].End
	}
	return nil
}

func (w Windowed) apply(ctx context.Context, b *Build, rows *Rows, windows ranges) error {
	inside := func(c engine.Column) string { return b.within(c, windows) }
	if len(w.Key) == 0 {
		return b.overwriteBy(ctx, rows, w.OnSchemaChange, w.Column, inside)
	}
	merge := Merge{Key: w.Key, NullKeys: w.NullKeys, OnSchemaChange: w.OnSchemaChange}
	return b.applyBeyond(ctx, merge, rows, w.Column, inside, func(c engine.Column, from string) error {
		first, last, ok, err := b.timeExtent(ctx, c, from)
		if ok {
			b.written.Windows = append(b.written.Windows, Window{w.floor(first), w.floor(last).Add(w.interval())})
		}
		return err
	})
}

// overwriteBy admits rows, and puts them in place of those whose column meets a condition.
func (b *Build) overwriteBy(ctx context.Context, rows *Rows, policy SchemaPolicy, column string, where func(engine.Column) string) error {
	rows, err := b.admit(ctx, rows, policy)
	if err != nil {
		return err
	}
	picked, err := pick(b.Existing, column)
	if err != nil {
		return err
	}
	return b.Overwrite(ctx, where(picked[0]), rows)
}

func (b *Build) within(column engine.Column, windows ranges) string {
	at := b.instant("", column)
	conditions := make([]string, 0, len(windows))
	for _, w := range windows {
		conditions = append(conditions, "("+at+" >= "+b.timeLiteral(w.Start)+" AND "+at+" < "+b.timeLiteral(w.End)+")")
	}
	return anyOf(conditions)
}

// timeExtent returns a column's least and greatest times. They come as text, so
// that no driver's idea of a time zone has a say.
func (b *Build) timeExtent(ctx context.Context, column engine.Column, from string) (first, last time.Time, ok bool, err error) {
	d, at := b.dialect(), b.instant("", column)
	text := func(aggregate string) string {
		return d.Text(b.timestamp(aggregate+"("+at+")"), d.Types.OrStandard().Timestamp)
	}
	var least, greatest sql.NullString
	if err := b.scan(ctx, "SELECT "+text("min")+", "+text("max")+" FROM "+from, &least, &greatest); err != nil || !least.Valid {
		return first, last, false, err
	}
	if first, err = time.Parse(time.DateTime, least.String); err == nil {
		last, err = time.Parse(time.DateTime, greatest.String)
	}
	if err != nil {
		return first, last, false, fmt.Errorf("column %q runs from %s to %s: filter out times that are not in the years 1 to 9999: %w", column.Name, least.String, greatest.String, err)
	}
	return first, last, true, nil
}
