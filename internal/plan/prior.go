package plan

import (
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/state"
)

// An apply may change a model and leave its readers for a later one. The
// model's entry then keeps what was proved of the change, as a prior.

// prior returns how the published parent differs from the one that n was built on, if that is on record.
func (p *Plan) prior(n, parent *compile.Node) (state.Prior, bool) {
	reader, read := p.Entry(n), p.Entry(parent)
	if reader == nil || read == nil {
		return state.Prior{}, false
	}
	prior, ok := read.Priors[reader.Upstreams[parent.Key]]
	return prior, ok
}

// seen returns the columns of the parent that n was built on.
func (p *Plan) seen(n, parent *compile.Node) []engine.Column {
	if prior, ok := p.prior(n, parent); ok {
		return prior.Columns
	}
	return p.stored(parent).Columns
}

// Assumed reports whether the proofs between a reader and a stored model above it start from these columns of that one.
func (p *Plan) Assumed(reader, up *compile.Node, columns []engine.Column) bool {
	for queue := []*compile.Node{reader}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range queue[0].Parents {
			if parent == up && !slices.Equal(p.seen(queue[0], up), columns) {
				return false
			}
			if parent.Virtual() && !slices.Contains(queue, parent) {
				queue = append(queue, parent)
			}
		}
	}
	return true
}

// extend returns a prior as it stands once s is applied.
func (s *Step) extend(prior state.Prior) state.Prior {
	next := state.Prior{Columns: prior.Columns, Reshaped: prior.Reshaped || s.delta.reshaped}
	for _, c := range prior.Columns {
		// One that is dropped may come back with other values.
		now, _ := contract.Find(s.Shape.Columns, c.Name)
		if now != c || containsFold(prior.Changed, c.Name) || containsFold(s.delta.changed, c.Name) {
			next.Changed = append(next.Changed, c.Name)
		}
	}
	return next
}

// keepPriors gives each changed step the priors that readers may still need after the apply.
func (p *Plan) keepPriors() {
	if !slices.ContainsFunc(p.Steps, (*Step).provable) {
		return
	}
	for n := range p.Graph.Nodes() {
		reader := p.Entry(n)
		if reader == nil || p.hasStep(n) && !p.KeepGoing && n.Namespace == "" {
			continue
		}
		for _, parent := range n.Parents {
			up, was := p.steps[parent], reader.Upstreams[parent.Key]
			if up == nil || !up.provable() || was == parent.Fingerprint {
				continue
			}
			prior, ok := up.Old.Priors[was]
			if was == up.Old.Fingerprint {
				prior.Columns = p.stored(parent).Columns
				ok = prior.Columns != nil
			}
			if !ok {
				continue
			}
			if up.Priors == nil {
				up.Priors = map[string]state.Prior{}
			}
			if up.Priors[was] = prior; up.Action != Keep {
				up.Priors[was] = up.extend(prior)
			}
		}
	}
}

// provable reports whether the step changes an entry, in a way that leaves the rows alone.
func (s *Step) provable() bool { return s.Changed && s.Old != nil && !s.delta.rows }
