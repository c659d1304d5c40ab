package typed

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"
)

// Builder gathers converted rows into Arrow batches.
type Builder struct{ rows *array.RecordBuilder }

// NewBuilder returns a Builder for these columns. Its memory is Go's, so it needs no release.
func NewBuilder(fields []Field) Builder {
	return Builder{array.NewRecordBuilder(memory.NewGoAllocator(), Schema(fields))}
}

// Add appends a row, which has a value converted for each column.
func (b Builder) Add(row []Value) {
	for i, v := range row {
		put(b.rows.Field(i), v)
	}
}

// Take returns the rows so far, and starts again.
func (b Builder) Take() arrow.RecordBatch { return b.rows.NewRecordBatch() }

func put(b array.Builder, v Value) {
	switch v := v.(type) {
	case nil:
		b.AppendNull()
	case bool:
		b.(*array.BooleanBuilder).Append(v)
	case int64:
		putInteger(b, v)
	case uint64:
		putInteger(b, v)
	case float64:
		if narrow, ok := b.(*array.Float32Builder); ok {
			narrow.Append(float32(v))
		} else {
			b.(*array.Float64Builder).Append(v)
		}
	case decimal128.Num:
		b.(*array.Decimal128Builder).Append(v)
	case string:
		b.(*array.StringBuilder).Append(v)
	case []byte:
		b.(*array.BinaryBuilder).Append(v)
	case uuid.UUID:
		b.(*extensions.UUIDBuilder).Append(v)
	case arrow.Date32:
		b.(*array.Date32Builder).Append(v)
	case arrow.Time64:
		b.(*array.Time64Builder).Append(v)
	case arrow.Timestamp:
		b.(*array.TimestampBuilder).Append(v)
	case arrow.MonthDayNanoInterval:
		b.(*array.MonthDayNanoIntervalBuilder).Append(v)
	case []Value:
		putNested(b, v)
	}
}

func putInteger[T int64 | uint64](b array.Builder, n T) {
	switch b := b.(type) {
	case *array.Int8Builder:
		b.Append(int8(n))
	case *array.Int16Builder:
		b.Append(int16(n))
	case *array.Int32Builder:
		b.Append(int32(n))
	case *array.Int64Builder:
		b.Append(int64(n))
	case *array.Uint8Builder:
		b.Append(uint8(n))
	case *array.Uint16Builder:
		b.Append(uint16(n))
	case *array.Uint32Builder:
		b.Append(uint32(n))
	case *array.Uint64Builder:
		b.Append(uint64(n))
	}
}

func putNested(b array.Builder, values []Value) {
	switch b := b.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, v := range values {
			put(b.FieldBuilder(i), v)
		}
	case *array.MapBuilder:
		b.Append(true)
		for i := 0; i < len(values); i += 2 {
			put(b.KeyBuilder(), values[i])
			put(b.ItemBuilder(), values[i+1])
		}
	case array.ListLikeBuilder:
		b.Append(true)
		for _, v := range values {
			put(b.ValueBuilder(), v)
		}
	}
}
