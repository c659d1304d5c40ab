package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// A log may hold this many rows for a consumer that lags, however small its table.
const bulkChanges = 100_000

// capture is the table as a write that logs its changes found it.
type capture struct {
	columns []engine.Column
	// since is the record's Since, once the write has changed anything.
	since map[string]int64
	// cut is true if the log has changes that since has no use for.
	cut bool
}

// readConsumed returns the keys of the models whose changes anything consumes,
// in this registry or in any environment.
func (a *apply) readConsumed(st *state.State) map[string]bool {
	keys := map[string]bool{}
	for n := range a.Graph.Nodes() {
		if n.Pushes(a.Env) {
			keys[n.Key] = true
		}
		for _, up := range n.Follows() {
			keys[up] = true
		}
	}
	for _, scope := range st.Scopes {
		for _, e := range scope.Pushers {
			keys[e.Key] = true
		}
		for _, f := range scope.Followers {
			if f.Consumes {
				keys[f.Input] = true
			}
		}
	}
	return keys
}

// keepsLog reports whether the strategy's own write is to record its changes.
func (b *build) keepsLog() bool {
	if b.m.Existing == nil || b.n.Unlogged() != "" {
		return false
	}
	read := b.r.followed()[b.n.Key]
	if b.n.Traits.Overwrites {
		return read > 0 && (b.t.Delta || b.m.CompareLimit > 1 && !b.r.orderPassesOn()[b.n])
	}
	// Readers that only follow it to save time would run in full after a write as large as the last.
	return b.r.consumed()[b.n.Key] || read > 0 && b.start.Upkeep.Changed <= max(read/changedShare, fewRows)
}

// openLog has the write record its changes, if the record can be complete.
func (b *build) openLog(ctx context.Context) error {
	m := b.m
	for _, own := range []string{materialize.ChangeTypeColumn, materialize.ChangeIDColumn} {
		if _, clash := contract.Find(slices.Concat(m.Existing, b.output), own); clash {
			return nil
		}
	}
	from := b.start
	if b.inPlace {
		from = b.record
	}
	m.ChangeLog = b.companion(state.ChangeLog)
	d := m.Tx.Dialect()
	log, types := d.Table(m.ChangeLog), d.Types.OrStandard()
	_, err := m.Tx.Exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS SELECT *, %s AS %s, %s AS %s FROM %s LIMIT 0", log,
		d.Cast("NULL", types.Text), materialize.ChangeTypeColumn, d.Cast("NULL", types.BigInt), materialize.ChangeIDColumn, d.Table(m.Target)))
	var last int64
	if err == nil {
		err = store.QueryRow(ctx, m.Tx, "SELECT coalesce(max("+materialize.ChangeIDColumn+"), 0) FROM "+log, nil, &last)
	}
	if err != nil {
		return fmt.Errorf("open the change log: %w", err)
	}
	b.capture = &capture{columns: slices.Clone(m.Existing), since: map[string]int64{from.Version: last}}
	// A consumer that lags by more logged rows than the table has rows is better off with the table.
	for version, after := range from.Since {
		if 2*(last-after) <= max(from.Upkeep.Rows, bulkChanges) { // an update is two rows with one number
			b.capture.since[version] = after
		} else {
			b.capture.cut = true
		}
	}
	return nil
}

// closeLog says in the record which versions the log leads on from. After a
// write that was not logged, or that changed the columns, there are none.
func (b *build) closeLog(ctx context.Context, record *state.Table) error {
	if c := b.capture; c != nil && b.m.ChangeLog != (engine.Name{}) && slices.Equal(c.columns, record.Columns) {
		record.Since = maps.Clone(c.since)
		delete(record.Since, record.Version)
		if !c.cut {
			return nil
		}
		return changes.Cut(ctx, b.m.Tx, record)
	}
	if record.Since = nil; b.capture != nil { // a log that the strategy was given by a wrapper is not ours to end
		b.capture, b.m.ChangeLog = nil, engine.Name{}
	}
	return changes.Cut(ctx, b.m.Tx, record)
}
