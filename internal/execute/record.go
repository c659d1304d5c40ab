package execute

import (
	"context"
	"errors"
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
	if len(list) == 0 || b.nothingRead { // no rows are no fault in a delta
		return nil
	}
	columns, err := describe(ctx, b.m.Tx, delta)
	if err == nil {
		_, err = b.r.check(ctx, b.t, b.m.Tx, compile.Source{SQL: b.m.Tx.Dialect().Table(delta), Columns: columns}, list)
	}
	return err
}

var errBackfill = errors.New("the write starts again on a copy of its table, where it can resume")

// checkpoint commits the work so far, which is impossible in the unit's transaction.
func (b *build) checkpoint(ctx context.Context, sofar materialize.Outcome) error {
	if b.shared != nil && !b.t.aside {
		b.t.setAside()
		return errBackfill
	}
	if err := b.commit(ctx, sofar, false); err != nil {
		return err
	}
	b.deltaChecked = false
	return b.storage.begin(ctx, b)
}

// commit checks the target, and commits it together with its record.
func (b *build) commit(ctx context.Context, outcome materialize.Outcome, final bool) error {
	b.t.Counts = outcome
	record := b.record.Clone()
	if err := b.inspect(ctx, record, outcome, final); err != nil {
		return err
	}
	if d := b.m.Delta; d != nil {
		record.Appended.Unfilled = d.Unfilled
	}
	if err := b.noteUpkeep(ctx, record, outcome); err != nil {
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
	if err := b.storage.store(ctx, b, record); err != nil {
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
		b.noteRewrite(record, outcome)
	}
	record.Env, record.Fingerprint, record.Strategy, record.BuiltAt = b.r.Env, n.Fingerprint, n.Settings.Kind, b.r.info.Now
	record.Origin, record.Uses, record.State = b.origin, b.uses, maps.Clone(b.m.State)
	record.Companions = maps.Clone(b.record.Companions)
	if record.Source = b.output; slices.Equal(b.output, record.Columns) {
		record.Source = nil
	}
	record.History = n.Retains()
	if record.History.None && b.usedThis {
		record.History = materialize.History{}
	}
	record.Checks, record.KnewEnv = n.ChecksHash, record.KnewEnv || b.usedEnv || slices.ContainsFunc(n.Hooks, knowsEnv)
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

func knowsEnv(h def.Hook) bool {
	return (h.Func != nil || len(h.Environments) > 0) && h.Phase != def.OnPublish
}
