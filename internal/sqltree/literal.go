package sqltree

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Literals says how a dialect writes values. The strings are formats for
// package fmt, with one verb. An empty field means the form in its comment.
type Literals struct {
	// TypedIntegers casts each integer, which keeps ORDER BY $n from becoming a
	// position. Leave it false if LIMIT takes only a plain number.
	TypedIntegers bool
	// Unsigned is an integer too large for a BIGINT: CAST('%s' AS DECIMAL(20, 0)).
	Unsigned string
	// Float is CAST('%s' AS DOUBLE PRECISION).
	Float string
	// FiniteOnly refuses NaN and infinity.
	FiniteOnly bool
	// Bytes is X'%X'.
	Bytes string
	// Timestamp is CAST('%s' AS TIMESTAMP).
	Timestamp string
	// List is (ARRAY[%s]).
	List string
	// EmptyList is given one item of the list's type. Empty means a List of nothing.
	EmptyList string
	// NoLists refuses slices.
	NoLists bool
	// String quotes valid UTF-8. Nil doubles each quote.
	String func(string) (string, error)
	// Duration is CAST('1 microseconds' AS INTERVAL).
	Duration func(time.Duration) (string, error)
}

// Literal renders a value as SQL that is safe after a minus sign or before a cast. It takes nil,
// booleans, integers, floats, strings, []byte, time.Time (a TIMESTAMP in UTC), time.Duration (an
// INTERVAL), and named types, pointers and slices of those.
//
// An int64 is a BIGINT. Other integers are INTEGERs where they fit, as a number written in SQL is.
func (d Dialect) Literal(v any) (string, error) {
	return literalWriter{&d.Syntax().Literals, d}.value(reflect.ValueOf(v), 0)
}

const maxLiteralDepth = 32

type literalWriter struct {
	*Literals
	dialect Dialect
}

func (w literalWriter) value(v reflect.Value, depth int) (string, error) {
	switch {
	case !v.IsValid():
		return "NULL", nil
	case depth > maxLiteralDepth:
		return "", fmt.Errorf("a value nested more than %d deep has no SQL literal", maxLiteralDepth)
	case v.Type() == reflect.TypeFor[time.Duration]():
		return w.duration(time.Duration(v.Int()))
	case v.Kind() == reflect.Struct && v.CanConvert(reflect.TypeFor[time.Time]()):
		return w.time(v.Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time))
	case v.CanInt():
		n := v.Int()
		return w.integer(strconv.FormatInt(n, 10), v.Kind() == reflect.Int64 || n != int64(int32(n))), nil
	case v.CanUint():
		return w.unsigned(v), nil
	case v.CanFloat():
		return w.float(v.Float(), v.Type().Bits())
	}
	switch v.Kind() {
	case reflect.Bool:
		return strings.ToUpper(strconv.FormatBool(v.Bool())), nil
	case reflect.String:
		return w.text(v.String())
	case reflect.Pointer, reflect.Interface:
		return w.value(v.Elem(), depth+1)
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return fmt.Sprintf(cmp.Or(w.Bytes, "X'%X'"), v.Bytes()), nil
		}
		return w.list(v, depth)
	}
	return "", fmt.Errorf("a %s has no SQL literal: use a boolean, number, string, []byte, time, duration or a slice of them", v.Type())
}

func (w literalWriter) integer(digits string, big bool) string {
	switch {
	case w.TypedIntegers && big:
		return "CAST(" + digits + " AS BIGINT)"
	case w.TypedIntegers:
		return "CAST(" + digits + " AS INTEGER)"
	case digits[0] == '-':
		return "(" + digits + ")"
	}
	return digits
}

func (w literalWriter) unsigned(v reflect.Value) string {
	n := v.Uint()
	digits := strconv.FormatUint(n, 10)
	if n <= math.MaxInt64 {
		return w.integer(digits, v.Kind() == reflect.Uint64 || n > math.MaxInt32)
	}
	return fmt.Sprintf(cmp.Or(w.Unsigned, "CAST('%s' AS DECIMAL(20, 0))"), digits)
}

func (w literalWriter) float(f float64, bits int) (string, error) {
	text := strconv.FormatFloat(f, 'e', -1, bits)
	if math.IsInf(f, 0) {
		text = strings.TrimPrefix(text, "+") + "inity"
	}
	if w.FiniteOnly && (math.IsInf(f, 0) || math.IsNaN(f)) {
		return "", fmt.Errorf("%s has no %s", w.dialect, text)
	}
	return fmt.Sprintf(cmp.Or(w.Float, "CAST('%s' AS DOUBLE PRECISION)"), text), nil
}

func quoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func (w literalWriter) text(s string) (string, error) {
	switch {
	case !utf8.ValidString(s):
		return "", fmt.Errorf("%q is not valid UTF-8: pass it as []byte", s)
	case w.String != nil:
		return w.String(s)
	case strings.Contains(s, "\x00"):
		return "(" + strings.ReplaceAll(quoteString(s), "\x00", "' || chr(0) || '") + ")", nil
	}
	return quoteString(s), nil
}

func (w literalWriter) time(t time.Time) (string, error) {
	t = t.UTC()
	if t.Year() < 1 || t.Year() > 9999 {
		return "", fmt.Errorf("the year %d has no SQL literal", t.Year())
	}
	return fmt.Sprintf(cmp.Or(w.Timestamp, "CAST('%s' AS TIMESTAMP)"), t.Format("2006-01-02 15:04:05.999999")), nil
}

func (w literalWriter) duration(d time.Duration) (string, error) {
	if w.Duration != nil {
		return w.Duration(d)
	}
	return fmt.Sprintf("CAST('%d microseconds' AS INTERVAL)", d.Microseconds()), nil
}

func (w literalWriter) list(v reflect.Value, depth int) (string, error) {
	if w.NoLists {
		return "", fmt.Errorf("%s has no list type", w.dialect)
	}
	if v.Len() == 0 && w.EmptyList != "" {
		zero, err := w.value(reflect.Zero(v.Type().Elem()), depth+1)
		return fmt.Sprintf(w.EmptyList, zero), err
	}
	items := make([]string, v.Len())
	for i := range items {
		var err error
		if items[i], err = w.value(v.Index(i), depth+1); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(cmp.Or(w.List, "(ARRAY[%s])"), strings.Join(items, ", ")), nil
}
