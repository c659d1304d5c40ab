package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// copyCost is about how many rows an engine reads in the time that one takes to reach another.
const copyCost = 10

// movedChanges is how a table differs from one of its copies.
type movedChanges struct {
	since *state.Table
	// query gives the rows of a patch, on the table's engine, and key is that patch's.
	query string
	key   []engine.Column
}

// copyChanges fills a new copy from an earlier one, on the reader's engine, and moves
// only the rows that have changed since. It reports false, having made nothing, if it cannot.
func (r *run) copyChanges(ctx context.Context, up, reader *compile.Node, t *state.Table) (done bool, err error) {
	earlier := slices.DeleteFunc(slices.Clone(r.st.Scope(up.Unit.Key).ByModel[up.Key]), func(c *state.Table) bool {
		return c.Kind != state.KindCopy || c.Engine != reader.Engine || !c.Complete() || c.Version == ""
	})
	if len(earlier) == 0 || !up.Is(materialize.OutputTable) || reader.DB.Dialect().Atomic == engine.AtomicNone {
		return false, nil
	}
	if ordered, err := r.ordered(ctx, up); ordered || err != nil {
		return false, err
	}
	from := r.session(up)
	var moved *movedChanges
	switch {
	case r.draftOf(up) != nil:
		moved = r.draftOf(up).changesSince(from.Dialect(), earlier)
	case up.Engine != "":
	case r.tx != nil:
		moved, err = r.loggedChanges(ctx, from, up, earlier)
	default: // another apply may write the table, or trim its log
		tx, beginErr := r.Engines.Home.Begin(ctx, engine.TxOptions{Snapshot: true})
		if beginErr != nil {
			return false, beginErr
		}
		defer func() { err = errors.Join(err, tx.Rollback()) }()
		from = tx
		moved, err = r.loggedChanges(ctx, from, up, earlier)
	}
	if moved == nil || err != nil {
		return false, err
	}
	if err := store.QueryRow(ctx, from, "SELECT count(*) FROM "+from.Dialect().Table(r.tableOf(up).Name), nil, &t.Upkeep.Rows); err != nil {
		return false, err
	}
	return moved.patchInto(ctx, from, r.session(reader), t)
}

func (dr *draft) changesSince(d *engine.Dialect, copies []*state.Table) *movedChanges {
	i := slices.IndexFunc(copies, func(c *state.Table) bool { return c.Version == dr.from.Version })
	if i < 0 {
		return nil
	}
	return &movedChanges{since: copies[i], query: "SELECT * FROM " + d.Table(dr.Rows), key: dr.Key}
}

// loggedChanges reads a home table's change log, as a snapshot has it.
func (r *run) loggedChanges(ctx context.Context, s engine.Session, up *compile.Node, copies []*state.Table) (*movedChanges, error) {
	d, table := s.Dialect(), r.tableOf(up)
	if r.tx == nil || r.tx.records[table.ID] == nil {
		st, err := r.Store.LoadScopes(ctx, s, r.st, table.Scope)
		if err != nil {
			return nil, err
		}
		if table = st.Table(table.Scope, table.ID); versionOf(table) != r.tableOf(up).Version {
			return nil, nil
		}
	}
	i := slices.IndexFunc(copies, func(c *state.Table) bool { return changes.Between(d, table, c.Version).Kind == changes.Rows })
	if i < 0 || !patch.Fits(d, table.Columns, nil) {
		return nil, nil
	}
	log, columns := "("+changes.Between(d, table, copies[i].Version).Signed+") AS _log", multiset.List(d, table.Columns)
	moved := &movedChanges{since: copies[i], query: fmt.Sprintf("SELECT %s, %s AS %s FROM %s", columns, patch.Kept, patch.Op, log)}
	var removed int64
	if err := store.QueryRow(ctx, s, "SELECT count(*) FROM "+log+" WHERE "+multiset.Sign+" < 0", nil, &removed); err != nil || removed == 0 {
		return moved, err
	}
	// Any columns will do for a key. The more rows they tell apart, the fewer have to move.
	var ok bool
	if moved.key, ok = columnsNamed(table.Columns, up.Traits.Key); !ok || len(moved.key) == 0 || !patch.Fits(d, nil, moved.key) {
		moved.key = slices.DeleteFunc(slices.Clone(table.Columns), func(c engine.Column) bool { return !patch.Matches(d, c) })
	}
	if len(moved.key) == 0 {
		return nil, nil
	}
	same := make([]string, len(moved.key))
	for i, c := range moved.key {
		same[i] = d.SameKey("_now."+d.Quote(c.Name), "_log."+d.Quote(c.Name), c.Type)
	}
	moved.query = fmt.Sprintf("SELECT %[1]s, %[2]s AS %[3]s FROM %[4]s AS _now WHERE EXISTS (SELECT 1 FROM %[5]s WHERE %[6]s) UNION ALL SELECT %[1]s, %[7]s FROM %[5]s WHERE %[8]s < 0",
		columns, patch.Kept, patch.Op, d.Table(table.Name), log, strings.Join(same, " AND "), patch.Removed, multiset.Sign)
	return moved, nil
}

func columnsNamed(columns []engine.Column, names []string) (found []engine.Column, ok bool) {
	for _, name := range names {
		c, ok := contract.Find(columns, name)
		if !ok {
			return nil, false
		}
		found = append(found, c)
	}
	return found, true
}

// patchInto makes the copy t, unless it would not have the rows that its record counts.
// That is so if the reader's engine takes keys for equal that the table's tells apart.
func (m *movedChanges) patchInto(ctx context.Context, from, to engine.Session, t *state.Table) (done bool, err error) {
	d := to.Dialect()
	p := patch.Patch{Table: m.since.Name, Columns: m.since.Columns, Rows: t.Private(d, "changes")}
	if _, err := moveRows(ctx, from, m.query, to, p.Rows); err != nil {
		return false, err
	}
	drop := []engine.Name{p.Rows}
	if fits, err := m.prepare(ctx, to, &p); err != nil {
		return false, err
	} else if fits {
		n, err := fill(ctx, to, t.Name, p.Columns, p.Result(d))
		if err != nil {
			return false, err
		}
		if done = n == t.Upkeep.Rows; !done {
			drop = append(drop, t.Name)
		}
	}
	for _, name := range drop {
		if _, err := to.Exec(ctx, "DROP TABLE "+d.Table(name)); err != nil {
			return false, err
		}
	}
	return done, nil
}

// prepare completes a patch whose rows have arrived, and reports whether they fit its table.
func (m *movedChanges) prepare(ctx context.Context, s engine.Session, p *patch.Patch) (bool, error) {
	d := s.Dialect()
	columns, err := describe(ctx, s, p.Rows)
	if err != nil || !slices.Equal(columns[:len(columns)-1], p.Columns) {
		return false, err
	}
	nulls := []string{"FALSE"}
	for _, source := range m.key {
		c, ok := contract.Find(p.Columns, source.Name)
		if !ok || !patch.Matches(d, c) {
			return false, nil
		}
		p.Key = append(p.Key, c)
		nulls = append(nulls, d.Quote(c.Name)+" IS NULL")
	}
	var n int64
	if err := store.QueryRow(ctx, s, "SELECT count(*) FROM "+d.Table(p.Rows)+" WHERE "+strings.Join(nulls, " OR "), nil, &n); err != nil {
		return false, err
	}
	p.NullKeys = n > 0
	if index := d.Spelling.Index; index != nil {
		err = index(ctx, s, p.Rows, p.Key)
	}
	return true, err
}
