package console

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/service/govern"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the console")

// TestScreenshots runs a made-up shop for a week on the fake clock, and takes pictures of it.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("set -screenshots to take them")
	}
	chromium, r := findChromium(t), playShop(t)
	b := newBrowser(r, chromium)
	b.do(chromedp.EmulateViewport(1344, 905, chromedp.EmulateScale(1.5)))
	b.signIn("ada")
	for _, shot := range [][4]string{
		{"console", "models", "td", "gold."},
		{"model", "model?model=silver.orders", ".tabs", "Runs"},
		{"lineage", "lineage?model=bronze.orders&column=amount", "h2", "Impact of"},
		{"rows", "model?model=silver.orders&tab=rows", ".rows", ""},
		{"proposals", "proposals", ".added", ""},
		{"editor", "model?model=top_customers&tab=history", "h2", "Version"},
		{"phone", "model?model=silver.orders&tab=checks", "h2", "Checks"},
	} {
		if shot[0] == "phone" {
			b.signIn("ada")
			b.do(chromedp.EmulateViewport(375, 1200, chromedp.EmulateScale(1.5)))
		}
		b.open(shot[1])
		b.see(shot[2], shot[3])
		if shot[0] == "editor" {
			b.click("#edit", "")
			b.click("dialog button", "Preview")
			b.see("dialog .rows", "")
		}
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		st.OK(t, err)
		st.OK(t, os.WriteFile(*screenshots+"/"+shot[0]+".png", png, 0o644))
	}
}

func playShop(t *testing.T) *rig {
	var r *rig
	random := rand.New(rand.NewPCG(1, 2))
	// A build takes about that many seconds of the fake clock, and fails that often.
	model := func(name, about, cron string, seconds, flaky float64, sql string, checks ...check.Check) interlace.Model {
		return interlace.Model{
			Name: name, Description: about, SQL: sql, Checks: checks, Schedule: interlace.Schedule{Cron: cron}, RebuildEvery: interlace.Always,
			Hooks: []interlace.Hook{{Name: "source", Func: func(context.Context, *interlace.HookContext) error {
				r.clock.Add(time.Duration(seconds * (0.6 + random.Float64()) * float64(time.Second)))
				if random.Float64() < flaky {
					return errors.New("the source did not answer")
				}
				return nil
			}}},
		}
	}
	r = newRig(t,
		model("bronze.orders", "Orders as the shop database has them", "", 40, 0.05,
			`SELECT i AS id, i % 900 AS customer_id, DATE '2026-01-01' + (i % 60)::INT AS day, i % 170 + 5 AS amount FROM range(48210) t(i)`, check.Unique("id")),
		model("bronze.customers", "Accounts from the CRM", "0 */6 * * *", 15, 0, `SELECT i AS id, 'c' || i AS name, ['EU', 'US'][i % 2 + 1] AS region FROM range(900) t(i)`),
		model("bronze.ad_spend", "Daily cost per campaign", "0 6 * * *", 25, 1, `SELECT DATE '2026-01-01' AS day, 120 AS cost`),
		model("silver.orders", "One clean row per order, with its region", "", 70, 0.08,
			`SELECT o.id, o.day, o.amount, c.name, c.region FROM bronze.orders o JOIN bronze.customers c ON c.id = o.customer_id`,
			check.NotNull("id"), check.Unique("id"), check.Range("amount", 0, nil), check.Range("amount", nil, 170).Named("usual_amounts").Warn()),
		model("gold.daily_revenue", "Revenue by day and region", "", 30, 0, `SELECT day, region, sum(amount) AS revenue FROM silver.orders GROUP BY ALL`,
			check.NotNull("revenue"), check.RowCount(1, nil)),
		model("gold.board_pack", "Monthly figures for the board", "", 20, 0, `SELECT month(day) AS month, sum(revenue) AS revenue FROM gold.daily_revenue GROUP BY ALL`),
	)
	st.OK(t, errors.Join(
		r.sched.SetTrigger(r.ctx, "bronze.orders", schedule.Trigger{Pipelines: []string{"shop_cdc"}}),
		r.sched.SetTrigger(r.ctx, "silver.orders", schedule.Trigger{Models: []string{"bronze.orders", "bronze.customers"}, All: true}),
		r.sched.SetTrigger(r.ctx, "gold.daily_revenue", schedule.Trigger{Models: []string{"silver.orders"}}),
		r.sched.SetDeadline(r.ctx, "bronze.ad_spend", 26*time.Hour),
	))
	const top = "SELECT name, sum(amount) AS spent\nFROM silver.orders\n%sGROUP BY name\nORDER BY spent DESC\nLIMIT 100"
	s, err := r.gov.Create(r.ctx, "mia", govern.Definition{
		Name: "Top customers", Description: "The hundred largest accounts", Shared: true, Layer: "gold", Mode: govern.ModeTable, Table: "top_customers",
		SQL: fmt.Sprintf(top, ""), Checks: []govern.Check{{Kind: govern.CheckUnique, Columns: []string{"name"}}},
	})
	st.OK(t, err)
	st.OK(t, r.gov.Schedule(r.ctx, "ada", s.ID, s.Version, schedule.Trigger{Cron: "30 2 * * *", TimeZone: "Europe/Berlin"}))
	start := r.clock.Now()
	for step := range 52 {
		r.clock.Add(start.Add(time.Duration(step) * 3 * time.Hour).Sub(r.clock.Now()))
		if random.Float64() < 0.55 {
			st.OK(t, r.sched.Report(r.ctx, schedule.PipelineReport{Pipeline: "shop_cdc"}))
		}
		if step == 30 {
			r.want("ada", "run", `{"model":"gold.board_pack"}`)
		}
		st.OK(t, r.sched.Tick(r.ctx))
	}
	s.SQL = fmt.Sprintf(top, "WHERE region = 'EU'\n")
	_, err = r.gov.Edit(r.ctx, "mia", s.ID, s.Version, s.Definition)
	st.OK(t, err)
	r.clock.Add(14 * time.Minute)
	return r
}
