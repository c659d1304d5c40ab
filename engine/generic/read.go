package generic

import (
	"errors"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
)

const (
	// maxPrecision is the widest real decimal. Drivers give more for one that has no size.
	maxPrecision = 76
	// floatDigits is how many digits a float64 always keeps.
	floatDigits = 15
)

// sized reads a type, and gives a decimal a size that Arrow holds.
func (p *Product) sized(name string) engine.Type {
	t := p.ParseType(name)
	if t.Kind == engine.KindDecimal {
		if t.Precision == 0 || t.Scale >= cell.MaxDigits {
			t.Precision = cell.MaxDigits
			t.Scale = 9
		}
		t.Precision = min(t.Precision, cell.MaxDigits)
	}
	return t
}

var readTypes = map[engine.Kind]arrow.DataType{
	engine.KindBoolean: arrow.FixedWidthTypes.Boolean, engine.KindInteger: arrow.PrimitiveTypes.Int64, engine.KindFloat: arrow.PrimitiveTypes.Float64,
	engine.KindBlob: arrow.BinaryTypes.Binary, engine.KindDate: cell.Date, engine.KindTime: cell.Time, engine.KindTimestamp: cell.Timestamp,
}

// readType returns the Arrow type that holds t. Those with no equal are read as text.
func readType(t engine.Type) arrow.DataType {
	switch {
	case t.Kind == engine.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == engine.KindTimestamp && t.Zoned:
		return cell.TimestampTZ
	case readTypes[t.Kind] != nil && !t.Zoned:
		return readTypes[t.Kind]
	}
	return arrow.BinaryTypes.String
}

// fromDriver undoes what drivers do to a value, or refuses it if that cannot be done.
func fromDriver(value any, t engine.Type) (any, error) {
	switch v := value.(type) {
	case time.Time:
		if !t.Zoned { // the zone is only the driver's setting
			return time.Date(v.Year(), v.Month(), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), time.UTC), nil
		}
	case *big.Rat:
		return v.FloatString(maxPrecision), nil
	case float64:
		if t.Kind == engine.KindInteger || t.Kind == engine.KindDecimal && t.Precision > floatDigits {
			return nil, errors.New("the driver gives an exact number as a float, which may have rounded it: set it to give text, or cast the column to a float")
		}
	case []byte:
		if t.Kind == engine.KindOther {
			return nil, errors.New("its type, " + t.Name + ", has no equal in Arrow: cast the column to text")
		}
	}
	return value, nil
}
