// Package mysql runs models on MySQL and MariaDB. A schema is a database.
//
// Every statement commits by itself, so an [Engine] cannot hold Interlace's state.
//
// # Sessions
//
// Sessions are READ COMMITTED, and have a strict sql_mode, so a value that does not fit is an error. Their
// collation is utf8mb4_nopad_bin (on MySQL, utf8mb4_0900_bin), so 'a', 'A' and 'a ' differ. The limits on
// GROUP_CONCAT, recursion and sort keys are raised; sorts look at 4,096 characters of a text. MariaDB
// uses hash joins, since models' tables have no indexes. A view model is computed with its reader's settings.
// Tables are InnoDB, since staged changes are applied in a transaction. Where the server
// requires primary keys, each table gets an invisible one.
//
// # Types
//
//	bool                   tinyint(1); reading one above 1 is an error until the query casts it
//	integers               the same width and sign
//	float32, float64       double, without NaN or infinity
//	decimals               decimal(p,s), to 65 digits and 30 places
//	strings, binary        longtext, longblob
//	date, time             date, time(6)
//	timestamp              datetime(6), in UTC if it has a zone
//	UUID, JSON             char(36), json
//	intervals, nested      an error
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Config says where the server is. Set exactly one field. Either must name a
// default database. To build models, the user must be able to create temporary tables in it.
type Config struct {
	// DSN is in the form of github.com/go-sql-driver/mysql:
	// user:password@tcp(host:3306)/database.
	DSN string
	// DB is the host's own pool, opened with that driver, parseTime=true and
	// loc=UTC. The engine never closes it, and gives its connections back with
	// the settings that they had. If it has a limit, allow for each build at
	// once one connection, and one more for every input that a Go model reads.
	DB *sql.DB

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a MySQL or MariaDB server.
type Engine struct{ *core }

type core = sqldb.Engine

var _ engine.Engine = (*Engine)(nil)

// idleConnections are kept for the next statement. Open ones have no limit.
const idleConnections = 8

// Open connects to the server.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if (cfg.DSN == "") == (cfg.DB == nil) {
		return nil, errors.New("mysql: set exactly one of Config.DSN and Config.DB")
	}
	opts := sqldb.Options{DB: cfg.DB, Borrowed: true, Close: func() error { return nil }}
	if cfg.DB == nil {
		db, err := openDSN(cfg.DSN)
		if err != nil {
			return nil, err
		}
		opts = sqldb.Options{DB: db, Close: db.Close}
	}
	opts.Yielder = yielder{opts.DB}
	var err error
	if opts.Driver, err = identify(ctx, opts.DB); err != nil {
		return nil, errors.Join(err, opts.Close())
	}
	return &Engine{sqldb.New(opts)}, nil
}

func openDSN(dsn string) (*sql.DB, error) {
	// The driver's errors quote parts of the DSN.
	invalid := errors.New("mysql: the DSN is not valid; write user:password@tcp(host:port)/database, and check its settings")
	config, err := gomysql.ParseDSN(dsn)
	if err != nil {
		return nil, invalid
	}
	config.ParseTime, config.Loc = true, time.UTC
	config.ClientFoundRows = true // an UPDATE counts the rows that it matched, as on other engines
	config.InterpolateParams = true
	config.MultiStatements = false
	config.Logger = &gomysql.NopLogger{}
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, invalid
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(idleConnections)
	return db, nil
}

// identify tells MariaDB from MySQL, and checks how the pool was opened.
func identify(ctx context.Context, db *sql.DB) (*driver, error) {
	var (
		database sql.NullString
		epoch    any
	)
	err := db.QueryRowContext(ctx, "SELECT DATABASE(), CAST('1970-01-01' AS DATETIME)").Scan(&database, &epoch)
	if err != nil {
		return nil, connectError(ctx, err)
	}
	if !database.Valid {
		return nil, errors.New("mysql: the DSN names no database; add one after the slash")
	}
	if t, ok := epoch.(time.Time); !ok || t.Location() != time.UTC {
		return nil, errors.New("mysql: open Config.DB with parseTime=true and loc=UTC")
	}
	variables, err := readVariables(ctx, db)
	if err != nil {
		return nil, connectError(ctx, err)
	}
	d := newDriver(variables)
	if d.readOnly, err = isReadOnly(ctx, db); err != nil {
		return nil, connectError(ctx, err)
	}
	return d, nil
}

func readVariables(ctx context.Context, db *sql.DB) (map[string]string, error) {
	rows, err := db.QueryContext(ctx, serverVariables)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	variables := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		variables[name] = value
	}
	return variables, rows.Err()
}

func connectError(ctx context.Context, err error) error {
	refusal := ""
	if server := new(gomysql.MySQLError); errors.As(err, &server) {
		reason := map[uint16]string{
			1040: "the server has too many connections",
			1044: "the user may not use that database",
			1045: "the user or the password is wrong",
			1049: "the database does not exist",
			1193: "the DSN has a setting that the server does not know",
		}[server.Number]
		if reason == "" {
			reason = "the server refused"
		}
		refusal = fmt.Sprintf("%s (error %d)", reason, server.Number)
	}
	return sqldb.ConnectError(ctx, "mysql", err, refusal)
}
