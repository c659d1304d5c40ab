package fault

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
)

var (
	stride = flag.Int("stride", 11, "fail every n-th statement; 1 fails each in turn")
	kills  = flag.Int("kills", 9, "at how many random points to kill the process")
)

var errInjected = errors.New("injected fault")

// TestMain is also the child processes.
func TestMain(m *testing.M) {
	if child := children[os.Getenv("FAULTTEST_CHILD")]; child != nil {
		if err := child(context.Background(), os.Args[1:]); err != nil {
			fmt.Println(err)
			os.Exit(3)
		}
		return
	}
	os.Exit(m.Run())
}

var children = map[string]func(context.Context, []string) error{"die": die, "open": openOnly, "run": runOnly}

func child(t *testing.T, name string, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "FAULTTEST_CHILD="+name)
	return cmd.CombinedOutput()
}

// undisturbed returns how many statements an operation has, and what it leaves.
func (s scenario) undisturbed(t *testing.T, op operation) (statements int, contents string) {
	var count atomic.Int64
	dir := s.copy(t)
	must(t, with(t.Context(), dir, func() error { count.Add(1); return nil }, func(wh *interlace.Warehouse) error { return op.run(t.Context(), wh, s.data) }))
	contents, err := s.recover(t.Context(), dir, op)
	must(t, err)
	return int(count.Load()), contents
}

func TestEachStatementMayFail(t *testing.T) {
	s := newScenario(t)
	for name, op := range operations {
		statements, want := s.undisturbed(t, op)
		t.Logf("%s has %d statements", name, statements)
		for n := 1 + len(name)%*stride; n <= statements; n += *stride {
			var count atomic.Int64
			dir := s.copy(t)
			err := with(t.Context(), dir, func() error {
				if count.Add(1) == int64(n) {
					return errInjected
				}
				return nil
			}, func(wh *interlace.Warehouse) error { return op.run(t.Context(), wh, s.data) })
			if err != nil && !errors.Is(err, errInjected) { // saving the parse cache may fail quietly
				t.Errorf("%s, statement %d: the cause is lost: %v", name, n, err)
			}
			if got, err := s.recover(t.Context(), dir, op); err != nil || got != want {
				t.Fatalf("%s, statement %d: %v; got\n%swant\n%s", name, n, err, got, want)
			}
		}
	}
}

// die takes a folder, a data file, an operation, a statement's number and a
// delay, and kills its own process that long after the statement starts.
func die(ctx context.Context, args []string) error {
	n, nErr := strconv.ParseInt(args[3], 10, 64)
	delay, delayErr := time.ParseDuration(args[4])
	self, err := os.FindProcess(os.Getpid())
	if err := errors.Join(nErr, delayErr, err); err != nil {
		return err
	}
	var count atomic.Int64
	err = with(ctx, args[0], func() error {
		if count.Add(1) == n {
			time.AfterFunc(delay, func() { fmt.Println(self.Kill()) })
		}
		return nil
	}, func(wh *interlace.Warehouse) error { return operations[args[2]].run(ctx, wh, args[1]) })
	time.Sleep(time.Second)
	return errors.Join(err, errors.New("still alive"))
}

func TestTheProcessMayBeKilled(t *testing.T) {
	s := newScenario(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		statements, want := s.undisturbed(t, operations[name])
		for range (*kills + 2) / 3 {
			dir, n, delay := s.copy(t), 1+random.IntN(statements), time.Duration(random.IntN(3000))*time.Microsecond
			if out, err := child(t, "die", os.Args[0], dir, s.data, name, strconv.Itoa(n), delay.String()); err == nil || len(out) > 6 {
				t.Fatalf("the child was not killed: %v: %s", err, out)
			}
			if got, err := s.recover(t.Context(), dir, operations[name]); err != nil || got != want {
				t.Fatalf("%s, killed %s after statement %d: %v; got\n%swant\n%s", name, delay, n, err, got, want)
			}
		}
	}
}
