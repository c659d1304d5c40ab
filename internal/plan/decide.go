package plan

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/reuse"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// each calls f for every changed step, on all cores, starting them in order.
func (p *Plan) each(ctx context.Context, f func(*Step)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(p.Steps)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if s := p.Steps[i]; s.Changed || s.Scratch {
					f(s)
				}
			}
		})
	}
	workers.Wait()
}

// decide classifies a step, after those of its parents.
func (p *Plan) decide(ctx context.Context, s *Step) {
	s.once.Do(func() {
		s.delta.rows = s.Action == Rebuild
		if s.Node.Broken {
			s.Reason = "it, or a model above it, cannot be compiled"
			return
		}
		for _, up := range s.Node.Parents {
			if parent := p.steps[up]; parent != nil {
				p.decide(ctx, parent)
			}
		}
		if err := model.Safely(func() error { return p.work(ctx, s) }); err != nil {
			s.Action, s.delta, s.Shape = Rebuild, delta{rows: true}, Shape{}
			s.Reason, s.Fault = "it cannot be built", s.Node.Fail(err)
		}
	})
}

func (p *Plan) work(ctx context.Context, s *Step) (err error) {
	n := s.Node
	if s.Action == Keep {
		if s.Scratch {
			return p.decideHistory(s)
		}
		return nil
	}
	if !p.provedByParents(s) {
		if s.Shape.Output, err = p.output(ctx, n); err != nil {
			return err
		}
		if err := p.classify(ctx, s); err != nil {
			return err
		}
	}
	if s.Class == def.Clean {
		s.Action = Reuse
	}
	if err := p.decideHistory(s); err != nil {
		return err
	}
	if s.Action == Reuse && !s.Scratch && !n.Virtual() && s.Table != nil {
		s.Shape = p.stored(n)
	} else if s.Shape.Columns, err = p.columns(n, s.Shape.Output, s.start()); err != nil {
		return err
	}
	p.widen(s)
	return p.validate(ctx, n, s.Shape)
}

// start returns the table that a write of the step would continue, or nil.
func (s *Step) start() *state.Table {
	switch {
	case s.Node.Delivery():
		return s.Table
	case s.Scratch, s.Action == Rebuild && s.History != def.HistoryCarried:
		return nil
	}
	return s.Table
}

// Start is like start, for a step whose table is now t.
func (s *Step) Start(t *state.Table) *state.Table {
	if s.start() == nil {
		return nil
	}
	return t
}

// decideHistory says what becomes of the rows of a table that is replaced.
func (p *Plan) decideHistory(s *Step) error {
	n, old := s.Node, s.Table
	s.restarted = s.Action == Rebuild && s.Old != nil && slices.ContainsFunc(n.Parents, func(up *compile.Node) bool { return p.restarts(up, s.Old) })
	if old == nil || old.Kind != state.KindTable || s.Action != Rebuild && !s.Scratch {
		return nil
	}
	kept := !old.History.None
	consent := p.consent.Has(n)
	canCarry := !s.Scratch && n.Is(materialize.OutputTable) && n.Engine == old.Engine && (!n.Traits.Overwrites || n.Func != nil && kept)
	discard := n.Discards() || n.History == def.HistoryFollow && s.restarted
	byPolicy := kept && !discard && (n.History == def.HistoryForward || n.History == def.HistoryFollow || n.Traits.History.Forward && old.Strategy == n.Settings.Kind)
	guard := old.History.Guard
	if old.Strategy == n.Settings.Kind { // the guard is a setting that can be relaxed
		guard = n.Traits.History.Guard
	}
	switch {
	case canCarry && !consent && (byPolicy || p.ForwardOnly && (kept || !n.Retains().None || old.Strategy == n.Settings.Kind)):
		s.History = def.HistoryCarried
		s.Accepted = s.Accepted || p.ForwardOnly
	case !kept:
	case guard == materialize.GuardDeny:
		return fmt.Errorf("%w: its strategy denies rebuilding it from nothing; relax that setting first", model.ErrHistory)
	case consent, discard, s.Scratch && guard == materialize.GuardAllow:
		s.History = def.HistoryDiscarded
	default:
		s.History = def.HistoryVerified
	}
	return nil
}

// restarts reports whether up has changed since reader was built, and starts
// from nothing because it, or a model above it, discards its history.
func (p *Plan) restarts(up *compile.Node, reader *state.Entry) bool {
	if was, read := reader.Upstreams[up.Key]; !read || was == up.Fingerprint {
		return false
	}
	s := p.steps[up]
	if s == nil || s.Action == Keep { // an earlier apply changed it
		return up.Discards() || p.Entry(up) != nil && p.Entry(up).Restarted
	}
	return s.Action == Rebuild && s.History != def.HistoryCarried && (up.Discards() || s.restarted)
}

// Restarted reports whether the step's definition starts from nothing because a model above it does.
func (s *Step) Restarted() bool {
	if s.Action == Keep {
		return s.Old.Restarted
	}
	return s.Action == Rebuild && s.History != def.HistoryCarried && s.restarted
}

// predict says which steps will run their query, by asking what the executor will.
func (p *Plan) predict(ctx context.Context) error {
	adopted := map[*compile.Node]*state.Table{}
	tracker := reuse.Tracker{Compiler: p.Compiler, Table: func(n *compile.Node) *state.Table {
		if s := p.steps[n]; s != nil && (s.Action == Rebuild || s.Refresh) {
			return adopted[n]
		}
		return p.State.TableOf(p.Entry(n))
	}}
	for _, s := range p.Steps {
		n := s.Node
		s.Builds = (s.Action == Rebuild || s.Scratch) && !n.Is(materialize.OutputNone) && !n.Gated(p.Env)
		if !s.Builds || s.Scratch || n.Broken || !n.Is(materialize.OutputTable) || !p.mayAdopt(n) {
			continue
		}
		inputs, err := tracker.Inputs(ctx, n)
		if err != nil {
			return n.Fail(err)
		}
		want := reuse.Want{Node: n, Env: p.Env, Inputs: inputs, Origin: reuse.Origin(n, s.start(), p.Run()), Replaces: s.Table, Refresh: s.Refresh}
		if t := reuse.Adopt(p.State, want); t != nil {
			adopted[n], s.Builds = t, false
			s.Reason += "; a table built in " + t.Env + " already fits"
		}
	}
	return nil
}

func (p *Plan) mayAdopt(n *compile.Node) bool {
	return slices.ContainsFunc(p.State.Scope(n.Unit.Key).ByModel[n.Key], func(t *state.Table) bool { return t.Kind == state.KindTable })
}
