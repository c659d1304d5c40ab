package trino

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	client "github.com/trinodb/trino-go-client/trino"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

var positionPrefix = regexp.MustCompile(`^line \d+:\d+: `)

// resultColumns returns a result's columns, with types that engine.ParseType reads.
func resultColumns(rows *sqldb.Rows) ([]engine.Column, error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	if len(types) == 0 {
		return nil, errors.New("the statement has no columns")
	}
	columns := make([]engine.Column, len(types))
	for i, t := range types {
		columns[i] = engine.Column{Name: t.Name(), Type: strings.ToLower(t.DatabaseTypeName())}
		if precision, scale, _ := t.DecimalSize(); columns[i].Type == "decimal" {
			columns[i].Type = fmt.Sprintf("decimal(%d,%d)", precision, scale)
		}
	}
	return columns, nil
}

// storedTypes are what Iceberg keeps in the place of types that it lacks.
var storedTypes = map[string]string{
	"tinyint": "integer", "smallint": "integer",
	"char": "varchar", "unknown": "varchar",
	"time": "time(6)", "timestamp": "timestamp(6)", "timestamp with time zone": "timestamp(6) with time zone",
}

// stored spells the type of the Iceberg column that holds t.
func stored(t engine.Type) string {
	if t.Kind == engine.KindDecimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	if t.Fields == nil {
		return cmp.Or(storedTypes[t.Name], t.Name)
	}
	fields := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		fields[i] = strings.TrimSpace(dialect.Quote(f.Name) + " " + stored(f.Type))
	}
	return t.Name + "(" + strings.Join(fields, ", ") + ")"
}

var readTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean,
	"tinyint": arrow.PrimitiveTypes.Int8, "smallint": arrow.PrimitiveTypes.Int16,
	"integer": arrow.PrimitiveTypes.Int32, "bigint": arrow.PrimitiveTypes.Int64,
	"real": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"varbinary": arrow.BinaryTypes.Binary, "uuid": cell.UUID,
	"date": cell.Date, "time": cell.Time, "timestamp": cell.Timestamp, "timestamp with time zone": cell.TimestampTZ,
}

// arrowType returns the Arrow type that holds t. Those with no equal are read as text.
func arrowType(t engine.Type) arrow.DataType {
	switch t.Kind {
	case engine.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case engine.KindList:
		return arrow.ListOf(arrowType(t.Fields[0].Type))
	case engine.KindMap:
		return arrow.MapOf(arrowType(t.Fields[0].Type), arrowType(t.Fields[1].Type))
	case engine.KindStruct:
		fields := make([]arrow.Field, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = arrow.Field{Name: cmp.Or(f.Name, fmt.Sprint("field", i)), Type: arrowType(f.Type), Nullable: true}
		}
		return arrow.StructOf(fields...)
	}
	if dt, ok := readTypes[t.Name]; ok {
		return dt
	}
	return arrow.BinaryTypes.String
}

// cellValue turns what the driver gives into a cell's value. Inside arrays and
// maps, the driver leaves most values as they were in the server's JSON.
func cellValue(t engine.Type, v any) (any, error) {
	switch v := v.(type) {
	case []any:
		return each(len(v), func(i int) (any, error) { return cellValue(t.Fields[0].Type, v[i]) })
	case client.Row:
		return each(v.Len(), func(i int) (any, error) { return cellValue(t.Fields[i].Type, v.Value(i)) })
	case map[string]any:
		if t.Name != "map" {
			return nil, fmt.Errorf("values of type %s cannot be read; cast the column", t.Name)
		}
		keys := slices.Sorted(maps.Keys(v))
		return each(len(keys), func(i int) (any, error) {
			entry := []any{keys[i], v[keys[i]]}
			return each(2, func(j int) (any, error) { return cellValue(t.Fields[j].Type, entry[j]) })
		})
	case string:
		return parseValue(t, v)
	case time.Time:
		if t.Name == "time with time zone" {
			return v.Format("15:04:05.999999999-07:00"), nil
		}
	}
	return v, nil
}

func each(n int, value func(int) (any, error)) (any, error) {
	values := make([]any, n)
	for i := range values {
		var err error
		if values[i], err = value(i); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func parseValue(t engine.Type, text string) (any, error) {
	switch t.Name {
	case "boolean":
		return strconv.ParseBool(text)
	case "varbinary":
		return base64.StdEncoding.DecodeString(text)
	case "char":
		return strings.TrimRight(text, " "), nil
	case "date":
		return time.Parse(time.DateOnly, text)
	case "timestamp":
		return time.Parse(time.DateTime, text)
	case "timestamp with time zone":
		if instant, err := time.Parse(time.DateTime+" -07:00", text); err == nil {
			return instant, nil
		}
		space := strings.LastIndexByte(text, ' ')
		zone, err := time.LoadLocation(text[space+1:])
		if err != nil {
			return nil, err
		}
		return time.ParseInLocation(time.DateTime, text[:max(space, 0)], zone)
	}
	return text, nil
}
