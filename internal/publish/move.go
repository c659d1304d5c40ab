// Package publish changes what environments publish, and collects the tables
// that they no longer do.
package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
)

// Publisher works on one warehouse.
type Publisher struct {
	Engines *model.Engines
	Store   *state.Store
	Project string
	// Now is the clock, as read for this operation.
	Now time.Time
}

// Request is changes to one environment that take effect together.
type Request struct {
	Env   string
	Moves []state.Move
	// Table returns the record that an entry points at.
	Table func(*state.Entry) *state.Table
	// Records are other changes to state, written in the same transaction.
	Records state.Batch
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
}

// Move records the entries and moves their views, and returns the number of
// the generation, or zero if there is none. The caller holds the locks of the
// models and of the catalog.
//
// The home transaction decides. Views on other engines are recorded in it, so
// that Recover can finish moving them after a crash.
func (p Publisher) Move(ctx context.Context, req *Request) (generation int, err error) {
	sets, err := p.views(req)
	if err != nil {
		return 0, err
	}
	var done state.Batch
	var finish []func() error
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		if name == "" {
			continue
		}
		set := sets[name]
		pending := &state.Views{ID: state.NewID(), At: p.Now, Engine: name, Views: set.views}
		req.Records.AddViews(pending)
		done.DeleteViews(pending)
		// Past the home commit, only a crash may stop these.
		tx, err := set.db.Begin(context.WithoutCancel(ctx), engine.TxOptions{Discard: req.Hooks})
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, tx.Rollback()) }()
		early := set.db.Dialect().Transactional
		if early { // so that a refusal there stops everything
			if err := set.move(ctx, tx, req); err != nil {
				return 0, err
			}
		}
		finish = append(finish, func() error {
			if !early {
				if err := set.move(context.WithoutCancel(ctx), tx, req); err != nil {
					return err
				}
			}
			return tx.Commit()
		})
	}
	if generation, err = p.commit(ctx, req, sets[""]); err != nil {
		return 0, err
	}
	for _, f := range finish {
		if err := f(); err != nil {
			return generation, fmt.Errorf("the change is recorded, but some views outside the home engine have not moved; the next apply tries again: %w", err)
		}
	}
	return generation, p.Store.Commit(context.WithoutCancel(ctx), &done)
}

func (p Publisher) commit(ctx context.Context, req *Request, home *viewSet) (generation int, err error) {
	for _, m := range req.Moves {
		if m.Old != nil {
			req.Records.DeleteEntry(m.Old)
		}
		if m.New != nil {
			req.Records.AddEntry(m.New)
		}
	}
	err = state.InTx(ctx, p.Engines.Home, engine.TxOptions{Discard: req.Hooks}, func(tx engine.Tx) (err error) {
		if err := req.Records.Write(ctx, tx); err != nil {
			return err
		}
		if generation, err = state.AddGeneration(ctx, tx, req.Env, p.Now, req.Moves); err != nil || home == nil {
			return err
		}
		return home.move(ctx, tx, req)
	})
	return generation, err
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

// CreateSchema makes sure that a schema exists. The caller holds the catalog lock.
func CreateSchema(ctx context.Context, s engine.Session, schema string) error {
	if _, err := s.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+s.Dialect().Quote(schema)); err != nil {
		return fmt.Errorf("create the schema %s: %w", schema, err)
	}
	return nil
}

// Recover finishes any move that was cut short on an engine that this process
// has, and returns the state.
func (p Publisher) Recover(ctx context.Context) (*state.State, error) {
	st, err := p.Store.Load(ctx)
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
	if err := state.InTx(ctx, db, engine.TxOptions{}, func(tx engine.Tx) error { return set.move(ctx, tx, &Request{}) }); err != nil {
		return err
	}
	var done state.Batch
	done.DeleteViews(pending)
	return p.Store.Commit(ctx, &done)
}

// Orphan marks the table of an entry that is being removed, if it holds history
// that nobody has consented to lose.
func (req *Request) Orphan(st *state.State, e *state.Entry) {
	if t := st.TableOf(e); t != nil && t.Kind == state.KindTable && !t.History.None && !e.Discard && !t.Orphan {
		t = t.Clone()
		t.Orphan = true
		req.Records.PutTable(t)
	}
}
