package plan

import (
	"context"

	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
)

// addConsumers lists the models that push or read deltas. One without a step
// counts too: it may have changes that an earlier apply did not deliver.
func (p *Plan) addConsumers(ctx context.Context, selected *Selection) {
	for n := range p.Graph.Nodes() {
		if !n.Delta && n.Push == nil || n.Broken || p.ChecksOnly || p.leftAlone[n.Unit] || !selected.Has(n) && !p.hasStep(n) {
			continue
		}
		if n.Delta {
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

func (p *Plan) checkPushKey(ctx context.Context, s *Step) {
	columns := p.Shape(ctx, s.Node).Output
	for _, name := range s.Node.Push.Key {
		if _, ok := contract.Find(columns, name); !ok && columns != nil {
			s.Fault = s.Node.Fail(model.Invalid("the Key of Push names %q, which is not one of its columns", name))
		}
	}
}
