package proof

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
)

var (
	steps = flag.Int("steps", 100, "how many random steps to apply")
	seed  = flag.Uint64("seed", 1, "the seed of the first graph")
)

const stepsPerGraph = 25

// TestEditsAndDataChangesMatchAFirstBuild applies random edits and data changes.
// After each, every published model must equal what its SQL gives when all the
// models are run again from the sources, with no help from the library.
func TestEditsAndDataChangesMatchAFirstBuild(t *testing.T) {
	var reused, touched int
	for graph := range uint64(*steps / stepsPerGraph) {
		t.Run(fmt.Sprint("seed ", *seed+graph), func(t *testing.T) {
			w := newWorld(t, *seed+graph)
			for range stepsPerGraph {
				w.step()
			}
			reused, touched = reused+w.reused, touched+w.touched
		})
	}
	t.Logf("reused %d of the %d tables below an edit", reused, touched)
	if reused*100 < touched*30 {
		t.Errorf("only %d of %d were reused", reused, touched)
	}
}

type world struct {
	*testing.T
	g               grammar
	dir             string
	wh              *interlace.Warehouse
	oracle          *sql.Conn
	names           []string
	specs           map[string]spec
	past            []map[string]spec
	writes          int64
	reused, touched int
}

const macro = `MACRO twice(x) AS x * 2`

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, dir: t.TempDir(), specs: map[string]spec{}, g: grammar{rand.New(rand.NewPCG(seed, 0)), map[string][]string{}}}
	var err error
	w.wh, err = interlace.Open(t.Context(), interlace.Config{Path: filepath.Join(w.dir, "wh.duckdb"), Settings: map[string]string{"threads": "1"}})
	w.must(err)
	w.oracle, err = w.wh.DB().Conn(t.Context())
	w.must(err)
	t.Cleanup(func() { w.must(errors.Join(w.oracle.Close(), w.wh.Close())) })
	_, err = w.oracle.ExecContext(t.Context(), "CREATE TEMP "+macro)
	w.must(err)
	for i := range 2 {
		name, file := fmt.Sprint("s", i), fmt.Sprint("f", i)
		w.write(file)
		w.g.columns[file] = []string{"k", "a", "b", "c"}
		w.names, w.specs[name] = append(w.names, name), spec{
			parents: []string{file}, frame: "SELECT {items} FROM {from}", items: []string{"k", "a", "b"},
			from: fmt.Sprintf("read_csv('%s', columns = {k: 'INT', a: 'INT', b: 'INT', c: 'INT'}, header = false) t", filepath.Join(w.dir, file)),
		}
		w.must(w.evaluate(name, w.specs[name].sql()))
	}
	for len(w.names) < 9 {
		name, s := fmt.Sprint("m", len(w.names)), w.g.model(w.names)
		if w.evaluate(name, s.sql()) == nil {
			w.names, w.specs[name] = append(w.names, name), s
		}
	}
	w.apply(interlace.PlanOptions{Refresh: true}, "")
	return w
}

func (w *world) write(file string) {
	var text strings.Builder
	for k := range 4 + w.g.IntN(2) {
		fmt.Fprintf(&text, "%d,%d,%s,%d\n", k, k%2, pick(w.g, "", "1", "2", "3"), w.g.IntN(3))
	}
	path := filepath.Join(w.dir, file)
	w.must(os.WriteFile(path, []byte(text.String()), 0o644))
	w.writes++
	w.must(os.Chtimes(path, time.Time{}, time.Unix(w.writes, 0)))
}

// evaluate runs a query into a temporary table, which hides the published view
// of that name from the oracle's connection.
func (w *world) evaluate(name, query string) error {
	if _, err := w.oracle.ExecContext(w.Context(), "CREATE OR REPLACE TEMP TABLE "+name+" AS "+query); err != nil {
		return err
	}
	columns, rows, err := w.read("temp." + name)
	if err == nil && len(rows) > 200 {
		return errors.New("too many rows")
	}
	w.g.columns[name] = nil
	for _, c := range columns {
		w.g.columns[name] = append(w.g.columns[name], c[:strings.LastIndex(c, ":")])
	}
	return err
}

func (w *world) read(table string) (columns, rows []string, err error) {
	res, err := w.oracle.QueryContext(w.Context(), "SELECT * FROM "+table)
	if err != nil {
		return nil, nil, err
	}
	defer res.Close()
	types, err := res.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	values, dest := make([]any, len(types)), make([]any, len(types))
	for i, c := range types {
		columns, dest[i] = append(columns, c.Name()+":"+c.DatabaseTypeName()), &values[i]
	}
	for res.Next() {
		if err := res.Scan(dest...); err != nil {
			return nil, nil, err
		}
		rows = append(rows, strings.ReplaceAll(fmt.Sprint(values), "-0", "0")) // the sign of a zero is no difference
	}
	slices.Sort(rows)
	return columns, rows, res.Err()
}

func (w *world) valid(from int) bool {
	return !slices.ContainsFunc(w.names[from:], func(name string) bool { return w.evaluate(name, w.specs[name].sql()) != nil })
}

// edit changes one model, so that every model still runs, and returns its name.
func (w *world) edit() string {
	for range 50 {
		i := min(w.g.IntN(len(w.names)), w.g.IntN(len(w.names)))
		name, above := w.names[i], w.names[:i]
		if i < 2 {
			above = nil
		}
		old := w.specs[name]
		w.specs[name] = w.g.edit(old, above)
		// A source reads its file alone, so that the graph stays free of cycles.
		if (i >= 2 || !strings.Contains(w.specs[name].sql(), "FROM s")) && w.valid(i) {
			return name
		}
		w.specs[name] = old
		w.valid(i)
	}
	return ""
}

func (w *world) step() {
	w.past = append(w.past, maps.Clone(w.specs))
	opts, edited := interlace.PlanOptions{Refresh: w.g.IntN(4) == 0}, ""
	if w.g.IntN(4) == 0 {
		w.write(pick(w.g, "f0", "f1"))
	}
	switch w.g.IntN(14) {
	case 0:
		opts.Refresh = true
	case 1: // so that old tables are on offer
		w.specs = maps.Clone(pick(w.g, w.past...))
	case 2:
		_, err := w.wh.GC(w.Context(), interlace.GCOptions{})
		w.must(err)
	case 3:
		w.edit()
		w.apply(interlace.PlanOptions{Env: "dev", Refresh: w.g.IntN(2) == 0}, "")
	case 4:
		w.edit()
		w.edit()
	case 5, 6: // so that readers are left behind, by one definition or more
		for range 1 + w.g.IntN(3) {
			if name := w.edit(); name != "" {
				w.apply(interlace.PlanOptions{Select: []string{name}}, "")
			}
		}
	default:
		edited = w.edit()
	}
	w.apply(opts, edited)
}

func (w *world) apply(opts interlace.PlanOptions, edited string) {
	reg := interlace.NewRegistry()
	w.must(reg.DefineMacros("CREATE " + macro))
	var script strings.Builder
	for _, name := range w.names {
		w.must(reg.Register(interlace.Model{Name: name, SQL: w.specs[name].sql(), Materialize: w.specs[name].output}))
		fmt.Fprintf(&script, "%s %T: %s\n", name, w.specs[name].output, w.specs[name].sql())
		if was := w.past; len(was) > 0 && was[len(was)-1][name].sql() != w.specs[name].sql() {
			fmt.Fprintf(&script, "   was: %s\n", was[len(was)-1][name].sql())
		}
	}
	plan, err := interlace.NewPlanner(w.wh, reg).Plan(w.Context(), opts)
	var res *interlace.Result
	if err == nil {
		res, err = interlace.NewExecutor(w.wh, interlace.ExecutorOptions{}).Apply(w.Context(), plan)
	}
	if err != nil && !w.valid(0) {
		w.Skipf("the new data makes a query fail: %v", err)
	}
	if err != nil {
		w.Fatalf("%v\n%s", err, &script)
	}
	for _, c := range plan.Changes {
		if m, _ := res.Model(c.Model); edited != "" && c.Model != edited && w.specs[c.Model].output == nil {
			if w.touched++; c.Class == interlace.Clean && m.Status == interlace.Reused {
				w.reused++
			}
		}
	}
	if opts.Select != nil {
		return
	}
	if opts.Env != "" && !opts.Refresh {
		return // prod may have refreshed a table that the sandbox shares, and not the sandbox's readers of it
	}
	if err := w.compare(opts); err != nil {
		w.Fatalf("%v\n%s%s%s", err, &script, plan, res)
	}
}

func (w *world) compare(opts interlace.PlanOptions) error {
	schema := "wh.main."
	if opts.Env != "" {
		schema = "wh." + opts.Env + "__main."
	}
	for i, name := range w.names {
		query := w.specs[name].sql()
		if i < 2 && !opts.Refresh { // a source may rightly be older than its file
			query = "FROM " + schema + name
		}
		if err := w.evaluate(name, query); err != nil {
			w.Skipf("the new data makes %s fail: %v", name, err)
		}
		if fmt.Sprintf("%T", w.specs[name].output) == "materialize.Ephemeral" {
			continue
		}
		wantColumns, want, wantErr := w.read("temp." + name)
		gotColumns, got, gotErr := w.read(schema + name)
		if err := errors.Join(wantErr, gotErr); err != nil {
			return err
		}
		if !slices.Equal(gotColumns, wantColumns) || !slices.Equal(got, want) {
			return fmt.Errorf("%s is\n%v %v, want\n%v %v", name, gotColumns, got, wantColumns, want)
		}
	}
	return nil
}
