package parse_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// The analysis in sqlast needs a parser and a database to be tested against, so its tests are here.

// result runs a query and returns its columns and its values by column, rows in the order given.
func (d duck) result(text string) ([]sqltree.Column, [][]string, error) {
	rows, err := d.Query(text)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	var columns []sqltree.Column
	targets := make([]any, len(types))
	for i, c := range types {
		columns = append(columns, sqltree.Column{Name: c.Name(), Type: c.DatabaseTypeName()})
		targets[i] = new(any)
	}
	var out [][]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, nil, err
		}
		var row []string
		for _, v := range targets {
			row = append(row, fmt.Sprint(*v.(*any)))
		}
		out = append(out, row)
	}
	return columns, out, rows.Err()
}

// rows returns a query's rows, sorted, as "1|a;2|b".
func (d duck) rows(t *testing.T, text string) string {
	t.Helper()
	_, rows, err := d.result(text)
	if err != nil {
		t.Errorf("%s: %v", text, err)
	}
	var lines []string
	for _, r := range rows {
		lines = append(lines, strings.Join(r, "|"))
	}
	slices.Sort(lines)
	return strings.Join(lines, ";")
}

// summarize returns a summary that has been through JSON.
func (d duck) summarize(t *testing.T, text string) *sqltree.Summary {
	t.Helper()
	s, err := sqltree.Summarize(d.parse(t, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	raw, err := json.Marshal(s)
	var back sqltree.Summary
	if err != nil || json.Unmarshal(raw, &back) != nil {
		t.Fatalf("%s does not survive JSON: %v", text, err)
	}
	return &back
}

func TestRewriteKeepsMeaning(t *testing.T) {
	d := open(t, "CREATE SCHEMA p",
		`CREATE TABLE p.t AS SELECT 1 AS n, 'x' AS k`, `CREATE TABLE p."main.t" AS FROM p.t`,
		`CREATE TABLE p."shop.items" AS SELECT 10 AS n`, `CREATE TABLE p."old.items" AS SELECT 20 AS n`)
	for text, want := range map[string]string{
		`SELECT 'é😀', t.n FROM"T"; -- done`:                                                      "é😀|1",
		"SELECT sum(shop.items.n), max(items.n) FROM shop.items":                                 "10|10",
		"SELECT main.t.n, main.t.k.upper() FROM t":                                               "1|X",
		"SELECT shop.items.n, old.items.n FROM shop.items, old.items":                            "10|20",
		"SELECT * FROM shop.items, old.items":                                                    "10|20",
		"SELECT items.n, (SELECT shop.items.n + items.n FROM old.items) FROM shop.items":         "10|30",
		"WITH t AS (SELECT n + 1 AS n FROM t) SELECT t.n, u.n FROM t, main.t u":                  "2|1",
		"WITH a AS (FROM t), t AS (SELECT 9 AS n) SELECT n FROM a":                               "1",
		"WITH RECURSIVE t AS (SELECT n FROM t UNION ALL SELECT n + 1 FROM t WHERE n < 2) FROM t": "1;2",
		"SELECT (WITH t AS (SELECT 5 AS n) FROM t), n FROM t":                                    "5|1",
		"SELECT CASE (SELECT n FROM t) WHEN 0 THEN 0 WHEN 1 THEN 7 END":                          "7",
		"TABLE shop.items UNION ALL TABLE old.items":                                             "10;20",
		"SELECT column_name FROM (DESCRIBE shop.items)":                                          "n",
		"SELECT x.n FROM x: t":                                                                   "1",
		"PIVOT t ON k USING sum(n)":                                                              "1",
		"SELECT q.n FROM query_table(['shop.items', 'old.items']) q":                             "10;20",
		"WITH c AS (SELECT 3 AS n) FROM query('SELECT t.n + c.n FROM t, c -- why')":              "4",
		"SELECT -$N, '$n', $n::VARCHAR FROM t ORDER BY $n LIMIT -$n":                             "2|$n|-2",
	} {
		s := d.summarize(t, text)
		for _, form := range []string{"%s", "(FROM %s)"} {
			out := s.Rewrite(text, sqltree.Rewrites{
				Table: func(i int) string {
					return fmt.Sprintf(form, sqltree.DuckDB.Quote("p", strings.Join(s.Tables[i].Name, ".")))
				},
				Param: func(string) string { literal, _ := sqltree.DuckDB.Literal(-2); return literal },
			})
			if got := d.rows(t, "FROM ("+out.SQL+")"); got != want {
				t.Errorf("%s:\ngot %s, want %s", out.SQL, got, want)
			}
		}
	}
}

func TestRewriteMapsOffsetsAndKeepsNames(t *testing.T) {
	const text = "/* é */ SELECT (SELECT  MAX(n) FROM t), oops FROM 'a.csv', read_csv(['b.csv'])"
	out := open(t).summarize(t, text).Rewrite(text, sqltree.Rewrites{
		Table: func(int) string { return "p.t_123" },
		File:  func(path string) string { return "it's/" + path },
	})
	want := `SELECT (SELECT  MAX(n) FROM p.t_123 AS "t") AS "(select max(n) from t)", oops FROM 'it''s/a.csv', read_csv(['it''s/b.csv'])`
	if out.SQL != want {
		t.Fatalf("got %s", out.SQL)
	}
	for made, from := range map[string]string{"oops": "oops", "123": "t), oops"} {
		if got := out.Origin(strings.Index(out.SQL, made)); got != strings.Index(text, from) {
			t.Errorf("%s maps to %q", made, text[got:])
		}
	}
}

func TestSummary(t *testing.T) {
	d := open(t)
	for text, want := range map[string]string{
		"SELECT (FROM b), $Z, $a FROM a, range(3)":           "select tables=b,a params=a,z",
		"FROM 'd/*.csv.gz', read_parquet(['b', 'a']), 't'":   "select tables=t files=a,b,d/*.csv.gz",
		"FROM read_csv('a' || 'b')":                          "select volatile=read_csv() of a path that is not a literal",
		"SELECT CURRENT_DATE, random()":                      "select volatile=current_date",
		"SELECT age(a, b), t.current_date FROM t":            "select tables=t",
		"FROM t USING SAMPLE 3":                              "select tables=t volatile=sampling",
		"FROM duckdb_tables()":                               "select volatile=duckdb_tables()",
		"FROM dbgen(sf = 0)":                                 "other volatile=dbgen()",
		"PIVOT t ON k":                                       "select tables=t shaped",
		"PIVOT t ON k IN (1)":                                "select tables=t",
		"SELECT 1 AS limit FROM (FROM t OFFSET 1)":           "select tables=t limit=OFFSET 1)",
		"WITH t AS (FROM u) INSERT INTO t FROM t":            "insert tables=u writes=t",
		"WITH x AS (DELETE FROM t RETURNING *) FROM x":       "other writes=t",
		"MERGE INTO t USING u ON a WHEN MATCHED THEN DELETE": "merge tables=u writes=t",
	} {
		s := d.summarize(t, text)
		got := string(s.Kind)
		add := func(label string, values ...string) {
			if joined := strings.Join(values, ","); joined != "" {
				got += " " + label + "=" + joined
			}
		}
		names := func(refs []sqltree.TableRef) (out []string) {
			for _, r := range refs {
				out = append(out, strings.Join(r.Name, "."))
			}
			return out
		}
		add("tables", names(s.Tables)...)
		add("writes", names(s.Writes)...)
		add("files", s.Files...)
		add("params", s.Params...)
		add("volatile", s.Volatile)
		if s.Limit >= 0 {
			add("limit", text[s.Limit:])
		}
		if s.DataShaped {
			got += " shaped"
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
	for _, text := range []string{"FROM query_table('a' || 'b')", "FROM query($q)"} {
		if _, err := sqltree.Summarize(d.parse(t, text)); err == nil {
			t.Errorf("%s hides its table, yet has a summary", text)
		}
	}
}
