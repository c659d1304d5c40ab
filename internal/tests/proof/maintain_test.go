package proof

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

var (
	rounds    = flag.Int("rounds", 6, "how many rounds of changes to refresh the graph of all shapes after")
	refreshes = flag.Int("refreshes", 100, "how many steps of changing, refreshing and comparing to take on small graphs")
)

const (
	roundsPerGraph    = 6
	refreshesPerGraph = 50
)

// covered are shapes that must be maintained. The portable ones come first.
var covered = []string{
	"SELECT k, d, s, v * 2 AS v FROM a WHERE v > 0",
	"SELECT k, d, s, v FROM a UNION ALL SELECT k, d, s, v FROM b",
	"SELECT a.k, b.d, a.s, a.v + b.v AS v FROM a JOIN b ON a.k = b.k",
	"SELECT a.v AS k, a.d, b.s, b.v FROM a LEFT JOIN b ON a.k = b.k",
	"SELECT k, d, s, v FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.v = a.v AND b.d > a.d)",
	"SELECT k, d, s, v FROM a WHERE v IN (SELECT v FROM b GROUP BY v HAVING count(*) > 1)",
	"SELECT k, max(d) AS d, min(s) AS s, count(DISTINCT v) AS v FROM a GROUP BY k HAVING count(*) > 1",
	"SELECT min(b.k) AS k, date_trunc('month', a.d) AS d, 'all' AS s, count(b.v) AS v FROM a JOIN b USING (k) GROUP BY 2",
	"SELECT DISTINCT k, d::DATE AS d, s, 1 AS v FROM b",
	"SELECT k, d, s, count(*) OVER (PARTITION BY s) AS v FROM a QUALIFY rank() OVER (PARTITION BY s, k ORDER BY d) = 1",
	"WITH p AS (SELECT k, max(v) AS v FROM b GROUP BY k) SELECT a.k, a.d, a.s, p.v FROM a LEFT JOIN p USING (k)",
	"SELECT k, a.d, b.s, b.v FROM a FULL JOIN b USING (k)",
	"SELECT x.k, x.d, y.s, y.v FROM a x JOIN a y ON x.v = y.k",

	"SELECT unnest([k, v]) AS k, d, s, v FROM a",
	"SELECT k, d, s, v FROM a SEMI JOIN c USING (k)",
	"SELECT min(k) AS k, min(d) AS d, s, count(*) AS v FROM c GROUP BY s",
	"SELECT k % 2 AS k, max(d) AS d, avg(if(v = 5, 'NaN'::DOUBLE, -0.0))::TEXT AS s, median(v)::INT AS v FROM e GROUP BY 1",
	"SELECT k, d, s, (SELECT count(*) FROM b JOIN e USING (v) WHERE b.k = a.k) AS v FROM a",
}

const portable = 13

// keyedShapes give each k once. The last can only be parted by another column.
var keyedShapes = []string{
	"SELECT id AS k, d, s, v FROM stored_a WHERE v > 0",
	"SELECT a.k, max(b.d) AS d, min(a.s) AS s, count(b.v) AS v FROM a LEFT JOIN b ON a.v = b.k GROUP BY a.k HAVING count(*) < 4",
	"SELECT min(id) AS k, max(d) AS d, s, count(*) AS v FROM stored_a GROUP BY s",
}

var byK = []string{"k"}

// strategies are tried with each of keyedShapes, and if rows may repeat, with covered ones too.
var strategies = []struct {
	materialize.Materializer
	repeats, anyColumn bool
}{
	{materialize.Append{}, true, true},
	{materialize.Merge{Key: byK}, false, true},
	{materialize.HashMerge{Key: byK}, false, true},
	{materialize.FullMerge{Key: byK}, false, true},
	{materialize.DeleteInsert{Key: byK}, false, false},
	{materialize.Tracked{Key: byK}, true, false},
	{materialize.SCD{Key: byK}, false, false},
}

// shop is a warehouse whose models sit on the tables of queries, each mirrored by a model and read through a view.
type shop struct {
	*testing.T
	g        *queries
	wh       *interlace.Warehouse
	reg      *interlace.Registry
	sql      map[string]string // of the models that are compared, by name
	postgres bool
	// twinned are held to a twin that a hook makes run in full, since their rows depend on earlier builds too.
	twinned []string
	// builds and followed count the refreshes that built a covered shape, and those that did so from changes.
	builds, followed int
	// steps counts the refreshes after which the tables were compared, and compared those tables.
	steps, compared int
	// stored are those of queryTables that it has.
	stored []string
}

func (s *shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) exec(format string, args ...any) {
	s.Helper()
	_, err := s.wh.DB().ExecContext(s.Context(), fmt.Sprintf(format, args...))
	s.must(err)
}

func newQueries(seed uint64) *queries { return &queries{Rand: rand.New(rand.NewPCG(seed, 1))} }

// newShop has the stored tables, and the first of covered.
func newShop(t *testing.T, seed uint64, home engine.Home, stored []string) *shop {
	s := &shop{T: t, g: newQueries(seed), reg: interlace.NewRegistry(), sql: map[string]string{}, postgres: home != nil, stored: stored}
	cfg := interlace.Config{Home: home, Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}
	if home == nil {
		cfg.Settings = map[string]string{"threads": "1"}
	}
	var err error
	s.wh, err = interlace.Open(t.Context(), cfg)
	s.must(err)
	t.Cleanup(func() { s.must(s.wh.Close()) })
	for i, name := range s.stored {
		types := queryTables[name]
		s.exec("CREATE TABLE raw_%s (id INTEGER, k %s, d %s, s %s, v %s)", name, types[0], types[1], types[2], types[3])
		for id := range 8 {
			s.exec("INSERT INTO raw_%s VALUES (%d, %s", name, id, s.g.row()[1:])
		}
		stored := interlace.Model{Name: "stored_" + name, SQL: "SELECT * FROM raw_" + name, Materialize: materialize.FullMerge{Key: []string{"id"}}}
		if (int(seed%1000)+i)%2 == 0 { // its changes are found by comparing
			stored.Materialize = nil
		}
		s.must(s.reg.Register(stored,
			interlace.Model{Name: name, SQL: "SELECT k, d, s, v FROM stored_" + name, Materialize: []materialize.Materializer{materialize.View{}, materialize.Ephemeral{}}[i%2]}))
	}
	// This one comes last, and fails a refresh on request.
	s.exec("CREATE TABLE faults (n INTEGER)")
	s.must(s.reg.Register(interlace.Model{Name: "zz_guard", SQL: "SELECT n FROM faults, covered0", Checks: []check.Check{check.Expression("n IS NULL")}}))
	s.add("covered0", covered[0])
	return s
}

// fullShop has every shape and strategy.
func fullShop(t *testing.T, seed uint64, home engine.Home) *shop {
	stored, shapes := slices.Sorted(maps.Keys(queryTables)), covered
	if home != nil {
		stored, shapes = stored[:2], covered[:portable]
	}
	s := newShop(t, seed, home, stored)
	for i, sql := range shapes {
		s.add(fmt.Sprint("covered", i), sql)
	}
	for i := range strategies {
		s.addStrategy(i, int(seed%1000)+i)
	}
	s.addTenants()
	s.must(s.apply(interlace.PlanOptions{}))
	if !s.postgres {
		s.addRandom()
	}
	return s
}

var tableWord = regexp.MustCompile(`\b[abce]\b`)

// smallShop has one shape, one strategy, the tenants or a random query, which turns with the seed, so that a step is cheap.
func smallShop(t *testing.T, seed uint64) *shop {
	turn, nth := seed%4, int(seed/4%1000)
	sql := covered[1+nth%(len(covered)-1)]
	if turn > 1 {
		g := newQueries(seed)
		g.models = []string{"covered0"}
		for sql = "ASOF"; strings.Contains(sql, "ASOF"); {
			sql = g.statement(1)
		}
	}
	stored := slices.Compact(slices.Sorted(slices.Values(append(tableWord.FindAllString(sql, -1), "a"))))
	if turn == 1 {
		stored = []string{"a", "b"}
	}
	s := newShop(t, seed/4, nil, stored)
	s.g = newQueries(seed)
	s.g.models = []string{"covered0"}
	switch i := nth % (len(strategies) + 1); {
	case turn == 0:
		s.add("covered1", sql)
	case turn > 1:
		s.add("random", sql)
	case i < len(strategies):
		s.addStrategy(i, nth/(len(strategies)+1))
	default:
		s.addTenants()
	}
	s.must(s.apply(interlace.PlanOptions{}))
	return s
}

func (s *shop) addTenants() {
	for _, tenant := range []string{"ash", "elm", "oak"} {
		s.must(s.reg.Namespace(tenant, interlace.Params{"tenant": tenant}).Register(
			interlace.Model{Name: "own", SQL: "SELECT k, d, s, v FROM a WHERE s = $tenant"}))
		s.sql[tenant+".own"] = "SELECT k, d, s, v FROM a WHERE s = '" + tenant + "'"
	}
}

func (s *shop) add(name, sql string) {
	s.must(s.reg.Replace(interlace.Model{Name: name, SQL: sql}))
	s.sql[name] = sql
	if s.postgres { // a hook keeps its twin from being maintained
		s.must(s.reg.Replace(interlace.Model{Name: name + "_twin", SQL: sql, Hooks: []interlace.Hook{{SQL: "SELECT 1"}}}))
	}
}

// addStrategy adds strategy i with one of the shapes that suit it.
func (s *shop) addStrategy(i, shape int) {
	strategy, shapes := strategies[i], keyedShapes[:2]
	if strategy.anyColumn {
		shapes = keyedShapes
	}
	if strategy.repeats {
		shapes = slices.Concat(shapes, covered[1:3], covered[11:13])
	}
	m := interlace.Model{Name: fmt.Sprint("covered_by", i), SQL: shapes[shape%len(shapes)], Materialize: strategy.Materializer}
	m.Delta = i == 0
	twin := m
	twin.Name += "_twin"
	twin.Hooks = []interlace.Hook{{SQL: "SELECT 1"}}
	s.must(s.reg.Register(m, twin))
	s.twinned = append(s.twinned, m.Name)
}

// addRandom adds models that may read the earlier ones, while those are small.
func (s *shop) addRandom() {
	s.g.models = []string{"covered0", "covered6", "covered8"}
	for i := range 8 {
		name, sql := fmt.Sprint("random", i), s.g.statement(1)
		if strings.Contains(sql, "ASOF") { // ties in it fall either way
			continue
		}
		s.add(name, sql)
		s.must(s.apply(interlace.PlanOptions{Select: []string{name}}))
		if len(s.rows("", "FROM "+name)) < 20 && i < 5 {
			s.g.models = append(s.g.models, name)
		}
	}
}

func (s *shop) apply(opts interlace.PlanOptions) error {
	p, err := interlace.NewPlanner(s.wh, s.reg).Plan(s.Context(), opts)
	s.must(err)
	res, err := interlace.NewExecutor(s.wh, interlace.ExecutorOptions{MaintainFrom: 1}).Apply(s.Context(), p)
	if err != nil {
		return err
	}
	for _, m := range res.Models {
		if strings.Contains(m.Reason, "changes failed") {
			s.Errorf("%s: %s\n%s", m.Model, m.Reason, s.sql[m.Model])
		}
		if opts.Refresh && opts.Env == "" && m.Status == interlace.Built && strings.HasPrefix(m.Model, "covered") && !strings.HasSuffix(m.Model, "twin") {
			if s.builds++; m.Delta {
				s.followed++
			} else {
				s.Logf("%s: %s", m.Model, m.Reason)
			}
		}
	}
	return nil
}

// rows runs a query, in which the names of models and views mean an environment's.
func (s *shop) rows(env, query string) []string {
	s.Helper()
	with := []string{"nothing_ AS (SELECT 1)"}
	for _, name := range slices.Concat(s.stored, s.g.models) {
		if !slices.Contains(strings.Fields(strings.NewReplacer(")", " ", ",", " ").Replace(query)), name) {
			continue
		}
		from := name
		if _, isTable := queryTables[name]; isTable {
			from = "stored_" + name
		}
		with = append(with, name+" AS (SELECT k, d, s, v FROM "+s.view(env, from)+")")
	}
	all := texts(s.T, s.wh, "WITH "+strings.Join(with, ", ")+
		" SELECT concat_ws('|', coalesce(k::TEXT, '-'), coalesce(d::TEXT, '-'), coalesce(lower(s), '-'), coalesce(v::TEXT, '-')) FROM ("+query+") AS q")
	slices.Sort(all)
	return all
}

func (s *shop) view(env, model string) string {
	s.Helper()
	name, err := s.wh.Name(s.Context(), env, model)
	s.must(err)
	if !s.postgres && env == "" && !strings.Contains(name, `"."`) { // or it would mean the CTE
		name = "main." + name
	}
	return name
}

func (s *shop) compare(env string) {
	s.Helper()
	s.steps++
	s.compared += len(s.twinned) + len(s.sql)
	for _, name := range s.twinned {
		whole := func(name string) []string {
			all := texts(s.T, s.wh, "SELECT whole_row::TEXT FROM "+s.view(env, name)+" AS whole_row")
			slices.Sort(all)
			return all
		}
		if got, want := whole(name), whole(name+"_twin"); !slices.Equal(got, want) {
			s.Fatalf("%s in %q differs from its full runs\ngot  %q\nwant %q", name, env, got, want)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.sql)) {
		plain := s.sql[name]
		if s.postgres && !strings.Contains(name, ".") {
			plain = "SELECT * FROM " + s.view(env, name+"_twin")
		}
		if got, want := s.rows(env, "SELECT * FROM "+s.view(env, name)), s.rows(env, plain); !slices.Equal(got, want) {
			s.Fatalf("%s in %q is not %s\ngot  %q\nwant %q", name, env, s.sql[name], got, want)
		}
	}
}

// change inserts, updates and deletes rows of some of the tables.
func (s *shop) change() {
	for range 1 + s.g.IntN(4) {
		table, id := s.g.one(s.stored...), s.g.IntN(10)
		switch s.g.IntN(5) {
		case 0:
			s.exec("UPDATE raw_%s SET %s WHERE id = %d", table, s.g.one("k = v", "v = NULL", "s = 'elm'", "s = upper(s)", "d = '2024-03-01'"), id)
		case 1:
			s.exec("DELETE FROM raw_%s WHERE id = %d", table, id)
		default:
			s.exec("DELETE FROM raw_%s WHERE id = %d", table, id)
			s.exec("INSERT INTO raw_%s VALUES (%d, %s", table, id, s.g.row()[1:])
		}
	}
}

func (s *shop) round(n int) {
	refresh := interlace.PlanOptions{Refresh: true}
	s.change()
	switch n {
	case 1: // changes pile up
		s.must(s.apply(interlace.PlanOptions{Refresh: true, Select: []string{"stored_a", "stored_" + s.stored[min(1, len(s.stored)-1)]}}))
		s.change()
	case 2:
		s.exec("INSERT INTO faults VALUES (1)")
		if err := s.apply(refresh); err != nil && !errors.As(err, new(*check.FailedError)) {
			s.Fatal(err)
		}
		s.exec("DELETE FROM faults")
		s.change()
	case 3:
		for range 2 {
			s.must(s.apply(interlace.PlanOptions{Env: "dev", Refresh: true}))
			s.compare("dev")
			s.change()
		}
	}
	if n == 4 { // an edit, changes under it, and a way back
		s.add("covered0", covered[0]+" AND v < 5")
		s.must(s.apply(refresh))
		s.compare("")
		_, err := s.wh.Rollback(s.Context(), interlace.RollbackOptions{})
		s.must(err)
		s.add("covered0", covered[0])
		s.change()
	}
	s.must(s.apply(refresh))
	s.compare("")
}

func (s *shop) wantMostFollowed() {
	s.Logf("%d of %d builds of covered shapes followed changes; %d tables were compared in %d steps", s.followed, s.builds, s.compared, s.steps)
	if s.builds == 0 || s.followed*100 < s.builds*80 {
		s.Error("too few")
	}
}

// TestMaintainedTablesEqualTheirQueries refreshes graphs after random changes, from those
// changes wherever that is proved right, however small the tables.
func TestMaintainedTablesEqualTheirQueries(t *testing.T) {
	run := func(t *testing.T, seed uint64, home engine.Home) {
		s := fullShop(t, seed, home)
		for n := range roundsPerGraph {
			s.round(n)
		}
		s.wantMostFollowed()
	}
	for graph := range uint64(*rounds / roundsPerGraph) {
		t.Run(fmt.Sprint("seed ", *seed+graph), func(t *testing.T) { run(t, *seed+graph, nil) })
	}
	t.Run("postgres", func(t *testing.T) { run(t, *seed, testserver.Postgres.Open(t).(engine.Home)) })
}

// TestSmallGraphsStayEqual does the same over longer histories. Most of its rounds are plain ones.
func TestSmallGraphsStayEqual(t *testing.T) {
	total := &shop{T: t}
	for graph := range uint64(*refreshes / refreshesPerGraph) {
		t.Run(fmt.Sprint("seed ", *seed+graph), func(t *testing.T) {
			s := smallShop(t, *seed+graph)
			for s.steps < refreshesPerGraph {
				s.round(s.g.IntN(40))
			}
			total.steps += s.steps
			total.compared += s.compared
			total.builds += s.builds
			total.followed += s.followed
		})
	}
	total.wantMostFollowed()
}
