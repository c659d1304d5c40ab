package duckdb_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

const incompressible = `SELECT hash(range) AS a, hash(-range) AS b FROM range(130000)`

func fileSize(t *testing.T, path string) (size int64) {
	for _, name := range []string{path, path + ".wal"} {
		if info, err := os.Stat(name); err == nil {
			size += info.Size()
		}
	}
	return size
}

func inTransaction(ctx context.Context, e engine.Engine, statements ...string) error {
	tx, err := e.Begin(ctx, engine.TxOptions{})
	if err != nil {
		return err
	}
	for _, sql := range statements {
		_, _ = tx.Exec(ctx, sql) // Commit returns the first failure
	}
	return tx.Commit()
}

// readSteadily keeps one of the host's transactions open at every moment, until ctx ends.
func readSteadily(ctx context.Context, e *duckdb.Engine) error {
	end := func() error { return nil }
	for ctx.Err() == nil {
		tx, err := e.DB().Begin()
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`SELECT count(*) FROM t0, t1 WHERE false`); err != nil {
			return err
		}
		if err := end(); err != nil {
			return err
		}
		end = tx.Rollback
		time.Sleep(20 * time.Millisecond)
	}
	return end()
}

func TestCompactBoundsABusyFile(t *testing.T) {
	for name, refresh := range map[string][]string{
		"replace": {"CREATE OR REPLACE TABLE %s AS " + incompressible},
		"rewrite": {"DELETE FROM %s", "INSERT INTO %s " + incompressible},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "w.duckdb")
			e := openEngine(t, duckdb.Config{Path: path})
			execAll(t, e, "CREATE TABLE t0 AS "+incompressible, "CREATE TABLE t1 AS "+incompressible, "CHECKPOINT")
			data := fileSize(t, path)

			reading, stop := context.WithCancel(t.Context())
			var readers, writers errgroup.Group
			readers.Go(func() error { return readSteadily(reading, e) })
			var peaks [2]int64
			for w, table := range []string{"t0", "t1"} {
				var statements []string
				for _, format := range refresh {
					statements = append(statements, fmt.Sprintf(format, table))
				}
				writers.Go(func() (err error) {
					for i := 0; i < 20 && err == nil; i++ {
						if err = inTransaction(t.Context(), e, statements...); err == nil {
							peaks[w] = max(peaks[w], fileSize(t, path))
							err = e.Compact(t.Context())
						}
					}
					return err
				})
			}
			err := writers.Wait()
			size := max(peaks[0], peaks[1])
			stop()
			noError(t, err)
			noError(t, readers.Wait())
			t.Logf("%.1f times the data", float64(size)/float64(data))
			if size > 5*data {
				t.Errorf("%d bytes of rows took %d during 20 refreshes", data, size)
			}
		})
	}
}

func TestCompactYieldsAndTriesAgain(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	execAll(t, e, "CREATE TABLE kept AS SELECT 1", "CREATE TABLE main.gone AS "+incompressible)
	noError(t, e.Compact(t.Context()))
	const used = `SELECT used_blocks FROM pragma_database_size()`
	before := valueOf(t, e, used)

	reader := begin(t, e, engine.TxOptions{})
	wantValue(t, reader, "FROM kept", "1")
	execAll(t, e, "DROP TABLE main.gone")
	noError(t, e.Compact(t.Context()))
	noError(t, inTransaction(t.Context(), e, "INSERT INTO kept VALUES (2)"))
	wantValue(t, reader, "SELECT count(*) FROM gone", "130000")
	noError(t, reader.Rollback())
	for valueOf(t, e, "SELECT ("+used+") < "+before+" / 2") != "true" {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestResetUndoesEveryKindOfSessionState(t *testing.T) {
	dir := t.TempDir()
	e := openEngine(t, duckdb.Config{Dir: dir})
	tx := begin(t, e, engine.TxOptions{})
	const state = `SELECT concat_ws(' ', current_setting('TimeZone'), current_setting('file_search_path'), current_schema(), 7 / 2, getvariable('v'))`
	for range 2 { // the second round fails if the first left an object behind
		execAll(t, tx, "CREATE SCHEMA IF NOT EXISTS other", "/* first */ SET TimeZone = 'Asia/Tokyo'", "RESET file_search_path", "USE other",
			"SET integer_division = true", "SET VARIABLE v = 1", "CREATE TEMP SEQUENCE s", "CREATE TEMP TYPE mood AS ENUM ('ok')",
			"CREATE TEMP TABLE t (n INT DEFAULT nextval('s'), m mood)", "create temporary view v as from t",
			"CREATE TEMP MACRO m() AS 1", "CREATE TEMP FUNCTION f() AS TABLE SELECT 1")
		noError(t, tx.(engine.Resetter).Reset(t.Context()))
		wantValue(t, tx, state, "UTC "+dir+" main 3.5")
	}
}
