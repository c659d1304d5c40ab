package govern

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/testserver"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

func (r *rig) preview(user, sql string) string {
	r.t.Helper()
	rows, err := r.Preview(r.ctx, user, Definition{SQL: sql})
	st.OK(r.t, err)
	text, err := json.Marshal(rows.Values)
	st.OK(r.t, err)
	return fmt.Sprint(rows.Columns, " ", string(text))
}

func TestADefinitionIsBoundBeforeItIsSaved(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		r := rigOn(t, wh, clock)
		base := r.create("mia", table("base", `SELECT id FROM raw.orders`)) // it is never built
		checked := func(c Check) Definition {
			d := table("t", `FROM base`)
			d.Checks = []Check{c}
			return d
		}
		for _, d := range []Definition{
			table("t", `SELECT nope FROM raw.orders`), table("t", `SELECT nope FROM base`), {Name: "q", SQL: `SELECT nope FROM base`},
			statement("t", `CREATE TABLE mart.t AS SELECT nope FROM base`),
			checked(Check{Kind: CheckUnique, Columns: []string{"nope"}}), checked(Check{Kind: CheckSQL, SQL: `FROM {{this}} WHERE nope > 0`}),
		} {
			_, err := r.Create(r.ctx, "mia", d)
			st.Is(t, err, interlace.ErrInvalid)
			r.contains(err.Error(), "nope")
		}
		r.create("mia", table("top", `FROM base`))
		base.SQL = `FROM top`
		_, err := r.Edit(r.ctx, "mia", base.ID, base.Version, base.Definition)
		st.Is(t, err, interlace.ErrCycle)
		st.Equal(t, len(r.scope.Models()), 2)
	})
}

func TestBindingAStatementDoesNotRunIt(t *testing.T) {
	r := newRig(t)
	_, err := r.Create(r.ctx, "mia", statement("job", `INSERT INTO mart.sink SELECT id, nope FROM raw.orders`))
	st.Is(t, err, interlace.ErrInvalid)
	r.create("mia", statement("job", `INSERT INTO mart.sink FROM raw.orders`))
	r.create("mia", Definition{Name: "q", SQL: `INSERT INTO mart.sink FROM raw.orders;`})
	r.create("mia", Definition{Name: "twice", SQL: `SELECT id, id FROM raw.orders`})
	r.want(`SELECT count(*) FROM mart.sink`, 0)
}

func TestAProposalIsBoundAgainWhenItIsApproved(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `SELECT id FROM raw.orders`))
	r.hourly("ada", s)
	p := r.edit("mia", s.ID, sqlTo(`SELECT amount FROM raw.orders`))
	st.Exec(t, r.wh, `ALTER TABLE raw.orders DROP COLUMN amount`)
	st.Is(t, r.Approve(r.ctx, "ada", p.ID, ""), interlace.ErrInvalid)
}

func TestPreview(t *testing.T) {
	st.Homes(t, func(t *testing.T, wh *interlace.Warehouse, clock *st.Clock) {
		r := rigOn(t, wh, clock)
		d := table("mine", `SELECT 5 AS n`)
		d.Shared = false
		s := r.create("mia", d)
		refused := func(user, sql string, want error, says string) {
			t.Helper()
			_, err := r.Preview(r.ctx, user, Definition{SQL: sql})
			st.Is(t, err, want)
			r.contains(err.Error(), says)
		}
		refused("mia", `FROM mine`, interlace.ErrInvalid, "must be run first")
		r.run("ada", s, schedule.Succeeded)
		r.edit("mia", s.ID, sqlTo(`SELECT 6 AS m`))
		st.Equal(t, r.preview("mia", `SELECT n, cents(amount) AS cents, NULL::TEXT AS note FROM mine, raw.orders; -- as published`), `[n cents note] [["5","1000",null]]`)
		refused("max", `FROM mine`, ErrForbidden, "does not exist")
		refused("mia", `FROM hr.pay`, ErrForbidden, "does not exist")
		refused("oli", `DELETE FROM mart.sink`, ErrForbidden, "one SELECT")
		refused("nobody", `SELECT 1`, ErrForbidden, "not a member")
		refused("mia", `SELECT nope FROM raw.orders`, interlace.ErrInvalid, "nope")

		st.Exec(t, wh, `CREATE TABLE raw.many AS SELECT repeat('é', 600) AS word FROM generate_series(1, 5000)`)
		rows, err := r.Preview(r.ctx, "max", Definition{SQL: `FROM raw.many`})
		st.OK(t, err)
		st.Equal(t, fmt.Sprint(len(rows.Values), rows.More, len(*rows.Values[0][0])), "100 true 1003")
	})
}

func TestAPreviewLosesNoDigit(t *testing.T) {
	r := newRig(t)
	for sql, want := range map[string]string{
		`1.50::DECIMAL(5, 2)`: "1.50", `170141183460469231731687303715884105727`: "170141183460469231731687303715884105727",
		`0.1::FLOAT`: "0.1", `1234567.0::DOUBLE`: "1234567", `'ab'::BLOB`: `\x6162`, `TIME '10:00:01.5'`: "10:00:01.5",
		`TIMESTAMPTZ '2020-01-01 10:00:00+02'`: "2020-01-01 08:00:00 UTC", `INTERVAL '3 days 90 seconds'`: "0 months 3 days 1m30s",
		`{'on': [DATE '2020-01-01', NULL], 'at': TIMESTAMP '2020-01-01'}`: "{at: 2020-01-01 00:00:00, on: [2020-01-01, NULL]}",
	} {
		rows, err := r.Preview(r.ctx, "mia", Definition{SQL: "SELECT " + sql})
		st.OK(t, err)
		st.Equal(t, *rows.Values[0][0], want)
	}
}

func TestAPreviewHasATimeLimit(t *testing.T) {
	r := newRig(t)
	r.adjust = func(o *Options) { o.QueryTimeout = time.Second }
	_, err := r.replica().Preview(r.ctx, "mia", Definition{SQL: endless})
	st.Is(t, err, interlace.ErrInvalid)
	st.Equal(t, err.Error(), "the query was stopped at its time limit of 1 second")
}

// openEngine opens a server, or a DuckDB file for nil, and names a schema that is free there.
func openEngine(t *testing.T, server *testserver.Server) (engine.Engine, string) {
	if server != nil {
		return server.Open(t), server.Schema(t)
	}
	db, err := duckdb.Open(t.Context(), duckdb.Config{Path: t.TempDir() + "/lake.duckdb"})
	st.OK(t, err)
	t.Cleanup(func() { st.OK(t, db.Close()) })
	return db, "shop"
}

func TestAWorkspaceOnAnotherEngine(t *testing.T) {
	for name, server := range map[string]*testserver.Server{"duckdb": nil, "postgres": testserver.Postgres, "mysql": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			db, schema := openEngine(t, server)
			for _, sql := range []string{`CREATE SCHEMA ` + schema, `CREATE TABLE ` + schema + `.sales (id INT, cents INT)`, `INSERT INTO ` + schema + `.sales VALUES (1, 7)`} {
				_, err := db.Exec(t.Context(), sql)
				st.OK(t, err)
			}
			wh, clock := st.OpenWith(t, interlace.Config{Engines: map[string]engine.Engine{"far": db}})
			r := rigOn(t, wh, clock)
			r.adjust = func(o *Options) { o.Engine, o.Namespace, o.Write = "far", "w"+schema, []string{schema + ".*"} }
			r = r.replica()

			r.run("ada", r.create("mia", table("doubled", `SELECT id, 2 * cents AS cents FROM `+schema+`.sales`)), schedule.Succeeded)
			st.Equal(t, r.preview("mia", `SELECT cents FROM doubled`), `[cents] [["14"]]`)
			// raw.orders is granted, but is on the home engine.
			for _, sql := range []string{`FROM raw.orders`, `FROM lake.doubled`, `FROM warehouse.calendar`} {
				_, err := r.Preview(r.ctx, "mia", Definition{SQL: sql})
				st.Is(t, err, ErrForbidden)
			}
			job, err := r.Create(r.ctx, "mia", statement("job", `UPDATE `+schema+`.sales SET cents = 9`))
			if name == "mysql" {
				st.Is(t, err, ErrForbidden)
				return
			}
			st.OK(t, err)
			r.run("ada", job, schedule.Succeeded)
			st.Equal(t, r.preview("mia", `SELECT cents FROM `+schema+`.sales`), `[cents] [["9"]]`)
		})
	}
}
