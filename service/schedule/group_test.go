package schedule

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

func TestGroups(t *testing.T) {
	g := &graph{models: map[string]interlace.ModelInfo{}}
	// Each is a model and what it reads. Only "shared" has no schedule.
	for _, line := range []string{"a", "mid a", "b mid", "c a", "shared", "d shared", "e shared", "acme.t b", "zeta.t b", "users a"} {
		fields := strings.Fields(line)
		info := interlace.ModelInfo{Name: fields[0], DependsOn: fields[1:], Model: interlace.Model{OnDemand: fields[0] == "users"}}
		if namespace, _, ok := strings.Cut(info.Name, "."); ok {
			info.Namespace = namespace
		}
		if info.Name != "shared" {
			info.Model.Schedule.Every = time.Hour
		}
		g.order = append(g.order, info.Name)
		g.models[info.Name] = info
	}
	// The jobs are oldest first, and a star marks one that is running.
	for queue, want := range map[string]string{
		"b a":             "[[a b]]",
		"c b":             "[[c] [b]]",
		"e a c b d":       "[[d e] [a b c]]",
		"a acme.t users":  "[[a acme.t]]",
		"zeta.t acme.t b": "[[b acme.t zeta.t]]",
		"*a b c":          "[]",
		"b *a c":          "[[b]]",
		"broken d":        "[[broken] [d]]",
	} {
		jobs := map[string]*job{}
		for i, name := range strings.Fields(queue) {
			j := &job{Run: Run{ID: int64(i), Outcome: Queued, QueuedAt: time.Unix(int64(i), 0)}}
			name, running := strings.CutPrefix(name, "*")
			if jobs[name] = j; running {
				j.Outcome = Running
			}
		}
		if got := strings.NewReplacer("{", "", " }", "").Replace(fmt.Sprint(g.groups(jobs))); got != want {
			t.Errorf("%s: got %s, want %s", queue, got, want)
		}
	}
}

// sales has a table and its total, both hourly. during is called while the total is built.
func sales(t *testing.T, wh *interlace.Warehouse, clock *st.Clock, during func(context.Context) error, checks ...check.Check) *rig {
	st.Exec(t, wh, `CREATE SCHEMA shop`, `CREATE TABLE shop.till AS SELECT 1 AS id, 10 AS cents`)
	total := hooked("total", during)
	total.SQL = `SELECT sum(cents) AS n FROM orders`
	total.Checks = checks
	orders := interlace.Model{Name: "orders", SQL: `FROM shop.till`, Materialize: materialize.Merge{Key: []string{"id"}}}
	r := rigOn(t, wh, clock, Options{Attempts: 2}, every(time.Hour, orders), every(time.Hour, total))
	r.after(0)
	st.Exec(t, wh, `INSERT INTO shop.till VALUES (2, 20)`)
	return r
}

func TestModelsThatAreDueTogetherCommitTogether(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		var seen int
		var watching bool
		r := sales(t, wh, clock, func(ctx context.Context) error {
			if !watching {
				return nil
			}
			return wh.DB().QueryRowContext(ctx, `SELECT sum(cents) FROM main.orders`).Scan(&seen)
		})
		watching = true
		r.after(time.Hour)
		st.Equal(t, seen, 10)
		st.Equal(t, st.Int(t, wh, `SELECT n FROM main.total`), 30)
		r.want("orders", "succeeded succeeded")
		r.want("total", "succeeded succeeded")
	})
}

func TestWhatDoesNotDependOnAFailureIsPublished(t *testing.T) {
	wh, clock := st.Open(t)
	var verdict error
	r := sales(t, wh, clock, func(context.Context) error { return verdict })
	verdict = errBroken
	r.after(time.Hour)
	r.want("orders", "succeeded succeeded")
	r.want("total", "succeeded queued")
	st.Equal(t, st.Int(t, wh, `SELECT sum(cents) FROM orders`), 30)
	verdict = nil
	r.after(time.Minute)
	st.Equal(t, st.Int(t, wh, `FROM total`), 30)
}

func TestRowsThatAFailedCheckHasJudgedStayUnpublished(t *testing.T) {
	wh, clock := st.Open(t)
	r := sales(t, wh, clock, func(context.Context) error { return nil }, check.SQL("small", `FROM orders WHERE cents > 15`))
	r.after(time.Hour)
	r.want("orders", "succeeded failed")
	r.want("total", "succeeded failed")
	st.Equal(t, st.Int(t, wh, `SELECT sum(cents) FROM orders`), 10)
	st.Equal(t, r.status("orders").LastRun.Kept.IsZero(), false)
}

func TestABlockedRunIsRetriedWithItsUpstream(t *testing.T) {
	verdict := errBroken
	r := newRig(t, Options{}, every(time.Hour, hooked("a", func(context.Context) error { return verdict })), every(time.Hour, interlace.Model{Name: "b", SQL: `FROM a`}))
	r.after(0)
	r.want("b", "queued")
	verdict = nil
	r.after(time.Minute)
	r.want("a", "succeeded")
	r.want("b", "succeeded")
}

func TestABreakingChangeHoldsOnlyTheRunsThatNeedIt(t *testing.T) {
	r := newRig(t, Options{HoldBreaking: true}, every(time.Hour, plain("a")), every(time.Hour, interlace.Model{Name: "b", SQL: `FROM a`}))
	r.after(0)
	st.OK(t, r.reg.Replace(every(time.Hour, interlace.Model{Name: "b", SQL: `SELECT n + 1 AS n FROM a`})))
	r.after(time.Hour)
	r.want("a", "succeeded succeeded")
	r.want("b", "succeeded failed")
}

func TestARunInTheSameApplyIsNotStartedAgain(t *testing.T) {
	r := newRig(t, Options{}, plain("a"), interlace.Model{Name: "b", SQL: `FROM a`, Materialize: materialize.Append{}})
	st.OK(t, r.SetTrigger(r.ctx, "b", Trigger{Models: []string{"a"}}))
	r.queue("b")
	r.run("a")
	r.want("b", "succeeded")
}

func TestATriggeredReaderSharesItsUpstreamsApply(t *testing.T) {
	applies := 0
	var verdict error
	r := newRig(t, Options{Attempts: 2, Executor: interlace.ExecutorOptions{OnEvent: func(e interlace.Event) {
		if e.Kind == interlace.EventPlanned {
			applies++
		}
	}}}, hooked("a", func(context.Context) error { return verdict }), interlace.Model{Name: "b", SQL: `FROM a`}, interlace.Model{Name: "c", SQL: `FROM a, b`})
	st.OK(t, r.SetTrigger(r.ctx, "b", Trigger{Models: []string{"a"}}))
	st.OK(t, r.SetTrigger(r.ctx, "c", Trigger{Models: []string{"a", "b"}, All: true}))
	r.run("a")
	st.Equal(t, applies, 1)
	r.want("c", "succeeded")
	st.Equal(t, r.status("b").LastRun.By, "a")

	verdict = interlace.Skip("not today")
	r.run("a")
	r.want("b", "succeeded")
	verdict = errBroken
	r.run("a")
	r.after(time.Minute)
	r.want("b", "succeeded skipped")
	r.wantAlerts("failed")
}

func TestASlowTenantKeepsNoOtherFromItsNextRun(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, Options{Poll: 10 * time.Millisecond}, every(time.Hour, plain("base")))
	slow := hooked("mine", func(ctx context.Context) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return nil
	})
	slow.SQL = `FROM base`
	st.OK(t, r.reg.Namespace("slow", nil).Register(every(time.Hour, slow)))
	st.OK(t, r.reg.Namespace("quick", nil).Register(every(time.Hour, interlace.Model{Name: "mine", SQL: `FROM base`})))
	stopped := make(chan struct{})
	go func() { r.Run(r.ctx); close(stopped) }()
	t.Cleanup(func() { <-stopped })
	await := func(model string) {
		t.Helper()
		for limit := time.Now().Add(2 * time.Minute); !r.status(model).LastSuccess.Equal(r.clock.Now()) || r.status(model).State != Idle; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("%s: %+v", model, r.status(model))
			}
		}
	}
	await("quick.mine")
	r.clock.Add(time.Hour)
	await("quick.mine")
	r.want("base", "succeeded succeeded")
	st.Equal(t, r.status("slow.mine").State, Rebuilding)
	close(release)
	await("slow.mine")
}

func TestAnAlertSurvivesACrash(t *testing.T) {
	r := newRig(t, Options{}, plain("a"))
	st.OK(t, r.SetDeadline(r.ctx, "a", time.Hour))
	r.clock.Add(2 * time.Hour)
	// The process ends within the call, and its locks are freed.
	r.opts.OnAlert = func(Alert) { runtime.Goexit() }
	var crashed sync.WaitGroup
	crashed.Go(func() { t.Errorf("the tick went on: %v", r.Tick(r.ctx)) })
	crashed.Wait()
	restarted := r.replica()
	restarted.after(time.Second)
	restarted.after(time.Hour)
	restarted.wantAlerts("overdue")
}
