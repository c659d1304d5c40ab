package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/relation"
)

// Target is a table to be tested. The executor makes one for each build.
type Target struct {
	// Query runs a DuckDB-dialect SELECT. It resolves [This] and other tables,
	// and binds $__now to the run's time, as a TIMESTAMP in UTC.
	Query func(ctx context.Context, sql string) (engine.Rows, error)
	// Columns are the table's columns.
	Columns []engine.Column
	// NormalizeType returns the engine's spelling of a DuckDB type. Nil
	// compares types as they are written.
	NormalizeType func(ctx context.Context, typ string) (string, error)
	// Relation returns a new handle on the table, for a Go check. Run closes it.
	Relation func() *relation.Relation
	// Previous holds the merged [Result.Measures] of the last good run.
	Previous map[string]float64
	// Changed counts the rows that this write inserted, updated or deleted.
	Changed int64
}

// maxBatch keeps a query within the engines' limits on joins and columns.
const maxBatch = 50

// Run tests the target and returns one result for each check, in order.
//
// The built-in rules share one query, in which all tests of single rows and
// plain aggregates share one scan. Offending rows are fetched only for checks
// that fail.
func Run(ctx context.Context, t Target, checks []Check) []Result {
	results := make([]Result, len(checks))
	var shared, alone []*job
	for i, c := range checks {
		results[i] = Result{Name: c.Label(), Severity: c.Severity, Status: Passed}
		j := &job{check: c, result: &results[i]}
		j.settle(guard(func() error { return j.prepare(t) }))
		switch r := rules[c.rule]; {
		case j.result.Err != nil:
		case r.build != nil && !r.alone:
			shared = append(shared, j)
		default:
			alone = append(alone, j)
		}
	}
	for batch := range slices.Chunk(shared, maxBatch) {
		t.runBatch(ctx, batch)
	}
	for _, j := range alone {
		j.settle(guard(func() error { return t.runAlone(ctx, j) }))
	}
	// Samples come last, so that no verdict hangs on them.
	for _, j := range slices.Concat(shared, alone) {
		if j.result.Status != Failed || j.probe.offenders == "" {
			continue
		}
		if err := guard(func() error { return t.sample(ctx, j) }); err != nil {
			j.result.Message += fmt.Sprintf(" (no sample: %v)", err)
		}
	}
	return results
}

type job struct {
	check  Check
	probe  probe
	result *Result
}

func (j *job) prepare(t Target) error {
	if err := j.check.Validate(); err != nil {
		return err
	}
	for _, name := range j.check.Columns() {
		if _, ok := findColumn(t.Columns, name); !ok && t.Columns != nil {
			return missingColumn(name, t.Columns)
		}
	}
	if r := rules[j.check.rule]; r.build != nil {
		j.probe = r.build(site{j.check.args, t}.unrounded(r.params))
	}
	return j.probe.err
}

func (j *job) settle(err error) {
	switch r := j.result; {
	case err != nil:
		*r = Result{Name: r.Name, Severity: r.Severity, Status: Errored, Message: err.Error(), Err: err}
	case r.Failures != 0:
		r.Status = Failed
	}
}

// runBatch asks about all the jobs at once. If that breaks, it asks about each
// to find the one at fault, unless the failure has ended the transaction.
func (t Target) runBatch(ctx context.Context, jobs []*job) {
	err := guard(func() error { return t.ask(ctx, jobs) })
	if err != nil && len(jobs) > 1 {
		if t.alive(ctx) {
			for i := range jobs {
				t.runBatch(ctx, jobs[i:i+1])
			}
			return
		}
		err = fmt.Errorf("the query that it shares with other checks broke: %w", err)
	}
	for _, j := range jobs {
		j.settle(err)
	}
}

func (t Target) alive(ctx context.Context) bool {
	return guard(func() error {
		_, _, err := t.fetch(ctx, "SELECT 1 AS __alive")
		return err
	}) == nil
}

func (t Target) ask(ctx context.Context, jobs []*job) error {
	probes := make([]*probe, len(jobs))
	for i, j := range jobs {
		probes[i] = &j.probe
	}
	query, starts := combine(probes)
	_, rows, err := t.fetch(ctx, query)
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return fmt.Errorf("the query returned %d rows in place of one", len(rows))
	}
	for i, j := range jobs {
		if err := j.probe.judge(rows[0][starts[i]:][:len(j.probe.values)], j.result); err != nil {
			return err
		}
	}
	return nil
}

func (t Target) runAlone(ctx context.Context, j *job) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if j.check.fn != nil {
		return t.call(ctx, j)
	}
	inspect := rules[j.check.rule].inspect
	if inspect == nil {
		return t.ask(ctx, []*job{j})
	}
	if j.result.Message, err = inspect(ctx, site{j.check.args, t}); j.result.Message != "" {
		j.result.Failures = 1
	}
	return err
}

// call runs a Go check. A read that broke is an error even if the function
// did not notice, since it then judged only part of the table.
func (t Target) call(ctx context.Context, j *job) (err error) {
	if t.Relation == nil {
		return errors.New("the table cannot be read from Go here")
	}
	rel := t.Relation()
	defer func() {
		if closed := rel.Close(); !errors.Is(err, closed) {
			err = errors.Join(err, closed)
		}
	}()
	found, err := j.check.fn(ctx, rel)
	if err != nil || found.Failures == 0 {
		return err
	}
	r := j.result
	r.Failures, r.Message = found.Failures, found.Message
	r.Sample = slices.Clone(found.Sample[:min(len(found.Sample), sampleRows)])
	if r.Message == "" {
		r.Message = plural(r.Failures, "failure")
	}
	return nil
}

func (t Target) fetch(ctx context.Context, sql string) (names []string, all [][]any, err error) {
	rows, err := t.Query(ctx, sql)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	if names, err = rows.Columns(); err != nil {
		return nil, nil, err
	}
	for rows.Next() {
		row, dest := make([]any, len(names)), make([]any, len(names))
		for i := range row {
			dest[i] = &row[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return nil, nil, err
		}
		all = append(all, row)
	}
	return names, all, rows.Err()
}

func guard(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	return f()
}

func missingColumn(name string, cols []engine.Column) error {
	names := make([]string, len(cols))
	for i, c := range cols {
		names[i] = c.Name
	}
	return fmt.Errorf("there is no column %q%s", name, hint(name, names, fmt.Sprint("the table has ", names)))
}
