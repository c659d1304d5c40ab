package seed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeType returns "" if only some of the times have a zone.
func (c *column) timeType(r reading) string {
	var zoned, local, clock bool
	for _, text := range c.texts() {
		v := r.parse(text)
		hasZone := strings.HasSuffix(v, utcSuffix)
		zoned = zoned || hasZone
		local = local || !hasZone
		clock = clock || len(v) > len(time.DateOnly)
	}
	switch {
	case zoned && local:
		return ""
	case zoned:
		return "TIMESTAMPTZ"
	case clock:
		return "TIMESTAMP"
	}
	return "DATE"
}

// The digits that each type holds for certain.
const doubleDigits, decimalDigits, safeInteger = 15, 38, 18

func isPlainInteger(text string) bool {
	digits, rest := cutDigits(text)
	return rest == "" && len(digits) <= safeInteger && (digits[0] != '0' || len(digits) == 1)
}

// numberType returns "" if every type would lose digits.
func (c *column) numberType(r reading) string {
	if c.integers {
		return "BIGINT"
	}
	var fractions, exponents, beyondBigint, beyondDouble bool
	var width, scale int
	for _, text := range c.texts() {
		v := r.parse(text)
		whole, rest := cutDigits(strings.TrimPrefix(v, "-"))
		fraction, power := cutDigits(strings.TrimPrefix(rest, "."))
		fractions = fractions || rest != ""
		exponents = exponents || power != ""
		width = max(width, len(whole))
		scale = max(scale, len(fraction))
		if len(whole) > safeInteger {
			_, err := strconv.ParseInt(v, 10, 64)
			beyondBigint = beyondBigint || err != nil
		}
		if power != "" || len(whole)+len(fraction) > doubleDigits {
			significant := strings.Trim(whole+fraction, "0")
			f, err := strconv.ParseFloat(v, 64)
			beyondDouble = beyondDouble || err != nil || f == 0 && significant != "" || power == "" && len(significant) > doubleDigits
		}
	}
	switch {
	case !fractions && !beyondBigint:
		return "BIGINT"
	case fractions && !beyondDouble:
		return "DOUBLE"
	case fractions && !exponents && width+scale <= decimalDigits:
		return fmt.Sprintf("DECIMAL(%d,%d)", decimalDigits, scale)
	}
	return ""
}

var codePattern = regexp.MustCompile(`^[-+]0\d|^\+\d[\d ]{6,}$|^\d+[eE]\d+$|^\d{3}( \d{3}){2,}$`)

// isCode is true of text that is written like a number, but would not survive as one.
func isCode(text string) bool {
	digits, rest := cutDigits(text)
	if len(digits) > 1 && digits[0] == '0' {
		return true
	}
	suspect := rest != "" && rest[0] != '.' && rest[0] != ',' && (rest[0] != '-' || strings.HasPrefix(rest, "-0"))
	return suspect && codePattern.MatchString(text)
}

func (c *column) holdsCodes() bool { return c.some(isCode) || c.every(isAddress) }

var (
	// sureDecimalComma could be no list: it has a thousands mark, or a zero to start its fraction.
	sureDecimalComma = regexp.MustCompile(`\d[.\s'’\x{a0}\x{202f}]\d{3},\d|,0\d`)
	listOfHundreds   = regexp.MustCompile(`^[1-9]\d\d(,[1-9]\d\d)*$`)
	version          = regexp.MustCompile(`^\d+\.(0|[1-9]\d*)$`)
)

func hasComma(text string) bool { return strings.Contains(text, ",") }

// refuseLookalike catches numbers that could as well be lists or versions.
// With commas between the columns, a decimal comma needs proof from some column.
func (c *column) refuseLookalike(number notation, commaProven bool) error {
	const advice = `could be a number or %s: set csv_settings.decimal to %q, or declare the column VARCHAR`
	if c.typ != "" || number.chosen() || !c.numbers.fits() {
		return nil
	}
	switch shown := c.numbers.shown(number); {
	case shown == "," && c.body.comma == ',' && !commaProven:
		return c.fault(c.numbers.misfit[0], advice, "text, such as a list", shown)
	case shown == "." && c.every(listOfHundreds.MatchString):
		return c.fault(c.numbers.misfit[1], advice, "a list", shown)
	case shown != "." || !c.every(version.MatchString):
		return nil
	}
	spellings := map[string]string{}
	for row, text := range c.texts() {
		v, _ := readNumber(text, ".")
		if other, seen := spellings[v]; seen && other != text {
			return c.fault(row, advice, "a version other than "+other, ".")
		}
		spellings[v] = text
	}
	return nil
}
