package schedule

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
)

// AlertKind says what an [Alert] is about.
type AlertKind string

// The kinds of alert.
const (
	// AlertOverdue comes once each time that a model misses its deadline.
	AlertOverdue AlertKind = "overdue"
	// AlertCheck is for a warning check that did not pass.
	AlertCheck AlertKind = "check"
	// AlertFailed is for a run that will not be tried again.
	AlertFailed AlertKind = "failed"
	// AlertTrigger is for a Model.Schedule that cannot be used.
	AlertTrigger AlertKind = "trigger"
)

// Alert is something about a model that needs attention.
type Alert struct {
	// ID is the same if the alert is sent again after a crash.
	ID      int64     `json:"id"`
	Kind    AlertKind `json:"kind"`
	Model   string    `json:"model"`
	Message string    `json:"message"`
	At      time.Time `json:"at"`
	// Run is the ID of the run that raised it, if one did.
	Run int64 `json:"run,omitempty"`
}

// raise stores an alert together with its cause.
func (c *change) raise(kind AlertKind, model string, run int64, message string) {
	a := Alert{ID: c.tx.Next(), Kind: kind, Model: model, Message: message, At: c.now, Run: run}
	c.err = errors.Join(c.err, c.alerts.Append(c.tx, store.Heading{ID: a.ID, At: c.now}, a))
	c.raised = true
}

// sendAlerts sends those that are stored, oldest first, and then removes them. If
// another replica is doing that, it leaves them for the next tick.
func (s *Scheduler) sendAlerts(ctx context.Context) (err error) {
	s.alerting.Lock()
	defer s.alerting.Unlock()
	s.unsent.Store(true)
	unlock, err := model.EnginesOf(s.wh).Home.TryLock(ctx, []engine.Lock{{Space: store.AlertSpace, Key: s.opts.Env}})
	if errors.Is(err, engine.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	stored, err := s.alerts.List(ctx, store.Filter{}, 0)
	if err == nil && len(stored) > 0 {
		for _, a := range slices.Backward(stored) {
			s.send(ctx, a)
		}
		err = s.store.Update(ctx, func(tx *store.Tx) error {
			s.alerts.Delete(tx, store.Filter{BelowID: stored[0].ID + 1})
			return nil
		})
	}
	s.unsent.Store(err != nil)
	return err
}

func (s *Scheduler) send(ctx context.Context, a Alert) {
	s.opts.Logger.WarnContext(ctx, a.Message, "model", a.Model, "alert", a.Kind)
	if s.opts.OnAlert == nil {
		return
	}
	if err := model.Safely(func() error { s.opts.OnAlert(a); return nil }); err != nil {
		s.opts.Logger.ErrorContext(ctx, "OnAlert failed", "error", err)
	}
}
