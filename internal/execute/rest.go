package execute

import (
	"context"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Most namespaces are idle in most refreshes, and deciding so for each of their models costs more than
// building the few that are not. So a namespace that proved idle leaves a rest with its records. While
// those and its definitions stay the same, only the root's tables can give it work.

// rest is what an idle namespace depends on.
type rest struct {
	env  string
	unit *compile.Unit
	// reads has each of its tasks' places in the changes of the root's tables.
	reads [][]reading
	// named are the root's tables that its views name.
	named []namedTable
}

type namedTable struct {
	model *compile.Node
	id    string
}

// onlyRefreshes reports whether the unit is a whole namespace, of which nothing is asked but new data.
func (r *run) onlyRefreshes() bool {
	u := r.unit
	return u.Scope != "" && len(u.Removed) == 0 && u.Tenant == nil && len(u.Steps) > 0 && len(u.Steps) == len(u.Steps[0].Node.Unit.Nodes) && !r.ChecksOnly &&
		!slices.ContainsFunc(u.Steps, func(s *plan.Step) bool {
			return !s.Refresh || s.Action != plan.Keep || s.Changed || s.Recheck || s.Scratch || s.BelowRebuild || s.Fault != nil
		})
}

// keepRest is for a unit that has proved idle. It keeps nothing if time, a file or a hook could give it work.
func (r *run) keepRest(ctx context.Context) {
	if !r.onlyRefreshes() || slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool { return n.Virtual() && len(n.Hooks) > 0 }) {
		return
	}
	kept := &rest{env: r.Env, unit: r.tasks[0].n.Unit, reads: make([][]reading, len(r.tasks))}
	for i, t := range r.tasks {
		if _, inline := t.target.(inlineTarget); inline && t.n.ChecksHash == "" {
			continue
		}
		_, table := t.target.(tableTarget)
		_, view := t.target.(viewTarget)
		_, timed := t.n.Materialize.(materialize.Scheduler)
		inputs, err := r.tracker.Inputs(ctx, t.n)
		if !table && !view || timed || t.n.RebuildEvery != 0 || t.table == nil || err != nil || len(inputs) != len(t.table.LastRead(t.Old)) {
			return
		}
		for key, id := range t.table.Uses {
			n := r.Graph.Node(key)
			if n == nil || n.Engine != t.n.Engine {
				return
			}
			if n.Unit != kept.unit {
				kept.named = append(kept.named, namedTable{n, id})
			}
		}
		for input := range inputs {
			key, isModel := state.InputModel(input)
			at := r.readingOf(key, t.table, t.Old)
			if !isModel || at.input == nil || at.version == "" {
				return
			}
			if at.follows = at.follows && t.table.Fingerprint == t.n.Fingerprint; at.input.Unit != kept.unit {
				kept.reads[i] = append(kept.reads[i], at)
			}
		}
	}
	r.st.Scope(r.unit.Scope).Memo.Store(kept)
}

// restOf returns the rest that the unit had when it was planned, or nil.
func (r *run) restOf() *rest {
	kept, _ := r.State.Scope(r.unit.Scope).Memo.Load().(*rest)
	if kept == nil || kept.env != r.Env || !r.onlyRefreshes() || kept.unit != r.tasks[0].n.Unit {
		return nil
	}
	return kept
}

// rests reports whether the unit, whose inputs are final, is still idle, and then settles its tasks.
// If anything is amiss it says no, and the usual way meets it again.
func (r *run) rests(ctx context.Context) bool {
	st, err := r.state(ctx, false)
	if err != nil || ctx.Err() != nil || st.Scope(r.unit.Scope) != r.State.Scope(r.unit.Scope) || r.checkInputsCurrent(st) != nil {
		return false
	}
	if slices.ContainsFunc(r.unit.Inputs, func(n *compile.Node) bool {
		up := r.byNode[n]
		return up != nil && (!up.Published || !up.publishable() || up.provisional)
	}) {
		return false
	}
	r.st = st
	if slices.ContainsFunc(r.rest.named, func(was namedTable) bool { now := r.tableOf(was.model); return now == nil || now.ID != was.id }) {
		return false
	}
	for i, t := range r.tasks {
		t.why = plan.Unchanged
		for _, at := range r.rest.reads[i] {
			if versionOf(r.tableOf(at.input)) == at.version {
				continue
			}
			if passes, err := r.passesBy(ctx, t.n, at); !passes || err != nil {
				return false
			}
			t.why = plan.RowsUnchanged
		}
	}
	for _, t := range r.tasks {
		t.old = t.Table
		t.table = t.Table
		t.Status = def.Skipped
		t.Published = true
		r.announce(t)
	}
	r.published = true
	return true
}

// launch starts units. Those that have a rest get no goroutine of their own unless they have work.
func (a *apply) launch(ctx context.Context, running *sync.WaitGroup, runs []*run) {
	waiting := map[chan struct{}][]*run{}
	for _, r := range runs {
		if r.rest == nil {
			running.Go(func() { r.execute(ctx) })
		} else if input := r.awaited(); input != nil {
			waiting[input] = append(waiting[input], r)
		} else if r.rests(ctx) {
			r.finish(ctx)
		} else {
			running.Go(func() { r.execute(ctx) })
		}
	}
	for input, runs := range waiting {
		running.Go(func() {
			<-input
			a.launch(ctx, running, runs)
		})
	}
}

// awaited returns a channel that awaitInputs would wait for, or nil if there is none.
func (r *run) awaited() chan struct{} {
	for _, n := range r.unit.Inputs {
		if s := r.Step(n); s != nil {
			select {
			case <-r.final(s):
			default:
				return r.final(s)
			}
		}
	}
	return nil
}
