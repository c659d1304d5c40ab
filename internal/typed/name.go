package typed

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Name returns the DuckDB type that an Arrow type made from a Go struct loads as.
func Name(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case *arrow.MapType:
		return "MAP(" + Name(t.KeyType()) + ", " + Name(t.ItemType()) + ")"
	case *arrow.ListType:
		return Name(t.Elem()) + "[]"
	case *arrow.StructType:
		return "STRUCT(" + Definition(t.Fields()) + ")"
	}
	for _, scalar := range scalars {
		if scalar.meta.Len() == 0 && arrow.TypeEqual(scalar.arrow, t) {
			return scalar.SQL
		}
	}
	return ""
}

// Definition lists fields as CREATE TABLE does.
func Definition(fields []arrow.Field) string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = sqltree.DuckDB.Quote(f.Name) + " " + Name(f.Type)
	}
	return strings.Join(list, ", ")
}
