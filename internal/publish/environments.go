package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
)

// locked works out some requests, locks the models that they touch, and calls
// apply once they still come out touching no others.
func (p Publisher) locked(ctx context.Context, prepare func(*state.State) ([]*Request, error), apply func(*state.State, []*Request) error) error {
	held := map[string]bool{}
	for done := false; !done; {
		locks := make([]engine.Lock, 0, len(held))
		for key := range held {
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
			before := len(held)
			for _, req := range requests {
				for _, m := range req.Moves {
					held[m.Entry().Key] = true
					reached := map[string]bool{}
					st.Reach(st.TableOf(m.New), reached)
					for id := range reached {
						held[st.Table(m.Entry().Scope, id).Key] = true
					}
				}
			}
			if done = len(held) == before; !done {
				return nil
			}
			return p.Store.WithCatalog(ctx, func() error { return apply(st, requests) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Rollback republishes the project's models as they were in a generation, or
// before the last change if to is zero. A namespace limits it to those models.
func (p Publisher) Rollback(ctx context.Context, env string, to int, namespace string) (generation int, moved []string, err error) {
	err = p.locked(ctx, func(st *state.State) ([]*Request, error) {
		req, err := p.rollback(ctx, st, env, to, namespace)
		return []*Request{req}, err
	}, func(_ *state.State, requests []*Request) (err error) {
		for _, m := range requests[0].Moves {
			if err := p.guardView(ctx, m); err != nil {
				return err
			}
			moved = append(moved, m.Entry().Model)
		}
		generation, err = p.Move(ctx, requests[0])
		return err
	})
	return generation, moved, err
}

func (p Publisher) rollback(ctx context.Context, st *state.State, env string, to int, namespace string) (*Request, error) {
	all, err := p.Store.Deltas(ctx, env)
	if err != nil {
		return nil, err
	}
	ours := slices.DeleteFunc(slices.Clone(all), func(d state.Delta) bool {
		return d.Project != p.Project || namespace != "" && d.Model[:len(d.Scope)] != namespace
	})
	if len(ours) == 0 || to == 0 && ours[0].Number == ours[len(ours)-1].Number && !replaces(ours) {
		return nil, fmt.Errorf("an earlier generation of %s was %w", strings.TrimSpace(env+" "+namespace), model.ErrNotFound)
	}
	if to == 0 {
		to = ours[len(ours)-1].Number - 1
	}
	if first, last := all[0].Number, all[len(all)-1].Number; to < max(first-1, 1) || to > last {
		return nil, fmt.Errorf("generation %d of %s was %w: it keeps %d to %d", to, env, model.ErrNotFound, max(first-1, 1), last)
	}
	req := &Request{Env: env, Table: st.TableOf}
	seen := map[string]bool{}
	for _, d := range ours { // the first change after the generation holds what it had
		if d.Number <= to || seen[d.Key] {
			continue
		}
		seen[d.Key] = true
		old, err := d.Old()
		if err == nil {
			err = p.restore(st, req, st.Entry(env, d.Scope, d.Key), old)
		}
		if err != nil {
			return nil, err
		}
	}
	return req, nil
}

// replaces reports whether any of the deltas has something to go back to.
func replaces(deltas []state.Delta) bool { return slices.ContainsFunc(deltas, state.Delta.Replaced) }

func (p Publisher) restore(st *state.State, req *Request, now, old *state.Entry) error {
	switch {
	case now == nil && old == nil:
		return nil
	case now != nil && now.Project != p.Project:
		return &def.ModelError{Model: now.Model, Err: fmt.Errorf("%w: the project %q publishes it now", model.ErrNameTaken, now.Project)}
	case old == nil:
		req.Orphan(st, now)
	case hasView(old):
		t := st.TableOf(old)
		if !whole(st, t) {
			return &def.ModelError{Model: old.Model, Err: fmt.Errorf("its old table was %w: gc has dropped it; apply the old definition instead", model.ErrNotFound)}
		}
		// A sandbox may be dropped unasked, so it cannot take over the guard of another's history.
		if old.Shape = state.ShapeOf(t.Columns); t.Orphan && (req.Env == model.Prod || t.Env == req.Env && !t.Shared) {
			t = t.Clone()
			t.Orphan = false
			req.Records.PutTable(t)
		}
	default: // a delivery that has not been written since must not be repeated
		if t := st.TableOf(old); t != nil && t.Earlier[old.Fingerprint] != nil {
			t = t.Clone()
			t.StandFor(old.Fingerprint, t.Earlier[old.Fingerprint])
			req.Records.PutTable(t)
		}
	}
	req.Moves = append(req.Moves, state.Move{Old: now, New: old})
	return nil
}

// whole reports whether a table exists, with all that it reads as a view.
func whole(st *state.State, t *state.Table) bool {
	if t == nil || !t.Complete() {
		return false
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(t.Uses)), func(id string) bool { return !whole(st, st.Table(t.Scope, id)) })
}

// guardView refuses to bring back a view whose name someone else has taken since.
func (p Publisher) guardView(ctx context.Context, m state.Move) error {
	if !hasView(m.New) || hasView(m.Old) && m.Old.Engine == m.New.Engine {
		return nil
	}
	db, err := p.Engines.Get(m.New.Engine)
	if err != nil {
		return err
	}
	existing, err := db.Relations(ctx, "", m.New.View.Schema, m.New.View.Table)
	if err == nil && len(existing) > 0 {
		err = &def.ModelError{Model: m.New.Model, Err: fmt.Errorf("%w: %s exists, and Interlace did not make it", model.ErrNameTaken, m.New.View)}
	}
	return err
}

// DropEnvironment unpublishes the project's models in an environment.
func (p Publisher) DropEnvironment(ctx context.Context, env string) error {
	return p.drop(ctx, "environment "+env, func(e *state.Entry) bool { return e.Env == env }, func(st *state.State, req *Request) {
		for _, m := range req.Moves {
			if env == model.Prod { // a sandbox's rows go with it
				req.Orphan(st, m.Old)
			}
		}
	})
}

// DropNamespace unpublishes the project's models in a namespace, in every
// environment. It is consent to losing their history.
func (p Publisher) DropNamespace(ctx context.Context, name string) error {
	scope := sqltree.Fold(name)
	err := p.drop(ctx, "namespace "+name, func(e *state.Entry) bool { return e.Scope == scope && e.Namespace() == name }, nil)
	if failed := p.release(ctx, name); failed != nil {
		return failed
	}
	return err
}

// release lets gc have the tables of a namespace's earlier removed models.
func (p Publisher) release(ctx context.Context, name string) error {
	st, err := p.Store.Load(ctx)
	if err != nil {
		return err
	}
	var orphans []*state.Table
	var locks []engine.Lock
	for _, t := range st.Scope(sqltree.Fold(name)).Tables {
		if t.Orphan && t.Project == p.Project && strings.HasPrefix(t.Model, name) {
			orphans, locks = append(orphans, t), append(locks, state.ModelLock(t.Key, false))
		}
	}
	return p.Store.WithLocks(ctx, locks, func() error {
		if st, err = p.Store.Load(ctx); err != nil {
			return err
		}
		var b state.Batch
		for _, t := range orphans {
			if t = st.Table(t.Scope, t.ID); t != nil {
				t = t.Clone()
				t.Orphan = false
				b.PutTable(t)
			}
		}
		return p.Store.Commit(ctx, &b)
	})
}

func (p Publisher) drop(ctx context.Context, what string, match func(*state.Entry) bool, amend func(*state.State, *Request)) error {
	return p.locked(ctx, func(st *state.State) ([]*Request, error) {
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
			if err := p.dropSchemas(ctx, req); err != nil {
				return err
			}
		}
		return nil
	})
}

// dropSchemas drops a sandbox's schemas once they are empty. Those of prod may be the host's own.
func (p Publisher) dropSchemas(ctx context.Context, req *Request) error {
	seen := map[[2]string]bool{}
	for _, m := range req.Moves {
		at := [2]string{m.Old.Engine, m.Old.View.Schema}
		if req.Env == model.Prod || !hasView(m.Old) || seen[at] {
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
