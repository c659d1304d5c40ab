package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

// pinned is a world whose warehouse reaches both of its engines through a tap.
type pinned struct {
	*world
	tap *tap
	now time.Time
	// slow is true if the server is to be spared.
	slow bool
}

// eachPinned runs f with each server, and with a second DuckDB, beside a DuckDB home.
func eachPinned(t *testing.T, f func(*testing.T, *pinned)) {
	t.Run("duckdb", func(t *testing.T) {
		t.Parallel()
		f(t, newPinned(t, openDuckDB(t), "shop"))
	})
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		w := newPinned(t, s.Open(t), s.Schema(t))
		w.slow = s.Sparing()
		f(t, w)
	})
}

func newPinned(t *testing.T, server engine.Engine, schema string) *pinned {
	w := &pinned{world: &world{t: t, server: server, schema: schema, engine: "far"}, tap: &tap{}, now: time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)}
	home := openDuckDB(t).(*duckdb.Engine)
	var err error
	w.wh, err = interlace.Open(t.Context(), interlace.Config{
		Home:    tappedHome{tapped{home, w.tap}, home, home},
		Engines: map[string]engine.Engine{"far": tapped{server, w.tap}},
		Now:     func() time.Time { return w.now },
		Logger:  slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { w.wh.Close() })
	w.exec("CREATE SCHEMA ~_src", "CREATE TABLE ~_src.orders (id integer, amount integer)")
	return w
}

// tables lists a model's tables on the server, oldest first.
func (w *pinned) tables(model string) (names []string) {
	all, err := w.server.Relations(w.t.Context(), "", "interlace__"+w.schema)
	must(w.t, err)
	for _, r := range all {
		if strings.HasPrefix(r.Name.Table, model+"__") {
			names = append(names, r.Name.Table)
		}
	}
	slices.Sort(names)
	return names
}

// copying is a strategy that the executor knows nothing about, and so builds aside.
type copying struct{ materialize.Wrapper }

// Each strategy follows a changing source beside a twin that copies its table for every write.
func TestStagedWritesGiveWhatCopiesDo(t *testing.T) {
	const (
		all   = "SELECT id, day, note FROM ~_src.events"
		keyed = all + " WHERE id IS NOT NULL"
	)
	id := []string{"id"}
	cases := []struct {
		name     string
		strategy materialize.Materializer
		sql      string
		// current, if set, picks the table's rows that a plain run of the query gives.
		current string
	}{
		{"merged", materialize.Merge{Key: id}, keyed, "id IN (SELECT id FROM ~_src.events)"},
		{"windowed", materialize.Windowed{Column: "day"}, all, ""},
		{"appended", materialize.Append{}, all, ""},
		{"versions", materialize.SCD{Key: id, NullKeys: materialize.NullsMatch, IsCurrent: "is_now"}, all, "_valid_to IS NULL"},
		{"mirrored", materialize.FullMerge{Key: id, NullKeys: materialize.NullsMatch}, all, "TRUE"},
		{"hashed", materialize.HashMerge{Key: []string{"id", "day"}, NullKeys: materialize.NullsMatch}, all, ""},
		{"swapped", materialize.DeleteInsert{Key: id}, keyed, "id IN (SELECT id FROM ~_src.events)"},
		{"tracked", materialize.Tracked{Key: []string{"note"}, NullKeys: materialize.NullsMatch}, all, "TRUE"},
		{"by_window_and_key", materialize.Windowed{Column: "day", Key: id}, keyed, ""},
		{"batches", materialize.Cursor{Column: "day", Grain: materialize.GrainDay, Key: id, Batch: materialize.Span{Duration: 48 * time.Hour}}, keyed, ""},
		{"cursor_append", materialize.Cursor{Column: "day", Grain: materialize.GrainDay, Strategy: materialize.Append{}}, all, ""},
	}
	eachPinned(t, func(t *testing.T, w *pinned) {
		cases, rounds := cases, 5
		if w.slow {
			cases, rounds = cases[:1], 2
		}
		w.exec("CREATE TABLE ~_src.events (id integer, day date, note varchar(5))")
		var models []interlace.Model
		for _, c := range cases {
			models = append(models,
				interlace.Model{Name: "~." + c.name, SQL: c.sql, Materialize: c.strategy},
				interlace.Model{Name: "~.twin_" + c.name, SQL: c.sql, Materialize: copying{materialize.Wrapper{Strategy: c.strategy}}},
				interlace.Model{Name: "~.below_" + c.name, SQL: "SELECT * FROM ~." + c.name})
		}
		w.define(models...)
		random := rand.New(rand.NewPCG(7, 1))
		for round := range rounds {
			var rows []string
			for i, id := range []string{"1", "2", "3", "4", "5", "6", "7", "8", "NULL"} {
				if note := []string{"'a'", "'A'", "'a '", "NULL"}[random.IntN(4)]; i == 0 || random.IntN(4) > 0 {
					rows = append(rows, fmt.Sprintf("(%s, DATE '2024-01-%02d', %s)", id, 1+i+random.IntN(2)*round, note))
				}
			}
			w.exec("DELETE FROM ~_src.events", "INSERT INTO ~_src.events VALUES "+strings.Join(rows, ", "))
			w.now = w.now.Add(time.Hour)
			res, err := w.wh.Build(t.Context(), w.reg)
			must(t, err)
			for _, c := range cases {
				got := w.sorted("SELECT * FROM ~." + c.name)
				for _, other := range []string{"twin_", "below_"} {
					if want := w.sorted("SELECT * FROM ~." + other + c.name); got != want {
						t.Errorf("round %d: %s has\n%s\nbut %s%[2]s has\n%[5]s", round, c.name, got, other, want)
					}
				}
				if c.current != "" && w.sorted("SELECT id, day, note FROM ~."+c.name+" WHERE "+c.current) != w.sorted(c.sql) {
					t.Errorf("round %d: %s has\n%s\nbut its query gives\n%s", round, c.name, got, w.sorted(c.sql))
				}
				m, _ := res.Model(w.fill("~." + c.name))
				twin, _ := res.Model(w.fill("~.twin_" + c.name))
				if m.Inserted != twin.Inserted || m.Updated != twin.Updated || m.Deleted != twin.Deleted {
					t.Errorf("round %d: %s counts %+v, but its twin %+v", round, c.name, m, twin)
				}
			}
		}
		for _, c := range cases {
			if own, twin := w.tables(c.name), w.tables("twin_"+c.name); len(own) != 1 || len(twin) != rounds {
				t.Errorf("%s was written to %v, and its twin to %v", c.name, own, twin)
			}
		}
	})
}

// Each way to fail leaves every table as it was, and nothing beside them.
func TestFailureKeepsStagedChangesOut(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10), (2, 20)")
		w.define(
			interlace.Model{Name: "~.kept", SQL: raw.SQL, Materialize: materialize.Merge{Key: []string{"id"}},
				Checks: []check.Check{check.Unique("amount"), check.RowCount(3, nil).Warn()}},
			interlace.Model{Name: "~.shown", SQL: "SELECT id, amount FROM ~.kept", Materialize: materialize.View{},
				Checks: []check.Check{check.Range("amount", 0, nil)}},
			interlace.Model{Name: "~.total", SQL: "SELECT CAST(sum(amount) AS integer) AS amount FROM ~.shown",
				Checks: []check.Check{check.Range("amount", nil, 100)}},
			interlace.Model{Name: "~.here", SQL: "SELECT * FROM ~.kept", Engine: atHome, Checks: []check.Check{check.Range("id", nil, 9)}})
		w.build()
		failures := []string{"(3, 20)", "(1, -1)", "(3, 71)", "(10, 1)"}
		if w.slow {
			failures = failures[:1]
		}
		for _, row := range failures {
			w.exec("DELETE FROM ~_src.orders", "INSERT INTO ~_src.orders VALUES "+row)
			if _, err := w.wh.Build(t.Context(), w.reg); !errors.As(err, new(*check.FailedError)) {
				t.Errorf("%s: got %v", row, err)
			}
			w.want("SELECT id, kept.amount, total.amount FROM ~.kept, ~.total ORDER BY 1", "1 10 30; 2 20 30")
		}
		// It passes only because the row that has its amount changes too.
		w.exec("DELETE FROM ~_src.orders", "INSERT INTO ~_src.orders VALUES (2, 25), (3, 20)")
		res, err := w.wh.Build(t.Context(), w.reg)
		must(t, err)
		m, _ := res.Model(w.fill("~.kept"))
		for _, c := range m.Checks {
			if c.Status != check.Passed {
				t.Errorf("%s did not see the new row", c.Name)
			}
		}
		w.want("SELECT id, shown.amount, total.amount FROM ~.shown, ~.total ORDER BY 1", "1 10 55; 2 25 55; 3 20 55")
		w.wantAtHome("SELECT * FROM ~.here", "1 10; 2 25; 3 20")
		w.wantNoDrafts()
		if tables := w.tables("kept"); len(tables) != 1 {
			t.Errorf("it was written to %v", tables)
		}
		if !w.slow {
			w.build("~.kept", "built", "~.total", "skipped", "~.here", "skipped")
		}
	})
}

// The process dies at each statement of a refresh in turn, on either engine.
func TestStagedChangesApplyOnce(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		source := "SELECT id, amount FROM ~_src.orders"
		// Below tick, a model is built while the unit's transaction is open.
		below := []string{w.fill("~.tick")}
		models := []interlace.Model{
			{Name: "~.tick", SQL: "FROM ticks", Probe: "FROM ticks", Engine: atHome},
			{Name: "~.raw", SQL: source, Probe: raw.Probe, Materialize: materialize.Merge{Key: []string{"id"}}},
			{Name: "~.log", SQL: "SELECT amount FROM ~.raw WHERE id = 0", DependsOn: below, Materialize: materialize.Append{}},
		}
		// Its strategy has a table of its own, which must change with its rows. One server is enough for that.
		windows := w.server.Dialect().Update == engine.UpdateFrom
		if windows {
			models = append(models, interlace.Model{Name: "~.days", SQL: "SELECT * FROM ~.raw", DependsOn: below,
				Materialize: materialize.Cursor{Column: "id", Grain: materialize.GrainInteger}})
		}
		w.define(models...)
		w.execAtHome("CREATE TABLE ticks AS SELECT 0 AS n")
		w.exec("INSERT INTO ~_src.orders VALUES (0, 0)")
		w.build()
		from := ""
		if w.slow { // only from where the changes are applied
			from = "MERGE INTO"
		}
		for round, died := 1, true; died && (!w.slow || round <= 3); round++ {
			w.exec("DELETE FROM ~_src.orders", fmt.Sprintf("INSERT INTO ~_src.orders VALUES (0, %d), (%[1]d, 0)", round))
			w.execAtHome("UPDATE ticks SET n = n + 1")
			plan := w.plan(interlace.PlanOptions{Refresh: true})
			w.tap.dieAt(round, from)
			_, err := w.apply(plan)
			if died = w.tap.revive(); !died {
				must(t, err)
			}
			const state = "SELECT * FROM (SELECT count(*) AS n, max(amount) AS a FROM ~.raw) r, (SELECT count(*) AS m, count(DISTINCT amount) AS d FROM ~.log) l"
			before, after := fmt.Sprint(round, round-1, round, round), fmt.Sprint(round+1, round, round+1, round+1)
			if w.server.Dialect().Atomic == engine.AtomicTransaction {
				if got := w.sorted(state); got != after && (got != before || err == nil) {
					t.Errorf("got %s, which is neither %s nor %s", got, before, after)
				}
			}
			w.build()
			if got := w.sorted(state); got != after {
				t.Errorf("after recovery: got %s, want %s", got, after)
			}
			if windows && w.sorted("SELECT * FROM ~.days") != w.sorted("SELECT * FROM ~.raw") {
				t.Errorf("the windows have %s", w.sorted("SELECT * FROM ~.days"))
			}
			if t.Failed() {
				t.Fatalf("died at step %d: %v", round, err)
			}
		}
		if windows {
			w.gc(4)
		} else {
			w.gc(2)
		}
	})
}

func TestCompactingKeepsTheRows(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		compact := w.server.Dialect().Spelling.Compact
		if compact == nil {
			t.Skip("the engine needs none")
		}
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10), (2, 20)", "INSERT INTO ~_src.orders VALUES (3, 30)", "DELETE FROM ~_src.orders WHERE id = 1")
		w.exec(compact("~_src.orders")...)
		w.want("SELECT * FROM ~_src.orders ORDER BY 1", "2 20; 3 30")
		w.want(`SELECT count(*) FROM ~_src."orders$files" WHERE content = 0`, "1")
	})
}

// An index of the user's refuses the new rows before anything is recorded.
func TestRefusedChangesAreNotRecorded(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		if w.server.Dialect().Atomic != engine.AtomicTransaction {
			t.Skip("its tables have no constraints")
		}
		w.define(interlace.Model{Name: "~.kept", SQL: raw.SQL, Probe: raw.Probe, Materialize: materialize.Merge{Key: []string{"id"}}})
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10), (2, 20)")
		w.build()
		w.exec("CREATE UNIQUE INDEX amounts ON interlace__~."+w.tables("kept")[0]+" (amount)", "UPDATE ~_src.orders SET amount = 20")
		if _, err := w.wh.Build(t.Context(), w.reg); err == nil {
			t.Fatal("two rows have one amount")
		}
		w.want("SELECT * FROM ~.kept ORDER BY 1", "1 10; 2 20")
		w.exec("UPDATE ~_src.orders SET amount = 30 WHERE id = 1")
		w.build()
		w.want("SELECT * FROM ~.kept ORDER BY 1", "1 30; 2 20")
		w.wantNoDrafts()
	})
}

// What a draft cannot describe goes to a copy, and a Go model runs once either way.
func TestOtherWritesAreBuiltAside(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		if w.slow {
			t.Skip("the server is spared")
		}
		merge, rows, calls := materialize.Merge{Key: []string{"id"}}, "SELECT 1 AS id, 10 AS amount", 0
		source := openDuckDB(t)
		w.define(
			interlace.Model{Name: "~.fetched", Version: "1", Materialize: merge, Func: func(ctx context.Context, _ *interlace.Inputs) (array.RecordReader, error) {
				calls++
				return source.Read(ctx, rows)
			}},
			interlace.Model{Name: "~.hooked", SQL: raw.SQL, Materialize: merge,
				Hooks: []interlace.Hook{{Phase: interlace.AfterWrite, SQL: "UPDATE {{this}} SET amount = amount + 1"}}},
			interlace.Model{Name: "~.kept", SQL: raw.SQL, Materialize: merge})
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
		w.build()
		rows = "SELECT 2 AS id, 20 AS amount"
		w.exec("UPDATE ~_src.orders SET id = 2")
		w.build()
		w.want("SELECT * FROM ~.hooked ORDER BY 1", "1 12; 2 11")
		rows = "SELECT 2 AS id, 21 AS amount, 5 AS extra"
		w.build()
		w.want("SELECT * FROM ~.fetched ORDER BY 1", "1 10 <nil>; 2 21 5")
		if tables := w.tables("fetched"); calls != 3 || len(tables) != 2 {
			t.Errorf("%d calls wrote to %v", calls, tables)
		}
		// A sandbox must not write the table that it shares with prod.
		w.exec("UPDATE ~_src.orders SET id = 3")
		_, err := w.apply(w.plan(interlace.PlanOptions{Env: "dev", Refresh: true}))
		must(t, err)
		w.want("SELECT id FROM ~.kept ORDER BY 1", "1; 2")
		w.wantNoDrafts()
	})
}

// Readers and checks get the table's own types, in the engine's dialect too.
func TestDraftsKeepTheirTypes(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		if w.slow {
			t.Skip("the server is spared")
		}
		w.exec("CREATE TABLE ~_src.kinds (id varchar(3), yes boolean, price decimal(6, 2), ratio real, day date, note text)",
			"INSERT INTO ~_src.kinds VALUES ('a', TRUE, 1.5, 0.1, DATE '2024-01-01', 'x')")
		const query = "SELECT * FROM ~_src.kinds"
		var seen int
		w.define(
			interlace.Model{Name: "~.kinds", SQL: query, Dialect: w.server.Dialect().SQL, Materialize: materialize.Merge{Key: []string{"id"}}, Checks: []check.Check{
				check.Expression("yes OR price > 2"),
				check.SQL("cheap", "SELECT id FROM {{this}} WHERE price > 100"),
				check.Func("counted", "1", func(ctx context.Context, table *relation.Relation) (check.Finding, error) {
					rows, err := table.Reader(ctx)
					if err != nil {
						return check.Finding{}, err
					}
					defer rows.Release()
					for seen = 0; rows.Next(); {
						seen += int(rows.RecordBatch().NumRows())
					}
					return check.Finding{}, rows.Err()
				}),
			}},
			interlace.Model{Name: "~.below", SQL: "SELECT * FROM ~.kinds", Dialect: w.server.Dialect().SQL, DependsOn: []string{w.fill("~.kinds")}})
		columns := func() string {
			columns, err := w.server.Describe(t.Context(), w.fill("SELECT * FROM ~.below"))
			must(t, err)
			return fmt.Sprint(columns)
		}
		w.build()
		before := columns()
		w.exec("INSERT INTO ~_src.kinds VALUES ('b', FALSE, 2.5, 0.7, NULL, NULL)", "UPDATE ~_src.kinds SET ratio = 0.3 WHERE id = 'a'")
		w.build()
		if got, want := w.sorted("SELECT * FROM ~.below"), w.sorted(query); got != want || seen != 2 || columns() != before {
			t.Errorf("a check saw %d rows, and a reader\n%s, as %s, not\n%s, as %s", seen, got, columns(), want, before)
		}
		w.exec("UPDATE ~_src.kinds SET price = 101 WHERE id = 'b'")
		if _, err := w.wh.Build(t.Context(), w.reg); !errors.As(err, new(*check.FailedError)) {
			t.Errorf("got %v", err)
		}
		if tables := w.tables("kinds"); len(tables) != 1 {
			t.Errorf("it was written to %v", tables)
		}
		w.wantNoDrafts()
	})
}

// No snapshot hides a write outside the home engine, so a table that another apply is reading is left to it.
func TestTableInUseIsBuiltAside(t *testing.T) {
	w := newPinned(t, openDuckDB(t), "shop")
	w.define(interlace.Model{Name: "~.kept", SQL: raw.SQL, Materialize: materialize.Merge{Key: []string{"id"}}})
	var during func()
	must(t, w.reg.Namespace("acme", nil).Register(interlace.Model{Name: "counted", Version: "1", DependsOn: []string{"shop.kept"},
		Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			if meanwhile := during; meanwhile != nil {
				during = nil
				meanwhile()
			}
			return in.Relation("shop.kept").Reader(ctx)
		}}))
	w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
	w.build()
	during = func() {
		w.exec("INSERT INTO ~_src.orders VALUES (3, 30)")
		_, err := w.apply(w.plan(interlace.PlanOptions{Refresh: true, Select: []string{"shop.kept"}}))
		must(t, err)
	}
	w.exec("INSERT INTO ~_src.orders VALUES (2, 20)")
	w.build()
	w.want("SELECT id FROM ~.kept ORDER BY 1", "1; 2; 3")
	if tables := w.tables("kept"); len(tables) != 2 {
		t.Fatalf("it was written to %v", tables)
	}
	w.want("SELECT id FROM interlace__~."+w.tables("kept")[0]+" ORDER BY 1", "1; 2")
}

// The draft is begun while the unit's snapshot is open, on a home that others could share.
func TestStagedBesideAPostgresHome(t *testing.T) {
	t.Parallel()
	far := openDuckDB(t)
	w := &pinned{world: &world{t: t, server: far, schema: "shop", engine: "far"}}
	var err error
	w.wh, err = interlace.Open(t.Context(), interlace.Config{Home: testserver.Postgres.Open(t).(engine.Home), Engines: map[string]engine.Engine{"far": far}})
	must(t, err)
	defer w.wh.Close()
	merge := materialize.Merge{Key: []string{"id"}}
	w.execAtHome("CREATE SCHEMA ~_src", "CREATE TABLE ~_src.orders (id integer, amount integer)")
	w.define(
		interlace.Model{Name: "~.near", SQL: raw.SQL, Engine: atHome, Materialize: merge},
		interlace.Model{Name: "~.far", SQL: "SELECT * FROM ~.near", Materialize: merge},
		interlace.Model{Name: "~.back", SQL: "SELECT * FROM ~.far", Engine: atHome})
	for round := range 4 {
		w.execAtHome("UPDATE ~_src.orders SET amount = amount + 1 WHERE id = 0", fmt.Sprintf("INSERT INTO ~_src.orders VALUES (%d, 0)", round))
		w.build()
		want := w.atHome(raw.SQL)
		if there, back := w.sorted("SELECT * FROM ~.far"), w.atHome("SELECT * FROM ~.back"); there != want || back != want {
			t.Errorf("round %d: got %s and %s, want %s", round, there, back, want)
		}
	}
	if tables := w.tables("far"); len(tables) != 1 {
		t.Errorf("it was written to %v", tables)
	}
}

// A function may not give a batch again, so a failure below it must not lose one.
func TestFetchedRowsOutlastAFailure(t *testing.T) {
	eachPinned(t, func(t *testing.T, w *pinned) {
		if w.slow {
			t.Skip("the server is spared")
		}
		source, batch := openDuckDB(t), 0
		w.define(
			interlace.Model{Name: "~.fetched", Version: "1", Materialize: materialize.Append{}, Checks: []check.Check{check.Expression("id <> 4")},
				Func: func(ctx context.Context, _ *interlace.Inputs) (array.RecordReader, error) {
					batch++
					return source.Read(ctx, fmt.Sprintf("SELECT %d AS id", batch))
				}},
			interlace.Model{Name: "~.last", SQL: "SELECT max(id) AS id FROM ~.fetched", Checks: []check.Check{check.Expression("id NOT IN (2, 3)")}})
		// The fourth batch fails its own check, and so is the only one to go.
		for i, rows := range []string{"1", "1", "1", "1", "1; 2; 3; 5", "1; 2; 3; 5; 6"} {
			if _, err := w.wh.Build(t.Context(), w.reg); errors.As(err, new(*check.FailedError)) != (i > 0 && i < 4) {
				t.Fatalf("batch %d: got %v", i+1, err)
			}
			w.want("SELECT id FROM ~.fetched ORDER BY 1", rows)
		}
		w.gc(2)
	})
}
