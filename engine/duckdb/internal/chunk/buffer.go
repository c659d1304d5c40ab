package chunk

import (
	"errors"
	"runtime"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// buffer is a vector of rows that is filled from Arrow, and can be filled again.
type buffer struct {
	chunk   capi.DataChunk
	structs capi.Vector // the chunk's one column
	columns []*vector
	rows    int
	// Long strings point into blocks of Go memory, pinned while DuckDB may look.
	block     []byte
	pins      runtime.Pinner
	textBytes int
	// cells counts the values that the vectors have room for.
	cells int
}

const (
	// fullText ends a chunk early, so that wide rows keep memory flat too.
	fullText   = 4 << 20
	leastBlock = 16 << 10
)

// newBuffer returns an empty buffer, which the caller must free.
func (e *Encoder) newBuffer() *buffer {
	row := e.rowType()
	defer capi.DestroyLogicalType(&row)
	b := &buffer{chunk: capi.CreateDataChunk([]capi.LogicalType{row})}
	for _, column := range e.columns {
		b.columns = append(b.columns, newVector(b, column.layout))
	}
	b.reset()
	return b
}

// size estimates the memory that the buffer takes.
func (b *buffer) size() int { return 8*b.cells + b.textBytes }

// full reports whether the buffer should take no more rows.
func (b *buffer) full() bool { return b.rows == capacity || b.textBytes >= fullText }

// capacity is the most rows that a buffer holds, and how many DuckDB scans at a time.
var capacity = int(capi.VectorSize())

// reset empties the buffer.
func (b *buffer) reset() {
	capi.DataChunkReset(b.chunk)
	b.pins.Unpin()
	if cap(b.block) > 2*b.textBytes+leastBlock { // or every buffer would end as large as its longest rows
		b.block = nil
	}
	b.rows, b.textBytes, b.cells, b.block = 0, 0, 0, b.block[:0]
	b.pins.Pin(unsafe.SliceData(b.block))
	b.structs = capi.DataChunkGetVector(b.chunk, 0)
	for i, v := range b.columns {
		v.bind(capi.StructVectorGetChild(b.structs, capi.IdxT(i)))
		b.cells += capacity * v.cells()
	}
}

// free releases the buffer's memory.
func (b *buffer) free() {
	capi.DestroyDataChunk(&b.chunk)
	b.pins.Unpin()
}

func (b *buffer) setText(t *text, s string) {
	*t = text{length: uint32(len(s))}
	if len(s) <= inlineText {
		copy(t.bytes(), s)
		return
	}
	if len(s) > cap(b.block)-len(b.block) {
		b.block = make([]byte, 0, max(len(s), min(2*cap(b.block), fullText), leastBlock))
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
	buffer   *buffer
	nesting  nesting
	width    int
	children []*vector

	handle   capi.Vector
	data     unsafe.Pointer
	validity unsafe.Pointer // nil until the first NULL
}

func newVector(b *buffer, l layout) *vector {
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
