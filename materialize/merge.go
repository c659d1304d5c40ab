package materialize

import (
	"context"

	"github.com/interlace-go/interlace/engine"
)

// applier is a strategy that writes staged rows.
type applier interface {
	apply(ctx context.Context, b *Build, rows *Rows) error
}

func stageAndApply(ctx context.Context, b *Build, a applier) (Outcome, error) {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return b.outcome(a.apply(ctx, b, rows))
}

// createOrApply is for strategies whose first build is the source itself. That
// needs no working table: if a check fails, the new table is never published.
func createOrApply(ctx context.Context, b *Build, a applier, key []string, nulls NullKeys) (Outcome, error) {
	if b.exists() || b.Foreign {
		return stageAndApply(ctx, b, a)
	}
	if err := b.create(ctx); err != nil {
		return Outcome{}, err
	}
	if len(key) > 0 && !b.givenUnique(key, nulls) {
		columns, err := b.columns(ctx)
		if err != nil {
			return Outcome{}, err
		}
		if err := b.CheckKey(ctx, &Rows{Table: b.Target, Columns: columns, Count: b.written.Inserted}, key, nulls); err != nil {
			return Outcome{}, err
		}
	}
	return b.outcome(b.CheckDelta(ctx, b.Target))
}

// admit runs the delta checks on rows, as the source gave them, and aligns them with Target.
func (b *Build) admit(ctx context.Context, rows *Rows, policy SchemaPolicy, own ...engine.Column) (*Rows, error) {
	if rows.Count > 0 || !rows.remainder { // that nothing is new is no fault
		if err := b.CheckDelta(ctx, rows.Table); err != nil {
			return nil, err
		}
	}
	b.State.set(stateOwn, ownLabel(own))
	return b.Align(ctx, rows, policy, own...)
}

func (b *Build) admitKeyed(ctx context.Context, rows *Rows, key []string, nulls NullKeys, policy SchemaPolicy, own ...engine.Column) (*Rows, error) {
	if err := b.CheckKey(ctx, rows, key, nulls); err != nil {
		return nil, err
	}
	return b.admit(ctx, rows, policy, own...)
}

// Merge updates the rows whose key is in the source, inserts new keys, and
// keeps those that the source lacks.
type Merge struct {
	// Key names the columns that identify a row. It is required.
	Key            []string
	NullKeys       NullKeys
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (m Merge) Settings() (Settings, error) {
	return newSettings("merge").key(m.Key, m.NullKeys).policy(m.OnSchemaChange).done()
}

// Traits implements [Describer].
func (m Merge) Traits() Traits {
	t := tableTraits(StoreUpsert, m.Key, m.OnSchemaChange)
	t.AcceptsDelta = true
	return t
}

// Shape implements [Shaper].
func (m Merge) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return m.OnSchemaChange.shape(d, source, existing)
}

// Write implements [Materializer].
func (m Merge) Write(ctx context.Context, b *Build) (Outcome, error) {
	return createOrApply(ctx, b, m, m.Key, m.NullKeys)
}

func (m Merge) apply(ctx context.Context, b *Build, rows *Rows) error {
	rows, err := b.admitKeyed(ctx, rows, m.Key, m.NullKeys, m.OnSchemaChange)
	if err != nil {
		return err
	}
	if err := b.checkCarriedKey(ctx, m.Key, "TRUE"); err != nil {
		return err
	}
	return b.Upsert(ctx, rows, m.Key)
}

// FullMerge is [Merge] for a source that holds every row: it also deletes the
// keys that the source lacks. Unlike [Replace], it writes only what changed.
type FullMerge struct {
	// Key names the columns that identify a row. It is required.
	Key            []string
	NullKeys       NullKeys
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (m FullMerge) Settings() (Settings, error) {
	return newSettings("full_merge").key(m.Key, m.NullKeys).policy(m.OnSchemaChange).done()
}

// Traits implements [Describer].
func (m FullMerge) Traits() Traits {
	t := tableTraits(StoreUpsert, m.Key, m.OnSchemaChange)
	t.RemovesMissing = true
	t.History = History{None: true}
	return t
}

// Shape implements [Shaper].
func (m FullMerge) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return m.OnSchemaChange.shape(d, source, existing)
}

// Write implements [Materializer].
func (m FullMerge) Write(ctx context.Context, b *Build) (Outcome, error) {
	return createOrApply(ctx, b, m, m.Key, m.NullKeys)
}

func (m FullMerge) apply(ctx context.Context, b *Build, rows *Rows) error {
	rows, err := b.admitKeyed(ctx, rows, m.Key, m.NullKeys, m.OnSchemaChange)
	if err != nil {
		return err
	}
	present, err := b.HasKey(ctx, rows, m.Key)
	if err != nil {
		return err
	}
	if err := b.Delete(ctx, b.InPart()+" AND NOT "+present); err != nil {
		return err
	}
	if err := b.checkCarriedKey(ctx, m.Key, "TRUE"); err != nil {
		return err
	}
	return b.Upsert(ctx, rows, m.Key)
}

// DeleteInsert deletes the rows whose key is in the source, then inserts the
// source. To delete a span of time instead, see [Windowed] and [Cursor].
type DeleteInsert struct {
	// Key names the columns that identify a row. It is required.
	Key            []string
	NullKeys       NullKeys
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (m DeleteInsert) Settings() (Settings, error) {
	return newSettings("delete_insert").key(m.Key, m.NullKeys).policy(m.OnSchemaChange).done()
}

// Traits implements [Describer].
func (m DeleteInsert) Traits() Traits {
	return tableTraits(StoreGroups, m.Key, m.OnSchemaChange)
}

// Shape implements [Shaper].
func (m DeleteInsert) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return m.OnSchemaChange.shape(d, source, existing)
}

// Write implements [Materializer].
func (m DeleteInsert) Write(ctx context.Context, b *Build) (Outcome, error) {
	return createOrApply(ctx, b, m, m.Key, m.NullKeys)
}

func (m DeleteInsert) apply(ctx context.Context, b *Build, rows *Rows) error {
	rows, err := b.admitKeyed(ctx, rows, m.Key, m.NullKeys, m.OnSchemaChange)
	if err != nil {
		return err
	}
	if len(b.missing(rows)) > 0 { // their stored values would go with the old rows
		return b.Upsert(ctx, rows, m.Key)
	}
	present, err := b.HasKey(ctx, rows, m.Key)
	if err != nil {
		return err
	}
	return b.Overwrite(ctx, present, rows)
}
