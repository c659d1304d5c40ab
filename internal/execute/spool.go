package execute

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// spool is Arrow batches in a temporary file.
type spool struct {
	file *os.File
	size int64
	// unlinked is true if the file has no name any more, so that not even a crash leaves it behind.
	unlinked bool
}

// newSpool reads rows to the end.
func newSpool(ctx context.Context, rows array.RecordReader) (*spool, error) {
	file, err := os.CreateTemp("", "interlace-spool-")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file, unlinked: os.Remove(file.Name()) == nil}
	buffer, schema := bufio.NewWriterSize(file, 1<<20), rows.Schema()
	writer, apart := ipc.NewWriter(buffer, ipc.WithSchema(schema)), holds(arrow.StructOf(schema.Fields()...), arrow.DICTIONARY)
	for err == nil && rows.Next() {
		// Within a stream, the writer leaves out a dictionary that is only approximately equal to the last.
		if err = cmp.Or(writeBatch(writer, schema, rows.RecordBatch()), ctx.Err()); err == nil && apart {
			err = writer.Close()
			writer = ipc.NewWriter(buffer, ipc.WithSchema(schema))
		}
	}
	if err = cmp.Or(rows.Err(), err, writer.Close(), buffer.Flush()); err == nil {
		s.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// writeBatch takes what a load takes: any batch with the schema's names and types, sliced or not.
func writeBatch(w *ipc.Writer, schema *arrow.Schema, batch arrow.RecordBatch) error {
	alike := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if batch == nil || !slices.EqualFunc(schema.Fields(), batch.Schema().Fields(), alike) {
		return w.Write(batch) // which refuses it
	}
	return model.Safely(func() error {
		columns := slices.Clone(batch.Columns())
		for i, column := range columns {
			if needsNoOffset(column.DataType()) {
				data := unslice(column.Data(), 0, column.Len())
				defer data.Release()
				columns[i] = array.MakeFromData(data)
				defer columns[i].Release()
			}
		}
		batch := array.NewRecordBatch(schema, columns, batch.NumRows())
		defer batch.Release()
		return w.Write(batch)
	})
}

// holds reports whether t is or contains one of the types.
func holds(t arrow.DataType, types ...arrow.Type) bool {
	if slices.Contains(types, t.ID()) {
		return true
	}
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return holds(t.ValueType, types...)
	case arrow.ExtensionType:
		return holds(t.StorageType(), types...)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return holds(f.Type, types...) })
	}
	return false
}

// spoolQuery writes each batch while the next ones are read.
func spoolQuery(ctx context.Context, s engine.Session, query string) (*spool, error) {
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	ahead := array.ReaderFromIter(rows.Schema(), readAhead(rows))
	defer ahead.Release()
	return newSpool(ctx, ahead)
}

// aheadBatches is how far a query may be read beyond what has been written.
const aheadBatches = 4

// readAhead reads on a goroutine of its own, which has ended when the sequence has.
func readAhead(rows array.RecordReader) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		batches := make(chan arrow.RecordBatch, aheadBatches)
		var stopped atomic.Bool
		var err error
		go func() {
			defer close(batches)
			err = guarded(func() error {
				for !stopped.Load() && rows.Next() {
					rows.RecordBatch().Retain()
					batches <- rows.RecordBatch()
				}
				return rows.Err()
			})
		}()
		for batch := range batches {
			if stopped.Load() {
				batch.Release()
			} else if !yield(batch, nil) {
				stopped.Store(true)
			}
		}
		if err != nil && !stopped.Load() {
			yield(nil, err)
		}
	}
}

// open returns the batches from the start. The caller releases the reader.
func (s *spool) open() (array.RecordReader, error) {
	file := bufio.NewReader(io.NewSectionReader(s.file, 0, s.size))
	stream, err := ipc.NewReader(file)
	if err != nil {
		return nil, err
	}
	return &streams{Reader: stream, file: file, schema: stream.Schema()}, nil
}

// streams reads one stream after another.
type streams struct {
	*ipc.Reader
	file     *bufio.Reader
	schema   *arrow.Schema
	err      error
	retained atomic.Int64
}

func (s *streams) Schema() *arrow.Schema { return s.schema }
func (s *streams) Err() error            { return cmp.Or(s.err, s.Reader.Err()) }
func (s *streams) Retain()               { s.retained.Add(1) }

func (s *streams) Release() {
	if s.retained.Add(-1) == -1 {
		s.Reader.Release()
	}
}

func (s *streams) Next() bool {
	for s.Err() == nil && s.retained.Load() >= 0 && !s.Reader.Next() {
		if _, err := s.file.Peek(1); s.Err() != nil || errors.Is(err, io.EOF) {
			return false
		}
		var next *ipc.Reader
		if next, s.err = ipc.NewReader(s.file); s.err == nil {
			s.Reader.Release()
			s.Reader = next
		}
	}
	return s.Err() == nil && s.retained.Load() >= 0
}

func (s *spool) read(consume func(array.RecordReader) error) error {
	rows, err := s.open()
	if err != nil {
		return err
	}
	defer rows.Release()
	return consume(rows)
}

func (s *spool) remove() error {
	if err := s.file.Close(); err != nil || s.unlinked {
		return err
	}
	return os.Remove(s.file.Name())
}
