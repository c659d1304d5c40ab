package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Dialect returns a copy of the dialect, from which an adapter for a product like MySQL can start.
func Dialect() engine.Dialect { return *dialect }

// Working tables are real ones, because MySQL cannot name a temporary table twice in a query.
var dialect = &engine.Dialect{
	SQL:            sqltree.MySQL,
	Translation:    translation,
	MaxName:        64,
	LateViews:      true,
	DeclareColumns: true,
	NoViewComments: true,
	SchemasCascade: true,
	Update:         engine.UpdateJoin,
	Atomic:         engine.AtomicTransaction,
	Types:          engine.Types{Text: "longtext", Timestamp: "datetime(6)", BigInt: "bigint", Double: "double", Boolean: booleanType, Refine: refine},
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
		Index:  index,
		NoRows: noRows,
		Micros: func(timestamp string) string {
			return "TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', " + timestamp + ")"
		},
		Rename: func(from, to engine.Name) string {
			return "RENAME TABLE " + sqltree.MySQL.Quote(from.Schema, from.Table) + " TO " + sqltree.MySQL.Quote(to.Schema, to.Table)
		},
	},
}

// noRows uses JSON_TABLE, which unlike CAST takes nearly every type of column.
func noRows(columns []engine.Column) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		if name := engine.ParseType(c.Type).Name; name == "enum" || name == "set" { // the only ones that it refuses
			c.Type = "varchar(255)"
		}
		items[i] = sqltree.MySQL.Quote(c.Name) + " " + c.Type + " PATH '$'"
	}
	return "(SELECT * FROM JSON_TABLE('[]', '$[*]' COLUMNS (" + strings.Join(items, ", ") + ")) AS t)"
}

func asText(expr, typ string) string {
	switch t := engine.ParseType(typ); {
	case t.Kind == engine.KindBlob || t.Name == "bit":
		return "hex(" + expr + ")"
	case t.Name == "float":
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
		part := sqltree.MySQL.Quote(c.Name)
		switch t := engine.ParseType(c.Type); {
		case t.Kind == engine.KindJSON, slices.Equal(t.Args, []int{0}) && (t.Kind == engine.KindText || t.Kind == engine.KindBlob):
			continue
		case t.Kind == engine.KindText, t.Kind == engine.KindBlob:
			part += fmt.Sprintf("(%d)", min(cmp.Or(t.Length, indexPrefix), indexPrefix))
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
