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
	"gonum.org/v1/gonum/graph/traverse"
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
func (g *Graph) Descendants(from ...string) []string { return g.reach(g.g, from) }

// Ancestors returns the given nodes and all that lie above them, sorted.
func (g *Graph) Ancestors(from ...string) []string { return g.reach(reversed{g.g}, from) }

type reversed struct{ *simple.DirectedGraph }

func (r reversed) From(id int64) graph.Nodes  { return r.To(id) }
func (r reversed) Edge(u, v int64) graph.Edge { return r.DirectedGraph.Edge(v, u) }

func (g *Graph) reach(edges traverse.Graph, from []string) []string {
	var out []string
	walk := traverse.BreadthFirst{Visit: func(n graph.Node) { out = append(out, n.(node).name) }}
	for _, name := range from {
		if n, ok := g.nodes[name]; ok && !walk.Visited(n) {
			walk.Walk(edges, n, nil)
		}
	}
	slices.Sort(out)
	return out
}

// DOT returns the graph in Graphviz's language.
func (g *Graph) DOT() (string, error) {
	text, err := dot.Marshal(g.g, "", "", "  ")
	if err != nil {
		return "", fmt.Errorf("write DOT: %w", err)
	}
	return string(text) + "\n", nil
}
