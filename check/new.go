package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/rules"
)

// ErrUnknownRule means that no rule has the given name.
var ErrUnknownRule = rules.ErrUnknown

// Rules returns the name of every rule, sorted.
func Rules() []string { return rules.Names() }

// Args holds a rule's arguments by name. A value is a string, bool, number,
// time.Time or time.Duration, or a slice of them; nil counts as absent. A
// json.Number is a number that keeps its digits, such as 1.10.
//
// Every rule also takes "name", "severity", "run_scope" and "where", and
// "column" and "columns" mean the same.
type Args map[string]any

// New makes a check from a rule's name and its arguments, as a host reads them
// from its own configuration.
func New(rule string, args Args) (Check, error) {
	c := assemble(rules.New(rule), args)
	return c, c.Validate()
}

// Rule makes a check from a rule's name and its arguments in order, as in
// Rule("compare", "total", ">=", 0).
func Rule(rule string, values ...any) Check {
	args, err := rules.Positional(rule, values...)
	return assemble(rules.New(rule).Fail(err), args)
}

func assemble(r rules.Rule, args Args) Check {
	if args["column"] != nil && args["columns"] != nil {
		r = r.Fail(errors.New("give column or columns, not both"))
	}
	c := Check{holder: rules.Hold(r)}
	if r.Warns() {
		c.Severity = Warn
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		c = c.With(key, args[key])
	}
	return c
}

// With returns the check with one argument set, such as an option of its rule.
func (c Check) With(name string, value any) Check {
	r := rules.Of(c)
	switch name = strings.ToLower(name); {
	case name != "name" && name != "severity" && name != "run_scope":
		r = r.With(name, value)
	case value == nil:
	case name == "name":
		c.Name = fmt.Sprint(value)
	case name == "severity":
		r = r.Fail(severities.parse(&c.Severity, fmt.Sprint(value)))
	default:
		r = r.Fail(scopes.parse(&c.Scope, fmt.Sprint(value)))
	}
	c.holder = rules.Hold(r)
	return c
}
