package plan

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// guardNames faults the steps that would take a name that is not theirs, or
// read one that they must not.
func (p *Plan) guardNames(ctx context.Context) error {
	for _, s := range p.Steps {
		if s.Node.Broken {
			continue
		}
		// These explain a failure to bind better than the engine can.
		if err := p.guardOwner(s); err != nil {
			s.Fault = s.Node.Fail(err)
		} else if err := p.guardReferences(s.Node); err != nil {
			s.Fault = err
		} else if err := p.guardRebinding(ctx, s); err != nil {
			s.Fault = s.Node.Fail(err)
		}
	}
	p.guardDestinations()
	taken, err := p.Taken(ctx, p.Steps)
	if err != nil || len(taken) == 0 {
		return err
	}
	// Another apply may have published the model since the state was read. The plan is then only stale.
	now, err := p.Store.Load(ctx)
	if err != nil {
		return err
	}
	for s, fault := range taken {
		if reflect.DeepEqual(s.Old, now.Entry(p.Env, s.Node.Unit.Key, s.Node.Key)) {
			s.Fault = fault
		}
	}
	return nil
}

// guardDestinations faults a changed delivery that would replace all that
// another writes, as one model registered for two tenants would.
func (p *Plan) guardDestinations() {
	type place struct{ engine, path, table string }
	where := func(n *compile.Node) place {
		switch {
		case n.Broken || n.Gated(p.Env) || !n.Traits.History.None:
		case n.Is(materialize.OutputFile):
			return place{path: p.Compiler.Path(n.Traits.Path)}
		case n.Is(materialize.OutputExternal):
			return place{engine: n.Engine, table: sqltree.Fold(n.Traits.Destination.String())}
		}
		return place{}
	}
	changed := map[place][]*Step{}
	for _, s := range p.Steps {
		if at := where(s.Node); s.Action != Keep && at != (place{}) {
			changed[at] = append(changed[at], s)
		}
	}
	if len(changed) == 0 {
		return
	}
	for n := range p.Graph.Nodes() {
		at := where(n)
		changed[at] = slices.DeleteFunc(changed[at], func(s *Step) bool {
			if s.Node != n {
				s.Fault = s.Node.Fail(fmt.Errorf("%w: it and %s would each replace what the other delivers; give each a destination of its own", model.ErrNameTaken, n.Name))
			}
			return s.Node != n
		})
	}
}

func (p *Plan) guardOwner(s *Step) error {
	if s.settled != nil {
		return nil
	}
	n := s.Node
	if s.Old != nil && s.Old.Project != p.Project && s.Old.Fingerprint != n.Fingerprint {
		return fmt.Errorf("%w: the project %q publishes a model of this name, and this is project %q; rename the model, or open the warehouse as that project",
			model.ErrNameTaken, s.Old.Project, p.Project)
	}
	if s.Old != nil && s.Old.Namespace() == n.Unit.Name {
		return nil
	}
	for _, entries := range p.State.Scope(n.Unit.Key).Envs {
		for _, e := range entries {
			if e.Namespace() != n.Unit.Name {
				return fmt.Errorf("%w: the warehouse has the namespace %q, which differs from %q only in case", model.ErrNameTaken, e.Namespace(), n.Unit.Name)
			}
			break
		}
	}
	if schema := sqltree.Fold(n.View.Schema); s.Old == nil && schema != n.Unit.Key && len(p.State.Scope(schema).Envs) > 0 {
		return fmt.Errorf("%w: its schema %q is a namespace in the warehouse", model.ErrNameTaken, n.View.Schema)
	}
	return nil
}

// guardRebinding refuses to let a reference that meant a tenant's own model fall
// through to the root's, which may hold every tenant's rows.
func (p *Plan) guardRebinding(ctx context.Context, s *Step) error {
	n := s.Node
	if n.Namespace == "" || s.Action == Keep {
		return nil
	}
	old := cmp.Or(s.Old, p.State.Entry(model.Prod, n.Unit.Key, n.Key))
	if old == nil {
		return nil
	}
	var names [][]string
	for _, name := range n.DependsOn {
		names = append(names, strings.Split(name, "."))
	}
	if n.Query != nil && n.Query.Summary != nil {
		for _, ref := range n.Query.Summary.Tables {
			names = append(names, ref.Name)
		}
	}
	for _, name := range names {
		own, up := n.Unit.Candidates(name)[0], n.Lookup(name)
		if _, meantOwn := old.Upstreams[own]; meantOwn && up != nil && up.Unit != n.Unit && up.TenantKey == "" && !p.respelled(ctx, n, old, name) {
			return model.Invalid("%s meant the namespace's own %s, which is gone, and would now mean the root's: restore that model, or edit the reference (to %s, if the root's is meant)",
				strings.Join(name, "."), own, up.View)
		}
	}
	return nil
}

// respelled reports whether a reference has been edited since old was published.
func (p *Plan) respelled(ctx context.Context, n *compile.Node, old *state.Entry, name []string) bool {
	if old.Code == n.Code {
		return false
	}
	tree, err := p.Compiler.Tree(ctx, n.Dialect, old.SQL)
	var summary *sqltree.Summary
	if err == nil && tree != nil {
		summary, err = sqltree.Summarize(tree)
	}
	if err != nil || summary == nil { // without the old text, only naming the root's schema shows intent
		return len(name) > 1 && sqltree.Fold(name[0]) == model.DefaultSchema
	}
	return !slices.ContainsFunc(summary.Tables, func(ref sqltree.TableRef) bool { return slices.EqualFunc(ref.Name, name, strings.EqualFold) })
}

func (p *Plan) guardReferences(n *compile.Node) *def.ModelError {
	for _, q := range append([]*compile.Query{n.Query, n.ProbeQuery}, n.CheckQueries...) {
		if q == nil || q.Summary == nil {
			continue
		}
		for _, ref := range append(q.External(), q.Summary.Writes...) {
			if err := p.guardReference(n, ref.Name); err != nil {
				return q.FailAt(ref.Offset, err)
			}
		}
	}
	return nil
}

func (p *Plan) guardReference(n *compile.Node, name []string) error {
	candidates := n.Unit.Candidates(name)
	whole := candidates[len(candidates)-1]
	schema := whole[:slices.Index([]byte(whole), '.')]
	if other := model.BaseSchema(schema); other != n.Unit.Key && other != "" && (p.Graph.Namespace(other) != nil || len(p.State.Scope(other).Envs) > 0) {
		// The root may read a plain table that happens to lie in a tenant's schema.
		if n.Unit.Key != "" || schema != other || p.Graph.Node(whole) != nil || p.State.Entry(model.Prod, other, whole) != nil {
			return model.Invalid("%s is in the namespace %q, and a model can read only its own namespace and the root", whole, other)
		}
	}
	if keyed := p.Graph.Units[0].Keyed; n.Namespace != "" && len(keyed) > 0 && model.BaseSchema(schema) != schema {
		return model.Invalid("%s is a stored table or another environment's view, which no TenantKey guards: read the model", whole)
	}
	for _, key := range candidates {
		for _, env := range []string{p.Env, model.Prod} {
			for _, scope := range []string{n.Unit.Key, ""} {
				e := p.State.Entry(env, scope, key)
				switch {
				case e == nil || e.Project != p.Project:
				case key == n.Key && key == whole && e.View != engine.Name{} && !n.Is(materialize.OutputTable):
					return model.Invalid("it reads itself, which only a model with a table of its own can do: store it, or read its inputs")
				case p.Graph.Node(key) == nil:
					return model.Invalid("it reads %s, a model that has been removed: restore that model, or read its successor", e.Model)
				}
			}
		}
	}
	return nil
}

// View returns the name under which a model is published, which is zero if it has no view.
func (p *Plan) View(n *compile.Node) engine.Name {
	if !n.HasView() {
		return engine.Name{}
	}
	return model.Published(n.DB.Dialect(), p.Env, n.View)
}

// Taken asks the engines which of the steps' new views would replace something
// that state does not record as ours.
func (p *Plan) Taken(ctx context.Context, steps []*Step) (map[*Step]*def.ModelError, error) {
	type place struct{ engine, schema string }
	wanted := map[place]map[string]*Step{}
	for _, s := range steps {
		n := s.Node
		if n.Broken || s.Fault != nil || s.Action == Keep || !n.HasView() {
			continue
		}
		view := p.View(n)
		if s.Old != nil && s.Old.Engine == n.Engine && model.KeyOf(s.Old.View) == model.KeyOf(view) {
			continue
		}
		at := place{n.Engine, view.Schema}
		if wanted[at] == nil {
			wanted[at] = map[string]*Step{}
		}
		wanted[at][sqltree.Fold(view.Table)] = s
	}
	taken := map[*Step]*def.ModelError{}
	for at, byName := range wanted {
		db, err := p.Engines.Get(at.engine)
		if err != nil {
			return nil, err
		}
		names := make([]string, 0, len(byName))
		for _, s := range byName {
			names = append(names, p.View(s.Node).Table)
		}
		existing, err := db.Relations(ctx, "", at.schema, names...)
		if err != nil {
			return nil, fmt.Errorf("list the schema %s: %w", at.schema, err)
		}
		for _, r := range existing {
			if s := byName[sqltree.Fold(r.Name.Table)]; s != nil {
				taken[s] = s.Node.Fail(fmt.Errorf("%w: %s exists, and Interlace did not make it for this model; rename one of them",
					model.ErrNameTaken, p.View(s.Node)))
			}
		}
	}
	return taken, nil
}
