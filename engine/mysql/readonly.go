package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// noWrites are the errors of a user, a server or a session that may only read.
var noWrites = []uint16{1044, 1142, 1290, 1792}

// isReadOnly reports whether the user is refused even a temporary table.
func isReadOnly(ctx context.Context, db *sql.DB) (bool, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, "CREATE TEMPORARY TABLE _interlace_probe (n INT PRIMARY KEY)")
	if server, ok := errors.AsType[*gomysql.MySQLError](err); ok && slices.Contains(noWrites, server.Number) {
		return true, nil
	}
	if err == nil {
		_, err = conn.ExecContext(ctx, "DROP TEMPORARY TABLE _interlace_probe")
	}
	return false, err
}

// describeResult takes the types from an empty result. That does not tell a
// boolean from a tinyint, or a text's collation, so each is taken for the more general.
func describeResult(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	rows, err := c.Rows(ctx, "SELECT * FROM ("+sqldb.Bare(sqltree.MySQL, query)+") q LIMIT 0")
	if err != nil {
		return nil, err
	}
	types, err := rows.ColumnTypes()
	columns := make([]engine.Column, len(types))
	for i, t := range types {
		columns[i] = engine.Column{Name: t.Name(), Type: resultType(t)}
	}
	return columns, errors.Join(err, rows.Close())
}

func resultType(column *sql.ColumnType) string {
	name, unsigned := strings.CutPrefix(strings.ToLower(column.DatabaseTypeName()), "unsigned ")
	precision, scale, _ := column.DecimalSize()
	switch kind := engine.ParseType(name).Kind; {
	case unsigned:
		return name + " unsigned"
	case kind == engine.KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", min(precision+1, maxPrecision), scale) // the driver counts a sign that may not be there
	case kind == engine.KindTime, kind == engine.KindTimestamp:
		return name + "(6)"
	case kind == engine.KindText, kind == engine.KindEnum, kind == engine.KindNull, name == "set":
		return "longtext COLLATE utf8mb4_general_ci"
	case kind == engine.KindBlob, kind == engine.KindOther && name != "year":
		return "longblob"
	}
	return name
}
