package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

var small = check.Range("v", nil, 100)

func TestAFailurePublishesNothingOfItsUnit(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.exec(`CREATE TABLE other (n INTEGER)`, `INSERT INTO other VALUES (1)`)
		w.set(merged("lines", `FROM src`), passing("copied", "lines", nil), table("total", `SELECT sum(v) AS v FROM copied`, small),
			table("sibling", `SELECT count(*) AS n FROM src`), table("apart", `FROM other`))
		w.build(refresh)
		w.exec(`INSERT INTO src VALUES (2, 500)`, `UPDATE other SET n = 2`)
		w.published(w.fails(refresh, nil, "range_v"), "apart")
		w.rows(`SELECT l.v, c.v, t.v, s.n, a.n FROM lines l, copied c, total t, sibling s, apart a`, "10|10|10|1|2")

		w.published(w.fails(options{Refresh: true, KeepGoing: true}, nil, "range_v"), "apart copied lines sibling")
		w.rows(`SELECT (SELECT count(*) FROM copied), v FROM total`, "2|10")
	})
}

func TestKeepGoingHoldsBackTheRowsThatACheckJudged(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.set(table("stock", `FROM src`), view("shelf", `FROM stock`, small), table("reader", `FROM stock`),
			table("keys", `SELECT id FROM src`), table("fixed", `SELECT 1 AS id`, check.References("id", "keys", "id")),
			table("bad", `SELECT CAST(v * CAST(10000000 AS BIGINT) AS INTEGER) AS v FROM src`), table("free", `FROM src`))
		w.build(refresh)
		w.source(`(2, 500)`)
		w.published(w.fails(options{Refresh: true, KeepGoing: true}, nil, "range_v"), "free")
		w.rows(`SELECT s.v, r.v, k.id, f.v FROM shelf s, reader r, keys k, free f`, "10|10|1|500")
	})
}

func TestAFailingTenantStopsNoOther(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.set(table("base", `FROM src`))
		w.tenant("a", table("first", `FROM base`), table("m", `FROM first`, small))
		w.tenant("b", table("m", `FROM base`))
		w.build(refresh)
		w.source(`(1, 500)`)
		w.tenant("c", table("m", `SELECT nothing FROM base`))
		w.published(w.fails(refresh, interlace.ErrInvalid, "range_v"), "b.m base")
		w.rows(`SELECT x.v, y.v FROM a.first x, b.m y`, "10|500")
	})
}

func TestAReaderNeverSeesHalfARefresh(t *testing.T) {
	onEachHome(t, func(w *world) {
		g := newGate()
		hook := interlace.Hook{Name: "wait", Version: "1", Func: func(context.Context, *interlace.HookContext) error { return g.pass() }}
		total := table("total", `SELECT sum(v) AS v FROM lines`)
		total.Hooks = []interlace.Hook{hook}
		w.set(merged("lines", `FROM src`), total)
		w.build(refresh)
		w.source(`(1, 20)`)
		w.during(g, refresh, func() { w.rows(`SELECT l.v, t.v FROM lines l, total t`, "10|10") })
		w.rows(`SELECT l.v, t.v FROM lines l, total t`, "20|20")
	})
}

func TestASlowTenantHoldsUpNobody(t *testing.T) {
	for name, built := range map[string]bool{"in a refresh": true, "in its first build": false} {
		t.Run(name, func(t *testing.T) {
			onEachHome(t, func(w *world) {
				g := newGate()
				w.set(table("base", `FROM src`))
				w.tenant("quick", table("m", `FROM base`))
				w.build(refresh)
				w.tenant("slow", table("early", `FROM base`), passing("waits", "early", g.pass), table("late", `SELECT b.v - w.v AS gap, b.v FROM base b, waits w`))
				if built {
					w.build(refresh)
				}
				w.source(`(1, 20)`)
				w.during(g, refresh, func() {
					w.source(`(1, 30)`)
					w.build(options{Refresh: true, Exclude: []string{interlace.SelectNamespace("slow")}})
					w.gc()
					w.rows(`SELECT v FROM quick.m`, "30")
				})
				w.rows(`SELECT gap FROM slow.late`, "0")
				w.build(refresh)
				w.rows(`SELECT gap, v FROM slow.late`, "0|30")
			})
		})
	}
}

func TestAReplayRepeatsNoFetchAndKeepsSessionsApart(t *testing.T) {
	onEachHome(t, func(w *world) {
		var fetches, tries int32
		fetch := model{Name: "fetched", Version: "1", Materialize: materialize.Append{}, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
			fetches++
			return relation.FromSlice([]row{{ID: fetches}})
		}}
		flaky := passing("flaky", "fetched", func() error {
			if tries++; tries == 2 {
				return errors.New("once")
			}
			return nil
		})
		flaky.Retries = 1
		flaky.Hooks = []interlace.Hook{{SQL: `CREATE TEMPORARY TABLE mine (n INTEGER)`}}
		next := table("next", `FROM flaky`, check.Expression(`CAST(id * CAST(2000000000 AS BIGINT) AS INTEGER) > 0`).Warn())
		next.Hooks = flaky.Hooks
		skipped := table("skipped", `FROM fetched`)
		skipped.Hooks = []interlace.Hook{{Phase: interlace.BeforeWrite, Version: "1", Func: func(ctx context.Context, hc *interlace.HookContext) error {
			if fetches == 1 {
				return nil
			}
			_, err := hc.Tx.Exec(ctx, `DELETE FROM src`)
			return cmp.Or(err, interlace.Skip("not today"))
		}}}
		w.set(fetch, flaky, next, skipped)
		w.build(refresh)
		m, _ := w.build(refresh).Model("next")
		if len(m.Checks) != 1 || m.Checks[0].Status == check.Passed || !m.Published {
			w.Errorf("got %+v", m)
		}
		w.rows(`SELECT id FROM next`, "1 2")
		w.rows(`SELECT (SELECT count(*) FROM skipped), (SELECT count(*) FROM src)`, "1|1")
	})
}

// stepwise copies one id at a time, with a checkpoint after each.
type stepwise struct{ step func(id int) error }

func (stepwise) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "stepwise"}, nil
}

func (s stepwise) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	target, source := b.Tx.Dialect().Table(b.Target), "SELECT * FROM ("+b.Source+") AS s"
	if _, err := b.Tx.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+target+" AS "+source+" LIMIT 0"); err != nil {
		return materialize.Outcome{}, err
	}
	for id := len(b.State["done"]) + 1; ; id++ {
		n, err := b.Tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s %s WHERE id = %d", target, source, id))
		if err != nil || n == 0 {
			return materialize.Outcome{}, err
		}
		b.State["done"] += "x"
		if err := s.step(id); err != nil {
			return materialize.Outcome{}, err
		}
		if err := b.Checkpoint(ctx, materialize.Outcome{}); err != nil {
			return materialize.Outcome{}, err
		}
	}
}

func TestABackfillResumesUnseen(t *testing.T) {
	onEachHome(t, func(w *world) {
		var steps []int
		failAt := 4
		base := table("base", `FROM src`)
		base.Probe = `SELECT max(id) FROM src`
		w.set(base, model{Name: "filled", SQL: `FROM base`, Materialize: stepwise{func(id int) error {
			if steps = append(steps, id); id == failAt {
				return errors.New("broke")
			}
			return nil
		}}})
		w.build(refresh)
		w.source(`(1, 0), (2, 0), (3, 0), (4, 0), (5, 0)`)
		w.fails(refresh, nil, "broke")
		w.rows(`SELECT (SELECT count(*) FROM base), (SELECT count(*) FROM filled)`, "1|1")
		steps, failAt = nil, 0
		w.build(refresh)
		if !slices.Equal(steps, []int{4, 5}) {
			w.Errorf("the second run did %v", steps)
		}
		w.rows(`SELECT id FROM filled`, "1 2 3 4 5")
	})
}

func TestAReaderOfADeliveryComesAfterIt(t *testing.T) {
	w := onDuckDB(t)
	w = w.replica(interlace.Config{Dir: t.TempDir()})
	w.set(table("base", `FROM src`), table("a_file_reader", `FROM 'out/*.csv'`), table("a_table_reader", `FROM shared.copy`),
		model{Name: "to_file", SQL: `FROM base`, Materialize: materialize.File{Path: "out/rows.csv"}},
		model{Name: "to_table", SQL: `FROM base`, Materialize: materialize.External{Table: engine.Name{Schema: "shared", Table: "copy"}}})
	w.build(refresh)
	w.source(`(1, 20)`)
	if notes := w.plan(refresh).Notes; len(notes) != 2 {
		t.Errorf("the plan's notes are %q", notes)
	}
	w.build(refresh)
	w.rows(`SELECT f.v, t.v FROM a_file_reader f, a_table_reader t`, "20|20")
}

func TestAFileIsKnownByItsContents(t *testing.T) {
	w := onDuckDB(t)
	path := filepath.Join(t.TempDir(), "s.csv")
	w.set(table("m", fmt.Sprintf(`FROM '%s'`, path)))
	for _, n := range []string{"1", "2"} {
		w.must(os.WriteFile(path, []byte("n\n"+n+"\n"), 0o644))
		w.must(os.Chtimes(path, time.Time{}, time.Unix(1000, 0)))
		w.build(refresh)
		w.rows(`FROM m`, n)
	}
}

func TestCopiesDoNotPileUp(t *testing.T) {
	other, err := duckdb.Open(t.Context(), duckdb.Config{})
	w := onDuckDB(t)
	w.must(err)
	defer other.Close()
	w = w.replica(interlace.Config{Engines: map[string]engine.Engine{"other": other}})
	w.set(table("base", `FROM src`), model{Name: "far", SQL: `FROM base`, Engine: "other"}, table("back", `FROM far`), view("seen", `FROM far`))
	for v := range 4 {
		w.source(fmt.Sprintf(`(1, %d)`, v))
		w.build(refresh)
		w.rows(`SELECT b.v, s.v FROM back b, seen s`, fmt.Sprintf("%d|%[1]d", v))
	}
	const copies = `SELECT count(*) FROM duckdb_tables() WHERE table_name LIKE '%copy%'`
	w.rows(copies, "1")
	if got, err := text(other.DB().QueryContext(t.Context(), copies)); got != "1" {
		t.Errorf("the other engine has %s copies, %v", got, err)
	}
}

func TestFetchedRowsOutlastAFailure(t *testing.T) {
	w := onDuckDB(t)
	var n int32
	fail := false
	w.set(model{Name: "fetched", Version: "1", Materialize: materialize.Append{}, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		n++
		return relation.FromSlice([]row{{ID: n}})
	}}, passing("below", "fetched", func() error {
		if fail {
			return errors.New("down")
		}
		return nil
	}))
	w.build(refresh)
	fail = true
	w.fails(refresh, nil, "down")
	fail = false
	w.build(refresh)
	w.rows(`SELECT id FROM fetched`, "1 2 3")
}

func TestFetchedRowsOutlastAChangeOfInput(t *testing.T) {
	w := onDuckDB(t)
	g := newGate()
	var n int32
	w.set(table("base", `FROM src`))
	w.tenant("a", model{Name: "f", DependsOn: []string{"base"}, Version: "1", Materialize: materialize.Append{}, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		n++
		if err := g.pass(); err != nil {
			return nil, err
		}
		return relation.FromSlice([]row{{ID: n}})
	}})
	w.build(refresh)
	w.during(g, refresh, func() { w.build(options{Refresh: true, Select: []string{"base"}}) })
	w.rows(`SELECT count(*) FROM a.f`, fmt.Sprint(n))
}

func TestATenantLeavesAWorkerForTheOthers(t *testing.T) {
	w := onDuckDB(t)
	waiting, release := make(chan struct{}, 2), make(chan struct{})
	wait := func() error {
		waiting <- struct{}{}
		<-release
		return nil
	}
	w.set(table("base", `FROM src`))
	w.tenant("a", passing("x", "base", wait), passing("y", "base", wait))
	w.tenant("b", passing("m", "base", func() error { <-waiting; return nil }), passing("n", "m", func() error { close(release); return nil }))
	w.build(refresh)
	w.rows(`SELECT n.v, y.v FROM b.n, a.y`, "10|10")
}

// stuck gives no batch until it is released.
type stuck struct {
	array.RecordReader
	release chan struct{}
}

func (s stuck) Next() bool { <-s.release; return false }

func TestATimeoutEndsAStuckStream(t *testing.T) {
	w := onDuckDB(t)
	release := make(chan struct{})
	defer close(release)
	w.set(model{Name: "m", Version: "1", Timeout: 300 * time.Millisecond, Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		r, err := relation.FromSlice([]row{{}})
		return stuck{r, release}, err
	}})
	w.fails(refresh, context.DeadlineExceeded, "time-out")
}
