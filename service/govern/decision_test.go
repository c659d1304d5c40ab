package govern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

var idIsThere = Check{Kind: CheckNotNull, Columns: []string{"id"}}

// logged returns the audit log, oldest first, a line an entry.
func (r *rig) logged() string {
	r.t.Helper()
	entries, err := r.Audit(r.ctx, "oli", 0)
	st.OK(r.t, err)
	var text string
	for _, e := range slices.Backward(entries) {
		text += strings.TrimSpace(fmt.Sprintln(e.User, e.Action, e.Detail)) + "\n"
	}
	return text
}

func (r *rig) contains(text, part string) {
	r.t.Helper()
	if !strings.Contains(text, part) {
		r.t.Fatalf("%q is not in:\n%s", part, text)
	}
}

func TestEveryFieldNeedsTheVersion(t *testing.T) {
	r := newRig(t)
	st.OK(t, r.SetLayers(r.ctx, "ada", "gold"))
	id := r.create("mia", table("t", `FROM raw.orders`)).ID
	for _, change := range []func(*Definition){
		func(d *Definition) { d.Checks = []Check{idIsThere} },
		func(d *Definition) { d.Checks[0].Severity = new(check.Warn) },
		func(d *Definition) { d.Name = "Orders" },
		func(d *Definition) { d.Layer = "gold" },
		func(d *Definition) { d.Shared = false },
	} {
		opened := r.get(id)
		r.edit("ada", id, change)
		opened.Description = "mine"
		_, err := r.Edit(r.ctx, "mia", id, opened.Version, opened.Definition)
		st.Is(t, err, ErrOutOfDate)
	}
	r.edit("mia", id, func(*Definition) {})
	versions, err := r.Versions(r.ctx, "mia", id)
	st.OK(t, err)
	st.Equal(t, fmt.Sprint(versions[0].Number, versions[0].Changed), "6 [visibility]")
}

func TestAMemberCannotRemoveAScheduledModelsCheck(t *testing.T) {
	r := newRig(t)
	d := table("t", `SELECT NULL::INT AS id`)
	d.Checks = []Check{idIsThere}
	s := r.create("mia", d)
	r.hourly("ada", s)
	p := r.edit("mia", s.ID, func(d *Definition) { d.Checks = nil })
	r.contains(p.Diff, `--- check not_null "id" (error)`)
	r.tick(s, schedule.Failed)
	st.OK(t, r.Reject(r.ctx, "ada", p.ID, ""))
	r.tick(s, schedule.Failed)

	p = r.edit("mia", s.ID, func(d *Definition) { d.Checks[0].Severity = new(check.Warn) })
	r.edit("max", s.ID, func(d *Definition) { d.Description = "This outdates no proposal." })
	st.OK(t, r.Approve(r.ctx, "ada", p.ID, ""))
	r.tick(s, schedule.Succeeded)
	r.contains(r.logged(), "mia propose removes check not_null \"id\" (error)\nada reject\n")
}

func TestCodeOfTheFirstReleaseLeavesTheOtherChecks(t *testing.T) {
	now := Definition{Checks: []Check{{Kind: CheckSQL, SQL: "new"}, idIsThere}}
	st.Equal(t, now.with(Code{SQL: "q", Checks: []Check{{Kind: CheckSQL, SQL: "old"}}}).code().text(),
		"q\n\n-- check not_null \"id\" (error)\n-- check sql (error)\nold\n")
}

func TestASecondProposalReplacesTheFirstOpenly(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `SELECT 1 AS n`))
	r.hourly("ada", s)
	first := r.edit("mia", s.ID, sqlTo(`SELECT 2 AS n`))
	st.Equal(t, r.edit("mia", s.ID, sqlTo(`SELECT 2 AS n`)).ID, first.ID)
	st.Equal(t, r.edit("max", s.ID, sqlTo(`SELECT 4 AS n`)).Replaces, 0)
	second := r.edit("mia", s.ID, sqlTo(`SELECT 3 AS n`))
	st.Equal(t, second.Replaces, first.ID)
	st.OK(t, r.Reject(r.ctx, "mia", second.ID, ""))
	list, err := r.Proposals(r.ctx, "ada")
	st.OK(t, err)
	st.Equal(t, fmt.Sprint(list[0].State, " ", list[1].State, " ", list[2].State), "pending withdrawn replaced")
}

func TestAModelThatTriggersAnotherCannotBeDeleted(t *testing.T) {
	r := newRig(t)
	first, next := r.create("mia", table("first", `SELECT 1 AS n`)), r.create("ada", table("next", `SELECT 2 AS n`))
	st.OK(t, r.Schedule(r.ctx, "ada", next.ID, next.Version, schedule.Trigger{Models: []string{"first"}}))
	st.Is(t, r.Delete(r.ctx, "mia", first.ID), interlace.ErrInvalid)
	st.OK(t, r.Schedule(r.ctx, "ada", next.ID, next.Version, schedule.Trigger{}))
	st.OK(t, r.Delete(r.ctx, "mia", first.ID))
}

func TestAModelThatOthersReadStaysShared(t *testing.T) {
	r := newRig(t)
	base := r.create("mia", table("base", `SELECT 1 AS n`))
	r.create("max", table("top", `FROM base`))
	base.Shared = false
	_, err := r.Edit(r.ctx, "mia", base.ID, base.Version, base.Definition)
	st.Is(t, err, interlace.ErrInvalid)
}

func TestWhatAnOwnerApprovesRuns(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", statement("job", `INSERT INTO mart.sink FROM raw.orders`))
	r.hourly("ada", s)
	r.tick(s, schedule.Succeeded)
	st.OK(t, r.Approve(r.ctx, "oli", r.edit("mia", s.ID, sqlTo(`DELETE FROM mart.sink WHERE id < 0`)).ID, ""))
	st.Equal(t, r.get(s.ID).RunAs, "ada")
	st.OK(t, r.Approve(r.ctx, "oli", r.edit("mia", s.ID, sqlTo(`TRUNCATE mart.sink`)).ID, ""))
	r.tick(s, schedule.Succeeded)
	r.want(`SELECT count(*) FROM mart.sink`, 0)
}

func TestTheHostsBuildLeavesUsersModelsAlone(t *testing.T) {
	r := newRig(t)
	s := r.create("ada", statement("job", `INSERT INTO mart.sink SELECT count(*), 1 FROM mart.sink`))
	r.run("ada", s, schedule.Succeeded)
	r.create("mia", table("unrun", `SELECT 1 AS n`))
	res, err := r.wh.Build(r.ctx, r.reg)
	st.OK(t, err)
	st.Equal(t, len(res.Models), 3)
	r.want(`SELECT count(*) FROM mart.sink`, 1)
}

const endless = `SELECT sum(hash(a.range + b.range)) AS n FROM range(1000000000) a, range(1000000000) b`

func TestRunsHaveATimeLimit(t *testing.T) {
	r := newRig(t)
	st.Equal(t, r.model(&Saved{}).Timeout, 15*time.Minute)
	r.adjust = func(o *Options) { o.RunTimeout = 50 * time.Millisecond }
	r = r.replica()
	s := r.create("ada", table("slow", endless))
	r.run("ada", s, schedule.Failed)
	status, err := r.sched.Status(r.ctx, s.Model)
	st.OK(t, err)
	st.Equal(t, status.LastRun.Message, "acme.slow was stopped at its time limit of 50ms")
}

func TestOperationsAreAudited(t *testing.T) {
	r := newRig(t)
	s := r.create("mia", table("t", `SELECT 1 AS n`))
	r.hourly("ada", s)
	st.Is(t, r.Pause(r.ctx, "mia", s.ID), ErrForbidden)
	st.OK(t, r.Pause(r.ctx, "ada", s.ID))
	st.OK(t, r.Resume(r.ctx, "oli", s.ID))
	st.OK(t, r.Cancel(r.ctx, "ada", s.ID))
	st.OK(t, r.SetDeadline(r.ctx, "ada", s.ID, 2*time.Hour))
	st.Equal(t, r.logged(), "mia create\nada schedule Every hour\nada pause\noli resume\nada cancel\nada schedule deadline: 2 hours\n")
}
