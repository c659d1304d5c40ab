package chunk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	capi "github.com/duckdb/duckdb-go-bindings"
)

const uuidExtension = "arrow.uuid"

var uuidEncoder = converted("UUID", capi.TypeUUID, func(id [16]byte) (hugeInt, error) {
	return hugeInt{low: binary.BigEndian.Uint64(id[8:]), high: binary.BigEndian.Uint64(id[:8]) ^ uuidFlip}, nil
})

// plain holds the encoders of the Arrow types that take no parameters.
var plain = map[arrow.Type]encoder{
	arrow.NULL:    scalar(`"NULL"`, capi.TypeInteger, writeNulls),
	arrow.BOOL:    scalar("BOOLEAN", capi.TypeBoolean, writeBooleans),
	arrow.INT8:    same[int8]("TINYINT", capi.TypeTinyInt),
	arrow.INT16:   same[int16]("SMALLINT", capi.TypeSmallInt),
	arrow.INT32:   same[int32]("INTEGER", capi.TypeInteger),
	arrow.INT64:   same[int64]("BIGINT", capi.TypeBigInt),
	arrow.UINT8:   same[uint8]("UTINYINT", capi.TypeUTinyInt),
	arrow.UINT16:  same[uint16]("USMALLINT", capi.TypeUSmallInt),
	arrow.UINT32:  same[uint32]("UINTEGER", capi.TypeUInteger),
	arrow.UINT64:  same[uint64]("UBIGINT", capi.TypeUBigInt),
	arrow.FLOAT32: same[float32]("FLOAT", capi.TypeFloat),
	arrow.FLOAT64: same[float64]("DOUBLE", capi.TypeDouble),
	arrow.DATE32:  same[int32]("DATE", capi.TypeDate),
	arrow.FLOAT16: converted("FLOAT", capi.TypeFloat, func(f float16.Num) (float32, error) { return f.Float32(), nil }),
	arrow.DATE64: converted("DATE", capi.TypeDate, func(millis int64) (int32, error) {
		days := floorDiv(millis, 24*60*60*1000)
		if days != int64(int32(days)) {
			return 0, errRange
		}
		return int32(days), nil
	}),
	arrow.INTERVAL_MONTHS: intervals(func(months int32) (interval, error) { return interval{months: months}, nil }),
	arrow.INTERVAL_DAY_TIME: intervals(func(v arrow.DayTimeInterval) (interval, error) {
		return interval{days: v.Days, micros: int64(v.Milliseconds) * 1000}, nil
	}),
	arrow.INTERVAL_MONTH_DAY_NANO: intervals(func(v arrow.MonthDayNanoInterval) (interval, error) {
		return interval{v.Months, v.Days, v.Nanoseconds / 1000}, nil
	}),
	arrow.BINARY:       blobEncoder,
	arrow.LARGE_BINARY: blobEncoder,
	arrow.BINARY_VIEW:  blobEncoder,
}

var errRange = errors.New("a value is out of its type's range")

func encodeScalar(f arrow.Field) (encoder, error) {
	switch t := f.Type.(type) {
	case nil:
		return encoder{}, errors.New("it has no type")
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		return encodeString(f)
	case *arrow.FixedSizeBinaryType:
		if name, _ := f.Metadata.GetValue("ARROW:extension:name"); name == uuidExtension && t.ByteWidth == 16 {
			return uuidEncoder, nil
		}
		return blobEncoder, nil
	case arrow.DecimalType:
		return encodeDecimal(t, markOf(f))
	case *arrow.TimestampType:
		return encodeTimestamp(t, markOf(f)), nil
	case *arrow.Time32Type:
		return clock[int32]("TIME", capi.TypeTime, t.Unit, time.Microsecond), nil
	case *arrow.Time64Type:
		if t.Unit == arrow.Nanosecond {
			return clock[int64]("TIME_NS", capi.TypeTimeNS, t.Unit, time.Nanosecond), nil
		}
		return clock[int64]("TIME", capi.TypeTime, t.Unit, time.Microsecond), nil
	case *arrow.DurationType:
		return intervals(func(n int64) (interval, error) {
			micros, err := toMicros(n, t.Unit)
			return interval{micros: micros}, err
		}), nil
	}
	if e, ok := plain[f.Type.ID()]; ok {
		return e, nil
	}
	return encoder{}, fmt.Errorf("DuckDB has no type for Arrow's %s", f.Type)
}

func scalar(sql string, wire capi.Type, write func(*vector, span, arrow.Array) error) encoder {
	return encoder{sql: sql, wire: func() capi.LogicalType { return capi.CreateLogicalType(wire) }, write: write}
}

// valuesOf returns part of an array of fixed width.
func valuesOf[T any](arr arrow.Array, s span) []T {
	var zero T
	data := arr.Data()
	raw := data.Buffers()[1].Bytes()
	all := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(zero)))
	end := data.Offset() + data.Len()
	return all[data.Offset():end:end][s.from : s.from+s.n]
}

// same encodes a type that DuckDB and Arrow lay out alike.
func same[T any](sql string, wire capi.Type) encoder {
	return scalar(sql, wire, func(v *vector, s span, arr arrow.Array) error {
		copy(unsafe.Slice(at[T](v.data, s.to), s.n), valuesOf[T](arr, s))
		return nil
	})
}

// converted encodes a type of fixed width, value by value.
func converted[From, To any](sql string, wire capi.Type, convert func(From) (To, error)) encoder {
	return scalar(sql, wire, func(v *vector, s span, arr arrow.Array) (err error) {
		out := unsafe.Slice(at[To](v.data, s.to), s.n)
		for i, value := range valuesOf[From](arr, s) {
			if out[i], err = convert(value); err != nil {
				return err
			}
		}
		return nil
	})
}

func intervals[From any](convert func(From) (interval, error)) encoder {
	return converted("INTERVAL", capi.TypeInterval, convert)
}

func writeNulls(v *vector, s span, _ arrow.Array) error {
	for i := range s.n {
		v.setNull(s.to + i)
	}
	return nil
}

func writeBooleans(v *vector, s span, arr arrow.Array) error {
	values := arr.(*array.Boolean)
	for i := range s.n {
		*at[bool](v.data, s.to+i) = values.Value(s.from + i)
	}
	return nil
}

func encodeTimestamp(t *arrow.TimestampType, m mark) encoder {
	switch {
	case t.TimeZone == "" && t.Unit == arrow.Second:
		return same[int64]("TIMESTAMP_S", capi.TypeTimestampS)
	case t.TimeZone == "" && t.Unit == arrow.Millisecond:
		return same[int64]("TIMESTAMP_MS", capi.TypeTimestampMS)
	case t.TimeZone == "" && t.Unit == arrow.Microsecond:
		return same[int64]("TIMESTAMP", capi.TypeTimestamp)
	case t.TimeZone == "":
		return same[int64]("TIMESTAMP_NS", capi.TypeTimestampNS)
	case t.Unit == arrow.Microsecond:
		return same[int64]("TIMESTAMPTZ", capi.TypeTimestampTZ)
	case t.Unit == arrow.Nanosecond && m == markInstantNS:
		// Only on request, because database/sql cannot scan this type.
		return same[int64](string(m), capi.TypeTimestampTZNS)
	}
	return converted("TIMESTAMPTZ", capi.TypeTimestampTZ, func(n int64) (int64, error) { return toMicros(n, t.Unit) })
}

// clock encodes a time of day, which DuckDB counts in ticks.
func clock[T int32 | int64](sql string, wire capi.Type, unit arrow.TimeUnit, tick time.Duration) encoder {
	day, factor := int64(24*time.Hour/unit.Multiplier()), int64(unit.Multiplier()/tick)
	return converted(sql, wire, func(n T) (int64, error) {
		if n < 0 || int64(n) > day {
			return 0, errRange
		}
		return int64(n) * factor, nil
	})
}

func toMicros(n int64, unit arrow.TimeUnit) (int64, error) {
	if unit == arrow.Nanosecond {
		return floorDiv(n, 1000), nil
	}
	return multiply(n, int64(unit.Multiplier()/time.Microsecond))
}

func multiply(n, factor int64) (int64, error) {
	if n > math.MaxInt64/factor || n < math.MinInt64/factor {
		return 0, errRange
	}
	return n * factor, nil
}

func floorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

func encodeDecimal(t arrow.DecimalType, m mark) (encoder, error) {
	precision, scale := t.GetPrecision(), t.GetScale()
	switch {
	case m == markHugeInt && arrow.TypeEqual(t, hugeIntType):
		return same[hugeInt](string(m), capi.TypeHugeInt), nil
	case m == markUHugeInt && arrow.TypeEqual(t, uhugeIntType):
		return converted(string(m), capi.TypeUHugeInt, func(n [4]uint64) (hugeInt, error) {
			if n[2]|n[3] != 0 {
				return hugeInt{}, errRange
			}
			return hugeInt{n[0], n[1]}, nil
		}), nil
	case precision < 1 || precision > 38 || scale < 0 || scale > precision:
		return encoder{}, fmt.Errorf("DuckDB has no type for %s: its decimals have up to 38 digits, and a scale within them", t)
	}
	switch t.ID() {
	case arrow.DECIMAL32:
		return decimals(t, func(n int32) decimal128.Num { return decimal128.FromI64(int64(n)) }), nil
	case arrow.DECIMAL64:
		return decimals(t, decimal128.FromI64), nil
	case arrow.DECIMAL128:
		return decimals(t, func(n decimal128.Num) decimal128.Num { return n }), nil
	}
	return decimals(t, func(n [4]uint64) decimal128.Num {
		if sign := uint64(int64(n[1]) >> 63); n[2] != sign || n[3] != sign {
			return decimal128.New(math.MaxInt64, 0) // beyond any precision
		}
		return decimal128.New(int64(n[1]), n[0])
	}), nil
}

// decimals stores each value in the width that DuckDB has for the precision.
func decimals[From any](t arrow.DecimalType, widen func(From) decimal128.Num) encoder {
	precision, scale := t.GetPrecision(), t.GetScale()
	above := decimal128.GetScaleMultiplier(int(precision))
	below := above.Negate()
	e := encoder{sql: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)}
	e.wire = func() capi.LogicalType { return capi.CreateDecimalType(uint8(precision), uint8(scale)) }
	e.write = func(v *vector, s span, arr arrow.Array) error {
		for i, value := range valuesOf[From](arr, s) {
			switch n := widen(value); {
			case !n.Less(above) || !n.Greater(below):
				return fmt.Errorf("a value has more digits than %s holds", e.sql)
			case precision <= 4:
				*at[int16](v.data, s.to+i) = int16(n.LowBits())
			case precision <= 9:
				*at[int32](v.data, s.to+i) = int32(n.LowBits())
			case precision <= 18:
				*at[int64](v.data, s.to+i) = int64(n.LowBits())
			default:
				*at[hugeInt](v.data, s.to+i) = hugeInt{n.LowBits(), uint64(n.HighBits())}
			}
		}
		return nil
	}
	return e
}
