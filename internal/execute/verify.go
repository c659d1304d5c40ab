package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// Verdict is how a table compares with its query.
type Verdict struct {
	Node *compile.Node
	// Differing counts the rows that only one of them has, or that they have with other floats.
	Differing int64
	// Pending is true if its inputs have changes that it has not been refreshed with, so it was not compared.
	Pending bool
}

// Verify compares the tables that may have been maintained with their queries, all in one snapshot.
func Verify(ctx context.Context, p *plan.Plan, selected *plan.Selection, opts Options) (verdicts []Verdict, err error) {
	r := &run{apply: &apply{Plan: p, opts: opts}}
	r.tracker = plan.Tracker{Compiler: p.Compiler, Table: r.tableOf}
	if r.tx, err = r.begin(ctx, engine.TxOptions{Snapshot: true}); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.tx.Rollback()) }()
	if r.st, err = p.Store.LoadAll(ctx, r.tx.Tx); err != nil {
		return nil, err
	}
	for n := range p.Graph.Nodes() {
		if n.Fault != nil && selected.Has(n) {
			return verdicts, n.Fault
		}
		if n.Broken || !selected.Has(n) || !followsFromQuery(n, r.tableOf(n)) {
			continue
		}
		v, err := r.verify(ctx, n)
		if err != nil {
			return verdicts, n.Fail(err)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, nil
}

// followsFromQuery leaves out appends and histories, whose rows do not follow from the query's alone,
// and queries that take their rows as they come, which are never maintained and may differ from run to run.
func followsFromQuery(n *compile.Node, table *state.Table) bool {
	keyed := n.Traits.Store == materialize.StoreUpsert || n.Traits.Store == materialize.StoreGroups
	return table != nil && n.Query != nil && n.WhyNotMaintained() == "" && !n.ReadsOrder() && (n.Traits.Overwrites || keyed) &&
		!slices.ContainsFunc(table.Output(), func(c engine.Column) bool { return !slices.Contains(table.Columns, c) })
}

func (r *run) verify(ctx context.Context, n *compile.Node) (Verdict, error) {
	v := Verdict{Node: n, Pending: true}
	entry, table := r.st.Entry(r.Env, n.Unit.Key, n.Key), r.tableOf(n)
	inputs, err := r.tracker.Inputs(ctx, n)
	if err != nil || entry.Fingerprint != n.Fingerprint {
		return v, err
	}
	if !table.Matches(entry, inputs) {
		if untouched, err := r.untouched(ctx, n, table, entry, inputs); !untouched || err != nil {
			return v, err
		}
	}
	rendered, err := r.Compiler.Render(ctx, n.Query, r.binding(n, nil))
	if err != nil {
		return v, err
	}
	v.Pending = false
	return v, store.QueryRow(ctx, r.tx.Tx, differingSQL(r.tx.Dialect(), n, table, rendered.SQL), nil, &v.Differing)
}
