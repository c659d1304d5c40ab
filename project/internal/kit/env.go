package kit

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/interlace-go/interlace/internal/dotenv"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Env finds environment variables.
type Env struct {
	host   func(name string) (string, bool)
	files  *Files
	dotenv *dotenv.File
}

// Lookup asks the host, then the .env file. That is read only when needed,
// since it may be another program's.
func (e *Env) Lookup(name string) (string, bool) {
	if e.host != nil {
		if value, ok := e.host(name); ok {
			return value, true
		}
	}
	if e.dotenv == nil {
		file, err := dotenv.Read(e.files.FS)
		e.files.faults.OK(node.Pos{File: dotenv.Name}, err)
		e.dotenv = &file
	}
	value, ok, err := e.dotenv.Lookup(name)
	e.files.faults.OK(node.Pos{File: dotenv.Name}, err)
	return value, ok
}

// Secret is a value from the environment.
type Secret struct{ Name, Value string }

func errUnset(name string) error {
	return fmt.Errorf("the environment variable %s is not set: set it, or add it to %s", name, dotenv.Name)
}

// Secret returns a variable that must be set, and remembers to hide it.
func (d *Draft) Secret(name string) (string, error) {
	value, ok := d.Project.Env.Lookup(name)
	if !ok {
		return "", errUnset(name)
	}
	d.Secrets = append(d.Secrets, Secret{name, value})
	return value, nil
}

var (
	plainVariable   = regexp.MustCompile(`\$\{(?:ENV:)?(\w+)(:-[^}]*)?\}`)
	unknownVariable = regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`)
	typedVariable   = regexp.MustCompile(`\$\{(ENV|CTX):([\w.]+)\}`)
)

// ExpandPlain fills in ${NAME} and ${NAME:-default}, and returns what it read.
func (e *Env) ExpandPlain(tree *node.Node) (expanded *node.Node, secrets []Secret) {
	expanded = tree.Rewrite(func(n *node.Node) string {
		return plainVariable.ReplaceAllStringFunc(n.Text, func(match string) string {
			found := plainVariable.FindStringSubmatch(match)
			value, ok := e.Lookup(found[1])
			if fallback, given := strings.CutPrefix(found[2], ":-"); given && value == "" {
				return fallback
			}
			if !ok {
				e.files.faults.OK(n.Pos, errUnset(found[1]))
				return match
			}
			secrets = append(secrets, Secret{found[1], value})
			return value
		})
	})
	return expanded, secrets
}

// ExpandTyped fills in ${ENV:NAME} and ${CTX:name}.
func (d *Draft) ExpandTyped(tree *node.Node, context func(name string) (string, error)) *node.Node {
	return tree.Rewrite(func(n *node.Node) string {
		if !strings.Contains(n.Text, "${") {
			return n.Text
		}
		if other := unknownVariable.FindString(typedVariable.ReplaceAllString(n.Text, "")); other != "" && n.Key != "description" {
			d.Fail(n.Pos, "%s is not a variable here: write ${ENV:NAME} or ${CTX:name}", other)
		}
		return typedVariable.ReplaceAllStringFunc(n.Text, func(match string) string {
			found, lookup := typedVariable.FindStringSubmatch(match), d.Secret
			if found[1] == "CTX" {
				lookup = context
			}
			value, err := lookup(found[2])
			d.OK(n.Pos, err)
			return value
		})
	})
}
