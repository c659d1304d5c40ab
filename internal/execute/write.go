package execute

import (
	"context"

	"github.com/interlace-go/interlace/materialize"
)

// write tells the strategy what has changed since its last build, and has it write.
func (b *build) write(ctx context.Context) (materialize.Outcome, error) {
	m := b.m
	m.Stale, m.StaleRanges = b.rewritten().Out()
	m.Cursor = b.n.Cursor
	m.Trace = b.trace
	m.Volatile = b.volatile
	if m.QueryChanged && b.start != nil {
		m.Dropped = b.n.Dropped(b.start.Output(), b.output)
	}
	if err := b.rehearse(ctx); err != nil {
		return materialize.Outcome{}, err
	}
	if b.n.Delta {
		m.Delta = &materialize.Delta{
			Unfilled: b.record.Appended.Unfilled, Unedited: b.t.Unedited(), SameInputs: b.inputs.Known() && b.lastRead().Match(b.inputs),
		}
	}
	if err := b.analyse(ctx); err != nil {
		return materialize.Outcome{}, err
	}
	untouched, err := b.narrow(ctx)
	if err != nil {
		return materialize.Outcome{}, err
	}
	m.CompareLimit = b.compareLimit()
	if b.keepsLog() {
		if !b.r.consumed()[b.n.Key] { // its readers follow it only to save time
			m.LogLimit = max(b.r.followed()[b.n.Key]/changedShare, 2*fewRows)
		}
		if err := b.openLog(ctx); err != nil {
			return materialize.Outcome{}, err
		}
	}
	if untouched {
		return m.Written(), nil
	}
	return b.n.Materialize.Write(ctx, m)
}

func (b *build) volatile(ctx context.Context) ([]string, error) {
	if b.n.Query == nil {
		return nil, nil
	}
	return b.r.Compiler.VolatileColumns(ctx, b.m.Tx, b.n, b.output)
}
