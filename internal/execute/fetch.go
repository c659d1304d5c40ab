package execute

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/state"
)

// fetched is a Go model's output, kept until the unit's transaction loads it.
type fetched struct {
	rows *spool
	call *hidden.Call
}

func (f *fetched) close(ctx context.Context, log *slog.Logger) {
	if f == nil {
		return
	}
	if err := f.rows.remove(); err != nil {
		log.WarnContext(ctx, "could not remove a spool file", "error", err)
	}
}

// fetch does, ahead of the unit's transaction, the part of a write that may wait
// on a network: it copies inputs from other engines, and runs a Go model.
func (r *run) fetch(ctx context.Context, t *task, previous *state.Table) error {
	n := t.n
	if err := r.checkInputs(ctx, n); err != nil {
		return err
	}
	if n.Query != nil && len(r.Engines.Others) > 0 {
		_, err := r.Compiler.Render(ctx, n.Query, r.binding(n, nil))
		return err
	}
	if n.Func == nil || t.fetched != nil || n.HasHooks(def.BeforeWrite) || len(n.IndependentBy) > 0 || r.followsRows(n, previous) {
		return nil
	}
	var rows *spool
	call, err := r.callFunc(ctx, t, previous, n.DB, nil, func(output array.RecordReader) (err error) {
		rows, err = newSpool(ctx, output)
		return err
	})
	if rows != nil {
		if t.fetched = (&fetched{rows, call}); err != nil {
			t.fetched.close(ctx, t.log)
			t.fetched = nil
		}
	}
	return err
}

// collects reports whether a task gathers rows that a second call may not give again.
func (t *task) collects() bool {
	n := t.n
	return n.Func != nil && !n.Pure && n.Probe == "" && n.Cursor == "" && !n.Retains().None
}

// keepTimeout bounds the keeping of fetched rows once the caller has given up.
const keepTimeout = 30 * time.Second

// keepCollected saves what the unit has collected but not published. It is left
// as a half-written copy of its table, from which the next refresh resumes.
func (r *run) keepCollected(ctx context.Context) {
	unpublished := func(t *task) bool {
		return (t.fetched != nil || t.collected != nil) && t.collects() && !t.Published && t.Status != def.Failed && len(t.n.Parents) == 0 && t.old != nil
	}
	if !slices.ContainsFunc(r.tasks, unpublished) {
		return
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), keepTimeout)
		defer cancel()
	}
	r.confine()
	for _, t := range r.tasks {
		if !unpublished(t) || t.judged {
			continue
		}
		if err := r.keepAside(ctx, t); err != nil {
			t.log.ErrorContext(ctx, "could not keep the rows that it fetched", "error", t.n.Redact(err.Error()))
		}
	}
}

func (r *run) keepAside(ctx context.Context, t *task) error {
	if t.collected == nil {
		// A commit can succeed although it reports a failure.
		st, err := r.load(ctx, r.Engines.Home)
		if err != nil || versionOf(st.Table(t.old.Scope, t.old.ID)) != t.old.Version {
			return err
		}
		defer func(was progress) { t.progress = was }(t.progress)
		t.reset()
		t.aside = true
		if err := r.attempt(ctx, t); err != nil || t.collected == nil {
			return err
		}
	}
	st, err := r.load(ctx, r.Engines.Home)
	if err != nil {
		return err
	}
	if e := st.Entry(r.Env, r.unit.Scope, t.n.Key); e != nil && e.Table == t.collected.ID {
		return nil
	}
	half := t.collected.Clone()
	half.Partial, half.Orphan, half.Began, half.Reads = true, true, half.Reads, nil
	return r.Store.PutTable(ctx, half)
}
