package materialize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// A table keeps, in a companion, a digest of each window of each feed as it last
// read it. Comparing those with the feed finds late, changed and missing rows,
// however the feed is built and whichever of its versions the table last read.

const digestsLabel = "_digests"

// digest describes a feed's rows in one window. It is zero if there are none.
type digest struct {
	rows int64
	// at and end are the least and greatest of feed.at, and first and last of feed.raw.
	at, end, first, last int64
}

// windowChange is a window in which a feed has changed.
type windowChange struct {
	window  interval.Interval
	was, is digest
}

// comparison is how a feed differs from its last version.
type comparison struct {
	// unknown is true if there is no last version to compare with.
	unknown bool
	// changes are in order. nulls is true if the rows that have no position have changed.
	changes []windowChange
	nulls   bool
	// oldestSame is the first position in a window that has not changed, and newest the last of all.
	oldestSame, newest int64
	// retimed is true if the oldest window has the rows that it had, though some at other times.
	retimed bool
}

func shortHash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// compare takes a feed's digests, to be saved in place of the old ones. It
// leaves out the windows that are new and lie in skip.
func (s *sweep) compare(ctx context.Context, f *feed, was seen, skip interval.Set) (c comparison, is seen, err error) {
	columns := f.digested()
	is = seen{Version: f.Version, Definition: f.Definition, Columns: shortHash(each(columns, func(c engine.Column) string { return c.Name + " " + c.Type })), Probe: was.Probe, Untimed: was.Untimed}
	is.Place = shortHash(s.grid.Months, s.grid.Length, s.proved, f.raw.Name, f.at.Name)
	if is == was && f.Version != "" {
		return c, is, nil
	}
	probe := []engine.Column{{Name: "n", Type: s.b.dialect().Types.OrStandard().BigInt}}
	if is.Probe, err = s.b.checksum(ctx, probe, subquery("SELECT 1 AS n", "_probe")); err != nil {
		return c, is, err
	}
	now, err := s.takeDigests(ctx, f, columns)
	if err != nil {
		return c, is, err
	}
	// A new definition keeps the table's old rows, though its inputs now give others.
	c.unknown = is.Place != was.Place || s.b.QueryChanged && (is.Definition != was.Definition || f == s.output)
	if c.unknown {
		s.replaceDigests(f, nil, now)
		is.Untimed, err = s.untimed(ctx, f, now)
		return c, is, err
	}
	if now.Count == 0 && f.Kind != InputKept { // it says nothing of where its rows will start
		return c, was, nil
	}
	same := []string{"_window", "_rows", "_sum"}
	if is.Probe != was.Probe || s.b.QueryChanged && is.Columns != was.Columns {
		same = []string{"_window", "_rows", "_first", "_last"}
	}
	old := subquery("SELECT * FROM "+s.digests()+" WHERE "+f.isInput(), "_old")
	on := s.b.sameKey("_old", "_new", digestColumns(s.b.dialect(), same...), &Rows{notNull: map[string]bool{"_window": true}})
	gone, err := s.b.Stage(ctx, "SELECT * FROM "+old+" WHERE NOT "+s.b.anyRow(s.b.table(now.Table)+" AS _new", on))
	if err != nil {
		return c, is, err
	}
	came, err := s.b.Stage(ctx, "SELECT * FROM "+s.b.table(now.Table)+" AS _new WHERE NOT "+s.b.anyRow(old, on))
	if err != nil {
		return c, is, err
	}
	if c, err = s.readChanges(ctx, now, gone, came, skip); err != nil {
		return c, is, err
	}
	if len(c.changes) > 0 && c.changes[0].window.Start <= c.oldestSame {
		if is.Untimed, err = s.untimed(ctx, f, now); err != nil {
			return c, is, err
		}
		// A feed of its last few rows may give the same values again, but then all of it moves on.
		oldest := c.changes[0]
		c.retimed = is.Untimed != "" && is.Untimed == was.Untimed && (oldest.is.last <= oldest.was.last || c.oldestSame != interval.Max)
	}
	if !slices.Contains(same, "_sum") {
		gone, came = nil, now
	}
	s.replaceDigests(f, gone, came)
	return c, is, nil
}

// untimed digests the rows of a feed's oldest window without their times, to tell a corrected time
// from a row that has dropped off. It takes unread columns too, since those may be what names a row.
// It is empty if those columns do not tell the rows apart.
func (s *sweep) untimed(ctx context.Context, f *feed, digests *Rows) (string, error) {
	columns := slices.DeleteFunc(without(f.columns, f.at.Name, f.raw.Name), func(c engine.Column) bool {
		return isTime(s.b.dialect().ParseType(c.Type))
	})
	if f.Kind == InputKept || len(columns) == 0 {
		return "", nil
	}
	var first sql.NullInt64
	if err := s.b.scan(ctx, "SELECT min(_at) FROM "+s.b.table(digests.Table), &first); err != nil || !first.Valid {
		return "", err
	}
	window := s.grid.Window(first.Int64)
	var rows, distinct int64
	var sum sql.NullString
	d := s.b.dialect()
	query := fmt.Sprintf("SELECT count(*), count(DISTINCT %s), %s FROM %s WHERE %s", d.RowHash(columns), d.Checksum(columns), f.from, f.within(f.at, window))
	if err := s.b.scan(ctx, query, &rows, &distinct, &sum); err != nil || distinct < rows {
		return "", err
	}
	return shortHash(window.Start, rows, sum.String), nil
}

// digested returns the columns whose changes count, in an order that the source cannot change.
func (f *feed) digested() []engine.Column {
	columns := slices.DeleteFunc(slices.Clone(f.columns), func(c engine.Column) bool {
		return f.Uses != nil && !hasName(f.Uses, c.Name) && c != f.raw
	})
	slices.SortFunc(columns, func(a, b engine.Column) int { return cmp.Compare(a.Name, b.Name) })
	return columns
}

func (f *feed) isInput() string { return "_input = '" + shortHash(f.Name) + "'" }

func (s *sweep) digests() string { return s.b.table(s.b.Companion(digestsLabel)) }

var digestNames = []string{"_input", "_window", "_rows", "_at", "_end", "_first", "_last", "_sum"}

func digestColumns(d *engine.Dialect, names ...string) []engine.Column {
	columns := make([]engine.Column, len(names))
	for i, name := range names {
		columns[i] = engine.Column{Name: name, Type: d.Types.OrStandard().BigInt}
		if name == "_input" || name == "_sum" {
			columns[i].Type = d.Types.OrStandard().Text
		}
	}
	return columns
}

func (s *sweep) takeDigests(ctx context.Context, f *feed, columns []engine.Column) (*Rows, error) {
	d := s.b.dialect()
	return s.b.Stage(ctx, fmt.Sprintf(
		"SELECT %s AS _input, coalesce(%s, %d) AS _window, count(*) AS _rows, %s AS _at, %s AS _end, %s AS _first, %s AS _last, %s AS _sum FROM %s GROUP BY 2",
		d.Cast("'"+shortHash(f.Name)+"'", d.Types.OrStandard().Text), f.label(f.at), interval.Min+1,
		f.bound("min", f.at), f.bound("max", f.at), f.bound("min", f.raw), f.bound("max", f.raw), d.Checksum(columns), f.from))
}

// replaceDigests has the next save put some of a feed's digests in place of others, or of all if gone is nil.
func (s *sweep) replaceDigests(f *feed, gone, came *Rows) {
	table := s.digests()
	switch {
	case !s.Digests:
		s.Digests = true
		s.unsaved = append(s.unsaved, "DROP TABLE IF EXISTS "+table, "CREATE TABLE "+table+s.b.definition(digestColumns(s.b.dialect(), digestNames...)))
	case gone == nil:
		s.unsaved = append(s.unsaved, "DELETE FROM "+table+" WHERE "+f.isInput())
	case gone.Count > 0:
		s.unsaved = append(s.unsaved, "DELETE FROM "+table+" WHERE "+f.isInput()+" AND _window IN (SELECT _window FROM "+s.b.table(gone.Table)+")")
	}
	if came.Count > 0 {
		s.unsaved = append(s.unsaved, "INSERT INTO "+table+" "+s.b.selectAll(came))
	}
}

func (s *sweep) readChanges(ctx context.Context, now, gone, came *Rows, skip interval.Set) (c comparison, err error) {
	if gone.Count+came.Count == 0 {
		return c, nil
	}
	b, at := s.b, engine.Column{Name: "_at", Type: s.b.dialect().Types.OrStandard().BigInt}
	const list = "_rows, _at, _end, _first, _last"
	query := fmt.Sprintf("SELECT 0, %[1]s FROM %[2]s UNION ALL SELECT 1, %[1]s FROM %[3]s WHERE %[4]s OR _window IN (SELECT _window FROM %[2]s)",
		list, b.table(gone.Table), b.table(came.Table), axis{b: b}.withinOrNull(at, interval.Of(interval.All).Minus(skip...)))
	changes := map[int64]windowChange{}
	var side, rows int64
	var values [4]sql.NullInt64
	err = b.eachRow(ctx, query, []any{&side, &rows, &values[0], &values[1], &values[2], &values[3]}, func() {
		if !values[0].Valid {
			c.nulls = true
			return
		}
		window, d := s.grid.Window(values[0].Int64), digest{rows, values[0].Int64, values[1].Int64, values[2].Int64, values[3].Int64}
		change := changes[window.Start]
		if change.window = window; side == 0 {
			change.was = d
		} else {
			change.is = d
		}
		changes[window.Start] = change
	})
	if err != nil {
		return c, err
	}
	for _, start := range slices.Sorted(maps.Keys(changes)) {
		c.changes = append(c.changes, changes[start])
	}
	err = b.scan(ctx, fmt.Sprintf("SELECT coalesce(min(CASE WHEN _came._window IS NULL THEN _now._at END), %d), coalesce(max(_now._end), %d) FROM %s AS _now LEFT JOIN %s AS _came ON _came._window = _now._window",
		interval.Max, interval.Min+1, b.table(now.Table), b.table(came.Table)), &c.oldestSame, &c.newest)
	return c, err
}

// lost returns where rows have dropped off the old end of a feed.
func (c comparison) lost() interval.Set {
	if c.retimed {
		return nil
	}
	var lost []interval.Interval
	sure := false
	for _, change := range c.changes {
		was, is := change.was, change.is
		if was.rows == 0 {
			continue
		}
		advanced := is.first > was.first
		all := is.rows == 0 || is.last < was.first || advanced && is.last < was.last
		// Where all of a window's rows have one date, only their number shows that some have gone.
		tied := was.first == was.last && is.rows < was.rows
		if change.window.Start > c.oldestSame || !all && !advanced && !tied {
			break
		}
		sure = sure || all || advanced
		if advanced && !all {
			lost = append(lost, interval.Interval{Start: change.window.Start, End: wholeFrom(is.at, is.first)})
			break
		}
		if change.window.End > c.newest { // newer rows may yet come
			change.window.End = was.end + 1
		}
		lost = append(lost, change.window)
	}
	if !sure {
		return nil
	}
	return interval.Of(lost...)
}

// wholeFrom returns the first position of the output that has lost no input
// rows, if the first that is left has the value raw and bears on position at.
func wholeFrom(at, raw int64) int64 {
	if at == raw {
		return at
	}
	return at + 1
}
