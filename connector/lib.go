package connector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/charset"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/typed"
)

// lib is one text of a Starlark file, compiled.
type lib struct {
	*api
	path, version string
	program       *starlark.Program
	functions     map[string]*syntax.DefStmt
}

func (c *Connector) lib(name string) (*lib, error) {
	path := "lib/" + name + ".star"
	source, err := fs.ReadFile(c.files, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no lib %s: write %s", name, path)
	} else if err != nil {
		return nil, err
	}
	text, err := charset.Decode(source, "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	version := fingerprint.Strings(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.libs[name]; l != nil && l.version == version {
		return l, nil
	}
	file, program, err := script.Compile(path, []byte(text))
	if err != nil {
		return nil, err
	}
	l := &lib{path: path, version: version, program: program, functions: map[string]*syntax.DefStmt{}}
	for _, stmt := range file.Stmts {
		switch stmt := stmt.(type) {
		case *syntax.DefStmt:
			l.functions[stmt.Name.Name] = stmt
		case *syntax.LoadStmt:
			return nil, at(stmt, errors.New("a lib is one file, and cannot load another"))
		}
	}
	if l.api, err = readAPI(file); err != nil {
		return nil, err
	}
	c.libs[name] = l
	return l, nil
}

// require checks that the lib defines a function which needs only what it will be given.
func (l *lib) require(name string, given ...string) error {
	def, ok := l.functions[name]
	if !ok {
		return fmt.Errorf("%s must define %s()", l.path, name)
	}
	for _, param := range def.Params {
		// Any other form has a default, or is a star.
		if id, ok := param.(*syntax.Ident); ok && !slices.Contains(given, id.Name) {
			return at(id, fmt.Errorf("%s() wants %s, which it is not given: %s", name, id.Name, hint(id.Name, given)))
		}
	}
	return nil
}

// bind checks a model's call against the lib, and names its arguments. Trailing
// ones may be left out, if the functions have defaults for them.
func (l *lib) bind(d direction, call libcall.LibCall, kind string, reserved []string) (starlark.StringDict, error) {
	if d.kinds != nil && !slices.Contains(d.kinds, kind) {
		return nil, fmt.Errorf("%s does not support @kind: %s, only %s", l.path, kind, strings.Join(d.kinds, ", "))
	}
	args := starlark.StringDict{}
	wrongCount := len(call.Args) > len(d.args)
	for i, name := range d.args {
		switch {
		case slices.Contains(reserved, name) || slices.Index(d.args, name) < i:
			return nil, fmt.Errorf("%s: the name %s in args is taken: choose another", l.path, name)
		case i < len(call.Args):
			args[name] = starlark.String(call.Args[i])
		case !l.hasDefault(name):
			wrongCount = true
		}
	}
	if wrongCount {
		return nil, fmt.Errorf("%s takes the arguments (%s), but the model gives %d", call.Lib, strings.Join(d.args, ", "), len(call.Args))
	}
	return args, nil
}

func (l *lib) hasDefault(name string) bool {
	for _, entry := range []string{"fetch", "submit", "push"} {
		if def := l.functions[entry]; def != nil && slices.ContainsFunc(def.Params, func(param syntax.Expr) bool {
			optional, ok := param.(*syntax.BinaryExpr)
			return ok && optional.X.(*syntax.Ident).Name == name
		}) {
			return true
		}
	}
	return false
}

// with returns args and more.
func with(args starlark.StringDict, more map[string]any) starlark.StringDict {
	all := make(starlark.StringDict, len(args)+len(more))
	for name, value := range args {
		all[name] = value
	}
	for name, value := range more {
		all[name] = script.FromGo(value)
	}
	return all
}

// column describes a column to a lib.
func column(name, typeName string) map[string]any {
	if t, err := typed.Parse(typeName); err == nil {
		return map[string]any{"name": name, "type": script.TypeValue(t)}
	}
	return map[string]any{"name": name, "type": typeName}
}

// polling is how a job is waited for.
type polling struct {
	interval, timeout time.Duration
	backoff           float64
}

// maxPollDelay caps the growth of the interval.
const maxPollDelay = 30 * time.Second

// until calls ask, at once and then at intervals, until it has an answer.
func (p polling) until(ctx context.Context, ask func(context.Context) (*starlark.Dict, error)) (*starlark.Dict, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, fmt.Errorf("the job was not done within its poll_timeout of %s", p.timeout))
	defer cancel()
	for delay := p.interval; ; delay = max(p.interval, time.Duration(min(float64(delay)*p.backoff, float64(maxPollDelay)))) {
		answer, err := ask(ctx)
		if answer == nil && err == nil {
			err = script.Sleep(ctx, delay)
		}
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if answer != nil || err != nil {
			return answer, err
		}
	}
}
