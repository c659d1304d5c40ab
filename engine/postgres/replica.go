package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// A table that is in a publication, as every table is under FOR ALL TABLES,
// refuses UPDATE and DELETE unless it has a replica identity. Models' tables
// have no key, so theirs is the whole row.

// lacksIdentity is a condition on pg_class c.
const lacksIdentity = `c.relkind = 'r' AND c.relpersistence = 'p' AND c.relreplident = 'd' AND pg_has_role(c.relowner, 'USAGE')
	AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`

// identifyRows returns the statement that gives a new table its identity, if statement has made one.
func identifyRows(statement string) (string, error) {
	name, _, ok := sqldb.CreatedTable(sqltree.Postgres, statement)
	if !ok || !strings.Contains(name, ".") { // a working table has no schema
		return "", nil
	}
	literal, err := sqltree.Postgres.Literal(name)
	if err != nil {
		return "", err
	}
	// A table that was there already, and that others may be reading, is left alone.
	body, err := sqltree.Postgres.Literal(`BEGIN IF EXISTS (SELECT FROM pg_class c WHERE c.oid = to_regclass(` + literal + `)
		AND age(c.xmin) <= 0 AND ` + lacksIdentity + `) THEN ALTER TABLE ` + name + ` REPLICA IDENTITY FULL; END IF; END`)
	if err != nil {
		return "", err
	}
	return "DO " + body, nil
}

// identifyOlderRows does the same for the published tables, in Interlace's own schemas, that earlier releases made.
func (e *Engine) identifyOlderRows(ctx context.Context) error {
	tables, err := sqldb.Collect(ctx, e, sqldb.ScanValue[string], `SELECT c.oid::regclass::text
		FROM pg_class c JOIN pg_namespace s ON s.oid = c.relnamespace
		WHERE EXISTS (SELECT FROM pg_publication WHERE puballtables) AND current_setting('transaction_read_only') = 'off'
			AND s.nspname ~ '^(_interlace|interlace__)' AND `+lacksIdentity)
	if err != nil {
		return err
	}
	for _, table := range tables {
		// A table that is in use waits for the next Open.
		if _, err := e.Exec(ctx, "ALTER TABLE IF EXISTS "+table+" REPLICA IDENTITY FULL"); err != nil && !errors.Is(err, engine.ErrLocked) {
			return err
		}
	}
	return nil
}
