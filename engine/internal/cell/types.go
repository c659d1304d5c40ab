// Package cell moves single values between Arrow arrays and database drivers.
// Whatever would lose information on the way is an error.
//
// A value is nil, bool, int64, uint64, float32, float64, [Decimal], string,
// []byte, time.Time, [Infinity], [Clock], arrow.MonthDayNanoInterval, uuid.UUID
// or []any. The last stands for a list, a struct's fields, or a map's entries,
// each a []any of key and value.
package cell

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// The types that [Plain] gives for times and identifiers.
var (
	Timestamp   arrow.DataType = &arrow.TimestampType{Unit: arrow.Microsecond}
	TimestampTZ arrow.DataType = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	Date                       = arrow.FixedWidthTypes.Date32
	Time                       = arrow.FixedWidthTypes.Time64us
	Interval                   = arrow.FixedWidthTypes.MonthDayNanoInterval
	UUID        arrow.DataType = extensions.NewUUIDType()
	// JSON is over strings, which its constructor never refuses.
	JSON, _ = extensions.NewJSONType(arrow.BinaryTypes.String)
)

// MaxDigits is the precision of the widest decimal that every engine can load.
const MaxDigits = 38

// Decimal is the number Int / 10^Scale.
type Decimal struct {
	Int   *big.Int
	Scale int32
}

func (d Decimal) String() string {
	if d.Scale <= 0 {
		return d.Int.String() + strings.Repeat("0", int(-d.Scale))
	}
	digits, negative := strings.CutPrefix(d.Int.String(), "-")
	digits = strings.Repeat("0", max(int(d.Scale)+1-len(digits), 0)) + digits
	point := len(digits) - int(d.Scale)
	if digits = digits[:point] + "." + digits[point:]; negative {
		return "-" + digits
	}
	return digits
}

// Infinity is the date or timestamp after (1) or before (-1) all others.
type Infinity int8

// Clock is a time of day, as the time since midnight.
type Clock time.Duration

func (c Clock) String() string {
	d := time.Duration(c)
	return fmt.Sprintf("%02d:%02d:%02d.%06d", d/time.Hour, d/time.Minute%60, d/time.Second%60, d/time.Microsecond%1e6)
}

// Plain reduces the many Arrow encodings of one kind of value to one, so that
// adapters need to know only that. Decimals of any width become Decimal128,
// even if their precision does not fit it.
func Plain(dt arrow.DataType) arrow.DataType {
	switch t := dt.(type) {
	case *arrow.NullType, *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.LargeBinaryType, *arrow.BinaryViewType, *arrow.FixedSizeBinaryType:
		return arrow.BinaryTypes.Binary
	case *arrow.Float16Type:
		return arrow.PrimitiveTypes.Float32
	case *extensions.Bool8Type:
		return arrow.FixedWidthTypes.Boolean
	case *arrow.Date64Type:
		return Date
	case *arrow.Time32Type, *arrow.Time64Type:
		return Time
	case *arrow.DurationType, *arrow.MonthIntervalType, *arrow.DayTimeIntervalType:
		return Interval
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return Timestamp
		}
		return TimestampTZ
	case arrow.DecimalType:
		return &arrow.Decimal128Type{Precision: t.GetPrecision() - min(t.GetScale(), 0), Scale: max(t.GetScale(), 0)}
	case *arrow.DictionaryType:
		return Plain(t.ValueType)
	case *arrow.RunEndEncodedType:
		return Plain(t.Encoded())
	case *arrow.MapType:
		return arrow.MapOf(Plain(t.KeyType()), Plain(t.ItemType()))
	case arrow.ListLikeType:
		return arrow.ListOf(Plain(t.Elem()))
	case *arrow.StructType:
		fields := t.Fields()
		for i := range fields {
			fields[i].Type = Plain(fields[i].Type)
		}
		return arrow.StructOf(fields...)
	}
	return dt
}

// Kind names a plain type without its parameters: an extension's name,
// "timestamptz", or else Arrow's own name, such as "int32", "utf8" or "list".
func Kind(dt arrow.DataType) string {
	switch t := dt.(type) {
	case arrow.ExtensionType:
		return t.ExtensionName()
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return "timestamptz"
		}
	}
	return dt.Name()
}

// ColumnError says which column an error is about.
func ColumnError(name string, err error) error {
	return fmt.Errorf("column %q: %w", name, err)
}

// Unsupported reports a type that an engine has no equal of.
func Unsupported(engine string, dt arrow.DataType) error {
	return fmt.Errorf("%s has no type for %s; cast it, or leave the column out", engine, dt)
}

// Declare returns the column types for a stream's fields; typeOf spells a plain type.
func Declare(schema *arrow.Schema, typeOf func(arrow.DataType) (string, error)) ([]string, error) {
	types := make([]string, schema.NumFields())
	for i, f := range schema.Fields() {
		var err error
		if types[i], err = typeOf(Plain(f.Type)); err != nil {
			return nil, ColumnError(f.Name, err)
		}
	}
	return types, nil
}
