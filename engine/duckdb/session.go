package duckdb

import (
	"context"

	"github.com/interlace-go/interlace/engine"
)

// Dialect returns DuckDB's spellings.
func (e *Engine) Dialect() *engine.Dialect { return dialect }

// Exec runs one statement and returns the number of rows that it affected.
func (e *Engine) Exec(ctx context.Context, sql string, args ...any) (n int64, err error) {
	err = e.with(ctx, func(c *conn) error {
		n, err = c.exec(ctx, sql, args...)
		return err
	})
	return n, err
}

// Query runs one query. Its whole result is held in memory; [Engine.Read] streams.
func (e *Engine) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	if _, err := oneStatement(sql); err != nil {
		return nil, err
	}
	rows, err := e.pool.QueryContext(ctx, sql, args...)
	if err != nil {
		if why := ended(ctx); why != nil {
			return nil, why
		}
		return nil, driverError(err, sql)
	}
	return rows, nil
}

// Describe returns the columns that a table made from the query would have.
// It reads no rows, except for the values that name the columns of a PIVOT.
func (e *Engine) Describe(ctx context.Context, query string) (columns []engine.Column, err error) {
	err = e.with(ctx, func(c *conn) error {
		columns, err = c.describe(ctx, query)
		return err
	})
	return columns, err
}

// Relations lists a schema's tables and views, or only those named. Naming
// them is far quicker in a large warehouse.
func (e *Engine) Relations(ctx context.Context, catalog, schema string, tables ...string) (found []engine.Relation, err error) {
	err = e.with(ctx, func(c *conn) error {
		if err := c.begin(ctx); err != nil {
			return err
		}
		found, err = c.relations(ctx, catalog, schema, tables)
		return err
	})
	return found, err
}

// Catalogs lists the attached catalogs, the default one first. DuckDB's own
// system and temp are among them.
func (e *Engine) Catalogs(ctx context.Context) (names []string, err error) {
	err = e.with(ctx, func(c *conn) error {
		rows, err := c.texts(ctx, `SELECT database_name FROM system.main.duckdb_databases()
			ORDER BY database_name <> current_database(), internal, database_name`, 1)
		for _, row := range rows {
			names = append(names, row[0])
		}
		return err
	})
	return names, err
}

// describe asks about a subquery, in which DuckDB renames duplicate columns as
// CREATE TABLE does, and refuses a CTE that writes.
func (c *conn) describe(ctx context.Context, query string) (columns []engine.Column, err error) {
	const before, after = "DESCRIBE FROM (", "\n)"
	err = c.use(ctx, func() error {
		body, err := oneStatement(query)
		if err != nil {
			return err
		}
		rows, err := rawTexts(c.raw, before+body+after, 2)
		for _, row := range rows {
			columns = append(columns, engine.Column{Name: row[0], Type: row[1]})
		}
		return within(err, len(before), len(body))
	})
	return columns, err
}
