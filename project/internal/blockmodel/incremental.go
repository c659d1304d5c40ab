package blockmodel

import (
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// grains run from fine to coarse.
var grains = []string{"second", "minute", "hour", "day", "month", "year"}

// incrementalReader reads the fields of materialized incremental.
type incrementalReader struct{ *Resource }

func (r incrementalReader) read() materialize.Materializer {
	o := r.Options
	n := o.Get("incremental_strategy")
	names := []string{"append", "delete_insert", "merge"}
	if n == nil {
		r.Fail(o.Pos, "materialized incremental needs incremental_strategy: append, delete_insert or merge (S201)")
		return nil
	}
	name := strings.ToLower(r.Text(n))
	if !slices.Contains(names, name) {
		r.Fail(n.Pos, "unknown incremental_strategy %q%s: use append, delete_insert or merge (S202)", n.Text, node.Suggest(name, names))
		return nil
	}
	if name != "append" {
		r.Refuse(r.Header, "needs incremental_strategy append", "append_cursor_inclusive")
	}
	r.Model.History = interlace.HistoryForward
	r.readReplay(o.Get("replay_on_change"))
	key, policy, hasCursor := r.Strings(o.Get("unique_key")), r.SchemaPolicy(materialize.SchemaAppend), o.Get("cursor") != nil
	var write materialize.Materializer
	switch {
	case name == "append":
		write = materialize.Append{OnSchemaChange: policy}
	case name == "delete_insert" && hasCursor:
		return r.cursor(materialize.Cursor{Key: key, OnSchemaChange: policy})
	case len(key) == 0:
		r.Fail(n.Pos, "incremental_strategy %s needs unique_key", name)
	case name == "merge":
		write = materialize.Merge{Key: key, OnSchemaChange: policy}
	default:
		write = materialize.DeleteInsert{Key: key, OnSchemaChange: policy}
	}
	if hasCursor {
		return r.cursor(materialize.Cursor{Strategy: write, Exclusive: name == "append" && !r.Bool(o.Get("append_cursor_inclusive"), true)})
	}
	r.Refuse(r.Header, "needs cursor", "cursor_type", "cursor_grain", "cursor_start", "cursor_inputs", "lookback", "incremental_mode", "batch_size")
	return write
}

func (r incrementalReader) cursor(c materialize.Cursor) materialize.Cursor {
	o := r.Options
	c.Column, c.Lookback = r.Text(o.Get("cursor")), r.span(o.Get("lookback"))
	inputs := r.cursorInputs(&c)
	r.Need(o, "cursor_type", "cursor")
	switch start := o.Get("cursor_start"); r.Choice(o.Get("cursor_type"), "", "timestamp", "integer") {
	case "timestamp":
		c.Grain, c.Start = r.coarsestGrain(inputs), r.Time(start)
	case "integer":
		r.Refuse(r.Header, "is for timestamp cursors", "cursor_grain")
		c.Grain = materialize.GrainInteger
		if start != nil {
			first, err := strconv.ParseInt(start.Text, 10, 64)
			if c.StartInt = &first; err != nil {
				r.Fail(start.Pos, "cursor_start must be a whole number for an integer cursor, not %q", start.Text)
			}
		}
	}
	if r.Choice(o.Get("incremental_mode"), "full", "microbatch", "full") == "microbatch" {
		r.Need(o, "batch_size", "incremental_mode microbatch")
		if n := o.Get("microbatch_strategy"); r.Choice(n, "watermark", "watermark", "rolling_window") != "watermark" {
			r.Fail(n.Pos, "microbatch_strategy rolling_window is not supported: use watermark, with a lookback")
		}
		c.Batch = r.span(o.Get("batch_size"))
	} else {
		r.Refuse(r.Header, "needs incremental_mode microbatch", "batch_size")
	}
	return c
}

// cursorInputs says which inputs the window restricts, and returns them.
func (r incrementalReader) cursorInputs(c *materialize.Cursor) []*Resource {
	listed := r.Options.Get("cursor_inputs")
	c.Inputs = map[string]string{}
	var inputs []*Resource
	if listed == nil {
		inputs = slices.DeleteFunc(slices.Clone(r.inputs), func(input *Resource) bool { return input.kind == Seed })
		if len(inputs) > 1 {
			r.Fail(r.Options.Get("cursor").Pos, "a model with several inputs needs cursor_inputs, as in cursor_inputs (%s %s)", inputs[0].Label, c.Column)
		}
		for _, input := range inputs {
			c.Inputs[input.Model.Name] = c.Column
		}
	}
	var unfiltered *node.Node
	filterOnly := false
	for _, f := range r.Fields(listed) {
		column, roles := r.cursorRoles(f)
		input := r.cursorInput(f)
		switch {
		case input == nil:
		case !slices.Contains(roles, "filter"):
			unfiltered = f
		default:
			c.Inputs[input.Model.Name] = column
			inputs = append(inputs, input)
			filterOnly = filterOnly || !slices.Contains(roles, "watermark")
		}
	}
	if unfiltered != nil && len(inputs) > 0 {
		r.Fail(unfiltered.Pos, "%s cannot be a watermark alone beside inputs that are filtered: give it the role filter too, or take it out", unfiltered.Key)
	}
	mode := "any"
	if !slices.ContainsFunc(inputs, func(input *Resource) bool { return input.kind != Source }) {
		mode = "all"
	}
	mode = r.Choice(r.Options.Get("cursor_watermark_mode"), mode, "all", "any")
	// An input that is no watermark must not carry the window past those that are.
	c.WaitForAll = len(inputs) > 1 && (mode == "all" || filterOnly)
	return inputs
}

// cursorRoles reads "input column" or "input (column c, roles [filter, watermark])".
func (r incrementalReader) cursorRoles(f *node.Node) (column string, roles []string) {
	all := []string{"filter", "watermark"}
	if !f.Is(node.Map) {
		return r.Text(f), all
	}
	r.Only(f, "column", "roles")
	for _, role := range r.Items(f.Get("roles")) {
		named := *role
		named.Key = "role"
		roles = append(roles, r.Choice(&named, "", all...))
	}
	if len(roles) == 0 {
		roles = all
	}
	return r.Need(f, "column", "the cursor input "+f.Key), roles
}

func (r incrementalReader) cursorInput(f *node.Node) *Resource {
	var labels []string
	for _, input := range r.inputs {
		if kit.Key(input.Model.Name) == kit.Key(f.Key) || lastSegment(input.Label) == sqltree.Fold(f.Key) {
			return input
		}
		labels = append(labels, input.Label)
	}
	// The query may name it without __ref; the planner checks that it does.
	input := r.named(f.Key)
	if input == nil {
		r.Fail(f.Pos, "cursor_inputs names %s, which the query does not read%s", f.Key, node.Suggest(f.Key, labels))
	}
	return input
}

// coarsestGrain keeps a window from cutting through an input's own bucket.
func (r incrementalReader) coarsestGrain(inputs []*Resource) materialize.Grain {
	r.Need(r.Options, "cursor_grain", "cursor_type timestamp")
	coarsest := slices.Index(grains, r.Choice(r.Options.Get("cursor_grain"), "second", grains...))
	for _, input := range inputs {
		if n := input.Options.Get("cursor_grain"); n != nil && input.Options.Get("cursor") != nil {
			coarsest = max(coarsest, slices.Index(grains, strings.ToLower(n.Text)))
		}
	}
	grain, err := materialize.ParseGrain(grains[coarsest])
	r.OK(r.Options.Pos, err)
	return grain
}

func (r incrementalReader) span(n *node.Node) materialize.Span {
	if n == nil {
		return materialize.Span{}
	}
	span, err := materialize.ParseSpan(r.Text(n))
	if err != nil {
		r.Fail(n.Pos, "%s: %w", n.Key, err)
	}
	return span
}

func (r incrementalReader) readReplay(n *node.Node) {
	if n == nil {
		return
	}
	text, bounded := strings.CutPrefix(r.Text(n), "bounded-")
	if !bounded {
		r.replay = &replay{full: r.Choice(n, "forward", "forward", "full", "bounded-<duration>") == "full"}
		return
	}
	r.Need(r.Options, "cursor", "replay_on_change "+n.Text)
	r.replay = &replay{span: r.span(&node.Node{Pos: n.Pos, Kind: node.String, Key: n.Key, Text: text}), cursorType: r.cursorType()}
}
