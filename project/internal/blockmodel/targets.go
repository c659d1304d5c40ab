package blockmodel

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

var (
	targetKeys = node.Keys{
		Vital:  []string{"schema", "database", "connection", "vars", "adapter", "settings", "loader_schema", "defer_sources_to"},
		Others: idleTargetKeys,
	}
	idleTargetKeys = []string{"clone", "changes_only"}

	productionName  = regexp.MustCompile(`(?i)^(prod|production|prd|live)$`)
	developmentName = regexp.MustCompile(`(?i)^(dev|test|ci|stag|sandbox|local)`)
)

// targets reads the targets and connections of the shared file and, over it, the local one.
type targets struct{ shared, local *node.Node }

func (t targets) merged(key string) *node.Node {
	return node.Merge(t.shared.Get(key), t.local.Get(key))
}

// layered returns a setting as it is for a target, which may be nil.
func (t targets) layered(target *node.Node, key string) *node.Node {
	return node.Merge(node.Merge(t.shared.Get(key), target.Get(key)), t.local.Get(key))
}

// connection returns the parameters of a target's connection, with variables filled in.
func (t targets) connection(r *Resource, target *node.Node) *node.Node {
	named, own := r.Fields(t.merged("connections")), target.Get("connection")
	base := t.shared.Get("connection")
	switch {
	case own.Is(node.String):
		i := slices.IndexFunc(named, func(c *node.Node) bool { return c.Key == own.Text })
		if i < 0 {
			r.Fail(own.Pos, "there is no [connections.%s]%s", own.Text, node.Suggest(own.Text, keysOf(named)))
			return nil
		}
		base = named[i]
	case own != nil || base != nil || t.local.Get("connection") != nil:
		base = node.Merge(base, own)
	case len(named) == 1:
		base = named[0]
	case len(named) > 1:
		r.Fail(named[0].Pos, "there are several connections: choose one with connection = %q in the target", named[0].Key)
	}
	return r.expandTyped(node.Merge(base, t.local.Get("connection")))
}

// sourceTarget returns the target whose loaded sources a target reads.
func (t targets) sourceTarget(r *Resource, target *node.Node) *node.Node {
	n := target.Get("defer_sources_to")
	if n == nil {
		return target
	}
	other := t.merged("targets").Get(r.Text(n))
	if other == nil {
		r.Fail(n.Pos, "there is no [targets.%s]", n.Text)
	}
	return other
}

func keysOf(fields []*node.Node) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return keys
}

// chooseTarget sets the active target, and returns it if the files describe it.
func (p *Project) chooseTarget(override string) *node.Node {
	t := p.Settings.targets
	all, chosen := t.merged("targets"), cmp.Or(t.local.Get("target"), t.shared.Get("default_target"))
	for _, target := range p.kit.Fields(all) {
		p.kit.Expect(target, targetKeys)
		p.kit.Ignore(target, " in Interlace", idleTargetKeys...)
		for _, v := range p.kit.Fields(target.Get("vars")) {
			p.kit.Vars.Declare(v.Key)
		}
	}
	name := cmp.Or(override, p.kit.Text(chosen))
	if name != "" && all.Get(name) == nil && (all != nil || override != "") {
		at := node.Pos{File: ProjectFile}
		if override == "" {
			at = chosen.Pos
		}
		p.kit.Fail(at, "there is no [targets.%s]%s", name, node.Suggest(name, keysOf(p.kit.Fields(all))))
	}
	p.Settings.Target = name
	return all.Get(name)
}

// Sharing says how the active target must treat the others in its database.
type Sharing struct {
	// OtherSchemas are where the other targets publish.
	OtherSchemas []string
	// Confined is the target's name if production is another, in the same database.
	Confined string
	// Schema is then the one that it has to itself, if any.
	Schema string
}

// place is where a target publishes.
type place struct{ schema, database string }

// Sharing compares the active target with the others. With oneDatabase, their
// connections are overridden.
func (p *Project) Sharing(oneDatabase bool) (s Sharing) {
	t := p.Settings.targets
	placeOf := func(target *node.Node) place {
		r := p.NewResource(ProjectFile) // its faults are for a run of that target to report
		at := place{schema: sqltree.Fold(cmp.Or(r.Text(r.expandTyped(target.Get("schema"))), "main"))}
		if c := t.connection(r, target); !oneDatabase {
			at.database = r.Text(c.Get("host")) + ":" + cmp.Or(r.Text(c.Get("port")), "5432") + "/" + path.Clean(r.Text(c.Get("dbname", "database")))
		}
		return at
	}
	all := t.merged("targets")
	active := all.Get(p.Settings.Target)
	own := placeOf(active)
	for _, target := range p.kit.Fields(all) {
		// Two connections may still reach one database, but main is everyone's default.
		if other := placeOf(target); other.schema != own.schema && (other.schema != "main" || other.database == own.database) {
			s.OtherSchemas = append(s.OtherSchemas, other.schema)
		}
	}
	name := p.productionTarget()
	production := placeOf(all.Get(name))
	// With no production target, the project without --target is production.
	// Another then stands in for it, unless its name or its schema sets it apart.
	standsIn := name == "" && own.schema == production.schema && !developmentName.MatchString(p.Settings.Target)
	if all == nil || p.Settings.Target == name || standsIn || own.database != production.database {
		return s
	}
	s.Confined = p.Settings.Target
	if own.schema != production.schema {
		s.Schema = own.schema
	}
	return s
}

// productionTarget returns the target that is named as such, or else the shared file's default.
func (p *Project) productionTarget() string {
	t := p.Settings.targets
	names := keysOf(p.kit.Fields(t.merged("targets")))
	if i := slices.IndexFunc(names, productionName.MatchString); i >= 0 {
		return names[i]
	}
	return p.kit.Text(t.shared.Get("default_target"))
}
