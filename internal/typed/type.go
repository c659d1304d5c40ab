// Package typed turns loosely typed values, such as decoded JSON, into Arrow
// columns of declared SQL types. A value fits its type exactly, or is refused.
package typed

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/interlace-go/interlace/engine"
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

func integer(sql string, dt arrow.DataType, bits int, unsigned bool) Type {
	return Type{Kind: Integer, SQL: sql, arrow: dt, bits: bits, unsigned: unsigned}
}

// marked tells DuckDB of a type that Arrow lacks.
func marked(t Type, name string) Type {
	t.meta = arrow.NewMetadata([]string{"duckdb.type"}, []string{name})
	return t
}

func timestamp(sql string, unit arrow.TimeUnit, zone string) Type {
	return Type{Kind: Timestamp, SQL: sql, arrow: &arrow.TimestampType{Unit: unit, TimeZone: zone}}
}

// scalarKey tells apart the types that have no parts.
type scalarKey struct {
	kind engine.Kind
	// size is the bits of a number, or the digits after the second.
	size            int
	unsigned, zoned bool
}

var scalars = map[scalarKey]Type{
	{kind: engine.KindBoolean}:  {Kind: Bool, SQL: "BOOLEAN", arrow: arrow.FixedWidthTypes.Boolean},
	{kind: engine.KindText}:     {Kind: Text, SQL: "VARCHAR", arrow: arrow.BinaryTypes.String},
	{kind: engine.KindJSON}:     marked(Type{Kind: JSON, SQL: "JSON", arrow: arrow.BinaryTypes.String}, "JSON"),
	{kind: engine.KindBlob}:     {Kind: Blob, SQL: "BLOB", arrow: arrow.BinaryTypes.Binary},
	{kind: engine.KindUUID}:     {Kind: UUID, SQL: "UUID", arrow: extensions.NewUUIDType()},
	{kind: engine.KindDate}:     {Kind: Date, SQL: "DATE", arrow: arrow.FixedWidthTypes.Date32},
	{kind: engine.KindInterval}: {Kind: Interval, SQL: "INTERVAL", arrow: arrow.FixedWidthTypes.MonthDayNanoInterval},

	{kind: engine.KindInteger, size: 8}:   integer("TINYINT", arrow.PrimitiveTypes.Int8, 8, false),
	{kind: engine.KindInteger, size: 16}:  integer("SMALLINT", arrow.PrimitiveTypes.Int16, 16, false),
	{kind: engine.KindInteger, size: 32}:  integer("INTEGER", arrow.PrimitiveTypes.Int32, 32, false),
	{kind: engine.KindInteger, size: 64}:  integer("BIGINT", arrow.PrimitiveTypes.Int64, 64, false),
	{kind: engine.KindInteger, size: 128}: marked(integer("HUGEINT", &arrow.Decimal128Type{Precision: 38}, 128, false), "HUGEINT"),
	{kind: engine.KindFloat, size: 32}:    {Kind: Float, SQL: "FLOAT", arrow: arrow.PrimitiveTypes.Float32, bits: 32},
	{kind: engine.KindFloat, size: 64}:    {Kind: Float, SQL: "DOUBLE", arrow: arrow.PrimitiveTypes.Float64, bits: 64},

	{kind: engine.KindInteger, size: 8, unsigned: true}:  integer("UTINYINT", arrow.PrimitiveTypes.Uint8, 8, true),
	{kind: engine.KindInteger, size: 16, unsigned: true}: integer("USMALLINT", arrow.PrimitiveTypes.Uint16, 16, true),
	{kind: engine.KindInteger, size: 32, unsigned: true}: integer("UINTEGER", arrow.PrimitiveTypes.Uint32, 32, true),
	{kind: engine.KindInteger, size: 64, unsigned: true}: integer("UBIGINT", arrow.PrimitiveTypes.Uint64, 64, true),

	{kind: engine.KindTime, size: 6}:                   {Kind: Time, SQL: "TIME", arrow: arrow.FixedWidthTypes.Time64us},
	{kind: engine.KindTimestamp}:                       timestamp("TIMESTAMP_S", arrow.Second, ""),
	{kind: engine.KindTimestamp, size: 3}:              timestamp("TIMESTAMP_MS", arrow.Millisecond, ""),
	{kind: engine.KindTimestamp, size: 6}:              timestamp("TIMESTAMP", arrow.Microsecond, ""),
	{kind: engine.KindTimestamp, size: 9}:              timestamp("TIMESTAMP_NS", arrow.Nanosecond, ""),
	{kind: engine.KindTimestamp, size: 6, zoned: true}: timestamp("TIMESTAMPTZ", arrow.Microsecond, "UTC"),
}

// Parse reads a DuckDB type name.
func Parse(name string) (*Type, error) {
	if t := of(engine.ParseType(name)); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the type %s is unknown or cannot be filled from outside data: use VARCHAR or JSON, and cast it in a model that reads this one", name)
}

// of returns nil for a type that cannot be filled.
func of(t engine.Type) *Type {
	switch t.Kind {
	case engine.KindList:
		return listOf(of(t.Fields[0].Type), t.Length)
	case engine.KindDecimal:
		if len(t.Args) == 0 {
			return decimalOf(18, 3)
		}
		return decimalOf(t.Precision, t.Scale)
	case engine.KindStruct:
		return structOf(t.Fields)
	case engine.KindMap:
		return mapOf(of(t.Fields[0].Type), of(t.Fields[1].Type))
	case engine.KindEnum:
		return enumOf(t.Labels)
	}
	scalar, ok := scalars[scalarKey{t.Kind, t.Bits + t.Scale, t.Unsigned, t.Zoned}]
	// DuckDB ignores the length of text.
	if !ok || t.Collated || len(t.Args) > 0 && t.Kind != engine.KindText {
		return nil
	}
	return &scalar
}

// maxArray is the longest fixed list that DuckDB has.
const maxArray = 100_000

func listOf(elem *Type, size int) *Type {
	switch {
	case elem == nil || size > maxArray:
		return nil
	case size == 0:
		return &Type{Kind: List, SQL: elem.SQL + "[]", Elem: elem, arrow: arrow.ListOfField(elem.field("item"))}
	}
	return &Type{Kind: List, SQL: fmt.Sprintf("%s[%d]", elem.SQL, size), Elem: elem, size: size, arrow: arrow.FixedSizeListOfField(int32(size), elem.field("item"))}
}

func decimalOf(precision, scale int) *Type {
	if precision < 1 || precision > 38 || scale > precision {
		return nil
	}
	return &Type{Kind: Decimal, SQL: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), arrow: &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}}
}

func structOf(members []engine.Field) *Type {
	t := &Type{Kind: Struct}
	var spelt []string
	for _, member := range members {
		f := Field{Name: member.Name, Type: of(member.Type)}
		if f.Name == "" || f.Type == nil {
			return nil
		}
		t.Fields = append(t.Fields, f)
		spelt = append(spelt, sqltree.DuckDB.Quote(f.Name)+" "+f.Type.SQL)
	}
	t.SQL = "STRUCT(" + strings.Join(spelt, ", ") + ")"
	t.arrow = arrow.StructOf(arrowFields(t.Fields)...)
	return t
}

// mapOf allows only the keys that a JSON object has.
func mapOf(key, elem *Type) *Type {
	if key == nil || key.Kind != Text || elem == nil {
		return nil
	}
	return &Type{
		Kind: Map, SQL: "MAP(VARCHAR, " + elem.SQL + ")", Elem: elem, key: key,
		arrow: arrow.MapOfFields(arrow.Field{Name: "key", Type: key.arrow}, elem.field("value")),
	}
}

func enumOf(labels []string) *Type {
	literals := make([]string, len(labels))
	for i, label := range labels {
		var err error
		if literals[i], err = sqltree.DuckDB.Literal(label); err != nil {
			return nil
		}
	}
	encoded, err := json.Marshal(labels)
	if err != nil || len(labels) == 0 {
		return nil
	}
	return &Type{
		Kind: Enum, SQL: "ENUM(" + strings.Join(literals, ", ") + ")", Labels: labels, arrow: arrow.BinaryTypes.String,
		meta: arrow.NewMetadata([]string{"duckdb.type", "duckdb.enum"}, []string{"ENUM", string(encoded)}),
	}
}
