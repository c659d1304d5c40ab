package interlace_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

func view(name, text string) model {
	return model{Name: name, SQL: text, Materialize: materialize.View{}}
}

func ephemeral(name, text string) model {
	return model{Name: name, SQL: text, Materialize: materialize.Ephemeral{}}
}

func TestAllBrokenModelsAreReportedAndNothingChanges(t *testing.T) {
	f := newFixture(t, sql("good", `SELECT 1 AS n`))
	f.apply(options{})
	f.set(
		sql("good", `SELECT 2 AS n`),
		model{Name: "syntax", SQL: "SELECT 1\nFROM WHERE", File: "syntax.sql", Line: 5},
		sql("column", "SELECT n,\n\n  nn FROM good"),
		sql("two", `DROP VIEW good; SELECT 1`),
		sql("writes", `WITH d AS (DELETE FROM good RETURNING *) SELECT * FROM d`),
		sql("param", `SELECT $missing`),
		model{Name: "dep", SQL: `SELECT 1`, DependsOn: []string{"nobody"}},
		model{Name: "key", SQL: `SELECT 1 AS id`, Materialize: materialize.Merge{Key: []string{"idd"}}},
		model{Name: "checked", SQL: `SELECT 1 AS id`, Checks: []check.Check{check.Expression("idd > 0")}},
		model{Name: "unread", Err: errors.New("bad header")},
		model{Name: "pinned", SQL: `SELECT 1`, Engine: "nowhere"},
		sql("x", `FROM y`), sql("y", `FROM x`),
		sql("below", `FROM syntax`),
	)
	_, err := f.try(options{})
	f.isError(err, interlace.ErrCycle, "syntax.sql:6", "model column, line 3", "x → y → x", "$missing", "bad header")
	var got []string
	for _, e := range interlace.ModelErrors(err) {
		got = append(got, e.Model)
	}
	slices.Sort(got)
	if want := strings.Fields("checked column dep key param pinned syntax two unread writes x"); !slices.Equal(got, want) {
		t.Errorf("got errors for %v:\n%v", got, err)
	}
	f.rows(`FROM good`, "1")
}

func TestRegisterRefusesWholeBatches(t *testing.T) {
	f := newFixture(t, sql("a", `SELECT 1`))
	for _, bad := range []model{
		{Name: "empty"}, {SQL: `SELECT 1`}, sql("a..b", `SELECT 1`), sql("_interlace.x", `SELECT 1`), sql("dev__main.x", `SELECT 1`),
		{Name: "go", Func: passThrough("a")},
		{Name: "go", Func: passThrough("a"), Version: "1", Materialize: materialize.View{}},
		{Name: "m", SQL: `SELECT 1`, Materialize: materialize.Merge{}},
		{Name: "m", SQL: `SELECT 1`, Params: interlace.Params{"p": struct{}{}}},
	} {
		f.isError(f.reg.Register(sql("fine", `SELECT 1`), bad), interlace.ErrInvalid)
	}
	f.isError(f.reg.Register(sql("MAIN.A", `SELECT 1`)), interlace.ErrDuplicate)
	f.isError(f.reg.Remove("a", "fine"), interlace.ErrNotFound)
	if models := f.reg.Models(); len(models) != 1 {
		t.Errorf("the registry holds %d models", len(models))
	}
}

func TestFingerprintsArePinned(t *testing.T) {
	f := newFixture(t,
		sql("a", "select 1 as N -- one"),
		model{Name: "b", SQL: `SELECT n FROM a WHERE n < $limit`, Params: interlace.Params{"limit": 5, "unused": 1}, Materialize: materialize.Merge{Key: []string{"n"}}},
		model{Name: "c", Func: passThrough("b"), Version: "v1", DependsOn: []string{"b"}, Hooks: []interlace.Hook{{SQL: `ANALYZE`}}},
	)
	models, err := interlace.NewPlanner(f.wh, f.reg).Models(t.Context())
	f.must(err)
	// A change here makes every user rebuild everything.
	for i, want := range []string{"5f8ed831c0208da2", "87ec87224981f67b", "189916b258f0d069"} {
		if models[i].Fingerprint != want {
			t.Errorf("%s: got %s, want %s", models[i].Name, models[i].Fingerprint, want)
		}
	}
}

func TestOnlyWhatDecidesRowsRebuilds(t *testing.T) {
	f := newFixture(t, model{Name: "m", SQL: `SELECT 'A' AS v, $p AS p`, Params: interlace.Params{"p": 1}}, sql("below", `FROM m`))
	f.apply(options{})
	same := model{Name: "m", SQL: "-- why\nselect 'A'\n  as v, $p as p;", Params: interlace.Params{"p": 1, "other": 2}}
	f.set(same)
	f.changes(options{})
	same.Tags, same.Owner, same.Description, same.Schedule.Cron = []string{"x"}, "me", "it's \"m\"", "* * * * *"
	same.Checks = []check.Check{check.NotNull("v")}
	f.set(same)
	f.changes(options{}, "m reuse clean")
	f.apply(options{}, "m reused")
	f.rows(`SELECT comment FROM duckdb_views() WHERE view_name = 'm'`, `it's "m"`)
	f.changes(options{})
	same.Params = interlace.Params{"p": 2}
	f.set(same)
	f.changes(options{}, "m build breaking", "below build breaking")
}

func TestMacrosAndFunctionsRebuildTheirCallers(t *testing.T) {
	f := newFixture(t, sql("rates", `SELECT 3 AS r`), sql("m", `SELECT less(10, 1 + 1) * 2 AS a, shout('hi') AS b`), sql("other", `SELECT 1`))
	f.must(f.reg.DefineMacros(`CREATE MACRO less(x, y) AS x - y * (SELECT r FROM rates)`))
	f.must(f.reg.DefineFunction(interlace.Function{Name: "shout", Func: strings.ToUpper, Version: "1"}))
	f.apply(options{})
	f.rows(`FROM m`, "8|HI")
	f.apply(refresh, "m skipped")
	f.must(f.reg.DefineFunction(interlace.Function{Name: "shout", Func: func(s string) string { return s + "!" }, Version: "2"}))
	f.changes(options{}, "m build breaking")
	f.set(sql("rates", `SELECT 4 AS r`))
	f.apply(options{})
	f.rows(`FROM m`, "4|hi!")
}

func TestAFailedCheckPublishesNothing(t *testing.T) {
	checked := model{Name: "b", SQL: `SELECT nullif(id, 2) AS id FROM a`, Checks: []check.Check{check.NotNull("id"), check.Range("id", 5, nil).Warn()}}
	f := newFixture(t, sql("a", `SELECT 1 AS id`), checked, sql("c", `FROM b`))
	if b, _ := f.apply(options{}).Model("b"); len(b.Checks) != 2 || b.Checks[1].Status != check.Failed {
		t.Errorf("checks: %v", b.Checks)
	}
	f.set(sql("a", `SELECT 2 AS id`))
	res, err := f.try(options{})
	if failed := (*check.FailedError)(nil); !errors.As(err, &failed) {
		t.Fatalf("got %v", err)
	}
	f.statuses(res, "a built", "b failed", "c blocked")
	f.rows(`FROM a, b, c`, "1|1|1")
	f.statuses(f.fails(options{}, nil, "not_null"), "a reused", "b failed")
	if text, err := json.Marshal(res); err != nil || !strings.Contains(string(text), `"status":"failed"`) || !strings.Contains(string(text), `"error":"model b`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestWeTouchOnlyWhatIsOurs(t *testing.T) {
	f := newFixture(t, sql("a", `SELECT 1 AS n`), sql("b", `FROM a`))
	f.apply(options{})
	f.must(f.reg.Remove("a"))
	f.fails(options{}, interlace.ErrInvalid, "a model that has been removed")
	f.fails(options{Env: "dev"}, interlace.ErrInvalid, "a model that has been removed")

	f.exec(`CREATE VIEW theirs AS SELECT 5`)
	f.must(f.reg.Set(sql("Theirs", `SELECT 1`)))
	f.fails(options{}, interlace.ErrNameTaken)
	f.must(f.reg.Set(sql("late", `SELECT 1`)))
	p := f.plan(options{})
	f.exec(`CREATE VIEW late AS SELECT 6`)
	_, err := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{}).Apply(t.Context(), p)
	f.isError(err, interlace.ErrNameTaken)
	f.rows(`FROM theirs, late, b`, "5|6|1")

	f.cfg.Project = "other"
	f.reopen()
	f.must(f.reg.Set(sql("a", `SELECT 1 AS n`), sql("mine", `FROM a`)))
	f.changes(options{}, "mine build additive")
	f.set(sql("a", `SELECT 2 AS n`))
	f.fails(options{}, interlace.ErrNameTaken, `"other"`)
}

func TestAnOvertakenPlanIsStale(t *testing.T) {
	f := newFixture(t, sql("a", `SELECT 1 AS n`), sql("b", `SELECT 1 AS n`))
	first, second, unrelated := f.plan(options{Select: []string{"a"}}), f.plan(options{}), f.plan(options{Select: []string{"b"}})
	executor := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{})
	for _, step := range []struct {
		plan *interlace.Plan
		want error
	}{{first, nil}, {first, interlace.ErrStalePlan}, {second, interlace.ErrStalePlan}, {unrelated, nil}, {&interlace.Plan{}, interlace.ErrInvalid}} {
		if _, err := executor.Apply(t.Context(), step.plan); !errors.Is(err, step.want) {
			t.Errorf("got %v, want %v", err, step.want)
		}
	}
}

func TestEventsAndCancel(t *testing.T) {
	f := newFixture(t, sql("a", `SELECT 1 AS n`), sql("b", `FROM a`))
	var got []string
	_, err := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{OnEvent: func(e interlace.Event) {
		got = append(got, strings.TrimSpace(string(e.Kind)+" "+e.Model))
	}}).Apply(t.Context(), f.plan(options{}))
	f.must(err)
	if want := "planned,started a,finished a,started b,finished b,published"; strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}

	f.set(sql("b", `SELECT sum(hash(i)) AS n FROM a, range(1000000000000) t(i)`))
	ctx, cancel := context.WithCancel(t.Context())
	res, err := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{OnEvent: func(e interlace.Event) {
		if e.Kind == interlace.EventStarted {
			time.AfterFunc(50*time.Millisecond, cancel)
		}
	}}).Apply(ctx, f.plan(options{}))
	cancel()
	f.isError(err, context.Canceled)
	f.statuses(res, "b blocked")
	f.rows(`FROM b`, "1")
}

func TestSecretsStayOutOfStateAndErrors(t *testing.T) {
	m := model{Name: "m", SQL: `SELECT length('hunter2') AS n`, Secrets: []string{"hunter2"}}
	f := newFixture(t, m)
	p := f.plan(options{})
	text, err := p.SQL(t.Context(), "m")
	f.must(err)
	f.apply(options{})
	m.SQL = `SELECT 'hunter2'::INT AS n`
	f.set(m)
	_, err = f.try(options{})
	f.isError(err, nil, "***")
	stored := strings.Join(f.query(`SELECT body FROM _interlace.records UNION ALL SELECT body FROM _interlace.cache UNION ALL SELECT old_entry FROM _interlace.generations`), "")
	if all := text + p.Diff("m") + err.Error() + stored; strings.Contains(all, "hunter2") {
		t.Errorf("leaked in %s", all)
	}
}

func TestQueryOnlyReadsAndNewerStateIsRefused(t *testing.T) {
	f := newFixture(t)
	f.exec(`CREATE TABLE t AS SELECT 1 AS n`)
	for _, text := range []string{`DELETE FROM t`, `SELECT 1; DROP TABLE t`, `WITH d AS (DELETE FROM t RETURNING *) FROM d`} {
		_, err := f.wh.Query(t.Context(), text)
		f.isError(err, interlace.ErrInvalid)
	}
	f.rows(`FROM t`, "1")
	f.exec(`UPDATE _interlace.format SET version = version + 1`)
	f.must(f.wh.Close())
	_, err := interlace.Open(t.Context(), f.cfg)
	f.isError(err, interlace.ErrNewerState, "upgrade")
}

// Many small tables share a transaction, and one that fails takes no other with it.
func TestManyModelsAtOnce(t *testing.T) {
	f := newFixture(t)
	for i := range 40 {
		m := model{Name: "m", SQL: fmt.Sprintf(`SELECT %d AS n`, i), Checks: []check.Check{check.Expression("n <> 4")}}
		if i == 12 {
			m.SQL = `SELECT error('no') AS n`
		}
		f.tenant(fmt.Sprint("t", i), m, sql("below", `FROM m`))
	}
	res, err := f.try(options{KeepGoing: true})
	if failed := interlace.ModelErrors(err); len(failed) != 2 {
		t.Fatalf("got %v", err)
	}
	f.statuses(res, "t4.m failed", "t12.m failed", "t12.below blocked", "t3.m built", "t11.below built")
	f.rows(snapshots, "76")
	f.rows(`FROM t3.below, t11.below, t39.below`, "3|11|39")
}
