package execute

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// write has the strategy bring the target up to date.
func (b *build) write(ctx context.Context) (materialize.Outcome, error) {
	b.m.Stale, b.m.StaleRanges = b.rewritten()
	if err := b.rehearse(ctx); err != nil {
		return materialize.Outcome{}, err
	}
	if err := b.openLog(ctx); err != nil {
		return materialize.Outcome{}, err
	}
	return b.strategy().Write(ctx, b.m)
}

// noteRows records what the write has shown of the table's rows.
func (b *build) noteRows(ctx context.Context, record *state.Table, _ materialize.Outcome) error {
	return b.noteAppended(ctx, record)
}

// noteRewrite records what a write that gave the table a new version has covered.
func (b *build) noteRewrite(record *state.Table, outcome materialize.Outcome) {
	record.Rewrites = addRewrite(record.Rewrites, state.Rewrite{
		Seq: state.Seq(record.Version), Windows: union(slices.Concat(outcome.Windows, b.m.Stale)), Ranges: widest(outcome.Ranges, b.m.StaleRanges),
	})
}
