package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/store"
)

// State is the records at one moment. Neither it nor its records ever change.
type State struct {
	// Scopes is keyed by folded namespace; the root is "".
	Scopes map[string]*Scope
	total  digest
}

// Scope is the records of one namespace.
type Scope struct {
	// Envs maps an environment, then a model's key, to its entry.
	Envs map[string]map[string]*Entry
	// Tables is keyed by ID, and ByModel by the model's key.
	Tables    map[string]*Table
	ByModel   map[string][]*Table
	Views     []*Views
	revisions []*Revision
	Tenants   []*Tenant
	Following
	// Memo and Settled are for the executor and the planner to keep what they have worked out from these very records.
	Memo, Settled atomic.Value

	digest  digest
	records map[int64]*record // by stamp
}

// digest stands for a set of records. Each write gives its record a new random
// stamp, so a count and a sum tell cheaply whether anyone has written.
type digest struct{ count, sum int64 }

// record is one row, decoded into whichever field its kind says.
type record struct {
	id       string
	entry    *Entry
	table    *Table
	views    *Views
	revision *Revision
	tenant   *Tenant
}

var emptyScope = &Scope{}

// Scope returns a namespace's records, which may be none.
func (s *State) Scope(key string) *Scope {
	if scope := s.Scopes[key]; scope != nil {
		return scope
	}
	return emptyScope
}

// Revision returns the one that last changed a project's definitions in env, or zero.
func (s *Scope) Revision(env, project string) (number int64) {
	for _, r := range s.revisions {
		if r.Env == env && r.Project == project {
			number = max(number, r.Number)
		}
	}
	return number
}

// Tenant returns the namespace's record in env, or nil.
func (s *Scope) Tenant(env string) *Tenant {
	if i := slices.IndexFunc(s.Tenants, func(t *Tenant) bool { return t.Env == env }); i >= 0 {
		return s.Tenants[i]
	}
	return nil
}

// Entry returns a model's entry, or nil.
func (s *State) Entry(env, scope, key string) *Entry { return s.Scope(scope).Envs[env][key] }

// TableOf returns the record that an entry points at, or nil.
func (s *State) TableOf(e *Entry) *Table {
	if e == nil {
		return nil
	}
	return s.Scope(e.Scope).Tables[e.Table]
}

// Table returns a record that a model of the scope may use: its own or the root's.
func (s *State) Table(scope, id string) *Table {
	if t := s.Scope(scope).Tables[id]; t != nil {
		return t
	}
	return s.Scope("").Tables[id]
}

// Entries yields every entry, in no order.
func (s *State) Entries() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, scope := range s.Scopes {
			for _, env := range scope.Envs {
				for _, e := range env {
					if !yield(e) {
						return
					}
				}
			}
		}
	}
}

// Reach adds t's ID to seen, with those of all the tables that it reads as a view.
func (s *State) Reach(t *Table, seen map[string]bool) {
	if t == nil || seen[t.ID] {
		return
	}
	seen[t.ID] = true
	for _, id := range t.Uses {
		s.Reach(s.Table(t.Scope, id), seen)
	}
}

// ReadsReplaced reports whether an entry's view reads a table, or a copy of one, that
// the environment has since replaced.
func (s *State) ReadsReplaced(e *Entry) bool {
	t := s.TableOf(e)
	if t == nil {
		return false
	}
	for _, id := range t.Uses {
		used := s.Table(t.Scope, id)
		if used == nil {
			return true
		}
		now := s.TableOf(s.Entry(e.Env, used.Scope, used.Key))
		if now != nil && now.ID != id && (used.Kind != KindCopy || used.Version != now.Version) {
			return true
		}
	}
	return false
}

const digestColumns = `count(*), CAST(coalesce(sum(stamp), 0) AS BIGINT)`

// Load returns the current state. It reads only the namespaces that have
// changed since the last call, and decodes only the records that have.
func (s *Store) Load(ctx context.Context) (*State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.absent {
		return s.last, nil
	}
	var total digest
	if err := store.QueryRow(ctx, s.home, `SELECT `+digestColumns+` FROM `+recordsTable, nil, &total.count, &total.sum); err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	if total == s.last.total {
		return s.last, nil
	}
	next, err := s.reloadLikely(ctx)
	if err == nil && (next == nil || next.total != total) {
		next, err = reload(ctx, s.home, cmp.Or(next, s.last))
	}
	if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	s.last = next
	return next, nil
}

// reloadLikely reads again only the scopes that this process has had in hand. Most often
// no other has changed, which the total then shows. It returns nil if that is not worth a try.
func (s *Store) reloadLikely(ctx context.Context) (*State, error) {
	keys := []any{""}
	s.inHand.Range(func(key, _ any) bool {
		if s.inHand.Delete(key); key != "" {
			keys = append(keys, key)
		}
		return true
	})
	if len(keys) > store.MaxRows || 4*len(keys) > len(s.last.Scopes) {
		return nil, nil
	}
	fresh, err := read(ctx, s.home, s.last, selectRecords+inScopes(len(keys)), keys)
	if err != nil {
		return nil, err
	}
	next := &State{Scopes: maps.Clone(s.last.Scopes), total: s.last.total}
	for _, key := range keys {
		key := key.(string)
		was, now := s.last.Scope(key), cmp.Or(fresh[key], emptyScope)
		switch {
		case now == emptyScope:
			delete(next.Scopes, key)
		case now.digest != was.digest:
			next.Scopes[key] = now
		}
		next.total.count += now.digest.count - was.digest.count
		next.total.sum += now.digest.sum - was.digest.sum
	}
	return next, nil
}

const selectRecords = `SELECT scope, kind, id, stamp, body`

func inScopes(n int) string {
	return ` FROM ` + recordsTable + ` WHERE scope IN (` + store.Repeat("?", n) + `)`
}

// LoadAll is like LoadScopes, for every namespace.
func (s *Store) LoadAll(ctx context.Context, session engine.Session) (*State, error) {
	s.mu.Lock()
	known := s.last
	s.mu.Unlock()
	if s.absent {
		return known, nil
	}
	return reload(ctx, session, known)
}

func reload(ctx context.Context, s engine.Session, known *State) (*State, error) {
	next := &State{Scopes: make(map[string]*Scope, len(known.Scopes))}
	var changed []any
	var key string
	var d digest
	err := store.Each(ctx, s, `SELECT scope, `+digestColumns+` FROM `+recordsTable+` GROUP BY scope`, nil, []any{&key, &d.count, &d.sum}, func() error {
		if old := known.Scopes[key]; old != nil && old.digest == d {
			next.Scopes[key] = old
		} else {
			changed = append(changed, key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sql := selectRecords + ` FROM ` + recordsTable
	if len(changed) > store.MaxRows {
		changed = nil
		clear(next.Scopes)
	} else if len(changed) > 0 {
		sql += ` WHERE scope IN (` + store.Repeat("?", len(changed)) + `)`
	} else {
		sql += ` WHERE false`
	}
	fresh, err := read(ctx, s, known, sql, changed)
	maps.Copy(next.Scopes, fresh)
	for _, scope := range next.Scopes {
		next.total.count += scope.digest.count
		next.total.sum += scope.digest.sum
	}
	return next, err
}

// LoadScopes returns the state of some namespaces alone, as a session on the home
// engine sees it. It decodes only the records that known lacks.
func (s *Store) LoadScopes(ctx context.Context, session engine.Session, known *State, keys ...string) (*State, error) {
	if s.absent {
		return known, nil
	}
	next := &State{Scopes: map[string]*Scope{}}
	var args, changed []any
	for _, key := range keys {
		args = append(args, key)
		s.inHand.Store(key, true)
	}
	var key string
	var d digest
	err := store.Each(ctx, session, `SELECT scope, `+digestColumns+inScopes(len(args))+` GROUP BY scope`, args, []any{&key, &d.count, &d.sum}, func() error {
		if next.Scopes[key] = known.Scope(key); known.Scope(key).digest != d {
			changed = append(changed, key)
		}
		return nil
	})
	if err == nil && len(changed) > 0 {
		var fresh map[string]*Scope
		fresh, err = read(ctx, session, known, selectRecords+inScopes(len(changed)), changed)
		maps.Copy(next.Scopes, fresh)
	}
	if err != nil {
		return nil, fmt.Errorf("read state: %w", err)
	}
	return next, nil
}

func read(ctx context.Context, s engine.Session, known *State, sql string, args []any) (map[string]*Scope, error) {
	scopes := map[string]*Scope{}
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	var key, kind, id, body string
	var stamp int64
	err := store.Each(ctx, s, sql, args, []any{&key, &kind, &id, &stamp, &body}, func() error {
		scope := scopes[key]
		if scope == nil {
			scope = &Scope{records: map[int64]*record{}}
			scopes[key] = scope
		}
		r := known.Scope(key).records[stamp]
		if r == nil || r.id != id {
			r = &record{id: id}
			kind, body := recordKind(kind), body
			decoders.Go(func() error { return r.decode(kind, body) })
		}
		scope.digest.count++
		scope.digest.sum += stamp
		for scope.records[stamp] != nil { // two stamps alike: only the shortcut above is lost
			stamp = -stamp - int64(len(scope.records))
		}
		scope.records[stamp] = r
		return nil
	})
	if failed := decoders.Wait(); err == nil {
		err = failed
	}
	for _, scope := range scopes {
		scope.index()
	}
	return scopes, err
}

func (r *record) decode(kind recordKind, body string) error {
	var err error
	switch kind {
	case entryRecord:
		err = json.Unmarshal([]byte(body), &r.entry)
	case tableRecord:
		err = json.Unmarshal([]byte(body), &r.table)
	case revisionRecord:
		err = json.Unmarshal([]byte(body), &r.revision)
	case tenantRecord:
		err = json.Unmarshal([]byte(body), &r.tenant)
	case viewsRecord:
		err = json.Unmarshal([]byte(body), &r.views)
	}
	if err != nil {
		return fmt.Errorf("record %s: %w", r.id, err)
	}
	return nil
}

func (s *Scope) index() {
	s.Envs, s.Tables, s.ByModel = map[string]map[string]*Entry{}, map[string]*Table{}, map[string][]*Table{}
	for _, r := range s.records {
		switch {
		case r.entry != nil:
			if s.Envs[r.entry.Env] == nil {
				s.Envs[r.entry.Env] = map[string]*Entry{}
			}
			s.Envs[r.entry.Env][r.entry.Key] = r.entry
		case r.table != nil && r.table.Kind == KindOutbox: // it holds no build of the model
			s.Tables[r.table.ID] = r.table
		case r.table != nil:
			s.Tables[r.table.ID] = r.table
			s.ByModel[r.table.Key] = append(s.ByModel[r.table.Key], r.table)
		case r.revision != nil:
			s.revisions = append(s.revisions, r.revision)
		case r.tenant != nil:
			s.Tenants = append(s.Tenants, r.tenant)
		case r.views != nil:
			s.Views = append(s.Views, r.views)
		}
	}
	s.indexFollowing()
	slices.SortFunc(s.Views, func(a, b *Views) int { return a.At.Compare(b.At) })
}
