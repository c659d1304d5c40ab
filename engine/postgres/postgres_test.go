package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
)

func open(t *testing.T, cfg postgres.Config) *postgres.Engine {
	t.Helper()
	e, err := postgres.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func fresh(t *testing.T) *postgres.Engine {
	t.Helper()
	t.Parallel()
	return open(t, postgres.Config{DSN: testserver.Postgres.DSN(t)})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, s engine.Session, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := s.Exec(t.Context(), statement)
		must(t, err)
	}
}

func value(t *testing.T, s engine.Session, query string, args ...any) string {
	t.Helper()
	rows, err := s.Query(t.Context(), query, args...)
	must(t, err)
	defer rows.Close()
	var v sql.NullString
	if rows.Next() {
		must(t, rows.Scan(&v))
	}
	must(t, rows.Err())
	return v.String
}

func want(t *testing.T, s engine.Session, query, expected string) {
	t.Helper()
	if got := value(t, s, query); got != expected {
		t.Errorf("%s\n got %q\nwant %q", query, got, expected)
	}
}

func begin(t *testing.T, e engine.Engine, opts engine.TxOptions) engine.Tx {
	t.Helper()
	tx, err := e.Begin(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, tx.Rollback()) })
	return tx
}

func onePool(t *testing.T) *pgxpool.Pool {
	pool, err := pgxpool.New(context.Background(), testserver.Postgres.DSN(t)+"&pool_max_conns=1&timezone=Asia/Kolkata")
	must(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func TestHostPoolIsGivenBackAsFound(t *testing.T) {
	t.Parallel()
	pool := onePool(t)
	e := open(t, postgres.Config{Pool: pool})
	want(t, e, "SHOW TimeZone", "UTC")
	tx := begin(t, e, engine.TxOptions{Discard: true})
	exec(t, tx, "SET work_mem = '77MB'")
	must(t, tx.Commit())
	tx = begin(t, e, engine.TxOptions{})
	want(t, tx, "SHOW TimeZone", "UTC")
	must(t, tx.Rollback())
	must(t, e.Close())

	var zone, memory string
	must(t, pool.QueryRow(t.Context(), "SELECT current_setting('TimeZone'), current_setting('work_mem')").Scan(&zone, &memory))
	if zone != "Asia/Kolkata" || memory == "77MB" {
		t.Errorf("the host's connection has TimeZone %s and work_mem %s", zone, memory)
	}
}

func TestHostDBStaysOpen(t *testing.T) {
	t.Parallel()
	db, err := sql.Open("pgx", testserver.Postgres.DSN(t))
	must(t, err)
	defer db.Close()
	e := open(t, postgres.Config{DB: db})
	unlock, err := e.Lock(t.Context(), []engine.Lock{{Key: "a"}})
	must(t, err)
	must(t, unlock())
	must(t, e.Close())
	must(t, db.PingContext(t.Context()))
}

func TestPoolOfOneDoesNotDeadlock(t *testing.T) {
	t.Parallel()
	e := open(t, postgres.Config{Pool: onePool(t)})
	unlock, err := e.Lock(t.Context(), []engine.Lock{{Key: "a"}})
	must(t, err)
	rows, err := e.Read(t.Context(), "SELECT generate_series(1, 20000) AS n")
	must(t, err)
	defer rows.Release()
	tx := begin(t, e, engine.TxOptions{})
	_, err = tx.Load(t.Context(), engine.Name{Table: "copied"}, rows)
	must(t, err)
	must(t, tx.Commit())
	must(t, unlock())
	want(t, e, "SELECT sum(n) FROM copied", "200010000")
}

func TestLoadFromTheSameTransaction(t *testing.T) {
	tx := begin(t, fresh(t), engine.TxOptions{})
	exec(t, tx, "CREATE TABLE a AS SELECT n, repeat('x', 500) AS s FROM generate_series(1, 20000) n")
	rows, err := tx.Read(t.Context(), "SELECT * FROM a; -- all of it")
	must(t, err)
	defer rows.Release()
	_, err = tx.Load(t.Context(), engine.Name{Table: "b"}, rows)
	must(t, err)
	exec(t, tx, "DROP TABLE a")
	want(t, tx, "SELECT sum(n) || ' ' || sum(length(s)) FROM b", "200010000 10000000")
	must(t, tx.Commit())
}

func TestQuestionMarks(t *testing.T) {
	e := fresh(t)
	if got := value(t, e, `SELECT '?' || $$?$$ /* ? */ || ?::text AS "?" LIMIT?`, "x", 1); got != "??x" {
		t.Errorf("got %q", got)
	}
	want(t, e, `SELECT '{"a":1}'::jsonb ? 'a'`, "true")

	const query = "SELECT 'é', ?::int, ?::int, missing"
	_, err := e.Exec(t.Context(), query, 1, 2)
	if failure := new(engine.Error); !errors.As(err, &failure) || failure.Offset != strings.Index(query, "missing") {
		t.Errorf("got %#v, want the offset of the missing column", err)
	}
}

func TestRead(t *testing.T) {
	e := fresh(t)
	for _, c := range []struct{ values, want string }{
		{"(1.5), (NULL)", "decimal(38, 9) [1.5 (null)]"},
		{"(1.5), (100.125)", "decimal(38, 9) [1.5 100.125]"},
		{"(1e28), (0.5000000000000000)", "decimal(38, 9) [10000000000000000000000000000 0.5]"},
		{"((1 / 3.0)::numeric(78,20))", "decimal(38, 20) [0.33333333333333333333]"},
		{"(12000::numeric(5,-3))", "decimal(38, 0) [12000]"},
		{"(ARRAY[1.5, 2.25])", "list<item: decimal(38, 9), nullable> [[1.5 2.25]]"},
		{"('a'::char(3))", `utf8 ["a"]`},
		{`('{"a": 1}'::jsonb)`, `utf8 ["{\"a\": 1}"]`},
		{"('10.0.0.1'::inet)", `utf8 ["10.0.0.1"]`},
		{"(1 / 3.0)", `column "v": 0.33333333333333333333 does not fit DECIMAL(38,9)`},
		{"('NaN'::numeric)", `column "v": a numeric is NaN`},
		{"(ARRAY[[1], [2]])", `column "v": an array has more than one dimension`},
	} {
		if got := firstColumn(e.Read(t.Context(), "SELECT * FROM (VALUES "+c.values+") t(v)")); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.values, got, c.want)
		}
	}
}

func firstColumn(rows array.RecordReader, err error) string {
	if err != nil {
		return err.Error()
	}
	defer rows.Release()
	if !rows.Next() {
		return fmt.Sprint(rows.Err())
	}
	column := rows.RecordBatch().Column(0)
	return fmt.Sprint(column.DataType(), " ", column)
}

func TestHostsSettingsReachNobodyElse(t *testing.T) {
	e := fresh(t)
	e.DB().SetMaxOpenConns(1)
	_, err := e.DB().ExecContext(t.Context(), "SET search_path = other; SET TimeZone = 'Asia/Kolkata'")
	must(t, err)
	var got string
	must(t, e.DB().QueryRowContext(t.Context(), "SELECT current_schema() || current_setting('TimeZone')").Scan(&got))
	if got != "publicUTC" {
		t.Errorf("the next caller has %s", got)
	}
	want(t, e, "SELECT current_schema()", "public")
}
