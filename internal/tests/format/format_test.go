package format

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/service/schedule"
)

func TestStoredFormats(t *testing.T) {
	eachHome(t, func(t *testing.T, newHome func(*testing.T) home) {
		if *update {
			write(t, newHome(t))
		}
		for format := 1; format <= state.Format; format++ {
			t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
				h := start(t, unpack(t, newHome(t), format), day(4), "third")
				_, contents := h.home.stored(format)
				if diff := udiff.Unified("written", "read", string(get(os.ReadFile(contents))(h)), h.describe()); diff != "" {
					t.Error(diff)
				}
				h.findsNothingToRebuild()
				h.rollsBack()
				h.finishesWhatWaits()
				h.refreshes()
				h.runsServices()
				h.goesOn()
			})
		}
	})
}

func TestNewerStateIsRefused(t *testing.T) {
	eachHome(t, func(t *testing.T, newHome func(*testing.T) home) {
		h := start(t, unpack(t, newHome(t), state.Format), day(4), "third")
		h.exec(`UPDATE _interlace.format SET version = version + 1`)
		h.must(h.wh.Close())
		_, err := interlace.Open(t.Context(), h.home.config())
		if !errors.Is(err, interlace.ErrNewerState) {
			t.Fatalf("got %v", err)
		}
	})
}

// The first release recorded no settings, so the stored warehouse stands for one built under any.
func TestAnUpgradeKeepsTheSettingsThatItFinds(t *testing.T) {
	file := duckDB{dir: t.TempDir()}
	unpack(t, file, 1)
	divides := map[string]string{"integer_division": "true"}
	for _, step := range []struct {
		settings map[string]string
		rebuilds bool
	}{{divides, false}, {nil, true}, {map[string]string{"default_order": "desc"}, true}, {divides, false}} {
		file.settings = step.settings
		h := start(t, file, day(4), "third")
		plan := get(interlace.NewPlanner(h.wh, h.reg).Plan(t.Context(), interlace.PlanOptions{Select: []string{"label"}}))(h)
		if rebuilds := len(plan.Changes) > 0; rebuilds != step.rebuilds {
			t.Errorf("with %v:\n%s", step.settings, plan)
		}
		h.must(h.wh.Close())
	}
}

// unpack fills an empty home with the stored warehouse of a format.
func unpack(t *testing.T, home home, format int) home {
	h := &host{t: t}
	warehouse, _ := home.stored(format)
	packed := get(os.Open(warehouse))(h)
	defer packed.Close()
	h.must(home.restore(t.Context(), get(io.ReadAll(get(gzip.NewReader(packed))(h)))(h)))
	return home
}

func (h *host) want(query, rows string) {
	h.t.Helper()
	if got := h.rows(query); got != rows {
		h.t.Errorf("%s\n got %s\nwant %s", query, got, rows)
	}
}

func (h *host) wantSent(rows ...string) {
	h.t.Helper()
	slices.Sort(h.sent)
	if !slices.Equal(h.sent, rows) {
		h.t.Errorf("the sink got %q, want %q", h.sent, rows)
	}
	h.sent = nil
}

func (h *host) findsNothingToRebuild() {
	for text, opts := range map[string]interlace.PlanOptions{"third": {}, "sandbox": sandbox} {
		h.must(h.reg.Replace(label(text)))
		if plan := get(interlace.NewPlanner(h.wh, h.reg).Plan(h.t.Context(), opts))(h); len(plan.Changes) > 0 {
			h.t.Fatalf("an upgrade would rebuild:\n%s", plan)
		}
	}
	h.must(h.reg.Replace(label("third")))
}

func (h *host) rollsBack() {
	get(h.wh.Rollback(h.t.Context(), interlace.RollbackOptions{To: 2}))(h)
	h.want(`SELECT * FROM main.label`, "[second]")
	get(h.wh.Rollback(h.t.Context(), interlace.RollbackOptions{}))(h)
	h.want(`SELECT * FROM main.label`, "[third]")
	h.want(`SELECT * FROM dev__main.label`, "[sandbox]")
}

// finishesWhatWaits refreshes with no new sales, so only events and queued changes are left to do.
func (h *host) finishesWhatWaits() {
	// The file was not copied, and every refresh runs statements, fetches and governed models.
	due := []string{"web.clicks", "out.file", "out.statement", "f.fetched", "team.target"}
	for _, m := range h.build(interlace.PlanOptions{Refresh: true}).Models {
		if m.Status == interlace.Built && !slices.Contains(due, m.Model) {
			h.t.Errorf("%s was built, with no new input: %s", m.Model, m.Reason)
		}
	}
	h.want(`SELECT page FROM web.clicks`, "[/taken] [/waiting]")
	h.wantSent("insert[3 3]", "update_postimage[1 300]", "update_preimage[1 200]")

	get(h.wh.RetryDeadLetters(h.t.Context(), interlace.Prod, "out.pushed"))(h)
	h.build(interlace.PlanOptions{Refresh: true, Select: []string{"out.pushed"}})
	h.wantSent("insert[2 2]")
}

// refreshes adds a day. Only a strategy that has kept its place gives these rows and counts.
func (h *host) refreshes() {
	h.sell(4)
	res := h.build(interlace.PlanOptions{Refresh: true})
	for _, table := range strings.Fields("s.view s.merge s.delta s.full_merge s.hash_merge s.delete_insert s.tracked f.from_yaml main.from_block delivered") {
		h.want(`SELECT id, amount FROM `+table, "[1 400] [2 2] [3 3] [4 4]")
	}
	for _, table := range strings.Fields("s.windowed s.cursor s.watermark") {
		h.want(`SELECT id, amount = 400 FROM `+table, "[1 false] [2 false] [3 false] [4 false]")
	}
	for _, table := range strings.Fields("s.append s.go loads") {
		h.want(`SELECT * FROM `+table, "[1] [2] [3] [4]")
	}
	h.want(`SELECT amount, extract(day FROM _valid_from)::INTEGER AS since, extract(day FROM _valid_to)::INTEGER AS until FROM s.scd WHERE id = 1`, "[100 2 3] [200 3 4] [300 4 5] [400 5 <nil>]")
	h.want(`SELECT amount, valid_from_snapshot FROM s.numbered WHERE id = 1`, "[100 1] [200 2] [300 3] [400 4]")
	h.want(`SELECT DISTINCT n FROM stated`, "[1] [2] [3] [4]")
	h.want(`SELECT * FROM f.fetched`, "[1] [2] [3] [4] [5]")
	h.want(`SELECT * FROM s.custom`, "[4 4]")
	h.want(`SELECT * FROM s.replace WHERE id = 4`, "[4 8 bob!]")
	h.want(`SELECT * FROM f.from_lines WHERE id = 4`, "[4 south]")
	h.want(`SELECT * FROM ann.shop__sales`, "[1 600] [3 4.5]")
	h.want(`SELECT page FROM web.clicks`, "[/taken] [/waiting]")
	h.wantSent("insert[4 4]", "update_postimage[1 400]", "update_preimage[1 300]")

	// The stored hashes still match the rows that have not changed.
	if m, _ := res.Model("s.hash_merge"); m.Inserted != 1 || m.Updated != 1 {
		h.t.Errorf("s.hash_merge: %+v", m)
	}
	if m, _ := res.Model("s.delta"); !m.Delta {
		h.t.Errorf("s.delta read its whole input: %s", m.Reason)
	}
}

func (h *host) runsServices() {
	ctx := h.t.Context()
	h.must(h.gov.Approve(ctx, "ada", get(h.gov.Proposals(ctx, "ada"))(h)[0].ID, ""))
	h.must(h.sched.Tick(ctx))
	h.want(`SELECT * FROM team.target`, "[120]")
	for _, model := range []string{"s.scd", "s.replace", "team.target"} {
		if run := get(h.sched.Status(ctx, model))(h).LastRun; run == nil || run.Outcome != schedule.Succeeded || !run.FinishedAt.Equal(h.now) {
			h.t.Errorf("%s was due, and its last run is %+v", model, run)
		}
	}
	if dropped := get(h.wh.GC(ctx, interlace.GCOptions{}))(h).Dropped; len(dropped) != 3 {
		h.t.Errorf("two labels and a target are old, but gc dropped %v", dropped)
	}
	h.describe() // every view can still be read
}

// goesOn takes an event and two more days, now that every table has been written by this version.
func (h *host) goesOn() {
	h.click("/new")
	for n := 5; n <= 6; n++ {
		h.sell(n)
		h.build(interlace.PlanOptions{Refresh: true})
	}
	for _, table := range strings.Fields("s.merge s.delta s.full_merge s.tracked s.windowed s.cursor delivered") {
		h.want(`SELECT id, amount FROM `+table, "[1 600] [2 2] [3 3] [4 4] [5 5] [6 6]")
	}
	h.want(`SELECT id, a FROM s.replace`, "[1 1200] [2 4] [3 6] [4 8] [5 10] [6 12]")
	h.want(`SELECT page FROM web.clicks`, "[/new] [/taken] [/waiting]")
	h.wantSent("insert[5 5]", "insert[6 6]",
		"update_postimage[1 500]", "update_postimage[1 600]", "update_preimage[1 400]", "update_preimage[1 500]")
	get(h.wh.Verify(h.t.Context(), h.reg, interlace.VerifyOptions{}))(h)
}
