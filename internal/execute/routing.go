package execute

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/materialize"
)

// untouched reports whether every row that has changed in a table's inputs is one that its query
// filters out. All the readers that filter on one column share one query over the changes.
func (r *run) untouched(ctx context.Context, n *compile.Node, table *state.Table, entry *state.Entry, inputs state.Versions) (bool, error) {
	if table == nil || table.Fingerprint != n.Fingerprint || len(table.Upkeep.Follows) == 0 || r.opts.MaintainFrom < 0 {
		return false, nil
	}
	was := table.LastRead(entry)
	if len(was) != len(inputs) {
		return false, nil
	}
	for input, version := range inputs {
		if state.SameVersion(was[input], version) {
			continue
		}
		key, isModel := state.InputModel(input)
		filter, follows := table.Upkeep.Follows[key]
		if !isModel || !follows || version == "" {
			return false, nil
		}
		parent := r.Graph.Node(key)
		if parent == nil || r.tableOf(parent) == nil {
			return false, nil
		}
		up := r.tableOf(parent)
		after, logged := up.Since[was[input]]
		// With no filter, only a write that just moved rows can leave nothing to do.
		if !logged || filter.Column == "" && up.Upkeep.Changed > 0 {
			return false, nil
		}
		latest, err := r.latestChanges(ctx, r.session(n), up, filter.Column)
		if err != nil && r.tx == nil && ctx.Err() == nil {
			// Another apply may have dropped the log. The unit's snapshot will tell.
			r.opts.Log.DebugContext(ctx, "could not route changes yet", "model", n.Name, "error", err)
			return false, nil
		}
		if err != nil || latest[filter.Hash] > after {
			return false, err
		}
	}
	return true, nil
}

// latestChanges returns the number of the last change in a table's log for each value of a column, by the hash of its text.
// With no column, all the changes are under "".
func (r *run) latestChanges(ctx context.Context, s engine.Session, t *state.Table, column string) (map[string]int64, error) {
	return do(&r.routes, [3]string{t.ID, t.Version, column}, func() (map[string]int64, error) {
		d := s.Dialect()
		if column == "" {
			var id int64
			err := store.QueryRow(ctx, s, "SELECT coalesce(max("+materialize.ChangeIDColumn+"), 0) FROM "+d.Table(t.Companions[state.ChangeLog]), nil, &id)
			return map[string]int64{"": id}, err
		}
		text := "CAST(" + d.Quote(column) + " AS " + d.Types.OrStandard().Text + ")"
		query := fmt.Sprintf("SELECT min(%s), max(%s) FROM %s GROUP BY %s",
			text, materialize.ChangeIDColumn, d.Table(t.Companions[state.ChangeLog]), d.Bytewise(text))
		latest := map[string]int64{}
		var value sql.NullString
		var id int64
		err := store.Each(ctx, s, query, nil, []any{&value, &id}, func() error {
			if value.Valid {
				latest[fingerprint.Strings(value.String)] = id
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("route the changes of %s: %w", t.Model, err)
		}
		return latest, nil
	})
}
