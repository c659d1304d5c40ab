package server

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
)

// world is a warehouse whose models live on a server. In the SQL and names
// that its methods take, ~ stands for the test's own schema.
type world struct {
	t      *testing.T
	wh     *interlace.Warehouse
	reg    *interlace.Registry
	server engine.Engine // a connection that the warehouse does not use
	schema string
	engine string // what pins a model to the server; empty if it is the home
	loads  atomic.Int64
	log    strings.Builder
}

// eachPlacement runs f with PostgreSQL as the home, and with each server beside a DuckDB home.
func eachPlacement(t *testing.T, f func(*testing.T, *world)) { placements(t, false, f) }

// quickPlacements is eachPlacement without the servers that are to be spared.
func quickPlacements(t *testing.T, f func(*testing.T, *world)) { placements(t, true, f) }

func placements(t *testing.T, spare bool, f func(*testing.T, *world)) {
	t.Run("home", func(t *testing.T) {
		t.Parallel()
		f(t, newWorld(t, testserver.Postgres, true, nil))
	})
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		if spare {
			s.Spare(t)
		}
		f(t, newWorld(t, s, false, nil))
	})
}

// newWorld opens a warehouse. route, if not nil, changes the DSN that the warehouse uses.
func newWorld(t *testing.T, s *testserver.Server, home bool, route func(dsn string) string) *world {
	dsn := s.DSN(t)
	w := &world{t: t, reg: interlace.NewRegistry(), server: s.OpenDSN(t, dsn), schema: s.Schema(t)}
	if route != nil {
		dsn = route(dsn)
	}
	cfg := interlace.Config{Logger: slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	if e := s.OpenDSN(t, dsn); home {
		cfg.Home = e.(engine.Home)
	} else {
		w.engine, cfg.Engines = s.Name, map[string]engine.Engine{s.Name: &counting{e, &w.loads}}
	}
	var err error
	w.wh, err = interlace.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { w.wh.Close() })
	w.exec("CREATE SCHEMA ~_src", "CREATE TABLE ~_src.orders (id integer, amount integer)")
	return w
}

// counting counts the copies that are made to an engine.
type counting struct {
	engine.Engine
	loads *atomic.Int64
}

func (c *counting) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	c.loads.Add(1)
	return c.Engine.Load(ctx, table, rows)
}

func (w *world) fill(text string) string { return strings.ReplaceAll(text, "~", w.schema) }

func (w *world) exec(statements ...string) {
	w.t.Helper()
	for _, statement := range statements {
		exec(w.t, w.server, w.fill(statement))
	}
}

func (w *world) want(query, expected string) {
	w.t.Helper()
	want(w.t, w.server, w.fill(query), expected)
}

// atHome, as a model's engine, keeps define from pinning it to the server.
const atHome = "home"

// define replaces all the models.
func (w *world) define(models ...interlace.Model) {
	w.t.Helper()
	w.reg = interlace.NewRegistry()
	for _, m := range models {
		m.Name, m.SQL, m.Probe = w.fill(m.Name), w.fill(m.SQL), w.fill(m.Probe)
		if m.Engine == atHome {
			m.Engine = ""
		} else {
			m.Engine = w.engine
		}
		must(w.t, w.reg.Register(m))
	}
}

func (w *world) plan(opts interlace.PlanOptions) *interlace.Plan {
	w.t.Helper()
	p, err := interlace.NewPlanner(w.wh, w.reg).Plan(w.t.Context(), opts)
	must(w.t, err)
	return p
}

func (w *world) apply(p *interlace.Plan) (*interlace.Result, error) {
	return interlace.NewExecutor(w.wh, interlace.ExecutorOptions{}).Apply(w.t.Context(), p)
}

// build refreshes prod, and checks the statuses that follow each other in pairs of model and status.
func (w *world) build(statuses ...string) {
	w.t.Helper()
	res, err := w.wh.Build(w.t.Context(), w.reg)
	must(w.t, err)
	for i := 0; i < len(statuses); i += 2 {
		if m, _ := res.Model(w.fill(statuses[i])); string(m.Status) != statuses[i+1] {
			w.t.Errorf("%s was %s, want %s\n%s", statuses[i], m.Status, statuses[i+1], res)
		}
	}
}

// gc collects, and checks how many tables are left on the server.
func (w *world) gc(left int) {
	w.t.Helper()
	_, err := w.wh.GC(w.t.Context(), interlace.GCOptions{})
	must(w.t, err)
	tables, err := w.server.Relations(w.t.Context(), "", "interlace__"+w.schema)
	if must(w.t, err); len(tables) != left {
		w.t.Errorf("gc left %v, want %d tables", tables, left)
	}
}

// raw reads the source, and is skipped by a refresh while that stays the same.
var raw = interlace.Model{
	Name:  "~.raw",
	SQL:   "SELECT id, amount FROM ~_src.orders",
	Probe: "SELECT count(*), sum(id), sum(amount) FROM ~_src.orders",
}
