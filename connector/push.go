package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
	"github.com/interlace-go/interlace/push"
)

// The members that each pushed row gains.
const (
	reservedPrefix = "__ondatra_"
	rowIDKey       = reservedPrefix + "rowid"
	changeKey      = reservedPrefix + "change_type"
)

// batchArgs are what push and poll can ask for.
var batchArgs = []string{"rows", "batch_number", "kind", "key_columns", "columns", "target"}

// sink is the lib of a @push model.
type sink struct {
	connector *Connector
	lib       *lib
	kind      string
	args      starlark.StringDict

	// sessions holds the latest run's for each model and environment, so that its batches share one.
	mu       sync.Mutex
	sessions map[[2]string]runSession
}

type runSession struct {
	runID string
	*session
}

// finalizing is a sink whose lib has finalize().
type finalizing struct{ *sink }

// Push is for package project, which calls it as it loads a model.
func (c *Connector) Push(m *interlace.Model, spec libcall.Push) error {
	l, err := c.lib(spec.Lib)
	if err != nil {
		return err
	}
	for _, f := range spec.Fields {
		if strings.HasPrefix(sqltree.Fold(f.Name), reservedPrefix) {
			return fmt.Errorf("column %s: names that start with %s are reserved", f.Name, reservedPrefix)
		}
	}
	s := &sink{connector: c, lib: l, kind: spec.Kind, sessions: map[[2]string]runSession{}}
	if s.args, err = l.bind(l.push.direction, spec.LibCall, spec.Kind, slices.Concat(batchArgs, []string{"job_ref", "succeeded", "failed"})); err != nil {
		return err
	}
	config := &push.Config{
		Sink: s, Receiver: fingerprint.Strings(append([]string{spec.Lib}, spec.Args...)...), Key: spec.Keys,
		BatchSize: l.push.batchSize, Concurrency: l.push.concurrency, Limiter: l.push.limiter,
	}
	given := slices.Concat(s.args.Keys(), batchArgs)
	errs := []error{l.require("push", given...)}
	if l.push.mode == modeAsync {
		errs = append(errs, l.require("poll", append(given, "job_ref")...))
	}
	if l.functions["finalize"] != nil {
		config.Sink, errs = finalizing{s}, append(errs, l.require("finalize", append(s.args.Keys(), "succeeded", "failed", "target")...))
	}
	m.Push = config
	return errors.Join(errs...)
}

func (s *sink) session(ctx context.Context, run push.Run) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{run.Env, run.Model}
	if latest, ok := s.sessions[key]; ok && latest.runID == run.ID {
		return latest.session, nil
	}
	started, err := s.connector.start(ctx, s.lib, toPush, run.Env, run.Log)
	if err == nil {
		s.sessions[key] = runSession{run.ID, started}
	}
	return started, err
}

// Send implements [push.Sink].
func (s *sink) Send(ctx context.Context, b *push.Batch) ([]push.Result, error) {
	session, err := s.session(ctx, b.Run)
	if err != nil {
		return nil, err
	}
	args := s.arguments(b)
	if s.lib.push.mode == modeAtomic {
		v, err := session.Call(ctx, "push", args)
		if err == nil && v != starlark.None {
			err = fmt.Errorf("%s: an atomic push() must return None, or call fail(), but it returned a %s", s.lib.path, v.Type())
		}
		return nil, err
	}
	answer, err := session.dict(ctx, "push", args, false)
	if err == nil && s.lib.push.mode == modeAsync {
		answer, err = s.await(ctx, session, with(args, map[string]any{"job_ref": answer}))
	}
	if err != nil {
		return nil, err
	}
	return session.results(b.Rows, answer)
}

func (s *sink) arguments(b *push.Batch) starlark.StringDict {
	columns, types := make([]any, len(b.Columns)), make([]*typed.Type, len(b.Columns))
	for i, c := range b.Columns {
		columns[i], types[i] = column(c.Name, c.Type), typeOf(c.Type)
	}
	rows := make([]any, len(b.Rows))
	for i, row := range b.Rows {
		d := script.NewDict()
		for j, c := range b.Columns {
			d.Put(c.Name, toLib(types[j], row.Values[j]))
		}
		d.Put(rowIDKey, row.ID)
		d.Put(changeKey, string(row.Change))
		rows[i] = d.Dict
	}
	return with(s.args, map[string]any{"rows": rows, "batch_number": b.Number, "kind": s.kind, "key_columns": b.Key, "columns": columns, "target": b.Model})
}

// await polls a job, and returns its statuses.
func (s *sink) await(ctx context.Context, session *session, args starlark.StringDict) (*starlark.Dict, error) {
	return s.lib.push.poll.until(ctx, func(ctx context.Context) (*starlark.Dict, error) {
		answer, err := session.dict(ctx, "poll", args, false)
		if err != nil || !script.Member(answer, "done").Truth() {
			return nil, err
		}
		if statuses, ok := script.Member(answer, "per_row").(*starlark.Dict); ok {
			return statuses, nil
		}
		return nil, fmt.Errorf(`%s: once done, poll() must return "per_row", a dict of statuses`, s.lib.path)
	})
}

var statuses = map[string]push.Status{"ok": push.OK, "warn": push.Warn, "error": push.Error, "reject": push.Reject}

func (s *session) results(rows []push.Row, answer *starlark.Dict) ([]push.Result, error) {
	results := make([]push.Result, len(rows))
	for i, row := range rows {
		key := fmt.Sprintf("%d:%s", row.ID, row.Change)
		v := script.Member(answer, key)
		word, message, _ := strings.Cut(script.Text(v), ":")
		status, ok := statuses[word]
		if v == starlark.None {
			return nil, fmt.Errorf("%s gave no status for the row %q: every row needs one", s.path, key)
		} else if !ok {
			return nil, fmt.Errorf(`%s gave the status %s for the row %q: use "ok", "warn: …", "error: …" or "reject: …"`, s.path, s.Hide(v.String()), key)
		}
		results[i] = push.Result{Status: status, Message: s.Hide(strings.TrimSpace(message))}
	}
	return results, nil
}

// Finalize implements [push.Finalizer].
func (f finalizing) Finalize(ctx context.Context, sum push.Summary) error {
	session, err := f.session(ctx, sum.Run)
	if err == nil {
		_, err = session.Call(ctx, "finalize", with(f.args, map[string]any{"succeeded": sum.Delivered, "failed": sum.Errored + sum.Rejected, "target": sum.Model}))
	}
	return err
}
