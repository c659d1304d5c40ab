package execute

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

func historyError(what string) error {
	return fmt.Errorf("%w: %s; keep the history with a forward-only apply (--forward-only), or consent to discard it (--discard-history)", model.ErrHistory, what)
}

// mayReplace refuses, before the work of a rebuild, a table whose history the
// data cannot vouch for.
func (r *run) mayReplace(ctx context.Context, t *task) error {
	for _, old := range t.Verify {
		if err := r.mayReplaceTable(ctx, t, old); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) mayReplaceTable(ctx context.Context, t *task, old *state.Table) error {
	if verifiable(t, old) {
		return nil
	}
	db, err := r.Engines.Get(old.Engine)
	if err != nil {
		return err
	}
	var rows int64
	if err := store.QueryRow(ctx, db, "SELECT count(*) FROM "+db.Dialect().Table(old.Name), nil, &rows); err != nil || rows == 0 {
		return err
	}
	return historyError(fmt.Sprintf("a rebuild would replace %d rows that its inputs may not give again", rows))
}

func verifiable(t *task, old *state.Table) bool {
	h := old.History
	return t.n.HasView() && old.Engine == t.n.Engine && (len(h.Key) > 0 || h.Time != "")
}

// verifyHistory asks the data whether the new table lacks a key or a window of the old one.
func (r *run) verifyHistory(ctx context.Context, t *task) error {
	for _, old := range t.Verify {
		if err := r.verifyCovers(ctx, t, old); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) verifyCovers(ctx context.Context, t *task, old *state.Table) error {
	if !verifiable(t, old) {
		return nil
	}
	h := old.History
	names, count, what := h.Key, lostKeys, "the rebuilt table lacks %d of the old one's keys"
	if len(names) == 0 {
		if now := t.n.Retains(); h.Window == (materialize.Span{}) && strings.EqualFold(now.Time, h.Time) { // its record is from before windows had a length
			h.Window = now.Window
		}
		names, count, what = []string{h.Time}, lostWindows(h.Window), "the rebuilt table lacks the windows, or the oldest part of one, that hold %d of the old one's rows"
	}
	d := t.n.DB.Dialect()
	var sides [2]side
	for i, table := range []*state.Table{old, t.table} {
		sides[i].table = d.Table(table.Name)
		for _, name := range names {
			c, ok := contract.Find(table.Columns, name)
			if !ok {
				return historyError("without the column " + name + ", the rebuilt table cannot be compared with the old one")
			}
			sides[i].columns = append(sides[i].columns, c)
		}
	}
	var lost int64
	if err := store.QueryRow(ctx, r.session(t.n), count(d, sides[0], sides[1]), nil, &lost); err != nil {
		return fmt.Errorf("%w (%w)", historyError("the rebuilt table cannot be compared with the old one"), err)
	}
	if lost > 0 {
		return historyError(fmt.Sprintf(what, lost))
	}
	return nil
}

// side is a table, and the columns by which it is compared with another.
type side struct {
	table   string
	columns []engine.Column
}

func lostKeys(d *engine.Dialect, old, fresh side) string {
	return fmt.Sprintf("SELECT count(*) FROM (SELECT %s FROM %s EXCEPT SELECT %s FROM %s) AS _lost",
		multiset.List(d, old.columns), old.table, multiset.List(d, fresh.columns), fresh.table)
}

// lostWindows counts the old rows in windows that the new table lacks, and those
// that have dropped off the start of its first.
func lostWindows(window materialize.Span) func(d *engine.Dialect, old, fresh side) string {
	return func(d *engine.Dialect, old, fresh side) string {
		grid, typ := interval.Grid{Months: window.Months, Length: window.Duration}, d.Types.OrStandard().Timestamp
		if d.ParseType(old.columns[0].Type).Numeric() || window.Count > 0 {
			grid, typ = interval.Grid{}, d.Types.OrStandard().BigInt
		} else if grid.Integer() {
			grid.Length = 24 * time.Hour
		}
		windows := func(s side) string {
			value := d.Cast(d.Quote(s.columns[0].Name), typ)
			return fmt.Sprintf("SELECT %s AS _window, min(%s) AS _first, count(*) AS _rows FROM %s WHERE %[2]s IS NOT NULL GROUP BY 1", grid.Label(d, value), value, s.table)
		}
		return fmt.Sprintf(`SELECT %s FROM (%s) AS _old
LEFT JOIN (SELECT _all.*, row_number() OVER (ORDER BY _window) AS _nth FROM (%s) AS _all) AS _new ON _new._window = _old._window
WHERE _new._window IS NULL OR _new._nth = 1 AND _new._first > _old._first AND _new._rows < _old._rows`,
			d.Cast("coalesce(sum(_old._rows - coalesce(_new._rows, 0)), 0)", d.Types.OrStandard().BigInt), windows(old), windows(fresh))
	}
}
