package execute

import (
	"context"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// A target is a kind of output. It prepares a model's rows where no reader sees
// them yet, and says what the unit's commit must record for readers to do so.
type target interface {
	// decide changes nothing.
	decide(ctx context.Context, r *run, t *task) (plan.Decision, error)
	// prepare follows the decision, and settles the task.
	prepare(ctx context.Context, r *run, t *task, d plan.Decision) error
	// commit completes the task's entry.
	commit(r *run, t *task, e *state.Entry)
}

func (a *apply) targetOf(n *compile.Node) target {
	switch {
	case n.Gated(a.Env):
		return gatedTarget{}
	case a.ChecksOnly:
		return checksTarget{}
	case n.Gathers != "":
		return gatherTarget{}
	case n.Delivery():
		return deliveryTarget{}
	case n.Is(materialize.OutputNone):
		return inlineTarget{}
	case n.Is(materialize.OutputView):
		return viewTarget{}
	}
	return tableTarget{}
}

// perform brings one model up to date, doing as little as will do.
func (r *run) perform(ctx context.Context, t *task) error {
	d, err := t.target.decide(ctx, r, t)
	switch {
	case err != nil:
		return err
	case r.peeking && d.Verb != plan.Skip:
		return errPending
	}
	return t.target.prepare(ctx, r, t, d)
}

// nothingToDecide is part of the targets that store nothing.
type nothingToDecide struct{}

func (nothingToDecide) decide(context.Context, *run, *task) (plan.Decision, error) {
	return plan.Decision{Verb: plan.Skip}, nil
}

// inlineTarget is an ephemeral model.
type inlineTarget struct{ nothingToDecide }

func (inlineTarget) prepare(ctx context.Context, r *run, t *task, _ plan.Decision) error {
	if err := r.mayReplace(ctx, t); err != nil {
		return err
	}
	t.moved = t.Action == plan.Rebuild || r.anyMoved(t.n.Parents)
	t.keep("it is inlined into its readers")
	return r.recheck(ctx, t, t.moved || t.Refresh)
}

func (inlineTarget) commit(r *run, t *task, e *state.Entry) {
	if e.Output = t.Shape.Output; t.Action == plan.Keep {
		e.Output = t.Old.Output
	}
	if r.surprise(t.n, map[*compile.Node]bool{}) != nil { // no proof may start from columns that it no longer has
		e.Output = nil
	}
	e.Supersedes = r.superseded(t)
}

// gatedTarget is a delivery that does not run in this environment.
type gatedTarget struct {
	nothingToDecide
}

func (gatedTarget) prepare(_ context.Context, _ *run, t *task, _ plan.Decision) error {
	t.settle(def.Skipped, "it delivers only in "+strings.Join(t.n.Environments, ", "))
	return nil
}

func (gatedTarget) commit(r *run, t *task, e *state.Entry) { deliveryTarget{}.commit(r, t, e) }

// checksTarget is any model, in an apply that only runs checks.
type checksTarget struct{ nothingToDecide }

func (checksTarget) prepare(ctx context.Context, r *run, t *task, _ plan.Decision) error {
	t.settle(def.Reused, "only its checks ran")
	return r.recheck(ctx, t, true)
}

func (checksTarget) commit(*run, *task, *state.Entry) {}
