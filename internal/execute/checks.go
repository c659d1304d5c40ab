package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/materialize"
)

// stage is a set of points at which checks run.
type stage int

const (
	// deltaStage is the rows about to be written.
	deltaStage stage = 1 << iota
	// blockStage is the finished table, within its transaction.
	blockStage
	// warnStage is after the commit, because a query that fails would undo it.
	warnStage
	// lastStage is just before the publish, for checks that read a model further down.
	lastStage
)

func (r *run) checksOf(t *task, stages stage) []check.Check {
	var list []check.Check
	for i, c := range t.n.Checks {
		var at stage
		switch {
		case slices.ContainsFunc(t.n.CheckParents[i], func(up *compile.Node) bool { return !up.Before(t.n) }):
			at = lastStage
		case c.Scope == check.Delta:
			at = deltaStage
		case c.Severity == check.Error:
			at = blockStage
		default:
			at = warnStage
		}
		if c.Scope == check.DeltaAndFinal && at != lastStage && !t.n.Traits.Overwrites && stages == deltaStage {
			at = deltaStage
		}
		if at&stages != 0 {
			list = append(list, c)
		}
	}
	return list
}

// check runs checks on this, keeps their results, and returns an error if one blocks.
func (r *run) check(ctx context.Context, t *task, s engine.Session, this compile.Source, list []check.Check) ([]check.Result, error) {
	if len(list) == 0 {
		return nil, nil
	}
	n := t.n
	this = r.asItWillBe(t, this)
	bind := r.binding(n, nil)
	bind.Session = s
	others := bind.Source
	bind.Source = func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		if up == n {
			return this, nil
		}
		return others(ctx, up)
	}
	render := func(ctx context.Context, sql string) (string, error) {
		q, err := r.Compiler.Select(ctx, n, sql)
		if err != nil {
			return "", err
		}
		rendered, err := r.Compiler.Render(ctx, q, bind)
		return rendered.SQL, err
	}
	target := checks.Target{
		Columns: this.Columns,
		Changed: t.Counts.Inserted + t.Counts.Updated + t.Counts.Deleted,
		Query: func(ctx context.Context, sql string) (engine.Rows, error) {
			sql, err := render(ctx, sql)
			if err != nil {
				return nil, err
			}
			return s.Query(ctx, sql)
		},
		NormalizeType: func(ctx context.Context, typ string) (string, error) { return r.Types.Normalize(ctx, n.DB, typ) },
		Read: func(ctx context.Context, sql string) (array.RecordReader, error) {
			sql, err := render(ctx, sql)
			if err != nil {
				return nil, err
			}
			return s.Read(ctx, sql)
		},
	}
	if t.old != nil {
		target.Previous = t.old.Measures
	}
	results := checks.Run(ctx, target, list)
	for i, res := range results {
		results[i].Message = n.Redact(res.Message)
		for j, row := range res.Sample {
			res.Sample[j] = n.Redact(row)
		}
		if res.Status != check.Passed && res.Severity == check.Warn {
			t.log.WarnContext(ctx, "check did not pass", "check", res.Name, "failures", res.Failures, "message", results[i].Message)
		}
	}
	t.keepResults(results)
	return results, checks.Blocking(results)
}

// keepResults keeps one result for a check that runs several times: its first
// failure, or else its last pass.
func (t *task) keepResults(results []check.Result) {
	earlier := len(t.Checks)
	taken := map[int]bool{}
next:
	for _, res := range results {
		for i, old := range t.Checks[:earlier] {
			if old.Name == res.Name && old.Severity == res.Severity && !taken[i] {
				if taken[i] = true; old.Status == check.Passed {
					t.Checks[i] = res
				}
				continue next
			}
		}
		t.Checks = append(t.Checks, res)
	}
}

func measures(into map[string]float64, results []check.Result) map[string]float64 {
	for _, res := range results {
		if len(res.Measures) > 0 && into == nil {
			into = map[string]float64{}
		}
		maps.Copy(into, res.Measures)
	}
	return into
}

// this returns the task's table as a check sees it, with the columns of its query.
func (r *run) this(ctx context.Context, t *task) (src compile.Source, output []engine.Column, err error) {
	if !t.n.Is(materialize.OutputNone) {
		return compile.Source{SQL: t.n.DB.Dialect().Table(t.table.Name), Columns: t.table.Columns}, t.table.Output(), nil
	}
	sql, err := r.selectFrom(ctx, t.n, t.n, nil)
	if err == nil {
		src.Columns, err = r.session(t.n).Describe(ctx, sql)
	}
	return src, src.Columns, err
}

// recheck tests a table that this run has not written, if anything that its
// checks depend on may have changed.
func (r *run) recheck(ctx context.Context, t *task, force bool) error {
	n := t.n
	earlier := slices.DeleteFunc(n.AllCheckParents(), func(up *compile.Node) bool { return !up.Before(n) })
	// Another model's rows may have changed in a run that left this one out, or in which its check failed.
	ages := t.Refresh && (len(earlier) > 0 || looksOutside(n) || r.checkedOtherwise(t))
	if n.ChecksHash == "" || !force && !t.Recheck && !ages && !r.anyMoved(earlier) || t.table == nil && !n.Is(materialize.OutputNone) {
		return nil
	}
	if r.peeking {
		return errPending
	}
	this, output, err := r.this(ctx, t)
	if err != nil {
		return err
	}
	if err := r.Types.Verify(ctx, n.DB, n.Def, output, this.Columns); err != nil {
		return err
	}
	stages := blockStage | warnStage
	if n.Retains().None && !n.Delivery() { // the table is one write's rows
		stages |= deltaStage
	}
	return r.checkTable(ctx, t, this, r.checksOf(t, stages))
}

// checkTable runs checks on a finished table. In the unit's transaction it leaves
// those that cannot block until after the commit, which a failed query would undo.
func (r *run) checkTable(ctx context.Context, t *task, this compile.Source, list []check.Check) error {
	var now []check.Check
	for _, c := range list {
		if r.tx != nil && c.Severity != check.Error {
			t.warnings, t.inTx = append(t.warnings, c), true
		} else {
			now = append(now, c)
		}
	}
	_, err := r.check(ctx, t, r.session(t.n), this, now)
	return err
}

// warn runs the checks that waited for a commit. The write stands, so nothing
// here may pass for its failure and have it repeated.
func (r *run) warn(ctx context.Context, t *task) {
	list := t.warnings
	if t.warnings = nil; len(list) == 0 || !t.publishable() {
		return
	}
	err := guarded(func() error {
		this, _, err := r.this(ctx, t)
		if err != nil {
			return err
		}
		results, err := r.check(ctx, t, t.n.DB, this, list)
		if err != nil || !t.wrote {
			return err
		}
		record := t.table.Clone()
		if record.Measures = measures(record.Measures, results); maps.Equal(record.Measures, t.table.Measures) {
			return nil
		}
		if t.table = record; t.draft != nil { // the commit stores it
			t.draft.to.Measures = record.Measures
			return nil
		}
		return r.Store.PutTable(ctx, record)
	})
	if err != nil {
		t.log.WarnContext(ctx, "could not finish the checks that only warn", "error", t.n.Redact(err.Error()))
	}
}

// looksOutside reports whether a check may end differently on the same rows.
func looksOutside(n *compile.Node) bool {
	return slices.ContainsFunc(n.Checks, func(c check.Check) bool { return c.Rule() == "freshness" }) ||
		slices.ContainsFunc(n.CheckQueries, func(q *compile.Query) bool { return q.Untracked() != "" || len(q.Summary.Files) > 0 })
}

// checkedOtherwise reports whether the task's table is written by another environment, under other checks.
func (r *run) checkedOtherwise(t *task) bool {
	if t.table == nil || t.table.Env == r.Env {
		return false
	}
	writer := r.st.Entry(t.table.Env, t.n.Unit.Key, t.n.Key)
	return writer == nil || writer.Checks != t.n.ChecksHash
}

func (r *run) anyMoved(nodes []*compile.Node) bool {
	return slices.ContainsFunc(nodes, func(n *compile.Node) bool { return r.byNode[n] != nil && r.byNode[n].moved })
}

// lastChecksOf returns the checks that wait for every model of the unit: those
// that read one further down, and the new checks of a delivery that will not be repeated.
func (r *run) lastChecksOf(t *task) []check.Check {
	if len(t.n.Checks) == 0 || !t.publishable() || t.n.Broken || t.n.Gated(r.Env) {
		return nil
	}
	if r.Delivers(t.Step) && t.Status == "" {
		if t.Recheck && t.Action != plan.Rebuild {
			return t.n.Checks
		}
		return nil
	}
	if !t.Recheck && !t.Refresh && !t.moved && !r.anyMoved(t.n.AllCheckParents()) {
		return nil
	}
	return r.checksOf(t, lastStage)
}

// lastChecks runs those of lastChecksOf whose models are all prepared by this
// stage, and reports whether they passed.
func (r *run) lastChecks(ctx context.Context, stage int) (passed bool) {
	passed = true
	for _, t := range r.tasks {
		list, due := r.lastChecksOf(t), t.Stage
		if len(list) == 0 {
			continue
		}
		for _, up := range t.n.AllCheckParents() {
			if other := r.byNode[up]; other != nil && other.Unit == r.unit && t.Status != "" {
				due = max(due, other.Stage)
				if other.Status == def.Failed || other.Status == def.Blocked {
					t.settle(def.Blocked, "a check reads "+up.Name+", which is "+string(other.Status))
					t.broken = true
				}
			}
		}
		if due == stage && !t.broken {
			r.conclude(ctx, t, guarded(func() error { return r.runLastChecks(ctx, t, list) }))
		}
		if t.broken && r.tx != nil {
			return false
		}
		passed = passed && !t.broken
	}
	return passed
}

func (r *run) runLastChecks(ctx context.Context, t *task, list []check.Check) error {
	if t.Status == "" {
		return r.recheck(ctx, t, true)
	}
	this, _, err := r.this(ctx, t)
	if err != nil {
		return err
	}
	return r.checkTable(ctx, t, this, list)
}
