package execute

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/reuse"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// perform brings one model up to date, doing as little as will do.
func (r *run) perform(ctx context.Context, t *task) (def.Status, string, error) {
	n := t.n
	switch {
	case n.Gated(r.Env):
		return def.Skipped, "it delivers only in " + strings.Join(n.Environments, ", "), nil
	case r.ChecksOnly:
		return def.Reused, "only its checks ran", r.recheck(ctx, t, true)
	case n.Is(materialize.OutputNone):
		if err := r.mayReplace(ctx, t); err != nil {
			return "", "", err
		}
		t.moved = t.Action == plan.Rebuild || r.anyMoved(n.Parents)
		return t.unbuilt(), "it is inlined into its readers", r.recheck(ctx, t, t.moved || t.Refresh)
	case n.Is(materialize.OutputView):
		return r.view(ctx, t)
	case t.Action == plan.Keep && !t.Refresh && !t.Overtaken():
		return t.unbuilt(), t.Step.Reason, r.recheck(ctx, t, false)
	}
	if err := r.settle(ctx, t); err != nil {
		return "", "", err
	}
	inputs, err := r.tracker.Inputs(ctx, n)
	if err != nil {
		return "", "", err
	}
	start := t.Start(t.table)
	if t.resumed() {
		start = t.table
	}
	why := t.Step.Reason
	if t.Scratch && t.Action != plan.Rebuild {
		why = "a full refresh was asked for"
	}
	// While a model was not published, others may have written its destination. So it delivers again, if that doubles nothing.
	repeats := t.Old == nil && n.Traits.History.None && !n.Is(materialize.OutputStatement)
	delivered := n.Delivery() && start != nil && start.Fingerprint == n.Fingerprint && !repeats
	if start != nil && !t.Scratch && (t.Action != plan.Rebuild || delivered) {
		if why, err = r.stale(ctx, t, inputs); err != nil {
			return "", "", err
		}
		if why == "" {
			return r.keep(ctx, t)
		}
	}
	return r.renew(ctx, t, start, inputs, why)
}

// resumed reports whether an earlier attempt has committed to the published table.
func (t *task) resumed() bool { return t.table != t.old && t.old != nil && t.table.ID == t.old.ID }

func (t *task) unbuilt() def.Status {
	if t.Changed {
		return def.Reused
	}
	return def.Skipped
}

func (r *run) keep(ctx context.Context, t *task) (def.Status, string, error) {
	if err := r.recheck(ctx, t, false); err != nil {
		return "", "", err
	}
	if t.n.Delivery() && t.table.Fingerprint != t.n.Fingerprint {
		record := t.table.Clone()
		if record.StandFor(t.n.Fingerprint, record.Reads); t.confirmed != nil {
			record.Reads, t.confirmed = t.confirmed, nil
		}
		if err := r.Store.PutTable(ctx, record); err != nil {
			return "", "", err
		}
		t.table = record
	}
	if t.Changed {
		return def.Reused, t.Step.Reason, nil
	}
	return def.Skipped, "nothing that it reads has changed", nil
}

// stale says why the task's table must be written, or returns "".
func (r *run) stale(ctx context.Context, t *task, inputs state.Versions) (string, error) {
	if t.Refresh {
		if why, err := r.due(t, t.table, inputs); why != "" || err != nil {
			return why, err
		}
	}
	switch {
	case t.Action == plan.Reuse:
		return r.confirm(ctx, t, inputs)
	case reuse.Matches(t.table, t.Old, inputs):
		return "", nil
	case t.table.Reads == nil:
		return "its last build did not finish", nil
	}
	return r.describe(t.table.Reads, inputs), nil
}

// due says why a refresh must write a table whatever its inputs' versions are, or returns "".
func (r *run) due(t *task, table *state.Table, inputs state.Versions) (why string, err error) {
	n := t.n
	switch {
	case !inputs.Known() && n.ProbeQuery == nil && reuse.Untracked(n) != "":
		return reuse.Untracked(n), nil
	case !inputs.Known():
		return "it reads data that has no version", nil
	case reuse.Expired(n, table, r.info.Now):
		return "it is rebuilt whether or not its inputs change", nil
	case n.Is(materialize.OutputFile):
		if _, err := os.Stat(r.Compiler.Path(n.Traits.Path)); errors.Is(err, fs.ErrNotExist) {
			return "its file is missing", nil
		}
	}
	if scheduler, ok := n.Materialize.(materialize.Scheduler); ok {
		if due, err := scheduler.Due(r.info, stateOf(table)); due || err != nil {
			return "its strategy has work to do", err
		}
	}
	return "", nil
}

func stateOf(t *state.Table) materialize.State {
	s := materialize.State{}
	if t != nil {
		maps.Copy(s, t.State)
	}
	return s
}

// describe names an input that differs.
func (r *run) describe(was, now state.Versions) string {
	first := ""
	for input, version := range now {
		if key, ok := reuse.InputModel(input); ok && was[input] != version && (first == "" || key < first) {
			first = key
		}
	}
	if first != "" {
		return "upstream " + r.Graph.Node(first).Name + " has new data"
	}
	return "its external data has changed"
}

// renew gives the task a table for the inputs, from start: one that exists if
// any fits, or else a new or rewritten one.
func (r *run) renew(ctx context.Context, t *task, start *state.Table, inputs state.Versions, why string) (def.Status, string, error) {
	b := &build{r: r, t: t, n: t.n, start: start, inputs: inputs, origin: reuse.Origin(t.n, start, r.info)}
	b.inPlace = t.n.Delivery() || r.writable(t, start)
	if err := r.mayReplace(ctx, t); err != nil {
		return "", "", err
	}
	status := def.Built
	adopted, err := r.adopt(b)
	switch {
	case err != nil:
	case adopted != nil:
		t.table, t.moved = adopted, versionOf(t.old) != adopted.Version
		if !maps.Equal(adopted.Reads, inputs) { // another environment has confirmed these
			t.confirmed = inputs
		}
		status, why, err = def.Reused, "a table built in "+adopted.Env+" already fits", r.recheck(ctx, t, true)
	default:
		if err = r.vetInputs(ctx, t.n); err == nil {
			err = b.run(ctx)
		}
		why += b.delta.note
	}
	if err == nil {
		err = r.verifyHistory(ctx, t)
	}
	return status, why, err
}

// writable reports whether a refresh may write the published table itself. If
// not, it writes a fork that the publish puts in its place.
func (r *run) writable(t *task, start *state.Table) bool {
	if start == nil || t.Action != plan.Keep || t.Overtaken() || t.n.Engine != "" || t.unvetted {
		return false
	}
	if t.n.Traits.Overwrites && t.n.ReadsItself() { // it would empty the table before reading it
		return false
	}
	return r.Env == model.Prod || start.Env == r.Env && !start.Shared && !r.elsewhere()[start.ID]
}

func (r *run) adopt(b *build) (*state.Table, error) {
	t := b.t
	if b.inPlace || t.Scratch {
		return nil, nil
	}
	found := reuse.Adopt(r.st, reuse.Want{Node: t.n, Env: r.Env, Inputs: b.inputs, Origin: b.origin, Replaces: t.old, Refresh: t.Refresh})
	if found != nil && t.Refresh {
		if why, err := r.due(t, found, b.inputs); why != "" || err != nil {
			return nil, err
		}
	}
	return found, nil
}
