package interlace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

func TestPruningCarriesAcrossHopsAndEphemerals(t *testing.T) {
	f := newFixture(t,
		sql("up", `SELECT i AS id, i * 2 AS a, i * 3 AS b FROM range(3) t(i)`),
		ephemeral("all_of", `SELECT * FROM up`), view("seen", `SELECT * FROM all_of`),
		sql("reads_a", `SELECT sum(a) AS n FROM seen`), sql("reads_b", `SELECT id, b FROM all_of`),
		sql("below", `SELECT max(id) AS n FROM reads_b`), sql("far", `FROM below`))
	f.apply(options{})
	f.set(sql("up", `SELECT i AS id, i * 2 AS a, i * 4 AS b FROM range(3) t(i)`))
	f.changes(options{}, "up build breaking", "all_of reuse breaking", "seen build breaking",
		"reads_a reuse clean", "reads_b build breaking", "below reuse clean", "far reuse clean")
	if diff := f.plan(options{}).Diff("up"); !strings.Contains(diff, "+SELECT i AS id, i * 2 AS a, i * 4") {
		t.Errorf("diff: %s", diff)
	}
	f.apply(options{}, "reads_a reused", "below reused", "far reused")
	f.apply(refresh, "reads_a skipped", "below skipped", "far skipped", "seen skipped")
	f.gc(interlace.GCOptions{})
	f.rows(`SELECT max(b) FROM seen`, "8")

	impact, err := interlace.NewPlanner(f.wh, f.reg).Impact(t.Context(), "up", "B")
	f.must(err)
	if got := fmt.Sprint(*impact); got != "{[{all_of b} {reads_b b} {seen b}] [] [all_of seen]}" {
		t.Errorf("impact: %s", got)
	}
}

func TestAProofIsConfirmedOnTheData(t *testing.T) {
	f := newFixture(t, sql("up", `SELECT a, b FROM 's.csv'`), sql("sum_a", `SELECT sum(a) FROM up`), sql("sum_b", `SELECT sum(b) AS n FROM up`), sql("far", `FROM sum_b`))
	f.file("s.csv", "a,b", "1,1")
	f.apply(options{})
	f.file("s.csv", "a,b", "1,5")
	f.set(sql("up", `SELECT a, b, 0 AS extra FROM 's.csv'`))
	f.changes(options{}, "up build additive", "sum_a reuse clean", "sum_b reuse clean", "far reuse clean")
	f.apply(options{}, "sum_a reused", "sum_b built", "far built")
	f.rows(`FROM far`, "5")
}

func TestRefreshBuildsOnlyWhatHasNewInput(t *testing.T) {
	daily := sql("daily", `SELECT 1 AS n`)
	daily.RebuildEvery = 24 * time.Hour
	source := ephemeral("probed", `FROM probed`)
	source.Probe = `SELECT max(n) FROM probed`
	f := newFixture(t, sql("files", `FROM 'd/*.csv'`), sql("below", `SELECT sum(id) FROM files`), sql("clock", `SELECT now()`),
		sql("outside", `FROM ext`), sql("udf", `SELECT theirs()`), source, sql("from_probed", `FROM probed`), daily)
	f.file("d/1.csv", "id", "1")
	f.exec(`CREATE TABLE ext AS SELECT 1 AS n`, `CREATE TABLE probed AS SELECT 1 AS n`, `CREATE MACRO theirs() AS (FROM ext)`)
	f.apply(options{})
	f.reopen()
	f.apply(refresh, "files skipped", "below skipped", "clock built", "outside built", "udf built", "from_probed skipped", "daily skipped")
	f.file("d/2.csv", "id", "2")
	f.exec(`INSERT INTO probed VALUES (2)`)
	f.clock.Add(24 * 3600)
	f.apply(options{})
	f.rows(`FROM below`, "1")
	f.apply(refresh, "below built", "from_probed built", "daily built")
	f.rows(`FROM below`, "3")
	f.apply(options{FullRefresh: true, Select: []string{"files+"}}, "files built", "below built")
}

func TestARefreshThatChangesColumnsMovesTheViews(t *testing.T) {
	f := newFixture(t, sql("a", `FROM 's.csv'`), view("v", `FROM a`), view("direct", `FROM 's.csv'`), sql("b", `FROM v`))
	f.file("s.csv", "id", "1")
	f.apply(options{})
	f.file("s.csv", "id,more", "x,2")
	f.apply(refresh)
	f.gc(interlace.GCOptions{})
	f.rows(`FROM a, v, direct, b`, "x|2|x|2|x|2|x|2")
}

func TestSandboxes(t *testing.T) {
	dev := options{Env: "dev"}
	f := newFixture(t, sql("a", `FROM 's.csv'`), view("v", `FROM a`), sql("b", `SELECT id * 10 AS n FROM v`))
	f.file("s.csv", "id", "1")
	f.apply(options{})
	f.apply(dev, "a reused", "b reused")
	f.file("s.csv", "id", "2")
	f.apply(options{Env: "dev", Refresh: true, Select: []string{"a"}})
	f.rows(`FROM a, v, dev__main.a, dev__main.v`, "1|1|2|2")

	// What dev built from other data is no use to prod; what it built from the same data is.
	f.set(sql("b", `SELECT id * 100 AS n FROM v`))
	f.apply(dev, "b built")
	f.apply(options{}, "b built")
	f.rows(`FROM b, dev__main.b`, "100|200")
	f.set(sql("a", `SELECT id + 1 AS id FROM 's.csv'`))
	f.apply(dev)
	f.changes(options{}, "a reuse breaking", "v build breaking", "b reuse breaking")
	f.apply(options{}, "a reused", "b reused")
	f.must(f.wh.DropEnvironment(t.Context(), "dev"))
	f.gc(interlace.GCOptions{})
	f.rows(`FROM b`, "300")
	f.rows(snapshots, "3")
	f.rows(`SELECT count(*) FROM duckdb_schemas() WHERE schema_name LIKE 'dev%'`, "0")
}

func TestOnlyARollbackBringsBackOldData(t *testing.T) {
	one, two := sql("m", `SELECT n AS n FROM ext`), sql("m", `SELECT n * 10 AS n FROM ext`)
	f := newFixture(t, one)
	f.exec(`CREATE TABLE ext AS SELECT 1 AS n`)
	f.apply(options{})
	f.set(two, sql("added", `SELECT 1`))
	f.apply(options{})
	f.exec(`UPDATE ext SET n = 2`)
	f.set(one)
	f.apply(options{}, "m built")
	f.rows(`FROM m`, "2")

	gen, err := f.wh.Rollback(t.Context(), interlace.RollbackOptions{To: 1})
	if err != nil || gen.Number != 4 {
		t.Fatalf("got %v, %v", gen, err)
	}
	f.rows(`FROM m`, "1")
	f.rows(`SELECT count(*) FROM duckdb_views() WHERE view_name = 'added'`, "0")
	if res := f.gc(interlace.GCOptions{Grace: time.Hour}); len(res.Dropped) > 0 {
		t.Errorf("dropped %v within its grace", res.Dropped)
	}
	f.clock.Add(7200)
	f.gc(interlace.GCOptions{Grace: time.Hour})
	_, err = f.wh.Rollback(t.Context(), interlace.RollbackOptions{})
	f.isError(err, interlace.ErrNotFound, "gc has dropped")
	f.rows(`FROM m`, "1")
}

func merged(text string) model {
	return model{Name: "m", SQL: text, Materialize: materialize.Merge{Key: []string{"id"}}, Checks: []check.Check{check.Range("id", 0, nil)}}
}

func TestHistoryNeedsConsentUnlessTheDataVouches(t *testing.T) {
	f := newFixture(t, merged(`SELECT id FROM 's.csv'`))
	f.file("s.csv", "id", "1")
	f.apply(options{})
	f.set(merged(`SELECT id, 'a' AS v FROM 's.csv'`))
	f.apply(options{}, "m built")
	f.file("s.csv", "id", "-5", "3")
	f.fails(refresh, nil, "range")
	f.file("s.csv", "id", "2")
	f.apply(refresh)

	f.set(merged(`SELECT id, 'b' AS v FROM 's.csv'`))
	f.fails(options{}, interlace.ErrHistory, "1 of the old")
	f.fails(options{FullRefresh: true}, interlace.ErrHistory)
	f.set(ephemeral("m", `SELECT 1 AS id`))
	f.fails(options{}, interlace.ErrHistory)
	f.set(merged(`SELECT id, 'b' AS v FROM 's.csv'`))
	f.apply(options{Env: "dev"})
	f.apply(options{ForwardOnly: true}, "m built")
	f.rows(`FROM m`, "1|a", "2|b")

	f.set(merged(`SELECT id, 'c' AS v FROM 's.csv'`))
	f.apply(options{DiscardHistory: []string{"m"}})
	f.rows(`FROM m`, "2|c")

	f.must(f.wh.DropEnvironment(t.Context(), "dev"))
	f.must(f.reg.Remove("m"))
	f.apply(options{})
	if res := f.gc(interlace.GCOptions{}); len(res.Kept) != 1 {
		t.Errorf("kept %v", res.Kept)
	}
	f.gc(interlace.GCOptions{DiscardHistory: []string{"M"}})
	f.rows(snapshots, "0")
}

func TestACleanAppendIsNotRepeated(t *testing.T) {
	f := newFixture(t, sql("up", `SELECT 1 AS id`), model{Name: "log", SQL: `SELECT id FROM up`, Materialize: materialize.Append{}})
	f.apply(options{})
	f.apply(options{Env: "dev"})
	f.set(sql("up", `SELECT 1 AS id, 2 AS more`))
	for _, opts := range []options{{Env: "dev"}, refresh, {Env: "dev", Refresh: true}, refresh} {
		f.apply(opts)
		f.rows(`FROM log, dev__main.log`, "1|1")
	}
}

func TestARestatedWindowIsRedoneDownstream(t *testing.T) {
	windowed := materialize.Windowed{Column: "ts"}
	f := newFixture(t, model{Name: "a", SQL: `FROM 's.csv'`, Materialize: windowed}, sql("between", `FROM a`), model{Name: "b", SQL: `FROM "between"`, Materialize: windowed})
	f.file("s.csv", "ts,n", "2030-01-01 10:00:00,1", "2030-01-02 10:00:00,1")
	f.apply(refresh)
	f.file("s.csv", "ts,n", "2030-01-01 10:00:00,2", "2030-01-02 10:00:00,2")
	day := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	f.apply(options{Select: []string{"a"}, Restate: true, Window: materialize.Window{Start: day, End: day.AddDate(0, 0, 1)}})
	f.apply(refresh)
	f.rows(`SELECT day(ts), n FROM b`, "1|2", "2|1")
}

func TestDeliveries(t *testing.T) {
	f := newFixture(t)
	f.cfg.Attach = map[string]string{"ext": filepath.Join(f.dir, "ext.duckdb")}
	f.reopen()
	f.exec(`CREATE TABLE ext.totals (n INT)`)
	f.file("s.csv", "id", "1")
	f.set(
		sql("a", `SELECT id FROM 's.csv'`), ephemeral("counted", `SELECT count(*) AS n FROM a`),
		model{Name: "log", SQL: `SELECT id FROM a`, Materialize: materialize.External{Table: engine.Name{Catalog: "ext", Schema: "audit", Table: "log"}, Strategy: materialize.Append{}}},
		model{Name: "dump", SQL: `FROM a`, Materialize: materialize.File{Path: "out/a.csv"}},
		model{Name: "total", SQL: `INSERT INTO ext.totals SELECT n FROM counted`, Materialize: materialize.Statement{}},
		sql("bad", `SELECT error('no') FROM a`))
	f.statuses(f.fails(options{}, nil, "no"), "log blocked")
	f.must(f.reg.Remove("bad"))
	f.apply(options{Env: "dev"}, "log skipped", "dump skipped", "total skipped")
	f.rows(`FROM ext.totals`)
	f.apply(options{}, "log built", "dump built", "total built")
	f.changes(options{})
	f.set(sql("a", `SELECT id, 0 AS more FROM 's.csv'`))
	f.apply(options{}, "log reused")
	f.must(os.Remove(filepath.Join(f.dir, "out/a.csv")))
	f.apply(refresh, "log skipped", "dump built", "total built")
	f.must(f.reg.Set())
	f.apply(options{})
	f.gc(interlace.GCOptions{})
	f.rows(`FROM ext.audit.log, read_csv('`+f.dir+`/out/a.csv')`, "1|1|0")
}

func TestSelectors(t *testing.T) {
	tagged := sql("c", `FROM b`)
	tagged.Tags = []string{"x"}
	f := newFixture(t, sql("a", `SELECT 1 AS n`), sql("b", `FROM a`), tagged, sql("Odd Name", `SELECT 1`))
	f.must(f.reg.Namespace("acme", nil).Register(sql("d", `FROM b`)))
	f.changes(options{Select: []string{"b"}}, "a build additive", "b build additive")
	f.apply(options{})
	f.set(sql("b", `SELECT n + 1 AS n FROM a`))
	for selector, want := range map[string]string{
		"+b": "a b", "b+": "b c acme.d", "tag:x,a": "a c", "Odd Name": "Odd Name", "acme": "acme.d", "+namespace:acme": "a b acme.d",
		"state:modified": "b c acme.d", "a+ !c !acme": "a b", "!a+": "Odd Name",
	} {
		models, err := interlace.NewPlanner(f.wh, f.reg).Models(t.Context(), selector)
		f.must(err)
		var got []string
		for _, m := range models {
			got = append(got, m.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v", selector, got)
		}
	}
	f.fails(options{Select: []string{"tag:y"}}, interlace.ErrNotFound)

	// A reader that missed the apply of its upstream cannot be proved against it.
	f.apply(options{Select: []string{"b"}})
	f.changes(options{}, "c build breaking", "acme.d build breaking")
}

func TestAModelMayReadItsOwnView(t *testing.T) {
	f := newFixture(t, sql("m", `SELECT 1 AS n`))
	f.apply(options{})
	f.set(sql("m", `SELECT n + 1 AS n FROM m`))
	f.apply(options{})
	f.apply(refresh)
	f.rows(`FROM m`, "3")
}
