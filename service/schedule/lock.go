package schedule

import (
	"context"
	"errors"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
)

// lockSet is the locks of some models, which were taken together and are given back together.
//
// A model whose run has ended before the rest of its apply can run again in this
// process meanwhile. That run then shares the set.
type lockSet struct {
	keys   []string
	users  int
	unlock func() error
}

// tryLock returns engine.ErrLocked if another process holds any of the models' locks. Only the driver calls it.
func (s *Scheduler) tryLock(ctx context.Context, keys ...string) (unlock func() error, err error) {
	sets, missing := s.shareLocks(keys)
	unlock = func() error { return s.giveBack(sets) }
	if len(missing) == 0 {
		return unlock, nil
	}
	locks := make([]engine.Lock, len(missing))
	for i, key := range missing {
		locks[i] = engine.Lock{Space: store.RunSpace, Key: s.opts.Env + " " + key}
	}
	set := &lockSet{keys: missing, users: 1}
	if set.unlock, err = model.EnginesOf(s.wh).Home.TryLock(ctx, locks); err != nil {
		return nil, errors.Join(err, unlock())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range missing {
		s.held[key] = set
	}
	sets = append(sets, set)
	return unlock, nil
}

func (s *Scheduler) shareLocks(keys []string) (sets []*lockSet, missing []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if set := s.held[key]; set == nil {
			missing = append(missing, key)
		} else if !slices.Contains(sets, set) {
			set.users++
			sets = append(sets, set)
		}
	}
	return sets, missing
}

func (s *Scheduler) giveBack(sets []*lockSet) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, set := range sets {
		if set.users--; set.users > 0 {
			continue
		}
		for _, key := range set.keys {
			delete(s.held, key)
		}
		err = errors.Join(err, set.unlock())
	}
	return err
}
