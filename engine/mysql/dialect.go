package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Working tables are real ones, because MySQL cannot name a temporary table twice in a query.
var dialect = &engine.Dialect{
	SQL:            sqltree.MySQL,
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
		Index: index,
		Rename: func(from, to engine.Name) string {
			return "RENAME TABLE " + sqltree.MySQL.Quote(from.Schema, from.Table) + " TO " + sqltree.MySQL.Quote(to.Schema, to.Table)
		},
	},
}

func baseType(typ string) string { return typ[:strings.IndexAny(typ+" ", "( ")] }

func asText(expr, typ string) string {
	switch name := baseType(typ); {
	case name == "bit" || strings.HasSuffix(name, "binary") || strings.HasSuffix(name, "blob"):
		return "hex(" + expr + ")"
	case name == "float":
		// A float prints with six digits.
		expr = "CAST(" + expr + " AS DOUBLE)"
	}
	return "CAST(" + expr + " AS CHAR)"
}

// An index has room for four columns of this many characters.
const indexColumns, indexPrefix = 4, 191

// index spares a correlated subquery from scanning the table for every row.
func index(ctx context.Context, s engine.Session, table engine.Name, key []engine.Column) error {
	var parts []string
	for _, c := range key[:min(len(key), indexColumns)] {
		part, length := sqltree.MySQL.Quote(c.Name), indexPrefix
		switch name := baseType(c.Type); {
		case name == "json":
			continue
		case strings.HasSuffix(name, "char") || strings.HasSuffix(name, "binary"):
			if _, err := fmt.Sscanf(c.Type, name+"(%d)", &length); err != nil || length == 0 {
				continue
			}
			fallthrough
		case strings.HasSuffix(name, "text") || strings.HasSuffix(name, "blob"):
			part += fmt.Sprintf("(%d)", min(length, indexPrefix))
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	list, quoted := strings.Join(parts, ", "), s.Dialect().Table(table)
	name := fmt.Sprintf("interlace_%.6x", sha256.Sum256([]byte(list)))
	rows, err := s.Query(ctx, "SHOW INDEX FROM "+quoted+" WHERE Key_name = '"+name+"'")
	if err != nil {
		return err
	}
	found := rows.Next()
	if err := errors.Join(rows.Err(), rows.Close()); err != nil || found {
		return err
	}
	_, err = s.Exec(ctx, "CREATE INDEX "+name+" ON "+quoted+" ("+list+")")
	return err
}
