package blockmodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// sharedArguments are those that every audit takes.
var sharedArguments = []string{"name", "severity", "run_scope", "description"}

var builtInRules = check.Rules()

// auditReader turns audits into checks.
type auditReader struct{ *Resource }

// read reads a list of audits, of one column or, with "", of the whole table.
// Each is name, name (arguments), or in YAML and TOML {name: {arguments}}.
func (r auditReader) read(list *node.Node, column string) {
	for _, n := range r.Items(list) {
		name := n.Text
		if n.Is(node.Map) && len(n.Fields) == 1 && n.Fields[0].Is(node.Map, node.Null) {
			name, n = n.Fields[0].Key, n.Fields[0]
		} else if !n.Is(node.String, node.Call) || len(n.Items) > 0 {
			r.Fail(n.Pos, "an audit is a name, or a name with its arguments")
			continue
		}
		if template, custom := r.project.templates[sqltree.Fold(name)]; custom {
			r.custom(template, n, column)
		} else {
			r.builtIn(sqltree.Fold(name), n, column)
		}
	}
}

func (r auditReader) builtIn(rule string, n *node.Node, column string) {
	if !slices.Contains(builtInRules, rule) {
		hint := node.Suggest(rule, slices.Concat(builtInRules, slices.Sorted(maps.Keys(r.project.templates))))
		r.Fail(n.Pos, "unknown audit %q%s: a custom one goes in audits/generic/%[1]s.sql", rule, hint)
		return
	}
	args, params := check.Args{}, rules.Params(rule)
	if column != "" && n.Get("column", "columns") == nil && (slices.Contains(params, "column") || slices.Contains(params, "columns")) {
		args["column"] = column
	}
	for _, f := range n.Fields {
		switch {
		case slices.Contains(sharedArguments, f.Key):
		case f.Key == "to" || f.Key == "table":
			args[f.Key] = r.tableArgument(f)
		case f.Key == "expression" || f.Key == "query" || f.Key == "condition" || f.Key == "where":
			args[f.Key] = r.SQL(r.Source(f))
		default:
			args[f.Key] = kit.Argument(f)
		}
	}
	r.add(r.Resource, rule, args, n)
}

// add applies the project's defaults, then each set of shared arguments.
func (r auditReader) add(owner *Resource, rule string, args check.Args, shared ...*node.Node) {
	args["severity"], args["run_scope"] = r.project.Settings.severity, r.project.Settings.runScope
	for _, n := range shared {
		if name := r.Text(n.Get("name")); name != "" {
			args["name"] = name
		}
		args["severity"] = r.Choice(n.Get("severity"), fmt.Sprint(args["severity"]), "warn", "error", "info")
		args["run_scope"] = r.Choice(n.Get("run_scope"), fmt.Sprint(args["run_scope"]), "final", "delta_and_final")
	}
	if kind := owner.materialized(); kind == "table" || kind == "view" {
		args["run_scope"] = "final"
	}
	at := shared[len(shared)-1].Pos
	if c, err := r.NewCheck(rule, args, at); r.OK(at, err) {
		owner.Model.Checks = append(owner.Model.Checks, owner.Scoped(c))
	}
}

func (r auditReader) custom(template *Resource, n *node.Node, column string) {
	given := map[string]templateValue{"relation": {rules.This, rules.This}}
	if column != "" && n.Get("column") == nil {
		given["column"] = templateValue{sqltree.DuckDB.Quote(column), r.Literal(column)}
	}
	sql, used := r.fill(template, "audit", n, given, append([]string{"column", "where"}, sharedArguments...))
	args := check.Args{"query": r.SQL(sql), "name": strings.TrimSuffix(template.Label+"_"+column, "_")}
	if where := n.Get("where"); where != nil && !slices.Contains(used, "where") {
		args["where"] = r.SQL(r.Source(where))
	}
	r.add(r.Resource, "sql", args, template.Header, n)
}
