package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// firstFetch is small, because the rows' size is not known yet.
const firstFetch = 256

// cursor reads a query a batch at a time, and leaves the connection free in between.
type cursor struct {
	name    string
	types   *pgtype.Map
	columns []column
	formats []int16
	count   int // rows to ask for next; zero at the end
}

type column struct {
	name    string
	oid     uint32
	codec   pgtype.Codec // nil: the value is text
	isArray bool
	element arrow.DataType // the type, or that of an array's elements
}

func (driver) Read(ctx context.Context, c *sqldb.Conn, query string) (*sqldb.Source, error) {
	described, err := fields(ctx, c, query)
	if err != nil {
		return nil, err
	}
	query = sqldb.Bare(sqltree.Postgres, query)
	cur := &cursor{name: dialect.Quote("interlace_" + rand.Text()), types: pgtype.NewMap(), count: firstFetch}
	for _, f := range described {
		cur.addColumn(f)
	}
	// Unless told otherwise, the planner expects a cursor to be read only in part.
	declare := "SET LOCAL cursor_tuple_fraction = 1; DECLARE " + cur.name + " NO SCROLL CURSOR FOR "
	if _, err := c.Exec(ctx, declare+query); err != nil {
		return nil, sqldb.Unwrapped(err, declare, query)
	}
	return &sqldb.Source{
		Schema: cur.schema(),
		Fill: func(b *array.RecordBuilder) error {
			if cur.count == 0 {
				return nil
			}
			return c.Raw(ctx, "", func(ctx context.Context, conn any) error { return cur.fetch(ctx, unwrap(conn), b) })
		},
		Close: func() error { return c.Tidy("CLOSE " + cur.name) },
	}, nil
}

func (cur *cursor) addColumn(f pgconn.FieldDescription) {
	col, format := column{name: f.Name, oid: f.DataTypeOID, element: arrow.BinaryTypes.String}, int16(pgtype.TextFormatCode)
	if t, ok := cur.types.TypeForOID(col.oid); ok {
		oid := col.oid
		list, isArray := t.Codec.(*pgtype.ArrayCodec)
		if isArray {
			oid = list.ElementType.OID
		}
		element, known := readTypes[oid]
		if oid == pgtype.NumericOID {
			element, known = decimalType(f.TypeModifier), true
		}
		if known {
			col.codec, col.isArray, col.element, format = t.Codec, isArray, element, pgtype.BinaryFormatCode
		}
	}
	cur.columns, cur.formats = append(cur.columns, col), append(cur.formats, format)
}

func (cur *cursor) schema() *arrow.Schema {
	fields := make([]arrow.Field, len(cur.columns))
	for i, col := range cur.columns {
		fields[i] = arrow.Field{Name: col.name, Type: col.element, Nullable: true}
		if col.isArray {
			fields[i].Type = arrow.ListOf(col.element)
		}
	}
	return arrow.NewSchema(fields, nil)
}

func (cur *cursor) fetch(ctx context.Context, conn *pgconn.PgConn, b *array.RecordBuilder) error {
	result := conn.ExecParams(ctx, fmt.Sprintf("FETCH %d FROM %s", cur.count, cur.name), nil, nil, nil, cur.formats)
	rows, size := 0, 1
	for ; result.NextRow(); rows++ {
		for i, raw := range result.Values() {
			size += len(raw)
			v, err := cur.decode(&cur.columns[i], raw)
			if err == nil {
				err = cell.Put(b.Field(i), v)
			}
			if err != nil {
				_, closeErr := result.Close()
				return errors.Join(cell.ColumnError(cur.columns[i].name, err), closeErr)
			}
		}
	}
	if rows < cur.count {
		cur.count = 0
	} else {
		cur.count = max(1, min(sqldb.BatchRows, sqldb.BatchBytes/(size/rows+1)))
	}
	_, err := result.Close()
	return err
}

func (cur *cursor) decode(col *column, raw []byte) (any, error) {
	switch {
	case raw == nil:
		return nil, nil
	case col.oid == pgtype.BPCharOID:
		// The padding of char(n) is no part of its value: a cast to text drops it too.
		return bytes.TrimRight(raw, " "), nil
	case col.codec == nil:
		return raw, nil
	case col.isArray && binary.BigEndian.Uint32(raw) > 1:
		return nil, errors.New("an array has more than one dimension; cast it to text or jsonb")
	}
	v, err := col.codec.DecodeValue(cur.types, col.oid, pgtype.BinaryFormatCode, raw)
	if err != nil {
		return nil, err
	}
	return fromPgx(v)
}

// unscaled stands for a numeric that declares no scale, as sums and products do.
// It is fixed, or one new row could change how all the others print. Nine places
// leave a product of two such values 20 digits before the point.
var unscaled = &arrow.Decimal128Type{Precision: cell.MaxDigits, Scale: 9}

// decimalType returns the Arrow type for a numeric. A value that it cannot hold fails to be read.
func decimalType(modifier int32) arrow.DataType {
	const header, negative = 4, 0x400
	precision, scale := (modifier-header)>>16, (modifier-header)&0x7ff
	switch {
	case modifier < header:
		return unscaled
	case scale&negative != 0:
		return &arrow.Decimal128Type{Precision: cell.MaxDigits}
	case scale > cell.MaxDigits:
		return unscaled
	}
	return &arrow.Decimal128Type{Precision: min(max(precision, scale), cell.MaxDigits), Scale: scale}
}
