package console

import (
	"errors"
	"math"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/schedule"
)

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
		if runs, err = r.sched.Runs(r.ctx, filter); err != nil {
			return nil, err
		}
	}
	if len(r.hidden) == 0 && r.Visible == nil {
		return map[string][]schedule.Run{"runs": runs}, nil
	}
	s, err := r.shape(r.ctx)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		runs[i] = r.shownRun(s, run)
	}
	return map[string][]schedule.Run{"runs": runs}, nil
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
