// Package store keeps JSON records in the home engine. The state and the
// services store theirs through it, each in tables of its own with a format
// number. Its SQL suits both DuckDB and PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// WithLocks runs f while it holds the locks.
func WithLocks(ctx context.Context, locker engine.Locker, locks []engine.Lock, f func() error) (err error) {
	unlock, err := locker.Lock(ctx, locks)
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

// Repeat returns n copies of item with commas between them, such as the marks of a list of arguments.
func Repeat(item string, n int) string { return strings.TrimSuffix(strings.Repeat(item+",", n), ",") }
