package console

import (
	"fmt"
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
	// Retention is how long old versions are kept. Zero means for good.
	Retention time.Duration `json:"retention,omitempty"`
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
	if reply.Retention, err = r.opts.Governor.Retention(r.ctx); err != nil {
		return nil, err
	}
	list, err := r.proposals()
	reply.Role = role.String()
	reply.Pending = len(slices.DeleteFunc(list, func(p govern.Proposal) bool { return p.State != govern.Pending }))
	return reply, err
}

// row is a model in a list.
type row struct {
	schedule.Status
	// Title is the name that a governed model's users gave it.
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Layer       string `json:"layer,omitempty"`
	Cadence     string `json:"cadence"`
	// Behind holds the scheduled models that it reads, if it is manual.
	Behind []string `json:"behind,omitempty"`
	// Fault says why it does not compile.
	Fault string `json:"fault,omitempty"`
}

func (r *request) row(s *shape, status schedule.Status, m *interlace.Model) row {
	status = r.shownStatus(s, status)
	return row{
		Status: status, Title: r.title(m), Description: m.Description, Layer: r.layerOf(m), Cadence: status.Trigger.String(),
		Behind: r.seen(s.lagging[m.Name]), Fault: r.text(m.Name, s.faults[m.Name]),
	}
}

func (r *request) title(m *interlace.Model) string {
	if s := r.saved[names.Key(m.Name)]; s != nil && s.Name != s.Table {
		return s.Name
	}
	return ""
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
		if in := r.layerOf(m); shown && (layer == "" || in == layer) && r.matches(m, words) {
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

func (r *request) matches(m *interlace.Model, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool {
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		return !has(m.Name) && !has(r.title(m)) && !has(m.Description) && !has(m.Owner) && !slices.ContainsFunc(m.Tags, has)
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
	// ChecksLine sums up the results of its checks.
	ChecksLine string `json:"checksLine"`
	// Readable is true if the user may read its rows.
	Readable bool `json:"readable"`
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
	reply := modelReply{row: r.row(s, status, m), Strategy: s.info[m.Name].Strategy, Owner: m.Owner, SQL: m.SQL, Declared: []declaredCheck{}, ChecksLine: checksLine(status)}
	if len(m.Secrets) > 0 { // they may be there in quoted form, so masking is not enough
		reply.SQL = "-- This model's SQL holds a secret, so it is not shown."
	}
	if reply.Saved = r.saved[names.Key(m.Name)]; reply.Saved != nil {
		reply.SQL = reply.Saved.SQL
	}
	for _, c := range m.Checks {
		reply.Declared = append(reply.Declared, declaredCheck{c.Label(), c.Severity})
	}
	if reply.Readable, err = r.mayRead(m); err != nil {
		return nil, err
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
	// NotRefreshed names the inputs that nothing refreshes, which may hold it back however fresh it is.
	NotRefreshed []string `json:"notRefreshed,omitempty"`
}

// checksLine does not count a check that has not run as one that failed.
func checksLine(s schedule.Status) string {
	line := fmt.Sprintf("Checks %d of %d passed", s.ChecksPassed, s.ChecksTotal)
	switch unrun := s.ChecksTotal - len(s.Checks); {
	case unrun == 0:
		return line
	case len(s.Checks) == 0:
		return "Checks not run yet"
	default:
		return fmt.Sprintf("%s, %d not run yet", line, unrun)
	}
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
		tiles = append(tiles, tile{s.Model, s.Overdue, s.LastSuccess, s.ChecksPassed, s.ChecksTotal, checksLine(s), r.names(s.NotRefreshed)})
	}
	return map[string][]tile{"models": tiles}, err
}
