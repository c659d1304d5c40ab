package console

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/interlace-go/interlace/service/govern"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

// The pages share one browser, which is slow to start.
func TestBrowserPages(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	r := newRig(t)
	st.Exec(t, r.wh, `CREATE SCHEMA raw`, `CREATE SCHEMA mart`, `CREATE TABLE raw.till AS SELECT 1 AS id, '<b>tea</b>' AS item`, `CREATE TABLE mart.log (n INT)`)
	b := newBrowser(r, chromium)
	for _, page := range []struct {
		name, user string
		try        func(*rig, *browser)
	}{
		{"editor", "mia", tryEditor}, {"proposal", "mia", tryPendingProposal}, {"live page", "ada", tryLivePage},
		{"double click", "ada", tryDoubleClick}, {"settings", "ada", trySettings}, {"phone", "ada", tryPhone},
	} {
		t.Run(page.name, func(t *testing.T) {
			r.t = t
			b.t = t
			b.signIn(page.user)
			page.try(r, b)
		})
	}
}

func tryEditor(r *rig, b *browser) {
	b.click("#new", "")
	b.click("dialog button", "Save")
	b.see("dialog .notice", "Fill in “Name”.")
	b.fill("name", "Items")
	b.fill("table", "items")
	b.fill("sql", "SELECT itme FROM raw.till")
	b.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.Escape))
	b.see("dialog[open] .notice", "not saved")
	b.click("dialog button", "Save")
	b.see("dialog .notice", "itme")
	b.fill("sql", "SELECT item FROM raw.till")
	b.click("dialog button", "Preview")
	b.see("dialog .rows td", "<b>tea</b>")
	b.await(`dialog [aria-label="Add a check"]`, "", `el.value = 'sql', el.dispatchEvent(new Event('change'))`)
	b.await(".check-name", "", `el.value = 'no coffee'`)
	b.await(".check textarea", "", `el.value = "FROM {{this}} WHERE item = 'coffee'"`)
	b.click("dialog button", "Save")
	b.click(".tabs a", "Checks")
	b.see("h2", "Checks not run yet")
	b.see("td", "no coffee")

	r.run("items")
	b.click(".tabs a", "Rows")
	b.see(".rows td", "<b>tea</b>")
	b.see(".stat", "In full1 inserted")
	b.click(".tabs a", "Graph")
	b.see(".external", "raw.till")

	_, err := r.gov.Create(r.ctx, "mia", govern.Definition{Name: "Count", SQL: `SELECT count(*) + 41 AS n FROM items`})
	st.OK(r.t, err)
	b.open("saved")
	b.click("td button", "Run")
	b.see("dialog .rows td", "42")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.closed()

	b.eval(`window.fetch = () => Promise.reject(new TypeError('Failed to fetch'))`)
	b.open("runs")
	b.see(".empty", "The server cannot be reached")
}

func tryPendingProposal(r *rig, b *browser) {
	s := r.create("target", `SELECT 1 AS n`)
	st.OK(r.t, r.gov.Schedule(r.ctx, "ada", s.ID, s.Version, schedule.Trigger{Cron: "@yearly"}))
	r.edit("mia", s.ID, func(d *govern.Definition) { d.SQL = `SELECT 2 AS n` })
	b.open("model?model=target")
	b.click("#edit", "")
	b.value("sql", `SELECT 2 AS n`)
	b.fill("sql", `SELECT 2 AS n, 3 AS m`)
	b.click("dialog button", "Save")
	b.see(".toast", "in place of your earlier proposal")
	b.open("proposals")
	b.click("main button", "Withdraw")
	b.click("dialog button", "Withdraw")
	b.see(".badge", "Withdrawn")
}

func tryLivePage(r *rig, b *browser) {
	s := r.create("live", `SELECT 1 AS n`)
	b.open("model?model=live")
	b.await("#tab-freshness", "", "el.focus()")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("h2", "Freshness")
	st.Equal(r.t, b.eval("document.activeElement.id"), "tab-freshness")

	// Nothing on this tab shows the edit. Two more requests for the model prove that the page has drawn it.
	r.edit("mia", s.ID, func(d *govern.Definition) { d.SQL = `SELECT 2 AS n` })
	b.eval(`performance.clearResourceTimings()`)
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`performance.getEntriesByType('resource').filter(e => e.name.includes('api/model?')).length > 1`, chromedp.WithPollingTimeout(time.Minute)))
	st.OK(r.t, err)
	b.click("#run", "")
	b.see(".toast", "queued")
	b.click("#edit", "")
	b.value("sql", `SELECT 2 AS n`)
	b.click("dialog button", "Cancel")

	for _, typed := range []string{"1 min", "2 h 30 min"} {
		b.closed()
		b.click("button", "Set deadline")
		b.fill("deadline", typed)
		b.click("dialog button", "Save")
		b.see("dd", typed)
	}
}

func tryDoubleClick(r *rig, b *browser) {
	_, err := r.gov.Create(r.ctx, "ada", govern.Definition{Name: "job", Mode: govern.ModeStatement, Table: "job", SQL: `INSERT INTO mart.log VALUES (1)`})
	st.OK(r.t, err)
	b.open("model?model=job")
	b.see("h1", "job")
	// The first run has ended before the second click lands.
	b.press("#run", 1)
	b.see(".toast", "queued")
	st.OK(r.t, r.sched.Tick(r.ctx))
	b.press("#run", 2)
	b.see("tr:has(.dot.good)", "By ada")
	st.OK(r.t, r.sched.Tick(r.ctx))
	st.Equal(r.t, st.Int(r.t, r.wh, `SELECT count(*) FROM mart.log`), 1)
}

func trySettings(r *rig, b *browser) {
	s := r.create("layered", `SELECT 1 AS n`)
	r.edit("mia", s.ID, func(d *govern.Definition) { d.Layer = "bronze" })
	b.open("saved")
	b.click("button", "Settings")
	b.await(".layers input", "", `el.value = 'landing'`)
	b.click(".layers .check:last-child button", "Up")
	b.fill("keep", "90 days")
	b.click("dialog button", "Save")
	b.closed()
	b.see("td .badge", "landing")
	layers, err := r.gov.Layers(r.ctx)
	st.OK(r.t, err)
	st.Equal(r.t, fmt.Sprint(layers), "[landing gold silver]")
	b.signIn("ada")
	b.open("saved")
	b.click("button", "Settings")
	b.value("keep", "90 d")
}

func tryPhone(r *rig, b *browser) {
	long := strings.Repeat("w", 60)
	s := r.create(long, `FROM raw.till`, govern.Check{Kind: govern.CheckUnique, Columns: []string{"id"}})
	r.edit("mia", s.ID, func(d *govern.Definition) { d.Name = strings.Repeat("W", 200) })
	r.run(long)
	st.Exec(r.t, r.wh, `INSERT INTO raw.till FROM raw.till`)
	r.run(long)
	b.do(chromedp.EmulateViewport(375, 700))
	var errs []error
	for page, shown := range map[string]string{"model?tab=checks&model=" + long: "Nothing was published", "saved": "Draft silver"} {
		b.open(page)
		b.see("main", shown)
		if beyond := b.eval(`[...document.querySelectorAll('main button, main td')].filter(el => el.getBoundingClientRect().right > 375).map(el => el.textContent)`); beyond != "" {
			errs = append(errs, fmt.Errorf("%s has %s off the screen", page, beyond))
		}
	}
	st.OK(r.t, errors.Join(errs...))
}
