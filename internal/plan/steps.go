package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// Outdated reports whether the environment lacks the model's present definition.
func (p *Plan) Outdated(n *compile.Node) bool {
	old := p.Entry(n)
	if n.Broken || old == nil || old.Fingerprint != n.Fingerprint || old.Provisional {
		return true
	}
	if !n.Delivery() || n.Gated(p.Env) {
		return false
	}
	t := p.State.TableOf(old)
	return t == nil || t.Fingerprint != n.Fingerprint || t.Intent != nil
}

func (p *Plan) addSteps(selected *Selection) {
	needed := p.ancestors(selected)
	pulled := p.pulledFeeds(selected, needed)
	rootRebuilds := false
	for _, u := range p.Graph.Units {
		if known := p.settledOf(u); known != nil && !rootRebuilds {
			p.addSettled(known)
			continue
		}
		for _, n := range u.Nodes {
			s := p.stepFor(n, selected.Has(n), needed[n])
			if pulled[model.FeedOf(n.Materialize)] && !p.leftAlone[n.Unit] {
				s = cmp.Or(p.stepFor(n, true, true), p.newStep(n, true))
				s.Refresh = true
			}
			if s != nil {
				p.Steps, p.steps[n] = append(p.Steps, s), s
				rootRebuilds = rootRebuilds || n.Namespace == "" && (s.Action == Rebuild || s.BelowRebuild)
			}
		}
	}
	// A check can be broken by a change to the model that it reads, or by its removal.
	for n := range p.Graph.Nodes() {
		if len(n.CheckQueries) == 0 || p.steps[n] != nil || !selected.Has(n) || p.Outdated(n) || p.leftAlone[n.Unit] {
			continue
		}
		if slices.ContainsFunc(n.AllCheckParents(), p.hasStep) || len(p.Removed) > 0 && p.guardReferences(n) != nil {
			p.steps[n] = p.newStep(n, true)
		}
	}
	if len(p.steps) > len(p.Steps) {
		p.Steps = p.Steps[:0]
		for n := range p.Graph.Nodes() {
			if s := p.steps[n]; s != nil {
				p.Steps = append(p.Steps, s)
			}
		}
	}
}

// pulledFeeds returns the sources of which some table will take in changes. Then all their tables must.
func (p *Plan) pulledFeeds(selected *Selection, needed map[*compile.Node]bool) map[model.Feed]bool {
	pulled := map[model.Feed]bool{}
	for n := range p.Graph.Nodes() {
		feed := model.FeedOf(n.Materialize)
		if feed == nil || p.ChecksOnly || p.Env != model.Prod {
			continue
		}
		if selected.Has(n) && p.refreshes(n) || (selected.Has(n) || needed[n]) && p.Outdated(n) {
			pulled[feed] = true
		}
	}
	return pulled
}

func (p *Plan) hasStep(n *compile.Node) bool { return p.steps[n] != nil }

func (p *Plan) refreshes(n *compile.Node) bool { return (p.Refresh || p.FullRefresh) && !p.Done[n.Key] }

func (p *Plan) newStep(n *compile.Node, selected bool) *Step {
	old := p.Entry(n)
	s := &Step{Node: n, Old: old, Table: p.State.TableOf(old), Selected: selected, Fault: n.Fault}
	if n.Delivery() {
		s.Table = p.State.Scope(n.Unit.Key).Tables[state.DeliveryID(p.Env, n.Key)]
	}
	s.Refresh = selected && p.refreshes(n)
	s.Scratch = s.Refresh && p.FullRefresh
	return s
}

func (p *Plan) stepFor(n *compile.Node, selected, needed bool) *Step {
	if p.leftAlone[n.Unit] {
		return nil
	}
	outdated := p.Outdated(n)
	if p.ChecksOnly {
		return p.checkStep(n, selected, outdated)
	}
	if outdated {
		if !selected && !needed {
			return nil
		}
		s := p.newStep(n, selected)
		s.Action, s.Changed, s.Class, s.Recheck = Rebuild, true, def.Breaking, true
		return s
	}
	old := p.Entry(n)
	edited := selected && old.Project == p.Project && (old.Checks != n.ChecksHash || old.Meta != n.MetaHash)
	// An unchanged table has a rebuilt parent only after a rollback or a removal.
	belowRebuild := selected && slices.ContainsFunc(n.Parents, func(up *compile.Node) bool {
		return p.steps[up] != nil && (p.steps[up].Action == Rebuild || p.steps[up].BelowRebuild)
	})
	belowRebuild = belowRebuild || selected && n.Gathers != "" && !p.refreshes(n) && p.regathers(n, p.selected)
	follows := n.Virtual() && (slices.ContainsFunc(n.Parents, p.hasStep) || (selected || needed) && p.State.ReadsReplaced(old))
	if !edited && !belowRebuild && !follows && (!selected || !p.refreshes(n)) {
		return nil
	}
	s := p.newStep(n, selected)
	s.BelowRebuild = belowRebuild
	if edited {
		s.Changed, s.Class, s.Reason, s.Recheck = true, def.Clean, "only its metadata changed", old.Checks != n.ChecksHash
		if s.Recheck {
			s.Reason = "only its checks or contract changed"
		}
	}
	return s
}

func (p *Plan) checkStep(n *compile.Node, selected, outdated bool) *Step {
	if !selected || len(n.Checks) == 0 && !n.Broken {
		return nil
	}
	s := p.newStep(n, true)
	s.Recheck = true
	if s.Fault == nil && !n.Broken && outdated && (s.Old == nil || s.Table == nil || s.Old.Engine != n.Engine) {
		s.Fault = n.Fail(fmt.Errorf("its table was %w in %s: apply first", model.ErrNotFound, p.Env))
	}
	return s
}

// ancestors returns the models that must be up to date for the selected ones to be built.
func (p *Plan) ancestors(selected *Selection) map[*compile.Node]bool {
	if selected.all && len(selected.except) == 0 {
		return nil
	}
	needed := map[*compile.Node]bool{}
	var visit func(n *compile.Node)
	visit = func(n *compile.Node) {
		if needed[n] {
			return
		}
		needed[n] = true
		for _, up := range slices.Concat(n.Parents, n.AllCheckParents()) {
			visit(up)
		}
	}
	for n := range p.Graph.Nodes() {
		if selected.Has(n) {
			visit(n)
		}
	}
	return needed
}

// addRemovals lists this project's entries that the registry has given up, in
// the namespaces that it holds and the selection covers whole.
func (p *Plan) addRemovals(selected *Selection) {
	for _, u := range p.Graph.Units {
		if !u.Whole || !selected.covers(u) || p.ChecksOnly || p.leftAlone[u] || p.settledOf(u) != nil {
			continue
		}
		for key, e := range p.State.Scope(u.Key).Envs[p.Env] {
			if !u.Has(key) && e.Project == p.Project && e.Namespace() == u.Name && !u.Retains(p.Env, e.Model) && !p.hasFailed(key) {
				p.Removed = append(p.Removed, e)
			}
		}
	}
	slices.SortFunc(p.Removed, func(a, b *state.Entry) int { return strings.Compare(a.Key, b.Key) })
}
