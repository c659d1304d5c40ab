package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// delta is what the build of a Delta model has decided.
type delta struct {
	// note says which rows were read, and why.
	note string
	// exact is the next state.Appended.Exact, and fresh the rows being appended.
	exact bool
	fresh *materialize.Rows
	// before is the target's columns before the write.
	before []engine.Column
}

// A log of more than bulkChanges rows that also outnumbers its table costs more than the full query.
const bulkChanges = 100_000

// strategy returns what writes the model.
func (b *build) strategy() materialize.Materializer {
	if !b.n.Delta {
		return b.n.Materialize
	}
	if w, ok := b.n.Watermark(); ok { // the source is not known until it has filled in the query
		w.Strategy = narrowed{w.Strategy, b}
		return w
	}
	return narrowed{b.n.Materialize, b}
}

// narrowed gives a Delta model's strategy only the rows that are new to it.
type narrowed struct {
	materialize.Materializer
	b *build
}

func (s narrowed) Write(ctx context.Context, m *materialize.Build) (materialize.Outcome, error) {
	if err := s.b.narrow(ctx); err != nil {
		return materialize.Outcome{}, err
	}
	return s.Materializer.Write(ctx, m)
}

func (b *build) narrow(ctx context.Context) error {
	b.t.Delta = false
	b.delta.before = slices.Clone(b.m.Existing)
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
	if !b.n.Appends() {
		return nil
	}
	return b.appendMissing(ctx)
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
	log, complete := changes.Since(b.m.Tx.Dialect(), b.r.tableOf(up), was[changed[0]])
	if !complete {
		return nil, "", "not all the changes of " + up.Name + " were recorded"
	}
	return up, log, ""
}

// readChanges sets the source from an input's changes, or says why they cannot tell what to write.
func (b *build) readChanges(ctx context.Context, up *compile.Node, log string) (why string, err error) {
	d, input := b.m.Tx.Dialect(), b.r.tableOf(up)
	if bulk, err := b.outnumbers(ctx, log, input); bulk || err != nil {
		return "most rows of " + up.Name + " have changed", err
	}
	net, err := b.m.Stage(ctx, changes.Net(log, changes.Match(d, input.Columns)))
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
	if key, unique := b.n.RowKey(); unique {
		return b.mergeChanges(ctx, came, gone, key)
	}
	return b.appendChanges(ctx, came, gone)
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
		d.Table(input.Name), changes.List(d, input.Columns), d.Table(net.Table), changes.Sign, sign, changes.Order))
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

// mergeChanges upserts the rows that came. The last build proved its keys unique,
// so a key that has just gone, or that the table lacks, is no unchanged row's.
// Any other may be a duplicate, which only the full query can tell.
func (b *build) mergeChanges(ctx context.Context, came, gone *materialize.Rows, key []string) (why string, err error) {
	m := b.m
	on := pairs(came.Columns, m.Existing, func(name string) bool { return hasName(key, name) })
	if len(on) != len(key) || !sameTypes(on, m.Existing) {
		return "its key's types differ from its table's", nil
	}
	if err := m.CheckKey(ctx, came, key, materialize.NullsMatch); err != nil {
		return "", err
	}
	added, err := b.minus(ctx, came, gone, on)
	if err != nil {
		return "", err
	}
	if added.Count > 0 {
		known, err := m.HasKey(ctx, added, key)
		if err != nil {
			return "", err
		}
		if found, err := b.exists(ctx, "SELECT 1 FROM "+m.Tx.Dialect().Table(m.Target)+" WHERE "+known+" LIMIT 1"); found || err != nil {
			return "a new row has a key that its table holds already", err
		}
	}
	b.readFrom(came)
	return "", nil
}

// minus stages the rows of one result that another with the same columns does not cancel.
func (b *build) minus(ctx context.Context, came, gone *materialize.Rows, on []changes.Pair) (*materialize.Rows, error) {
	if came.Count == 0 || gone.Count == 0 {
		return came, nil
	}
	on = slices.Clone(on)
	for i := range on {
		on[i].Right = on[i].Left
	}
	return b.m.Stage(ctx, changes.Minus(b.m.Tx.Dialect(), rowsOf(came), rowsOf(gone), on))
}

func (b *build) exists(ctx context.Context, query string) (found bool, err error) {
	err = store.Each(ctx, b.m.Tx, query, nil, []any{new(int64)}, func() error { found = true; return nil })
	return found, err
}

func (b *build) readFrom(rows *materialize.Rows) {
	b.delta.fresh, b.m.Source = rows, "SELECT * FROM "+b.m.Tx.Dialect().Table(rows.Table)
}

func rowsOf(rows *materialize.Rows) changes.Rows {
	return changes.Rows{Table: rows.Table, Columns: rows.Columns}
}

// pairs matches the wanted columns of left with those of right, by name.
func pairs(left, right []engine.Column, wanted func(name string) bool) []changes.Pair {
	var on []changes.Pair
	for i, c := range left {
		if other, ok := contract.Find(right, c.Name); ok && wanted(c.Name) {
			on = append(on, changes.Pair{Left: i, Right: slices.Index(right, other), Type: c.Type})
		}
	}
	return on
}

func sameTypes(on []changes.Pair, right []engine.Column) bool {
	return !slices.ContainsFunc(on, func(p changes.Pair) bool { return p.Type != right[p.Right].Type })
}
