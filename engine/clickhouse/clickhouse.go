// Package clickhouse runs models on ClickHouse, over its HTTP interface. A schema is a database.
//
// Every statement commits by itself, so an [Engine] cannot hold Interlace's
// state. It updates no rows, so strategies with a key are refused.
//
// A model is a Go function, or SQL in ClickHouse's dialect. Checks are translated, with fewer functions
// than elsewhere. Columns are Nullable. Numbers, text, bytes, and dates and timestamps from 1900 to 2299
// can be loaded; other types are read as text.
package clickhouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Config says where the server is.
type Config struct {
	// DSN is https://user:password@host:8443. Its parameters are ClickHouse settings.
	DSN string
	// Client sends the requests. Nil means one like [http.DefaultClient].
	Client *http.Client

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a ClickHouse server.
type Engine struct{ *core }

type core = sqldb.Engine

var _ engine.Engine = (*Engine)(nil)

// Open connects to the server.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	s, err := newServer(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(s)
	if _, err := db.ExecContext(ctx, "SELECT 1"); err != nil {
		refusal := ""
		if failed, ok := errors.AsType[*serverError](err); ok {
			refusal = fmt.Sprintf("the server refused (HTTP %d, code %s)", failed.status, failed.code)
		}
		return nil, errors.Join(sqldb.ConnectError(ctx, "clickhouse", err, refusal), db.Close())
	}
	return &Engine{sqldb.New(sqldb.Options{Driver: driver{}, DB: db, Close: db.Close})}, nil
}

// Publish implements [engine.Engine]. Each view is replaced in one step, but
// one after another. Nothing changes unless every target exists.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return sqldb.ReplaceViews(ctx, tx, views, func(name string) string { return name })
}
