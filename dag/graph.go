// Package dag orders and walks a graph of named models, and reads the
// selectors that pick models from it.
package dag

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// Graph is a directed graph that never changes. Edges run from parent to child.
type Graph struct {
	nodes map[string]node
	g     *simple.DirectedGraph
}

type node struct {
	id   int64
	name string
}

func (n node) ID() int64     { return n.id }
func (n node) DOTID() string { return strconv.Quote(n.name) }

// New builds a graph from each node's parents. A parent that is not itself a
// key, or that is the node itself, makes no edge.
func New(parents map[string][]string) *Graph {
	g := &Graph{nodes: make(map[string]node, len(parents)), g: simple.NewDirectedGraph()}
	for i, name := range slices.Sorted(maps.Keys(parents)) {
		g.nodes[name] = node{int64(i), name}
		g.g.AddNode(g.nodes[name])
	}
	for child, list := range parents {
		for _, name := range list {
			if parent, ok := g.nodes[name]; ok && name != child {
				g.g.SetEdge(simple.Edge{F: parent, T: g.nodes[child]})
			}
		}
	}
	return g
}

// CycleError reports nodes that depend on each other.
type CycleError struct {
	// Cycles holds the sorted members of each group.
	Cycles [][]string
}

func (e *CycleError) Error() string {
	groups := make([]string, len(e.Cycles))
	for i, c := range e.Cycles {
		groups[i] = strings.Join(c, ", ")
	}
	return "dependency cycle among " + strings.Join(groups, "; and among ")
}

// Order returns the nodes with parents first, the same way every time. If
// there are cycles, it returns the nodes outside them and a *CycleError.
func (g *Graph) Order() ([]string, error) {
	sorted, err := topo.SortStabilized(g.g, nil)
	order := names(sorted)
	if groups, ok := err.(topo.Unorderable); ok { //nolint:errorlint // gonum returns it bare
		cycles := &CycleError{}
		for _, group := range groups {
			cycles.Cycles = append(cycles.Cycles, names(group))
		}
		return order, cycles
	}
	return order, err
}

func names(nodes []graph.Node) []string {
	out := make([]string, 0, len(nodes))
	for _, n := range nodes {
		if n != nil {
			out = append(out, n.(node).name)
		}
	}
	return out
}

// Descendants returns the given nodes and all that lie below them, sorted.
func (g *Graph) Descendants(from ...string) []string { return g.reach(g.g, from, 0) }

// Ancestors returns the given nodes and all that lie above them, sorted.
func (g *Graph) Ancestors(from ...string) []string { return g.reach(reversed{g.g}, from, 0) }

// Relatives returns what the + signs of a selector add to the nodes that it
// matches. A node may be listed twice.
func (g *Graph) Relatives(s Selector, matched ...string) []string {
	var out []string
	if s.Ancestors {
		out = g.reach(reversed{g.g}, matched, s.Up)
	}
	if s.Descendants {
		out = append(out, g.reach(g.g, matched, s.Down)...)
	}
	return out
}

type reversed struct{ *simple.DirectedGraph }

func (r reversed) From(id int64) graph.Nodes { return r.To(id) }

// reach walks from all the nodes at once, so that each step counts from the
// nearest of them. A depth of zero is no limit.
func (g *Graph) reach(edges graph.Graph, from []string, depth int) []string {
	seen := map[string]bool{}
	for step := 0; len(from) > 0 && (depth == 0 || step <= depth); step++ {
		var next []string
		for _, name := range from {
			if n, ok := g.nodes[name]; ok && !seen[name] {
				seen[name] = true
				next = append(next, names(graph.NodesOf(edges.From(n.id)))...)
			}
		}
		from = next
	}
	return slices.Sorted(maps.Keys(seen))
}

// DOT returns the graph in Graphviz's language.
func (g *Graph) DOT() (string, error) {
	text, err := dot.Marshal(g.g, "", "", "  ")
	if err != nil {
		return "", fmt.Errorf("write DOT: %w", err)
	}
	return string(text) + "\n", nil
}
