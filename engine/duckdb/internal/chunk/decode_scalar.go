package chunk

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// scalars holds the decoders of the types that take no parameters.
var scalars = map[capi.Type]decoder{
	capi.TypeSQLNull:       {field: arrow.Field{Type: arrow.Null}},
	capi.TypeBoolean:       {arrow.Field{Type: arrow.FixedWidthTypes.Boolean}, readBooleans},
	capi.TypeTinyInt:       copied[int8](arrow.PrimitiveTypes.Int8),
	capi.TypeSmallInt:      copied[int16](arrow.PrimitiveTypes.Int16),
	capi.TypeInteger:       copied[int32](arrow.PrimitiveTypes.Int32),
	capi.TypeBigInt:        copied[int64](arrow.PrimitiveTypes.Int64),
	capi.TypeUTinyInt:      copied[uint8](arrow.PrimitiveTypes.Uint8),
	capi.TypeUSmallInt:     copied[uint16](arrow.PrimitiveTypes.Uint16),
	capi.TypeUInteger:      copied[uint32](arrow.PrimitiveTypes.Uint32),
	capi.TypeUBigInt:       copied[uint64](arrow.PrimitiveTypes.Uint64),
	capi.TypeFloat:         copied[float32](arrow.PrimitiveTypes.Float32),
	capi.TypeDouble:        copied[float64](arrow.PrimitiveTypes.Float64),
	capi.TypeDate:          copied[int32](arrow.FixedWidthTypes.Date32),
	capi.TypeTime:          copied[int64](arrow.FixedWidthTypes.Time64us),
	capi.TypeTimeNS:        copied[int64](arrow.FixedWidthTypes.Time64ns),
	capi.TypeTimestampS:    copied[int64](&arrow.TimestampType{Unit: arrow.Second}),
	capi.TypeTimestampMS:   copied[int64](&arrow.TimestampType{Unit: arrow.Millisecond}),
	capi.TypeTimestamp:     copied[int64](&arrow.TimestampType{Unit: arrow.Microsecond}),
	capi.TypeTimestampNS:   copied[int64](&arrow.TimestampType{Unit: arrow.Nanosecond}),
	capi.TypeTimestampTZ:   copied[int64](arrow.FixedWidthTypes.Timestamp_us),
	capi.TypeTimestampTZNS: copied[int64](arrow.FixedWidthTypes.Timestamp_ns).marked(markInstantNS),
	capi.TypeHugeInt:       copied[hugeInt](hugeIntType).marked(markHugeInt),
	capi.TypeUHugeInt:      mapped(uhugeIntType, widenUnsigned).marked(markUHugeInt),
	capi.TypeInterval:      mapped(arrow.FixedWidthTypes.MonthDayNanoInterval, readInterval),
	capi.TypeUUID:          mapped(extensions.NewUUIDType(), readUUID),
	capi.TypeVarchar:       printed(arrow.BinaryTypes.String, appendText),
	capi.TypeBlob:          printed(arrow.BinaryTypes.Binary, appendText),
	capi.TypeBit:           printed(arrow.BinaryTypes.String, appendBits).marked(markBit),
	capi.TypeBigNum:        printed(arrow.BinaryTypes.String, appendBigNum).marked(markBigNum),
	capi.TypeTimeTZ:        printed(arrow.BinaryTypes.String, appendTimeTZ).marked(markTimeTZ),
}

func decodeScalar(t capi.LogicalType) (decoder, error) {
	id := capi.GetTypeId(t)
	switch id {
	case capi.TypeDecimal:
		return decodeDecimal(t), nil
	case capi.TypeEnum:
		return decodeEnum(t)
	case capi.TypeVariant:
		return decoder{}, errors.New("VARIANT has no Arrow form: cast it to JSON")
	case capi.TypeGeometry:
		return decoder{}, errors.New("GEOMETRY has no Arrow form: convert it with ST_AsWKB")
	}
	d, ok := scalars[id]
	if !ok {
		return decoder{}, errors.New("its type has no Arrow form: cast it to another")
	}
	if id == capi.TypeVarchar && capi.LogicalTypeGetAlias(t) == string(markJSON) {
		return d.marked(markJSON), nil
	}
	return d, nil
}

// copied decodes a type that DuckDB and Arrow lay out alike.
func copied[T any](typ arrow.DataType) decoder {
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (parts, error) {
		data, out := capi.VectorGetData(v), make([]T, r.n)
		if r.pick == nil {
			copy(out, unsafe.Slice((*T)(data), r.n))
		}
		for i, row := range r.pick {
			if row != null {
				out[i] = *at[T](data, row)
			}
		}
		return parts{buffers: []*memory.Buffer{bufferOf(out)}}, nil
	}}
}

// mapped decodes a type of fixed width, value by value.
func mapped[From, To any](typ arrow.DataType, convert func(From) (To, error)) decoder {
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (_ parts, err error) {
		data, out := capi.VectorGetData(v), make([]To, r.n)
		for i := 0; i < r.n && err == nil; i++ {
			if row := r.at(i); row != null {
				out[i], err = convert(*at[From](data, row))
			}
		}
		return parts{buffers: []*memory.Buffer{bufferOf(out)}}, err
	}}
}

// printed decodes to strings or bytes.
func printed[From any](typ arrow.DataType, appendTo func([]byte, *From) []byte) decoder {
	const sample = 64
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (parts, error) {
		data, offsets := capi.VectorGetData(v), make([]int32, r.n+1)
		out := make([]byte, 0, 1024)
		for i := range r.n {
			if i == sample { // guess the size, to save most of the growing
				out = slices.Grow(out, min(len(out)*(r.n/sample), 1<<24))
			}
			if row := r.at(i); row != null {
				if out = appendTo(out, at[From](data, row)); len(out) > math.MaxInt32 {
					return parts{}, errTooLarge
				}
			}
			offsets[i+1] = int32(len(out))
		}
		return parts{buffers: []*memory.Buffer{bufferOf(offsets), bufferOf(out)}}, nil
	}}
}

func readBooleans(v capi.Vector, r rows) (parts, error) {
	data, bits := capi.VectorGetData(v), make([]byte, (r.n+7)/8)
	for i := range r.n {
		if row := r.at(i); row != null && *at[uint8](data, row) != 0 {
			bitutil.SetBit(bits, i)
		}
	}
	return parts{buffers: []*memory.Buffer{bufferOf(bits)}}, nil
}

func decodeDecimal(t capi.LogicalType) decoder {
	typ := &arrow.Decimal128Type{Precision: int32(capi.DecimalWidth(t)), Scale: int32(capi.DecimalScale(t))}
	switch capi.DecimalInternalType(t) {
	case capi.TypeSmallInt:
		return mapped(typ, widen[int16])
	case capi.TypeInteger:
		return mapped(typ, widen[int32])
	case capi.TypeBigInt:
		return mapped(typ, widen[int64])
	}
	return copied[hugeInt](typ)
}

func widen[T int16 | int32 | int64](n T) (decimal128.Num, error) {
	return decimal128.FromI64(int64(n)), nil
}

func widenUnsigned(n hugeInt) ([4]uint64, error) { return [4]uint64{n.low, n.high}, nil }

func decodeEnum(t capi.LogicalType) (d decoder, err error) {
	labels := make([]string, capi.EnumDictionarySize(t))
	for i := range labels {
		labels[i] = capi.EnumDictionaryValue(t, capi.IdxT(i))
	}
	switch capi.EnumInternalType(t) {
	case capi.TypeUTinyInt:
		d = labelled[uint8](labels)
	case capi.TypeUSmallInt:
		d = labelled[uint16](labels)
	default:
		d = labelled[uint32](labels)
	}
	list, err := json.Marshal(labels)
	d.field.Metadata = arrow.NewMetadata([]string{typeKey, labelsKey}, []string{string(markEnum), string(list)})
	return d, err
}

func labelled[T uint8 | uint16 | uint32](labels []string) decoder {
	return printed(arrow.BinaryTypes.String, func(out []byte, i *T) []byte { return append(out, labels[*i]...) })
}

func readInterval(v interval) (arrow.MonthDayNanoInterval, error) {
	nanos, err := multiply(v.micros, 1000)
	if err != nil {
		err = errors.New("an Arrow interval holds at most 292 years of hours: write it in days or months")
	}
	return arrow.MonthDayNanoInterval{Months: v.months, Days: v.days, Nanoseconds: nanos}, err
}

// uuidFlip is the bit that DuckDB inverts, so that UUIDs sort as signed numbers.
const uuidFlip = 1 << 63

func readUUID(n hugeInt) (id [16]byte, _ error) {
	binary.BigEndian.PutUint64(id[:8], n.high^uuidFlip)
	binary.BigEndian.PutUint64(id[8:], n.low)
	return id, nil
}

func appendText(out []byte, t *text) []byte { return append(out, t.bytes()...) }

// appendBits prints a BIT, whose first byte counts the bits of padding after it.
func appendBits(out []byte, t *text) []byte {
	b := t.bytes()
	for i := 8 + int(b[0]); i < 8*len(b); i++ {
		out = append(out, '0'+b[i/8]>>(7-i%8)&1)
	}
	return out
}

// appendBigNum prints a BIGNUM: three bytes of header and the magnitude, all
// inverted if it is negative.
func appendBigNum(out []byte, t *text) []byte {
	b := t.bytes()
	magnitude := slices.Clone(b[3:])
	if b[0]&0x80 == 0 {
		out = append(out, '-')
		for i := range magnitude {
			magnitude[i] = ^magnitude[i]
		}
	}
	return new(big.Int).SetBytes(magnitude).Append(out, 10)
}

// appendTimeTZ prints a TIMETZ: 40 bits of microseconds, then 24 that count
// seconds down from the greatest offset.
func appendTimeTZ(out []byte, bits *uint64) []byte {
	const greatestOffset = 16*60*60 - 1
	seconds, micros := *bits>>24/1e6, *bits>>24%1e6
	out = fmt.Appendf(out, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		out = fmt.Appendf(out, ".%06d", micros)
	}
	sign, offset := '+', greatestOffset-int(*bits&(1<<24-1))
	if offset < 0 {
		sign, offset = '-', -offset
	}
	out = fmt.Appendf(out, "%c%02d:%02d", sign, offset/3600, offset/60%60)
	if offset%60 != 0 {
		out = fmt.Appendf(out, ":%02d", offset%60)
	}
	return out
}
