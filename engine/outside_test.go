package engine_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

// This file is an adapter as another module would write it, with public packages only. Its
// database is a DuckDB that takes names in backticks, and has shout in the place of upper.

var teal = &engine.Dialect{
	SQL:           engine.DefineSQL("teal", engine.Syntax{Backticks: true}),
	Transactional: true,
	TempTables:    true,
	LateViews:     true,
	Translation: &engine.Translation{
		Forms: map[string]string{"upper": "shout({0})"},
		Lacks: map[string]string{"md5": "teal has no digests"},
	},
}

// toDuckDB spoils what is not in the dialect, so that it fails.
var toDuckDB = strings.NewReplacer("`", `"`, `"`, "!", "shout(", "upper(", "UPPER(", "missing(").Replace

type tealSession struct{ engine.Session }

func (tealSession) Dialect() *engine.Dialect { return teal }

func (s tealSession) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return s.Session.Exec(ctx, toDuckDB(sql), args...)
}

func (s tealSession) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	return s.Session.Query(ctx, toDuckDB(sql), args...)
}

func (s tealSession) Describe(ctx context.Context, query string) ([]engine.Column, error) {
	return s.Session.Describe(ctx, toDuckDB(query))
}

func (s tealSession) Read(ctx context.Context, query string) (array.RecordReader, error) {
	return s.Session.Read(ctx, toDuckDB(query))
}

type tealEngine struct {
	tealSession
	db engine.Engine
}

type tealTx struct {
	tealSession
	tx engine.Tx
}

func (t tealTx) Commit() error    { return t.tx.Commit() }
func (t tealTx) Rollback() error  { return t.tx.Rollback() }
func (e tealEngine) Close() error { return e.db.Close() }

func (e tealEngine) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	tx, err := e.db.Begin(ctx, opts)
	return tealTx{tealSession{tx}, tx}, err
}

func (e tealEngine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return e.db.Publish(ctx, tx.(tealTx).tx, views)
}

func TestAnOutsideAdapterAddsADialect(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := duckdb.Open(t.Context(), duckdb.Config{})
	must(err)
	defer db.Close()
	wh, err := interlace.Open(t.Context(), interlace.Config{Engines: map[string]engine.Engine{"teal": tealEngine{tealSession{db}, db}}})
	must(err)
	defer wh.Close()

	reg := interlace.NewRegistry()
	must(reg.Register(
		interlace.Model{Name: "birds", SQL: "FROM (VALUES ('wren', 1), ('wren', 2), ('kite', 3)) AS v (name, n)"},
		interlace.Model{
			Name: "latest", Engine: "teal", Checks: []check.Check{check.Unique("name")},
			SQL: "SELECT upper(name) AS name, n FROM birds QUALIFY row_number() OVER (PARTITION BY name ORDER BY n DESC) = 1",
		},
		interlace.Model{Name: "native", Engine: "teal", Dialect: teal.SQL, SQL: "SELECT shout('a') AS `it's`"},
		interlace.Model{Name: "back", SQL: `SELECT string_agg(name || n || "it's", ' ' ORDER BY n) AS s FROM latest, native`},
	))
	_, err = wh.Build(t.Context(), reg)
	must(err)
	var got string
	must(wh.DB().QueryRowContext(t.Context(), "FROM back").Scan(&got))
	if got != "WREN2A KITE3A" {
		t.Errorf("got %q", got)
	}

	must(reg.Register(interlace.Model{Name: "hashed", Engine: "teal", SQL: "SELECT md5(name) AS h FROM latest"}))
	_, err = interlace.NewPlanner(wh, reg).Plan(t.Context(), interlace.PlanOptions{})
	if err == nil || !strings.Contains(err.Error(), "md5 has no faithful form in teal: teal has no digests") {
		t.Errorf("got %v", err)
	}
}
