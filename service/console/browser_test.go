package console

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/interlace-go/interlace/service/govern"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

// browser is Chromium, pointed at a rig's console.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("INTERLACE_REQUIRE_BROWSER") != "" {
		t.Fatal("INTERLACE_REQUIRE_BROWSER is set, and there is no chromium on PATH")
	}
	t.Skip("no chromium on PATH: install it to run the browser test")
	return ""
}

func newBrowser(r *rig, path string) *browser {
	server := httptest.NewServer(r)
	r.t.Cleanup(server.Close)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 4*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, leave := chromedp.NewContext(ctx)
	r.t.Cleanup(func() { leave(); quit(); stop() })
	b := &browser{t: r.t, ctx: ctx, url: server.URL + "/ops/"}
	b.do(chromedp.Navigate(b.url)) // refused, but a cookie can now be set
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	st.OK(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	st.OK(b.t, err)
	return value
}

func (b *browser) signIn(user string) {
	b.eval(fmt.Sprintf(`document.cookie = "user=%s; path=/"`, user))
	b.do(chromedp.Navigate(b.url))
	b.see(".who", user)
}

func (b *browser) open(page string) { b.eval(fmt.Sprintf(`location.hash = %q`, "#/"+page)) }

// await waits for an element with the text, and evaluates then with it as el.
func (b *browser) await(selector, text, then string) {
	b.t.Helper()
	script := fmt.Sprintf(`(el => !!el && (%s, true))([...document.querySelectorAll(%q)].find(el => el.textContent.includes(%q)))`, then, selector, text)
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](script, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(time.Minute))); err != nil {
		b.t.Fatalf("no %s with %q: %v\nThe page says:\n%s", selector, text, err, b.eval("document.body.innerText"))
	}
}

func (b *browser) see(selector, text string)   { b.t.Helper(); b.await(selector, text, "el") }
func (b *browser) click(selector, text string) { b.t.Helper(); b.await(selector, text, "el.click()") }

func (b *browser) fill(name, value string) {
	b.t.Helper()
	b.await("dialog [name="+name+"]", "", fmt.Sprintf("el.value = %q", value))
}

// press moves the real mouse to an element, and clicks that many times in a row.
func (b *browser) press(selector string, clicks int) {
	b.t.Helper()
	b.see(selector, "")
	var x, y float64
	_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(box => (box.x + box.width / 2) + ' ' + (box.y + box.height / 2))(document.querySelector(%q).getBoundingClientRect())`, selector)), &x, &y)
	st.OK(b.t, err)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(clicks)))
}

// value waits until a control of the dialog holds the text.
func (b *browser) value(name, text string) {
	b.t.Helper()
	b.see("dialog [name="+name+"]", "")
	st.Equal(b.t, b.eval(fmt.Sprintf(`document.querySelector('dialog [name=%s]').value`, name)), text)
}

// closed waits for the dialog to go.
func (b *browser) closed() { b.t.Helper(); b.see("body:not(:has(dialog))", "") }

func TestBrowserFromProposalToRun(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	r := newRig(t, shop()...)
	const markup = `<img src=x onerror="document.title='run'"><b>bold</b>`
	s, err := r.gov.Create(r.ctx, "mia", govern.Definition{
		Name: "Takings", Shared: true, Mode: govern.ModeTable, Table: "takings", SQL: "SELECT sum(amount) AS total\nFROM bronze.orders",
		Checks: []govern.Check{{Kind: govern.CheckSQL, Name: "positive", SQL: `FROM {{this}} WHERE total < 0`}},
	})
	st.OK(t, err)
	st.OK(t, r.gov.Schedule(r.ctx, "ada", s.ID, s.Version, schedule.Trigger{Models: []string{"bronze.orders"}}))
	st.OK(t, r.sched.Tick(r.ctx))

	b := newBrowser(r, chromium)
	b.signIn("mia")
	b.click("td a", "takings")
	b.click("#edit", "")
	b.fill("sql", "SELECT * FROM read_csv('x.csv')")
	b.click("dialog button", "Save")
	b.see("dialog .notice", "read_csv() is not allowed")
	b.fill("sql", "SELECT sum(amount) * 2 AS total -- "+markup+"\nFROM bronze.orders")
	b.fill("description", markup)
	b.click("dialog button", "Save")
	b.see(".toast", "Proposed")
	b.see(".heading p", markup)
	b.click("nav a", "Proposals")
	b.see(".diff .added", markup)
	st.Equal(t, b.eval(`document.querySelectorAll('main img, main b, button.approve').length`), "0")

	r.clock.Add(time.Hour)
	st.OK(t, r.sched.Tick(r.ctx))
	st.Equal(t, st.Int(t, r.wh, `SELECT total FROM takings`), 20)

	b.signIn("ada")
	b.click("nav a", "Proposals")
	b.click("button.approve", "")
	b.click("dialog button", "Approve")
	b.see(".badge", "Approved")
	b.click("main a", "takings")
	b.see("h2", "approved by ada")
	b.click("#run", "")
	b.see(".toast", "queued")
	st.OK(t, r.sched.Tick(r.ctx))
	st.Equal(t, st.Int(t, r.wh, `SELECT total FROM takings`), 40)
	b.click(".tabs a", "Runs")
	b.see("tr:has(.dot.good)", "By ada")
	b.see("svg.chart title", "succeeded")

	b.click("#trigger", "")
	b.fill("kind", "cron")
	b.click("dialog button", "Save")
	b.see(".stat", "Every day at 03:00 (UTC)")
	for _, c := range [][3]string{
		{"model?model=takings&tab=graph", ".node", "bronze.orders"},
		{"model?model=takings&tab=checks", "h2", "Checks 1 of 1 passed"},
		{"model?model=takings&tab=freshness", "dd", "No deadline"},
		{"model?model=takings&tab=sql", "pre", "* 2"},
		{"lineage?model=bronze.orders&column=amount", ".chip", "takings.total"},
		{"plan", "h2", "revenue"},
		{"runs", "td", "After bronze.orders"},
		{"saved", "td", "Takings"},
		{"audit", ".badge", "Approve"},
		{"models?layer=gold", "tbody tr:only-child", "Falls behind"},
	} {
		b.open(c[0])
		b.see(c[1], c[2])
	}
}
