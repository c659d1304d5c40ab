package interlacetest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/relation"
)

// Options configures a [Harness].
type Options struct {
	// Config opens the warehouse. Its zero value is a temporary DuckDB file.
	// The harness supplies the clock.
	Config interlace.Config
	// Now is where the clock starts. Zero means the start of 2025.
	Now time.Time
	// Providers are the services that hooks and materializers can ask for.
	Providers map[string]interlace.Provider
}

// Harness builds one model, run after run, from inputs that the test gives. It
// belongs to the test's goroutine, and its methods fail the test on an error.
type Harness struct {
	t         testing.TB
	wh        *interlace.Warehouse
	reg       *interlace.Registry
	providers map[string]interlace.Provider
	// definition is the model under test, and model its full name.
	definition interlace.Model
	model      string
	// given has the keys of the inputs.
	given []string
	env   string
	now   time.Time
}

// New opens a warehouse for a SQL or Go model, and closes it when the test ends.
func New(t testing.TB, m interlace.Model, opts Options) *Harness {
	t.Helper()
	h := &Harness{t: t, reg: interlace.NewRegistry(), providers: opts.Providers, now: defaultNow(opts.Now)}
	opts.Config.Now, opts.Config.Logger = h.Now, cmp.Or(opts.Config.Logger, logger(t))
	var err error
	h.wh, err = interlace.Open(t.Context(), opts.Config)
	h.must(err)
	t.Cleanup(func() {
		if err := h.wh.Close(); err != nil {
			t.Error(err)
		}
	})
	h.Define(m)
	return h
}

func (h *Harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Define puts another definition in place of the model's, as an edit would.
func (h *Harness) Define(m interlace.Model) {
	h.t.Helper()
	h.definition = m
	h.model = m.Name
	scope := h.reg.Scope
	if slices.Contains(h.given, key(m.Name)) {
		scope = h.reg.Namespace(ownNamespace, nil)
		h.model = ownNamespace + "." + m.Name
	}
	h.must(scope.Replace(m))
}

func key(name string) string { return model.Key("", name) }

// ownNamespace holds a model that reads an input of its own name, as a tenant's may.
const ownNamespace = "under_test"

// Given sets the rows of the upstream with this name, from the next run on.
// New rows are new data, not a new definition.
//
// If the model under test has the same name, it moves to the namespace
// under_test, where that name in its SQL means the given rows.
func (h *Harness) Given(name string, rows Table) {
	h.t.Helper()
	h.must(h.reg.Replace(interlace.Model{Name: name, Version: "given", Func: func(ctx context.Context, _ *interlace.Inputs) (array.RecordReader, error) {
		return rows.read(ctx, h.wh)
	}}))
	h.given = append(h.given, key(name))
	if key(name) == key(h.definition.Name) {
		h.Define(h.definition)
	}
}

// Now returns the clock that strategies, checks and Go models read. SQL's own
// now() is the database's, and is not affected.
func (h *Harness) Now() time.Time { return h.now }

// Advance moves the clock, which otherwise stands still.
func (h *Harness) Advance(d time.Duration) { h.now = h.now.Add(d) }

// Run refreshes the inputs and the model, and returns the model's result.
func (h *Harness) Run() interlace.ModelResult {
	h.t.Helper()
	result, err := h.Try(interlace.PlanOptions{})
	h.must(err)
	return result
}

// Try is like Run, but takes options, and returns the error of a plan or a
// build that fails. Refresh is always set.
func (h *Harness) Try(opts interlace.PlanOptions) (interlace.ModelResult, error) {
	opts.Refresh, h.env = true, opts.Env
	plan, err := interlace.NewPlanner(h.wh, h.reg).Plan(h.t.Context(), opts)
	if err != nil {
		return interlace.ModelResult{}, err
	}
	res, err := interlace.NewExecutor(h.wh, interlace.ExecutorOptions{Workers: 1, Providers: h.providers}).Apply(h.t.Context(), plan)
	if res == nil {
		return interlace.ModelResult{}, err
	}
	result, _ := res.Model(h.model)
	return result, err
}

// Registry returns the harness's own, for macros, functions and other models.
func (h *Harness) Registry() *interlace.Registry { return h.reg }

// Warehouse returns the harness's own, for queries.
func (h *Harness) Warehouse() *interlace.Warehouse { return h.wh }

// Read returns the model's rows, in the environment of the last run. Columns
// that T has no field for are left out.
func Read[T any](h *Harness) []T {
	h.t.Helper()
	r, err := h.wh.Read(h.t.Context(), h.env, h.model)
	h.must(err)
	rows, err := relation.Collect[T](h.t.Context(), r)
	h.must(errors.Join(err, r.Close()))
	return rows
}

// Want fails the test unless [Read] gives these rows, in any order.
func Want[T any](h *Harness, rows ...T) {
	h.t.Helper()
	Equal(h.t, Read[T](h), rows)
}
