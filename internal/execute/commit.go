package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

func (b *build) checkDelta(ctx context.Context, delta engine.Name) error {
	b.deltaChecked = true
	list := b.r.checksOf(b.t, deltaStage)
	if len(list) == 0 || b.delta.fresh != nil && b.delta.fresh.Count == 0 { // no rows are no fault in a delta
		return nil
	}
	columns, err := describe(ctx, b.m.Tx, delta)
	if err == nil {
		_, err = b.r.check(ctx, b.t, b.m.Tx, compile.Source{SQL: b.m.Tx.Dialect().Table(delta), Columns: columns}, list)
	}
	return err
}

func (b *build) checkpoint(ctx context.Context, sofar materialize.Outcome) error {
	if err := b.commit(ctx, sofar, false); err != nil {
		return err
	}
	b.deltaChecked = false
	return b.begin(ctx)
}

// commit checks the target, and commits it together with its record.
func (b *build) commit(ctx context.Context, outcome materialize.Outcome, final bool) error {
	b.t.Counts = outcome
	record := b.record.Clone()
	if err := b.inspect(ctx, record, outcome, final); err != nil {
		return err
	}
	if err := b.noteAppended(ctx, record); err != nil {
		return err
	}
	if final && b.m.Staged != (engine.Name{}) {
		b.scratch = append(b.scratch, b.m.Staged)
	}
	if err := b.dropScratch(ctx, b.m.Tx); err != nil {
		return err
	}
	b.describeWrite(record, outcome, final)
	if err := b.closeLog(ctx, record); err != nil {
		return err
	}
	if err := b.store(ctx, record); err != nil {
		return err
	}
	b.record, b.stored = record.Clone(), true
	if record.Complete() {
		b.t.table, b.t.moved = record, record.Version != versionOf(b.t.old)
	}
	return nil
}

// inspect runs the contract, the blocking checks and the hooks that follow them.
func (b *build) inspect(ctx context.Context, record *state.Table, outcome materialize.Outcome, final bool) (err error) {
	r, t, n, tx := b.r, b.t, b.n, b.m.Tx
	if n.Readable() {
		if record.Columns, err = describe(ctx, tx, b.m.Target); err != nil {
			return err
		}
		if err := r.Types.Verify(ctx, n.DB, n.Def, b.output, record.Columns); err != nil {
			return err
		}
		stages := blockStage
		if !b.deltaChecked && !outcome.Unchanged {
			stages |= deltaStage
		}
		list := r.checksOf(t, stages)
		if !final { // a rule about the whole table cannot judge a part of it that nobody reads yet
			if b.record.Partial || !b.inPlace {
				list = r.checksOf(t, stages&deltaStage)
			}
		}
		results, err := r.check(ctx, t, tx, compile.Source{SQL: tx.Dialect().Table(b.m.Target), Columns: record.Columns}, list)
		if err != nil {
			return err
		}
		record.Measures = measures(record.Measures, results)
	}
	if !final || !n.HasHooks(def.AfterWrite) {
		return nil
	}
	if err := r.hooks(ctx, t, def.AfterWrite, tx, b.m.Target); err != nil || !n.Readable() {
		return err
	}
	record.Columns, err = describe(ctx, tx, b.m.Target)
	return err
}

// describeWrite brings the record up to date with what was written.
func (b *build) describeWrite(record *state.Table, outcome materialize.Outcome, final bool) {
	n := b.n
	unchanged := outcome.Unchanged && b.start != nil && record.Version == b.start.Version &&
		slices.Equal(record.Columns, b.start.Columns) && !n.HasHooks(def.BeforeWrite, def.AfterWrite)
	if !unchanged {
		record.Version = state.NextVersion(record.Version)
		record.Rewrites = addRewrite(record.Rewrites, state.Rewrite{
			Seq: state.Seq(record.Version), Windows: union(slices.Concat(outcome.Windows, b.m.Stale)), Ranges: widest(outcome.Ranges, b.m.StaleRanges),
		})
	}
	record.Env, record.Fingerprint, record.Strategy, record.BuiltAt = b.r.Env, n.Fingerprint, n.Settings.Kind, b.r.info.Now
	record.Origin, record.Uses, record.State = b.origin, b.uses, maps.Clone(b.m.State)
	record.Companions, record.Orphan = maps.Clone(b.record.Companions), false
	if record.Source = b.output; slices.Equal(b.output, record.Columns) {
		record.Source = nil
	}
	record.History = n.Retains()
	if record.History.None && b.usedThis {
		record.History = materialize.History{}
	}
	record.Checks, record.KnewEnv = n.ChecksHash, record.KnewEnv || b.usedEnv || slices.ContainsFunc(n.Hooks, writesInGo)
	record.Reads, record.Began, record.Earlier, record.Partial = nil, nil, nil, !final && (record.Partial || !b.inPlace)
	if record.Partial {
		record.Began = b.inputs
	} else if !final {
		record.Began = b.lastRead()
	}
	if final {
		record.Reads, record.Pending = b.inputs, false
	}
}

func writesInGo(h def.Hook) bool { return h.Func != nil && h.Phase != def.OnPublish }

// store commits the transaction and the record: together if they are in one
// database, and otherwise in an order that a crash cannot make wrong.
func (b *build) store(ctx context.Context, record *state.Table) error {
	if g := b.t.group; g != nil {
		g.records.AddTable(record)
		return nil
	}
	tx := b.m.Tx
	var batch state.Batch
	if b.stored {
		batch.DeleteTable(record)
	}
	batch.AddTable(record)
	together := b.n.Engine == "" && b.intent == nil
	var err error
	switch {
	case together:
		err = batch.Write(ctx, tx)
	case b.intent != nil:
		err = state.Mark(ctx, tx, b.intent, record)
	}
	if err == nil {
		err = tx.Commit()
	}
	if err != nil || together {
		return err
	}
	return b.r.Store.Commit(context.WithoutCancel(ctx), &batch)
}

// warn runs the checks that cannot block.
func (b *build) warn(ctx context.Context) error {
	t := b.t
	this := compile.Source{SQL: b.n.DB.Dialect().Table(t.table.Name), Columns: t.table.Columns}
	results, err := b.r.check(ctx, t, b.n.DB, this, b.r.checksOf(t, warnStage))
	measured := measures(maps.Clone(t.table.Measures), results)
	if err != nil || maps.Equal(measured, t.table.Measures) {
		return err
	}
	record := t.table.Clone()
	record.Measures, t.table = measured, record
	// The write stands, so this must not pass for its failure and have it repeated.
	if err := b.r.Store.PutTable(ctx, record); err != nil {
		t.log.WarnContext(ctx, "could not record what the checks measured", "error", err)
	}
	return nil
}
