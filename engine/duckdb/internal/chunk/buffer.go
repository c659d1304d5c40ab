package chunk

import (
	"errors"
	"runtime"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Buffer is a data chunk that is filled from Arrow, and can be filled again.
type Buffer struct {
	chunk   capi.DataChunk
	columns []*vector
	rows    int
	// Long strings point into blocks of Go memory, pinned while DuckDB may look.
	block     []byte
	pins      runtime.Pinner
	textBytes int
	// cells counts the values that the vectors have room for.
	cells int
}

// fullText ends a chunk early, so that wide rows keep memory flat too.
const fullText = 4 << 20

// NewBuffer returns an empty buffer, which the caller must Free.
func (e *Encoder) NewBuffer() *Buffer {
	types, free := e.Types()
	defer free()
	b := &Buffer{chunk: capi.CreateDataChunk(types)}
	for _, column := range e.columns {
		b.columns = append(b.columns, newVector(b, column.layout))
	}
	b.Reset()
	return b
}

// Rows returns the number of rows put since the last Reset.
func (b *Buffer) Rows() int { return b.rows }

// TextBytes returns the size of the long strings among them.
func (b *Buffer) TextBytes() int { return b.textBytes }

// Size estimates the memory that the buffer takes.
func (b *Buffer) Size() int { return 8*b.cells + b.textBytes }

// Full reports whether the buffer should take no more rows.
func (b *Buffer) Full() bool { return b.rows == capacity || b.textBytes >= fullText }

var capacity = int(capi.VectorSize())

// Chunk returns the rows for DuckDB to copy. It is valid until Reset or Free.
func (b *Buffer) Chunk() capi.DataChunk {
	capi.DataChunkSetSize(b.chunk, capi.IdxT(b.rows))
	return b.chunk
}

// Reset empties the buffer.
func (b *Buffer) Reset() {
	capi.DataChunkReset(b.chunk)
	b.pins.Unpin()
	b.rows, b.textBytes, b.cells, b.block = 0, 0, 0, b.block[:0]
	b.pins.Pin(unsafe.SliceData(b.block))
	for i, v := range b.columns {
		v.bind(capi.DataChunkGetVector(b.chunk, capi.IdxT(i)))
		b.cells += capacity * v.cells()
	}
}

// Free releases the buffer's memory.
func (b *Buffer) Free() {
	capi.DestroyDataChunk(&b.chunk)
	b.pins.Unpin()
}

func (b *Buffer) setText(t *text, s string) {
	*t = text{length: uint32(len(s))}
	if len(s) <= inlineText {
		copy(t.bytes(), s)
		return
	}
	if len(s) > cap(b.block)-len(b.block) {
		b.block = make([]byte, 0, max(len(s), min(2*cap(b.block), fullText), 16<<10))
		b.pins.Pin(unsafe.SliceData(b.block))
	}
	start := len(b.block)
	b.block = append(b.block, s...)
	b.textBytes += len(s)
	copy(t.prefix[:], s)
	t.rest = uint64(uintptr(unsafe.Pointer(&b.block[start])))
}

// layout is the shape of a vector. A map is a list of structs, and a union a
// struct of a tag and the members.
type layout struct {
	nesting  nesting
	width    int // of an array
	children []layout
}

type nesting int

const (
	scalarVector nesting = iota
	listVector
	arrayVector
	structVector
)

// vector keeps a DuckDB vector's addresses, to save a C call for each value.
type vector struct {
	buffer   *Buffer
	nesting  nesting
	width    int
	children []*vector

	handle   capi.Vector
	data     unsafe.Pointer
	validity unsafe.Pointer // nil until the first NULL
}

func newVector(b *Buffer, l layout) *vector {
	v := &vector{buffer: b, nesting: l.nesting, width: l.width}
	for _, child := range l.children {
		v.children = append(v.children, newVector(b, child))
	}
	return v
}

// bind looks the addresses up, which move when a vector is reset or grows.
func (v *vector) bind(handle capi.Vector) {
	v.handle, v.validity = handle, nil
	switch v.nesting {
	case scalarVector:
		v.data = capi.VectorGetData(handle)
	case listVector:
		v.data = capi.VectorGetData(handle)
		v.children[0].bind(capi.ListVectorGetChild(handle))
	case arrayVector:
		v.children[0].bind(capi.ArrayVectorGetChild(handle))
	case structVector:
		for i, child := range v.children {
			child.bind(capi.StructVectorGetChild(handle, capi.IdxT(i)))
		}
	}
}

// cells returns the values in one row, not counting a list's elements.
func (v *vector) cells() int {
	n := 1
	for _, child := range v.children {
		n += max(v.width, 1) * child.cells()
	}
	return n
}

// grow makes room for n more elements of a list, and returns where they start.
func (v *vector) grow(n int) (int, error) {
	start := capi.ListVectorGetSize(v.handle)
	size := start + capi.IdxT(n)
	if capi.ListVectorReserve(v.handle, size) == capi.StateError || capi.ListVectorSetSize(v.handle, size) == capi.StateError {
		return 0, errors.New("DuckDB has no room for its lists")
	}
	v.children[0].bind(capi.ListVectorGetChild(v.handle))
	v.buffer.cells += n * v.children[0].cells()
	return int(start), nil
}

// setNull also marks what a struct or array holds, as DuckDB requires.
func (v *vector) setNull(row int) {
	if v.validity == nil {
		capi.VectorEnsureValidityWritable(v.handle)
		v.validity = capi.VectorGetValidity(v.handle)
	}
	*at[uint64](v.validity, row/64) &^= 1 << (row % 64)
	switch v.nesting {
	case listVector:
		*at[listEntry](v.data, row) = listEntry{}
	case arrayVector:
		for i := range v.width {
			v.children[0].setNull(row*v.width + i)
		}
	case structVector:
		for _, child := range v.children {
			child.setNull(row)
		}
	}
}
