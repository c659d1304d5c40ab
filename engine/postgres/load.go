package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	copyBytes   = 4 << 20
)

// Load sends one COPY for every few megabytes. In between the connection is
// free, so the stream may itself be read from this transaction.
func (driver) Load(ctx context.Context, c *sqldb.Conn, table engine.Name, rows array.RecordReader, created func()) (int64, error) {
	w := copier{schema: rows.Schema(), types: pgtype.NewMap(), buf: []byte(copyHeader)}
	err := sqldb.CreateTable(ctx, c, table, w.schema, func(dt arrow.DataType) (string, error) {
		t, err := loadType(dt)
		w.oids = append(w.oids, t.oid)
		return t.name, err
	}, "")
	if err != nil {
		return 0, err
	}
	created()

	statement := "COPY " + dialect.Table(table) + " FROM STDIN (FORMAT binary)"
	var total int64
	send := func(ctx context.Context, conn any) error {
		tag, err := unwrap(conn).CopyFrom(ctx, bytes.NewReader(append(w.buf, copyTrailer...)), statement)
		total += tag.RowsAffected()
		w.buf = w.buf[:len(copyHeader)]
		return err
	}
	err = cell.EachRow(rows, func(row []any) error {
		if err := w.add(row); err != nil || len(w.buf) < copyBytes {
			return err
		}
		return c.Raw(ctx, statement, send)
	})
	if err == nil && len(w.buf) > len(copyHeader) {
		err = c.Raw(ctx, statement, send)
	}
	return total, err
}

// copier encodes rows in COPY's binary format.
type copier struct {
	schema *arrow.Schema
	types  *pgtype.Map
	oids   []uint32
	buf    []byte
}

func (w *copier) add(row []any) error {
	w.buf = binary.BigEndian.AppendUint16(w.buf, uint16(len(row)))
	for i, v := range row {
		w.buf = binary.BigEndian.AppendUint32(w.buf, math.MaxUint32) // the length of NULL
		if v == nil {
			continue
		}
		start := len(w.buf)
		encoded, err := w.types.Encode(w.oids[i], pgtype.BinaryFormatCode, toPgx(v), w.buf)
		if err != nil {
			return cell.ColumnError(w.schema.Field(i).Name, err)
		}
		w.buf = encoded
		binary.BigEndian.PutUint32(w.buf[start-4:], uint32(len(w.buf)-start))
	}
	return nil
}
