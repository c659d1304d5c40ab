package parse_test

import (
	"path"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func TestPathsInStatementsOfAnyKind(t *testing.T) {
	d := open(t)
	under := func(dir string) func(string) string {
		return func(p string) string {
			if path.IsAbs(p) {
				return p
			}
			return path.Join(dir, p)
		}
	}
	edits := sqltree.Rewrites{File: under("/read"), IsFile: func(p string) bool { return p == "s.csv" }}
	for script, want := range map[string]string{
		"INSERT INTO t FROM 'a.csv'; ; DELETE FROM t USING s.csv, raw.json": "INSERT INTO t FROM '/read/a.csv'; ; DELETE FROM t USING '/read/s.csv', raw.json",
		"CREATE TEMP TABLE t AS FROM read_json(['a', '/b'])":                "CREATE TEMP TABLE t AS FROM read_json(['/read/a', '/b'])",
		"CREATE VIEW v AS (FROM 'a.csv')":                                   "CREATE VIEW v AS (FROM '/read/a.csv')",
		"SET VARIABLE n = 1 + (SELECT max(n) FROM 'a.csv')":                 "SET VARIABLE n = 1 + (SELECT max(n) FROM '/read/a.csv')",
		"COPY (FROM 'a.csv') TO 'b.csv' (HEADER)":                           "COPY (FROM '/read/a.csv') TO '/plain/b.csv' (HEADER)",
		"COPY t (a, b) FROM 'a.csv'; COPY t TO b.csv":                       "COPY t (a, b) FROM '/read/a.csv' ; COPY t TO '/plain/b.csv'",
		"ATTACH IF NOT EXISTS 'o.db' AS o; ATTACH ':memory:' AS m":          "ATTACH IF NOT EXISTS '/plain/o.db' AS o; ATTACH ':memory:' AS m",
		"EXPORT DATABASE 'out' (FORMAT parquet)":                            "EXPORT DATABASE '/plain/out' (FORMAT parquet)",
		"UPDATE t SET a = 'a.csv' WHERE b IS DISTINCT FROM 'a.csv' -- end":  "UPDATE t SET a = 'a.csv' WHERE b IS DISTINCT FROM 'a.csv' -- end",
		"SELEC 1": "SELEC 1",
	} {
		got, err := sqltree.RewritePaths(t.Context(), d, script, edits, under("/plain"))
		if got = strings.Join(strings.Fields(got), " "); err != nil || got != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}

	dir := t.TempDir()
	script, err := sqltree.RewritePaths(t.Context(), d, "COPY (SELECT 7 AS n) TO ('n' || '.csv')", edits, under(dir))
	if err != nil {
		t.Fatal(err)
	}
	if d.exec(t, script); d.rows(t, "FROM '"+dir+"/n.csv'") != "7" {
		t.Errorf("%s wrote something else", script)
	}
}
