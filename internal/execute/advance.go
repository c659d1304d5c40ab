package execute

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// A table that none of its inputs' changes bear on is skipped without a record of that. So an idle
// tenant keeps the log from being trimmed, every refresh routes a longer one, and in the end the log
// is cut and all idle tenants run in full. Once one lags this far, they all advance in a few statements.
const (
	maxLagVersions = 256
	maxLagChanges  = 20_000
)

// passed is a table that is right for newer inputs than its record says.
type passed struct {
	table  *state.Table
	inputs state.Versions
}

// mayAdvance reports whether the table's record is this environment's to change, and is what its entry goes by.
func (a *apply) mayAdvance(t *state.Table, e *state.Entry) bool {
	return (a.Env == model.Prod || t.Env == a.Env && !t.Shared) && maps.Equal(t.LastRead(e), t.Reads)
}

// advance records, of each table that was skipped for being untouched, that it has read its present inputs.
func (a *apply) advance(ctx context.Context) error {
	var list []passed
	for _, u := range a.Units {
		r := a.runs[u]
		for _, t := range r.tasks {
			if t.Status != def.Skipped || !t.Published || t.skipped() || !t.ReadsInputs() || t.table == nil || !t.n.HasView() {
				continue
			}
			inputs, err := r.tracker.Inputs(ctx, t.n)
			if err != nil {
				return err
			}
			if t.table.Matches(t.Old, inputs) || !a.mayAdvance(t.table, t.Old) {
				continue
			}
			untouched, err := r.untouched(ctx, t.n, t.table, t.Old, inputs)
			if err != nil {
				return err
			}
			if untouched {
				list = append(list, passed{t.table, inputs})
			}
		}
	}
	for chunk := range slices.Chunk(list, store.MaxRows) {
		if err := a.recordPassed(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// recordPassed passes over the tables that another apply has in hand, or has written since.
func (a *apply) recordPassed(ctx context.Context, list []passed) (err error) {
	var locks []engine.Lock
	var scopes []string
	for _, p := range list {
		locks = append(locks, state.ModelLock(p.table.Key, false))
		scopes = append(scopes, p.table.Scope)
	}
	unlock, err := a.Engines.Home.TryLock(ctx, locks)
	switch {
	case errors.Is(err, engine.ErrLocked) && len(list) == 1:
		return nil
	case errors.Is(err, engine.ErrLocked):
		return errors.Join(a.recordPassed(ctx, list[:len(list)/2]), a.recordPassed(ctx, list[len(list)/2:]))
	case err != nil:
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	st, err := a.Store.LoadScopes(ctx, a.Engines.Home, a.State, slices.Compact(scopes)...)
	if err != nil {
		return err
	}
	var batch state.Batch
	for _, p := range list {
		if now := st.Scope(p.table.Scope).Tables[p.table.ID]; versionOf(now) == p.table.Version && maps.Equal(now.Reads, p.table.Reads) {
			record := now.Clone()
			record.Reads = p.inputs
			batch.PutTable(record)
		}
	}
	return a.Store.Commit(ctx, &batch)
}
