// Package testserver connects tests to the servers that scripts/servers starts.
//
// A test that asks for a server that is not running is skipped, or fails if
// INTERLACE_REQUIRE_SERVERS is set.
package testserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/clickhouse"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
)

// Server is one kind of database server.
type Server struct {
	// Name is the adapter's: postgres, mysql or trino.
	Name     string
	variable string
	script   string // its name in scripts/servers
	open     func(ctx context.Context, dsn string) (engine.Engine, error)
}

// The servers.
var (
	Postgres = &Server{"postgres", "INTERLACE_TEST_POSTGRES", "postgres", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return postgres.Open(ctx, postgres.Config{DSN: dsn})
	}}
	MySQL = &Server{"mysql", "INTERLACE_TEST_MYSQL", "mariadb", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return mysql.Open(ctx, mysql.Config{DSN: dsn})
	}}
	Trino = &Server{"trino", "INTERLACE_TEST_TRINO", "trino", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return trino.Open(ctx, trino.Config{DSN: dsn})
	}}
	// ClickHouse is not among All, since it takes neither every strategy nor models in the default dialect.
	ClickHouse = &Server{"clickhouse", "INTERLACE_TEST_CLICKHOUSE", "clickhouse", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return clickhouse.Open(ctx, clickhouse.Config{DSN: dsn})
	}}

	All = []*Server{Postgres, MySQL, Trino}
)

// Need ends the test unless the server is running.
func (s *Server) Need(t testing.TB) {
	t.Helper()
	if os.Getenv(s.variable) != "" {
		return
	}
	stop := t.Skipf
	if os.Getenv("INTERLACE_REQUIRE_SERVERS") != "" {
		stop = t.Fatalf
	}
	stop(`%s is not set; run: scripts/servers start %s && eval "$(scripts/servers env)"`, s.variable, s.script)
}

// Sparing reports whether tests should keep their writes few. On Trino each
// takes about a second, so it gets them all only if INTERLACE_TEST_THOROUGH is set.
func (s *Server) Sparing() bool { return s == Trino && os.Getenv("INTERLACE_TEST_THOROUGH") == "" }

// Spare skips the test if the server is to be spared.
func (s *Server) Spare(t testing.TB) {
	t.Helper()
	if s.Sparing() {
		t.Skipf("slow on %s; set INTERLACE_TEST_THOROUGH=1", s.Name)
	}
}

// DSN returns the server's address. On PostgreSQL each call makes a new
// database, which is dropped after the test. The other servers are shared, so
// tests keep apart with [Server.Schema].
func (s *Server) DSN(t testing.TB) string {
	t.Helper()
	s.Need(t)
	dsn := os.Getenv(s.variable)
	if s != Postgres {
		return dsn
	}
	address, err := url.Parse(dsn)
	if err != nil || address.Scheme == "" {
		t.Fatalf("%s must be a URL", s.variable)
	}
	name := unique()
	s.admin(t, func(ctx context.Context, e engine.Engine) error {
		_, err := e.Exec(ctx, "CREATE DATABASE "+name)
		return err
	})
	t.Cleanup(func() {
		s.admin(t, func(ctx context.Context, e engine.Engine) error {
			_, err := e.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
			return err
		})
	})
	address.Path = "/" + name
	return address.String()
}

// ThroughPgBouncer returns the address of a database from [Postgres] behind a
// PgBouncer that pools by transaction.
func ThroughPgBouncer(t testing.TB, dsn string) string {
	t.Helper()
	pooler := Server{variable: "INTERLACE_TEST_PGBOUNCER", script: "pgbouncer"}
	pooler.Need(t)
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	address.Host = os.Getenv(pooler.variable)
	return address.String()
}

// MongoDB returns the address of a new database, which is dropped after the test, and a handle on it.
func MongoDB(t testing.TB) (dsn string, db *mongo.Database) {
	t.Helper()
	server := Server{variable: "INTERLACE_TEST_MONGODB", script: "mongodb"}
	server.Need(t)
	address, err := url.Parse(os.Getenv(server.variable))
	if err != nil {
		t.Fatalf("%s must be a URL", server.variable)
	}
	client, err := mongo.Connect(options.Client().ApplyURI(address.String()))
	if err != nil {
		t.Fatal(err)
	}
	db = client.Database(unique())
	t.Cleanup(func() {
		if err := errors.Join(db.Drop(context.Background()), client.Disconnect(context.Background())); err != nil {
			t.Errorf("drop the database: %v", err)
		}
	})
	address.Path = "/" + db.Name()
	return address.String(), db
}

// Open returns an engine on [Server.DSN], which is closed after the test.
func (s *Server) Open(t testing.TB) engine.Engine {
	t.Helper()
	return s.OpenDSN(t, s.DSN(t))
}

// OpenDSN is like Open, for a second engine on one database.
func (s *Server) OpenDSN(t testing.TB, dsn string) engine.Engine {
	t.Helper()
	e, err := s.open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Errorf("close %s: %v", s.Name, err)
		}
	})
	return e
}

// Schema returns a name that no other test uses, and does not create it. After
// the test, every schema whose name contains it is dropped.
func (s *Server) Schema(t testing.TB) string {
	t.Helper()
	name := unique()
	s.DropSchemas(t, name)
	return name
}

// DropSchemas drops, after the test, every schema whose name contains part,
// which came from another server's Schema.
func (s *Server) DropSchemas(t testing.TB, part string) {
	t.Helper()
	s.Need(t)
	if s == Postgres {
		return // they go with the database
	}
	t.Cleanup(func() {
		s.admin(t, func(ctx context.Context, e engine.Engine) error {
			schemas, err := schemasWith(ctx, e, part)
			for _, schema := range schemas {
				statement := "DROP SCHEMA " + e.Dialect().Quote(schema)
				if s == Trino {
					statement += " CASCADE"
				}
				if err == nil {
					_, err = e.Exec(ctx, statement)
				}
			}
			return err
		})
	})
}

func schemasWith(ctx context.Context, e engine.Engine, part string) (schemas []string, err error) {
	rows, err := e.Query(ctx, "SELECT schema_name FROM information_schema.schemata WHERE position(? IN schema_name) > 0", part)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var schema string
		if err := rows.Scan(&schema); err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	return schemas, rows.Err()
}

// admin runs f on the server's own database, even after the test's context has ended.
func (s *Server) admin(t testing.TB, f func(context.Context, engine.Engine) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	e, err := s.open(ctx, os.Getenv(s.variable))
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	if err := f(ctx, e); err != nil {
		t.Fatalf("%s: %v", s.Name, err)
	}
}

func unique() string { return "t" + strings.ToLower(rand.Text()[:10]) }
