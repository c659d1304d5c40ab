package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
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
	"set":  arrow.BinaryTypes.String, "inet4": arrow.BinaryTypes.String, "inet6": arrow.BinaryTypes.String,
}

// readType returns the Arrow type for a column's type, as Describe spells it.
func readType(typ string) arrow.DataType {
	t := dialect.ParseType(typ)
	switch {
	case t.Kind == engine.KindBoolean:
		return arrow.FixedWidthTypes.Boolean
	case t.Kind == engine.KindDecimal:
		// A sum declares 22 more digits than its terms. A value that needs them fails to be read.
		return &arrow.Decimal128Type{Precision: int32(min(t.Precision, cell.MaxDigits)), Scale: int32(t.Scale)}
	case t.Kind == engine.KindText, t.Kind == engine.KindEnum, t.Kind == engine.KindJSON:
		return arrow.BinaryTypes.String
	case t.Kind == engine.KindInteger && t.Unsigned:
		t.Name += " unsigned"
	}
	if dt, ok := readTypes[t.Name]; ok {
		return dt
	}
	return arrow.BinaryTypes.Binary
}

// refine corrects the names that mean something else on other engines.
func refine(t engine.Type) engine.Type {
	switch t.Kind {
	case engine.KindInteger:
		if t.Name == "tinyint" && !t.Unsigned && slices.Equal(t.Args, []int{1}) {
			t.Kind = engine.KindBoolean
		}
	case engine.KindTime, engine.KindTimestamp:
		if len(t.Args) == 0 {
			t.Scale = 0
		}
	case engine.KindText:
		t.Padded = false // the server strips the spaces as it reads
		t.Collated = t.Collated && !strings.HasSuffix(t.Collation, "nopad_bin") && !strings.HasSuffix(t.Collation, "0900_bin")
	case engine.KindEnum:
		t.Collated = true // it sorts by position
	}
	return t
}
