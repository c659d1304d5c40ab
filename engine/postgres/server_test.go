package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
)

// These tests set a server up as its administrators might.

// withSettings opens a new database whose sessions start with the settings.
func withSettings(t *testing.T, settings ...string) *postgres.Engine {
	t.Helper()
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	admin := open(t, postgres.Config{DSN: dsn})
	for _, setting := range settings {
		exec(t, admin, "ALTER DATABASE "+value(t, admin, "SELECT current_database()")+" SET "+setting)
	}
	return open(t, postgres.Config{DSN: dsn})
}

func wantError(t *testing.T, s engine.Session, query, part string) {
	t.Helper()
	if _, err := s.Exec(t.Context(), query); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s: got %v, want an error with %q", query, err, part)
	}
}

func TestValuesPrintAlikeOnEveryServer(t *testing.T) {
	e := withSettings(t, "DateStyle = 'SQL, DMY'", "IntervalStyle = iso_8601", "extra_float_digits = -3", "bytea_output = escape")
	want(t, e, `SELECT concat_ws(' ', DATE '2024-03-01', INTERVAL '1 day', 1 / 3::float8, 'a'::bytea)`, `2024-03-01 1 day 0.3333333333333333 \x61`)
}

func TestIdleTimeoutSparesATransaction(t *testing.T) {
	e := withSettings(t, "idle_in_transaction_session_timeout = 200")
	tx := begin(t, e, engine.TxOptions{})
	exec(t, tx, "CREATE TABLE t ()")
	must(t, tx.(engine.Resetter).Reset(t.Context()))
	time.Sleep(500 * time.Millisecond)
	must(t, tx.Commit())
}

func TestWaitsKeepToLockTimeout(t *testing.T) {
	e := withSettings(t, "lock_timeout = 300")
	exec(t, e, "CREATE TABLE one AS SELECT 1 AS n", "CREATE TABLE two AS SELECT 2 AS n")
	must(t, publish(t, e, "a", "one", "b", "one"))
	want(t, begin(t, e, engine.TxOptions{}), "SELECT n FROM a", "1")

	if err := publish(t, e, "a", "two"); !errors.Is(err, engine.ErrLocked) || !strings.Contains(err.Error(), "lock_timeout") {
		t.Errorf("publishing: got %v", err)
	}
	if _, err := e.Exec(t.Context(), "DROP TABLE public.one CASCADE"); !errors.Is(err, engine.ErrLocked) {
		t.Errorf("dropping: got %v", err)
	}
	must(t, publish(t, e, "b", "two"))
	tx := begin(t, e, engine.TxOptions{})
	exec(t, tx, "ALTER TABLE two ADD COLUMN m int")
	want(t, tx, "SHOW lock_timeout", "300ms")
}

func TestReadersPassAWaitingStatement(t *testing.T) {
	for name, change := range map[string]func(*testing.T, engine.Engine) error{
		"publish": func(t *testing.T, e engine.Engine) error { return publish(t, e, "a", "two") },
		"alter": func(t *testing.T, e engine.Engine) error {
			_, err := e.Exec(t.Context(), "ALTER TABLE one ADD COLUMN m int")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := fresh(t)
			exec(t, e, "CREATE TABLE one AS SELECT 1 AS n", "CREATE TABLE two AS SELECT 2 AS n")
			must(t, publish(t, e, "a", "one"))
			slow := begin(t, e, engine.TxOptions{})
			want(t, slow, "SELECT n FROM a", "1")

			done := make(chan error, 1)
			go func() { done <- change(t, e) }()
			const waiting = `SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND NOT granted`
			for value(t, e, waiting) == "0" && len(done) == 0 {
				time.Sleep(time.Millisecond)
			}
			want(t, e, "SELECT n FROM a", "1")
			must(t, slow.Commit())
			must(t, <-done)
		})
	}
}

func TestOlderSnapshotNeverSeesAnEmptyView(t *testing.T) {
	e := fresh(t)
	exec(t, e, "CREATE TABLE one AS SELECT 1 AS n")
	must(t, publish(t, e, "a", "one", "b", "one"))
	older := begin(t, e, engine.TxOptions{Snapshot: true})
	want(t, older, "SELECT 1", "1")
	exec(t, e, "CREATE TABLE two AS SELECT 2 AS n")
	must(t, publish(t, e, "a", "two", "b", "one"))

	want(t, older, "SELECT n FROM b", "1")
	wantError(t, older, "SELECT count(*) FROM a", "run the transaction again")
	want(t, begin(t, e, engine.TxOptions{Snapshot: true}), "SELECT n FROM a", "2")
}

// The roles below are built in, so the tests leave none behind.

func TestRowSecurityFailsUnlessAccepted(t *testing.T) {
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	exec(t, open(t, postgres.Config{DSN: dsn}), "CREATE TABLE t AS SELECT generate_series(1, 3) AS n", "GRANT SELECT ON t TO pg_monitor",
		"ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON t USING (n = 1)")
	wantError(t, open(t, postgres.Config{DSN: dsn + "&role=pg_monitor"}), "SELECT count(*) FROM t", "row-level security")
	want(t, open(t, postgres.Config{DSN: dsn + "&role=pg_monitor&row_security=on"}), "SELECT count(*) FROM t", "1")
}

func TestViewWithOtherRightsStaysReadable(t *testing.T) {
	for name, change := range map[string]string{"owner": "OWNER TO pg_monitor", "invoker": "SET (security_invoker)"} {
		t.Run(name, func(t *testing.T) {
			e := fresh(t)
			exec(t, e, "CREATE TABLE one AS SELECT 1 AS n", "CREATE TABLE two AS SELECT 2 AS n", "CREATE TABLE three AS SELECT 'x' AS s, 3 AS n")
			must(t, publish(t, e, "a", "one"))
			exec(t, e, "ALTER VIEW a "+change, "GRANT SELECT ON a, one TO pg_monitor")
			for table, n := range map[string]string{"two": "2", "three": "3"} {
				must(t, publish(t, e, "a", table))
				reader := begin(t, e, engine.TxOptions{})
				exec(t, reader, "SET LOCAL ROLE pg_monitor")
				want(t, reader, "SELECT n FROM a", n)
				must(t, reader.Rollback())
			}
			exec(t, e, "ALTER TABLE two ENABLE ROW LEVEL SECURITY")
			must(t, publish(t, e, "a", "two"))
			if err := publish(t, e, "a", "three"); err == nil || !strings.Contains(err.Error(), "row-level security") {
				t.Errorf("a table's policies were left behind: %v", err)
			}
		})
	}
}

func TestPublicationOfAllTables(t *testing.T) {
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	_, err := open(t, postgres.Config{DSN: dsn}).DB().ExecContext(t.Context(), `CREATE SCHEMA interlace__main;
		CREATE TABLE interlace__main.older (n int); CREATE TABLE public.theirs (n int); CREATE PUBLICATION everything FOR ALL TABLES`)
	must(t, err)
	e := open(t, postgres.Config{DSN: dsn})
	rows, err := e.Read(t.Context(), "SELECT 1 AS n")
	must(t, err)
	defer rows.Release()
	_, err = e.Load(t.Context(), engine.Name{Schema: "public", Table: "loaded"}, rows)
	must(t, err)
	exec(t, e, `CREATE TABLE public."it's new" AS SELECT 1 AS n`, "CREATE TABLE IF NOT EXISTS public.theirs (n int)",
		`UPDATE "it's new" SET n = 2`, "DELETE FROM loaded", "DELETE FROM interlace__main.older")
	want(t, e, "SELECT relreplident FROM pg_class WHERE relname = 'theirs'", "d")
}

func TestResetKeepsTheHostsSettings(t *testing.T) {
	t.Parallel()
	config, err := pgxpool.ParseConfig(testserver.Postgres.DSN(t))
	must(t, err)
	config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, "SET search_path = app, public; SET ROLE pg_monitor")
		return err
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(pool.Close)
	tx := begin(t, open(t, postgres.Config{Pool: pool}), engine.TxOptions{Snapshot: true})
	const state = `SELECT concat_ws(' ', current_user, current_setting('search_path'), current_setting('TimeZone'), nullif(current_setting('app.key', true), ''))`
	want(t, tx, state, "pg_monitor app, public UTC")
	exec(t, tx, "SET search_path = other", "SET LOCAL TimeZone = 'Asia/Tokyo'", "SET app.key = 1", "SET ROLE pg_read_all_data")
	must(t, tx.(engine.Resetter).Reset(t.Context()))
	want(t, tx, state, "pg_monitor app, public UTC")
	want(t, tx, "SHOW transaction_isolation", "repeatable read")
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	dsn := testserver.ThroughPgBouncer(t, testserver.Postgres.DSN(t))
	e := open(t, postgres.Config{DSN: dsn})
	other, err := sql.Open("pgx", dsn+"&default_query_exec_mode=exec")
	must(t, err)
	defer other.Close()

	tx := begin(t, e, engine.TxOptions{Discard: true})
	pid := value(t, tx, "SELECT pg_backend_pid()")
	exec(t, tx, "SET work_mem = '77MB'", "CREATE TEMP TABLE left_behind ()", "SET ROLE pg_monitor")
	must(t, tx.Commit())
	var got string
	must(t, other.QueryRowContext(t.Context(), `SELECT concat_ws(' ', pg_backend_pid(), current_setting('work_mem') = '77MB',
		current_user = session_user, to_regclass('left_behind'))`).Scan(&got))
	if got != pid+" f t" {
		t.Errorf("the next client of connection %s has %q", pid, got)
	}

	var clients errgroup.Group
	for _, query := range []string{"SELECT $1::int", "SELECT $1::int + 0", "SELECT $1::bigint", "SELECT $1::numeric"} {
		clients.Go(func() (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				err = e.DB().QueryRowContext(t.Context(), query, i).Scan(new(int))
			}
			return err
		})
	}
	must(t, clients.Wait())
	enginetest.Run(t, func(t *testing.T) engine.Engine { return open(t, postgres.Config{DSN: dsn}) })
}
