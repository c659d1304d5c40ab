package directive

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/duration"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// rulePrefix starts the name of a table macro that is a custom rule.
const rulePrefix = "ondatra_"

// rule reads a @constraint, @audit or @warning.
func (d *directives) rule(n *node.Node) {
	name, _, _ := strings.Cut(n.Text, "(")
	name = sqltree.Fold(strings.TrimSpace(name))
	var c check.Check
	var err error
	if macro, custom := d.Project.Macros.Tables[rulePrefix+n.Key+"_"+name]; custom && !d.readsLake(macro) {
		c, err = d.customRule(name, n.Text, macro)
	} else if custom && !slices.Contains(check.Rules(), name) {
		err = fmt.Errorf("%s (%s) reads DuckLake's snapshots, which Interlace does not keep: use row_count_delta, sum_delta or mean_delta", macro.Name, macro.At)
	} else {
		c, err = d.builtInRule(n)
	}
	if errors.Is(err, check.ErrUnknownRule) {
		d.Fail(n.Pos, "@%s: %w (a custom rule is the table macro %s%[1]s_%[4]s in config/macros)", n.Key, err, rulePrefix, name)
	} else if err != nil {
		d.Fail(n.Pos, "@%s: %w", n.Key, err)
	}
	c = c.Block()
	switch n.Key {
	case "constraint":
		if c = c.On(check.Delta); d.kind == "append" || d.kind == "merge" { // the others are given every row
			c = d.Scoped(c)
		}
	case "warning":
		c = c.Warn()
	}
	d.Model.Checks = append(d.Model.Checks, c)
}

// lakeFunctions exist only in a DuckLake.
var lakeFunctions = []string{"table_changes", "snapshots", "current_snapshot", "last_committed_snapshot"}

// readsLake recognises a rule that cannot run here. OndatraSQL's stock config/
// has some, whose names are those of built-in rules that do the same job.
func (d *directives) readsLake(macro sqltext.TableMacro) bool {
	body := d.Project.NewDraft(macro.At.File).FillVariables(macro.Source)
	return slices.ContainsFunc(d.Project.Macros.Calls(body.Text), func(name string) bool {
		return slices.Contains(lakeFunctions, name) || strings.HasPrefix(name, "ducklake_")
	})
}

func (d *directives) builtInRule(n *node.Node) (check.Check, error) {
	rule, args, err := rules.ParseCall(n.Text)
	if err != nil {
		return check.Check{}, err
	}
	switch {
	case rule == "unique":
		args["nulls_repeat"] = true
	case rule == "mean" && n.Key == "warning":
		args["allow_null"] = true
	}
	return d.NewCheck(rule, args, n.Pos)
}

// customRule calls a table macro on the table's name and the rule's arguments.
func (d *directives) customRule(name, call string, macro sqltext.TableMacro) (check.Check, error) {
	args := []string{d.Literal(rules.This)}
	if _, rest, called := strings.Cut(call, "("); called {
		inner, closed := strings.CutSuffix(rest, ")")
		if !closed {
			return check.Check{}, errors.New("the call must end with )")
		}
		for _, text := range sqltext.Split(inner, ",") {
			args = append(args, d.ruleArgument(text))
		}
	}
	query, err := macro.Apply(args)
	if err != nil {
		return check.Check{}, err
	}
	query, err = sqltext.InlineQueries(d.BindVariables(sqltext.Source{Text: query, At: macro.At}), d.Project.Evaluate)
	if err != nil {
		return check.Check{}, fmt.Errorf("the text that %s (%s) gives to query() must follow from its arguments: %w", macro.Name, macro.At, err)
	}
	query = sqltext.Calls(sqltext.Source{Text: query}, []string{"query_table"}, func(_, arg string, _ node.Pos) string {
		if arg == rules.This {
			return rules.This
		}
		return ""
	})
	c := check.SQL(name, d.BindVariables(sqltext.Source{Text: query, At: macro.At}))
	return c, c.Validate()
}

// ruleArgument keeps a number or a quoted string, makes an interval of 12h,
// and makes text of anything else.
func (d *directives) ruleArgument(text string) string {
	if node.ScalarKind(text) == node.Number {
		return "(" + text + ")"
	}
	if span, err := duration.Parse(text); err == nil {
		return d.Literal(span)
	}
	if tokens, err := sqltree.Lex(sqltree.DuckDB, text); err == nil && len(tokens) == 1 && tokens[0].Kind == sqltree.TokenString {
		return text
	}
	return d.Literal(text)
}
