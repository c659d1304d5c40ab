package parse_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

const macros = `
CREATE MACRO net(p, d) AS p - d; -- grouping
CREATE OR REPLACE FUNCTION scaled(x, factor := net(12, 2)) AS x * factor;
CREATE MACRO typed(x INTEGER) RETURNS VARCHAR AS x + 1;
CREATE MACRO fee_of(k) AS (SELECT max(p.fee) FROM tariff p WHERE p.id = k);
CREATE MACRO bare_fee(k) AS (SELECT fee FROM tariff WHERE id = k ORDER BY fee LIMIT 1);
CREATE MACRO twice_fee(id) AS 2 * bare_fee(id);
CREATE MACRO has_fee(k, least) AS k IN (SELECT id FROM tariff WHERE fee >= least);
CREATE MACRO own_cte(k) AS (WITH acct AS (SELECT 100 AS n) SELECT n + k FROM acct);
CREATE MACRO shift(l, n) AS list_transform(l, lambda x: x + n);
CREATE MACRO shift2(l, n) AS [x + n FOR x IN l IF x > 0];
CREATE MACRO total(x) AS sum(x);
CREATE MACRO field(s) AS s.a + s.b.abs();
CREATE MACRO among(x, l) AS x IN l;
CREATE MACRO later(d, n) AS year(d + INTERVAL (n) YEAR);
CREATE MACRO typo(k) AS (SELECT max(w) FROM tariff WHERE id = k);
CREATE MACRO loose(k) AS k + w;
CREATE MACRO broken(k) AS k +;
CREATE MACRO ping(x) AS pong(x);
CREATE MACRO pong(x) AS ping(x);
CREATE MACRO quad(x) AS x + x + x + x;
`

func (d duck) expand(t *testing.T, text string) (sqltree.Text, error) {
	t.Helper()
	src := macros + "CREATE MACRO level1(x) AS x;"
	for i := 2; i <= sqltree.MaxMacroDepth+1; i++ {
		src += fmt.Sprintf("CREATE MACRO level%d(x) AS level%d(x) + 1;", i, i-1)
	}
	defs, err := sqltree.ParseMacros(src)
	if err != nil {
		t.Fatal(err)
	}
	return sqltree.Expand(t.Context(), d, sqltree.DuckDB, text, func(name string) (sqltree.Macro, bool) {
		for _, m := range defs {
			if m.Name == name {
				return m, true
			}
		}
		return sqltree.Macro{}, false
	})
}

func macroTables(t *testing.T) duck {
	return open(t, "CREATE TABLE tariff AS FROM (VALUES (1, 5), (2, 50)) t(id, fee)",
		"CREATE TABLE acct AS FROM (VALUES (1, 7), (1, 8)) t(id, w)")
}

func TestExpand(t *testing.T) {
	d := macroTables(t)
	for text, want := range map[string]string{
		"SELECT NET(10, 2) * 3, net(10, 3 - 1), net(net(5, 1), -1), 'net(1)'":                          "24|8|5|net(1)",
		"SELECT scaled(2), scaled(2, 3), scaled(factor := 4, x => 1), typed('1') || 'x'":               "20|6|4|2x",
		"SELECT net(1 -- one\n, 2 -- two\n)":                                                           "-1",
		"SELECT DISTINCT fee_of(id), fee_of(p.id), bare_fee(id), twice_fee(id) FROM acct p":            "5|5|5|10",
		"SELECT DISTINCT bare_fee(tariff.id), has_fee(id, fee) FROM (SELECT 1 AS id, 6 AS fee) tariff": "5|false",
		"WITH tariff AS (SELECT 1 AS id, 0 AS fee) SELECT fee_of(id), twice_fee(id) FROM tariff":       "5|10",
		"SELECT own_cte((SELECT max(w) FROM acct))":                                                    "108",
		"SELECT fee_of(fee_of(id) - 3) FROM acct WHERE fee_of(id) = 5 AND w = 7":                       "50",
		"SELECT fee_of(sum(id)), fee_of(count(*)), bare_fee(count(*) - 1) FROM acct":                   "50|50|5",
		"SELECT fee_of(id), count(*) FROM acct GROUP BY id":                                            "5|2",
		"SELECT net(sum(w), count(*)), total(w) FROM acct":                                             "13|15",
		"SELECT net(row_number() OVER (ORDER BY w), 1), sum(net(w, 7)) OVER () FROM acct":              "0|1;1|1",
		"SELECT shift([1], x), shift2([1, 0], x) FROM (SELECT 10 AS x)":                                "[11]|[11]",
		"SELECT list_transform([5], lambda x: shift([1], x))":                                          "[[6]]",
		"SELECT w.net(1).net(2), a.w.net(1), (w + 1).net(1), abs(w).net(7) FROM acct a WHERE w = 7":    "4|6|7|0",
		"SELECT field({a: 1, b: -2}), among(2, [1, 2]), later(DATE '2020-01-01', 1 + 1)":               "3|true|2022",
		"WITH net(a) AS (SELECT 1) SELECT net.a FROM net, (SELECT 2) AS scaled(b)":                     "1",
		"PIVOT acct ON id USING sum(net(w, 1))":                                                        "13",
		"SELECT level10(0)":                                                                            "9",
		`SELECT "net(w, 1)" FROM (SELECT NET(w,1) FROM acct)`:                                          "6;7",
	} {
		out, err := d.expand(t, text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := d.rows(t, out.SQL); got != want {
			t.Errorf("%s:\ngot %s, want %s", out.SQL, got, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	d := macroTables(t)
	for call, want := range map[string]string{
		"ping(1)":                      "ping is recursive (ping → pong → ping)",
		"level11(1)":                   "more than 10 deep",
		"net(1)":                       "net(p, d): the argument d is missing",
		"net(1, 2, 3)":                 "too many arguments",
		"net(1, q := 2)":               "no parameter q",
		"net(1, p := 2)":               "given twice",
		"total(w) OVER ()":             "takes no OVER",
		"loose(1)":                     "in macro loose: w is not one of its parameters",
		"broken(1)":                    "in macro broken: syntax error",
		"fee_of(row_number() OVER ())": "compute it in a CTE",
		"fee_of(sum(1))":               "compute it in a CTE",
		strings.Repeat("quad(", 20) + "1" + strings.Repeat(")", 20):   "expand to more than",
		strings.Repeat("level5(", 30) + "1" + strings.Repeat(")", 30): "brackets nest",
	} {
		_, err := d.expand(t, "SELECT "+call+" FROM acct")
		if e, ok := errors.AsType[*sqltree.Error](err); !ok || !strings.Contains(e.Message, want) || e.Offset < 7 || e.Offset > 7+len(call) {
			t.Errorf("%.40s: got %#v, want %q", call, err, want)
		}
	}
	out, err := d.expand(t, "SELECT typo(id) FROM acct")
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := d.result(out.SQL); err == nil {
		t.Errorf("a body took a column of its caller's: %s", out.SQL)
	}
}

func TestExpandMapsOffsets(t *testing.T) {
	const text = "SELECT 'é', net(first_arg, 2) AS n, tail FROM acct"
	out, err := macroTables(t).expand(t, text)
	if err != nil {
		t.Fatal(err)
	}
	for made, from := range map[string]string{"first_arg": "first_arg", "tail": "tail", "-": "net("} {
		if got := out.Origin(strings.Index(out.SQL, made)); got != strings.Index(text, from) {
			t.Errorf("%s in %s maps to %q", made, out.SQL, text[got:])
		}
	}
}

func TestExpandWithoutCallsDoesNotParse(t *testing.T) {
	const text = "not SQL, net, abs(1)"
	if out, err := (duck{}).expand(t, text); err != nil || out.SQL != text {
		t.Errorf("got %q, %v", out.SQL, err)
	}
}
