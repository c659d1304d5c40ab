package cell

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/google/uuid"
)

// Put appends a value to a builder of a plain type. It also takes the text
// that drivers give for numbers, dates, times and identifiers.
func Put(b array.Builder, v any) error {
	if v == nil {
		b.AppendNull()
		return nil
	}
	if done, err := putNested(b, v); done {
		return err
	}
	if !putScalar(b, v) {
		if text, ok := v.([]byte); ok {
			v = string(text)
		}
		if t, ok := b.Type().(*arrow.Decimal128Type); ok {
			return fmt.Errorf("%.60s does not fit DECIMAL(%d,%d); cast the column to a decimal that holds it, or to a float", fmt.Sprint(v), t.Precision, t.Scale)
		}
		return fmt.Errorf("%.60s does not fit Arrow's %s; cast the column", fmt.Sprint(v), b.Type())
	}
	return nil
}

func putNested(builder array.Builder, v any) (done bool, err error) {
	values, ok := v.([]any)
	if !ok {
		return false, nil
	}
	var child func(i int) array.Builder
	switch b := builder.(type) {
	case *array.StructBuilder:
		b.Append(true)
		child = b.FieldBuilder
	case array.ListLikeBuilder:
		b.Append(true)
		child = func(int) array.Builder { return b.ValueBuilder() }
	default:
		return false, nil
	}
	for i, value := range values {
		if err := Put(child(i), value); err != nil {
			return true, err
		}
	}
	return true, nil
}

func putScalar(builder array.Builder, v any) bool {
	switch b := builder.(type) {
	case *array.Int64Builder:
		return put(b.Append, integer[int64], v)
	case *array.Int32Builder:
		return put(b.Append, integer[int32], v)
	case *array.Int16Builder:
		return put(b.Append, integer[int16], v)
	case *array.Int8Builder:
		return put(b.Append, integer[int8], v)
	case *array.Uint64Builder:
		return put(b.Append, unsigned, v)
	case *array.Uint32Builder:
		return put(b.Append, integer[uint32], v)
	case *array.Uint16Builder:
		return put(b.Append, integer[uint16], v)
	case *array.Uint8Builder:
		return put(b.Append, integer[uint8], v)
	case *array.Float64Builder:
		return put(b.Append, float[float64], v)
	case *array.Float32Builder:
		return put(b.Append, float[float32], v)
	case *array.BooleanBuilder:
		return put(b.Append, boolean, v)
	case *array.StringBuilder:
		return put(b.Append, text, v)
	case *array.BinaryBuilder:
		return put(b.AppendString, text, v)
	case *array.Decimal128Builder:
		return put(b.Append, func(v any) (decimal128.Num, bool) { return fixed(v, b.Type().(*arrow.Decimal128Type)) }, v)
	case *array.TimestampBuilder:
		return put(b.Append, timestamp, v)
	case *array.Date32Builder:
		return put(b.Append, date, v)
	case *array.Time64Builder:
		return put(b.Append, clock, v)
	case *array.MonthDayNanoIntervalBuilder:
		return put(b.Append, exactly[arrow.MonthDayNanoInterval], v)
	case *extensions.UUIDBuilder:
		return put(b.Append, identifier, v)
	case *array.ExtensionBuilder:
		return putScalar(b.Builder, v)
	}
	return false
}

func put[T any](add func(T), convert func(any) (T, bool), v any) bool {
	converted, ok := convert(v)
	if ok {
		add(converted)
	}
	return ok
}

func exactly[T any](v any) (T, bool) {
	t, ok := v.(T)
	return t, ok
}

func text(v any) (string, bool) {
	if b, ok := v.([]byte); ok {
		return string(b), true
	}
	return exactly[string](v)
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](v any) (T, bool) {
	var n int64
	switch v := v.(type) {
	case int64:
		n = v
	case int32:
		n = int64(v)
	case int16:
		n = int64(v)
	default:
		var err error
		if n, err = strconv.ParseInt(printed(v), 10, 64); err != nil {
			return 0, false
		}
	}
	return T(n), int64(T(n)) == n
}

func printed(v any) string {
	if s, ok := text(v); ok {
		return s
	}
	return fmt.Sprint(v)
}

func unsigned(v any) (uint64, bool) {
	n, err := strconv.ParseUint(printed(v), 10, 64)
	return n, err == nil
}

func float[T float32 | float64](v any) (T, bool) {
	switch v := v.(type) {
	case float64:
		return T(v), true
	case float32:
		return T(v), true
	}
	f, err := strconv.ParseFloat(printed(v), 64)
	return T(f), err == nil
}

func boolean(v any) (bool, bool) {
	if b, ok := v.(bool); ok {
		return b, true
	}
	n, ok := integer[uint8](v)
	return n == 1, ok && n <= 1
}

func fixed(v any, to *arrow.Decimal128Type) (decimal128.Num, bool) {
	d, ok := v.(Decimal)
	if !ok {
		whole, fraction, _ := strings.Cut(printed(v), ".")
		if d.Int, ok = new(big.Int).SetString(whole+fraction, 10); !ok {
			return decimal128.Num{}, false
		}
		d.Scale = int32(len(fraction))
	}
	n, lost := d.Int, new(big.Int)
	if shift := int64(to.Scale - d.Scale); shift > 0 {
		n = new(big.Int).Mul(n, powerOfTen(shift))
	} else if shift < 0 {
		n, _ = new(big.Int).QuoRem(n, powerOfTen(-shift), lost)
	}
	if lost.Sign() != 0 || n.BitLen() > 127 {
		return decimal128.Num{}, false
	}
	num := decimal128.FromBigInt(n)
	return num, num.FitsInPrecision(to.Precision)
}

func powerOfTen(n int64) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(n), nil) }

// moment refuses text that is not in the calendar, such as MySQL's 2024-03-00.
func moment(v any) (time.Time, bool) {
	s, ok := text(v)
	if !ok {
		return exactly[time.Time](v)
	}
	t, err := time.Parse(time.DateTime[:min(len(s), len(time.DateTime))], s)
	return t, err == nil && len(s) >= len(time.DateOnly)
}

func timestamp(v any) (arrow.Timestamp, bool) {
	if sign, ok := v.(Infinity); ok {
		return arrow.Timestamp(sign) * math.MaxInt64, true
	}
	t, ok := moment(v)
	return arrow.Timestamp(t.UnixMicro()), ok && time.UnixMicro(t.UnixMicro()).Equal(t)
}

func date(v any) (arrow.Date32, bool) {
	if sign, ok := v.(Infinity); ok {
		return arrow.Date32(sign) * math.MaxInt32, true
	}
	t, ok := moment(v)
	return arrow.Date32(t.Unix() / secondsPerDay), ok && t.Unix()%secondsPerDay == 0
}

func clock(v any) (arrow.Time64, bool) {
	if c, ok := v.(Clock); ok {
		return arrow.Time64(c / 1000), true
	}
	t, ok := v.(time.Time)
	if !ok {
		var err error
		if t, err = time.Parse(time.TimeOnly, printed(v)); err != nil {
			return 0, false
		}
	}
	seconds := int64(t.Hour()*3600 + t.Minute()*60 + t.Second())
	return arrow.Time64(seconds*1e6 + int64(t.Nanosecond()/1000)), t.Nanosecond()%1000 == 0
}

func identifier(v any) (uuid.UUID, bool) {
	if id, ok := v.([16]byte); ok {
		return id, true
	}
	id, err := uuid.Parse(printed(v))
	return id, err == nil
}
