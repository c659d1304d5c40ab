package execute

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/outbox"
	"github.com/interlace-go/interlace/push"
)

// handOn pushes what the environment now publishes and trims the change logs. It
// returns the apply's error with its own. The models' locks have been released,
// so a slow receiver holds up no build.
func (r *run) handOn(ctx context.Context, res *Result, applyErr error) error {
	if res == nil || r.ChecksOnly || ctx.Err() != nil && (applyErr != nil || len(r.Pushers) == 0) {
		return applyErr
	}
	summaries, failures := make([]*push.Summary, len(r.Pushers)), make([]error, len(r.Pushers))
	var pool errgroup.Group
	pool.SetLimit(r.opts.Workers)
	for i, n := range r.Pushers {
		pool.Go(func() error {
			summaries[i], failures[i] = outbox.Push(ctx, r.Store, outbox.Job{
				Def: n.Def, Scope: n.Unit.Key, Fingerprint: n.Fingerprint, Project: r.Project, Now: r.info.Now,
				Run: push.Run{ID: r.info.ID, Env: r.Env, Model: n.Name, Params: n.Bound, Log: r.opts.Log.With("model", n.Name)},
			})
			return nil
		})
	}
	errs := []error{applyErr, pool.Wait()}
	for i, n := range r.Pushers {
		if summaries[i] == nil && failures[i] == nil {
			continue
		}
		o := res.outcomeOf(n)
		if o.Push = summaries[i]; failures[i] != nil {
			errs = append(errs, n.Fail(failures[i]))
			if o.Err == nil {
				o.Err = n.Fail(failures[i])
			}
		}
	}
	r.trim(ctx)
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) == 1 && applyErr != nil {
		return applyErr
	}
	return errors.Join(errs...)
}

// outcomeOf returns a model's result, adding one if the apply had no other work for it.
func (res *Result) outcomeOf(n *compile.Node) *def.ModelResult {
	i := slices.IndexFunc(res.Models, func(m def.ModelResult) bool { return m.Model == n.Name })
	if i < 0 {
		i = len(res.Models)
		res.Models = append(res.Models, def.ModelResult{Model: n.Name, Namespace: n.Namespace, Status: def.Skipped, Reason: "it only had changes to push", Published: true})
	}
	return &res.Models[i]
}

// trim cannot fail the apply: a longer log is still right, and the next apply tries again.
func (r *run) trim(ctx context.Context) {
	if len(r.consumed()) == 0 {
		return
	}
	if err := changes.Trim(ctx, r.Store); err != nil && !errors.Is(err, ctx.Err()) {
		r.opts.Log.WarnContext(ctx, "could not trim the change logs", "error", err)
	}
}
