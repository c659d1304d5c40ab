package schedule

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/names"
)

// activeRun is a run that this process has under way.
type activeRun struct {
	id     int64
	cancel context.CancelFunc
}

// dispatch hands spawn each group of runs that can start now.
//
// Whoever runs a model holds its lock, which the database frees if that process
// dies. So there are no leases to renew, and runs of a model cannot overlap.
func (s *Scheduler) dispatch(ctx context.Context, spawn func(run func() error)) error {
	records, err := s.records.Read(ctx)
	if err != nil {
		return err
	}
	s.stopCancelled(records)
	if s.full() { // whichever run ends next calls for another look
		return nil
	}
	if err := s.settleAbandoned(ctx, records); err != nil {
		return err
	}
	groups, err := s.startable(ctx)
	if err != nil {
		return err
	}
	for _, group := range groups {
		if s.full() {
			break
		}
		unlock, err := s.tryLock(ctx, group...)
		if errors.Is(err, engine.ErrLocked) {
			continue
		}
		if err != nil {
			return err
		}
		spawn(s.start(ctx, group, unlock))
	}
	return nil
}

func (s *Scheduler) tryLock(ctx context.Context, keys ...string) (unlock func() error, err error) {
	locks := make([]engine.Lock, len(keys))
	for i, key := range keys {
		locks[i] = engine.Lock{Space: store.RunSpace, Key: s.opts.Env + " " + key}
	}
	return model.EnginesOf(s.wh).Home.TryLock(ctx, locks)
}

func (s *Scheduler) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy >= s.opts.Workers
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

// startable returns the keys of the models whose runs can start, in groups.
func (s *Scheduler) startable(ctx context.Context) ([][]string, error) {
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
	g := &graph{}
	if len(jobs) > 1 {
		if g, err = s.graph(ctx); err != nil {
			return nil, err
		}
	}
	groups := g.groups(jobs)
	for _, group := range groups {
		for i, name := range group {
			group[i] = names.Key(name)
		}
	}
	return groups, nil
}

// start takes a worker's place, and returns the work, which gives it and the locks back.
func (s *Scheduler) start(ctx context.Context, keys []string, unlock func() error) func() error {
	runCtx, cancel := context.WithCancel(ctx)
	note := func(key string, id int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.active[key] = activeRun{id: id, cancel: cancel}
	}
	for _, key := range keys {
		note(key, 0)
	}
	s.mu.Lock()
	s.busy++
	s.mu.Unlock()
	return func() (err error) {
		defer func() {
			cancel()
			err = errors.Join(err, unlock())
			s.release(keys)
			if err == nil { // after a failure, the next poll is soon enough
				s.nudge()
			}
		}()
		runs, err := s.claim(ctx, keys, note)
		if err != nil || len(runs) == 0 {
			return err
		}
		ends := s.attempt(runCtx, runs...)
		// The outcome is worth a short wait even when the host is stopping.
		saveCtx, done := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer done()
		return s.update(saveCtx, func(c *change) error { return c.concludeAll(runs, ends, runCtx.Err() != nil) })
	}
}

func (s *Scheduler) release(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy--
	for _, key := range keys {
		delete(s.active, key)
	}
}

// claim marks the models' queued runs as running, and returns those that are still due.
// The caller holds the models' locks.
func (s *Scheduler) claim(ctx context.Context, keys []string, note func(key string, id int64)) (claimed []Run, err error) {
	err = s.update(ctx, func(c *change) error {
		times, err := c.built()
		if err != nil {
			return err
		}
		for _, key := range keys {
			if r := orEmpty(c.draft.Get(key)); r.Running != nil || r.Queued == nil || r.Queued.Due.After(c.now) {
				continue
			}
			r := c.draft.Edit(key)
			j := r.Queued
			r.Running = j
			r.Queued = nil
			j.Run = Run{ID: j.ID, Model: j.Model, Outcome: Running, Cause: j.Cause, By: j.By, Attempts: j.Attempts + 1, QueuedAt: j.QueuedAt, StartedAt: c.now}
			j.Built = times[key]
			j.Took = r.Arrived
			r.Arrived = nil
			note(key, j.ID)
			claimed = append(claimed, j.Run)
		}
		return nil
	})
	return claimed, err
}
