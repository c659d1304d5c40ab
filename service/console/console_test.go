package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/service/govern"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

// rig is a console under /ops/. Ada is an admin, Mia and Max are members, and Tom
// is an admin who sees only bronze. Zoe has no role, and sees and reads the namespace zeta.
type rig struct {
	http.Handler
	t     *testing.T
	ctx   context.Context
	wh    *interlace.Warehouse
	clock *st.Clock
	reg   *interlace.Registry
	sched *schedule.Scheduler
	gov   *govern.Governor
}

func newRig(t *testing.T, models ...interlace.Model) *rig {
	wh, clock := st.Open(t)
	r := bareRig(t, wh, clock, models...)
	r.govern()
	st.OK(t, r.gov.SetLayers(r.ctx, "ada", "bronze", "silver", "gold"))
	return r
}

// bareRig has no governor.
func bareRig(t *testing.T, wh *interlace.Warehouse, clock *st.Clock, models ...interlace.Model) *rig {
	r := &rig{t: t, ctx: t.Context(), wh: wh, clock: clock, reg: interlace.NewRegistry()}
	st.OK(t, r.reg.Register(models...))
	var err error
	r.sched, err = schedule.New(r.ctx, r.wh, r.reg, schedule.Options{Logger: st.Quiet, Workers: 1, Attempts: 1})
	st.OK(t, err)
	r.mount()
	return r
}

func (r *rig) govern() {
	var err error
	r.gov, err = govern.New(r.ctx, r.wh, r.reg, r.sched, govern.Options{
		Read: []string{"raw.*"}, Write: []string{"mart.*"},
		Role: func(_ context.Context, user string) (govern.Role, error) {
			return map[string]govern.Role{"ada": govern.Admin, "tom": govern.Admin, "mia": govern.Member, "max": govern.Member}[user], nil
		},
	})
	st.OK(r.t, err)
	r.mount()
}

func (r *rig) mount() {
	handler, err := New(r.wh, r.reg, r.sched, Options{Logger: st.Quiet, Governor: r.gov, Title: "Acme analytics", Authorize: func(req *http.Request) (Access, error) {
		cookie, err := req.Cookie("user")
		if err != nil {
			return Access{}, err
		}
		access := Access{User: cookie.Value, Operate: cookie.Value == "ada"}
		switch access.User {
		case "tom":
			access.Visible = func(model string) bool { return strings.HasPrefix(model, "bronze.") }
		case "zoe":
			access.Visible = func(model string) bool { return strings.HasPrefix(model, "zeta.") }
			access.Rows = Everything
		}
		return access, nil
	}})
	st.OK(r.t, err)
	r.Handler = http.StripPrefix("/ops", handler)
}

// create saves a shared table model, for Mia.
func (r *rig) create(table, sql string, checks ...govern.Check) govern.Saved {
	r.t.Helper()
	s, err := r.gov.Create(r.ctx, "mia", govern.Definition{Name: table, Shared: true, Mode: govern.ModeTable, Table: table, SQL: sql, Checks: checks})
	st.OK(r.t, err)
	return s
}

func (r *rig) edit(user string, id int64, change func(*govern.Definition)) {
	r.t.Helper()
	s, err := r.gov.Get(r.ctx, user, id)
	st.OK(r.t, err)
	change(&s.Definition)
	_, err = r.gov.Edit(r.ctx, user, id, s.Version, s.Definition)
	st.OK(r.t, err)
}

// run has Ada run a model, a minute later.
func (r *rig) run(model string) {
	r.t.Helper()
	r.clock.Add(time.Minute)
	r.want("ada", "run", fmt.Sprintf(`{"model":%q}`, model))
	st.OK(r.t, r.sched.Tick(r.ctx))
}

// refuses expects a status, and an error with the text.
func (r *rig) refuses(user, path, body string, status int, text string) {
	r.t.Helper()
	if w := r.call(user, "/api/"+path, body); w.Code != status || !strings.Contains(w.Body.String(), text) {
		r.t.Errorf("%s: got %d %s, want %d and %s", path, w.Code, w.Body, status, text)
	}
}

func shop() []interlace.Model {
	return []interlace.Model{
		{Name: "bronze.orders", SQL: `SELECT 1 AS id, 20 AS amount`, Schedule: interlace.Schedule{Every: time.Hour},
			Checks: []check.Check{check.NotNull("id"), check.Range("amount", nil, 5).Warn()}},
		{Name: "revenue", Tags: []string{"gold"}, SQL: `SELECT sum(amount) AS total FROM bronze.orders`},
		{Name: "keyed", SQL: `SELECT 'hunter2' AS key`, Secrets: []string{"hunter2"}},
	}
}

// call posts if there is a body. headers are names and values.
func (r *rig) call(user, path, body string, headers ...string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(http.MethodGet, "/ops"+path, strings.NewReader(body))
	if body != "" {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
	}
	if user != "" {
		req.AddCookie(&http.Cookie{Name: "user", Value: user})
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return w
}

// want expects success, and a reply with each text, or without it if it starts with !.
func (r *rig) want(user, path, body string, texts ...string) string {
	r.t.Helper()
	w := r.call(user, "/api/"+path, body)
	if w.Code != http.StatusOK {
		r.t.Fatalf("%s: %d %s", path, w.Code, w.Body)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(w.Body.String(), text) == absent {
			r.t.Errorf("%s: %s is wrongly absent or present in %s", path, text, w.Body)
		}
	}
	return w.Body.String()
}

func TestNothingIsOpen(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	_, err := New(r.wh, interlace.NewRegistry(), r.sched, Options{})
	st.Is(t, err, interlace.ErrInvalid)
	for _, path := range []string{"", "/", "/app.js", "/missing"} {
		st.Equal(t, r.call("", path, "").Code, http.StatusUnauthorized)
	}
	for name := range endpoints {
		method, path, _ := strings.Cut(name, " ")
		body := map[string]string{"POST": "{}"}[method]
		st.Equal(t, r.call("", "/api/"+path, body).Code, http.StatusUnauthorized)
	}
	const run = `{"model":"revenue"}`
	for i, c := range []struct {
		w    *httptest.ResponseRecorder
		want int
	}{
		{r.call("mia", "/api/run", run), http.StatusForbidden},
		{r.call("ada", "/api/run", run, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden},
		{r.call("ada", "/api/run", run, "Origin", "https://other.example"), http.StatusForbidden},
		{r.call("ada", "/api/run", run, "Content-Type", "text/plain"), http.StatusUnsupportedMediaType},
		{r.call("ada", "/api/run?model=revenue", ""), http.StatusMethodNotAllowed},
		{r.call("ada", "/api/run", `{"model":"`+strings.Repeat("x", maxBody)+`"}`), http.StatusRequestEntityTooLarge},
		{r.call("ada", "/api/run", `{"table":"revenue"}`), http.StatusBadRequest},
		{r.call("ada", "/api/models?limit=-1", ""), http.StatusBadRequest},
		{r.call("ada", "/api/model?model=%00", ""), http.StatusNotFound},
		{r.call("mia", "/api/audit", ""), http.StatusForbidden},
		{r.call("ada", "/", ""), http.StatusOK},
	} {
		if c.w.Code != c.want {
			t.Errorf("case %d: got %d %s, want %d", i, c.w.Code, c.w.Body, c.want)
		}
	}
	r.want("ada", "runs", "", `"runs":[]`)
	st.Equal(t, r.call("ada", "", "").Header().Get("Location"), "./ops/")
}

func TestAPI(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	r.want("ada", "plan", "", `"total":3`, "!hunter2")
	r.want("ada", "history?model=revenue", "", "{}")
	st.OK(t, r.sched.Tick(r.ctx))
	r.want("ada", "deadline", `{"model":"bronze.orders","deadline":60000000000}`)
	r.want("mia", "status?model=bronze.orders", "", `"Checks 1 of 2 passed"`, `"overdue":false`)
	r.clock.Add(2 * time.Minute)
	r.want("mia", "status?model=bronze.orders", "", `"overdue":true`)
	r.want("mia", "models?show=overdue", "", `"total":1`, `"cadence":"Every hour"`, `"layer":"bronze"`)
	r.want("mia", "models?layer=gold", "", `"total":1`, `"behind":["bronze.orders"]`)
	r.want("mia", "model?model=keyed", "", "!hunter2")
	r.want("mia", "graph?model=revenue", "", `"dependsOn":["bronze.orders"]`, "!keyed")
	r.want("mia", "columns?model=revenue", "", `"column":"amount"`)
	r.want("mia", "impact?model=bronze.orders&column=amount", "", `{"model":"revenue","column":"total"}`)
	r.want("mia", "daily?days=30", "", `"succeeded":1`)
	r.want("mia", "history?model=bronze.orders", "", `"number":1`)

	r.want("ada", "trigger", `{"model":"revenue","trigger":{"models":["bronze.orders"]}}`)
	r.want("ada", "pause", `{"model":"revenue"}`)
	r.want("mia", "model?model=revenue", "", `"After bronze.orders"`, `"paused":true`, "!behind")
	r.want("ada", "resume", `{"model":"revenue"}`)
	r.want("ada", "run", `{"model":"revenue"}`, `"by":"ada"`)
	r.want("ada", "cancel", `{"model":"revenue"}`)
	r.want("mia", "runs?model=revenue", "", `"cancelled"`)
}

func TestHiddenModelsStayHidden(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	r.want("ada", "create", `{"name":"Mine","mode":"table","table":"secret","sql":"SELECT amount FROM bronze.orders"}`)
	r.want("ada", "run", `{"model":"secret"}`)
	r.want("ada", "run", `{"model":"revenue"}`)
	for _, path := range []string{"plan", "models", "runs", "graph", "graph?model=bronze.orders", "impact?model=bronze.orders&column=amount"} {
		r.want("ada", path, "", "secret", "revenue")
		r.want("mia", path, "", "!secret", "revenue")
		r.want("tom", path, "", "!secret", "!revenue")
	}
	for _, path := range []string{"model", "status", "runs", "daily", "history", "graph", "columns", "impact"} {
		st.Equal(t, r.call("mia", "/api/"+path+"?model=secret", "").Code, http.StatusNotFound)
	}
}

func TestWithNamespacesTheHostChoosesWhatIsVisible(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	st.OK(t, r.reg.Namespace("acme", nil).Register(interlace.Model{Name: "margin", SQL: `SELECT 42 AS percent`}))
	for name := range endpoints {
		method, path, _ := strings.Cut(name, " ")
		st.Equal(t, r.call("ada", "/api/"+path+"?model=acme.margin", map[string]string{"POST": "{}"}[method]).Code, http.StatusForbidden)
	}
	r.want("tom", "models", "", "bronze.orders", "!acme")
}

func TestHiddenModelsCannotBeReachedByID(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s, err := r.gov.Create(r.ctx, "ada", govern.Definition{Name: "T", Shared: true, Mode: govern.ModeTable, Table: "t", SQL: `SELECT 1 AS n`})
	st.OK(t, err)
	st.Equal(t, r.call("ada", "/api/run", `{"model":"t","version":7}`).Code, http.StatusConflict)
	r.want("ada", "trigger", `{"model":"t","version":1,"trigger":{"cron":"@daily"}}`)
	s.SQL = `SELECT 2 AS n`
	p, err := r.gov.Edit(r.ctx, "mia", s.ID, s.Version, s.Definition)
	st.OK(t, err)
	saved, proposal := fmt.Sprintf(`{"id":%d,"version":1}`, s.ID), fmt.Sprintf(`{"id":%d}`, p.ID)
	for path, body := range map[string]string{"edit": saved, "restore": saved, "delete": saved, "approve": proposal, "reject": proposal} {
		st.Equal(t, r.call("tom", "/api/"+path, body).Code, http.StatusNotFound)
	}
}

func TestRunsOfPipelinesAndOfDeletedModels(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop()...)
	s, err := r.gov.Create(r.ctx, "ada", govern.Definition{Name: "Mine", Mode: govern.ModeTable, Table: "secret", SQL: `SELECT 1 AS n`})
	st.OK(t, err)
	r.want("ada", "run", `{"model":"secret"}`)
	r.want("ada", "trigger", `{"model":"bronze.orders","trigger":{"pipelines":["till"]}}`)
	st.OK(t, r.sched.Report(r.ctx, schedule.PipelineReport{Pipeline: "till"}))
	r.want("mia", "runs", "", `"pipeline":"till"`)
	r.want("tom", "runs", "", `!"pipeline":"till"`)
	st.OK(t, r.gov.Delete(r.ctx, "ada", s.ID))
	r.want("mia", "runs", "", "!secret")
}

func TestTenThousandModels(t *testing.T) {
	t.Parallel()
	models := []interlace.Model{{Name: "base", SQL: `SELECT 1 AS n`}}
	for i := range 9999 {
		models = append(models, interlace.Model{Name: fmt.Sprintf("m%04d", i), SQL: `SELECT n FROM base`})
	}
	r := newRig(t, models...)
	var list modelsReply
	st.OK(t, json.Unmarshal([]byte(r.want("mia", "models?offset=9990", "")), &list))
	st.Equal(t, fmt.Sprint(list.Total, len(list.Models)), "10000 10")
	r.want("mia", "models?q=M123", "", `"total":10,`)
	var graph graphReply
	st.OK(t, json.Unmarshal([]byte(r.want("mia", "graph?model=base", "")), &graph))
	st.Equal(t, fmt.Sprint(len(graph.Nodes), graph.Nodes[0].More), fmt.Sprint(maxNodes, 10000-maxNodes))
}
