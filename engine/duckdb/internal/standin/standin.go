// Package standin gives DuckDB a relation with chosen columns and no rows, for a
// query to be bound against. A SELECT of casts does the same, but DuckDB takes longer to
// parse two of those than the usual model; and an empty table would have to be made for each shape.
package standin

// void interlace_duckdb_standin_bind(void *);
// void interlace_duckdb_standin_init(void *);
// void interlace_duckdb_standin_scan(void *, void *);
import "C"

import (
	"encoding/json"
	"errors"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/interlace-go/interlace/engine"
)

const function = "interlace_no_rows"

// plain holds the usual types without parameters, as DESCRIBE spells them.
var plain = map[string]capi.Type{
	"BOOLEAN": capi.TypeBoolean, "FLOAT": capi.TypeFloat, "DOUBLE": capi.TypeDouble,
	"TINYINT": capi.TypeTinyInt, "SMALLINT": capi.TypeSmallInt, "INTEGER": capi.TypeInteger, "BIGINT": capi.TypeBigInt, "HUGEINT": capi.TypeHugeInt,
	"UTINYINT": capi.TypeUTinyInt, "USMALLINT": capi.TypeUSmallInt, "UINTEGER": capi.TypeUInteger, "UBIGINT": capi.TypeUBigInt,
	"VARCHAR": capi.TypeVarchar, "BLOB": capi.TypeBlob, "UUID": capi.TypeUUID,
	"DATE": capi.TypeDate, "TIME": capi.TypeTime, "INTERVAL": capi.TypeInterval,
	"TIMESTAMP": capi.TypeTimestamp, "TIMESTAMP WITH TIME ZONE": capi.TypeTimestampTZ,
}

// maker returns nil for a type that only SQL can spell.
func maker(name string) func() capi.LogicalType {
	if id, ok := plain[name]; ok {
		return func() capi.LogicalType { return capi.CreateLogicalType(id) }
	}
	if t := engine.ParseType(name); t.Kind == engine.KindDecimal && len(t.Args) == 2 && 0 < t.Precision && t.Precision <= 38 && 0 <= t.Scale && t.Scale <= t.Precision {
		return func() capi.LogicalType { return capi.CreateDecimalType(uint8(t.Precision), uint8(t.Scale)) }
	}
	return nil
}

// Call returns a call of the function that has these columns, if it knows all their types.
func Call(columns []engine.Column) (sql string, ok bool) {
	pairs := make([][2]string, len(columns))
	for i, c := range columns {
		if maker(c.Type) == nil {
			return "", false
		}
		pairs[i] = [2]string{c.Name, c.Type}
	}
	list, err := json.Marshal(pairs)
	return function + "('" + strings.ReplaceAll(string(list), "'", "''") + "')", err == nil
}

// Register adds the function to the connection's database.
func Register(conn capi.Connection) error {
	f := capi.CreateTableFunction()
	defer capi.DestroyTableFunction(&f)
	text := capi.CreateLogicalType(capi.TypeVarchar)
	defer capi.DestroyLogicalType(&text)
	capi.TableFunctionSetName(f, function)
	capi.TableFunctionAddParameter(f, text)
	capi.TableFunctionSetBind(f, C.interlace_duckdb_standin_bind)
	capi.TableFunctionSetInit(f, C.interlace_duckdb_standin_init)
	capi.TableFunctionSetFunction(f, C.interlace_duckdb_standin_scan)
	if capi.RegisterTableFunction(conn, f) == capi.StateError {
		return errors.New("DuckDB refused the function " + function)
	}
	return nil
}

//export interlace_duckdb_standin_bind
func interlace_duckdb_standin_bind(handle unsafe.Pointer) {
	info := capi.BindInfo{Ptr: handle}
	if err := bind(info); err != nil {
		capi.BindSetError(info, err.Error())
	}
}

var errColumns = errors.New(function + " takes a JSON list of names and types")

func bind(info capi.BindInfo) error {
	argument := capi.BindGetParameter(info, 0)
	defer capi.DestroyValue(&argument)
	var pairs [][2]string
	if capi.IsNullValue(argument) || json.Unmarshal([]byte(capi.GetVarchar(argument)), &pairs) != nil || len(pairs) == 0 {
		return errColumns
	}
	for _, pair := range pairs {
		create := maker(pair[1])
		if create == nil {
			return errColumns
		}
		t := create()
		capi.BindAddResultColumn(info, pair[0], t)
		capi.DestroyLogicalType(&t)
	}
	return nil
}

//export interlace_duckdb_standin_init
func interlace_duckdb_standin_init(info unsafe.Pointer) {}

//export interlace_duckdb_standin_scan
func interlace_duckdb_standin_scan(info, output unsafe.Pointer) {}
