package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/interlace-go/interlace/project/internal/node"
)

const dotenvFile = ".env"

// lookupEnv asks the host, then the .env file. That is read only when needed,
// since it may be another program's.
func (l *loader) lookupEnv(name string) (string, bool) {
	if l.opts.LookupEnv != nil {
		if value, ok := l.opts.LookupEnv(name); ok {
			return value, true
		}
	}
	if l.dotenv == nil {
		l.dotenv = l.readDotenv()
	}
	value, ok := l.dotenv[name]
	if strings.Contains(value, unset) {
		l.Fail(node.Pos{File: dotenvFile}, "in the value of %s, a $ names a variable that no line above sets: to keep the $, put the value in single quotes", name)
		l.dotenv[name] = "" // to say so once
	}
	return value, ok
}

// unset marks where a value of .env names a variable that the file has not set.
// The parser would put nothing there, and so read pa$WORD as pa.
const unset = "\x00"

var dotenvVariable = regexp.MustCompile(`\$\(?\{?([A-Z0-9_]+)`)

func (l *loader) readDotenv() map[string]string {
	at := node.Pos{File: dotenvFile}
	text, err := l.readText(dotenvFile)
	if errors.Is(err, fs.ErrNotExist) || !l.OK(at, err) {
		return map[string]string{}
	}
	var marks strings.Builder
	for _, found := range dotenvVariable.FindAllStringSubmatch(text, -1) {
		fmt.Fprintf(&marks, "%s='%s%[1]s'\n", found[1], unset)
	}
	values, err := godotenv.Unmarshal(marks.String() + text)
	if err != nil { // its text quotes the file, secrets and all
		l.Fail(at, "the file is malformed: each line must be NAME=value, with any quote closed")
		return map[string]string{}
	}
	maps.DeleteFunc(values, func(name, value string) bool { return value == unset+name })
	return values
}

// secret returns a variable that must be set, and remembers to hide it.
func (u *unit) secret(name string) (string, error) {
	value, ok := u.lookupEnv(name)
	if !ok {
		return "", fmt.Errorf("the environment variable %s is not set: set it, or add it to %s", name, dotenvFile)
	}
	u.secrets = append(u.secrets, value)
	return value, nil
}

var (
	plainVariable = regexp.MustCompile(`\$\{(?:ENV:)?(\w+)\}`)
	typedVariable = regexp.MustCompile(`\$\{(ENV|CTX):([\w.]+)\}`)
)

// expandPlain fills in ${NAME}, and returns the values too. One that is not set stays as it is.
func (l *loader) expandPlain(tree *node.Node) (expanded *node.Node, values []string) {
	expanded = tree.Rewrite(func(n *node.Node) string {
		return plainVariable.ReplaceAllStringFunc(n.Text, func(match string) string {
			name := plainVariable.FindStringSubmatch(match)[1]
			value, ok := l.lookupEnv(name)
			if !ok {
				l.Warn(n.Pos, "the environment variable %s is not set, so %s stays as it is", name, match)
				return match
			}
			values = append(values, value)
			return value
		})
	})
	return expanded, values
}

// expandTyped fills in ${ENV:NAME} and ${CTX:name}.
func (u *unit) expandTyped(tree *node.Node) *node.Node {
	return tree.Rewrite(func(n *node.Node) string {
		if !strings.Contains(n.Text, "${") {
			return n.Text
		}
		return typedVariable.ReplaceAllStringFunc(n.Text, func(match string) string {
			found, lookup := typedVariable.FindStringSubmatch(match), u.secret
			if found[1] == "CTX" {
				lookup = u.contextValue
			}
			value, err := lookup(found[2])
			u.OK(n.Pos, err)
			return value
		})
	})
}
