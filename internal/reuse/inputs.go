// Package reuse decides whether a table that exists may stand for a build: it
// works out the versions of a model's inputs, and finds tables that read them.
package reuse

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// The keys of state.Versions. They are part of the stored format.
const (
	modelInput = "model:"
	fileInput  = "file:"
	probeInput = "probe:"
	// outsideInput stands for all that has no version.
	outsideInput = "outside"
)

// ModelInput returns the key under which a model's table is recorded as an input.
func ModelInput(key string) string { return modelInput + key }

// InputModel is the reverse of ModelInput. It returns false for other inputs.
func InputModel(input string) (key string, ok bool) { return strings.CutPrefix(input, modelInput) }

// Tracker works out input versions during one run. It looks through views and
// ephemerals, to the stored tables and the external data behind them.
type Tracker struct {
	Compiler *compile.Compiler
	// Table returns what readers of a stored model read, or nil if that is not known.
	Table func(*compile.Node) *state.Table
	// Held reports whether a hook has kept a model as it was. It may be nil.
	Held func(*compile.Node) bool
	// Probe returns the result of a model's probe. If nil, probes give no version.
	Probe func(context.Context, *compile.Node) (string, error)

	memo sync.Map // *compile.Node → func() (state.Versions, error)
}

// Inputs returns the versions of all that a model reads. Its parents must have
// been built. The first answer stands for the run, and must not be changed.
func (t *Tracker) Inputs(ctx context.Context, n *compile.Node) (state.Versions, error) {
	once, _ := t.memo.LoadOrStore(n, sync.OnceValues(func() (state.Versions, error) {
		versions, err := t.outside(ctx, n)
		if err != nil {
			return nil, err
		}
		for _, p := range n.Parents {
			offered, err := t.Offers(ctx, p)
			if err != nil {
				return nil, err
			}
			maps.Copy(versions, offered)
		}
		return versions, nil
	}))
	versions, err := once.(func() (state.Versions, error))()
	if err != nil { // a retry asks again
		t.memo.Delete(n)
	}
	return versions, err
}

// Offers returns the versions of what reading a model reads.
func (t *Tracker) Offers(ctx context.Context, n *compile.Node) (state.Versions, error) {
	if n.Virtual() && (t.Held == nil || !t.Held(n)) {
		return t.Inputs(ctx, n)
	}
	versions := state.Versions{ModelInput(n.Key): ""}
	if table := t.Table(n); table != nil {
		versions[ModelInput(n.Key)] = table.Version
	}
	if !n.Is(materialize.OutputTable) && n.Readable() { // a destination or an old view changes without our knowing
		versions[outsideInput] = ""
	}
	return versions, nil
}

func (t *Tracker) outside(ctx context.Context, n *compile.Node) (state.Versions, error) {
	versions := state.Versions{}
	tracked := Untracked(n) == ""
	if n.Query != nil && n.Query.Summary != nil {
		for _, path := range n.Query.Summary.Files {
			// A file that cannot be looked at has no version; reading it will say why.
			if version, err := fileVersion(path, t.Compiler.Path); err == nil {
				versions[fileInput+fingerprint.Strings(path)] = version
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
		versions[probeInput+n.Key] = fingerprint.Strings(n.ProbeQuery.Code, result)
	case n.ProbeQuery != nil:
		versions[probeInput+n.Key] = ""
	case !tracked:
		versions[outsideInput] = ""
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
