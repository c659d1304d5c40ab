// Package interval has the arithmetic of half-open intervals of a column.
//
// A position is an integer column's own value, or a time as microseconds since 1970.
package interval

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// Min and Max stand for no start and no end.
const (
	Min int64 = math.MinInt64
	Max int64 = math.MaxInt64
)

// Interval is the positions from Start up to, but not including, End. Its JSON is stored.
type Interval struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// All has no bounds.
var All = Interval{Min, Max}

// From returns the positions at and after start.
func From(start int64) Interval { return Interval{start, Max} }

// Before returns the positions before end.
func Before(end int64) Interval { return Interval{Min, end} }

// Empty reports whether i holds no position.
func (i Interval) Empty() bool { return i.Start >= i.End }

// Intersect returns the positions that are in both.
func (i Interval) Intersect(o Interval) Interval {
	return Interval{max(i.Start, o.Start), min(i.End, o.End)}
}

// Between returns the interval between two times. A zero time is no bound.
func Between(start, end time.Time) Interval {
	i := All
	if !start.IsZero() {
		i.Start = start.UnixMicro()
	}
	if !end.IsZero() {
		i.End = end.UnixMicro()
	}
	return i
}

// The years 1 to 9999 are all that every engine, and JSON, can spell.
var (
	firstTime = time.Time{}.UnixMicro()
	lastTime  = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// Time returns a position in UTC, or the zero time if it is outside the years 1 to 9999.
func Time(p int64) time.Time {
	if p <= firstTime || p >= lastTime {
		return time.Time{}
	}
	return time.UnixMicro(p).UTC()
}

// Set is intervals in order, none of which is empty or touches another.
type Set []Interval

// Of returns the set of the positions that are in any of the intervals.
func Of(all ...Interval) Set {
	var s Set
	for _, i := range slices.SortedFunc(slices.Values(all), func(a, b Interval) int { return cmp.Compare(a.Start, b.Start) }) {
		switch last := len(s) - 1; {
		case i.Empty():
		case last >= 0 && i.Start <= s[last].End:
			s[last].End = max(s[last].End, i.End)
		default:
			s = append(s, i)
		}
	}
	return s
}

// Union returns the positions that are in s or in any of the others.
func (s Set) Union(others ...Interval) Set { return Of(slices.Concat(s, Set(others))...) }

// Intersect returns the positions that are in s and in any of the others.
func (s Set) Intersect(others ...Interval) Set { return s.Minus(Set{All}.Minus(others...)...) }

// Minus returns the positions that are in s and in none of the others.
func (s Set) Minus(others ...Interval) Set {
	holes := Of(others...)
	var left Set
	for _, i := range s {
		for _, hole := range holes[holes.firstAfter(i.Start):] {
			if hole.Start >= i.End {
				break
			}
			if hole.Start > i.Start {
				left = append(left, Interval{i.Start, hole.Start})
			}
			i.Start = hole.End
		}
		if !i.Empty() {
			left = append(left, i)
		}
	}
	return left
}

// firstAfter returns the index of the first interval that ends after p.
func (s Set) firstAfter(p int64) int {
	return sort.Search(len(s), func(n int) bool { return s[n].End > p })
}

// Overlaps reports whether any position of i is in s.
func (s Set) Overlaps(i Interval) bool {
	n := s.firstAfter(i.Start)
	return n < len(s) && !s[n].Intersect(i).Empty()
}

// Hull returns the least interval that holds all of s.
func (s Set) Hull() Interval {
	if len(s) == 0 {
		return Interval{}
	}
	return Interval{s[0].Start, s[len(s)-1].End}
}

// Coarsen closes the narrowest gaps, until at most limit intervals are left.
func (s Set) Coarsen(limit int) Set {
	if len(s) <= limit {
		return s
	}
	gaps := Set{s.Hull()}.Minus(s...)
	slices.SortStableFunc(gaps, func(a, b Interval) int { return cmp.Compare(uint64(a.End-a.Start), uint64(b.End-b.Start)) })
	return s.Union(gaps[:len(s)-limit]...)
}
