package postgres

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlace-go/interlace/engine/internal/cell"
)

// pgType is a type's spelling, and the OIDs of it and of its array.
type pgType struct {
	name       string
	oid, array uint32
}

var (
	smallint = pgType{"smallint", pgtype.Int2OID, pgtype.Int2ArrayOID}
	integer  = pgType{"integer", pgtype.Int4OID, pgtype.Int4ArrayOID}
	bigint   = pgType{"bigint", pgtype.Int8OID, pgtype.Int8ArrayOID}
)

// loadTypes is keyed by cell.Kind.
var loadTypes = map[string]pgType{
	"int8": smallint, "uint8": smallint, "int16": smallint,
	"uint16": integer, "int32": integer,
	"uint32": bigint, "int64": bigint,
	"uint64":                  {"numeric(20,0)", pgtype.NumericOID, pgtype.NumericArrayOID},
	"bool":                    {"boolean", pgtype.BoolOID, pgtype.BoolArrayOID},
	"float32":                 {"real", pgtype.Float4OID, pgtype.Float4ArrayOID},
	"float64":                 {"double precision", pgtype.Float8OID, pgtype.Float8ArrayOID},
	"utf8":                    {"text", pgtype.TextOID, pgtype.TextArrayOID},
	"binary":                  {"bytea", pgtype.ByteaOID, pgtype.ByteaArrayOID},
	"date32":                  {"date", pgtype.DateOID, pgtype.DateArrayOID},
	"time64":                  {"time", pgtype.TimeOID, pgtype.TimeArrayOID},
	"timestamp":               {"timestamp", pgtype.TimestampOID, pgtype.TimestampArrayOID},
	"timestamptz":             {"timestamptz", pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
	"month_day_nano_interval": {"interval", pgtype.IntervalOID, pgtype.IntervalArrayOID},
	"arrow.uuid":              {"uuid", pgtype.UUIDOID, pgtype.UUIDArrayOID},
	"arrow.json":              {"jsonb", pgtype.JSONBOID, pgtype.JSONBArrayOID},
}

// loadType returns the type that holds a plain Arrow type.
func loadType(dt arrow.DataType) (pgType, error) {
	switch t := dt.(type) {
	case *arrow.Decimal128Type:
		return pgType{fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale), pgtype.NumericOID, pgtype.NumericArrayOID}, nil
	case *arrow.ListType:
		// An array of arrays must be rectangular, which lists of lists are not.
		if element, err := loadType(t.Elem()); err == nil && element.array != 0 {
			return pgType{name: element.name + "[]", oid: element.array}, nil
		}
	}
	if t, ok := loadTypes[cell.Kind(dt)]; ok {
		return t, nil
	}
	return pgType{}, cell.Unsupported("PostgreSQL", dt)
}

// toPgx turns a cell's value into one that pgx encodes.
func toPgx(v any) any {
	switch v := v.(type) {
	case uint64:
		return pgtype.Numeric{Int: new(big.Int).SetUint64(v), Valid: true}
	case cell.Decimal:
		return pgtype.Numeric{Int: v.Int, Exp: -v.Scale, Valid: true}
	case cell.Clock:
		return pgtype.Time{Microseconds: time.Duration(v).Microseconds(), Valid: true}
	case cell.Infinity:
		return infinity(v)
	case arrow.MonthDayNanoInterval:
		return pgtype.Interval{Months: v.Months, Days: v.Days, Microseconds: v.Nanoseconds / 1000, Valid: true}
	case uuid.UUID:
		return pgtype.UUID{Bytes: v, Valid: true}
	case []any:
		for i := range v {
			v[i] = toPgx(v[i])
		}
	}
	return v
}

// infinity encodes as a date or either kind of timestamp.
type infinity pgtype.InfinityModifier

func (i infinity) DateValue() (pgtype.Date, error) {
	return pgtype.Date{InfinityModifier: pgtype.InfinityModifier(i), Valid: true}, nil
}

func (i infinity) TimestampValue() (pgtype.Timestamp, error) {
	return pgtype.Timestamp{InfinityModifier: pgtype.InfinityModifier(i), Valid: true}, nil
}

func (i infinity) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{InfinityModifier: pgtype.InfinityModifier(i), Valid: true}, nil
}

// readTypes are read in binary, as are numerics and arrays of either. All others are read as text.
var readTypes = map[uint32]arrow.DataType{
	pgtype.BoolOID:        arrow.FixedWidthTypes.Boolean,
	pgtype.Int2OID:        arrow.PrimitiveTypes.Int16,
	pgtype.Int4OID:        arrow.PrimitiveTypes.Int32,
	pgtype.Int8OID:        arrow.PrimitiveTypes.Int64,
	pgtype.Float4OID:      arrow.PrimitiveTypes.Float32,
	pgtype.Float8OID:      arrow.PrimitiveTypes.Float64,
	pgtype.TextOID:        arrow.BinaryTypes.String,
	pgtype.VarcharOID:     arrow.BinaryTypes.String,
	pgtype.BPCharOID:      arrow.BinaryTypes.String,
	pgtype.ByteaOID:       arrow.BinaryTypes.Binary,
	pgtype.DateOID:        cell.Date,
	pgtype.TimeOID:        cell.Time,
	pgtype.TimestampOID:   cell.Timestamp,
	pgtype.TimestamptzOID: cell.TimestampTZ,
	pgtype.IntervalOID:    cell.Interval,
	pgtype.UUIDOID:        cell.UUID,
}

// fromPgx turns what pgx decoded into a cell's value.
func fromPgx(v any) (any, error) {
	switch v := v.(type) {
	case pgtype.Numeric:
		if v.NaN || v.InfinityModifier != pgtype.Finite {
			return nil, errors.New("a numeric is NaN or infinite, which a decimal cannot be; cast it to double precision")
		}
		return cell.Decimal{Int: v.Int, Scale: -v.Exp}, nil
	case pgtype.Time:
		return cell.Clock(time.Duration(v.Microseconds) * time.Microsecond), nil
	case pgtype.InfinityModifier:
		return cell.Infinity(v), nil
	case pgtype.Interval:
		if v.Microseconds > math.MaxInt64/1000 || v.Microseconds < math.MinInt64/1000 {
			return nil, errors.New("an interval has more hours than Arrow can count; use justify_hours")
		}
		return arrow.MonthDayNanoInterval{Months: v.Months, Days: v.Days, Nanoseconds: v.Microseconds * 1000}, nil
	case []any:
		for i := range v {
			var err error
			if v[i], err = fromPgx(v[i]); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}
