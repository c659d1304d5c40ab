package sqldb

import (
	"errors"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/engine/internal/cell"
)

// A batch ends at whichever of these comes first.
const (
	BatchRows  = 8192
	BatchBytes = 8 << 20
)

// Source is a query's result on its way to Arrow.
type Source struct {
	Schema *arrow.Schema
	// Fill appends the next rows, and none at the end.
	Fill func(b *array.RecordBuilder) error
	// Close frees the result, whether or not it was read to the end.
	Close func() error
}

// RowSource streams rows. convert, if not nil, is applied to each value.
func RowSource(rows *Rows, fields []arrow.Field, convert func(column int, v any) (any, error)) *Source {
	values, dest := make([]any, len(fields)), make([]any, len(fields))
	for i := range dest {
		dest[i] = &values[i]
	}
	fill := func(b *array.RecordBuilder) error {
		for n, size := 0, 0; n < BatchRows && size < BatchBytes && rows.Next(); n++ {
			if err := rows.Rows.Scan(dest...); err != nil {
				return errors.Join(err, rows.Err())
			}
			for i, v := range values {
				size += Size(v)
				var err error
				if convert != nil && v != nil {
					v, err = convert(i, v)
				}
				if err == nil {
					err = cell.Put(b.Field(i), v)
				}
				if err != nil {
					return cell.ColumnError(fields[i].Name, err)
				}
			}
		}
		return rows.Err()
	}
	return &Source{Schema: arrow.NewSchema(fields, nil), Fill: fill, Close: rows.abandon}
}

// Size estimates the bytes in a value.
func Size(v any) int {
	switch v := v.(type) {
	case string:
		return len(v) + 4
	case []byte:
		return len(v) + 4
	case []any:
		size := 4
		for _, item := range v {
			size += Size(item)
		}
		return size
	}
	return 32
}

// reader is a Source as an array.RecordReader.
type reader struct {
	refs    atomic.Int64
	source  *Source
	builder *array.RecordBuilder
	batch   arrow.RecordBatch
	close   func() error // nil once called
	fail    func(error) error
	err     error
}

func newReader(source *Source, close func() error, fail func(error) error) *reader {
	r := &reader{source: source, close: close, fail: fail}
	r.builder = array.NewRecordBuilder(memory.DefaultAllocator, source.Schema)
	r.refs.Store(1)
	return r
}

func (r *reader) Schema() *arrow.Schema          { return r.source.Schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *reader) Record() arrow.RecordBatch      { return r.batch }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.refs.Add(1) }

func (r *reader) Next() bool {
	r.dropBatch()
	if r.close == nil {
		return false
	}
	r.err = r.fail(r.source.Fill(r.builder))
	if r.err != nil || r.builder.Field(0).Len() == 0 {
		r.finish()
		return false
	}
	r.batch = r.builder.NewRecordBatch()
	return true
}

func (r *reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.dropBatch()
		r.finish()
		r.builder.Release()
	}
}

func (r *reader) dropBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *reader) finish() {
	if r.close == nil {
		return
	}
	if err := r.close(); r.err == nil {
		r.err = err
	}
	r.close = nil
}
