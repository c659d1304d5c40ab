package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/internal/testserver"
)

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

func value(t *testing.T, s engine.Session, query string, args ...any) (v string) {
	t.Helper()
	rows, err := s.Query(t.Context(), query, args...)
	must(t, err)
	defer rows.Close()
	if rows.Next() {
		must(t, rows.Scan(&v))
	}
	must(t, rows.Err())
	return v
}

func TestHostDBIsGivenBackAsFound(t *testing.T) {
	db, err := sql.Open("mysql", testserver.MySQL.DSN(t)+"?parseTime=true&sql_mode='ANSI'&time_zone='%2B05:30'")
	must(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	const settings = "SELECT concat_ws(' ', @@time_zone, @@sql_mode, @@collation_connection, @@collation_server, @@group_concat_max_len, connection_id())"
	var before, after string
	must(t, db.QueryRowContext(t.Context(), settings).Scan(&before))

	e, err := mysql.Open(t.Context(), mysql.Config{DB: db})
	must(t, err)
	if got := value(t, e, settings); !strings.HasPrefix(got, "+00:00 STRICT_ALL_TABLES") {
		t.Errorf("the engine runs with %s", got)
	}
	must(t, e.Close())
	must(t, db.QueryRowContext(t.Context(), settings).Scan(&after))
	if after != before {
		t.Errorf("the host's connection has\n%s, not\n%s", after, before)
	}
}

func TestHostDBMustParseTimes(t *testing.T) {
	db, err := sql.Open("mysql", testserver.MySQL.DSN(t))
	must(t, err)
	defer db.Close()
	if _, err := mysql.Open(t.Context(), mysql.Config{DB: db}); err == nil || !strings.Contains(err.Error(), "parseTime=true") {
		t.Errorf("got %v", err)
	}
}

func TestTextComparesExactly(t *testing.T) {
	e, schema := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	exec(t, e, "CREATE SCHEMA "+schema,
		"CREATE TABLE "+schema+".t (ours text, theirs varchar(3) COLLATE utf8mb4_general_ci, n int(4) unsigned, b boolean)",
		"INSERT INTO "+schema+".t (ours) VALUES ('a'), ('A'), ('a '), ('á')")
	if got := value(t, e, "SELECT concat(count(DISTINCT ours), 'a' = 'A') FROM "+schema+".t"); got != "40" {
		t.Errorf("got %s, want 4 values and 'a' <> 'A'", got)
	}
	columns, err := e.Describe(t.Context(), "SELECT * FROM "+schema+".t")
	must(t, err)
	if got, want := fmt.Sprint(columns), "[{ours text} {theirs varchar(3) COLLATE utf8mb4_general_ci} {n int unsigned} {b tinyint(1)}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReadKeepsAFloatsDigits(t *testing.T) {
	rows, err := testserver.MySQL.Open(t).Read(t.Context(), "SELECT CAST(1.2345678 AS FLOAT) AS f")
	must(t, err)
	defer rows.Release()
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	if got := rows.RecordBatch().Column(0).ValueStr(0); !strings.HasPrefix(got, "1.234567") {
		t.Errorf("got %s", got)
	}
}

func TestCancelStopsTheServer(t *testing.T) {
	e, mark := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	await := func(count string) {
		for value(t, e, "SELECT count(*) FROM information_schema.processlist WHERE info LIKE concat('DO ', '%', ?, '%')", mark) != count {
			time.Sleep(5 * time.Millisecond)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() {
		_, err := e.Exec(ctx, "DO BENCHMARK(1e12, md5('"+mark+"'))")
		done <- err
	}()
	await("1")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	await("0")
}

func TestPublishMovesAllViewsOrNone(t *testing.T) {
	e, schema := testserver.MySQL.Open(t), testserver.MySQL.Schema(t)
	exec(t, e, "CREATE SCHEMA "+schema, "CREATE TABLE "+schema+".one AS SELECT 1 AS n", "CREATE TABLE "+schema+".two AS SELECT 2 AS n",
		"CREATE TABLE "+schema+".gone (n int)", "CREATE VIEW "+schema+".broken AS SELECT n FROM "+schema+".gone", "DROP TABLE "+schema+".gone")
	publish := func(a, b string) error {
		tx, err := e.Begin(t.Context(), engine.TxOptions{})
		must(t, err)
		name := func(table string) engine.Name { return engine.Name{Schema: schema, Table: table} }
		return errors.Join(e.Publish(t.Context(), tx, []engine.View{{Name: name("a"), Target: name(a)}, {Name: name("b"), Target: name(b)}}), tx.Commit())
	}
	must(t, publish("one", "one"))
	if publish("two", "broken") == nil {
		t.Error("published a view of what cannot be read")
	}
	both := "SELECT concat(a.n, b.n) FROM " + schema + ".a, " + schema + ".b"
	if got := value(t, e, both); got != "11" {
		t.Errorf("after a failure the views give %s", got)
	}
	must(t, publish("two", "two"))
	relations, err := e.Relations(t.Context(), "", schema)
	must(t, err)
	if got := value(t, e, both); got != "22" || len(relations) != 5 {
		t.Errorf("the views give %s, and the schema holds %v", got, relations)
	}
}
