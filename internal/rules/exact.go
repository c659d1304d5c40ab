package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The database gives text, and an interpolated figure, the type of the column,
// and rounds them to fit. A rule that let it would pass or fail by the rounding.

const maxDigits = 38

var (
	integerType = regexp.MustCompile(`(?i)^u?(tiny|small|medium|big|huge)?int(eger)?(\(\d+\))?( unsigned)?$`)
	decimalType = regexp.MustCompile(`(?i)^(?:decimal|numeric)(?:\(\d+, ?(\d+)\))?( unsigned)?$`)
	dateAndTime = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?[ T]\d`)

	coarseTimes = []string{"DATE", "TIMESTAMP_S", "TIMESTAMP_MS"}
)

// scaleOf returns the decimal places of an exact numeric type.
func scaleOf(typ string) (scale int, exact bool) {
	if m := decimalType.FindStringSubmatch(typ); m != nil {
		scale, _ = strconv.Atoi(m[1]) // a server may give none
		return scale, true
	}
	return 0, integerType.MatchString(typ)
}

func decimal(scale int) string {
	return fmt.Sprintf("DECIMAL(%d,%d)", maxDigits, min(scale, maxDigits))
}

// unrounded gives a type of its own to each value that the column's would round.
func (s site) unrounded(params []param) site {
	typ := s.columnType()
	_, numeric := scaleOf(typ)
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
			case quoted && (numeric || strings.EqualFold(typ, "BOOLEAN")) && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
				values[i] = strings.ToUpper(text) // MySQL keeps a boolean as an integer, and reads 'True' as 0
			case quoted && slices.Contains(coarseTimes, strings.ToUpper(typ)) && dateAndTime.MatchString(text):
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
	if !decimalType.MatchString(typ) {
		return fmt.Sprintf(call, "{column}")
	}
	scale, _ := scaleOf(typ)
	_, digits, _ := strings.Cut(strconv.FormatFloat(fraction, 'f', -1, 64), ".")
	scale += min(len(digits), 9) // more would crowd out the whole part
	return fmt.Sprintf("round("+call+", %d)", "CAST({column} AS "+decimal(scale+1)+")", scale)
}

// finer returns a type that holds what a cast of text to typ rounds away, or "".
func finer(typ string) string {
	element, _, _ := strings.Cut(typ, "[")
	lists := typ[len(element):]
	switch scale, numeric := scaleOf(element); {
	case numeric:
		return decimal(max(18, scale+4)) + lists
	case slices.Contains(coarseTimes, element):
		return "TIMESTAMP" + lists
	case element == "TIMESTAMP":
		return "TIMESTAMP_NS" + lists
	}
	return ""
}
