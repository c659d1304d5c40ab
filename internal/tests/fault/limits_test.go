package fault

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
)

var applies = flag.Int("applies", 30, "how many applies to watch for leaks")

func openOnly(ctx context.Context, args []string) error {
	err := with(ctx, args[0], nil, func(*interlace.Warehouse) error { return nil })
	if errors.Is(err, engine.ErrLocked) {
		fmt.Print("locked")
		return nil
	}
	return err
}

func TestAnotherProcessIsLockedOut(t *testing.T) {
	s := newScenario(t)
	must(t, with(t.Context(), s.dir, nil, func(wh *interlace.Warehouse) error {
		if out, err := child(t, "open", os.Args[0], s.dir); err != nil || string(out) != "locked" {
			t.Errorf("got %s, %v", out, err)
		}
		return operations["apply"].run(t.Context(), wh, s.data)
	}))
}

// runOnly applies a change together with a model whose SQL it is given.
func runOnly(ctx context.Context, args []string) error {
	reg, err := registry(args[1], 3)
	if err == nil {
		err = reg.Register(interlace.Model{Name: "greedy", SQL: args[2]})
	}
	if err != nil {
		return err
	}
	return with(ctx, args[0], nil, func(wh *interlace.Warehouse) error {
		if _, err := wh.DB().ExecContext(ctx, `SET memory_limit = '64MB'; SET max_temp_directory_size = '0KB'`); err != nil {
			return err
		}
		_, err := wh.Build(ctx, reg)
		return err
	})
}

func TestRunningOutOfDiskOrMemoryLosesNothing(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("limiting the size of files needs a POSIX shell")
	}
	s := newScenario(t)
	_, want := s.undisturbed(t, operations["apply"])
	for says, c := range map[string]struct{ limit, sql string }{
		"file too large": {"ulimit -f 8000", `SELECT hash(i) AS h FROM feed, range(1000000) t(i)`},
		"memory":         {"true", `SELECT list(i::VARCHAR) AS l FROM feed, range(50000000) t(i)`},
	} {
		dir := s.copy(t)
		out, err := child(t, "run", "sh", "-c", `trap '' XFSZ; `+c.limit+`; exec "$@"`, "sh", os.Args[0], dir, s.data, c.sql)
		if text := strings.ToLower(string(out)); err == nil || !strings.Contains(text, "model greedy") || !strings.Contains(text, says) {
			t.Errorf("%s: got %v: %s", says, err, out)
		}
		if got, err := s.recover(t.Context(), dir, operations["apply"]); err != nil || got != want {
			t.Errorf("%s: %v; got\n%swant\n%s", says, err, got, want)
		}
	}
}

func TestManyAppliesLeakNothing(t *testing.T) {
	s := newScenario(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	must(t, with(t.Context(), s.dir, nil, func(wh *interlace.Warehouse) error {
		var early usage
		for i := range *applies {
			if err := errors.Join(operation{version: 3 + i%2}.run(t.Context(), wh, s.data), operations["gc"].run(t.Context(), wh, s.data)); err != nil {
				return err
			}
			if i == *applies/3 {
				early = measure(t, wh)
			}
		}
		late := measure(t, wh)
		t.Logf("after a third %+v, at the end %+v", early, late)
		if late.goroutines > early.goroutines+2 || late.connections > early.connections+2 || late.temporary > 0 ||
			late.native > early.native+8<<20 || late.heap > early.heap+2<<20 {
			t.Error("something grows")
		}
		return nil
	}))
}

type usage struct{ goroutines, connections, temporary, native, heap, resident int64 }

func measure(t *testing.T, wh *interlace.Warehouse) (u usage) {
	_, err := wh.DB().ExecContext(t.Context(), "CHECKPOINT")
	must(t, err)
	must(t, wh.DB().QueryRowContext(t.Context(), `SELECT (FROM duckdb_connection_count()),
		(SELECT count(*) FROM duckdb_temporary_files()), (SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory())`).Scan(&u.connections, &u.temporary, &u.native))
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	u.goroutines, u.heap = int64(runtime.NumGoroutine()), int64(m.HeapAlloc)
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil { // only reported: the allocator decides when to give pages back
		_, err = fmt.Sscan(string(statm), new(int64), &u.resident)
		must(t, err)
		u.resident *= int64(os.Getpagesize())
	}
	return u
}
