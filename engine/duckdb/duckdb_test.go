package duckdb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/engine/enginetest"
)

func Example() {
	ctx := context.Background()
	e, err := duckdb.Open(ctx, duckdb.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	rows, err := e.Read(ctx, `SELECT range AS n, 1.5 * range AS price FROM range(5000)`)
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Release()
	fmt.Println(e.Load(ctx, engine.Name{Table: "prices"}, rows))
	fmt.Println(e.Describe(ctx, `FROM prices`))
	// Output:
	// 5000 <nil>
	// [{n BIGINT} {price DECIMAL(21,1)}] <nil>
}

func TestConformance(t *testing.T) {
	enginetest.Run(t, func(t *testing.T) engine.Engine { return openEngine(t, duckdb.Config{}) })
}

func TestAwkwardPaths(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"100%zz #1/it's.duckdb", "a%20b/what?threads=x.duckdb"} {
		cfg := duckdb.Config{Path: filepath.Join(dir, name)}
		e := openEngine(t, cfg)
		execAll(t, e, `CREATE TABLE t AS SELECT 7`)
		noError(t, e.Close())
		_, err := os.Stat(cfg.Path)
		noError(t, err)

		cfg.ReadOnly = true
		e = openEngine(t, cfg)
		wantValue(t, e, `FROM t`, "7")
		_, err = e.Exec(t.Context(), `DROP TABLE t`)
		errorHas(t, err, "read-only")
	}
	_, err := duckdb.Open(t.Context(), duckdb.Config{Path: filepath.Join(dir, "why?", "w.duckdb")})
	errorHas(t, err, "question mark")
}

func TestSettings(t *testing.T) {
	const state = `SELECT concat_ws(' ', current_setting('autoinstall_known_extensions'), block_size) FROM pragma_database_size()`
	for want, settings := range map[string]map[string]string{
		"false 131072": nil,
		"false 65536":  {"default_block_size": "65536"},
		"true 131072":  {"AutoInstall_Known_Extensions": "true"},
	} {
		wantValue(t, openEngine(t, duckdb.Config{Path: filepath.Join(t.TempDir(), "w.duckdb"), Settings: settings}), state, want)
	}
	for _, name := range []string{"no_such_setting", "memory_limit", "TimeZone"} {
		_, err := duckdb.Open(t.Context(), duckdb.Config{Settings: map[string]string{name: "x"}})
		errorHas(t, err, name)
	}
}

func TestEnginesShareAFile(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte("n\n5\n"), 0o600))
	cfg := duckdb.Config{Path: filepath.Join(dir, "w.duckdb"), Dir: dir, Attach: map[string]string{"crm": "crm.duckdb"}}
	first := openEngine(t, cfg)
	execAll(t, first, `CREATE TABLE crm.t AS FROM 'in.csv'`)
	host, err := sql.Open("duckdb", cfg.Path)
	noError(t, err)
	noError(t, host.Close())

	noError(t, os.Symlink(cfg.Path, filepath.Join(dir, "link.duckdb")))
	cfg.Path = filepath.Join(dir, "link.duckdb")
	second := openEngine(t, cfg)
	locks := []engine.Lock{{Key: "k"}}
	unlock, err := first.Lock(t.Context(), locks)
	noError(t, err)
	if _, err := second.TryLock(t.Context(), locks); !errors.Is(err, engine.ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
	noError(t, errors.Join(unlock(), first.Close()))
	wantValue(t, second, `FROM crm.t`, "5")

	cfg.Attach = map[string]string{"CRM": "other.duckdb"}
	_, err = duckdb.Open(t.Context(), cfg)
	errorHas(t, err, "another database")
}

func TestFileHeldByAnotherProcess(t *testing.T) {
	const variable = "INTERLACE_TEST_HELD_FILE"
	if path := os.Getenv(variable); path != "" {
		for _, cfg := range []duckdb.Config{{Path: path}, {Attach: map[string]string{"held": path}}} {
			if _, err := duckdb.Open(t.Context(), cfg); !errors.Is(err, engine.ErrLocked) {
				t.Errorf("got %v, want ErrLocked", err)
			}
		}
		return
	}
	path := filepath.Join(t.TempDir(), "w.duckdb")
	openEngine(t, duckdb.Config{Path: path})
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestStatementErrors(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	execAll(t, e, `CREATE TABLE gone (n INT); -- one statement;`, `CREATE VIEW v AS FROM gone`, `DROP TABLE gone`)
	// The caret marks the byte at fault.
	for _, marked := range []string{
		"SELECT 'é',\n  ^nope", `SELECT 1 FROM ^FROM`, `SELECT ('x' || range)^::INT FROM range(1)`,
		`SELECT ';'; ^DROP VIEW v`, `SELECT 'the fault is in the view' FROM v`,
	} {
		_, err := e.Exec(t.Context(), strings.Replace(marked, "^", "", 1))
		got, ok := errors.AsType[*engine.Error](err)
		if !ok || got.Offset != strings.Index(marked, "^") || strings.ContainsAny(got.Message, "{^") {
			t.Errorf("%s: got %#v", marked, err)
		}
	}
	_, err := e.Query(t.Context(), `SELECT ? FROM nope`, 1)
	if cause, ok := errors.AsType[*duck.Error](err); !ok || cause.Type != duck.ErrorTypeCatalog {
		t.Errorf("got %#v, want the driver's catalog error", err)
	}
}

func TestDescribeMatchesCreateTable(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	execAll(t, e, `CREATE SEQUENCE s`)
	for _, query := range []string{
		`SELECT NULL AS a, 1 AS a, 2 AS A, 3 AS a_1, 1 + 1, [] AS l; -- done`,
		`PIVOT (SELECT 1 AS n, 'x' AS k) ON k USING sum(n)`,
		`SELECT nextval('s')`,
	} {
		described, err := e.Describe(t.Context(), query)
		noError(t, err)
		execAll(t, e, `CREATE OR REPLACE TABLE t AS `+query)
		wantValue(t, e, `SELECT list('{' || column_name || ' ' || column_type || '}') FROM (DESCRIBE t)`, fmt.Sprint(described))
	}
	wantValue(t, e, `FROM t`, "1")
}
