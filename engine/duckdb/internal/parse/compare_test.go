package parse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// schemas resolves names from specs such as "up: id a* b", where a star marks a changed column.
// A table without a spec has unknown columns.
func schemas(specs ...string) sqltree.Resolver {
	return func(name []string) sqltree.Input {
		in := sqltree.Input{ID: sqltree.Fold(name[len(name)-1])}
		for _, spec := range specs {
			list, ok := strings.CutPrefix(spec, in.ID+":")
			if !ok {
				continue
			}
			for field := range strings.FieldsSeq(list) {
				column, changed := strings.CutSuffix(field, "*")
				if in.Columns = append(in.Columns, sqltree.Column{Name: column, Type: "INTEGER"}); changed {
					in.Changed = append(in.Changed, column)
				}
			}
		}
		return in
	}
}

const rowsDiffer = "the rows may differ"

func TestCompareEdits(t *testing.T) {
	d := open(t)
	in := schemas("up: id a b", "other: id k")
	// {x|y} is x in the old query and y in the new one.
	for text, want := range map[string]string{
		"SELECT {u.a FROM up u|A from UP -- same}":                                                                 "",
		"{WITH c AS (SELECT a FROM up) SELECT a FROM c|SELECT a FROM (SELECT a FROM up)}":                          "",
		"WITH c AS (SELECT a, b + {1|2} AS x FROM up) SELECT a FROM c":                                             "",
		"SELECT id, a + {1|2} AS x, x * 2 AS y FROM up":                                                            "columns x, y changed",
		"SELECT {a, b|b, a} FROM up":                                                                               "columns reordered or respelled",
		"SELECT a{, b|} FROM up":                                                                                   "column b removed",
		"SELECT id{|, sum(a) OVER () AS s} FROM up":                                                                "column s added",
		"SELECT id{|, 0 AS x} FROM 'f.csv' WHERE n > 1 ORDER BY n":                                                 "column x added",
		"SELECT {upper|lower}(s) AS s, n FROM read_csv('f.csv') WHERE s > ''":                                      "column s changed",
		"SELECT *{|, 0 AS x} FROM ext":                                                                             "column x added",
		"SELECT id * {2|3} AS a, id AS b FROM range(3) t(id)":                                                      "column a changed",
		"SELECT b FROM (VALUES (1, 2), ({3|4}, 5)) t(a, b)":                                                        "",
		"SELECT a, sum(b) AS s{|, max(b) AS m} FROM up GROUP BY ALL":                                               "column m added",
		"SELECT {l|r}.a FROM up l, up r":                                                                           "column a changed",
		"SELECT struct_pack({a|x}) AS s FROM (SELECT a, a AS x FROM up)":                                           "column s changed",
		"SELECT x AS a, {x|y} AS b FROM (SELECT random() AS x, random() AS y)":                                     "column b changed",
		"SELECT id{|, unnest([1, 2]) AS k} FROM up":                                                                rowsDiffer,
		"SELECT id{|, regexp_split_to_table('a b', ' ') AS k} FROM up":                                             rowsDiffer,
		"SELECT id{|, mystery(a) AS k} FROM up":                                                                    rowsDiffer,
		"SELECT 1 AS n{|, geomean(a) AS g} FROM up":                                                                rowsDiffer,
		"SELECT 1 AS n{|, (SELECT sum(a)) AS g} FROM up":                                                           rowsDiffer,
		"SELECT DISTINCT a{|, b} FROM up":                                                                          rowsDiffer,
		"SELECT a{|, b}, count(*) AS n FROM up GROUP BY ALL":                                                       rowsDiffer,
		"SELECT {|b, }a FROM up ORDER BY 1 LIMIT 1":                                                                rowsDiffer,
		"SELECT {|b, }a FROM up ORDER BY ALL LIMIT 1":                                                              rowsDiffer,
		"SELECT id{|, -a AS a} FROM up ORDER BY a LIMIT 1":                                                         rowsDiffer,
		"SELECT b AS a, a{| AS a} FROM up ORDER BY a LIMIT 1":                                                      rowsDiffer,
		"SELECT id{|, a} FROM up ORDER BY a LIMIT 1":                                                               "column a added",
		"SELECT a FROM (SELECT a, {1|2} FROM up UNION SELECT k, 1 FROM other)":                                     rowsDiffer,
		"SELECT a FROM (SELECT a, {1|2} FROM up UNION ALL SELECT k, 1 FROM other)":                                 "",
		"WITH RECURSIVE r(n, m) AS (SELECT 1, 1 UNION ALL SELECT n + m, {1|2} FROM r WHERE n < 9) SELECT n FROM r": rowsDiffer,
		"SELECT a{|, id} FROM up, other":                                                                           "nothing can be proved about the ambiguous name id",
		"SELECT {1|1} FROM (SUMMARIZE up)":                                                                         "nothing can be proved about DESCRIBE, SHOW or SUMMARIZE",
	} {
		old, edited := sides(text)
		got := sqltree.Compare(sqltree.Version{Statement: d.parse(t, old), Inputs: in}, sqltree.Version{Statement: d.parse(t, edited), Inputs: in})
		if got.Reason != want {
			t.Errorf("%s:\n got %q\nwant %q", text, got.Reason, want)
		}
	}
}

func sides(text string) (old, edited string) {
	before, rest, _ := strings.Cut(text, "{")
	choice, after, _ := strings.Cut(rest, "}")
	a, b, _ := strings.Cut(choice, "|")
	return before + a + after, before + b + after
}

func TestCompareInputs(t *testing.T) {
	d := open(t)
	for _, c := range []struct{ sql, up, want string }{
		{"WITH u AS (SELECT * FROM up) SELECT k, a FROM u JOIN other USING (id)", "id a b*", ""},
		{"SELECT count(*) FROM up WHERE EXISTS (SELECT * FROM up)", "id* a* b*", ""},
		{"SELECT * EXCLUDE (b) FROM up", "id a b*", ""},
		{"SELECT * REPLACE (0 AS b) RENAME (a AS z) FROM up", "id a* b*", "column z changed"},
		{"SELECT COLUMNS('^a') FROM up", "id a b* a2", "column a2 added"},
		{"SELECT a * 2 AS net, net + 1 AS y FROM up", "id a b net", "column y changed"},
		{"SELECT (SELECT k FROM up LIMIT 1) AS m FROM other", "id a b k", "column m changed"},
		{"SELECT id, to_json(t) AS j FROM up t", "id a b*", "column j changed"},
		{"SELECT #2 AS x FROM up", "id c a b", "column x changed"},
		{"SELECT a FROM up NATURAL JOIN other", "id a b*", ""},
		{"SELECT a FROM up NATURAL JOIN other", "id a b k", rowsDiffer},
		{"SELECT id FROM (PIVOT up ON a USING count(*))", "id a b*", rowsDiffer},
		{"SELECT id FROM (PIVOT up ON a USING sum(b))", "id a b*", ""},
		{"SELECT id, value FROM (UNPIVOT up ON a)", "id a b*", ""},
		{"SELECT k FROM (FROM up UNION ALL BY NAME FROM other)", "id a b k", "column k changed"},
		{"SELECT a FROM query_table('up')", "id a* b", "column a changed"},
	} {
		s := d.parse(t, c.sql)
		got := sqltree.Compare(
			sqltree.Version{Statement: s, Inputs: schemas("up: id a b", "other: id k")},
			sqltree.Version{Statement: s, Inputs: schemas("up: "+c.up, "other: id k")})
		if got.Reason != c.want {
			t.Errorf("%s with %s:\n got %q\nwant %q", c.sql, c.up, got.Reason, c.want)
		}
	}
}

func TestCompareParamsAndTypes(t *testing.T) {
	s := open(t).parse(t, "SELECT $A AS a, x FROM ext")
	version := func(literal, typ string) sqltree.Version {
		output := []sqltree.Column{{Name: "a", Type: "INTEGER"}, {Name: "x", Type: typ}}
		return sqltree.Version{Statement: s, Params: map[string]string{"a": literal}, Output: output}
	}
	if got := sqltree.Compare(version("1", "DATE"), version("2", "TIME")); !slices.Equal(got.Changed, []string{"a", "x"}) {
		t.Errorf("got %+v", got)
	}
}

func TestTrace(t *testing.T) {
	d := open(t)
	for text, want := range map[string]string{
		"SELECT a + k AS s, count(*) FROM up JOIN other USING (id) GROUP BY 1": "[{s [{other k} {up a}]} {count(*) []}] rows [{other id} {other k} {up a} {up id}] whole []",
		"SELECT * EXCLUDE (id, b) FROM up WHERE b > 0":                         "[{a [{up a}]}] rows [{up b}] whole [up]",
		"SELECT a FROM (SELECT * FROM up)":                                     "[{a [{up a}]}] rows [] whole []",
		"SELECT o FROM other o":                                                "[{o [{other *} {other id} {other k}]}] rows [] whole [other]",
		"SELECT 1 FROM (SUMMARIZE up), other":                                  "[] rows [{other *} {up *}] whole [other up]",
	} {
		l := sqltree.Trace(d.parse(t, text), schemas("up: id a b", "other: id k"))
		if got := fmt.Sprint(l.Columns, " rows ", l.Rows, " whole ", l.Whole); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
	l := sqltree.Trace(d.parse(t, "SELECT a, b FROM up WHERE id > 0"), schemas("up: id a b"))
	if got := fmt.Sprint(l.Needs([]string{"A"}), l.Needs([]string{})); got != "[{up a} {up id}] [{up id}]" {
		t.Errorf("got %s", got)
	}
}

// catalog resolves names among the database's own tables.
func (d duck) catalog(t *testing.T) map[string][]sqltree.Column {
	t.Helper()
	_, rows, err := d.result("SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index")
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string][]sqltree.Column{}
	for _, r := range rows {
		tables[r[0]] = append(tables[r[0]], sqltree.Column{Name: r[1], Type: r[2]})
	}
	return tables
}

func TestBenchmarkQueries(t *testing.T) {
	for suite, setup := range map[string]string{"tpch": "CALL dbgen(sf = 0, schema = 'p')", "tpcds": "CALL dsdgen(sf = 0, schema = 'p')"} {
		d := open(t, "CREATE SCHEMA p", setup)
		tables := d.catalog(t)
		resolver := func(changed func(table, column string) bool) sqltree.Resolver {
			return func(name []string) sqltree.Input {
				in := sqltree.Input{ID: sqltree.Fold(name[0])}
				in.Columns = tables[in.ID]
				for _, c := range in.Columns {
					if changed(in.ID, c.Name) {
						in.Changed = append(in.Changed, c.Name)
					}
				}
				return in
			}
		}
		_, queries, err := d.result("SELECT query_nr, query FROM " + suite + "_queries()")
		if err != nil || len(queries) < 22 {
			t.Fatalf("%d queries, error %v", len(queries), err)
		}
		for _, q := range queries {
			name, text := suite+" "+q[0], q[1]
			s, sum := d.parse(t, text), d.summarize(t, text)
			// The tables exist only in schema p, so a reference that was missed does not bind.
			out := sum.Rewrite(text, sqltree.Rewrites{Table: func(i int) string { return sqltree.DuckDB.Quote("p", sum.Tables[i].Name[0]) }})
			_, described, err := d.result("DESCRIBE (" + out.SQL + ")")
			old := sqltree.Version{Statement: s, Inputs: resolver(func(_, _ string) bool { return false })}
			l := sqltree.Trace(s, old.Inputs)
			if err != nil || sum.Volatile != "" || len(l.Columns) != len(described) {
				t.Errorf("%s: volatile %q, %d columns traced of %d, error %v", name, sum.Volatile, len(l.Columns), len(described), err)
			}
			unnamed := resolver(func(_, column string) bool { return !strings.Contains(sqltree.Fold(text), column) })
			if diff := sqltree.Compare(old, sqltree.Version{Statement: s, Inputs: unnamed}); diff.Reason != "" {
				t.Errorf("%s, with every column that it does not name changed: %s", name, diff.Reason)
			}
			for _, ref := range l.Needs(nil)[:1] {
				one := resolver(func(table, column string) bool { return ref == sqltree.ColumnRef{Input: table, Column: column} })
				if diff := sqltree.Compare(old, sqltree.Version{Statement: s, Inputs: one}); diff.Reason == "" {
					t.Errorf("%s is proved not to read %v", name, ref)
				}
			}
		}
	}
}
