package host

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

type (
	model   = interlace.Model
	options = interlace.PlanOptions
)

var (
	refresh = options{Refresh: true}
	byID    = materialize.Merge{Key: []string{"id"}}
)

// world is one process's view of a warehouse that has a table src(id, v) of the host's.
type world struct {
	*testing.T
	// home is a DuckDB file or a PostgreSQL address.
	home string
	wh   *interlace.Warehouse
	reg  *interlace.Registry
}

func onEachHome(t *testing.T, test func(w *world)) {
	t.Run("duckdb", func(t *testing.T) { test(onDuckDB(t)) })
	t.Run("postgres", func(t *testing.T) { test(newWorld(t, testserver.Postgres.DSN(t))) })
}

func onDuckDB(t *testing.T) *world { return newWorld(t, filepath.Join(t.TempDir(), "wh.duckdb")) }

func newWorld(t *testing.T, home string) *world {
	w := (&world{T: t, home: home}).replica(interlace.Config{})
	w.exec(`CREATE TABLE src (id INTEGER, v INTEGER)`, `INSERT INTO src VALUES (1, 10)`)
	return w
}

func openHome(ctx context.Context, home string) (engine.Home, error) {
	if strings.HasSuffix(home, ".duckdb") {
		return duckdb.Open(ctx, duckdb.Config{Path: home})
	}
	address, err := url.Parse(home)
	if err != nil {
		return nil, err
	}
	settings := address.Query()
	settings.Set("search_path", "public,main")
	address.RawQuery = settings.Encode()
	return postgres.Open(ctx, postgres.Config{DSN: address.String()})
}

// replica opens the same warehouse again, with an empty registry.
func (w *world) replica(cfg interlace.Config) *world {
	w.Helper()
	home, err := openHome(w.Context(), w.home)
	w.must(err)
	cfg.Home, cfg.Logger = home, slog.New(slog.DiscardHandler)
	wh, err := interlace.Open(w.Context(), cfg)
	w.must(err)
	w.Cleanup(func() { w.must(errors.Join(wh.Close(), home.Close())) })
	return &world{T: w.T, home: w.home, wh: wh, reg: interlace.NewRegistry()}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) set(models ...model) {
	w.Helper()
	w.must(w.reg.Replace(models...))
}

func (w *world) tenant(name string, models ...model) {
	w.Helper()
	w.must(w.reg.Namespace(name, interlace.Params{"tenant": name}).Set(models...))
}

func (w *world) exec(statements ...string) {
	w.Helper()
	for _, s := range statements {
		_, err := w.wh.DB().ExecContext(w.Context(), s)
		w.must(err)
	}
}

// source replaces the rows of src.
func (w *world) source(values string) {
	w.Helper()
	w.exec(`DELETE FROM src`, `INSERT INTO src VALUES `+values)
}

func (w *world) try(opts options) (*interlace.Result, error) {
	return interlace.NewExecutor(w.wh, interlace.ExecutorOptions{Workers: 2}).Build(w.Context(), w.reg, opts)
}

func (w *world) build(opts options) *interlace.Result {
	w.Helper()
	res, err := w.try(opts)
	w.must(err)
	return res
}

// fails expects an error that is target, unless that is nil, and holds the words.
func (w *world) fails(opts options, target error, words string) *interlace.Result {
	w.Helper()
	res, err := w.try(opts)
	w.isError(err, target, words)
	return res
}

func (w *world) isError(err, target error, words string) {
	w.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), words) {
		w.Fatalf("got error %v, want %v with %q", err, target, words)
	}
}

func (w *world) plan(opts options) *interlace.Plan {
	w.Helper()
	p, err := interlace.NewPlanner(w.wh, w.reg).Plan(w.Context(), opts)
	w.must(err)
	return p
}

func (w *world) rollback(opts interlace.RollbackOptions) {
	w.Helper()
	_, err := w.wh.Rollback(w.Context(), opts)
	w.must(err)
}

func (w *world) gc(discard ...string) *interlace.GCResult {
	w.Helper()
	res, err := w.wh.GC(w.Context(), interlace.GCOptions{DiscardHistory: discard})
	w.must(err)
	return res
}

// text returns a result's rows, sorted and joined by spaces, with a bar between columns.
func text(rows *sql.Rows, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var lines []string
	for err == nil && rows.Next() {
		values, cells := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		err = rows.Scan(values...)
		for i, v := range values {
			cells[i] = fmt.Sprint(*v.(*any))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return strings.Join(lines, " "), errors.Join(err, rows.Err())
}

func (w *world) query(query string) (string, error) {
	return text(w.wh.DB().QueryContext(w.Context(), query))
}

func (w *world) rows(query, want string) {
	w.Helper()
	if got, err := w.query(query); err != nil || got != want {
		w.Fatalf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

// published expects exactly these models of a result to be published.
func (w *world) published(res *interlace.Result, want string) {
	w.Helper()
	var got []string
	for _, m := range res.Models {
		if m.Published {
			got = append(got, m.Model)
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		w.Fatalf("published %q, want %q:\n%s", got, want, res)
	}
}

func (w *world) models(want string) {
	w.Helper()
	list, err := w.wh.Published(w.Context(), "")
	w.must(err)
	var got []string
	for _, p := range list {
		got = append(got, p.Model)
	}
	if strings.Join(got, " ") != want {
		w.Fatalf("prod has %q, want %q", got, want)
	}
}

func table(name, sql string, checks ...check.Check) model {
	return model{Name: name, SQL: sql, Checks: checks}
}

func view(name, sql string, checks ...check.Check) model {
	return model{Name: name, SQL: sql, Checks: checks, Materialize: materialize.View{}}
}

func merged(name, sql string) model { return model{Name: name, SQL: sql, Materialize: byID} }

// passing is a Go model that calls before, if that is set, and passes its input on.
func passing(name, input string, before func() error) model {
	return model{Name: name, DependsOn: []string{input}, Version: "1", Pure: true, Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		if before != nil {
			if err := before(); err != nil {
				return nil, err
			}
		}
		return in.Relation(input).Reader(ctx)
	}}
}

type row struct{ ID, V int32 }

// gate holds up a model, once it is closed, until the test opens it.
type gate struct {
	closed          atomic.Bool
	reached, opened chan struct{}
}

func newGate() *gate { return &gate{reached: make(chan struct{}), opened: make(chan struct{})} }

func (g *gate) pass() error {
	if g.closed.Swap(false) {
		close(g.reached)
		<-g.opened
	}
	return nil
}

// during runs a build, and calls meanwhile while the gate holds it up.
func (w *world) during(g *gate, opts options, meanwhile func()) {
	w.Helper()
	g.closed.Store(true)
	done := make(chan error, 1)
	go func() {
		_, err := w.try(opts)
		done <- err
	}()
	select {
	case <-g.reached:
	case err := <-done:
		w.Fatalf("the build did not reach the gate: %v", err)
	}
	func() {
		defer close(g.opened)
		meanwhile()
	}()
	w.must(<-done)
}
