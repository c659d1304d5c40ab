package execute

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// publish records the tasks' entries and moves their views, all at once. A
// namespace in which anything failed publishes nothing.
func (r *run) publish(ctx context.Context) (generation int, err error) {
	entries := map[*task]*state.Entry{}
	for _, t := range r.tasks {
		if t.Status != def.Failed && t.Status != def.Blocked && !t.held && t.Fault == nil && !t.n.Broken {
			entries[t] = r.entry(t)
		}
	}
	withheld := r.withheld(entries)
	byEntry := map[*state.Entry]*task{}
	req := &publish.Request{Env: r.Env, Table: func(e *state.Entry) *state.Table { return byEntry[e].table }}
	req.OnView = func(ctx context.Context, tx engine.Tx, e *state.Entry) error {
		return r.onView(ctx, tx, byEntry[e], e.View)
	}
	var moving []*plan.Step
	for _, t := range r.tasks {
		if withheld[t.n.Unit.Key] && t.late && t.Status == "" {
			r.finish(t, def.Blocked, "its namespace was not published")
		}
		if e := entries[t]; e != nil && !withheld[t.n.Unit.Key] && !reflect.DeepEqual(e, t.Old) {
			byEntry[e], moving = t, append(moving, t.Step)
			req.Moves, req.Hooks = append(req.Moves, state.Move{Old: t.Old, New: e}), req.Hooks || t.n.HasHooks(def.OnPublish)
			r.amend(req, t)
		}
	}
	for _, e := range r.Removed {
		if !withheld[e.Scope] {
			req.Moves = append(req.Moves, state.Move{Old: e})
			req.Orphan(r.st, e)
		}
	}
	if len(req.Moves) > 0 {
		if generation, err = r.move(ctx, req, moving); err != nil {
			return generation, err
		}
	}
	for t, e := range entries {
		t.Published = !withheld[t.n.Unit.Key] || reflect.DeepEqual(e, t.Old)
	}
	published := def.Event{Kind: def.EventPublished}
	if generation > 0 {
		published.Message = fmt.Sprint("generation ", generation)
	}
	r.emit(published)
	return generation, nil
}

func (r *run) move(ctx context.Context, req *publish.Request, moving []*plan.Step) (generation int, err error) {
	err = r.Store.WithCatalog(ctx, func() error {
		taken, err := r.Taken(ctx, moving) // someone may have made a table since the plan
		var faults []error
		for _, s := range moving {
			if taken[s] != nil {
				faults = append(faults, taken[s])
			}
		}
		if err == nil && len(faults) > 0 {
			return errors.Join(faults...)
		}
		if err == nil {
			generation, err = r.publisher.Move(ctx, req)
		}
		return err
	})
	return generation, err
}

// amend keeps a table's marks in step with who publishes it.
func (r *run) amend(req *publish.Request, t *task) {
	if t.n.Delivery() && t.Old != nil { // it may have had a table of its own until now
		req.Orphan(r.st, t.Old)
	}
	if t.table == nil || t.table.Kind != state.KindTable {
		return
	}
	orphan := t.table.Orphan && r.Env != model.Prod // a sandbox's tables go with it, unasked
	shared := t.table.Shared || t.table.Env != r.Env && t.table.Env != model.Prod
	if orphan != t.table.Orphan || shared != t.table.Shared {
		record := t.table.Clone()
		record.Orphan, record.Shared = orphan, shared
		req.Records.PutTable(record)
	}
}

// withheld returns the namespaces that hold a failure, or read what one holds back.
func (r *run) withheld(entries map[*task]*state.Entry) map[string]bool {
	withheld := map[string]bool{}
	failed := map[*task]bool{}
	for _, t := range r.tasks {
		failed[t] = t.Status == def.Failed || t.Fault != nil || t.n.Broken || slices.ContainsFunc(r.before(t), func(up *task) bool { return failed[up] }) ||
			t.Status == def.Blocked && len(r.checksOf(t, lastStage)) > 0
		withheld[t.n.Unit.Key] = withheld[t.n.Unit.Key] || failed[t]
	}
	if !withheld[""] {
		return withheld
	}
	for _, t := range r.tasks {
		if slices.ContainsFunc(r.before(t), func(up *task) bool {
			return up.n.Unit.Key == "" && entries[up] != nil && redefines(up.Old, entries[up])
		}) {
			withheld[t.n.Unit.Key] = true
		}
	}
	return withheld
}

func redefines(old, next *state.Entry) bool {
	return old == nil || old.Fingerprint != next.Fingerprint || old.Table != next.Table
}

// entry returns what the environment is to record of a task.
func (r *run) entry(t *task) *state.Entry {
	n := t.n
	var e state.Entry
	if t.Changed {
		e = state.Entry{
			Env: r.Env, Scope: n.Unit.Key, Key: n.Key, Model: n.Name, Project: r.Project, Engine: n.Engine, View: r.View(n),
			Fingerprint: n.Fingerprint, Code: n.Code, Settings: n.SettingsHash, Params: n.ParamHashes, Upstreams: n.Upstreams, Priors: t.Priors,
			Checks: n.ChecksHash, Meta: n.MetaHash, Discard: n.Discards(), Restarted: t.Restarted(), Follows: n.Follows(), Pushes: n.Pushes(r.Env),
		}
		if n.Query != nil && len(n.Secrets) == 0 {
			e.SQL = n.Query.Text.SQL
		}
	} else {
		e = *t.Old
	}
	e.Provisional = t.provisional
	switch {
	case n.Delivery():
		e.Table = state.DeliveryID(r.Env, n.Key)
		return &e
	case n.Is(materialize.OutputNone):
		if e.Output = t.Shape.Output; t.Action == plan.Keep {
			e.Output = t.Old.Output
		}
		if r.surprise(n, map[*compile.Node]bool{}) != nil { // no proof may start from columns that it no longer has
			e.Output = nil
		}
		return &e
	}
	e.Table, e.Shape = t.table.ID, state.ShapeOf(t.table.Columns)
	switch {
	case t.confirmed != nil:
		e.Confirmed, e.ConfirmedAt = t.confirmed, t.table.Version
	case t.Old != nil && t.Old.Table == t.table.ID && t.Old.ConfirmedAt == t.table.Version && t.Status != def.Built:
		e.Confirmed, e.ConfirmedAt = t.Old.Confirmed, t.Old.ConfirmedAt
	default:
		e.Confirmed, e.ConfirmedAt = nil, ""
	}
	return &e
}

// onView finishes a view that has just been made.
func (r *run) onView(ctx context.Context, tx engine.Tx, t *task, view engine.Name) error {
	err := comment(ctx, tx, t.n, view, t.table.Columns)
	if err == nil {
		err = r.hooks(ctx, t, def.OnPublish, tx, view)
	}
	if err != nil {
		r.fail(t, err)
		return t.Err
	}
	return nil
}

func comment(ctx context.Context, tx engine.Tx, n *compile.Node, view engine.Name, columns []engine.Column) error {
	d := tx.Dialect()
	set := func(on, text string) error {
		if text == "" || d.SQL == sqltree.MySQL { // its views keep no comments
			return nil
		}
		literal, err := d.SQL.Literal(text)
		if err == nil {
			_, err = tx.Exec(ctx, "COMMENT ON "+on+" IS "+literal)
		}
		return err
	}
	for _, declared := range n.Columns {
		if c, ok := contract.Find(columns, declared.Name); ok {
			if err := set("COLUMN "+d.Table(view)+"."+d.Quote(c.Name), declared.Description); err != nil {
				return err
			}
		}
	}
	return set("VIEW "+d.Table(view), n.Description)
}
