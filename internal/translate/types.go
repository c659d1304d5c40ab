package translate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// kind is a family of types whose members translate alike. The numbers, and
// the points in time, are each in the order in which DuckDB widens them.
type kind int

const (
	unknownKind kind = iota // the columns would tell
	untypedKind             // a parameter: nothing will tell
	nullKind
	boolKind
	intKind
	decimalKind
	floatKind
	dateKind
	timestampKind
	instantKind // TIMESTAMP WITH TIME ZONE
	timeKind
	intervalKind
	textKind
	blobKind
	uuidKind
	otherKind // can be passed along and compared, and no more
)

func (k kind) String() string {
	return [...]string{
		"a value of unknown type", "a parameter", "NULL", "BOOLEAN", "an integer", "DECIMAL", "DOUBLE", "DATE", "TIMESTAMP",
		"TIMESTAMPTZ", "TIME", "INTERVAL", "VARCHAR", "BLOB", "UUID", "a value of this type",
	}[k]
}

func (k kind) known() bool    { return k > untypedKind }
func (k kind) numeric() bool  { return intKind <= k && k <= floatKind }
func (k kind) temporal() bool { return dateKind <= k && k <= instantKind }

// anyScale is the scale of a decimal whose values each have their own.
const anyScale = -1

// typ is as much of a type as translation needs.
type typ struct {
	kind kind
	// narrow marks an integer or a float of at most 32 bits.
	narrow           bool
	precision, scale int
	// collated marks MySQL text that does not compare byte by byte.
	collated bool
}

var (
	boolType      = typ{kind: boolKind}
	intType       = typ{kind: intKind, narrow: true}
	bigintType    = typ{kind: intKind}
	realType      = typ{kind: floatKind, narrow: true}
	doubleType    = typ{kind: floatKind}
	textType      = typ{kind: textKind}
	dateType      = typ{kind: dateKind}
	timestampType = typ{kind: timestampKind}
	instantType   = typ{kind: instantKind}
)

var typeNames = func() map[string]typ {
	names := map[string]typ{}
	for t, list := range map[typ]string{
		boolType:                           "boolean,bool,logical",
		intType:                            "tinyint,smallint,mediumint,integer,int,int1,int2,int4,int16,int32,short,signed,utinyint,usmallint",
		bigintType:                         "bigint,int8,int64,long,uinteger",
		{kind: decimalKind, precision: 38}: "hugeint,int128",
		{kind: decimalKind, precision: 20}: "ubigint",
		{kind: decimalKind}:                "decimal,numeric,dec,bignumeric",
		realType:                           "real,float,float4",
		doubleType:                         "double,double precision,float8,float64",
		textType:                           "varchar,text,string,char,bpchar,nvarchar,character,character varying,tinytext,mediumtext,longtext",
		dateType:                           "date",
		timestampType:                      "timestamp,datetime,timestamp_us,timestamp without time zone",
		instantType:                        "timestamptz,timestamp with time zone",
		{kind: timeKind}:                   "time,time without time zone",
		{kind: intervalKind}:               "interval",
		{kind: blobKind}:                   "blob,bytea,bytes,binary,varbinary,tinyblob,mediumblob,longblob",
		{kind: uuidKind}:                   "uuid",
	} {
		for name := range strings.SplitSeq(list, ",") {
			names[name] = t
		}
	}
	return names
}()

var (
	typeSize       = regexp.MustCompile(`\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)`)
	typeAttributes = regexp.MustCompile(` (unsigned|zerofill|character set|collate)\b.*`)
)

// parseType reads a type as the dialect spells it.
func parseType(spelling string, d sqltree.Dialect) typ {
	full := strings.ReplaceAll(sqltree.Fold(strings.TrimSpace(spelling)), `"`, "")
	if full == "" {
		return typ{}
	}
	name := typeSize.ReplaceAllString(typeAttributes.ReplaceAllString(full, ""), "")
	t, ok := typeNames[name]
	size := typeSize.FindStringSubmatch(full)
	switch {
	case d == sqltree.MySQL && strings.HasPrefix(full, "enum("):
		return typ{kind: textKind, collated: true}
	case !ok:
		return typ{kind: otherKind}
	case d == sqltree.MySQL && full == "tinyint(1)":
		return boolType
	case d == sqltree.BigQuery && name == "timestamp":
		return instantType
	case t.kind == textKind:
		t.collated = d == sqltree.MySQL && strings.Contains(full, " collate ") &&
			!strings.HasSuffix(full, "nopad_bin") && !strings.HasSuffix(full, "0900_bin")
	case t.kind == decimalKind && size != nil:
		t.precision, t.scale = digits(size[1]), digits(size[2])
	case t.kind == decimalKind && t.precision == 0 && d == sqltree.DuckDB:
		t.precision, t.scale = 18, 3
	case t.kind == decimalKind && t.precision == 0:
		t.precision, t.scale = 38, anyScale
	case d == sqltree.DuckDB && size != nil && t.kind != intKind && (t.kind != timestampKind || size[1] != "6"):
		return typ{kind: otherKind} // such as TIMESTAMP(3), which rounds
	}
	return t
}

// digits reads a run of digits. None, or too many, give zero.
func digits(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil {
		return 0
	}
	return n
}

// spell returns the type's name in a CAST, or "" if the dialect lacks it.
func (t typ) spell(d sqltree.Dialect) string {
	var f forms
	switch t.kind {
	case boolKind:
		f = forms{std: "BOOLEAN", my: "SIGNED", bq: "BOOL"}
	case intKind:
		f = forms{std: "BIGINT", my: "SIGNED", bq: "INT64"}
		if t.narrow {
			f.std = "INTEGER"
		}
	case decimalKind:
		f = forms{std: fmt.Sprintf("DECIMAL(%d, %d)", t.precision, t.scale), bq: "NUMERIC"}
		if t.scale > 9 || t.precision-t.scale > 29 {
			f.bq = "BIGNUMERIC"
		}
	case floatKind:
		f = forms{std: "DOUBLE", pg: "DOUBLE PRECISION", bq: "FLOAT64"}
		if t.narrow {
			f = forms{std: "REAL", my: "FLOAT", bq: none}
		}
	case textKind:
		f = forms{pg: "TEXT", my: "CHAR", trino: "VARCHAR", bq: "STRING"}
	case dateKind:
		f = forms{std: "DATE"}
	case timestampKind:
		f = forms{pg: "TIMESTAMP", my: "DATETIME(6)", trino: "TIMESTAMP(6)", bq: "DATETIME"}
	case instantKind:
		f = forms{pg: "TIMESTAMPTZ", my: "DATETIME(6)", trino: "TIMESTAMP(6) WITH TIME ZONE", bq: "TIMESTAMP"}
	case timeKind:
		f = forms{std: "TIME(6)", bq: "TIME"}
	case intervalKind:
		f = forms{pg: "INTERVAL"}
	case blobKind:
		f = forms{pg: "BYTEA", my: "BINARY", trino: "VARBINARY", bq: "BYTES"}
	case uuidKind:
		f = forms{pg: "UUID", trino: "UUID"}
	}
	return f.pick(d)
}

// wider returns the type in which DuckDB compares or combines a and b.
func wider(a, b typ) typ {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case !a.kind.known() && (b.kind.numeric() && b.kind != floatKind || b.kind.temporal() || b.kind <= nullKind):
		return a
	case a.kind == decimalKind && b.kind == decimalKind:
		b.scale = combineScales(a.scale, b.scale, max(a.scale, b.scale))
		b.precision = 38
	case b.kind == decimalKind:
		b.precision = 38
	case a.kind == b.kind:
		b.narrow = a.narrow && b.narrow
	case b.kind == textKind && a.kind > nullKind:
		return a
	}
	return b
}

func combineScales(a, b, combined int) int {
	if a == anyScale || b == anyScale {
		return anyScale
	}
	return combined
}
