package schedule

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

// rig is a scheduler with a clock that the test moves.
type rig struct {
	*Scheduler
	t      *testing.T
	ctx    context.Context
	clock  *st.Clock
	alerts []Alert
}

func newRig(t *testing.T, opts Options, models ...interlace.Model) *rig {
	t.Parallel()
	wh, clock := st.Open(t)
	return rigOn(t, wh, clock, opts, models...)
}

func rigOn(t *testing.T, wh *interlace.Warehouse, clock *st.Clock, opts Options, models ...interlace.Model) *rig {
	r := &rig{t: t, ctx: t.Context(), clock: clock}
	reg := interlace.NewRegistry()
	st.OK(t, reg.Register(models...))
	opts.Logger, opts.OnAlert = st.Quiet, func(a Alert) { r.alerts = append(r.alerts, a) }
	var err error
	r.Scheduler, err = New(r.ctx, wh, reg, opts)
	st.OK(t, err)
	return r
}

// replica returns another scheduler that shares only the warehouse.
func (r *rig) replica() *rig { return rigOn(r.t, r.wh, r.clock, r.opts, r.reg.Models()...) }

func (r *rig) after(d time.Duration) {
	r.t.Helper()
	r.clock.Add(d)
	st.OK(r.t, r.Tick(r.ctx))
}

func (r *rig) queue(model string) {
	r.t.Helper()
	_, err := r.RunNow(r.ctx, model, "ann")
	st.OK(r.t, err)
}

func (r *rig) run(model string) {
	r.t.Helper()
	r.queue(model)
	r.after(time.Second)
}

// want compares a model's outcomes, oldest first.
func (r *rig) want(model, outcomes string) {
	r.t.Helper()
	runs, err := r.Runs(r.ctx, RunFilter{Models: []string{model}})
	st.OK(r.t, err)
	var got []string
	for _, run := range slices.Backward(runs) {
		got = append(got, string(run.Outcome))
	}
	if strings.Join(got, " ") != outcomes {
		r.t.Fatalf("%s: got %v, want [%s]; runs: %+v", model, got, outcomes, runs)
	}
}

func (r *rig) status(model string) Status {
	r.t.Helper()
	status, err := r.Status(r.ctx, model)
	st.OK(r.t, err)
	return status
}

func (r *rig) wantAlerts(kinds string) {
	r.t.Helper()
	var got []string
	for _, a := range r.alerts {
		got = append(got, string(a.Kind))
	}
	st.Equal(r.t, strings.Join(got, " "), kinds)
}

func plain(name string) interlace.Model { return interlace.Model{Name: name, SQL: `SELECT 1 AS n`} }

// hooked returns a model that calls f in each run.
func hooked(name string, f func(context.Context) error) interlace.Model {
	m := plain(name)
	m.RebuildEvery = interlace.Always
	m.Hooks = []interlace.Hook{{Phase: interlace.BeforeWrite, Func: func(ctx context.Context, _ *interlace.HookContext) error { return f(ctx) }}}
	return m
}

func every(d time.Duration, m interlace.Model) interlace.Model {
	m.Schedule.Every = d
	return m
}
