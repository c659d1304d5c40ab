package execute

import (
	"cmp"
	"context"
	"errors"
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
	// rest is set if the unit was idle in an earlier apply.
	rest *rest
	// tx is the unit's transaction, while that is open.
	tx *sharedTx
	// peeking is true while the unit holds no locks, and only looks for work.
	peeking bool
	// share is how many of the workers it may take.
	share int
	// crowded is true for a namespace that is one of many with changed definitions.
	crowded bool
	// redefining is false once a failure has held back the unit's changes of definition.
	redefining bool
	// elsewhere returns the IDs of the tables that other environments read.
	elsewhere func() (map[string]bool, error)
	// comparisons and checkedInputs hold answers about the tables as they now are.
	comparisons, checkedInputs once
	// ownCopies are the copies between engines that it has used outside its transaction.
	ownCopies sync.Map
	// claimed is true if no other apply reads the tables that it could stage changes for, until unclaim.
	claimed bool
	unclaim func() error

	// committed is closed once the unit's tables are final, and finished once it has delivered too.
	committed, finished chan struct{}
	markCommitted       func()
	started, published  bool
	// stale is set if another apply changed the unit first. err is any other failure that is no model's.
	stale, err error
}

func (a *apply) newRun(u *plan.Unit) *run {
	r := &run{apply: a, unit: u, redefining: true, committed: make(chan struct{}), finished: make(chan struct{})}
	r.markCommitted = sync.OnceFunc(func() { close(r.committed) })
	r.tracker = plan.Tracker{Compiler: a.Compiler, Table: r.tableOf, Probe: r.probe, Skipped: func(n *compile.Node) bool {
		return a.byNode[n] != nil && a.byNode[n].skip != nil
	}}
	r.tracker.Gathered = func(n *compile.Node) string { return plan.GatheredVersion(plan.Gathered(r.st, r.Env, n)) }
	r.tasks = make([]*task, 0, len(u.Steps))
	for _, s := range u.Steps {
		t := &task{Step: s, n: s.Node, target: a.targetOf(s.Node)}
		for _, up := range s.After {
			t.after = append(t.after, a.byNode[up.Node])
		}
		r.tasks, a.byNode[s.Node] = append(r.tasks, t), t
	}
	r.rest = r.restOf()
	return r
}

func (r *run) execute(ctx context.Context) {
	defer r.finish(ctx)
	for _, t := range r.tasks {
		t.log = r.opts.Log.With("model", t.n.Name)
	}
	if r.stale = r.awaitInputs(); r.stale != nil {
		return
	}
	defer r.pull(ctx)()
	err := r.whenLocked(ctx, r.work)
	if errors.Is(err, model.ErrStalePlan) && !r.published {
		r.stale = err
	} else {
		r.err = err
	}
}

// finish reports the unit, and lets those go on that wait for it.
func (r *run) finish(ctx context.Context) {
	defer close(r.finished)
	defer r.markCommitted()
	why := r.whyStopped()
	for _, t := range r.tasks {
		t.fetched.close(ctx, t.log)
		t.exclude(why)
		if r.stale == nil {
			r.report(ctx, t)
		}
	}
	r.reportUnit()
}

func (r *run) reportUnit() {
	if r.opts.OnUnit == nil || len(r.tasks) == 0 {
		return
	}
	res := def.UnitResult{Namespace: r.tasks[0].n.Namespace, Err: cmp.Or(r.stale, r.err)}
	for _, t := range r.tasks {
		res.Models = append(res.Models, t.result())
	}
	r.opts.OnUnit(res)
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
		<-r.final(s)
		stale = cmp.Or(stale, r.runs[s.Unit].stale)
	}
	return stale
}

// final returns a channel that is closed once a step of another unit can be read.
func (a *apply) final(s *plan.Step) chan struct{} {
	if a.Delivers(s) {
		return a.runs[s.Unit].finished
	}
	return a.runs[s.Unit].committed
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
	r.keepRest(ctx)
	return true
}

// work takes the unit through its stages. There is one, unless a delivery is read.
func (r *run) work(ctx context.Context) (err error) {
	st, err := r.load(ctx, r.Engines.Home)
	if err == nil {
		err = r.use(st)
	}
	if err != nil {
		return err
	}
	release, err := r.claimTables(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	r.started = true
	defer r.keepCollected(ctx)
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
	workers := r.share
	if len(r.unit.Inputs) > 0 { // one that finds an input changed replaces r.st
		workers = 1
	}
	r.drive(ctx, workers, func(t *task) bool { return t.Stage == stage && r.Delivers(t.Step) })
}

func (r *run) stopped() bool {
	return !r.KeepGoing && slices.ContainsFunc(r.tasks, func(t *task) bool { return t.broken })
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
