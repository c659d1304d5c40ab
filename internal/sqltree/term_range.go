package sqltree

import (
	"strconv"
	"strings"
	"time"
)

// slack says how far a time can lie before and after one that is made from it.
type slack struct{ before, after time.Duration }

const (
	day = 24 * time.Hour
	// zoneSlack is more than any zone's offset, and any change of one.
	zoneSlack = day
	// maxSlack keeps sums far from overflow.
	maxSlack = 20 * 366 * day
)

// unitLengths holds the greatest length of each unit.
var unitLengths = map[string]time.Duration{
	"microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute,
	"hour": time.Hour, "day": day, "week": 7 * day, "month": 31 * day, "quarter": 92 * day, "year": 366 * day,
}

func unitLength(unit string) (time.Duration, bool) {
	d, ok := unitLengths[strings.TrimSuffix(Fold(unit), "s")]
	return d, ok
}

// timeColumn returns the column that a term rounds or shifts, and by how much. It is nil for any other term.
func (t *term) timeColumn() (*term, slack) {
	var total slack
	for t.column == nil {
		of, s, ok := t.rounding()
		if !ok || !of.typ.isTime() {
			return nil, slack{}
		}
		if t.typ == instantType || of.typ == instantType {
			s.before += zoneSlack
			s.after += zoneSlack
		}
		total.before += s.before
		total.after += s.after
		if max(total.before, total.after) > maxSlack {
			return nil, slack{}
		}
		t = of
	}
	return t, total
}

// rounding returns the argument that the top of a term rounds or shifts, should that be a time.
func (t *term) rounding() (of *term, s slack, ok bool) {
	if cast, isCast := t.node.(*Cast); isCast {
		to := typeNamed(cast.Type)
		switch {
		case to == dateType:
			s.after = day
		case to.family == clockFamily || t.args[0].typ.family == clockFamily:
			s = slack{time.Second, time.Second}
		}
		return t.args[0], s, to.isTime()
	}
	if len(t.args) != 2 {
		return nil, s, false
	}
	first, second := t.args[0], t.args[1]
	switch t.name() {
	case "date_trunc", "datetrunc":
		s.after, ok = unitLength(first.text())
		return second, s, ok
	case "time_bucket":
		s.after, ok = first.length()
		if second.typ == dateType { // the bucket's start is cut to its day
			s.after += day
		}
		return second, s, ok
	case "timezone":
		return second, s, first.text() != "" && (second.typ == timestampType || second.typ == instantType)
	case "+":
		s.before, ok = second.length()
	case "-":
		s.after, ok = second.length()
	}
	return first, s, ok
}

// text returns the value of a literal, or "".
func (t *term) text() string {
	if c, ok := t.node.(*Const); ok {
		return c.Value
	}
	return ""
}

// length returns the greatest length of a literal interval of one unit that is not negative.
func (t *term) length() (time.Duration, bool) {
	var count, unit string
	switch n := t.node.(type) {
	case *Interval:
		count, unit = t.args[0].text(), n.Unit
	case *Cast:
		if n.Type == "INTERVAL" {
			count, unit, _ = strings.Cut(t.args[0].text(), " ")
		}
	}
	n, err := strconv.ParseUint(count, 10, 31)
	d, ok := unitLength(unit)
	if err != nil || !ok || time.Duration(n) > maxSlack/d {
		return 0, false
	}
	return time.Duration(n) * d, true
}
