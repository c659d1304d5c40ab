package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// stageByKey runs a Go model over the rows of the keys that its inputs' changes
// touch. It reports false, and leaves nothing staged, if all rows must be computed.
func (b *build) stageByKey(ctx context.Context) (bool, error) {
	b.t.Delta = false
	keys, why, err := b.touchedKeys(ctx)
	if err == nil && why == "" {
		why, err = b.stageKeys(ctx, keys)
	}
	switch {
	case err != nil:
		return false, err
	case why != "":
		b.delta.note = "; it was given all rows, because " + why
		return false, nil
	}
	b.t.Delta = true
	b.delta.note = fmt.Sprintf("; it was given the rows of %d changed keys", keys.Count)
	return true, nil
}

// touchedKeys stages the keys of the inputs' changed rows, or says why they are not enough.
func (b *build) touchedKeys(ctx context.Context) (keys *materialize.Rows, why string, err error) {
	inputs, why := b.n.KeyedInputs()
	was := b.lastRead()
	switch {
	case why != "":
		return nil, why, nil
	case b.start == nil || b.m.Existing == nil || b.shared == nil || b.record.Partial || b.start.Reads == nil:
		return nil, "it is built from nothing", nil
	case b.t.Action != plan.Keep || b.t.BelowRebuild || len(was) != len(b.inputs):
		return nil, "its definition, or one above it, has changed", nil
	case !b.inputs.Known():
		return nil, "it reads data that has no version", nil
	case plan.Expired(b.n, b.start, b.r.info.Now):
		return nil, "it is rebuilt whether or not its inputs change", nil
	}
	var logs []string
	for _, input := range slices.Sorted(maps.Keys(b.inputs)) {
		if state.SameVersion(was[input], b.inputs[input]) {
			continue
		}
		key, _ := state.InputModel(input)
		i := slices.IndexFunc(inputs, func(up *compile.Node) bool { return up.Key == key })
		if i < 0 || b.readsThroughView(inputs[i]) {
			return nil, "an input has changed that does not record its changes", nil
		}
		log, why, err := b.keysIn(ctx, inputs[i], was[input])
		if why != "" || err != nil {
			return nil, why, err
		}
		logs = append(logs, log)
	}
	if len(logs) == 0 {
		return nil, "none of its inputs has changed", nil
	}
	keys, err = b.m.Stage(ctx, "SELECT DISTINCT * FROM ("+strings.Join(logs, " UNION ALL ")+") AS _keys")
	return keys, "", err
}

// readsThroughView reports whether an input also reaches the model through another, whose rows may have other keys.
func (b *build) readsThroughView(up *compile.Node) bool {
	var reaches func(view *compile.Node) bool
	reaches = func(view *compile.Node) bool {
		return view.Virtual() && (slices.Contains(view.Parents, up) || slices.ContainsFunc(view.Parents, reaches))
	}
	return slices.ContainsFunc(b.n.Parents, reaches)
}

// keysIn returns a query for the keys of an input's changes since a version.
func (b *build) keysIn(ctx context.Context, up *compile.Node, version string) (query, why string, err error) {
	d, table := b.m.Tx.Dialect(), b.r.tableOf(up)
	given := slices.DeleteFunc(slices.Clone(table.Columns), func(c engine.Column) bool {
		reads := b.n.ReadsOf(up)
		return reads != nil && !slices.ContainsFunc(reads, func(name string) bool { return strings.EqualFold(name, c.Name) })
	})
	key, ok := keyColumns(b.n, given)
	if !ok {
		return "", up.Name + " has changed, and lacks the key", nil
	}
	since := b.changesOf(up, version)
	if since.Kind != changes.Rows {
		return "", "not all the changes of " + up.Name + " were recorded", nil
	}
	if bulk, err := b.outnumbers(ctx, since.Signed, table); bulk || err != nil {
		return "", "most rows of " + up.Name + " have changed", err
	}
	list := make([]string, len(key))
	for i, c := range key {
		stored, ok := contract.Find(b.m.Existing, c.Name)
		if !ok || d.ParseType(stored.Type).Kind != d.ParseType(c.Type).Kind {
			return "", "its rows lack " + c.Name + ", or have it in another type", nil
		}
		list[i] = d.Quote(c.Name) + " AS " + d.Quote(stored.Name)
	}
	query = "SELECT " + strings.Join(list, ", ") + " FROM (" + since.Signed + ") AS _log"
	own, err := b.n.TenantCondition(d, up, table.Columns)
	if own != "" {
		query += " WHERE " + own
	}
	return query, "", err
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
func (b *build) stageKeys(ctx context.Context, keys *materialize.Rows) (why string, err error) {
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
		return "", err
	}
	output, err := m.Tx.Describe(ctx, m.Source)
	switch {
	case err != nil:
	case b.usedThis:
		why = "it reads its own table"
	case !slices.Equal(output, b.start.Output()):
		why = "its columns have changed"
	default:
		why, err = m.Part(ctx, b.n.Traits, keys)
	}
	if err == nil && why != "" {
		_, err = m.Tx.Exec(ctx, "DROP TABLE "+d.Table(m.Staged))
	}
	return why, err
}
