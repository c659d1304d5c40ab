package execute

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Arrow's IPC writer panics on a union or a list view that has an offset, and
// gives one to the values of any list that does not start at their first.
func needsNoOffset(t arrow.DataType) bool {
	return holds(t, arrow.SPARSE_UNION, arrow.DENSE_UNION, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW)
}

// unslice returns d[from:to] with no offset at or above a union or a list view. The caller releases it.
func unslice(d arrow.ArrayData, from, to int) arrow.ArrayData {
	part, t := array.NewSliceData(d, int64(from), int64(to)), d.DataType()
	if !needsNoOffset(t) {
		return part
	}
	defer part.Release()
	from, to, n := part.Offset(), part.Offset()+part.Len(), part.Len()
	buffers, children := slices.Clone(d.Buffers()), slices.Clone(d.Children())
	spans := slices.Repeat([]extent{{from, to}}, len(children))
	switch t := t.(type) {
	case *arrow.StructType:
	case *arrow.FixedSizeListType:
		spans[0] = extent{from * int(t.Len()), to * int(t.Len())}
	case *arrow.ListType, *arrow.MapType:
		buffers[1], spans[0] = rebaseLists[int32](part)
	case *arrow.LargeListType:
		buffers[1], spans[0] = rebaseLists[int64](part)
	case *arrow.ListViewType:
		buffers[1], buffers[2], spans[0] = rebaseViews[int32](part)
	case *arrow.LargeListViewType:
		buffers[1], buffers[2], spans[0] = rebaseViews[int64](part)
	case *arrow.SparseUnionType:
		buffers[1] = bufferOf(numbersOf[int8](part, 1, n))
	case *arrow.DenseUnionType:
		codes, offsets := numbersOf[int8](part, 1, n), numbersOf[int32](part, 2, n)
		clear(spans)
		for i, code := range codes {
			spans[t.ChildIDs()[code]].cover(int(offsets[i]), 1)
		}
		for i, code := range codes {
			offsets[i] -= int32(spans[t.ChildIDs()[code]].from)
		}
		buffers[1], buffers[2] = bufferOf(codes), bufferOf(offsets)
	default: // the writer takes it or refuses it
		part.Retain()
		return part
	}
	if len(buffers) > 0 && buffers[0] != nil && buffers[0].Len() > 0 {
		valid := make([]byte, bitutil.BytesForBits(int64(n)))
		bitutil.CopyBitmap(buffers[0].Bytes(), from, n, valid, 0)
		buffers[0] = memory.NewBufferBytes(valid)
	}
	for i, span := range spans {
		children[i] = unslice(children[i], span.from, span.to)
		defer children[i].Release()
	}
	return array.NewData(d.DataType(), n, buffers, children, part.NullN(), 0)
}

// extent is the part of a child array that is in use.
type extent struct{ from, to int }

func (e *extent) cover(from, n int) {
	if e.from == e.to {
		*e = extent{from, from + n}
	} else if n > 0 {
		*e = extent{min(e.from, from), max(e.to, from+n)}
	}
}

func rebaseLists[T int32 | int64](d arrow.ArrayData) (*memory.Buffer, extent) {
	offsets := numbersOf[T](d, 1, d.Len()+1)
	span := extent{int(offsets[0]), int(offsets[d.Len()])}
	for i := range offsets {
		offsets[i] -= T(span.from)
	}
	return bufferOf(offsets), span
}

func rebaseViews[T int32 | int64](d arrow.ArrayData) (_, _ *memory.Buffer, span extent) {
	offsets, sizes := numbersOf[T](d, 1, d.Len()), numbersOf[T](d, 2, d.Len())
	for i, size := range sizes {
		span.cover(int(offsets[i]), int(size))
	}
	for i, size := range sizes {
		if offsets[i] -= T(span.from); size == 0 {
			offsets[i] = 0
		}
	}
	return bufferOf(offsets), bufferOf(sizes), span
}

// numbersOf copies n numbers from a buffer, which an empty array need not have.
func numbersOf[T int8 | int32 | int64](d arrow.ArrayData, buffer, n int) []T {
	if d.Len() == 0 {
		return make([]T, n)
	}
	return slices.Clone(arrow.GetData[T](d.Buffers()[buffer].Bytes())[d.Offset():][:n])
}

func bufferOf[T int8 | int32 | int64](numbers []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(numbers))
}
