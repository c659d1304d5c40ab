package publish

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// Rollback republishes the project's models as they were in a generation, or
// before the last change if to is zero. A namespace limits it to those models.
// It neither brings back a tenant that was dropped, nor takes away one that is new.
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
	if len(ours) > 0 {
		ours = undoable(st, env, p.Project, ours)
	}
	if to == 0 && (len(ours) == 0 || ours[0].Number == ours[len(ours)-1].Number && !replaces(ours)) || len(all) == 0 || namespace != "" && len(ours) == 0 {
		return nil, fmt.Errorf("an earlier generation of %s was %w", strings.TrimSpace(env+" "+namespace), model.ErrNotFound)
	}
	if to == 0 {
		to = ours[len(ours)-1].Number - 1
	}
	if first, last := all[0].Number, all[len(all)-1].Number; to < max(first-1, 1) || to > last {
		return nil, fmt.Errorf("generation %d of %s was %w: it keeps %d to %d", to, env, model.ErrNotFound, max(first-1, 1), last)
	}
	req := &Request{Env: env, Table: st.TableOf, Tenants: map[string]*state.Tenant{}}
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

// undoable leaves out, of a project's deltas, those that made a tenant or came
// before, and all those of a tenant that has gone. Where the whole environment
// has gone, its tenants were not dropped one by one, and may come back.
func undoable(st *state.State, env, project string, deltas []state.Delta) []state.Delta {
	present := map[string]map[string]bool{} // the keys of each scope, going back in time
	for e := range st.Entries() {
		if e.Env == env && e.Project == project {
			if present[e.Scope] == nil {
				present[e.Scope] = map[string]bool{}
			}
			present[e.Scope][e.Key] = true
		}
	}
	if len(present) == 0 {
		last := deltas[len(deltas)-1].Number
		for _, d := range deltas {
			if d.Number == last && d.Replaced() {
				present[d.Scope] = map[string]bool{}
			}
		}
	}
	made := map[string]int{} // the generation that made each tenant
	for i, d := range slices.Backward(deltas) {
		if keys := present[d.Scope]; keys != nil && d.Replaced() {
			keys[d.Key] = true
		} else {
			delete(keys, d.Key)
		}
		if i > 0 && deltas[i-1].Number == d.Number {
			continue
		}
		for _, peer := range deltas[i:] {
			if peer.Number != d.Number {
				break
			}
			if len(present[peer.Scope]) == 0 && made[peer.Scope] == 0 {
				made[peer.Scope] = d.Number
			}
		}
	}
	return slices.DeleteFunc(deltas, func(d state.Delta) bool { return d.Scope != "" && d.Number <= made[d.Scope] })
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
	case hasView(old):
		t := st.TableOf(old)
		if !whole(st, t) {
			return &def.ModelError{Model: old.Model, Err: fmt.Errorf("its old table was %w: gc has dropped it; apply the old definition instead", model.ErrNotFound)}
		}
		old.Shape = state.ShapeOf(t.Columns)
	default: // a delivery that has not been written since must not be repeated
		if t := st.TableOf(old); t != nil && t.Earlier[old.Fingerprint] != nil {
			t = t.Clone()
			t.StandFor(old.Fingerprint, t.Earlier[old.Fingerprint])
			req.Put(t)
		}
	}
	if old != nil && old.Tenant != "" {
		req.Tenants[old.Scope] = &state.Tenant{Env: req.Env, Name: old.Namespace(), Project: p.Project, Value: old.Tenant}
	}
	m := state.Move{Old: now, New: old}
	req.Guard(st, m)
	req.Moves = append(req.Moves, m)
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
