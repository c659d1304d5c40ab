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
	if table == nil || table.Fingerprint != n.Fingerprint || len(table.Upkeep.Follows) == 0 {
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
		if !isModel || version == "" {
			return false, nil
		}
		if passes, err := r.passesBy(ctx, n, r.readingOf(key, table, entry)); !passes {
			return false, err
		}
	}
	return true, nil
}

// reading is a table's place in the changes of one of its inputs.
type reading struct {
	// input is nil if the registry no longer has it.
	input   *compile.Node
	version string
	filter  state.Followed
	// follows is false if any change of the input makes the table run, and advances is mayAdvance.
	follows, advances bool
}

func (r *run) readingOf(key string, table *state.Table, entry *state.Entry) reading {
	at := reading{input: r.Graph.Node(key), version: table.LastRead(entry)[state.ModelInput(key)], advances: r.mayAdvance(table, entry)}
	at.filter, at.follows = table.Upkeep.Follows[key]
	return at
}

// passesBy reports whether all that has changed in one input since a model read it is filtered out.
func (r *run) passesBy(ctx context.Context, n *compile.Node, at reading) (bool, error) {
	if !at.follows || at.input == nil || r.opts.MaintainFrom < 0 {
		return false, nil
	}
	up := r.tableOf(at.input)
	if up == nil {
		return false, nil
	}
	// With no filter, only a write that just moved rows can leave nothing to do.
	if _, logged := up.Since[at.version]; !logged || at.filter.Column == "" && up.Upkeep.Changed > 0 {
		return false, nil
	}
	routes, err := r.routesOf(ctx, r.session(n), at.input, at.filter.Column)
	if err != nil && r.tx == nil && ctx.Err() == nil {
		// Another apply may have dropped the log. The unit's snapshot will tell.
		r.opts.Log.DebugContext(ctx, "could not route changes yet", "model", n.Name, "error", err)
		return false, nil
	}
	if err != nil {
		return false, err
	}
	after, logged := routes.since[at.version]
	if !logged || routes.latest[at.filter.Hash] > after {
		return false, nil
	}
	if at.advances && (routes.last-after >= maxLagChanges || state.Seq(up.Version)-state.Seq(at.version) >= maxLagVersions) {
		r.lagging.Store(true)
	}
	return true, nil
}

// routes has the number of the last change in a table's log, and that for each value of a column, by the hash of its text.
type routes struct {
	last   int64
	latest map[string]int64
	// since has the versions from which the log was complete when it was read.
	since map[string]int64
}

func (r *run) routesOf(ctx context.Context, s engine.Session, n *compile.Node, column string) (*routes, error) {
	t := r.tableOf(n)
	return do(&r.routes, [3]string{t.ID, t.Version, column}, func() (*routes, error) {
		found, err := readRoutes(ctx, s, t.Companions[state.ChangeLog], column)
		if err == nil {
			found.since, err = r.stillLogged(ctx, n)
		}
		if err != nil {
			return nil, fmt.Errorf("route the changes of %s: %w", t.Model, err)
		}
		return found, nil
	})
}

// readRoutes puts all the changes under "" if there is no column.
func readRoutes(ctx context.Context, s engine.Session, log engine.Name, column string) (*routes, error) {
	d, found := s.Dialect(), &routes{latest: map[string]int64{}}
	if column == "" {
		err := store.QueryRow(ctx, s, "SELECT coalesce(max("+materialize.ChangeIDColumn+"), 0) FROM "+d.Table(log), nil, &found.last)
		found.latest[""] = found.last
		return found, err
	}
	text := "CAST(" + d.Quote(column) + " AS " + d.Types.OrStandard().Text + ")"
	query := fmt.Sprintf("SELECT min(%s), max(%s) FROM %s GROUP BY %s", text, materialize.ChangeIDColumn, d.Table(log), d.Bytewise(text))
	var value sql.NullString
	var id int64
	return found, store.Each(ctx, s, query, nil, []any{&value, &id}, func() error {
		found.last = max(found.last, id)
		if value.Valid {
			found.latest[fingerprint.Strings(value.String)] = id
		}
		return nil
	})
}

// stillLogged returns a table's Since as it now stands. With neither the table's lock nor
// a snapshot, the unit may have read a log that another apply had cut or begun anew.
func (r *run) stillLogged(ctx context.Context, n *compile.Node) (map[string]int64, error) {
	t := r.tableOf(n)
	if own := r.byNode[n]; r.tx != nil || own != nil && own.Unit == r.unit && !r.peeking {
		return t.Since, nil
	}
	st, err := r.Store.LoadScopes(ctx, r.Engines.Home, r.st, t.Scope)
	if err != nil {
		return nil, err
	}
	if now := st.Table(t.Scope, t.ID); now != nil {
		return now.Since, nil
	}
	return nil, nil
}
