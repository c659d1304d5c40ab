package relation

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	intervalType = reflect.TypeFor[arrow.MonthDayNanoInterval]()
	bigIntType   = reflect.TypeFor[big.Int]()
	bigRatType   = reflect.TypeFor[big.Rat]()
	scannerType  = reflect.TypeFor[sql.Scanner]()
	valuerType   = reflect.TypeFor[driver.Valuer]()
)

// decimal is an exact number, as digits with an optional sign and point.
type decimal string

// uuid is a UUID's bytes.
type uuid [16]byte

func (u uuid) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

func decimalOf(unscaled *big.Int, t arrow.DataType) decimal {
	scale := int(t.(arrow.DecimalType).GetScale())
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	} else {
		digits += strings.Repeat("0", -scale)
	}
	if negative {
		digits = "-" + digits
	}
	return decimal(digits)
}

// valueAt returns a scalar that shares no memory with the array, or nil for any other type.
func valueAt(arr arrow.Array, i int) any {
	switch a := arr.(type) {
	case *array.Boolean:
		return a.Value(i)
	case *array.Int8:
		return int64(a.Value(i))
	case *array.Int16:
		return int64(a.Value(i))
	case *array.Int32:
		return int64(a.Value(i))
	case *array.Int64:
		return a.Value(i)
	case *array.Uint8:
		return int64(a.Value(i))
	case *array.Uint16:
		return int64(a.Value(i))
	case *array.Uint32:
		return int64(a.Value(i))
	case *array.Uint64:
		return decimal(strconv.FormatUint(a.Value(i), 10))
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	case *array.Decimal32:
		return decimalOf(big.NewInt(int64(a.Value(i))), a.DataType())
	case *array.Decimal64:
		return decimalOf(big.NewInt(int64(a.Value(i))), a.DataType())
	case *array.Decimal128:
		return decimalOf(a.Value(i).BigInt(), a.DataType())
	case *array.Decimal256:
		return decimalOf(a.Value(i).BigInt(), a.DataType())
	case *extensions.UUIDArray:
		return uuid(a.Value(i))
	case array.ExtensionArray:
		return valueAt(a.Storage(), i)
	case interface{ Value(int) string }:
		return strings.Clone(a.Value(i))
	case interface{ Value(int) []byte }:
		return append([]byte{}, a.Value(i)...)
	}
	return timeAt(arr, i)
}

func timeAt(arr arrow.Array, i int) any {
	unit := func() arrow.TimeUnit { return arr.DataType().(arrow.TemporalWithUnit).TimeUnit() }
	switch a := arr.(type) {
	case *array.Timestamp:
		return instant(a.Value(i), unit())
	case *array.Date32:
		return midnight(a.Value(i))
	case *array.Date64:
		return a.Value(i).ToTime()
	case *array.Time32:
		return time.Duration(a.Value(i)) * unit().Multiplier()
	case *array.Time64:
		return time.Duration(a.Value(i)) * unit().Multiplier()
	case *array.Duration:
		if d := time.Duration(a.Value(i)); d*unit().Multiplier()/unit().Multiplier() == d {
			return d * unit().Multiplier()
		}
	case *array.MonthDayNanoInterval:
		return a.Value(i)
	}
	return nil
}

func newLeafScanner(t reflect.Type) scanner {
	custom := reflect.PointerTo(t).Implements(scannerType)
	return func(arr arrow.Array, i int, dst reflect.Value) error {
		v := valueAt(arr, i)
		switch {
		case v == nil:
			return fmt.Errorf("%s does not fit %v", arr.DataType(), t)
		case custom:
			return scanCustom(v, dst)
		case assign(v, dst):
			return nil
		}
		return fmt.Errorf("the %s value %.40s does not fit %v", arr.DataType(), arr.ValueStr(i), t)
	}
}

func scanCustom(v any, dst reflect.Value) error {
	return dst.Addr().Interface().(sql.Scanner).Scan(exported(v))
}

// exported replaces this package's own types with their text.
func exported(v any) any {
	switch v := v.(type) {
	case decimal:
		return string(v)
	case uuid:
		return v.String()
	}
	return v
}

// assign stores v, and reports false if that would lose anything.
func assign(v any, dst reflect.Value) bool {
	t := dst.Type()
	if t.Kind() == reflect.Interface {
		return assignSame(exported(v), dst)
	}
	switch v := v.(type) {
	case int64:
		if dst.CanInt() && !dst.OverflowInt(v) {
			dst.SetInt(v)
			return true
		}
		return t.Kind() != reflect.String && assignDecimal(strconv.FormatInt(v, 10), dst)
	case float64:
		return assignFloat(v, dst)
	case decimal:
		return assignDecimal(string(v), dst)
	case string:
		if t == bigIntType {
			return assignDecimal(v, dst)
		}
		return assignSame(v, dst) || isBytes(t) && t.Kind() == reflect.Slice && assign([]byte(v), dst)
	case []byte:
		return assignSame(v, dst) || isBytes(t) && t.Len() == len(v) && reflect.Copy(dst, reflect.ValueOf(v)) == len(v)
	case uuid:
		return assignSame(v.String(), dst) || assign(bytes.Clone(v[:]), dst)
	case time.Duration:
		return t == durationType && assignSame(v, dst)
	case arrow.MonthDayNanoInterval:
		if t != durationType {
			return assignSame(v, dst)
		}
		// Connections run in UTC, where a day has 24 hours. A month has no length.
		total := big.NewInt(int64(v.Days))
		total.Mul(total, big.NewInt(int64(24*time.Hour))).Add(total, big.NewInt(v.Nanoseconds))
		return v.Months == 0 && total.IsInt64() && assign(total.Int64(), dst)
	}
	return assignSame(v, dst)
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]()
}

// assignSame stores v in its own type, a type named after it, or an interface.
func assignSame(v any, dst reflect.Value) bool {
	value, t := reflect.ValueOf(v), dst.Type()
	if value.Kind() != t.Kind() && t.Kind() != reflect.Interface || !value.CanConvert(t) {
		return false
	}
	dst.Set(value.Convert(t))
	return true
}

func assignFloat(v float64, dst reflect.Value) bool {
	switch {
	case dst.CanFloat():
		dst.SetFloat(v)
		return dst.Float() == v || math.IsNaN(v)
	case dst.Kind() == reflect.String:
		return false
	case v == math.Trunc(v):
		return assignDecimal(strconv.FormatFloat(v, 'f', 0, 64), dst)
	}
	return assignDecimal(strconv.FormatFloat(v, 'f', -1, 64), dst)
}

// assignDecimal takes a float to fit if it prints as the same number, so 0.1 does.
func assignDecimal(digits string, dst reflect.Value) bool {
	short := digits
	if strings.Contains(short, ".") {
		short = strings.TrimSuffix(strings.TrimRight(short, "0"), ".")
	}
	switch t := dst.Type(); {
	case t.Kind() == reflect.String:
		dst.SetString(digits)
		return true
	case dst.CanInt():
		n, err := strconv.ParseInt(short, 10, t.Bits())
		dst.SetInt(n)
		return err == nil
	case dst.CanUint():
		n, err := strconv.ParseUint(short, 10, t.Bits())
		dst.SetUint(n)
		return err == nil
	case dst.CanFloat():
		f, err := strconv.ParseFloat(short, t.Bits())
		dst.SetFloat(f)
		return err == nil && strconv.FormatFloat(f, 'f', -1, t.Bits()) == short
	case t == bigIntType:
		_, ok := dst.Addr().Interface().(*big.Int).SetString(short, 10)
		return ok
	case t == bigRatType:
		_, ok := dst.Addr().Interface().(*big.Rat).SetString(short)
		return ok
	}
	return false
}
