package sqltree

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Literal renders a value as SQL that is safe after a minus sign or before a cast. It takes nil,
// booleans, integers, floats, strings, []byte, time.Time (a TIMESTAMP in UTC), time.Duration (an
// INTERVAL), and named types, pointers and slices of those.
//
// An int64 is a BIGINT. Other integers are INTEGERs where they fit, as a number written in SQL is.
func (d Dialect) Literal(v any) (string, error) {
	if d == "" {
		d = DuckDB
	}
	return d.literal(reflect.ValueOf(v), 0)
}

const maxLiteralDepth = 32

func (d Dialect) literal(v reflect.Value, depth int) (string, error) {
	switch {
	case !v.IsValid():
		return "NULL", nil
	case depth > maxLiteralDepth:
		return "", fmt.Errorf("a value nested more than %d deep has no SQL literal", maxLiteralDepth)
	case v.Type() == reflect.TypeFor[time.Duration]():
		return d.durationLiteral(time.Duration(v.Int()))
	case v.Kind() == reflect.Struct && v.CanConvert(reflect.TypeFor[time.Time]()):
		return d.timeLiteral(v.Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time))
	case v.CanInt():
		n := v.Int()
		return d.intLiteral(strconv.FormatInt(n, 10), v.Kind() == reflect.Int64 || n != int64(int32(n))), nil
	case v.CanUint():
		return d.uintLiteral(v), nil
	case v.CanFloat():
		return d.floatLiteral(v.Float(), v.Type().Bits())
	}
	switch v.Kind() {
	case reflect.Bool:
		return strings.ToUpper(strconv.FormatBool(v.Bool())), nil
	case reflect.String:
		return d.stringLiteral(v.String())
	case reflect.Pointer, reflect.Interface:
		return d.literal(v.Elem(), depth+1)
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return d.bytesLiteral(v.Bytes()), nil
		}
		return d.listLiteral(v, depth)
	}
	return "", fmt.Errorf("a %s has no SQL literal: use a boolean, number, string, []byte, time, duration or a slice of them", v.Type())
}

func (d Dialect) intLiteral(digits string, big bool) string {
	if d != DuckDB && d != Postgres {
		// These take only a plain number after LIMIT.
		if digits[0] == '-' {
			return "(" + digits + ")"
		}
		return digits
	}
	// The cast keeps ORDER BY $n from becoming an ordinal.
	if big {
		return "CAST(" + digits + " AS BIGINT)"
	}
	return "CAST(" + digits + " AS INTEGER)"
}

func (d Dialect) uintLiteral(v reflect.Value) string {
	n := v.Uint()
	digits := strconv.FormatUint(n, 10)
	switch {
	case n <= math.MaxInt64 || d == MySQL:
		return d.intLiteral(digits, v.Kind() == reflect.Uint64 || n > math.MaxInt32)
	case d == DuckDB:
		return "CAST(" + digits + " AS UBIGINT)"
	case d == BigQuery:
		return "NUMERIC '" + digits + "'"
	}
	return "CAST('" + digits + "' AS DECIMAL(20, 0))"
}

func (d Dialect) floatLiteral(f float64, bits int) (string, error) {
	text := strconv.FormatFloat(f, 'e', -1, bits)
	if math.IsInf(f, 0) {
		text = strings.TrimPrefix(text, "+") + "inity"
	}
	switch d {
	case MySQL:
		if math.IsInf(f, 0) || math.IsNaN(f) {
			return "", fmt.Errorf("MySQL has no %s", text)
		}
		return "(" + text + ")", nil
	case Postgres:
		return "CAST('" + text + "' AS DOUBLE PRECISION)", nil
	case BigQuery:
		return "CAST('" + text + "' AS FLOAT64)", nil
	}
	return "CAST('" + text + "' AS DOUBLE)", nil
}

func quoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func (d Dialect) stringLiteral(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("%q is not valid UTF-8: pass it as []byte", s)
	}
	hasNUL, hasBackslash := strings.Contains(s, "\x00"), strings.Contains(s, `\`)
	switch {
	case d == BigQuery:
		return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`).Replace(s) + "'", nil
	case d == MySQL && (hasNUL || hasBackslash):
		// Hex reads the same whether or not the server treats backslashes as escapes.
		return fmt.Sprintf("_utf8mb4 X'%X'", s), nil
	case d == Postgres && hasNUL:
		return "", errors.New("text in Postgres cannot hold a NUL character: pass it as []byte")
	case d == Postgres && hasBackslash:
		return "E" + quoteString(strings.ReplaceAll(s, `\`, `\\`)), nil
	case hasNUL:
		return "(" + strings.ReplaceAll(quoteString(s), "\x00", "' || chr(0) || '") + ")", nil
	}
	return quoteString(s), nil
}

func (d Dialect) bytesLiteral(b []byte) string {
	switch d {
	case Postgres:
		return fmt.Sprintf("decode('%x', 'hex')", b)
	case MySQL, Trino:
		return fmt.Sprintf("X'%X'", b)
	}
	return fmt.Sprintf("from_hex('%x')", b)
}

func (d Dialect) timeLiteral(t time.Time) (string, error) {
	t = t.UTC()
	if t.Year() < 1 || t.Year() > 9999 {
		return "", fmt.Errorf("the year %d has no SQL literal", t.Year())
	}
	typ := "TIMESTAMP"
	switch d {
	case MySQL:
		typ = "DATETIME(6)"
	case Trino:
		typ = "TIMESTAMP(6)"
	case BigQuery:
		typ = "DATETIME"
	}
	return "CAST('" + t.Format("2006-01-02 15:04:05.999999") + "' AS " + typ + ")", nil
}

func (d Dialect) durationLiteral(v time.Duration) (string, error) {
	switch d {
	case MySQL, BigQuery:
		return fmt.Sprintf("INTERVAL %d MICROSECOND", v.Microseconds()), nil
	case Trino:
		if v%time.Millisecond != 0 {
			return "", fmt.Errorf("an interval in Trino counts whole milliseconds, and %s does not", v)
		}
		return fmt.Sprintf("(INTERVAL '0.001' SECOND * %d)", v.Milliseconds()), nil
	}
	return fmt.Sprintf("CAST('%d microseconds' AS INTERVAL)", v.Microseconds()), nil
}

func (d Dialect) listLiteral(v reflect.Value, depth int) (string, error) {
	if d == MySQL {
		return "", errors.New("MySQL has no list type")
	}
	items := make([]string, v.Len())
	for i := range items {
		var err error
		if items[i], err = d.literal(v.Index(i), depth+1); err != nil {
			return "", err
		}
	}
	list := strings.Join(items, ", ")
	if len(items) == 0 && (d == DuckDB || d == Postgres) {
		// An empty slice of a one-element list keeps the element type.
		zero, err := d.literal(reflect.Zero(v.Type().Elem()), depth+1)
		if d == Postgres {
			return "((ARRAY[" + zero + "])[1:0])", err
		}
		return "list_slice([" + zero + "], 1, 0)", err
	}
	if d == Postgres || d == Trino {
		return "(ARRAY[" + list + "])", nil
	}
	return "[" + list + "]", nil
}
