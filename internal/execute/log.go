package execute

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
)

// The host's logger gets a line for each model and each apply. What went well is
// at the debug level, since a service may refresh many times a second.

func (a *apply) logModel(ctx context.Context, t *task) {
	level := slog.LevelDebug
	if t.Status == def.Failed {
		level = slog.LevelError
	}
	if !a.opts.Log.Enabled(ctx, level) {
		return
	}
	m := t.result()
	args := []any{"model", m.Model, "run", a.info.ID, "env", a.Env, "duration", m.Duration}
	switch m.Status {
	case def.Failed:
		args = append(args, "error", m.Err)
	case def.Built:
		args = append(args, "reason", m.Reason, "inserted", m.Inserted, "updated", m.Updated, "deleted", m.Deleted)
	default:
		args = append(args, "reason", m.Reason)
	}
	a.opts.Log.Log(ctx, level, "model "+string(m.Status), args...)
}

func (a *apply) logApply(ctx context.Context, res *Result, err error, took time.Duration) {
	if err == nil && !a.opts.Log.Enabled(ctx, slog.LevelDebug) {
		return
	}
	args := []any{"run", a.info.ID, "env", a.Env, "duration", took}
	if res != nil {
		counts := map[def.Status]int{}
		for _, m := range res.Models {
			counts[m.Status]++
		}
		for _, status := range slices.Sorted(maps.Keys(counts)) {
			args = append(args, string(status), counts[status])
		}
	}
	if err != nil && !errors.Is(err, model.ErrStalePlan) && ctx.Err() == nil {
		a.opts.Log.ErrorContext(ctx, "apply failed", append(args, "error", err)...)
	} else {
		a.opts.Log.DebugContext(ctx, "apply finished", args...)
	}
}
