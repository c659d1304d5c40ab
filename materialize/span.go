package materialize

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/duration"
	"github.com/interlace-go/interlace/internal/interval"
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

// span returns the length of a grain.
func (g Grain) span() Span {
	if !g.valid() {
		return Span{}
	}
	return grainSpans[g-1]
}

func (g Grain) grid() interval.Grid {
	return interval.Grid{Months: g.span().Months, Length: g.span().Duration}
}

// Span is a distance along a [Cursor]: Months and Duration for a time, Count for
// an integer. An integer cursor takes a Duration as that many seconds.
type Span struct {
	Months   int           `json:"months,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Count    int64         `json:"count,omitempty"`
}

// ParseSpan reads a whole number, or amounts of y, mo, w, d, h, m and s, such as "1d6h".
func ParseSpan(text string) (Span, error) {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n >= 0 {
		return Span{Count: n}, nil
	}
	months, d, err := duration.ParseCalendar(text)
	return Span{Months: months, Duration: d}, err
}

func (s Span) zero() bool { return s == Span{} }

// steps is how far s goes along an integer.
func (s Span) steps() int64 { return s.Count + int64(s.Duration/time.Second) }

func (s *settings) span(name string, span Span, g Grain) *settings {
	if span.zero() {
		return s
	}
	s.refuse(span.Months < 0 || span.Duration < 0 || span.Count < 0, "has a negative %s", name)
	s.refuse(g == GrainInteger && span.Months != 0, "is an integer, so its %s cannot be in months", name)
	s.refuse(g == GrainInteger && span.Duration%time.Second != 0, "is an integer, so its %s cannot be part of a second", name)
	s.refuse(g != GrainInteger && span.Count != 0, "is a time, so its %s needs a unit, such as 1d", name)
	if g == GrainInteger {
		return s.text(name, strconv.FormatInt(span.steps(), 10))
	}
	return s.text(name, fmt.Sprintf("%dmo %s", span.Months, span.Duration))
}
