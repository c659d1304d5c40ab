package execute

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// use starts the unit afresh on a state.
func (r *run) use(st *state.State) error {
	if err := r.checkCurrent(st); err != nil {
		return err
	}
	r.st = st
	for _, t := range r.tasks {
		if t.Table != nil {
			t.old = st.Table(t.Table.Scope, t.Table.ID)
		}
		t.reset()
	}
	r.forget()
	return nil
}

// forget drops what is known of tables that may since have changed.
func (r *run) forget() {
	r.tracker.Forget()
	r.comparisons.cells.Clear()
	r.checkedInputs.cells.Clear()
}

// load reads the state that the unit depends on, as a session sees it.
func (r *run) load(ctx context.Context, s engine.Session) (*state.State, error) {
	if r.unit.Rollup {
		return r.Store.LoadAll(ctx, s)
	}
	r.mu.Lock()
	known := r.known
	r.mu.Unlock()
	return r.Store.LoadScopes(ctx, s, cmp.Or(r.st, known), "", r.unit.Scope)
}

// tableOf returns what the unit's models read of a model.
func (r *run) tableOf(n *compile.Node) *state.Table {
	if t := r.byNode[n]; t != nil && t.Unit == r.unit {
		return t.table
	}
	return r.st.TableOf(r.st.Entry(r.Env, n.Unit.Key, n.Key))
}

// checkCurrent refuses a plan if what the unit writes, or the definition of what
// it reads, is not in st as the plan expects.
func (r *run) checkCurrent(st *state.State) error {
	if st.Scope(r.unit.Scope) == r.State.Scope(r.unit.Scope) {
		return r.checkInputsCurrent(st)
	}
	for _, t := range r.tasks {
		scope, id := st.Scope(t.n.Unit.Key), state.DeliveryID(r.Env, t.n.Key)
		if t.Table != nil {
			id = t.Table.ID
		}
		if !reflect.DeepEqual(t.Old, scope.Envs[r.Env][t.n.Key]) || versionOf(t.Table) != versionOf(scope.Tables[id]) ||
			slices.ContainsFunc(t.Replaced, func(old *state.Table) bool { return old.Version != versionOf(scope.Tables[old.ID]) }) {
			return r.staleError(t.n.Name)
		}
	}
	for _, e := range r.unit.Removed {
		if !reflect.DeepEqual(e, st.Entry(r.Env, e.Scope, e.Key)) {
			return r.staleError(e.Model)
		}
	}
	return r.checkInputsCurrent(st)
}

func (r *run) checkInputsCurrent(st *state.State) error {
	for _, n := range r.unit.Inputs {
		was, now := r.Entry(n), st.Entry(r.Env, n.Unit.Key, n.Key)
		if t := r.byNode[n]; t != nil && t.entry != nil {
			was = t.entry
		}
		if was != nil && (now == nil || now.Fingerprint != was.Fingerprint || now.Shape != was.Shape || st.ReadsReplaced(now) && !r.State.ReadsReplaced(was)) {
			return r.staleError(n.Name)
		}
	}
	return nil
}

func (r *run) staleError(name string) error {
	return fmt.Errorf("%w: %s has changed in %s since; plan again", model.ErrStalePlan, name, r.Env)
}

// inputsMoved returns the state that a session sees if the unit's inputs there
// are not those of r.st, or else nil. Nothing locks them, so that a slow unit
// holds up no other: a unit checks them in its snapshot instead.
func (r *run) inputsMoved(ctx context.Context, s engine.Session) (*state.State, error) {
	if r.unit.Rollup && r.tx != nil { // any namespace may have
		st, err := r.load(ctx, s)
		if err != nil {
			return nil, err
		}
		return st, r.checkInputsCurrent(st)
	}
	if len(r.unit.Inputs) == 0 {
		return nil, nil
	}
	st, err := r.Store.LoadScopes(ctx, s, r.st, r.inputScopes()...)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool {
		was, now := r.tableOf(n), st.TableOf(st.Entry(r.Env, n.Unit.Key, n.Key))
		return versionOf(was) != versionOf(now) || was != nil && now != nil && was.ID != now.ID
	}) {
		return nil, r.checkInputsCurrent(st)
	}
	if st, err = r.load(ctx, s); err != nil {
		return nil, err
	}
	return st, r.checkInputsCurrent(st)
}

func (r *run) inputScopes() []string {
	if slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool { return n.Namespace != "" }) {
		return []string{"", r.unit.Scope}
	}
	return []string{""}
}

func versionOf(t *state.Table) string {
	if t == nil {
		return ""
	}
	return t.Version
}

func (r *run) readElsewhere(ctx context.Context) (_ map[string]bool, err error) {
	st := r.st
	if r.unit.Scope == "" { // any namespace's view may read a root table
		if st, err = r.Store.Load(ctx); err != nil {
			return nil, err
		}
	}
	ids := map[string]bool{}
	for e := range st.Entries() {
		if e.Env != r.Env {
			st.Reach(st.TableOf(e), ids)
		}
	}
	return ids, nil
}
