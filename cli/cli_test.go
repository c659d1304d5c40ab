package cli

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/interlace-go/interlace/internal/testserver"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"interlace": func() { Main(Options{}) }})
}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	// exits CODE ARGS runs interlace, and wants that exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		code := 0
		err := ts.Exec("interlace", args[1:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code, err = exit.ExitCode(), nil
		}
		if ts.Check(err); strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},
	// rows SQL ROW... wants those lines of CSV from a query, in order.
	"rows": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("interlace", "query", "--format", "csv", args[0]))
		_, got, _ := strings.Cut(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n")
		if want := strings.Join(args[1:], "\n"); got != want {
			ts.Fatalf("got %q, want %q", got, want)
		}
	},
	// model NAME LINE... writes a model's file.
	"model": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(writeFile(ts.MkAbs("models/"+args[0]+".sql"), strings.Join(args[1:], "\n")+"\n"))
	},
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, RequireExplicitExec: true})
}

func TestPostgresHome(t *testing.T) {
	dsn := testserver.Postgres.DSN(t)
	testscript.Run(t, testscript.Params{Dir: "testdata/postgres", Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Setenv("DSN", dsn)
		return nil
	}})
}

func TestParseTime(t *testing.T) {
	want := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"2026-03-01", "2026-03-01 00:00", "2026-03-01T00:00:00Z", "2026-03-01T02:00:00.000+02:00", "2026-02-28 19:00:00-05"} {
		if got, err := parseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
