package blockmodel

import (
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// replay is how much a change of definition redoes. The zero value is nothing.
type replay struct {
	full bool
	span materialize.Span
	// cursorType is that of the model that asks for the span.
	cursorType string
}

func (policy replay) length() float64 {
	return float64(policy.span.Count) + policy.span.Duration.Seconds() + float64(policy.span.Months)*(31*24*time.Hour).Seconds()
}

func (r *Resource) cursorType() string { return strings.ToLower(r.Text(r.Options.Get("cursor_type"))) }

// InheritReplay applies each incremental model's policy. One that has none
// takes the widest of those above it, so that it redoes what they redo.
func (p *Project) InheritReplay() {
	known := map[*Resource][]replay{}
	for _, r := range p.resources {
		if r.Model.History != interlace.HistoryForward || r.Options.Get("incremental_strategy") == nil {
			continue
		}
		var widest replay
		for _, policy := range r.replays(known) {
			switch {
			case policy.full && r.replay != nil:
				r.Model.History = interlace.HistoryDiscard
			case policy.full: // which is no consent to losing rows on an edit of its own
				r.Model.History = interlace.HistoryFollow
			case policy.cursorType == r.cursorType() && policy.length() > widest.length():
				widest = policy
			}
		}
		r.Model.Materialize = withReplay(r.Model.Materialize, widest.span)
	}
}

func (r *Resource) replays(known map[*Resource][]replay) []replay {
	if r.replay != nil {
		return []replay{*r.replay}
	}
	if found, ok := known[r]; ok {
		return found
	}
	known[r] = nil // a cycle is the planner's to report
	var found []replay
	for _, input := range r.inputs {
		for _, policy := range input.replays(known) {
			if !slices.Contains(found, policy) {
				found = append(found, policy)
			}
		}
	}
	known[r] = found
	return found
}

func withReplay(m materialize.Materializer, span materialize.Span) materialize.Materializer {
	switch m := m.(type) {
	case materialize.Cursor:
		m.Replay = span
		return m
	case materialize.External:
		m.Strategy = withReplay(m.Strategy, span)
		return m
	}
	return m
}
