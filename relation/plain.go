package relation

import (
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Booleans, numbers, strings and times are most of any table, so they are
// copied through typed pointers. Reflection handles the other types, and
// decides every conversion that could fail.

// slot is where a field's value is within its struct.
type slot struct {
	offset uintptr
	// typ is the value's, inside any pointer or sql.Null.
	typ     reflect.Type
	pointer bool
	// valid is the offset of an sql.Null's Valid. It follows the value, so zero means that there is none.
	valid uintptr
}

func slotOf(row reflect.Type, f field) slot {
	s := slot{typ: row}
	for _, i := range f.index {
		s.offset += s.typ.Field(i).Offset
		s.typ = s.typ.Field(i).Type
	}
	switch {
	case s.typ.Kind() == reflect.Pointer:
		s.pointer = true
		s.typ = s.typ.Elem()
	case isNullWrapper(s.typ):
		s.valid = s.offset + s.typ.Field(1).Offset
		s.typ = s.typ.Field(0).Type
	}
	return s
}

// find returns the address of a row's value, or nil for NULL.
func (s *slot) find(row unsafe.Pointer) unsafe.Pointer {
	at := unsafe.Add(row, s.offset)
	switch {
	case s.pointer:
		return *(*unsafe.Pointer)(at)
	case s.valid != 0 && !*(*bool)(unsafe.Add(row, s.valid)):
		return nil
	}
	return at
}

// structs is a slice of rows, whatever their type.
type structs struct {
	first unsafe.Pointer
	size  uintptr
	len   int
}

func structsOf[T any](rows []T) structs {
	return structs{unsafe.Pointer(unsafe.SliceData(rows)), reflect.TypeFor[T]().Size(), len(rows)}
}

func (s structs) at(i int) unsafe.Pointer { return unsafe.Add(s.first, uintptr(i)*s.size) }

// copier sets one field of each row, which starts as zero, from a column of the
// same length. It returns how many rows it has done: fewer, if it met a NULL that the field cannot hold.
type copier func(column arrow.Array, rows structs) int

// newCopier returns nil unless every value of the column fits the field as it is.
func newCopier(s slot, from arrow.DataType) copier {
	if reflect.PointerTo(s.typ).Implements(scannerType) {
		return nil
	}
	switch kind, id := s.typ.Kind(), from.ID(); {
	case kind == reflect.Bool && id == arrow.BOOL:
		return scatter(s, func(column arrow.Array, out []bool) {
			for i := range out {
				out[i] = column.(*array.Boolean).Value(i)
			}
		})
	case kind == reflect.String && id == arrow.STRING:
		return scatter(s, cloneStrings)
	case s.typ == timeType && id == arrow.TIMESTAMP:
		unit := from.(*arrow.TimestampType).Unit
		return scatter(s, convert(func(v arrow.Timestamp) time.Time { return instant(v, unit) }))
	case s.typ == timeType && id == arrow.DATE32:
		return scatter(s, convert(midnight))
	case kind == reflect.Float32 && id == arrow.FLOAT32:
		return scatter(s, widen[float32, float32])
	case kind == reflect.Float64 && id == arrow.FLOAT32:
		return scatter(s, widen[float32, float64])
	case kind == reflect.Float64 && id == arrow.FLOAT64:
		return scatter(s, widen[float64, float64])
	case reflect.Zero(s.typ).CanInt() && s.typ.Size() == 8:
		return integerCopier[int64](s, id, arrow.INT64)
	case reflect.Zero(s.typ).CanInt() && s.typ.Size() == 4:
		return integerCopier[int32](s, id, arrow.INT32)
	}
	return nil
}

func integerCopier[T int32 | int64](s slot, from, same arrow.Type) copier {
	switch from {
	case same:
		return scatter(s, widen[T, T])
	case arrow.INT32:
		return scatter(s, widen[int32, T])
	case arrow.INT16:
		return scatter(s, widen[int16, T])
	case arrow.INT8:
		return scatter(s, widen[int8, T])
	}
	return nil
}

// scatter makes a copier of a function that reads a whole column as Go values.
func scatter[V any](s slot, read func(column arrow.Array, out []V)) copier {
	var values []V
	return func(column arrow.Array, rows structs) int {
		if cap(values) < rows.len {
			values = make([]V, rows.len)
		}
		values = values[:rows.len]
		read(column, values)
		hasNulls := column.NullN() > 0
		for i, v := range values {
			row := rows.at(i)
			switch {
			case hasNulls && column.IsNull(i):
				if !s.pointer && s.valid == 0 {
					return i
				}
			case s.pointer:
				*(**V)(unsafe.Add(row, s.offset)) = new(v)
			case s.valid != 0:
				*(*bool)(unsafe.Add(row, s.valid)) = true
				fallthrough
			default:
				*(*V)(unsafe.Add(row, s.offset)) = v
			}
		}
		return rows.len
	}
}

type number interface {
	int8 | int16 | int32 | int64 | float32 | float64
}

func widen[From, To number](column arrow.Array, out []To) {
	for i, v := range arrow.GetValues[From](column.Data(), 1) {
		out[i] = To(v)
	}
}

func convert[From arrow.FixedWidthType, To any](f func(From) To) func(arrow.Array, []To) {
	return func(column arrow.Array, out []To) {
		for i, v := range arrow.GetValues[From](column.Data(), 1) {
			out[i] = f(v)
		}
	}
}

// sharedText is how many bytes neighbouring strings may share. A string that the
// model keeps holds on to those, and not to its whole batch.
const sharedText = 256

func cloneStrings(column arrow.Array, out []string) {
	texts := column.(*array.String)
	offsets, data := texts.ValueOffsets(), texts.ValueBytes()
	all, base := unsafe.String(unsafe.SliceData(data), len(data)), offsets[0]
	for i := 0; i < len(out); {
		start, last := offsets[i], i+1
		for last < len(out) && offsets[last+1]-start <= sharedText {
			last++
		}
		shared := strings.Clone(all[start-base : offsets[last]-base])
		for ; i < last; i++ {
			out[i] = shared[offsets[i]-start : offsets[i+1]-start]
		}
	}
}

// appender adds one field of a row to a builder that has room for it. It is
// called as the row is yielded, because the model may then reuse what the row points to.
// It reports false, and adds nothing, if the value does not fit.
type appender func(row unsafe.Pointer) bool

// newAppender returns nil for a field that needs reflection.
func newAppender(s slot, b array.Builder) appender {
	kind := s.typ.Kind()
	if kind == reflect.Pointer || isNullWrapper(s.typ) {
		return nil
	}
	switch b := b.(type) {
	case *array.BooleanBuilder:
		return gather(s, b, b.UnsafeAppend)
	case *array.Int32Builder:
		return gather(s, b, b.UnsafeAppend)
	case *array.Int64Builder:
		if s.typ.Size() == 8 {
			return gather(s, b, b.UnsafeAppend)
		}
	case *array.Float32Builder:
		return gather(s, b, b.UnsafeAppend)
	case *array.Float64Builder:
		return gather(s, b, b.UnsafeAppend)
	case *array.StringBuilder:
		return gather(s, b, b.Append)
	case *array.TimestampBuilder:
		return func(row unsafe.Pointer) bool {
			t := (*time.Time)(s.find(row))
			if t == nil {
				b.AppendNull()
				return true
			}
			value, fits := timestampOf(*t)
			if fits {
				b.UnsafeAppend(value)
			}
			return fits
		}
	}
	return nil
}

func gather[V any](s slot, b array.Builder, add func(V)) appender {
	return func(row unsafe.Pointer) bool {
		if at := s.find(row); at != nil {
			add(*(*V)(at))
		} else {
			b.AppendNull()
		}
		return true
	}
}
