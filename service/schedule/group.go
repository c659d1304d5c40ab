package schedule

import (
	"cmp"
	"slices"
	"time"
)

// groups sorts the jobs that are due or running, by full name, into those that
// start now. Runs whose models are connected by what they refresh share a group,
// and so an apply and a commit. The oldest group comes first, and parents first within each.
func (g *graph) groups(jobs map[string]*job) [][]string {
	ready := g.ready(jobs)
	written := map[string]bool{}
	for name := range ready {
		refreshed, _ := g.inputs(name, nil)
		for _, name := range append(refreshed, name) {
			written[name] = true
		}
	}
	sets := disjointSets{}
	// nearest holds the written models that a model is or reads, looking through any others.
	nearest := map[string][]string{}
	for _, name := range g.order {
		var above []string
		for _, parent := range g.models[name].DependsOn {
			if g.together(parent, name) {
				above = append(above, nearest[parent]...)
			}
		}
		if !written[name] {
			nearest[name] = slices.Compact(slices.Sorted(slices.Values(above)))
			continue
		}
		nearest[name] = []string{name}
		for _, other := range above {
			sets.join(name, other)
		}
	}
	members := map[string][]string{}
	for _, name := range g.order {
		if ready[name] {
			members[sets.find(name)] = append(members[sets.find(name)], name)
		}
	}
	for name := range ready {
		if _, compiles := g.models[name]; !compiles { // it fails alone
			members[name] = []string{name}
		}
	}
	return oldestFirst(members, jobs)
}

// together reports whether two models may share an apply. One tenant must not
// hold up another, nor a user's model the host's.
func (g *graph) together(a, b string) bool {
	return g.models[a].Namespace == g.models[b].Namespace && g.models[a].Model.OnDemand == g.models[b].Model.OnDemand
}

// ready returns the queued jobs that wait for nothing. A job waits for one above
// it that cannot share its apply, unless that is newer: a busy upstream must not starve its readers.
func (g *graph) ready(jobs map[string]*job) map[string]bool {
	// Each holds the time at which the oldest job above a model was queued: of all, and of those to wait for.
	anyAbove, awaited := map[string]time.Time{}, map[string]time.Time{}
	for _, name := range g.order {
		for _, parent := range g.models[name].DependsOn {
			oldest := anyAbove[parent]
			j := jobs[parent]
			if j != nil {
				oldest = earlier(oldest, j.QueuedAt)
			}
			anyAbove[name] = earlier(anyAbove[name], oldest)
			switch awaited[name] = earlier(awaited[name], awaited[parent]); {
			case !g.together(parent, name):
				awaited[name] = earlier(awaited[name], oldest)
			case j != nil && j.Outcome == Running:
				awaited[name] = earlier(awaited[name], j.QueuedAt)
			}
		}
	}
	ready := map[string]bool{}
	for name, j := range jobs {
		if j.Outcome == Queued && (awaited[name].IsZero() || awaited[name].After(j.QueuedAt)) {
			ready[name] = true
		}
	}
	return ready
}

// earlier takes a zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func oldestFirst(members map[string][]string, jobs map[string]*job) [][]string {
	oldest := map[string]int64{}
	var groups [][]string
	for _, group := range members {
		oldest[group[0]] = jobs[slices.MinFunc(group, func(a, b string) int { return cmp.Compare(jobs[a].ID, jobs[b].ID) })].ID
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b []string) int { return cmp.Compare(oldest[a[0]], oldest[b[0]]) })
	return groups
}

// disjointSets maps a name to another of its set. The one that is not mapped stands for the set.
type disjointSets map[string]string

func (d disjointSets) find(name string) string {
	other, ok := d[name]
	if !ok {
		return name
	}
	d[name] = d.find(other)
	return d[name]
}

func (d disjointSets) join(a, b string) {
	if a, b = d.find(a), d.find(b); a != b {
		d[a] = b
	}
}
