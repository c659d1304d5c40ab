// Package script runs Starlark libs, and holds the modules that they can use.
package script

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/interlace-go/interlace/connector/internal/web"
)

// ErrAbort is the error of a call that ended in abort().
var ErrAbort = errors.New("the lib called abort()")

// Host is what a lib can reach.
type Host struct {
	// Files is the project.
	Files     fs.FS
	LookupEnv func(name string) (string, bool, error)
	// Lookup returns a table's pairs of key and value, for the given keys.
	Lookup func(ctx context.Context, table, key, value string, keys []string) ([][2]any, error)
	Client *web.Client
	Policy web.Policy
	Log    *slog.Logger
}

// Compile parses a lib and resolves its names, without running it.
func Compile(path string, source []byte) (*syntax.File, *starlark.Program, error) {
	return starlark.SourceProgramOptions(&syntax.FileOptions{Set: true, While: true, Recursion: true}, path, source, builtins.Has)
}

// Session is one run of a lib. Its globals are frozen, so calls may overlap.
type Session struct {
	Host
	globals starlark.StringDict
	// env holds what env.set has set.
	env sync.Map
}

// Start runs a lib's top level.
func Start(ctx context.Context, program *starlark.Program, host Host) (*Session, error) {
	s := &Session{Host: host}
	err := s.run(ctx, func(thread *starlark.Thread) (err error) {
		s.globals, err = program.Init(thread, builtins)
		return err
	})
	s.globals.Freeze()
	return s, err
}

// Call calls a function of the lib with those of args that it declares.
func (s *Session) Call(ctx context.Context, name string, args starlark.StringDict) (result starlark.Value, err error) {
	f := s.globals[name].(*starlark.Function)
	wanted := maps.Clone(args)
	if !f.HasKwargs() {
		clear(wanted)
		for i := range f.NumParams() {
			if param, _ := f.Param(i); args.Has(param) {
				wanted[param] = args[param]
			}
		}
	}
	var kwargs []starlark.Tuple
	for _, param := range wanted.Keys() {
		kwargs = append(kwargs, starlark.Tuple{starlark.String(param), wanted[param]})
	}
	err = s.run(ctx, func(thread *starlark.Thread) (err error) {
		result, err = starlark.Call(thread, f, nil, kwargs)
		return err
	})
	return result, err
}

// Hide returns text without the secrets that the lib has been given.
func (s *Session) Hide(text string) string { return s.Client.Secrets.Hide(text) }

// call is what a builtin works with.
type call struct {
	*Session
	ctx    context.Context
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

const callKey = "call"

func (s *Session) run(ctx context.Context, f func(*starlark.Thread) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	thread := &starlark.Thread{Print: func(_ *starlark.Thread, text string) { s.Log.InfoContext(ctx, s.Hide(text)) }}
	thread.SetLocal(callKey, call{Session: s, ctx: ctx})
	defer context.AfterFunc(ctx, func() { thread.Cancel("cancelled") })()
	switch err := f(thread); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrAbort):
		return ErrAbort
	default: // the cause is not wrapped, since it may hold a secret
		return errors.New(s.Hide(locate(err)))
	}
}

// locate puts the innermost line of the lib before an error's text.
func locate(err error) string {
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		for i := range failure.CallStack {
			if frame := failure.CallStack.At(i); frame.Pos.Line > 0 {
				return fmt.Sprintf("%s:%d: in %s: %s", frame.Pos.Filename(), frame.Pos.Line, frame.Name, failure.Msg)
			}
		}
	}
	return err.Error()
}

func builtin(name string, f func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		c := thread.Local(callKey).(call)
		c.name, c.args, c.kwargs = name, args, kwargs
		v, err := f(c)
		if err != nil && !strings.HasPrefix(err.Error(), name+": ") {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return v, err
	})
}

func (c call) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}
