package seed

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	defaultNA = []string{"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", `\N`, "NaN", "nan", "<NA>"}

	// A code is written like a number, but would not survive as one.
	code = regexp.MustCompile(`^[-+]?0\d|^\+\d[\d ]{6,}$|^\d+[eE]\d+$|^\d{3}( \d{3}){2,}$`)
)

// column is a column on its way from cells to values.
type column struct {
	Column
	declared declaredType
	rows     []record
	index    int
	// filled lists the rows that hold a value, unless the column is text, and texts those values.
	filled []int
	texts  []string
	// values are in the form that SQL reads. Nil is NULL.
	values []*string
}

func (c *column) isNA(v cell, set Settings, defaults bool) bool {
	text := strings.TrimSpace(v.text)
	return v.text == "" && !v.quoted || slices.Contains(set.NA[""], text) || slices.Contains(set.NA[fold(c.Name)], text) ||
		defaults && slices.Contains(defaultNA, text) && !slices.Contains(c.declared.labels, text)
}

func (c *column) collect(set Settings) {
	for i, r := range c.rows {
		if v := r.cells[c.index]; !v.blank() && !c.isNA(v, set, set.DefaultNA == nil || *set.DefaultNA) {
			c.filled, c.texts = append(c.filled, i), append(c.texts, strings.TrimSpace(v.text))
		}
	}
	c.values = make([]*string, len(c.rows))
}

// finishNA is for a column that has been read. A listed number is NULL however
// the file writes it, and a value that may have been listed is an error.
func (c *column) finishNA(set Settings) error {
	var listed []string
	if declare(c.Type).numeric() {
		for _, text := range slices.Concat(set.NA[""], set.NA[fold(c.Name)]) {
			point, isPoint := readNumber(text, ".")
			// 1.000 is two numbers, so it matches only as it is spelt.
			if comma, isComma := readNumber(text, ","); isPoint && (!isComma || comma == point) {
				listed = append(listed, strings.TrimSuffix(point, ".0"))
			}
		}
	}
	maybe := slices.Concat(set.maybeNA[""], set.maybeNA[fold(c.Name)])
	for i, v := range c.values {
		switch {
		case v == nil:
		case slices.Contains(listed, strings.TrimSuffix(*v, ".0")):
			c.values[i] = nil
		case slices.Contains(maybe, strings.TrimSpace(*v)):
			return errorAt(c.rows[i].line, "%q in column %s may be what the unquoted null in csv_settings.na_values means: quote the values there", *v, c.Name)
		}
	}
	return nil
}

// reading is a column's values under one convention. They stop short at the first that does not fit.
type reading []string

func (c *column) read(parse func(text, convention string) (string, bool), convention string) reading {
	var out reading
	for _, text := range c.texts {
		v, ok := parse(text, convention)
		if !ok {
			break
		}
		out = append(out, v)
	}
	return out
}

func (c *column) whole(r reading) bool { return len(r) == len(c.texts) }

func (c *column) fault(i int, format string, args ...any) error {
	return c.remark(i, fmt.Sprintf(format, args...))
}

func (c *column) remark(i int, text string) *Error {
	return &Error{c.rows[c.filled[i]].line, fmt.Sprintf("%q in column %s %s", clip(c.texts[i]), c.Name, text)}
}

// notation is a kind of value that has two conventions.
type notation struct {
	parse       func(text, convention string) (string, bool)
	conventions [2]string
	setting     string
	// given is the user's choice, and likely what the rest of the file shows.
	given, likely string
}

func (c *column) contains(mark string) bool {
	return slices.ContainsFunc(c.texts, func(v string) bool { return strings.Contains(v, mark) })
}

// shown returns the convention that alone reads all of the column, or "". A
// column that is declared as text, a list or the like shows none.
func (c *column) shown(n notation) string {
	if c.declared.family == textFamily || c.declared.family == otherFamily && c.Type != "" {
		return ""
	}
	switch a, b := c.whole(c.read(n.parse, n.conventions[0])), c.whole(c.read(n.parse, n.conventions[1])); {
	case a == b:
		return ""
	case a:
		return n.conventions[0]
	}
	return n.conventions[1]
}

// resolve returns the longest reading, or an error if two whole ones disagree.
func (c *column) resolve(n notation) (reading, error) {
	if n.given != "" {
		return c.read(n.parse, n.given), nil
	}
	a, b := c.read(n.parse, n.conventions[0]), c.read(n.parse, n.conventions[1])
	switch {
	case len(b) > len(a):
		return b, nil
	case !c.whole(b):
		return a, nil
	case n.likely != "":
		return c.read(n.parse, n.likely), nil
	}
	for i := range a {
		if a[i] != b[i] {
			return nil, c.fault(i, "could be %s or %s: set csv_settings.%s to %q or %q", a[i], b[i], n.setting, n.conventions[0], n.conventions[1])
		}
	}
	return a, nil
}

func (c *column) keep(r reading) {
	for i := range r {
		c.values[c.filled[i]] = &r[i]
	}
}

func (c *column) keepText(set Settings) {
	for i, r := range c.rows {
		if v := &r.cells[c.index]; !c.isNA(*v, set, set.DefaultNA != nil && *set.DefaultNA) {
			c.values[i] = &v.text
		}
	}
}

func (c *column) bools(declared bool) reading {
	return c.read(func(text, _ string) (string, bool) { return readBool(text, declared) }, "")
}

// infer gives the column the type that holds all its values unharmed.
func (c *column) infer(set Settings, number, date notation) error {
	if r := c.bools(false); c.whole(r) && len(r) > 0 {
		c.Type = "BOOLEAN"
		c.keep(r)
		return nil
	}
	r, err := c.resolve(date)
	typeOf := timeType
	if err == nil && !c.whole(r) && !slices.ContainsFunc(c.texts, code.MatchString) {
		r, err = c.resolve(number)
		typeOf = numberType
	}
	if c.whole(r) && len(r) > 0 {
		c.Type = typeOf(r)
	}
	if c.Type == "" {
		c.Type = "VARCHAR"
		c.keepText(set)
	} else {
		c.keep(r)
	}
	return err
}

func timeType(r reading) string {
	zoned, typ := 0, "DATE"
	for _, v := range r {
		if strings.HasSuffix(v, utcSuffix) {
			zoned++
		} else if len(v) > len(dateLayout) {
			typ = "TIMESTAMP"
		}
	}
	switch zoned {
	case 0:
		return typ
	case len(r):
		return "TIMESTAMPTZ"
	}
	return ""
}

// numberType returns "" if every type would lose digits.
func numberType(r reading) string {
	integers, fractions, doubles, exponents := true, false, true, false
	width, scale := 0, 0
	for _, v := range r {
		_, intErr := strconv.ParseInt(v, 10, 64)
		_, floatErr := strconv.ParseFloat(v, 64)
		mantissa, _, exponent := strings.Cut(v, "e")
		whole, fraction, point := strings.Cut(mantissa, ".")
		integers, fractions, exponents = integers && intErr == nil, fractions || point || exponent, exponents || exponent
		doubles = doubles && floatErr == nil && (exponent || len(strings.Trim(digits(mantissa), "0")) <= 15)
		width, scale = max(width, len(digits(whole))), max(scale, len(fraction))
	}
	switch {
	case integers:
		return "BIGINT"
	case fractions && doubles:
		return "DOUBLE"
	case fractions && !exponents && width+scale <= 38:
		return fmt.Sprintf("DECIMAL(38,%d)", scale)
	}
	return ""
}

// convert reads the column as its declared type.
func (c *column) convert(set Settings, number, date notation) (err error) {
	var r reading
	switch c.declared.family {
	case textFamily:
		c.keepText(set)
		return nil
	case boolFamily:
		r = c.bools(true)
	case dateFamily, timestampFamily:
		date.parse = readNanoTime
		r, err = c.resolve(date)
	case integerFamily:
		r, err = c.resolve(number)
		for i := range r {
			r[i] = strings.TrimSuffix(r[i], ".0")
		}
	case decimalFamily, floatFamily:
		r, err = c.resolve(number)
	default:
		r = c.texts
	}
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(r, func(v string) bool { return !c.declared.holds(v) }); i >= 0 {
		return c.fault(i, "does not fit %s without loss: correct it, or declare another type", c.Type)
	}
	if !c.whole(r) {
		return c.fault(len(r), "is not a valid %s: correct it, or see csv_settings.na_values, decimal and date_order", c.Type)
	}
	c.keep(r)
	return nil
}
