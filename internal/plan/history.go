package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// The history rule: rows that only a stored table holds are never lost or hidden
// without consent. Such a table is the published one, or an orphan that a removal
// or a rollback left. A new definition continues the one that covers the others,
// or is built from nothing; what it does not continue, the data must vouch for.

// Start returns the table that a write of the step would continue, or nil.
func (s *Step) Start() *state.Table {
	switch {
	case s.Node.Delivery():
		return s.Table
	case s.Scratch, s.Action == Rebuild && s.History != def.HistoryCarried:
		return nil
	}
	return cmp.Or(s.orphan, s.Table)
}

// TakesUp reports whether the model goes on with an orphan that this very definition left.
func (s *Step) TakesUp() bool {
	return s.orphan != nil && s.History == def.HistoryCarried && s.leftOrphan()
}

func (s *Step) leftOrphan() bool {
	t := s.orphan
	return s.Node.Fingerprint == t.Fingerprint || t.LastEntry != nil && s.Node.Fingerprint == t.LastEntry.Fingerprint
}

// returnsToOrphan reports whether a step must leave the published table, although
// its rows are proved right, because a later one holds history that it lacks.
func (p *Plan) returnsToOrphan(s *Step) bool {
	return s.Table != nil && slices.ContainsFunc(p.State.Scope(s.Node.Unit.Key).Orphans(p.Env, p.Project, s.Node.Key), func(t *state.Table) bool {
		return t != s.Table && !s.Old.Covers(t) && t.LastEntry != nil && (t.LastEntry.Covers(s.Table) || t.LastEntry.Fingerprint == s.Node.Fingerprint)
	})
}

// holders returns the tables that hold a step's history. The first is the one to
// continue, and covers none of the others.
func (p *Plan) holders(s *Step) []*state.Table {
	var all []*state.Table
	if s.Table != nil && s.Table.Kind == state.KindTable {
		all = append(all, s.Table)
	}
	for _, t := range p.State.Scope(s.Node.Unit.Key).Orphans(p.Env, p.Project, s.Node.Key) {
		// A model that stores nothing leaves its orphans to gc's guard.
		if t != s.Table && !s.Old.Covers(t) && s.Node.Is(materialize.OutputTable) {
			all = append(all, t)
		}
	}
	s.Replaced = all
	return slices.DeleteFunc(slices.Clone(all), func(t *state.Table) bool {
		return slices.ContainsFunc(all, func(other *state.Table) bool {
			if other == t || other == s.Table {
				return false
			}
			return other.LastEntry.Covers(t) || t == s.Table && !t.HasHistory()
		})
	})
}

// decideHistory says what becomes of the rows of a table that is replaced.
func (p *Plan) decideHistory(s *Step) error {
	n := s.Node
	s.restarted = s.Action == Rebuild && s.Old != nil && slices.ContainsFunc(n.Parents, func(up *compile.Node) bool { return p.restarts(up, s.Old) })
	if s.Action != Rebuild && !s.Scratch {
		return nil
	}
	holders := p.holders(s)
	if len(holders) == 0 {
		return nil
	}
	old := holders[0]
	if old != s.Table {
		s.orphan = old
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
	returns := s.orphan != nil && s.leftOrphan()
	switch {
	case canCarry && !consent && (returns || byPolicy || p.ForwardOnly && (kept || !n.Retains().None || old.Strategy == n.Settings.Kind)):
		s.History = def.HistoryCarried
		s.Accepted = s.Accepted || p.ForwardOnly
		if p.ForwardOnly { // that settles which history goes on; gc still guards the others
			s.Replaced = slices.DeleteFunc(slices.Clone(s.Replaced), func(t *state.Table) bool { return slices.Contains(holders[1:], t) })
			s.SetAside = holders[1:]
		} else {
			s.Verify = holders[1:]
		}
	case !kept:
	case guard == materialize.GuardDeny:
		return fmt.Errorf("%w: its strategy denies rebuilding it from nothing; relax that setting first", model.ErrHistory)
	case consent, discard, s.Scratch && guard == materialize.GuardAllow:
		s.History = def.HistoryDiscarded
	default:
		s.History, s.Verify = def.HistoryVerified, holders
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
