package chunk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// nested starts the encoder of a type that holds others.
func nested(sql string, n nesting, parts []encoder, wire func([]capi.LogicalType) capi.LogicalType) encoder {
	e := encoder{sql: sql, layout: layout{nesting: n}, wire: func() capi.LogicalType {
		types, free := typesOf(parts)
		defer free()
		return wire(types)
	}}
	for _, part := range parts {
		e.layout.children = append(e.layout.children, part.layout)
		e.unchecked = e.unchecked || part.unchecked
	}
	return e
}

func encodeList(t arrow.ListLikeType) (encoder, error) {
	elem, err := newEncoder(t.ElemField())
	e := nested(elem.sql+"[]", listVector, []encoder{elem}, func(t []capi.LogicalType) capi.LogicalType {
		return capi.CreateListType(t[0])
	})
	e.write = elem.writeLists
	return e, err
}

// writeLists writes lists of e's type. Neighbours are copied in one go.
func (e encoder) writeLists(v *vector, s span, arr arrow.Array) error {
	lists, total := arr.(array.ListLike), 0
	values := lists.ListValues()
	for i := range s.n {
		start, end := lists.ValueOffsets(s.from + i)
		if start < 0 || end < start || end > int64(values.Len()) {
			return errors.New("its Arrow array is malformed: a list lies outside its values")
		}
		total += int(end - start)
	}
	to, err := v.grow(total)
	run := span{to: to}
	for i := 0; i < s.n && err == nil; i++ {
		start, end := lists.ValueOffsets(s.from + i)
		if int(start) != run.from+run.n {
			err = e.put(v.children[0], run, values)
			run = span{to: run.to + run.n, from: int(start)}
		}
		*at[listEntry](v.data, s.to+i) = listEntry{uint64(run.to + run.n), uint64(end - start)}
		run.n += int(end - start)
	}
	if err != nil {
		return err
	}
	return e.put(v.children[0], run, values)
}

func encodeArray(t *arrow.FixedSizeListType) (encoder, error) {
	const longestArray = 100_000 // DuckDB's limit
	width := int(t.Len())
	if width == 0 || width > longestArray {
		return encodeList(t)
	}
	elem, err := newEncoder(t.ElemField())
	e := nested(fmt.Sprintf("%s[%d]", elem.sql, width), arrayVector, []encoder{elem}, func(t []capi.LogicalType) capi.LogicalType {
		return capi.CreateArrayType(t[0], capi.IdxT(width))
	})
	e.layout.width = width
	e.write = func(v *vector, s span, arr arrow.Array) error {
		lists := arr.(array.ListLike)
		start, _ := lists.ValueOffsets(s.from)
		return elem.put(v.children[0], span{s.to * width, int(start), s.n * width}, lists.ListValues())
	}
	return e, err
}

func encodeMap(t *arrow.MapType) (encoder, error) {
	parts, err := newEncoders("map", []arrow.Field{t.KeyField(), t.ItemField()})
	if err != nil {
		return encoder{}, err
	}
	e := nested("MAP"+definition([]string{"", ""}, parts), listVector, parts, func(t []capi.LogicalType) capi.LogicalType {
		return capi.CreateMapType(t[0], t[1])
	})
	entry := structure("", []string{"key", "value"}, parts)
	e.layout.children = []layout{entry.layout}
	e.write = func(v *vector, s span, arr arrow.Array) error {
		if err := entry.writeLists(v, s, arr); err != nil {
			return err
		}
		return checkKeys(arr.(*array.Map), s)
	}
	return e, nil
}

// checkKeys makes the check that DuckDB skips for a map in a data chunk.
func checkKeys(maps *array.Map, s span) error {
	keys, seen := maps.ListValues().(*array.Struct).Field(0), map[string]bool{}
	for i := range s.n {
		start, end := maps.ValueOffsets(s.from + i)
		clear(seen)
		for k := int(start); k < int(end); k++ {
			if isNull(keys, k) {
				return errors.New("a map has a NULL key")
			}
			key := keys.ValueStr(k)
			if seen[key] {
				return fmt.Errorf("a map has the key %q twice", key)
			}
			seen[key] = true
		}
	}
	return nil
}

// isNull also knows the type that has no validity bitmap because it is always NULL.
func isNull(arr arrow.Array, i int) bool { return arr.DataType().ID() == arrow.NULL || arr.IsNull(i) }

func encodeStruct(fields []arrow.Field, tuple bool) (encoder, error) {
	members, err := newEncoders("field", fields)
	if err != nil {
		return encoder{}, err
	}
	names := namesOf(fields)
	for i, name := range names {
		tuple = tuple && name == tupleName(i)
	}
	switch {
	case len(members) == 0:
		return encoder{}, errors.New("a struct with no fields cannot be loaded: leave it out")
	case tuple:
		return structure("TUPLE"+definition(make([]string, len(names)), members), names, members), nil
	}
	return structure("STRUCT"+definition(names, members), names, members), nil
}

func structure(sql string, names []string, members []encoder) encoder {
	e := nested(sql, structVector, members, func(t []capi.LogicalType) capi.LogicalType {
		return capi.CreateStructType(t, names)
	})
	e.write = func(v *vector, s span, arr arrow.Array) error {
		for i, member := range members {
			if err := member.put(v.children[i], s, arr.(*array.Struct).Field(i)); err != nil {
				return fmt.Errorf("field %q: %w", names[i], err)
			}
		}
		return nil
	}
	return e
}

// encodeUnion takes a member that is NULL for a NULL union, as Arrow does,
// unless the union has a member of its own for that.
func encodeUnion(fields []arrow.Field) (encoder, error) {
	last := len(fields) - 1
	hasNone := last > 0 && markOf(fields[last]) == markNoMember && fields[last].Type.ID() == arrow.NULL
	if hasNone {
		fields = fields[:last]
	}
	if len(fields) == 0 {
		return encoder{}, errors.New("its union has no members")
	}
	members, err := newEncoders("member", fields)
	if err != nil {
		return encoder{}, err
	}
	names := namesOf(fields)
	e := nested("UNION"+definition(names, members), structVector, members, func(t []capi.LogicalType) capi.LogicalType {
		return capi.CreateUnionType(t, names)
	})
	e.layout.children = slices.Insert(e.layout.children, 0, layout{}) // the tag
	e.write = func(v *vector, s span, arr arrow.Array) (err error) {
		union := arr.(array.Union)
		for i := 0; i < s.n && err == nil; i++ {
			one := span{s.to + i, s.from + i, 1}
			tag := union.ChildID(one.from)
			if dense, ok := union.(*array.DenseUnion); ok {
				one.from = int(dense.ValueOffset(one.from))
			}
			if tag == len(members) || !hasNone && isNull(union.Field(tag), one.from) {
				v.setNull(one.to)
				continue
			}
			*at[uint8](v.children[0].data, one.to) = uint8(tag)
			for other, child := range v.children[1:] {
				if other != tag {
					child.setNull(one.to)
				}
			}
			err = members[tag].put(v.children[tag+1], one, union.Field(tag))
		}
		return err
	}
	return e, nil
}
