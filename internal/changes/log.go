package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// Trim takes out of every log the changes that all its consumers have, whichever
// environment or process they belong to. It passes over models that are in use.
func Trim(ctx context.Context, records *state.Store) error {
	st, err := records.Load(ctx)
	if err != nil {
		return err
	}
	return trimModels(ctx, records, slices.Sorted(maps.Keys(trimmed(st))))
}

func trimModels(ctx context.Context, records *state.Store, keys []string) (err error) {
	if len(keys) == 0 {
		return nil
	}
	locks := make([]engine.Lock, len(keys))
	for i, key := range keys {
		locks[i] = state.ModelLock(key, false)
	}
	unlock, err := records.Home().TryLock(ctx, locks)
	switch {
	case errors.Is(err, engine.ErrLocked) && len(keys) == 1:
		return nil // whoever has it trims when they have finished
	case errors.Is(err, engine.ErrLocked):
		return errors.Join(trimModels(ctx, records, keys[:len(keys)/2]), trimModels(ctx, records, keys[len(keys)/2:]))
	case err != nil:
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	st, err := records.Load(ctx)
	if err != nil {
		return err
	}
	byModel := trimmed(st)
	return store.InTx(ctx, records.Home(), engine.TxOptions{}, func(tx engine.Tx) error {
		var batch state.Batch
		for _, key := range keys {
			for _, t := range byModel[key] {
				if err := Cut(ctx, tx, t); err != nil {
					return err
				}
				batch.PutTable(t)
			}
		}
		return batch.Write(ctx, tx)
	})
}

// Cut deletes the changes that t.Since has no use for. With none left it drops
// the log, and takes it out of t.
func Cut(ctx context.Context, tx engine.Session, t *state.Table) error {
	name, ok := t.Companions[state.ChangeLog]
	if !ok {
		return nil
	}
	sql := "DROP TABLE IF EXISTS " + tx.Dialect().Table(name)
	if len(t.Since) == 0 {
		delete(t.Companions, state.ChangeLog)
	} else { // the change at the mark stays, so that the log's numbers can never fall back
		sql = fmt.Sprintf("DELETE FROM %s WHERE %s < %d", tx.Dialect().Table(name), materialize.ChangeIDColumn, slices.Min(slices.Collect(maps.Values(t.Since))))
	}
	if _, err := tx.Exec(ctx, sql); err != nil {
		return fmt.Errorf("trim the change log of %s: %w", t.Model, err)
	}
	return nil
}

// position is a version from which a consumer will ask a table for its changes.
type position struct{ table, version string }

// trimmed returns, by model, new records for the tables whose logs hold more than is needed.
func trimmed(st *state.State) map[string][]*state.Table {
	held := positions(st)
	byModel := map[string][]*state.Table{}
	for _, scope := range st.Scopes {
		for _, t := range scope.Logged {
			if t.Engine != "" {
				continue
			}
			next := t.Clone()
			maps.DeleteFunc(next.Since, func(version string, _ int64) bool { return !held[position{t.ID, version}] })
			if len(next.Since) == 0 || len(next.Since) < len(t.Since) {
				byModel[t.Key] = append(byModel[t.Key], next)
			}
		}
	}
	return byModel
}

func positions(st *state.State) map[position]bool {
	held := map[position]bool{}
	root := st.Scope("")
	for _, scope := range st.Scopes {
		for _, e := range scope.Pushers {
			if box := scope.Tables[state.OutboxID(e.Env, e.Key)]; box != nil {
				held[position{e.Table, box.Version}] = true
			}
		}
		for _, f := range scope.Followers {
			up := f.Own
			if up == nil {
				up = root.Envs[f.Env][f.Input]
			} else if len(scope.Logged) == 0 {
				continue
			}
			if up == nil {
				continue
			}
			for _, version := range f.From {
				held[position{up.Table, version}] = true
			}
		}
	}
	return held
}
