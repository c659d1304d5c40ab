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
	scan, err := newBatchScanner[T](rows.Schema().Fields())
	if err != nil {
		return failed(err)
	}
	for rows.Next() {
		batch := rows.RecordBatch()
		for from := int64(0); from < batch.NumRows(); from += batchRows {
			scanned, err := scan(batch, from, min(from+batchRows, batch.NumRows()))
			for _, row := range scanned {
				if !yield(row, nil) {
					return nil
				}
			}
			if err != nil {
				return failed(err)
			}
		}
	}
	return rows.Err()
}

// newBatchScanner returns a function that reads part of a batch, a column at a time.
// With an error, it gives the rows before the first bad one. They are valid until its next call.
func newBatchScanner[T any](columns []arrow.Field) (func(batch arrow.RecordBatch, from, to int64) ([]T, error), error) {
	t := reflect.TypeFor[T]()
	fields, err := bindFields(t, columns)
	if err != nil {
		return nil, err
	}
	copiers := make([]copier, len(fields))
	for n, f := range fields {
		copiers[n] = newCopier(slotOf(t, f.field), f.source.Type)
	}
	var rows []T
	return func(batch arrow.RecordBatch, from, to int64) (_ []T, err error) {
		if to-from < batch.NumRows() {
			batch = batch.NewSlice(from, to)
			defer batch.Release()
		}
		rows = append(rows[:0], make([]T, to-from)...)
		good := len(rows)
		for n, f := range fields {
			column, i := batch.Column(f.from), 0
			if copiers[n] != nil {
				i = copiers[n](column, structsOf(rows))
			}
			for ; i < good; i++ {
				if failure := f.scanInto(column, i, reflect.ValueOf(&rows[i]).Elem()); failure != nil {
					good = i
					err = failure
				}
			}
		}
		return rows[:good], err
	}, nil
}

// scanner stores one value of an array in dst, which starts as zero.
type scanner func(arr arrow.Array, i int, dst reflect.Value) error

// boundField is a field with the column that it is read from.
type boundField struct {
	field
	from   int
	source arrow.Field
	scan   scanner
}

func bindFields(t reflect.Type, columns []arrow.Field) ([]boundField, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	bound := make([]boundField, len(fields))
	for n, f := range fields {
		b := &bound[n]
		b.field = f
		if b.from, err = f.find(columns); err != nil {
			return nil, err
		}
		b.source = columns[b.from]
		if b.scan, err = newScanner(f.typ, b.source.Type); err != nil {
			return nil, b.blame(err)
		}
	}
	return bound, nil
}

func (f *boundField) blame(err error) error {
	return fmt.Errorf("column %q into field %s: %w", f.source.Name, f.goName, err)
}

func (f *boundField) scanInto(column arrow.Array, i int, row reflect.Value) error {
	if err := f.scan(column, i, row.FieldByIndex(f.index)); err != nil {
		return f.blame(err)
	}
	return nil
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
			fields, err := bindFields(t, from.Fields())
			return func(arr arrow.Array, i int, dst reflect.Value) (err error) {
				for n := 0; n < len(fields) && err == nil; n++ {
					err = fields[n].scanInto(arr.(*array.Struct).Field(fields[n].from), i, dst)
				}
				return err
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
