package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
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
	target := check.Target{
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
		Relation: func() *relation.Relation {
			return relation.New(n.Name, func(ctx context.Context) (array.RecordReader, error) {
				sql, err := render(ctx, "SELECT * FROM "+check.This)
				if err != nil {
					return nil, err
				}
				return s.Read(ctx, sql)
			})
		},
	}
	if t.old != nil {
		target.Previous = t.old.Measures
	}
	results := check.Run(ctx, target, list)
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
	return results, check.Blocking(results)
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
		src.Columns, err = t.n.DB.Describe(ctx, sql)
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
	_, err = r.check(ctx, t, n.DB, this, r.checksOf(t, stages))
	return err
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

// lastChecks runs what had to wait for every model: the checks that read one
// further down, and the new checks of a delivery that will not be repeated.
func (r *run) lastChecks(ctx context.Context) {
	for _, t := range r.tasks {
		if len(t.n.Checks) == 0 || t.Status == def.Failed || t.Status == def.Blocked || t.held || t.n.Broken || t.n.Gated(r.Env) {
			continue
		}
		if err := r.lastChecksOf(ctx, t); err != nil && ctx.Err() == nil {
			r.fail(t, err)
		}
	}
}

func (r *run) lastChecksOf(ctx context.Context, t *task) error {
	if t.late {
		if t.Recheck && t.Action != plan.Rebuild {
			return r.recheck(ctx, t, true)
		}
		return nil
	}
	list, parents := r.checksOf(t, lastStage), t.n.AllCheckParents()
	if len(list) == 0 || !t.Recheck && !t.Refresh && !t.moved && !r.anyMoved(parents) {
		return nil
	}
	for _, up := range parents {
		if other := r.byNode[up]; other != nil && (other.Status == def.Failed || other.Status == def.Blocked) {
			t.Status, t.why = def.Blocked, "a check reads "+up.Name+", which is "+string(other.Status)
			return nil
		}
	}
	this, _, err := r.this(ctx, t)
	if err == nil {
		_, err = r.check(ctx, t, t.n.DB, this, list)
	}
	return err
}
