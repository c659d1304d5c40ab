package translate

import (
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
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

// parts holds the integer parts of a timestamp. Weeks are ISO weeks.
var parts = map[string]forms{
	"year":    {std: "EXTRACT(YEAR FROM {0})"},
	"quarter": {std: "EXTRACT(QUARTER FROM {0})"},
	"month":   {std: "EXTRACT(MONTH FROM {0})"},
	"day":     {std: "EXTRACT(DAY FROM {0})"},
	"hour":    {std: "EXTRACT(HOUR FROM {0})"},
	"minute":  {std: "EXTRACT(MINUTE FROM {0})"},
	"second":  {std: "EXTRACT(SECOND FROM {0})", pg: "FLOOR(EXTRACT(SECOND FROM {0}))"},
	"week":    {std: "EXTRACT(WEEK FROM {0})", my: "WEEK({0}, 3)", bq: "EXTRACT(ISOWEEK FROM {0})"},
	"isoyear": {std: "EXTRACT(ISOYEAR FROM {0})", my: "(YEARWEEK({0}, 3) DIV 100)", trino: "YEAR_OF_WEEK({0})"},
	"doy":     {std: "EXTRACT(DOY FROM {0})", my: "DAYOFYEAR({0})", bq: "EXTRACT(DAYOFYEAR FROM {0})"},
	"dow":     {pg: "EXTRACT(DOW FROM {0})", my: "(DAYOFWEEK({0}) - 1)", trino: "MOD(DAY_OF_WEEK({0}), 7)", bq: "(EXTRACT(DAYOFWEEK FROM {0}) - 1)"},
	"isodow":  {pg: "EXTRACT(ISODOW FROM {0})", my: "(WEEKDAY({0}) + 1)", trino: "DAY_OF_WEEK({0})", bq: "(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)"},
}

func datePart(p *printer, args []value) value {
	return part(unitName(p.constant(args[0], "part")))(p, args[1:])
}

func part(name string) rule {
	return func(p *printer, args []value) value {
		if name == "epoch" && args[0].kind == intervalKind {
			return p.form(forms{pg: "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION)"}, doubleType, args[0])
		}
		if name == "epoch" {
			return divide(p, []value{p.microseconds(args[0]), integer(1e6)})
		}
		f, ok := parts[name]
		if !ok {
			return p.refuse("the date part " + name)
		}
		v := p.form(f, bigintType, p.timestamp(args[0]))
		if p.to == sqltree.Postgres {
			return p.plainCast(v, bigintType)
		}
		return v
	}
}

// microseconds counts from the start of 1970.
func (p *printer) microseconds(v value) value {
	return p.form(forms{
		pg: "CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS BIGINT)",
		my: "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {0})",
		// No function of Trino's gives the microseconds as a number.
		trino: "(DATE_DIFF('second', TIMESTAMP '1970-01-01 00:00:00', DATE_TRUNC('second', {0})) * 1000000 + CAST(SUBSTR(CAST(CAST({0} AS TIMESTAMP(6)) AS VARCHAR), -6) AS BIGINT))",
		bq:    "UNIX_MICROS(TIMESTAMP({0}))",
	}, bigintType, p.timestamp(v))
}

// mysqlTruncations stands in for the date_trunc that MySQL lacks.
var mysqlTruncations = map[string]string{
	"year":    "MAKEDATE(YEAR({0}), 1)",
	"quarter": "MAKEDATE(YEAR({0}), 1) + INTERVAL (QUARTER({0}) - 1) QUARTER",
	"month":   "DATE_FORMAT({0}, '%Y-%m-01')",
	"week":    "DATE({0}) - INTERVAL WEEKDAY({0}) DAY",
	"day":     "DATE({0})",
	"hour":    "DATE_FORMAT({0}, '%Y-%m-%d %H:00:00')",
	"minute":  "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:00')",
	"second":  "DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s')",
}

func dateTrunc(p *printer, args []value) value {
	out := p.truncate(unitName(p.constant(args[0], "unit")), args[1])
	if args[1].kind == instantKind {
		return p.cast(out, instantType)
	}
	return out
}

func (p *printer) truncate(unit string, v value) value {
	mysql, ok := mysqlTruncations[unit]
	if !ok {
		return p.refuse(p.construct + " by " + unit)
	}
	return p.form(forms{
		std: "DATE_TRUNC('" + unit + "', {0})",
		my:  "CAST(" + mysql + " AS DATETIME(6))",
		bq:  "DATETIME_TRUNC({0}, " + strings.Replace(strings.ToUpper(unit), "WEEK", "ISOWEEK", 1) + ")",
	}, timestampType, p.timestamp(v))
}

func (p *printer) daysBetween(from, to value) value {
	return p.form(forms{
		pg: "CAST({1} - {0} AS BIGINT)", my: "DATEDIFF({1}, {0})", trino: "DATE_DIFF('day', {0}, {1})", bq: "DATE_DIFF({1}, {0}, DAY)",
	}, bigintType, p.date(from), p.date(to))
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
	seconds := map[string]int{"hour": 3600, "minute": 60, "second": 1}[unit]
	return p.form(forms{
		pg: "CAST(EXTRACT(EPOCH FROM {1} - {0}) / {4} AS BIGINT)", my: "TIMESTAMPDIFF({3}, {0}, {1})",
		trino: "DATE_DIFF('{2}', {0}, {1})", bq: "DATETIME_DIFF({1}, {0}, {3})",
	}, bigintType, p.truncate(unit, from), p.truncate(unit, to), raw(unit), raw(strings.ToUpper(unit)), integer(seconds))
}

// specifiers gives strftime's specifiers in each target's own format language.
var specifiers = map[byte]forms{
	'Y': {std: "%Y", pg: "YYYY"},
	'y': {std: "%y", pg: "YY"},
	'm': {std: "%m", pg: "MM"},
	'd': {std: "%d", pg: "DD"},
	'j': {std: "%j", pg: "DDD"},
	'H': {std: "%H", pg: "HH24"},
	'I': {std: "%I", pg: "HH12"},
	'p': {std: "%p", pg: "AM"},
	'M': {std: "%i", pg: "MI", bq: "%M"},
	'S': {std: "%S", pg: "SS"},
	'f': {my: "%f", pg: "US"},
	'b': {std: "%b", pg: "Mon"},
	'B': {std: "%M", pg: "FMMonth", bq: "%B"},
	'a': {std: "%a", pg: "Dy"},
	'A': {std: "%W", pg: "FMDay", bq: "%A"},
	'%': {std: "%%", pg: "%"},
}

func strftime(p *printer, args []value) value {
	at, format := args[0], args[1]
	if at.isString() && !format.isString() {
		at, format = format, at
	}
	var b strings.Builder
	for rest := p.constant(format, "format"); rest != ""; {
		plain, after, found := strings.Cut(rest, "%")
		if p.to == sqltree.Postgres {
			// Even when empty, the quotes keep two specifiers from reading as one.
			plain = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(plain) + `"`
		}
		b.WriteString(plain)
		if !found {
			break
		}
		if after == "" || specifiers[after[0]].pick(p.to) == "" {
			return p.refuse("the format " + strconv.Quote("%"+after[:min(1, len(after))]))
		}
		b.WriteString(specifiers[after[0]].pick(p.to))
		rest = after[1:]
	}
	return p.form(forms{std: "DATE_FORMAT({0}, {1})", pg: "TO_CHAR({0}, {1})", bq: "FORMAT_DATETIME({1}, {0})"},
		textType, p.timestamp(at), p.str(b.String()))
}

func formatted(format string) rule {
	return func(p *printer, args []value) value { return strftime(p, []value{args[0], p.str(format)}) }
}

// clock holds the functions that read the time, which SQL also allows without parentheses.
var clock = map[string]rule{
	"current_date":      simple(dateType, forms{std: "CURRENT_DATE"}),
	"current_timestamp": simple(instantType, forms{std: "CURRENT_TIMESTAMP(6)", bq: "CURRENT_TIMESTAMP()"}),
	"localtimestamp":    simple(timestampType, forms{std: "LOCALTIMESTAMP(6)", bq: "CURRENT_DATETIME()"}),
}
