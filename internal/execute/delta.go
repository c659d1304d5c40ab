package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// delta is what the build of a Delta model has decided.
type delta struct {
	// note says which rows were read, and why.
	note string
	// fresh are the changed rows that the strategy was given, if it was.
	fresh *materialize.Rows
}

// A log of more than bulkChanges rows that also outnumbers its table costs more than the full query.
const bulkChanges = 100_000

// narrow gives a Delta model's strategy only the changed rows of its input, if they are enough.
func (b *build) narrow(ctx context.Context) error {
	b.t.Delta = false
	b.m.Delta = &materialize.Delta{
		Exact: b.record.Appended.Exact, Unfilled: b.record.Appended.Unfilled,
		Unedited: b.t.Unedited(), SameInputs: b.inputs.Known() && b.lastRead().Match(b.inputs),
	}
	up, log, why := b.driver()
	if why == "" {
		var err error
		if why, err = b.readChanges(ctx, up, log); err != nil {
			return fmt.Errorf("read the changed rows of %s: %w", up.Name, err)
		}
	}
	if why == "" {
		b.t.Delta, b.delta.note = true, "; it read only the changed rows of "+up.Name
		return nil
	}
	b.delta.note = "; it ran its full query, because " + why
	return nil
}

// driver returns the one input that has changed and a signed query of its
// changes, or says why the full query must run.
func (b *build) driver() (up *compile.Node, log, why string) {
	if _, why := b.n.Drivers(); why != "" {
		return nil, "", why
	}
	switch {
	case b.start == nil || b.m.Existing == nil:
		return nil, "", "it is built from nothing"
	case b.t.Action != plan.Keep || b.t.BelowRebuild:
		return nil, "", "its definition, or one above it, has changed"
	case b.start.Reads == nil || b.record.Partial:
		return nil, "", "its last build did not finish"
	case !b.inputs.Known():
		return nil, "", "it reads data that has no version"
	case plan.Expired(b.n, b.start, b.r.info.Now):
		return nil, "", "it is rebuilt whether or not its inputs change"
	case !slices.Equal(b.output, b.start.Output()):
		return nil, "", "its columns have changed"
	}
	was := b.start.LastRead(b.t.Old)
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(b.inputs)), func(input string) bool { return state.SameVersion(was[input], b.inputs[input]) })
	if len(changed) != 1 || len(was) != len(b.inputs) {
		return nil, "", fmt.Sprintf("%d of its inputs have changed, not one", len(changed))
	}
	key, isModel := state.InputModel(changed[0])
	if !isModel {
		return nil, "", "its external data has changed"
	}
	up = b.r.Graph.Node(key)
	if why := b.n.WhyNotDriver(up); why != "" {
		return nil, "", why + ", which has changed"
	}
	since := b.changesOf(up, was[changed[0]])
	if since.Kind != changes.Rows {
		return nil, "", "not all the changes of " + up.Name + " were recorded"
	}
	return up, since.Signed, ""
}

// readChanges sets the source from an input's changes, or says why they cannot tell what to write.
func (b *build) readChanges(ctx context.Context, up *compile.Node, log string) (why string, err error) {
	d, input := b.m.Tx.Dialect(), b.r.tableOf(up)
	if bulk, err := b.outnumbers(ctx, log, input); bulk || err != nil {
		return "most rows of " + up.Name + " have changed", err
	}
	net, err := b.m.Stage(ctx, multiset.Net(log, multiset.Match(d, input.Columns)))
	if err != nil {
		return "", err
	}
	came, err := b.queryOver(ctx, up, net, 1)
	if err != nil {
		return "", err
	}
	gone, err := b.queryOver(ctx, up, net, -1)
	if err != nil {
		return "", err
	}
	b.delta.fresh, why, err = b.m.Narrow(ctx, b.n.Traits, came, gone)
	return why, err
}

func (b *build) outnumbers(ctx context.Context, log string, input *state.Table) (bool, error) {
	logged, err := b.count(ctx, "("+log+") AS _log")
	if err != nil || logged <= bulkChanges {
		return false, err
	}
	rows, err := b.count(ctx, b.m.Tx.Dialect().Table(input.Name))
	return logged > rows, err
}

func (b *build) count(ctx context.Context, from string) (n int64, err error) {
	err = store.QueryRow(ctx, b.m.Tx, "SELECT count(*) FROM "+from, nil, &n)
	return n, err
}

// queryOver runs the model's query with an input's net changes of one sign in the input's place.
func (b *build) queryOver(ctx context.Context, up *compile.Node, net *materialize.Rows, sign int) (*materialize.Rows, error) {
	d, input := b.m.Tx.Dialect(), b.r.tableOf(up)
	// Made from the input itself, the piece has its collations too.
	piece, err := b.m.Stage(ctx, fmt.Sprintf("SELECT * FROM (SELECT * FROM %s WHERE FALSE UNION ALL (SELECT %s FROM %s WHERE %s = %d ORDER BY %s)) AS _piece",
		d.Table(input.Name), multiset.List(d, input.Columns), d.Table(net.Table), multiset.Sign, sign, multiset.Order))
	if err != nil {
		return nil, err
	}
	bind := b.r.binding(b.n, nil)
	whole := bind.Source
	bind.Session, bind.Source = b.m.Tx, func(ctx context.Context, n *compile.Node) (compile.Source, error) {
		if n == up {
			return compile.Source{SQL: d.Table(piece.Table), Columns: input.Columns}, nil
		}
		return whole(ctx, n)
	}
	rendered, err := b.r.Compiler.Render(ctx, b.n.Query, bind)
	if err != nil {
		return nil, err
	}
	return b.m.Stage(ctx, rendered.SQL)
}

// noteRows keeps in the record what a Delta append has learnt of its table.
func (b *build) noteRows(record *state.Table) {
	record.Appended.Exact = false
	if d := b.m.Delta; d != nil {
		record.Appended = state.Appended{Exact: d.Exact && b.n.Appends(), Unfilled: d.Unfilled}
	}
}
