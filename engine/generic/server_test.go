package generic_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/enginetest"
	"github.com/interlace-go/interlace/engine/generic"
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

func fails(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got error %v, want one that says %q", err, says)
	}
}

func vendors(region string) []generic.Product {
	return []generic.Product{generic.SQLServer(), generic.Databricks(), generic.BigQuery(region), generic.Snowflake(), generic.Redshift(), generic.Oracle()}
}

func pool(t *testing.T, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func postgresPool(t *testing.T) *sql.DB {
	return pool(t, "pgx", testserver.Postgres.DSN(t)+"&timezone=UTC")
}

// mysqlPool has a zone of the driver's own, which must not move a time that has none.
func mysqlPool(t *testing.T) *sql.DB {
	return pool(t, "mysql", testserver.MySQL.DSN(t)+"?time_zone=%27%2B00%3A00%27&parseTime=true&loc=Etc%2FGMT-9")
}

func TestPostgres(t *testing.T) {
	conform(t, generic.Config{DB: postgresPool(t), Product: generic.Postgres()})
}

func TestPostgresWithOtherProductsWays(t *testing.T) {
	conform(t, generic.Config{DB: postgresPool(t), Product: generic.OddPostgres()})
}

func TestMySQL(t *testing.T) {
	conform(t, generic.Config{DB: mysqlPool(t), Product: generic.MySQL()})
}

// TestYourServer is run by scripts/conformance, which links the driver.
func TestYourServer(t *testing.T) {
	name, region, _ := strings.Cut(os.Getenv("INTERLACE_CONFORMANCE_PRODUCT"), ":")
	if name == "" {
		t.Skip("run scripts/conformance")
	}
	products := append(vendors(cmp.Or(region, "us")), generic.Postgres())
	i := slices.IndexFunc(products, func(p generic.Product) bool { return string(p.SQL) == name })
	if i < 0 {
		t.Fatalf("there is no product %q", name)
	}
	conform(t, generic.Config{DB: pool(t, os.Getenv("INTERLACE_CONFORMANCE_DRIVER"), os.Getenv("DSN")), Product: products[i]})
}

func conform(t *testing.T, cfg generic.Config) {
	open := func(t *testing.T) engine.Engine {
		e, err := generic.Open(t.Context(), cfg)
		must(t, err)
		return e
	}
	enginetest.Run(t, open)
	t.Run("Models", func(t *testing.T) { testModels(newRig(t, open(t))) })
	t.Run("Checks", func(t *testing.T) { testChecks(newRig(t, open(t))) })
}

// rig is a warehouse with an engine named server. In its texts, ~ stands for a schema of the test's own.
type rig struct {
	*testing.T
	server engine.Engine
	wh     *interlace.Warehouse
	schema string
}

func newRig(t *testing.T, server engine.Engine) *rig {
	r := &rig{T: t, server: server, schema: "t" + strings.ToLower(rand.Text()[:10])}
	var err error
	r.wh, err = interlace.Open(t.Context(), interlace.Config{Engines: map[string]engine.Engine{"server": server}, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() {
		must(t, r.wh.Close())
		for _, schema := range []string{"~", "interlace__~", "~_app", "interlace__~_app"} {
			enginetest.DropSchema(t, server, r.fill(schema))
		}
	})
	return r
}

func (r *rig) fill(text string) string {
	app := func(table string) string {
		return r.server.Dialect().Table(engine.Name{Schema: r.schema + "_app", Table: table})
	}
	return strings.NewReplacer("~hits", app("hits"), "~audit", app("audit"), "~", r.schema).Replace(text)
}

func (r *rig) exec(statement string, args ...any) {
	r.Helper()
	_, err := r.server.Exec(r.Context(), r.fill(statement), args...)
	must(r.T, err)
}

func (r *rig) native(name, sql string, strategy materialize.Materializer, dependsOn ...string) interlace.Model {
	return interlace.Model{Name: name, SQL: r.fill(sql), Engine: "server", Dialect: r.server.Dialect().SQL, Materialize: strategy, DependsOn: dependsOn}
}

func (r *rig) registry(models ...interlace.Model) *interlace.Registry {
	r.Helper()
	reg := interlace.NewRegistry()
	must(r.T, reg.Namespace(r.schema, interlace.Params{"odd": `it's \ ${x}`}).Register(models...))
	return reg
}

func (r *rig) want(model, want string) {
	r.Helper()
	rel, err := r.wh.Read(r.Context(), interlace.Prod, r.schema+"."+model)
	must(r.T, err)
	var got []any
	for row, err := range relation.Values(r.Context(), rel) {
		must(r.T, err)
		got = append(got, row...)
	}
	if must(r.T, rel.Close()); fmt.Sprint(got) != want {
		r.Errorf("%s: got %v, want %s", model, got, want)
	}
}

// testModels keeps to the SQL that all the products share.
func testModels(r *rig) {
	d := r.server.Dialect()
	r.exec("CREATE SCHEMA IF NOT EXISTS " + d.Quote(r.fill("~_app")))
	r.exec("CREATE TABLE ~hits (page " + d.Types.Text + ", n " + d.Types.BigInt + ")")
	r.exec("CREATE TABLE ~audit (n " + d.Types.BigInt + ")")
	r.exec("INSERT INTO ~hits VALUES ('a', 1), ('b', 2)")

	hits := r.native("hits", "SELECT page, n FROM ~hits -- a comment", nil)
	hits.Checks = []check.Check{check.Range("n", 0, nil)}
	type row struct{ N int }
	models := []interlace.Model{hits,
		{Name: "pages", SQL: "SELECT 'a' AS page, 1.50 AS weight, true AS listed"},
		r.native("large", "WITH kept AS (SELECT n FROM hits WHERE n > 1) SELECT n FROM kept", materialize.Ephemeral{}, "hits"),
		r.native("weighed", `WITH joined AS (SELECT h.n * p.weight AS w FROM hits h JOIN pages p ON h.page = p.page)
			SELECT sum(w) AS total, (SELECT max(n) FROM large) AS most, $odd AS note FROM joined`, nil, "hits", "pages", "large"),
		r.native("counted", "SELECT count(*) AS n FROM hits", materialize.View{}, "hits"),
		r.native("audited", "INSERT INTO ~audit SELECT count(*) FROM hits", materialize.Statement{}, "hits"),
		r.native("audits", "SELECT sum(n) AS n FROM ~audit", nil, "audited"),
		interlace.Map(interlace.Model{Name: "negated", Engine: "server", DependsOn: []string{"hits"}, Version: "1"},
			func(_ context.Context, in row) (row, error) { return row{-in.N}, nil }),
		{Name: "home", SQL: `SELECT total::decimal(9,2), most::int, note, (SELECT n::int FROM counted), (SELECT n::int FROM audits), (SELECT sum(n)::int FROM negated) FROM weighed`},
	}
	build := func() error {
		_, err := r.wh.Build(r.Context(), r.registry(models...))
		return err
	}
	must(r.T, build())
	r.want("home", `[1.50 2 it's \ ${x} 2 2 -3]`)

	r.exec("INSERT INTO ~hits VALUES ('a', 5)")
	must(r.T, build())
	r.want("home", `[9.00 5 it's \ ${x} 3 5 -8]`)

	// An edit that a reader does not see, and one that changes a view's columns.
	models[0].SQL = r.fill("SELECT page, n, 1 AS more FROM ~hits")
	must(r.T, build())

	r.exec("INSERT INTO ~hits VALUES ('bad', -1)")
	fails(r.T, build(), "check range")
	_, err := r.wh.GC(r.Context(), interlace.GCOptions{})
	must(r.T, err)
	r.want("counted", "[3]")

	for says, m := range map[string]interlace.Model{
		"cannot run append": r.native("m", "SELECT 1 AS id", materialize.Append{}),
		"cannot run merge":  r.native("m", "SELECT 1 AS id", materialize.Merge{Key: []string{"id"}}),
		"own dialect":       {Name: "m", Engine: "server", SQL: "SELECT 1 AS id"},
	} {
		_, err := interlace.NewPlanner(r.wh, r.registry(append(slices.Clip(models), m)...)).Plan(r.Context(), interlace.PlanOptions{})
		fails(r.T, err, says)
	}
}

// everydayChecks have a form on every product.
var everydayChecks = []check.Check{
	check.NotNull("name"), check.Unique("name"), check.Unique("id", "n"), check.PrimaryKey("id"), check.AcceptedValues("name", "ann", "bo"),
	check.Range("price", 0, 10.5), check.Range("due", "2024-01-02", nil), check.RowCount(1, 3), check.Freshness("seen", 720*time.Hour),
	check.Expression("n < id * 2"), check.References("n", "here", "id"), check.Rule("length_between", "name", 1, 2), check.Rule("sequential", "n"),
	check.Rule("null_percent", "n", 10), check.Rule("mean", "id", ">", 2.2), check.Rule("distinct_count", "name", "=", 3),
	check.Rule("row_count_change", 10), check.Rule("sql", "SELECT id FROM {{this}} WHERE price > 2"),
}

func testChecks(r *rig) {
	checks := slices.Clone(everydayChecks)
	for i := range checks {
		checks[i].Severity = check.Warn
	}
	there := r.native("there", "SELECT * FROM here", nil, "here")
	there.Checks = checks
	result, err := r.wh.Build(r.Context(), r.registry(there, interlace.Model{Name: "here", Checks: checks, SQL: `
		FROM (VALUES (1, 'ann', 1, 1.25, DATE '2024-01-01', TIMESTAMP '2024-01-01 10:00:00'), (2, 'Ann', 7, 10.51, DATE '2024-01-02', NULL),
			(3, 'bo', NULL, NULL, NULL, NULL), (3, NULL, 2, -1, NULL, NULL)) AS v (id, name, n, price, due, seen)`}))
	must(r.T, err)
	home, _ := result.Model(r.schema + ".here")
	away, _ := result.Model(r.schema + ".there")
	if len(home.Checks) != len(checks) || len(away.Checks) != len(checks) {
		r.Fatalf("%d and %d results of %d checks", len(home.Checks), len(away.Checks), len(checks))
	}
	for i, want := range home.Checks {
		if got := away.Checks[i]; want.Status == check.Errored || got.Status != want.Status || got.Failures != want.Failures || len(got.Sample) != len(want.Sample) {
			r.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestASessionMustBeInUTC(t *testing.T) {
	_, err := generic.Open(t.Context(), generic.Config{DB: pool(t, "pgx", testserver.Postgres.DSN(t)+"&timezone=Europe/London"), Product: generic.Postgres()})
	fails(t, err, "not UTC")
}

func TestACheckWithNoFormIsRefusedAtPlanTime(t *testing.T) {
	r := postgresRig(t, generic.Postgres())
	m := r.native("m", "SELECT 'a' AS name", nil)
	m.Checks = []check.Check{check.Pattern("name", "^a")}
	_, err := interlace.NewPlanner(r.wh, r.registry(m)).Plan(t.Context(), interlace.PlanOptions{})
	fails(t, err, "check pattern_name: the function regexp_matches has no faithful form")
}
