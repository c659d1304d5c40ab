package execute

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/reuse"
	"github.com/interlace-go/interlace/internal/state"
)

func historyError(what string) error {
	return fmt.Errorf("%w: %s; keep the history with a forward-only apply (--forward-only), or consent to discard it (--discard-history)", model.ErrHistory, what)
}

// mayReplace refuses, before the work of a rebuild, a table whose history the
// data cannot vouch for.
func (r *run) mayReplace(ctx context.Context, t *task) error {
	if t.History != plan.HistoryVerified || r.verifiable(t) {
		return nil
	}
	db, err := r.Engines.Get(t.old.Engine)
	if err != nil {
		return err
	}
	var rows int64
	if err := state.QueryRow(ctx, db, "SELECT count(*) FROM "+db.Dialect().Table(t.old.Name), nil, &rows); err != nil || rows == 0 {
		return err
	}
	return historyError(fmt.Sprintf("a rebuild would replace %d rows that its inputs may not give again", rows))
}

func (r *run) verifiable(t *task) bool {
	h := t.old.History
	return t.n.HasView() && t.old.Engine == t.n.Engine && (len(h.Key) > 0 || h.Time != "")
}

// verifyHistory asks the data whether the new table has lost anything of the old one.
func (r *run) verifyHistory(ctx context.Context, t *task) error {
	if t.History != plan.HistoryVerified || !r.verifiable(t) {
		return nil
	}
	d, h := t.n.DB.Dialect(), t.old.History
	names := h.Key
	if len(names) == 0 {
		names = []string{h.Time}
	}
	var lists [2][]string
	for side, table := range []*state.Table{t.old, t.table} {
		for _, name := range names {
			c, ok := contract.Find(table.Columns, name)
			if !ok {
				return historyError("without the column " + name + ", the rebuilt table cannot be compared with the old one")
			}
			lists[side] = append(lists[side], d.Quote(c.Name))
		}
	}
	before, after := strings.Join(lists[0], ", "), strings.Join(lists[1], ", ")
	oldTable, newTable := d.Table(t.old.Name), d.Table(t.table.Name)
	// A question counts what is lost, and says so if that is above zero.
	type question struct{ sql, what string }
	questions := []question{{
		fmt.Sprintf("SELECT count(*) FROM (SELECT %s FROM %s EXCEPT SELECT %s FROM %s) AS lost", before, oldTable, after, newTable),
		"the rebuilt table lacks %d of the old one's keys",
	}}
	if len(h.Key) == 0 {
		beyond := func(operator, edge string) string {
			return fmt.Sprintf("SELECT count(%[1]s) FROM %[2]s WHERE NOT coalesce(%[1]s %[5]s (SELECT %[6]s(%[3]s) FROM %[4]s), false)", before, oldTable, after, newTable, operator, edge)
		}
		questions = []question{
			{beyond(">=", "min"), "the rebuilt table does not reach as far back as %d of the old one's rows"},
			{
				fmt.Sprintf("SELECT (SELECT count(*) - count(%s) FROM %s) - (SELECT count(*) - count(%s) FROM %s)", before, oldTable, after, newTable),
				"the rebuilt table lacks %d of the old one's rows that have no time or cursor",
			},
		}
		if reuse.Bounded(r.info) { // the inputs were not asked for all that they have
			questions = append(questions, question{beyond("<=", "max"), "the window that was asked for ends before %d of the old table's rows"})
		}
	}
	for _, q := range questions {
		var lost int64
		if err := state.QueryRow(ctx, t.n.DB, q.sql, nil, &lost); err != nil {
			return fmt.Errorf("%w (%w)", historyError("the rebuilt table cannot be compared with the old one"), err)
		}
		if lost > 0 {
			return historyError(fmt.Sprintf(q.what, lost))
		}
	}
	return nil
}
