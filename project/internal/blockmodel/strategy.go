package blockmodel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var builtInMaterializations = []string{"table", "view", "incremental", "snapshot"}

// strategyReader makes the materializer that a header asks for.
type strategyReader struct{ *Resource }

func (r strategyReader) read() materialize.Materializer {
	name := r.materialized()
	custom := !slices.Contains(builtInMaterializations, name)
	if custom && r.project.Host.Materializers[name] == nil {
		known := slices.Concat(builtInMaterializations, slices.Sorted(maps.Keys(r.project.Host.Materializers)))
		r.Fail(r.Options.Get("materialized").Pos, "unknown materialization %q%s: use one of %s",
			name, node.Suggest(name, known), strings.Join(known, ", "))
		return nil
	}
	// Only the file's own header is held to this: defaults serve models of every kind.
	for owner, keys := range map[string][]string{"incremental": incrementalKeys, "snapshot": snapshotKeys, "table": {"run_despite_unchanged"}} {
		if name != owner {
			r.Refuse(r.Header, "needs materialized "+owner+", not "+name, keys...)
		}
	}
	if custom {
		return r.custom(name)
	}
	r.Refuse(r.Header, "is for custom materializations", customKeys...)
	r.placeholders(nil)
	switch name {
	case "view":
		return materialize.View{}
	case "incremental":
		return incrementalReader(r).read()
	case "snapshot":
		return snapshotReader(r).read()
	}
	if n := r.Options.Get("run_despite_unchanged"); n != nil && n.Text == "always" {
		r.Model.RebuildEvery = interlace.Always
	} else {
		r.Model.RebuildEvery = r.Duration(n)
	}
	return materialize.Replace{}
}

// placeholders reads the block, which must list exactly the query's @@@ tokens.
func (r strategyReader) placeholders(n *node.Node) map[string]string {
	declared := r.TextMap(n)
	used, err := sqltext.Placeholders(sqltext.Source{Text: r.Model.SQL, At: r.Body.At})
	r.OK(r.Body.At, err)
	for _, name := range used {
		if _, ok := declared[name]; !ok {
			before, _, _ := strings.Cut(r.Model.SQL, "@@@"+name)
			r.Fail(r.Body.At.After(before), "@@@%s needs a custom materialization, and an entry in placeholders%s", name, kit.SuggestKey(name, declared))
		}
	}
	for _, f := range r.Fields(n) {
		if !slices.Contains(used, f.Key) {
			r.Fail(f.Pos, "the query does not use @@@%s outside quotes: remove it from placeholders, or move the quotes into its value", f.Key)
		}
	}
	return declared
}

func (r strategyReader) custom(name string) materialize.Materializer {
	placeholders := r.placeholders(r.Options.Get("placeholders"))
	key := r.Strings(r.Options.Get("unique_key"))
	config := map[string]any{}
	for _, f := range r.Fields(r.Options.Get("config")) {
		config[f.Key] = f.Value()
	}
	sum := kit.Digest(name, config, placeholders, key) // before the host's code can change them
	at := r.Options.Get("materialized").Pos
	var inner materialize.Materializer
	err := kit.Safely("materialization "+name, func() (err error) {
		inner, err = r.project.Host.Materializers[name](config, placeholders, key)
		return err
	})
	if r.OK(at, err) && inner == nil {
		r.Fail(at, "materialization %s: its function returned nil", name)
	}
	return kit.Decorate(inner, sum, placeholders, nil)
}

// deliver sends a model with another database there.
func (r strategyReader) deliver(strategy materialize.Materializer) materialize.Materializer {
	n := r.OtherDatabase()
	if n == nil {
		return strategy
	}
	if _, isView := strategy.(materialize.View); isView {
		r.Fail(n.Pos, "a view cannot be made in another database: use materialized table, or drop database")
	}
	schema := cmp.Or(r.Text(r.Options.Get("schema")), "main")
	table := cmp.Or(r.Text(r.Options.Get("alias")), r.Label)
	return materialize.External{Table: engine.Name{Catalog: n.Text, Schema: schema, Table: table}, Strategy: strategy}
}
