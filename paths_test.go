package interlace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/interlace-go/interlace"
)

// inFolder is a fixture whose Dir is a folder of that name.
func inFolder(t *testing.T, name string) *fixture {
	f := newFixture(t)
	f.dir = filepath.Join(f.dir, name)
	f.must(os.MkdirAll(f.dir, 0o755))
	f.cfg.Dir = f.dir
	f.reopen()
	return f
}

// each builds a model of every query, and expects the same rows of all.
func (f *fixture) each(queries []string, want ...string) {
	f.Helper()
	for i, q := range queries {
		m := sql(fmt.Sprint("m", i), q)
		m.Params = map[string]any{"path": "data/s.csv"}
		f.set(m)
	}
	f.apply(options{})
	for i := range queries {
		f.rows(fmt.Sprint("FROM m", i), want...)
	}
}

func TestComputedPathsStartAtDir(t *testing.T) {
	f := inFolder(t, "it's")
	f.file("data/s.csv", "id", "1")
	f.file("../data/s.csv", "id", "666")
	f.file("../abs.csv", "id", "1")
	above := filepath.Dir(f.dir)
	t.Chdir(above)
	f.each([]string{
		"FROM read_csv('data/' || 's.csv')",
		"FROM read_csv($path, header = true)",
		`FROM read_csv("data/s.csv")`,
		"SELECT DISTINCT id FROM read_csv(['data/s.csv', '" + above + "/' || 'abs.csv'])",
		"FROM read_csv(list_transform(['s'], lambda p: 'data/' || p || '*'))",
		"FROM query('FROM read_csv(''data/'' || ''s.csv'')')",
		"SELECT size - 4 FROM read_text(lower('DATA/S.CSV'))",
		"SELECT count(*) FROM sniff_csv($path) WHERE contains(Prompt, 'it')",
	}, "1")
}

func TestDirIsNoPatternAndNoPartition(t *testing.T) {
	for _, dir := range []string{"p[1]", "p*", "region=eu", "region=eu/p[1]"} {
		t.Run(dir, func(t *testing.T) {
			f := inFolder(t, dir)
			f.file("data/s.csv", "id,region", "1,us")
			f.file("data/s.json", `{"id": 1, "region": "us"}`)
			f.file("s.csv", "id,region", "1,us")
			f.file("../p1/data/s.csv", "id,region", "666,xx")
			f.each([]string{
				"SELECT s.id, s.region FROM 'data/s.csv'",
				"SELECT x.* FROM './data/s.json' x",
				"SELECT x.* FROM x: 'data/*.csv'",
				"TABLE 'data/s.csv'",
				"SELECT count(*) - 1, 'us' FROM (DESCRIBE 'data/s.json')",
				"FROM read_csv(['data/s.csv'], header = true)",
				"FROM read_csv('*/s.csv', hive_partitioning = false)",
				"FROM read_csv($path, hive_partitioning = false)",
				"FROM query_table('s.csv')",
			}, "1|us")
			f.apply(refresh, "m0 skipped", "m2 skipped")
			f.file("data/s.csv", "id,region", "2,us")
			f.apply(refresh, "m0 built", "m1 skipped", "m2 built")
		})
	}
}

func TestPartitionsBelowAPartitionedDirAreRefused(t *testing.T) {
	plain, f := inFolder(t, "p"), inFolder(t, "region=eu")
	for _, f := range []*fixture{plain, f} {
		f.file("data.csv/k=1/s.csv", "region", "us")
	}
	queries := []string{
		"FROM 'data.csv/k=1/s.csv'",
		"FROM 'data.csv/*/s.csv'",
		"FROM 'data.csv'",
		"FROM read_csv('data.csv')",
		"FROM read_csv('data.csv/**', hive_partitioning = true)",
		"FROM read_csv('data.csv/' || 'k=1/s.csv')",
	}
	plain.each(queries, "us|1")
	for _, q := range queries {
		f.set(sql("m", q))
		f.fails(options{}, nil, "folder named key=value")
	}
}

func TestVersionsCoverWhatDuckDBMatches(t *testing.T) {
	f := newFixture(t)
	files := []string{"s.csv", ".h.csv", "é.csv", "].csv", "-.csv", "s[1].csv", "{a,b}.csv", "sub/s.csv", "sub/deep/s.csv", ".hid/s.csv", "../out/s.csv"}
	for _, name := range files {
		f.file("d/"+name, "first")
	}
	f.must(os.Symlink("../out", filepath.Join(f.dir, "d/link")))
	f.must(os.Symlink("..", filepath.Join(f.dir, "d/sub/loop")))
	patterns := []string{
		"*.csv", "??.csv", "[!s].csv", "[]s].csv", "[s-].csv", "[a-z].csv", "[!a][!a].csv", "[^s].csv", "s[1].csv", "s[[]1].csv", "{a,b}*", "s**.csv",
		"**", "**/s.csv", "**/deep/*", "**/link/*.csv", "*/s.csv", `sub\*.csv`, "*/../s.csv", "sub/*/*.csv",
	}
	query := func(pattern string) string { return "SELECT md5(content) FROM read_text('d/" + pattern + "')" }
	for i, p := range patterns {
		f.set(sql(fmt.Sprint("m", i), query(p)))
	}
	f.apply(options{})
	for _, name := range files {
		f.file("d/"+name, name)
		f.apply(refresh)
		for i, p := range patterns {
			f.rows(fmt.Sprint("FROM m", i), f.query(query(p))...)
		}
	}
}

func TestUnquotedNamesAndOtherReadersStartAtDir(t *testing.T) {
	f := inFolder(t, "p")
	f.file("s.csv", "id", "1")
	f.file("a.b.csv", "id", "1")
	for _, stray := range []string{"s.csv", "a.b.csv", "stray.csv"} {
		f.file("../"+stray, "id", "666")
	}
	for dir, id := range map[string]string{f.dir: "1", filepath.Dir(f.dir): "666"} {
		f.exec("ATTACH '"+dir+"/o.duckdb' AS o", "CREATE TABLE o.t AS SELECT "+id+" AS id", "DETACH o")
	}
	f.exec("CREATE SCHEMA raw", "CREATE TABLE raw.json AS SELECT 1 AS id")
	t.Chdir(filepath.Dir(f.dir))
	f.each([]string{
		"SELECT s.id FROM s.csv",
		"SELECT t.id FROM a.b.csv t",
		"TABLE s.csv",
		"FROM query('FROM s.csv')",
		"FROM read_duckdb('o.duckdb')",
		"FROM read_single_csv_file('s' || '.csv')",
		"FROM raw.json",
	}, "1")
	f.set(sql("m0", "FROM stray.csv"))
	f.fails(options{}, nil, filepath.Join(f.dir, "stray.csv"))
}

func TestAHooksPathsStartAtDir(t *testing.T) {
	f := inFolder(t, "p")
	f.file("s.csv", "id", "1")
	f.file("../s.csv", "id", "666")
	t.Chdir(filepath.Dir(f.dir))
	f.set(model{Name: "m", SQL: "SELECT 0 AS id", Hooks: []interlace.Hook{
		{SQL: "INSERT INTO {{this}} FROM 's.csv'"}, {SQL: "COPY {{this}} FROM 's.csv'"}, {SQL: "COPY (FROM {{this}}) TO 'out.csv'"},
	}})
	f.apply(options{})
	f.rows("FROM '"+filepath.Join(f.dir, "out.csv")+"'", "0", "1", "1")
}
