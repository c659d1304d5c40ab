package store

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// The services' lock spaces. Govern's is taken before Schedule's, never after.
const (
	GovernSpace int32 = 110 + iota
	ScheduleSpace
	RunSpace
	AlertSpace
)

// Config names a service's records.
type Config struct {
	// Name starts the names of its tables.
	Name string
	// Format is the newest stored format that the caller understands.
	Format int
	// Scope separates users of the same tables.
	Scope string
	Space int32
}

// Store is one scope of one service's records: documents by key, and logs.
type Store struct {
	home         engine.Home
	cfg          Config
	records, log string
	// turn queues this process's writers, so that they need one lock connection between them.
	turn chan struct{}
}

// Open checks the stored format, and creates the tables if there are none.
func Open(ctx context.Context, home engine.Home, cfg Config) (*Store, error) {
	schema := Schema{Prefix: cfg.Name + "_", Format: cfg.Format}
	s := &Store{home: home, cfg: cfg, records: schema.Table("records"), log: schema.Table("log"), turn: make(chan struct{}, 1)}
	schema.Create = []string{`CREATE TABLE ` + s.log + ` (scope TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, id BIGINT NOT NULL,
		at_micros BIGINT NOT NULL, label TEXT NOT NULL, amount BIGINT NOT NULL, body TEXT NOT NULL)`}
	if home.Dialect().SQL == sqltree.Postgres {
		for _, on := range []string{s.records + ` (scope, kind, stamp)`, s.records + ` (scope, kind, id)`, s.log + ` (scope, kind, subject, id)`, s.log + ` (scope, kind, id)`} {
			schema.Create = append(schema.Create, `CREATE INDEX ON `+on)
		}
	}
	if err := schema.Ensure(ctx, home, engine.Lock{Space: cfg.Space, Key: "tables"}); err != nil {
		return nil, fmt.Errorf("open the %s records: %w", cfg.Name, err)
	}
	return s, nil
}

// Tx gathers changes, which are written together.
type Tx struct {
	last  int64
	used  bool
	batch Batch
	// drafts add their changed documents to the batch.
	drafts []func(stamp int64) error
	// entries are the rows for the log.
	entries [][]any
}

// Next returns a number greater than any that the scope has had.
func (tx *Tx) Next() int64 {
	tx.last++
	tx.used = true
	return tx.last
}

// Update calls f while no other process changes the scope, and commits what it
// changed. If that is nothing, nothing is written.
func (s *Store) Update(ctx context.Context, f func(*Tx) error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return WithLocks(ctx, s.home, []engine.Lock{{Space: s.cfg.Space, Key: "scope:" + s.cfg.Scope}}, func() error { return s.update(ctx, f) })
}

// ofCounter picks a scope's row without a kind, which holds its counter.
const ofCounter = ` WHERE scope = ? AND kind = ''`

func (s *Store) update(ctx context.Context, f func(*Tx) error) error {
	last, err := s.Stamp(ctx)
	if err != nil {
		return err
	}
	tx := &Tx{last: last}
	if err := f(tx); err != nil {
		return err
	}
	stamp := tx.last + 1
	tx.batch.Insert(s.log, tx.entries)
	for _, flush := range tx.drafts {
		if err := flush(stamp); err != nil {
			return err
		}
	}
	if len(tx.batch.list) == 0 && !tx.used {
		return nil
	}
	tx.batch.Exec(`DELETE FROM `+s.records+ofCounter, s.cfg.Scope)
	tx.batch.Insert(s.records, [][]any{{s.cfg.Scope, "", "", stamp, ""}})
	return tx.batch.Commit(ctx, s.home)
}

func (s *Store) each(ctx context.Context, sql string, args, dest []any, f func() error) error {
	if err := Each(ctx, s.home, sql, args, dest, f); err != nil {
		return fmt.Errorf("read the %s records: %w", s.cfg.Name, err)
	}
	return nil
}

// Stamp returns a number that rises with each change to the scope.
func (s *Store) Stamp(ctx context.Context) (stamp int64, err error) {
	err = s.each(ctx, `SELECT stamp FROM `+s.records+ofCounter, []any{s.cfg.Scope}, []any{&stamp}, func() error { return nil })
	return stamp, err
}
