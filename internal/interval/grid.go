package interval

import (
	"fmt"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// Grid cuts a column's positions into windows: of so many Months, or else of
// one Length. Times are cut in UTC, and weeks start on Monday. The zero Grid is
// that of an integer column, in which each value is a window.
type Grid struct {
	Months int
	Length time.Duration
}

// Integer reports whether the column is an integer, and not a time.
func (g Grid) Integer() bool { return g == Grid{} }

// Floor returns the start of the window that holds p.
func (g Grid) Floor(p int64) int64 {
	if g.Integer() || p == Min || p == Max {
		return p
	}
	t := time.UnixMicro(p).UTC()
	if g.Months == 0 {
		return t.Truncate(g.Length).UnixMicro()
	}
	month := t.Year()*12 + int(t.Month()) - 1
	month -= month % g.Months
	return time.Date(month/12, time.Month(month%12+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// Window returns the window that holds p.
func (g Grid) Window(p int64) Interval {
	start := g.Floor(p)
	if g.Integer() {
		return Interval{start, Add(start, 1)}
	}
	return Interval{start, AddTime(start, g.Months, g.Length)}
}

// Ceil returns p if a window starts there, or else the end of the one that holds it.
func (g Grid) Ceil(p int64) int64 {
	if g.Floor(p) == p {
		return p
	}
	return g.Window(p).End
}

// Cover returns the whole windows that hold i.
func (g Grid) Cover(i Interval) Interval { return Interval{g.Floor(i.Start), g.Ceil(i.End)} }

// Label returns SQL for an integer that is the same for values in the same
// window. The value is a timestamp, or for an integer grid an integer.
func (g Grid) Label(d *engine.Dialect, value string) string {
	var count string
	var size int64
	switch {
	case g.Integer():
		return value
	case g.Months > 0:
		count = fmt.Sprintf("(EXTRACT(YEAR FROM %[1]s) * 12 + EXTRACT(MONTH FROM %[1]s) - 1)", value)
		size = int64(g.Months)
	default:
		count = fmt.Sprintf("(%s + %d)", d.Micros(value), -firstTime)
		size = g.Length.Microseconds()
	}
	return d.Cast(fmt.Sprintf("%[1]s - mod(%[1]s, %d)", count, size), d.Types.OrStandard().BigInt)
}

// Add moves a position. No bound stays no bound, and an overflow becomes one.
func Add(p, step int64) int64 {
	switch {
	case p == Min || step < 0 && p < Min-step:
		return Min
	case p == Max || step > 0 && p > Max-step:
		return Max
	}
	return p + step
}

// AddTime moves a time by months, and then by a duration.
func AddTime(p int64, months int, d time.Duration) int64 {
	if months != 0 && p != Min && p != Max {
		t := time.UnixMicro(p).UTC()
		moved := t.AddDate(0, months, 0)
		if moved.Day() != t.Day() { // a month before 31 March is the end of February
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		p = moved.UnixMicro()
	}
	return Add(p, d.Microseconds())
}
