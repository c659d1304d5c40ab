package govern

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

// rig is the workspace acme, beside the tenant rival. Mia and Max are members,
// Ada is an admin, and Oli the owner.
type rig struct {
	*Governor
	t     *testing.T
	ctx   context.Context
	clock *st.Clock
	roles *sync.Map
	// adjust changes the options of the governors that are opened next.
	adjust func(*Options)
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	wh, clock := st.Open(t)
	return rigOn(t, wh, clock)
}

func rigOn(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) *rig {
	st.Exec(t, wh, `CREATE SCHEMA raw`, `CREATE SCHEMA mart`, `CREATE SCHEMA hr`, `CREATE TABLE raw.orders AS SELECT 1 AS id, 10 AS amount`,
		`CREATE TABLE mart.sink (id INT PRIMARY KEY, amount INT)`, `CREATE TABLE hr.pay AS SELECT 1 AS id, 99 AS amount`)
	r := &rig{t: t, ctx: t.Context(), clock: clock, roles: &sync.Map{}, adjust: func(*Options) {}}
	for user, role := range map[string]Role{"mia": Member, "max": Member, "ada": Admin, "oli": Owner} {
		r.roles.Store(user, role)
	}
	r.open(wh)
	return r
}

func (r *rig) open(wh *interlace.Warehouse) {
	reg := interlace.NewRegistry()
	one := func(name string) interlace.Model { return interlace.Model{Name: name, SQL: `SELECT 1 AS id`} }
	st.OK(r.t, reg.Register(one("everyone"), one("calendar")))
	st.OK(r.t, reg.Namespace("rival", nil).Register(one("orders")))
	st.OK(r.t, reg.DefineMacros(`CREATE MACRO cents(x) AS x * 100; CREATE MACRO payroll() AS (SELECT max(amount) FROM hr.pay);`))
	sched, err := schedule.New(r.ctx, wh, reg, schedule.Options{Logger: st.Quiet})
	st.OK(r.t, err)
	opts := Options{
		Namespace: "acme", Functions: []string{"cents"}, Write: []string{"mart.*"},
		// No grant can open the last five.
		Read: []string{"raw.*", "calendar", "duckdb_tables", "rival.*", "_interlace.*", "interlace__rival.*", "information_schema.*"},
		Role: func(_ context.Context, user string) (Role, error) {
			value, _ := r.roles.Load(user)
			role, _ := value.(Role)
			return role, nil
		},
	}
	r.adjust(&opts)
	r.Governor, err = New(r.ctx, wh, reg, sched, opts)
	st.OK(r.t, err)
}

// replica shares only the warehouse.
func (r *rig) replica() *rig {
	other := *r
	other.open(r.wh)
	return &other
}

func table(name, sql string) Definition {
	return Definition{Name: name, Shared: true, Mode: ModeTable, Table: name, SQL: sql}
}

func statement(name, sql string) Definition {
	return Definition{Name: name, Shared: true, Mode: ModeStatement, Table: name, SQL: sql}
}

func (r *rig) create(user string, d Definition) Saved {
	r.t.Helper()
	s, err := r.Create(r.ctx, user, d)
	st.OK(r.t, err)
	return s
}

func (r *rig) get(id int64) Saved {
	r.t.Helper()
	s, err := r.Get(r.ctx, "oli", id)
	st.OK(r.t, err)
	return s
}

func (r *rig) edit(user string, id int64, change func(*Definition)) *Proposal {
	r.t.Helper()
	s := r.get(id)
	change(&s.Definition)
	p, err := r.Edit(r.ctx, user, id, s.Version, s.Definition)
	st.OK(r.t, err)
	return p
}

func sqlTo(sql string) func(*Definition) { return func(d *Definition) { d.SQL = sql } }

func (r *rig) hourly(user string, s Saved) {
	r.t.Helper()
	st.OK(r.t, r.Schedule(r.ctx, user, s.ID, s.Version, schedule.Trigger{Every: time.Hour}))
}

// tick lets an hour pass, and compares the outcome of the model's last run.
func (r *rig) tick(s Saved, want schedule.Outcome) {
	r.t.Helper()
	r.clock.Add(time.Hour)
	st.OK(r.t, r.sched.Tick(r.ctx))
	status, err := r.sched.Status(r.ctx, s.Model)
	st.OK(r.t, err)
	if status.LastRun == nil || status.LastRun.Outcome != want || status.State != schedule.Idle {
		runs, _ := r.sched.Runs(r.ctx, schedule.RunFilter{Limit: 1})
		r.t.Fatalf("%s: want a run that has %s, got %+v", s.SQL, want, runs)
	}
}

func (r *rig) run(user string, s Saved, want schedule.Outcome) {
	r.t.Helper()
	_, err := r.RunNow(r.ctx, user, s.ID, s.Version)
	st.OK(r.t, err)
	r.tick(s, want)
}

func (r *rig) want(sql string, n int) {
	r.t.Helper()
	st.Equal(r.t, st.Int(r.t, r.wh, sql), n)
}
