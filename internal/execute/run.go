package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
)

// run is one unit's part in an apply.
type run struct {
	*apply
	unit  *plan.Unit
	tasks []*task
	// st is the state of the root and of the unit's namespace. The unit's locks
	// keep its own records as they are; those of its inputs may move on.
	st      *state.State
	tracker plan.Tracker
	// tx is the unit's transaction, while that is open.
	tx *sharedTx
	// peeking is true while the unit holds no locks, and only looks for work.
	peeking bool
	// removing is false once a failure has held back the unit's changes of definition.
	removing bool
	// elsewhere returns the IDs of the tables that other environments read.
	elsewhere func() (map[string]bool, error)
	// comparisons and checkedInputs hold answers about the tables as they now are.
	comparisons, checkedInputs once
	// ownCopies are the copies between engines that it has used outside its transaction.
	ownCopies sync.Map

	// committed is closed once the unit's tables are final, and finished once it has delivered too.
	committed, finished chan struct{}
	markCommitted       func()
	started, published  bool
	// stale is set if another apply changed the unit first. err is any other failure that is no model's.
	stale, err error
}

func (a *apply) newRun(u *plan.Unit) *run {
	r := &run{apply: a, unit: u, removing: true, committed: make(chan struct{}), finished: make(chan struct{})}
	r.markCommitted = sync.OnceFunc(func() { close(r.committed) })
	r.tracker = plan.Tracker{Compiler: a.Compiler, Table: r.tableOf, Probe: r.probe, Skipped: func(n *compile.Node) bool {
		return a.byNode[n] != nil && a.byNode[n].skip != nil
	}}
	r.tracker.Gathered = func(n *compile.Node) string { return plan.GatheredVersion(plan.Gathered(r.st, r.Env, n)) }
	for _, s := range u.Steps {
		t := &task{Step: s, n: s.Node, target: a.targetOf(s.Node), log: a.opts.Log.With("model", s.Node.Name)}
		for _, up := range s.After {
			t.after = append(t.after, a.byNode[up.Node])
		}
		r.tasks, a.byNode[s.Node] = append(r.tasks, t), t
	}
	return r
}

func (r *run) execute(ctx context.Context) {
	defer close(r.finished)
	defer r.markCommitted()
	defer func() {
		for _, t := range r.tasks {
			t.fetched.close(ctx, t.log)
			t.exclude(r.whyStopped())
			if r.stale == nil {
				r.report(t)
			}
		}
	}()
	if r.stale = r.awaitInputs(); r.stale != nil {
		return
	}
	err := r.whenLocked(ctx, r.work)
	if errors.Is(err, model.ErrStalePlan) && !r.published {
		r.stale = err
	} else {
		r.err = err
	}
}

func (r *run) whyStopped() string {
	for _, t := range r.tasks {
		if t.Status == def.Failed {
			return "it commits together with " + t.n.Name + ", which failed"
		}
	}
	return "the apply stopped first"
}

// awaitInputs waits for the units that this one reads. It returns the error of one that is stale.
func (r *run) awaitInputs() (stale error) {
	if r.unit.Rollup {
		stale = r.awaitNamespaces()
	}
	for _, n := range r.unit.Inputs {
		s := r.Step(n)
		if s == nil {
			continue
		}
		other := r.runs[s.Unit]
		if <-other.committed; r.Delivers(s) {
			<-other.finished
		}
		stale = cmp.Or(stale, other.stale)
	}
	return stale
}

// whenLocked calls f under the unit's locks, unless the unit proves to have
// nothing to do. While it waits for them, other units go ahead.
func (r *run) whenLocked(ctx context.Context, f func(context.Context) error) (err error) {
	var locks []engine.Lock
	for _, t := range r.tasks {
		locks = append(locks, state.ModelLock(t.n.Key, r.ChecksOnly))
	}
	for _, e := range r.unit.Removed {
		locks = append(locks, state.ModelLock(e.Key, false))
	}
	for _, n := range r.unit.Inputs {
		locks = append(locks, state.UseLock(n.Key, true))
	}
	busy := false
	r.active.with(func() {
		if err = ctx.Err(); err != nil || r.idle(ctx) {
			return
		}
		var unlock func() error
		if unlock, err = r.Engines.Home.TryLock(ctx, locks); err == nil {
			defer func() { err = errors.Join(err, unlock()) }()
			err = f(ctx)
		} else {
			busy = errors.Is(err, engine.ErrLocked)
		}
	})
	if busy {
		r.waiting.with(func() {
			err = r.Store.WithLocks(ctx, locks, func() (err error) {
				r.active.with(func() { err = f(ctx) })
				return err
			})
		})
	}
	return err
}

// idle reports whether the unit has nothing to do, and then settles its tasks.
// It takes no locks, since most units of most refreshes are idle.
func (r *run) idle(ctx context.Context) bool {
	if len(r.unit.Removed) > 0 || r.unit.Tenant != nil || slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Changed || t.Recheck || t.Scratch || t.Fault != nil }) {
		return false
	}
	st, err := r.state(ctx, r.unit.Rollup)
	if err != nil || r.use(st) != nil { // the work will meet it again
		return false
	}
	r.peeking = true
	defer func() { r.peeking = false }()
	for _, t := range r.tasks {
		if r.blocked(ctx, t) || model.Safely(func() error { return r.perform(ctx, t) }) != nil {
			return false
		}
		if len(r.lastChecksOf(t)) > 0 || !reflect.DeepEqual(r.entryOf(t), t.Old) {
			return false
		}
	}
	for _, t := range r.tasks {
		r.announce(t)
		t.Published = true
	}
	r.published = true
	return true
}

// use starts the unit afresh on a state.
func (r *run) use(st *state.State) error {
	if err := r.checkCurrent(st); err != nil {
		return err
	}
	r.st = st
	for _, t := range r.tasks {
		if t.Table != nil {
			t.old = st.Table(t.Table.Scope, t.Table.ID)
		}
		t.reset()
	}
	r.forget()
	return nil
}

// forget drops what is known of tables that may since have changed.
func (r *run) forget() {
	r.tracker.Forget()
	r.comparisons.cells.Clear()
	r.checkedInputs.cells.Clear()
}

// load reads the state that the unit depends on, as a session sees it.
func (r *run) load(ctx context.Context, s engine.Session) (*state.State, error) {
	if r.unit.Rollup {
		return r.Store.LoadAll(ctx, s)
	}
	r.mu.Lock()
	known := r.known
	r.mu.Unlock()
	return r.Store.LoadScopes(ctx, s, cmp.Or(r.st, known), "", r.unit.Scope)
}

// work takes the unit through its stages. There is one, unless a delivery is read.
func (r *run) work(ctx context.Context) error {
	st, err := r.load(ctx, r.Engines.Home)
	if err == nil {
		err = r.use(st)
	}
	if err != nil {
		return err
	}
	r.started = true
	r.elsewhere = sync.OnceValues(func() (map[string]bool, error) { return r.readElsewhere(ctx) })
	last := 0
	for _, t := range r.tasks {
		last = max(last, t.Stage)
		if r.isBackfilling(t) {
			t.setAside()
		}
	}
	for stage := range last + 1 {
		if err := r.commitStage(ctx, stage, stage == last); err != nil || r.stopped() {
			return err
		}
		if stage == last {
			r.markCommitted()
		}
		r.deliver(ctx, stage)
		if slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Status == def.Blocked }) && ctx.Err() != nil {
			return ctx.Err()
		}
		if r.stopped() {
			break
		}
	}
	return nil
}

// deliver runs a stage's deliveries, each in a transaction of its own.
func (r *run) deliver(ctx context.Context, stage int) {
	workers := r.opts.Workers
	if len(r.unit.Inputs) > 0 { // one that finds an input changed replaces r.st
		workers = 1
	}
	r.drive(ctx, workers, func(t *task) bool { return t.Stage == stage && r.Delivers(t.Step) })
}

func (r *run) stopped() bool {
	return !r.KeepGoing && slices.ContainsFunc(r.tasks, func(t *task) bool { return t.broken })
}

// tableOf returns what the unit's models read of a model.
func (r *run) tableOf(n *compile.Node) *state.Table {
	if t := r.byNode[n]; t != nil && t.Unit == r.unit {
		return t.table
	}
	return r.st.TableOf(r.st.Entry(r.Env, n.Unit.Key, n.Key))
}

// session returns where a model's SQL is to run, so that it sees what the unit has written.
func (r *run) session(n *compile.Node) engine.Session {
	if r.tx != nil && n.Engine == "" {
		return r.tx.Tx
	}
	return n.DB
}

// putTable stores a record: with the unit's commit if it describes something at home, or else at once.
func (r *run) putTable(ctx context.Context, t *state.Table) error {
	if r.tx != nil && t.Engine == "" {
		r.tx.records[t.ID] = t
		return nil
	}
	return r.Store.PutTable(ctx, t)
}

// checkCurrent refuses a plan if what the unit writes, or the definition of what
// it reads, is not in st as the plan expects.
func (r *run) checkCurrent(st *state.State) error {
	for _, t := range r.tasks {
		scope, id := st.Scope(t.n.Unit.Key), state.DeliveryID(r.Env, t.n.Key)
		if t.Table != nil {
			id = t.Table.ID
		}
		if !reflect.DeepEqual(t.Old, scope.Envs[r.Env][t.n.Key]) || versionOf(t.Table) != versionOf(scope.Tables[id]) ||
			slices.ContainsFunc(t.Replaced, func(old *state.Table) bool { return old.Version != versionOf(scope.Tables[old.ID]) }) {
			return r.staleError(t.n.Name)
		}
	}
	for _, e := range r.unit.Removed {
		if !reflect.DeepEqual(e, st.Entry(r.Env, e.Scope, e.Key)) {
			return r.staleError(e.Model)
		}
	}
	return r.checkInputsCurrent(st)
}

func (r *run) checkInputsCurrent(st *state.State) error {
	for _, n := range r.unit.Inputs {
		was, now := r.Entry(n), st.Entry(r.Env, n.Unit.Key, n.Key)
		if t := r.byNode[n]; t != nil && t.entry != nil {
			was = t.entry
		}
		if was != nil && (now == nil || now.Fingerprint != was.Fingerprint || now.Shape != was.Shape || st.ReadsReplaced(now) && !r.State.ReadsReplaced(was)) {
			return r.staleError(n.Name)
		}
	}
	return nil
}

func (r *run) staleError(name string) error {
	return fmt.Errorf("%w: %s has changed in %s since; plan again", model.ErrStalePlan, name, r.Env)
}

// inputsMoved returns the state that a session sees if the unit's inputs there
// are not those of r.st, or else nil. Nothing locks them, so that a slow unit
// holds up no other: a unit checks them in its snapshot instead.
func (r *run) inputsMoved(ctx context.Context, s engine.Session) (*state.State, error) {
	if r.unit.Rollup && r.tx != nil { // any namespace may have
		st, err := r.load(ctx, s)
		if err != nil {
			return nil, err
		}
		return st, r.checkInputsCurrent(st)
	}
	if len(r.unit.Inputs) == 0 {
		return nil, nil
	}
	st, err := r.Store.LoadScopes(ctx, s, r.st, r.inputScopes()...)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool {
		was, now := r.tableOf(n), st.TableOf(st.Entry(r.Env, n.Unit.Key, n.Key))
		return versionOf(was) != versionOf(now) || was != nil && now != nil && was.ID != now.ID
	}) {
		return nil, r.checkInputsCurrent(st)
	}
	if st, err = r.load(ctx, s); err != nil {
		return nil, err
	}
	return st, r.checkInputsCurrent(st)
}

func (r *run) inputScopes() []string {
	if slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool { return n.Namespace != "" }) {
		return []string{"", r.unit.Scope}
	}
	return []string{""}
}

func versionOf(t *state.Table) string {
	if t == nil {
		return ""
	}
	return t.Version
}

func (r *run) readElsewhere(ctx context.Context) (_ map[string]bool, err error) {
	st := r.st
	if r.unit.Scope == "" { // any namespace's view may read a root table
		if st, err = r.Store.Load(ctx); err != nil {
			return nil, err
		}
	}
	ids := map[string]bool{}
	for e := range st.Entries() {
		if e.Env != r.Env {
			st.Reach(st.TableOf(e), ids)
		}
	}
	return ids, nil
}
