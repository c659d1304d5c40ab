package host

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

// counting calls a hook before each write or commit on the home engine, and after each commit.
type counting struct {
	engine.Home
	hook func() error
}

type countingTx struct {
	engine.Tx
	hook func() error
}

func (e counting) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	tx, err := e.Home.Begin(ctx, opts)
	return countingTx{tx, e.hook}, err
}

func (e counting) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return e.Home.Publish(ctx, tx.(countingTx).Tx, views)
}

func (tx countingTx) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	if err := tx.hook(); err != nil {
		return 0, err
	}
	return tx.Tx.Exec(ctx, sql, args...)
}

func (tx countingTx) Commit() error {
	if err := tx.hook(); err != nil {
		return err
	}
	if err := tx.Tx.Commit(); err != nil {
		return err
	}
	return tx.hook()
}

func chain() []model {
	base := table("base", `FROM src`)
	base.Probe = `SELECT max(v) FROM src`
	return []model{base, merged("lines", `FROM base`), view("seen", `FROM lines`), passing("copied", "seen", nil),
		{Name: "log", SQL: `FROM copied`, Materialize: materialize.Append{}}}
}

// session opens the warehouse on its own, runs statements, and refreshes with a hook unless that is nil.
// It returns how many versions of v a reader then sees, and how many rows of the log repeat.
func session(ctx context.Context, address string, hook func() error, statements ...string) (seen string, err error) {
	home, err := openHome(ctx, address)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, home.Close()) }()
	for _, s := range statements {
		if _, err := home.Exec(ctx, s); err != nil {
			return "", err
		}
	}
	if hook != nil {
		wh, err := interlace.Open(ctx, interlace.Config{Home: counting{home, hook}, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return "", err
		}
		reg := interlace.NewRegistry()
		if err = reg.Register(chain()...); err == nil {
			_, err = wh.Build(ctx, reg)
		}
		return "", errors.Join(err, wh.Close())
	}
	return text(home.DB().QueryContext(ctx, `SELECT count(DISTINCT v), (SELECT count(*) - count(DISTINCT v) FROM main.log) FROM (
		SELECT v FROM main.base UNION ALL SELECT v FROM main.seen UNION ALL SELECT v FROM main.copied UNION ALL SELECT max(v) FROM main.log) AS versions`))
}

// at returns a hook that calls f the n-th time.
func at(n int64, f func() error) func() error {
	var count atomic.Int64
	return func() error {
		if count.Add(1) == n {
			return f()
		}
		return nil
	}
}

// TestMain is also the process that kills itself.
func TestMain(m *testing.M) {
	if n, err := strconv.ParseInt(os.Getenv("HOST_TEST_KILL_AT"), 10, 64); err == nil {
		_, err := session(context.Background(), os.Args[1], at(n, func() error {
			self, err := os.FindProcess(os.Getpid())
			if err == nil {
				err = self.Kill()
				time.Sleep(time.Minute)
			}
			return err
		}))
		fmt.Println("not killed:", err)
		return
	}
	os.Exit(m.Run())
}

var stride = flag.Int64("stride", 4, "interrupt a refresh at every n-th statement")

func TestAnInterruptedRefreshIsWholeOrNothing(t *testing.T) {
	for name, address := range map[string]func(*testing.T) string{
		"duckdb":   func(t *testing.T) string { return filepath.Join(t.TempDir(), "wh.duckdb") },
		"postgres": func(t *testing.T) string { return testserver.Postgres.DSN(t) },
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{T: t, home: address(t)}
			var statements atomic.Int64
			run := func(hook func() error, before ...string) error {
				_, err := session(t.Context(), w.home, hook, before...)
				return err
			}
			count := func() error { statements.Add(1); return nil }
			const next = `UPDATE src SET v = v + 1`
			w.must(run(count, `CREATE TABLE src AS SELECT 1 AS id, 0 AS v`))
			statements.Store(0)
			w.must(run(count, next))
			total, injected := statements.Load(), errors.New("injected")
			for n := total; n > 0; n -= *stride {
				w.isError(run(at(n, func() error { return injected }), next), injected, "")
				w.whole(n, "failed")
				w.must(run(count))
				w.must(run(nil, next))
				child := exec.CommandContext(t.Context(), os.Args[0], w.home)
				child.Env = append(os.Environ(), fmt.Sprint("HOST_TEST_KILL_AT=", n))
				if out, err := child.CombinedOutput(); err == nil {
					t.Fatalf("statement %d: %s", n, out)
				}
				w.whole(n, "was killed")
				w.must(run(count))
				w.whole(n, "was made good")
			}
		})
	}
}

func (w *world) whole(statement int64, what string) {
	w.Helper()
	if seen, err := session(w.Context(), w.home, nil); seen != "1|0" {
		w.Fatalf("after statement %d %s, versions and repeats are %q, %v", statement, what, seen, err)
	}
}
