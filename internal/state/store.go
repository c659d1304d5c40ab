package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// Format is the version of the stored format that this code reads and writes.
const Format = 1

const (
	formatTable      = `"` + model.StateSchema + `"."format"`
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
}

// Open checks the stored format, and creates the tables if there are none.
func Open(ctx context.Context, home engine.Home, readOnly bool) (*Store, error) {
	s := &Store{home: home, last: &State{}}
	found, err := s.checkFormat(ctx)
	if err != nil || found {
		return s, err
	}
	if readOnly {
		s.absent = true
		return s, nil
	}
	return s, s.WithCatalog(ctx, func() error {
		if found, err := s.checkFormat(ctx); err != nil || found {
			return err
		}
		return InTx(ctx, home, engine.TxOptions{}, func(tx engine.Tx) error { return create(ctx, tx) })
	})
}

func (s *Store) checkFormat(ctx context.Context) (found bool, err error) {
	tables, err := s.home.Relations(ctx, "", model.StateSchema, "format")
	if err != nil || len(tables) == 0 {
		return false, err
	}
	var format int
	if err := QueryRow(ctx, s.home, `SELECT max(version) FROM `+formatTable, nil, &format); err != nil {
		return true, fmt.Errorf("read the state's format: %w", err)
	}
	if format > Format {
		return true, fmt.Errorf("%w: its state has format %d, and this version reads up to %d; upgrade the library",
			model.ErrNewerState, format, Format)
	}
	return true, nil
}

func create(ctx context.Context, tx engine.Tx) error {
	for _, sql := range []string{
		`CREATE SCHEMA IF NOT EXISTS "` + model.StateSchema + `"`,
		`CREATE TABLE ` + formatTable + ` (version INTEGER NOT NULL)`,
		`CREATE TABLE ` + recordsTable + ` (scope TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, stamp BIGINT NOT NULL, body TEXT NOT NULL)`,
		`CREATE TABLE ` + generationsTable + ` (env TEXT NOT NULL, number BIGINT NOT NULL, at_micros BIGINT NOT NULL, project TEXT NOT NULL,
			scope TEXT NOT NULL, model_key TEXT NOT NULL, model TEXT NOT NULL, old_table TEXT NOT NULL, old_entry TEXT NOT NULL)`,
		`CREATE TABLE ` + cacheTable + ` (id TEXT NOT NULL, body TEXT NOT NULL)`,
		createEventBatches, createEventReaders,
		fmt.Sprintf(`INSERT INTO %s VALUES (%d)`, formatTable, Format),
	} {
		if _, err := tx.Exec(ctx, sql); err != nil {
			return fmt.Errorf("create the state tables: %w", err)
		}
	}
	return nil
}

// Home returns the engine that holds the state.
func (s *Store) Home() engine.Home { return s.home }

// WithCatalog runs f under the lock for creating schemas and publishing.
func (s *Store) WithCatalog(ctx context.Context, f func() error) error {
	return s.WithLocks(ctx, []engine.Lock{{Space: catalogSpace, Key: "catalog"}}, f)
}

// WithLocks runs f while it holds the locks.
func (s *Store) WithLocks(ctx context.Context, locks []engine.Lock, f func() error) (err error) {
	unlock, err := s.home.Lock(ctx, locks)
	if err != nil {
		return fmt.Errorf("wait for other users of the warehouse: %w", err)
	}
	defer func() {
		if failed := unlock(); failed != nil {
			err = errors.Join(err, failed)
		}
	}()
	return f()
}

// InTx runs f in a transaction, which commits if f succeeds.
func InTx(ctx context.Context, e engine.Engine, opts engine.TxOptions, f func(engine.Tx) error) (err error) {
	tx, err := e.Begin(ctx, opts)
	if err != nil {
		return err
	}
	defer func() {
		if failed := tx.Rollback(); failed != nil && ctx.Err() == nil {
			err = errors.Join(err, failed)
		}
	}()
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Each calls f after scanning each row of a query into dest.
func Each(ctx context.Context, s engine.Session, sql string, args, dest []any, f func() error) (err error) {
	rows, err := s.Query(ctx, sql, args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := f(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// QueryRow scans the one row of an aggregate query.
func QueryRow(ctx context.Context, s engine.Session, sql string, args []any, dest ...any) error {
	found := false
	err := Each(ctx, s, sql, args, dest, func() error { found = true; return nil })
	if err == nil && !found {
		return errors.New("the query gave no row")
	}
	return err
}

// batch bounds the rows of one statement, and so the number of its arguments.
const batch = 500

func insert(ctx context.Context, s engine.Session, table string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, batch) {
		sql := "INSERT INTO " + table + " VALUES " + repeat("("+repeat("?", len(chunk[0]))+")", len(chunk))
		if _, err := s.Exec(ctx, sql, slices.Concat(chunk...)...); err != nil {
			return fmt.Errorf("write state: %w", err)
		}
	}
	return nil
}

func repeat(item string, n int) string {
	b := make([]byte, 0, n*(len(item)+1))
	for range n {
		b = append(append(b, item...), ',')
	}
	return string(b[:len(b)-1])
}
