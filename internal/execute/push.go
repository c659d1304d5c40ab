package execute

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/outbox"
	"github.com/interlace-go/interlace/push"
)

// pushes is what became of each model's push.
type pushes struct {
	running sync.WaitGroup
	results []pushResult
}

type pushResult struct {
	n       *compile.Node
	summary *push.Summary
	err     error
}

// push sends what the environment publishes, each model's once its unit has
// finished and let go of its locks, so that a slow receiver holds up no build.
func (a *apply) push(ctx context.Context) *pushes {
	p := &pushes{results: make([]pushResult, len(a.Pushers))}
	senders := make(slots, a.opts.Workers)
	for i, n := range a.Pushers {
		p.running.Go(func() {
			if s := a.Step(n); s != nil {
				if <-a.runs[s.Unit].finished; a.runs[s.Unit].stale != nil || ctx.Err() != nil && a.runs[s.Unit].err != nil {
					return
				}
			}
			senders.with(func() {
				summary, err := outbox.Push(ctx, a.Store, outbox.Job{
					Def: n.Def, Scope: n.Unit.Key, Fingerprint: n.Fingerprint, Project: a.Project, Now: a.info.Now,
					Run: push.Run{ID: a.info.ID, Env: a.Env, Model: n.Name, Params: n.Bound, Log: a.opts.Log.With("model", n.Name)},
				})
				p.results[i] = pushResult{n, summary, err}
			})
		})
	}
	return p
}

// addTo waits for the pushes, adds them to the result, and returns their errors.
func (p *pushes) addTo(res *Result) (errs []error) {
	p.running.Wait()
	for _, pushed := range p.results {
		if pushed.summary == nil && pushed.err == nil {
			continue
		}
		m := res.outcomeOf(pushed.n)
		if m.Push = pushed.summary; pushed.err != nil {
			errs = append(errs, pushed.n.Fail(pushed.err))
			m.Err = cmp.Or[error](m.Err, pushed.n.Fail(pushed.err))
		}
	}
	return errs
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
