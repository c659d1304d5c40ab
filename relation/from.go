package relation

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A batch ends at batchRows structs, or sooner once long values have made it grow by batchBytes.
const (
	batchRows  = 2048
	batchBytes = 8 << 20
)

// FromSlice streams structs as Arrow, as [FromSeq] does. The slice must not
// change until the reader is done.
func FromSlice[T any](rows []T) (array.RecordReader, error) {
	return FromSeq(func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
}

// FromSeq streams structs as Arrow, a batch at a time. The sequence runs as
// the reader is read, and its first error becomes the reader's.
//
// A field's column is named by its `arrow` or `db` tag, or else is its own
// name in snake case. After a comma, the tag may give the type: date,
// timestamp or decimal(precision,scale). A nil pointer, slice or map is NULL.
func FromSeq[T any](rows iter.Seq2[T, error]) (array.RecordReader, error) {
	t := reflect.TypeFor[T]()
	columns, fields, err := newFieldWriters(t, nil)
	if err != nil {
		return nil, err
	}
	schema := arrow.NewSchema(columns, nil)
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		defer keepStack()
		mem := &meter{Allocator: memory.DefaultAllocator}
		b := array.NewRecordBuilder(mem, schema)
		defer b.Release()
		var current T
		write, n := newRowWriter(b, fields, reflect.ValueOf(&current)), 0
		textBytes := make([]int, len(fields))
		for row, err := range rows {
			if n == 0 {
				reserve(b, textBytes)
				mem.bytes = 0
			}
			if current = row; err == nil {
				err = write()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if n++; n < batchRows && mem.bytes < batchBytes {
				continue
			}
			if n = 0; !yield(finish(b, textBytes), nil) {
				return
			}
		}
		if n != 0 {
			yield(b.NewRecordBatch(), nil)
		}
	}), nil
}

// meter counts what a batch's builders ask for.
type meter struct {
	memory.Allocator
	bytes int
}

func (m *meter) Allocate(size int) []byte {
	m.bytes += size
	return m.Allocator.Allocate(size)
}

func (m *meter) Reallocate(size int, b []byte) []byte {
	m.bytes += size - len(b)
	return m.Allocator.Reallocate(size, b)
}

// reserve makes room for a batch, with as much text in each column as the last one had.
func reserve(b *array.RecordBuilder, textBytes []int) {
	for _, column := range b.Fields() {
		column.Resize(batchRows) // Reserve would double that
	}
	for i, n := range textBytes {
		if n > 0 {
			b.Field(i).(*array.StringBuilder).ReserveData(min(n, batchBytes/len(textBytes)))
		}
	}
}

func finish(b *array.RecordBuilder, textBytes []int) arrow.RecordBatch {
	for i, column := range b.Fields() {
		if texts, ok := column.(*array.StringBuilder); ok {
			textBytes[i] = texts.DataLen()
		}
	}
	return b.NewRecordBatch()
}

// keepStack adds the stack to a panic. The reader passes it on from another
// goroutine, whose stack shows none of the sequence's code.
func keepStack() {
	if p := recover(); p != nil {
		panic(fmt.Sprintf("%v\n%s", p, debug.Stack()))
	}
}

// newRowWriter returns a function that appends the struct that row points to.
func newRowWriter(b *array.RecordBuilder, fields []fieldWriter, row reflect.Value) func() error {
	appenders := make([]appender, len(fields))
	for n, f := range fields {
		appenders[n] = newAppender(slotOf(row.Type().Elem(), f.field), b.Field(n))
	}
	address, value := row.UnsafePointer(), row.Elem()
	return func() error {
		for n, add := range appenders {
			if add != nil && add(address) {
				continue
			}
			if err := fields[n].writeFrom(b.Field(n), value); err != nil {
				return err
			}
		}
		return nil
	}
}

// writer appends Go values to the builder of an Arrow type.
type writer struct {
	typ   arrow.DataType
	write func(b array.Builder, v reflect.Value) error
}

// fieldWriter is a field with the writer of its column.
type fieldWriter struct {
	field
	writer writer
}

func (f *fieldWriter) writeFrom(b array.Builder, row reflect.Value) error {
	if err := f.writer.write(b, row.FieldByIndex(f.index)); err != nil {
		return fmt.Errorf("field %s: %w", f.goName, err)
	}
	return nil
}

// newFieldWriters is given the types that enclose t, to refuse one that holds itself.
func newFieldWriters(t reflect.Type, within []reflect.Type) ([]arrow.Field, []fieldWriter, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, nil, err
	}
	columns, writers := make([]arrow.Field, len(fields)), make([]fieldWriter, len(fields))
	for n, f := range fields {
		if other := slices.IndexFunc(fields[:n], func(g field) bool { return strings.EqualFold(g.column, f.column) }); other >= 0 {
			return nil, nil, fmt.Errorf("fields %s and %s are both the column %q: rename one with a tag", fields[other].goName, f.goName, f.column)
		}
		w, err := newWriter(f.typ, f.option, within)
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", f.goName, err)
		}
		writers[n] = fieldWriter{f, w}
		columns[n] = arrow.Field{Name: f.column, Type: w.typ, Nullable: true}
	}
	return columns, writers, nil
}

func newWriter(t reflect.Type, option string, within []reflect.Type) (w writer, err error) {
	if slices.Contains(within, t) {
		return writer{}, fmt.Errorf("%v holds itself, which a column's type cannot", t)
	}
	within = append(slices.Clip(within), t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		w, err = newWriter(t.Elem(), option, within)
		return w.orNull(func(v reflect.Value) (reflect.Value, bool) { return v.Elem(), !v.IsNil() }), err
	case isNullWrapper(t):
		w, err = newWriter(t.Field(0).Type, option, within)
		return w.orNull(func(v reflect.Value) (reflect.Value, bool) { return v.Field(0), v.Field(1).Bool() }), err
	case kind == reflect.Map:
		w, err = newMapWriter(t, option, within)
	case (kind == reflect.Slice || kind == reflect.Array) && !isBytes(t):
		w, err = newListWriter(t, option, within)
	case kind == reflect.Struct && !isValue(t) && t != intervalType && option == "":
		columns, fields, err := newFieldWriters(t, within)
		return writer{arrow.StructOf(columns...), func(b array.Builder, v reflect.Value) (err error) {
			structs := b.(*array.StructBuilder)
			structs.Append(true)
			for n := 0; n < len(fields) && err == nil; n++ {
				err = fields[n].writeFrom(structs.FieldBuilder(n), v)
			}
			return err
		}}, err
	default:
		w, err = newLeafWriter(t, option)
	}
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		w = w.orNull(func(v reflect.Value) (reflect.Value, bool) { return v, !v.IsNil() })
	}
	return w, err
}

// orNull writes what unwrap finds in a value, or NULL if it finds nothing.
func (w writer) orNull(unwrap func(reflect.Value) (reflect.Value, bool)) writer {
	return writer{w.typ, func(b array.Builder, v reflect.Value) error {
		if inner, ok := unwrap(v); ok {
			return w.write(b, inner)
		}
		b.AppendNull()
		return nil
	}}
}

func newListWriter(t reflect.Type, option string, within []reflect.Type) (writer, error) {
	elem, err := newWriter(t.Elem(), option, within)
	if err != nil {
		return writer{}, err
	}
	return writer{arrow.ListOf(elem.typ), func(b array.Builder, v reflect.Value) (err error) {
		lists := b.(*array.ListBuilder)
		lists.Append(true)
		for i := 0; i < v.Len() && err == nil; i++ {
			err = elem.write(lists.ValueBuilder(), v.Index(i))
		}
		return err
	}}, nil
}

// newMapWriter sorts the keys, so that the same map always gives the same value.
func newMapWriter(t reflect.Type, option string, within []reflect.Type) (writer, error) {
	var order func(a, b reflect.Value) int
	switch zero := reflect.Zero(t.Key()); {
	case zero.Kind() == reflect.String:
		order = func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }
	case zero.CanInt():
		order = func(a, b reflect.Value) int { return cmp.Compare(a.Int(), b.Int()) }
	case zero.CanUint():
		order = func(a, b reflect.Value) int { return cmp.Compare(a.Uint(), b.Uint()) }
	default:
		return writer{}, fmt.Errorf("a map's keys must be strings or integers, not %v", t.Key())
	}
	key, keyErr := newWriter(t.Key(), "", within)
	item, itemErr := newWriter(t.Elem(), option, within)
	if err := errors.Join(keyErr, itemErr); err != nil {
		return writer{}, err
	}
	return writer{arrow.MapOf(key.typ, item.typ), func(b array.Builder, v reflect.Value) error {
		maps := b.(*array.MapBuilder)
		maps.Append(true)
		for _, k := range slices.SortedFunc(slices.Values(v.MapKeys()), order) {
			if err := errors.Join(key.write(maps.KeyBuilder(), k), item.write(maps.ItemBuilder(), v.MapIndex(k))); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
