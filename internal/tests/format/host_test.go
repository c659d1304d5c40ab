package format

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	internal "github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/project"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/schedule"
)

// host is the program that wrote the warehouse, and now opens it again.
type host struct {
	t     *testing.T
	home  home
	wh    *interlace.Warehouse
	reg   *interlace.Registry
	sched *schedule.Scheduler
	gov   *govern.Governor
	now   time.Time
	// answer is the sink's to each row, and sent has the rows that it accepted.
	answer func(push.Row) push.Status
	sent   []string
}

func start(t *testing.T, home home, now time.Time, labelled string) *host {
	h := &host{t: t, home: home, reg: interlace.NewRegistry(), now: now, answer: func(push.Row) push.Status { return push.OK }}
	ctx, log := t.Context(), slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	cfg := home.config()
	cfg.Logger = log
	cfg.Now = func() time.Time { return h.now }
	var err error
	h.wh, err = interlace.Open(ctx, cfg)
	h.must(err)
	t.Cleanup(func() { h.must(h.wh.Close()) })

	p, err := project.Load(files, project.Options{Connector: connector.New(files, connector.Options{})})
	h.must(err)
	h.must(p.Register(h.reg.Scope))
	h.must(h.reg.DefineMacros(macros))
	h.must(home.register(h.reg))
	h.must(h.reg.Register(append(models(h), label(labelled))...))
	h.must(h.reg.Namespace("ann", tenantParams).Set(tenantModel))

	h.sched, err = schedule.New(ctx, h.wh, h.reg, schedule.Options{Logger: log, Workers: 1})
	h.must(err)
	roles := map[string]govern.Role{"mia": govern.Member, "ada": govern.Admin}
	h.gov, err = govern.New(ctx, h.wh, h.reg, h.sched, govern.Options{
		Namespace: "team", Role: func(_ context.Context, user string) (govern.Role, error) { return roles[user], nil },
	})
	h.must(err)
	return h
}

func (h *host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) Send(_ context.Context, b *push.Batch) (results []push.Result, _ error) {
	for _, row := range b.Rows {
		status := h.answer(row)
		if status == push.OK {
			h.sent = append(h.sent, fmt.Sprint(row.Change, row.Values))
		}
		results = append(results, push.Result{Status: status, Message: "says the sink"})
	}
	return results, nil
}

func (h *host) exec(sql string, args ...any) {
	h.t.Helper()
	_, err := h.wh.DB().ExecContext(h.t.Context(), sql, args...)
	h.must(err)
}

// sell adds day n's sale, changes the first day's, and moves the clock to the day after.
func (h *host) sell(n int) {
	h.exec(`INSERT INTO sales VALUES ($1, $2, $3, $4)`, n, day(n), []string{"bob", "ann"}[n%2], n)
	h.exec(`UPDATE sales SET amount = $1 WHERE id = 1`, 100*n)
	h.now = day(n + 1)
}

func (h *host) build(opts interlace.PlanOptions) *interlace.Result {
	h.t.Helper()
	res, err := interlace.NewExecutor(h.wh, interlace.ExecutorOptions{}).Build(h.t.Context(), h.reg, opts)
	if h.answer(push.Row{Change: push.Insert}) == push.OK || !errors.Is(err, push.ErrFailed) {
		h.must(err)
	}
	return res
}

// rows returns a query's rows as sorted text.
func (h *host) rows(query string) string {
	h.t.Helper()
	reader, err := internal.EnginesOf(h.wh).Home.Read(h.t.Context(), query)
	h.must(err)
	r := relation.New(query, func(context.Context) (array.RecordReader, error) { return reader, nil })
	var lines []string
	for values, err := range relation.Values(h.t.Context(), r) {
		h.must(err)
		lines = append(lines, strings.ReplaceAll(fmt.Sprint(values), " +0000 UTC", ""))
	}
	h.must(r.Close())
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// describe reads all that the warehouse holds, through the public API.
func (h *host) describe() string {
	ctx, out := h.t.Context(), &strings.Builder{}
	line := func(values ...any) { fmt.Fprintln(out, values...) }
	stamp := func(t time.Time) string { return t.UTC().Format(time.DateTime) }

	for _, env := range get(h.wh.Environments(ctx))(h) {
		line("environment", env.Name, env.Models, env.Generation)
		for _, g := range get(h.wh.Generations(ctx, env.Name))(h) {
			line("generation", g.Number, stamp(g.At), g.Models)
		}
		for _, p := range get(h.wh.Published(ctx, env.Name))(h) {
			line("model", p.Model, p.Fingerprint, stamp(p.BuiltAt), p.View)
			if p.View.Table != "" {
				line("\t" + h.rows(`SELECT * FROM `+get(h.wh.Name(ctx, env.Name, p.Model))(h)))
			}
		}
	}
	for _, d := range get(h.wh.DeadLetters(ctx, interlace.Prod, "out.pushed"))(h) {
		line("dead letter", d.Seq, d.ID, d.Change, d.Values, d.Message, d.Superseded)
	}
	for _, s := range get(h.sched.Statuses(ctx))(h) {
		if tr := s.Trigger; !tr.Manual() {
			line("trigger", s.Model, tr.Cron, tr.Every, tr.Models, s.State, s.Paused, s.Deadline, stamp(s.NextRun))
		}
	}
	for _, r := range get(h.sched.Runs(ctx, schedule.RunFilter{}))(h) {
		line("run", r.ID, r.Model+r.Pipeline, r.Outcome, r.Cause, r.By, stamp(r.QueuedAt))
	}
	for _, s := range get(h.gov.List(ctx, "ada"))(h) {
		line("saved", s.ID, s.Model, s.Author, s.RunAs, s.Version, len(s.Checks))
		for _, v := range get(h.gov.Versions(ctx, "ada", s.ID))(h) {
			line("version", v.Number, v.Author, v.SQL)
		}
	}
	for _, p := range get(h.gov.Proposals(ctx, "ada"))(h) {
		line("proposal", p.ID, p.Model, p.Author, p.Base, p.State, p.SQL)
	}
	for _, a := range get(h.gov.Audit(ctx, "ada", 0))(h) {
		line("audit", a.ID, a.User, a.Action, stamp(a.At))
	}
	return out.String()
}

// get takes a call's two results, and gives the first once the host has checked the second.
func get[T any](value T, err error) func(*host) T {
	return func(h *host) T {
		h.t.Helper()
		h.must(err)
		return value
	}
}
