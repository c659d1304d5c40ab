package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// step is a whole number of months, days, hours, minutes, seconds or microseconds.
type step struct {
	count value
	unit  string
}

// units gives each unit of time as a multiple of a step's unit.
var units = map[string]struct {
	factor int
	unit   string
}{
	"year": {12, "month"}, "quarter": {3, "month"}, "month": {1, "month"}, "week": {7, "day"}, "day": {1, "day"},
	"hour": {1, "hour"}, "minute": {1, "minute"}, "second": {1, "second"},
	"millisecond": {1000, "microsecond"}, "microsecond": {1, "microsecond"},
}

// unitName returns the usual name of a unit or a part of a date.
func unitName(name string) string {
	name = sqltree.Fold(name)
	if usual, ok := map[string]string{
		"y": "year", "yr": "year", "mon": "month", "mons": "month", "w": "week", "weekofyear": "week", "d": "day", "dayofmonth": "day",
		"h": "hour", "hr": "hour", "m": "minute", "min": "minute", "mins": "minute", "s": "second", "sec": "second", "secs": "second",
		"ms": "millisecond", "us": "microsecond", "dayofweek": "dow", "weekday": "dow", "dayofyear": "doy",
	}[name]; ok {
		return usual
	}
	return strings.TrimSuffix(name, "s")
}

// parseInterval reads text such as "1 year 2 days".
func parseInterval(text string) ([]step, bool) {
	fields := strings.Fields(text)
	if len(fields) == 0 || len(fields)%2 != 0 {
		return nil, false
	}
	var steps []step
	for pair := range slices.Chunk(fields, 2) {
		n, err := strconv.Atoi(pair[0])
		u, ok := units[unitName(pair[1])]
		if err != nil || !ok {
			return nil, false
		}
		steps = append(steps, step{integer(n * u.factor), u.unit})
	}
	return steps, true
}

// intervalOf is to_days and its kin, which is how DuckDB reads INTERVAL n DAY.
func intervalOf(unit string) rule {
	return func(p *printer, args []value) value {
		p.hint(args[0])
		if k := args[0].kind; k > nullKind && k != intKind {
			return p.refuse("an interval of a fractional number of " + unit + "s")
		}
		u := units[unit]
		return p.interval(step{p.product(args[0], integer(u.factor)), u.unit})
	}
}

// interval keeps its steps for shift. Few targets have a type that can hold them.
func (p *printer) interval(steps ...step) value {
	terms := make([]value, len(steps))
	for i, s := range steps {
		terms[i] = p.fill("{0} * INTERVAL '1 "+s.unit+"'", typ{}, s.count)
		if s.count.literal {
			terms[i] = raw("INTERVAL '" + s.count.text + " " + s.unit + "'")
		}
	}
	v := p.fill("({0})", typ{kind: intervalKind}, list(terms, " + "))
	v.steps = steps
	return v
}

func (p *printer) product(a, b value) value {
	x, aKnown := a.integer()
	y, bKnown := b.integer()
	switch {
	case bKnown && y == 1:
		return a
	case aKnown && x == 1:
		return b
	case aKnown && bKnown:
		return integer(x * y)
	}
	return p.fill("({0} * {1})", bigintType, a, b)
}

func (p *printer) scaleInterval(interval, by value) value {
	p.hint(by)
	if by.kind > nullKind && by.kind != intKind {
		return p.refuse("an interval times " + by.kind.String())
	}
	steps := slices.Clone(interval.steps)
	for i := range steps {
		steps[i].count = p.product(steps[i].count, by)
	}
	return p.interval(steps...)
}

// shift adds or subtracts an interval: months first, then days, then time.
// The result is a timestamp even for a date.
func (p *printer) shift(at, interval value, op string) value {
	p.hint(at)
	if at.kind > nullKind && !at.kind.temporal() {
		return p.refuse(at.kind.String() + " " + op + " INTERVAL")
	}
	t := timestampType
	if at.kind == instantKind {
		t = instantType
	}
	if p.hasIntervals() {
		if at.kind == nullKind || at.kind == instantKind { // days are added in UTC
			at = p.plainCast(at, timestampType)
		}
		return p.cast(p.fill("({0} "+op+" {1})", timestampType, at, interval), t)
	}
	if interval.steps == nil {
		return p.refuse("an interval that is not written out")
	}
	at = p.timestamp(at)
	for _, unit := range []string{"month", "day", "hour", "minute", "second", "microsecond"} {
		var counts []value
		for _, s := range interval.steps {
			if s.unit == unit {
				counts = append(counts, s.count)
			}
		}
		if len(counts) == 0 {
			continue
		}
		count := counts[0]
		if len(counts) > 1 {
			count = p.fill("({0})", bigintType, list(counts, " + "))
		}
		if op == "-" {
			count = p.negate(count)
		}
		at = p.addStep(at, step{count, unit})
	}
	return p.cast(at, t)
}

func (p *printer) addStep(at value, s step) value {
	form := "add interval"
	if s.unit == "microsecond" && p.has("add microseconds") {
		form = "add microseconds"
	} else if s.unit == "microsecond" {
		n, ok := s.count.integer()
		if !ok || n%1000 != 0 {
			return p.refuse("an interval of microseconds")
		}
		s = step{integer(n / 1000), "millisecond"}
	}
	return p.form(form, timestampType, at, s.count, raw(s.unit), raw(strings.ToUpper(s.unit)))
}

// shiftDays is a date plus or minus an integer.
func (p *printer) shiftDays(date, days value, op string) value {
	p.require(days)
	if days.kind > nullKind && days.kind != intKind {
		return p.refuse("DATE " + op + " " + days.kind.String())
	}
	if op == "-" {
		days = p.negate(days)
	}
	return p.form("add days", dateType, date, days)
}
