package console

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/schedule"
)

type sessionReply struct {
	User    string   `json:"user"`
	Operate bool     `json:"operate"`
	Title   string   `json:"title"`
	Env     string   `json:"env"`
	Layers  []string `json:"layers"`
	// Role is empty if the user has none, or there is no governor.
	Role    string `json:"role,omitempty"`
	Pending int    `json:"pending"`
}

func (r *request) session() (any, error) {
	reply := sessionReply{User: r.User, Operate: r.Operate, Title: r.opts.Title, Env: r.sched.Env(), Layers: append([]string{}, r.layers...)}
	if r.opts.Governor == nil {
		return reply, nil
	}
	role, err := r.opts.Governor.Role(r.ctx, r.User)
	if err != nil || role == 0 {
		return reply, err
	}
	list, err := r.proposals()
	reply.Role, reply.Pending = role.String(), len(slices.DeleteFunc(list, func(p govern.Proposal) bool { return p.State != govern.Pending }))
	return reply, err
}

// row is a model in a list.
type row struct {
	schedule.Status
	Description string `json:"description,omitempty"`
	Layer       string `json:"layer,omitempty"`
	Cadence     string `json:"cadence"`
	// Behind holds the scheduled models that it reads, if it is manual.
	Behind []string `json:"behind,omitempty"`
	// Fault says why it does not compile.
	Fault string `json:"fault,omitempty"`
}

func (r *request) row(s *shape, status schedule.Status, m *interlace.Model) row {
	return row{Status: status, Description: m.Description, Layer: r.layerOf(m), Cadence: status.Trigger.String(), Behind: r.seen(s.lagging[m.Name]), Fault: s.faults[m.Name]}
}

func failing(s *shape, status schedule.Status) bool {
	return status.LastRun != nil && status.LastRun.Outcome == schedule.Failed || status.Problem != "" || s.faults[status.Model] != ""
}

type modelsReply struct {
	Models []row `json:"models"`
	// Total counts the matches, and Counts all the models, by each value of the show parameter.
	Total  int            `json:"total"`
	Counts map[string]int `json:"counts"`
}

func (r *request) listModels() (any, error) {
	statuses, err := r.sched.Statuses(r.ctx)
	if err != nil {
		return nil, err
	}
	s, err := r.shape(r.ctx)
	if err != nil {
		return nil, err
	}
	reply := modelsReply{Models: []row{}, Counts: map[string]int{"all": 0, "active": 0, "overdue": 0, "failing": 0}}
	show, layer, words := r.query.Get("show"), r.query.Get("layer"), strings.Fields(strings.ToLower(r.query.Get("q")))
	if _, known := reply.Counts[show]; !known && show != "" {
		return nil, invalid("show must be all, active, overdue or failing")
	}
	byLayer := map[string][]schedule.Status{}
	for _, status := range statuses {
		m := r.models[names.Key(status.Model)]
		if m == nil {
			continue
		}
		shown := show == ""
		count := func(kind string, is bool) {
			if is {
				reply.Counts[kind]++
				shown = shown || kind == show
			}
		}
		count("all", true)
		count("active", status.State != schedule.Idle)
		count("overdue", status.Overdue)
		count("failing", failing(s, status))
		if in := r.layerOf(m); shown && (layer == "" || in == layer) && matches(m, words) {
			byLayer[in] = append(byLayer[in], status)
		}
	}
	statuses = nil
	for _, in := range append(slices.Clone(r.layers), "") {
		statuses = append(statuses, byLayer[in]...)
	}
	reply.Total = len(statuses)
	statuses, err = page(r, statuses)
	for _, status := range statuses {
		reply.Models = append(reply.Models, r.row(s, status, r.models[names.Key(status.Model)]))
	}
	return reply, err
}

func matches(m *interlace.Model, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool {
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		return !has(m.Name) && !has(m.Description) && !has(m.Owner) && !slices.ContainsFunc(m.Tags, has)
	})
}

type declaredCheck struct {
	Name     string         `json:"name"`
	Severity check.Severity `json:"severity"`
}

type modelReply struct {
	row
	Strategy string          `json:"strategy,omitempty"`
	Owner    string          `json:"owner,omitempty"`
	SQL      string          `json:"sql,omitempty"`
	Declared []declaredCheck `json:"declared"`
	Stats    schedule.Stats  `json:"stats"`
	Saved    *govern.Saved   `json:"saved,omitempty"`
}

func (r *request) model() (any, error) {
	m, err := r.subject()
	if err != nil {
		return nil, err
	}
	status, err := r.sched.Status(r.ctx, m.Name)
	if err != nil {
		return nil, err
	}
	s, err := r.shape(r.ctx)
	if err != nil {
		return nil, err
	}
	reply := modelReply{row: r.row(s, status, m), Strategy: s.info[m.Name].Strategy, Owner: m.Owner, SQL: m.SQL, Declared: []declaredCheck{}}
	if len(m.Secrets) > 0 { // they may be there in quoted form, so masking is not enough
		reply.SQL = "-- This model's SQL holds a secret, so it is not shown."
	}
	if reply.Saved = r.saved[names.Key(m.Name)]; reply.Saved != nil {
		reply.SQL = reply.Saved.SQL
	}
	for _, c := range m.Checks {
		reply.Declared = append(reply.Declared, declaredCheck{c.Label(), c.Severity})
	}
	reply.Stats, err = r.sched.Stats(r.ctx, m.Name, 0)
	return reply, err
}

// tile is what a host's dashboard shows about the model behind a chart.
type tile struct {
	Model        string    `json:"model"`
	Overdue      bool      `json:"overdue"`
	LastSuccess  time.Time `json:"lastSuccess,omitzero"`
	ChecksPassed int       `json:"checksPassed"`
	ChecksTotal  int       `json:"checksTotal"`
	Checks       string    `json:"checks"`
}

func (r *request) status() (any, error) {
	models := r.query["model"]
	if len(models) == 0 {
		return nil, invalid("name one model or more, as in status?model=a&model=b")
	}
	for _, name := range models {
		if _, err := r.find(name); err != nil {
			return nil, err
		}
	}
	statuses, err := r.sched.Statuses(r.ctx, models...)
	var tiles []tile
	for _, s := range statuses {
		tiles = append(tiles, tile{s.Model, s.Overdue, s.LastSuccess, s.ChecksPassed, s.ChecksTotal, fmt.Sprintf("Checks %d of %d passed", s.ChecksPassed, s.ChecksTotal)})
	}
	return map[string][]tile{"models": tiles}, err
}

func (r *request) runs() (any, error) {
	models, err := r.scope()
	if err != nil {
		return nil, err
	}
	before, err := r.number("before", 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	filter := schedule.RunFilter{Models: models, Before: int64(before)}
	if len(models) > 0 && r.query.Get("model") == "" {
		if filter.Pipelines, err = r.pipelines(); err != nil {
			return nil, err
		}
	}
	runs := []schedule.Run{}
	if models == nil || len(models) > 0 {
		runs, err = r.sched.Runs(r.ctx, filter)
	}
	return map[string][]schedule.Run{"runs": runs}, err
}

// pipelines returns the visible ones that the user's models wait for.
func (r *request) pipelines() (list []string, err error) {
	statuses, err := r.sched.Statuses(r.ctx)
	for _, status := range statuses {
		if r.sees(status.Model) {
			list = append(list, status.Trigger.Pipelines...)
		}
	}
	list = slices.DeleteFunc(list, func(name string) bool { return !r.visible(name) })
	return slices.Compact(slices.Sorted(slices.Values(list))), err
}

func (r *request) daily() (any, error) {
	models, err := r.scope()
	if err != nil {
		return nil, err
	}
	count, err := r.number("days", 7, 366)
	if err != nil {
		return nil, err
	}
	days := []schedule.Day{}
	if models == nil || len(models) > 0 {
		days, err = r.sched.Daily(r.ctx, count, models...)
	}
	return map[string][]schedule.Day{"days": days}, err
}

// historyReply has the versions of a governed model. For any other it has the
// generations that changed it.
type historyReply struct {
	Versions    []govern.Version       `json:"versions,omitempty"`
	Generations []interlace.Generation `json:"generations,omitempty"`
}

func (r *request) history() (any, error) {
	m, err := r.subject()
	if err != nil {
		return nil, err
	}
	var reply historyReply
	if s := r.saved[names.Key(m.Name)]; s != nil {
		reply.Versions, err = r.opts.Governor.Versions(r.ctx, r.User, s.ID)
		return reply, err
	}
	generations, err := r.wh.Generations(r.ctx, r.sched.Env())
	if errors.Is(err, interlace.ErrNotFound) { // nothing has been built yet
		return reply, nil
	}
	for _, g := range slices.Backward(generations) {
		if slices.Contains(g.Models, m.Name) {
			g.Models = []string{m.Name}
			reply.Generations = append(reply.Generations, g)
		}
	}
	return reply, err
}
