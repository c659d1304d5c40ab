package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/state"
)

// drafts returns the records of those that the request commits.
func (req *Request) drafts() []*state.Table {
	return (&state.Scope{Tables: req.Tables}).Drafts(func(*state.Table) bool { return true })
}

// beginPatches applies drafts in a transaction on each engine that has them, and
// leaves those open. What the table refuses thus stops the commit before it is recorded.
func (p Publisher) beginPatches(ctx context.Context, drafts []*state.Table, discard bool) (map[string]engine.Tx, error) {
	open := map[string]engine.Tx{}
	for _, draft := range drafts {
		db, err := p.Engines.Get(draft.Engine)
		if err != nil {
			return open, err
		}
		if draft.Patch == nil || db.Dialect().Atomic != engine.AtomicTransaction {
			continue
		}
		if open[draft.Engine] == nil {
			// Past the home commit, only a crash may stop it.
			tx, err := patch.Begin(context.WithoutCancel(ctx), db, engine.TxOptions{Discard: discard})
			if err != nil {
				return open, err
			}
			open[draft.Engine] = tx
		}
		if err := draft.Patch.Apply(ctx, open[draft.Engine]); err != nil {
			return open, &def.ModelError{Model: draft.Model, Err: fmt.Errorf("apply its changes: %w", err)}
		}
	}
	return open, nil
}

func commitPatches(open map[string]engine.Tx) error {
	var errs []error
	for _, tx := range open {
		errs = append(errs, unapplied(tx.Commit()))
	}
	return errors.Join(errs...)
}

func unapplied(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the refresh is recorded, but some tables outside the home engine may not have its rows; the next apply tries again: %w", err)
}

// Settle applies those of the drafts that have committed, and drops them all.
// For one that has not, the caller holds the lock of its model.
func (p Publisher) Settle(ctx context.Context, drafts []*state.Table) error {
	return p.withDrafts(ctx, drafts, nil)
}

// withDrafts is Settle. applied, if not nil, says on which engines there is nothing left to apply.
func (p Publisher) withDrafts(ctx context.Context, drafts []*state.Table, applied func(engine.Engine) bool) error {
	if len(drafts) == 0 {
		return nil
	}
	return p.Store.WithLocks(ctx, draftLocks(drafts), func() error { return p.settle(ctx, drafts, applied) })
}

func draftLocks(drafts []*state.Table) []engine.Lock {
	locks := make([]engine.Lock, len(drafts))
	for i, draft := range drafts {
		locks[i] = state.DraftLock(draft.ID)
	}
	return locks
}

func (p Publisher) settle(ctx context.Context, drafts []*state.Table, applied func(engine.Engine) bool) error {
	st, err := p.Store.Load(ctx)
	if err != nil {
		return err
	}
	byEngine := map[string][]*state.Table{}
	for _, draft := range drafts {
		tables := st.Scope(draft.Scope).Tables
		draft = cmp.Or(tables[state.CommittedID(draft.ID)], tables[draft.ID])
		if draft != nil && !slices.Contains(byEngine[draft.Engine], draft) { // or another has settled it
			byEngine[draft.Engine] = append(byEngine[draft.Engine], draft)
		}
	}
	var errs []error
	for name, drafts := range byEngine {
		db, err := p.Engines.Get(name)
		if err == nil && (applied == nil || !applied(db)) {
			err = unapplied(applyPatches(ctx, db, drafts))
		}
		if err == nil {
			err = p.Drop(ctx, drafts, func(*state.Table) {})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func applyPatches(ctx context.Context, db engine.Engine, drafts []*state.Table) (err error) {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(t *state.Table) bool { return t.Patch == nil })
	if len(drafts) == 0 {
		return nil
	}
	tx, err := patch.Begin(ctx, db, engine.TxOptions{})
	if err != nil {
		return err
	}
	for i, draft := range drafts {
		failure := draft.Patch.Apply(ctx, tx)
		if failure == nil {
			continue
		}
		failure = errors.Join(&def.ModelError{Model: draft.Model, Err: failure}, tx.Rollback())
		// If someone has dropped the table, waiting for it would stop every apply for good.
		table := draft.Patch.Table
		if found, err := db.Relations(ctx, table.Catalog, table.Schema, table.Table); err != nil || len(found) > 0 {
			return errors.Join(failure, err)
		}
		return applyPatches(ctx, db, slices.Delete(drafts, i, i+1))
	}
	return errors.Join(tx.Commit(), tx.Rollback())
}

// recoverDrafts settles the committed drafts that nobody is working on, on the
// engines that this process has, and returns the state.
func (p Publisher) recoverDrafts(ctx context.Context) (*state.State, error) {
	st, err := p.Store.Load(ctx)
	if err != nil || len(p.Engines.Others) == 0 {
		return st, err
	}
	for _, scope := range st.Scopes {
		drafts := scope.Drafts(func(t *state.Table) bool { return !t.Pending && p.Engines.Others[t.Engine] != nil })
		if len(drafts) == 0 {
			continue
		}
		if err := p.trySettle(ctx, drafts); err != nil {
			return nil, err
		}
	}
	return p.Store.Load(ctx)
}

// trySettle passes over the drafts that another is settling.
func (p Publisher) trySettle(ctx context.Context, drafts []*state.Table) error {
	unlock, err := p.Engines.Home.TryLock(ctx, draftLocks(drafts))
	switch {
	case errors.Is(err, engine.ErrLocked) && len(drafts) == 1:
		return nil
	case errors.Is(err, engine.ErrLocked):
		return errors.Join(p.trySettle(ctx, drafts[:len(drafts)/2]), p.trySettle(ctx, drafts[len(drafts)/2:]))
	case err != nil:
		return err
	}
	return errors.Join(p.settle(ctx, drafts, nil), unlock())
}
