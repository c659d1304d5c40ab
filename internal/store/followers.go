package store

import (
	"context"
	"sync"
)

// Followers tells many scopes of one service when their records have changed, at
// the cost of one query for them all. The zero value has none.
type Followers struct {
	mu   sync.Mutex
	list []*follower
	// total is the sum of the scopes' stamps when all were last up to date.
	total int64
}

type follower struct {
	store  *Store
	reload func(context.Context) error
	stamp  int64
}

// Add has reload called whenever the store's scope may have changed.
func (f *Followers) Add(s *Store, reload func(context.Context) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = append(f.list, &follower{store: s, reload: reload})
	f.total = 0
}

// Update calls the followers whose scopes have changed since the last call that succeeded for them.
func (f *Followers) Update(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.list) == 0 {
		return nil
	}
	s := f.list[0].store
	counters := ` FROM ` + s.records + ` WHERE kind = ''`
	var total int64
	if err := QueryRow(ctx, s.home, `SELECT CAST(coalesce(sum(stamp), 0) AS BIGINT)`+counters, nil, &total); err != nil || total == f.total {
		return err
	}
	stamps := map[string]int64{}
	var scope string
	var stamp int64
	if err := s.each(ctx, `SELECT scope, stamp`+counters, nil, []any{&scope, &stamp}, func() error { stamps[scope] = stamp; return nil }); err != nil {
		return err
	}
	for _, one := range f.list {
		if stamp := stamps[one.store.cfg.Scope]; stamp != one.stamp {
			if err := one.reload(ctx); err != nil {
				return err
			}
			one.stamp = stamp
		}
	}
	f.total = total
	return nil
}
