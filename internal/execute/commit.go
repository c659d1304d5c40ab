package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/state"
)

// commit is what a stage publishes.
type commit struct {
	publish.Request
	// entries has every task that it covers, moved or not.
	entries map[*task]*state.Entry
	// drafted are the tasks whose drafts it takes.
	drafted []*task
	// last is true for the unit's last stage.
	last bool
}

func (c *commit) empty() bool { return len(c.Moves)+len(c.Tables) == 0 && len(c.Tenants) == 0 }

// newCommit gathers the entries of the tasks up to a stage. Changes of definition
// publish together, so in a unit that has any, all wait for the last stage.
func (r *run) newCommit(stage int, last bool) *commit {
	c := &commit{entries: map[*task]*state.Entry{}, last: last}
	c.Env, c.Generation = r.Env, &r.generation
	if r.tx != nil {
		c.Tables = maps.Clone(r.tx.records)
	}
	for _, t := range r.tasks { // like writes in place, they wait for no change of definition
		if t.draft != nil && t.Stage <= stage && t.publishable() {
			c.Put(t.draft.to)
			c.Put(t.draft.own)
			c.drafted = append(c.drafted, t)
		}
	}
	redefines := r.redefining && (len(r.unit.Removed) > 0 || slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Changed }))
	if redefines && !last {
		return c
	}
	if r.redefining && last && r.unit.Tenant != nil {
		c.Tenants = map[string]*state.Tenant{r.unit.Scope: r.unit.Tenant}
	}
	byEntry := map[*state.Entry]*task{}
	c.Table = func(e *state.Entry) *state.Table {
		if dr := byEntry[e].draft; dr != nil {
			return dr.to
		}
		return byEntry[e].table
	}
	c.OnView = func(ctx context.Context, tx engine.Tx, e *state.Entry) error {
		return r.onView(ctx, tx, byEntry[e], e.View)
	}
	for _, t := range r.tasks {
		if t.Stage > stage || t.Published || !t.publishable() || t.Fault != nil || t.n.Broken || t.Status == "" && slices.ContainsFunc(t.after, (*task).lost) {
			continue
		}
		e := r.entryOf(t)
		if c.entries[t] = e; !reflect.DeepEqual(e, t.Old) {
			byEntry[e], c.Hooks = t, c.Hooks || t.n.HasHooks(def.OnPublish)
			r.addMove(c, t, state.Move{Old: t.Old, New: e})
		}
	}
	for _, e := range r.unit.Removed {
		if r.redefining {
			c.Moves = append(c.Moves, state.Move{Old: e})
			c.Guard(r.st, state.Move{Old: e})
		}
	}
	if stored := r.st.Scope(r.unit.Scope).Revision(r.Env, r.Project); redefines && (stored < r.Revision || stored > r.Revision && r.TakeOver) {
		c.Revised = map[string]bool{r.unit.Scope: true}
	}
	return c
}

// addMove also keeps the marks on the model's tables in step with who publishes them.
func (r *run) addMove(c *commit, t *task, m state.Move) {
	c.Moves = append(c.Moves, m)
	for _, old := range t.Replaced {
		if old.OrphanOf(r.Env) && m.New.Covers(old) {
			c.Put(old.Released())
		}
	}
	c.Guard(r.st, m)
	if t.table != nil && t.table.Kind == state.KindTable && !t.table.Shared && t.table.Env != r.Env && t.table.Env != model.Prod {
		record := cmp.Or(c.Tables[t.table.ID], t.table).Clone()
		record.Shared = true
		c.Put(record)
	}
}

// commit ends the unit's transaction. It asks for a replay if a model failed as its view moved.
func (r *run) commit(ctx context.Context, c *commit) (replay bool, err error) {
	var moving []*plan.Step
	for t := range c.entries {
		moving = append(moving, t.Step)
	}
	taken, err := r.Taken(ctx, moving) // someone may have made a table since the plan
	for s, fault := range taken {
		r.byNode[s.Node].fail(fault)
	}
	if err != nil || len(taken) > 0 {
		return true, err
	}
	committed, err := r.publisher.Commit(ctx, r.tx.Tx, &c.Request)
	if committed {
		r.markPublished(c)
		r.Moved(r.unit.Scope, c.Moves)
		r.mu.Lock()
		r.outdated = r.outdated || r.unit.Scope == ""
		r.mu.Unlock()
		return false, errors.Join(err, r.endDrafts(c, true))
	}
	for t := range c.entries {
		if t.broken {
			return true, nil
		}
	}
	return false, errors.Join(err, r.endDrafts(c, false))
}

func (r *run) markPublished(c *commit) {
	for t, e := range c.entries {
		t.Published, t.entry = true, e
	}
	r.published = true
}

// entryOf returns what the environment is to record of a task.
func (r *run) entryOf(t *task) *state.Entry {
	n := t.n
	var e state.Entry
	if t.Changed {
		e = state.Entry{
			Env: r.Env, Scope: n.Unit.Key, Key: n.Key, Model: n.Name, Project: r.Project, Engine: n.Engine, View: r.View(n),
			Fingerprint: n.Fingerprint, Code: n.Code, Settings: n.SettingsHash, Params: n.ParamHashes, Upstreams: n.Upstreams, Priors: t.Priors,
			Checks: n.ChecksHash, Meta: n.MetaHash, Discard: n.Discards(), Restarted: t.Restarted(), Follows: n.Follows(), Pushes: n.Pushes(r.Env),
			TenantKey: n.TenantKey, Shared: n.Shared, Filtered: n.FilteredInputs(),
		}
		if n.Query != nil && len(n.Secrets) == 0 {
			e.SQL = n.Query.Text.SQL
		}
	} else {
		e = *t.Old
	}
	if t.Changed && len(e.Filtered) > 0 {
		e.Tenant = n.Unit.Tenant
	}
	e.Provisional = t.provisional
	t.target.commit(r, t, &e)
	return &e
}

// onView finishes a view that has just been made.
func (r *run) onView(ctx context.Context, tx engine.Tx, t *task, view engine.Name) error {
	err := comment(ctx, tx, t.n, view, t.table.Columns)
	if err == nil {
		err = guarded(func() error { return r.hooks(ctx, t, def.OnPublish, tx, view) })
	}
	if err != nil {
		t.fail(err)
		return t.Err
	}
	return nil
}

func comment(ctx context.Context, tx engine.Tx, n *compile.Node, view engine.Name, columns []engine.Column) error {
	d := tx.Dialect()
	set := func(on, text string) error {
		if text == "" || d.NoViewComments {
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
