package blockmodel

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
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

// tableArgument reads a typed reference, or a name as __ref would take it.
func (r auditReader) tableArgument(n *node.Node) string {
	if n.Is(node.Call) && len(n.Items) == 1 {
		return r.SQL(sqltext.Source{Text: n.Text + "(" + sqltree.DuckDB.Quote(n.Items[0].Text) + ")", At: n.Pos})
	}
	if other := r.named(r.Text(n)); other != nil {
		return other.sqlName(sqltree.DuckDB)
	}
	if r.isCalled(r.Text(n)) {
		return r.sqlName(sqltree.DuckDB)
	}
	return r.SQL(r.Source(n))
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

// templateToken is @name or @'name', but not the start of @@name or of a macro call.
var templateToken = regexp.MustCompile(`^@(?:'(\w+)'|([A-Za-z_]\w*)(\(?))`)

func (r auditReader) custom(template *Resource, n *node.Node, column string) {
	used := []string{"column"}
	sql, err := sqltext.Interpolate(template.Body, func(m sqltext.Mark) (int, string, error) {
		found := templateToken.FindStringSubmatch(m.Rest)
		if found == nil || found[3] != "" {
			return 0, "", nil
		}
		name := cmp.Or(found[1], found[2])
		text, ok := r.templateValue(name, n, column, found[1] != "")
		switch used = append(used, name); {
		case ok:
			return len(found[0]), m.Escape(text), nil
		case m.Quoted:
			return 0, "", nil
		}
		r.Fail(n.Pos, "the audit %s needs the argument %s", template.Label, name)
		return len(found[0]), "NULL", nil
	})
	if !r.OK(n.Pos, err) {
		return
	}
	for _, f := range n.Fields {
		if !slices.Contains(used, f.Key) && !slices.Contains(sharedArguments, f.Key) {
			r.Fail(f.Pos, "the audit %s has no argument %s%s", template.Label, f.Key, node.Suggest(f.Key, slices.Concat(used, sharedArguments)))
		}
	}
	args := check.Args{"query": r.SQL(sqltext.Source{Text: sql, At: template.Body.At}), "name": strings.TrimSuffix(template.Label+"_"+column, "_")}
	r.add(r.Resource, "sql", args, template.Header, n)
}

// templateValue returns the SQL for @name, or with quoted for @'name'. A list
// gives its items, joined by commas.
func (r auditReader) templateValue(name string, call *node.Node, column string, quoted bool) (string, bool) {
	arg := call.Get(name)
	switch {
	case name == "relation":
		return rules.This, true
	case name == "column" && arg == nil && column != "" && !quoted:
		return sqltree.DuckDB.Quote(column), true
	case name == "column" && arg == nil && column != "":
		arg = &node.Node{Kind: node.String, Text: column}
	case arg == nil:
		return "", false
	case arg.Is(node.Call):
		return r.tableArgument(arg), true
	}
	texts := r.Strings(arg)
	for i, text := range texts {
		if quoted {
			texts[i] = r.Literal(text)
		}
	}
	return strings.Join(texts, ", "), true
}
