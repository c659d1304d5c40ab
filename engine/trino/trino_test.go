package trino_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/trino"
	"github.com/interlace-go/interlace/internal/testserver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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

func TestHostDBKeepsItsTimeZone(t *testing.T) {
	db, err := sql.Open("trino", testserver.Trino.DSN(t)+"&timezone=Asia/Tokyo")
	must(t, err)
	defer db.Close()
	e, err := trino.Open(t.Context(), trino.Config{DB: db})
	must(t, err)
	ours, theirs := value(t, e, "SELECT current_timezone();"), ""
	must(t, e.Close())
	must(t, db.QueryRowContext(t.Context(), "SELECT current_timezone()").Scan(&theirs))
	if ours != "UTC" || theirs != "Asia/Tokyo" {
		t.Errorf("the engine runs in %s, and the host in %s", ours, theirs)
	}
}

func TestCatalogMustExist(t *testing.T) {
	address, _, _ := strings.Cut(testserver.Trino.DSN(t), "?")
	for _, dsn := range []string{address, address + "?catalog=missing"} {
		if _, err := trino.Open(t.Context(), trino.Config{DSN: dsn}); err == nil || !strings.Contains(err.Error(), "set catalog=") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func TestErrorsPointIntoTheQuery(t *testing.T) {
	e := testserver.Trino.Open(t)
	for _, query := range []string{"SELECT 'é', missing", "SELECT 1,\n  '🦆', missing"} {
		_, err := e.Describe(t.Context(), query)
		if failure := new(engine.Error); !errors.As(err, &failure) || failure.Offset != strings.Index(query, "missing") {
			t.Errorf("%q: got %#v", query, err)
		}
	}
}

func TestLoadSpansStatements(t *testing.T) {
	e, schema := testserver.Trino.Open(t), testserver.Trino.Schema(t)
	_, err := e.Exec(t.Context(), "CREATE SCHEMA "+schema)
	must(t, err)
	// Quotes double in the statement, so they must count twice towards its length.
	rows, err := e.Read(t.Context(), "SELECT n, rpad('', 1000, '''') AS s FROM UNNEST(sequence(1, 1200)) t(n)")
	must(t, err)
	defer rows.Release()
	n, err := e.Load(t.Context(), engine.Name{Schema: schema, Table: "t"}, rows)
	must(t, err)
	if got := value(t, e, "SELECT format('%d %d', sum(n), sum(length(s))) FROM "+schema+".t"); n != 1200 || got != "720600 1200000" {
		t.Errorf("loaded %d rows with the sums %s", n, got)
	}
}

func TestJoinMatchesAColumnOfOnlyNulls(t *testing.T) {
	e, schema := testserver.Trino.Open(t), testserver.Trino.Schema(t)
	for _, statement := range []string{
		"CREATE SCHEMA " + schema,
		"CREATE TABLE " + schema + ".a AS SELECT * FROM (VALUES (1, 'a'), (2, NULL), (3, 'b'), (4, 'c')) v (n, k)",
		"CREATE TABLE " + schema + ".b AS SELECT 2 AS n, CAST(NULL AS varchar) AS k",
	} {
		_, err := e.Exec(t.Context(), statement)
		must(t, err)
	}
	for _, same := range []string{e.Dialect().Same("a.k", "b.k"), e.Dialect().SameKey("a.k", "b.k", "varchar")} {
		if got := value(t, e, "SELECT count(*) FROM "+schema+".a JOIN "+schema+".b ON a.n = b.n AND "+same); got != "1" {
			t.Errorf("%s matches %s rows", same, got)
		}
	}
}
