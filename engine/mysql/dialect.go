package mysql

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

// Working tables are real ones, because MySQL cannot name a temporary table twice in a query.
var dialect = &engine.Dialect{
	SQL:            sqlast.MySQL,
	MaxName:        64,
	LateViews:      true,
	DeclareColumns: true,
	Update:         engine.UpdateJoin,
	Types:          engine.Types{Text: "longtext", Timestamp: "datetime(6)", BigInt: "bigint", Double: "double", Boolean: booleanType},
	Spelling: engine.Spelling{
		Same:     func(a, b string) string { return "(" + a + " <=> " + b + ")" },
		Text:     asText,
		Bytewise: func(text string) string { return "CAST(" + text + " AS BINARY)" },
		// CAST knows few of the types of columns, but storing a value converts it.
		Cast:      func(expr, _ string) string { return expr },
		Concat:    func(texts ...string) string { return "concat(" + strings.Join(texts, ", ") + ")" },
		HexNumber: func(text string) string { return "CAST(conv(" + text + ", 16, 10) AS UNSIGNED)" },
		AlterType: func(table, column, typ string) string {
			return "ALTER TABLE " + table + " MODIFY COLUMN " + column + " " + typ
		},
		Rename: func(from, to engine.Name) string {
			return "RENAME TABLE " + sqlast.MySQL.Quote(from.Schema, from.Table) + " TO " + sqlast.MySQL.Quote(to.Schema, to.Table)
		},
	},
}

func asText(expr, typ string) string {
	switch name := typ[:strings.IndexAny(typ+" ", "( ")]; {
	case name == "bit" || strings.HasSuffix(name, "binary") || strings.HasSuffix(name, "blob"):
		return "hex(" + expr + ")"
	case name == "float":
		// A float prints with six digits.
		expr = "CAST(" + expr + " AS DOUBLE)"
	}
	return "CAST(" + expr + " AS CHAR)"
}
