package seed

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/typed"
)

// family groups the types whose values are read alike.
type family int

const (
	otherFamily family = iota // left to the database's cast
	textFamily
	boolFamily
	integerFamily
	decimalFamily
	floatFamily
	dateFamily
	timestampFamily
)

// declaredType is what a type means for reading, however it is spelt.
type declaredType struct {
	family family
	// places counts the digits kept after the point, of a decimal or of seconds.
	places int
	// labels are an enum's.
	labels []string
}

func (d declaredType) numeric() bool {
	return d.family == integerFamily || d.family == decimalFamily || d.family == floatFamily
}

// typeNames has the names in duckdb_types(), and those that only the grammar knows.
var typeNames = []struct {
	names *regexp.Regexp
	declaredType
}{
	{oneOf(`N?VARCHAR|TEXT|STRING|BPCHAR|(NCHAR|(NATIONAL )?CHAR(ACTER)?)( VARYING)?`), declaredType{family: textFamily}},
	{oneOf(`BOOL(EAN)?|LOGICAL`), declaredType{family: boolFamily}},
	{oneOf(`U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|U?INT\d*|LONG|SHORT|SIGNED|INTEGRAL|OID|BIGNUM|VARINT`), declaredType{family: integerFamily}},
	{oneOf(`DEC(IMAL)?|NUMERIC`), declaredType{family: decimalFamily, places: 3}},
	{oneOf(`DOUBLE( PRECISION)?|FLOAT[48]?|REAL`), declaredType{family: floatFamily}},
	{oneOf(`DATE`), declaredType{family: dateFamily}},
	{oneOf(`TIMESTAMP_S`), declaredType{family: timestampFamily}},
	{oneOf(`TIMESTAMP_MS`), declaredType{family: timestampFamily, places: 3}},
	{oneOf(`DATETIME|TIMESTAMP(TZ|_US| WITH(OUT)? TIME ZONE)?`), declaredType{family: timestampFamily, places: 6}},
	{oneOf(`TIMESTAMP(TZ)?_NS`), declaredType{family: timestampFamily, places: 9}},
}

var typeArguments = regexp.MustCompile(`\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)`)

func oneOf(names string) *regexp.Regexp {
	return regexp.MustCompile(`^((SYSTEM|MAIN|PG_CATALOG)\.)*(` + names + `)$`)
}

func declare(typ string) declaredType {
	name := strings.ReplaceAll(typeArguments.ReplaceAllString(typ, " "), `"`, "")
	name = strings.ToUpper(strings.Join(strings.Fields(name), " "))
	for _, t := range typeNames {
		if !t.names.MatchString(name) {
			continue
		}
		d := t.declaredType
		if args := typeArguments.FindStringSubmatch(typ); args != nil {
			// The database refuses a number that is out of range.
			d.places, _ = strconv.Atoi("0" + args[2])
			if precision, _ := strconv.Atoi(args[1]); d.family == timestampFamily {
				d.places = (precision + 2) / 3 * 3 // TIMESTAMP(1) is TIMESTAMP_MS
			}
		}
		return d
	}
	if t, err := typed.Parse(typ); err == nil {
		return declaredType{labels: t.Labels}
	}
	return declaredType{}
}

// holds reports whether the type keeps all of a value that is in SQL form.
func (d declaredType) holds(v string) bool {
	switch d.family {
	case integerFamily:
		return !strings.ContainsAny(v, ".e")
	case dateFamily:
		return len(v) == len(time.DateOnly) || strings.HasSuffix(v, " 00:00:00")
	case decimalFamily, timestampFamily:
		mantissa, exponent, _ := strings.Cut(strings.TrimSuffix(v, utcSuffix), "e")
		_, fraction, _ := strings.Cut(mantissa, ".")
		shift, _ := strconv.Atoi(exponent) // zero if there is none
		return len(strings.TrimRight(fraction, "0")) <= d.places+shift
	default:
		return true
	}
}
