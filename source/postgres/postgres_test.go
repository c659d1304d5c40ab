package postgres_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/postgres"
	"github.com/interlace-go/interlace/source/sourcetest"
)

// app is a database of its own, and a warehouse that follows it.
type app struct {
	*testing.T
	db     *pgx.Conn
	source postgres.Source
	wh     *interlace.Warehouse
	log    strings.Builder
}

func newApp(t *testing.T, schema string, tables ...string) *app {
	a := &app{T: t, source: postgres.Source{DSN: testserver.Postgres.DSN(t), Slot: strings.ToLower(rand.Text()), Tables: tables}}
	var err error
	a.db, err = pgx.Connect(t.Context(), a.source.DSN)
	a.must(err)
	t.Cleanup(func() { a.must(errors.Join(a.source.Drop(context.Background()), a.db.Close(context.Background()))) })
	a.exec(schema)
	return a
}

func (a *app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) exec(sql string) {
	a.Helper()
	_, err := a.db.Exec(a.Context(), sql)
	a.must(err)
}

func (a *app) build() error {
	if a.wh == nil {
		var err error
		a.wh, err = interlace.Open(a.Context(), interlace.Config{Logger: slog.New(slog.NewTextHandler(&a.log, nil))})
		a.must(err)
		a.Cleanup(func() { a.must(a.wh.Close()) })
	}
	reg, feed := interlace.NewRegistry(), source.New("app", a.source)
	for _, table := range a.source.Tables {
		a.must(reg.Register(feed.Model(strings.Trim(table, `"`), table)))
	}
	_, err := a.wh.Build(a.Context(), reg)
	return err
}

// agree builds, and runs a query of one text on both sides.
func (a *app) agree(query string) {
	a.Helper()
	a.must(a.build())
	var got, want string
	a.must(a.wh.DB().QueryRowContext(a.Context(), query).Scan(&got))
	a.must(a.db.QueryRow(a.Context(), query).Scan(&want))
	if got != want {
		a.Fatalf("%s:\n got %.200s\nwant %.200s", query, got, want)
	}
}

func (a *app) wantCopies(n int) {
	a.Helper()
	if got := strings.Count(a.log.String(), "copying every table again"); got != n {
		a.Fatalf("the tables were copied again %d times, want %d:\n%s", got, n, &a.log)
	}
}

func TestConformance(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.System {
		a := newApp(t, "CREATE TABLE notes (id bigint PRIMARY KEY, note text)", "notes")
		return sourcetest.System{
			Source: a.source, Table: "notes",
			Put: func(ctx context.Context, id int64, note string) error {
				_, err := a.db.Exec(ctx, "INSERT INTO notes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET note = $2", id, note)
				return err
			},
			Remove: func(ctx context.Context, id int64) error {
				_, err := a.db.Exec(ctx, "DELETE FROM notes WHERE id = $1", id)
				return err
			},
		}
	})
}

func TestValuesAreTheSameInCopyAndStream(t *testing.T) {
	a := newApp(t, `CREATE DOMAIN cents AS numeric(9,2); CREATE TYPE mood AS ENUM ('ok');
		CREATE TABLE "Odd One" (id int PRIMARY KEY, b bool, s smallint, f real, d float8, n numeric, c cents, raw bytea, u uuid, day date, t time,
			ts timestamp, tz timestamptz, never timestamptz, j jsonb, list int[], m mood, i interval, blank text, missing text, twice int GENERATED ALWAYS AS (id * 2) STORED)`, `"Odd One"`)
	insert := func(id string) {
		a.exec(`INSERT INTO "Odd One" VALUES (` + id + `, true, -3, 0.1, '-Infinity', 12345678901234567890.123456789, 1.5, '\x00ff5c', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
			'0044-03-15 BC', '24:00', '2024-02-29 10:00:00.123456', '2024-02-29 10:00+09', 'infinity', '{"a": 1}', '{1,NULL}', 'ok', '1 month', '', NULL)`)
		a.must(a.build())
	}
	insert("1")
	insert("2")
	var rows int
	var got string
	a.must(a.wh.DB().QueryRowContext(t.Context(), `SELECT count(*), concat_ws('|', b, s, f, d, n, c, hex(raw), u, day, t, ts, epoch(tz), never, j, list, m, i, blank, missing IS NULL) FROM "Odd One" GROUP BY ALL`).Scan(&rows, &got))
	const want = `true|-3|0.1|-inf|12345678901234567890.123456789|1.50|00FF5C|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|0044-03-15 (BC)|24:00:00|2024-02-29 10:00:00.123456|1709168400.0|infinity|{"a": 1}|{1,NULL}|ok|1 mon||true`
	if rows != 2 || got != want {
		t.Errorf("got %d of\n%s, want\n%s", rows, got, want)
	}
}

func TestLargeValuesAndTruncate(t *testing.T) {
	for _, identity := range []string{"DEFAULT", "FULL"} {
		t.Run(identity, func(t *testing.T) {
			a := newApp(t, `CREATE TABLE docs (id int PRIMARY KEY, n int, body text); ALTER TABLE docs ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY `+identity+`;
				INSERT INTO docs SELECT i, 0, repeat(i::text, 10000) FROM generate_series(1, 3) i`, "docs")
			const all = "SELECT coalesce(string_agg(concat(id, n, md5(body)), ' ' ORDER BY id), '') FROM docs"
			a.agree(all)
			for _, change := range []string{
				"UPDATE docs SET n = 1 WHERE id < 3",
				"UPDATE docs SET id = 9 WHERE id = 1; UPDATE docs SET id = 1 WHERE id = 2; UPDATE docs SET n = 5",
				"TRUNCATE docs; INSERT INTO docs VALUES (4, 0, repeat('x', 10000)); UPDATE docs SET n = 1",
				"TRUNCATE docs",
			} {
				a.exec(change)
				a.agree(all)
			}
			a.wantCopies(0)
		})
	}
}

func TestCopiesAgainWhenItMust(t *testing.T) {
	a := newApp(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY); INSERT INTO t VALUES (1); INSERT INTO u VALUES (7)", "t")
	a.agree("SELECT sum(id)::text FROM t")
	a.exec("ALTER TABLE t ADD n int DEFAULT 5")
	a.agree("SELECT sum(id + n)::text FROM t")
	a.wantCopies(1)

	a.exec("ALTER TABLE t ADD brief int; INSERT INTO t VALUES (2); ALTER TABLE t DROP brief")
	a.agree("SELECT sum(id + n)::text FROM t")
	a.wantCopies(2)

	a.must(a.source.Drop(t.Context()))
	if _, err := a.source.Lag(t.Context()); !errors.Is(err, interlace.ErrNotFound) {
		t.Errorf("the lag of a dropped slot: %v", err)
	}
	a.exec("DELETE FROM t WHERE id = 1")
	a.agree("SELECT sum(id + n)::text FROM t")
	a.wantCopies(3)

	a.source.Tables = []string{"t", "u"}
	a.agree("SELECT sum(id)::text FROM u")
	a.exec("INSERT INTO u SELECT generate_series(10, 2000)")
	if lag, err := a.source.Lag(t.Context()); err != nil || lag < 50_000 {
		t.Errorf("the lag is %d, %v", lag, err)
	}
	a.agree("SELECT sum(id)::text FROM u")
	a.wantCopies(4)
}

func TestNeverBreaksTheApplication(t *testing.T) {
	a := newApp(t, `CREATE TABLE keyless (n int); CREATE TABLE deferred (n int PRIMARY KEY DEFERRABLE); CREATE TABLE muted (n int PRIMARY KEY);
		ALTER TABLE muted REPLICA IDENTITY NOTHING; CREATE TABLE fine (n int PRIMARY KEY)`)
	refused := func(table string) {
		t.Helper()
		if err := a.build(); !errors.Is(err, interlace.ErrInvalid) || !strings.Contains(err.Error(), table+": ") {
			t.Errorf("%s: got %v", table, err)
		}
		a.exec("INSERT INTO " + table + " VALUES (1); UPDATE " + table + " SET n = 2")
	}
	for _, table := range []string{"keyless", "deferred", "muted"} {
		a.source.Tables = []string{"fine", table}
		refused(table)
	}
	var made int
	a.must(a.db.QueryRow(t.Context(), "SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots WHERE database = current_database()").Scan(&made))
	if made > 0 {
		t.Errorf("%d slots and publications were left", made)
	}
	a.source.Tables = []string{"fine"}
	a.must(a.build())
	a.exec("ALTER TABLE fine DROP CONSTRAINT fine_pkey")
	refused("fine")
}

func TestNumbersAreNeverRounded(t *testing.T) {
	a := newApp(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric)", "t")
	a.must(a.build())
	a.exec("INSERT INTO t VALUES (1, 0.1234567891)")
	if err := a.build(); err == nil || !strings.Contains(err.Error(), "column n") {
		t.Errorf("got %v", err)
	}
	a.source.Types = map[string]map[string]string{"t": {"n": "DECIMAL(20,10)"}}
	a.agree("SELECT n::text FROM t")
}

func TestPublicationIsKeptRight(t *testing.T) {
	a := newApp(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)", "t", "u")
	a.must(a.build())
	alter := "ALTER PUBLICATION interlace_" + a.source.Slot
	for _, sql := range []string{alter + " DROP TABLE t", "INSERT INTO t VALUES (3)", alter + " ADD TABLE t"} {
		a.exec(sql)
	}
	a.agree("SELECT count(*)::text FROM t")

	a.source.Tables = []string{"t"}
	a.must(a.build())
	a.exec("ALTER TABLE u DROP CONSTRAINT u_pkey; UPDATE u SET id = 2")
}
