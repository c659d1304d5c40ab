package chunk

// void interlace_duckdb_rows(void *, void *, void *);
import "C"

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"sync"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// served holds the buffers of the windows that statements may read, by ticket.
var served sync.Map

// Register makes name(ticket, n) a function that gives row n of the window that
// has that ticket, as a struct. It serves every encoder with e's signature.
//
// It is a scalar function because DuckDB keeps the order of a table that it scans
// on several threads, but not that of a table function from its C API.
func (e *Encoder) Register(conn capi.Connection, name string) error {
	f := capi.CreateScalarFunction()
	defer capi.DestroyScalarFunction(&f)
	number, row := capi.CreateLogicalType(capi.TypeBigInt), e.rowType()
	defer capi.DestroyLogicalType(&number)
	defer capi.DestroyLogicalType(&row)
	capi.ScalarFunctionSetName(f, name)
	capi.ScalarFunctionAddParameter(f, number)
	capi.ScalarFunctionAddParameter(f, number)
	capi.ScalarFunctionSetReturnType(f, row)
	capi.ScalarFunctionSetVolatile(f)
	capi.ScalarFunctionSetFunction(f, C.interlace_duckdb_rows)
	if capi.RegisterScalarFunction(conn, f) == capi.StateError {
		return errors.New("DuckDB refused the columns' types")
	}
	return nil
}

// Serve offers the window to the registered function until stop is called.
// Any SQL can call that function, so the ticket is a secret.
func (w *Window) Serve() (ticket int64, stop func()) {
	buffers := w.used()
	for _, b := range buffers {
		capi.DataChunkSetSize(b.chunk, capi.IdxT(b.rows))
	}
	var random [8]byte
	rand.Read(random[:])
	ticket = int64(binary.LittleEndian.Uint64(random[:]) >> 1)
	served.Store(ticket, buffers)
	return ticket, func() { served.Delete(ticket) }
}

// interlace_duckdb_rows runs on DuckDB's threads, so it neither waits nor calls a model's code.
//
//export interlace_duckdb_rows
func interlace_duckdb_rows(info, input, output unsafe.Pointer) {
	b := requested(capi.DataChunk{Ptr: input})
	if b == nil {
		capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info}, "no load has these rows")
		return
	}
	capi.VectorReferenceVector(capi.Vector{Ptr: output}, b.structs)
}

// requested returns the buffer that the arguments ask for, or nil unless they ask for the whole of one.
func requested(arguments capi.DataChunk) *buffer {
	n := int(capi.DataChunkGetSize(arguments))
	if n == 0 {
		return nil
	}
	ticket := *at[int64](capi.VectorGetData(capi.DataChunkGetVector(arguments, 0)), 0)
	numbers := unsafe.Slice((*int64)(capi.VectorGetData(capi.DataChunkGetVector(arguments, 1))), n)
	found, _ := served.Load(ticket)
	buffers, _ := found.([]*buffer)
	i := int(numbers[0]) / capacity
	if i < 0 || i >= len(buffers) || buffers[i].rows != n || int(numbers[0]) != i*capacity || numbers[n-1] != numbers[0]+int64(n-1) {
		return nil
	}
	return buffers[i]
}
