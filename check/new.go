package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/suggest"
)

// ErrUnknownRule means that no rule has the given name.
var ErrUnknownRule = errors.New("unknown rule")

// Args holds a rule's arguments by name. A value is a string, bool, number,
// time.Time or time.Duration, or a slice of them; nil counts as absent. A
// json.Number is a number that keeps its digits, such as 1.10.
//
// Every rule also takes "name", "severity" and "run_scope", and "column" and
// "columns" mean the same.
type Args map[string]any

// settings are the arguments that every rule takes.
var settings = []string{"name", "severity", "run_scope"}

// New makes a check from a rule's name and its arguments.
func New(rule string, args Args) (Check, error) {
	c := assemble(rule, args)
	return c, c.Validate()
}

// Rule makes a check from a rule's name and its arguments in order, as in
// Rule("compare", "total", ">=", 0).
func Rule(rule string, values ...any) Check {
	args, err := Positional(rule, values...)
	if err != nil {
		return Check{rule: rule, err: err}
	}
	return assemble(rule, args)
}

// Rules returns the name of every rule, sorted.
func Rules() []string { return slices.Sorted(maps.Keys(rules)) }

// Params returns the names of a rule's arguments, in order.
func Params(rule string) []string {
	var names []string
	for _, p := range rules[rule].params {
		names = append(names, p.name)
	}
	return names
}

// Positional names a rule's arguments, for [New]. If the rule ends in a list,
// that takes all the values that remain.
func Positional(rule string, values ...any) (Args, error) {
	rule, r, err := find(rule)
	if err != nil {
		return nil, err
	}
	params := r.ordered(values)
	if n := len(params); len(values) > n {
		if !params[n-1].list() {
			return nil, fmt.Errorf("too many arguments: write %s", usage(rule, params))
		}
		values = append(slices.Clone(values[:n-1]), values[n-1:])
	}
	args := Args{}
	for i, v := range values {
		args[params[i].name] = v
	}
	return args, nil
}

// With returns the check with one argument set, such as an option of its rule.
func (c Check) With(name string, value any) Check {
	if c.err == nil {
		c.err = c.set(strings.ToLower(name), value)
	}
	return c
}

func (c *Check) set(name string, value any) error {
	p, own := rules[c.rule].param(name)
	switch {
	case !own && !slices.Contains(settings, name): // even with no value: YAML makes such a name of a stray word
		known := append(Params(c.rule), settings...)
		return fmt.Errorf("unknown argument %q%s", name, hint(name, known, "it takes "+strings.Join(known, ", ")))
	case value == nil:
		return nil
	case name == "name":
		c.Name = fmt.Sprint(value)
		return nil
	case name == "severity":
		return severities.parse(&c.Severity, fmt.Sprint(value))
	case name == "run_scope":
		return scopes.parse(&c.Scope, fmt.Sprint(value))
	}
	a, err := p.bind(value)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	args := arguments{}
	maps.Copy(args, c.args)
	args[p.name] = a
	c.args = args
	return nil
}

func assemble(name string, args Args) Check {
	name, r, err := find(name)
	c := Check{rule: name, Severity: r.severity, err: err}
	if args["column"] != nil && args["columns"] != nil {
		c.err = errors.New("give column or columns, not both")
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		c = c.With(key, args[key])
	}
	return c
}

func find(name string) (string, rule, error) {
	name = strings.ToLower(name)
	r, ok := rules[name]
	if !ok {
		return name, r, fmt.Errorf("%w %q%s", ErrUnknownRule, name, hint(name, Rules(), "the rules are "+strings.Join(Rules(), ", ")))
	}
	return name, r, nil
}

func hint(word string, known []string, otherwise string) string {
	if near := suggest.Nearest(word, known); near != "" {
		return ": did you mean " + near + "?"
	}
	return ": " + otherwise
}

func usage(rule string, params []param) string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.name
	}
	return rule + "(" + strings.Join(names, ", ") + ")"
}
