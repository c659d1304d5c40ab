package format

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
)

// A home is a database that can hold a warehouse. It starts empty.
type home interface {
	config() interlace.Config
	// register adds the definitions that differ between homes.
	register(*interlace.Registry) error
	// stored returns the names of a format's warehouse, and of what its writer read from it.
	stored(format int) (warehouse, contents string)
	dump(context.Context) ([]byte, error)
	restore(ctx context.Context, dump []byte) error
}

func eachHome(t *testing.T, test func(t *testing.T, newHome func(*testing.T) home)) {
	t.Run("duckdb", func(t *testing.T) {
		test(t, func(t *testing.T) home { return duckDB{dir: t.TempDir()} })
	})
	t.Run("postgres", func(t *testing.T) {
		test(t, func(t *testing.T) home {
			dsn := testserver.Postgres.DSN(t)
			return postgreSQL{t.TempDir(), dsn, testserver.Postgres.OpenDSN(t, dsn).(engine.Home)}
		})
	})
}

type duckDB struct {
	dir      string
	settings map[string]string
}

func (d duckDB) config() interlace.Config {
	return interlace.Config{Path: filepath.Join(d.dir, "warehouse.duckdb"), Dir: d.dir, Settings: d.settings}
}

func (duckDB) stored(format int) (warehouse, contents string) {
	return fmt.Sprintf("testdata/format%d.duckdb.gz", format), fmt.Sprintf("testdata/format%d.txt", format)
}

func (d duckDB) dump(context.Context) ([]byte, error) { return os.ReadFile(d.config().Path) }

func (d duckDB) restore(_ context.Context, dump []byte) error {
	return os.WriteFile(d.config().Path, dump, 0o600)
}

type postgreSQL struct {
	dir, dsn string
	engine   engine.Home
}

func (p postgreSQL) config() interlace.Config { return interlace.Config{Home: p.engine, Dir: p.dir} }

func (postgreSQL) stored(format int) (warehouse, contents string) {
	return fmt.Sprintf("testdata/format%d.postgres.sql.gz", format), fmt.Sprintf("testdata/format%d.postgres.txt", format)
}

// dump gives plain SQL, without the commands for psql, so that restoring it needs no program.
func (p postgreSQL) dump(ctx context.Context) ([]byte, error) {
	sql, err := exec.CommandContext(ctx, "pg_dump", "--inserts", "--no-owner", "--no-privileges", p.dsn).Output()
	return regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(sql, nil), err
}

func (p postgreSQL) restore(ctx context.Context, dump []byte) error {
	conn, err := pgx.Connect(ctx, p.dsn)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, string(dump))
	return errors.Join(err, conn.Close(ctx))
}
