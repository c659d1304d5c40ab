package proof

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var drawn = flag.Int("queries", 100, "how many random queries to draw")

// bench is a database with the tables that queries reads.
type bench struct {
	*testing.T
	db *duckdb.Engine
}

func newBench(t *testing.T) bench {
	db, err := duckdb.Open(t.Context(), duckdb.Config{Settings: map[string]string{"threads": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	b := bench{t, db}
	t.Cleanup(func() { b.must(db.Close()) })
	return b
}

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) exec(sql string) {
	b.Helper()
	if _, err := b.db.Exec(b.Context(), sql); err != nil {
		b.Fatalf("%s: %v", sql, err)
	}
}

func (b bench) fill(g *queries) {
	for _, name := range slices.Sorted(maps.Keys(queryTables)) {
		types := queryTables[name]
		b.exec(fmt.Sprintf("CREATE OR REPLACE TABLE %s (k %s, d %s, s %s, v %s)", name, types[0], types[1], types[2], types[3]))
		rows := make([]string, 10)
		for i := range rows {
			rows[i] = g.row()
		}
		b.exec("INSERT INTO " + name + " VALUES " + strings.Join(append(rows, rows[0]), ", "))
	}
}

// text returns the one value of a query.
func (b bench) text(sql string) (string, error) {
	rows, err := b.db.Query(b.Context(), sql)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var text string
	for rows.Next() {
		b.must(rows.Scan(&text))
	}
	return text, rows.Err()
}

// contents returns the rows of a source as one text.
func (b bench) contents(from string) (string, error) {
	return b.text("SELECT coalesce(string_agg(r, chr(10) ORDER BY r), '') FROM (SELECT lower([k::TEXT, d::TEXT, s, v::TEXT]::TEXT) AS r FROM " + from + ")")
}

func queryInputs(name []string) sqltree.Input {
	in := sqltree.Input{ID: name[0]}
	if types, ok := queryTables[name[0]]; ok {
		for i, typ := range types {
			in.Columns = append(in.Columns, sqltree.Column{Name: queryColumns[i], Type: typ})
		}
	}
	return in
}

func (b bench) prove(sql string) (*sqltree.Cuts, *sqltree.Summary) {
	b.Helper()
	tree, err := b.db.Parse(b.Context(), sql)
	b.must(err)
	summary, err := sqltree.Summarize(tree)
	b.must(err)
	return sqltree.ProveCuts(sqltree.CutQuery{
		Statement: tree, Inputs: queryInputs, Params: map[string]string{"n": "7"},
		Scalar: func(function string) bool { return function == "slug" },
	}), summary
}

func TestCutsOfCommonQueries(t *testing.T) {
	b := newBench(t)
	// Each mention of a table has its expression, with ? if NULL is left out, or ! and words of its obstacle.
	for sql, want := range map[string]string{
		"SELECT d AS x FROM a WHERE v > 0":                                                       `"d"`,
		"SELECT date_trunc('month', d) AS x, sum(v) FROM a GROUP BY x":                           `date_trunc('month', "d")`,
		"WITH p AS (SELECT d::DATE AS day, count(*) FROM a GROUP BY ALL) SELECT day AS x FROM p": `CAST("d" AS DATE)`,
		"SELECT k % $n AS x, slug(s) FROM a":                                                     `try(("k" % (7)))`,
		"SELECT s::DATE AS x FROM a WHERE s LIKE '2%'":                                           `try(CAST("s" AS DATE))`,
		"SELECT p.at AS x FROM other":                                                            `try(("p")."at")`,
		"SELECT a.d AS x FROM a JOIN b USING (k)":                                                `"d"; !tie`,
		"SELECT a.k AS x FROM a, b, c WHERE a.k = b.k AND c.k = b.k":                             `"k"; "k"; "k"`,
		"SELECT a.s AS x FROM a JOIN c USING (s)":                                                `"s"; !tie`,
		"SELECT a.d AS x FROM a JOIN e USING (d)":                                                `"d"; !tie`,
		"SELECT month(c.d) AS x FROM c JOIN a ON a.d = c.d":                                      `try(month("d")); try(month(CAST("d" AS DATE)))`,
		"SELECT b.k AS x FROM a LEFT JOIN b ON a.k = b.k":                                        `?"k"; ?"k"`,
		"SELECT coalesce(b.k, 0) AS x FROM a LEFT JOIN b ON a.v = b.v":                           `!tie; !tie`,
		"SELECT d AS x FROM a FULL JOIN b USING (d) FULL JOIN c USING (d)":                       `"d"; "d"; "d"`,
		"SELECT a.d AS x FROM a ASOF JOIN b USING (k, d)":                                        `"d"; !tie`,
		"SELECT k AS x FROM a WHERE NOT EXISTS (FROM b WHERE b.k = a.k LIMIT 1)":                 `"k"; "k"`,
		"SELECT k AS x FROM a WHERE k IN (SELECT v FROM b GROUP BY v HAVING count(*) > 1)":       `"k"; "v"`,
		"SELECT k AS x FROM a WHERE k NOT IN (SELECT k FROM b)":                                  `"k"; !tie`,
		"SELECT d AS x FROM a WHERE v > (SELECT avg(v) FROM a)":                                  `"d"; !tie`,
		"SELECT d AS x FROM a UNION ALL SELECT d FROM c":                                         `"d"; "d"`,
		"SELECT d AS x FROM a UNION ALL SELECT s FROM b":                                         `!types; !types`,
		"SELECT DISTINCT d::DATE AS x, s FROM a":                                                 `CAST("d" AS DATE)`,
		"SELECT k AS x FROM a QUALIFY row_number() OVER (PARTITION BY k, s ORDER BY d) = 1":      `"k"`,
		"SELECT d AS x, sum(v) OVER (ORDER BY d) FROM a":                                         `!window`,
		"SELECT max(d) AS x FROM a GROUP BY k":                                                   `!single rows`,
		"SELECT d AS x, count(*) FROM a GROUP BY ROLLUP (d)":                                     `!aggregate`,
		"SELECT md5(s) AS x FROM c GROUP BY s":                                                   `!aggregate`,
		"SELECT d AS x FROM (FROM a LIMIT 3)":                                                    `!LIMIT`,
		"SELECT d AS x FROM a USING SAMPLE 3":                                                    `!sample`,
		"SELECT d AS x, share(v) FROM a":                                                         `!share()`,
		"SELECT d + random() * INTERVAL 1 DAY AS x FROM a":                                       `!single rows`,
		"WITH p AS (FROM a) SELECT l.d AS x FROM p l JOIN p r USING (k)":                         `!tie`,
		"WITH p AS (FROM a) SELECT d AS x FROM p, query('SELECT count(*) FROM p')":               `!query()`,
		"WITH p AS (FROM a) SELECT p.d AS x FROM p, (PIVOT p ON k IN (1) GROUP BY s)":            `!tie`,
		"WITH RECURSIVE p AS (SELECT k FROM a UNION SELECT k // 2 FROM p) SELECT k AS x FROM p":  `!recursive`,
	} {
		cuts, summary := b.prove(sql)
		wants := strings.Split(want, "; ")
		for i, table := range summary.Tables {
			cut := cuts.Cut("x", table)
			got := map[bool]string{false: "?"}[cut.Nulls] + cut.SQL()
			if words, blocked := strings.CutPrefix(wants[i], "!"); blocked && !strings.Contains(cut.Obstacle, words) || !blocked && got != words {
				t.Errorf("%s: table %d has %+v, want %s", sql, i+1, cut, wants[i])
			}
		}
	}
}

func TestACutOfMonthsHasARangeOnItsColumn(t *testing.T) {
	cuts, summary := newBench(t).prove("SELECT date_trunc('month', d + INTERVAL 2 HOUR) AS x, sum(v) FROM a GROUP BY 1")
	if cut := cuts.Cut("X", summary.Tables[0]); cut.Column != "d" || cut.Before != 2*time.Hour || cut.After != 31*24*time.Hour {
		t.Errorf("got %+v", cut)
	}
}

func TestCutsTakeLittleWorkWhereCTEsDouble(t *testing.T) {
	sql := "WITH p0 AS (FROM a)"
	for i := range 60 {
		sql += fmt.Sprintf(", p%d AS (SELECT l.k, l.v + r.v AS v FROM (SELECT k, v FROM p%d) l JOIN (SELECT k, v FROM p%[2]d) r USING (k))", i+1, i)
	}
	cuts, summary := newBench(t).prove(sql + " FROM p60")
	if k, v := cuts.Cut("k", summary.Tables[0]), cuts.Cut("v", summary.Tables[0]); k.Column != "k" || v.Obstacle == "" {
		t.Errorf("got %+v and %+v", k, v)
	}
}

func TestGroups(t *testing.T) {
	b := newBench(t)
	for sql, want := range map[string]bool{
		"SELECT k FROM a GROUP BY k":                           true,
		"WITH p AS (SELECT sum(v) FROM a) FROM p":              true,
		"SELECT sum(v) IN (SELECT k FROM b) FROM a":            true,
		"SELECT sum(v) OVER (), (SELECT max(v) FROM b) FROM a": false,
	} {
		tree, err := b.db.Parse(t.Context(), sql)
		if b.must(err); sqltree.Groups(tree) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}

// TestCutsKeepTheRowsAskedFor cuts every input of a random query that may be cut, to random values
// of an output column. The rows with those values must be those of a plain run.
func TestCutsKeepTheRowsAskedFor(t *testing.T) {
	b := newBench(t)
	var ran, asked, proved int
	for n := range uint64(*drawn) {
		g := &queries{Rand: rand.New(rand.NewPCG(*seed, n))}
		if n%10 == 0 {
			b.fill(g)
		}
		sql := g.statement(1 + g.IntN(2))
		if _, err := b.db.Exec(t.Context(), "CREATE OR REPLACE TABLE plain AS "+sql); err != nil {
			continue // DuckDB has no plan for some
		}
		ran++
		cuts, summary := b.prove(sql)
		for _, column := range queryColumns {
			found := make([]sqltree.Cut, len(summary.Tables))
			for i, table := range summary.Tables {
				found[i] = cuts.Cut(column, table)
				if asked++; found[i].Obstacle == "" {
					proved++
					b.checkRange(table.Name[0], found[i])
				}
			}
			b.checkCuts(g, sql, summary, column, found)
		}
	}
	t.Logf("%d queries ran, and %d of %d cuts were proved", ran, proved, asked)
	if ran*10 < *drawn*9 || proved*100 < asked*20 {
		t.Error("too few")
	}
}

func (b bench) checkRange(table string, cut sqltree.Cut) {
	if cut.Column != "d" {
		return
	}
	outside, err := b.text(fmt.Sprintf("SELECT count(*)::TEXT FROM %s WHERE d NOT BETWEEN %s - to_microseconds(%d) AND %[2]s + to_microseconds(%[4]d)",
		table, cut.SQL(), cut.Before.Microseconds(), cut.After.Microseconds()))
	if b.must(err); outside != "0" {
		b.Errorf("%s rows of %s are outside the range of %+v", outside, table, cut)
	}
}

func (b bench) checkCuts(g *queries, sql string, summary *sqltree.Summary, column string, cuts []sqltree.Cut) {
	if !slices.ContainsFunc(cuts, func(c sqltree.Cut) bool { return c.Obstacle == "" }) {
		return
	}
	nulls := g.IntN(2) == 0
	b.exec(fmt.Sprintf("CREATE OR REPLACE TABLE chosen AS SELECT DISTINCT %s AS x FROM plain WHERE hash(lower(x::TEXT), %d) %% 2 = 0", column, g.Uint32()))
	// The complement has values that no row should have.
	test := g.one("", "NOT ") + "EXISTS (FROM chosen WHERE x = (?))"
	wanted := func(expr string) string {
		return strings.ReplaceAll(fmt.Sprintf("CASE WHEN (?) IS NULL THEN %v ELSE %s END", nulls, test), "?", expr)
	}
	cut := summary.Rewrite(sql, sqltree.Rewrites{Table: func(i int) string {
		if cuts[i].Obstacle != "" || nulls && !cuts[i].Nulls {
			return ""
		}
		return "(FROM " + summary.Tables[i].Name[0] + " WHERE " + wanted(cuts[i].SQL()) + g.one("", "", " OR v = 1") + ")"
	}}).SQL
	want, err := b.contents("plain WHERE " + wanted(column))
	b.must(err)
	b.exec("CREATE OR REPLACE TABLE part AS " + cut)
	got, err := b.contents("part WHERE " + wanted(column))
	if b.must(err); got != want {
		b.Errorf("%s\ncut by %s is\n%s\ngot\n%s\nwant\n%s", sql, column, cut, got, want)
	}
}
