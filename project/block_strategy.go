package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var builtInMaterializations = []string{"table", "view", "incremental", "snapshot"}

// materialized returns the name of the model's materialization.
func (u *unit) materialized() string {
	name := cmp.Or(u.Text(u.options.Get("materialized")), "table")
	if lower := strings.ToLower(name); slices.Contains(builtInMaterializations, lower) {
		return lower
	}
	return name
}

func (u *unit) blockStrategy() materialize.Materializer {
	name := u.materialized()
	custom := !slices.Contains(builtInMaterializations, name)
	if custom && u.opts.Materializers[name] == nil {
		known := slices.Concat(builtInMaterializations, slices.Sorted(maps.Keys(u.opts.Materializers)))
		u.Fail(u.options.Get("materialized").Pos, "unknown materialization %q%s: use one of %s, or register it in project.Options.Materializers",
			name, node.Suggest(name, known), strings.Join(known, ", "))
		return nil
	}
	// Only the file's own header is held to this: defaults serve models of every kind.
	for owner, keys := range map[string][]string{"incremental": incrementalKeys, "snapshot": snapshotKeys, "table": {"run_despite_unchanged"}} {
		if name != owner {
			u.Refuse(u.own, "needs materialized "+owner+", not "+name, keys...)
		}
	}
	if custom {
		return u.custom(name)
	}
	u.Refuse(u.own, "is for custom materializations", customKeys...)
	u.placeholders(nil)
	switch name {
	case "view":
		return materialize.View{}
	case "incremental":
		return u.incremental()
	case "snapshot":
		return u.snapshot()
	}
	if n := u.options.Get("run_despite_unchanged"); n != nil && n.Text == "always" {
		u.model.RebuildEvery = interlace.Always
	} else {
		u.model.RebuildEvery = u.Duration(n)
	}
	return materialize.Replace{}
}

// placeholders reads the block, which must list exactly the query's @@@ tokens.
func (u *unit) placeholders(n *node.Node) map[string]string {
	declared := u.TextMap(n)
	used, err := sqltext.Placeholders(sqltext.Source{Text: u.model.SQL, At: u.body.At})
	u.OK(u.body.At, err)
	for _, name := range used {
		if _, ok := declared[name]; !ok {
			before, _, _ := strings.Cut(u.model.SQL, "@@@"+name)
			u.Fail(u.body.At.After(before), "@@@%s needs a custom materialization, and an entry in placeholders%s", name, suggestKey(name, declared))
		}
	}
	for _, f := range u.Fields(n) {
		if !slices.Contains(used, f.Key) {
			u.Fail(f.Pos, "the query does not use @@@%s: remove it from placeholders", f.Key)
		}
	}
	return declared
}

func (u *unit) custom(name string) materialize.Materializer {
	call := MaterializerCall{
		Context: u.context(), Config: map[string]any{},
		Placeholders: u.placeholders(u.options.Get("placeholders")), UniqueKey: u.Strings(u.options.Get("unique_key")),
	}
	for _, f := range u.Fields(u.options.Get("config")) {
		call.Config[f.Key] = f.Value()
	}
	c := decorated{placeholders: call.Placeholders, digest: digest(name, call.Config, call.Placeholders, call.UniqueKey)}
	at := u.options.Get("materialized").Pos
	err := safely("materialization "+name, func() (err error) {
		c.inner, err = u.opts.Materializers[name](call)
		return err
	})
	if u.OK(at, err) && c.inner == nil {
		u.Fail(at, "materialization %s: its function returned nil", name)
	}
	return c
}
