package interlace

import (
	"context"
	"errors"

	"github.com/interlace-go/interlace/internal/execute"
	"github.com/interlace-go/interlace/internal/plan"
)

// Observer traces and measures a warehouse's applies, which may run at once.
type Observer interface {
	// ObserveApply is called as an apply starts. Its Go models and hooks get the context that is returned.
	ObserveApply(ctx context.Context, env string) (context.Context, ApplyObserver)
}

// ApplyObserver follows one apply. Its calls never overlap.
type ApplyObserver interface {
	Event(Event)
	// End comes last. The result is nil if the apply never started on its models.
	End(*Result, error)
}

func observe(ctx context.Context, o Observer, p *plan.Plan, opts execute.Options) (*execute.Result, error) {
	ctx, observer := o.ObserveApply(ctx, p.Env)
	own, observed := opts.OnEvent, oneAtATime(opts.Log, "the observer", observer.Event)
	opts.OnEvent = func(event Event) {
		if observed(event); own != nil {
			own(event)
		}
	}
	done, err := execute.Apply(ctx, p, opts)
	if done == nil {
		observer.End(nil, err)
	} else {
		observer.End(&Result{RunID: done.RunID, Env: p.Env, Generation: done.Generation, Models: done.Models}, errors.Join(err, done.StaleErr))
	}
	return done, err
}
