package format

import (
	"bytes"
	"compress/gzip"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/service/events"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/schedule"
)

var update = flag.Bool("update", false, "write the warehouse of the present format, which must not exist")

func write(t *testing.T, home home) {
	warehouse, contents := home.stored(state.Format)
	if _, err := os.Stat(warehouse); err == nil {
		t.Fatalf("%s stands for the warehouses that users have, so it is never written again: see CONTRIBUTING.md", warehouse)
	}
	h := start(t, home, day(1), "first")
	h.writeHistory()
	h.writeServices()
	h.must(os.WriteFile(contents, []byte(h.describe()), 0o644))
	for table := range strings.FieldsSeq(h.rows(`SELECT table_name::TEXT FROM information_schema.tables WHERE table_schema = '_interlace'`)) {
		if rows := h.rows(`SELECT * FROM _interlace.` + strings.Trim(table, "[]")); strings.Contains(rows, home.config().Dir) {
			t.Fatalf("%s holds a path of this machine", table)
		}
	}
	h.must(h.wh.Close())

	var packed bytes.Buffer
	w := get(gzip.NewWriterLevel(&packed, gzip.BestCompression))(h)
	get(w.Write(get(home.dump(t.Context()))(h)))(h)
	h.must(w.Close())
	h.must(os.WriteFile(warehouse, packed.Bytes(), 0o644))
}

// writeHistory builds three days of sales. The sink rejects the second day's, and is down on the third.
func (h *host) writeHistory() {
	h.exec(`CREATE TABLE sales (id BIGINT, ts TIMESTAMP, customer TEXT, amount BIGINT); CREATE TABLE loads (n BIGINT); CREATE TABLE stated (n BIGINT)`)
	h.sell(1)
	h.click("/taken")
	h.build(interlace.PlanOptions{Refresh: true})

	h.sell(2)
	h.answer = func(row push.Row) push.Status {
		if row.Change == push.Insert {
			return push.Reject
		}
		return push.OK
	}
	h.must(h.reg.Replace(label("second")))
	h.build(interlace.PlanOptions{Refresh: true})

	h.sell(3)
	h.answer = func(push.Row) push.Status { return push.Error }
	h.build(interlace.PlanOptions{Refresh: true})
	h.must(h.reg.Replace(label("sandbox")))
	h.build(sandbox)
	h.must(h.reg.Replace(label("third")))
	h.build(interlace.PlanOptions{Select: []string{"label"}})
	h.click("/waiting")
}

var sandbox = interlace.PlanOptions{Env: "dev", Select: []string{"label", "s.merge"}}

func (h *host) click(page string) {
	c := events.NewCollector(h.wh, h.reg, events.Options{})
	h.must(c.Collect(h.t.Context(), "web.clicks", map[string]string{"page": page}))
	h.must(c.Close())
}

// writeServices leaves triggers, finished runs, a queued run and a pending proposal.
func (h *host) writeServices() {
	ctx := h.t.Context()
	h.must(h.sched.SetTrigger(ctx, "s.full_merge", schedule.Trigger{Every: time.Hour}))
	h.must(h.sched.SetTrigger(ctx, "s.tracked", schedule.Trigger{Models: []string{"s.full_merge"}, Pipelines: []string{"load"}}))
	h.must(h.sched.SetDeadline(ctx, "s.tracked", 30*24*time.Hour))
	saved := get(h.gov.Create(ctx, "mia", govern.Definition{
		Name: "Target", Shared: true, Mode: govern.ModeTable, Table: "target", SQL: `SELECT 100 AS sales`,
		Checks: []govern.Check{{Kind: govern.CheckNotNull, Columns: []string{"sales"}}},
	}))(h)
	h.must(h.gov.Schedule(ctx, "ada", saved.ID, saved.Version, schedule.Trigger{Cron: "0 3 * * *", TimeZone: "Europe/Berlin"}))
	get(h.gov.RunNow(ctx, "ada", saved.ID, saved.Version))(h)
	h.must(h.sched.Report(ctx, schedule.PipelineReport{Pipeline: "load", ID: "1"}))
	h.must(h.sched.Tick(ctx))

	h.must(h.sched.Pause(ctx, "s.full_merge"))
	get(h.sched.RunNow(ctx, "s.scd", "ada"))(h)
	saved.SQL = `SELECT 120 AS sales`
	get(h.gov.Edit(ctx, "mia", saved.ID, saved.Version, saved.Definition))(h)
}
