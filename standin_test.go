package interlace_test

import "testing"

func TestAPlanBindsAnInputWhereverATableCanStand(t *testing.T) {
	for _, query := range []string{
		`SELECT one FROM one`,
		`SELECT o, o.n FROM one o`,
		`SELECT one.n, t.m FROM one, one AS t(m)`,
		`TABLE one`,
		`FROM one TABLESAMPLE 100 PERCENT`,
		`FROM one JOIN two USING (n) POSITIONAL JOIN (FROM one) AS again`,
		`PIVOT two ON label IN ('a') USING sum(n)`,
		`UNPIVOT one ON n`,
		`SELECT (SELECT max(n) FROM one WHERE one.n = two.n) AS m FROM two`,
	} {
		f := newFixture(t, sql("one", `SELECT 1 AS n`), sql("two", `SELECT 1 AS n, 'a' AS label`), sql("reader", query))
		f.apply(options{})
	}
	f := newFixture(t, sql("one", `SELECT 1 AS n`), sql("whole", `SELECT o FROM one o`), sql("reader", `SELECT o.n + 1 AS m FROM whole`))
	f.apply(options{})
	f.rows(`FROM reader`, "2")
}
