package plan

import (
	"context"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// addConsumers lists the models that push or read deltas. One without a step
// counts too: it may have changes that an earlier apply did not deliver.
func (p *Plan) addConsumers(ctx context.Context, selected *Selection) {
	for n := range p.Graph.Nodes() {
		weighed := p.Upkeep(n).Read > 0
		if !n.Delta && n.Push == nil && !weighed || n.Broken || p.ChecksOnly || p.leftAlone[n.Unit] || !selected.Has(n) && !p.hasStep(n) {
			continue
		}
		if n.Delta || weighed {
			p.DeltaReaders = append(p.DeltaReaders, n)
		}
		if s := p.steps[n]; n.Push != nil && s != nil && s.Changed && s.Fault == nil {
			p.checkPushKey(ctx, s)
		}
		if n.Pushes(p.Env) {
			p.Pushers = append(p.Pushers, n)
		}
	}
}

// Upkeep returns what is known of how a model follows changes. That is nothing until its present definition has been built.
func (p *Plan) Upkeep(n *compile.Node) state.Upkeep {
	if t := p.State.TableOf(p.Entry(n)); t != nil && t.Fingerprint == n.Fingerprint {
		return t.Upkeep
	}
	return state.Upkeep{}
}

func (p *Plan) checkPushKey(ctx context.Context, s *Step) {
	columns := p.Shape(ctx, s.Node).Output
	for _, name := range s.Node.Push.Key {
		if _, ok := contract.Find(columns, name); !ok && columns != nil {
			s.Fault = s.Node.Fail(model.Invalid("the Key of Push names %q, which is not one of its columns", name))
		}
	}
}
