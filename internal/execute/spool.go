package execute

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/interlace-go/interlace/engine"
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
	buffer := bufio.NewWriterSize(file, 1<<20)
	writer := ipc.NewWriter(buffer, ipc.WithSchema(rows.Schema()))
	for err == nil && rows.Next() {
		err = cmp.Or(writer.Write(rows.RecordBatch()), ctx.Err())
	}
	if err = cmp.Or(rows.Err(), err, writer.Close(), buffer.Flush()); err == nil {
		s.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func spoolQuery(ctx context.Context, s engine.Session, query string) (*spool, error) {
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	return newSpool(ctx, rows)
}

// open returns the batches from the start. The caller releases the reader.
func (s *spool) open() (array.RecordReader, error) {
	return ipc.NewReader(io.NewSectionReader(s.file, 0, s.size))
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
