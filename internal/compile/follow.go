package compile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/materialize"
)

// This file says which models may follow their inputs' changes, as far as their definitions tell.

// AsksForChanges reports whether the model is to follow its inputs' changes however small they are.
func (n *Node) AsksForChanges() bool { return !n.Broken && (n.Delta || len(n.IndependentBy) > 0) }

// RowInput returns the input whose changed rows can stand for it, one by one, in a Go model. It is nil if there is none.
func (n *Node) RowInput() *Node {
	if !n.RowByRow || !n.Pure || n.Func == nil || n.Broken || len(n.DependsOn) == 0 || len(n.IndependentBy) > 0 || !n.Traits.Overwrites {
		return nil
	}
	return n.Declared[n.DependsOn[0]]
}

// WhyWhole says why the model's strategy must be given all its rows on every build, or returns "".
func (n *Node) WhyWhole() string {
	switch {
	case n.Engine != "":
		return "it is not on the home engine"
	case n.Traits.Read == materialize.ReadMarked:
		return "its watermark changes the query from run to run"
	case !n.Delta && (!n.Traits.AcceptsPart || n.Appends()):
		return "its strategy needs every row"
	case n.HasHooks(def.BeforeWrite, def.AfterWrite):
		return "its hooks may write to its table"
	case n.ReadsItself():
		return "it reads its own table"
	case !n.Delta && !n.Traits.Overwrites && slices.ContainsFunc(n.Checks, func(c check.Check) bool { return c.Scope != check.Final }):
		return "it has checks on all the rows that its source gives"
	}
	return ""
}

// WhyNotMaintained says, without looking at its tree, why a model cannot follow its inputs' changes. It returns "" if it may.
func (n *Node) WhyNotMaintained() string {
	switch why := n.WhyWhole(); {
	case why != "":
		return why
	case slices.ContainsFunc(n.Parents, func(up *Node) bool { return up.Engine != "" }):
		return "it reads another engine"
	case n.Query == nil:
		return ""
	case !n.Flattens():
		return "it reads from another engine, through SQL in an engine's own dialect, or through very many views"
	}
	for _, view := range n.seenThrough() {
		if why := view.Query.Untracked(); why != "" {
			return fmt.Sprintf("it reads %s, and %s", view.Name, why)
		}
	}
	return n.Query.Untracked()
}

// Follows returns the keys of the inputs that must log their changes, because the model asks for them.
// A table that is replaced does so only where that pays.
func (n *Node) Follows() []string {
	if !n.AsksForChanges() || n.WhyNotMaintained() != "" {
		return nil
	}
	return keys(slices.DeleteFunc(n.Inputs(), func(up *Node) bool { return up.Traits.Overwrites || up.Unlogged() != "" }))
}

// Unlogged says, after the model's name, why its writes keep no change log, or returns "".
func (n *Node) Unlogged() string {
	switch {
	case !n.Is(materialize.OutputTable):
		return "keeps no table of its own"
	case n.Engine != "":
		return "is not on the home engine"
	case n.Traits.Overwrites && n.Push != nil: // the push makes its own comparison, which finds updates
		return "is replaced and pushed"
	case n.Traits.Overwrites && !n.Traits.AcceptsPart:
		return "replaces all its rows on every build"
	case !n.Traits.Captures:
		return "has a strategy that does not record its changes"
	case n.HasHooks(def.BeforeWrite, def.AfterWrite):
		return "has hooks that may write to its table"
	}
	return ""
}

// ReadsOrder reports whether the model's rows may depend on the order in which its inputs' rows come.
func (n *Node) ReadsOrder() bool {
	return slices.ContainsFunc(append(n.seenThrough(), n), (*Node).ownRowsReadOrder)
}

// Aggregates reports whether a SQL model, or a view that it reads, calls an aggregate.
func (n *Node) Aggregates() bool {
	return slices.ContainsFunc(append(n.seenThrough(), n), func(m *Node) bool {
		return slices.ContainsFunc(m.Query.Summary.Functions, m.Query.Dialect.IsAggregate)
	})
}

func (n *Node) ownRowsReadOrder() bool {
	if n.Query == nil {
		return n.RowInput() == nil
	}
	return n.Query.ReadsOrder
}

// above returns some models, and all those above them that can be reached through models that pass.
func above(queue []*Node, passes func(*Node) bool) map[*Node]bool {
	found := map[*Node]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !found[n] {
			if found[n] = true; passes(n) {
				queue = append(queue, n.Parents...)
			}
		}
	}
	return found
}

// HasReaders returns the models that others read, but for those that feed a plain append, a statement
// or the like. To such a reader each build is a new batch, even if it has the rows of the last.
func (g *Graph) HasReaders() map[*Node]bool {
	found := map[*Node]bool{}
	var batches []*Node
	for n := range g.Nodes() {
		for _, up := range n.Parents {
			found[up] = true
		}
		t := n.Traits
		if t.Read == materialize.ReadAll && !n.Delta && !t.Overwrites && (t.Store == materialize.StoreAppend || t.Store == materialize.StoreOther) {
			batches = append(batches, n.Parents...)
		}
	}
	for n := range above(batches, func(n *Node) bool { return n.Traits.Overwrites }) {
		delete(found, n)
	}
	return found
}

// OrderPassesOn returns the models whose order of rows reaches, through another table, a model
// that may depend on it. That table would lose the order if it followed their changes.
func (g *Graph) OrderPassesOn() map[*Node]bool {
	// Nothing says that a function needs an order, so it is kept only where a full run would plainly keep it.
	byRow := func(n *Node) bool { return n.RowInput() != nil || n.Query != nil && n.Query.RowWise }
	var ofQueries, ofFuncs []*Node
	for n := range g.Nodes() {
		if !n.ownRowsReadOrder() {
			continue
		}
		for _, up := range n.Inputs() {
			switch {
			case up.Virtual():
			case n.Query != nil:
				ofQueries = append(ofQueries, up.Parents...)
			case byRow(up):
				ofFuncs = append(ofFuncs, up.Parents...)
			}
		}
	}
	found := above(ofQueries, func(*Node) bool { return true })
	maps.Copy(found, above(ofFuncs, byRow))
	return found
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
