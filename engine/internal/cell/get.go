package cell

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

const secondsPerDay = 24 * 60 * 60

var errNanoseconds = errors.New("a value has nanoseconds, and the database keeps microseconds; round it first")

// EachRow calls f with every row of a stream, and fails if the stream does.
// The row and its strings are valid until f returns.
func EachRow(rows array.RecordReader, f func(row []any) error) error {
	schema := rows.Schema()
	row := make([]any, schema.NumFields())
	for rows.Next() {
		batch := rows.RecordBatch()
		if err := sameColumns(schema, batch.Schema()); err != nil {
			return err
		}
		columns := batch.Columns()
		for i := range int(batch.NumRows()) {
			for c, column := range columns {
				var err error
				if row[c], err = Get(column, i); err != nil {
					return ColumnError(schema.Field(c).Name, err)
				}
			}
			if err := f(row); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

func sameColumns(stream, batch *arrow.Schema) error {
	if stream.NumFields() != batch.NumFields() {
		return fmt.Errorf("a batch has %d columns, but its stream has %d", batch.NumFields(), stream.NumFields())
	}
	for i, want := range stream.Fields() {
		if got := batch.Field(i); got.Name != want.Name || !arrow.TypeEqual(got.Type, want.Type) {
			return ColumnError(want.Name, fmt.Errorf("a batch has %s %s in its place, not %s", got.Name, got.Type, want.Type))
		}
	}
	return nil
}

// Get returns one value of an array.
func Get(values arrow.Array, i int) (any, error) {
	if values.IsNull(i) {
		return nil, nil
	}
	switch a := values.(type) {
	case *array.Null:
		return nil, nil
	case *array.Int64:
		return a.Value(i), nil
	case *array.Int32:
		return int64(a.Value(i)), nil
	case *array.Int16:
		return int64(a.Value(i)), nil
	case *array.Int8:
		return int64(a.Value(i)), nil
	case *array.Uint64:
		return a.Value(i), nil
	case *array.Uint32:
		return int64(a.Value(i)), nil
	case *array.Uint16:
		return int64(a.Value(i)), nil
	case *array.Uint8:
		return int64(a.Value(i)), nil
	case *array.Float64:
		return a.Value(i), nil
	case *array.Float32:
		return a.Value(i), nil
	case *array.Float16:
		return a.Value(i).Float32(), nil
	case *array.Decimal32:
		return decimalOf(a, big.NewInt(int64(a.Value(i)))), nil
	case *array.Decimal64:
		return decimalOf(a, big.NewInt(int64(a.Value(i)))), nil
	case *array.Decimal128:
		return decimalOf(a, a.Value(i).BigInt()), nil
	case *array.Decimal256:
		return decimalOf(a, a.Value(i).BigInt()), nil
	case *extensions.UUIDArray:
		return a.Value(i), nil
	case interface{ Value(int) bool }:
		return a.Value(i), nil
	case interface{ Value(int) string }:
		if !utf8.ValidString(a.Value(i)) {
			return nil, errors.New("a string is not valid UTF-8; use a binary column")
		}
		return a.Value(i), nil
	case interface{ Value(int) []byte }:
		// Never nil, which drivers would take for NULL.
		return append([]byte{}, a.Value(i)...), nil
	case *extensions.JSONArray:
		return Get(a.Storage(), i)
	case *array.Dictionary:
		return Get(a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return Get(a.Values(), a.GetPhysicalIndex(i))
	case array.ListLike:
		start, end := a.ValueOffsets(i)
		return collect(int(end-start), func(n int) (any, error) { return Get(a.ListValues(), int(start)+n) })
	case *array.Struct:
		return collect(a.NumField(), func(n int) (any, error) { return Get(a.Field(n), i) })
	}
	return getTemporal(values, i)
}

func decimalOf(a arrow.Array, n *big.Int) Decimal {
	return Decimal{Int: n, Scale: a.DataType().(arrow.DecimalType).GetScale()}
}

func collect(n int, get func(int) (any, error)) (any, error) {
	values := make([]any, n)
	for i := range values {
		var err error
		if values[i], err = get(i); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func getTemporal(values arrow.Array, i int) (any, error) {
	switch a := values.(type) {
	case *array.Timestamp:
		v := a.Value(i)
		if v == math.MaxInt64 || v == -math.MaxInt64 {
			return Infinity(v / math.MaxInt64), nil
		}
		t := v.ToTime(a.DataType().(*arrow.TimestampType).Unit)
		return t, wholeMicroseconds(int64(t.Nanosecond()))
	case *array.Date32:
		v := a.Value(i)
		if v == math.MaxInt32 || v == -math.MaxInt32 {
			return Infinity(v / math.MaxInt32), nil
		}
		return time.Unix(int64(v)*secondsPerDay, 0).UTC(), nil
	case *array.Date64:
		if a.Value(i)%(secondsPerDay*1000) != 0 {
			return nil, errors.New("a date has a time of day; use a timestamp column")
		}
		return time.UnixMilli(int64(a.Value(i))).UTC(), nil
	case *array.Time32:
		return Clock(time.Duration(a.Value(i)) * a.DataType().(*arrow.Time32Type).Unit.Multiplier()), nil
	case *array.Time64:
		d := time.Duration(a.Value(i)) * a.DataType().(*arrow.Time64Type).Unit.Multiplier()
		return Clock(d), wholeMicroseconds(int64(d))
	case *array.Duration:
		v, unit := int64(a.Value(i)), int64(a.DataType().(*arrow.DurationType).Unit.Multiplier())
		if v*unit/unit != v {
			return nil, errors.New("a duration is longer than 292 years")
		}
		return arrow.MonthDayNanoInterval{Nanoseconds: v * unit}, wholeMicroseconds(v * unit)
	case *array.MonthInterval:
		return arrow.MonthDayNanoInterval{Months: int32(a.Value(i))}, nil
	case *array.DayTimeInterval:
		return arrow.MonthDayNanoInterval{Days: a.Value(i).Days, Nanoseconds: int64(a.Value(i).Milliseconds) * 1e6}, nil
	case *array.MonthDayNanoInterval:
		return a.Value(i), wholeMicroseconds(a.Value(i).Nanoseconds)
	}
	return nil, fmt.Errorf("values of type %s cannot be loaded", values.DataType())
}

func wholeMicroseconds(nanoseconds int64) error {
	if nanoseconds%1000 != 0 {
		return errNanoseconds
	}
	return nil
}
