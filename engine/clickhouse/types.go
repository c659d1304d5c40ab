package clickhouse

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
)

// refine reads the names that only ClickHouse has, or that mean something else there.
func refine(t engine.Type) engine.Type {
	switch t.Name {
	case "nullable", "lowcardinality":
		if len(t.Fields) == 1 {
			return t.Fields[0].Type
		}
	case "int8":
		t.Bits = 8
	case "float32":
		return engine.Type{Kind: engine.KindFloat, Name: t.Name, Bits: 32}
	case "date32":
		t.Kind = engine.KindDate
	case "time":
		t.Kind = engine.KindOther // it can exceed a day
	case "datetime", "datetime64":
		return engine.Type{Kind: engine.KindTimestamp, Name: t.Name, Scale: append(t.Args, 0)[0], Zoned: len(t.Labels) > 0}
	case "fixedstring":
		t.Kind = engine.KindText
	}
	return t
}

// loadTypes is keyed by cell.Kind. A list is missing because an Array cannot be NULL.
var loadTypes = map[string]string{
	"bool": "Bool", "float32": "Float32", "float64": "Float64", "utf8": "String", "binary": "String",
	"int8": "Int8", "int16": "Int16", "int32": "Int32", "int64": "Int64",
	"uint8": "UInt8", "uint16": "UInt16", "uint32": "UInt32", "uint64": "UInt64",
	"date32": "Date32", "timestamp": "DateTime64(6)", "timestamptz": "DateTime64(6, 'UTC')",
}

func loadType(dt arrow.DataType) (string, error) {
	if t, ok := dt.(*arrow.Decimal128Type); ok {
		return nullable(fmt.Sprintf("Decimal(%d, %d)", t.Precision, t.Scale)), nil
	}
	if name, ok := loadTypes[cell.Kind(dt)]; ok {
		return nullable(name), nil
	}
	return "", cell.Unsupported("ClickHouse", dt)
}

var readTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16, "int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint16": arrow.PrimitiveTypes.Uint16, "uint32": arrow.PrimitiveTypes.Uint32, "uint64": arrow.PrimitiveTypes.Uint64,
	"date": cell.Date, "date32": cell.Date, "uuid": cell.UUID,
}

// readType returns the Arrow type that holds t. Those with no equal are read as text.
func readType(t engine.Type) arrow.DataType {
	switch {
	case t.Kind == engine.KindDecimal && t.Scale <= cell.MaxDigits:
		return &arrow.Decimal128Type{Precision: int32(min(t.Precision, cell.MaxDigits)), Scale: int32(t.Scale)}
	case t.Kind == engine.KindTimestamp && t.Zoned:
		return cell.TimestampTZ
	case t.Kind == engine.KindTimestamp:
		return cell.Timestamp
	case readTypes[t.Name] != nil:
		return readTypes[t.Name]
	}
	return arrow.BinaryTypes.String
}
