package chunk

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// Decoder makes Arrow batches of a result's chunks.
type Decoder struct {
	schema  *arrow.Schema
	columns []decoder
}

// NewDecoder fails, naming the column, if a type has no Arrow form.
func NewDecoder(res *capi.Result) (*Decoder, error) {
	columns := make([]decoder, capi.ColumnCount(res))
	for i := range columns {
		name := capi.ColumnName(res, capi.IdxT(i))
		var err error
		if columns[i], err = newDecoder(name, capi.ColumnLogicalType(res, capi.IdxT(i))); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	return &Decoder{schema: arrow.NewSchema(fieldsOf(columns), nil), columns: columns}, nil
}

// Schema returns the schema of every batch.
func (d *Decoder) Schema() *arrow.Schema { return d.schema }

// Decode copies a chunk.
func (d *Decoder) Decode(c capi.DataChunk) (arrow.RecordBatch, error) {
	all := rows{n: int(capi.DataChunkGetSize(c))}
	arrays := make([]arrow.Array, len(d.columns))
	for i, column := range d.columns {
		data, err := column.decode(capi.DataChunkGetVector(c, capi.IdxT(i)), all)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", column.field.Name, err)
		}
		arrays[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(d.schema, arrays, int64(all.n)), nil
}

// rows picks n rows of a vector: the first n, unless pick lists them. A pick
// of null gives NULL, whatever the vector holds.
type rows struct {
	n    int
	pick []int
}

const null = -1

func picked(pick []int) rows { return rows{n: len(pick), pick: pick} }

func (r rows) at(i int) int {
	if r.pick == nil {
		return i
	}
	return r.pick[i]
}

// masked returns r with the rows that the vector has as NULL picked as null.
func (r rows) masked(v capi.Vector) rows {
	mask := capi.VectorGetValidity(v)
	if mask == nil {
		return r
	}
	var pick []int
	for i := range r.n {
		if row := r.at(i); row == null || *at[uint64](mask, row/64)&(1<<(row%64)) != 0 {
			continue
		}
		if pick == nil {
			pick = make([]int, r.n)
			for j := range pick {
				pick[j] = r.at(j)
			}
		}
		pick[i] = null
	}
	if pick == nil {
		return r
	}
	return picked(pick)
}

func (r rows) validity() (bitmap *memory.Buffer, nulls int) {
	if r.pick == nil {
		return nil, 0
	}
	bits := make([]byte, (r.n+7)/8)
	for i, row := range r.pick {
		if row == null {
			nulls++
		} else {
			bitutil.SetBit(bits, i)
		}
	}
	return bufferOf(bits), nulls
}

// parts is an array's content, apart from its validity.
type parts struct {
	buffers  []*memory.Buffer
	children []arrow.ArrayData
}

type decoder struct {
	field arrow.Field
	read  func(v capi.Vector, r rows) (parts, error)
}

func (d decoder) decode(v capi.Vector, r rows) (arrow.ArrayData, error) {
	id := d.field.Type.ID()
	if id == arrow.NULL {
		return array.NewNull(r.n).Data(), nil
	}
	r = r.masked(v)
	p, err := d.read(v, r)
	if err != nil {
		return nil, err
	}
	var bitmap *memory.Buffer
	var nulls int
	if id != arrow.SPARSE_UNION {
		bitmap, nulls = r.validity()
	}
	return array.NewData(d.field.Type, r.n, append([]*memory.Buffer{bitmap}, p.buffers...), p.children, nulls, 0), nil
}

func (d decoder) marked(m mark) decoder {
	d.field.Metadata = m.metadata()
	return d
}

func fieldsOf(decoders []decoder) []arrow.Field {
	fields := make([]arrow.Field, len(decoders))
	for i, d := range decoders {
		fields[i] = d.field
	}
	return fields
}

func bufferOf[T any](values []T) *memory.Buffer {
	var zero T
	start := (*byte)(unsafe.Pointer(unsafe.SliceData(values)))
	return memory.NewBufferBytes(unsafe.Slice(start, len(values)*int(unsafe.Sizeof(zero))))
}

var errTooLarge = errors.New("2,048 rows of it pass Arrow's limit of 2 GB, or of 2 billion elements")

// newDecoder takes ownership of t.
func newDecoder(name string, t capi.LogicalType) (d decoder, err error) {
	defer capi.DestroyLogicalType(&t)
	switch capi.GetTypeId(t) {
	case capi.TypeList:
		d, err = decodeList(t)
	case capi.TypeArray:
		d, err = decodeArray(t)
	case capi.TypeMap:
		d, err = decodeMap(t)
	case capi.TypeStruct:
		d, err = decodeStruct(t)
	case capi.TypeUnion:
		d, err = decodeUnion(t)
	default:
		d, err = decodeScalar(t)
	}
	d.field.Name, d.field.Nullable = name, true
	return d, err
}

func decodeList(t capi.LogicalType) (decoder, error) {
	elem, err := newDecoder("item", capi.ListTypeChildType(t))
	if err != nil {
		return decoder{}, err
	}
	return listOf(arrow.ListOfField(elem.field), elem), nil
}

func decodeMap(t capi.LogicalType) (decoder, error) {
	key, err := newDecoder("key", capi.MapTypeKeyType(t))
	if err != nil {
		return decoder{}, err
	}
	value, err := newDecoder("value", capi.MapTypeValueType(t))
	if err != nil {
		return decoder{}, err
	}
	key.field.Nullable = false
	return listOf(arrow.MapOfFields(key.field, value.field), structOf([]decoder{key, value})), nil
}

// listOf gathers the elements, which DuckDB may hold in any order.
func listOf(typ arrow.DataType, elem decoder) decoder {
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (parts, error) {
		data, offsets := capi.VectorGetData(v), make([]int32, r.n+1)
		total, inOrder := uint64(0), true
		for i := range r.n {
			if row := r.at(i); row != null {
				entry := at[listEntry](data, row)
				inOrder = inOrder && (entry.offset == total || entry.length == 0)
				if total += entry.length; total > math.MaxInt32 {
					return parts{}, errTooLarge
				}
			}
			offsets[i+1] = int32(total)
		}
		elems := rows{n: int(total)}
		for i := 0; i < r.n && !inOrder; i++ {
			for j := range int(offsets[i+1] - offsets[i]) {
				elems.pick = append(elems.pick, int(at[listEntry](data, r.at(i)).offset)+j)
			}
		}
		child, err := elem.decode(capi.ListVectorGetChild(v), elems)
		return parts{[]*memory.Buffer{bufferOf(offsets)}, []arrow.ArrayData{child}}, err
	}}
}

func decodeArray(t capi.LogicalType) (decoder, error) {
	elem, err := newDecoder("item", capi.ArrayTypeChildType(t))
	if err != nil {
		return decoder{}, err
	}
	size := int(capi.ArrayTypeArraySize(t))
	typ := arrow.FixedSizeListOfField(int32(size), elem.field)
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (parts, error) {
		elems := rows{n: r.n * size}
		for _, row := range r.pick {
			for j := range size {
				elems.pick = append(elems.pick, max(row*size+j, null))
			}
		}
		child, err := elem.decode(capi.ArrayVectorGetChild(v), elems)
		return parts{children: []arrow.ArrayData{child}}, err
	}}, nil
}

func decodeStruct(t capi.LogicalType) (d decoder, err error) {
	members := make([]decoder, capi.StructTypeChildCount(t))
	tuple := false
	for i := range members {
		name := capi.StructTypeChildName(t, capi.IdxT(i))
		if name == "" {
			name, tuple = tupleName(i), true
		}
		if members[i], err = newDecoder(name, capi.StructTypeChildType(t, capi.IdxT(i))); err != nil {
			return decoder{}, err
		}
	}
	if tuple {
		return structOf(members).marked(markTuple), nil
	}
	return structOf(members), nil
}

func tupleName(i int) string { return fmt.Sprint("element", i+1) }

func structOf(members []decoder) decoder {
	return decoder{arrow.Field{Type: arrow.StructOf(fieldsOf(members)...)}, func(v capi.Vector, r rows) (p parts, err error) {
		p.children = make([]arrow.ArrayData, len(members))
		for i := 0; i < len(members) && err == nil; i++ {
			p.children[i], err = members[i].decode(capi.StructVectorGetChild(v, capi.IdxT(i)), r)
		}
		return p, err
	}}
}

// decodeUnion reads what DuckDB stores as a struct of a tag and the members.
func decodeUnion(t capi.LogicalType) (d decoder, err error) {
	members := make([]decoder, capi.UnionTypeMemberCount(t))
	if len(members) > int(arrow.MaxUnionTypeCode) {
		return decoder{}, fmt.Errorf("an Arrow union holds at most %d members", arrow.MaxUnionTypeCode)
	}
	codes := make([]arrow.UnionTypeCode, len(members)+1)
	for i := range members {
		index := capi.IdxT(i)
		if members[i], err = newDecoder(capi.UnionTypeMemberName(t, index), capi.UnionTypeMemberType(t, index)); err != nil {
			return decoder{}, err
		}
		codes[i+1] = arrow.UnionTypeCode(i + 1)
	}
	none := arrow.Field{Name: "null", Type: arrow.Null, Nullable: true, Metadata: markNoMember.metadata()}
	typ := arrow.SparseUnionOf(append(fieldsOf(members), none), codes)
	return decoder{arrow.Field{Type: typ}, func(v capi.Vector, r rows) (parts, error) {
		data, tags := capi.VectorGetData(capi.StructVectorGetChild(v, 0)), make([]uint8, r.n)
		for i := range tags {
			tags[i] = uint8(len(members))
			if row := r.at(i); row != null {
				tags[i] = *at[uint8](data, row)
			}
		}
		children := make([]arrow.ArrayData, len(members), len(members)+1)
		for m, member := range members {
			pick := make([]int, r.n)
			for i, tag := range tags {
				if pick[i] = null; int(tag) == m {
					pick[i] = r.at(i)
				}
			}
			var err error
			if children[m], err = member.decode(capi.StructVectorGetChild(v, capi.IdxT(m+1)), picked(pick)); err != nil {
				return parts{}, err
			}
		}
		return parts{[]*memory.Buffer{bufferOf(tags)}, append(children, array.NewNull(r.n).Data())}, nil
	}}, nil
}
