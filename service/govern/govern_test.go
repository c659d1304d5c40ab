package govern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

func TestScheduledSQLWaitsForApproval(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		r := rigOn(t, wh, clock)
		s := r.create("mia", table("total", "SELECT 1 AS n\nFROM raw.orders"))
		st.Is(t, r.Schedule(r.ctx, "mia", s.ID, s.Version, schedule.Trigger{Every: time.Hour}), ErrForbidden)
		r.hourly("ada", s)
		other := r.replica()

		first := r.edit("mia", s.ID, func(d *Definition) { d.SQL, d.Name, d.Description = "SELECT 2 AS n\nFROM raw.orders", "Total", "All" })
		second := r.edit("ada", s.ID, sqlTo(`SELECT 3 AS n`))
		now := r.get(s.ID)
		st.Equal(t, fmt.Sprint(now.Name, now.Description, now.Version, now.SQL == s.SQL), "TotalAll2 true")
		st.Equal(t, strings.Contains(first.Diff, "-SELECT 1 AS n\n+SELECT 2 AS n\n FROM raw.orders"), true)
		r.tick(s, schedule.Succeeded)
		r.want(`SELECT n FROM acme.total`, 1)

		st.Is(t, r.Approve(r.ctx, "mia", first.ID, ""), ErrForbidden)
		st.Is(t, r.Reject(r.ctx, "max", first.ID, ""), ErrForbidden)
		st.OK(t, r.Approve(r.ctx, "ada", first.ID, "fine"))
		st.Is(t, r.Approve(r.ctx, "ada", first.ID, ""), interlace.ErrInvalid)
		list, err := r.Proposals(r.ctx, "max")
		st.OK(t, err)
		st.Equal(t, fmt.Sprint(list[0].State, " ", list[1].State), "out_of_date approved")
		st.Is(t, r.Approve(r.ctx, "ada", second.ID, ""), ErrOutOfDate)
		other.tick(s, schedule.Succeeded)
		r.want(`SELECT n FROM acme.total`, 2)

		restore, err := r.Restore(r.ctx, "ada", s.ID, 1)
		st.OK(t, err)
		st.Equal(t, r.get(s.ID).Version, 3)
		st.OK(t, r.Reject(r.ctx, "oli", restore.ID, "no"))

		_, err = r.Audit(r.ctx, "mia", 0)
		st.Is(t, err, ErrForbidden)
		log, err := r.Audit(r.ctx, "ada", 0)
		st.OK(t, err)
		var got []string
		for _, e := range slices.Backward(log) {
			got = append(got, e.User+":"+string(e.Action))
		}
		st.Equal(t, strings.Join(got, " "), "mia:create ada:schedule mia:edit mia:propose ada:propose mia:refuse max:refuse ada:approve ada:outdate ada:propose oli:reject")
	})
}

func TestChecksWaitForApproval(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `FROM raw.orders`))
	r.hourly("ada", s)
	p := r.edit("mia", s.ID, func(d *Definition) {
		d.Checks = []Check{
			{Kind: CheckSQL, Name: "small", SQL: `FROM {{this}} WHERE amount > 5`}, {Kind: CheckUnique, Columns: []string{"id"}},
			{Kind: CheckRowCount, Min: new(int64(1))}, {Kind: CheckRowCountChange, MaxDrop: new(10.0)},
		}
	})
	st.Equal(t, len(r.get(s.ID).Checks), 0)
	r.tick(s, schedule.Succeeded)
	st.OK(t, r.Approve(r.ctx, "ada", p.ID, ""))
	r.tick(s, schedule.Failed)

	d := table("many", `FROM raw.orders`)
	d.Checks = slices.Repeat([]Check{{Kind: CheckNotNull, Columns: []string{"id"}}}, 20)
	for _, bad := range [][]Check{append(d.Checks[:20:20], d.Checks[0]), {{Kind: "golden"}}, {{Kind: CheckUnique, Columns: strings.Split("abcdefghijk", "")}}} {
		d := d
		d.Checks = bad
		_, err := r.Create(r.ctx, "mia", d)
		st.Is(t, err, interlace.ErrInvalid)
	}
	r.create("mia", d)
}

func TestApprovalCannotBeSidestepped(t *testing.T) {
	r := newRig(t)
	base := r.create("mia", table("base", `SELECT 1 AS n`))
	r.run("ada", base, schedule.Succeeded)

	// A member's edit does not run as the admin who ran the SQL before it.
	_, err := r.RunNow(r.ctx, "ada", base.ID, base.Version)
	st.OK(t, err)
	st.Equal(t, r.edit("mia", base.ID, sqlTo(`SELECT 2 AS n`)), nil)
	r.tick(base, schedule.Skipped)
	r.want(`SELECT n FROM acme.base`, 1)

	r.hourly("ada", r.create("ada", table("report", `SELECT n FROM base, calendar`)))
	st.Equal(t, r.edit("mia", base.ID, sqlTo(`SELECT 3 AS n`)).State, Pending)
	st.Is(t, r.Delete(r.ctx, "mia", base.ID), ErrForbidden)
	st.Is(t, r.Delete(r.ctx, "ada", base.ID), interlace.ErrInvalid)
	for _, name := range []string{"calendar", "base"} {
		_, err = r.Create(r.ctx, "mia", table(name, `SELECT 1 AS id`))
		st.Is(t, err, interlace.ErrDuplicate)
	}

	job := r.create("mia", statement("job", `DELETE FROM mart.sink`))
	r.hourly("oli", job)
	drop := r.edit("ada", job.ID, sqlTo(`DROP TABLE mart.sink`))
	st.Is(t, r.Approve(r.ctx, "ada", drop.ID, ""), ErrForbidden)
}

func TestAnAdminConsentsToTheVersionThatTheySaw(t *testing.T) {
	r := newRig(t)
	seen := r.create("mia", statement("job", `DELETE FROM mart.sink WHERE id < 0`))
	r.edit("mia", seen.ID, sqlTo(`DELETE FROM mart.sink`))
	_, err := r.RunNow(r.ctx, "ada", seen.ID, seen.Version)
	st.Is(t, err, ErrOutOfDate)
	st.Is(t, r.Schedule(r.ctx, "ada", seen.ID, seen.Version, schedule.Trigger{Every: time.Hour}), ErrOutOfDate)
	st.Equal(t, r.get(seen.ID).RunAs, "")
}

func TestAModelThatAScheduledCheckReadsIsScheduled(t *testing.T) {
	r := newRig(t)
	banned := r.create("mia", table("banned", `SELECT 7 AS id`))
	d := table("t", `FROM raw.orders`)
	d.Checks = []Check{{Kind: CheckSQL, SQL: `FROM {{this}} JOIN banned USING (id)`}}
	r.hourly("ada", r.create("ada", d))
	st.Equal(t, r.edit("ada", banned.ID, sqlTo(`SELECT 8 AS id`)) != nil, true)
	st.Is(t, r.Delete(r.ctx, "mia", banned.ID), ErrForbidden)
}

func TestSQLReadsAsItRuns(t *testing.T) {
	r := newRig(t)
	for _, sql := range []string{"DELETE FROM mart.sink WHERE id < 0 -- never\rOR true", "DELETE FROM mart.sink /* \u202e */"} {
		_, err := r.Create(r.ctx, "mia", statement("job", sql))
		st.Is(t, err, interlace.ErrInvalid)
	}
	r.create("mia", statement("job", "DELETE FROM mart.sink -- all\r\nWHERE true"))
}

func TestEachRunLooksItsUserUp(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `SELECT 1 AS n`))
	r.hourly("ada", s)
	r.tick(s, schedule.Succeeded)
	r.roles.Store("ada", Member)
	r.tick(s, schedule.Failed)
	// Going round the scheduler does not help.
	_, err := interlace.NewExecutor(r.wh, interlace.ExecutorOptions{}).Build(r.ctx, r.reg, interlace.PlanOptions{Select: []string{"tag:" + Tag}, Refresh: true})
	st.Is(t, err, ErrForbidden)
	r.run("oli", s, schedule.Succeeded)
	r.roles.Delete("oli")
	r.tick(s, schedule.Failed)
}

func TestEachRunExaminesItsSQL(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", statement("load", `INSERT INTO mart.sink FROM raw.orders`))
	r.hourly("ada", s)
	r.grants.read = nil
	r.tick(s, schedule.Failed)
	r.want(`SELECT count(*) FROM mart.sink`, 0)
}

func TestAPlanOfOldSQLDoesNotRun(t *testing.T) {
	r := newRig(t)
	s := r.create("ada", table("t", `SELECT 1 AS n`))
	r.run("ada", s, schedule.Succeeded)
	plan, err := interlace.NewPlanner(r.wh, r.reg).Plan(r.ctx, interlace.PlanOptions{Select: []string{s.Model}, Refresh: true})
	st.OK(t, err)
	r.replica().edit("ada", s.ID, sqlTo(`SELECT 2 AS n`))
	_, err = interlace.NewExecutor(r.wh, interlace.ExecutorOptions{}).Apply(r.ctx, plan)
	st.Is(t, err, interlace.ErrStalePlan)
}

func TestStatementsRun(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		r := rigOn(t, wh, clock)
		r.run("ada", r.create("ada", table("base", `SELECT cents(amount) AS n FROM raw.orders`)), schedule.Succeeded)
		for i, step := range []struct {
			user, sql, probe string
			want             int
		}{
			{"ada", `CREATE TABLE mart.t AS SELECT n FROM base;`, `SELECT n FROM mart.t`, 1000},
			{"ada", `ALTER TABLE mart.t ADD COLUMN m INT`, `SELECT count(m) FROM mart.t`, 0},
			{"ada", `UPDATE mart.t SET m = 7`, `SELECT m FROM mart.t`, 7},
			{"oli", `TRUNCATE mart.t`, `SELECT count(*) FROM mart.t`, 0},
			{"oli", `DROP TABLE mart.t`, `SELECT count(*) FROM information_schema.tables WHERE table_name = 't'`, 0},
		} {
			s := r.create("mia", statement(fmt.Sprint("step", i), step.sql))
			if step.user == "oli" {
				_, err := r.RunNow(r.ctx, "ada", s.ID, s.Version)
				st.Is(t, err, ErrForbidden)
			}
			r.run(step.user, s, schedule.Succeeded)
			r.want(step.probe, step.want)
		}
	})
}

func TestPrivacy(t *testing.T) {
	r := newRig(t)
	d := table("secret", `SELECT 5 AS n`)
	d.Shared = false
	model, bookmark := r.create("mia", d), r.create("mia", Definition{Name: "note", SQL: `SELECT 1`})
	for user, want := range map[string]int{"mia": 2, "ada": 1, "max": 0} {
		list, err := r.List(r.ctx, user)
		st.OK(t, err)
		st.Equal(t, len(list), want)
	}
	_, err := r.List(r.ctx, "stranger")
	st.Is(t, err, ErrForbidden)
	_, err = r.Versions(r.ctx, "max", model.ID)
	st.Is(t, err, interlace.ErrNotFound)
	_, err = r.Create(r.ctx, "max", table("peek", `FROM acme.secret`))
	st.Is(t, err, ErrForbidden)
	st.Is(t, r.Schedule(r.ctx, "ada", r.create("ada", Definition{Name: "q", SQL: `SELECT 1`}).ID, 1, schedule.Trigger{Every: time.Hour}), interlace.ErrInvalid)
	st.Is(t, r.Schedule(r.ctx, "ada", model.ID, model.Version, schedule.Trigger{Models: []string{"rival.orders"}}), ErrForbidden)

	r.run("ada", model, schedule.Succeeded)
	rows, err := r.Query(r.ctx, "mia", `SELECT secret.n + amount FROM secret, raw.orders`)
	st.OK(t, err)
	var n int
	rows.Next()
	st.OK(t, rows.Scan(&n))
	st.OK(t, rows.Close())
	st.Equal(t, n, 15)

	// A bookmark becomes a model, and a deleted model leaves no view.
	_, err = r.Edit(r.ctx, "mia", bookmark.ID, 1, table("note", `SELECT 1 AS n`))
	st.OK(t, err)
	st.Equal(t, r.get(bookmark.ID).Model, "acme.note")
	st.OK(t, r.Delete(r.ctx, "mia", model.ID))
	r.want(`SELECT count(*) FROM duckdb_views() WHERE view_name = 'secret'`, 0)
	r.create("max", d)
}

func TestVersions(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `SELECT 1 AS n`))
	r.clock.Add(48 * time.Hour)
	r.edit("max", s.ID, sqlTo(`SELECT 2 AS n`))
	_, err := r.Edit(r.ctx, "mia", s.ID, s.Version, s.Definition)
	st.Is(t, err, ErrOutOfDate)
	_, err = r.Restore(r.ctx, "ada", s.ID, 1)
	st.OK(t, err)
	st.Equal(t, r.get(s.ID).SQL, s.SQL)
	versions := func() string {
		list, err := r.Versions(r.ctx, "mia", s.ID)
		st.OK(t, err)
		var text string
		for _, v := range list {
			text += fmt.Sprint(v.Number, v.Author, v.Restores, " ")
		}
		return text
	}
	st.Equal(t, versions(), "3ada1 2max0 1mia0 ")
	st.Is(t, r.SetRetention(r.ctx, "mia", time.Hour), ErrForbidden)
	st.OK(t, r.SetRetention(r.ctx, "ada", 24*time.Hour))
	r.want(`SELECT count(*) FROM _interlace.govern_log WHERE kind = 'version'`, 2)
	r.clock.Add(48 * time.Hour)
	st.Equal(t, versions(), "3ada1 ")
}

func TestLayersAndSilver(t *testing.T) {
	r := newRig(t)
	st.Is(t, r.SetLayers(r.ctx, "mia", "bronze"), ErrForbidden)
	st.Is(t, r.SetLayers(r.ctx, "ada", "gold", "Gold"), interlace.ErrInvalid)
	st.OK(t, r.SetLayers(r.ctx, "ada", "bronze", "silver", "gold"))
	const columns = `1 AS "CustomerID", ' Ann ' AS "Full Name", 2 AS full_name`
	st.Exec(t, r.wh, `CREATE VIEW raw.customers AS SELECT `+columns+` FROM raw.orders WHERE error('a row was read')`)
	d, err := r.DraftSilver(r.ctx, "mia", "raw.customers")
	st.OK(t, err)
	_, err = r.DraftSilver(r.ctx, "mia", "hr.pay")
	st.Is(t, err, ErrForbidden)
	st.Exec(t, r.wh, `CREATE OR REPLACE VIEW raw.customers AS SELECT `+columns)
	s := r.create("mia", d)
	st.Equal(t, fmt.Sprint(s.Layer, len(s.Checks)), "silver2")
	r.run("ada", s, schedule.Succeeded)
	r.want(`SELECT customer_id + length(full_name) + full_name_2 FROM acme.silver_customers`, 6)

	st.OK(t, r.RenameLayer(r.ctx, "ada", "silver", "clean"))
	st.Equal(t, r.get(s.ID).Layer, "clean")
	st.OK(t, r.SetLayers(r.ctx, "ada", "gold", "bronze"))
	st.Equal(t, r.get(s.ID).Layer, "")
}
