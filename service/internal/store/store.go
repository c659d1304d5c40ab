// Package store keeps a service's records in the warehouse: documents by key,
// and logs. Its SQL suits both DuckDB and PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const schema = "_interlace"

// The services' lock spaces. Govern's is taken before Schedule's, never after.
const (
	GovernSpace int32 = 110 + iota
	ScheduleSpace
	RunSpace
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

// Store is one scope of one service's records.
type Store struct {
	home                 engine.Home
	cfg                  Config
	format, records, log string
	// turn queues this process's writers, so that they need one lock connection between them.
	turn chan struct{}
}

// Open checks the stored format, and creates the tables if there are none.
func Open(ctx context.Context, home engine.Home, cfg Config) (*Store, error) {
	table := func(suffix string) string {
		return home.Dialect().Table(engine.Name{Schema: schema, Table: cfg.Name + suffix})
	}
	s := &Store{home: home, cfg: cfg, format: table("_format"), records: table("_records"), log: table("_log"), turn: make(chan struct{}, 1)}
	if err := s.locked(ctx, "tables", func() error { return s.prepare(ctx) }); err != nil {
		return nil, fmt.Errorf("open the %s records: %w", cfg.Name, err)
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	found, err := s.home.Relations(ctx, "", schema, s.cfg.Name+"_format")
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return s.commit(ctx, s.definition())
	}
	var format int
	return s.each(ctx, `SELECT max(version) FROM `+s.format, nil, []any{&format}, func() error {
		if format > s.cfg.Format {
			return fmt.Errorf("%w: they have format %d, and this version reads up to %d; upgrade the library", interlace.ErrNewerState, format, s.cfg.Format)
		}
		return nil
	})
}

func (s *Store) definition() []statement {
	list := []statement{
		{sql: `CREATE TABLE ` + s.format + ` (version INTEGER NOT NULL)`},
		{sql: `INSERT INTO ` + s.format + ` VALUES (?)`, args: []any{s.cfg.Format}},
		{sql: `CREATE TABLE ` + s.records + ` (scope TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, stamp BIGINT NOT NULL, body TEXT NOT NULL)`},
		{sql: `CREATE TABLE ` + s.log + ` (scope TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, id BIGINT NOT NULL,
			at_micros BIGINT NOT NULL, label TEXT NOT NULL, amount BIGINT NOT NULL, body TEXT NOT NULL)`},
	}
	if s.home.Dialect().SQL == sqltree.Postgres {
		for _, on := range []string{s.records + ` (scope, kind, stamp)`, s.records + ` (scope, kind, id)`, s.log + ` (scope, kind, subject, id)`, s.log + ` (scope, kind, id)`} {
			list = append(list, statement{sql: `CREATE INDEX ON ` + on})
		}
	}
	return list
}

func (s *Store) locked(ctx context.Context, key string, f func() error) (err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	unlock, err := s.home.Lock(ctx, []engine.Lock{{Space: s.cfg.Space, Key: key}})
	if err != nil {
		return err
	}
	defer func() {
		if failed := unlock(); failed != nil {
			err = errors.Join(err, failed)
		}
	}()
	return f()
}

// Tx gathers changes, which are written together.
type Tx struct {
	s     *Store
	last  int64
	used  bool
	parts []func(stamp int64) ([]statement, error)
	queue []statement
	rows  [][]any // for the log
}

// Next returns a number greater than any that the scope has had.
func (tx *Tx) Next() int64 {
	tx.last, tx.used = tx.last+1, true
	return tx.last
}

// Update calls f while no other process changes the scope, and commits what it
// changed. If that is nothing, nothing is written.
func (s *Store) Update(ctx context.Context, f func(*Tx) error) error {
	return s.locked(ctx, "scope:"+s.cfg.Scope, func() error {
		tx := &Tx{s: s}
		// The row without a kind holds the counter.
		const counter = ` WHERE scope = ? AND kind = ''`
		scope := []any{s.cfg.Scope}
		if err := s.each(ctx, `SELECT stamp FROM `+s.records+counter, scope, []any{&tx.last}, func() error { return nil }); err != nil {
			return err
		}
		if err := f(tx); err != nil {
			return err
		}
		stamp, list := tx.last+1, append(tx.queue, inserts(s.log, tx.rows)...)
		for _, part := range tx.parts {
			more, err := part(stamp)
			if err != nil {
				return err
			}
			list = append(list, more...)
		}
		if len(list) == 0 && !tx.used {
			return nil
		}
		list = append(list, statement{`DELETE FROM ` + s.records + counter, scope})
		return s.commit(ctx, append(list, inserts(s.records, [][]any{{s.cfg.Scope, "", "", stamp, ""}})...))
	})
}

type statement struct {
	sql  string
	args []any
}

func (s *Store) commit(ctx context.Context, list []statement) error {
	tx, err := s.home.Begin(ctx, engine.TxOptions{})
	if err != nil {
		return err
	}
	for _, st := range list {
		if _, err := tx.Exec(ctx, st.sql, st.args...); err != nil {
			return errors.Join(fmt.Errorf("write the %s records: %w", s.cfg.Name, err), tx.Rollback())
		}
	}
	return tx.Commit()
}

// each calls f after scanning each row of a query into dest.
func (s *Store) each(ctx context.Context, sql string, args, dest []any, f func() error) (err error) {
	rows, err := s.home.Query(ctx, sql, args...)
	if err != nil {
		return fmt.Errorf("read the %s records: %w", s.cfg.Name, err)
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

// batch bounds the rows of one statement, and so the number of its arguments.
const batch = 200

func inserts(table string, rows [][]any) []statement {
	var list []statement
	for chunk := range slices.Chunk(rows, batch) {
		list = append(list, statement{`INSERT INTO ` + table + ` VALUES ` + repeat("("+repeat("?", len(chunk[0]))+")", len(chunk)), slices.Concat(chunk...)})
	}
	return list
}

func repeat(item string, n int) string { return strings.TrimSuffix(strings.Repeat(item+",", n), ",") }
