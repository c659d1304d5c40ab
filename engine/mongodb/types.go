package mongodb

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
)

// columnType is a type that a field can be read as.
type columnType struct {
	// name is DuckDB's.
	name  string
	arrow arrow.DataType
	// kinds are the BSON types that it holds. Nil means all.
	kinds []string
}

func (t columnType) holds(kinds ...string) bool {
	return t.kinds == nil || !slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(t.kinds, kind) })
}

var (
	integers = []string{"int", "long"}
	jsonType = columnType{name: "JSON", arrow: cell.JSON}
	// inferred are tried in order for a field that is not declared.
	inferred = []columnType{
		{"VARCHAR", arrow.BinaryTypes.String, []string{"string", "objectId"}},
		{"BIGINT", arrow.PrimitiveTypes.Int64, integers},
		{"DOUBLE", arrow.PrimitiveTypes.Float64, []string{"int", "long", "double"}},
		decimalType(cell.MaxDigits, 9),
		{"BOOLEAN", arrow.FixedWidthTypes.Boolean, []string{"bool"}},
		{"TIMESTAMP WITH TIME ZONE", cell.TimestampTZ, []string{"date"}},
		{"BLOB", arrow.BinaryTypes.Binary, []string{"binData"}},
	}
	declarable = append(slices.Clip(inferred), jsonType,
		columnType{"TINYINT", arrow.PrimitiveTypes.Int8, integers},
		columnType{"SMALLINT", arrow.PrimitiveTypes.Int16, integers},
		columnType{"INTEGER", arrow.PrimitiveTypes.Int32, integers},
		columnType{"TIMESTAMP", cell.Timestamp, []string{"date"}},
		columnType{"DATE", cell.Date, []string{"date"}},
		columnType{"UUID", cell.UUID, []string{"binData", "string"}},
	)
)

func decimalType(precision, scale int32) columnType {
	return columnType{
		name:  fmt.Sprintf("DECIMAL(%d,%d)", precision, scale),
		arrow: &arrow.Decimal128Type{Precision: precision, Scale: scale},
		kinds: []string{"int", "long", "decimal"},
	}
}

// typeNamed reads a type in any of DuckDB's spellings.
func typeNamed(name string) (columnType, bool) {
	want := engine.ParseType(name)
	if want.Kind == engine.KindDecimal {
		return decimalType(int32(want.Precision), int32(want.Scale)), 0 < want.Precision && want.Precision <= cell.MaxDigits
	}
	for _, t := range declarable {
		have := engine.ParseType(t.name)
		if have.Kind == want.Kind && have.Bits == want.Bits && have.Scale == want.Scale && have.Zoned == want.Zoned && !want.Unsigned {
			return t, true
		}
	}
	return columnType{}, false
}

// loadType names the type that a plain Arrow type is read back as.
func loadType(dt arrow.DataType) (string, error) {
	if t, ok := dt.(*arrow.Decimal128Type); ok && t.Precision <= cell.MaxDigits {
		return decimalType(t.Precision, t.Scale).name, nil
	}
	switch kind := cell.Kind(dt); kind {
	case "uint8", "uint16", "uint32", "uint64":
		return "BIGINT", nil
	case "float32":
		return "DOUBLE", nil
	case "list", "struct":
		return jsonType.name, nil
	default:
		if i := slices.IndexFunc(declarable, func(t columnType) bool { return cell.Kind(t.arrow) == kind }); i >= 0 {
			return declarable[i].name, nil
		}
	}
	return "", cell.Unsupported("MongoDB", dt)
}
