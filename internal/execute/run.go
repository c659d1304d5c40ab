// Package execute applies a plan: it builds and checks each model in its own
// transaction, and then publishes them together.
package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/reuse"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Options configure one apply. Every field but OnEvent is set.
type Options struct {
	Workers   int
	OnEvent   func(def.Event)
	Providers map[string]def.Provider
	Log       *slog.Logger
	Now       time.Time
}

// Result is what an apply did.
type Result struct {
	RunID      string
	Generation int
	Models     []def.ModelResult
}

// run is one apply.
type run struct {
	*plan.Plan
	opts      Options
	info      materialize.Run
	publisher publish.Publisher
	// st is the state as it was once the locks were held.
	st        *state.State
	tasks     []*task
	byNode    map[*compile.Node]*task
	tracker   reuse.Tracker
	providers providers
	// elsewhere returns the IDs of the tables that other environments read.
	elsewhere func() map[string]bool
	// consumed returns the keys of the models whose changes are consumed.
	consumed func() map[string]bool

	schemas, copies, comparisons, vetted once
}

// task is a step as it is carried out. Until it has finished, only the
// goroutine that performs it may touch it.
type task struct {
	*plan.Step
	Status def.Status
	// why explains the status, and Counts is what a write did.
	why    string
	Counts materialize.Outcome
	Checks []check.Result
	// Delta is true if it read only an input's changed rows.
	Delta     bool
	Published bool
	Duration  time.Duration
	Err       *def.ModelError

	n   *compile.Node
	log *slog.Logger
	// old is the table that the environment has, and table the one that it is to have.
	old, table *state.Table
	// confirmed are inputs that were shown to give the rows that table has.
	confirmed state.Versions
	// moved is true if readers may now get other rows.
	moved bool
	// held is true if a hook skipped the model, and halts if its readers cannot go on.
	held, halts bool
	// provisional is true if it was built on a model that was held.
	provisional bool
	// unvetted is true if a check of it, or of a model above it, waits for the end of the run.
	unvetted bool
	// late is true for a delivery that waits for the publish.
	late bool
	// group is set while the task shares a transaction, and alone once it must not.
	group          *group
	alone, started bool
	// tables are the model's, as of the present attempt to write one.
	tables    []*state.Table
	attempted bool
}

// Apply carries out a plan. Once it has started on the models it returns a
// result, with or without an error.
func Apply(ctx context.Context, p *plan.Plan, opts Options) (res *Result, err error) {
	r := &run{Plan: p, opts: opts, info: p.Run(), byNode: make(map[*compile.Node]*task, len(p.Steps))}
	r.info.ID, r.info.Now = state.NewID(), opts.Now
	r.publisher = publish.Publisher{Engines: p.Engines, Store: p.Store, Project: p.Project, Now: opts.Now}
	r.tracker = reuse.Tracker{Compiler: p.Compiler, Table: r.tableOf, Probe: r.probe}
	r.tracker.Held = func(n *compile.Node) bool { return r.byNode[n] != nil && r.byNode[n].held }
	r.providers.setups = opts.Providers
	r.elsewhere = sync.OnceValue(r.readElsewhere)
	r.consumed = sync.OnceValue(r.readConsumed)

	upstream := r.upstream()
	err = p.Store.WithLocks(ctx, r.locks(upstream), func() (err error) {
		if r.st, err = r.publisher.Recover(ctx); err != nil {
			return err
		}
		if err := r.checkCurrent(upstream); err != nil {
			return err
		}
		res = &Result{RunID: r.info.ID}
		return r.execute(ctx, res)
	})
	err = r.handOn(ctx, res, err)
	if res != nil && !p.ChecksOnly && ctx.Err() == nil {
		if err := p.Compiler.SaveCache(ctx); err != nil {
			opts.Log.WarnContext(ctx, "could not save the parse cache", "error", err)
		}
	}
	return res, err
}

func (r *run) execute(ctx context.Context, res *Result) error {
	r.newTasks()
	r.emit(def.Event{Kind: def.EventPlanned, Total: len(slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return !t.listed() }))})
	err := r.phases(ctx, res)
	var errs []error
	for _, t := range r.tasks {
		if t.Status == "" {
			r.finish(t, def.Blocked, "the apply stopped first")
		}
		if t.Err != nil {
			errs = append(errs, t.Err)
		}
		if t.listed() || t.Status == def.Built || t.Status == def.Failed || len(t.Checks) > 0 {
			res.Models = append(res.Models, t.result())
		}
	}
	for _, other := range []error{err, r.providers.teardown()} {
		if other != nil && !slices.Contains(errs, other) {
			errs = append(errs, other)
		}
	}
	return errors.Join(errs...)
}

func (r *run) phases(ctx context.Context, res *Result) error {
	if err := r.createSchemas(ctx); err != nil {
		return err
	}
	r.drive(ctx, func(t *task) bool { return !t.late })
	if !r.stopped() {
		r.lastChecks(ctx)
	}
	if r.stopped() || r.ChecksOnly || ctx.Err() != nil {
		return ctx.Err()
	}
	var err error
	if res.Generation, err = r.publish(ctx); err != nil {
		return err
	}
	r.drive(ctx, func(t *task) bool { return t.late })
	if slices.ContainsFunc(r.tasks, func(t *task) bool { return t.late && t.Status == def.Blocked }) {
		return ctx.Err()
	}
	return nil
}

func (r *run) stopped() bool {
	return !r.KeepGoing && slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Status == def.Failed })
}

func (t *task) listed() bool { return t.Changed || t.Refresh || t.Recheck }

func (r *run) newTasks() {
	for _, s := range r.Steps {
		t := &task{Step: s, n: s.Node, log: r.opts.Log.With("model", s.Node.Name), late: s.Node.Delivery() && !r.ChecksOnly}
		if s.Table != nil {
			t.old = r.st.Table(s.Table.Scope, s.Table.ID)
		}
		t.table = t.old
		t.unvetted = len(r.checksOf(t, lastStage)) > 0 ||
			slices.ContainsFunc(t.n.Parents, func(up *compile.Node) bool { return r.byNode[up] != nil && r.byNode[up].unvetted })
		r.tasks, r.byNode[s.Node] = append(r.tasks, t), t
	}
	for _, t := range slices.Backward(r.tasks) {
		for _, up := range slices.Concat(t.n.Parents, t.n.AllCheckParents()) {
			if parent := r.byNode[up]; parent != nil && !t.late {
				parent.late = false
			}
		}
	}
}

// tableOf returns what readers of a model read in this run.
func (r *run) tableOf(n *compile.Node) *state.Table {
	if t := r.byNode[n]; t != nil {
		return t.table
	}
	return r.st.TableOf(r.st.Entry(r.Env, n.Unit.Key, n.Key))
}

// upstream returns the models without a step whose tables the steps read.
func (r *run) upstream() map[*compile.Node]bool {
	found := map[*compile.Node]bool{}
	var visit func(nodes []*compile.Node)
	visit = func(nodes []*compile.Node) {
		for _, n := range nodes {
			if r.Step(n) == nil && !found[n] {
				if found[n] = true; n.Virtual() {
					visit(n.Parents)
				}
			}
		}
	}
	for _, s := range r.Steps {
		visit(s.Node.Parents)
		visit(s.Node.AllCheckParents())
	}
	return found
}

func (r *run) locks(upstream map[*compile.Node]bool) []engine.Lock {
	locks := make([]engine.Lock, 0, len(r.Steps)+len(r.Removed)+len(upstream))
	for _, s := range r.Steps {
		locks = append(locks, state.ModelLock(s.Node.Key, r.ChecksOnly))
	}
	for _, e := range r.Removed {
		locks = append(locks, state.ModelLock(e.Key, false))
	}
	for n := range upstream {
		locks = append(locks, state.ModelLock(n.Key, true))
	}
	return locks
}

// checkCurrent refuses a plan if what it writes, or the definition of what it
// reads, has changed since it was made.
func (r *run) checkCurrent(upstream map[*compile.Node]bool) error {
	if r.st == r.State {
		return nil
	}
	stale := func(name string) error {
		return fmt.Errorf("%w: %s has changed in %s since; plan again", model.ErrStalePlan, name, r.Env)
	}
	for _, s := range r.Steps {
		n := s.Node
		id := state.DeliveryID(r.Env, n.Key)
		if s.Table != nil {
			id = s.Table.ID
		}
		if !reflect.DeepEqual(s.Old, r.st.Entry(r.Env, n.Unit.Key, n.Key)) || versionOf(s.Table) != versionOf(r.st.Scope(n.Unit.Key).Tables[id]) {
			return stale(n.Name)
		}
	}
	for _, e := range r.Removed {
		if !reflect.DeepEqual(e, r.st.Entry(r.Env, e.Scope, e.Key)) {
			return stale(e.Model)
		}
	}
	for n := range upstream {
		was, now := r.Entry(n), r.st.Entry(r.Env, n.Unit.Key, n.Key)
		if was != nil && (now == nil || now.Fingerprint != was.Fingerprint || now.Shape != was.Shape || r.st.Adrift(now) && !r.State.Adrift(was)) {
			return stale(n.Name)
		}
	}
	return nil
}

func versionOf(t *state.Table) string {
	if t == nil {
		return ""
	}
	return t.Version
}

func (r *run) readElsewhere() map[string]bool {
	ids := map[string]bool{}
	for e := range r.st.Entries() {
		if e.Env != r.Env {
			r.st.Reach(r.st.TableOf(e), ids)
		}
	}
	return ids
}

// once runs a function once for each key, and shares what it returns. A failure
// is not remembered, since it may be one caller's time-out.
type once struct{ cells sync.Map }

type cell struct {
	mu    sync.Mutex
	done  bool
	value any
}

func do[T any](o *once, key any, f func() (T, error)) (T, error) {
	stored, _ := o.cells.LoadOrStore(key, &cell{})
	c := stored.(*cell)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return c.value.(T), nil
	}
	value, err := f()
	c.value, c.done = value, err == nil
	return value, err
}

var errAbandoned = errors.New("its goroutine exited without returning")

func (r *run) emit(e def.Event) {
	if r.opts.OnEvent != nil {
		r.opts.OnEvent(e)
	}
}

func (t *task) result() def.ModelResult {
	m := def.ModelResult{
		Model: t.n.Name, Namespace: t.n.Namespace, Status: t.Status, Reason: t.why, Checks: slices.Clone(t.Checks),
		Published: t.Published && t.Status != def.Failed && t.Status != def.Blocked, Duration: t.Duration,
	}
	if t.Status == def.Built {
		m.Inserted, m.Updated, m.Deleted, m.Delta = t.Counts.Inserted, t.Counts.Updated, t.Counts.Deleted, t.Delta
	}
	if t.Err != nil {
		m.Err = t.Err
	}
	return m
}
