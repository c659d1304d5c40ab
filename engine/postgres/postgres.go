// Package postgres runs models on PostgreSQL, through pgx. It can also be the
// home engine, which lets several processes share one warehouse.
//
// If the connection that holds an apply's locks is cut, the apply commits nothing more and fails
// with [ErrLockLost]. Every setting lasts for one transaction, so a pooler can pool by transaction.
// What a caller of Warehouse.DB sets reaches no other, unless the pool is the host's or a pooler's.
// Under a FOR ALL TABLES publication, Interlace's tables have REPLICA IDENTITY FULL.
//
// # Views
//
// If a view has another owner, or security_invoker, its new table gets the old one's SELECT grants,
// and publishing fails if it would lose row-level security. Others' views follow a view whose columns
// change. Publishing fails if one uses a column that goes or changes type, is another role's, or is materialized.
//
// # Types
//
//	bool                   boolean
//	integers               the smallest that holds them; uint64 is numeric(20,0)
//	float32, float64       real, double precision
//	decimals               numeric(p,s)
//	strings, binary        text without NUL, bytea
//	date, time             date, time
//	timestamp              timestamp, or timestamptz if it has a zone
//	interval, duration     interval
//	UUID, JSON             uuid, jsonb
//	list                   an array, of scalars only
//	struct, map            an error
package postgres

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Config says where the database is. Set exactly one field.
//
// The engine never closes a Pool or DB, and gives their connections back with the
// settings that they had. It opens further connections with the same settings
// to hold locks, and when waiting for the pool could deadlock.
type Config struct {
	// DSN is a URL or a list of key=value settings, as libpq takes them.
	DSN string
	// Pool is the host's own pool.
	Pool *pgxpool.Pool
	// DB is the host's own pool, opened with pgx's database/sql driver.
	DB *sql.DB

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a PostgreSQL database.
type Engine struct {
	*core
	db      *sql.DB
	locks   *locker
	session session
}

type core = sqldb.Engine

var (
	_ engine.Home     = (*Engine)(nil)
	_ engine.Resetter = tx{}
)

// idleConnections are kept for the next statement. Open ones have no limit.
const idleConnections = 8

// Open connects to the database.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	src, err := cfg.source(ctx)
	if err != nil {
		return nil, err
	}
	own := src.open(func(*pgx.ConnConfig) {})
	e := &Engine{locks: newLocker(src)}
	opts := sqldb.Options{Driver: driver{}, DB: own, BeforeCommit: e.beforeCommit, FollowUp: identifyRows, Yielder: yielder{}}
	switch {
	case cfg.Pool != nil:
		e.db = stdlib.OpenDBFromPool(cfg.Pool)
	case cfg.DB != nil:
		e.db = cfg.DB
	}
	if e.db != nil {
		opts.DB = e.db
		opts.Borrowed = true
		opts.Overflow = own
	}
	opts.Close = func() error {
		err := errors.Join(e.locks.close(), own.Close())
		if e.db != nil && cfg.DB == nil {
			err = errors.Join(err, e.db.Close()) // leaves a Pool open
		}
		return err
	}
	if e.session, err = inspect(ctx, opts.DB); err != nil {
		return nil, errors.Join(connectError(ctx, err), opts.Close())
	}
	if e.db == nil {
		e.db = src.openForHost(e.session.pooler)
	}
	opts.Begin = e.session.begin
	e.core = sqldb.New(opts)
	if err := e.identifyOlderRows(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("postgres: %w", err), e.Close())
	}
	return e, nil
}

// DB implements [engine.Home]. What one caller sets reaches no other. If the
// engine was given a pool, these are that pool's connections, as the host keeps them.
func (e *Engine) DB() *sql.DB { return e.db }

// source is how to make a connection of our own.
type source struct {
	config  *pgx.ConnConfig
	options []stdlib.OptionOpenDB
}

func (cfg Config) source(ctx context.Context) (source, error) {
	switch dsn, pool, db := cfg.DSN != "", cfg.Pool != nil, cfg.DB != nil; {
	case dsn && !pool && !db:
		// pgxpool's parser also knows the pool_ settings, which the server would refuse.
		parsed, err := pgxpool.ParseConfig(cfg.DSN)
		if err != nil {
			// The parser's error quotes the DSN.
			return source{}, errors.New("postgres: the DSN is not valid; write postgres://user:password@host:port/database, " +
				"with special characters percent-encoded, and check its settings and the files that they name")
		}
		return source{config: parsed.ConnConfig}, nil
	case pool && !dsn && !db:
		return poolSource(cfg.Pool.Config()), nil
	case db && !dsn && !pool:
		return dbSource(ctx, cfg.DB)
	}
	return source{}, errors.New("postgres: set exactly one of Config.DSN, Config.Pool and Config.DB")
}

func poolSource(pool *pgxpool.Config) source {
	src := source{config: pool.ConnConfig}
	if pool.BeforeConnect != nil {
		src.options = append(src.options, stdlib.OptionBeforeConnect(pool.BeforeConnect))
	}
	if pool.AfterConnect != nil {
		src.options = append(src.options, stdlib.OptionAfterConnect(pool.AfterConnect))
	}
	return src
}

func dbSource(ctx context.Context, db *sql.DB) (src source, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return src, connectError(ctx, err)
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) error {
		c, ok := raw.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("postgres: Config.DB has connections of type %T; open it with pgx's own driver", raw)
		}
		src.config = c.Conn().Config()
		return nil
	})
	return src, err
}

func (s source) open(adjust func(*pgx.ConnConfig)) *sql.DB {
	config := s.config.Copy()
	// These are for the host's queries, which run outside our transactions.
	for name, value := range map[string]string{"TimeZone": "UTC", "DateStyle": "ISO", "client_encoding": "UTF8"} {
		maps.DeleteFunc(config.RuntimeParams, func(key, _ string) bool { return strings.EqualFold(key, name) })
		config.RuntimeParams[name] = value
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "interlace"
	}
	// A cached statement fails once the view that it reads has other columns.
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	}
	adjust(config)
	// A connection that died while idle must not fail the next statement.
	ping := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
	db := stdlib.OpenDB(*config, append([]stdlib.OptionOpenDB{ping}, s.options...)...)
	db.SetMaxIdleConns(idleConnections)
	return db
}

func (s source) openForHost(pooler bool) *sql.DB {
	if pooler {
		// Two round trips may reach two of the server's connections, so a query must take one.
		return s.open(func(config *pgx.ConnConfig) { config.DefaultQueryExecMode = pgx.QueryExecModeExec })
	}
	s.options = append(slices.Clip(s.options), stdlib.OptionResetSession(func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, forget); err != nil {
			return sqldriver.ErrBadConn
		}
		return nil
	}))
	return s.open(func(*pgx.ConnConfig) {})
}

func connectError(ctx context.Context, err error) error {
	refusal := ""
	if server := new(pgconn.PgError); errors.As(err, &server) {
		reason := map[string]string{
			"28P01": "the user or the password is wrong",
			"28000": "the server does not let this user in",
			"3D000": "the database does not exist",
			"42704": "the DSN has a setting that the server does not know",
			"53300": "the server has too many connections",
			"57P03": "the server is starting or stopping",
		}[server.Code]
		if reason == "" {
			reason = "the server refused"
		}
		refusal = fmt.Sprintf("%s (SQLSTATE %s)", reason, server.Code)
	}
	return sqldb.ConnectError(ctx, "postgres", err, refusal)
}
