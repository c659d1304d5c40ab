package duckdb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

func openEngine(t testing.TB, cfg duckdb.Config) *duckdb.Engine {
	t.Helper()
	e, err := duckdb.Open(t.Context(), cfg)
	noError(t, err)
	t.Cleanup(func() { noError(t, e.Close()) })
	return e
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorHas(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func execAll(t testing.TB, s engine.Session, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := s.Exec(t.Context(), sql)
		noError(t, err)
	}
}

// valueOf returns the one value of a query, as text.
func valueOf(t testing.TB, s engine.Session, query string) string {
	t.Helper()
	rows, err := s.Query(t.Context(), query)
	noError(t, err)
	defer rows.Close()
	var v any
	if !rows.Next() {
		t.Fatalf("%s: no row: %v", query, rows.Err())
	}
	noError(t, rows.Scan(&v))
	return fmt.Sprint(v)
}

func wantValue(t testing.TB, s engine.Session, query, want string) {
	t.Helper()
	if got := valueOf(t, s, query); got != want {
		t.Errorf("%s:\n got %.300s\nwant %.300s", query, got, want)
	}
}

func begin(t testing.TB, e engine.Engine, opts engine.TxOptions) engine.Tx {
	t.Helper()
	tx, err := e.Begin(t.Context(), opts)
	noError(t, err)
	t.Cleanup(func() { noError(t, tx.Rollback()) })
	return tx
}
