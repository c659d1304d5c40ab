package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/suggest"
)

// ErrUnknown means that no rule has the given name.
var ErrUnknown = errors.New("unknown rule")

// common are the arguments that every check takes. Package check keeps all but where.
var common = []string{"where", "name", "severity", "run_scope"}

// New returns the rule of that name, with no arguments yet.
func New(name string) Rule {
	name, _, err := find(name)
	return Rule{name: name, err: err}
}

// Names returns the name of every rule, sorted.
func Names() []string { return slices.Sorted(maps.Keys(specs)) }

// Params returns the names of a rule's own arguments, in order.
func Params(rule string) []string {
	var names []string
	for _, p := range specs[rule].params {
		names = append(names, p.name)
	}
	return names
}

// Positional names a rule's arguments. If the rule ends in a list, that takes
// all the values that remain.
func Positional(rule string, values ...any) (map[string]any, error) {
	rule, s, err := find(rule)
	if err != nil {
		return nil, err
	}
	params := s.ordered(values)
	if n := len(params); len(values) > n {
		if !params[n-1].list() {
			return nil, fmt.Errorf("too many arguments: write %s", usage(rule, params))
		}
		values = append(slices.Clone(values[:n-1]), values[n-1:])
	}
	args := map[string]any{}
	for i, v := range values {
		args[params[i].name] = v
	}
	return args, nil
}

// With returns the rule with one argument set. A nil value sets nothing.
func (r Rule) With(name string, value any) Rule {
	p, known := specs[r.name].param(name)
	if !known { // even with no value: YAML makes such a name of a stray word
		names := append(Params(r.name), common...)
		return r.Fail(fmt.Errorf("unknown argument %q%s", name, hint(name, names, "it takes "+strings.Join(names, ", "))))
	}
	if value == nil {
		return r
	}
	a, err := p.bind(value)
	if err != nil {
		return r.Fail(fmt.Errorf("%s: %w", name, err))
	}
	args := arguments{}
	maps.Copy(args, r.args)
	args[p.name] = a
	r.args = args
	return r
}

func find(name string) (string, spec, error) {
	name = strings.ToLower(name)
	s, ok := specs[name]
	if !ok {
		return name, s, fmt.Errorf("%w %q%s", ErrUnknown, name, hint(name, Names(), "the rules are "+strings.Join(Names(), ", ")))
	}
	return name, s, nil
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
