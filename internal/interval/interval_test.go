package interval

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// bits is a set as the positions that it holds, from -1 (and all below) to 30 (and all above).
func bits(s Set) (held uint32) {
	for p := int64(-1); p <= 30; p++ {
		if slices.ContainsFunc(s, func(i Interval) bool { return i.Start <= p && p < i.End }) {
			held |= 1 << (p + 1)
		}
	}
	return held
}

func TestSetsAgreeWithBitmaps(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func() (all []Interval) {
		for range rng.IntN(6) {
			start := rng.Int64N(24)
			all = append(all, []Interval{{start, start + rng.Int64N(6)}, {start, start + 1}, {start, start + 2}, From(start + 6), Before(start / 4)}[rng.IntN(5)])
		}
		return all
	}
	for range 5000 {
		x, y := draw(), draw()
		s := Of(x...)
		for name, c := range map[string]struct {
			got  Set
			want uint32
		}{
			"union":     {s.Union(y...), bits(x) | bits(y)},
			"minus":     {s.Minus(y...), bits(x) &^ bits(y)},
			"intersect": {s.Intersect(y...), bits(x) & bits(y)},
		} {
			if bits(c.got) != c.want || !slices.Equal(c.got, Of(c.got...)) {
				t.Fatalf("%s of %v and %v is %v", name, x, y, c.got)
			}
		}
		if len(y) > 0 && s.Overlaps(y[0]) != (bits(x)&bits(y[:1]) != 0) {
			t.Fatalf("%v overlaps %v: %v", s, y[0], s.Overlaps(y[0]))
		}
		if c := s.Coarsen(2); len(c) != min(len(s), 2) || len(s.Minus(c...)) > 0 || c.Hull() != s.Hull() {
			t.Fatalf("%v coarsens to %v", s, c)
		}
	}
}

func TestGrids(t *testing.T) {
	at := func(year, month, day int) int64 {
		return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	for _, c := range []struct {
		grid Grid
		p    int64
		want Interval
	}{
		{Grid{}, -7, Interval{-7, -6}},
		{Grid{Length: 24 * time.Hour}, at(1969, 12, 31) + 5, Interval{at(1969, 12, 31), 0}},
		{Grid{Length: 7 * 24 * time.Hour}, at(2025, 3, 9), Interval{at(2025, 3, 3), at(2025, 3, 10)}},
		{Grid{Months: 1}, at(2024, 2, 29), Interval{at(2024, 2, 1), at(2024, 3, 1)}},
		{Grid{Months: 12}, at(2024, 12, 31), Interval{at(2024, 1, 1), at(2025, 1, 1)}},
	} {
		if got := c.grid.Window(c.p); got != c.want || c.grid.Cover(All) != All {
			t.Errorf("%+v puts %d in %v, want %v", c.grid, c.p, got, c.want)
		}
	}
	if got := AddTime(at(2025, 3, 31), -1, 0); got != at(2025, 2, 28) {
		t.Errorf("a month before 31 March is %s", Time(got))
	}
}
