package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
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

// followsFromQuery leaves out appends and histories, whose rows do not follow from the query's alone.
func followsFromQuery(n *compile.Node, table *state.Table) bool {
	keyed := n.Traits.Store == materialize.StoreUpsert || n.Traits.Store == materialize.StoreGroups
	return table != nil && n.Query != nil && n.WhyNotMaintained() == "" && (n.Traits.Overwrites || keyed) &&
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
	return v, store.QueryRow(ctx, r.tx.Tx, differingSQL(r.tx.Dialect(), n.Traits, table, rendered.SQL), nil, &v.Differing)
}

// differingSQL counts the rows in which a table differs from its query. Floats may differ by what the order of a sum explains.
func differingSQL(d *engine.Dialect, t materialize.Traits, table *state.Table, query string) string {
	var list, groups, floats, apart []string
	for i, c := range table.Output() {
		value, name, typ := d.Quote(c.Name), fmt.Sprint("c", i), d.ParseType(c.Type)
		if typ.Kind == engine.KindFloat {
			list = append(list, value+" AS "+name)
			floats = append(floats, name)
			apart = append(apart, tooFar(d, name, typ))
			continue
		}
		// A merge keeps the spelling that a key first had, where a collation makes several equal.
		isKey := slices.ContainsFunc(t.Key, func(key string) bool { return sqltree.Fold(key) == sqltree.Fold(c.Name) })
		if !isKey || t.Store != materialize.StoreUpsert || typ.Kind != engine.KindText {
			value = multiset.Identity(d, c)
		}
		list = append(list, value+" AS "+name)
		groups = append(groups, name)
	}
	rows := fmt.Sprintf("SELECT %s, -1 AS side FROM %s UNION ALL SELECT %[1]s, 1 FROM (\n%[3]s\n) AS _query", strings.Join(list, ", "), d.Table(table.Name), query)
	differing := "abs(sum(side))"
	if !t.RemovesMissing { // the table may have more
		differing = "greatest(sum(side), 0)"
	}
	if len(floats) > 0 { // rows that are otherwise alike pair off in the order of their floats
		rows = fmt.Sprintf("SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS nth FROM (%s) AS _both",
			strings.Join(append(groups, "side"), ", "), strings.Join(floats, ", "), rows)
		groups = append(groups, "nth")
		differing = "CASE WHEN count(*) = 2 AND (" + strings.Join(apart, " OR ") + ") THEN 1 ELSE " + differing + " END"
	}
	return fmt.Sprintf("SELECT CAST(coalesce(sum(n), 0) AS BIGINT) FROM (SELECT %s AS n FROM (%s) AS _rows GROUP BY %s) AS _groups", differing, rows, strings.Join(groups, ", "))
}

// tooFar holds for a pair of rows whose floats in a column differ by more than rounding.
func tooFar(d *engine.Dialect, column string, t engine.Type) string {
	l, r, tolerance := "max(CASE WHEN side < 0 THEN "+column+" END)", "max(CASE WHEN side > 0 THEN "+column+" END)", "1e-9"
	if t.Bits == 32 {
		tolerance = "1e-4"
	}
	// The least of the two keeps an infinity or a NaN from making room for itself.
	near := fmt.Sprintf("abs(%s - %s) <= %s * greatest(least(abs(%[1]s), abs(%[2]s), 1e300), 1)", l, r, tolerance)
	return "NOT (" + d.Same(l, r) + " OR coalesce(" + near + ", FALSE))"
}
