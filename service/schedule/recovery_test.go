package schedule

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

// crash makes an attempt whose end is never recorded.
func (r *rig) crash(model string) error {
	r.t.Helper()
	r.queue(model)
	_, err := r.claim(r.ctx, []member{{name: model}}, func(string, int64) {})
	st.OK(r.t, err)
	return r.attempt(r.ctx, func(ending) {}, Run{Model: model})[model].err
}

// batches commits one batch, and then ends with the verdict.
type batches struct{ verdict *error }

func (batches) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "batches"}, nil
}

func (s batches) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	outcome, err := materialize.Replace{}.Write(ctx, b)
	if err == nil {
		err = b.Checkpoint(ctx, outcome)
	}
	if err != nil {
		return outcome, err
	}
	return outcome, *s.verdict
}

func TestHalfAWriteIsNoSuccess(t *testing.T) {
	var verdict error
	r := newRig(t, Options{Attempts: 1}, interlace.Model{Name: "a", SQL: `SELECT 1 AS n`, RebuildEvery: interlace.Always, Materialize: batches{&verdict}})
	st.OK(t, r.SetDeadline(r.ctx, "a", time.Hour))
	r.run("a")
	verdict = errBroken
	r.clock.Add(2 * time.Hour)
	st.Is(t, r.crash("a"), errBroken)
	r.after(time.Second)
	r.want("a", "succeeded failed")
	st.Equal(t, r.status("a").Overdue, true)
}

func loadRig(t *testing.T, opts Options, hooks ...interlace.Hook) *rig {
	r := newRig(t, opts, interlace.Model{Name: "load", SQL: `INSERT INTO sink VALUES (1)`, Materialize: materialize.Statement{}, Hooks: hooks})
	st.Exec(t, r.wh, `CREATE TABLE sink (n INT)`)
	return r
}

func TestCrashAfterTheClockWasSetBack(t *testing.T) {
	r := loadRig(t, Options{})
	r.run("load")
	r.clock.Add(-time.Minute)
	st.OK(t, r.crash("load"))
	r.after(time.Hour)
	st.Equal(t, st.Int(t, r.wh, `SELECT count(*) FROM sink`), 2)
}

func TestFailureAfterTheWriteIsNotRetried(t *testing.T) {
	leaky := func(context.Context) (any, func() error, error) { return 1, func() error { return errBroken }, nil }
	r := loadRig(t, Options{Executor: interlace.ExecutorOptions{Providers: map[string]interlace.Provider{"leaky": leaky}}},
		interlace.Hook{Phase: interlace.BeforeWrite, Func: func(ctx context.Context, hc *interlace.HookContext) error {
			_, err := hc.Provider(ctx, "leaky")
			return err
		}})
	r.run("load")
	r.after(time.Hour)
	r.want("load", "failed")
	st.Equal(t, st.Int(t, r.wh, `SELECT count(*) FROM sink`), 1)
}

func TestReplicasThatDisagreeOnASchedule(t *testing.T) {
	r := newRig(t, Options{}, every(time.Hour, plain("a")), interlace.Model{Name: "b", SQL: `SELECT 1 AS n`, Schedule: interlace.Schedule{Cron: "0 * * * *"}})
	newer := rigOn(t, r.wh, r.clock, Options{}, every(2*time.Hour, plain("a")), interlace.Model{Name: "b", SQL: `SELECT 1 AS n`, Schedule: interlace.Schedule{Cron: "0 */1 * * *"}})
	r.after(0)
	for range 3 {
		newer.after(11 * time.Minute)
		r.after(11 * time.Minute)
	}
	r.want("a", "succeeded succeeded")
	r.want("b", "succeeded")
}

func TestReportToAReplicaThatLacksTheModel(t *testing.T) {
	r := newRig(t, Options{}, plain("A"))
	st.OK(t, r.SetTrigger(r.ctx, "a", Trigger{Pipelines: []string{"shop"}}))
	bare := rigOn(t, r.wh, r.clock, Options{})
	st.OK(t, bare.Report(r.ctx, PipelineReport{Pipeline: "shop"}))
	bare.after(time.Second)
	r.after(time.Second)
	r.want("a", "succeeded")

	st.OK(t, r.Forget(r.ctx, "a"))
	r.want("a", "")
}

func TestARemovedCheckDoesNotPassForANewOne(t *testing.T) {
	m := plain("a")
	m.Checks = []check.Check{check.NotNull("n")}
	r := newRig(t, Options{}, m)
	r.run("a")
	m.Checks = []check.Check{check.Range("n", 5, nil)}
	st.OK(t, r.reg.Replace(m))
	status := r.status("a")
	st.Equal(t, fmt.Sprint(status.ChecksPassed, status.ChecksTotal), "0 1")
}

func TestDeadlinesAreWatchedWhileALoaderFails(t *testing.T) {
	r := newRig(t, Options{}, every(time.Hour, plain("a")))
	st.OK(t, r.SetDeadline(r.ctx, "a", time.Hour))
	r.AddLoader(func(context.Context) error { return errBroken })
	r.clock.Add(2 * time.Hour)
	st.Is(t, r.Tick(r.ctx), errBroken)
	r.wantAlerts("overdue")
	r.want("a", "")
}
