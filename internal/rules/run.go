package rules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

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
	// Read is like Query, and gives Arrow batches, for a rule in Go.
	Read func(ctx context.Context, sql string) (array.RecordReader, error)
	// Previous holds the merged [Outcome.Measures] of the last good run.
	Previous map[string]float64
	// Changed counts the rows that this write inserted, updated or deleted.
	Changed int64
}

// maxBatch keeps a query within the engines' limits on joins and columns.
const maxBatch = 50

// Outcome is what one rule found. The zero value is a pass.
type Outcome struct {
	Failures int64
	Sample   []string
	Message  string
	// Measures are figures for the next run's [Target.Previous].
	Measures map[string]float64
	// Err is why the rule could not be run.
	Err error
}

// Run tests the target and returns one outcome for each rule, in order.
//
// The built-in rules with the same filter share one query, in which all tests
// of single rows and plain aggregates share one scan. Offending rows are
// fetched only for rules that fail.
func Run(ctx context.Context, t Target, list []Rule) []Outcome {
	outcomes := make([]Outcome, len(list))
	var jobs, alone []*job
	shared := map[string][]*job{}
	for i, r := range list {
		j := &job{rule: r, outcome: &outcomes[i]}
		jobs = append(jobs, j)
		j.settle(guard(func() error { return j.prepare(t) }))
		switch s := specs[r.name]; {
		case j.outcome.Err != nil:
		case s.build != nil && !s.alone:
			shared[r.filter()] = append(shared[r.filter()], j)
		default:
			alone = append(alone, j)
		}
	}
	for _, filter := range slices.Sorted(maps.Keys(shared)) {
		for batch := range slices.Chunk(shared[filter], maxBatch) {
			t.runBatch(ctx, batch)
		}
	}
	for _, j := range alone {
		j.settle(guard(func() error { return t.runAlone(ctx, j) }))
	}
	// Samples come last, so that no verdict hangs on them.
	for _, j := range jobs {
		if j.outcome.Failures == 0 || j.probe.offenders == "" {
			continue
		}
		if err := guard(func() error { return t.sample(ctx, j) }); err != nil {
			j.outcome.Message += fmt.Sprintf(" (no sample: %v)", err)
		}
	}
	return outcomes
}

type job struct {
	rule    Rule
	probe   probe
	outcome *Outcome
}

func (j *job) prepare(t Target) error {
	if err := j.rule.Validate(); err != nil {
		return err
	}
	for _, name := range j.rule.Columns() {
		if _, ok := findColumn(t.Columns, name); !ok && t.Columns != nil {
			return missingColumn(name, t.Columns)
		}
	}
	if build := specs[j.rule.name].build; build != nil {
		j.probe = build(j.rule.site(t))
	}
	return j.probe.err
}

func (j *job) settle(err error) {
	if err != nil {
		*j.outcome = Outcome{Message: err.Error(), Err: err}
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
	_, rows, err := t.fetch(ctx, jobs[0].rule.filter()+query)
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return fmt.Errorf("the query returned %d rows in place of one", len(rows))
	}
	for i, j := range jobs {
		if err := j.probe.judge(rows[0][starts[i]:][:len(j.probe.values)], j.outcome); err != nil {
			return err
		}
	}
	return nil
}

func (t Target) runAlone(ctx context.Context, j *job) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if j.rule.fn != nil {
		return t.call(ctx, j)
	}
	inspect := specs[j.rule.name].inspect
	if inspect == nil {
		return t.ask(ctx, []*job{j})
	}
	if j.outcome.Message, err = inspect(ctx, j.rule.site(t)); j.outcome.Message != "" {
		j.outcome.Failures = 1
	}
	return err
}

// call runs a Go check. A read that broke is an error even if the function
// did not notice, since it then judged only part of the table.
func (t Target) call(ctx context.Context, j *job) (err error) {
	rel := relation.New("the table under test", func(ctx context.Context) (array.RecordReader, error) {
		return t.Read(ctx, j.rule.filter()+"SELECT * FROM "+This)
	})
	defer func() {
		if closed := rel.Close(); !errors.Is(err, closed) {
			err = errors.Join(err, closed)
		}
	}()
	found, err := j.rule.fn(ctx, rel)
	if err != nil || found.Failures == 0 {
		return err
	}
	r := j.outcome
	r.Failures = found.Failures
	r.Message = found.Message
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
