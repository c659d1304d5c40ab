package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/service/internal/names"
)

// activeRun is a run that this process has under way.
type activeRun struct {
	id     int64
	cancel context.CancelFunc
}

// dispatch hands spawn each batch of runs that can start now.
//
// Whoever runs a model holds its lock, which the database frees if that process
// dies. So there are no leases to renew, and runs of a model cannot overlap.
func (s *Scheduler) dispatch(ctx context.Context, spawn func(run func() error)) error {
	records, err := s.records.Read(ctx)
	if err != nil {
		return err
	}
	s.stopCancelled(records)
	if s.free() == 0 { // whichever run ends next calls for another look
		return nil
	}
	if err := s.settleAbandoned(ctx, records); err != nil {
		return err
	}
	batches, err := s.startable(ctx)
	if err != nil {
		return err
	}
	for len(batches) > 0 && s.free() > 0 {
		groups := batches[0]
		batches = batches[1:]
		members := slices.Concat(groups...)
		unlock, err := s.tryLock(ctx, keysOf(members)...)
		switch {
		case err == nil:
			spawn(s.start(ctx, members, unlock))
		case !errors.Is(err, engine.ErrLocked):
			return err
		case len(groups) > 1: // another replica has some of them
			batches = append(batches, groups[:len(groups)/2], groups[len(groups)/2:])
		}
	}
	return nil
}

func keysOf(members []member) []string {
	keys := make([]string, len(members))
	for i, m := range members {
		keys[i] = names.Key(m.name)
	}
	return keys
}

// free counts the workers that have no apply.
func (s *Scheduler) free() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opts.Workers - s.busy
}

func (s *Scheduler) isActive(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, active := s.active[key]
	return active
}

func (s *Scheduler) stopCancelled(records map[string]*record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, run := range s.active {
		if j := orEmpty(records[key]).Running; j != nil && j.Cancel && j.ID == run.id {
			run.cancel()
		}
	}
}

// settleAbandoned finds the runs that are marked as running although nobody holds their locks.
func (s *Scheduler) settleAbandoned(ctx context.Context, records map[string]*record) error {
	for key, r := range records {
		if r.Running == nil || s.isActive(key) {
			continue
		}
		unlock, err := s.tryLock(ctx, key)
		if errors.Is(err, engine.ErrLocked) {
			continue
		}
		if err != nil {
			return err
		}
		err = s.update(ctx, func(c *change) error {
			if orEmpty(c.draft.Get(key)).Running == nil { // it has only just ended
				return nil
			}
			r := c.draft.Edit(key)
			r.Running.Crashes++
			return c.interrupt(key, r)
		})
		if err := errors.Join(err, unlock()); err != nil {
			return err
		}
	}
	return nil
}

// startable returns the groups of runs that can start, in batches.
func (s *Scheduler) startable(ctx context.Context) ([][][]member, error) {
	records, err := s.records.Read(ctx)
	if err != nil {
		return nil, err
	}
	now, registered := s.wh.Now(), sync.OnceValue(func() map[string]*interlace.Model { return names.Models(s.reg) })
	jobs, queued := map[string]*job{}, false
	for key, r := range records {
		j := cmp.Or(r.Running, r.Queued)
		if j == nil || r.Running == nil && j.Due.After(now) || registered()[key] == nil {
			continue
		}
		if s.isActive(key) { // it may not have been claimed yet
			j = &job{Run: Run{Outcome: Running, QueuedAt: j.QueuedAt}}
		}
		jobs[registered()[key].Name] = j
		queued = queued || j.Outcome == Queued
	}
	if !queued {
		return nil, nil
	}
	g, err := s.graph(ctx)
	if err != nil {
		return nil, err
	}
	return g.batches(g.groups(jobs), s.free()), nil
}
