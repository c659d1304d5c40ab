package mysql

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine/internal/cell"
)

const booleanType = "tinyint(1)"

// The widest decimal.
const maxPrecision, maxScale = 65, 30

// loadTypes is keyed by cell.Kind. MySQL's own timestamp ends in 2038, so an
// instant is a datetime in UTC.
var loadTypes = map[string]string{
	"bool": booleanType,
	"int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint",
	"uint8": "tinyint unsigned", "uint16": "smallint unsigned", "uint32": "int unsigned", "uint64": "bigint unsigned",
	// The server prints a float with six digits, which do not give it back.
	"float32": "double", "float64": "double",
	"utf8": "longtext", "binary": "longblob",
	"date32": "date", "time64": "time(6)", "timestamp": "datetime(6)", "timestamptz": "datetime(6)",
	"arrow.uuid": "char(36)", "arrow.json": "json",
}

// loadType spells the type that holds a plain Arrow type.
func loadType(dt arrow.DataType) (string, error) {
	if t, ok := dt.(*arrow.Decimal128Type); ok && t.Precision <= maxPrecision && t.Scale <= maxScale {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale), nil
	}
	if name, ok := loadTypes[cell.Kind(dt)]; ok {
		return name, nil
	}
	return "", cell.Unsupported("MySQL", dt)
}

var readTypes = map[string]arrow.DataType{
	"tinyint": arrow.PrimitiveTypes.Int8, "tinyint unsigned": arrow.PrimitiveTypes.Uint8,
	"smallint": arrow.PrimitiveTypes.Int16, "smallint unsigned": arrow.PrimitiveTypes.Uint16,
	"mediumint": arrow.PrimitiveTypes.Int32, "mediumint unsigned": arrow.PrimitiveTypes.Uint32,
	"int": arrow.PrimitiveTypes.Int32, "int unsigned": arrow.PrimitiveTypes.Uint32,
	"bigint": arrow.PrimitiveTypes.Int64, "bigint unsigned": arrow.PrimitiveTypes.Uint64,
	"year":  arrow.PrimitiveTypes.Int16,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"date": cell.Date, "time": cell.Time, "datetime": cell.Timestamp, "timestamp": cell.TimestampTZ,
	"uuid": cell.UUID,
	"char": arrow.BinaryTypes.String, "varchar": arrow.BinaryTypes.String,
	"tinytext": arrow.BinaryTypes.String, "text": arrow.BinaryTypes.String,
	"mediumtext": arrow.BinaryTypes.String, "longtext": arrow.BinaryTypes.String,
	"enum": arrow.BinaryTypes.String, "set": arrow.BinaryTypes.String, "json": arrow.BinaryTypes.String,
	"inet4": arrow.BinaryTypes.String, "inet6": arrow.BinaryTypes.String,
}

// readType returns the Arrow type for a column's type, as Describe spells it.
func readType(typ string) arrow.DataType {
	if typ == booleanType {
		return arrow.FixedWidthTypes.Boolean
	}
	var precision, scale int32
	if _, err := fmt.Sscanf(typ, "decimal(%d,%d)", &precision, &scale); err == nil {
		// A sum declares 22 more digits than its terms. A value that needs them fails to be read.
		return &arrow.Decimal128Type{Precision: min(precision, cell.MaxDigits), Scale: scale}
	}
	name := typ[:strings.IndexAny(typ+" ", "( ")]
	if t, ok := readTypes[name+" unsigned"]; ok && strings.Contains(typ, " unsigned") {
		return t
	}
	if t, ok := readTypes[name]; ok {
		return t
	}
	return arrow.BinaryTypes.Binary
}
