package translate_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	internal "github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/sqlast/mysql"
)

// One macro serves models in the default dialect and in the engine's own.
func TestOneMacroOnEveryEngine(t *testing.T) {
	for _, server := range testserver.All {
		t.Run(server.Name, func(t *testing.T) {
			target, schema, ctx := server.Open(t), server.Schema(t), t.Context()
			wh := must(interlace.Open(ctx, interlace.Config{
				Engines: map[string]engine.Engine{"server": target},
				Parsers: map[sqltree.Dialect]sqltree.Parser{sqltree.MySQL: mysql.Parser{}},
			}))(t)
			defer wh.Close()
			reg := interlace.NewRegistry()
			must(0, reg.DefineMacros(`
				CREATE MACRO cents_to_dollars(amount) AS (amount / 100)::numeric(16, 2);
				CREATE MACRO price(amount) AS cents_to_dollars(coalesce(amount, 0))`))(t)
			const dollars = "SELECT cents_to_dollars(cents) AS dollars FROM orders"
			must(0, reg.Namespace(schema, interlace.Params{"cents": 1050}).Register(
				interlace.Model{Name: "orders", Engine: "server", SQL: "SELECT $cents AS cents", Checks: []check.Check{check.NotNull("cents"), check.Unique("cents")}},
				interlace.Model{Name: "home", SQL: dollars},
				interlace.Model{Name: "translated", Engine: "server", SQL: dollars},
				interlace.Model{Name: "native", Engine: "server", SQL: "SELECT price(cents) AS dollars FROM orders", Dialect: target.Dialect().SQL},
				interlace.Model{Name: "viewed", Engine: "server", Materialize: materialize.View{}, SQL: `
					SELECT cents::varchar || 'a' = '1050A' AS folded, regexp_replace(trim(' ' || cents), '(0)', '<\1>') AS marked FROM orders`},
			))(t)
			must(wh.Build(ctx, reg))(t)
			for model, e := range map[string]engine.Engine{"home": internal.EnginesOf(wh).Home, "translated": target, "native": target} {
				name := must(wh.Name(ctx, interlace.Prod, schema+"."+model))(t)
				compare(t, fetch(t, e, "SELECT CONCAT('$', "+asText(e, "dollars")+") AS d FROM "+name, true), [][]string{{"d"}, {"$10.50"}})
			}
			name := must(wh.Name(ctx, interlace.Prod, schema+".viewed"))(t)
			compare(t, fetch(t, target, "SELECT * FROM "+name, true), [][]string{{"folded", "marked"}, {"0", "1<0>50"}})
		})
	}
}

func asText(e engine.Engine, column string) string {
	if e.Dialect().SQL == sqltree.Trino {
		return "CAST(" + column + " AS VARCHAR)"
	}
	return column
}

func TestChecksAgreeWithDuckDB(t *testing.T) {
	checks := []check.Check{
		check.NotNull("name"), check.Unique("name"), check.PrimaryKey("id"), check.AcceptedValues("g", "x", "y"),
		check.Range("price", 0, 100), check.Range("d", "2000-01-01", nil), check.Pattern("name", "^[a-z]+$"), check.RowCount(1, 5),
		check.Freshness("ts", 24*time.Hour), check.Expression("n // 2 < 7"), check.References("id", "u", "id"),
		check.Rule("not_empty", "name"), check.Rule("email", "name"), check.Rule("uuid", "name"), check.Rule("like", "name", "a%"),
		check.Rule("length_between", "name", 1, 3), check.Rule("finite", "f"), check.Rule("sequential", "n"), check.Rule("no_overlap", "id", "n"),
		check.Rule("null_percent", "n", 10), check.Rule("mean", "n", ">", 3.1), check.Rule("stddev", "f", 1), check.Rule("zscore", "n", 3),
		check.Rule("entropy", "g", ">", 1), check.Rule("reconcile_count", "u"), check.Rule("distinct_count", "g", "=", 3),
	}
	for i := range checks {
		checks[i].Severity = check.Warn
	}
	for _, server := range append([]*testserver.Server{testserver.ClickHouse}, testserver.All...) {
		t.Run(server.Name, func(t *testing.T) {
			target, schema, ctx := server.Open(t), server.Schema(t), t.Context()
			model := interlace.Model{Name: "there", SQL: tables["t"], Checks: checks, Engine: "server"}
			if d := target.Dialect(); d.Translation.ChecksOnly {
				model.SQL, model.Dialect, model.DependsOn = "SELECT * FROM here", d.SQL, []string{"here"}
			}
			wh := must(interlace.Open(ctx, interlace.Config{Engines: map[string]engine.Engine{"server": target}, Logger: slog.New(slog.DiscardHandler)}))(t)
			defer wh.Close()
			reg := interlace.NewRegistry()
			must(0, reg.Namespace(schema, nil).Register(
				interlace.Model{Name: "u", SQL: tables["u"]},
				interlace.Model{Name: "here", SQL: tables["t"], Checks: checks},
				model,
			))(t)
			result := must(wh.Build(ctx, reg))(t)
			here, _ := result.Model(schema + ".here")
			there, _ := result.Model(schema + ".there")
			if len(here.Checks) != len(checks) || len(there.Checks) != len(checks) {
				t.Fatalf("%d and %d results of %d checks", len(here.Checks), len(there.Checks), len(checks))
			}
			for i, want := range here.Checks {
				if got := there.Checks[i]; want.Status == check.Errored || got.Status != want.Status || got.Failures != want.Failures {
					t.Errorf("got %+v\nwant %+v", got, want)
				}
			}
		})
	}
}

func TestRefreshKnowsMySQLsOwnFunctions(t *testing.T) {
	target, schema, ctx := testserver.MySQL.Open(t), testserver.MySQL.Schema(t), t.Context()
	must(target.Exec(ctx, "CREATE SCHEMA "+schema+"_lib"))(t)
	must(target.Exec(ctx, "CREATE FUNCTION "+schema+"_lib.dayname(n int) RETURNS int RETURN n"))(t)
	wh := must(interlace.Open(ctx, interlace.Config{
		Engines: map[string]engine.Engine{"server": target},
		Parsers: map[sqltree.Dialect]sqltree.Parser{sqltree.MySQL: mysql.Parser{}},
	}))(t)
	defer wh.Close()
	models := map[string]struct {
		sql  string
		want interlace.Status
	}{
		"pure":   {"SELECT date_format(makedate(2024, n), '%j') AS d, unix_timestamp('2024-01-01') AS s, std(n) AS v FROM raw GROUP BY n", interlace.Skipped},
		"clock":  {"SELECT unix_timestamp() AS s FROM raw", interlace.Built},
		"stored": {"SELECT " + schema + "_lib.dayname(n) AS n FROM raw", interlace.Built},
	}
	reg := interlace.NewRegistry()
	ns := reg.Namespace(schema, nil)
	must(0, ns.Register(interlace.Model{Name: "raw", Engine: "server", SQL: "SELECT 1 AS n"}))(t)
	for name, m := range models {
		must(0, ns.Register(interlace.Model{Name: name, Engine: "server", Dialect: sqltree.MySQL, SQL: m.sql}))(t)
	}
	must(wh.Build(ctx, reg))(t)
	result := must(wh.Build(ctx, reg))(t)
	for name, m := range models {
		if got, _ := result.Model(schema + "." + name); got.Status != m.want {
			t.Errorf("%s was %s, want %s", name, got.Status, m.want)
		}
	}
}

func TestEditOverACopiedInputIsProved(t *testing.T) {
	target, schema, ctx := testserver.MySQL.Open(t), testserver.MySQL.Schema(t), t.Context()
	wh := must(interlace.Open(ctx, interlace.Config{
		Engines: map[string]engine.Engine{"server": target},
		Parsers: map[sqltree.Dialect]sqltree.Parser{sqltree.MySQL: mysql.Parser{}},
	}))(t)
	defer wh.Close()
	build := func(format string) interlace.Status {
		reg := interlace.NewRegistry()
		must(0, reg.Namespace(schema, nil).Register(
			interlace.Model{Name: "raw", SQL: "SELECT 1.25 AS price, DATE '2024-01-02' AS d"},
			interlace.Model{Name: "dated", Engine: "server", Dialect: sqltree.MySQL, SQL: "SELECT price, date_format(d, '" + format + "') AS label FROM raw"},
			interlace.Model{Name: "total", Engine: "server", Dialect: sqltree.MySQL, SQL: "SELECT sum(price) AS total FROM dated"},
		))(t)
		total, _ := must(wh.Build(ctx, reg))(t).Model(schema + ".total")
		return total.Status
	}
	if first, second := build("%Y"), build("%m"); first != interlace.Built || second != interlace.Reused {
		t.Errorf("a reader of an unchanged column was %s and then %s", first, second)
	}
}
