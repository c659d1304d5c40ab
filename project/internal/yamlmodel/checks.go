package yamlmodel

import (
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// ReadChecks reads the list under checks in a draft's options.
func ReadChecks(d *kit.Draft) {
	for _, n := range d.Items(d.Options.Get("checks")) {
		reader{d}.readCheck(n)
	}
}

// readCheck reads {rule: column}, {rule: {arguments}} or {type: rule, arguments}.
func (r reader) readCheck(n *node.Node) {
	if !n.Is(node.Map) {
		r.Fail(n.Pos, "a check must be a map, such as {not_null: id}")
		return
	}
	rule, args, err := r.readRule(n)
	if !r.OK(n.Pos, err) {
		return
	}
	if _, given := args["nulls_repeat"]; rule == "unique" && !given {
		args["nulls_repeat"] = true
	}
	c, err := r.NewCheck(rule, args, n.Pos)
	if err != nil && slices.Contains(slices.Collect(maps.Values(args)), nil) {
		err = fmt.Errorf("%w (within { }, YAML ends a value at a comma, and needs a space after a colon)", err)
	}
	if r.OK(n.Pos, err) {
		r.Model.Checks = append(r.Model.Checks, r.Scoped(c))
	}
}

func (r reader) readRule(n *node.Node) (string, check.Args, error) {
	args := check.Args{}
	var named []*node.Node
	for _, f := range n.Fields {
		args[f.Key] = kit.Argument(f)
		if !slices.Contains([]string{"name", "severity", "run_scope", "where"}, f.Key) {
			named = append(named, f)
		}
	}
	if typ := n.Get("type"); typ != nil {
		delete(args, "type")
		return r.Text(typ), args, nil
	}
	if len(named) != 1 {
		return "", nil, n.Errorf("a check is one rule, as in {range: {column: n, min: 0}}, or has a type, as in {type: range, column: n, min: 0}")
	}
	rule := named[0]
	delete(args, rule.Key)
	own, isMap := kit.Argument(rule).(map[string]any)
	var err error
	if !isMap && rule.Kind != node.Null {
		own, err = rules.Positional(rule.Key, kit.Argument(rule))
	}
	maps.Copy(args, own)
	return rule.Key, args, err
}
