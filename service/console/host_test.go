package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/service/govern"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

func TestAConsoleWithoutAGovernor(t *testing.T) {
	t.Parallel()
	wh, clock := st.Open(t)
	r := bareRig(t, wh, clock, shop()...)
	r.want("ada", "session", "", `!"role"`, `"layers":["bronze","silver","gold"]`)
	r.want("ada", "status?model=bronze.orders", "", `"Checks not run yet"`)
	r.run("revenue")
	r.want("ada", "pause", `{"model":"bronze.orders"}`)
	r.want("mia", "model?model=revenue", "", `"readable":false`, `"lastWrite":{`, `"inserted":1`)
	r.refuses("ada", "rows?model=revenue", "", http.StatusForbidden, "may not read")
	for path, body := range map[string]string{"saved": "", "audit": "", "create": "{}", "preview": `{"sql":"SELECT 1"}`} {
		r.refuses("ada", path, body, http.StatusNotFound, "no governor")
	}
}

func TestATenantSeesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	wh, clock := st.Open(t)
	st.Exec(t, wh, `CREATE TABLE till AS SELECT 'zeta' AS tenant, 5 AS cents UNION ALL SELECT 'acme', 777`)
	r := bareRig(t, wh, clock, interlace.Model{Name: "everyone", SQL: `FROM till`, Checks: []check.Check{check.Range("cents", 0, 1000)}})
	st.OK(t, r.reg.Namespace("acme", nil).Register(interlace.Model{Name: "sales", SQL: `FROM everyone WHERE tenant = 'acme'`}))
	st.OK(t, r.reg.Namespace("zeta", nil).Register(
		interlace.Model{Name: "sales", SQL: `SELECT cents FROM everyone WHERE tenant = 'zeta'`, Schedule: interlace.Schedule{Every: time.Hour},
			Checks: []check.Check{check.SQL("alone", `FROM everyone WHERE cents NOT IN (FROM {{this}})`).Warn(), check.Range("cents", 6, nil).Warn()}}))
	st.OK(t, r.sched.Tick(r.ctx))
	r.want("zoe", "rows?model=zeta.sales", "", `{"columns":["cents"],"rows":[["5"]],"more":false}`)
	for _, model := range []string{"everyone", "acme.sales"} {
		r.refuses("zoe", "rows?model="+model, "", http.StatusNotFound, "no model")
	}
	st.Exec(t, wh, `INSERT INTO till VALUES ('acme', 7777)`)
	r.clock.Add(time.Hour)
	st.OK(t, r.sched.Tick(r.ctx))
	r.want("zoe", "runs", "", `"failed"`, hiddenText, `"kept":"2026-03-02T12:00:00Z"`)
	for _, path := range []string{"models", "runs", "graph", "plan", "status?model=zeta.sales"} {
		r.want("zoe", path, "", "!777", "!acme", "!everyone")
	}
}

func TestAPrivateModelIsNotNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.want("ada", "create", `{"name":"Mine","mode":"table","table":"layoffs","sql":"SELECT 1 AS n","checks":[{"kind":"row_count","min":2}]}`)
	r.create("report", `SELECT 1 AS n`)
	r.want("ada", "trigger", `{"model":"report","trigger":{"models":["layoffs"]}}`)
	r.run("layoffs")
	for _, path := range []string{"models", "model?model=report", "runs", "graph"} {
		r.want("ada", path, "", "layoffs")
		r.want("max", path, "", "!layoffs", hiddenName)
	}
}

func TestTextsThatNameAHiddenModel(t *testing.T) {
	r := &request{models: map[string]*interlace.Model{"acme.orders": {}}, hidden: map[string]*interlace.Model{}}
	for key, name := range map[string]string{"main.orders": "orders", "acme.pay": "acme.pay", "raw.web__hits": "raw.web.hits", "zeta co.x": "Zeta Co.x"} {
		r.hide(key, &interlace.Model{Name: name})
	}
	for text, hidden := range map[string]bool{
		"upstream acme.pay failed": true, "no column in PAY.": true, `Did you mean "interlace__acme"."pay__0a1b2c3d4e5f"?`: true,
		"warehouse.acme.pay.amount": true, "raw.web.hits: broken": true, "raw.web__hits": true, "model zeta co.x": true, "main.orders": true,
		"orders is empty": false, "acme.orders": false, "payment failed": false, "t.pay is NULL": false,
	} {
		if got := r.text("acme.orders", text); (got == hiddenText) != hidden {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestRowsFollowTheGovernor(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	r.want("mia", "create", `{"name":"Mine","mode":"table","table":"mine","sql":"SELECT amount, NULL::TEXT AS note FROM bronze.orders"}`)
	r.refuses("mia", "rows?model=mine", "", http.StatusBadRequest, "must be run first")
	r.run("mine")
	r.want("mia", "rows?model=mine", "", `"rows":[["20",null]]`)
	r.want("mia", "preview", `{"sql":"SELECT amount + 1 AS more FROM mine"}`, `"rows":[["21"]]`)
	r.refuses("max", "rows?model=mine", "", http.StatusNotFound, "no model")
	r.refuses("max", "preview", `{"sql":"FROM mine"}`, http.StatusForbidden, "may not read")
	r.refuses("stranger", "rows?model=bronze.orders", "", http.StatusForbidden, "may not read")
	r.want("tom", "preview", `{"sql":"SELECT amount FROM bronze.orders"}`, `"20"`)
	r.refuses("tom", "preview", `{"sql":"FROM mine"}`, http.StatusForbidden, "may not read")
	r.refuses("tom", "draft?table=mine", "", http.StatusForbidden, "may not read")
}

func TestAGrantedModelShowsOnlyTheTenantsRows(t *testing.T) {
	t.Parallel()
	wh, clock := st.Open(t)
	r := bareRig(t, wh, clock,
		interlace.Model{Name: "sales", TenantKey: "shop", SQL: `FROM (VALUES ('acme', 5), ('zeta', 777)) t(shop, cents)`},
		interlace.Model{Name: "everyone", SQL: `SELECT max(cents) AS cents FROM sales`})
	var err error
	r.gov, err = govern.New(r.ctx, wh, r.reg, r.sched, govern.Options{
		Namespace: "acme", Read: []string{"sales", "everyone"}, Role: func(context.Context, string) (govern.Role, error) { return govern.Member, nil },
	})
	st.OK(t, err)
	r.mount()
	_, err = wh.Build(r.ctx, r.reg)
	st.OK(t, err)
	r.want("mia", "rows?model=sales", "", `"rows":[["acme","5"]]`)
	r.want("mia", "preview", `{"sql":"SELECT max(cents) FROM sales"}`, `"rows":[["5"]]`)
	r.refuses("mia", "rows?model=everyone", "", http.StatusBadRequest, "everyone")
}

func TestOneBrokenModelLeavesThePlan(t *testing.T) {
	t.Parallel()
	r := newRig(t, append(shop(), interlace.Model{Name: "egg", SQL: `FROM hen`}, interlace.Model{Name: "hen", SQL: `FROM egg`})...)
	r.create("fine", `SELECT 1 AS n`)
	r.want("ada", "plan", "", `"broken":true`, `"model":"fine"`, `"model":"revenue"`)
	r.want("tom", "plan", "", `!"broken"`, `"total":1`)
}

func TestOperationsOnTheHostsModelsAreAudited(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	for _, path := range []string{"run", "cancel", "pause", "resume", "trigger"} {
		r.want("ada", path, `{"model":"revenue"}`)
	}
	r.want("ada", "trigger", `{"model":"revenue","trigger":{"cron":"@daily"}}`)
	r.want("ada", "audit", "", `"action":"run"`, `"action":"cancel"`, `"action":"pause"`, `"action":"resume"`, "As defined", "Every day")
	r.want("tom", "audit", "", "!revenue", "!Every day")
}

func TestPipelineReportsReachTheConsole(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	r.want("ada", "trigger", `{"model":"revenue","trigger":{"pipelines":["till","crm"],"all":true}}`)
	report := func(p schedule.PipelineReport) {
		st.OK(t, r.sched.Report(r.ctx, p))
		st.OK(t, r.sched.Tick(r.ctx))
	}
	report(schedule.PipelineReport{Pipeline: "till", ID: "1"})
	r.want("mia", "runs?model=revenue", "", "waiting for crm")
	report(schedule.PipelineReport{Pipeline: "crm", Err: errors.New("the CRM is down")})
	r.want("mia", "runs", "", "the CRM is down", "upstream crm failed")
	report(schedule.PipelineReport{Pipeline: "crm"})
	r.want("mia", "model?model=revenue", "", `"outcome":"succeeded","cause":"upstream","by":"crm"`)
}

func TestErrorsAreInTheUsersWords(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	r.refuses("mia", "create", `{"checks":[{"kind":"row_count","min":1.5}]}`, http.StatusBadRequest, `"min must be a whole number`)
	r.refuses("mia", "create", `{"name":`, http.StatusBadRequest, `"the request must be a JSON object`)
	r.refuses("ada", "trigger", `{"model":"revenue","trigger":{"cron":"x 3 * * *"}}`, http.StatusBadRequest, "a minute is 0-59")
}

func TestSearchAndLineageOfASavedModel(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	st.Exec(t, r.wh, `CREATE SCHEMA raw`, `CREATE TABLE raw.till (n INT)`)
	s := r.create("t", `FROM raw.till`)
	r.edit("mia", s.ID, func(d *govern.Definition) { d.Name = "Weekly takings" })
	r.want("mia", "models?q=weekly", "", `"total":1`)
	r.want("mia", "graph", "", `"external":["raw.till"]`)
	r.refuses("ada", "layers", `{"layers":["bronze"],"base":["bronze","gold"]}`, http.StatusConflict, "someone has changed")
	r.want("ada", "layers", `{"layers":["bronze"],"base":["bronze","silver","gold"]}`)
	r.refuses("mia", "restore", fmt.Sprintf(`{"id":%d,"version":1,"base":1}`, s.ID), http.StatusConflict, "someone has changed")
}

func TestTwoReplicasOnPostgres(t *testing.T) {
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	var replicas [2]*rig
	for i := range replicas {
		wh, clock := st.OpenWith(t, interlace.Config{Home: testserver.Postgres.OpenDSN(t, dsn).(engine.Home)})
		replicas[i] = bareRig(t, wh, clock)
		replicas[i].govern()
	}
	a, b := replicas[0], replicas[1]
	st.Exec(t, a.wh, `CREATE SCHEMA mart`, `CREATE TABLE mart.log (n INT)`)
	s, err := a.gov.Create(a.ctx, "mia", govern.Definition{Name: "Job", Shared: true, Mode: govern.ModeStatement, Table: "job", SQL: `INSERT INTO mart.log VALUES (1)`})
	st.OK(t, err)
	b.want("ada", "trigger", `{"model":"job","version":1,"trigger":{"every":3600000000000}}`)
	bothTick := func() {
		failed := make(chan error)
		for _, r := range replicas {
			r.clock.Add(time.Hour)
			go func() { failed <- r.sched.Tick(r.ctx) }()
		}
		st.OK(t, errors.Join(<-failed, <-failed))
	}
	bothTick()
	st.Equal(t, st.Int(t, b.wh, `SELECT sum(n) FROM mart.log`), 1)

	edit := `{"id":%d,"version":1,"definition":{"name":%q,"shared":true,"mode":"statement","table":"job","sql":"INSERT INTO mart.log VALUES (10)"}}`
	b.want("mia", "edit", fmt.Sprintf(edit, s.ID, "Nightly"), `"state":"pending"`)
	a.refuses("max", "edit", fmt.Sprintf(edit, s.ID, "Job"), http.StatusConflict, "someone has changed Nightly")
	proposals, err := a.gov.Proposals(a.ctx, "ada")
	st.OK(t, err)
	a.want("ada", "approve", fmt.Sprintf(`{"id":%d}`, proposals[0].ID))
	bothTick()
	st.Equal(t, st.Int(t, a.wh, `SELECT sum(n) FROM mart.log`), 11)
	b.want("mia", "model?model=job", "", "VALUES (10)", `"succeeded":2`)
}
