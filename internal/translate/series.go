package translate

import (
	"fmt"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// maxSeries bounds the rows of a series that has to be counted here.
const maxSeries = 100_000_000

// series prints range and generate_series, which differ in whether the end is included.
func (p *printer) series(f *sqltree.TableFunc) joined {
	name := f.Call.Name
	defer p.naming(name + "(…)")()
	if name != "range" && name != "generate_series" || len(f.Call.Args) < 1 || len(f.Call.Args) > 3 || f.Ordinality || f.Sample != nil {
		p.refuse("the table function "+name, "call it in a model on DuckDB, and select from that")
		return p.add("", nil, f.Alias, []column{{open: true}})
	}
	args := make([]value, len(f.Call.Args))
	for i, arg := range f.Call.Args {
		args[i] = p.operand(arg.Expr)
	}
	if len(args) == 1 {
		args = []value{integer(0), args[0]}
	}
	start, stop, by := args[0], args[1], append(args, integer(1))[2]
	t := bigintType
	if by.kind == intervalKind {
		t = wider(timestampType, common(args[:2]))
	} else {
		p.count(start)
		p.count(stop)
	}
	var sql value
	if p.has(name) {
		sql = p.form(name, t, p.plainCast(p.cast(start, t), t), p.cast(stop, t), by, raw(p.to.Quote(name)))
	} else {
		sql = p.counted(start, stop, by, name)
	}
	return p.add(sql.sql, []string{name}, f.Alias, []column{{name: name, value: value{typ: t}}})
}

// counted prints a series as a function of a row's number.
func (p *printer) counted(start, stop, by value, name string) value {
	n, ok := seriesLength(start, stop, by, name != "range")
	if !ok || n > maxSeries {
		return p.refuse(p.construct+" with these bounds", "give literal bounds, and start a series of months by the 28th")
	}
	from, index := p.rowNumbers(n)
	var v value
	if by.kind == intervalKind {
		if start.isString() {
			start = p.cast(start, timestampType)
		}
		v = p.shift(start, p.scaleInterval(by, index), "+")
	} else {
		v = p.plainCast(p.fill("{0} + {1}", bigintType, start, p.product(index, by)), bigintType)
	}
	return p.fill("(SELECT {0} AS {1} FROM {2} WHERE {3} < {4})", v.typ, v, raw(p.to.Quote(name)), raw(from), index, integer(n))
}

// rowNumbers returns sources whose product numbers at least n rows from zero.
func (p *printer) rowNumbers(n int) (from string, index value) {
	base, digits := 10, "(SELECT 0 AS n UNION ALL SELECT "+strings.Join(strings.Split("123456789", ""), " UNION ALL SELECT ")+") AS {1}"
	if p.has("numbers") {
		base = min(max(n, 2), 10_000)
		digits = p.Form("numbers")
	}
	var sources, terms []string
	for place := 1; place < n || place == 1; place *= base {
		alias := fmt.Sprint("_d", len(sources))
		terms = append(terms, fmt.Sprintf("%s.n * %d", alias, place))
		sources = append(sources, p.fill(digits, typ{}, integer(base-1), raw(alias)).sql)
	}
	return strings.Join(sources, " CROSS JOIN "), value{sql: "(" + strings.Join(terms, " + ") + ")", typ: bigintType}
}

// seriesLength counts a series whose arguments are literals.
func seriesLength(start, stop, by value, inclusive bool) (int, bool) {
	var from, to, stride int
	var ok [3]bool
	if by.kind != intervalKind {
		from, ok[0] = start.integer()
		to, ok[1] = stop.integer()
		stride, ok[2] = by.integer()
	} else if len(by.steps) == 1 && start.literal && stop.literal {
		var first, last time.Time
		first, ok[0] = parseTime(start.text)
		last, ok[1] = parseTime(stop.text)
		stride, ok[2] = by.steps[0].count.integer()
		from, to = int(first.UnixMicro()), int(last.UnixMicro())
		if unit := by.steps[0].unit; unit == "month" {
			// Counted in half months, so that an end between two steps is told from one on a step.
			months := (last.Year()-first.Year())*12 + int(last.Month()-first.Month())
			from, to, stride = 0, 2*months+last.Compare(first.AddDate(0, months, 0)), 2*stride
			ok[0] = ok[0] && first.Day() <= 28
		} else {
			stride *= map[string]int{"day": 86400e6, "hour": 3600e6, "minute": 60e6, "second": 1e6, "microsecond": 1}[unit]
		}
	}
	if ok != [3]bool{true, true, true} || stride == 0 || max(from, to, -from, -to) > 1<<61 {
		return 0, false
	}
	if stride < 0 {
		from, to, stride = -from, -to, -stride
	}
	if !inclusive {
		to--
	}
	if to < from {
		return 0, true
	}
	return (to-from)/stride + 1, true
}
