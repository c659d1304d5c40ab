package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
)

// sharedTx is a transaction on the home engine that several models write in.
type sharedTx struct {
	engine.Tx
	// records are written, by ID, just before it commits.
	records map[string]*state.Table
	// copies are those that were made from or into what only it can see.
	copies once
}

func (r *run) begin(ctx context.Context, opts engine.TxOptions) (*sharedTx, error) {
	tx, err := r.Engines.Home.Begin(ctx, opts)
	return &sharedTx{Tx: tx, records: map[string]*state.Table{}}, err
}

// errPending means that a task cannot go on outside the unit's transaction, or without its locks.
var errPending = errors.New("it waits for its unit's transaction")

// commitStage prepares a stage's tasks and commits them together. DuckDB has no
// savepoints, so going on after a failure replays the transaction without the failed task.
func (r *run) commitStage(ctx context.Context, stage int, last bool) error {
	inStage := func(t *task) bool { return t.Stage == stage && !r.Delivers(t.Step) }
	for {
		r.drive(ctx, r.share, inStage)
		if r.stopped() || ctx.Err() != nil {
			return ctx.Err()
		}
		r.confine()
		var replay bool
		var err error
		r.workers.with(func() { replay, err = r.transact(ctx, stage, last) })
		if err != nil || r.stopped() {
			return cmp.Or(ctx.Err(), err)
		}
		if !replay {
			break
		}
		r.confine()
		var pause time.Duration
		for _, t := range r.tasks {
			if t.inTx && t.Status == "" && t.retries > 0 {
				pause = max(pause, t.pause())
			}
			if t.inTx && t.Stage == stage && t.publishable() {
				t.reset()
			}
			t.pending = false
		}
		r.forget()
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	for _, t := range r.tasks {
		if t.inTx {
			r.workers.with(func() { r.warn(ctx, t) })
			t.inTx = false
			r.report(ctx, t)
		}
	}
	if last {
		why := r.whyStopped()
		for _, t := range r.tasks {
			if !r.Delivers(t.Step) {
				t.exclude(why)
			}
		}
	}
	return nil
}

// transact makes one attempt at a stage's transaction.
func (r *run) transact(ctx context.Context, stage int, last bool) (replay bool, err error) {
	todo := func(t *task) bool { return t.Stage == stage && t.Status == "" && !r.Delivers(t.Step) }
	if r.ChecksOnly {
		r.lastChecks(ctx, stage)
		return false, nil
	}
	if !slices.ContainsFunc(r.tasks, func(t *task) bool { return todo(t) || len(r.lastChecksOf(t)) > 0 }) {
		if c := r.newCommit(stage, last); c.empty() {
			r.markPublished(c)
			return false, nil
		}
	}
	tx, err := r.begin(ctx, engine.TxOptions{Snapshot: true, Discard: slices.ContainsFunc(r.tasks, (*task).mayAlterSession)})
	if err != nil {
		return false, err
	}
	r.tx = tx
	defer func() {
		if r.tx = nil; ctx.Err() == nil {
			err = errors.Join(err, tx.Rollback())
		} else {
			_ = tx.Rollback() // the end of ctx has done so, and is the error
		}
	}()
	if err := r.catchUp(ctx, stage); err != nil {
		return false, err
	}
	if clean := r.writeInPlace(ctx, todo); !clean || !r.lastChecks(ctx, stage) {
		return true, nil
	}
	return r.commit(ctx, r.newCommit(stage, last))
}

// catchUp has the transaction redo whatever read an input that has since changed.
func (r *run) catchUp(ctx context.Context, stage int) error {
	st, err := r.inputsMoved(ctx, r.tx.Tx)
	if st == nil || err != nil {
		return err
	}
	r.st = st
	redo := map[*task]bool{}
	for _, t := range r.tasks {
		redo[t] = slices.ContainsFunc(slices.Concat(t.n.Inputs(), t.n.AllCheckParents()), func(up *compile.Node) bool {
			return r.byNode[up] == nil || r.byNode[up].Unit != r.unit || redo[r.byNode[up]]
		})
		if redo[t] = redo[t] && !t.collects(); redo[t] && t.Stage == stage && t.publishable() {
			t.reset()
			t.fetched.close(ctx, t.log)
			t.fetched = nil
		}
	}
	r.forget()
	return nil
}

// writeInPlace runs tasks in the transaction, in order, and reports whether it can commit.
// After a failure it goes on where it can, so that one replay serves for several.
func (r *run) writeInPlace(ctx context.Context, todo func(*task) bool) (clean bool) {
	spoilt := map[*task]bool{}
	for _, t := range r.tasks {
		if !todo(t) {
			continue
		}
		if slices.ContainsFunc(t.after, func(up *task) bool { return spoilt[up] }) {
			spoilt[t] = true
			continue
		}
		if t.pending = false; !r.start(ctx, t) {
			if r.stopped() || ctx.Err() != nil {
				return false
			}
			continue
		}
		wasAside, wasUnmaintained := t.aside, t.unmaintained
		t.inTx = true
		err := r.attempt(ctx, t)
		if t.aside != wasAside || t.unmaintained != wasUnmaintained || r.retry(ctx, t, err) {
			t.Status = ""
			return false
		}
		if r.conclude(ctx, t, err); err == nil {
			continue
		}
		if spoilt[t] = true; r.stopped() || !r.usable(ctx) {
			return false
		}
	}
	return len(spoilt) == 0
}

// usable reports whether the transaction can run another model after one has failed in it.
func (r *run) usable(ctx context.Context) bool {
	_, err := r.tx.Exec(ctx, "SELECT 1")
	return err == nil && resetSession(ctx, r.tx.Tx) == nil
}

// resetSession keeps one model's settings and temporary tables from the next.
func resetSession(ctx context.Context, tx engine.Tx) error {
	if resetter, ok := tx.(engine.Resetter); ok {
		return resetter.Reset(ctx)
	}
	return nil
}

func (t *task) mayAlterSession() bool {
	return !t.n.Broken && (len(t.n.Hooks) > 0 || !t.n.Traits.Contained)
}

// setAside has a task build a copy of its table outside the transaction. So must
// all above it, since it could not see what they wrote there.
func (t *task) setAside() {
	t.aside = true
	for _, up := range t.after {
		if up.Unit == t.Unit && !up.aside {
			up.setAside()
		}
	}
}

// isBackfilling reports whether an earlier refresh left a copy of the task's table half written.
func (r *run) isBackfilling(t *task) bool {
	return t.Action == plan.Keep && t.old != nil && slices.ContainsFunc(r.st.Scope(r.unit.Scope).ByModel[t.n.Key], func(half *state.Table) bool {
		return half.Partial && half.Env == r.Env && half.Fingerprint == t.n.Fingerprint && half.Origin == plan.Origin(t.n, t.old, r.info)
	})
}

// confine excludes what cannot be published beside the failures so far: the rows
// that a failed check has judged, the other changes of definition if one of them
// is lost, and all that was built on any of those.
func (r *run) confine() {
	for _, t := range r.tasks {
		if t.Err == nil || !errors.As(t.Err, new(*check.FailedError)) {
			continue
		}
		for _, n := range append(t.n.AllCheckParents(), t.n) {
			judged := []*compile.Node{n}
			if n.Virtual() {
				judged = n.Inputs()
			}
			for _, up := range judged {
				if other := r.byNode[up]; other != nil && other.Unit == r.unit && other.moved {
					other.judged = true
					other.exclude("a check of " + t.n.Name + " failed on its new rows")
				}
			}
		}
	}
	for again := true; again; {
		again = false
		for _, t := range r.tasks {
			if i := slices.IndexFunc(t.after, (*task).lost); i >= 0 && t.Status != "" {
				again = t.exclude("upstream "+t.after[i].n.Name+" was not published") || again
			}
			if other := r.lostSibling(t); other != nil {
				again = t.exclude("it has the same source as "+other.n.Name+", which was not published") || again
			}
			if t.Changed && !r.redefining {
				again = t.exclude("its scope's changes publish together, and one of them failed") || again
			}
			if t.Changed && t.lost() && r.redefining {
				r.redefining, again = false, true
			}
		}
	}
}
