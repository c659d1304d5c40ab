package execute

import (
	"maps"

	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// lastRead returns the inputs of the last write of start that finished.
func (b *build) lastRead() state.Versions {
	if b.start == nil {
		return nil
	}
	if reads := b.start.LastRead(b.t.Old); reads != nil {
		return reads
	}
	return b.start.Began
}

// changesOf returns what has happened to a stored input since a version of it.
func (b *build) changesOf(up *compile.Node, version string) changes.Changes {
	table := b.r.tableOf(up)
	if table == nil {
		return changes.Changes{Kind: changes.All}
	}
	return changes.Between(b.n.DB.Dialect(), table, version)
}

// rewritten returns what upstreams have written since start read them.
func (b *build) rewritten() (all changes.Written) {
	was := b.lastRead()
	for input, version := range b.inputs {
		key, isModel := state.InputModel(input)
		// A new input has rewritten nothing that start read.
		if _, had := was[input]; !isModel || !had || version == "" {
			continue
		}
		up := b.r.Graph.Node(key)
		written := b.changesOf(up, was[input]).Written
		maps.DeleteFunc(written.Integers, func(column string, _ interval.Set) bool { return !b.takes(up, column) })
		all = all.Union(written)
	}
	return all
}

// noteRewrite passes on what the write and its upstreams have covered, for the models below.
func (b *build) noteRewrite(record *state.Table, outcome materialize.Outcome) {
	written := changes.WrittenIn(outcome.Windows, outcome.Ranges).Union(changes.WrittenIn(b.m.Stale, b.m.StaleRanges))
	changes.Record(record, written, b.start == nil && b.t.old != nil && !b.n.Traits.Overwrites)
}

// takes reports whether a column of this name is up's: the strategy says so, or no
// other input has one. The ids of one table must not send another's cursor back.
func (b *build) takes(up *compile.Node, column string) bool {
	for name, cursor := range b.n.Traits.Inputs {
		if b.n.LookupName(name) == up && sqltree.Fold(cursor) == column {
			return true
		}
	}
	for input, version := range b.inputs {
		key, isModel := state.InputModel(input)
		if !isModel || version == "" {
			return false
		}
		other := b.r.Graph.Node(key)
		if _, has := contract.Find(b.r.tableOf(other).Columns, column); has != (other == up) {
			return false
		}
	}
	return true
}
