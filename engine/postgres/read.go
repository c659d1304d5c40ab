package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlace-go/interlace/engine"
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
	element arrow.DataType // the type, or that of an array's elements; nil until it is measured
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
	if err := measureNumerics(ctx, c, query, cur.columns); err != nil {
		return nil, err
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
			element, known = declaredDecimal(f.TypeModifier), true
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

// declaredDecimal returns the type of numeric(p,s), or nil if there is none that Arrow has.
func declaredDecimal(modifier int32) arrow.DataType {
	precision, scale := (modifier-4)>>16, (modifier-4)&0xffff
	if modifier < 4 || precision > cell.MaxDigits || scale > precision {
		return nil
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// measureNumerics finds a scale for numerics that declare none, as sums and
// products do. No fixed one holds both large totals and long quotients, so the
// rows are asked, at the price of running the query twice.
func measureNumerics(ctx context.Context, c *sqldb.Conn, query string, columns []column) error {
	var (
		aliases, measures []string
		unknown           []*column
	)
	for i := range columns {
		alias := fmt.Sprint("c", i)
		if aliases = append(aliases, alias); columns[i].element != nil {
			continue
		}
		unknown = append(unknown, &columns[i])
		for _, measure := range []string{"scale(%s)", "min_scale(%s)", "length(nullif(trunc(abs(%s)), 0)::text)"} {
			each := fmt.Sprintf(measure, alias)
			if columns[i].isArray {
				each = fmt.Sprintf("(SELECT max(%s) FROM unnest(%s) x)", fmt.Sprintf(measure, "x"), alias)
			}
			measures = append(measures, "coalesce(max("+each+"), 0)")
		}
	}
	if unknown == nil {
		return nil
	}
	prefix := "SELECT " + strings.Join(measures, ", ") + " FROM ("
	found := make([]struct{ shown, needed, whole int32 }, len(unknown))
	_, err := sqldb.Collect(ctx, c, func(rows engine.Rows, dest *[]any) error {
		for i := range found {
			*dest = append(*dest, &found[i].shown, &found[i].needed, &found[i].whole)
		}
		return rows.Scan(*dest...)
	}, prefix+query+") q("+strings.Join(aliases, ", ")+")")
	if err != nil {
		return sqldb.Unwrapped(err, prefix, query)
	}
	for i, digits := range found {
		if digits.whole+digits.needed > cell.MaxDigits {
			return cell.ColumnError(unknown[i].name, fmt.Errorf("its values need %d digits, and a decimal has %d; round it, or cast it to double precision",
				digits.whole+digits.needed, cell.MaxDigits))
		}
		unknown[i].element = &arrow.Decimal128Type{Precision: cell.MaxDigits, Scale: min(digits.shown, cell.MaxDigits-digits.whole)}
	}
	return nil
}
