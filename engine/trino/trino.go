// Package trino runs models in a Trino cluster, on an Iceberg catalog. The rows
// of a SQL model stay in the cluster.
//
// Every statement commits by itself, so an [Engine] cannot hold Interlace's state.
//
// Trino lower-cases every name. Rows are loaded by statements of up to 1 MB.
//
// # Types
//
//	bool                   boolean
//	integers               integer, bigint; uint64 is decimal(20,0)
//	float32, float64       real, double
//	decimals               decimal(p,s), to 38 digits
//	strings, binary        varchar, varbinary
//	date, time             date, time(6)
//	timestamp              timestamp(6), with time zone if it has one
//	UUID, JSON             uuid, varchar
//	list, struct, map      array, row, map
//	interval, duration     an error
package trino

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"strings"

	client "github.com/trinodb/trino-go-client/trino"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Config says where the cluster is. Set exactly one field. Either must name
// the Iceberg catalog that is to hold the models.
type Config struct {
	// DSN is in the form of github.com/trinodb/trino-go-client:
	// https://user:password@host:8443?catalog=iceberg.
	DSN string
	// DB is the host's own pool, opened with that driver. The engine never
	// closes it, and changes no setting of its connections.
	DB *sql.DB

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a catalog of a Trino cluster.
type Engine struct{ *core }

type core = sqldb.Engine

var _ engine.Engine = (*Engine)(nil)

// Open connects to the cluster.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if (cfg.DSN == "") == (cfg.DB == nil) {
		return nil, errors.New("trino: set exactly one of Config.DSN and Config.DB")
	}
	opts := sqldb.Options{Driver: driver{}, DB: cfg.DB}
	if cfg.DB == nil {
		connector, err := new(client.Driver).OpenConnector(cfg.DSN)
		if err == nil {
			_, err = client.ParseDSN(cfg.DSN)
		}
		if err != nil {
			// The driver's errors quote the DSN.
			return nil, errors.New("trino: the DSN is not valid; write https://user:password@host:port?catalog=name, " +
				"with special characters percent-encoded (a password needs https), and check its settings")
		}
		opts.DB = sql.OpenDB(connector)
		opts.Close = opts.DB.Close
	}
	e := &Engine{sqldb.New(opts)}
	if err := checkCatalog(ctx, opts.DB); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func checkCatalog(ctx context.Context, db *sql.DB) error {
	var found bool
	err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM system.jdbc.catalogs WHERE table_cat = lower(current_catalog)").Scan(&found)
	if err != nil {
		return sqldb.ConnectError(ctx, "trino", err, refusal(err))
	}
	if !found {
		return errors.New("trino: the DSN names no catalog that the cluster has; set catalog= to an Iceberg catalog")
	}
	return nil
}

func refusal(err error) string {
	if server := new(client.ErrTrino); errors.As(err, &server) {
		return "the server refused: " + server.ErrorName
	}
	if failed := new(client.ErrQueryFailed); errors.As(err, &failed) && failed.StatusCode != 0 {
		return fmt.Sprintf("the server answered %d %s", failed.StatusCode, http.StatusText(failed.StatusCode))
	}
	return ""
}

// Publish implements [engine.Engine]. Each view is replaced in one step, but
// one after another. Nothing changes unless every target exists.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return sqldb.ReplaceViews(ctx, tx, views, strings.ToLower)
}
