package seed

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// column reads its values from the grid each time that they are needed.
type column struct {
	name, typ string
	declared  declaredType
	body      *grid
	index     int

	// na lists the values that mean NULL as they are spelt, and naNumbers those
	// that do however they are written.
	na, naNumbers []string
	// defaultNA is the setting keep_default_na.
	defaultNA *bool

	numbers, times survey
	// integers is true if each value is plainly a BIGINT, which saves the other passes.
	integers bool
	// parse gives a value's SQL form. It is nil for text, which is kept as it is.
	parse func(string) string
}

func (c *column) isNA(trimmed string, defaults bool) bool {
	return len(c.na) > 0 && slices.Contains(c.na, trimmed) ||
		defaults && isDefaultNA(trimmed) && !slices.Contains(c.declared.labels, trimmed)
}

// filled returns a cell without its padding, or "" if it is NULL in a column that is not text.
func (c *column) filled(row int) string {
	text := c.body.raw(row, c.index)
	if n := len(text); n > 0 && isDigit(text[0]) && isDigit(text[n-1]) && len(c.na) == 0 && c.body.restore == nil {
		return text // the commonest case, which needs no more tests
	}
	text = strings.TrimSpace(c.body.cell(row, c.index).text)
	if c.isNA(text, c.defaultNA == nil || *c.defaultNA) {
		return ""
	}
	return text
}

// texts yields the filled cells, with their rows.
func (c *column) texts() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for row := range c.body.len() {
			if text := c.filled(row); text != "" && !yield(row, text) {
				return
			}
		}
	}
}

// find returns the first row whose filled cell passes the test, or none.
func (c *column) find(test func(string) bool) int {
	for row, text := range c.texts() {
		if test(text) {
			return row
		}
	}
	return none
}

func (c *column) some(test func(string) bool) bool { return c.find(test) != none }

// every is true of a column with no filled cell.
func (c *column) every(test func(string) bool) bool {
	return !c.some(func(text string) bool { return !test(text) })
}

func (c *column) empty() bool { return !c.some(func(string) bool { return true }) }

// value returns what is stored for a row, or false for NULL.
func (c *column) value(row int) (string, bool) {
	if c.parse == nil {
		v := c.body.cell(row, c.index)
		return v.text, (v.text != "" || v.quoted) && !c.isNA(strings.TrimSpace(v.text), c.defaultNA != nil && *c.defaultNA)
	}
	text := c.filled(row)
	if text == "" {
		return "", false
	}
	v := c.parse(text)
	return v, len(c.naNumbers) == 0 || !slices.Contains(c.naNumbers, strings.TrimSuffix(v, ".0"))
}

func (c *column) fault(row int, format string, args ...any) error {
	return errorAt(c.body.line(row), "%s", c.describe(row, fmt.Sprintf(format, args...)))
}

func (c *column) describe(row int, remark string) string {
	return fmt.Sprintf("%q in column %s %s", clip(c.filled(row)), c.name, remark)
}

// convert reads the column as its declared type.
func (c *column) convert(number, date notation) error {
	r := reading{parse: func(text string) string { return text }, misfit: none}
	var err error
	switch c.declared.family {
	case textFamily:
		return nil
	case boolFamily:
		r, err = c.survey(notation{read: readDeclaredBool}).resolve(c, notation{read: readDeclaredBool})
	case dateFamily, timestampFamily:
		date.read = readNanoTime
		r, err = c.survey(date).resolve(c, date)
	case integerFamily, decimalFamily, floatFamily:
		r, err = c.numbers.resolve(c, number)
	case otherFamily:
	}
	if err != nil {
		return err
	}
	if r.misfit != none {
		return c.fault(r.misfit, "is not a valid %s: correct it, or see csv_settings.na_values, decimal and date_order", c.typ)
	}
	c.parse = r.parse
	if c.declared.family == integerFamily {
		c.parse = func(text string) string { return strings.TrimSuffix(r.parse(text), ".0") }
	}
	if row := c.find(func(text string) bool { return !c.declared.holds(c.parse(text)) }); row != none {
		return c.fault(row, "does not fit %s without loss: correct it, or declare another type", c.typ)
	}
	return nil
}

// infer gives the column the type that holds all its values unharmed.
func (c *column) infer(number, date notation) error {
	var r reading
	var err error
	switch {
	case c.empty():
	case c.every(isBool):
		r, err = c.survey(notation{read: readBool}).resolve(c, notation{read: readBool})
		c.typ = "BOOLEAN"
	case c.times.fits():
		if r, err = c.times.resolve(c, date); err == nil {
			c.typ = c.timeType(r)
		}
	case c.numbers.fits():
		if r, err = c.numbers.resolve(c, number); err == nil {
			c.typ = c.numberType(r)
		}
	}
	if c.typ != "" {
		c.parse = r.parse
	}
	c.typ = cmp.Or(c.typ, "VARCHAR")
	return err
}

// finishNA is for a column that has its type. A listed number is NULL however
// the file writes it, and a value that may have been listed is an error.
func (c *column) finishNA(set settings) error {
	for _, text := range c.na {
		point, isPoint := readNumber(text, ".")
		// 1.000 is two numbers, so it matches only as it is spelt.
		if comma, isComma := readNumber(text, ","); isPoint && (!isComma || comma == point) && declare(c.typ).numeric() {
			c.naNumbers = append(c.naNumbers, strings.TrimSuffix(point, ".0"))
		}
	}
	maybe := slices.Concat(set.maybeNA[""], set.maybeNA[fold(c.name)])
	for row := 0; len(maybe) > 0 && row < c.body.len(); row++ {
		if v, ok := c.value(row); ok && slices.Contains(maybe, strings.TrimSpace(v)) {
			return errorAt(c.body.line(row), "%q in column %s may be what the unquoted null in csv_settings.na_values means: quote the values there", v, c.name)
		}
	}
	return nil
}
