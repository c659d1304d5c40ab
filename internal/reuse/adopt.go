package reuse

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

// Reads returns the sets of input versions for which a table is right: those
// that it read, and those that an entry has since confirmed.
func Reads(t *state.Table, e *state.Entry) []state.Versions {
	if t.Reads == nil {
		return nil
	}
	if e != nil && e.Table == t.ID && e.Confirmed != nil && e.ConfirmedAt == t.Version {
		return []state.Versions{e.Confirmed, t.Reads}
	}
	return []state.Versions{t.Reads}
}

// Matches reports whether no input is known to differ from what a table read.
// The table is current only if the inputs are all Known as well.
func Matches(t *state.Table, e *state.Entry, inputs state.Versions) bool {
	for _, reads := range Reads(t, e) {
		if maps.Equal(reads, inputs) {
			return true
		}
	}
	return false
}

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

// Want describes a build that an existing table might stand for.
type Want struct {
	Node   *compile.Node
	Env    string
	Inputs state.Versions
	Origin string
	// Replaces is the table that the environment publishes now, if any.
	Replaces *state.Table
	// Refresh is true if the caller wants the newest data.
	Refresh bool
}

// Adopt returns the newest table that is what the build would give, or nil.
func Adopt(st *state.State, w Want) *state.Table {
	if w.Refresh && !w.Inputs.Known() {
		return nil
	}
	scope := st.Scope(w.Node.Unit.Key)
	var best *state.Table
	for _, t := range scope.ByModel[w.Node.Key] {
		if t.Kind == state.KindTable && t.Complete() && w.fits(scope, t) && (best == nil || newer(t, best)) {
			best = t
		}
	}
	return best
}

func (w Want) fits(scope *state.Scope, t *state.Table) bool {
	if t.KnewEnv && t.Env != w.Env && t.Env != model.Prod {
		return false
	}
	// Once a write is part of a history, no check can be given its rows alone.
	sameWay := t.Origin == w.Origin && (t.Checks == w.Node.ChecksHash || t.History.None || !slices.ContainsFunc(w.Node.Checks, onDelta))
	if t.Fingerprint == w.Node.Fingerprint && sameWay && w.Inputs.Known() && Matches(t, nil, w.Inputs) {
		return true
	}
	for env, entries := range scope.Envs {
		e := entries[w.Node.Key]
		if env == w.Env || e == nil || e.Table != t.ID || e.Fingerprint != w.Node.Fingerprint || e.Provisional {
			continue
		}
		// A sandbox that would start from nothing may as well share prod's history.
		sharesProd := env == model.Prod && w.Origin == ""
		if (sameWay || sharesProd) && Matches(t, e, w.Inputs) && (w.Inputs.Known() || w.Replaces == nil || newer(t, w.Replaces)) {
			return true
		}
	}
	return false
}

func onDelta(c check.Check) bool { return c.Scope != check.Final }

func newer(a, b *state.Table) bool { return a.BuiltAt.After(b.BuiltAt) }

// Expired reports whether a model's RebuildEvery has run out for a table.
func Expired(n *compile.Node, t *state.Table, now time.Time) bool {
	return n.RebuildEvery == model.Always || n.RebuildEvery > 0 && now.Sub(t.BuiltAt) >= n.RebuildEvery
}
