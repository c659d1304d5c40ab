package state

import (
	"context"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/store"
)

// The cache holds what was learnt by parsing. It can be emptied at any time,
// and is no part of the stored format.

// ReadCache returns every entry of the cache.
func (s *Store) ReadCache(ctx context.Context) (map[string]string, error) {
	entries := map[string]string{}
	var id, body string
	err := s.each(ctx, `SELECT id, body FROM `+cacheTable, nil, []any{&id, &body}, func() { entries[id] = body })
	return entries, err
}

// AddToCache adds entries.
func (s *Store) AddToCache(ctx context.Context, entries map[string]string) error {
	if len(entries) == 0 {
		return nil
	}
	rows := make([][]any, 0, len(entries))
	for id, body := range entries {
		rows = append(rows, []any{id, body})
	}
	return store.InTx(ctx, s.home, engine.TxOptions{}, func(tx engine.Tx) error { return insert(ctx, tx, cacheTable, rows) })
}

// TrimCache empties the cache once it holds more than limit entries.
func (s *Store) TrimCache(ctx context.Context, limit int) error {
	_, err := s.home.Exec(ctx, `DELETE FROM `+cacheTable+` WHERE (SELECT count(*) FROM `+cacheTable+`) > ?`, int64(limit))
	return err
}
