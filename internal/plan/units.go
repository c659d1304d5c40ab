package plan

import (
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// Unit is work that becomes visible in one commit: a namespace, or root models
// that references, checks or a shared input connect.
type Unit struct {
	// Scope is the folded namespace.
	Scope string
	// Steps has parents before their children.
	Steps   []*Step
	Removed []*state.Entry
	// Inputs are the models outside it that its steps read.
	Inputs []*compile.Node
	// Rollup is true for root models that read the namespaces, and so come after them.
	Rollup bool
	// Tenant, if set, is a record that the commit must store.
	Tenant *state.Tenant
}

// Delivers reports whether a step writes outside the warehouse, which no commit of ours can cover.
func (p *Plan) Delivers(s *Step) bool {
	return s.Node.Delivery() && !s.Node.Gated(p.Env) && !p.ChecksOnly
}

// Splits returns the deliveries that their unit has to commit for, and then go on.
func (p *Plan) Splits() []*Step {
	var splits []*Step
	for _, s := range p.Steps {
		for _, up := range s.After {
			if up.Unit == s.Unit && p.Delivers(up) && !slices.Contains(splits, up) {
				splits = append(splits, up)
			}
		}
	}
	return splits
}

// reads returns the models above n, looking through those that have no step and store nothing.
func (p *Plan) reads(n *compile.Node) []*compile.Node {
	above := n.Above()
	for i := 0; i < len(above); i++ {
		if up := above[i]; up.Virtual() && !p.hasStep(up) {
			for _, next := range slices.Concat(up.Parents, up.Deliverers) {
				if !slices.Contains(above, next) {
					above = append(above, next)
				}
			}
		}
	}
	return above
}

// redefinition joins the root's changed definitions, which publish all together.
const redefinition = "\x00definitions"

func (p *Plan) addUnits(selected *Selection) {
	groups := p.rootGroups()
	type unitID struct{ scope, group string }
	units := make(map[unitID]*Unit, len(p.Steps)/4)
	unitOf := func(scope, member string) *Unit {
		id := unitID{scope: scope}
		if scope == "" {
			id.group = groups.find(member)
		}
		if units[id] == nil {
			units[id] = &Unit{Scope: scope}
			p.Units = append(p.Units, units[id])
		}
		return units[id]
	}
	for _, s := range p.Steps {
		s.Unit = unitOf(s.Node.Unit.Key, s.Node.Key)
		s.Unit.Steps, s.Unit.Rollup = append(s.Unit.Steps, s), s.Node.Rollup
	}
	for _, e := range p.Removed {
		u := unitOf(e.Scope, redefinition)
		u.Removed = append(u.Removed, e)
	}
	for _, u := range p.Graph.Units {
		if record := p.tenantRecord(u); record != nil && (selected.covers(u) || units[unitID{scope: u.Key}] != nil) {
			unitOf(u.Key, "").Tenant = record
		}
	}
	turn := func(u *Unit) int {
		switch {
		case u.Rollup:
			return 2
		case u.Scope != "":
			return 1
		}
		return 0
	}
	slices.SortStableFunc(p.Units, func(a, b *Unit) int { return turn(a) - turn(b) })
	for _, u := range p.Units {
		p.order(u)
	}
}

// order sets a unit's Inputs, and the After and Stage of its steps.
func (p *Plan) order(u *Unit) {
	inputs := map[*compile.Node]bool{}
	for _, s := range u.Steps {
		for _, up := range p.reads(s.Node) {
			if up.Rollup && !u.Rollup { // that is its fault
				continue
			}
			parent := p.steps[up]
			if parent == nil || parent.Unit != u {
				inputs[up] = true
				if up.Virtual() {
					for _, behind := range up.Inputs() {
						inputs[behind] = inputs[behind] || !p.hasStep(behind) || p.steps[behind].Unit != u
					}
				}
			}
			if parent == nil || !up.Before(s.Node) || slices.Contains(s.After, parent) {
				continue
			}
			s.After = append(s.After, parent)
			if parent.Unit == u && p.Delivers(parent) {
				s.Stage = max(s.Stage, parent.Stage+1)
			} else if parent.Unit == u {
				s.Stage = max(s.Stage, parent.Stage)
			}
		}
	}
	for n, outside := range inputs {
		if outside {
			u.Inputs = append(u.Inputs, n)
		}
	}
}

// rootGroups connects the root's steps with all that they read.
func (p *Plan) rootGroups() partition {
	groups := partition{}
	for _, s := range p.Steps {
		n := s.Node
		if n.Namespace != "" {
			break
		}
		// Roll-ups commit after the namespaces, and so apart from the rest of the root.
		join := func(member string) {
			if n.Rollup {
				member = "\x00roll-up " + member
			}
			groups.join(n.Key, member)
		}
		if s.Changed {
			join(redefinition)
		}
		if feed := model.FeedOf(n.Materialize); feed != nil {
			join(fmt.Sprintf("\x00feed %p", feed))
		}
		for _, up := range append(p.reads(n), n) {
			join(up.Key)
			if q := up.Query; q == nil || q.Summary == nil || up != n && !up.Virtual() {
				continue
			}
			for _, path := range up.Query.Summary.Files {
				join(state.FileInput + p.Compiler.Path(path))
			}
			for _, ref := range up.Query.External() {
				join("table:" + up.Engine + " " + model.KeyOf(model.View("", ref.Name)))
			}
		}
	}
	return groups
}

// partition is a set of disjoint groups. It maps a member to another of its group.
type partition map[string]string

func (p partition) find(member string) string {
	next, ok := p[member]
	if !ok {
		return member
	}
	p[member] = p.find(next)
	return p[member]
}

func (p partition) join(a, b string) {
	if a, b = p.find(a), p.find(b); a != b {
		p[a] = b
	}
}
