package mysql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/internal/testserver"
)

// These tests share the server with an application, and set it up as its administrators might.

func application(t *testing.T) *sql.DB {
	db, err := sql.Open("mysql", testserver.MySQL.DSN(t)+"?innodb_lock_wait_timeout=1")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// awaitState returns once a statement that names schema is in the state, or done has an error.
func awaitState(t *testing.T, e engine.Engine, schema, state string, done chan error) {
	const query = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE concat('%', ?, '%') AND state LIKE ?"
	for value(t, e, query, schema, state) == "0" && len(done) == 0 {
		time.Sleep(time.Millisecond)
	}
}

func TestBuildLocksNoSourceRows(t *testing.T) {
	e, schema := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	exec(t, e, "CREATE SCHEMA "+schema, "CREATE TABLE "+schema+".source (n int PRIMARY KEY, v int)",
		"INSERT INTO "+schema+".source VALUES (1, 1)", "CREATE TABLE "+schema+".built (n int)")
	done := make(chan error, 1)
	go func() {
		_, err := e.Exec(t.Context(), "INSERT INTO "+schema+".built SELECT n + sleep(3 * v) FROM "+schema+".source")
		done <- err
	}()
	awaitState(t, e, schema, "User sleep", done)
	_, err := application(t).ExecContext(t.Context(), "UPDATE "+schema+".source SET v = 2")
	must(t, errors.Join(err, <-done))
}

func TestReadersPassAWaitingPublish(t *testing.T) {
	e, schema := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	exec(t, e, "CREATE SCHEMA "+schema, "CREATE TABLE "+schema+".one AS SELECT 1 AS n", "CREATE TABLE "+schema+".two AS SELECT 2 AS n")
	publish := func(table string) error {
		tx, err := e.Begin(t.Context(), engine.TxOptions{})
		if err != nil {
			return err
		}
		view := engine.View{Name: engine.Name{Schema: schema, Table: "a"}, Target: engine.Name{Schema: schema, Table: table}}
		return errors.Join(e.Publish(t.Context(), tx, []engine.View{view}), tx.Commit())
	}
	must(t, publish("one"))
	read := "SELECT n FROM " + schema + ".a"
	slow, err := application(t).BeginTx(t.Context(), nil)
	must(t, err)
	must(t, slow.QueryRowContext(t.Context(), read).Scan(new(int)))

	done := make(chan error, 1)
	go func() { done <- publish("two") }()
	awaitState(t, e, schema, "Waiting for%lock", done)
	before := value(t, e, read)
	_, err = testserver.MySQL.OpenDSN(t, testserver.MySQL.DSN(t)+"?lock_wait_timeout=1").Exec(t.Context(), "DROP TABLE "+schema+".one")
	if !errors.Is(err, engine.ErrLocked) {
		t.Errorf("dropping a table in use: got %v", err)
	}
	must(t, errors.Join(slow.Commit(), <-done))
	if after := value(t, e, read); before != "1" || after != "2" {
		t.Errorf("read %s, then %s", before, after)
	}
}

func TestDatesOutsideTheCalendarAreRefused(t *testing.T) {
	e, schema := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	exec(t, e, "CREATE SCHEMA "+schema, "CREATE TABLE "+schema+".t (n int, d date, ts datetime(3))", "INSERT INTO "+schema+`.t VALUES
		(1, '2024-03-01', '2024-03-01 10:00:00.5'), (2, '0001-01-01', NULL), (3, '2024-03-00', '2024-00-10'), (4, '0000-00-00', NULL)`)
	for query, want := range map[string]string{
		"SELECT d FROM %s.t WHERE n < 3 ORDER BY n DESC; -- newest": "0001-01-01 2024-03-01",
		"SELECT ts FROM %s.t ORDER BY n LIMIT 1":                    "2024-03-01 10:00:00.5",
		"SELECT d FROM %s.t WHERE n = 3":                            `column "d": 2024-03-00 does not fit`,
		"SELECT ts FROM %s.t WHERE n = 3":                           `column "ts": 2024-00-10`,
		"SELECT d FROM %s.t WHERE n = 4":                            `column "d": 0000-00-00 does not fit`,
	} {
		rows, err := e.Read(t.Context(), fmt.Sprintf(query, schema))
		must(t, err)
		var got []string
		for rows.Next() {
			for i := range int(rows.RecordBatch().NumRows()) {
				got = append(got, strings.Replace(rows.RecordBatch().Column(0).ValueStr(i), "T", " ", 1))
			}
		}
		if got := fmt.Sprint(got, rows.Err()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
		rows.Release()
	}
}

func TestConformanceWhereTablesNeedKeys(t *testing.T) {
	if strings.Contains(value(t, testserver.MySQL.Open(t), "SELECT VERSION()"), "MariaDB") {
		t.Skip("MariaDB has the rule only for the whole server")
	}
	dsn := testserver.MySQL.DSN(t) + "?sql_require_primary_key=ON"
	enginetest.Run(t, func(t *testing.T) engine.Engine { return testserver.MySQL.OpenDSN(t, dsn) })
}

func TestAStandInTakesEnumsAndSets(t *testing.T) {
	e := testserver.MySQL.Open(t)
	standIn := e.Dialect().Spelling.NoRows([]engine.Column{{Name: "e", Type: "enum('z','a')"}, {Name: "s", Type: "set('z','a')"}})
	if n := value(t, e, "SELECT count(*) FROM "+standIn+" AS unbuilt WHERE e = s"); n != "0" {
		t.Errorf("it has %s rows", n)
	}
}
