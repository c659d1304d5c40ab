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
	"github.com/interlace-go/interlace/internal/sqltree"
)

var positionPrefix = regexp.MustCompile(`^line \d+:\d+: `)

// resultColumns returns a result's columns, with types that parseType reads.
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

// trinoType is a type's name without its parameters, and those parameters.
type trinoType struct {
	name     string
	numbers  []int32
	children []trinoType // of an array, map or row
	field    string      // its name, if it is a row's field and has one
}

// parseType reads a type as the server prints it.
func parseType(text string) trinoType {
	tokens, _ := sqltree.Lex(sqltree.Trino, text) // the server closes its quotes
	t, _ := readType(tokens, false)
	return t
}

func readType(tokens []sqltree.Token, inRow bool) (t trinoType, rest []sqltree.Token) {
	if inRow && len(tokens) > 1 && tokens[1].Kind == sqltree.TokenWord {
		t.field, tokens = tokens[0].Value(), tokens[1:]
	}
	var words []string
	for len(tokens) > 0 && !tokens[0].Is(",") && !tokens[0].Is(")") {
		if !tokens[0].Is("(") {
			words, tokens = append(words, tokens[0].Text), tokens[1:]
			continue
		}
		for len(tokens) > 1 && !tokens[0].Is(")") {
			var child trinoType
			child, tokens = readType(tokens[1:], slices.Equal(words, []string{"row"}))
			if n, err := strconv.ParseInt(child.name, 10, 32); err == nil {
				t.numbers = append(t.numbers, int32(n))
			} else {
				t.children = append(t.children, child)
			}
		}
		tokens = tokens[min(1, len(tokens)):]
	}
	t.name = strings.Join(words, " ")
	return t, tokens
}

// storedTypes are what Iceberg keeps in the place of types that it lacks.
var storedTypes = map[string]string{
	"tinyint": "integer", "smallint": "integer",
	"char": "varchar", "unknown": "varchar",
	"time": "time(6)", "timestamp": "timestamp(6)", "timestamp with time zone": "timestamp(6) with time zone",
}

// stored spells the type of the Iceberg column that holds t.
func (t trinoType) stored() string {
	if t.name == "decimal" {
		return fmt.Sprintf("decimal(%d,%d)", t.numbers[0], t.numbers[1])
	}
	if t.children == nil {
		return cmp.Or(storedTypes[t.name], t.name)
	}
	children := make([]string, len(t.children))
	for i, child := range t.children {
		children[i] = strings.TrimSpace(dialect.Quote(child.field) + " " + child.stored())
	}
	return t.name + "(" + strings.Join(children, ", ") + ")"
}

var readTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean,
	"tinyint": arrow.PrimitiveTypes.Int8, "smallint": arrow.PrimitiveTypes.Int16,
	"integer": arrow.PrimitiveTypes.Int32, "bigint": arrow.PrimitiveTypes.Int64,
	"real": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"varbinary": arrow.BinaryTypes.Binary, "uuid": cell.UUID,
	"date": cell.Date, "time": cell.Time, "timestamp": cell.Timestamp, "timestamp with time zone": cell.TimestampTZ,
}

// arrow returns the Arrow type that holds t. Those with no equal are read as text.
func (t trinoType) arrow() arrow.DataType {
	switch t.name {
	case "decimal":
		return &arrow.Decimal128Type{Precision: t.numbers[0], Scale: t.numbers[1]}
	case "array":
		return arrow.ListOf(t.children[0].arrow())
	case "map":
		return arrow.MapOf(t.children[0].arrow(), t.children[1].arrow())
	case "row":
		fields := make([]arrow.Field, len(t.children))
		for i, child := range t.children {
			fields[i] = arrow.Field{Name: cmp.Or(child.field, fmt.Sprint("field", i)), Type: child.arrow(), Nullable: true}
		}
		return arrow.StructOf(fields...)
	}
	if dt, ok := readTypes[t.name]; ok {
		return dt
	}
	return arrow.BinaryTypes.String
}

// value turns what the driver gives into a cell's value. Inside arrays and
// maps, the driver leaves most values as they were in the server's JSON.
func (t trinoType) value(v any) (any, error) {
	switch v := v.(type) {
	case []any:
		return each(len(v), func(i int) (any, error) { return t.children[0].value(v[i]) })
	case client.Row:
		return each(v.Len(), func(i int) (any, error) { return t.children[i].value(v.Value(i)) })
	case map[string]any:
		if t.name != "map" {
			return nil, fmt.Errorf("values of type %s cannot be read; cast the column", t.name)
		}
		keys := slices.Sorted(maps.Keys(v))
		return each(len(keys), func(i int) (any, error) {
			entry := []any{keys[i], v[keys[i]]}
			return each(2, func(j int) (any, error) { return t.children[j].value(entry[j]) })
		})
	case string:
		return t.parse(v)
	case time.Time:
		if t.name == "time with time zone" {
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

func (t trinoType) parse(text string) (any, error) {
	switch t.name {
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
