package translate_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/generic"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/translate"
)

var update = flag.Bool("update", false, "rewrite testdata/bigquery.golden")

// No BigQuery server checks this output; the test only shows when it changes.
func TestBigQueryGolden(t *testing.T) {
	duck := openDuckDB(t)
	opts := translate.Options{To: new(generic.BigQuery("us").Dialect), Table: func(name []string) translate.Table {
		columns := must(duck.Describe(t.Context(), "FROM "+name[0]))(t)
		for i, c := range columns {
			columns[i].Type = strings.Replace(c.Type, "TIMESTAMP", "DATETIME", 1)
		}
		return translate.Table{Columns: columns}
	}}
	var got strings.Builder
	for _, q := range queries(t) {
		sql, err := translate.Print(must(duck.Parse(t.Context(), q.sql))(t), opts)
		if err != nil {
			sql = "-- refused: " + err.Error()
		}
		fmt.Fprintf(&got, "-- %s\n%s\n\n", q.sql, sql)
	}
	const file = "testdata/bigquery.golden"
	if *update {
		must(0, os.WriteFile(file, []byte(got.String()), 0o644))(t)
	}
	if got.String() != string(must(os.ReadFile(file))(t)) {
		t.Errorf("the output differs from %s: run with -update and review the change", file)
	}
}

func TestRefusalsNameAndPlaceTheConstruct(t *testing.T) {
	duck := openDuckDB(t)
	opts := translate.Options{To: new(postgres.Dialect()), Table: func([]string) translate.Table {
		return translate.Table{Columns: []sqltree.Column{{Name: "a", Type: "text"}, {Name: "f", Type: "double precision"}}}
	}}
	for _, c := range []struct{ sql, at, says string }{
		{"SELECT 1, levenshtein(a, a) FROM t", "levenshtein", "levenshtein"},
		{"SELECT a, b FROM t", "b FROM", "column b is not found"},
		{"SELECT TRY_CAST(a AS UUID) FROM t", "TRY_CAST", "TRY_CAST"},
		{"SELECT CAST(f AS TEXT) FROM t", "CAST", "DOUBLE to VARCHAR"},
		{"SELECT round(random()) FROM t", "round", "random value"},
		{"SELECT a FROM read_csv('x.csv')", "read_csv", "read_csv"},
		{"SELECT a FROM t, t u", "a FROM", "ambiguous"},
		{"SELECT " + strings.Repeat("round(", 40) + "f" + strings.Repeat(")", 40) + " FROM t", "round", "nested this deeply"},
	} {
		_, err := translate.Print(must(duck.Parse(t.Context(), c.sql))(t), opts)
		var located *sqltree.Error
		if !errors.As(err, &located) || errors.Is(err, translate.ErrNeedsColumns) || !strings.Contains(err.Error(), c.says) ||
			located.Offset < 0 || !strings.HasPrefix(c.sql[located.Offset:], c.at) {
			t.Errorf("%s: got %#v, want %q at %q", c.sql, err, c.says, c.at)
		}
	}
}

func TestUnknownColumns(t *testing.T) {
	duck := openDuckDB(t)
	for sql, needs := range map[string]bool{
		"SELECT * FROM t WHERE a = $x":               false,
		"SELECT a / 2 AS b FROM t":                   false,
		"SELECT * EXCLUDE (a) FROM t":                true,
		"SELECT a + 1 AS b FROM t":                   true,
		"SELECT * FROM t JOIN u USING (a)":           true,
		"SELECT * FROM t QUALIFY rank() OVER () = 1": true,
	} {
		_, err := translate.Print(must(duck.Parse(t.Context(), sql))(t), translate.Options{To: new(mysql.Dialect())})
		if errors.Is(err, translate.ErrNeedsColumns) != needs || !needs && err != nil {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	_, err := translate.Print(must(duck.Parse(t.Context(), "SELECT * EXCLUDE (a), hash(1) FROM t"))(t), translate.Options{To: new(mysql.Dialect())})
	if err == nil || errors.Is(err, translate.ErrNeedsColumns) {
		t.Errorf("a refusal must outrank the want of columns, got %v", err)
	}
}

func TestType(t *testing.T) {
	for to, want := range map[*engine.Dialect]string{
		new(postgres.Dialect()): "DOUBLE PRECISION DECIMAL(18, 3) TEXT", new(mysql.Dialect()): "DOUBLE DECIMAL(18, 3) CHAR",
		new(trino.Dialect()): "DOUBLE DECIMAL(18, 3) VARCHAR", new(generic.BigQuery("us").Dialect): "FLOAT64 NUMERIC STRING",
	} {
		var got []string
		for _, name := range []string{"double", "NUMERIC", "varchar(3)"} {
			got = append(got, must(translate.Type(name, to))(t))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", to.SQL, got, want)
		}
		if _, err := translate.Type("MAP(INT, INT)", to); err == nil {
			t.Errorf("%s: a MAP was accepted", to.SQL)
		}
	}
}
