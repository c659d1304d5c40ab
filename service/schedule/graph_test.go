package schedule

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

func TestARunRefreshesTheTablesAboveIt(t *testing.T) {
	r := newRig(t, Options{},
		interlace.Model{Name: "copied", SQL: `FROM till`},
		interlace.Model{Name: "shown", SQL: `FROM copied`, Materialize: materialize.View{}},
		interlace.Model{Name: "doubled", SQL: `SELECT 2 * n AS n FROM shown`},
		every(time.Hour, interlace.Model{Name: "total", SQL: `SELECT sum(n) AS n FROM doubled`}))
	st.Exec(t, r.wh, `CREATE TABLE till AS SELECT 1 AS n`)
	r.after(0)
	st.Exec(t, r.wh, `INSERT INTO till VALUES (4)`)
	r.after(time.Hour)
	st.Equal(t, st.Int(t, r.wh, `FROM total`), 10)
	st.Equal(t, len(r.status("total").NotRefreshed), 0)
	written := r.status("doubled").LastWrite
	st.Equal(t, fmt.Sprint(written.Cause, " ", written.By, " ", written.Inserted), "reader total 2")
	behind, err := r.LeftBehind(r.ctx)
	st.OK(t, err)
	st.Equal(t, len(behind), 0)
}

func TestARunLeavesSomeInputsAloneAndSaysSo(t *testing.T) {
	pushes := 0
	sink := push.SinkFunc(func(context.Context, *push.Batch) ([]push.Result, error) { pushes++; return nil, nil })
	r := newRig(t, Options{},
		interlace.Model{Name: "manual", SQL: `FROM till`},
		interlace.Model{Name: "paused", SQL: `FROM till`},
		interlace.Model{Name: "users", SQL: `FROM till`, OnDemand: true},
		interlace.Model{Name: "appended", SQL: `FROM till`, Materialize: materialize.Append{}},
		interlace.Model{Name: "pushed", SQL: `FROM till`, Push: &push.Config{Sink: sink}},
		interlace.Model{Name: "exported", SQL: `FROM till`, Materialize: materialize.File{Path: filepath.Join(t.TempDir(), "out.csv")}},
		every(day, interlace.Model{Name: "daily", SQL: `FROM till`}),
		every(time.Hour, interlace.Model{Name: "total", SQL: `SELECT count(*) AS n FROM manual, paused, users, appended, pushed, daily`, DependsOn: []string{"exported"}}))
	st.Exec(t, r.wh, `CREATE TABLE till AS SELECT 1 AS n`)
	st.OK(t, r.SetTrigger(r.ctx, "manual", Trigger{}))
	st.OK(t, r.Pause(r.ctx, "paused"))
	r.after(0)
	before := pushes
	st.Exec(t, r.wh, `INSERT INTO till VALUES (2)`)
	r.after(time.Hour)
	r.want("total", "succeeded succeeded")
	st.Equal(t, st.Int(t, r.wh, `FROM total`), 1)
	st.Equal(t, pushes, before)
	st.Equal(t, fmt.Sprint(r.status("total").NotRefreshed), "[appended exported manual paused pushed users]")
}

func TestRunsThatWaitTogetherShareOneRefreshOfAnInput(t *testing.T) {
	fetches := 0
	r := newRig(t, Options{Workers: 1}, hooked("feed", func(context.Context) error { fetches++; return nil }))
	for _, tenant := range []string{"acme", "zeta"} {
		st.OK(t, r.reg.Namespace(tenant, nil).Register(interlace.Model{Name: "mine", SQL: `FROM feed`}))
	}
	for round := 1; round <= 2; round++ {
		r.queue("acme.mine")
		r.queue("zeta.mine")
		r.after(time.Second)
		st.Equal(t, fetches, round)
	}
}

func TestAnUpstreamThatStartedARunIsNotRefreshedAgain(t *testing.T) {
	fetches := 0
	r := newRig(t, Options{}, hooked("feed", func(context.Context) error { fetches++; return nil }), interlace.Model{Name: "b", SQL: `FROM feed`})
	st.OK(t, r.SetTrigger(r.ctx, "b", Trigger{Models: []string{"feed"}}))
	r.run("feed")
	r.want("b", "succeeded")
	st.Equal(t, fetches, 1)
}

func TestAChangedCheckHasNoResultYet(t *testing.T) {
	m := plain("a")
	low, high := check.Range("n", 0, 5).Warn(), check.Range("n", 7, 9).Warn()
	m.Checks = []check.Check{check.NotNull("n"), low, high}
	r := newRig(t, Options{}, m)
	r.run("a")
	st.Equal(t, len(r.status("a").Checks), 3)
	for _, checks := range [][]check.Check{{check.NotNull("n"), high}, {check.Range("n", 0, 6).Warn(), check.NotNull("n")}} {
		m.Checks = checks
		st.OK(t, r.reg.Replace(m))
		got := r.status("a").Checks
		st.Equal(t, fmt.Sprint(len(got), got[0].Name), "1not_null_n")
	}
}

func TestASkippedRunNamesWhatItAwaits(t *testing.T) {
	r := newRig(t, Options{}, plain("a"), plain("b"), plain("c"))
	st.OK(t, r.SetTrigger(r.ctx, "c", Trigger{Models: []string{"a", "b"}, Pipelines: []string{"till"}, All: true}))
	r.run("a")
	st.Equal(t, r.status("c").LastRun.Message, "waiting for b and till")
}
