// Package typed turns loosely typed values, such as decoded JSON, into Arrow
// columns of declared SQL types. A value fits its type exactly, or is refused.
package typed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Kind is a family of types.
type Kind int

// The kinds.
const (
	Bool Kind = iota
	Integer
	Float
	Decimal
	Text
	Enum
	JSON
	Blob
	UUID
	Date
	Time
	Timestamp
	Interval
	List
	Struct
	Map
)

// Type is a DuckDB type.
type Type struct {
	Kind Kind
	// SQL is the type's name, safe to put in a statement.
	SQL string
	// Elem is the type of a List's items or a Map's values.
	Elem *Type
	// Fields are a Struct's, and Labels an Enum's.
	Fields []Field
	Labels []string

	arrow arrow.DataType
	meta  arrow.Metadata
	// bits and unsigned bound an Integer.
	bits     int
	unsigned bool
	// size is the length of a List that is an array.
	size int
	key  *Type
}

// Field is a column, or a member of a struct.
type Field struct {
	Name    string
	Type    *Type
	NotNull bool
}

func (t *Type) field(name string) arrow.Field {
	return arrow.Field{Name: name, Type: t.arrow, Nullable: true, Metadata: t.meta}
}

func arrowFields(fields []Field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = f.Type.field(f.Name)
	}
	return out
}

// Schema returns the Arrow schema that loads as these columns.
func Schema(fields []Field) *arrow.Schema { return arrow.NewSchema(arrowFields(fields), nil) }

func integer(dt arrow.DataType, bits int, unsigned bool) Type {
	return Type{Kind: Integer, arrow: dt, bits: bits, unsigned: unsigned}
}

// marked tells DuckDB of a type that Arrow lacks.
func marked(t Type, name string) Type {
	t.meta = arrow.NewMetadata([]string{"duckdb.type"}, []string{name})
	return t
}

func timestamp(unit arrow.TimeUnit, zone string) Type {
	return Type{Kind: Timestamp, arrow: &arrow.TimestampType{Unit: unit, TimeZone: zone}}
}

// scalars is keyed by each type's names, its own first.
var scalars = map[string]Type{
	"BOOLEAN,BOOL,LOGICAL":           {Kind: Bool, arrow: arrow.FixedWidthTypes.Boolean},
	"TINYINT,INT1":                   integer(arrow.PrimitiveTypes.Int8, 8, false),
	"SMALLINT,INT2,INT16,SHORT":      integer(arrow.PrimitiveTypes.Int16, 16, false),
	"INTEGER,INT,INT4,INT32,SIGNED":  integer(arrow.PrimitiveTypes.Int32, 32, false),
	"BIGINT,INT8,INT64,LONG":         integer(arrow.PrimitiveTypes.Int64, 64, false),
	"UTINYINT,UINT8":                 integer(arrow.PrimitiveTypes.Uint8, 8, true),
	"USMALLINT,UINT16":               integer(arrow.PrimitiveTypes.Uint16, 16, true),
	"UINTEGER,UINT32":                integer(arrow.PrimitiveTypes.Uint32, 32, true),
	"UBIGINT,UINT64":                 integer(arrow.PrimitiveTypes.Uint64, 64, true),
	"HUGEINT,INT128":                 marked(integer(&arrow.Decimal128Type{Precision: 38}, 128, false), "HUGEINT"),
	"FLOAT,FLOAT4,REAL":              {Kind: Float, arrow: arrow.PrimitiveTypes.Float32, bits: 32},
	"DOUBLE,FLOAT8,DOUBLE PRECISION": {Kind: Float, arrow: arrow.PrimitiveTypes.Float64, bits: 64},
	"VARCHAR,TEXT,STRING,CHAR,BPCHAR,CHARACTER VARYING": {Kind: Text, arrow: arrow.BinaryTypes.String},
	"JSON":                        marked(Type{Kind: JSON, arrow: arrow.BinaryTypes.String}, "JSON"),
	"BLOB,BYTEA,BINARY,VARBINARY": {Kind: Blob, arrow: arrow.BinaryTypes.Binary},
	"UUID":                        {Kind: UUID, arrow: extensions.NewUUIDType()},
	"DATE":                        {Kind: Date, arrow: arrow.FixedWidthTypes.Date32},
	"TIME,TIME WITHOUT TIME ZONE": {Kind: Time, arrow: arrow.FixedWidthTypes.Time64us},
	"TIMESTAMP,DATETIME,TIMESTAMP_US,TIMESTAMP WITHOUT TIME ZONE": timestamp(arrow.Microsecond, ""),
	"TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE":                        timestamp(arrow.Microsecond, "UTC"),
	"TIMESTAMP_S":                                                 timestamp(arrow.Second, ""),
	"TIMESTAMP_MS":                                                timestamp(arrow.Millisecond, ""),
	"TIMESTAMP_NS":                                                timestamp(arrow.Nanosecond, ""),
	"INTERVAL":                                                    {Kind: Interval, arrow: arrow.FixedWidthTypes.MonthDayNanoInterval},
}

// Parse reads a DuckDB type name.
func Parse(name string) (*Type, error) {
	if t := parse(strings.TrimSpace(name)); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the type %s is unknown or cannot be filled from outside data: use VARCHAR or JSON, and cast it in a model that reads this one", name)
}

func parse(s string) *Type {
	if open := strings.LastIndexByte(s, '['); open > 0 && strings.HasSuffix(s, "]") {
		return listOf(parse(strings.TrimSpace(s[:open])), strings.TrimSpace(s[open+1:len(s)-1]))
	}
	head, rest, hasArgs := strings.Cut(s, "(")
	rest, closed := strings.CutSuffix(rest, ")")
	if hasArgs && !closed {
		return nil
	}
	switch head = strings.ToUpper(strings.Join(strings.Fields(head), " ")); head {
	case "DECIMAL", "NUMERIC":
		return decimalOf(split(cmp.Or(rest, "18,3")))
	case "STRUCT":
		return structOf(split(rest))
	case "MAP":
		return mapOf(split(rest))
	case "ENUM":
		return enumOf(split(rest))
	}
	for list, t := range scalars {
		// DuckDB ignores the length of text.
		if names := strings.Split(list, ","); slices.Contains(names, head) && (!hasArgs || t.Kind == Text) {
			t.SQL = names[0]
			return &t
		}
	}
	return nil
}

// split cuts at the commas outside quotes and brackets.
func split(s string) []string {
	var parts []string
	var quote byte
	start, depth := 0, 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			parts, start = append(parts, strings.TrimSpace(s[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(s[start:]))
}

// unquote reads the quoted text that s starts with.
func unquote(s string, mark string) (text, rest string, ok bool) {
	end := strings.LastIndex(s, mark)
	for i := 1; i < end; i++ {
		if s[i] == mark[0] {
			if i++; s[i] != mark[0] {
				end = i - 1
			}
		}
	}
	if end < 1 || !strings.HasPrefix(s, mark) {
		return "", "", false
	}
	return strings.ReplaceAll(s[1:end], mark+mark, mark), s[end+1:], true
}

func listOf(elem *Type, size string) *Type {
	if elem == nil {
		return nil
	}
	if size == "" {
		return &Type{Kind: List, SQL: elem.SQL + "[]", Elem: elem, arrow: arrow.ListOfField(elem.field("item"))}
	}
	n, err := strconv.Atoi(size)
	if err != nil || n < 1 || n > 100_000 {
		return nil
	}
	return &Type{Kind: List, SQL: fmt.Sprintf("%s[%d]", elem.SQL, n), Elem: elem, size: n, arrow: arrow.FixedSizeListOfField(int32(n), elem.field("item"))}
}

func decimalOf(args []string) *Type {
	precision, err := strconv.Atoi(args[0])
	scale := 0
	if err == nil && len(args) > 1 {
		scale, err = strconv.Atoi(args[1])
	}
	if err != nil || len(args) > 2 || precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return nil
	}
	return &Type{Kind: Decimal, SQL: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), arrow: &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}}
}

func structOf(members []string) *Type {
	t := &Type{Kind: Struct}
	for i, member := range members {
		name, rest, quoted := unquote(member, `"`)
		if !quoted {
			name, rest, _ = strings.Cut(strings.Replace(strings.Replace(member, "\t", " ", 1), "\n", " ", 1), " ")
		}
		f := Field{Name: name, Type: parse(strings.TrimSpace(rest))}
		if f.Type == nil {
			return nil
		}
		t.Fields, members[i] = append(t.Fields, f), sqltree.DuckDB.Quote(name)+" "+f.Type.SQL
	}
	t.SQL, t.arrow = "STRUCT("+strings.Join(members, ", ")+")", arrow.StructOf(arrowFields(t.Fields)...)
	return t
}

// mapOf allows only the keys that a JSON object has.
func mapOf(args []string) *Type {
	if len(args) != 2 {
		return nil
	}
	key, elem := parse(args[0]), parse(args[1])
	if key == nil || key.Kind != Text || elem == nil {
		return nil
	}
	return &Type{
		Kind: Map, SQL: "MAP(VARCHAR, " + elem.SQL + ")", Elem: elem, key: key,
		arrow: arrow.MapOfFields(arrow.Field{Name: "key", Type: key.arrow}, elem.field("value")),
	}
}

func enumOf(args []string) *Type {
	t := &Type{Kind: Enum, arrow: arrow.BinaryTypes.String}
	for i, arg := range args {
		label, rest, ok := unquote(arg, "'")
		literal, err := sqltree.DuckDB.Literal(label)
		if !ok || rest != "" || err != nil {
			return nil
		}
		t.Labels, args[i] = append(t.Labels, label), literal
	}
	labels, err := json.Marshal(t.Labels)
	if err != nil {
		return nil
	}
	t.SQL = "ENUM(" + strings.Join(args, ", ") + ")"
	t.meta = arrow.NewMetadata([]string{"duckdb.type", "duckdb.enum"}, []string{"ENUM", string(labels)})
	return t
}
