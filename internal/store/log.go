package store

import (
	"context"
	"encoding/json"
	"strconv"
	"time"
)

// Log holds JSON entries that never change.
type Log[T any] struct {
	s    *Store
	kind string
}

// NewLog returns the log of that kind.
func NewLog[T any](s *Store, kind string) *Log[T] { return &Log[T]{s: s, kind: kind} }

// Heading is what an entry can be found and counted by.
type Heading struct {
	Subject string
	ID      int64
	At      time.Time
	Label   string
	Amount  int64
}

// Append adds an entry.
func (l *Log[T]) Append(tx *Tx, h Heading, entry T) error {
	body, err := json.Marshal(entry)
	tx.entries = append(tx.entries, []any{l.s.cfg.Scope, l.kind, h.Subject, h.ID, h.At.UnixMicro(), h.Label, h.Amount, string(body)})
	return err
}

// Filter picks entries. A zero field picks all.
type Filter struct {
	Subjects, Labels []string
	ID, BelowID      int64
	Since, Before    time.Time
}

func (l *Log[T]) where(f Filter) (string, []any) {
	sql, args := ` FROM `+l.s.log+` WHERE scope = ? AND kind = ?`, []any{l.s.cfg.Scope, l.kind}
	and := func(given bool, condition string, value int64) {
		if given {
			sql, args = sql+` AND `+condition, append(args, value)
		}
	}
	in := func(column string, values []string) {
		if len(values) > 0 {
			sql += ` AND ` + column + ` IN (` + Repeat("?", len(values)) + `)`
		}
		for _, v := range values {
			args = append(args, v)
		}
	}
	in("subject", f.Subjects)
	in("label", f.Labels)
	and(f.ID != 0, `id = ?`, f.ID)
	and(f.BelowID != 0, `id < ?`, f.BelowID)
	and(!f.Since.IsZero(), `at_micros >= ?`, f.Since.UnixMicro())
	and(!f.Before.IsZero(), `at_micros < ?`, f.Before.UnixMicro())
	return sql, args
}

// List returns entries by falling ID. A limit of zero is none.
func (l *Log[T]) List(ctx context.Context, f Filter, limit int) ([]T, error) {
	sql, args := l.where(f)
	if sql = `SELECT body` + sql + ` ORDER BY id DESC`; limit > 0 {
		sql += ` LIMIT ` + strconv.Itoa(limit)
	}
	var body string
	list := []T{}
	err := l.s.each(ctx, sql, args, []any{&body}, func() error {
		list = append(list, *new(T))
		return json.Unmarshal([]byte(body), &list[len(list)-1])
	})
	return list, err
}

// Delete removes entries that were there when tx began.
func (l *Log[T]) Delete(tx *Tx, f Filter) {
	sql, args := l.where(f)
	tx.batch.Exec(`DELETE`+sql, args...)
}

// Total sums one label's entries over a day in UTC.
type Total struct {
	Day           time.Time
	Label         string
	Count, Amount int64
}

// Daily returns the totals, in no order.
func (l *Log[T]) Daily(ctx context.Context, f Filter) ([]Total, error) {
	sql, args := l.where(f)
	sql = `SELECT at_micros - at_micros % 86400000000, label, count(*), CAST(sum(amount) AS BIGINT)` + sql + ` GROUP BY 1, 2`
	var list []Total
	var t Total
	var day int64
	err := l.s.each(ctx, sql, args, []any{&day, &t.Label, &t.Count, &t.Amount}, func() error {
		t.Day = time.UnixMicro(day).UTC()
		list = append(list, t)
		return nil
	})
	return list, err
}
