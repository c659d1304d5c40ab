package generic_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/engine/generic"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/translate"
	"github.com/interlace-go/interlace/sqlast"
)

var update = flag.Bool("update", false, "rewrite testdata/vendors.golden")

// No server checks this output. The test shows when it changes, and lets it be read against a vendor's reference.
func TestVendorsGolden(t *testing.T) {
	parser := newParser(t)
	var out strings.Builder
	for _, p := range vendors("eu") {
		d := generic.DialectOf(p)
		fmt.Fprintf(&out, "-- %s\n", p.SQL)
		table, view := engine.Name{Schema: "s", Table: "t"}, engine.Name{Schema: "s", Table: "v"}
		for _, statement := range []string{
			"CREATE SCHEMA IF NOT EXISTS " + d.Quote("s"),
			"CREATE TABLE " + d.Table(table) + " AS WITH a AS (SELECT * FROM u AS " + d.Quote("_input") + ") SELECT * FROM (WITH b AS (SELECT n FROM a) SELECT n FROM b) AS " + d.Quote("_model"),
			"CREATE OR REPLACE VIEW " + d.Table(view) + " AS SELECT * FROM " + d.Table(table),
			d.Rename(table, view),
		} {
			fmt.Fprintln(&out, generic.Respell(p, statement))
		}
		at := time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC)
		for _, v := range []struct {
			typ   string
			value any
		}{{"boolean", true}, {"double", -0.5}, {"text", `it's \`}, {"text", ""}, {"blob", []byte{1, 255}}, {"date", at}, {"timestamp", at}, {"timestamptz", at}} {
			literal, err := generic.Literal(p, v.value, engine.ParseType(v.typ))
			if err != nil {
				literal = "refused"
			}
			fmt.Fprintf(&out, "%s: %s\n", d.Translation.TypeName(engine.ParseType(v.typ)), literal)
		}
		fmt.Fprintf(&out, "%s\n\n", generic.Respell(p, checkSQL(t, parser, d, check.Unique("name"), check.Freshness("seen", 720*time.Hour))))
	}
	const file = "testdata/vendors.golden"
	if *update {
		must(t, os.WriteFile(file, []byte(out.String()), 0o644))
	}
	want, err := os.ReadFile(file)
	if must(t, err); string(want) != out.String() {
		t.Errorf("the SQL has changed; if that is meant, run with -update:\n%s", out.String())
	}
}

func TestEverydayChecksHaveAFormOnEveryProduct(t *testing.T) {
	parser := newParser(t)
	for _, p := range vendors("eu") {
		for _, c := range everydayChecks {
			checkSQL(t, parser, generic.DialectOf(p), c)
		}
	}
}

// checkSQL returns the first query of some checks, translated. It fails the test if that cannot be done.
func checkSQL(t *testing.T, parser sqlast.Parser, d *engine.Dialect, list ...check.Check) string {
	t.Helper()
	var columns []engine.Column
	for name, typ := range map[string]string{"id": "bigint", "name": "text", "n": "int", "price": "decimal(4,2)", "due": "date", "seen": "timestamp"} {
		columns = append(columns, engine.Column{Name: name, Type: d.Translation.TypeName(engine.ParseType(typ))})
	}
	var queries []string
	checks.Run(t.Context(), checks.Target{Columns: columns, Query: func(_ context.Context, sql string) (engine.Rows, error) {
		queries = append(queries, strings.ReplaceAll(sql, "$__now", "TIMESTAMP '2024-01-01 00:00:00'"))
		return nil, errors.New("not run")
	}}, list)
	tree, err := parser.Parse(t.Context(), queries[0])
	must(t, err)
	sql, err := translate.Print(tree, translate.Options{To: d, Table: func([]string) translate.Table { return translate.Table{SQL: d.Quote("t"), Columns: columns} }})
	if err != nil {
		t.Errorf("%s on %s: %v", list[0].Label(), d.SQL, err)
	}
	return sql
}

func newParser(t *testing.T) sqlast.Parser {
	db, err := duckdb.Open(t.Context(), duckdb.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}
