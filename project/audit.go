package project

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// sharedArguments are those that every audit takes.
var sharedArguments = []string{"name", "severity", "run_scope", "description"}

var builtInRules = check.Rules()

// readAudits keeps the templates, and returns the standalone audits.
func (l *loader) readAudits() []*unit {
	var standalone []*unit
	for _, file := range l.find("audits", ".sql") {
		u := l.readBlockFile(file, "AUDIT")
		u.Only(u.own, sharedArguments...)
		name := sqltree.Fold(u.label)
		switch first, taken := l.audits[name]; {
		case len(u.Errors) > 0:
		case !strings.HasPrefix(file, "audits/generic/"):
			standalone = append(standalone, u)
			continue
		case taken:
			u.Fail(u.pos(), "duplicate audit %s: %s defines it too", u.label, first.body.At.File)
		default:
			l.audits[name] = u
			if slices.Contains(builtInRules, name) {
				u.Warn(u.pos(), "this audit hides the built-in %s (P003)", name)
			}
		}
		l.absorb(u)
	}
	return standalone
}

// attach gives a standalone audit to the furthest downstream of the models
// that it reads. With none, it becomes a model of its own that stores nothing.
func (u *unit) attach() {
	var owner *unit
	query := u.interpolate(u.body, false)
	sql, inputs := u.references(query, sqltree.DuckDB)
	for _, input := range inputs {
		if input.inFiles() && (owner == nil || !owner.reads(input, map[*unit]bool{}) && input.kind <= owner.kind) {
			owner = input
		}
	}
	if owner == nil {
		u.model.Name, u.model.SQL, u.model.Materialize = "audits."+u.label, sql, materialize.Ephemeral{}
		u.units = append(u.units, u)
		u.bindModel()
		u.addAudit(u, "sql", check.Args{"query": "SELECT * FROM " + check.This, "name": u.label}, u.own)
		return
	}
	u.session = owner.session
	sql = sqltext.Rename(sql, owner.sqlName(sqltree.DuckDB), check.This)
	u.addAudit(owner, "sql", check.Args{"query": sql, "name": u.label}, u.own)
	owner.secrets = append(owner.secrets, u.secrets...)
	u.absorb(u)
}

// audit reads a list of audits, of one column or, with "", of the whole table.
// Each is name, name (arguments), or in YAML and TOML {name: {arguments}}.
func (u *unit) audit(list *node.Node, column string) {
	for _, n := range u.Items(list) {
		name := n.Text
		if n.Is(node.Map) && len(n.Fields) == 1 && n.Fields[0].Is(node.Map, node.Null) {
			name, n = n.Fields[0].Key, n.Fields[0]
		} else if !n.Is(node.String, node.Call) || len(n.Items) > 0 {
			u.Fail(n.Pos, "an audit is a name, or a name with its arguments")
			continue
		}
		if template, custom := u.audits[sqltree.Fold(name)]; custom {
			u.customAudit(template, n, column)
		} else {
			u.builtInAudit(sqltree.Fold(name), n, column)
		}
	}
}

func (u *unit) builtInAudit(rule string, n *node.Node, column string) {
	if !slices.Contains(builtInRules, rule) {
		hint := node.Suggest(rule, slices.Concat(builtInRules, slices.Sorted(maps.Keys(u.audits))))
		u.Fail(n.Pos, "unknown audit %q%s: a custom one goes in audits/generic/%[1]s.sql", rule, hint)
		return
	}
	args, params := check.Args{}, check.Params(rule)
	if column != "" && n.Get("column", "columns") == nil && (slices.Contains(params, "column") || slices.Contains(params, "columns")) {
		args["column"] = column
	}
	for _, f := range n.Fields {
		switch {
		case slices.Contains(sharedArguments, f.Key):
		case f.Key == "to" || f.Key == "table":
			args[f.Key] = u.tableArgument(f)
		case f.Key == "expression" || f.Key == "query" || f.Key == "condition":
			args[f.Key] = u.sql(u.source(f))
		default:
			args[f.Key] = argument(f)
		}
	}
	u.addAudit(u, rule, args, n)
}

// tableArgument reads a typed reference, or a name as __ref would take it.
func (u *unit) tableArgument(n *node.Node) string {
	if n.Is(node.Call) && len(n.Items) == 1 {
		return u.sql(sqltext.Source{Text: n.Text + "(" + sqltree.DuckDB.Quote(n.Items[0].Text) + ")", At: n.Pos})
	}
	if other := u.named(u.Text(n)); other != nil {
		return other.sqlName(sqltree.DuckDB)
	}
	if u.isCalled(u.Text(n)) {
		return u.sqlName(sqltree.DuckDB)
	}
	return u.sql(u.source(n))
}

// addAudit applies the project's defaults, then each set of shared arguments.
func (u *unit) addAudit(owner *unit, rule string, args check.Args, shared ...*node.Node) {
	args["severity"], args["run_scope"] = u.settings.severity, u.settings.runScope
	for _, n := range shared {
		if name := u.Text(n.Get("name")); name != "" {
			args["name"] = name
		}
		args["severity"] = u.Choice(n.Get("severity"), fmt.Sprint(args["severity"]), "warn", "error", "info")
		args["run_scope"] = u.Choice(n.Get("run_scope"), fmt.Sprint(args["run_scope"]), "final", "delta_and_final")
	}
	if kind := owner.materialized(); kind == "table" || kind == "view" {
		args["run_scope"] = "final"
	}
	at := shared[len(shared)-1].Pos
	if c, err := u.newCheck(rule, args, at); u.OK(at, err) {
		owner.model.Checks = append(owner.model.Checks, owner.scoped(c))
	}
}

// templateToken is @name or @'name', but not the start of @@name or of a macro call.
var templateToken = regexp.MustCompile(`^@(?:'(\w+)'|([A-Za-z_]\w*)(\(?))`)

func (u *unit) customAudit(template *unit, n *node.Node, column string) {
	used := []string{"column"}
	sql, err := sqltext.Interpolate(template.body, func(m sqltext.Mark) (int, string, error) {
		found := templateToken.FindStringSubmatch(m.Rest)
		if found == nil || found[3] != "" {
			return 0, "", nil
		}
		name := cmp.Or(found[1], found[2])
		text, ok := u.templateValue(name, n, column, found[1] != "")
		switch used = append(used, name); {
		case ok:
			return len(found[0]), m.Escape(text), nil
		case m.Quoted:
			return 0, "", nil
		}
		u.Fail(n.Pos, "the audit %s needs the argument %s", template.label, name)
		return len(found[0]), "NULL", nil
	})
	if !u.OK(n.Pos, err) {
		return
	}
	for _, f := range n.Fields {
		if !slices.Contains(used, f.Key) && !slices.Contains(sharedArguments, f.Key) {
			u.Fail(f.Pos, "the audit %s has no argument %s%s", template.label, f.Key, node.Suggest(f.Key, slices.Concat(used, sharedArguments)))
		}
	}
	args := check.Args{"query": u.sql(sqltext.Source{Text: sql, At: template.body.At}), "name": strings.TrimSuffix(template.label+"_"+column, "_")}
	u.addAudit(u, "sql", args, template.own, n)
}

// templateValue returns the SQL for @name, or with quoted for @'name'. A list
// gives its items, joined by commas.
func (u *unit) templateValue(name string, call *node.Node, column string, quoted bool) (string, bool) {
	arg := call.Get(name)
	switch {
	case name == "relation":
		return check.This, true
	case name == "column" && arg == nil && column != "" && !quoted:
		return sqltree.DuckDB.Quote(column), true
	case name == "column" && arg == nil && column != "":
		arg = &node.Node{Kind: node.String, Text: column}
	case arg == nil:
		return "", false
	case arg.Is(node.Call):
		return u.tableArgument(arg), true
	}
	texts := u.Strings(arg)
	for i, text := range texts {
		if quoted {
			texts[i] = u.literal(text)
		}
	}
	return strings.Join(texts, ", "), true
}

func (u *unit) literal(v any) string {
	sql, err := sqltree.DuckDB.Literal(v)
	u.OK(u.pos(), err)
	return sql
}
