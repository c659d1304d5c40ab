package interlacetest

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/internal/rowdiff"
)

// Equal fails the test, with a [Diff], unless got and want hold the same rows in any order.
func Equal[T any](t testing.TB, got, want []T) {
	t.Helper()
	if diff := Diff(got, want); diff != "" {
		t.Errorf("the rows differ:\n%s", diff)
	}
}

// Diff returns a table of the rows that got lacks (-) and those that it should
// not have (+), or "" if there are none. The order of rows does not count, but
// repeats do. Pointers compare by what they point to, and times as instants.
func Diff[T any](got, want []T) string {
	return rowdiff.Lines(header(reflect.TypeFor[T]()), lines(got), lines(want))
}

// isRecord is false for structs that stand for one value.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.Implements(reflect.TypeFor[driver.Valuer]()) &&
		slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

func header(t reflect.Type) string {
	if !isRecord(t) {
		return "value"
	}
	var names []string
	for field := range t.Fields() {
		if field.IsExported() || field.Anonymous {
			names = append(names, field.Name)
		}
	}
	return strings.Join(names, "\t")
}

func lines[T any](rows []T) []string {
	out := make([]string, len(rows))
	for i := range rows {
		if v := reflect.ValueOf(&rows[i]).Elem(); isRecord(v.Type()) {
			out[i] = strings.Join(fields(v), "\t")
		} else {
			out[i] = show(v)
		}
	}
	return out
}

func fields(v reflect.Value) (cells []string) {
	for field, value := range v.Fields() {
		if field.IsExported() || field.Anonymous {
			cells = append(cells, show(value))
		}
	}
	return cells
}

// show returns text that differs for different values, and has no tab or newline.
func show(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Invalid:
		return "NULL"
	case reflect.Pointer, reflect.Interface:
		return show(v.Elem())
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Slice, reflect.Map:
		return showCollection(v)
	}
	if v.CanInterface() {
		switch x := v.Interface().(type) {
		case time.Time:
			return x.UTC().Format("2006-01-02 15:04:05.999999999")
		case driver.Valuer:
			if value, err := x.Value(); err == nil {
				return show(reflect.ValueOf(value))
			}
		}
	}
	if isRecord(v.Type()) {
		return "{" + strings.Join(fields(v), ", ") + "}"
	}
	return fmt.Sprint(v)
}

func showCollection(v reflect.Value) string {
	if v.IsNil() {
		return "NULL"
	}
	var items []string
	for key, value := range v.Seq2() {
		item := show(value)
		if v.Kind() == reflect.Map {
			item = show(key) + ": " + item
		}
		items = append(items, item)
	}
	if v.Kind() == reflect.Map {
		slices.Sort(items)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
