package clickhouse_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/clickhouse"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	enginetest.Run(t, func(t *testing.T) engine.Engine { return testserver.ClickHouse.Open(t) })
}

func TestErrorsHideTheAddress(t *testing.T) {
	for _, dsn := range []string{"user:secret@host", "http://user:secret@%zz"} {
		if _, err := clickhouse.Open(t.Context(), clickhouse.Config{DSN: dsn}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func TestADeliveryIsCheckedOnACopyFirst(t *testing.T) {
	server, schema, ctx := testserver.ClickHouse.Open(t), testserver.ClickHouse.Schema(t), t.Context()
	wh, err := interlace.Open(ctx, interlace.Config{Engines: map[string]engine.Engine{"ch": server}})
	must(t, err)
	defer wh.Close()
	theirs := engine.Name{Schema: schema + "_app", Table: "totals"}
	for _, step := range []struct{ value, want int }{{1, 1}, {2, 2}, {-1, 2}} {
		reg := interlace.NewRegistry()
		must(t, reg.Register(interlace.Model{
			Name: schema + ".sent", Engine: "ch", Dialect: clickhouse.SQL, SQL: fmt.Sprintf("SELECT toInt64(%d) AS n", step.value),
			Materialize: materialize.External{Table: theirs}, Checks: []check.Check{check.Range("n", 0, nil)},
		}))
		if _, err := wh.Build(ctx, reg); (err != nil) != (step.value < 0) {
			t.Fatalf("delivering %d: got error %v", step.value, err)
		}
		rows, err := server.Query(ctx, "SELECT sum(n) FROM "+server.Dialect().Table(theirs))
		must(t, err)
		var got int
		rows.Next()
		must(t, rows.Scan(&got))
		if must(t, rows.Close()); got != step.want {
			t.Errorf("after delivering %d, the table holds %d", step.value, got)
		}
	}
}

func TestModels(t *testing.T) {
	server, schema, ctx := testserver.ClickHouse.Open(t), testserver.ClickHouse.Schema(t), t.Context()
	fill := strings.NewReplacer("~", schema).Replace
	exec := func(statement string) {
		t.Helper()
		_, err := server.Exec(ctx, fill(statement))
		must(t, err)
	}
	now := time.Date(2024, 1, 3, 0, 0, 0, 0, time.UTC)
	wh, err := interlace.Open(ctx, interlace.Config{Engines: map[string]engine.Engine{"ch": server}, Now: func() time.Time { return now }})
	must(t, err)
	defer wh.Close()
	want := func(model, expected string) {
		t.Helper()
		r, err := wh.Read(ctx, interlace.Prod, fill(model))
		must(t, err)
		var got []any
		for row, err := range relation.Values(ctx, r) {
			must(t, err)
			got = append(got, row...)
		}
		if must(t, r.Close()); fmt.Sprint(got) != expected {
			t.Errorf("%s: got %v, want %s", model, got, expected)
		}
	}
	native := func(name, sql string, strategy materialize.Materializer, dependsOn ...string) interlace.Model {
		for i := range dependsOn {
			dependsOn[i] = fill(dependsOn[i])
		}
		return interlace.Model{Name: fill(name), SQL: fill(sql), Engine: "ch", Dialect: clickhouse.SQL, Materialize: strategy, DependsOn: dependsOn}
	}
	exec("CREATE DATABASE ~_src")
	exec("CREATE TABLE ~_src.hits (at DateTime, page LowCardinality(String), n Int32)")
	exec("CREATE TABLE ~_src.audit (n Int64)")
	exec("INSERT INTO ~_src.hits VALUES ('2024-01-01 10:00:00', 'a', 1), ('2024-01-02 10:00:00', 'b', 2)")

	hits := native("~.hits", "SELECT * FROM ~_src.hits", nil)
	hits.Checks = []check.Check{check.Range("n", 0, nil)}
	daily := materialize.Windowed{Column: "day", Start: now.AddDate(0, 0, -2)}
	reg := interlace.NewRegistry()
	must(t, reg.Register(hits,
		interlace.Model{Name: fill("~.pages"), SQL: "SELECT 'a' AS page, 1.50 AS weight"},
		native("~.weighed", "SELECT count(weight) AS known, sum(n * weight) AS total FROM ~.hits AS h LEFT JOIN ~.pages AS p ON h.page = p.page", nil, "~.hits", "~.pages"),
		native("~.busiest", "SELECT argMax(page, n) AS page FROM ~.hits", materialize.View{}, "~.hits"),
		native("~.log", "SELECT count() AS n FROM ~.hits", materialize.Append{}, "~.hits"),
		native("~.daily", "SELECT toDate(at) AS day, sum(n) AS n FROM ~.hits GROUP BY day", daily, "~.hits"),
		native("~.recent", "SELECT at, n FROM ~.hits", materialize.Cursor{Column: "at", Grain: materialize.GrainHour}, "~.hits"),
		interlace.Map(interlace.Model{Name: fill("~.negated"), Engine: "ch", DependsOn: []string{fill("~.recent")}, Version: "1"},
			func(_ context.Context, row struct{ N int }) (struct{ N int }, error) {
				return struct{ N int }{-row.N}, nil
			}),
		native("~.balance", "SELECT sum(n) AS n, (SELECT sum(n) FROM ~_src.audit) AS audited FROM ~.negated", nil, "~.negated", "~.audited"),
		native("~.audited", "INSERT INTO ~_src.audit SELECT count() FROM ~.hits", materialize.Statement{}, "~.hits"),
		interlace.Model{Name: fill("~.home"), SQL: fill("SELECT (SELECT sum(n) FROM ~.log)::int AS logged, string_agg(day || '=' || n, ' ' ORDER BY day) AS days FROM ~.daily")},
	))
	_, err = wh.Build(ctx, reg)
	must(t, err)
	want("~.weighed", "[1 1.50]")
	want("~.home", "[2 2024-01-01=1 2024-01-02=2]")

	exec("INSERT INTO ~_src.hits VALUES ('2024-01-03 10:00:00', 'c', 5), ('2024-01-01 11:00:00', 'a', 3)")
	now = now.AddDate(0, 0, 1)
	_, err = wh.Build(ctx, reg)
	must(t, err)
	want("~.busiest", "[c]")
	want("~.balance", "[-11 6]")
	want("~.home", "[6 2024-01-01=4 2024-01-02=2 2024-01-03=5]")

	exec("INSERT INTO ~_src.hits VALUES ('2024-01-03 11:00:00', 'bad', -1), ('2024-01-03 11:00:00', 'big', 99)")
	if _, err = wh.Build(ctx, reg); err == nil || !strings.Contains(err.Error(), "check range") {
		t.Errorf("got %v, want a failed check", err)
	}
	want("~.busiest", "[c]")
	_, err = wh.GC(ctx, interlace.GCOptions{})
	must(t, err)
	want("~.weighed", "[2 6.00]")

	for says, m := range map[string]interlace.Model{
		"cannot update rows": native("~.merged", "SELECT 1 AS id", materialize.Merge{Key: []string{"id"}}),
		"own dialect":        {Name: fill("~.translated"), Engine: "ch", SQL: "SELECT 1 AS id"},
	} {
		reg := reg.Clone()
		must(t, reg.Register(m))
		if _, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", m.Name, err)
		}
	}
}
