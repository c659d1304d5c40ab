package chunk

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Encoder fills data chunks from the batches of one schema.
type Encoder struct {
	fields  []arrow.Field
	columns []encoder
}

// NewEncoder fails, naming the column, if DuckDB has no type for one.
func NewEncoder(schema *arrow.Schema) (*Encoder, error) {
	if schema == nil || schema.NumFields() == 0 {
		return nil, errors.New("the reader has no columns")
	}
	columns, err := newEncoders("column", schema.Fields())
	return &Encoder{fields: schema.Fields(), columns: columns}, err
}

// Definition returns the columns as CREATE TABLE takes them.
func (e *Encoder) Definition() string { return definition(namesOf(e.fields), e.columns) }

// Signature is the same for encoders whose columns differ only in name.
func (e *Encoder) Signature() string { return definition(make([]string, len(e.columns)), e.columns) }

// rowType is a struct of the columns. Some of its types differ from the table's,
// such as VARCHAR for JSON, and rely on the cast that an INSERT makes.
func (e *Encoder) rowType() capi.LogicalType {
	types, free := typesOf(e.columns)
	defer free()
	names := make([]string, len(types))
	for i := range names {
		names[i] = tupleName(i)
	}
	return capi.CreateStructType(types, names)
}

// Unchecked returns the columns whose values only DuckDB's cast can judge. Its
// errors do not name them.
func (e *Encoder) Unchecked() (names []string) {
	for i, column := range e.columns {
		if column.unchecked {
			names = append(names, sqltree.DuckDB.Quote(e.fields[i].Name))
		}
	}
	return names
}

// Check reports how a batch differs from the schema, if it does.
func (e *Encoder) Check(batch arrow.RecordBatch) error {
	if batch == nil {
		return errors.New("the reader gave a nil batch")
	}
	if int(batch.NumCols()) != len(e.fields) {
		return fmt.Errorf("a batch has %d columns, but the reader's schema has %d", batch.NumCols(), len(e.fields))
	}
	for i, want := range e.fields {
		name, column := batch.ColumnName(i), batch.Column(i)
		if name != want.Name || !arrow.TypeEqual(column.DataType(), want.Type) {
			return fmt.Errorf("column %q is %s in the reader's schema, but a batch has %q of type %s there", want.Name, want.Type, name, column.DataType())
		}
		if int64(column.Len()) != batch.NumRows() {
			return fmt.Errorf("column %q has %d values in a batch of %d rows", name, column.Len(), batch.NumRows())
		}
	}
	return nil
}

// put copies rows of a checked batch, starting at from, into a buffer that is
// not full. It returns how many it took.
func (e *Encoder) put(b *buffer, batch arrow.RecordBatch, from int) (int, error) {
	n := min(capacity-b.rows, int(batch.NumRows())-from)
	for i, column := range e.columns {
		if err := column.putSafely(b.columns[i], span{b.rows, from, n}, batch.Column(i)); err != nil {
			return 0, fmt.Errorf("column %q: %w", e.fields[i].Name, err)
		}
	}
	b.rows += n
	return n, nil
}

// span is n values that go from an array's index from to a vector's row to.
type span struct{ to, from, n int }

type encoder struct {
	sql    string
	wire   func() capi.LogicalType
	layout layout
	// unchecked values may yet fail DuckDB's cast.
	unchecked bool
	// write is given only values that are not NULL.
	write func(v *vector, s span, arr arrow.Array) error
}

// putSafely turns the panic of an array whose offsets or indices point
// outside it into an error.
func (e encoder) putSafely(v *vector, s span, arr arrow.Array) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("its Arrow array is malformed: %v", p)
		}
	}()
	return e.put(v, s, arr)
}

func (e encoder) put(v *vector, s span, arr arrow.Array) error {
	if s.n == 0 {
		return nil
	}
	if arr.NullN() == 0 {
		return e.write(v, s, arr)
	}
	for i := 0; i < s.n; i++ {
		start := i
		for i < s.n && !arr.IsNull(s.from+i) {
			i++
		}
		if i > start {
			if err := e.write(v, span{s.to + start, s.from + start, i - start}, arr); err != nil {
				return err
			}
		}
		if i < s.n {
			v.setNull(s.to + i)
		}
	}
	return nil
}

// newEncoders serves the columns of a table, or the members of a struct or union.
func newEncoders(what string, fields []arrow.Field) (encoders []encoder, err error) {
	seen := make(map[string]bool, len(fields))
	encoders = make([]encoder, len(fields))
	for i, f := range fields {
		switch key := sqltree.Fold(f.Name); {
		case key == "" || strings.Contains(key, "\x00"):
			return nil, fmt.Errorf("%s %d needs a name, and one without a NUL byte", what, i+1)
		case seen[key]:
			return nil, fmt.Errorf("%s %q appears twice (names ignore case): rename one", what, f.Name)
		default:
			seen[key] = true
		}
		if encoders[i], err = newEncoder(f); err != nil {
			return nil, fmt.Errorf("%s %q: %w", what, f.Name, err)
		}
	}
	return encoders, nil
}

func newEncoder(f arrow.Field) (encoder, error) {
	switch t := f.Type.(type) {
	case arrow.ExtensionType:
		return encodeExtension(f, t)
	case *arrow.DictionaryType:
		f.Type = t.ValueType
		return indirect(f, func(arr arrow.Array, i int) (arrow.Array, int) {
			d := arr.(*array.Dictionary)
			return d.Dictionary(), d.GetValueIndex(i)
		})
	case *arrow.RunEndEncodedType:
		f.Type = t.Encoded()
		return indirect(f, func(arr arrow.Array, i int) (arrow.Array, int) {
			r := arr.(*array.RunEndEncoded)
			return r.Values(), r.GetPhysicalIndex(i)
		})
	case *arrow.MapType:
		return encodeMap(t)
	case *arrow.FixedSizeListType:
		return encodeArray(t)
	case arrow.ListLikeType:
		return encodeList(t)
	case *arrow.StructType:
		return encodeStruct(t.Fields(), markOf(f) == markTuple)
	case arrow.UnionType:
		return encodeUnion(t.Fields())
	}
	return encodeScalar(f)
}

func encodeExtension(f arrow.Field, t arrow.ExtensionType) (encoder, error) {
	if t.ExtensionName() == "arrow.json" {
		f.Metadata = markJSON.metadata()
	}
	f.Type = t.StorageType()
	e, err := newEncoder(f)
	switch t.ExtensionName() {
	case uuidExtension:
		e = uuidEncoder
	case "arrow.bool8":
		e = converted("BOOLEAN", capi.TypeBoolean, func(b int8) (bool, error) { return b != 0, nil })
	}
	write := e.write
	e.write = func(v *vector, s span, arr arrow.Array) error {
		return write(v, s, arr.(array.ExtensionArray).Storage())
	}
	return e, err
}

// indirect encodes an array whose values are in another.
func indirect(values arrow.Field, find func(arrow.Array, int) (arrow.Array, int)) (encoder, error) {
	inner, err := newEncoder(values)
	e := inner
	e.write = func(v *vector, s span, arr arrow.Array) error {
		for i := range s.n {
			values, from := find(arr, s.from+i)
			if err := inner.put(v, span{s.to + i, from, 1}, values); err != nil {
				return err
			}
		}
		return nil
	}
	return e, err
}

func namesOf(fields []arrow.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// definition lists names with types. An empty name is left out.
func definition(names []string, encoders []encoder) string {
	list := make([]string, len(encoders))
	for i, e := range encoders {
		list[i] = sqltree.DuckDB.Quote(names[i]) + " " + e.sql
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func typesOf(encoders []encoder) (types []capi.LogicalType, free func()) {
	for _, e := range encoders {
		types = append(types, e.wire())
	}
	return types, func() {
		for i := range types {
			capi.DestroyLogicalType(&types[i])
		}
	}
}
