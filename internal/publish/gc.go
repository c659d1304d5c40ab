package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// keptGenerations is how many generations of an environment outlive any grace.
const keptGenerations = 50

// dropBatch bounds the tables of one transaction, since a server has room for only so many locks.
const dropBatch = 100

// GC is one collection.
type GC struct {
	Publisher
	Grace  time.Duration
	DryRun bool
	// Discard reports whether a model's history may go.
	Discard func(key string) bool

	// only, if set, limits the collection.
	only func(*state.State, *state.Table) bool

	// Dropped and Kept are the results. Kept has only tables that are neither
	// published nor within their grace.
	Dropped []*state.Table
	Kept    map[*state.Table]string
}

// Run drops the tables that nothing needs. It never waits for an apply.
func (g *GC) Run(ctx context.Context) error {
	g.Kept = map[*state.Table]string{}
	st, err := g.Store.Load(ctx)
	if !g.DryRun {
		st, err = g.Recover(ctx)
	}
	if err != nil {
		return err
	}
	garbage, err := g.garbage(ctx, st, nil)
	if err != nil || g.DryRun {
		g.Dropped = slices.DeleteFunc(garbage, func(t *state.Table) bool { return t.Kind == state.KindDelivery })
		return err
	}
	if err := g.collect(ctx, garbage); err != nil {
		return err
	}
	if err := changes.Trim(ctx, g.Store); err != nil { // their last consumer may have been dropped
		return err
	}
	if err := g.Store.TrimGenerations(ctx, keptGenerations, g.Now.Add(-g.Grace)); err != nil {
		return fmt.Errorf("trim the generations: %w", err)
	}
	entries := 0
	for range st.Entries() {
		entries++
	}
	return errors.Join(g.Store.TrimCache(ctx, 4*entries), g.Engines.Compact(ctx))
}

// DropOldCopies drops the copies between engines that newer ones have replaced,
// with the views that a refresh made over them. No rollback of a definition
// needs those, and each refresh would leave another.
func (p Publisher) DropOldCopies(ctx context.Context) error {
	st, err := p.Store.Load(ctx)
	if err != nil {
		return err
	}
	g := GC{Publisher: p, Kept: map[*state.Table]string{}, Discard: func(string) bool { return false }, only: replacedCopy}
	garbage, err := g.garbage(ctx, st, nil)
	if err != nil {
		return err
	}
	return g.collect(ctx, garbage)
}

func replacedCopy(st *state.State, t *state.Table) bool {
	switch t.Kind {
	case state.KindCopy:
		return true // garbage keeps those of a published version
	case state.KindView:
		e := st.Entry(t.Env, t.Scope, t.Key)
		return e != nil && e.Fingerprint == t.Fingerprint && slices.ContainsFunc(slices.Collect(maps.Values(t.Uses)), func(id string) bool {
			used := st.Table(t.Scope, id)
			return used != nil && replacedCopy(st, used)
		})
	}
	return false
}

// garbage returns the tables to drop, each view before what it reads. If locked
// is not nil, only the tables of those models can be.
func (g *GC) garbage(ctx context.Context, st *state.State, locked map[string]bool) ([]*state.Table, error) {
	retired, err := g.Store.Retired(ctx)
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	published := map[string]bool{} // the versions whose copies are still of use
	for e := range st.Entries() {
		needed[state.OutboxID(e.Env, e.Key)] = true
		if t := st.TableOf(e); t != nil {
			st.Reach(t, needed)
			published[t.Version] = true
		}
	}
	var all []*state.Table
	for _, scope := range st.Scopes {
		all = slices.AppendSeq(all, maps.Values(scope.Tables))
	}
	slices.SortFunc(all, func(a, b *state.Table) int { return strings.Compare(a.Name.String()+a.ID, b.Name.String()+b.ID) })
	for _, t := range all {
		recent := g.Grace > 0 && (g.Now.Sub(t.BuiltAt) < g.Grace || g.Now.Sub(retired[t.ID]) < g.Grace)
		current := t.Kind == state.KindCopy && t.Complete() && t.Version != "" && published[t.Version]
		if needed[t.ID] {
			continue
		}
		current = current || t.Kind == state.KindDraft && !t.Pending // Recover has it
		// A failed apply's record of a delivery keeps the next one from repeating it.
		current = current || t.Kind == state.KindDelivery && t.BuiltAt.After(retired[t.ID])
		if t.Kind == state.KindOutbox { // it outlasts its model for as long as that may come back
			source := st.Table(t.Scope, t.Outbox.Source)
			recent = recent || g.Grace > 0 && g.Now.Sub(retired[t.Outbox.Source]) < g.Grace || source != nil && source.Orphan && !g.Discard(t.Key)
			current = locked != nil && !locked[t.ID]
		}
		if recent || current || g.only != nil && !g.only(st, t) || locked != nil && !locked[t.Key] {
			st.Reach(t, needed)
		} else if why := g.mustKeep(t); why != "" {
			if st.Reach(t, needed); locked == nil {
				g.Kept[t] = why
			}
		}
	}
	var garbage []*state.Table
	var visit func(t *state.Table)
	visit = func(t *state.Table) {
		if t == nil || needed[t.ID] {
			return
		}
		needed[t.ID] = true
		for _, id := range t.Uses {
			visit(st.Table(t.Scope, id))
		}
		garbage = append(garbage, t)
	}
	for _, t := range slices.Backward(all) {
		visit(t)
	}
	slices.Reverse(garbage)
	return garbage, nil
}

// mustKeep says why a table that nothing publishes cannot be dropped, or returns "".
func (g *GC) mustKeep(t *state.Table) string {
	if _, known := g.Engines.Others[t.Engine]; !known && t.Engine != "" && t.Kind != state.KindDelivery {
		return "the warehouse was opened without its engine, " + t.Engine
	}
	switch {
	case g.Discard(t.Key):
	case t.Orphan:
		return "it holds history that no published table has; dropping it needs consent to discard history"
	case t.Kind == state.KindOutbox && len(t.Outbox.Queues) > 0:
		return "it holds rows that were never delivered; dropping it needs consent to discard history"
	}
	return ""
}

// collect drops tables under their models' locks, splitting the work until the
// models that are in use are left out.
func (g *GC) collect(ctx context.Context, tables []*state.Table) (err error) {
	keys := map[string]bool{}
	var locks []engine.Lock
	for _, t := range tables {
		keys[t.Key], locks = true, append(locks, state.ModelLock(t.Key, false), state.UseLock(t.Key, false))
		if t.Kind == state.KindOutbox {
			keys[t.ID], locks = true, append(locks, state.OutboxLock(t.ID))
		}
	}
	if len(tables) == 0 {
		return nil
	}
	unlock, err := g.Engines.Home.TryLock(ctx, locks)
	switch {
	case errors.Is(err, engine.ErrLocked) && len(tables) == 1:
		g.Kept[tables[0]] = "a running apply is using its model"
		return nil
	case errors.Is(err, engine.ErrLocked):
		return errors.Join(g.collect(ctx, tables[:len(tables)/2]), g.collect(ctx, tables[len(tables)/2:]))
	case err != nil:
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	st, err := g.Store.Load(ctx)
	if err != nil {
		return err
	}
	if tables, err = g.garbage(ctx, st, keys); err != nil {
		return err
	}
	for batch := range slices.Chunk(tables, dropBatch) {
		err := g.Drop(ctx, batch, func(t *state.Table) { g.Dropped = append(g.Dropped, t) })
		if errors.Is(err, engine.ErrLocked) {
			for _, t := range batch {
				g.Kept[t] = "a running query is using it, or a table beside it"
			}
			return nil // what is left may be read by those views
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Drop drops tables and their records, in order, and reports each. The caller
// holds their models' locks.
func (p Publisher) Drop(ctx context.Context, tables []*state.Table, report func(*state.Table)) error {
	var home []*state.Table
	for _, t := range tables {
		if t.Engine == "" || t.Kind == state.KindDelivery {
			home = append(home, t)
		} else if err := p.dropOutside(ctx, t); err != nil {
			return err
		} else {
			report(t)
		}
	}
	if len(home) == 0 {
		return nil
	}
	err := store.InTx(ctx, p.Engines.Home, engine.TxOptions{}, func(tx engine.Tx) error {
		var b state.Batch
		for _, t := range home {
			b.DeleteTable(t)
			if err := dropRelations(ctx, tx, t); err != nil {
				return err
			}
		}
		return b.Write(ctx, tx)
	})
	for _, t := range home {
		if err == nil && t.Kind != state.KindDelivery {
			report(t)
		}
	}
	return err
}

// dropOutside marks the record first, so that nothing adopts a table that a
// crash has left half dropped.
func (p Publisher) dropOutside(ctx context.Context, t *state.Table) error {
	db, err := p.Engines.Get(t.Engine)
	if err != nil {
		return err
	}
	doomed := t.Clone()
	var mark state.Batch
	if t.Kind == state.KindDraft { // nothing Pending may claim the companions that it has handed to its table
		doomed.Patch = nil
		mark.DeleteTable(&state.Table{ID: state.BegunID(t.ID)})
	} else {
		doomed.Pending = true
	}
	mark.PutTable(doomed)
	if err := p.Store.Commit(ctx, &mark); err != nil {
		return err
	}
	if err := dropRelations(ctx, db, t); err != nil {
		return err
	}
	var b state.Batch
	b.DeleteTable(t)
	return p.Store.Commit(ctx, &b)
}

func dropRelations(ctx context.Context, s engine.Session, t *state.Table) error {
	if t.Kind == state.KindDelivery {
		return nil
	}
	var relations []engine.Relation
	if t.Name != (engine.Name{}) {
		relations = append(relations, engine.Relation{Name: t.Name, IsView: t.Kind == state.KindView || t.Kind == state.KindDraft})
	}
	for _, name := range t.Companions {
		relations = append(relations, engine.Relation{Name: name})
	}
	if t.Pending { // it may have left working tables that were never recorded
		all, err := s.Relations(ctx, "", t.Name.Schema)
		if err != nil {
			return err
		}
		relations = append(relations, slices.DeleteFunc(all, func(r engine.Relation) bool { return !strings.HasPrefix(r.Name.Table, t.PrivatePrefix()) })...)
	}
	for _, r := range relations {
		sql := "DROP TABLE IF EXISTS "
		if r.IsView {
			sql = "DROP VIEW IF EXISTS "
		}
		if _, err := s.Exec(ctx, sql+s.Dialect().Table(r.Name)); err != nil {
			return &def.ModelError{Model: t.Model, Err: fmt.Errorf("drop %s: %w", r.Name, err)}
		}
	}
	return nil
}
