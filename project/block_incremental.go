package project

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
)

// grains run from fine to coarse.
var grains = []string{"second", "minute", "hour", "day", "month", "year"}

func (u *unit) incremental() materialize.Materializer {
	o := u.options
	n := o.Get("incremental_strategy")
	names := []string{"append", "delete_insert", "merge"}
	if n == nil {
		u.Fail(o.Pos, "materialized incremental needs incremental_strategy: append, delete_insert or merge (S201)")
		return nil
	}
	name := strings.ToLower(u.Text(n))
	if !slices.Contains(names, name) {
		u.Fail(n.Pos, "unknown incremental_strategy %q%s: use append, delete_insert or merge (S202)", n.Text, node.Suggest(name, names))
		return nil
	}
	if name != "append" {
		u.Refuse(u.own, "needs incremental_strategy append", "append_cursor_inclusive")
	}
	u.model.History = interlace.HistoryForward
	u.readReplay(o.Get("replay_on_change"))
	key, policy, hasCursor := u.Strings(o.Get("unique_key")), u.schemaPolicy(materialize.SchemaAppend), o.Get("cursor") != nil
	var write materialize.Materializer
	switch {
	case name == "append":
		write = materialize.Append{OnSchemaChange: policy}
	case name == "delete_insert" && hasCursor:
		return u.cursor(materialize.Cursor{OnSchemaChange: policy})
	case len(key) == 0:
		u.Fail(n.Pos, "incremental_strategy %s needs unique_key", name)
	case name == "merge":
		write = materialize.Merge{Key: key, OnSchemaChange: policy}
	default:
		write = materialize.DeleteInsert{Key: key, OnSchemaChange: policy}
	}
	if hasCursor {
		return u.cursor(materialize.Cursor{Strategy: write, Exclusive: name == "append" && !u.Bool(o.Get("append_cursor_inclusive"), true)})
	}
	u.Refuse(u.own, "needs cursor", "cursor_type", "cursor_grain", "cursor_start", "cursor_inputs", "lookback", "incremental_mode", "batch_size")
	return write
}

func (u *unit) cursor(c materialize.Cursor) materialize.Cursor {
	o := u.options
	c.Column, c.Lookback = u.Text(o.Get("cursor")), u.span(o.Get("lookback"))
	inputs := u.cursorInputs(&c)
	u.Need(o, "cursor_type", "cursor")
	switch start := o.Get("cursor_start"); u.Choice(o.Get("cursor_type"), "", "timestamp", "integer") {
	case "timestamp":
		c.Grain, c.Start = u.coarsestGrain(inputs), u.Time(start)
	case "integer":
		u.Refuse(u.own, "is for timestamp cursors", "cursor_grain")
		c.Grain = materialize.GrainInteger
		if start != nil {
			first, err := strconv.ParseInt(start.Text, 10, 64)
			if c.StartInt = &first; err != nil {
				u.Fail(start.Pos, "cursor_start must be a whole number for an integer cursor, not %q", start.Text)
			}
		}
	}
	if u.Choice(o.Get("incremental_mode"), "full", "microbatch", "full") == "microbatch" {
		u.Need(o, "batch_size", "incremental_mode microbatch")
		c.Batch = u.span(o.Get("batch_size"))
	} else {
		u.Refuse(u.own, "needs incremental_mode microbatch", "batch_size")
	}
	return c
}

// cursorInputs says which inputs the window restricts, and returns them.
func (u *unit) cursorInputs(c *materialize.Cursor) []*unit {
	listed := u.options.Get("cursor_inputs")
	c.Inputs = map[string]string{}
	var inputs []*unit
	if listed == nil {
		inputs = slices.DeleteFunc(slices.Clone(u.inputs), func(input *unit) bool { return input.kind == seedResource })
		if len(inputs) > 1 {
			u.Fail(u.options.Get("cursor").Pos, "a model with several inputs needs cursor_inputs, as in cursor_inputs (%s %s)", inputs[0].label, c.Column)
		}
		for _, input := range inputs {
			c.Inputs[input.model.Name] = c.Column
		}
	}
	for _, f := range u.Fields(listed) {
		if input := u.cursorInput(f); input != nil {
			c.Inputs[input.model.Name], inputs = u.Text(f), append(inputs, input)
		}
	}
	c.WaitForAll = len(inputs) > 1 && !slices.ContainsFunc(inputs, func(input *unit) bool { return input.kind != sourceResource })
	return inputs
}

func (u *unit) cursorInput(f *node.Node) *unit {
	var labels []string
	for _, input := range u.inputs {
		if keyOf(input.model.Name) == keyOf(f.Key) || lastSegment(input.label) == sqltree.Fold(f.Key) {
			return input
		}
		labels = append(labels, input.label)
	}
	// The query may name it without __ref; the planner checks that it does.
	input := u.named(f.Key)
	if input == nil {
		u.Fail(f.Pos, "cursor_inputs names %s, which the query does not read%s", f.Key, node.Suggest(f.Key, labels))
	}
	return input
}

// coarsestGrain keeps a window from cutting through an input's own bucket.
func (u *unit) coarsestGrain(inputs []*unit) materialize.Grain {
	u.Need(u.options, "cursor_grain", "cursor_type timestamp")
	coarsest := slices.Index(grains, u.Choice(u.options.Get("cursor_grain"), "second", grains...))
	for _, input := range inputs {
		if n := input.options.Get("cursor_grain"); n != nil && input.options.Get("cursor") != nil {
			coarsest = max(coarsest, slices.Index(grains, strings.ToLower(n.Text)))
		}
	}
	grain, err := materialize.ParseGrain(grains[coarsest])
	u.OK(u.options.Pos, err)
	return grain
}

func (u *unit) span(n *node.Node) materialize.Span {
	if n == nil {
		return materialize.Span{}
	}
	span, err := materialize.ParseSpan(u.Text(n))
	if err != nil {
		u.Fail(n.Pos, "%s: %w", n.Key, err)
	}
	return span
}

// replay is how much a change of definition redoes. The zero value is nothing.
type replay struct {
	full bool
	span materialize.Span
	// cursorType is that of the model that asks for the span.
	cursorType string
}

func (r replay) length() float64 {
	return float64(r.span.Count) + r.span.Duration.Seconds() + float64(r.span.Months)*(31*24*time.Hour).Seconds()
}

func (u *unit) cursorType() string { return strings.ToLower(u.Text(u.options.Get("cursor_type"))) }

func (u *unit) readReplay(n *node.Node) {
	if n == nil {
		return
	}
	text, bounded := strings.CutPrefix(u.Text(n), "bounded-")
	if !bounded {
		u.replay = &replay{full: u.Choice(n, "forward", "forward", "full", "bounded-<duration>") == "full"}
		return
	}
	u.Need(u.options, "cursor", "replay_on_change "+n.Text)
	u.replay = &replay{span: u.span(&node.Node{Pos: n.Pos, Kind: node.String, Key: n.Key, Text: text}), cursorType: u.cursorType()}
}

// inheritReplay applies each incremental model's policy. One that has none
// takes the widest of those above it, so that it redoes what they redo.
func (l *loader) inheritReplay() {
	known := map[*unit][]replay{}
	for _, u := range l.units {
		if u.model.History != interlace.HistoryForward || u.options.Get("incremental_strategy") == nil {
			continue
		}
		var widest replay
		for _, r := range u.replays(known) {
			switch {
			case r.full && u.replay != nil:
				u.model.History = interlace.HistoryDiscard
			case r.full: // which is no consent to losing rows on an edit of its own
				u.model.History = interlace.HistoryFollow
			case r.cursorType == u.cursorType() && r.length() > widest.length():
				widest = r
			}
		}
		u.model.Materialize = withReplay(u.model.Materialize, widest.span)
	}
}

func (u *unit) replays(known map[*unit][]replay) []replay {
	if u.replay != nil {
		return []replay{*u.replay}
	}
	if found, ok := known[u]; ok {
		return found
	}
	known[u] = nil // a cycle is the planner's to report
	var found []replay
	for _, input := range u.inputs {
		for _, r := range input.replays(known) {
			if !slices.Contains(found, r) {
				found = append(found, r)
			}
		}
	}
	known[u] = found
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
