package execute

import (
	"cmp"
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
	// or touch half of its own, or 1 in touchedShare if those are many.
	changedShare = 20
	touchedShare = 4
	// A table that runs in full is compared with its last version, and the rows that are out of
	// place are matched up if its readers read matchedShare times as many.
	matchedShare = 40
	// After an attempt that saved nothing, one in retryEvery writes tries again.
	retryEvery = 8
)

// inFull says why a model must run its full query after all.
type inFull string

func (why inFull) Error() string { return string(why) }

const errTouchesMost inFull = "the changes touch many of its rows"

// errUntouched means that the inputs' changes bear on none of the model's rows.
var errUntouched = errors.New("no row is touched")

// narrow gives the strategy only the rows that the inputs' changes touch, where that is known to be right.
func (b *build) narrow(ctx context.Context) (untouched bool, err error) {
	if b.n.Query == nil { // stage has seen to it
		return false, nil
	}
	b.t.Delta = false
	if b.upkeep.record.Read == 0 || b.m.Existing == nil && !b.n.Delta {
		return false, nil
	}
	err = b.maintain(ctx)
	if why, full := errors.AsType[inFull](err); full {
		b.note = "; it ran its full query, because " + string(why)
		return false, nil
	}
	if untouched = errors.Is(err, errUntouched); err == nil || untouched {
		b.t.Delta = true
		return untouched, nil
	}
	// The transaction may be lost, so the full query gets a new one.
	if ctx.Err() == nil {
		b.t.unmaintained = true
		b.t.log.WarnContext(ctx, "could not follow its inputs' changes, so it runs in full", "error", b.n.Redact(err.Error()))
	}
	return false, err
}

// compareLimit returns the Build.CompareLimit of a table that is replaced.
func (b *build) compareLimit() int64 {
	n, read := b.n, b.r.followed()[b.n.Key]
	switch {
	case b.r.opts.MaintainFrom < 0 || !n.Traits.Overwrites || b.t.Delta || b.t.Scratch || !b.inPlace || n.WhyWhole() != "" || !slices.Equal(b.output, b.m.Existing):
		return 0
	case read == 0 && b.inputs.Known() || !b.r.hasReaders()[n]:
		return 0
	case read > 0 && (b.start.Upkeep.Changed <= max(read/changedShare, 2*fewRows) || b.retries()):
		return max(read/matchedShare, fewRows)
	}
	return 1 // its readers are at least skipped if it is the same
}

func (b *build) retries() bool { return state.Seq(b.start.Version)%retryEvery == 0 }

// maintain computes again only the rows that its inputs' changes touch, and makes them the source.
func (b *build) maintain(ctx context.Context) error {
	if b.upkeep.plan == nil {
		return inFull(b.upkeep.record.InFull)
	}
	logs, err := b.changedInputs(b.obstacle)
	if err != nil {
		return err
	}
	if !slices.Equal(b.output, b.start.Output()) {
		return inFull("its columns have changed")
	}
	changed := map[string]string{}
	var names []string
	var read int64
	for _, log := range logs {
		rows, err := b.stageChanges(ctx, log.input, log.signed)
		if err != nil {
			return err
		}
		if rows.Count > 0 {
			changed[quotedName(b.r.tableOf(log.input).Name)] = quotedName(rows.Table)
		}
		names = append(names, log.input.Name)
		read += rows.Count
	}
	// Finding the keys can cost as much as the query, so it is not done again just to learn the same.
	if tooMany := b.start.Upkeep.TooMany; tooMany > 0 && read >= tooMany && !b.retries() {
		b.upkeep.record.TooMany = tooMany
		return errTouchesMost
	}
	b.t.Followed = read
	b.note = fmt.Sprintf("; it followed %d changed rows of %s", read, strings.Join(names, ", "))
	swap, err := b.upkeep.plan.Swap(ctx, changed, b.stageValues)
	if swap == nil {
		return cmp.Or(err, errUntouched)
	}
	query, err := b.forEngine(ctx, swap.Query)
	if err != nil {
		return err
	}
	if err := b.refuseMost(ctx, swap.Where, read); err != nil {
		return err
	}
	rows, err := b.m.Stage(ctx, query)
	if err != nil {
		return err
	}
	if !slices.Equal(rows.Columns, b.output) {
		return inFull("the rows computed again have other types")
	}
	b.nothingRead = rows.Count == 0
	why, err := b.m.Narrow(ctx, b.n.Traits, rows, materialize.Part{Columns: swap.Columns, Has: func(string) string { return swap.Where }})
	if why != "" && err == nil {
		return inFull(why)
	}
	return err
}

// inputLog is a signed query of an input's changes.
type inputLog struct {
	input  *compile.Node
	signed string
}

// changedInputs returns the changes of each input that has any. obstacle says why an input's are of no use.
func (b *build) changedInputs(obstacle func(*compile.Node) string) ([]inputLog, error) {
	was := b.lastRead()
	switch {
	case b.start == nil || b.m.Existing == nil:
		return nil, inFull("it is built from nothing")
	case b.t.unmaintained:
		return nil, inFull("following its inputs' changes failed")
	case b.t.Action != plan.Keep || b.t.BelowRebuild:
		return nil, inFull("its definition, or one above it, has changed")
	case b.t.Scratch || plan.Expired(b.n, b.start, b.r.info.Now):
		return nil, inFull("it is rebuilt whether or not its inputs change")
	case b.start.Reads == nil || b.record.Partial:
		return nil, inFull("its last build did not finish")
	case !b.inputs.Known() || len(was) != len(b.inputs):
		return nil, inFull("it reads data that has no version")
	}
	var logs []inputLog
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
		if b.needsOrderOf(up) {
			return nil, inFull("it may depend on the order of the rows of " + up.Name)
		}
		if why := obstacle(up); why != "" {
			return nil, inFull(why)
		}
		since := b.changesOf(up, was[input])
		if since.Kind != changes.Rows {
			return nil, inFull(unrecorded(up))
		}
		logs = append(logs, inputLog{up, since.Signed})
	}
	return logs, nil
}

func unrecorded(up *compile.Node) string {
	if why := up.Unlogged(); why != "" {
		return up.Name + " " + why
	}
	return "not all the changes of " + up.Name + " were recorded"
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
	isTime := slices.Contains([]string{"DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}, typ)
	if d.SQL == sqltree.DuckDB && (isTime || d.ParseType(typ).Kind == engine.KindInteger) {
		list += fmt.Sprintf(", min(%s)::VARCHAR, max(%[1]s)::VARCHAR", maintain.KeyColumn)
		dest = append(dest, &least, &greatest)
	}
	if err := store.QueryRow(ctx, b.m.Tx, "SELECT "+list+" FROM "+d.Table(rows.Table), nil, dest...); err != nil {
		return v, err
	}
	v.Null = known < v.Count
	if least.Valid {
		v.Time = isTime
		v.Min = d.Cast("'"+least.String+"'", typ)
		v.Max = d.Cast("'"+greatest.String+"'", typ)
	}
	return v, nil
}

// refuseMost asks for the full query if a swap would take in much of the table, and so of what it reads.
func (b *build) refuseMost(ctx context.Context, where string, changed int64) error {
	rows, read := b.start.Upkeep.Rows, b.upkeep.record.Read
	if read <= buildRows {
		return nil
	}
	limit := rows / 2
	if rows > read/changedShare { // writing them counts too
		limit = rows / touchedShare
	}
	touched, err := b.count(ctx, b.m.Tx.Dialect().Table(b.m.Target)+" WHERE "+where)
	if err == nil && touched > limit {
		b.upkeep.record.TooMany = changed
		return errTouchesMost
	}
	return err
}

func (b *build) count(ctx context.Context, from string) (n int64, err error) {
	err = store.QueryRow(ctx, b.m.Tx, "SELECT count(*) FROM "+from, nil, &n)
	return n, err
}
