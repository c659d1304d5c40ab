package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/interlace-go/interlace/service/internal/names"
)

// member is a model whose run can start.
type member struct {
	name string
	// follows is set if it has no run queued yet: it is the member whose success would queue one.
	follows string
}

// groups sorts the jobs that are due or running, by full name, into those that
// start now. Runs whose models are connected by what they refresh share a group,
// and so an apply. The oldest group comes first, and parents first within each.
func (g *graph) groups(jobs map[string]*job) [][]member {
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
	members := map[string][]member{}
	for _, name := range g.order {
		if m, ok := ready[name]; ok {
			members[sets.find(name)] = append(members[sets.find(name)], m)
		}
	}
	for name := range ready {
		if _, compiles := g.models[name]; !compiles { // it fails alone
			members[name] = []member{{name: name}}
		}
	}
	return oldestFirst(members, jobs)
}

// together reports whether two models may share an apply. A user's model must
// not hold up the commit of the host's.
func (g *graph) together(a, b string) bool {
	return g.models[a].Model.OnDemand == g.models[b].Model.OnDemand
}

// ready returns the queued jobs that wait for nothing, and their followers. A job waits for one above
// it that cannot share its apply, unless that is newer: a busy upstream must not starve its readers.
func (g *graph) ready(jobs map[string]*job) map[string]member {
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
	ready := map[string]member{}
	for name, j := range jobs {
		if j.Outcome == Queued && (awaited[name].IsZero() || awaited[name].After(j.QueuedAt)) {
			ready[name] = member{name: name}
		}
	}
	for _, name := range g.order {
		if leader := g.leader(name, ready, jobs); leader != "" && awaited[name].IsZero() {
			ready[name] = member{name: name, follows: leader}
		}
	}
	return ready
}

// leader returns the ready model whose success would trigger this one, if the two
// can be refreshed in one apply. Then no reader sees one without the other. It
// takes only models for which a refresh that proves uncalled for does no harm.
func (g *graph) leader(name string, ready map[string]member, jobs map[string]*job) string {
	info, r := g.models[name], orEmpty(g.records[names.Key(name)])
	if r.Trigger == nil || r.Paused || r.Queued != nil || r.Running != nil || jobs[name] != nil ||
		hasEffects(info) || len(info.Model.Hooks) > 0 || info.Model.Func != nil && !info.Model.Pure {
		return ""
	}
	leader, arrived := "", slices.Clone(r.Arrived)
	for _, up := range r.Trigger.Models {
		// A run that is tried again goes alone, in case a follower was what stopped it.
		if _, ok := ready[up]; ok && (jobs[up] == nil || jobs[up].Message == "") && g.together(up, name) && slices.Contains(info.DependsOn, up) {
			leader = up
			arrived = append(arrived, names.Key(up))
		}
	}
	if len(r.awaited(arrived)) > 0 {
		return ""
	}
	return leader
}

// earlier takes a zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func oldestFirst(members map[string][]member, jobs map[string]*job) [][]member {
	oldest := map[string]int64{}
	var groups [][]member
	for _, group := range members {
		id := int64(math.MaxInt64)
		for _, m := range group {
			if m.follows == "" {
				id = min(id, jobs[m.name].ID)
			}
		}
		oldest[group[0].name] = id
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b []member) int { return cmp.Compare(oldest[a[0].name], oldest[b[0].name]) })
	return groups
}

// maxBatch bounds the runs that are put in one apply, and so the locks that it holds on a server.
const maxBatch = 2000

// batches puts groups into applies. While each can have a worker they stay apart;
// beyond that, one plan serves many, and the apply runs them side by side.
func (g *graph) batches(groups [][]member, workers int) (batches [][][]member) {
	open, size := map[bool]int{}, map[bool]int{}
	for _, group := range groups {
		kind := g.models[group[0].name].Model.OnDemand
		if len(groups) <= workers || size[kind] == 0 || size[kind]+len(group) > maxBatch {
			open[kind] = len(batches)
			size[kind] = 0
			batches = append(batches, nil)
		}
		batches[open[kind]] = append(batches[open[kind]], group)
		size[kind] += len(group)
	}
	return batches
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
