// Package publish changes what environments publish, and collects the tables
// that they no longer do.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// Publisher works on one warehouse.
type Publisher struct {
	Engines  *model.Engines
	Store    *state.Store
	Project  string
	Revision int64
	// Now is the clock, as read for this operation.
	Now time.Time
}

// Request is changes to one environment that take effect together.
type Request struct {
	Env   string
	Moves []state.Move
	// Table returns the record that an entry points at.
	Table func(*state.Entry) *state.Table
	// Tables are records, by ID, to write in the same transaction.
	Tables map[string]*state.Table
	// Revised are the scopes whose definitions it changes, which are marked with the publisher's revision.
	Revised map[string]bool
	// Tenants, by scope, are recorded too.
	Tenants map[string]*state.Tenant
	// Generation, if set, is shared by the requests of one apply: the first to
	// need a number stores it there.
	Generation *atomic.Int64
	// OnView, if set, is called once an entry's view has been made, in the same transaction.
	OnView func(ctx context.Context, tx engine.Tx, e *state.Entry) error
	// Hooks is true if OnView may leave settings on its connection.
	Hooks bool
}

// viewSet is the views to move on one engine.
type viewSet struct {
	db      engine.Engine
	views   []engine.View
	entries []*state.Entry
	tx      engine.Tx
	// pending is its record, if the engine is not the home.
	pending *state.Views
}

// Put adds a record to those that the request writes.
func (req *Request) Put(t *state.Table) {
	if req.Tables == nil {
		req.Tables = map[string]*state.Table{}
	}
	req.Tables[t.ID] = t
}

// Move is Commit in a transaction of its own. It returns the number of the
// generation, or zero if there is none.
func (p Publisher) Move(ctx context.Context, req *Request) (generation int, err error) {
	req.Generation, req.Revised = new(atomic.Int64), map[string]bool{}
	st, err := p.Store.Load(ctx)
	if err != nil {
		return 0, err
	}
	for _, m := range req.Moves {
		if scope := m.Entry().Scope; p.Revision > st.Scope(scope).Revision(req.Env, p.Project) {
			req.Revised[scope] = true
		}
	}
	tx, err := p.Engines.Home.Begin(ctx, engine.TxOptions{})
	if err != nil {
		return 0, err
	}
	_, err = p.Commit(ctx, tx, req)
	return int(req.Generation.Load()), errors.Join(err, tx.Rollback())
}

// Commit records the entries, moves their views, and commits home, a transaction
// on the home engine. The caller holds the locks of the models.
//
// That commit decides. Views and drafts on other engines are recorded in it, so
// that Recover can finish with them after a crash; there may thus be an error
// although it has committed.
func (p Publisher) Commit(ctx context.Context, home engine.Tx, req *Request) (committed bool, err error) {
	drafts := req.drafts()
	patched, err := p.beginPatches(ctx, drafts, req.Hooks)
	if err == nil {
		committed, err = p.commit(ctx, home, req, patched)
	}
	for _, tx := range patched {
		err = errors.Join(err, tx.Rollback())
	}
	if !committed {
		return false, err
	}
	applied := err == nil
	return true, errors.Join(err, p.withDrafts(context.WithoutCancel(ctx), drafts, func(db engine.Engine) bool {
		return applied && db.Dialect().Atomic == engine.AtomicTransaction
	}))
}

// commit is given, by engine, the open transactions that have applied its drafts.
func (p Publisher) commit(ctx context.Context, home engine.Tx, req *Request, patched map[string]engine.Tx) (committed bool, err error) {
	unshared := maps.Clone(patched)
	sets, err := p.views(req)
	if err != nil {
		return false, err
	}
	records := p.records(req)
	var others []*viewSet
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		set := sets[name]
		if set.tx = home; name != "" {
			// Past the home commit, only a crash may stop these.
			if patched[name] != nil && set.db.Dialect().Transactional { // rows and views show together
				set.tx = patched[name]
				delete(unshared, name)
			} else if set.tx, err = set.db.Begin(context.WithoutCancel(ctx), engine.TxOptions{Discard: req.Hooks}); err != nil {
				return false, err
			}
			defer func() { err = errors.Join(err, set.tx.Rollback()) }()
			set.pending = &state.Views{ID: state.NewID(), At: p.Now, Engine: name, Views: set.views}
			records.AddViews(set.pending)
			others = append(others, set)
		}
		// A view may have to wait for its readers, so no shared lock is held yet.
		if set.db.Dialect().Transactional {
			if err := set.move(ctx, set.tx, req); err != nil {
				return false, err
			}
		}
	}
	if err := records.Write(ctx, home); err != nil {
		return false, err
	}
	if len(others) == 0 && !slices.ContainsFunc(req.Moves, state.Move.Redefines) {
		if err := home.Commit(); err != nil {
			return false, err
		}
		return true, commitPatches(unshared)
	}
	err = p.Store.WithCatalog(ctx, func() error {
		if err := p.commitGeneration(ctx, home, req); err != nil {
			return err
		}
		committed = true
		return errors.Join(commitPatches(unshared), p.finish(context.WithoutCancel(ctx), others, req))
	})
	return committed, err
}

func (p Publisher) records(req *Request) *state.Batch {
	var b state.Batch
	for _, t := range req.Tables {
		b.PutTable(t)
	}
	for _, m := range req.Moves {
		if m.Old != nil {
			b.DeleteEntry(m.Old)
		}
		if m.New != nil {
			b.AddEntry(m.New)
		}
	}
	for _, t := range req.Tenants {
		b.PutTenant(t)
	}
	for scope := range req.Revised {
		b.PutRevision(&state.Revision{Env: req.Env, Scope: scope, Project: p.Project, Number: p.Revision})
	}
	return &b
}

func (p Publisher) commitGeneration(ctx context.Context, home engine.Tx, req *Request) (err error) {
	number := int(req.Generation.Load())
	if slices.ContainsFunc(req.Moves, state.Move.Redefines) {
		if number == 0 {
			if number, err = p.Store.NextGeneration(ctx, req.Env); err != nil {
				return err
			}
		}
		if err := state.AddToGeneration(ctx, home, req.Env, number, p.Now, req.Moves); err != nil {
			return err
		}
	}
	if err := home.Commit(); err != nil {
		return err
	}
	req.Generation.Store(int64(number))
	return nil
}

// finish moves the views on other engines, once home has committed.
func (p Publisher) finish(ctx context.Context, sets []*viewSet, req *Request) error {
	var done state.Batch
	for _, set := range sets {
		var err error
		if !set.db.Dialect().Transactional {
			err = set.move(ctx, set.tx, req)
		}
		if err == nil {
			err = set.tx.Commit()
		}
		if err != nil {
			return fmt.Errorf("the change is recorded, but some views outside the home engine have not moved; the next apply tries again: %w", err)
		}
		done.DeleteViews(set.pending)
	}
	return p.Store.Commit(ctx, &done)
}

func (p Publisher) views(req *Request) (map[string]*viewSet, error) {
	sets := map[string]*viewSet{}
	add := func(e *state.Entry, target engine.Name) (err error) {
		set := sets[e.Engine]
		if set == nil {
			set = &viewSet{}
			if set.db, err = p.Engines.Get(e.Engine); err != nil {
				return &def.ModelError{Model: e.Model, Err: err}
			}
			sets[e.Engine] = set
		}
		set.views = append(set.views, engine.View{Name: e.View, Target: target})
		if target != (engine.Name{}) {
			set.entries = append(set.entries, e)
		}
		return nil
	}
	for _, m := range req.Moves {
		stays := hasView(m.Old) && hasView(m.New) && m.Old.Engine == m.New.Engine && m.Old.View == m.New.View
		if hasView(m.Old) && !stays {
			if err := add(m.Old, engine.Name{}); err != nil {
				return nil, err
			}
		}
		if hasView(m.New) && (!stays || m.Old.Table != m.New.Table || m.Old.Shape != m.New.Shape || m.Old.Meta != m.New.Meta) {
			if err := add(m.New, req.Table(m.New).Name); err != nil {
				return nil, err
			}
		}
	}
	return sets, nil
}

func hasView(e *state.Entry) bool { return e != nil && e.View != engine.Name{} }

func (set *viewSet) move(ctx context.Context, tx engine.Tx, req *Request) error {
	schemas := map[string]bool{}
	for _, v := range set.views {
		if v.Target != (engine.Name{}) && !schemas[v.Name.Schema] {
			schemas[v.Name.Schema] = true
			if err := CreateSchema(ctx, tx, v.Name.Schema); err != nil {
				return err
			}
		}
	}
	if err := set.db.Publish(ctx, tx, set.views); err != nil {
		return fmt.Errorf("move the views: %w", err)
	}
	for _, e := range set.entries {
		if req.OnView != nil {
			if err := req.OnView(ctx, tx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// CreateSchema makes sure that a schema exists.
func CreateSchema(ctx context.Context, s engine.Session, schema string) error {
	if _, err := s.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+s.Dialect().Quote(schema)); err != nil {
		return fmt.Errorf("create the schema %s: %w", schema, err)
	}
	return nil
}

// Recover finishes any commit that was cut short on an engine that this process
// has, and returns the state.
func (p Publisher) Recover(ctx context.Context) (*state.State, error) {
	st, err := p.recoverDrafts(ctx)
	if err != nil || len(st.Scope("").Views) == 0 {
		return st, err
	}
	err = p.Store.WithCatalog(ctx, func() error {
		if st, err = p.Store.Load(ctx); err != nil { // its owner may have finished meanwhile
			return err
		}
		for _, pending := range st.Scope("").Views {
			if db := p.Engines.Others[pending.Engine]; db != nil {
				if err := p.replay(ctx, db, st, pending); err != nil {
					return fmt.Errorf("finish an earlier publish on %s: %w", pending.Engine, err)
				}
			}
		}
		return nil
	})
	return st, err
}

// replay points the views where the entries say now, which a later move may have changed.
func (p Publisher) replay(ctx context.Context, db engine.Engine, st *state.State, pending *state.Views) error {
	targets := map[engine.Name]engine.Name{}
	for e := range st.Entries() {
		if t := st.TableOf(e); t != nil && e.Engine == pending.Engine {
			targets[e.View] = t.Name
		}
	}
	set := &viewSet{db: db}
	for _, v := range pending.Views {
		set.views = append(set.views, engine.View{Name: v.Name, Target: targets[v.Name]})
	}
	if err := store.InTx(ctx, db, engine.TxOptions{}, func(tx engine.Tx) error { return set.move(ctx, tx, &Request{}) }); err != nil {
		return err
	}
	var done state.Batch
	done.DeleteViews(pending)
	return p.Store.Commit(ctx, &done)
}

// Guard keeps the history rule across a move: the table that it unpublishes
// becomes an orphan unless the new entry covers it, and the table that it
// publishes ceases to be one.
func (req *Request) Guard(st *state.State, m state.Move) {
	if hasView(m.New) {
		if t := cmp.Or(req.Tables[m.New.Table], req.Table(m.New)); t.OrphanOf(req.Env) {
			req.Put(t.Released())
		}
	}
	if m.Old == nil {
		return
	}
	t := cmp.Or(req.Tables[m.Old.Table], st.TableOf(m.Old))
	if !t.HasHistory() || t.Orphan || m.Old.Discard || m.New.Covers(t) {
		return
	}
	// A sandbox may be dropped unasked, so it guards only what it alone has gathered.
	if req.Env == model.Prod || t.Env == req.Env && !t.Shared {
		req.Put(t.Orphaned(m.Old))
	}
}
