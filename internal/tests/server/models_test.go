package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	internal "github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func TestLifeCycle(t *testing.T) {
	eachPlacement(t, func(t *testing.T, w *world) {
		merged := interlace.Model{Name: "~.merged", SQL: "SELECT * FROM ~.raw", Materialize: materialize.Merge{Key: []string{"id"}}}
		total := interlace.Model{Name: "~.total", SQL: "SELECT sum(amount) AS total FROM ~.merged"}
		view := interlace.Model{Name: "~.big", SQL: "SELECT id FROM ~.merged WHERE amount > 15", Materialize: materialize.View{}, Description: "Big orders"}
		w.define(raw, merged, total, view)
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10), (2, 20)")
		w.build("~.total", "built")
		w.build("~.raw", "skipped", "~.total", "skipped")
		w.want("SELECT * FROM ~.total", "30")

		w.exec("DELETE FROM ~_src.orders", "INSERT INTO ~_src.orders VALUES (2, 25), (3, 30)")
		w.build("~.merged", "built")
		w.want("SELECT * FROM ~.merged ORDER BY id", "1 10; 2 25; 3 30")
		w.want("SELECT * FROM ~.big ORDER BY id", "2; 3")

		total.SQL = "SELECT count(*) AS orders, max(amount) AS total FROM ~.merged"
		w.define(raw, merged, total, view)
		_, err := w.apply(w.plan(interlace.PlanOptions{Env: "dev"}))
		must(t, err)
		w.want("SELECT * FROM dev__~.total, ~.total AS prod", "3 30 65")
		if got := w.plan(interlace.PlanOptions{}).Breaking(); !slices.Equal(got, []string{w.fill("~.total")}) {
			t.Errorf("the breaking changes are %v", got)
		}
		w.build()
		w.want("SELECT * FROM ~.total", "3 30")

		_, err = w.wh.Rollback(t.Context(), interlace.RollbackOptions{})
		must(t, err)
		must(t, w.wh.DropEnvironment(t.Context(), "dev"))
		w.gc(4)
		w.want("SELECT total, id FROM ~.total, ~.big ORDER BY id", "65 2; 65 3")
	})
}

func TestFailedCheckChangesNothing(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		models := []interlace.Model{raw}
		for name, m := range map[string]materialize.Materializer{
			"replaced": materialize.Replace{}, "appended": materialize.Append{}, "merged": materialize.Merge{Key: []string{"id"}},
		} {
			models = append(models, interlace.Model{Name: "~." + name, SQL: "SELECT * FROM ~.raw", Materialize: m, Checks: []check.Check{check.NotNull("amount")}})
		}
		w.define(models...)
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
		w.build()

		const all = "SELECT 'r', id, amount FROM ~.replaced UNION ALL SELECT 'a', id, amount FROM ~.appended UNION ALL SELECT 'm', id, amount FROM ~.merged ORDER BY 1, 2, 3"
		w.exec("DELETE FROM ~_src.orders", "INSERT INTO ~_src.orders VALUES (1, 11), (2, NULL)")
		res, _ := w.apply(w.plan(interlace.PlanOptions{Refresh: true, KeepGoing: true}))
		for _, m := range models[1:] {
			if got, _ := res.Model(w.fill(m.Name)); !errors.As(got.Err, new(*check.FailedError)) {
				t.Errorf("%s: got %v, want a failed check", m.Name, got.Err)
			}
		}
		w.want(all, "a 1 10; m 1 10; r 1 10")

		w.exec("DELETE FROM ~_src.orders WHERE id = 2")
		w.build()
		w.want(all, "a 1 10; a 1 11; m 1 11; r 1 11")
		w.gc(4)
	})
}

func TestInputsAreCopiedOnceForEachVersion(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		s.Spare(t)
		w := newWorld(t, s, false, nil)
		exec(t, internal.EnginesOf(w.wh).Home, "CREATE TABLE feed AS SELECT 1 AS id, 1.25 AS price")
		feed := interlace.Model{Name: "~.feed", Engine: atHome, SQL: "SELECT * FROM feed", Probe: "SELECT count(*) FROM feed"}
		total := interlace.Model{Name: "~.total", SQL: "SELECT sum(price) AS total FROM ~.feed"}
		count := interlace.Model{Name: "~.count", SQL: "SELECT count(*) AS n FROM ~.feed"}
		back := interlace.Model{Name: "~.back", Engine: atHome, SQL: "SELECT total * 2 AS twice, n FROM ~.total, ~.count"}
		step := func(copies int64, result string) {
			t.Helper()
			w.build()
			want(t, internal.EnginesOf(w.wh).Home, w.fill("SELECT twice::DOUBLE, n FROM ~.back"), result)
			if got := w.loads.Load(); got != copies {
				t.Errorf("%d copies were made, want %d", got, copies)
			}
		}
		w.define(feed, total, count, back)
		if p := w.plan(interlace.PlanOptions{}).String(); strings.Count(p, w.fill("copies ~.feed")) != 2 {
			t.Errorf("the plan does not show the copy:\n%s", p)
		}
		step(1, "2.5 1")
		count.SQL = "SELECT count(*) + 10 AS n FROM ~.feed"
		w.define(feed, total, count, back)
		step(1, "2.5 11")
		exec(t, internal.EnginesOf(w.wh).Home, "INSERT INTO feed VALUES (2, 2.00)")
		step(2, "6.5 12")
	})
}

type order struct {
	ID     int64
	Amount int64
}

type scored struct {
	ID    int64
	Label string
	Seen  time.Time
}

func TestGoModels(t *testing.T) {
	eachPlacement(t, func(t *testing.T, w *world) {
		var failure error
		// It streams, so its input is still being read while its output is loaded.
		score := func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			done, _, err := interlace.Cursor[int64](in)
			if err != nil {
				return nil, err
			}
			return relation.FromSeq(func(yield func(scored, error) bool) {
				for o, err := range relation.Rows[order](ctx, in.Relation(w.fill("~.raw"))) {
					if (err != nil || o.ID > done) && !yield(scored{o.ID, fmt.Sprint("€", o.Amount), time.Unix(o.ID, 0)}, err) {
						return
					}
				}
				if failure != nil {
					yield(scored{}, failure)
				}
			})
		}
		w.define(raw,
			interlace.Model{Name: "~.scored", Func: score, Version: "1", DependsOn: []string{w.fill("~.raw")}, Cursor: "id", Materialize: materialize.Append{}},
			interlace.Model{Name: "~.labels", SQL: "SELECT id, label, seen FROM ~.scored"})
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
		w.build()

		w.exec("INSERT INTO ~_src.orders VALUES (2, 20)")
		failure = errors.New("the service is down")
		if _, err := w.wh.Build(t.Context(), w.reg); !errors.Is(err, failure) {
			t.Errorf("got %v, want the stream's failure", err)
		}
		w.want("SELECT count(*) FROM ~.scored", "1")

		failure = nil
		w.build()
		labels, err := w.wh.Read(t.Context(), "", w.fill("~.labels"))
		must(t, err)
		defer labels.Close()
		rows, err := relation.Collect[scored](t.Context(), labels)
		must(t, err)
		slices.SortFunc(rows, func(a, b scored) int { return int(a.ID - b.ID) })
		if len(rows) != 2 || rows[0].Label != "€10" || rows[1].Label != "€20" || rows[1].Seen.Unix() != 2 {
			t.Errorf("got %v", rows)
		}
		w.gc(3)
	})
}

func TestLongNamesStayApart(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		limit := w.server.Dialect().MaxName
		names := []string{"~." + strings.Repeat("n", limit-1) + "a", "~." + strings.Repeat("n", limit+20) + "a", "~." + strings.Repeat("n", limit+20) + "b"}
		for version := range 2 {
			var models []interlace.Model
			for i, name := range names {
				models = append(models, interlace.Model{Name: name, SQL: fmt.Sprintf("SELECT %d AS v%d", i+version, version)})
			}
			w.define(models...)
			w.build()
			for i, name := range names {
				view, err := w.wh.Name(t.Context(), "", w.fill(name))
				must(t, err)
				w.want("SELECT * FROM "+view, fmt.Sprint(i+version))
			}
		}
		w.gc(len(names))
	})
}

func TestGrantsAndOthersViewsSurvive(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testserver.Postgres, true, nil)
	w.define(interlace.Model{Name: "~.orders", SQL: "SELECT 1 AS id, 'x' AS gone"})
	w.build()
	w.exec("GRANT SELECT ON ~.orders TO pg_monitor", "CREATE VIEW report AS SELECT id FROM ~.orders")
	const state = "SELECT id, has_table_privilege('pg_monitor', '~.orders', 'SELECT') FROM report"

	w.define(interlace.Model{Name: "~.orders", SQL: "SELECT true AS first, 2 AS id"})
	w.build()
	w.gc(1)
	w.want(state, "2 true")

	w.define(interlace.Model{Name: "~.orders", SQL: "SELECT 3 AS renamed"})
	if _, err := w.wh.Build(t.Context(), w.reg); err == nil || !strings.Contains(err.Error(), "report") {
		t.Errorf("got %v, want an error that names the view in the way", err)
	}
	w.want(state, "2 true")
}

func TestDeliveries(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		to := engine.Name{Schema: w.fill("~_out"), Table: "orders"}
		w.define(raw, interlace.Model{
			Name: "~.delivered", SQL: "SELECT * FROM ~.raw", Checks: []check.Check{check.NotNull("amount")},
			Materialize: materialize.External{Table: to, Strategy: materialize.Merge{Key: []string{"id"}}},
		})
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
		w.build()
		w.exec("INSERT INTO ~_src.orders VALUES (2, NULL)")
		if _, err := w.wh.Build(t.Context(), w.reg); !errors.As(err, new(*check.FailedError)) {
			t.Errorf("got %v, want a failed check", err)
		}
		w.want("SELECT * FROM ~_out.orders", "1 10")
		w.exec("UPDATE ~_src.orders SET amount = 20")
		w.build()
		w.want("SELECT * FROM ~_out.orders ORDER BY id", "1 20; 2 20")
		w.gc(1)
	})
}

func TestModelsInTheEnginesOwnDialect(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		dialect := w.server.Dialect().SQL
		own := map[sqltree.Dialect]string{
			sqltree.Postgres: "SELECT to_char(amount, 'FM999') AS v FROM ~.raw",
			sqltree.MySQL:    "SELECT conv(`amount`, 10, 10) AS v FROM ~.raw",
			sqltree.Trino:    "SELECT to_base(amount, 10) AS v FROM ~.raw",
		}[dialect]
		w.define(raw, interlace.Model{Name: "~.own", SQL: own, Dialect: dialect, DependsOn: []string{w.fill("~.raw")}})
		w.exec("INSERT INTO ~_src.orders VALUES (1, 10)")
		w.build()
		w.exec("UPDATE ~_src.orders SET amount = 20")
		w.build()
		w.want("SELECT v FROM ~.own", "20")
	})
}

func TestModelMovesBetweenEngines(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		s.Spare(t)
		w := newWorld(t, s, false, nil)
		moving := interlace.Model{Name: "~.Moving", SQL: `SELECT 7 AS "Lucky Number"`}
		reader := interlace.Model{Name: "~.reader", Engine: atHome, SQL: `SELECT "lucky number" + 1 AS n FROM ~.moving`}
		for _, place := range []string{atHome, "", atHome} {
			moving.Engine = place
			w.define(moving, reader)
			w.build()
			want(t, internal.EnginesOf(w.wh).Home, w.fill("SELECT n FROM ~.reader"), "8")
			for e, expected := range map[engine.Engine]bool{internal.EnginesOf(w.wh).Home: place == atHome, w.server: place != atHome} {
				views, err := e.Relations(t.Context(), "", w.schema, "moving")
				if must(t, err); (len(views) == 1) != expected {
					t.Errorf("with the model on %q, %s has the views %v", place, e.Dialect().SQL, views)
				}
			}
		}
		w.gc(0)
	})
}

func TestHistoryDoesNotVanishInAMove(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testserver.Postgres, false, nil)
	log := interlace.Model{Name: "~.log", SQL: "SELECT id FROM ~.raw", Materialize: materialize.Append{}}
	w.define(raw, log)
	for _, statement := range []string{"INSERT INTO ~_src.orders VALUES (1, 1)", "UPDATE ~_src.orders SET id = 2"} {
		w.exec(statement)
		w.build()
	}
	log.Engine = atHome
	w.define(raw, log)
	if _, err := w.wh.Build(t.Context(), w.reg); !errors.Is(err, interlace.ErrHistory) {
		t.Errorf("got %v, want ErrHistory", err)
	}
	w.want("SELECT id FROM ~.log ORDER BY id", "1; 2")
}

func TestCopiedInstantKeepsItsZone(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		w.define(
			interlace.Model{Name: "~.seen", Engine: atHome, SQL: "SELECT TIMESTAMPTZ '2024-01-01 10:00:00+02' AS moment"},
			interlace.Model{Name: "~.printed", SQL: "SELECT moment::varchar AS s FROM ~.seen"},
		)
		w.build()
		w.want("SELECT s FROM ~.printed", "2024-01-01 08:00:00+00")
	})
}

// Every strategy's statements, and gc, must pass the rules that a server can be given.
func TestRefreshUnderServerRules(t *testing.T) {
	refresh := func(w *world) {
		w.exec("INSERT INTO ~_src.orders (id, amount) VALUES (1, 10)")
		merged := interlace.Model{Name: "~.merged", SQL: "SELECT * FROM ~.raw", Materialize: materialize.Merge{Key: []string{"id"}}}
		w.define(raw, merged)
		w.build()
		w.exec("UPDATE ~_src.orders SET amount = 20")
		w.build()
		w.want("SELECT * FROM ~.merged", "1 20")
		_, err := w.wh.GC(w.t.Context(), interlace.GCOptions{})
		must(w.t, err)
	}
	t.Run("publication", func(t *testing.T) {
		w := newWorld(t, testserver.Postgres, true, nil)
		w.exec("CREATE PUBLICATION everything FOR ALL TABLES")
		refresh(w)
	})
	t.Run("pgbouncer", func(t *testing.T) {
		refresh(newWorld(t, testserver.Postgres, true, func(dsn string) string { return testserver.ThroughPgBouncer(t, dsn) }))
	})
	t.Run("primary keys", func(t *testing.T) {
		if _, err := testserver.MySQL.Open(t).Exec(t.Context(), "DO @@sql_require_primary_key"); err != nil {
			t.Skip("MariaDB has the rule only for the whole server")
		}
		refresh(newWorld(t, testserver.MySQL, false, func(dsn string) string { return dsn + "?sql_require_primary_key=ON" }))
	})
}
