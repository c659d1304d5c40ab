package sqltree

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

var lexCases = []struct {
	dialect   Dialect
	sql, want string
}{
	{DuckDB, `a."b""c" 'd''e' E'\'' $t$ ' $t$ $p a$b`, `a|.|"b""c"|'d''e'|E'\''|$t$ ' $t$|$p|a$b`},
	{DuckDB, "2*-1 a->>b x::y k:=1 1_000.5e-3 .5 1a", "2|*|-|1|a|->>|b|x|::|y|k|:=|1|1_000.5e-3|.5|1|a"},
	{DuckDB, "/* a /* b */ */+-- c\r\né\u00A0#1", "/* a /* b */ */|+|-- c|é|#|1"},
	{DuckDB, `{{ @x }} '\'`, `{|{|@|x|}|}|'\'`},
	{MySQL, "`a``b` \"c\\\"\" 1--1 2nd 0x1F /* /* */ # d", "`a``b`|\"c\\\"\"|1|-|-|1|2nd|0x1F|/* /* */|# d"},
}

func TestLex(t *testing.T) {
	for _, c := range lexCases {
		tokens, err := Lex(c.dialect, c.sql)
		var texts []string
		for _, tok := range tokens {
			texts = append(texts, tok.Text)
		}
		if got := strings.Join(texts, "|"); err != nil || got != c.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.sql, got, err, c.want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	for _, c := range lexCases {
		f.Add(c.sql)
	}
	for _, s := range []string{"$$", "'", "/*/", "1e+", "SELECT DISTINCT ON", "CREATE MACRO f(a :=) AS (", "CREATE MACRO f(", "\xff"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, d := range []Dialect{DuckDB, Postgres, MySQL, BigQuery} {
			tokens, _ := Lex(d, sql)
			end := 0
			for _, tok := range tokens {
				if tok.Start < end || tok.End <= tok.Start || sql[tok.Start:tok.End] != tok.Text || len(tok.Value()) > len(tok.Text) {
					t.Fatalf("bad token %+v", tok)
				}
				end = tok.End
			}
			plain, err := Canonical(d, sql)
			if padded, _ := Canonical(d, "/* x */ "+sql+"\n;"); err == nil && padded != plain {
				t.Fatalf("%q became %q", plain, padded)
			}
		}
		if _, err := ParseMacros(sql); err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Offset > len(sql) {
				t.Fatalf("bad error %#v", err)
			}
		}
	})
}

func TestCanonical(t *testing.T) {
	canonical := func(sql string) string {
		text, err := Canonical(DuckDB, sql)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for _, sql := range []string{
		"WITH RECURSIVE c AS (SELECT DISTINCT a FROM S.T LEFT JOIN U USING (a)) SELECT COUNT(*) FROM C",
		"SELECT CAST(a AS DECIMAL(3, 1)) AS x, a::INT AS y, DATE '2020-01-01' + INTERVAL 1 DAY AS z",
		"SELECT SUM(a) OVER (PARTITION BY b ORDER BY c NULLS LAST ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)",
	} {
		if a, b := canonical(sql+"; -- end"), canonical(strings.ToLower(sql)); a != b {
			t.Errorf("differ:\n%s\n%s", a, b)
		}
	}
	for _, sql := range []string{
		"select 'A'", "select 1 as A", "select 1 A", "select 1 as Order", "select A + 1", "select {Left: 1} as s",
		"select 1::Text", "select null::struct(A int) as s", "from t as u(A)", "from Data.csv", "select 1 Day",
		"select (select 1 from T)", "pivot t on k in (A)",
	} {
		if canonical(sql) == canonical(strings.ToLower(sql)) {
			t.Errorf("%s: case can change the result, but was folded", sql)
		}
	}
}

func TestParseMacrosRefuses(t *testing.T) {
	for src, want := range map[string]string{
		"SELECT 1":                                    "expected CREATE MACRO",
		"CREATE MACRO f() AS TABLE SELECT 1":          "table macro",
		"CREATE MACRO f(a, A) AS 1":                   "two parameters",
		"CREATE MACRO f(a) AS a, (a, b) AS b":         "overloads",
		"CREATE MACRO f(a) AS (a":                     "unmatched (",
		"CREATE MACRO f() AS 1 CREATE MACRO g() AS 2": "semicolon",
		"CREATE MACRO s.f() AS 1":                     "without a schema",
		"CREATE MACRO f() AS;":                        "expected an expression",
	} {
		if _, err := ParseMacros(src); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", src, err, want)
		}
	}
}

func TestCanonicalDropsLayoutAndSilentCase(t *testing.T) {
	got, err := Canonical(DuckDB, "SELECT SUM(amount) AS Total -- in cents\nFROM Orders WHERE state = 'NY';")
	if want := "select sum ( amount ) as Total from orders where state = 'NY'"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
