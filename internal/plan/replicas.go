package plan

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
)

// Two processes with old and new code would undo each other's definitions on
// every build. So a process remembers, for each scope, what it defined and what
// the warehouse held when it last applied. If only the warehouse has changed
// since, the process is out of date, and leaves that scope alone.

// Seen is that memory. The zero value is empty.
type Seen struct {
	mu     sync.Mutex
	scopes map[seenKey]seenScope
}

type seenKey struct{ env, scope string }

type seenScope struct {
	// own is what the process defined.
	own *compile.Unit
	// stored is the warehouse's entries, by key.
	stored map[string]*state.Entry
	// from is the records that stored is of, if it is of any.
	from *state.Scope
}

// now returns the memory as it stands. A plan takes it before it reads the state: a memory
// newer than the state would make the process's own latest change look undone by another.
func (s *Seen) now() map[seenKey]seenScope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.scopes)
}

// Forget is for a process that has itself rolled back or dropped the models
// in some scopes, and so may publish them again.
func (s *Seen) Forget(match func(env, scope string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.scopes, func(key seenKey, _ seenScope) bool { return match(key.env, key.scope) })
}

// Remember notes what the plan found in the scopes that it did not leave alone.
// A change of the process's own counts once Moved has noted it.
func (p *Plan) Remember() {
	p.Seen.mu.Lock()
	defer p.Seen.mu.Unlock()
	if p.Seen.scopes == nil {
		p.Seen.scopes = map[seenKey]seenScope{}
	}
	changing := map[string]bool{}
	for _, u := range p.Units {
		if len(u.Removed) > 0 || slices.ContainsFunc(u.Steps, func(s *Step) bool { return s.Changed }) {
			changing[u.Scope] = true
		}
	}
	for _, u := range p.Graph.Units {
		key, scope := seenKey{p.Env, u.Key}, p.State.Scope(u.Key)
		seen, known := p.Seen.scopes[key]
		if (seen.own != u || seen.from != scope) && (!known || !changing[u.Key]) && !p.leftAlone[u] {
			p.Seen.scopes[key] = seenScope{own: u, stored: scope.Envs[p.Env], from: scope}
		}
	}
}

// Moved notes that a unit has committed its moves. It starts from the state that was
// planned against: what another process has changed since then is still news to this one.
func (p *Plan) Moved(scope string, moves []state.Move) {
	if len(moves) == 0 {
		return
	}
	own := p.Graph.Units[0]
	if scope != "" {
		own = p.Graph.Namespace(scope)
	}
	p.Seen.mu.Lock()
	defer p.Seen.mu.Unlock()
	before, moved := p.moved[scope]
	if !moved {
		before = p.State.Scope(scope).Envs[p.Env]
	}
	stored := map[string]*state.Entry{}
	maps.Copy(stored, before)
	for _, m := range moves {
		if stored[m.Entry().Key] = m.New; m.New == nil {
			delete(stored, m.Old.Key)
		}
	}
	p.moved[scope] = stored
	p.Seen.scopes[seenKey{p.Env, scope}] = seenScope{own: own, stored: stored}
}

// findSuperseded decides which scopes to leave alone, and reports those that were selected.
func (p *Plan) findSuperseded(selected *Selection) {
	if p.ChecksOnly || p.TakeOver {
		return
	}
	p.leftAlone = map[*compile.Unit]bool{}
	root := p.Graph.Units[0]
	needsRoot := func(n *compile.Node) bool {
		return slices.ContainsFunc(n.Above(), func(up *compile.Node) bool { return up.Unit == root && (p.Outdated(up) || p.Outdated(n)) })
	}
	for _, u := range p.Graph.Units {
		if !p.superseded(u) && (!p.leftAlone[root] || !slices.ContainsFunc(u.Nodes, needsRoot)) {
			continue
		}
		if p.leftAlone[u] = true; slices.ContainsFunc(u.Nodes, selected.Has) {
			p.Superseded = append(p.Superseded, &def.SupersededError{Env: p.Env, Namespace: u.Name})
		}
	}
}

func (p *Plan) superseded(u *compile.Unit) bool {
	scope := p.State.Scope(u.Key)
	stored := scope.Envs[p.Env]
	// differs reports whether applying the registry would change a model of this project.
	differs := func(key string) bool {
		e, n := stored[key], u.Node(key)
		if e != nil && (e.Project != p.Project || n == nil && (!u.Whole || u.Retains(p.Env, e.Model))) {
			return false
		}
		return definitionOf(e) != definitionIn(n)
	}
	anyKey := func(f func(key string) bool) bool {
		for key := range stored {
			if f(key) {
				return true
			}
		}
		return slices.ContainsFunc(u.Nodes, func(n *compile.Node) bool { return stored[n.Key] == nil && f(n.Key) })
	}
	if scope.Revision(p.Env, p.Project) > p.Revision {
		return anyKey(differs)
	}
	seen, known := p.remembered[seenKey{p.Env, u.Key}]
	if !known || seen.from == scope || !sameDefinitions(seen.own, u) {
		return false
	}
	return anyKey(func(key string) bool {
		was, now := seen.stored[key], stored[key]
		return was != now && definitionOf(was) != definitionOf(now) && differs(key)
	})
}

// definition is what a model's own text and settings hash to, whatever it reads. It is zero for no model.
type definition struct{ code, settings, params, checks, meta string }

func definitionOf(e *state.Entry) definition {
	if e == nil {
		return definition{}
	}
	return definition{e.Code, e.Settings, fmt.Sprint(e.Params), e.Checks, e.Meta}
}

func definitionIn(n *compile.Node) definition {
	if n == nil {
		return definition{}
	}
	return definition{n.Code, n.SettingsHash, fmt.Sprint(n.ParamHashes), n.ChecksHash, n.MetaHash}
}

func sameDefinitions(a, b *compile.Unit) bool {
	return a == b || len(a.Nodes) == len(b.Nodes) && !slices.ContainsFunc(a.Nodes, func(n *compile.Node) bool {
		return definitionIn(n) != definitionIn(b.Node(n.Key))
	})
}
