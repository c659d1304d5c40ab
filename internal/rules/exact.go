package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// The database gives text, and an interpolated figure, the type of the column,
// and rounds them to fit. A rule that let it would pass or fail by the rounding.

const maxDigits = 38

var dateAndTime = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?[ T]\d`)

func isExact(t engine.Type) bool { return t.Kind == engine.KindInteger || t.Kind == engine.KindDecimal }

// isCoarse is true of a date, and of a timestamp that lacks microseconds.
func isCoarse(t engine.Type) bool {
	return t.Kind == engine.KindDate || t.Kind == engine.KindTimestamp && !t.Zoned && t.Scale < 6
}

func decimal(scale int) string {
	return fmt.Sprintf("DECIMAL(%d,%d)", maxDigits, min(scale, maxDigits))
}

// unrounded gives a type of its own to each value that the column's would round.
func (s site) unrounded(params []param) site {
	typ := s.columnType()
	numeric := isExact(typ)
	s.arguments = maps.Clone(s.arguments)
	for _, p := range params {
		a, given := s.arguments[p.name]
		if !given || p.kind != kindValue && p.kind != kindValues {
			continue
		}
		values := slices.Clone(a.values)
		for i, sql := range values {
			text, quoted := unquote(sql, "'")
			switch text = strings.TrimSpace(text); {
			case quoted && numeric && numeral.MatchString(text):
				values[i] = text
			case quoted && (numeric || typ.Kind == engine.KindBoolean) && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
				values[i] = strings.ToUpper(text) // MySQL keeps a boolean as an integer, and reads 'True' as 0
			case quoted && isCoarse(typ) && dateAndTime.MatchString(text):
				values[i] = "CAST(" + sql + " AS TIMESTAMP)"
			}
		}
		a.sql = strings.Join(values, ", ")
		s.arguments[p.name] = a
	}
	return s
}

// interpolated returns a quantile of the column, given the call with %s for its
// input. A DECIMAL is first given the places that the answer needs, and one to
// spare, since DuckDB cuts off the rest.
func (s site) interpolated(call string, fraction float64) string {
	typ := s.columnType()
	if typ.Kind != engine.KindDecimal {
		return fmt.Sprintf(call, "{column}")
	}
	_, digits, _ := strings.Cut(strconv.FormatFloat(fraction, 'f', -1, 64), ".")
	scale := typ.Scale + min(len(digits), 9) // more would crowd out the whole part
	return fmt.Sprintf("round("+call+", %d)", "CAST({column} AS "+decimal(scale+1)+")", scale)
}

// finer returns a type that holds what a cast of text to typ rounds away, or "".
func finer(typ string) string {
	element, _, _ := strings.Cut(typ, "[")
	lists := typ[len(element):]
	switch t := engine.ParseType(element); {
	case isExact(t):
		return decimal(max(18, t.Scale+4)) + lists
	case isCoarse(t):
		return "TIMESTAMP" + lists
	case element == "TIMESTAMP":
		return "TIMESTAMP_NS" + lists
	}
	return ""
}
