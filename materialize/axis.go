package materialize

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// axis spells a column's positions and windows in SQL.
type axis struct {
	b    *Build
	grid interval.Grid
	// lenient takes text that is no position for NULL. An input may hold rows that the query leaves out.
	lenient bool
}

// times returns an axis for times, whose windows do not matter.
func (b *Build) times() axis { return axis{b: b, grid: GrainDay.grid()} }

// fits reports whether a column's own type is that of the positions.
func (a axis) fits(c engine.Column) bool {
	if a.grid.Integer() {
		return engine.ParseType(c.Type).Numeric()
	}
	return isTime(engine.ParseType(c.Type))
}

// value returns a column as something that compares with a literal.
func (a axis) value(alias string, c engine.Column) string {
	d, ref := a.b.dialect(), a.b.ref(alias, c.Name)
	types := d.Types.OrStandard()
	switch {
	case a.fits(c) && (a.grid.Integer() || engine.ParseType(c.Type).Scale <= 6):
		return ref
	case a.lenient && a.grid.Integer():
		return d.TryCast(ref, types.BigInt)
	case a.lenient:
		return d.TryCast(ref, types.Timestamp)
	case a.grid.Integer():
		return d.Cast(ref, types.BigInt)
	}
	return a.b.timestamp(ref)
}

// whole returns a value of c as a timestamp, or as a whole number.
func (a axis) whole(c engine.Column, value string) string {
	if !a.grid.Integer() {
		return a.b.timestamp(value)
	}
	if engine.ParseType(c.Type).Kind != engine.KindInteger {
		value = "floor(" + value + ")"
	}
	return a.b.dialect().Cast(value, a.b.dialect().Types.OrStandard().BigInt)
}

// bound returns the least or the greatest position in a column.
func (a axis) bound(aggregate string, c engine.Column) string {
	value := a.whole(c, aggregate+"("+a.value("", c)+")")
	if a.grid.Integer() {
		return value
	}
	return a.b.dialect().Micros(value)
}

// label returns an integer that is the same for the rows of one window.
func (a axis) label(c engine.Column) string {
	return a.grid.Label(a.b.dialect(), a.whole(c, a.value("", c)))
}

func (a axis) literal(p int64) string {
	if a.grid.Integer() {
		return strconv.FormatInt(p, 10)
	}
	return a.b.timeLiteral(time.UnixMicro(p))
}

// bounded is false for a position that stands for no bound.
func (a axis) bounded(p int64) bool {
	if a.grid.Integer() {
		return p != interval.Min && p != interval.Max
	}
	return !interval.Time(p).IsZero()
}

// within returns a condition that a column lies in a set. It never holds for NULL.
func (a axis) within(c engine.Column, set ...interval.Interval) string {
	value := a.value("", c)
	if len(set) <= 1 {
		return a.search(value, set)
	}
	// The hull lets the engine skip blocks.
	return "(" + a.between(value, interval.Set(set).Hull()) + " AND " + a.search(value, set) + ")"
}

// outside is the opposite of within, but never holds for NULL either.
func (a axis) outside(c engine.Column, set ...interval.Interval) string {
	return a.within(c, interval.Of(interval.All).Minus(set...)...)
}

// search is a binary search, so that a row costs little however many intervals there are.
func (a axis) search(value string, set interval.Set) string {
	if half := len(set) / 2; half > 2 {
		return fmt.Sprintf("CASE WHEN %s < %s THEN %s ELSE %s END", value, a.literal(set[half].Start), a.search(value, set[:half]), a.search(value, set[half:]))
	}
	conditions := make([]string, len(set))
	for n, i := range set {
		conditions[n] = a.between(value, i)
	}
	return anyOf(conditions)
}

func (a axis) between(value string, i interval.Interval) string {
	var conditions []string
	switch {
	case a.bounded(i.Start):
		conditions = append(conditions, value+" >= "+a.literal(i.Start))
	case i.Start > 0:
		return "FALSE"
	}
	switch {
	case a.bounded(i.End):
		conditions = append(conditions, value+" < "+a.literal(i.End))
	case i.End < 0:
		return "FALSE"
	case len(conditions) == 0:
		return value + " IS NOT NULL"
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

// extent returns the least interval that holds all of a column's values. It is empty if there are none.
func (a axis) extent(ctx context.Context, c engine.Column, from string) (interval.Interval, error) {
	var first, last sql.NullInt64
	var values int64
	query := "SELECT " + a.bound("min", c) + ", " + a.bound("max", c) + ", count(" + a.value("", c) + ") FROM " + from
	if err := a.b.scan(ctx, query, &first, &last, &values); err != nil || values == 0 {
		return interval.Interval{}, err
	}
	if !first.Valid || !last.Valid {
		return interval.Interval{}, fmt.Errorf("column %q has infinite times: filter them out", c.Name)
	}
	return interval.Interval{Start: first.Int64, End: interval.Add(last.Int64, 1)}, nil
}

// windows returns those in which a column has values.
func (a axis) windows(ctx context.Context, c engine.Column, from string) (interval.Set, error) {
	return a.readWindows(ctx, "SELECT "+a.bound("min", c)+" FROM "+from+" GROUP BY "+a.label(c))
}

// readWindows returns the windows that hold a query's positions.
func (a axis) readWindows(ctx context.Context, query string) (interval.Set, error) {
	var found []interval.Interval
	var at sql.NullInt64
	err := a.b.eachRow(ctx, query, []any{&at}, func() {
		if at.Valid {
			found = append(found, a.grid.Window(at.Int64))
		}
	})
	return interval.Of(found...), err
}

// move goes forward by a span if sign is 1, and back if it is -1.
func (a axis) move(p int64, s Span, sign int) int64 {
	if a.grid.Integer() {
		return interval.Add(p, int64(sign)*s.steps())
	}
	return interval.AddTime(p, sign*s.Months, time.Duration(sign)*s.Duration)
}

// past returns the positions that are not after a time. No integer is.
func (a axis) past(now time.Time) interval.Interval {
	if a.grid.Integer() {
		return interval.All
	}
	return interval.Before(now.UnixMicro() + 1)
}

// stored returns the extent of Target's values of a column within a set.
func (a axis) stored(ctx context.Context, column string, set ...interval.Interval) (interval.Interval, error) {
	c, ok := find(a.b.Existing, column)
	if !ok || len(set) == 0 {
		return interval.Interval{}, nil
	}
	return a.extent(ctx, c, a.b.target()+" WHERE "+a.within(c, set...))
}
