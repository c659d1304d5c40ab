package trino

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	client "github.com/trinodb/trino-go-client/trino"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

type driver struct{}

func (driver) Dialect() *engine.Dialect { return dialect }

// Setup has nothing to do: the time zone goes with each statement.
func (driver) Setup(context.Context, *sql.Conn) (sqldb.Session, error) { return sqldb.Session{}, nil }

// Bind writes arguments as literals. The driver would send the whole statement
// in an HTTP header, and a time as one that no timestamp column takes.
func (driver) Bind(text string, args []any) (sqldb.Statement, error) {
	if strings.Contains(text[strings.LastIndexByte(text, '\'')+1:], ";") {
		text = sqldb.Bare(sqltree.Trino, text)
	}
	s, err := sqldb.Replace(sqltree.Trino, text, len(args), func(i int) (string, error) {
		v := args[i]
		if _, ok := v.(sqldriver.Valuer); ok {
			var err error
			if v, err = sqldriver.DefaultParameterConverter.ConvertValue(v); err != nil {
				return "", err
			}
		}
		if b, ok := v.([]byte); ok && b == nil {
			v = nil
		}
		return sqltree.Trino.Literal(v)
	})
	s.Args = []any{sql.Named("X-Trino-Time-Zone", "UTC")}
	return s, err
}

func (driver) Explain(text string, err error) (string, int) {
	var server *client.ErrTrino
	if !errors.As(err, &server) {
		return err.Error(), -1
	}
	at := server.ErrorLocation
	lines := strings.SplitAfter(text, "\n")
	if at.LineNumber < 1 || at.LineNumber > len(lines) {
		return server.Message, -1
	}
	offset := len(strings.Join(lines[:at.LineNumber-1], "")) + sqldb.ByteOffset(lines[at.LineNumber-1], at.ColumnNumber-1)
	// The position is in our statement, and would mislead beside the one in the user's file.
	return positionPrefix.ReplaceAllString(server.Message, ""), offset
}

func (driver) Describe(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	const prefix = "SELECT * FROM ("
	query = sqldb.Bare(sqltree.Trino, query)
	rows, err := c.Rows(ctx, prefix+query+") LIMIT 0")
	if err != nil {
		return nil, sqldb.Unwrapped(err, prefix, query)
	}
	columns, err := resultColumns(rows)
	rows.Next() // lets the query finish, so that closing need not cancel it
	if failure := rows.Close(); failure != nil {
		return nil, sqldb.Unwrapped(failure, prefix, query)
	}
	for i, column := range columns {
		columns[i] = engine.Column{Name: strings.ToLower(column.Name), Type: stored(engine.ParseType(column.Type))}
	}
	return columns, err
}

func (driver) Read(ctx context.Context, c *sqldb.Conn, query string) (*sqldb.Source, error) {
	rows, err := c.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	columns, err := resultColumns(rows)
	if err != nil {
		rows.Next() // surfaces the failure that kept the columns away
		return nil, errors.Join(rows.Close(), err)
	}
	fields, types := make([]arrow.Field, len(columns)), make([]engine.Type, len(columns))
	for i, column := range columns {
		types[i] = engine.ParseType(column.Type)
		fields[i] = arrow.Field{Name: column.Name, Type: arrowType(types[i]), Nullable: true}
	}
	return sqldb.RowSource(rows, fields, func(i int, v any) (any, error) { return cellValue(types[i], v) }), nil
}

func (driver) Relations(ctx context.Context, c *sqldb.Conn, catalog, schema string, tables []string) ([]engine.Relation, error) {
	query := "SELECT table_name, table_type = 'VIEW' FROM " + sqltree.Trino.Quote(catalog, "information_schema", "tables") + " WHERE table_schema = "
	var args []any
	if schema == "" {
		query += "current_schema"
	} else {
		query += "?"
		args = append(args, strings.ToLower(schema))
	}
	if len(tables) > 0 {
		query += " AND table_name IN (" + sqldb.Marks(len(tables)) + ")"
		for _, table := range tables {
			args = append(args, strings.ToLower(table))
		}
	}
	return sqldb.Collect(ctx, c, sqldb.ScanRelation(catalog, schema), query+" ORDER BY 1", args...)
}
