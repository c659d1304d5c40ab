package interlacetest

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

func builtIns() map[string]Conformance {
	id, source := []string{"id"}, map[string]string{"source": "ts"}
	return map[string]Conformance{
		"replace":       {Materializer: materialize.Replace{}},
		"append":        {Materializer: materialize.Append{}, Appends: true},
		"merge":         {Materializer: materialize.Merge{Key: id}},
		"full merge":    {Materializer: materialize.FullMerge{Key: id}},
		"hash merge":    {Materializer: materialize.HashMerge{Key: id}},
		"delete insert": {Materializer: materialize.DeleteInsert{Key: id}},
		"tracked":       {Materializer: materialize.Tracked{Key: []string{"part"}}},
		"windowed":      {Materializer: materialize.Windowed{Column: "ts"}},
		"cursor":        {Materializer: materialize.Cursor{Column: "ts", Grain: materialize.GrainHour, Inputs: source, Batch: materialize.Span{Duration: 12 * time.Hour}}},
		"watermark":     {Materializer: materialize.Watermark{Column: "ts", Strategy: materialize.Merge{Key: id}}},
		"scd":           {Materializer: materialize.SCD{Key: id, IsCurrent: "is_current"}},
	}
}

func TestBuiltInsConform(t *testing.T) {
	for name, c := range builtIns() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			TestMaterializer(t, c)
		})
	}
}

// Servers take the properties that differ by engine: in place on PostgreSQL, aside on the others.
func TestBuiltInsConformOnServers(t *testing.T) {
	for _, server := range testserver.All {
		t.Run(server.Name, func(t *testing.T) {
			server.Need(t)
			for name, c := range builtIns() {
				if server.Sparing() && name != "watermark" { // which writes with a merge
					continue
				}
				c.Setup = func(t testing.TB, opts *Options, model *interlace.Model) {
					e := server.Open(t)
					if home, ok := e.(engine.Home); ok {
						opts.Config.Home = home
						return
					}
					opts.Config.Engines = map[string]engine.Engine{"server": e}
					model.Engine, model.Name = "server", server.Schema(t)+".subject"
				}
				t.Run(name, func(t *testing.T) {
					testGrowth(t, c)
					testBlockingCheck(t, c)
				})
			}
		})
	}
}

// recorder is a test whose failures are collected.
type recorder struct {
	testing.TB
	mu       sync.Mutex
	failures []string
	cleanups []func()
}

func (r *recorder) Error(args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprint(args...))
}
func (r *recorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }
func (r *recorder) Fatal(args ...any)                 { r.Error(args...); runtime.Goexit() }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }
func (r *recorder) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }

func wantFailure(t *testing.T, want string, test func(testing.TB)) {
	t.Helper()
	r := &recorder{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { test(r) })
	wg.Wait()
	for _, f := range r.cleanups {
		f()
	}
	if got := strings.Join(r.failures, "\n"); !strings.Contains(got, want) {
		t.Errorf("got the failures %q, want %q", got, want)
	}
}

// flawed is a merge with something done afterwards.
type flawed struct {
	materialize.Merge
	flaw func(ctx context.Context, b *materialize.Build, o *materialize.Outcome, err error) error
}

func (f flawed) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	o, err := f.Merge.Write(ctx, b)
	err = f.flaw(ctx, b, &o, err)
	return o, err
}

func TestSuiteFindsFlaws(t *testing.T) {
	type flaw = func(context.Context, *materialize.Build, *materialize.Outcome, error) error
	run := func(format string) flaw {
		return func(ctx context.Context, b *materialize.Build, _ *materialize.Outcome, _ error) error {
			d := b.Tx.Dialect()
			_, err := b.Tx.Exec(ctx, strings.NewReplacer("{table}", d.Table(b.Target), "{schema}", d.Quote(b.Target.Schema)).Replace(format))
			return err
		}
	}
	report := func(edit func(*materialize.Outcome)) flaw {
		return func(_ context.Context, _ *materialize.Build, o *materialize.Outcome, err error) error {
			edit(o)
			return err
		}
	}
	for _, c := range []struct {
		want string
		test func(testing.TB, Conformance)
		flaw flaw
	}{
		{"reported Unchanged", testGrowth, report(func(o *materialize.Outcome) { o.Unchanged = true })},
		{"the table grew by", testGrowth, report(func(o *materialize.Outcome) { o.Inserted++ })},
		{"Shape promised", testGrowth, run("ALTER TABLE {table} ADD COLUMN IF NOT EXISTS extra INTEGER")},
		{"nothing will drop", testGrowth, run("CREATE TABLE IF NOT EXISTS {schema}.mine (n INTEGER)")},
		{"change log does not lead", testGrowth, run("UPDATE {table} SET part = 'x'")},
		{"does not hold the source's rows", testGrowth, run("DELETE FROM {table} WHERE id = 2")},
		{"but the run gave", testFailingStatements, func(context.Context, *materialize.Build, *materialize.Outcome, error) error { return nil }},
	} {
		wantFailure(t, c.want, func(t testing.TB) {
			c.test(t, Conformance{Materializer: flawed{materialize.Merge{Key: []string{"id"}}, c.flaw}})
		})
	}
}
