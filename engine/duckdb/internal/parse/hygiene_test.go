package parse_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

const hygieneMacros = `
CREATE MACRO two() AS 2;
CREATE MACRO same(x) AS x;
CREATE MACRO pair(x) AS (x, 2);
CREATE MACRO lowest(k) AS (SELECT id FROM t ORDER BY k, w LIMIT 1);
CREATE MACRO groups_of(k) AS (SELECT count(*) FROM (SELECT max(id) FROM t GROUP BY k));
CREATE MACRO first_of(x, y) AS struct_pack(x, (y)).x;
CREATE MACRO mixed(x) AS (SELECT struct_pack(x, w)::VARCHAR FROM t WHERE id = 1);
CREATE MACRO ahead(x) AS (SELECT struct_pack(w, x, z := {a: x})::VARCHAR FROM t WHERE id = 1);
CREATE MACRO boxed(l) AS list_transform(l, lambda v: struct_pack(v))::VARCHAR;
CREATE MACRO as_row(x, y) AS (SELECT r::VARCHAR FROM (SELECT x, y) r);
CREATE MACRO top(x) AS struct_pack(max(x));
CREATE MACRO chained(x) AS x.struct_pack();
CREATE MACRO chained2(x) AS (x).struct_pack();
CREATE MACRO round(x) AS floor(x);
CREATE MACRO quoted() AS (FROM query('SELECT max(id) + two() FROM t'));
CREATE MACRO own() AS (WITH t AS (SELECT 7 AS id) FROM query('SELECT id FROM t'));
CREATE MACRO again() AS (FROM query('SELECT again()'));
`

func hygiene(t *testing.T) (duck, func(string) (sqltree.Text, error)) {
	d := open(t, "CREATE TABLE t AS FROM (VALUES (1, 30), (2, 20), (3, 10)) t(id, w)")
	defs, err := sqltree.ParseMacros(hygieneMacros)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]sqltree.Macro{}
	for _, m := range defs {
		byName[m.Name] = m
	}
	return d, func(text string) (sqltree.Text, error) {
		return sqltree.Expand(t.Context(), d, sqltree.DuckDB, text, func(name string) (sqltree.Macro, bool) {
			m, ok := byName[name]
			return m, ok
		})
	}
}

func TestExpansionKeepsMeaning(t *testing.T) {
	d, expand := hygiene(t)
	for text, want := range map[string]string{
		"FROM t ORDER BY two(), id LIMIT 1":                                  "1|30",
		"FROM t ORDER BY (same(two())) DESC, -two(), same(-2), id LIMIT 1":   "1|30",
		"FROM t ORDER BY same('a'), same(NULL), same(1.5), 2 LIMIT 1":        "3|10",
		"SELECT w, id FROM t ORDER BY same(#2) LIMIT 1":                      "10|3",
		"SELECT -id AS id FROM t ORDER BY same(id) LIMIT 1":                  "-1",
		"SELECT count(*) FROM (SELECT DISTINCT ON (two()) * FROM t)":         "1",
		"SELECT two(), count(*) FROM t GROUP BY two()":                       "2|3",
		"SELECT count(*) FROM t GROUP BY (two(), pair(id > 1))":              "1;2",
		"SELECT grouping(two()), count(*) FROM t GROUP BY ROLLUP (two())":    "0|3;1|3",
		"SELECT list(id ORDER BY same('a'), w) FROM t":                       "[3 2 1]",
		"SELECT lowest(1), lowest(two() - 1), groups_of(1)":                  "3|3|1",
		"SELECT first_of(y, x), first_of(5, 6) FROM (SELECT 1 AS x, 2 AS y)": "2|5",
		"SELECT mixed(1), boxed([1])":                                        "{'x': 1, 'w': 30}|[{'v': 1}]",
		"SELECT ahead(1)":                                                    "{'w': 30, 'x': 1, 'z': {'a': 1}}",
		"SELECT as_row(id, 5) FROM t WHERE id = 1":                           "{'x': 1, 'y': 5}",
		"FROM query('SELECT round(1.7), ''it''''s'' -- done')":               "1|it's",
		`SELECT "two()" FROM query($$FROM query('SELECT two()')$$)`:          "2",
		"WITH t AS (SELECT 100 AS id) SELECT quoted(), own()":                "5|7",
		"WITH t AS (SELECT 100 AS id) FROM query('SELECT lowest(1)')":        "3",
	} {
		out, err := expand(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := d.rows(t, out.SQL); got != want {
			t.Errorf("%s:\ngot %s, want %s", out.SQL, got, want)
		}
	}
}

// Fingerprints hash the expanded text, so a guard goes only where it is needed.
func TestExpansionAddsNoNeedlessGuard(t *testing.T) {
	_, expand := hygiene(t)
	for text, want := range map[string]string{
		"FROM t GROUP BY same(id), same('a') ORDER BY same(w), two() + 1": "FROM t GROUP BY ((id)), (('a')) ORDER BY ((w)), (2) + 1",
		"FROM query($$ SELECT 1 -- one\n$$)":                              "FROM query($$ SELECT 1 -- one\n$$)",
	} {
		if out, err := expand(text); err != nil || out.SQL != want {
			t.Errorf("got %s, %v; want %s", out.SQL, err, want)
		}
	}
}

func TestExpansionRefusesWhatItCannotKeep(t *testing.T) {
	_, expand := hygiene(t)
	for text, want := range map[string]string{
		"SELECT    1, top(id) FROM t":          "write name := value",
		"SELECT    1, chained(id) FROM t":      "write name := value",
		"SELECT    1, chained2(id) FROM t":     "write name := value",
		"SELECT    1, again()":                 "again is recursive",
		"FROM   query('SELECT two(1)')":        "in query(): macro two(): too many arguments",
		"FROM   query('SELECT two() OVER ()')": "takes no OVER",
	} {
		_, err := expand(text)
		if e, ok := errors.AsType[*sqltree.Error](err); !ok || !strings.Contains(e.Message, want) || e.Offset != 13 {
			t.Errorf("%s: got %#v, want %q", text, err, want)
		}
	}
}
