package clickhouse

import (
	"fmt"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

// SQL is ClickHouse's language, for Model.Dialect.
const SQL sqlast.Dialect = "clickhouse"

var language = engine.DefineSQL(string(SQL), engine.Syntax{
	Backticks:      true,
	EscapedNames:   true,
	NestedComments: true,
	Literals: engine.Literals{
		Unsigned:  "%s",
		Float:     "toFloat64('%s')",
		Bytes:     "unhex('%X')",
		Timestamp: "toDateTime64('%s', 6)",
		List:      "[%s]",
		String:    func(s string) (string, error) { return quoteString(s), nil },
		Duration: func(d time.Duration) (string, error) {
			return fmt.Sprintf("toIntervalMicrosecond(%d)", d.Microseconds()), nil
		},
	},
})

var escape = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`).Replace

func quoteString(s string) string { return "'" + escape(s) + "'" }

var dialect = &engine.Dialect{
	SQL:            language,
	Translation:    translation,
	MaxName:        64, // a name becomes a file's, at up to three characters a byte
	LateViews:      true,
	DeclareColumns: true,
	NoViewComments: true,
	SchemasCascade: true,
	Update:         engine.UpdateNone,
	Types: engine.Types{
		Text: "Nullable(String)", Timestamp: "Nullable(DateTime64(6))", BigInt: "Nullable(Int64)", Double: "Nullable(Float64)", Boolean: "Nullable(Bool)",
		Refine: refine,
	},
	Spelling: engine.Spelling{
		Same: func(a, b string) string {
			return "coalesce(" + a + " = " + b + ", isNull(" + a + ") AND isNull(" + b + "))"
		},
		Text:      func(expr, _ string) string { return "toString(" + expr + ")" },
		MD5:       func(text string) string { return "lower(hex(MD5(" + text + ")))" },
		HexNumber: func(text string) string { return "toUInt128(reinterpretAsUInt64(reverse(unhex(" + text + "))))" },
		Micros:    func(timestamp string) string { return "toUnixTimestamp64Micro(" + timestamp + ")" },
		AlterType: func(table, column, typ string) string {
			return "ALTER TABLE " + table + " MODIFY COLUMN " + column + " " + typ
		},
		Rename: func(from, to engine.Name) string {
			return "RENAME TABLE " + language.Quote(from.Schema, from.Table) + " TO " + language.Quote(to.Schema, to.Table)
		},
	},
}
