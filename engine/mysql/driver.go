package mysql

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	gomysql "github.com/go-sql-driver/mysql"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

func (*driver) Dialect() *engine.Dialect { return dialect }

func (d *driver) Bind(text string, args []any) (sqldb.Statement, error) {
	if d.needsKeys {
		text = withKey(text)
	}
	return sqldb.Statement{SQL: text, Args: args}, nil
}

// keyColumn is left out by SELECT *, and by an INSERT that names no columns.
const keyColumn = "_interlace_row BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY"

// withKey adds keyColumn to a CREATE TABLE that declares no key. Switching the
// server's rule off would take a privilege, and harm its replicas.
func withKey(statement string) string {
	_, end, ok := sqldb.CreatedTable(sqltree.MySQL, statement)
	if !ok {
		return statement
	}
	head, rest := statement[:end], statement[end:]
	s, err := sqltree.NewStream(sqltree.MySQL, rest)
	switch {
	case err != nil, s.Is(0, "like"), s.Is(1, "like"), slices.ContainsFunc(s.Tokens, func(t sqltree.Token) bool { return t.Is("primary") }):
		return statement
	case s.Is(0, "(") && !s.Is(1, "select", "with", "("):
		return head + " (" + keyColumn + ", " + rest[s.At(0).End:]
	}
	return head + " (" + keyColumn + ")" + rest
}

// Explain gives no offset, since the server reports none.
func (*driver) Explain(_ string, err error) (string, int) {
	if server := new(gomysql.MySQLError); errors.As(err, &server) {
		return server.Message, -1
	}
	return err.Error(), -1
}

// Describe makes an empty table, because a result's own types are not those of a table made from it.
func (d *driver) Describe(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	if d.readOnly {
		return describeResult(ctx, c, query)
	}
	table := dialect.Quote("_interlace_" + rand.Text())
	_, err := c.Exec(ctx, "CREATE TEMPORARY TABLE "+table+" AS SELECT * FROM ("+sqldb.Bare(sqltree.MySQL, query)+") q LIMIT 0")
	if err != nil {
		return nil, err
	}
	columns, err := sqldb.Collect(ctx, c, d.scanColumn, "SHOW FULL COLUMNS FROM "+table+" WHERE Extra NOT LIKE '%INVISIBLE%'")
	if _, dropErr := c.Exec(ctx, "DROP TEMPORARY TABLE "+table); err == nil {
		err = dropErr
	}
	return columns, err
}

// displayWidth has no effect on what an integer holds.
var displayWidth = regexp.MustCompile(`^((?:tiny|small|medium|big)?int)\(\d+\)`)

func (d *driver) scanColumn(rows engine.Rows, column *engine.Column) error {
	var collation, other sql.NullString
	if err := rows.Scan(&column.Name, &column.Type, &collation, &other, &other, &other, &other, &other, &other); err != nil {
		return err
	}
	if column.Type != booleanType {
		column.Type = displayWidth.ReplaceAllString(column.Type, "$1")
	}
	if collation.Valid && collation.String != d.collation {
		column.Type += " COLLATE " + collation.String
	}
	return nil
}

func (d *driver) Read(ctx context.Context, c *sqldb.Conn, query string) (*sqldb.Source, error) {
	// The driver's own types do not tell a boolean from a tinyint.
	columns, err := d.Describe(ctx, c, query)
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: readType(column.Type), Nullable: true}
	}
	// As text, a float has only six digits.
	rows, err := c.PreparedRows(ctx, datesAsText(query, columns))
	if err != nil {
		return nil, err
	}
	return sqldb.RowSource(rows, fields, nil), nil
}

// datesAsText keeps dates from the driver, which would turn 2024-03-00 into 29 February.
func datesAsText(query string, columns []engine.Column) string {
	items, found := make([]string, len(columns)), false
	for i, c := range columns {
		items[i] = dialect.Quote(c.Name)
		if kind := dialect.ParseType(c.Type).Kind; kind == engine.KindDate || kind == engine.KindTimestamp {
			items[i] = "CAST(" + items[i] + " AS CHAR)"
			found = true
		}
	}
	s, err := sqltree.NewStream(sqltree.MySQL, query)
	if !found || err != nil {
		return query
	}
	query = sqldb.Bare(sqltree.MySQL, query)
	if end := len(s.Tokens); s.Find(s.All(), "order") < end && s.Find(s.All(), "limit", "fetch", "offset") == end {
		query += " LIMIT 18446744073709551615" // without one, a subquery's order is ignored
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM (" + query + ") q"
}

func (*driver) Relations(ctx context.Context, c *sqldb.Conn, catalog, schema string, tables []string) ([]engine.Relation, error) {
	if catalog != "" {
		return nil, nil
	}
	query := `SELECT table_name, table_type LIKE '%VIEW' FROM information_schema.tables WHERE table_schema = `
	var args []any
	if schema == "" {
		query += "DATABASE()"
	} else {
		query += "?"
		args = append(args, schema)
	}
	wanted := map[string]bool{}
	for _, table := range tables {
		wanted[sqltree.Fold(table)] = true
	}
	// The condition spares the server from opening every table's definition.
	if 0 < len(tables) && len(tables) <= maxListed {
		query += " AND LOWER(table_name) IN (" + strings.ReplaceAll(sqldb.Marks(len(tables)), "?", "LOWER(?)") + ")"
		for _, table := range tables {
			args = append(args, table)
		}
	}
	found, err := sqldb.Collect(ctx, c, sqldb.ScanRelation(catalog, schema), query+" ORDER BY 1", args...)
	return slices.DeleteFunc(found, func(r engine.Relation) bool { return len(tables) > 0 && !wanted[sqltree.Fold(r.Name.Table)] }), err
}

const maxListed = 1000
