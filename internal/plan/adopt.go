package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Origin describes the way that a table is built, beyond its definition and
// inputs. It is empty for a build that any other would repeat.
func Origin(n *compile.Node, start *state.Table, run materialize.Run) string {
	if n.Retains().None && (start == nil || start.History.None) {
		return ""
	}
	origin := ""
	if start != nil {
		origin = start.Version
	}
	if Bounded(run) {
		origin += fmt.Sprint(" ", run.Window.Start.UnixMicro(), run.Window.End.UnixMicro(), bound(run.CursorStart), bound(run.CursorEnd), run.Restate)
	}
	return origin
}

// Bounded reports whether the caller asked for particular windows.
func Bounded(run materialize.Run) bool {
	return run.Restate || !run.Window.Start.IsZero() || !run.Window.End.IsZero() || run.CursorStart != nil || run.CursorEnd != nil
}

func bound(p *int64) string {
	if p == nil {
		return " - "
	}
	return fmt.Sprint(" ", *p, " ")
}

// adoptable returns the newest table that is what a write of this origin would give, or nil.
func (f Facts) adoptable(origin string) *state.Table {
	if f.Step.Refresh && !f.Inputs.Known() {
		return nil
	}
	var best *state.Table
	for _, t := range f.Scope.ByModel[f.Step.Node.Key] {
		if t.Kind == state.KindTable && t.Complete() && f.fits(t, origin) && (best == nil || newer(t, best)) {
			best = t
		}
	}
	return best
}

func (f Facts) fits(t *state.Table, origin string) bool {
	n := f.Step.Node
	if t.KnewEnv && t.Env != f.Run.Env && t.Env != model.Prod {
		return false
	}
	// Once a write is part of a history, no check can be given its rows alone.
	sameWay := t.Origin == origin && (t.Checks == n.ChecksHash || t.History.None || !slices.ContainsFunc(n.Checks, onDelta))
	if t.Fingerprint == n.Fingerprint && sameWay && f.Inputs.Known() && t.Reads != nil && maps.Equal(t.Reads, f.Inputs) {
		return true
	}
	for env, entries := range f.Scope.Envs {
		e := entries[n.Key]
		if env == f.Run.Env || e == nil || e.Table != t.ID || e.Fingerprint != n.Fingerprint || e.Provisional {
			continue
		}
		// A sandbox that would start from nothing may as well share prod's history.
		sharesProd := env == model.Prod && origin == ""
		if (sameWay || sharesProd) && t.Matches(e, f.Inputs) && (f.Inputs.Known() || f.Current == nil || newer(t, f.Current)) {
			return true
		}
	}
	return false
}

func onDelta(c check.Check) bool { return c.Scope != check.Final }

func newer(a, b *state.Table) bool { return a.BuiltAt.After(b.BuiltAt) }

// Expired reports whether a model's RebuildEvery has run out for a table.
func Expired(n *compile.Node, t *state.Table, now time.Time) bool {
	return n.RebuildEvery == model.Always || n.RebuildEvery > 0 && now.Sub(t.RanInFull()) >= n.RebuildEvery
}
