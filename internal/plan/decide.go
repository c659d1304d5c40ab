package plan

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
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
	if s.Class == def.Clean && !p.returnsToOrphan(s) {
		s.Action = Reuse
	}
	if err := p.decideHistory(s); err != nil {
		return err
	}
	if s.Old == nil && s.orphan != nil {
		s.Reason = "it is back"
	}
	if s.Action == Reuse && !s.Scratch && !n.Virtual() && s.Table != nil {
		s.Shape = p.stored(n)
	} else if s.Shape.Columns, err = p.columns(n, s.Shape.Output, s.Start()); err != nil {
		return err
	}
	p.widen(s)
	return p.validate(ctx, n, s.Shape)
}

// predict says which steps will run their query, from what is known before any has.
func (p *Plan) predict(ctx context.Context) error {
	kept := map[*compile.Node]*state.Table{}
	tracker := Tracker{Compiler: p.Compiler, Table: func(n *compile.Node) *state.Table {
		if s := p.steps[n]; s != nil && (s.Action == Rebuild || s.Refresh) {
			return kept[n]
		}
		return p.State.TableOf(p.Entry(n))
	}}
	for _, s := range p.Steps {
		n := s.Node
		s.Builds = (s.Action == Rebuild || s.Scratch) && !n.Is(materialize.OutputNone) && !n.Gated(p.Env)
		if !s.Builds {
			continue
		}
		scope := p.State.Scope(n.Unit.Key)
		if n.Broken || !n.Is(materialize.OutputTable) || len(scope.ByModel[n.Key]) == 0 {
			continue
		}
		var d Decision
		err := model.Safely(func() error {
			inputs, err := tracker.Inputs(ctx, n)
			if err == nil {
				d, err = Decide(Facts{Step: s, Run: p.Run(), Scope: scope, Current: s.Table, Inputs: inputs})
			}
			return err
		})
		if err != nil {
			return n.Fail(err)
		}
		if s.Builds = d.Verb == Write; !s.Builds {
			kept[n] = d.Table
		}
		if d.Verb == Adopt {
			s.Reason += "; " + d.Reason
		}
	}
	return nil
}
