// Package chunk converts between DuckDB's data chunks and Arrow batches.
//
// DuckDB's own converter either loses types or gives opaque ones, and trusts
// what it is handed. Here every batch is plain Go memory, which a careless
// model can neither leak nor use after it is freed, and every value is checked
// before DuckDB sees it.
package chunk

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// Keys of field metadata.
const (
	typeKey   = "duckdb.type"
	labelsKey = "duckdb.enum" // a JSON list
)

// mark names a DuckDB type that the Arrow type alone does not imply. It sits
// on the innermost field, and counts only while that has the type it was read as.
type mark string

const (
	markHugeInt   mark = "HUGEINT"
	markUHugeInt  mark = "UHUGEINT"
	markBigNum    mark = "BIGNUM"
	markBit       mark = "BIT"
	markTimeTZ    mark = "TIMETZ"
	markInstantNS mark = "TIMESTAMPTZ_NS"
	markJSON      mark = "JSON"
	markEnum      mark = "ENUM"
	markTuple     mark = "TUPLE"
	// markNoMember is on a union's last member, which stands for a NULL union:
	// that differs from a member that is NULL.
	markNoMember mark = "NULL"
)

func (m mark) metadata() arrow.Metadata {
	return arrow.NewMetadata([]string{typeKey}, []string{string(m)})
}

func markOf(f arrow.Field) mark {
	m, _ := f.Metadata.GetValue(typeKey)
	return mark(m)
}

var (
	hugeIntType  = &arrow.Decimal128Type{Precision: 38}
	uhugeIntType = &arrow.Decimal256Type{Precision: 39}
)

// The layouts of duckdb.h.
type (
	hugeInt struct {
		low, high uint64
	}
	interval struct {
		months, days int32
		micros       int64
	}
	listEntry struct {
		offset, length uint64
	}
	// text keeps up to inlineText bytes in place; a longer value has its first
	// four bytes there, and then a pointer.
	text struct {
		length uint32
		prefix [4]byte
		rest   uint64
	}
)

const inlineText = 12

func (t *text) bytes() []byte {
	if t.length <= inlineText {
		return unsafe.Slice(&t.prefix[0], t.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.rest)), t.length)
}

// at returns element i of a C array.
func at[T any](data unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(i)*unsafe.Sizeof(zero)))
}

// Texts returns a column that is VARCHAR and has no NULL.
func Texts(c capi.DataChunk, column int) []string {
	data := capi.VectorGetData(capi.DataChunkGetVector(c, capi.IdxT(column)))
	out := make([]string, capi.DataChunkGetSize(c))
	for i := range out {
		out[i] = string(at[text](data, i).bytes())
	}
	return out
}
