package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
)

type (
	model   = interlace.Model
	options = interlace.PlanOptions
)

var refresh = options{Refresh: true}

// fixture is a warehouse in a folder of its own, with a clock that ticks once a reading.
type fixture struct {
	*testing.T
	dir   string
	cfg   interlace.Config
	wh    *interlace.Warehouse
	reg   *interlace.Registry
	clock atomic.Int64
}

func newFixture(t *testing.T, models ...model) *fixture {
	t.Helper()
	f := &fixture{T: t, dir: t.TempDir(), reg: interlace.NewRegistry()}
	f.clock.Store(time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC).Unix())
	f.cfg = interlace.Config{
		Path: filepath.Join(f.dir, "wh.duckdb"), Dir: f.dir, Logger: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Unix(f.clock.Add(1), 0) },
	}
	f.reopen()
	t.Cleanup(func() { f.must(f.wh.Close()) })
	f.set(models...)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) reopen() {
	f.Helper()
	if f.wh != nil {
		f.must(f.wh.Close())
	}
	var err error
	f.wh, err = interlace.Open(f.Context(), f.cfg)
	f.must(err)
}

func sql(name, text string) model { return model{Name: name, SQL: text} }

func (f *fixture) set(models ...model) {
	f.Helper()
	f.must(f.reg.Replace(models...))
}

// file writes lines, at a time that no earlier write had.
func (f *fixture) file(name string, lines ...string) {
	f.Helper()
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	at := time.Unix(f.clock.Add(1), 0)
	f.must(os.Chtimes(path, at, at))
}

func (f *fixture) exec(statements ...string) {
	f.Helper()
	for _, s := range statements {
		_, err := f.wh.DB().ExecContext(f.Context(), s)
		f.must(err)
	}
}

func (f *fixture) plan(opts options) *interlace.Plan {
	f.Helper()
	p, err := interlace.NewPlanner(f.wh, f.reg).Plan(f.Context(), opts)
	f.must(err)
	return p
}

func (f *fixture) try(opts options) (*interlace.Result, error) {
	p, err := interlace.NewPlanner(f.wh, f.reg).Plan(f.Context(), opts)
	if err != nil {
		return nil, err
	}
	return interlace.NewExecutor(f.wh, interlace.ExecutorOptions{}).Apply(f.Context(), p)
}

// apply succeeds, and gives each "model status" of want.
func (f *fixture) apply(opts options, want ...string) *interlace.Result {
	f.Helper()
	res, err := f.try(opts)
	f.must(err)
	f.statuses(res, want...)
	return res
}

func (f *fixture) statuses(res *interlace.Result, want ...string) {
	f.Helper()
	for _, w := range want {
		i := strings.LastIndex(w, " ")
		if m, _ := res.Model(w[:i]); string(m.Status) != w[i+1:] {
			f.Errorf("want %s in\n%s", w, res)
		}
	}
}

// fails expects an error that is target, unless that is nil, and holds each of words.
func (f *fixture) fails(opts options, target error, words ...string) *interlace.Result {
	f.Helper()
	res, err := f.try(opts)
	f.isError(err, target, words...)
	return res
}

func (f *fixture) isError(err, target error, words ...string) {
	f.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		f.Fatalf("got error %v, want %v", err, target)
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			f.Errorf("no %q in: %v", w, err)
		}
	}
}

// changes expects a plan of exactly these lines of "model build|reuse class".
func (f *fixture) changes(opts options, want ...string) {
	f.Helper()
	p := f.plan(opts)
	var got []string
	for _, c := range p.Changes {
		got = append(got, fmt.Sprint(c.Model, map[bool]string{true: " build ", false: " reuse "}[c.Build], c.Class))
		if c.Reason == "" {
			f.Errorf("%s has no reason", c.Model)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		f.Errorf("want %q, got\n%s", want, p)
	}
}

// queryRows returns sorted rows, with columns joined by |.
func queryRows(ctx context.Context, wh *interlace.Warehouse, text string) ([]string, error) {
	rows, err := wh.DB().QueryContext(ctx,
		"SELECT concat_ws('|', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+text+"))")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var got []string
	for rows.Next() {
		var row string
		if err := rows.Scan(&row); err != nil {
			return nil, err
		}
		got = append(got, row)
	}
	slices.Sort(got)
	return got, rows.Err()
}

func (f *fixture) query(text string) []string {
	f.Helper()
	got, err := queryRows(f.Context(), f.wh, text)
	f.must(err)
	return got
}

func (f *fixture) rows(text string, want ...string) {
	f.Helper()
	if got := f.query(text); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Errorf("%s: got %q, want %q", text, got, want)
	}
}

func (f *fixture) gc(opts interlace.GCOptions) *interlace.GCResult {
	f.Helper()
	res, err := f.wh.GC(f.Context(), opts)
	f.must(err)
	return res
}

const snapshots = `SELECT count(*) FROM information_schema.tables WHERE table_schema LIKE 'interlace\_\_%' ESCAPE '\'`
