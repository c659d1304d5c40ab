package execute

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// followsRows reports whether a model that works row by row was large enough, at its last build, to be given only changes.
func (r *run) followsRows(n *compile.Node, last *state.Table) bool {
	return n.RowInput() != nil && r.opts.MaintainFrom >= 0 && last != nil && last.Upkeep.Read > 0
}

// stageByRow runs a Go model over the rows that its input has gained, and over those that it has
// lost. No key ties an output row to its input, so that is how it learns which to take out.
func (b *build) stageByRow(ctx context.Context) (given string, err error) {
	up := b.n.RowInput()
	logs, err := b.changesForFunc(func(changed *compile.Node) string {
		if changed != up {
			return "it looks rows up in " + changed.Name
		}
		return ""
	})
	if err != nil {
		return "", err
	}
	net, err := b.stageNet(ctx, logs[0])
	if err != nil {
		return "", err
	}
	b.t.Followed = net.Count
	gone, err := b.mapRows(ctx, net, -1)
	if err != nil {
		return "", err
	}
	came, err := b.mapRows(ctx, net, 1)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d changed rows of %s", net.Count, up.Name), b.exchange(ctx, gone, came)
}

// stageNet stages an input's changes as the function sees them, so that those of other columns cancel out.
func (b *build) stageNet(ctx context.Context, log inputLog) (*materialize.Rows, error) {
	d, table := b.m.Tx.Dialect(), b.r.tableOf(log.input)
	columns := b.columnsRead(log.input)
	if !multiset.Distinguishable(d, slices.Concat(columns, b.m.Existing)) {
		return nil, inFull("rows with a union or a variant cannot be compared")
	}
	signed := "SELECT " + multiset.List(d, columns) + ", " + multiset.Sign + ", " + multiset.Order + " FROM (" + log.signed + ") AS _log"
	own, err := b.n.TenantCondition(d, log.input, table.Columns)
	if err != nil {
		return nil, err
	}
	if own != "" {
		signed += " WHERE " + own
	}
	logged, err := b.count(ctx, "("+signed+") AS _signed")
	if err != nil {
		return nil, err
	}
	if logged > max(table.Upkeep.Rows/changedShare, fewRows) {
		return nil, inFull("many rows of " + log.input.Name + " have changed")
	}
	return b.m.Stage(ctx, multiset.Net(signed, multiset.Match(d, columns)))
}

// mapRows stages what the function gives for the changes of one sign.
func (b *build) mapRows(ctx context.Context, net *materialize.Rows, sign int) (*materialize.Rows, error) {
	m, d := b.m, b.m.Tx.Dialect()
	err := b.runFunc(ctx, func(up *compile.Node, query string) (string, error) {
		if up != b.n.RowInput() {
			return query, nil
		}
		columns, err := m.Tx.Describe(ctx, query)
		return fmt.Sprintf("SELECT %s FROM %s WHERE %s = %d ORDER BY %s", multiset.List(d, columns), d.Table(net.Table), multiset.Sign, sign, multiset.Order), err
	})
	if err != nil {
		return nil, err
	}
	rows, err := m.Stage(ctx, m.Source)
	if err != nil {
		return nil, err
	}
	if _, err := m.Tx.Exec(ctx, "DROP TABLE "+d.Table(m.Staged)); err != nil {
		return nil, err
	}
	m.Staged = engine.Name{}
	if why := b.whyNotPart(rows.Columns); why != "" {
		return nil, inFull(why)
	}
	return rows, nil
}

// exchange gives the strategy the table's rows that are like those gone or come, less the first and with the second.
func (b *build) exchange(ctx context.Context, gone, came *materialize.Rows) error {
	m, d := b.m, b.m.Tx.Dialect()
	all := func(rows *materialize.Rows) string { return "SELECT * FROM " + d.Table(rows.Table) }
	part := alike(d, gone.Columns, all(gone)+" UNION ALL "+all(came))
	limit := max(b.start.Upkeep.Rows/touchedShare, fewRows)
	old, err := m.Stage(ctx, fmt.Sprintf("SELECT * FROM %s AS _old WHERE %s LIMIT %d", d.Table(m.Target), part.Has("_old"), limit+1))
	if err != nil {
		return err
	}
	if old.Count > limit {
		return inFull("many of its rows are like those that have changed")
	}
	pairs := make([]multiset.Pair, len(old.Columns))
	for i, c := range old.Columns {
		pairs[i] = multiset.Pair{Left: i, Right: i, Type: c.Type}
	}
	kept := multiset.Minus(d, multiset.Rows{Table: old.Table, Columns: old.Columns}, multiset.Rows{Table: gone.Table, Columns: gone.Columns}, pairs)
	rows, err := m.Stage(ctx, "SELECT * FROM ("+kept+") AS _kept UNION ALL "+all(came))
	if err != nil {
		return err
	}
	if rows.Count != old.Count-gone.Count+came.Count {
		return inFull("it gave another result for a row than it did before, so it is not pure")
	}
	b.nothingRead = rows.Count == 0
	why, err := m.Narrow(ctx, b.n.Traits, rows, part)
	if why != "" && err == nil {
		return inFull(why)
	}
	return err
}

// scalarKinds have an equality on every engine.
var scalarKinds = []engine.Kind{
	engine.KindBoolean, engine.KindInteger, engine.KindDecimal, engine.KindFloat, engine.KindText, engine.KindUUID, engine.KindDate, engine.KindTimestamp,
}

// alike is the rows that equal one of a query's in all their scalar columns.
func alike(d *engine.Dialect, columns []engine.Column, query string) (part materialize.Part) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c engine.Column) bool { return !slices.Contains(scalarKinds, d.ParseType(c.Type).Kind) })
	for _, c := range columns {
		part.Columns = append(part.Columns, c.Name)
	}
	part.Has = func(alias string) string {
		same := []string{"TRUE"}
		for _, c := range columns {
			same = append(same, d.SameKey(alias+"."+d.Quote(c.Name), "_changed."+d.Quote(c.Name), c.Type))
		}
		return "EXISTS (SELECT 1 FROM (" + query + ") AS _changed WHERE " + strings.Join(same, " AND ") + ")"
	}
	return part
}
