package relation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Rows streams a relation as structs of type T. After an error it stops.
//
// A field takes the column that its `arrow` or `db` tag names, or else the one
// with its own name, ignoring case and underscores. Other columns are ignored.
// A missing column, a number that does not fit, and a NULL for a field that is
// not a pointer, slice, map or [database/sql.Null] are errors.
func Rows[T any](ctx context.Context, r *Relation) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := scanRows(ctx, r, yield); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Collect reads a whole relation into structs, as [Rows] does.
func Collect[T any](ctx context.Context, r *Relation) ([]T, error) {
	var all []T
	for row, err := range Rows[T](ctx, r) {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

func scanRows[T any](ctx context.Context, r *Relation, yield func(T, error) bool) error {
	rows, err := r.Reader(ctx)
	if err != nil {
		return err
	}
	defer rows.Release()
	// A row that cannot be scanned cuts the input short, as a failed query does.
	failed := func(err error) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.fail(err)
	}
	scan, err := newStructScanner(reflect.TypeFor[T](), rows.Schema().Fields())
	if err != nil {
		return failed(err)
	}
	var row T
	for dst := reflect.ValueOf(&row).Elem(); rows.Next(); {
		batch := rows.RecordBatch()
		column := batch.Column
		for i := range int(batch.NumRows()) {
			dst.SetZero()
			if err := scan(column, i, dst); err != nil {
				return failed(err)
			}
			if !yield(row, nil) {
				return nil
			}
		}
	}
	return rows.Err()
}

// scanner stores one value of an array in dst, which starts as zero.
type scanner func(arr arrow.Array, i int, dst reflect.Value) error

type structScanner func(column func(int) arrow.Array, i int, dst reflect.Value) error

func newStructScanner(t reflect.Type, columns []arrow.Field) (structScanner, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	from, scanners := make([]int, len(fields)), make([]scanner, len(fields))
	blame := func(n int, err error) error {
		return fmt.Errorf("column %q into field %s: %w", columns[from[n]].Name, fields[n].goName, err)
	}
	for n, f := range fields {
		if from[n], err = f.find(columns); err != nil {
			return nil, err
		}
		if scanners[n], err = newScanner(f.typ, columns[from[n]].Type); err != nil {
			return nil, blame(n, err)
		}
	}
	return func(column func(int) arrow.Array, i int, dst reflect.Value) error {
		for n, scan := range scanners {
			if err := scan(column(from[n]), i, dst.FieldByIndex(fields[n].index)); err != nil {
				return blame(n, err)
			}
		}
		return nil
	}, nil
}

var errNull = errors.New("the value is NULL: make the field a pointer or an sql.Null")

func newScanner(t reflect.Type, from arrow.DataType) (scanner, error) {
	if d, ok := from.(*arrow.DictionaryType); ok {
		from = d.ValueType
	}
	scan, err := newValueScanner(t, from)
	takesNull := isNullWrapper(t) || t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice ||
		t.Kind() == reflect.Map || t.Kind() == reflect.Interface
	alwaysNull, custom := from.ID() == arrow.NULL, reflect.PointerTo(t).Implements(scannerType)
	return func(arr arrow.Array, i int, dst reflect.Value) error {
		if d, ok := arr.(*array.Dictionary); ok && !d.IsNull(i) {
			arr, i = d.Dictionary(), d.GetValueIndex(i)
		}
		switch {
		case !alwaysNull && !arr.IsNull(i):
			return scan(arr, i, dst)
		case takesNull:
			return nil
		case custom:
			return scanCustom(nil, dst)
		}
		return errNull
	}, err
}

// newValueScanner is for values that are not NULL.
func newValueScanner(t reflect.Type, from arrow.DataType) (scanner, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		scan, err := newValueScanner(t.Elem(), from)
		return func(arr arrow.Array, i int, dst reflect.Value) error {
			dst.Set(reflect.New(t.Elem()))
			return scan(arr, i, dst.Elem())
		}, err
	case isNullWrapper(t):
		scan, err := newValueScanner(t.Field(0).Type, from)
		return func(arr arrow.Array, i int, dst reflect.Value) error {
			dst.Field(1).SetBool(true)
			return scan(arr, i, dst.Field(0))
		}, err
	}
	switch from := from.(type) {
	case *arrow.StructType:
		if t.Kind() == reflect.Struct {
			scan, err := newStructScanner(t, from.Fields())
			return func(arr arrow.Array, i int, dst reflect.Value) error {
				return scan(arr.(*array.Struct).Field, i, dst)
			}, err
		}
	case arrow.ListLikeType:
		if m, ok := from.(*arrow.MapType); ok && t.Kind() == reflect.Map {
			return newMapScanner(t, m)
		}
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
			return newListScanner(t, from)
		}
	}
	return newLeafScanner(t), nil
}

func newListScanner(t reflect.Type, from arrow.ListLikeType) (scanner, error) {
	scan, err := newScanner(t.Elem(), from.Elem())
	return func(arr arrow.Array, i int, dst reflect.Value) error {
		lists := arr.(array.ListLike)
		start, end := lists.ValueOffsets(i)
		n := int(end - start)
		if t.Kind() == reflect.Slice {
			dst.Set(reflect.MakeSlice(t, n, n))
		} else if n != t.Len() {
			return fmt.Errorf("a list of %d does not fit %v", n, t)
		}
		for j := range n {
			if err := scan(lists.ListValues(), int(start)+j, dst.Index(j)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func newMapScanner(t reflect.Type, from *arrow.MapType) (scanner, error) {
	scanKey, keyErr := newScanner(t.Key(), from.KeyType())
	scanItem, itemErr := newScanner(t.Elem(), from.ItemType())
	return func(arr arrow.Array, i int, dst reflect.Value) error {
		maps := arr.(*array.Map)
		entries := maps.ListValues().(*array.Struct)
		start, end := maps.ValueOffsets(i)
		dst.Set(reflect.MakeMapWithSize(t, int(end-start)))
		for j := int(start); j < int(end); j++ {
			key, item := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err := errors.Join(scanKey(entries.Field(0), j, key), scanItem(entries.Field(1), j, item)); err != nil {
				return err
			}
			dst.SetMapIndex(key, item)
		}
		return nil
	}, errors.Join(keyErr, itemErr)
}
