package kit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// sqlArguments are those of a check that hold SQL.
var sqlArguments = []string{"expression", "query", "condition", "where", "to", "table"}

// NewCheck is check.New with the project's variables, for every spelling.
func (d *Draft) NewCheck(rule string, args check.Args, at node.Pos) (check.Check, error) {
	for _, key := range slices.Sorted(maps.Keys(args)) {
		switch text := fmt.Sprint(args[key]); {
		case slices.Contains(sqlArguments, strings.ToLower(key)):
			if sql := d.BindVariables(sqltext.Source{Text: text, At: at}); sql != text {
				args[key] = sql
			}
		case key != "name" && slices.Contains(sqltext.Called(text), GetVariable[0]):
			return check.Check{}, fmt.Errorf("the %s of %s is not SQL, so it cannot call getvariable: use the rule expression", key, rule)
		}
	}
	const threshold = "alert_amount_threshold"
	if strings.EqualFold(rule, "approaching_limit") && args["limit"] == nil && !ContainsFold(d.Session.Names, threshold) {
		limit, err := strconv.ParseFloat(strings.Trim(d.Project.Vars.scripted[threshold].Text, "()"), 64)
		switch value, _ := d.Variable(d.variableKey(threshold, at)); {
		case value != nil:
			args["limit"] = value
		case err == nil:
			args["limit"] = limit
		case !d.Session.Opaque:
			return check.Check{}, errors.New("approaching_limit needs a limit: give it as a second argument, or set the variable " + threshold + " to a number")
		}
	}
	return check.New(rule, args)
}

// Scoped has a check that names its own model wait for the finished table,
// since before the write that name would mean only the new rows.
func (d *Draft) Scoped(c check.Check) check.Check {
	own := func(name string) bool { return Key(name) == Key(d.Model.Name) }
	if c.Scope != check.Final && slices.ContainsFunc(sqltext.Tables(rules.Of(c).Query()), own) {
		return c.On(check.Final)
	}
	return c
}

// Argument is Value for a check, which may compare it with text: there 1.10 is
// not 1.1, nor True true.
func Argument(n *node.Node) any {
	switch value := n.Value().(type) {
	case float64:
		return json.Number(strings.ReplaceAll(n.Text, "_", ""))
	case []any:
		for i, item := range n.Items {
			if value[i] = Argument(item); item.Is(node.Bool) && item.Text != strings.ToLower(item.Text) {
				value[i] = item.Text
			}
		}
		return value
	case map[string]any:
		for _, f := range n.Fields {
			value[f.Key] = Argument(f)
		}
		return value
	default:
		return value
	}
}
