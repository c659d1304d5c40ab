package interlace_test

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

// TestScripts runs the scenarios in testdata/script, whose README lists the commands.
func TestScripts(t *testing.T) {
	cmds := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range scriptCommands {
		cmds[name] = func(ts *testscript.TestScript, wantError bool, args []string) {
			s := ts.Value(sceneKey{}).(*scene)
			s.TestScript = ts
			err := run(s, args)
			switch {
			case !wantError:
				ts.Check(err)
			case err == nil:
				ts.Fatalf("%s did not fail", name)
			default:
				s.err = err
				ts.Logf("%v", err)
			}
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: cmds, RequireUniqueNames: true, Setup: func(env *testscript.Env) error {
		s := &scene{t: t}
		env.Values[sceneKey{}] = s
		env.Defer(func() {
			if err := s.close(); err != nil {
				t.Error(err)
			}
		})
		return s.start(env.WorkDir)
	}})
}

type sceneKey struct{}

// scene is a script's warehouse, with a clock that ticks once a reading.
type scene struct {
	*testscript.TestScript
	t     *testing.T
	cfg   interlace.Config
	wh    *interlace.Warehouse
	reg   *interlace.Registry
	clock atomic.Int64
	// maintainFrom is the executor's option.
	maintainFrom int64

	result *interlace.Result // of the last apply
	err    error             // of the last command that was to fail
}

// scriptCommands return the library's errors, which a script may expect with "!".
// A fault in the script, or an expectation that is not met, ends it instead.
var scriptCommands = map[string]func(*scene, []string) error{
	"model":     (*scene).model,
	"macros":    (*scene).macros,
	"remove":    func(s *scene, names []string) error { return s.reg.Remove(names...) },
	"unload":    (*scene).unload,
	"namespace": (*scene).namespace,

	"file":          (*scene).file,
	"tamper":        (*scene).tamper,
	"sql":           (*scene).sql,
	"maintain-from": (*scene).setMaintainFrom,
	"later":         (*scene).later,
	"reopen":        (*scene).reopen,
	"fresh":         (*scene).fresh,

	"plan":           (*scene).plan,
	"impact":         (*scene).impact,
	"apply":          (*scene).apply,
	"refresh":        func(s *scene, args []string) error { return s.apply(append(args, "-refresh")) },
	"check":          (*scene).check,
	"verify":         (*scene).verify,
	"gc":             (*scene).gc,
	"rollback":       (*scene).rollback,
	"drop-env":       func(s *scene, args []string) error { return s.wh.DropEnvironment(s.t.Context(), args[0]) },
	"drop-namespace": func(s *scene, args []string) error { return s.wh.DropNamespace(s.t.Context(), args[0]) },

	"rows":      (*scene).rows,
	"status":    (*scene).status,
	"published": (*scene).published,
	"reason":    (*scene).reason,
	"changes":   (*scene).changes,
	"selects":   (*scene).selects,
	"snapshots": func(s *scene, args []string) error { return s.rows([]string{snapshots, args[0]}) },
	"error":     (*scene).error,
}

func (s *scene) start(dir string) error {
	s.reg = interlace.NewRegistry()
	s.clock.Store(time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC).Unix())
	s.cfg = interlace.Config{
		Path: filepath.Join(dir, "wh.duckdb"), Dir: dir, Logger: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Unix(s.clock.Add(1), 0) },
	}
	return s.open()
}

func (s *scene) open() (err error) {
	if err = s.close(); err == nil {
		s.wh, err = interlace.Open(s.t.Context(), s.cfg)
	}
	return err
}

func (s *scene) close() error {
	wh := s.wh
	if s.wh = nil; wh == nil {
		return nil
	}
	return wh.Close()
}

// parse reads the flags that define sets up, and returns the other arguments.
func (s *scene) parse(args []string, define func(*flag.FlagSet)) []string {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	define(flags)
	s.Check(flags.Parse(args))
	return flags.Args()
}

func appendTo(list *[]string) func(string) error {
	return func(item string) error {
		*list = append(*list, item)
		return nil
	}
}

func (s *scene) unload([]string) error {
	s.reg = interlace.NewRegistry()
	return nil
}

// file writes lines, at a time that no earlier write had.
func (s *scene) file(args []string) error {
	path := filepath.Join(s.cfg.Dir, args[0])
	at := time.Unix(s.clock.Add(1), 0)
	s.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.Check(os.WriteFile(path, []byte(strings.Join(args[1:], "\n")+"\n"), 0o644))
	s.Check(os.Chtimes(path, at, at))
	return nil
}

func (s *scene) sql(statements []string) error {
	for _, statement := range statements {
		if _, err := s.wh.DB().ExecContext(s.t.Context(), statement); err != nil {
			return err
		}
	}
	return nil
}

// tamper runs a statement on a model's stored table, which it calls {table}.
func (s *scene) tamper(args []string) error {
	tables, err := queryRows(s.t.Context(), s.wh, `SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE starts_with(table_name, '`+args[0]+`__')`)
	if s.Check(err); len(tables) != 1 {
		s.Fatalf("%s has the tables %q", args[0], tables)
	}
	return s.sql([]string{strings.ReplaceAll(args[1], "{table}", tables[0])})
}

func (s *scene) later(args []string) error {
	d, err := time.ParseDuration(args[0])
	s.Check(err)
	s.clock.Add(int64(d.Seconds()))
	return nil
}

func (s *scene) reopen(args []string) error {
	s.parse(args, func(f *flag.FlagSet) {
		f.StringVar(&s.cfg.Project, "project", s.cfg.Project, "")
		f.Func("attach", "", func(name string) error {
			s.cfg.Attach = map[string]string{name: filepath.Join(s.cfg.Dir, name+".duckdb")}
			return nil
		})
	})
	return s.open()
}

func (s *scene) fresh([]string) error {
	dir, err := os.MkdirTemp(s.Getenv("WORK"), "fresh")
	s.Check(err)
	return s.start(dir)
}

func (s *scene) newPlan(args []string) (*interlace.Plan, []string, error) {
	var o interlace.PlanOptions
	day := func(t *time.Time) func(string) error {
		return func(text string) (err error) {
			*t, err = time.Parse(time.DateOnly, text)
			return err
		}
	}
	number := func(n **int64) func(string) error {
		return func(text string) error {
			v, err := strconv.ParseInt(text, 10, 64)
			*n = &v
			return err
		}
	}
	rest := s.parse(args, func(f *flag.FlagSet) {
		f.StringVar(&o.Env, "env", "", "")
		f.Func("select", "", appendTo(&o.Select))
		f.Func("discard-history", "", appendTo(&o.DiscardHistory))
		f.BoolVar(&o.Refresh, "refresh", false, "")
		f.BoolVar(&o.FullRefresh, "full-refresh", false, "")
		f.BoolVar(&o.Restate, "restate", false, "")
		f.BoolVar(&o.ForwardOnly, "forward-only", false, "")
		f.BoolVar(&o.KeepGoing, "keep-going", false, "")
		f.BoolVar(&o.SkipBinding, "skip-binding", false, "")
		f.Func("start", "", day(&o.Window.Start))
		f.Func("end", "", day(&o.Window.End))
		f.Func("cursor-start", "", number(&o.CursorStart))
		f.Func("cursor-end", "", number(&o.CursorEnd))
	})
	p, err := interlace.NewPlanner(s.wh, s.reg).Plan(s.t.Context(), o)
	return p, rest, err
}

// plan prints the plan, and the differences of the models that it is given.
func (s *scene) plan(args []string) error {
	p, names, err := s.newPlan(args)
	if err != nil {
		return err
	}
	s.print(p.String())
	for _, name := range names {
		s.print(p.Diff(name))
	}
	return nil
}

func (s *scene) impact(args []string) error {
	impact, err := interlace.NewPlanner(s.wh, s.reg).Impact(s.t.Context(), args[0], args[1])
	if err == nil {
		s.print(fmt.Sprint(*impact))
	}
	return err
}

func (s *scene) print(text string) {
	_, err := fmt.Fprintln(s.Stdout(), text)
	s.Check(err)
}

func (s *scene) apply(args []string) error {
	s.result = nil
	p, rest, err := s.newPlan(args)
	if len(rest) > 0 {
		s.Fatalf("unexpected %q", rest)
	}
	if err == nil {
		s.result, err = interlace.NewExecutor(s.wh, interlace.ExecutorOptions{MaintainFrom: s.maintainFrom}).Apply(s.t.Context(), p)
	}
	return err
}

func (s *scene) check([]string) error {
	_, err := s.wh.Check(s.t.Context(), s.reg, interlace.CheckOptions{})
	return err
}

func (s *scene) setMaintainFrom(args []string) (err error) {
	s.maintainFrom, err = strconv.ParseInt(args[0], 10, 64)
	return err
}

func (s *scene) verify([]string) error {
	verified, err := s.wh.Verify(s.t.Context(), s.reg, interlace.VerifyOptions{})
	for _, v := range verified {
		s.print(fmt.Sprintf("%s: %d differ, pending %t", v.Model, v.Differing, v.Pending))
	}
	return err
}

func (s *scene) gc(args []string) error {
	var o interlace.GCOptions
	s.parse(args, func(f *flag.FlagSet) {
		f.DurationVar(&o.Grace, "grace", 0, "")
		f.Func("discard-history", "", appendTo(&o.DiscardHistory))
	})
	res, err := s.wh.GC(s.t.Context(), o)
	if err == nil {
		s.print(fmt.Sprintf("dropped %d, kept %d", len(res.Dropped), len(res.Kept)))
	}
	return err
}

func (s *scene) rollback(args []string) error {
	var o interlace.RollbackOptions
	s.parse(args, func(f *flag.FlagSet) {
		f.StringVar(&o.Env, "env", "", "")
		f.StringVar(&o.Namespace, "in", "", "")
		f.IntVar(&o.To, "to", 0, "")
	})
	generation, err := s.wh.Rollback(s.t.Context(), o)
	if err == nil {
		s.print(fmt.Sprint("generation ", generation.Number))
	}
	return err
}

func (s *scene) same(got, want []string) {
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.Fatalf("got %q, want %q", got, want)
	}
}

func (s *scene) rows(args []string) error {
	got, err := queryRows(s.t.Context(), s.wh, args[0])
	if err == nil {
		s.same(got, args[1:])
	}
	return err
}

func (s *scene) resultOf(name string) interlace.ModelResult {
	if s.result == nil {
		s.Fatalf("the last apply has no result")
	}
	m, ok := s.result.Model(name)
	if !ok {
		s.Fatalf("no %s in\n%s", name, s.result)
	}
	return m
}

func (s *scene) status(args []string) error {
	for _, arg := range args {
		if name, want, _ := strings.Cut(arg, "="); string(s.resultOf(name).Status) != want {
			s.Fatalf("want %s in\n%s", arg, s.result)
		}
	}
	return nil
}

func (s *scene) published(want []string) error {
	var got []string
	for _, m := range s.result.Models {
		if m.Published {
			got = append(got, m.Model)
		}
	}
	s.same(got, want)
	return nil
}

// reason takes a model that was built, "delta" or "full", and words of its reason.
func (s *scene) reason(args []string) error {
	m := s.resultOf(args[0])
	if m.Status != interlace.Built || m.Delta != (args[1] == "delta") || !strings.Contains(m.Reason, strings.Join(args[2:], " ")) {
		s.Fatalf("%s, delta %t, because %q", m.Status, m.Delta, m.Reason)
	}
	return nil
}

func (s *scene) changes(args []string) error {
	p, want, err := s.newPlan(args)
	if err != nil {
		return err
	}
	var got []string
	for _, c := range p.Changes {
		got = append(got, fmt.Sprint(c.Model, map[bool]string{true: " build ", false: " reuse "}[c.Build], c.Class))
		if c.Reason == "" {
			s.Fatalf("%s has no reason", c.Model)
		}
	}
	s.same(got, want)
	return nil
}

func (s *scene) selects(args []string) error {
	models, err := interlace.NewPlanner(s.wh, s.reg).Models(s.t.Context(), args[0])
	var got []string
	for _, m := range models {
		got = append(got, m.Name)
	}
	if err == nil && !slices.Equal(got, args[1:]) {
		s.Fatalf("got %q", got)
	}
	return err
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func is(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}

var errorKinds = map[string]func(error) bool{
	"ErrContract":       is(interlace.ErrContract),
	"ErrHistory":        is(interlace.ErrHistory),
	"ErrInvalid":        is(interlace.ErrInvalid),
	"ErrNameTaken":      is(interlace.ErrNameTaken),
	"ErrNotFound":       is(interlace.ErrNotFound),
	"ErrUnequal":        is(interlace.ErrUnequal),
	"FailedError":       isA[*check.FailedError],
	"DuplicateKeyError": isA[*materialize.DuplicateKeyError],
}

func (s *scene) error(args []string) error {
	if s.err == nil {
		s.Fatalf("nothing has failed")
	}
	var kind string
	words := s.parse(args, func(f *flag.FlagSet) { f.StringVar(&kind, "is", "", "") })
	if test := errorKinds[kind]; kind != "" && (test == nil || !test(s.err)) {
		s.Fatalf("want %s, got: %v", kind, s.err)
	}
	for _, w := range words {
		if !strings.Contains(s.err.Error(), w) {
			s.Fatalf("no %q in: %v", w, s.err)
		}
	}
	return nil
}
