package interlace_test

import (
	"context"
	stdsql "database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

// onEachHome runs a test on DuckDB, and on PostgreSQL if there is a server.
func onEachHome(t *testing.T, test func(f *fixture)) {
	t.Run("duckdb", func(t *testing.T) { test(newFixture(t)) })
	t.Run("postgres", func(t *testing.T) {
		home := testserver.Postgres.Open(t).(engine.Home)
		f := newFixture(t)
		f.cfg.Path, f.cfg.Home = "", home
		f.reopen()
		test(f)
	})
}

// dump is like query, on either home.
func (f *fixture) dump(text string) []string {
	f.Helper()
	rows, err := f.wh.DB().QueryContext(f.Context(), text)
	f.must(err)
	defer rows.Close()
	names, err := rows.Columns()
	f.must(err)
	var got []string
	for rows.Next() {
		dest, cells := make([]any, len(names)), make([]string, len(names))
		for i := range dest {
			dest[i] = new(stdsql.NullString)
		}
		f.must(rows.Scan(dest...))
		for i, d := range dest {
			if cells[i] = "NULL"; d.(*stdsql.NullString).Valid {
				cells[i] = d.(*stdsql.NullString).String
			}
		}
		got = append(got, strings.Join(cells, "|"))
	}
	f.must(rows.Err())
	slices.Sort(got)
	return got
}

func (f *fixture) viewOf(env, name string) string {
	f.Helper()
	quoted, err := f.wh.Name(f.Context(), env, name)
	f.must(err)
	return quoted
}

func (f *fixture) tablesLike(pattern string) []string {
	f.Helper()
	return f.dump(`SELECT table_schema || '.' || table_name FROM information_schema.tables WHERE table_name LIKE '` + pattern + `'`)
}

func (f *fixture) wantLogs(n int) {
	f.Helper()
	if logs := f.tablesLike("x%changes"); len(logs) != n {
		f.Errorf("got the change logs %q, want %d", logs, n)
	}
}

// read expects a model to have been built, in the way that the words say.
func (f *fixture) read(res *interlace.Result, name string, delta bool, words string) {
	f.Helper()
	if m, _ := res.Model(name); m.Status != interlace.Built || m.Delta != delta || !strings.Contains(m.Reason, words) {
		f.Errorf("%s: %s, delta %t, because %q; want delta %t, and %q", name, m.Status, m.Delta, m.Reason, delta, words)
	}
}

var byID = []string{"id"}

// mirrored follows an external table, row by row.
func mirrored(name, table string) model {
	return model{Name: name, SQL: "SELECT * FROM " + table, Materialize: materialize.FullMerge{Key: byID}}
}

func deltaAppend(name, text string) model {
	return model{Name: name, SQL: text, Materialize: materialize.Append{}, Delta: true}
}

func deltaMerge(name, text string) model {
	return model{Name: name, SQL: text, Materialize: materialize.Merge{Key: byID}, Delta: true}
}

func newDeltaFixture(t *testing.T, models ...model) *fixture {
	f := newFixture(t, append(models, mirrored("up", "src"))...)
	f.exec(`CREATE TABLE src (id INTEGER, v TEXT)`, `INSERT INTO src VALUES (1, 'a'), (2, 'b')`)
	return f
}

// mutate makes a few random changes to src, among so few values that rows return and repeat.
func (f *fixture) mutate(random *rand.Rand) {
	for range 1 + random.IntN(3) {
		id := random.IntN(12)
		f.exec(fmt.Sprint("DELETE FROM src WHERE id = ", id))
		if random.IntN(4) > 0 {
			f.exec(fmt.Sprintf("INSERT INTO src VALUES (%d, %d, %s)", id, random.IntN(3), []string{"'a'", "'A'", "''", "NULL"}[random.IntN(4)]))
		}
	}
}

// The appends are held to their definition, worked out here, and the merges to twins without Delta.
func TestDeltaRunsEqualFullRuns(t *testing.T) {
	queries := []string{
		`SELECT id, upper(v) AS v FROM up WHERE g > 0`,
		`WITH c AS (SELECT * FROM up) SELECT c.id, c.v, l.label FROM c LEFT JOIN labels AS l ON l.id = c.g`,
		`SELECT u.id, l.label FROM labels AS l JOIN up AS u ON l.id = u.g`,
		`SELECT id, count(*) OVER (PARTITION BY g) AS peers FROM up`,
	}
	appendedColumns := []string{"id, v", "v, label", "label", "peers"} // without id, rows repeat
	onEachHome(t, func(f *fixture) {
		f.exec(`CREATE TABLE src (id INTEGER, g INTEGER, v TEXT)`, `CREATE TABLE names (id INTEGER, label TEXT)`, `INSERT INTO names VALUES (0, 'x'), (1, 'y')`)
		f.set(mirrored("up", "src"), mirrored("labels", "names"))
		appended := map[string][]string{}
		var given []string
		for i, q := range queries {
			twin := deltaMerge(fmt.Sprint("twin", i), q)
			twin.Delta = false
			given = append(given, "SELECT "+appendedColumns[i]+" FROM ("+q+") AS q")
			f.set(deltaMerge(fmt.Sprint("m", i), q), twin, deltaAppend(fmt.Sprint("a", i), given[i]))
		}
		random, deltas := rand.New(rand.NewPCG(9, 1)), map[string]int{}
		for round := range 9 {
			for range random.IntN(3) { // changes pile up while the readers do not run
				f.mutate(random)
				f.apply(options{Refresh: true, Select: []string{"up"}})
			}
			if f.mutate(random); round%5 == 4 {
				f.exec(fmt.Sprintf("UPDATE names SET label = 'r%d' WHERE id = 1", round))
			}
			for _, m := range f.apply(refresh).Models {
				if m.Delta {
					deltas[m.Model]++
				}
			}
			inputs := "WITH up AS (SELECT * FROM src), labels AS (SELECT * FROM names) "
			for i := range queries {
				of := func(kind string) []string { return f.dump("SELECT * FROM " + f.viewOf("", fmt.Sprint(kind, i))) }
				name := fmt.Sprint("a", i)
				appended[name] = multisetUnion(appended[name], f.dump(inputs+given[i]))
				if got := of("a"); !slices.Equal(got, appended[name]) {
					f.Fatalf("round %d, append %d: got %q, want %q", round, i, got, appended[name])
				}
				if got, want := of("m"), of("twin"); !slices.Equal(got, want) {
					f.Fatalf("round %d, merge %d: got %q, want %q", round, i, got, want)
				}
			}
			f.wantLogs(0)
		}
		for _, name := range []string{"m0", "m1", "m2", "a0", "a1", "a2"} {
			if deltas[name] < 2 {
				f.Errorf("too few delta runs to prove anything: %v", deltas)
			}
		}
		if deltas["m3"]+deltas["a3"] > 0 {
			f.Errorf("a window saw a part of its partition: %v", deltas)
		}
	})
}

func multisetUnion(held, given []string) []string {
	out, unmatched := slices.Clone(held), slices.Clone(held)
	for _, row := range given {
		if i := slices.Index(unmatched, row); i >= 0 {
			unmatched = slices.Delete(unmatched, i, i+1)
		} else {
			out = append(out, row)
		}
	}
	slices.Sort(out)
	return out
}

func TestThePlanSaysWhichInputsCanBeDeltas(t *testing.T) {
	f := newDeltaFixture(t, mirrored("other", "src"), view("seen", `FROM up`), sql("whole", `FROM up`))
	f.must(f.reg.DefineMacros(`CREATE MACRO total(x) AS sum(x)`))
	for text, want := range map[string]string{
		`SELECT id, unnest([1, 2]) AS n FROM (FROM up) ORDER BY id`:  "changed rows of up",
		`SELECT id FROM up JOIN other USING (id)`:                    "changed rows of other, up",
		`SELECT id FROM up FULL JOIN other USING (id)`:               "changed rows of other, up",
		`SELECT id FROM up ANTI JOIN other USING (id)`:               "changed rows of other, up",
		`SELECT id FROM up WHERE id IN (SELECT id FROM other)`:       "changed rows of other, up",
		`SELECT id FROM up EXCEPT SELECT id FROM other`:              "changed rows of other, up",
		`WITH up AS (FROM other) SELECT id FROM up`:                  "changed rows of other",
		`WITH c AS (FROM up) SELECT id FROM c a JOIN c b USING (id)`: "changed rows of up",
		`SELECT id FROM up JOIN seen USING (id)`:                     "changed rows of up",
		`SELECT id FROM whole`:                                       "changed rows of whole",
		`SELECT id FROM up GROUP BY id`:                              "changed rows of up",
		`SELECT total(id) AS id FROM up`:                             "through expressions that give no key",
		`SELECT id FROM (FROM up LIMIT 1)`:                           "LIMIT",
		`SELECT row_number() OVER () AS id FROM up`:                  "row_number()",
		`SELECT id, now() AS t FROM up`:                              "now()",
		`SELECT id FROM up JOIN src USING (id)`:                      "external table src",
	} {
		f.set(deltaAppend("d", text))
		p := f.plan(options{})
		if len(p.Deltas) != 1 || !strings.HasSuffix(p.Deltas[0].Reason, want) && (len(p.Deltas[0].Inputs) > 0 || !strings.Contains(p.Deltas[0].Reason, want)) {
			t.Errorf("%s: got %v, want %q", text, p.Deltas, want)
		} else if !strings.Contains(p.String(), p.Deltas[0].Reason) {
			t.Errorf("%s: no reason in\n%s", text, p)
		}
	}
}

func TestADeltaTouchesOnlyTheChangedRows(t *testing.T) {
	var seen []int32
	f := newDeltaFixture(t, deltaMerge("d", `SELECT spy(id) AS id, v FROM up`))
	f.must(f.reg.DefineFunction(interlace.Function{Name: "spy", Version: "1", Func: func(id int32) int32 { seen = append(seen, id); return id }}))
	f.apply(refresh)
	seen = nil
	for _, change := range []string{`INSERT INTO src VALUES (3, 'c'), (4, 'gone')`, `UPDATE src SET v = 'd' WHERE id = 3`, `DELETE FROM src WHERE id = 4`} {
		f.exec(change)
		f.apply(options{Refresh: true, Select: []string{"up"}})
	}
	f.read(f.apply(refresh), "d", true, "changed rows of up")
	f.rows(`FROM d`, "1|a", "2|b", "3|d")
	if !slices.Equal(slices.Compact(seen), []int32{3}) {
		t.Errorf("the query saw the rows %v", seen)
	}
}

// overwriting writes with its own SQL, so nothing is logged.
type overwriting struct{}

func (overwriting) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "overwriting"}, nil
}

func (overwriting) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	_, err := b.Tx.Exec(ctx, "CREATE OR REPLACE TABLE "+b.Tx.Dialect().Table(b.Target)+" AS "+b.Source)
	return materialize.Outcome{}, err
}

func TestAGapInTheLogIsNeverTakenForNoChange(t *testing.T) {
	onlyUp := options{Refresh: true, Select: []string{"up"}}
	for name, c := range map[string]struct {
		up     func(*model)
		during func(f *fixture)
		why    string
	}{
		"custom strategy": {up: func(m *model) { m.Materialize = overwriting{} }, why: "does not record"},
		"hook":            {up: func(m *model) { m.Hooks = []interlace.Hook{{SQL: "SELECT 1"}} }, why: "hooks"},
		"full refresh":    {during: func(f *fixture) { f.apply(options{FullRefresh: true, Select: []string{"up"}}) }, why: "not all the changes"},
		"new column":      {during: func(f *fixture) { f.exec(`ALTER TABLE src ADD COLUMN w INTEGER`); f.apply(onlyUp) }, why: "not all the changes"},
		"switched on late": {why: "not all the changes", during: func(f *fixture) {
			d := deltaAppend("d", `SELECT id, v FROM up`)
			d.Delta = false
			f.set(d)
			f.changes(options{}, "d reuse clean")
			f.apply(options{}, "d reused")
			f.apply(options{FullRefresh: true, Select: []string{"d"}, DiscardHistory: []string{"d"}})
			f.apply(onlyUp)
			f.wantLogs(0)
			f.set(deltaAppend("d", d.SQL))
			f.apply(options{}, "d reused")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newDeltaFixture(t, deltaAppend("d", `SELECT id, v FROM up`))
			if up := mirrored("up", "src"); c.up != nil {
				c.up(&up)
				f.set(up)
			}
			f.apply(refresh)
			if f.exec(`INSERT INTO src VALUES (3, 'c')`); c.during != nil {
				c.during(f)
			}
			f.exec(`INSERT INTO src (id, v) VALUES (4, 'd')`)
			f.read(f.apply(refresh), "d", false, c.why)
			f.rows(`FROM d`, "1|a", "2|b", "3|c", "4|d")
		})
	}
}

func TestAWatermarkedAppendAddsNoRowTwice(t *testing.T) {
	onEachHome(t, func(f *fixture) {
		d := deltaAppend("d", `SELECT id, v FROM src WHERE id >= CAST(@@@incr_last_value AS INTEGER)`)
		d.Materialize = materialize.Watermark{Column: "id", Initial: "0", Strategy: materialize.Append{}}
		f.set(d)
		f.exec(`CREATE TABLE src AS SELECT id, 'a' AS v FROM generate_series(1, 9) AS s (id)`)
		f.apply(refresh)
		f.exec(`INSERT INTO src VALUES (9, 'a'), (10, 'b')`)
		f.read(f.apply(refresh), "d", false, "watermark")
		f.apply(refresh, "d built")
		if got := f.dump("SELECT * FROM " + f.viewOf("", "d") + " WHERE id > 7"); !slices.Equal(got, []string{"10|b", "8|a", "9|a", "9|a"}) {
			f.Errorf("got %q", got)
		}
	})
}

func TestOtherEnginesRunDeltaModelsInFullAndRefusePush(t *testing.T) {
	for _, server := range []*testserver.Server{testserver.Postgres, testserver.MySQL} {
		t.Run(server.Name, func(t *testing.T) {
			other, schema := server.Open(t), server.Schema(t)
			d := deltaAppend(schema+".d", `SELECT id, v FROM up`)
			d.Engine = "other"
			f := newDeltaFixture(t, d, sql("back", "FROM "+d.Name))
			f.cfg.Engines = map[string]engine.Engine{"other": other}
			f.reopen()
			f.apply(refresh)
			f.exec(`INSERT INTO src VALUES (3, 'c')`, `UPDATE src SET v = 'A' WHERE id = 1`)
			f.read(f.apply(refresh), d.Name, false, "not on the home engine")
			f.rows(`FROM back`, "1|a", "1|A", "2|b", "3|c")
			f.set(pushing(d, newReceiver()))
			f.fails(refresh, interlace.ErrInvalid, "only a model on the home engine can push")
		})
	}
}

func TestAWideTableIsRefreshedOnEitherHome(t *testing.T) {
	columns := make([]string, 600)
	for i := range columns {
		columns[i] = fmt.Sprintf("CAST(%d AS FLOAT8) AS c%[1]d", i)
	}
	onEachHome(t, func(f *fixture) {
		f.exec("CREATE TABLE src AS SELECT " + strings.Join(columns, ", "))
		f.set(sql("up", `SELECT * FROM src`), sql("down", `SELECT c7 FROM up`))
		f.apply(refresh)
		f.exec(`UPDATE src SET c7 = 70`)
		f.apply(refresh)
		if got := f.dump("SELECT * FROM " + f.viewOf("", "down")); !slices.Equal(got, []string{"70"}) {
			f.Errorf("got %q", got)
		}
	})
}

func TestDeltaAppendKnowsTheDatabasesVolatileFunctions(t *testing.T) {
	onEachHome(t, func(f *fixture) {
		f.exec(`CREATE TABLE src (id INTEGER)`, `INSERT INTO src VALUES (1)`)
		for _, def := range [][2]string{{"noise", "x + random()"}, {"noisier", "2 * noise(x)"}, {"twice", "2 * x"}} {
			if f.cfg.Home == nil {
				f.exec("CREATE MACRO " + def[0] + "(x) AS " + def[1])
			} else {
				f.exec("CREATE FUNCTION " + def[0] + "(x INTEGER) RETURNS FLOAT8 LANGUAGE sql AS 'SELECT " + def[1] + "'")
			}
		}
		m := deltaAppend("seen", `SELECT twice(id) AS id, noisier(id) AS r FROM src`)
		if f.cfg.Home != nil {
			m.Dialect = "postgres"
		}
		f.set(m)
		f.apply(refresh)
		f.exec(`INSERT INTO src VALUES (2)`)
		f.apply(refresh)
		if got := f.dump(`SELECT id::INTEGER FROM ` + f.viewOf("", "seen")); !slices.Equal(got, []string{"2", "4"}) {
			f.Errorf("got %q", got)
		}
	})
}

func TestVerifyComparesFloatsOfEachWidth(t *testing.T) {
	onEachHome(t, func(f *fixture) {
		f.exec(`CREATE TABLE src (id INTEGER, r REAL, d FLOAT8)`, `INSERT INTO src VALUES (1, 1.5, 1e308)`)
		f.set(mirrored("up", "src"), model{Name: "most", SQL: `SELECT id, max(r) AS r, max(d) AS d FROM up GROUP BY id`})
		f.apply(refresh)
		_, err := f.wh.Verify(f.Context(), f.reg, interlace.VerifyOptions{})
		f.must(err)
		f.exec("UPDATE " + f.tablesLike("most_%")[0] + " SET d = -d")
		if _, err := f.wh.Verify(f.Context(), f.reg, interlace.VerifyOptions{}); !errors.Is(err, interlace.ErrUnequal) {
			f.Errorf("got %v", err)
		}
	})
}
