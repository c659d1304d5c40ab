package console

import (
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/names"
)

// maxNodes bounds a drawn graph.
const maxNodes = 120

type node struct {
	row
	// DependsOn holds only models that are in the reply. More counts its neighbours that are not.
	DependsOn []string `json:"dependsOn"`
	More      int      `json:"more,omitempty"`
	// External names the tables that it reads which are no models.
	External []string `json:"external,omitempty"`
}

type graphReply struct {
	// Nodes has parents first.
	Nodes []node `json:"nodes"`
	Total int    `json:"total"`
}

// graph returns the models nearest above and below one, or else the first of all.
func (r *request) graph() (any, error) {
	s, err := r.shape(r.ctx)
	if err != nil {
		return nil, err
	}
	picked := r.seen(s.order)
	reply := graphReply{Nodes: []node{}, Total: len(picked)}
	if r.query.Get("model") != "" {
		m, err := r.subject()
		if err != nil {
			return nil, err
		}
		depth, err := r.number("depth", 3, 20)
		if err != nil {
			return nil, err
		}
		near := r.near(s, m.Name, depth)
		picked = slices.DeleteFunc(picked, func(name string) bool { return !near[name] })
	}
	if picked = picked[:min(len(picked), maxNodes)]; len(picked) == 0 {
		return reply, nil
	}
	statuses, err := r.sched.Statuses(r.ctx, picked...)
	for _, status := range statuses {
		parents := r.seen(s.info[status.Model].DependsOn)
		n := node{row: r.row(s, status, r.models[names.Key(status.Model)]), DependsOn: []string{}, External: s.info[status.Model].External}
		for i, other := range slices.Concat(parents, r.seen(s.children[status.Model])) {
			if !slices.Contains(picked, other) {
				n.More++
			} else if i < len(parents) {
				n.DependsOn = append(n.DependsOn, other)
			}
		}
		reply.Nodes = append(reply.Nodes, n)
	}
	return reply, err
}

func (r *request) near(s *shape, model string, depth int) map[string]bool {
	near := map[string]bool{model: true}
	widen := func(edge []string, next func(string) []string) (wider []string) {
		for _, name := range edge {
			for _, other := range next(name) {
				if !near[other] && len(near) < maxNodes && r.sees(other) {
					near[other], wider = true, append(wider, other)
				}
			}
		}
		return wider
	}
	above, below := []string{model}, []string{model}
	for range depth {
		above = widen(above, func(name string) []string { return s.info[name].DependsOn })
		below = widen(below, func(name string) []string { return s.children[name] })
	}
	return near
}

func (r *request) seenColumns(refs []interlace.ColumnRef) []interlace.ColumnRef {
	return slices.DeleteFunc(append([]interlace.ColumnRef{}, refs...), func(ref interlace.ColumnRef) bool { return !r.sees(ref.Model) })
}

func (r *request) columns() (any, error) {
	m, err := r.subject()
	if err != nil {
		return nil, err
	}
	list, err := interlace.NewPlanner(r.wh, r.reg).Lineage(r.ctx, dag.Selector{Value: m.Name}.String())
	if err != nil {
		return nil, untraceable(err)
	}
	columns := []interlace.ColumnLineage{}
	for _, lineage := range list {
		for _, c := range lineage.Columns {
			c.Sources = r.seenColumns(c.Sources)
			columns = append(columns, c)
		}
	}
	return map[string][]interlace.ColumnLineage{"columns": columns}, nil
}

// untraceable leaves out the details, which may be of a model that the user cannot see.
func untraceable(err error) error {
	if len(interlace.ModelErrors(err)) > 0 {
		return invalid("its columns cannot be traced while it, or a related model, is broken")
	}
	return err
}

func (r *request) impact() (any, error) {
	m, err := r.subject()
	if err != nil {
		return nil, err
	}
	impact, err := interlace.NewPlanner(r.wh, r.reg).Impact(r.ctx, m.Name, r.query.Get("column"))
	if err != nil {
		return nil, untraceable(err)
	}
	return interlace.Impact{Columns: r.seenColumns(impact.Columns), Rows: r.seen(impact.Rows), Whole: r.seen(impact.Whole)}, nil
}

type change struct {
	interlace.Change
	Diff string `json:"diff,omitempty"`
}

type planReply struct {
	Changes []change `json:"changes"`
	Total   int      `json:"total"`
	// Broken is true if some of the models that the user can see cannot be built, and Errors says why.
	Broken bool     `json:"broken,omitempty"`
	Errors []string `json:"errors,omitempty"`
}

func (r *request) plan() (any, error) {
	reply := planReply{Changes: []change{}}
	opts := interlace.PlanOptions{Env: r.sched.Env()}
	if len(r.saved) > 0 {
		opts.Select = []string{"*", "tag:" + govern.Tag}
	}
	planner := interlace.NewPlanner(r.wh, r.reg)
	plan, err := planner.Plan(r.ctx, opts)
	if faults := interlace.ModelErrors(err); len(faults) > 0 {
		for _, fault := range faults {
			if r.sees(fault.Model) && len(reply.Errors) < 100 {
				reply.Broken = true
				reply.Errors = append(reply.Errors, r.text(fault.Model, fault.Error()))
			}
		}
		opts.KeepGoing = true // one broken model must not hide the changes to the others
		plan, err = planner.Plan(r.ctx, opts)
	}
	if err != nil {
		return nil, err
	}
	changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(c interlace.Change) bool {
		return !r.sees(c.Model) && (c.Kind != interlace.Removed || !r.visible(c.Model))
	})
	reply.Total = len(changes)
	changes, err = page(r, changes)
	for _, c := range changes {
		c.Reason = r.text(c.Model, c.Reason)
		c.Transfers = r.names(c.Transfers)
		shown := change{Change: c}
		if c.Kind != interlace.Removed { // which may have been private
			shown.Diff = plan.Diff(c.Model)
		}
		reply.Changes = append(reply.Changes, shown)
	}
	return reply, err
}
