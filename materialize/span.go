package materialize

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Grain is the step by which a [Cursor] moves. Among times, a coarser grain is greater.
type Grain int

// The grains. Times are cut in UTC.
const (
	GrainSecond Grain = iota + 1
	GrainMinute
	GrainHour
	GrainDay
	GrainMonth
	GrainYear
	// GrainInteger is for a cursor that is a whole number.
	GrainInteger
)

const day = 24 * time.Hour

var (
	grainNames = []string{"second", "minute", "hour", "day", "month", "year", "integer"}
	grainSpans = []Span{{Duration: time.Second}, {Duration: time.Minute}, {Duration: time.Hour}, {Duration: day}, {Months: 1}, {Months: 12}, {Count: 1}}
)

// ParseGrain returns the grain that [Grain.String] calls name.
func ParseGrain(name string) (Grain, error) {
	i := slices.Index(grainNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("unknown grain %q: use one of %s", name, commas(grainNames))
	}
	return Grain(i + 1), nil
}

// String returns the grain's name, such as "hour".
func (g Grain) String() string {
	if !g.valid() {
		return fmt.Sprintf("Grain(%d)", int(g))
	}
	return grainNames[g-1]
}

func (g Grain) valid() bool { return GrainSecond <= g && g <= GrainInteger }

// A position on a cursor is the integer itself, or microseconds since 1970.

func (g Grain) floor(p int64) int64 {
	t := time.UnixMicro(p).UTC()
	switch g {
	case GrainInteger:
		return p
	case GrainYear:
		return time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	case GrainMonth:
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	return t.Truncate(grainSpans[g-1].Duration).UnixMicro()
}

// next returns the start of the grain after the one that holds p.
func (g Grain) next(p int64) int64 { return g.move(g.floor(p), grainSpans[g-1], 1) }

func (g Grain) ceil(p int64) int64 {
	if g.floor(p) == p {
		return p
	}
	return g.next(p)
}

// move goes forward by s if sign is 1, and back if it is -1.
func (g Grain) move(p int64, s Span, sign int64) int64 {
	if g == GrainInteger {
		step := sign * (s.Count + int64(s.Duration/time.Second))
		switch {
		case step > 0 && p > math.MaxInt64-step:
			return math.MaxInt64
		case step < 0 && p < math.MinInt64-step:
			return math.MinInt64
		}
		return p + step
	}
	t := time.UnixMicro(p).UTC()
	moved := t.AddDate(0, int(sign)*s.Months, 0)
	if moved.Day() != t.Day() {
		// A month before 31 March is the end of February.
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return moved.Add(time.Duration(sign) * s.Duration).UnixMicro()
}

// Span is a distance along a [Cursor]: Months and Duration for a time, Count for
// an integer. An integer cursor takes a Duration as that many seconds.
type Span struct {
	Months   int
	Duration time.Duration
	Count    int64
}

var (
	spanPart  = regexp.MustCompile(`^(\d+)\s*(mo|[ywdhms])\s*`)
	spanUnits = map[string]Span{
		"y": {Months: 12}, "mo": {Months: 1}, "w": {Duration: 7 * day}, "d": {Duration: day},
		"h": {Duration: time.Hour}, "m": {Duration: time.Minute}, "s": {Duration: time.Second},
	}
)

const maxMonths = 12 * 10000

// ParseSpan reads a whole number, or amounts of y, mo, w, d, h, m and s, such as "1d6h".
func ParseSpan(text string) (Span, error) {
	rest := strings.TrimSpace(text)
	if n, err := strconv.ParseInt(rest, 10, 64); err == nil && n >= 0 {
		return Span{Count: n}, nil
	}
	var s Span
	for first := true; first || rest != ""; first = false {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil {
			return Span{}, fmt.Errorf("bad duration %q: write a whole number, or amounts of y, mo, w, d, h, m and s, such as 1d6h", text)
		}
		n, err := strconv.ParseInt(part[1], 10, 64)
		unit := spanUnits[part[2]]
		if err != nil || unit.Months > 0 && n > maxMonths || unit.Duration > 0 && n > int64((math.MaxInt64-s.Duration)/unit.Duration) {
			return Span{}, fmt.Errorf("duration %q is too long", text)
		}
		s.Months += int(n) * unit.Months
		s.Duration += time.Duration(n) * unit.Duration
		rest = rest[len(part[0]):]
	}
	return s, nil
}

func (s Span) zero() bool { return s == Span{} }

func (s *settings) span(name string, span Span, g Grain) *settings {
	if span.zero() {
		return s
	}
	s.refuse(span.Months < 0 || span.Duration < 0 || span.Count < 0, "has a negative %s", name)
	s.refuse(g == GrainInteger && span.Months != 0, "is an integer, so its %s cannot be in months", name)
	s.refuse(g == GrainInteger && span.Duration%time.Second != 0, "is an integer, so its %s cannot be part of a second", name)
	s.refuse(g != GrainInteger && span.Count != 0, "is a time, so its %s needs a unit, such as 1d", name)
	if g == GrainInteger {
		return s.text(name, strconv.FormatInt(g.move(0, span, 1), 10))
	}
	return s.text(name, fmt.Sprintf("%dmo %s", span.Months, span.Duration))
}
