package parse_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine/duckdb/internal/parse"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// duck is an in-memory database and its parser.
type duck struct{ *sql.DB }

func (d duck) Parse(ctx context.Context, text string) (*sqltree.Statement, error) {
	return parse.Statement(ctx, &parse.Serializer{DB: d.DB}, text)
}

func open(t testing.TB, setup ...string) duck {
	t.Helper()
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	d := duck{db}
	for _, s := range setup {
		d.exec(t, s)
	}
	return d
}

func (d duck) exec(t testing.TB, text string) {
	t.Helper()
	if _, err := d.Exec(text); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
}

func (d duck) parse(t testing.TB, text string) *sqltree.Statement {
	t.Helper()
	s, err := d.Parse(t.Context(), text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func TestKindsAndTableSpans(t *testing.T) {
	d := open(t)
	for _, c := range []struct {
		sql    string
		kind   sqltree.StatementKind
		tables string
	}{
		{"\uFEFFSELECT 'é😀',\u00A01 FROM s . \"T\" x, y: u; -- done", sqltree.KindSelect, `s . "T"|u`},
		{"FROM t: t, 'a.csv'", sqltree.KindSelect, "'a.csv'|t"},
		{"TABLE t UNION ALL TABLE u", sqltree.KindSelect, "t|u"},
		{"SUMMARIZE s.t", sqltree.KindSelect, "s.t"},
		{"PIVOT t ON k USING sum(v)", sqltree.KindSelect, "t"},
		{"FROM (PIVOT a JOIN b ON a.x = b.x ON k || j, m IN (1 AS one), n IN (FROM c)), d", sqltree.KindSelect, "a|b|c|d"},
		{"WITH p AS (PIVOT (PIVOT t ON k) ON j) FROM p, u", sqltree.KindSelect, "p|t|u"},
		{"FROM a JOIN b NEAREST 1 BY DISTANCE (FROM c)", sqltree.KindSelect, "a|b|c"},
		{"(FROM a LIMIT 2) LIMIT (FROM b)", sqltree.KindSelect, "a|b"},
		{"WITH x AS (DELETE FROM t RETURNING *) FROM x", sqltree.KindOther, "t|x"},
		{"WITH x AS (COPY (FROM t) TO 'f.csv') SELECT 1", sqltree.KindOther, "t"},
		{"FROM query('WITH x AS (DELETE FROM t RETURNING *) FROM x')", sqltree.KindOther, ""},
		{"INSERT INTO s.t (a) FROM u ON CONFLICT (a) DO UPDATE SET a = (FROM v);", sqltree.KindInsert, "s.t|u|v"},
		{"INSERT INTO t PIVOT u ON k", sqltree.KindInsert, "t|u"},
		{"WITH w AS (FROM a) UPDATE t x SET n = 1 FROM w -- done", sqltree.KindUpdate, "a|t|w"},
		{"DELETE FROM t USING u WHERE a IN (FROM v)", sqltree.KindDelete, "t|u|v"},
		{`MERGE INTO t AS x USING (FROM u) s ON x.a = CASE WHEN s.a THEN 1 END
			WHEN MATCHED AND (FROM a) THEN UPDATE SET n = 1 > 2, m = (FROM b), k = DEFAULT
			WHEN NOT MATCHED BY SOURCE THEN DELETE
			WHEN NOT MATCHED THEN INSERT (n, m) VALUES (DEFAULT, (FROM c)) RETURNING *`, sqltree.KindMerge, "a|b|c|t|u"},
		{"MERGE INTO t USING u USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT BY NAME", sqltree.KindMerge, "t|u"},
		{"DROP TABLE t", sqltree.KindOther, ""},
		{"CALL dbgen(sf = 0)", sqltree.KindOther, ""},
	} {
		s := d.parse(t, c.sql)
		var tables []string
		sqltree.Walk(s.Query, func(n sqltree.Node) bool {
			if name, ok := n.(*sqltree.TableName); ok {
				tables = append(tables, c.sql[name.Start:name.End])
			}
			return true
		})
		slices.Sort(tables)
		if got := strings.Join(tables, "|"); s.Kind != c.kind || got != c.tables {
			t.Errorf("%s:\n got %s %s\nwant %s %s", c.sql, s.Kind, got, c.kind, c.tables)
		}
	}
}

func TestFaultsCarryOffsets(t *testing.T) {
	d := open(t)
	for text, at := range map[string]string{
		"SELECT 'é😀' FROM WHERE":   "WHERE",
		"SELECT 1; SELECT 2":       "SELECT 2",
		"SELECT 'open":             "'open",
		"SELECT 1 /* open":         "/* open",
		"SELECT '\xff'":            "\xff'",
		"INSERT INTO t SELEC 1":    "SELEC 1",
		"SELECT * FROM query('(')": "'(')",
		"SELECT " + strings.Repeat("(", sqltree.MaxNesting+1) + "1": "(1",
	} {
		_, err := d.Parse(t.Context(), text)
		if e, ok := errors.AsType[*sqltree.Error](err); !ok || e.Offset < 0 || text[e.Offset:] != at {
			t.Errorf("%.40q: got %#v, want a fault at %q", text, err, at)
		}
	}
	if _, err := d.Parse(t.Context(), " -- nothing\n;"); err == nil {
		t.Error("an empty text parsed")
	}
}

func TestParsingRunsNothing(t *testing.T) {
	d := open(t, "CREATE TABLE t AS SELECT 1 AS n")
	for _, text := range []string{"DELETE FROM t", "DROP TABLE t", "WITH x AS (DELETE FROM t RETURNING *) FROM x"} {
		d.parse(t, text)
	}
	if _, err := d.Parse(t.Context(), "DELETE FROM t; SELECT 1"); err == nil {
		t.Error("two statements parsed")
	}
	var n int
	if err := d.QueryRow("SELECT count(*) FROM t").Scan(&n); err != nil || n != 1 {
		t.Errorf("t has %d rows, error %v", n, err)
	}
}

func TestOrdinarySyntaxIsNotOpaque(t *testing.T) {
	s := open(t).parse(t, `WITH RECURSIVE r(a) AS NOT MATERIALIZED (SELECT 1 UNION ALL FROM r)
		SELECT DISTINCT ON (a) 1.50, NULL, x'ab', $p, #1, DATE '2020-01-01', INTERVAL (a) WEEK, a::DECIMAL(3, 1)[],
			TRY_CAST(a AS STRUCT("A b" INT, c INT[3])), a[:2], (a).b, a COLLATE nocase, a NOT LIKE b ESCAPE 'c', a -> 'b',
			a NOT BETWEEN 1 AND 2, a IS NOT TRUE, coalesce(a, b), CASE a WHEN 1 THEN 2 END, [x FOR x IN l IF x > 1], {k: 1},
			sum(DISTINCT a ORDER BY b) FILTER (c), lag(a IGNORE NULLS) OVER (ORDER BY a ROWS 1 PRECEDING EXCLUDE TIES),
			t.* EXCLUDE (a, t.b) REPLACE (1 AS c) RENAME (d AS e), min(COLUMNS('a')), f(*COLUMNS(*)), a > ALL (FROM r)
		FROM t AT (VERSION => 1) JOIN u USING (a) NATURAL LEFT JOIN v, (VALUES (1)) w(z) ASOF JOIN range(3) WITH ORDINALITY ON a,
			x TABLESAMPLE 10%, y PIVOT (sum(v) FOR k IN ('a' AS q, b)), (UNPIVOT z ON a, b)
		GROUP BY ROLLUP (a, b) HAVING a QUALIFY a ORDER BY ALL DESC NULLS FIRST LIMIT 10% OFFSET 1`)
	var types []string
	sqltree.Walk(s.Query, func(n sqltree.Node) bool {
		switch n := n.(type) {
		case *sqltree.Opaque:
			t.Errorf("opaque: %s", n.What)
		case *sqltree.Cast:
			types = append(types, n.Type)
		case *sqltree.Interval:
			types = append(types, s.SQL[n.Value.Pos().Start:n.Value.Pos().End]+" "+n.Unit)
		}
		return true
	})
	if want := []string{"DATE", "a WEEK", "DECIMAL(3, 1)[]", `STRUCT("A b" INTEGER, "c" INTEGER[3])`, "BOOLEAN"}; !slices.Equal(types, want) {
		t.Errorf("got %q, want %q", types, want)
	}
}
