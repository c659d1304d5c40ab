package interlace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// ModelInfo is a registered model with its place in the graph.
type ModelInfo struct {
	// Name is the full name.
	Name        string `json:"name"`
	Namespace   string `json:"namespace,omitempty"`
	Strategy    string `json:"strategy"`
	Engine      string `json:"engine,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// DependsOn are the models that it reads or declares, and External the other tables that it names.
	DependsOn []string `json:"dependsOn"`
	External  []string `json:"external,omitempty"`
	// CheckReads are the other models that its checks read.
	CheckReads []string `json:"checkReads,omitempty"`
	// Model is the definition as it was registered.
	Model Model `json:"-"`
}

// ColumnRef names a model's column. The column "*" stands for all of them.
type ColumnRef struct {
	Model  string `json:"model"`
	Column string `json:"column"`
}

// ModelLineage says which columns of other models a model reads, and what for.
type ModelLineage struct {
	Model     string   `json:"model"`
	DependsOn []string `json:"dependsOn"`
	// Columns is empty if they cannot be known before the model is built.
	Columns []ColumnLineage `json:"columns"`
	// Rows are the columns that decide which rows it has.
	Rows []ColumnRef `json:"rows,omitempty"`
	// Whole are the models of which it reads every column, present and future.
	Whole []string `json:"whole,omitempty"`
}

// ColumnLineage is a column, with the columns that its values come from.
type ColumnLineage struct {
	Name    string      `json:"name"`
	Type    string      `json:"type,omitempty"`
	Sources []ColumnRef `json:"sources"`
}

// Impact is what a change to one column can reach, over any number of models.
type Impact struct {
	// Columns are those whose values are derived from it.
	Columns []ColumnRef `json:"columns"`
	// Rows are the models in which it helps to decide which rows exist.
	Rows []string `json:"rows"`
	// Whole are the models that take in every column of one that it reaches.
	Whole []string `json:"whole"`
}

// Models lists the models that the selectors match, or all, parents first. If
// some are broken, it returns the others as well as the error.
func (p *Planner) Models(ctx context.Context, selectors ...string) ([]ModelInfo, error) {
	_, nodes, err := p.inspect(ctx, selectors)
	list := make([]ModelInfo, len(nodes))
	for i, n := range nodes {
		list[i] = ModelInfo{
			Name: n.Name, Namespace: n.Namespace, Strategy: n.Settings.Kind, Engine: n.Engine, Fingerprint: n.Fingerprint,
			DependsOn: names(n.Parents), CheckReads: names(n.AllCheckParents()), Model: n.Registered,
		}
		if n.Query != nil {
			for _, ref := range n.Query.External() {
				list[i].External = append(list[i].External, n.Redact(strings.Join(ref.Name, ".")))
			}
			list[i].External = slices.Compact(slices.Sorted(slices.Values(list[i].External)))
		}
	}
	return list, err
}

// Lineage traces the columns of the models that the selectors match, or of all.
func (p *Planner) Lineage(ctx context.Context, selectors ...string) ([]ModelLineage, error) {
	graph, nodes, err := p.inspect(ctx, selectors)
	if err != nil {
		return nil, err
	}
	list := make([]ModelLineage, len(nodes))
	for i, n := range nodes {
		if list[i], err = trace(ctx, graph, n); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Impact follows a column of a model down the graph.
func (p *Planner) Impact(ctx context.Context, name, column string) (*Impact, error) {
	graph, _, err := p.inspect(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	start := graph.Graph.Node(model.Key("", name))
	if start == nil {
		return nil, fmt.Errorf("model %s: %w", name, ErrNotFound)
	}
	if err := contract.Require(graph.Shape(ctx, start).Columns, []string{column}, "the request", start.Name); err != nil {
		return nil, fmt.Errorf("column %w: %w", ErrNotFound, err)
	}
	reach := reach{Impact: Impact{Columns: []ColumnRef{}, Rows: []string{}, Whole: []string{}}, columns: map[string][]string{start.Name: {column}}}
	for n := range graph.Graph.Nodes() {
		if n.Broken || !slices.ContainsFunc(n.Parents, func(up *compile.Node) bool { return reach.columns[up.Name] != nil }) {
			continue
		}
		lineage, err := trace(ctx, graph, n)
		if err != nil {
			return nil, err
		}
		reach.add(lineage)
	}
	return &reach.Impact, nil
}

// reach gathers an Impact. columns maps each model that is reached to the columns that are.
type reach struct {
	Impact
	columns map[string][]string
}

func (r *reach) has(ref ColumnRef) bool {
	return slices.ContainsFunc(r.columns[ref.Model], func(name string) bool {
		return name == plan.AllColumns || ref.Column == plan.AllColumns || sqltree.Fold(name) == sqltree.Fold(ref.Column)
	})
}

func (r *reach) add(l ModelLineage) {
	for _, c := range l.Columns {
		if slices.ContainsFunc(c.Sources, r.has) {
			r.Columns, r.columns[l.Model] = append(r.Columns, ColumnRef{l.Model, c.Name}), append(r.columns[l.Model], c.Name)
		}
	}
	if slices.ContainsFunc(l.Whole, func(up string) bool { return r.columns[up] != nil }) {
		r.Whole = append(r.Whole, l.Model)
	}
	// Other rows there are other rows for every reader.
	if slices.ContainsFunc(l.Rows, r.has) || slices.ContainsFunc(l.DependsOn, func(up string) bool { return slices.Contains(r.Rows, up) }) {
		if r.Rows = append(r.Rows, l.Model); r.columns[l.Model] == nil {
			r.columns[l.Model] = []string{}
		}
	}
}

func trace(ctx context.Context, graph *plan.Plan, n *compile.Node) (ModelLineage, error) {
	traced, err := graph.Trace(ctx, n, func(up *compile.Node) []engine.Column { return graph.Shape(ctx, up).Columns })
	if err != nil {
		return ModelLineage{}, err
	}
	refs := func(in []sqltree.ColumnRef) []ColumnRef {
		out := []ColumnRef{}
		for _, ref := range in {
			if plan.IsModel(ref.Input) {
				out = append(out, ColumnRef{graph.Graph.Node(ref.Input).Name, ref.Column})
			}
		}
		return out
	}
	l := ModelLineage{Model: n.Name, DependsOn: names(n.Parents), Columns: []ColumnLineage{}, Rows: refs(traced.Rows)}
	for _, input := range traced.Whole {
		if plan.IsModel(input) {
			l.Whole = append(l.Whole, graph.Graph.Node(input).Name)
		}
	}
	columns := graph.Shape(ctx, n).Output
	if len(traced.Columns) == len(columns) || columns == nil {
		for i, c := range traced.Columns {
			if l.Columns = append(l.Columns, ColumnLineage{Name: c.Name, Sources: refs(c.Sources)}); columns != nil {
				l.Columns[i].Name, l.Columns[i].Type = columns[i].Name, columns[i].Type
			}
		}
		return l, nil
	}
	for _, c := range columns { // any of them may come from anything that it reads
		l.Columns = append(l.Columns, ColumnLineage{Name: c.Name, Type: c.Type, Sources: refs(traced.Needs(nil))})
	}
	return l, nil
}

// inspect returns the graph and its selected, unbroken nodes, with the faults of the others.
func (p *Planner) inspect(ctx context.Context, selectors []string) (*plan.Plan, []*compile.Node, error) {
	graph, err := plan.Open(ctx, p.wh.core, p.reg.snapshot, plan.Options{})
	if err != nil {
		return nil, nil, err
	}
	selected, err := graph.Selection(selectors, nil)
	if err != nil {
		return nil, nil, err
	}
	var nodes []*compile.Node
	var faults []error
	broken := false
	for n := range graph.Graph.Nodes() {
		if broken = broken || n.Broken && selected.Has(n); n.Fault != nil {
			faults = append(faults, n.Fault)
		}
		if selected.Has(n) && !n.Broken {
			nodes = append(nodes, n)
		}
	}
	if !broken {
		return graph, nodes, nil
	}
	return graph, nodes, errors.Join(faults...)
}

func names(nodes []*compile.Node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.Name
	}
	return out
}
