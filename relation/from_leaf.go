package relation

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// leaf writes to a builder that appends values of type T.
func leaf[T any](typ arrow.DataType, get func(reflect.Value) T) writer {
	return writer{typ, func(b array.Builder, v reflect.Value) error {
		b.(interface{ Append(T) }).Append(get(v))
		return nil
	}}
}

func signed[T int8 | int16 | int32 | int64](v reflect.Value) T       { return T(v.Int()) }
func unsigned[T uint8 | uint16 | uint32 | uint64](v reflect.Value) T { return T(v.Uint()) }

var kindWriters = map[reflect.Kind]writer{
	reflect.Bool:    leaf(arrow.FixedWidthTypes.Boolean, reflect.Value.Bool),
	reflect.Int8:    leaf(arrow.PrimitiveTypes.Int8, signed[int8]),
	reflect.Int16:   leaf(arrow.PrimitiveTypes.Int16, signed[int16]),
	reflect.Int32:   leaf(arrow.PrimitiveTypes.Int32, signed[int32]),
	reflect.Int64:   leaf(arrow.PrimitiveTypes.Int64, signed[int64]),
	reflect.Int:     leaf(arrow.PrimitiveTypes.Int64, signed[int64]),
	reflect.Uint8:   leaf(arrow.PrimitiveTypes.Uint8, unsigned[uint8]),
	reflect.Uint16:  leaf(arrow.PrimitiveTypes.Uint16, unsigned[uint16]),
	reflect.Uint32:  leaf(arrow.PrimitiveTypes.Uint32, unsigned[uint32]),
	reflect.Uint64:  leaf(arrow.PrimitiveTypes.Uint64, unsigned[uint64]),
	reflect.Uint:    leaf(arrow.PrimitiveTypes.Uint64, unsigned[uint64]),
	reflect.Float32: leaf(arrow.PrimitiveTypes.Float32, func(v reflect.Value) float32 { return float32(v.Float()) }),
	reflect.Float64: leaf(arrow.PrimitiveTypes.Float64, reflect.Value.Float),
	reflect.String:  leaf(arrow.BinaryTypes.String, reflect.Value.String),
}

func as[T any](v reflect.Value) T {
	value, _ := reflect.TypeAssert[T](v)
	return value
}

func bytesOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Slice {
		return v.Bytes()
	}
	b := make([]byte, v.Len())
	reflect.Copy(reflect.ValueOf(b), v)
	return b
}

func newLeafWriter(t reflect.Type, option string) (writer, error) {
	if w, ok := timeWriters[option]; ok && t == timeType {
		return w, nil
	}
	switch {
	case option != "":
		return newDecimalWriter(t, option)
	case t == bigIntType:
		return newDecimalWriter(t, "decimal(38,0)")
	case t == intervalType:
		return leaf(arrow.FixedWidthTypes.MonthDayNanoInterval, as[arrow.MonthDayNanoInterval]), nil
	case t == durationType:
		return leaf(arrow.FixedWidthTypes.MonthDayNanoInterval, func(v reflect.Value) arrow.MonthDayNanoInterval {
			return arrow.MonthDayNanoInterval{Nanoseconds: v.Int()}
		}), nil
	case isBytes(t) && t.Kind() == reflect.Array && t.Len() == len(uuid{}) && t.Name() == "UUID":
		return writer{extensions.NewUUIDType(), func(b array.Builder, v reflect.Value) error {
			b.(*extensions.UUIDBuilder).AppendBytes([16]byte(bytesOf(v)))
			return nil
		}}, nil
	case isBytes(t):
		return leaf(arrow.BinaryTypes.Binary, bytesOf), nil
	}
	if w, ok := kindWriters[t.Kind()]; ok {
		return w, nil
	}
	return writer{}, fmt.Errorf("%v has no column type: if it is a number, give one in a tag, as in `arrow:\",decimal(18,2)\"`", t)
}

func newDecimalWriter(t reflect.Type, option string) (writer, error) {
	var precision, scale int32
	_, err := fmt.Sscanf(strings.ReplaceAll(option, " ", ""), "decimal(%d,%d)", &precision, &scale)
	digits := digitsOf(t)
	if err != nil || digits == nil || precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return writer{}, fmt.Errorf("the tag's type %q does not suit %v: a time takes date or timestamp, and a number decimal(precision,scale) of up to 38 digits", option, t)
	}
	limit := decimal128.GetScaleMultiplier(int(precision)).BigInt()
	rounds := reflect.Zero(t).CanFloat() // arithmetic on floats leaves digits that nobody meant
	return writer{&arrow.Decimal128Type{Precision: precision, Scale: scale}, func(b array.Builder, v reflect.Value) error {
		text, err := digits(v)
		if err != nil {
			return err
		}
		if text == nil {
			b.AppendNull()
			return nil
		}
		exact, ok := new(big.Rat).SetString(fmt.Sprint(text))
		if !ok {
			return fmt.Errorf("%.40q is not a number", fmt.Sprint(text))
		}
		n, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(int(scale)), ".", "", 1), 10)
		if places, finite := exact.FloatPrec(); n.CmpAbs(limit) >= 0 || !rounds && (!finite || places > int(scale)) {
			return fmt.Errorf("%v does not fit %s", text, option)
		}
		b.(*array.Decimal128Builder).Append(decimal128.FromBigInt(n))
		return nil
	}}, nil
}

// digitsOf returns how to get something that prints as a number, or nil for a type that is not one.
func digitsOf(t reflect.Type) func(reflect.Value) (driver.Value, error) {
	var text func(reflect.Value) string
	switch zero := reflect.Zero(t); {
	case t.Implements(valuerType) && t.Kind() != reflect.Interface:
		return func(v reflect.Value) (driver.Value, error) { return as[driver.Valuer](v).Value() }
	case t == bigIntType:
		text = func(v reflect.Value) string { return new(as[big.Int](v)).String() }
	case t == bigRatType:
		text = func(v reflect.Value) string { return new(as[big.Rat](v)).RatString() }
	case zero.CanInt():
		text = func(v reflect.Value) string { return strconv.FormatInt(v.Int(), 10) }
	case zero.CanUint():
		text = func(v reflect.Value) string { return strconv.FormatUint(v.Uint(), 10) }
	case zero.CanFloat():
		text = func(v reflect.Value) string { return strconv.FormatFloat(v.Float(), 'g', -1, t.Bits()) }
	case t.Kind() == reflect.String:
		text = reflect.Value.String
	default:
		return nil
	}
	return func(v reflect.Value) (driver.Value, error) { return text(v), nil }
}
