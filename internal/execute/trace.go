package execute

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// trace tells a strategy how the model's inputs bear on a column.
func (b *build) trace(ctx context.Context, column string) (materialize.Lineage, error) {
	n := b.n
	bind := b.r.binding(n, nil)
	bind.Session = b.m.Tx
	feeds, grouped, err := b.r.Compiler.Feeds(ctx, n, column, bind)
	if err != nil {
		return materialize.Lineage{}, fmt.Errorf("trace the column %s: %w", column, err)
	}
	l := materialize.Lineage{Grouped: grouped, Volatile: n.Func != nil && !n.Pure || n.Query != nil && n.Query.Summary != nil && n.Query.Summary.Volatile != ""}
	for _, name := range slices.Sorted(maps.Keys(b.m.Inputs)) {
		up := n.LookupName(name)
		in := materialize.Input{Feeds: feeds == nil && len(n.Traits.Inputs) == 0}
		if i := slices.IndexFunc(feeds, func(f *compile.Feed) bool { return f.Model == up }); i >= 0 {
			in = feeds[i].Input
		}
		versions, err := b.r.tracker.Offers(ctx, up)
		if err != nil {
			return l, err
		}
		in.Name = name
		in.Query = b.m.Inputs[name]
		in.Version = summed(versions)
		in.Definition = up.Fingerprint
		in.Kind = materialize.InputReplaced
		if n.Func == nil && b.statesDeletes(up) { // a function may return only some of what it is given
			in.Kind = materialize.InputKept
		}
		l.Inputs = append(l.Inputs, in)
	}
	for _, f := range feeds {
		if f.Model != nil {
			continue
		}
		if len(f.Files) > 0 && !slices.ContainsFunc(f.Files, compile.Remote) {
			f.Kind = materialize.InputReplaced
			f.Version = b.filesVersion(f.Files)
		}
		l.Inputs = append(l.Inputs, f.Input)
	}
	return l, nil
}

// summed returns one version for several, or "" if any is unknown.
func summed(versions state.Versions) string {
	if !versions.Known() {
		return ""
	}
	var parts []string
	for _, input := range slices.Sorted(maps.Keys(versions)) {
		parts = append(parts, input, versions[input])
	}
	return fingerprint.Strings(parts...)
}

func (b *build) filesVersion(paths []string) string {
	versions := state.Versions{}
	for _, path := range paths {
		versions[path] = b.inputs[state.FileInput+fingerprint.Strings(path)]
	}
	return summed(versions)
}

// statesDeletes reports whether a row that an input no longer has was deleted by its strategy.
func (b *build) statesDeletes(up *compile.Node) bool {
	if up.Virtual() {
		tables, ok := up.RowWiseOverTables()
		return ok && len(tables) > 0 && !slices.ContainsFunc(tables, func(t *compile.Node) bool { return !b.statesDeletes(t) })
	}
	t := up.Traits
	kept := up.Is(materialize.OutputTable) && (len(t.Key) > 0 || t.Store == materialize.StoreAppend || t.Read == materialize.ReadWindows)
	version, read := b.lastRead()[state.ModelInput(up.Key)]
	return kept && (!read || !b.changesOf(up, version).Restarted)
}
