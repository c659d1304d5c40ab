package execute

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// task is a step as it is carried out. Only one goroutine at a time touches it,
// and other units read it once its own has committed.
type task struct {
	*plan.Step
	progress
	n      *compile.Node
	target target
	log    *slog.Logger
	after  []*task
	// old is the table that the environment has.
	old *state.Table

	// The rest outlasts a replay of the unit's transaction.

	// aside keeps its write out of the transaction, so that a backfill can resume.
	aside bool
	// unmaintained is true once it has failed to follow its inputs' changes.
	unmaintained bool
	// group is set while it shares a transaction with other new tables, and alone once it must not.
	group *sharedTx
	alone bool
	// fetched is a Go model's output, if that was computed ahead of the transaction.
	fetched *fetched
	// collected is the table that it has written aside, if it collects rows, and
	// judged is true once a check has failed on those.
	collected *state.Table
	judged    bool
	// drafts are the records of those that it has begun, and that no commit has taken.
	drafts []*state.Table
	// temporary names the temporary tables that its hooks have made in a sandbox.
	temporary map[string]bool
	// retries counts the failed attempts, and attempted is true once one has chosen a table.
	retries   int
	attempted bool
	started   bool
	reported  def.Status
	Duration  time.Duration
}

// progress is what a task has done. A rollback clears it.
type progress struct {
	Status def.Status
	why    string
	Err    *def.ModelError
	Counts materialize.Outcome
	Checks []check.Result
	// Delta is true if it followed its inputs' changes, and Followed then counts them.
	Delta     bool
	Followed  int64
	Published bool

	// table is what the environment is to have, and entry how it is published.
	table *state.Table
	entry *state.Entry
	// draft is set while its write waits beside the table. The name in table is then that of a preview.
	draft *draft
	// uncompacted is true if its table is due for [engine.Spelling.Compact].
	uncompacted bool
	// confirmed are inputs that were shown to give the rows that table has.
	confirmed state.Versions
	// moved is true if readers may now get other rows.
	moved bool
	// skip is set if a hook or the function asked to leave the model as it is.
	skip *model.Skip
	// provisional is true if it was built on a model whose change was skipped.
	provisional bool
	// broken is true if it failed, or is blocked by a failure.
	broken bool
	// excluded is true if it did no wrong, but cannot be published.
	excluded bool
	// pending is true while it waits for the unit's transaction, and inTx once it has run there.
	pending, inTx bool
	// warnings are the checks that run after the commit, and wrote is true if what they measure is kept.
	warnings []check.Check
	wrote    bool
}

func (t *task) listed() bool { return t.Changed || t.Refresh || t.Recheck }

func (t *task) reportable() bool {
	return t.listed() || t.Status == def.Built || t.Status == def.Failed
}

// reset puts the task back to before it ran.
func (t *task) reset() { t.progress = progress{table: t.old} }

func (t *task) skipped() bool { return t.skip != nil }

// halts reports whether the task was skipped in a way that leaves its readers nothing to read.
func (t *task) halts() bool {
	return t.skip != nil && (t.skip.Hard || t.old == nil && t.n.HasView() || t.old != nil && t.old.Engine != t.n.Engine)
}

func (t *task) settle(status def.Status, why string) {
	t.Status, t.why = status, t.n.Redact(why)
}

// keep settles a task that ran no query.
func (t *task) keep(why string) {
	if t.Changed {
		t.settle(def.Reused, why)
	} else {
		t.settle(def.Skipped, why)
	}
}

func (t *task) fail(err error) {
	t.settle(def.Failed, "")
	t.Err, t.broken = t.n.Fail(err), true
}

// exclude keeps the task's work from being published. What it built aside stays, for a later apply to adopt.
func (t *task) exclude(why string) bool {
	harmless := t.Status == def.Skipped && !t.Changed && t.table == t.old
	if t.broken || t.excluded || t.Published || t.skip != nil || harmless {
		return false
	}
	if t.Status == "" || t.inTx {
		t.settle(def.Blocked, why)
	}
	t.excluded, t.table, t.moved = true, t.old, false
	return true
}

func (t *task) publishable() bool {
	return !t.broken && !t.excluded && t.skip == nil && t.Status != def.Blocked
}

func (t *task) result() def.ModelResult {
	m := def.ModelResult{
		Model: t.n.Name, Namespace: t.n.Namespace, Status: t.Status, Reason: t.why, Checks: slices.Clone(t.Checks),
		Published: t.Published && t.Status != def.Failed && t.Status != def.Blocked, Duration: t.Duration,
	}
	if t.Status == def.Built {
		m.Inserted, m.Updated, m.Deleted, m.Delta = t.Counts.Inserted, t.Counts.Updated, t.Counts.Deleted, t.Delta
		m.Late = t.Counts.Late
		if t.Delta {
			m.Followed = t.Followed
		}
	}
	if t.Err != nil {
		m.Err = t.Err
	}
	return m
}

// report tells the host of a task's status, unless it has been told.
func (a *apply) report(ctx context.Context, t *task) {
	if !t.reportable() || t.reported == t.Status {
		return
	}
	t.reported = t.Status
	a.logModel(ctx, t)
	if a.opts.OnEvent != nil {
		a.emit(def.Event{Kind: def.EventFinished, Model: t.n.Name, Result: new(t.result())})
	}
}

func (t *task) lost() bool { return t.broken || t.excluded }
