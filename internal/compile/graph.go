package compile

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Graph is a compiled registry. Nothing in it ever changes.
type Graph struct {
	// Units has the root first.
	Units []*Unit
	byKey map[string]*Unit
}

// Unit is a compiled scope.
type Unit struct {
	*model.Scope
	// Nodes has parents before their children.
	Nodes []*Node
	// Tenant is the value, as text, that picks a namespace's rows of a model with a TenantKey.
	Tenant string
	// Keyed are the models that have a TenantKey.
	Keyed []*Node

	root    *Unit // nil in the root itself
	byKey   map[string]*Node
	macros  *macroSet
	catalog string
	// deliveries are its models that write outside the warehouse's own tables.
	deliveries []*Node
}

// Node is a compiled model.
type Node struct {
	*model.Def
	Unit *Unit
	// Index is its place in Unit.Nodes.
	Index int
	// Fault is what is wrong with the model. Broken is true for it and for
	// everything below it; the other fields may then be missing.
	Fault  *def.ModelError
	Broken bool

	DB engine.Engine
	// Bound is the namespace's params with the model's own on top.
	Bound map[string]any
	// Query is nil for a Go model, and ProbeQuery if there is no probe.
	Query, ProbeQuery *Query
	// Parents are the models that it reads or declares, by key. Declared maps
	// the names in DependsOn to them.
	Parents  []*Node
	Declared map[string]*Node
	// CheckParents maps the index of a check to the other models that it reads.
	CheckParents map[int][]*Node
	CheckQueries []*Query
	// Deliverers are the models that write a file or table which it reads by that name.
	// They come first, but are no part of its fingerprint.
	Deliverers []*Node
	// Rollup is true for a root model that reads the namespaces, directly or not.
	Rollup bool

	Identity
}

// Nodes yields every node, parents first.
func (g *Graph) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, u := range g.Units {
			for _, n := range u.Nodes {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// Namespace returns the unit of a folded namespace, or nil.
func (g *Graph) Namespace(key string) *Unit { return g.byKey[key] }

// Node returns the node with that key, or nil.
func (g *Graph) Node(key string) *Node {
	schema, _, _ := strings.Cut(key, ".")
	if u := g.byKey[schema]; u != nil {
		return u.byKey[key]
	}
	return g.Units[0].byKey[key]
}

// Gathered returns the registered models whose rows a gatherer holds.
func (g *Graph) Gathered(gatherer *Node) (nodes []*Node) {
	for _, u := range g.Units[1:] {
		if n := u.byKey[model.Key(u.Name, gatherer.Gathers)]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// DAG returns the graph by key.
func (g *Graph) DAG() *dag.Graph {
	parents := map[string][]string{}
	for n := range g.Nodes() {
		parents[n.Key] = keys(n.Parents)
		if n.Gathers != "" {
			parents[n.Key] = keys(g.Gathered(n))
		}
	}
	return dag.New(parents)
}

// Node returns the unit's model with that key, or nil.
func (u *Unit) Node(key string) *Node { return u.byKey[key] }

// Has reports whether the unit holds a model with that key.
func (u *Unit) Has(key string) bool { return u.byKey[key] != nil }

// Before reports whether n comes before other in the order of building.
func (n *Node) Before(other *Node) bool {
	if n.Unit != other.Unit {
		return n.Unit.root == nil
	}
	return n.Index < other.Index
}

// AllCheckParents returns the models that any of the checks reads.
func (n *Node) AllCheckParents() []*Node {
	if len(n.CheckParents) == 0 {
		return nil
	}
	return distinct(slices.Concat(slices.Collect(maps.Values(n.CheckParents))...))
}

// Above returns the models that n would rather come after. Only its Parents always do.
func (n *Node) Above() []*Node { return slices.Concat(n.Parents, n.AllCheckParents(), n.Deliverers) }

// Inputs returns the models whose rows n reads: its parents, and what lies behind those that store none.
func (n *Node) Inputs() []*Node {
	inputs := slices.Clone(n.Parents)
	for i := 0; i < len(inputs); i++ {
		for _, up := range inputs[i].Parents {
			if inputs[i].Virtual() && !slices.Contains(inputs, up) {
				inputs = append(inputs, up)
			}
		}
	}
	return inputs
}

// NameOf returns a parent's name as n would write it.
func (n *Node) NameOf(parent *Node) string {
	if n.Unit == parent.Unit {
		return parent.Registered.Name
	}
	return parent.Name
}

func (c *Compiler) newUnit(scope *model.Scope, root *Unit, functions map[string]model.Function) *Unit {
	u := &Unit{Scope: scope, root: root, byKey: make(map[string]*Node, len(scope.Defs))}
	if root != nil {
		u.macros = newMacroSet(root.macros, scope.Macros, functions)
	} else {
		u.macros = newMacroSet(nil, scope.Macros, functions)
	}
	if catalogs := c.cfg.Engines.Catalogs; len(catalogs) > 0 {
		u.catalog = catalogs[0]
	}
	defs := scope.Defs
	if root == nil {
		defs = slices.Concat(defs, gatherers(scope))
	} else {
		u.Tenant = tenantOf(scope)
	}
	for _, d := range defs {
		n := &Node{Def: d, Unit: u}
		if d.TenantKey != "" {
			u.Keyed = append(u.Keyed, n)
		}
		u.Nodes, u.byKey[d.Key] = append(u.Nodes, n), n
	}
	return u
}

// Candidates returns the keys that a reference from this unit may mean, in the
// order in which they are tried.
func (u *Unit) Candidates(name []string) []string {
	if len(name) > 1 && sqltree.Fold(name[0]) == u.catalog {
		name = name[1:]
	}
	whole := model.KeyOf(model.View("", name))
	if u.root == nil {
		return []string{whole}
	}
	return []string{model.KeyOf(model.View(u.Name, name)), whole}
}

// Lookup returns the model that a reference in n's SQL means, or nil.
func (n *Node) Lookup(name []string) *Node {
	for _, key := range n.Unit.Candidates(name) {
		if key == n.Key {
			continue
		}
		if found := n.Unit.byKey[key]; found != nil {
			return found
		}
		if root := n.Unit.root; root != nil && root.byKey[key] != nil {
			return root.byKey[key]
		}
	}
	return nil
}

// LookupName is Lookup for a dotted name.
func (n *Node) LookupName(name string) *Node { return n.Lookup(strings.Split(name, ".")) }

// order sorts the nodes, and faults those in a cycle. All that is Above a
// node comes first, except where that would make a cycle.
func (u *Unit) order() {
	edges := make(map[string][]string, len(u.Nodes))
	for _, n := range u.Nodes {
		edges[n.Key] = keys(n.Above())
	}
	order, cycles := sortKeys(edges)
	if len(cycles) > 0 {
		for _, group := range cycles {
			for _, key := range group {
				outside := slices.DeleteFunc(keys(u.byKey[key].Above()), func(k string) bool { return slices.Contains(group, k) })
				edges[key] = append(keys(u.byKey[key].Parents), outside...)
			}
		}
		order, cycles = sortKeys(edges)
	}
	for _, group := range cycles {
		u.faultCycle(group)
	}
	for i, key := range slices.Concat(slices.Concat(cycles...), order) {
		u.Nodes[i] = u.byKey[key]
		u.Nodes[i].Index = i
	}
}

func sortKeys(edges map[string][]string) (order []string, cycles [][]string) {
	order, err := dag.New(edges).Order()
	if cycle := (*dag.CycleError)(nil); errors.As(err, &cycle) {
		cycles = cycle.Cycles
	}
	return order, cycles
}

// faultCycle gives one member the error, which names a path round the cycle.
func (u *Unit) faultCycle(group []string) {
	for _, key := range group {
		u.byKey[key].Broken = true
	}
	var path []*Node
	n := u.byKey[group[0]]
	for !slices.Contains(path, n) {
		path = append(path, n)
		n = n.Parents[slices.IndexFunc(n.Parents, func(p *Node) bool { return slices.Contains(group, p.Key) })]
	}
	var names []string
	for _, member := range append(path[slices.Index(path, n):], n) {
		names = append(names, member.Name)
	}
	n.Fault = n.Fail(fmt.Errorf("%w: %s; take out one of these references", model.ErrCycle, strings.Join(names, " → ")))
}

func keys(nodes []*Node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.Key
	}
	return out
}

// distinct sorts nodes by key, and drops repeats and nils.
func distinct(nodes []*Node) []*Node {
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return n == nil })
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Key, b.Key) })
	return slices.Compact(nodes)
}
