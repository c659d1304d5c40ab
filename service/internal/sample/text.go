package sample

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// text spells one of the values of relation.Values.
func text(v any, t arrow.DataType) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case float64:
		return float(v, t)
	case []byte:
		return fmt.Sprintf(`\x%x`, v)
	case time.Time:
		return instant(v, t)
	case time.Duration:
		return time.Time{}.Add(v).Format("15:04:05.999999999")
	case arrow.MonthDayNanoInterval:
		return fmt.Sprintf("%d months %d days %s", v.Months, v.Days, time.Duration(v.Nanoseconds))
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = text(item, inner(t, ""))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		var members []string
		for _, name := range slices.Sorted(maps.Keys(v)) {
			members = append(members, name+": "+text(v[name], inner(t, name)))
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return fmt.Sprint(v)
}

// inner returns the type of a list's items, a map's values or a struct's member.
func inner(t arrow.DataType, name string) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		return t.ItemType()
	case arrow.ListLikeType:
		return t.Elem()
	case *arrow.StructType:
		if field, ok := t.FieldByName(name); ok {
			return field.Type
		}
	}
	return t
}

func float(v float64, t arrow.DataType) string {
	format, bits := byte('f'), 64
	if size := math.Abs(v); size >= 1e21 || size < 1e-6 {
		format = 'g'
	}
	if t.ID() == arrow.FLOAT32 {
		bits = 32
	}
	return strconv.FormatFloat(v, format, -1, bits)
}

func instant(v time.Time, t arrow.DataType) string {
	stamp, ok := t.(*arrow.TimestampType)
	switch {
	case !ok:
		return v.Format(time.DateOnly)
	case stamp.TimeZone == "":
		return v.Format("2006-01-02 15:04:05.999999999")
	}
	return v.UTC().Format("2006-01-02 15:04:05.999999999 UTC")
}

func cut(value string) string {
	if len(value) <= maxValueBytes {
		return value
	}
	end := maxValueBytes
	for end > 0 && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end] + "…"
}
