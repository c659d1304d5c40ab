package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/materialize"
)

// stageByKey runs a Go model over the rows of the keys that its inputs' changes touch.
func (b *build) stageByKey(ctx context.Context) (given string, err error) {
	keys, err := b.touchedKeys(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("the rows of %d changed keys", keys.Count), b.stageKeys(ctx, keys)
}

// changesForFunc returns the changes of each of a Go model's inputs that has any. There is at least one.
func (b *build) changesForFunc(obstacle func(*compile.Node) string) ([]inputLog, error) {
	if why := b.n.WhyNotMaintained(); why != "" {
		return nil, inFull(why)
	}
	if b.shared == nil {
		return nil, inFull("it is built from nothing")
	}
	logs, err := b.changedInputs(func(up *compile.Node) string {
		if !slices.Contains(b.n.Parents, up) || b.readsThroughView(up) {
			return "it reads " + up.Name + " through a view"
		}
		return obstacle(up)
	})
	if err == nil && len(logs) == 0 {
		return nil, inFull("none of its inputs has changed")
	}
	return logs, err
}

// touchedKeys stages the keys of the inputs' changed rows.
func (b *build) touchedKeys(ctx context.Context) (*materialize.Rows, error) {
	logs, err := b.changesForFunc(func(*compile.Node) string { return "" })
	if err != nil {
		return nil, err
	}
	b.t.Followed = 0
	queries := make([]string, len(logs))
	for i, log := range logs {
		if queries[i], err = b.keysIn(ctx, log); err != nil {
			return nil, err
		}
	}
	return b.m.Stage(ctx, "SELECT DISTINCT * FROM ("+strings.Join(queries, " UNION ALL ")+") AS _keys")
}

// readsThroughView reports whether an input also reaches the model through another, whose rows may have other keys.
func (b *build) readsThroughView(up *compile.Node) bool {
	var reaches func(view *compile.Node) bool
	reaches = func(view *compile.Node) bool {
		return view.Virtual() && (slices.Contains(view.Parents, up) || slices.ContainsFunc(view.Parents, reaches))
	}
	return slices.ContainsFunc(b.n.Parents, reaches)
}

// keysIn returns a query for the keys of an input's changes.
func (b *build) keysIn(ctx context.Context, log inputLog) (string, error) {
	up := log.input
	d, table := b.m.Tx.Dialect(), b.r.tableOf(up)
	key, ok := keyColumns(b.n, b.columnsRead(up))
	if !ok {
		return "", inFull(up.Name + " has changed, and lacks the key")
	}
	logged, err := b.count(ctx, "("+log.signed+") AS _log")
	if err != nil {
		return "", err
	}
	b.t.Followed += logged
	if logged > max(table.Upkeep.Rows, bulkChanges) {
		return "", inFull("most rows of " + up.Name + " have changed")
	}
	list := make([]string, len(key))
	for i, c := range key {
		stored, ok := contract.Find(b.m.Existing, c.Name)
		if !ok || d.ParseType(stored.Type).Kind != d.ParseType(c.Type).Kind {
			return "", inFull("its rows lack " + c.Name + ", or have it in another type")
		}
		list[i] = d.Quote(c.Name) + " AS " + d.Quote(stored.Name)
	}
	query := "SELECT " + strings.Join(list, ", ") + " FROM (" + log.signed + ") AS _log"
	own, err := b.n.TenantCondition(d, up, table.Columns)
	if own != "" {
		query += " WHERE " + own
	}
	return query, err
}

// columnsRead returns the columns of a stored input that the function is given.
func (b *build) columnsRead(up *compile.Node) []engine.Column {
	reads := b.n.ReadsOf(up)
	return slices.DeleteFunc(slices.Clone(b.r.tableOf(up).Columns), func(c engine.Column) bool {
		return reads != nil && !slices.ContainsFunc(reads, func(name string) bool { return strings.EqualFold(name, c.Name) })
	})
}

func keyColumns(n *compile.Node, columns []engine.Column) (key []engine.Column, ok bool) {
	for _, name := range n.IndependentBy {
		c, ok := contract.Find(columns, name)
		if !ok {
			return nil, false
		}
		key = append(key, c)
	}
	return key, true
}

// stageKeys runs the function over the rows of some keys, and has the strategy take its output for just those.
func (b *build) stageKeys(ctx context.Context, keys *materialize.Rows) error {
	m, d := b.m, b.m.Tx.Dialect()
	cut := func(up *compile.Node, query string) (string, error) {
		columns, err := m.Tx.Describe(ctx, query)
		key, ok := keyColumns(b.n, columns)
		if err != nil || !ok {
			return query, err
		}
		same := make([]string, len(key))
		for i, c := range key {
			same[i] = d.SameKey("_input."+d.Quote(c.Name), "_keys."+d.Quote(keys.Columns[i].Name), c.Type)
		}
		touched := " WHERE EXISTS (SELECT 1 FROM " + d.Table(keys.Table) + " AS _keys WHERE " + strings.Join(same, " AND ") + ")"
		if !up.Traits.Overwrites {
			return "SELECT * FROM (" + query + ") AS _input" + touched, nil
		}
		// Its query may sort its rows, and the function may count on that.
		return "SELECT " + multiset.List(d, columns) + " FROM (SELECT _rows.*, row_number() OVER () AS " + multiset.Order + " FROM (" + query + ") AS _rows) AS _input" +
			touched + " ORDER BY " + multiset.Order, nil
	}
	if err := b.runFunc(ctx, cut); err != nil {
		return err
	}
	output, err := m.Tx.Describe(ctx, m.Source)
	if err != nil {
		return err
	}
	why := b.whyNotPart(output)
	if why == "" {
		why, err = m.NarrowToKeys(ctx, b.n.Traits, keys)
	}
	if err != nil || why == "" {
		return err
	}
	_, err = m.Tx.Exec(ctx, "DROP TABLE "+d.Table(m.Staged))
	return cmp.Or[error](err, inFull(why))
}

// whyNotPart says why what the function has given for some rows cannot join the rest, or returns "".
func (b *build) whyNotPart(output []engine.Column) string {
	switch {
	case b.usedThis:
		return "it reads its own table"
	case !slices.Equal(output, b.start.Output()):
		return "its columns have changed"
	}
	return ""
}
