package clickhouse

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// insertBytes is the size of one INSERT. Each makes a part, which the server must merge.
const insertBytes = 32 << 20

// Load sends the batches as they are.
func (driver) Load(ctx context.Context, c *sqldb.Conn, table engine.Name, rows array.RecordReader, created func()) (total int64, err error) {
	if err := sqldb.CreateTable(ctx, c, table, rows.Schema(), loadType, ""); err != nil {
		return 0, err
	}
	created()
	var body bytes.Buffer
	for more := true; more; {
		body.Reset()
		body.WriteString("INSERT INTO " + dialect.Table(table) + " FORMAT ArrowStream\n")
		var n int64
		if n, more, err = encode(&body, rows); err == nil && n > 0 {
			err = c.Raw(ctx, "", func(ctx context.Context, raw any) error {
				_, err := raw.(*conn).write(ctx, bytes.NewReader(body.Bytes()))
				return err
			})
		}
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// encode writes batches until body is full, and reports whether there may be more.
func encode(body *bytes.Buffer, rows array.RecordReader) (n int64, more bool, err error) {
	w := ipc.NewWriter(body, ipc.WithSchema(rows.Schema()))
	for more = true; more && err == nil && body.Len() < insertBytes; {
		if more = rows.Next(); more {
			n += rows.RecordBatch().NumRows()
			err = errors.Join(checkTimes(rows.RecordBatch()), w.Write(rows.RecordBatch()))
		}
	}
	return n, more, errors.Join(rows.Err(), err, w.Close())
}

// checkTimes refuses the times that the server would move or cut without a word.
func checkTimes(batch arrow.RecordBatch) error {
	for c, column := range batch.Columns() {
		var at func(int) time.Time
		switch column := column.(type) {
		case *array.Timestamp:
			unit := column.DataType().(*arrow.TimestampType).Unit
			at = func(i int) time.Time { return column.Value(i).ToTime(unit) }
		case *array.Date32:
			at = func(i int) time.Time { return column.Value(i).ToTime() }
		default:
			continue
		}
		for i := range column.Len() {
			if t := at(i); column.IsValid(i) && (t.Year() < 1900 || t.Year() > 2299 || t.Nanosecond()%1000 != 0) {
				return cell.ColumnError(batch.ColumnName(c), errors.New("ClickHouse takes times from 1900 to 2299, to the microsecond"))
			}
		}
	}
	return nil
}
