package trino

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// statementBytes keeps a statement within the cluster's default query.max-length.
const statementBytes = 990_000

// loadTypes is keyed by cell.Kind.
var loadTypes = map[string]string{
	"bool": "boolean",
	"int8": "integer", "int16": "integer", "int32": "integer", "uint8": "integer", "uint16": "integer",
	"int64": "bigint", "uint32": "bigint", "uint64": "decimal(20,0)",
	"float32": "real", "float64": "double",
	"utf8": "varchar", "arrow.json": "varchar", "binary": "varbinary", "arrow.uuid": "uuid",
	"date32": "date", "time64": "time(6)", "timestamp": "timestamp(6)", "timestamptz": "timestamp(6) with time zone",
}

// Load sends rows as one JSON literal a statement, which Trino takes far
// faster than VALUES. The first statement creates the table.
func (driver) Load(ctx context.Context, c *sqldb.Conn, table engine.Name, rows array.RecordReader, created func()) (int64, error) {
	schema := rows.Schema()
	query, err := decoder(schema)
	if err != nil {
		return 0, err
	}
	var (
		verb  = "CREATE TABLE " + dialect.Table(table) + " AS "
		room  = statementBytes - len(verb) - len(query)
		batch [][]byte
		size  int
		total int64
	)
	send := func() error {
		n, err := c.Exec(ctx, verb+query, "["+string(bytes.Join(batch, []byte(",")))+"]")
		if err == nil {
			created()
		}
		verb, total, batch, size = "INSERT INTO "+dialect.Table(table)+" ", total+n, batch[:0], 0
		return sqldb.Unplaced(err)
	}
	err = cell.EachRow(rows, func(row []any) error {
		encoded, length, err := encodeRow(schema, row, room)
		if err == nil && size+length > room {
			err = send()
		}
		batch, size = append(batch, encoded), size+length
		return err
	})
	if err == nil {
		err = send()
	}
	return total, err
}

// decoder returns a query that turns its one argument, the JSON of some rows, into those rows.
func decoder(schema *arrow.Schema) (string, error) {
	var wire, aliases, values []string
	for i, f := range schema.Fields() {
		alias := fmt.Sprint("c", i)
		d, err := decode(cell.Plain(f.Type), alias)
		if err != nil {
			return "", cell.ColumnError(f.Name, err)
		}
		wire, aliases = append(wire, alias+" "+d.wire), append(aliases, alias)
		values = append(values, d.value+" AS "+dialect.Quote(f.Name))
	}
	return fmt.Sprintf("SELECT %s FROM UNNEST(CAST(json_parse(?) AS array(row(%s)))) t(%s)",
		strings.Join(values, ", "), strings.Join(wire, ", "), strings.Join(aliases, ", ")), nil
}

// decoding is how a value gets from JSON, where every scalar is a string, to its type.
type decoding struct {
	wire  string // the type that the JSON is cast to
	typ   string
	value string // an expression of typ
}

// decode returns the decoding of a plain Arrow type, from the expression in.
func decode(dt arrow.DataType, in string) (decoding, error) {
	typ, ok := loadTypes[cell.Kind(dt)]
	switch t := dt.(type) {
	case *arrow.Decimal128Type:
		typ, ok = fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale), t.Precision <= cell.MaxDigits
	case *arrow.BinaryType:
		return decoding{"varchar", typ, "from_hex(" + in + ")"}, nil
	case *arrow.ListType:
		e, err := decode(t.Elem(), "x")
		return decoding{"array(" + e.wire + ")", "array(" + e.typ + ")", "transform(" + in + ", x -> " + e.value + ")"}, err
	case *arrow.MapType:
		k, keyErr := decode(t.KeyType(), "x[1]")
		v, err := decode(t.ItemType(), "x[2]")
		return decoding{
			"array(row(k " + k.wire + ", v " + v.wire + "))", "map(" + k.typ + ", " + v.typ + ")",
			"map_from_entries(transform(" + in + ", x -> ROW(" + k.value + ", " + v.value + ")))",
		}, errors.Join(keyErr, err)
	case *arrow.StructType:
		return decodeStruct(t, in)
	}
	if !ok {
		return decoding{}, cell.Unsupported("Iceberg", dt)
	}
	return decoding{"varchar", typ, "CAST(" + in + " AS " + typ + ")"}, nil
}

func decodeStruct(t *arrow.StructType, in string) (decoding, error) {
	var wire, types, values []string
	for i, f := range t.Fields() {
		d, err := decode(f.Type, fmt.Sprintf("%s[%d]", in, i+1))
		if err != nil {
			return d, err
		}
		wire = append(wire, fmt.Sprintf("f%d %s", i, d.wire))
		types, values = append(types, dialect.Quote(f.Name)+" "+d.typ), append(values, d.value)
	}
	typ := "row(" + strings.Join(types, ", ") + ")"
	return decoding{
		"row(" + strings.Join(wire, ", ") + ")", typ,
		"IF(" + in + " IS NOT NULL, CAST(ROW(" + strings.Join(values, ", ") + ") AS " + typ + "))",
	}, nil
}

// encodeRow returns a row's JSON, and its length within a list in a string literal.
func encodeRow(schema *arrow.Schema, row []any, room int) (encoded []byte, length int, err error) {
	values, widest := make([]any, len(row)), 0
	for i, v := range row {
		if values[i], err = stringify(v); err != nil {
			return nil, 0, cell.ColumnError(schema.Field(i).Name, err)
		}
		if sqldb.Size(v) > sqldb.Size(row[widest]) {
			widest = i
		}
	}
	if encoded, err = json.Marshal(values); err != nil {
		return nil, 0, err
	}
	if length = len(encoded) + bytes.Count(encoded, []byte("'")) + 1; length > room {
		err = cell.ColumnError(schema.Field(widest).Name, fmt.Errorf("a row takes %d bytes, and a statement has room for %d", length, room))
	}
	return encoded, length, err
}

// stringify turns every scalar in a cell's value into the text that Trino casts from.
func stringify(v any) (any, error) {
	switch v := v.(type) {
	case nil, string:
		return v, nil
	case []any:
		return each(len(v), func(i int) (any, error) { return stringify(v[i]) })
	case []byte:
		return hex.EncodeToString(v), nil
	case float32:
		return floatText(float64(v), 32), nil
	case float64:
		return floatText(v, 64), nil
	case time.Time:
		if v.Year() < 1 || v.Year() > 9999 {
			return nil, fmt.Errorf("the year %d cannot be loaded", v.Year())
		}
		return strings.TrimSuffix(v.Format("2006-01-02 15:04:05.999999"), " 00:00:00"), nil
	case cell.Infinity:
		return nil, errors.New("there are no infinite dates in Iceberg")
	}
	return fmt.Sprint(v), nil
}

func floatText(f float64, bits int) string {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if math.IsInf(f, 0) {
		text += "inity"
	}
	return text
}
