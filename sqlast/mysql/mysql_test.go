package mysql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/sqlast/mysql"
)

func parse(t *testing.T, sql string) *sqltree.Statement {
	t.Helper()
	s, err := mysql.Parser{}.Parse(t.Context(), sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return s
}

func summarize(t *testing.T, sql string) *sqltree.Summary {
	t.Helper()
	s, err := sqltree.Summarize(parse(t, sql))
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return s
}

func TestRewrite(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT t, 'FROM t' FROM t # t":                                                                         "SELECT t, 'FROM t' FROM <t> AS `t`",
		"SELECT 'é', s.t.a, s.t.* FROM s . `t`, u x LIMIT $n":                                                   "SELECT 'é', `t`.a, `t`.* FROM <s.t> AS `t`, <u> x LIMIT 7",
		"SELECT EXTRACT(year FROM year) FROM year y WHERE d > d - INTERVAL $n year":                             "SELECT EXTRACT(year FROM year) FROM <year> y WHERE d > d - INTERVAL 7 year",
		"WITH t AS (SELECT * FROM t x) SELECT * FROM t UNION SELECT * FROM u y":                                 "WITH t AS (SELECT * FROM <t> x) SELECT * FROM t UNION SELECT * FROM <u> y",
		"SELECT MATCH (a) AGAINST ((SELECT $n FROM u x)) FROM t y":                                              "SELECT MATCH (a) AGAINST ((SELECT 7 FROM <u> x)) FROM <t> y",
		"INSERT INTO t (u) SELECT $n FROM u x":                                                                  "INSERT INTO t (u) SELECT 7 FROM <u> x",
		"DELETE FROM t WHERE a IN (SELECT a FROM u x)":                                                          "DELETE FROM t WHERE a IN (SELECT a FROM <u> x)",
		"WITH RECURSIVE r AS (SELECT 1 n FROM t x UNION SELECT n FROM r UNION SELECT n FROM r) SELECT * FROM r": "WITH RECURSIVE r AS (SELECT 1 n FROM <t> x UNION SELECT n FROM r UNION SELECT n FROM r) SELECT * FROM r",
	} {
		s := summarize(t, sql)
		got := s.Rewrite(sql, sqltree.Rewrites{
			Table: func(i int) string { return "<" + strings.Join(s.Tables[i].Name, ".") + ">" },
			Param: func(string) string { return "7" },
		})
		if got.SQL != want {
			t.Errorf("got  %s\nwant %s", got.SQL, want)
		}
	}
}

func TestSummary(t *testing.T) {
	for sql, want := range map[string]sqltree.StatementKind{
		"(SELECT 1) UNION (SELECT 2)": sqltree.KindSelect, "SELECT 1 INTO OUTFILE 'x'": sqltree.KindOther,
		"UPDATE t JOIN u USING (a) SET b = 1": sqltree.KindUpdate, "DROP TABLE t": sqltree.KindOther,
	} {
		if got := summarize(t, sql).Kind; got != want {
			t.Errorf("%s is %s, want %s", sql, got, want)
		}
	}
	for _, sql := range []string{"SELECT @x", "SELECT NOW()", "SELECT CURRENT_DATE", "SELECT CURDATE()", "SELECT RAND()", "SELECT UNIX_TIMESTAMP()"} {
		if summarize(t, sql).Volatile == "" {
			t.Errorf("%s is not volatile", sql)
		}
	}
	if summarize(t, "SELECT 1 FROM t LIMIT 1").Limit < 0 {
		t.Error("the LIMIT was not found")
	}
}

func TestErrors(t *testing.T) {
	for sql, offset := range map[string]int{
		"SELECT 'é',\n FROM t": 14, "SELECT 1; SELECT 2": -1, "": -1, "SELECT ?": 7, "SELECT 'a": 7,
		"SELECT 1 /*M! FROM t */": 9, "SELECT FROM " + strings.Repeat("x ", 2000): 7,
	} {
		_, err := mysql.Parser{}.Parse(t.Context(), sql)
		if located := (*sqltree.Error)(nil); !errors.As(err, &located) || located.Offset != offset {
			t.Errorf("%.30q: got %#v, want an error at %d", sql, err, offset)
		}
	}
}

func TestMacros(t *testing.T) {
	macro := sqltree.Macro{Name: "twice", Params: []sqltree.MacroParam{{Name: "x"}}, Body: "x * 2"}
	text, err := sqltree.Expand(t.Context(), mysql.Parser{}, sqltree.MySQL, "SELECT twice(twice(a + $n)) AS b, 'twice(1)' FROM t",
		func(name string) (sqltree.Macro, bool) { return macro, name == macro.Name })
	if got := strings.NewReplacer("(", "", ")", "").Replace(text.SQL); err != nil || got != "SELECT a + $n * 2 * 2 AS b, 'twice1' FROM t" || !strings.Contains(text.SQL, "(a + $n)") {
		t.Errorf("got %q, %v", text.SQL, err)
	}
}

func inputs(name []string) sqltree.Input {
	return sqltree.Input{ID: name[0], Columns: []sqltree.Column{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
}

func TestLineage(t *testing.T) {
	lineage := sqltree.Trace(parse(t, "SELECT IFNULL(t.a, 0) DIV 2 AS x, u.a FROM t JOIN u ON t.b = u.b"), inputs)
	got := fmt.Sprint(lineage.Needs([]string{"x"}))
	if got != "[{t a} {t b} {u b}]" {
		t.Errorf("x needs %s", got)
	}
}

func TestProofs(t *testing.T) {
	diff := func(old, new string) sqltree.Diff {
		return sqltree.Compare(sqltree.Version{Statement: parse(t, old), Inputs: inputs}, sqltree.Version{Statement: parse(t, new), Inputs: inputs})
	}
	if d := diff("SELECT a FROM t WHERE b > 1", "select `a`, DATE_FORMAT(c, '%Y') AS d from t where (b > 1)"); d.Rows || d.Changed != nil || !slices.Equal(d.Added, []string{"d"}) {
		t.Errorf("an added column: %+v", d)
	}
	for _, pair := range [][2]string{
		{"a + INTERVAL 1 DAY AS x FROM t", "a + INTERVAL 1 MONTH AS x FROM t"},
		{"1.5 AS x", "1.50 AS x"},
		{"1.5 AS x", "1.5e0 AS x"},
		{"'a' AS x", "_binary'a' AS x"},
		{"CAST(a AS CHAR(2)) AS x FROM t", "CAST(a AS CHAR(3)) AS x FROM t"},
		{"TRIM(LEADING 'a' FROM a) AS x FROM t", "TRIM(TRAILING 'a' FROM a) AS x FROM t"},
		{"GROUP_CONCAT(a SEPARATOR ',') AS x FROM t", "GROUP_CONCAT(a SEPARATOR ';') AS x FROM t"},
		{"SUM(a) OVER w AS x FROM t WINDOW w AS (ORDER BY b)", "SUM(a) OVER w AS x FROM t WINDOW w AS (ORDER BY c)"},
		{"a FROM t", "a, STD(b) AS s FROM t"},
		{"a FROM t", "a, JSON_ARRAYAGG(b) AS s FROM t"},
		{"a FROM t HAVING a > 1", "a, SUM(b) AS s FROM t HAVING a > 1"},
		{"a FROM t GROUP BY a", "a FROM t GROUP BY a WITH ROLLUP"},
		{"a FROM t GROUP BY a LIMIT 1", "a FROM t GROUP BY a DESC LIMIT 1"},
		{"a FROM t", "a FROM t /*M! WHERE b */"},
		{"a FROM t", "a FROM t PARTITION (p)"},
		{"a FROM t UNION SELECT a FROM u INTERSECT SELECT b FROM u", "* FROM ((SELECT a FROM t UNION SELECT a FROM u) INTERSECT SELECT b FROM u) s"},
		{"(SELECT x.a FROM u X) AS v FROM t x", "(SELECT X.a FROM u X) AS v FROM t x"},
	} {
		if d := diff("SELECT "+pair[0], "SELECT "+pair[1]); !d.Rows && d.Changed == nil {
			t.Errorf("%s\nwas proved to keep the values of\n%s", pair[1], pair[0])
		}
	}
}
