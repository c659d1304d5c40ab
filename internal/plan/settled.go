package plan

import (
	"slices"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
)

// settled is what a refresh found of a namespace that was published just as it is defined. While its records and
// definitions stay the same, so does that, and most namespaces are spared looking up each of their models.
type settled struct {
	env  string
	unit *compile.Unit
	// models is in the order of the unit's.
	models []settledModel
}

type settledModel struct {
	entry   *state.Entry
	table   *state.Table
	weighed bool
}

// refreshesAll reports whether the plan asks every model for new data, and for nothing else.
func (p *Plan) refreshesAll() bool {
	return p.Refresh && !p.FullRefresh && !p.ChecksOnly && len(p.Done) == 0 && p.selected.all && len(p.selected.except) == 0
}

// settledOf returns nil unless an earlier plan has found the namespace settled.
func (p *Plan) settledOf(u *compile.Unit) *settled {
	known, _ := p.State.Scope(u.Key).Settled.Load().(*settled)
	if known == nil || known.unit != u || known.env != p.Env || p.leftAlone[u] || !p.refreshesAll() {
		return nil
	}
	return known
}

// addSettled adds the steps of a namespace that is settled.
func (p *Plan) addSettled(known *settled) {
	steps := make([]Step, len(known.models))
	for i, m := range known.models {
		s := &steps[i]
		s.Node, s.Old, s.Table, s.settled = known.unit.Nodes[i], m.entry, m.table, &known.models[i]
		s.Selected, s.Refresh = true, true
		p.Steps = append(p.Steps, s)
		p.steps[s.Node] = s
	}
}

// keepSettled notes the namespaces that a finished plan has found settled.
func (p *Plan) keepSettled() {
	for _, u := range p.Units {
		if !p.refreshesAll() || u.Scope == "" || len(u.Steps) == 0 || u.Steps[0].settled != nil || len(u.Removed) > 0 {
			continue
		}
		known := &settled{env: p.Env, unit: u.Steps[0].Node.Unit}
		if len(u.Steps) != len(known.unit.Nodes) || !p.selected.covers(known.unit) ||
			slices.ContainsFunc(u.Steps, func(s *Step) bool { return s.Changed || s.BelowRebuild || s.Fault != nil || s.Node.Delta }) {
			continue
		}
		for _, s := range u.Steps {
			known.models = append(known.models, settledModel{s.Old, s.Table, p.weighed(s.Node)})
		}
		p.State.Scope(u.Scope).Settled.Store(known)
	}
}
