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
	d := r.tx.Dialect()
	return v, store.QueryRow(ctx, r.tx.Tx, differingSQL(d, table.Output(), d.Table(table.Name), "(\n"+rendered.SQL+"\n)", !n.Traits.RemovesMissing), nil, &v.Differing)
}

// differingSQL counts the rows in which two relations differ. Floats may differ by what the order of a sum explains.
// With leftKeeps, the left one may have rows that the right one lacks.
func differingSQL(d *engine.Dialect, columns []engine.Column, left, right string, leftKeeps bool) string {
	isFloat := func(c engine.Column) bool { return d.ParseType(c.Type).Kind == engine.KindFloat }
	others := slices.DeleteFunc(slices.Clone(columns), isFloat)
	floats := slices.DeleteFunc(slices.Clone(columns), func(c engine.Column) bool { return !isFloat(c) })
	hash := d.RowHash(others)
	list, window := hash+" AS __il_hash", "PARTITION BY "+hash
	differs := []string{"l.__il_hash IS NULL", "r.__il_hash IS NULL"}
	if len(floats) > 0 {
		list += ", " + multiset.List(d, floats)
		window += " ORDER BY " + multiset.List(d, floats)
	}
	for _, c := range floats {
		l, r, tolerance := "l."+d.Quote(c.Name), "r."+d.Quote(c.Name), "1e-9"
		if d.ParseType(c.Type).Bits == 32 {
			tolerance = "1e-4"
		}
		// The least of the two keeps an infinity or a NaN from making room for itself.
		near := fmt.Sprintf("abs(%s - %s) <= %s * greatest(least(abs(%[1]s), abs(%[2]s), 1e300), 1)", l, r, tolerance)
		differs = append(differs, "NOT ("+d.Same(l, r)+" OR coalesce("+near+", FALSE))")
	}
	numbered := func(from string) string {
		return fmt.Sprintf("(SELECT %s, row_number() OVER (%s) AS __il_nth FROM %s AS _rows)", list, window, from)
	}
	join := "FULL"
	if leftKeeps {
		join = "RIGHT"
	}
	return fmt.Sprintf("SELECT count(*) FROM %s AS l %s JOIN %s AS r ON l.__il_hash = r.__il_hash AND l.__il_nth = r.__il_nth WHERE %s",
		numbered(left), join, numbered(right), strings.Join(differs, " OR "))
}
