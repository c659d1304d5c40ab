package schedule

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace/dag"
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

// dispatch hands spawn each run that can start now.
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
	keys, err := s.startable(ctx, records)
	if err != nil {
		return err
	}
	for _, key := range keys {
		s.mu.Lock()
		_, mine := s.active[key]
		s.mu.Unlock()
		if mine || s.full() {
			continue
		}
		unlock, err := model.EnginesOf(s.wh).Home.TryLock(ctx, []engine.Lock{{Space: store.RunSpace, Key: s.opts.Env + " " + key}})
		if errors.Is(err, engine.ErrLocked) {
			continue
		}
		if err != nil {
			return err
		}
		spawn(s.start(ctx, key, unlock))
	}
	return nil
}

func (s *Scheduler) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.active) >= s.opts.Workers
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

// startable lists the models with a run that is due or may have been abandoned,
// oldest first. It leaves out those that read a model that is about to be refreshed.
func (s *Scheduler) startable(ctx context.Context, records map[string]*record) ([]string, error) {
	now, jobs := s.wh.Now(), map[string]*job{}
	for key, r := range records {
		if j := cmp.Or(r.Running, r.Queued); j != nil && (r.Running != nil || !j.Due.After(now)) {
			jobs[key] = j
		}
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	models := names.Models(s.reg)
	maps.DeleteFunc(jobs, func(key string, _ *job) bool { return models[key] == nil })
	keys := slices.SortedFunc(maps.Keys(jobs), func(a, b string) int { return cmp.Compare(jobs[a].ID, jobs[b].ID) })
	if len(keys) < 2 {
		return keys, nil
	}
	infos, err := s.models(ctx)
	if err != nil {
		return nil, err
	}
	parents := make(map[string][]string, len(infos))
	for _, info := range infos {
		parents[names.Key(info.Name)] = Trigger{Models: info.DependsOn}.upstreams()
	}
	// Parents come first here, so one pass finds the oldest job above each model.
	order, _ := dag.New(parents).Order() // models in a cycle are left out, and fail when they run
	above := map[string]time.Time{}
	for _, key := range order {
		for _, parent := range parents[key] {
			above[key] = earlier(above[key], above[parent])
			if j := jobs[parent]; j != nil {
				above[key] = earlier(above[key], j.QueuedAt)
			}
		}
	}
	// Waiting only for jobs that are no newer keeps a busy upstream from starving its readers.
	return slices.DeleteFunc(keys, func(key string) bool {
		return records[key].Running == nil && !above[key].IsZero() && !above[key].After(jobs[key].QueuedAt)
	}), nil
}

// earlier takes a zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// start takes a worker's place, and returns the work, which gives it and the lock back.
func (s *Scheduler) start(ctx context.Context, key string, unlock func() error) func() error {
	runCtx, cancel := context.WithCancel(ctx)
	note := func(id int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.active[key] = activeRun{id: id, cancel: cancel}
	}
	note(0)
	return func() (err error) {
		defer func() {
			cancel()
			err = errors.Join(err, unlock())
			s.mu.Lock()
			delete(s.active, key)
			s.mu.Unlock()
			if err == nil { // after a failure, the next poll is soon enough
				s.nudge()
			}
		}()
		j, err := s.claim(ctx, key, note)
		if err != nil || j == nil {
			return err
		}
		end := s.attempt(runCtx, j.Run)
		// The outcome is worth a short wait even when the host is stopping.
		saveCtx, done := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer done()
		return s.update(saveCtx, func(c *change) (err error) {
			r := c.draft.Edit(key)
			switch {
			case r.Running == nil || r.Running.ID != j.ID: // the lock was lost, and another has taken over
			case end.err == nil:
				c.conclude(key, r, end)
			case runCtx.Err() != nil:
				err = c.interrupt(saveCtx, key, r)
			default:
				end.wrote, err = c.wrote(saveCtx, key, r)
				c.conclude(key, r, end)
			}
			return err
		})
	}
}

// claim marks the model's queued run as running, and returns it if it is due.
// The caller holds the model's lock, so a run that is marked already was abandoned.
func (s *Scheduler) claim(ctx context.Context, key string, note func(id int64)) (claimed *job, err error) {
	err = s.update(ctx, func(c *change) error {
		r := c.draft.Edit(key)
		if r.Running != nil {
			r.Running.Crashes++
			if err := c.interrupt(ctx, key, r); err != nil {
				return err
			}
		}
		if r.Queued == nil || r.Queued.Due.After(c.now) {
			return nil
		}
		times, err := c.builtAt(ctx)()
		if err != nil {
			return err
		}
		claimed, r.Running, r.Queued = r.Queued, r.Queued, nil
		claimed.Built = times[key]
		claimed.Outcome, claimed.StartedAt, claimed.Message = Running, c.now, ""
		claimed.Attempts++
		claimed.Took, r.Arrived = r.Arrived, nil
		note(claimed.ID)
		return nil
	})
	return claimed, err
}
