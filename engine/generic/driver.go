package generic

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

type driver struct{ p *Product }

func (d driver) Dialect() *engine.Dialect { return &d.p.Dialect }

func (driver) Setup(context.Context, *sql.Conn) (sqldb.Session, error) { return sqldb.Session{}, nil }

// Bind writes arguments as literals, since no two drivers mark or convert them alike.
func (d driver) Bind(text string, args []any) (sqldb.Statement, error) {
	s, err := sqldb.Replace(d.p.SQL, text, len(args), func(i int) (string, error) { return d.p.SQL.Literal(args[i]) })
	if text = d.p.respell(s.SQL); text == "" {
		text = "SELECT 1"
	}
	return sqldb.Statement{SQL: text}, err
}

func (driver) Explain(_ string, err error) (string, int) { return err.Error(), -1 }

func (d driver) Describe(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	s, err := sqltree.NewStream(d.p.SQL, query)
	if err != nil {
		return nil, err
	}
	with, body := d.p.split(s, s.All())
	rows, err := c.Rows(ctx, with+"SELECT * FROM ("+body+") q WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	columns, err := d.p.columns(rows)
	return columns, errors.Join(err, rows.Close())
}

func (d driver) Read(ctx context.Context, c *sqldb.Conn, query string) (*sqldb.Source, error) {
	rows, err := c.Rows(ctx, query)
	if err != nil {
		return nil, err
	}
	columns, err := d.p.columns(rows)
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	types := make([]engine.Type, len(columns))
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		types[i] = d.p.sized(column.Type)
		fields[i] = arrow.Field{Name: column.Name, Type: readType(types[i]), Nullable: true}
	}
	return sqldb.RowSource(rows, fields, func(i int, v any) (any, error) { return fromDriver(v, types[i]) }), nil
}

// columns gives each type under the driver's name for it.
func (p *Product) columns(rows *sqldb.Rows) ([]engine.Column, error) {
	types, err := rows.ColumnTypes()
	columns := make([]engine.Column, len(types))
	for i, t := range types {
		name := t.DatabaseTypeName()
		if name == "" {
			return nil, fmt.Errorf("the driver does not tell the type of the column %q", t.Name())
		}
		precision, scale, ok := t.DecimalSize()
		if typ := p.ParseType(name); ok && typ.Kind == engine.KindDecimal && len(typ.Args) == 0 && 0 <= scale && scale <= precision && 0 < precision && precision <= maxPrecision {
			name += fmt.Sprintf("(%d,%d)", precision, scale)
		}
		columns[i] = engine.Column{Name: t.Name(), Type: name}
	}
	return columns, err
}

func (d driver) Relations(ctx context.Context, c *sqldb.Conn, catalog, schema string, tables []string) ([]engine.Relation, error) {
	if catalog != "" {
		return nil, fmt.Errorf("%s: only the connection's own catalog can be listed", d.p.SQL)
	}
	upper := d.p.SQL.Syntax().UpperNames
	args := []any{schema}
	prefix := ""
	if d.p.OneSchema {
		args = nil
		prefix = engine.Name{Schema: schema}.Flat()
	} else if upper {
		args[0] = strings.Trim(d.p.Quote(schema), `"`)
	}
	listed, err := sqldb.Collect(ctx, c, func(rows engine.Rows, row *[2]string) error { return rows.Scan(&row[0], &row[1]) }, d.p.Relations, args...)
	wanted := map[string]bool{}
	for _, table := range tables {
		wanted[sqltree.Fold(table)] = true
	}
	var relations []engine.Relation
	for _, row := range listed {
		name := row[0]
		if upper && d.p.Quote(sqltree.Fold(name)) == d.p.Quote(name) {
			name = sqltree.Fold(name)
		}
		name, inSchema := strings.CutPrefix(name, prefix)
		if inSchema && (!d.p.OneSchema || !strings.Contains(name, ".")) && (len(tables) == 0 || wanted[sqltree.Fold(name)]) {
			relations = append(relations, engine.Relation{Name: engine.Name{Schema: schema, Table: name}, IsView: row[1] == "VIEW"})
		}
	}
	return relations, err
}
