package clickhouse

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

type driver struct{}

func (driver) Dialect() *engine.Dialect { return dialect }

func (driver) Setup(_ context.Context, c *sql.Conn) (session sqldb.Session, err error) {
	err = c.Raw(func(raw any) error {
		session.Kill = "KILL QUERY WHERE startsWith(query_id, '" + raw.(*conn).id + "_') ASYNC"
		return nil
	})
	return session, err
}

var onSchema = regexp.MustCompile(`^(CREATE|DROP) SCHEMA\b`)

// Bind writes arguments as literals.
func (driver) Bind(text string, args []any) (sqldb.Statement, error) {
	text = onSchema.ReplaceAllString(text, "$1 DATABASE")
	return sqldb.Replace(language, text, len(args), func(i int) (string, error) { return language.Literal(args[i]) })
}

// echo is where a message starts to repeat the statement.
var echo = regexp.MustCompile(`(?s)\.? [Ii]n scope .*| \(version .*`)

func (driver) Explain(_ string, err error) (string, int) {
	return echo.ReplaceAllString(err.Error(), ""), -1
}

func (driver) Describe(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	return sqldb.Collect(ctx, c, func(rows engine.Rows, column *engine.Column) error {
		var other any
		err := rows.Scan(&column.Name, &column.Type, &other, &other, &other, &other, &other)
		column.Type = nullable(column.Type)
		return err
	}, "DESCRIBE ("+sqldb.Bare(language, query)+")")
}

func (driver) Read(ctx context.Context, c *sqldb.Conn, query string) (*sqldb.Source, error) {
	rows, err := c.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	fields := make([]arrow.Field, len(types))
	for i, t := range types {
		fields[i] = arrow.Field{Name: t.Name(), Type: readType(dialect.ParseType(t.DatabaseTypeName())), Nullable: true}
	}
	return sqldb.RowSource(rows, fields, nil), nil
}

func (driver) Relations(ctx context.Context, c *sqldb.Conn, catalog, schema string, tables []string) ([]engine.Relation, error) {
	if catalog != "" {
		return nil, nil
	}
	found, err := sqldb.Collect(ctx, c, sqldb.ScanRelation(catalog, schema),
		"SELECT name, engine = 'View' FROM system.tables WHERE database = if(? = '', currentDatabase(), ?) ORDER BY name", schema, schema)
	wanted := map[string]bool{}
	for _, table := range tables {
		wanted[sqltree.Fold(table)] = true
	}
	return slices.DeleteFunc(found, func(r engine.Relation) bool { return len(tables) > 0 && !wanted[sqltree.Fold(r.Name.Table)] }), err
}

// neverNull start the types that Nullable cannot wrap.
var neverNull = []string{"Nullable(", "Array(", "Map(", "Tuple(", "Nested(", "AggregateFunction(", "SimpleAggregateFunction(", "Variant(", "Dynamic", "JSON"}

// nullable returns the type of a model's column. Whether a query's column can
// be NULL changes with small edits, so every column that can be is declared so.
func nullable(typ string) string {
	if inner, ok := strings.CutPrefix(typ, "LowCardinality("); ok {
		return "LowCardinality(" + nullable(strings.TrimSuffix(inner, ")")) + ")"
	}
	switch {
	case typ == "Nullable(Nothing)":
		return "Nullable(String)"
	case slices.ContainsFunc(neverNull, func(prefix string) bool { return strings.HasPrefix(typ, prefix) }):
		return typ
	}
	return "Nullable(" + typ + ")"
}
