package plan

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Tracker works out input versions during one run. It looks through views and
// ephemerals, to the stored tables and the external data behind them.
type Tracker struct {
	Compiler *compile.Compiler
	// Table returns what readers of a stored model read, or nil if that is not known.
	Table func(*compile.Node) *state.Table
	// Skipped reports whether a hook has kept a model as it was. It may be nil.
	Skipped func(*compile.Node) bool
	// Probe returns the result of a model's probe. If nil, probes give no version.
	Probe func(context.Context, *compile.Node) (string, error)

	// Gathered returns the version of a gatherer's members. If nil, they have none.
	Gathered func(*compile.Node) string

	// versions and external hold the answers so far, by node.
	versions, external sync.Map
}

// Forget drops what it knows of models' tables, which have changed. What it
// has seen of files and probes stands.
func (t *Tracker) Forget() { t.versions.Clear() }

// remember calls f once for a node, unless it fails.
func remember(memo *sync.Map, n *compile.Node, f func() (state.Versions, error)) (state.Versions, error) {
	once, _ := memo.LoadOrStore(n, sync.OnceValues(f))
	versions, err := once.(func() (state.Versions, error))()
	if err != nil {
		memo.Delete(n)
	}
	return versions, err
}

// Inputs returns the versions of all that a model reads. Its parents must have
// been built. The first answer stands, and must not be changed.
func (t *Tracker) Inputs(ctx context.Context, n *compile.Node) (state.Versions, error) {
	return remember(&t.versions, n, func() (state.Versions, error) {
		external, err := remember(&t.external, n, func() (state.Versions, error) { return t.outside(ctx, n) })
		if err != nil {
			return nil, err
		}
		versions := maps.Clone(external)
		if n.Gathers != "" {
			if versions[state.GatheredInput] = ""; t.Gathered != nil {
				versions[state.GatheredInput] = t.Gathered(n)
			}
		}
		for _, p := range n.Parents {
			offered, err := t.Offers(ctx, p)
			if err != nil {
				return nil, err
			}
			maps.Copy(versions, offered)
		}
		return versions, nil
	})
}

// Offers returns the versions of what reading a model reads.
func (t *Tracker) Offers(ctx context.Context, n *compile.Node) (state.Versions, error) {
	if n.Virtual() && (t.Skipped == nil || !t.Skipped(n)) {
		return t.Inputs(ctx, n)
	}
	versions := state.Versions{state.ModelInput(n.Key): ""}
	if table := t.Table(n); table != nil {
		versions[state.ModelInput(n.Key)] = table.Version
	}
	if !n.Is(materialize.OutputTable) && n.Readable() { // a destination or an old view changes without our knowing
		versions[state.OutsideInput] = ""
	}
	return versions, nil
}

func (t *Tracker) outside(ctx context.Context, n *compile.Node) (state.Versions, error) {
	versions := state.Versions{}
	tracked := Untracked(n) == ""
	if n.Query != nil && n.Query.Summary != nil {
		for _, path := range n.Query.Summary.Files {
			// A file that cannot be looked at has no version; reading it will say why.
			if version, err := fileVersion(t.Compiler, path); err == nil {
				versions[state.FileInput+fingerprint.Strings(path)] = version
			} else {
				tracked = false
			}
		}
	}
	switch {
	case n.ProbeQuery != nil && t.Probe != nil:
		result, err := t.Probe(ctx, n)
		if err != nil {
			return nil, fmt.Errorf("the probe of %s: %w", n.Name, err)
		}
		versions[state.ProbeInput+n.Key] = fingerprint.Strings(n.ProbeQuery.Code, result)
	case n.ProbeQuery != nil:
		versions[state.ProbeInput+n.Key] = ""
	case !tracked:
		versions[state.OutsideInput] = ""
	}
	return versions, nil
}

// Untracked says why a model's own inputs have no version, or returns "".
func Untracked(n *compile.Node) string {
	switch {
	case n.Query != nil:
		return n.Query.Untracked()
	case !n.Pure:
		return "it is a Go function that is not declared pure"
	}
	return ""
}
