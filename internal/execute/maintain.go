package execute

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/maintain"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// Where the full query becomes the cheaper way.
const (
	// fewRows cost next to nothing, whatever share of a table they are.
	fewRows = 1000
	// A model runs in full if its inputs' changes are more than 1 in changedShare of their rows,
	// or touch more than 1 in touchedShare of its own.
	changedShare = 20
	touchedShare = 4
	// A table is compared with its last version if its readers read comparedShare times as many rows.
	comparedShare = 50
)

// inFull says why a model must run its full query after all.
type inFull string

func (why inFull) Error() string { return string(why) }

// restate writes a model whose table holds just its query's rows, in the cheapest way that is
// known to be right. It reports false if that is the strategy's own.
func (b *build) restate(ctx context.Context) (done bool, err error) {
	if !b.n.Restates() || !b.inPlace || !slices.Equal(b.output, b.m.Existing) {
		return false, nil
	}
	if b.n.Func != nil && b.t.Delta { // the function was given only some keys, which the strategy knows
		return false, b.logForFollowers(ctx)
	}
	b.t.Delta = false
	if b.upkeep.record.Read > 0 {
		err := b.maintain(ctx)
		why, full := errors.AsType[inFull](err)
		if !full {
			// The transaction may be lost, so the full query gets a new one.
			if err != nil && ctx.Err() == nil {
				b.t.unmaintained = true
				b.t.log.WarnContext(ctx, "could not follow its inputs' changes, so it runs in full", "error", b.n.Redact(err.Error()))
			}
			return true, err
		}
		b.delta.note = "; it ran its full query, because " + string(why)
	}
	if worth, err := b.worthComparing(ctx); !worth || err != nil {
		return false, err
	}
	return true, b.swap(ctx, []maintain.Swap{{Where: "TRUE", Query: b.m.Source}})
}

// worthComparing reports whether a table that runs in full is small enough beside what its readers
// read. They are then told which of its rows have changed, or that none has.
func (b *build) worthComparing(ctx context.Context) (bool, error) {
	read := b.r.followed()[b.n.Key]
	switch {
	case read == 0 || b.t.Scratch || b.start.Upkeep.Rows > max(read/comparedShare, fewRows):
		return false, nil
	case b.r.readInOrder()[b.n]: // changed rows would go to the end, and moved ones stay where they were
		return false, nil
	case b.n.Query == nil:
		return true, nil
	case !b.n.Flattens():
		return false, nil
	}
	tree, err := b.flatten(ctx)
	if errors.As(err, new(*sqltree.Error)) {
		return false, nil
	}
	return err == nil && !sqltree.Sorts(tree), err // a comparison does not see the order of rows
}

// maintain computes again only the rows that its inputs' changes touch.
func (b *build) maintain(ctx context.Context) error {
	logs, err := b.changedInputs()
	if err != nil {
		return err
	}
	changed := map[string]string{}
	var names []string
	var read int64
	for _, up := range slices.SortedFunc(maps.Keys(logs), func(a, b *compile.Node) int { return strings.Compare(a.Key, b.Key) }) {
		rows, err := b.stageChanges(ctx, up, logs[up])
		if err != nil {
			return err
		}
		if rows.Count > 0 {
			changed[quotedName(b.r.tableOf(up).Name)] = quotedName(rows.Table)
		}
		names = append(names, up.Name)
		read += rows.Count
	}
	swaps, err := b.upkeep.plan.Swaps(ctx, changed, b.stageValues)
	if err != nil {
		return err
	}
	for i, s := range swaps {
		if swaps[i].Query, err = b.forEngine(ctx, s.Query); err != nil {
			return err
		}
		if err := b.refuseMost(ctx, s.Where); err != nil {
			return err
		}
	}
	if err := b.swap(ctx, swaps); err != nil {
		return err
	}
	b.t.Delta = true
	b.delta.note = fmt.Sprintf("; it followed %d changed rows of %s", read, strings.Join(names, ", "))
	return nil
}

// changedInputs returns a signed query of the changes of each input that has any.
func (b *build) changedInputs() (map[*compile.Node]string, error) {
	was := b.start.LastRead(b.t.Old)
	switch {
	case b.upkeep.plan == nil:
		return nil, inFull(b.upkeep.record.InFull)
	case b.t.unmaintained:
		return nil, inFull("following its inputs' changes failed")
	case b.t.Scratch || plan.Expired(b.n, b.start, b.r.info.Now):
		return nil, inFull("it is rebuilt whether or not its inputs change")
	case was == nil:
		return nil, inFull("its last build did not finish")
	case !b.inputs.Known() || len(was) != len(b.inputs):
		return nil, inFull("it reads data that has no version")
	}
	logs := map[*compile.Node]string{}
	for _, input := range slices.Sorted(maps.Keys(b.inputs)) {
		if state.SameVersion(was[input], b.inputs[input]) {
			continue
		}
		key, isModel := state.InputModel(input)
		if !isModel {
			return nil, inFull("its external data has changed")
		}
		up := b.r.Graph.Node(key)
		if up == nil {
			return nil, inFull("a model that is not loaded has changed")
		}
		if why := b.obstacle(up); why != "" {
			return nil, inFull(why)
		}
		since := b.changesOf(up, was[input])
		if since.Kind != changes.Rows {
			return nil, inFull("not all the changes of " + up.Name + " were recorded")
		}
		logs[up] = since.Signed
	}
	return logs, nil
}

// stageChanges stages the rows that an input has gained or lost.
func (b *build) stageChanges(ctx context.Context, up *compile.Node, log string) (*materialize.Rows, error) {
	d, table := b.m.Tx.Dialect(), b.r.tableOf(up)
	limit := max(b.upkeep.record.Read/changedShare, fewRows)
	// Made from the input itself, they have its collations too.
	rows, err := b.m.Stage(ctx, fmt.Sprintf("SELECT * FROM (SELECT * FROM %s WHERE FALSE UNION ALL SELECT %s FROM (%s) AS _log) AS _changed LIMIT %d",
		d.Table(table.Name), multiset.List(d, table.Columns), log, limit+1))
	if err != nil {
		return nil, err
	}
	if rows.Count > limit {
		return nil, inFull("many rows of " + up.Name + " have changed")
	}
	b.upkeep.tables[quotedName(rows.Table)] = rows.Columns
	return rows, nil
}

// textTellsApart reports whether rows that differ have different texts. That of a union leaves out its tag.
func textTellsApart(d *engine.Dialect, columns []engine.Column) bool {
	return !slices.ContainsFunc(columns, func(c engine.Column) bool {
		return d.ParseType(c.Type).Contains(func(t engine.Type) bool { return t.Kind == engine.KindUnion || t.Name == "variant" })
	})
}

func (b *build) forEngine(ctx context.Context, query string) (string, error) {
	query, err := b.r.Compiler.ForEngine(ctx, b.m.Tx.Dialect(), query, b.upkeep.tables)
	if refusal, ok := errors.AsType[*sqltree.Error](err); ok {
		return "", inFull("a part of its query has no translation: " + refusal.Message)
	}
	return query, err
}

// stageValues is a maintain.Stager.
func (b *build) stageValues(ctx context.Context, query string) (maintain.Values, error) {
	query, err := b.forEngine(ctx, query)
	if err != nil {
		return maintain.Values{}, err
	}
	rows, err := b.m.Stage(ctx, query)
	if err != nil || rows.Count == 0 {
		return maintain.Values{}, err
	}
	d, typ := b.m.Tx.Dialect(), rows.Columns[0].Type
	v := maintain.Values{Table: quotedName(rows.Table), Count: rows.Count}
	b.upkeep.tables[v.Table] = rows.Columns
	var known int64
	var least, greatest sql.NullString
	list, dest := "count("+maintain.KeyColumn+")", []any{&known}
	if d.SQL == sqltree.DuckDB && slices.Contains([]string{"DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}, typ) {
		list += fmt.Sprintf(", min(%s)::VARCHAR, max(%[1]s)::VARCHAR", maintain.KeyColumn)
		dest = append(dest, &least, &greatest)
	}
	if err := store.QueryRow(ctx, b.m.Tx, "SELECT "+list+" FROM "+d.Table(rows.Table), nil, dest...); err != nil {
		return v, err
	}
	v.Null = known < v.Count
	if least.Valid {
		v.Min = d.Cast("'"+least.String+"'", typ)
		v.Max = d.Cast("'"+greatest.String+"'", typ)
	}
	return v, nil
}

// refuseMost asks for the full query if a swap would take in much of a large table.
func (b *build) refuseMost(ctx context.Context, where string) error {
	limit := max(b.start.Upkeep.Rows/touchedShare, b.upkeep.record.Read/changedShare, fewRows)
	if b.start.Upkeep.Rows <= limit {
		return nil
	}
	touched, err := b.count(ctx, b.m.Tx.Dialect().Table(b.m.Target)+" WHERE "+where)
	if err == nil && touched > limit {
		return inFull("the changes touch many of its rows")
	}
	return err
}

func (b *build) logForFollowers(ctx context.Context) error {
	// A push of a replaced table makes its own comparison, which finds updates.
	if b.r.followed()[b.n.Key] == 0 || b.n.Push != nil {
		return nil
	}
	return b.openLog(ctx)
}

// swap puts each query's rows in the place of some of the table's, unless they are the same.
func (b *build) swap(ctx context.Context, swaps []maintain.Swap) error {
	if err := b.logForFollowers(ctx); err != nil {
		return err
	}
	for _, s := range swaps {
		rows, err := b.m.Stage(ctx, s.Query)
		if err != nil {
			return err
		}
		if !slices.Equal(rows.Columns, b.m.Existing) {
			return fmt.Errorf("the rows computed again have the columns %v, not %v", rows.Columns, b.m.Existing)
		}
		if err := b.overwrite(ctx, s.Where, rows); err != nil {
			return err
		}
	}
	return nil
}

// overwrite leaves the rows that stay the same where they are, if readers would be told of them.
func (b *build) overwrite(ctx context.Context, where string, rows *materialize.Rows) error {
	d := b.m.Tx.Dialect()
	if b.capture == nil || !textTellsApart(d, rows.Columns) {
		return b.m.Overwrite(ctx, where, rows)
	}
	hash := d.RowHash(rows.Columns)
	differing, err := b.m.Stage(ctx, fmt.Sprintf(
		"SELECT __il_hash FROM (SELECT %s AS __il_hash, -1 AS __il_n FROM %s WHERE %s UNION ALL SELECT %[1]s, 1 FROM %[4]s) AS _rows GROUP BY __il_hash HAVING sum(__il_n) <> 0",
		hash, d.Table(b.m.Target), where, d.Table(rows.Table)))
	if err != nil || differing.Count == 0 {
		return err
	}
	differs := hash + " IN (SELECT __il_hash FROM " + d.Table(differing.Table) + ")"
	if rows, err = b.m.Stage(ctx, "SELECT * FROM "+d.Table(rows.Table)+" WHERE "+differs); err != nil {
		return err
	}
	if err := b.m.Delete(ctx, where+" AND "+differs); err != nil {
		return err
	}
	return b.m.Insert(ctx, rows)
}
