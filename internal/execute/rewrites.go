package execute

import (
	"slices"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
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

// rewritten returns what upstreams have written since start read them.
func (b *build) rewritten() (windows []materialize.Window, ranges []materialize.Range) {
	if b.start == nil {
		return nil, nil
	}
	was := b.lastRead()
	for input, version := range b.inputs {
		key, isModel := state.InputModel(input)
		// A new input has rewritten nothing that start read.
		if _, had := was[input]; !isModel || !had || version == "" || was[input] == version {
			continue
		}
		up := b.r.Graph.Node(key)
		for _, rewrite := range b.r.tableOf(up).Rewrites {
			if rewrite.Seq > state.Seq(was[input]) {
				windows = append(windows, rewrite.Windows...)
				ranges = append(ranges, slices.DeleteFunc(slices.Clone(rewrite.Ranges), func(r materialize.Range) bool { return !b.takes(up, r.Column) })...)
			}
		}
	}
	return union(windows), widest(ranges)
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

// maxRewrites bounds a record. The oldest are merged, which only makes a reader
// that is far behind redo more.
const maxRewrites = 32

func addRewrite(log []state.Rewrite, rewrite state.Rewrite) []state.Rewrite {
	if len(rewrite.Windows)+len(rewrite.Ranges) == 0 {
		return log
	}
	log = append(log, rewrite)
	if len(log) > maxRewrites {
		if all := union(slices.Concat(log[0].Windows, log[1].Windows)); len(all) > 0 {
			log[1].Windows = []materialize.Window{{Start: all[0].Start, End: all[len(all)-1].End}}
		}
		log[1].Ranges = widest(log[0].Ranges, log[1].Ranges)
		log = log[1:]
	}
	return log
}

// widest returns one range for each column, under its folded name.
func widest(lists ...[]materialize.Range) []materialize.Range {
	var out []materialize.Range
	for _, r := range slices.Concat(lists...) {
		r.Column = sqltree.Fold(r.Column)
		if i := slices.IndexFunc(out, func(o materialize.Range) bool { return o.Column == r.Column }); i < 0 {
			out = append(out, r)
		} else {
			out[i].Start, out[i].End = min(out[i].Start, r.Start), max(out[i].End, r.End)
		}
	}
	return out
}

// union sorts windows, and joins those that touch. A zero End is no bound.
func union(windows []materialize.Window) []materialize.Window {
	var out []materialize.Window
	for _, w := range slices.SortedFunc(slices.Values(windows), func(a, b materialize.Window) int { return a.Start.Compare(b.Start) }) {
		switch last := len(out) - 1; {
		case last >= 0 && out[last].End.IsZero():
		case last < 0 || w.Start.After(out[last].End):
			out = append(out, w)
		case w.End.IsZero() || w.End.After(out[last].End):
			out[last].End = w.End
		}
	}
	return out
}
