package compile

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// Drivers returns the inputs whose changed rows a Delta model can read in place
// of all their rows, one input at a time. If there are none, it says why.
func (n *Node) Drivers() (drivers []*Node, why string) {
	if !n.Delta || n.Broken {
		return nil, ""
	}
	if why := n.whyWhole(); why != "" {
		return nil, why
	}
	why = "it reads no model's table"
	for _, up := range slices.Backward(n.Query.Reads()) {
		if not := n.WhyNotDriver(up); not != "" {
			why = not
		} else {
			drivers = append(drivers, up)
		}
	}
	if len(drivers) == 0 {
		return nil, why
	}
	return distinct(drivers), ""
}

// Follows returns the keys of the Drivers.
func (n *Node) Follows() []string {
	if drivers, _ := n.Drivers(); len(drivers) > 0 {
		return keys(drivers)
	}
	if inputs, _ := n.KeyedInputs(); len(inputs) > 0 {
		return keys(inputs)
	}
	return nil
}

func (n *Node) whyWhole() string {
	switch {
	case n.Engine != "":
		return "it is not on the home engine"
	case n.Traits.Read != materialize.ReadAll:
		return "its watermark changes the query from run to run"
	case n.HasHooks(def.BeforeWrite, def.AfterWrite):
		return "its hooks may write to its table"
	case n.Query.Summary != nil && n.Query.RowWise.Obstacle != "":
		return "it uses " + n.Query.RowWise.Obstacle
	case n.Query.Untracked() != "":
		return n.Query.Untracked()
	}
	for _, view := range n.seenThrough() {
		if why := view.Query.Untracked(); why != "" {
			return fmt.Sprintf("it reads %s, and %s", view.Name, why)
		}
	}
	return ""
}

// WhyNotDriver says why the changed rows of an input cannot stand for it, or returns "".
func (n *Node) WhyNotDriver(up *Node) string {
	q := n.Query
	i := slices.Index(q.Refs, up)
	switch {
	case i < 0:
		return "its SQL does not name " + up.Name
	case slices.Contains(q.Refs[i+1:], up), slices.ContainsFunc(n.seenThrough(), func(view *Node) bool { return slices.Contains(view.Parents, up) }):
		return "it reads " + up.Name + " more than once"
	case !slices.Contains(q.RowWise.Offsets, q.Summary.Tables[i].Offset):
		return "it looks rows up in " + up.Name
	case up.Uncaptured() != "":
		return up.Name + " " + up.Uncaptured()
	}
	return ""
}

// Uncaptured says, after the model's name, why its writes keep no change log, or returns "".
func (n *Node) Uncaptured() string {
	switch {
	case !n.Is(materialize.OutputTable):
		return "keeps no table of its own"
	case n.Engine != "":
		return "is not on the home engine"
	case n.Traits.Overwrites: // the log would be twice the table, and save its readers nothing
		return "replaces all its rows on every build"
	case !n.Traits.Captures:
		return "has a strategy that does not record its changes"
	case n.HasHooks(def.BeforeWrite, def.AfterWrite):
		return "has hooks that may write to its table"
	}
	return ""
}

// seenThrough returns the views and ephemerals between the model and stored tables.
func (n *Node) seenThrough() []*Node {
	var views []*Node
	for queue := slices.Clone(n.Parents); len(queue) > 0; queue = queue[1:] {
		if up := queue[0]; up.Virtual() && !slices.Contains(views, up) {
			views, queue = append(views, up), append(queue, up.Parents...)
		}
	}
	return views
}

// VolatileColumns names the columns of a SQL model's output that may differ
// between two runs over the same rows.
func (c *Compiler) VolatileColumns(ctx context.Context, n *Node, output []engine.Column) ([]string, error) {
	nodes := append(n.seenThrough(), n)
	volatile := func(function string) bool {
		stable, known := n.Unit.macros.stable[function]
		return known && !stable
	}
	if len(n.Traits.Varying) == 0 && !slices.ContainsFunc(nodes, func(m *Node) bool {
		s := m.Query.Summary
		return s != nil && (s.Volatile != "" || slices.ContainsFunc(s.Functions, volatile))
	}) {
		return nil, nil
	}
	var trees []*sqltree.Statement
	for _, m := range nodes {
		parser, _, err := c.parserFor(ctx, m.Dialect)
		if err != nil {
			return nil, err
		}
		if m.Query.Summary == nil || parser == nil {
			continue
		}
		q := m.Query
		if len(m.Traits.Varying) > 0 {
			marks := map[string]string{}
			for _, name := range m.Traits.Varying {
				marks[name] = "'" + sqltree.Varying + "'"
			}
			if q, err = c.Body(ctx, m, marks); err != nil {
				return nil, err
			}
		}
		tree, err := parser.Parse(ctx, q.Text.SQL)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return sqltree.VolatileColumns(output, volatile, trees...), nil
}

// consumerParts is what the meta hash covers of Delta and Push.
func (n *Node) consumerParts() []string {
	var parts []string
	if n.Delta {
		parts = append(parts, "delta")
	}
	if len(n.IndependentBy) > 0 {
		parts = append(parts, fmt.Sprintf("independent %q", n.IndependentBy))
	}
	if n.Push != nil {
		parts = append(parts, fmt.Sprintf("push %q %q %q", n.Push.Environments, n.Push.Key, n.Push.Receiver))
	}
	return parts
}
