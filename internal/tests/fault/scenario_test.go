package fault

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/materialize"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// registry has each kind of write. Its version shows in every model but the appends.
func registry(data string, version int) (*interlace.Registry, error) {
	reg := interlace.NewRegistry()
	return reg, reg.Register(
		interlace.Model{Name: "feed", SQL: fmt.Sprintf(`SELECT id, %d AS version FROM read_csv('%s')`, version, data), Checks: []check.Check{check.Unique("id")}},
		interlace.Model{Name: "seen", SQL: `FROM feed`, Materialize: materialize.View{}},
		interlace.Model{Name: "copied", DependsOn: []string{"seen"}, Version: "1", Pure: true,
			Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
				return in.Relation("seen").Reader(ctx)
			}},
		interlace.Model{Name: "merged", SQL: `FROM copied`, Materialize: materialize.Merge{Key: []string{"id"}}, History: interlace.HistoryForward},
		interlace.Model{Name: "appended", SQL: `SELECT id FROM feed`, Materialize: materialize.Append{}},
		interlace.Model{Name: "delivered", SQL: `SELECT id FROM feed`,
			Materialize: materialize.External{Table: engine.Name{Catalog: "ext", Schema: "main", Table: "log"}, Strategy: materialize.Append{}}},
	)
}

// operation is something to interrupt. Each starts from the same warehouse, which has garbage in it.
type operation struct {
	version int
	refresh bool
	gc      bool
}

var operations = map[string]operation{"apply": {version: 3}, "refresh": {version: 2, refresh: true}, "gc": {version: 2, gc: true}}

func (op operation) run(ctx context.Context, wh *interlace.Warehouse, data string) error {
	if op.gc {
		_, err := wh.GC(ctx, interlace.GCOptions{})
		return err
	}
	reg, err := registry(data, op.version)
	if err != nil {
		return err
	}
	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Refresh: op.refresh})
	if err == nil {
		_, err = interlace.NewExecutor(wh, interlace.ExecutorOptions{Workers: 1}).Apply(ctx, plan)
	}
	return err
}

// with opens the warehouse in dir, behind a hook that is called around each statement.
func with(ctx context.Context, dir string, hook func() error, f func(*interlace.Warehouse) error) error {
	db, err := duckdb.Open(ctx, duckdb.Config{Path: filepath.Join(dir, "wh.duckdb"), Attach: map[string]string{"ext": filepath.Join(dir, "ext.duckdb")}})
	if err != nil {
		return err
	}
	home := &faulty{Engine: db, hook: func() error { return nil }}
	wh, err := interlace.Open(ctx, interlace.Config{Home: home, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		if hook != nil {
			home.hook = hook
		}
		err = errors.Join(f(wh), wh.Close())
	}
	return errors.Join(err, db.Close())
}

// scenario is a prepared warehouse, with new data waiting.
type scenario struct{ dir, data string }

func newScenario(t *testing.T) scenario {
	s := scenario{t.TempDir(), filepath.Join(t.TempDir(), "feed.csv")}
	must(t, os.WriteFile(s.data, []byte("id\n1\n2\n"), 0o644))
	must(t, with(t.Context(), s.dir, nil, func(wh *interlace.Warehouse) error {
		return errors.Join(operation{version: 1}.run(t.Context(), wh, s.data), operation{version: 2}.run(t.Context(), wh, s.data))
	}))
	must(t, os.WriteFile(s.data, []byte("id\n2\n3\n"), 0o644))
	must(t, os.Chtimes(s.data, time.Time{}, time.Unix(1, 0)))
	return s
}

func (s scenario) copy(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(s.dir)))
	return dir
}

func scalar(ctx context.Context, wh *interlace.Warehouse, query string) (text string, err error) {
	err = wh.DB().QueryRowContext(ctx, "SELECT ("+query+")::VARCHAR").Scan(&text)
	return text, err
}

// versionsSeen is 1 if the views are all old or all new.
const versionsSeen = `SELECT count(DISTINCT v) FROM (SELECT max(version) v FROM feed UNION ALL SELECT max(version) FROM seen
	UNION ALL SELECT max(version) FROM copied UNION ALL SELECT max(version) FROM merged)`

// recover reopens a warehouse, repeats the operation, collects, and returns all that is there.
func (s scenario) recover(ctx context.Context, dir string, op operation) (contents string, err error) {
	err = with(ctx, dir, nil, func(wh *interlace.Warehouse) error {
		if n, err := scalar(ctx, wh, versionsSeen); n != "1" {
			return errors.Join(err, fmt.Errorf("readers see %s versions", n))
		}
		if err := errors.Join(op.run(ctx, wh, s.data), operations["gc"].run(ctx, wh, s.data)); err != nil {
			return err
		}
		for _, table := range []string{"seen", "copied", "merged", "appended", "ext.log",
			"(SELECT table_catalog, table_schema, count(*) FROM information_schema.tables GROUP BY ALL)"} {
			rows, err := scalar(ctx, wh, "SELECT list(t ORDER BY t) FROM "+table+" t")
			if contents += table + ": " + rows + "\n"; err != nil {
				return err
			}
		}
		return nil
	})
	return contents, err
}

// faulty calls a hook before each statement, and again after a commit, whose
// success can be lost on the way back.
type faulty struct {
	*duckdb.Engine
	hook func() error
}

type faultyTx struct {
	engine.Tx
	hook func() error
}

func after[T any](hook func() error, f func() (T, error)) (zero T, err error) {
	if err := hook(); err != nil {
		return zero, err
	}
	return f()
}

func (e *faulty) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return after(e.hook, func() (int64, error) { return e.Engine.Exec(ctx, sql, args...) })
}

func (e *faulty) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	return after(e.hook, func() (engine.Rows, error) { return e.Engine.Query(ctx, sql, args...) })
}

func (e *faulty) Read(ctx context.Context, sql string) (array.RecordReader, error) {
	return after(e.hook, func() (array.RecordReader, error) { return e.Engine.Read(ctx, sql) })
}

func (e *faulty) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	tx, err := after(e.hook, func() (engine.Tx, error) { return e.Engine.Begin(ctx, opts) })
	if err != nil {
		return nil, err
	}
	return &faultyTx{tx, e.hook}, nil
}

// Publish moves one view at a time, so that a fault can come between two.
func (e *faulty) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	for i := range views {
		if err := e.hook(); err != nil {
			return err
		}
		if err := e.Engine.Publish(ctx, tx.(*faultyTx).Tx, views[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (tx *faultyTx) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	return after(tx.hook, func() (int64, error) { return tx.Tx.Exec(ctx, sql, args...) })
}

func (tx *faultyTx) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	return after(tx.hook, func() (engine.Rows, error) { return tx.Tx.Query(ctx, sql, args...) })
}

func (tx *faultyTx) Describe(ctx context.Context, sql string) ([]engine.Column, error) {
	return after(tx.hook, func() ([]engine.Column, error) { return tx.Tx.Describe(ctx, sql) })
}

func (tx *faultyTx) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	return after(tx.hook, func() (int64, error) { return tx.Tx.Load(ctx, table, rows) })
}

func (tx *faultyTx) Commit() error {
	if err := tx.hook(); err != nil {
		return err
	}
	if err := tx.Tx.Commit(); err != nil {
		return err
	}
	return tx.hook()
}
