package execute

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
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

// verifyHistory asks the data whether the new table has lost anything of the old one.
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
	d, h := t.n.DB.Dialect(), old.History
	names := h.Key
	if len(names) == 0 {
		names = []string{h.Time}
	}
	var lists [2][]string
	for side, table := range []*state.Table{old, t.table} {
		for _, name := range names {
			c, ok := contract.Find(table.Columns, name)
			if !ok {
				return historyError("without the column " + name + ", the rebuilt table cannot be compared with the old one")
			}
			lists[side] = append(lists[side], d.Quote(c.Name))
		}
	}
	before, after := strings.Join(lists[0], ", "), strings.Join(lists[1], ", ")
	oldTable, newTable := d.Table(old.Name), d.Table(t.table.Name)
	sql := fmt.Sprintf("SELECT count(*) FROM (SELECT %s FROM %s EXCEPT SELECT %s FROM %s) AS lost", before, oldTable, after, newTable)
	what := "the rebuilt table lacks %d of the old one's keys"
	if len(h.Key) == 0 {
		sql = fmt.Sprintf("SELECT count(%[1]s) FROM %[2]s WHERE NOT coalesce(%[1]s >= (SELECT min(%[3]s) FROM %[4]s), false)", before, oldTable, after, newTable)
		what = "the rebuilt table does not reach as far back as %d of the old one's rows"
	}
	var lost int64
	if err := store.QueryRow(ctx, r.session(t.n), sql, nil, &lost); err != nil {
		return fmt.Errorf("%w (%w)", historyError("the rebuilt table cannot be compared with the old one"), err)
	}
	if lost > 0 {
		return historyError(fmt.Sprintf(what, lost))
	}
	return nil
}
