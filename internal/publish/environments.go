package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// locked works out some requests, locks the models that they touch, and calls
// apply once they still come out touching no others.
func (p Publisher) locked(ctx context.Context, prepare func(*state.State) ([]*Request, error), apply func(*state.State, []*Request) error) error {
	keys := map[string]bool{}
	for done := false; !done; {
		locks := make([]engine.Lock, 0, len(keys))
		for key := range keys {
			locks = append(locks, state.ModelLock(key, false))
		}
		err := p.Store.WithLocks(ctx, locks, func() error {
			st, err := p.Recover(ctx)
			if err != nil {
				return err
			}
			requests, err := prepare(st)
			if err != nil {
				return err
			}
			before := len(keys)
			for _, req := range requests {
				for _, m := range req.Moves {
					keys[m.Entry().Key] = true
					reached := map[string]bool{}
					st.Reach(st.TableOf(m.New), reached)
					for id := range reached {
						keys[st.Table(m.Entry().Scope, id).Key] = true
					}
				}
			}
			if done = len(keys) == before; !done {
				return nil
			}
			return apply(st, requests)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DropEnvironment unpublishes the project's models in an environment. The history
// of prod is kept for their return; a sandbox's rows go with it.
func (p Publisher) DropEnvironment(ctx context.Context, env string) error {
	what, match := "environment "+env, func(e *state.Entry) bool { return e.Env == env }
	if env == model.Prod {
		return p.drop(ctx, what, match, func(st *state.State, req *Request) {
			for _, m := range req.Moves {
				req.Guard(st, m)
			}
		})
	}
	_, forgetErr := p.forgetTenants(ctx, func(t *state.Tenant) bool { return t.Env == env })
	err := p.drop(ctx, what, match, nil)
	return errors.Join(forgetErr, err, p.release(ctx, func(t *state.Table) bool { return t.Env == env && (t.OrphanOf(env) || t.Kind == state.KindOutbox) }))
}

// DropNamespace unpublishes the project's models in a namespace, in every
// environment. It is consent to losing all that they have gathered, and a
// later tenant of that name gets none of it.
func (p Publisher) DropNamespace(ctx context.Context, name string) error {
	scope := sqltree.Fold(name)
	st, err := p.Store.Load(ctx)
	if err != nil {
		return err
	}
	ours := func(t *state.Table) bool {
		return t.Scope == scope && t.Project == p.Project && strings.HasPrefix(t.Model, name)
	}
	keys := map[string]bool{}
	for _, t := range st.Scope(scope).Tables {
		if ours(t) {
			keys[t.Key] = true
		}
	}
	known, err := p.forgetTenants(ctx, func(t *state.Tenant) bool { return t.Name == name })
	if err != nil {
		return err
	}
	dropErr := p.drop(ctx, "namespace "+name, func(e *state.Entry) bool { return e.Scope == scope && e.Namespace() == name }, nil)
	if known && errors.Is(dropErr, model.ErrNotFound) { // it had no models of its own
		dropErr = nil
	}
	// Without entries, it may be finishing an earlier call that was cut short.
	if dropErr != nil && (!errors.Is(dropErr, model.ErrNotFound) || len(keys) == 0) {
		return dropErr
	}
	err = store.InTx(ctx, p.Engines.Home, engine.TxOptions{}, func(tx engine.Tx) error {
		return state.ForgetNamespace(ctx, tx, p.Project, scope, slices.Collect(maps.Keys(keys)))
	})
	return errors.Join(dropErr, err, p.release(ctx, ours))
}

// forgetTenants deletes the project's matching tenants, and reports whether there were any.
func (p Publisher) forgetTenants(ctx context.Context, match func(*state.Tenant) bool) (found bool, err error) {
	st, err := p.Store.Load(ctx)
	if err != nil {
		return false, err
	}
	var b state.Batch
	for _, scope := range st.Scopes {
		for _, t := range scope.Tenants {
			if t.Project == p.Project && match(t) {
				b.DeleteTenant(t)
				found = true
			}
		}
	}
	return found, p.Store.Commit(ctx, &b)
}

// release lets go of the project's matching tables that nothing publishes: gc
// may have those, and what a model of the same name would carry on from goes at once.
func (p Publisher) release(ctx context.Context, match func(*state.Table) bool) error {
	find := func() (orphans, doomed []*state.Table, err error) {
		st, err := p.Store.Load(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, scope := range st.Scopes {
			for _, t := range scope.Tables {
				switch {
				case t.Project != p.Project || !match(t) || st.Entry(t.Env, t.Scope, t.Key) != nil:
				case t.Kind == state.KindOutbox, t.Kind == state.KindDelivery, t.Partial && t.Engine == "":
					doomed = append(doomed, t)
				case t.Kind == state.KindTable:
					released := t.Released()
					released.Reads, released.Began = nil, nil // no build can stand for it
					orphans = append(orphans, released)
				}
			}
		}
		return orphans, doomed, nil
	}
	orphans, doomed, err := find()
	if err != nil {
		return err
	}
	var outboxes, models []engine.Lock
	for _, t := range slices.Concat(orphans, doomed) {
		if models = append(models, state.ModelLock(t.Key, false)); t.Kind == state.KindOutbox {
			outboxes = append(outboxes, state.OutboxLock(t.ID))
		}
	}
	return p.Store.WithLocks(ctx, outboxes, func() error {
		return p.Store.WithLocks(ctx, models, func() error {
			if orphans, doomed, err = find(); err != nil {
				return err
			}
			var b state.Batch
			for _, t := range orphans {
				b.PutTable(t)
			}
			return errors.Join(p.Store.Commit(ctx, &b), p.Drop(ctx, doomed, func(*state.Table) {}))
		})
	})
}

func (p Publisher) drop(ctx context.Context, what string, match func(*state.Entry) bool, amend func(*state.State, *Request)) error {
	var done []*Request
	err := p.locked(ctx, func(st *state.State) ([]*Request, error) {
		byEnv := map[string]*Request{}
		for e := range st.Entries() {
			if e.Project != p.Project || !match(e) {
				continue
			}
			if byEnv[e.Env] == nil {
				byEnv[e.Env] = &Request{Env: e.Env}
			}
			byEnv[e.Env].Moves = append(byEnv[e.Env].Moves, state.Move{Old: e})
		}
		if len(byEnv) == 0 {
			return nil, fmt.Errorf("the %s was %w: the project publishes nothing in it", what, model.ErrNotFound)
		}
		return slices.Collect(maps.Values(byEnv)), nil
	}, func(st *state.State, requests []*Request) error {
		for _, req := range requests {
			if amend != nil {
				amend(st, req)
			}
			if _, err := p.Move(ctx, req); err != nil {
				return err
			}
			done = append(done, req)
		}
		return nil
	})
	for _, req := range done {
		if err == nil && req.Env != model.Prod { // the schemas of prod may be the host's own
			err = p.Store.WithLocks(ctx, []engine.Lock{state.SandboxLock(req.Env, false)}, func() error { return p.dropSchemas(ctx, req) })
		}
	}
	return err
}

// dropSchemas drops a sandbox's schemas once they are empty.
func (p Publisher) dropSchemas(ctx context.Context, req *Request) error {
	seen := map[[2]string]bool{}
	for _, m := range req.Moves {
		at := [2]string{m.Old.Engine, m.Old.View.Schema}
		if !hasView(m.Old) || seen[at] {
			continue
		}
		seen[at] = true
		db, err := p.Engines.Get(m.Old.Engine)
		if err != nil {
			return err
		}
		left, err := db.Relations(ctx, "", m.Old.View.Schema)
		if err == nil && len(left) == 0 {
			_, err = db.Exec(ctx, "DROP SCHEMA IF EXISTS "+db.Dialect().Quote(m.Old.View.Schema))
		}
		if err != nil {
			return fmt.Errorf("the views are dropped, but not the schema %s: %w", m.Old.View.Schema, err)
		}
	}
	return nil
}
