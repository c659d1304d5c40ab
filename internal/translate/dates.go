package translate

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// timestamp returns a date or a timestamp as a timestamp in UTC.
func (p *printer) timestamp(v value) value {
	if v.kind > nullKind && !v.kind.temporal() && !v.isString() {
		return p.refuse(p.construct + " on " + v.kind.String())
	}
	if !v.kind.known() {
		return p.plainCast(v, timestampType)
	}
	return p.cast(v, timestampType)
}

func (p *printer) date(v value) value {
	if v.kind == dateKind {
		return v
	}
	return p.plainCast(p.timestamp(v), dateType)
}

// parts are the integer parts of a timestamp, and truncations what it can be cut to.
var (
	truncations = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
	parts       = append([]string{"isoyear", "doy", "dow", "isodow"}, truncations...)
)

func datePart(p *printer, args []value) value {
	return part(unitName(p.constant(args[0], "part")))(p, args[1:])
}

func part(name string) rule {
	return func(p *printer, args []value) value {
		if name == "epoch" && args[0].kind == intervalKind {
			return p.form("interval seconds", doubleType, args[0])
		}
		if name == "epoch" {
			return divide(p, []value{p.microseconds(args[0]), integer(1e6)})
		}
		if !slices.Contains(parts, name) {
			return p.refuse("the date part " + name)
		}
		return p.adjust("after date part", p.form(name, bigintType, p.timestamp(args[0])))
	}
}

// microseconds counts from the start of 1970.
func (p *printer) microseconds(v value) value {
	return p.fill(p.dialect.Micros("{0}"), bigintType, p.timestamp(v))
}

func dateTrunc(p *printer, args []value) value {
	out := p.truncate(unitName(p.constant(args[0], "unit")), args[1])
	if args[1].kind == instantKind {
		return p.cast(out, instantType)
	}
	return out
}

func (p *printer) truncate(unit string, v value) value {
	if !slices.Contains(truncations, unit) {
		return p.refuse(p.construct + " by " + unit)
	}
	return p.form("date_trunc "+unit, timestampType, p.timestamp(v))
}

// bucketOrigin is the Monday from which DuckDB counts buckets that are not months.
var bucketOrigin = time.Date(2000, time.January, 3, 0, 0, 0, 0, time.UTC)

// timeBucket goes back from the start of the second, or of the month, to that of the bucket.
func timeBucket(p *printer, args []value) value {
	at := args[1]
	p.require(at)
	width, unit := bucketWidth(args[0].steps)
	if width <= 0 {
		return p.refuse(p.construct + " with a width that is not a literal of whole seconds, or of months")
	}
	start := p.truncate(unit, at)
	since := p.fill("(({0} - 2000) * 12 + {1} - 1)", bigintType, part("year")(p, args[1:]), part("month")(p, args[1:]))
	if unit == "second" {
		since = dateDiff(p, []value{p.str(unit), p.moment(bucketOrigin, timestampType), at})
	}
	past := p.fill("MOD(MOD({0}, {1}) + {1}, {1})", bigintType, since, integer(width))
	out := p.shift(start, p.interval(step{past, unit}), "-")
	if at.kind.temporal() {
		return p.cast(out, at.typ)
	}
	return out
}

// bucketWidth returns an interval in months or in seconds, or zero.
func bucketWidth(steps []step) (width int, unit string) {
	for _, s := range steps {
		n, ok := s.count.integer()
		switch {
		case ok && s.unit == "month" && unit != "second":
			width += n
			unit = "month"
		case ok && unitSeconds[s.unit] > 0 && unit != "month":
			width += n * unitSeconds[s.unit]
			unit = "second"
		default:
			return 0, ""
		}
	}
	return width, unit
}

var unitSeconds = map[string]int{"day": 86400, "hour": 3600, "minute": 60, "second": 1}

// atTimeZone gives an instant's local time, or the instant of a local time.
func atTimeZone(p *printer, args []value) value {
	defer p.naming("AT TIME ZONE")()
	zone, at := p.constant(args[0], "zone"), args[1]
	p.require(at)
	form, result := "local time", timestampType
	if at.kind != instantKind {
		form, result = "from local time", instantType
		at = p.timestamp(at)
	}
	switch {
	case strings.EqualFold(zone, "UTC"):
		return p.cast(at, result)
	case !strings.Contains(zone, "/"):
		return p.refuse("the zone "+zone, "engines read offsets and abbreviations differently; use a name such as Europe/Paris")
	}
	return p.form(form, result, at, args[0])
}

func (p *printer) daysBetween(from, to value) value {
	return p.form("days between", bigintType, p.date(from), p.date(to))
}

// dateDiff counts the boundaries crossed, except for weeks, which are whole sevens of days.
func dateDiff(p *printer, args []value) value {
	unit, from, to := unitName(p.constant(args[0], "unit")), args[1], args[2]
	difference := func(name string) value {
		return p.fill("({0} - {1})", bigintType, part(name)(p, []value{to}), part(name)(p, []value{from}))
	}
	switch unit {
	case "year":
		return difference("year")
	case "quarter":
		return p.fill("({0} * 4 + {1})", bigintType, difference("year"), difference(unit))
	case "month":
		return p.fill("({0} * 12 + {1})", bigintType, difference("year"), difference(unit))
	case "week":
		return divideWhole(p, []value{p.daysBetween(from, to), integer(7)})
	case "day":
		return p.daysBetween(from, to)
	case "microsecond":
		return p.fill("({0} - {1})", bigintType, p.microseconds(to), p.microseconds(from))
	}
	return p.form("time between", bigintType, p.truncate(unit, from), p.truncate(unit, to), raw(unit), raw(strings.ToUpper(unit)), integer(unitSeconds[unit]))
}

func strftime(p *printer, args []value) value {
	at, format := args[0], args[1]
	if at.isString() && !format.isString() {
		at, format = format, at
	}
	var b strings.Builder
	for rest := p.constant(format, "format"); rest != ""; {
		plain, after, found := strings.Cut(rest, "%")
		if p.FormatText != nil {
			plain = p.FormatText(plain)
		}
		b.WriteString(plain)
		if !found {
			break
		}
		specifier := "%" + after[:min(1, len(after))]
		if !p.has(specifier) {
			return p.refuse("the format " + strconv.Quote(specifier))
		}
		b.WriteString(p.Form(specifier))
		rest = after[1:]
	}
	return p.form("strftime", textType, p.timestamp(at), p.str(b.String()))
}

func formatted(format string) rule {
	return func(p *printer, args []value) value { return strftime(p, []value{args[0], p.str(format)}) }
}

// clock holds the functions that read the time, which SQL also allows without parentheses.
var clock = map[string]rule{
	"current_date":      simple(dateType, "current_date"),
	"current_timestamp": simple(instantType, "current_timestamp"),
	"localtimestamp":    simple(timestampType, "localtimestamp"),
}
