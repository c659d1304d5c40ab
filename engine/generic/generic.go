// Package generic runs models on a database that has no adapter of its own,
// through the host's *sql.DB and whichever driver the host has chosen.
//
// A model there is a Go function, or SQL in the database's own dialect. It is a
// table that is rebuilt aside and published as a view, a view, an ephemeral model
// or a statement. Checks are translated, with fewer functions than elsewhere.
// Other strategies, and checks that have no form, are refused at plan time.
//
// A [Product] says how the database spells the few statements that this takes.
// The adapter is tested on PostgreSQL and MySQL. [SQLServer], [Databricks],
// [BigQuery], [Snowflake], [Redshift] and [Oracle] are written from the vendor's
// reference, never run: try yours with the repository's scripts/conformance.
//
// Integers are read as int64, and floats as float64. A decimal whose size the driver
// does not tell is DECIMAL(38,9). A value that does not fit is an error.
package generic

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Config says where the database is, and what it is.
type Config struct {
	// DB is never closed, and no setting of its connections is changed. If it has a
	// limit, allow each worker one connection, and one more for each input of a Go model.
	DB      *sql.DB
	Product Product

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a database behind a *sql.DB.
type Engine struct {
	*core
	product *Product
}

type core = sqldb.Engine

var _ engine.Engine = (*Engine)(nil)

// Open checks that the database answers, and that its sessions are in UTC.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if cfg.DB == nil || cfg.Product.SQL == "" || cfg.Product.Translation == nil {
		return nil, errors.New("generic: give a DB, and a Product with its SQL and a Translation")
	}
	p := cfg.Product.completed()
	if err := cfg.DB.PingContext(ctx); err != nil {
		return nil, sqldb.ConnectError(ctx, string(p.SQL), err, "")
	}
	if p.InUTC != "" {
		var inUTC int
		if err := cfg.DB.QueryRowContext(ctx, "SELECT CASE WHEN "+p.InUTC+" THEN 1 ELSE 0 END").Scan(&inUTC); err != nil {
			return nil, fmt.Errorf("%s: read the session's time zone: %w", p.SQL, err)
		}
		if inUTC != 1 {
			return nil, fmt.Errorf("%s: the session's time zone is not UTC, so dates would differ from other engines': set it in the DSN", p.SQL)
		}
	}
	return &Engine{sqldb.New(sqldb.Options{Driver: driver{p}, DB: cfg.DB, Borrowed: true, MayNotCount: true}), p}, nil
}

// Publish implements [engine.Engine]. Each view is replaced in one step, but
// one after another. Nothing changes unless every target exists.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	exists, err := sqldb.Survey(ctx, tx, views, func(name string) string { return name })
	if err != nil {
		return err
	}
	p := e.product
	for i, v := range views {
		statement := "CREATE OR REPLACE VIEW " + p.Table(v.Name) + " AS SELECT * FROM " + p.Table(v.Target)
		switch {
		case v.Target == engine.Name{}:
			statement = "DROP VIEW IF EXISTS " + p.Table(v.Name)
			if !exists[i] {
				continue
			}
		case exists[i] && p.AltersViews:
			statement = "ALTER VIEW " + p.Table(v.Name) + " AS SELECT * FROM " + p.Table(v.Target)
		}
		if _, err := tx.Exec(ctx, statement); err != nil {
			return fmt.Errorf("publish %s: %w", v.Name, err)
		}
	}
	return nil
}
