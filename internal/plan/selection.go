package plan

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/suggest"
)

// Selection is a set of models. The zero value is empty.
type Selection struct {
	all           bool
	nodes, except map[*compile.Node]bool
	// named are the models that a selector gave by name or by tag.
	named map[*compile.Node]bool
	// units are the namespaces that were selected, or excluded, by name.
	units map[*compile.Unit]bool
}

// Has reports whether the model is selected.
func (s *Selection) Has(n *compile.Node) bool { return (s.all || s.nodes[n]) && !s.except[n] }

func (s *Selection) covers(u *compile.Unit) bool {
	if whole, named := s.units[u]; named {
		return whole
	}
	return s.all
}

// Selection returns the union of include, or every model if that is empty, less exclude.
func (p *Plan) Selection(include, exclude []string) (*Selection, error) {
	s := &Selection{all: true, named: map[*compile.Node]bool{}, nodes: map[*compile.Node]bool{}, except: map[*compile.Node]bool{}, units: map[*compile.Unit]bool{}}
	graph := sync.OnceValue(p.Graph.DAG)
	star := false
	for i, text := range slices.Concat(include, exclude) {
		selectors, err := p.parse(text)
		if err != nil {
			return nil, err
		}
		for _, sel := range selectors {
			sel.Exclude = sel.Exclude || i >= len(include)
			if !sel.Exclude {
				s.all, star = false, star || sel.Method == dag.ByName && sel.Value == "*"
			}
			if err := p.apply(s, sel, graph); err != nil {
				return nil, err
			}
		}
	}
	s.all = s.all || star
	return s, nil
}

// parse lets a whole name through as it is, spaces and all.
func (p *Plan) parse(text string) ([]dag.Selector, error) {
	if p.Graph.Node(model.Key("", text)) != nil {
		return []dag.Selector{{Value: text}}, nil
	}
	selectors, err := dag.ParseSelectors(text)
	if err != nil {
		return nil, model.Invalid("%w", err)
	}
	return selectors, nil
}

func (p *Plan) apply(s *Selection, sel dag.Selector, graph func() *dag.Graph) error {
	nodes, unit, err := p.match(sel)
	if err != nil {
		return err
	}
	if whole, named := s.units[unit]; unit != nil && (whole || !named) {
		s.units[unit] = !sel.Exclude
	}
	into := s.nodes
	if sel.Exclude {
		into = s.except
	}
	var keys, relatives []string
	for _, n := range nodes {
		into[n], keys = true, append(keys, n.Key)
		if sel.Method == dag.ByTag || sel.Method == dag.ByName && model.Key("", sel.Value) == n.Key {
			s.named[n] = true
		}
	}
	if sel.Ancestors || sel.Descendants {
		relatives = graph().Relatives(sel, keys...)
	}
	for _, key := range relatives {
		into[p.Graph.Node(key)] = true
	}
	return nil
}

func (p *Plan) match(sel dag.Selector) (nodes []*compile.Node, whole *compile.Unit, err error) {
	where := func(keep func(*compile.Node) bool) {
		for n := range p.Graph.Nodes() {
			if keep(n) {
				nodes = append(nodes, n)
			}
		}
	}
	n, unit := p.Graph.Node(model.Key("", sel.Value)), p.Graph.Namespace(sqltree.Fold(sel.Value))
	switch {
	case sel.Method == dag.ByState:
		where(p.Outdated)
		return nodes, nil, nil
	case sel.Method == dag.ByName && sel.Value == "*":
		return slices.Collect(p.Graph.Nodes()), nil, nil
	case sel.Method == dag.ByTag:
		where(func(n *compile.Node) bool { return slices.Contains(n.Tags, sel.Value) })
	case sel.Method == dag.ByName && n != nil:
		nodes = append(nodes, n)
	case sel.Method != dag.ByPath && unit != nil && unit.Name == sel.Value:
		return unit.Nodes, unit, nil
	default:
		where(func(n *compile.Node) bool { return sel.Matches(n.Name, n.File) })
	}
	if len(nodes) == 0 {
		return nil, nil, fmt.Errorf("selector %s: model %w%s", sel, model.ErrNotFound, p.hint(sel))
	}
	return nodes, nil, nil
}

// hint offers the name or tag that a selector which matches nothing may have meant.
func (p *Plan) hint(sel dag.Selector) string {
	var known []string
	for n := range p.Graph.Nodes() {
		if n.Unit.Key != "" && !strings.HasPrefix(sqltree.Fold(sel.Value), n.Unit.Key+".") {
			continue // the error may reach another tenant
		}
		switch sel.Method {
		case dag.ByName:
			known = append(known, n.Name)
		case dag.ByTag:
			known = append(known, n.Tags...)
		default:
		}
	}
	if sel.Value = suggest.Nearest(sel.Value, known); sel.Value == "" {
		return ""
	}
	return " (did you mean " + sel.String() + "?)"
}
