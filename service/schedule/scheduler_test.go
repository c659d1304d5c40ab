package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

var errBroken = errors.New("broken")

func TestCronFromTheModelCollapsesMissedTimes(t *testing.T) {
	m := plain("a")
	m.Schedule.Cron = "0 3 * * *"
	r := newRig(t, Options{}, m)
	r.after(0)
	st.Equal(t, r.status("a").NextRun, time.Date(2026, 3, 3, 3, 0, 0, 0, time.UTC))
	r.after(15*time.Hour - time.Second)
	r.want("a", "")
	r.after(time.Second)
	r.want("a", "succeeded")
	st.Equal(t, st.Int(t, r.wh, `SELECT n FROM a`), 1)
	r.after(10 * day)
	r.after(time.Minute)
	r.want("a", "succeeded succeeded")

	st.OK(t, r.SetTrigger(r.ctx, "A", Trigger{}))
	r.after(day)
	r.want("a", "succeeded succeeded")
	st.OK(t, r.ResetTrigger(r.ctx, "a"))
	r.after(0)
	r.after(day)
	r.want("a", "succeeded succeeded succeeded")
}

func TestFiresOnceWhenTheClocksChange(t *testing.T) {
	r := newRig(t, Options{}, plain("spring"), plain("autumn"))
	for _, c := range []struct {
		model string
		eve   time.Time
	}{{"spring", time.Date(2026, 3, 28, 22, 0, 0, 0, time.UTC)}, {"autumn", time.Date(2026, 10, 24, 22, 0, 0, 0, time.UTC)}} {
		r.clock.Add(c.eve.Sub(r.clock.Now()))
		st.OK(t, r.SetTrigger(r.ctx, c.model, Trigger{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}))
		for range 48 {
			r.after(30 * time.Minute)
		}
		r.want(c.model, "succeeded")
	}
}

func TestIntervalKeepsItsStepAndPauses(t *testing.T) {
	r := newRig(t, Options{}, every(time.Hour, plain("a")))
	start := r.clock.Now()
	r.after(0)
	r.after(59 * time.Minute)
	r.want("a", "succeeded")
	r.after(3 * time.Hour)
	r.want("a", "succeeded succeeded")
	st.Equal(t, r.status("a").NextRun, start.Add(4*time.Hour))

	st.OK(t, r.Pause(r.ctx, "a"))
	r.after(day)
	st.Equal(t, r.status("a").NextRun.IsZero(), true)
	r.run("a")
	st.OK(t, r.Resume(r.ctx, "a"))
	r.after(0)
	r.want("a", "succeeded succeeded succeeded")
	r.after(time.Minute)
	r.want("a", "succeeded succeeded succeeded succeeded")
}

func TestBadScheduleIsReportedOnce(t *testing.T) {
	m := plain("a")
	m.Schedule.Cron = "often"
	r := newRig(t, Options{}, m, every(time.Hour, plain("b")))
	r.after(0)
	r.after(time.Minute)
	r.wantAlerts("trigger")
	r.want("b", "succeeded")
	st.Equal(t, r.status("a").Problem != "", true)
}

func TestOnlySuccessStartsTheModelsBelow(t *testing.T) {
	var verdict error
	r := newRig(t, Options{Attempts: 1}, hooked("bronze", func(context.Context) error { return verdict }),
		interlace.Model{Name: "silver", SQL: `FROM bronze`}, interlace.Model{Name: "gold", SQL: `FROM silver`})
	st.OK(t, r.SetTrigger(r.ctx, "silver", Trigger{Models: []string{"bronze"}}))
	st.OK(t, r.SetTrigger(r.ctx, "gold", Trigger{Models: []string{"silver"}}))
	st.Is(t, r.SetTrigger(r.ctx, "bronze", Trigger{Models: []string{"gold"}}), interlace.ErrCycle)
	st.Is(t, r.SetTrigger(r.ctx, "bronze", Trigger{Models: []string{"tin"}}), interlace.ErrNotFound)
	r.run("bronze")
	r.want("gold", "succeeded")
	verdict = errBroken
	r.run("bronze")
	verdict = interlace.Skip("not today")
	r.run("bronze")
	r.want("bronze", "succeeded failed skipped")
	r.want("silver", "succeeded skipped")
	r.want("gold", "succeeded")
}

func TestSkippedStatementIsNoSuccess(t *testing.T) {
	m := hooked("load", func(context.Context) error { return interlace.Skip("not today") })
	m.SQL, m.Materialize = `INSERT INTO sink VALUES (1)`, materialize.Statement{}
	r := newRig(t, Options{}, m)
	st.Exec(t, r.wh, `CREATE TABLE sink (n INT)`)
	r.run("load")
	r.want("load", "skipped")
}

func TestAllWaitsForEveryUpstream(t *testing.T) {
	r := newRig(t, Options{}, plain("a"), plain("b"), plain("all"), plain("any"))
	both := Trigger{Models: []string{"a", "b"}, Pipelines: []string{"p"}}
	st.OK(t, r.SetTrigger(r.ctx, "any", both))
	both.All = true
	st.OK(t, r.SetTrigger(r.ctx, "all", both))
	r.run("a")
	r.run("a") // nothing has changed, which is still a success
	st.Equal(t, r.status("a").LastRun.Unchanged, true)
	st.Equal(t, r.status("all").LastRun.Awaiting, 2)
	st.Equal(t, r.status("all").State, Waiting)
	r.run("b")
	st.OK(t, r.Report(r.ctx, PipelineReport{Pipeline: "p"}))
	r.after(0)
	r.want("all", "skipped skipped skipped succeeded")
	r.want("any", "succeeded succeeded succeeded succeeded")
	r.run("b")
	st.Equal(t, r.status("all").LastRun.Awaiting, 2)
}

func TestPipelines(t *testing.T) {
	r := newRig(t, Options{}, plain("batch"), plain("stream"))
	st.OK(t, r.SetTrigger(r.ctx, "batch", Trigger{Pipelines: []string{"etl"}}))
	st.OK(t, r.SetTrigger(r.ctx, "stream", Trigger{Pipelines: []string{"cdc"}}))
	for _, report := range []PipelineReport{{ID: "1"}, {ID: "1"}, {ID: "2", Err: errBroken}} {
		report.Pipeline = "etl"
		st.OK(t, r.Report(r.ctx, report))
		r.after(0)
	}
	r.want("batch", "succeeded skipped")
	for range 14 {
		st.OK(t, r.Report(r.ctx, PipelineReport{Pipeline: "cdc", Continuous: true}))
		r.after(time.Minute)
	}
	r.want("stream", "")
	r = r.replica() // the open window survives a restart
	r.after(time.Minute)
	r.after(time.Hour)
	r.want("stream", "succeeded")
	st.OK(t, r.Report(r.ctx, PipelineReport{Pipeline: "cdc", Continuous: true, Window: time.Minute}))
	r.after(time.Minute)
	r.want("stream", "succeeded succeeded")
}

func TestReaderWaitsForAnUpstreamThatIsDue(t *testing.T) {
	r := newRig(t, Options{},
		every(time.Hour, interlace.Model{Name: "a", SQL: `FROM v`}),
		interlace.Model{Name: "v", SQL: `FROM z`, Materialize: materialize.View{}},
		every(time.Hour, interlace.Model{Name: "z", SQL: `FROM src`}))
	r.opts.Workers = 1
	st.Exec(t, r.wh, `CREATE TABLE src AS SELECT 1 AS n`)
	r.after(0)
	st.Exec(t, r.wh, `UPDATE src SET n = 2`)
	r.after(time.Hour)
	st.Equal(t, st.Int(t, r.wh, `SELECT n FROM a`), 2)
}

func TestRetriesBackOff(t *testing.T) {
	calls := 0
	r := newRig(t, Options{Backoff: time.Minute}, hooked("a", func(context.Context) error { calls++; return errBroken }))
	r.run("a")
	for _, step := range []struct {
		wait  time.Duration
		calls int
	}{{59 * time.Second, 1}, {time.Second, 2}, {119 * time.Second, 2}, {time.Second, 3}, {day, 3}} {
		r.after(step.wait)
		st.Equal(t, calls, step.calls)
	}
	r.want("a", "failed")
	r.wantAlerts("failed")
	st.Equal(t, r.status("a").LastRun.Attempts, 3)

	r.run("a")
	st.Equal(t, r.status("a").State, Waiting)
	st.OK(t, r.Cancel(r.ctx, "a"))
	r.after(day)
	r.want("a", "failed cancelled")
}

// gate holds each run of a model until the test lets it go.
type gate struct{ entered, release chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 10), make(chan struct{})} }

func (g gate) hold(ctx context.Context) error {
	g.entered <- struct{}{}
	select {
	case <-g.release:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestRunsNeverOverlap(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		g := newGate()
		r := rigOn(t, wh, clock, Options{}, every(time.Minute, hooked("a", g.hold)))
		other, done := r.replica(), make(chan error)
		go func() { done <- r.Tick(r.ctx) }()
		<-g.entered
		for range 3 {
			other.after(time.Minute)
		}
		st.Equal(t, other.status("a").State, Rebuilding)
		other.want("a", "running queued")
		close(g.release)
		st.OK(t, <-done)
		other.want("a", "succeeded succeeded")
	})
}

func TestReplicasDoNotDoubleATick(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		var calls atomic.Int32
		r := rigOn(t, wh, clock, Options{}, every(time.Hour, hooked("a", func(context.Context) error { calls.Add(1); return nil })))
		replicas := []*rig{r, r.replica(), r.replica()}
		for range 3 {
			var all sync.WaitGroup
			for _, replica := range replicas {
				all.Go(func() {
					if err := replica.Tick(r.ctx); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			clock.Add(time.Hour)
		}
		st.Equal(t, calls.Load(), 3)
		days, err := r.Daily(r.ctx, 7)
		st.OK(t, err)
		st.Equal(t, days[6].Succeeded, 3)
	})
}

func TestCancelAndShutdown(t *testing.T) {
	g := newGate()
	r := newRig(t, Options{Poll: time.Hour}, hooked("a", g.hold))
	ctx, stop := context.WithCancel(r.ctx)
	var loop sync.WaitGroup
	loop.Go(func() { r.Run(ctx) })
	r.queue("a")
	<-g.entered
	st.OK(t, r.Cancel(r.ctx, "a"))
	r.queue("a")
	<-g.entered
	stop()
	loop.Wait()
	r.want("a", "cancelled queued")
	close(g.release)
	r.replica().after(time.Second)
	r.want("a", "cancelled succeeded")
}

func TestCrashLosesAndDoublesNothing(t *testing.T) {
	r := newRig(t, Options{}, interlace.Model{Name: "load", SQL: `INSERT INTO sink VALUES (1)`, Materialize: materialize.Statement{}})
	st.Exec(t, r.wh, `CREATE TABLE sink (n INT)`)
	for i, afterWrite := range []bool{false, true, false} {
		r.clock.Add(time.Minute)
		r.queue("load")
		_, err := r.claim(r.ctx, []member{{name: "load"}}, func(string, int64) {})
		st.OK(t, err)
		if afterWrite {
			st.OK(t, r.attempt(r.ctx, func(ending) {}, Run{Model: "load"})["load"].err)
		}
		r.replica().after(time.Minute)
		st.Equal(t, st.Int(t, r.wh, `SELECT count(*) FROM sink`), i+1)
	}
	r.want("load", "succeeded succeeded succeeded")
}

func TestDeadlines(t *testing.T) {
	var verdict error
	r := newRig(t, Options{Attempts: 1}, hooked("a", func(context.Context) error { return verdict }), plain("b"))
	for _, d := range []time.Duration{59 * time.Second, 367 * day, -time.Hour} {
		st.Is(t, r.SetDeadline(r.ctx, "a", d), interlace.ErrInvalid)
	}
	st.OK(t, r.SetDeadline(r.ctx, "a", time.Hour))
	r.after(time.Hour)
	st.Equal(t, r.status("a").Overdue, false)
	r.after(time.Second)
	r.after(day)
	st.Equal(t, r.status("a").Overdue, true)
	st.Equal(t, r.status("b").Overdue, false)
	r.wantAlerts("overdue")
	r.want("a", "")

	r.run("a")
	st.Equal(t, r.status("a").Overdue, false)
	verdict = errBroken
	r.after(59 * time.Minute)
	r.run("a")
	r.after(time.Minute)
	r.wantAlerts("overdue failed overdue")

	verdict = nil
	_, err := r.wh.Build(r.ctx, r.reg)
	st.OK(t, err)
	st.Equal(t, r.status("a").Overdue, false)
}

func TestChecks(t *testing.T) {
	m := interlace.Model{Name: "a", SQL: `FROM src`, Checks: []check.Check{check.NotNull("n"), check.Range("n", 5, nil).Warn()}}
	r := newRig(t, Options{}, m)
	st.Exec(t, r.wh, `CREATE TABLE src AS SELECT 1 AS n`)
	r.run("a")
	r.wantAlerts("check")
	status := r.status("a")
	st.Equal(t, fmt.Sprint(status.ChecksPassed, status.ChecksTotal, len(status.LastRun.Checks)), "1 2 2")
	st.Exec(t, r.wh, `UPDATE src SET n = NULL`)
	r.run("a")
	r.want("a", "succeeded failed") // and not retried
	st.Equal(t, r.status("a").ChecksPassed, 0)
	st.Equal(t, st.Int(t, r.wh, `SELECT n FROM a`), 1)
}

func TestHistory(t *testing.T) {
	var r *rig
	var took time.Duration
	var verdict error
	r = newRig(t, Options{Attempts: 1, Retention: 20 * day}, hooked("a", func(context.Context) error { r.clock.Add(took); return verdict }))
	for i, err := range []error{nil, nil, errBroken, nil, interlace.Skip("no")} {
		took, verdict = time.Duration(i+1)*10*time.Second, err
		r.after(2 * day)
		r.run("a")
	}
	stats, err := r.Stats(r.ctx, "a", 0)
	st.OK(t, err)
	st.Equal(t, stats, Stats{Succeeded: 3, Failed: 1, SuccessRate: 0.75, Median: 25 * time.Second})
	week, err := r.Daily(r.ctx, 7, "a")
	st.OK(t, err)
	st.Equal(t, week[2], Day{Date: time.Date(2026, 3, 8, 0, 0, 0, 0, time.UTC), Failed: 1, Duration: 30 * time.Second})
	st.Equal(t, week[6].Skipped, 1)
	month, err := r.Daily(r.ctx, 30)
	st.OK(t, err)
	st.Equal(t, month[21].Succeeded, 1)

	page, err := r.Runs(r.ctx, RunFilter{Limit: 2})
	st.OK(t, err)
	page, err = r.Runs(r.ctx, RunFilter{Limit: 2, Before: page[1].ID})
	st.OK(t, err)
	st.Equal(t, page[0].Outcome, Failed)
	r.after(15 * day)
	r.want("a", "failed succeeded skipped")
}

func TestLeftBehind(t *testing.T) {
	r := newRig(t, Options{}, every(time.Hour, plain("a")),
		interlace.Model{Name: "v", SQL: `FROM a`, Materialize: materialize.View{}},
		interlace.Model{Name: "manual", SQL: `FROM v`}, interlace.Model{Name: "below", SQL: `FROM manual`},
		every(day, interlace.Model{Name: "daily", SQL: `FROM a`}))
	behind, err := r.LeftBehind(r.ctx)
	st.OK(t, err)
	st.Equal(t, fmt.Sprint(behind), "map[manual:[a]]")
}

func TestHoldBreaking(t *testing.T) {
	r := newRig(t, Options{HoldBreaking: true}, plain("a"))
	r.run("a")
	st.OK(t, r.reg.Replace(interlace.Model{Name: "a", SQL: `SELECT 2 AS n`}))
	r.run("a")
	r.want("a", "succeeded failed")
	st.Equal(t, st.Int(t, r.wh, `SELECT n FROM a`), 1)
}

func TestNamespacesAndEnvironments(t *testing.T) {
	r := newRig(t, Options{Env: "dev"})
	st.OK(t, r.reg.Namespace("acme co", nil).Register(every(time.Hour, plain("staging.a"))))
	r.after(0)
	r.want("acme co.staging.a", "succeeded")
	st.Equal(t, st.Int(t, r.wh, `SELECT n FROM "dev__acme co".staging__a`), 1)
}

func TestNewerRecordsAreRefused(t *testing.T) {
	r := newRig(t, Options{})
	st.Exec(t, r.wh, `UPDATE _interlace.schedule_format SET version = version + 1`)
	_, err := New(r.ctx, r.wh, r.reg, Options{})
	st.Is(t, err, interlace.ErrNewerState)
}
