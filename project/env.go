package project

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/interlace-go/interlace/internal/dotenv"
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
	value, ok, err := l.dotenv.Lookup(name)
	l.OK(node.Pos{File: dotenvFile}, err)
	return value, ok
}

func (l *loader) readDotenv() *dotenv.File {
	var file dotenv.File
	text, err := l.readText(dotenvFile)
	if err == nil {
		file, err = dotenv.Parse(text)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		l.OK(node.Pos{File: dotenvFile}, err)
	}
	return &file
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
