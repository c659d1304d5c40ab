package state

import (
	"context"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
)

// Format is the version of the stored format that this code reads and writes.
const Format = 1

const (
	recordsTable     = `"` + model.StateSchema + `"."records"`
	generationsTable = `"` + model.StateSchema + `"."generations"`
	cacheTable       = `"` + model.StateSchema + `"."cache"`
)

// The lock spaces. A model's lock comes before the catalog's, never after.
const (
	modelSpace int32 = iota + 1
	catalogSpace
	eventsSpace
	outboxSpace
	sourceSpace
)

// ModelLock guards a model's tables and views, in every environment.
func ModelLock(key string, shared bool) engine.Lock {
	return engine.Lock{Space: modelSpace, Key: key, Shared: shared}
}

// Store reads and writes the records of one warehouse.
type Store struct {
	home engine.Home
	// absent is true for a read-only database that holds no state.
	absent bool

	mu   sync.Mutex
	last *State
	// inHand has the scopes that have been loaded by name since last was, as is done before writing them.
	inHand sync.Map
}

var schema = store.Schema{Format: Format, Create: []string{
	`CREATE TABLE ` + generationsTable + ` (env TEXT NOT NULL, number BIGINT NOT NULL, at_micros BIGINT NOT NULL, project TEXT NOT NULL,
		scope TEXT NOT NULL, model_key TEXT NOT NULL, model TEXT NOT NULL, old_table TEXT NOT NULL, old_entry TEXT NOT NULL)`,
	`CREATE TABLE ` + cacheTable + ` (id TEXT NOT NULL, body TEXT NOT NULL)`,
	createEventBatches, createEventReaders,
}}

var catalogLock = engine.Lock{Space: catalogSpace, Key: "catalog"}

// Open checks the stored format, and creates the tables if there are none.
func Open(ctx context.Context, home engine.Home, readOnly bool) (*Store, error) {
	s := &Store{home: home, last: &State{}}
	if !readOnly {
		return s, schema.Ensure(ctx, home, catalogLock)
	}
	found, err := schema.Exists(ctx, home)
	s.absent = !found
	return s, err
}

// Home returns the engine that holds the state.
func (s *Store) Home() engine.Home { return s.home }

// WithCatalog runs f under the lock for creating schemas and publishing.
func (s *Store) WithCatalog(ctx context.Context, f func() error) error {
	return s.WithLocks(ctx, []engine.Lock{catalogLock}, f)
}

// WithLocks runs f while it holds the locks.
func (s *Store) WithLocks(ctx context.Context, locks []engine.Lock, f func() error) error {
	return store.WithLocks(ctx, s.home, locks, f)
}

func insert(ctx context.Context, s engine.Session, table string, rows [][]any) error {
	var b store.Batch
	b.Insert(table, rows)
	return b.Write(ctx, s)
}
