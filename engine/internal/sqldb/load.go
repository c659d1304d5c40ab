package sqldb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Load implements [engine.Session].
func (c *Conn) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	if err := checkLoad(c.Dialect(), table, rows); err != nil {
		return 0, c.fail(err)
	}
	created := false
	n, err := c.engine.opts.Driver.Load(ctx, c, table, rows, func() { created = true })
	if err == nil {
		return n, nil
	}
	if created && !c.transaction {
		err = errors.Join(err, c.dropPartial(ctx, table))
	}
	return 0, c.fail(err)
}

func (c *Conn) dropPartial(ctx context.Context, table engine.Name) error {
	var session engine.Session = c
	if ctx.Err() != nil || c.ctx.Err() != nil {
		c.end(false)
		session = c.engine
	}
	cleanup, cancel := cleanupContext()
	defer cancel()
	if _, err := session.Exec(cleanup, "DROP TABLE IF EXISTS "+c.Dialect().Table(table)); err != nil {
		return fmt.Errorf("drop the partly loaded table %s: %w", table, err)
	}
	return nil
}

func checkLoad(d *engine.Dialect, table engine.Name, rows array.RecordReader) error {
	schema := rows.Schema()
	if schema == nil || schema.NumFields() == 0 {
		return errors.Join(fmt.Errorf("load %s: the stream has no columns", table), rows.Err())
	}
	seen := map[string]bool{}
	for i, f := range schema.Fields() {
		switch {
		case f.Name == "":
			return fmt.Errorf("load %s: column %d has no name", table, i+1)
		case seen[sqltree.Fold(f.Name)]:
			return cell.ColumnError(f.Name, errors.New("the stream has two columns of this name"))
		}
		seen[sqltree.Fold(f.Name)] = true
		if err := CheckNames(d, f.Name); err != nil {
			return err
		}
	}
	return CheckNames(d, table.Schema, table.Table)
}

// CheckNames refuses identifiers that the database would cut short.
func CheckNames(d *engine.Dialect, names ...string) error {
	for _, name := range names {
		if len(name) > d.MaxName {
			return fmt.Errorf("the name %q is longer than the %d bytes that %s allows", name, d.MaxName, d.SQL)
		}
	}
	return nil
}

// CreateTable creates an empty table for a stream. typeOf spells a plain Arrow
// type, and options end the statement.
func CreateTable(ctx context.Context, s engine.Session, table engine.Name, schema *arrow.Schema, typeOf func(arrow.DataType) (string, error), options string) error {
	columns, err := cell.Declare(schema, typeOf)
	if err != nil {
		return err
	}
	for i, typ := range columns {
		columns[i] = s.Dialect().Quote(schema.Field(i).Name) + " " + typ
	}
	_, err = s.Exec(ctx, "CREATE TABLE "+s.Dialect().Table(table)+" ("+strings.Join(columns, ", ")+")"+options)
	return Unplaced(err)
}
