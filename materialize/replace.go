package materialize

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
)

// Replace makes the table hold the source's rows and no others. It is the default.
type Replace struct{}

// Settings implements [Materializer].
func (Replace) Settings() (Settings, error) { return Settings{Kind: "replace"}, nil }

// Traits implements [Describer].
func (Replace) Traits() Traits {
	return Traits{Overwrites: true, RemovesMissing: true, History: History{None: true}, Captures: true, Contained: true, builtInPart: true}
}

// Shape implements [Shaper].
func (Replace) Shape(_ *engine.Dialect, source, _ []engine.Column) ([]engine.Column, error) {
	return source, nil
}

// Write implements [Materializer].
func (r Replace) Write(ctx context.Context, b *Build) (Outcome, error) {
	switch {
	case b.Foreign:
		return b.outcome(r.deliver(ctx, b))
	case b.part != nil:
		return b.outcome(b.replacePart(ctx))
	case !b.exists():
		return b.outcome(b.create(ctx))
	case b.CompareLimit > 0 && b.comparable():
		return b.outcome(r.replaceCompared(ctx, b))
	case b.CompareLimit > 0:
		b.ChangeLog = engine.Name{}
	}
	return b.outcome(r.replace(ctx, b))
}

func (r Replace) replace(ctx context.Context, b *Build) error {
	if b.dialect().LateViews {
		return b.recreate(ctx)
	}
	return r.refill(ctx, b)
}

func (Replace) deliver(ctx context.Context, b *Build) error {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return err
	}
	if rows, err = b.admit(ctx, rows, SchemaEvolve); err != nil {
		return err
	}
	if err := b.Delete(ctx, "TRUE"); err != nil {
		return err
	}
	return b.Insert(ctx, rows)
}

// refill keeps the table, for the sake of the views that depend on it.
func (Replace) refill(ctx context.Context, b *Build) error {
	source, err := b.Tx.Describe(ctx, b.Source)
	if err != nil {
		return err
	}
	if !slices.Equal(source, b.Existing) {
		return b.recreate(ctx)
	}
	if err := b.Delete(ctx, "TRUE"); err != nil {
		return err
	}
	n, err := b.Tx.Exec(ctx, "INSERT INTO "+b.target()+" "+b.Source)
	if err != nil {
		return err
	}
	b.written.Inserted += n
	return b.logTarget(ctx, changeInsert, b.target())
}

func (b *Build) recreate(ctx context.Context) error {
	n, err := b.count(ctx, b.target())
	if err != nil {
		return err
	}
	if err := b.logTarget(ctx, changeDelete, b.target()); err != nil {
		return err
	}
	if err := b.exec(ctx, "DROP TABLE "+b.target()); err != nil {
		return err
	}
	b.written.Deleted += n
	return b.create(ctx)
}

// create makes Target straight from the source, with no working table.
func (b *Build) create(ctx context.Context) error {
	b.Existing, b.created, b.logColumns = nil, true, nil
	n, err := b.load(ctx)
	if err != nil {
		return err
	}
	b.written.Inserted += n
	return b.logTarget(ctx, changeInsert, b.target())
}

func (b *Build) load(ctx context.Context) (int64, error) {
	if b.Staged == (engine.Name{}) || b.Staged.Catalog != b.Target.Catalog || b.Staged.Schema != b.Target.Schema {
		return b.createAs(ctx, "CREATE TABLE ", b.Target, b.Source)
	}
	if err := b.exec(ctx, b.dialect().Rename(b.Staged, b.Target)); err != nil {
		return 0, err
	}
	return b.count(ctx, b.target())
}

// View stores the query and no rows.
type View struct{}

// Settings implements [Materializer].
func (View) Settings() (Settings, error) { return Settings{Kind: "view"}, nil }

// Traits implements [Describer].
func (View) Traits() Traits {
	return Traits{Output: OutputView, Overwrites: true, History: History{None: true}, SQLOnly: storeIt, Contained: true}
}

const storeIt = "its rows must be stored, so use Replace"

// Shape implements [Shaper].
func (View) Shape(_ *engine.Dialect, source, _ []engine.Column) ([]engine.Column, error) {
	return source, nil
}

// Write implements [Materializer].
func (View) Write(ctx context.Context, b *Build) (Outcome, error) {
	return Outcome{}, b.exec(ctx, "CREATE OR REPLACE VIEW "+b.target()+" AS "+b.Source)
}

// Ephemeral stores nothing: its query is inlined into the models that read it.
type Ephemeral struct{}

// Settings implements [Materializer].
func (Ephemeral) Settings() (Settings, error) { return Settings{Kind: "ephemeral"}, nil }

// Traits implements [Describer].
func (Ephemeral) Traits() Traits {
	return Traits{Output: OutputNone, Overwrites: true, History: History{None: true}, SQLOnly: storeIt, Contained: true}
}

// Shape implements [Shaper].
func (Ephemeral) Shape(_ *engine.Dialect, source, _ []engine.Column) ([]engine.Column, error) {
	return source, nil
}

// Write implements [Materializer]. There is nothing to write.
func (Ephemeral) Write(context.Context, *Build) (Outcome, error) { return Outcome{}, nil }
