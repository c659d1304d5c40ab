package materialize_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

func TestExternalKeepsTheOwnersTable(t *testing.T) {
	r := openDuckDB(t).rig(t)
	r.exec("ATTACH ':memory:' AS outside")
	r.exec("CREATE TABLE outside.main._other (id BIGINT PRIMARY KEY, v INTEGER, note VARCHAR DEFAULT 'theirs')")
	r.exec("INSERT INTO outside.main._other VALUES (1, 1, 'mine'), (9, 9, 'mine')")
	r.exec("CREATE VIEW " + r.table() + " AS FROM outside.main._other")
	deliver := func(m Materializer, source string) Outcome {
		e := External{Strategy: m}
		e.Table.Catalog, e.Table.Schema, e.Table.Table = "outside", "main", "_other"
		return r.write(e, source, func(b *Build) { b.Target = e.Table })
	}
	wantCounts(t, deliver(Merge{Key: byID}, "SELECT 2 AS v, unnest([1, 2]) AS id"), "+1 ~1 -0")
	r.want("id v note", "1|2|mine", "2|2|theirs", "9|9|mine")
	wantCounts(t, deliver(FullMerge{Key: byID}, "SELECT 2 AS v, unnest([1, 2]) AS id"), "+0 ~0 -1")
	wantCounts(t, deliver(nil, "SELECT id, v + 1 AS v, 'x' AS more FROM outside.main._other WHERE id = 1"), "+1 ~0 -2")
	r.want("id v note more", "1|3|theirs|x")
}

func TestFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	r, dir := openDuckDB(t).rig(t), t.TempDir()
	inDir := func(b *Build) { b.Dir = dir }
	for name, want := range map[string]string{"it's.csv": "v\n\"a,b\"\n", "a.jsonl": "{\"v\":\"a,b\"}\n", "a.parquet": "PAR1"} {
		m := File{Path: filepath.Join("out", name)}
		wantCounts(t, r.write(m, "SELECT 'a,b' AS v", inDir), "+1 ~0 -0")
		if _, err := r.try(m, "SELECT if(i < 5000, 'x', error('broken')) AS v FROM range(6000) t(i)", inDir); err == nil {
			t.Fatal("a broken query was delivered")
		}
		if got := must(os.ReadFile(filepath.Join(dir, m.Path)))(t); len(got) < len(want) || string(got[:len(want)]) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
	if left := must(os.ReadDir(filepath.Join(dir, "out")))(t); len(left) != 3 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestStatementCounts(t *testing.T) {
	r := openDuckDB(t).rig(t)
	r.exec("CREATE TABLE log (n INTEGER)")
	for _, c := range [][2]string{
		{"-- update\nWITH x AS (SELECT 1 AS \"delete\") INSERT INTO log SELECT unnest([1, 2]) FROM x", "+2 ~0 -0"},
		{"UPDATE log SET n = n + 1", "+0 ~2 -0"},
		{"DELETE FROM log WHERE n = 3", "+0 ~0 -1"},
	} {
		wantCounts(t, r.write(Statement{}, c[0]), c[1])
	}
}
