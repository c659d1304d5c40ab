package schedule

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/service/internal/names"
)

// models lists those that compile, parents first.
func (s *Scheduler) models(ctx context.Context) ([]interlace.ModelInfo, error) {
	infos, err := interlace.NewPlanner(s.wh, s.reg).Models(ctx)
	if err != nil && len(interlace.ModelErrors(err)) == 0 {
		return nil, err
	}
	return infos, nil
}

// graph is the models that compile, with their records.
type graph struct {
	// order has parents first. Both it and models have full names.
	order   []string
	models  map[string]interlace.ModelInfo
	records map[string]*record
}

func (s *Scheduler) graph(ctx context.Context) (*graph, error) {
	records, err := s.records.Read(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := s.models(ctx)
	g := &graph{models: make(map[string]interlace.ModelInfo, len(infos)), records: records}
	for _, info := range infos {
		g.order = append(g.order, info.Name)
		g.models[info.Name] = info
	}
	return g, err
}

// upkeep says what keeps a model up to date.
type upkeep int

const (
	byTrigger upkeep = iota
	// byInputs is for views and ephemeral models, which hold no rows.
	byInputs
	// byReaders is for a table that is refreshed in the runs of the models below it.
	byReaders
	// byHand is for a model that someone has chosen not to run, or whose run has effects of its own.
	byHand
)

func (g *graph) upkeep(name string) upkeep {
	info := g.models[name]
	m, r := &info.Model, orEmpty(g.records[names.Key(name)])
	output := materialize.TraitsOf(m.Materialize).Output
	switch {
	case !r.trigger(m).Manual():
		return byTrigger
	case output == materialize.OutputView, output == materialize.OutputNone:
		return byInputs
	case r.Trigger != nil, r.Paused, hasEffects(info):
		return byHand
	}
	return byReaders
}

// hasEffects reports whether a model must run only when it is told to.
func hasEffects(info interlace.ModelInfo) bool {
	m := &info.Model
	output := materialize.TraitsOf(m.Materialize).Output
	delivery := output != materialize.OutputTable && output != materialize.OutputView && output != materialize.OutputNone
	// It adds all its query's rows again whenever it runs.
	plainAppend := info.Strategy == "append" && m.Cursor == "" && !m.Delta
	return m.OnDemand || m.Push != nil || delivery || plainAppend
}

// inputs returns the models above one that its run refreshes, and those that
// nothing does. It does not look above the latter, nor above one with a trigger
// or one that is known to be fresh.
func (g *graph) inputs(model string, fresh []string) (refreshed, left []string) {
	seen := map[string]bool{}
	for _, name := range fresh {
		seen[name] = true
	}
	var visit func(name string)
	visit = func(name string) {
		for _, parent := range g.models[name].DependsOn {
			if seen[parent] {
				continue
			}
			seen[parent] = true
			switch g.upkeep(parent) {
			case byHand:
				left = append(left, parent)
			case byReaders:
				refreshed = append(refreshed, parent)
				visit(parent)
			case byInputs:
				visit(parent)
			case byTrigger:
			}
		}
	}
	visit(model)
	slices.Sort(left)
	return refreshed, left
}

// needs returns a model with all that must be built for it, be it only for a check.
func (g *graph) needs(model string) map[string]bool {
	needed := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if needed[name] {
			return
		}
		needed[name] = true
		for _, parent := range slices.Concat(g.models[name].DependsOn, g.models[name].CheckReads) {
			visit(parent)
		}
	}
	visit(model)
	return needed
}

// LeftBehind finds the models that nothing refreshes although they read one that
// is refreshed, and so fall behind it. It maps each to the models of that kind
// that it reads. Views and ephemeral models hold no rows, so it looks through them.
func (s *Scheduler) LeftBehind(ctx context.Context) (map[string][]string, error) {
	g, err := s.graph(ctx)
	if err != nil {
		return nil, err
	}
	refreshed := map[string]bool{}
	for _, name := range slices.Backward(g.order) {
		upkeep := g.upkeep(name)
		if refreshed[name] = upkeep == byTrigger || refreshed[name] && upkeep != byHand; refreshed[name] {
			for _, parent := range g.models[name].DependsOn {
				refreshed[parent] = true
			}
		}
	}
	behind, moving := map[string][]string{}, map[string][]string{}
	for _, name := range g.order {
		var read []string
		for _, parent := range g.models[name].DependsOn {
			read = append(read, moving[parent]...)
		}
		read = slices.Compact(slices.Sorted(slices.Values(read)))
		switch {
		case g.upkeep(name) == byInputs:
			moving[name] = read
		case refreshed[name]:
			moving[name] = []string{name}
		case len(read) > 0:
			behind[name] = read
		}
	}
	return behind, nil
}
